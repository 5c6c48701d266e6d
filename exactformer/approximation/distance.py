"""Bounds on the L^p distance between a target and a network, from enclosures of the two."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flint import arb, ctx, fmpq

from exactformer.approximation import intervals
from exactformer.approximation.grid import Cell, Grid
from exactformer.approximation.intervals import ONE, ZERO, Interval
from exactformer.approximation.targets import Box, Entry, Target

MAX_BOXES = 1 << 17
DIGITS = 4


class Piece(NamedTuple):
    """The integral of |entry − output|^p over a box is between `least` and `most`."""

    entry: Entry
    output: Interval
    box: Box
    volume: fmpq
    least: arb
    most: arb


def distance(
    target: Target,
    grid: Grid,
    on_cores: Mapping[Cell, Sequence[Interval]],
    anywhere: Sequence[Interval],
    p: int,
    epsilon: fmpq,
) -> Interval:
    """It holds (∫ Σ |target − network|^p)^(1/p), over the unit cube and all entries.

    The cores are halved, the loosest first, until the result is on one side of `epsilon`. The rest
    of the cube is the ramps, where only `anywhere` is known of each of a token's coordinates.
    """

    def piece(entry: Entry, output: Interval, box: Box, volume: fmpq) -> Piece:
        least, most = intervals.absolute(intervals.subtract(entry.on(box), output))
        return Piece(entry, output, box, volume, arb(least**p * volume), arb(most**p * volume))

    with ctx.workprec(64):
        cube, volume = (Interval(ZERO, ONE),) * target.size, (1 - grid.ramp) ** target.size
        pairs = zip(target.entries, [*anywhere] * grid.n, strict=True)
        ramps = sum((piece(*pair, cube, 1 - volume).most for pair in pairs), arb(0))
        pieces = [
            piece(entry, output, grid.core(cell), volume / grid.steps**target.size)
            for cell in grid.cells()
            for entry, output in zip(target.entries, on_cores[cell], strict=True)
        ]
        while True:
            least, most = (
                sum((x.least for x in pieces), arb(0)),
                sum((x.most for x in pieces), ramps),
            )
            bounds = Interval(_root(least.lower(), p).low, _root(most.upper(), p).high)
            slacks = [float(x.most - x.least) if x.entry.reads else 0 for x in pieces]
            loose = sum(slacks) / len(pieces) / 2
            kept = [x for x, slack in zip(pieces, slacks, strict=True) if slack <= loose]
            cut = [x for x, slack in zip(pieces, slacks, strict=True) if slack > loose]
            if not bounds.low < epsilon <= bounds.high or not cut or len(pieces) > MAX_BOXES:
                return bounds
            halves = ((x, half) for x in cut for half in x.entry.halves(x.box))
            pieces = kept + [piece(x.entry, x.output, half, x.volume / 2) for x, half in halves]


def _root(power: arb, p: int) -> Interval:
    """Short decimals around the p-th root of an exact ball."""
    if not power > 0:
        return intervals.point(ZERO)
    root = power.root(p)
    unit = fmpq(10) ** (int(float(root.log_base(10)) // 1) + 1 - DIGITS)
    low, high = intervals.around(root / unit)
    return Interval(low.floor() * unit, high.ceil() * unit)
