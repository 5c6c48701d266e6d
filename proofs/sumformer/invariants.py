"""Why one sum is enough: the power sums determine the tokens up to their order."""

from collections.abc import Callable, Sequence
from itertools import combinations_with_replacement, permutations, product
from math import comb, factorial, prod
from typing import Any

from sympy import Eq, symbols
from sympy.utilities.iterables import multiset_partitions

import exactformer as xf
from exactformer.proofs.sumformer.attention import unknowns
from exactformer.proofs.sumformer.construction import proof, rows, softmax, softmax_on_symbols

MAX_MULTISETS = 10**6


def multisets(items: Sequence[Any], n: int) -> list[tuple[Any, ...]]:
    if (count := comb(len(items) + n - 1, n)) > MAX_MULTISETS:
        raise xf.Undecided(f"there are {count:,} multisets, and the limit is {MAX_MULTISETS:,}")
    return list(combinations_with_replacement(items, n))


def separated_by(n: int, d: int, g: int, part: Callable[[Any], Any]) -> xf.Statement:
    return xf.distinct(
        x=multisets(list(product(range(g), repeat=d)), n),
        input=lambda x: rows(x),
        of=lambda run, x: [part(run.output["sum"][0])],
    )


@proof.claim(softmax)
def separates(n: int, d: int, g: int, dropped: int = 0) -> xf.Statement:
    """The layer's Σ differs on all multisets of n points of {0, …, g − 1}^d."""
    return separated_by(n, d, g, lambda sums: sums[: comb(n - dropped + d, d) - 1])


separates.broken_by(dropped=1)


@proof.claim(lambda: softmax(3, 1), expect="refuted", repaired_by="separates")
def lower_degrees_separate() -> xf.Statement:
    """The sums of degrees 1 and 2 tell all multisets of three numbers from 0 to 6 apart."""
    return separated_by(3, 1, 7, lambda sums: sums[:2])


@proof.claim(lambda: softmax(2, 2), expect="refuted", repaired_by="separates")
def unmixed_sums_separate() -> xf.Statement:
    """The sums of x, y, x² and y², without xy, tell all pairs of points of {0, 1}² apart."""
    return separated_by(2, 2, 2, lambda sums: sums[:3] + sums[4:])


@proof.claim()
def generates(n: int, sign: int = -1) -> xf.Statement:
    """For r ≤ n + 1, a sum of Π_j y_(j,i_j) over distinct i_1, …, i_r is a polynomial in the sums
    Σ_i Π_(j∈B) y_(j,i).

    Put y_(j,i) = x_i^(α_j): then those are power sums, for any d and any exponents. At r = n + 1
    the left side is 0, which rewrites the higher power sums in lower ones. No network is run.
    """
    y = unknowns("y", n + 1, n)

    def factor(block: Sequence[int]) -> Any:
        power_sum = sum(prod(y[j][i] for j in block) for i in range(n))
        return sign ** (len(block) - 1) * factorial(len(block) - 1) * power_sum

    def identity(r: int) -> Any:
        left = sum(prod(y[j][i] for j, i in enumerate(each)) for each in permutations(range(n), r))
        return Eq(left, sum(prod(map(factor, blocks)) for blocks in multiset_partitions(r)))

    return xf.theorem(shows=[identity(r) for r in range(2, n + 2)])


generates.broken_by(sign=1)


@proof.claim(lambda: softmax_on_symbols(3, 1))
def equivariant(own: int = 1) -> xf.Statement:
    """Σ − φ(x_i) holds the power sums of the other tokens. So for three numbers, the product of
    the other two is ψ_i = ((p_1 − x_i)² − (p_2 − x_i²))/2, for the p that token i is given."""
    x, psi = symbols("x_1:4"), symbols("psi_1:4")

    def reads(run: xf.Run) -> dict[Any, Any]:
        parts = zip(psi, x, run.output["sum"], strict=True)
        return {y: ((p[0] - t) ** 2 - (p[1] - own * t**2)) / 2 for y, t, p in parts}

    return xf.theorem(
        input=rows([[each] for each in x]),
        reads=reads,
        shows=[Eq(psi[i], x[i - 1] * x[i - 2]) for i in range(3)],
    )


equivariant.broken_by(own=0)


def counting(n: int, g: int, base: int | None = None) -> xf.Network:
    net = xf.Network()
    phi, total = net.coords(phi=1, sum=1)
    net.embed({cell: {phi: (base or n + 1) ** cell} for cell in range(g)})
    net.attend("sum", query=0, key=0, add={total: n * phi}, scoring="softmax")
    return net


@proof.claim(counting, defaults={"g": 4})
def histogram(n: int, g: int) -> xf.Statement:
    """For tokens in g cells, the one number Σ_k (n + 1)^(cell of k) determines the multiset."""
    return xf.distinct(
        cells=multisets(range(g), n),
        input=lambda cells: cells,
        of=lambda run, cells: [run.output["sum"][0]],
    )


histogram.broken_by(base=2)
