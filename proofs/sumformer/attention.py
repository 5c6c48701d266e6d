"""Each kind of attention computes the sum."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from sympy import Eq, Symbol, symbols

import exactformer as xf
from exactformer.proofs.sumformer.construction import (
    Layer,
    kappa,
    low_rank,
    performer,
    power_sums,
    proof,
    rows,
    softmax_on_symbols,
)

TOLERANCE = Fraction(1, 10**50)


def unknowns(name: str, height: int, width: int) -> list[list[Any]]:
    return [[Symbol(f"{name}_{i + 1}{j + 1}") for j in range(width)] for i in range(height)]


def computes_the_sum(n: int, d: int) -> xf.Statement:
    """One polynomial stands for all entries, as it is 0 only if each coefficient is."""
    tokens, (error, z) = unknowns("x", n, d), symbols("error z")
    sums = power_sums(tokens)
    wanted = [x for row in rows(tokens) for x in (*row[: -len(sums)], *sums)]

    def reads(run: xf.Run) -> dict[Any, Any]:
        found = [x for row in run.output.rows for x in row]
        pairs = enumerate(zip(found, wanted, strict=True))
        return {error: sum((y - x) * z**k for k, (y, x) in pairs)}

    return xf.theorem(input=rows(tokens), reads=reads, shows=Eq(error, 0))


def claim_sum(name: str, build: Any, how: str, **defaults: int) -> xf.Claim:
    title = (
        f"{how}, the rows (1, x_i, φ(x_i), 0) become (1, x_i, φ(x_i), Σ): "
        "error = Σ_k z^k · (the difference in entry k) is 0 for every z."
    )
    return proof.claim(build, name=f"{name}-sum", title=title, defaults=defaults)(computes_the_sum)


def any_linformer(n: int, d: int, last: int = 1) -> xf.Network:
    F = [[1] * (n - 1) + [last]] * (n - 1)
    return low_rank(n, d, symbols(f"w_1:{d + 1}"), unknowns("E", n - 1, n), F)


def any_performer(n: int, d: int, scoring: str = "kernel") -> xf.Network:
    options = {"features": unknowns("omega", 2, 1), "scale": Fraction(1, 2)}
    return Layer(n, d).summing(1, scoring=scoring, **options)


def relu_kernel(n: int, d: int, size: int = 3) -> xf.Network:
    zero = [0] * size
    return Layer(n, d).summing("1/3", query=zero, key=zero, scoring="kernel", features="1+relu")


def normalised_kernel(n: int, d: int, scoring: str = "normalised-kernel") -> xf.Network:
    return Layer(n, d).summing(n, scoring=scoring, features="1+relu")


claim_sum("softmax", softmax_on_symbols, "Under uniform softmax with c = n").broken_by(
    averaged=True
)
claim_sum(
    "linformer", any_linformer, "In a Linformer with W_Q = 0, F all ones and any W_K and E"
).broken_by(last=0)
claim_sum(
    "performer", any_performer, "In a Performer with W_Q = W_K = 0 and any two features", d=1
).broken_by(scoring="normalised-kernel")
claim_sum("kernel", relu_kernel, "With the features 1 + ReLU and c = 1/|a(0)|²", d=1).broken_by(
    size=2
)
claim_sum(
    "normalised-kernel", normalised_kernel, "With the features 1 + ReLU, normalised, and c = n", d=1
).broken_by(scoring="kernel")


@proof.claim(performer, sample=8)
def performer_features(n: int, d: int) -> xf.Statement:
    """On tokens with entries in {0, 1, 1/2, −1, 2, 3}, a Performer with query and key 1,
    ω = (1/2, −1) and c = 1/κ has the sum right to 50 decimals.

    κ is the mean of exp(2ω − 1). Balls bound the difference, and cannot show that it is 0.
    """

    def holds(run: xf.Run, x: Sequence[Sequence[Any]]) -> Iterator[Any]:
        for found in run.output["sum"]:
            for y, wanted in zip(found, power_sums(x), strict=True):
                yield xf.le(-TOLERANCE, y - wanted, TOLERANCE)

    tokens = xf.sequences(xf.sequences([0, 1, Fraction(1, 2), -1, 2, 3], d), n)
    return xf.forall(x=tokens, input=lambda x: rows(x), holds=holds, values={"κ": kappa()})


performer_features.broken_by(corrected=False)


def projecting(E: Any, F: Any) -> xf.Network:
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    options: dict[str, Any] = {"key_projection": E, "value_projection": F}
    net.attend("head", query=0, key=x, add={y: x}, scoring="softmax", **options)
    return net


@proof.claim(lambda n: projecting(unknowns("E", 2, n), unknowns("F", 2, n)))
def linformer_column_means(n: int, divided_by: int = 2) -> xf.Statement:
    """With W_Q = 0 and k = 2, a Linformer weights each value by the mean of its column of F."""
    x, y, (top, bottom) = symbols(f"x_1:{n + 1}"), symbols(f"y_1:{n + 1}"), unknowns("F", 2, n)
    terms = [(a + b) / divided_by * value for a, b, value in zip(top, bottom, x, strict=True)]
    return xf.theorem(
        input=[[each, 0] for each in x],
        reads=lambda run: dict(zip(y, run.output["y"], strict=True)),
        shows=[Eq(each, sum(terms)) for each in y],
    )


linformer_column_means.broken_by(divided_by=1)


@proof.claim(lambda: projecting([[1, 0]], [[1, 0]]), expect="refuted", repaired_by="linformer-sum")
def linformer_equivariant() -> xf.Statement:
    """With F = (1 0), a Linformer gives the same on the values 1 and 2 in either order."""
    return xf.forall(
        x=xf.permutations([1, 2]),
        input=lambda x: [[each, 0] for each in x],
        holds=lambda run, x: xf.eq(run.output["y"], [1, 1]),
    )


def linear_attention(features: str = "1+relu") -> xf.Network:
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend(
        "head", query=[x, 1 - x], key=[-x, 2 * x], add={y: x}, scoring="kernel", features=features
    )
    return net


@proof.claim(linear_attention)
def kernel_associates(n: int) -> xf.Statement:
    """On {0, 2, −1}ⁿ, a head's (a(Q)a(K)ᵀ)V equals a(Q)(a(K)ᵀV), which takes linear time.

    Here a = 1 + ReLU.
    """

    def a(*z: int) -> list[int]:
        return [1 + max(t, 0) for t in z]

    def holds(run: xf.Run, x: Sequence[int]) -> Any:
        memory = [sum(a(-t, 2 * t)[r] * t for t in x) for r in (0, 1)]
        return xf.eq(run.output["y"], [sum(a(t, 1 - t)[r] * memory[r] for r in (0, 1)) for t in x])

    return xf.forall(
        x=xf.sequences([0, 2, -1], n), input=lambda x: [[t, 0] for t in x], holds=holds
    )


kernel_associates.broken_by(features="identity")
