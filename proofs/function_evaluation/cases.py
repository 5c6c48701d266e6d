"""The constructions answer f(t), and for the reasons given."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from sympy import Max, Symbol, ceiling, log

import exactformer as xf
from exactformer.proofs.function_evaluation.construction import (
    CASES,
    alternating,
    pairs,
    proof,
    two_dimensions,
    two_layers,
    values_only,
    wide,
    wide_after_attention,
)

Builder = Callable[..., xf.Network]
# The paper's O(log n) bits, with constants: rounding moves two scores by less than 6·2^-p in all,
# and they are at least g_n apart.
SAFE_BITS = Max(5, ceiling(2 * log(Symbol("n"), 2)))
RIGHTMOST = {"scoring": "rightmost-hardmax"}


def claim_answers(
    name: str, case: int, how: str, model: Builder, twin: dict[str, Any], bits: Any = None
) -> None:
    title = f"Given {CASES[case].description}, {how} answers f(t)."
    claim = proof.claim(model, name=name, title=title, bits=bits)(CASES[case].answers)
    claim.broken_by(**twin)


def claim_state(name: str, case: int, model: Builder, twin: dict[str, Any]) -> None:
    @proof.claim(model, name=name)
    def state(n: int) -> xf.Statement:
        """The last row attends to the row that has f(t), and ends with cs(t) and cs(f(t))."""

        def holds(run: xf.Run, order: Sequence[int], f: Any, t: int) -> Iterator[Any]:
            holder = CASES[case].holder(order, t)
            yield xf.eq(run["find"].attends(-1), {holder}, about="the rows attended")
            ending = [*xf.circle(t, n), *xf.circle(f[t], n)]
            yield xf.eq(run.output.rows[-1][:4], ending, about="the last row")

        return CASES[case].forall(n, holds)

    state.broken_by(**twin)


HARDMAX: list[tuple[str, int, str, Builder, dict[str, Any]]] = [
    ("case-1", 1, "one head in 4 dimensions", values_only, {"wrap": True}),
    ("case-2", 2, "one head in 4 dimensions", pairs, RIGHTMOST),
    ("case-3", 3, "one head in 4 dimensions", pairs, RIGHTMOST),
    ("case-4", 4, "one head in 4 dimensions", alternating, {"mark": "key"}),
    ("case-5-two-layers", 5, "a head in each of two layers", two_layers, {"penalty": 0}),
]
for each in HARDMAX:
    claim_answers(*each, bits=SAFE_BITS)
claim_answers("case-5-one-layer", 5, "one softmax head in 2n + 4 dimensions", wide, {"slope": 1})
for number in (2, 3):
    claim_answers(
        f"case-{number}-two-dimensions",
        number,
        "one head in 2 dimensions",
        two_dimensions,
        {"radius": 1},
    )
claim_answers(
    "case-3-average-ties",
    3,
    "a head that averages ties",
    partial(pairs, scoring="average-hardmax"),
    RIGHTMOST,
)
claim_answers(
    "case-5-average-ties",
    5,
    "a repaired pair of layers that average ties",
    partial(two_layers, scoring="average-hardmax", averaged=True),
    {"averaged": False},
)
for name, number, _, model, twin in HARDMAX:
    claim_state(f"{name}-state", number, model, twin)


@proof.claim(wide)
def case_5_one_layer_logits(n: int) -> xf.Statement:
    """Logit y is ((f(t) + 1)² − (y − f(t))²)/Z, where Z is the sum of each token plus 1."""

    def holds(run: xf.Run, order: Sequence[int], f: Any, t: int) -> Any:
        Z = sum(x + 1 for x in CASES[5].tokens(order, f, t))
        logits = [Fraction((f[t] + 1) ** 2 - (y - f[t]) ** 2, Z) for y in range(n)]
        return xf.eq(run.logits[-1], logits, about="the logits")

    return CASES[5].forall(n, holds)


case_5_one_layer_logits.broken_by(slope=1)


@proof.claim(wide_after_attention, sample=300)
def case_5_one_layer_noise(n: int, amplified: int = 1) -> xf.Statement:
    """The answer stands if each attention weight is off by 0, ±η/2 or ±η.

    Here η = 2/(3n(n + 1)(4n² + 2n + 4)), so the weights need 4 log₂ n + O(1) bits.
    """
    eta = Fraction(2 * amplified, 3 * n * (n + 1) * (4 * n * n + 2 * n + 4))

    def last_row(order: Sequence[int], f: Any, t: int, errors: Sequence[Fraction]) -> list[Any]:
        tokens = CASES[5].tokens(order, f, t)
        Z = sum(x + 1 for x in tokens)
        w = [Fraction(x + 1, Z) + error for x, error in zip(tokens, errors, strict=True)]
        return [[xf.Real(t + 1).ln(), 1, *w[:-1], w[-1] + 1, 0]]

    return xf.forall(
        order=xf.permutations(range(n)),
        f=xf.functions(range(n), range(n)),
        t=range(n),
        errors=xf.sequences([0, eta / 2, -eta / 2, eta, -eta], 2 * n + 1),
        input=last_row,
        holds=lambda run, order, f, t, errors: xf.eq(run.label, f[t], about="the answer is f(t)"),
        values={"η": eta},
    )


case_5_one_layer_noise.broken_by(amplified=20)
