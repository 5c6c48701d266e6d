"""Bounds on the L^p distance between a target and a network, from enclosures of the two."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from flint import arb, fmpq

from exactformer.approximation import intervals
from exactformer.approximation.grid import Cell, Grid
from exactformer.approximation.intervals import ONE, ZERO, Interval
from exactformer.approximation.targets import Box, Entry, Target
from exactformer.reals.machine import working_precision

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
    at_best: arb
    """No halving of the box takes `most` below this, as the output is known only so well."""


def distance(
    target: Target,
    grid: Grid,
    on_cores: Mapping[Cell, Sequence[Interval]],
    anywhere: Sequence[Interval],
    p: int,
    epsilon: fmpq,
) -> Interval:
    """It holds (∫ Σ |target − network|^p)^(1/p), over the unit cube and all entries.

    The loosest boxes are halved until the result is below `epsilon`, or cannot get there. Outside
    the cores are the ramps, where only `anywhere` is known of each of a token's coordinates.
    """

    def piece(entry: Entry, output: Interval, box: Box, volume: fmpq) -> Piece:
        least, most = intervals.absolute(intervals.subtract(entry.on(box), output))
        gaps = least, most, least + (output.high - output.low) / 2
        return Piece(entry, output, box, volume, *(arb(gap**p * volume) for gap in gaps))

    with working_precision(64):
        cube, cores = (Interval(ZERO, ONE),) * target.size, (1 - grid.ramp) ** target.size
        pairs = zip(target.entries, [*anywhere] * grid.n, strict=True)
        ramps = sum((piece(*pair, cube, 1 - cores).most for pair in pairs), arb(0))
        pieces = [
            piece(entry, output, grid.core(cell), cores / grid.steps**target.size)
            for cell in grid.cells()
            for entry, output in zip(target.entries, on_cores[cell], strict=True)
        ]
        while True:
            bound = _root(sum((x.most for x in pieces), ramps).upper(), p).high
            hopeless = sum((x.at_best for x in pieces), ramps) >= epsilon**p
            kept, loose = _by_slack(pieces)
            if bound < epsilon or hopeless or not loose or len(pieces) > MAX_BOXES:
                least = sum((x.least for x in pieces), arb(0))
                return Interval(_root(least.lower(), p).low, bound)
            halves = ((x, half) for x in loose for half in x.entry.halves(x.box))
            pieces = kept + [piece(x.entry, x.output, half, x.volume / 2) for x, half in halves]


def _by_slack(pieces: Sequence[Piece]) -> tuple[list[Piece], list[Piece]]:
    """Those that are not worth halving, and those that are."""
    slacks = [float(x.most - x.at_best) if x.entry.reads else 0 for x in pieces]
    threshold = max(0, sum(slacks) / len(slacks) / 2)
    pairs = list(zip(pieces, slacks, strict=True))
    return [x for x, s in pairs if s <= threshold], [x for x, s in pairs if s > threshold]


def _root(power: arb, p: int) -> Interval:
    """Short decimals around the p-th root of an exact ball."""
    if not power > 0:
        return intervals.point(ZERO)
    root = power.root(p)
    unit = fmpq(10) ** (int(float(root.log_base(10)) // 1) + 1 - DIGITS)
    low, high = intervals.around(root / unit)
    return Interval(low.floor() * unit, high.ceil() * unit)
