"""From hardmax and steps to softmax, sparsemax and ReLU, for the network without positions.

Scores are multiplied by β. Each step becomes at most four ReLUs, with a ramp of width ε = δ/8.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from itertools import chain, product
from typing import Any

from sympy import Eq, symbols

import exactformer as xf
from exactformer.proofs.dense_universality.construction import Grid, Point, proof
from exactformer.proofs.dense_universality.equivariant import (
    equivariant,
    id_range,
    in_and_around_the_cube,
    mapped_inputs,
    mapping,
    quantised_inputs,
    sentinel,
)
from exactformer.proofs.dense_universality.lemmas import computes, one_entry, wanted

RAMP_IN_CELLS = Fraction(1, 8)
SMALLEST = Grid(2, 1, Fraction(1, 2))
SMALLEST_RAMP = RAMP_IN_CELLS * SMALLEST.delta
STRIP_RADIUS = Fraction(1, 1 << 32)


@proof.claim(mapping)
def score_gap(n: int, d: int, delta: Fraction, model: Any) -> xf.Statement:
    """On quantised inputs, rows that tie for a top score offer the same value, and the others trail
    by at least δ²/2.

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

    return xf.forall(L=quantised_inputs(Grid(n, d, delta)), input=lambda L: L, holds=holds)


score_gap.broken_by(scale=Fraction(1, 2))


def with_sparsemax(n: int, d: int, delta: Fraction, factor: int = 2) -> xf.Network:
    return mapping(n, d, delta, "sparsemax", factor / delta**2)


