"""From hardmax to sparsemax and softmax, on a ring. Scores are multiplied by β."""

from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from itertools import count, product
from typing import Any

import exactformer as xf
from exactformer.proofs.sparse_universality.construction import (
    Cycle,
    Grid,
    Point,
    proof,
    require_listable,
)
from exactformer.proofs.sparse_universality.lemmas import mapping, outputs_agree


@proof.claim(mapping)
def score_gap(n: int, d: int, delta: Fraction, model: Any) -> xf.Statement:
    """On a ring and inputs of the grid, rows that tie for a top score offer the same value, and the
    others trail by at least δ²/2.

    So the tie rule does not matter.
    """

    def holds(run: xf.Run, L: Point) -> Iterator[Any]:
        for layer in model.layers:
            stage = run[layer.name]
            for head, row in product(range(len(layer.heads)), range(n)):
                first, *tied = (stage.values(head)[j] for j in stage.best(row, head))
                yield [xf.eq(first, each, about=f"equal values in {layer.name}") for each in tied]
                if (margin := stage.margin(row, head)) is not None:
                    yield xf.ge(margin, delta**2 / 2, about=f"the margin in {layer.name}")

    return xf.forall(L=Grid(n, d, delta).points, input=lambda L: L, holds=holds)


score_gap.broken_by(scale=Fraction(1, 2))


def with_sparsemax(
    n: int, d: int, delta: Fraction, cycle: Cycle | None = None, factor: int = 2
) -> xf.Network:
    return mapping(n, d, delta, cycle, scoring="sparsemax", scale=factor / delta**2)


@proof.claim(with_sparsemax, mapping)
def sparsemax(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On a ring and inputs of the grid, sparsemax at β = 2/δ² gives exactly the hardmax's rows."""
    return outputs_agree(Grid(n, d, delta))


sparsemax.broken_by(factor=1)


def errors(soft: xf.Run, hard: xf.Run) -> list[xf.Real]:
    """Signed, since `abs` would spend every bit on the sign of a tiny error."""
    return [p - q for p, q in zip(soft.output["id"], hard.output["id"], strict=True)]


@lru_cache(maxsize=16)
def first_beta(n: int, d: int, delta: Fraction) -> int:
    """The first power of 2 at which softmax moves each id by less than δ/2."""
    grid = Grid(n, d, delta)
    require_listable(grid.D**n, "inputs")
    hardmax = mapping(n, d, delta).build()
    hard = {
        L: xf.run(hardmax, L, arithmetic="exact")
        for L in product(product(grid.levels, repeat=d), repeat=n)
    }

    def is_cold_enough(beta: int) -> bool:
        model = mapping(n, d, delta, scoring="softmax", scale=beta).build()
        pairs = ((xf.run(model, L, arithmetic="ball:1024"), run) for L, run in hard.items())
        return all(-delta < 2 * e < delta for pair in pairs for e in errors(*pair))

    return next(filter(is_cold_enough, (1 << bits for bits in count())))


def with_softmax(n: int, d: int, delta: Fraction, warmer: int = 1) -> xf.Network:
    return mapping(n, d, delta, scoring="softmax", scale=Fraction(first_beta(n, d, delta), warmer))


@proof.claim(with_softmax, mapping)
def softmax(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On a ring and inputs of the grid, softmax at β moves each id by less than δ/2.

    β is the first power of 2 that does so.
    """

    def holds(soft: xf.Run, hard: xf.Run, L: Point) -> list[Any]:
        about = "the error is within ±δ/2"
        return [xf.lt(-delta / 2, e, delta / 2, about=about) for e in errors(soft, hard)]

    values = {"β": first_beta(n, d, delta)}
    return xf.forall(L=Grid(n, d, delta).points, input=lambda L: L, holds=holds, values=values)


softmax.broken_by(warmer=2)
