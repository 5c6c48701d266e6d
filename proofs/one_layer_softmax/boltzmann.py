"""Boltz(a) = Σ a_i·exp(a_i) / Σ exp(a_i): a softmax head whose scores are its values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, product
from typing import Any

import exactformer as xf
from exactformer.proofs.one_layer_softmax.construction import proof, side_by_side, spacing

MULTISETS = list(combinations_with_replacement(range(1, 7), 4))


def boltzmann(query: int = 1, pattern: Any = "full") -> xf.Network:
    net = xf.Network()
    a, mean = net.coords(a=1, mean=1)
    net.attend("boltz", query=query, key=a, add={mean: a}, scoring="softmax", pattern=pattern)
    return net


def boltzmann_twice(n: int, query: int = 1) -> xf.Network:
    return boltzmann(query, side_by_side(n))


def rows_of(a: Sequence[Any]) -> list[list[Any]]:
    return [[entry, 0] for entry in a]


def least_gap(n: int, R: Any) -> xf.Real:
    """δ′ = (ln n)²·exp(−2R)."""
    return xf.Real(xf.Real(n).ln() ** 2 * xf.Real(-2 * R).exp())


def separated(n: int, alphabet: Sequence[Any], R: Any) -> xf.Statement:
    gap = least_gap(n, R)

    def holds(run: xf.Run, pair: Any) -> Iterator[Any]:
        first, second = run.output["mean"][0], run.output["mean"][n]
        yield [xf.le(abs(mean), R, about="|Boltz| ≤ R") for mean in (first, second)]
        yield xf.lt(gap, abs(first - second), about="the gap is above δ′")

    return xf.forall(
        pair=list(combinations(combinations(alphabet, n), 2)),
        input=lambda pair: rows_of(pair[0] + pair[1]),
        holds=holds,
        values={"R": R, "δ′": gap},
    )


@proof.claim(boltzmann_twice)
def boltzmann_separates(n: int, step: Any = None) -> xf.Statement:
    """Of n + 2 numbers in [−R, R], in steps of g + 1/1000, any two sets of n have values of Boltz
    more than δ′ = (ln n)²·e^(−2R) apart.

    Here g = 2 ln n + 3, and R is the largest of the numbers.
    """
    step = step or spacing(n) + Fraction(1, 1000)
    alphabet = [step * (k - Fraction(n + 1, 2)) for k in range(n + 2)]
    return separated(n, alphabet, alphabet[-1])


boltzmann_separates.broken_by(query=0)
boltzmann_separates.broken_by(step=Fraction(1, 10))


def all_differ(vectors: Sequence[Sequence[Any]]) -> xf.Statement:
    return xf.distinct(a=vectors, input=rows_of, of=lambda run, a: [run.output["mean"][0]])


@proof.claim(boltzmann, expect="refuted", repaired_by="boltzmann-separates")
def boltzmann_without_spacing() -> xf.Statement:
    """Boltz tells sets apart at any spacing: here, the pairs from {1, 2, 3, 4}·ln 2."""
    return all_differ(list(combinations([k * xf.Real(2).ln() for k in range(1, 5)], 2)))


@proof.claim(boltzmann)
def boltzmann_on_integers() -> xf.Statement:
    """The 126 multisets of four numbers in {1, …, 6} all have different values of Boltz."""
    return all_differ(MULTISETS)


boltzmann_on_integers.broken_by(query=0)


def numerator(a: Sequence[int], b: Sequence[int]) -> dict[int, int]:
    """Σ_ij (a_i − b_j)·exp(a_i + b_j), over Boltz(a) − Boltz(b): its coefficient at each power."""
    terms: Counter[int] = Counter()
    for x, y in product(a, b):
        terms[x + y] += x - y
    return {power: coefficient for power, coefficient in terms.items() if coefficient}


@proof.claim()
def boltzmann_numerators(also: Sequence[Sequence[int]] = ()) -> xf.Statement:
    """For any two multisets of four numbers in {1, …, 6}, the numerator of the difference of their
    values of Boltz has a term that does not cancel.

    By the Lindemann–Weierstrass theorem, such a term shows that they differ, without a ball.
    """
    vectors = [*MULTISETS, *also]
    return xf.forall(
        a=vectors,
        holds=lambda a: xf.gt(min(len(numerator(a, b)) for b in vectors if b != a), 0),
    )


boltzmann_numerators.broken_by(also=[(1,)])