@proof.claim(with_sparsemax, mapping)
def sparsemax(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On quantised inputs, sparsemax at β = 2/δ² gives exactly the rows that hardmax gives."""
    return xf.forall(
        L=quantised_inputs(Grid(n, d, delta)),
        input=lambda L: L,
        holds=lambda soft, hard, L: xf.eq(soft.output.rows, hard.output.rows, about="equal rows"),
    )


sparsemax.broken_by(factor=1)


def within(allowed: Fraction, error: xf.Real) -> Any:
    # An error can be as small as exp(−10^6), and `abs` would spend every bit on its sign.
    return xf.lt(-allowed, error, allowed, about=f"the error is within ±{allowed}")


@cache
def first_beta(n: int, d: int, delta: Fraction, allowed: Fraction) -> int:
    """The first power of 2 at which softmax moves each id by less than is `allowed`."""
    grid, hard = Grid(n, d, delta), mapped_inputs(n, d, delta)

    def strays(model: Any, L: Point) -> bool:
        pairs = zip(xf.run(model, L, arithmetic="ball:1024").output["id"], hard[L], strict=True)
        return not all(-allowed < id - grid.id(row) < allowed for id, row in pairs)

    beta, inputs = 1, [*hard]
    while True:
        model = mapping(n, d, delta, "softmax", beta).build()
        if (worst := next(filter(partial(strays, model), inputs), None)) is None:
            return beta
        inputs.remove(worst)
        beta, inputs = 2 * beta, [worst, *inputs]  # It is the likeliest to stray again.


def with_softmax(n: int, d: int, delta: Fraction, warmer: int = 1) -> xf.Network:
    return mapping(n, d, delta, "softmax", Fraction(first_beta(n, d, delta, delta / 2), warmer))


@proof.claim(with_softmax, mapping, defaults={"delta": SMALLEST.delta})
def softmax(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On quantised inputs, softmax at β moves each id by less than δ/2.

    β is the first power of 2 that does so.
    """

    def holds(soft: xf.Run, hard: xf.Run, L: Point) -> list[Any]:
        pairs = zip(soft.output["id"], hard.output["id"], strict=True)
        return [within(delta / 2, p - q) for p, q in pairs]

    values = {"β": first_beta(n, d, delta, delta / 2)}
    inputs = quantised_inputs(Grid(n, d, delta))
    return xf.forall(L=inputs, input=lambda L: L, holds=holds, values=values)


softmax.broken_by(warmer=2)


def with_relus(n: int, d: int, delta: Fraction, cells: Fraction = RAMP_IN_CELLS) -> xf.Network:
    return equivariant(n, d, delta, ramp=cells * delta)


@proof.claim(with_relus)
def four_relus(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With each step as ReLUs, the whole network still gives A(L), at points off the ramps."""
    return computes(Grid(n, d, delta))


four_relus.broken_by(cells=Fraction(1, 2))


def flat_part(delta: Fraction) -> Fraction:
    """How far an id may stray before it leaves the flat part of its lookup."""
    return delta / 2 - RAMP_IN_CELLS * delta


@proof.model
def smoothed(n: int, d: int, delta: Fraction, beta: int | None = None) -> xf.Network:
    """The whole network, of softmax and ReLU alone."""
    scale = beta or first_beta(n, d, delta, flat_part(delta))
    return equivariant(n, d, delta, ramp=RAMP_IN_CELLS * delta, scoring="softmax", scale=scale)


def is_close(grid: Grid, inputs: Any) -> xf.Statement:
    allowed = flat_part(grid.delta)

    def holds(run: xf.Run, X: Point) -> list[Any]:
        pairs = zip(chain(*run.output.rows), chain(*wanted(grid, X)), strict=True)
        return [within(allowed, x - a) for x, a in pairs]

    values = {"β": first_beta(grid.n, grid.d, grid.delta, allowed)}
    return xf.forall(X=inputs, input=lambda X: X, holds=holds, values=values)


@proof.claim(smoothed, defaults={"delta": SMALLEST.delta})
def off_the_ramps(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Of softmax and ReLU alone, the network errs by less than δ/2 − ε at points off the ramps."""
    grid = Grid(n, d, delta)
    return is_close(grid, in_and_around_the_cube(grid))


off_the_ramps.broken_by(beta=16)


def smallest_smoothed() -> xf.Network:
    return smoothed(SMALLEST.n, SMALLEST.d, SMALLEST.delta)


@cache
def crossing() -> Fraction:
    """An x_2 that, beside a sentinel, gets an id in [t_l, t_r) which no lookup catches.

    As x_2 climbs its ramp from −ε to 0, that id moves continuously from below 0 to above t_r.
    """
    model, grid = smallest_smoothed().build(), SMALLEST
    t_l, _ = id_range(grid).values()
    low, high = -SMALLEST_RAMP, Fraction(0)
    while True:
        middle = (low + high) / 2
        excess = xf.run(model, [[-1], [middle]], arithmetic="exact")["context"]["id"][1] - (t_l + 2)
        if abs(excess) < grid.delta:
            return middle
        low, high = (middle, high) if excess < 0 else (low, middle)


@proof.claim(smallest_smoothed, expect="refuted", repaired_by="off-the-ramps")
def far_from_the_cube() -> xf.Statement:
    """At n = 2, d = 1, δ = 1/2, the smoothed network is close to 0 far from the cube.

    One entry on its ramp spoils that, however negative the other is. So the L^p error over all of
    space is infinite. Measure it on a bounded box, where the ramps have a volume of order ε.
    """
    return is_close(SMALLEST, [((Fraction(-(10**k)),), (crossing(),)) for k in (9, 6, 3)])


@proof.claim(smallest_smoothed)
def error_on_a_strip(moved: Fraction = Fraction(0)) -> xf.Statement:
    """At n = 2, d = 1, δ = 1/2 and x_1 = −1, the smoothed network gives t_l or more in place of 0,
    on a whole interval of x_2."""
    t_l, _ = id_range(SMALLEST).values()
    return xf.box(
        x_2=(crossing() + moved - STRIP_RADIUS, crossing() + moved + STRIP_RADIUS),
        input=lambda x_2: [[-1], [x_2]],
        holds=lambda run, x_2: xf.ge(run.output["x"][1], t_l, about="the second output"),
    )


error_on_a_strip.broken_by(moved=SMALLEST_RAMP)


@proof.claim(lambda: one_entry(SMALLEST.n, SMALLEST.delta, SMALLEST_RAMP))
def strip_is_unbounded(end: Fraction = -SMALLEST_RAMP) -> xf.Statement:
    """At n = 2, d = 1, δ = 1/2, the smoothed quantiser sends each x_1 ≤ −ε to −J.

    So the strip on which the network errs has an infinite area.
    """
    x, after = symbols("x_1 after")
    return xf.theorem(
        given=x <= end,
        input=[[x]],
        reads=lambda run: {after: run.output["x"][0]},
        shows=Eq(after, sentinel(SMALLEST)),
    )


strip_is_unbounded.broken_by(end=Fraction(0))
