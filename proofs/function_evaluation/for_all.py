"""The lookups at every n, from their weights."""

from collections.abc import Callable
from typing import Any

from sympy import And, Eq, Implies, IndexedBase, Ne, Rational, cos, pi, sin, symbols

import exactformer as xf
from exactformer.proofs.function_evaluation.construction import (
    CASES,
    Case,
    alternating,
    pairs,
    proof,
    two_layers,
    values_only,
)

n, a, b, j, k, p, t = symbols("n a b j k p t", integer=True)
x, answer = symbols("x answer")
f, order = symbols("f order", cls=IndexedBase, integer=True)
RIGHTMOST: dict[str, Any] = {"scoring": "rightmost-hardmax"}


def cs(k: Any) -> tuple[Any, Any]:
    return cos(2 * pi * k / n), sin(2 * pi * k / n)


def dot(u: Any, v: Any) -> Any:
    return u[0] * v[0] + u[1] * v[1]


def equal(u: Any, v: Any) -> list[Any]:
    return [Eq(left, right) for left, right in zip(u, v, strict=True)]


def below_n(*numbers: Any) -> list[Any]:
    return [[number >= 0, number < n] for number in numbers]


def gap_at(c: int = 8, least_n: int = 2) -> xf.Statement:
    u, half, turn = symbols("u"), Rational(1, 2), cos(2 * pi * x)
    arc = xf.theorem(
        given=u > 0,
        lemmas=[
            Implies((x >= 0) & (x <= half), turn <= 1 - 8 * x**2),
            Implies((x >= half) & (x <= 1), turn <= 1 - 8 * (1 - x) ** 2),
        ],
        shows=Implies((u <= x) & (x <= 1 - u), turn <= 1 - 8 * u**2),
    )

    def behind(a: Any, b: Any) -> list[Any]:
        share = (a - b) / n
        return [
            xf.cite(arc, {x: share, u: 1 / n}),
            Implies(b < a, (1 / n <= share) & (share <= 1 - 1 / n)),
            Eq(turn.subs(x, share), dot(cs(a), cs(b))),
        ]

    return xf.theorem(
        given=[n >= least_n, below_n(a, b), Ne(a, b)],
        lemmas=[1 / n > 0, 1 / n**2 > 0, *behind(a, b), *behind(b, a)],
        shows=[dot(cs(a), cs(b)) <= 1 - c / n**2, 1 - c / n**2 < 1 - 1 / n**2],
    )


@proof.claim()
def score_gap_all_pairs(c: int = 8) -> xf.Statement:
    """cs(a) · cs(b) ≤ 1 − 8/n² < 1 − 1/n², for every n ≥ 2 and a ≠ b below n."""
    return gap_at(c)


score_gap_all_pairs.broken_by(c=9)


def nearest() -> xf.Statement:
    """Only a itself has the dot product 1 with cs(a)."""
    apart = Implies(Ne(a, k), dot(cs(a), cs(k)) < 1)
    shows = [
        Eq(dot(cs(a), cs(a)), 1),
        xf.each(k, 0, n - 1, apart, lemmas=[xf.cite(score_gap_all_pairs, {b: k})]),
    ]
    return xf.theorem(
        given=[n >= 2, below_n(a)],
        lemmas=[1 / n > 0, 1 / n**2 > 0, *shows],
        shows=shows,
    )


def answers(case: Case, finds: Callable[[Any, Any, Any], list[Any]]) -> xf.Statement:
    """`finds(run, key, p)` gives lemmas on the last head. Entry k has `key(k)`, and p has t."""

    def tokens(n: int, f: Any, t: int, keys: Any) -> Any:
        return xf.Range(n).chain(lambda k: case.entry(keys(k), f[keys(k)])) + [case.ask(t)]  # noqa: RUF005

    def in_order(n: int, f: Any, t: int) -> Any:
        return tokens(n, f, t, lambda k: k)

    def shuffled(n: int, f: Any, t: int, order: Any) -> Any:
        return tokens(n, f, t, lambda k: order[k])

    def lemmas(run: Any) -> list[Any]:
        return [
            below_n(f[t]),
            xf.cite(nearest(), {a: t}),
            *(finds(run, order.__getitem__, p) if case.shuffled else finds(run, lambda k: k, t)),
            equal(run.output["val"][-1], cs(f[t])),
            xf.cite(nearest(), {a: f[t]}),
        ]

    listed = [xf.each(k, 0, n - 1, below_n(order[k])), below_n(p), Eq(order[p], t)]
    return xf.theorem(
        given=[
            n >= 2,
            below_n(t),
            xf.each(k, 0, n - 1, below_n(f[k])),
            listed if case.shuffled else [],
        ],
        input=shuffled if case.shuffled else in_order,
        reads=lambda run: {answer: run.label},
        lemmas=lemmas,
        shows=Eq(answer, f[t]),
    )


