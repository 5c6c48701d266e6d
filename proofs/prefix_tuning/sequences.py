"""T + 2 frozen layers map sequences to sequences."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import exactformer as xf
from exactformer.proofs.prefix_tuning.construction import (
    Point,
    centres,
    lookups,
    mixed,
    numbers,
    proof,
)

FOUR_CELLS = {"K": 4}


@proof.model
def hardmax(K: int, T: int, guard: int | None = None) -> xf.Network:
    return lookups(K, T, guard=guard)


def near_borders(K: int) -> list[Fraction]:
    """In each cell, the two points at η = 1/(10K) from its ends."""
    return [Fraction(10 * j + offset, 10 * K) for j in range(K) for offset in (1, 9)]


@proof.claim(hardmax, defaults=FOUR_CELLS)
def sequence(K: int, T: int, model: xf.Model) -> xf.Statement:
    """At 1/(10K) from the ends of the cells, T + 2 hardmax layers give the target at the cells'
    centres, and so miss it by at most L/(2K).

    The target is (x_1⋯x_T, |x_1 − x_2|, …), for which L = max(T, 2).
    """

    def holds(run: xf.Run, x: Point) -> Iterator[Any]:
        code = sum(int(each * K) * K**t for t, each in enumerate(x))
        yield xf.eq(model.depth, T + 2, about="the depth")
        yield xf.eq(run.output["R"], [code] * T, about="the code of the cells")
        yield xf.eq(run.output["y"], mixed(centres(code, K, T)), about="the target at the centres")
        for y, wanted in zip(run.output["y"], mixed(x), strict=True):
            yield xf.le(abs(y - wanted), Fraction(max(T, 2), 2 * K), about="the error")

    return xf.forall(x=xf.sequences(near_borders(K), T), input=numbers, holds=holds)


sequence.broken_by(guard=0)


def joined(K: int, T: int, fence: int | None = None) -> xf.Network:
    return lookups(K, T, joined=True, guard=fence)


@proof.claim(joined, hardmax, defaults=FOUR_CELLS)
def three_layers(K: int, T: int, model: xf.Model) -> xf.Statement:
    """At one point of each cell, three layers give what T + 2 do: one can hold all T tables."""
    return xf.forall(
        x=xf.sequences(near_borders(K)[::2], T),
        input=numbers,
        holds=lambda short, long, x: [
            xf.eq(model.depth, 3, about="the depth"),
            xf.eq(short.output["y"], long.output["y"]),
        ],
    )


three_layers.broken_by(fence=0)


def softmax(K: int, T: int, sharpness: Fraction, warming: int = 1) -> xf.Network:
    return lookups(K, T, scoring="softmax", sharpness=sharpness / warming)


@proof.claim(softmax, hardmax, defaults={"K": 4, "sharpness": 1000})
def sequence_softmax(K: int, T: int, sharpness: Fraction) -> xf.Statement:
    """At η = 1/(10K) from the borders, softmax is within 3(K^T + T)·exp(−λ/2) of hardmax.

    This needs T²(K + 1)K^T·exp(−2λη/K) ≤ 1/4, and at a smaller λ it is undecided.
    """
    if T * T * (K + 1) * K**T * xf.Real(-sharpness / (5 * K * K)).exp() > Fraction(1, 4):
        raise xf.Undecided("the bound needs T²(K + 1)K^T·exp(−λ/(5K²)) ≤ 1/4; raise sharpness")
    most = 3 * (K**T + T) * xf.Real(-sharpness / 2).exp()

    def holds(soft: xf.Run, hard: xf.Run, x: Point) -> list[Any]:
        pairs = zip(soft.output["y"], hard.output["y"], strict=True)
        return [xf.le(-most, y - limit, most) for y, limit in pairs]

    inputs = xf.sequences(near_borders(K), T)
    return xf.forall(x=inputs, input=numbers, holds=holds, values={"bound": most})


sequence_softmax.broken_by(warming=4)


def identity() -> xf.Network:
    return lookups(4, 2, lambda x: x)


@proof.claim(identity, expect="refuted", repaired_by="sequence")
def sequence_on_borders() -> xf.Statement:
    """For the identity and K = 4, the error is at most 1/8 on the borders of the cells too.

    It is not: a tie averages two cells' digits, and the average is the code of a third cell.
    """
    return xf.forall(
        x=xf.sequences([Fraction(1, 8), Fraction(1, 2)], 2),
        input=numbers,
        holds=lambda run, x: [
            xf.le(abs(y - each), Fraction(1, 8), about="the error")
            for y, each in zip(run.output["y"], x, strict=True)
        ],
    )