def finds_a_value(size: int) -> Callable[[Any, Any, Any], list[Any]]:
    """The rows come in entries of this size, whose last has the value, and scores by the key."""

    def lemmas(run: Any, key: Any, place: Any) -> list[Any]:
        find, holder = run["find"], size * k + size - 1
        return [
            xf.each(k, 0, n - 1, Eq(find.score(-1, holder), dot(cs(t), cs(key(k))))),
            xf.each(
                j,
                0,
                size * n - 1,
                Implies(find.score(-1, j) >= 1, And(*equal(find.value(j), cs(f[t])))),
            ),
            Eq(find.score(-1, holder.subs(k, place)), 1),
            [find.taken(-1) >= 0, find.taken(-1) < size * n],
        ]

    return lemmas


def claim_one_layer(number: int, model: Callable[..., xf.Network], **twin: Any) -> None:
    case = CASES[number]
    title = f"Given {case.description}, one head answers f(t), for every n ≥ 2."

    @proof.claim(model, name=f"case-{number}-for-all", title=title, every="n")
    def claim() -> xf.Statement:
        return answers(case, finds_a_value(len(case.entry(0, 0))))

    claim.broken_by(**twin)


claim_one_layer(1, values_only, wrap=True)
claim_one_layer(2, pairs, **RIGHTMOST)
claim_one_layer(3, pairs, **RIGHTMOST)
claim_one_layer(4, alternating, mark="key")


def copies_and_finds(run: Any, key: Any, place: Any) -> list[Any]:
    copy, find = run["copy"], run["find"]

    def takes_its_key(row: Any) -> list[Any]:
        near = dot(cs(k), cs(j))
        return [
            xf.each(j, 0, n - 1, [Eq(copy.score(row, 2 * j + i), near) for i in (0, 1)]),
            Eq(copy.score(row, -1), 0),
            xf.each(j, 0, 2 * n, Implies((j < 2 * k) | (j > 2 * k + 1), copy.score(row, j) < 1)),
            [Eq(copy.score(row, 2 * k + i), 1) for i in (0, 1)],
            Eq(copy.taken(row), 2 * k),
        ]

    copied = [equal(copy["copied"][2 * k + i], cs(key(k))) for i in (0, 1)]
    steps = [xf.cite(nearest(), {a: k}), *takes_its_key(2 * k), *takes_its_key(2 * k + 1)]
    return [
        xf.each(k, 0, n - 1, copied, lemmas=steps),
        # The last row has no position, so all its scores tie.
        [Eq(copy.score(-1, 0), 0), Eq(copy.score(-1, copy.taken(-1)), 0)],
        Eq(copy.taken(-1), 0),
        equal(copy["copied"][-1], cs(key(0))),
        Eq(find.score(-1, -1), dot(cs(t), cs(key(0))) - 3),
        find.score(-1, -1) < 1,
        xf.each(
            k,
            0,
            n - 1,
            find.score(-1, 2 * k) < 1,
            lemmas=[Eq(find.score(-1, 2 * k), dot(cs(t), cs(key(k))) - 3)],
        ),
        *finds_a_value(2)(run, key, place),
    ]


@proof.claim(two_layers, every="n")
def case_5_two_layers_for_all() -> xf.Statement:
    """Given each key before its value, in any order, two layers answer f(t), for every n ≥ 2."""
    return answers(CASES[5], copies_and_finds)


case_5_two_layers_for_all.broken_by(penalty=0)
case_5_two_layers_for_all.broken_by(**RIGHTMOST)
