"""The selective shift on every graph of three rows, all in one input.

A row's result depends only on itself and on the set that it reads. So three rows are followed by a
copy of each of them for each subset of the three.
"""

from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations
from typing import Any

import exactformer as xf
from exactformer.proofs.bigbird.construction import Grid, Shifter

ROWS = range(3)
SUBSETS = [subset for size in range(len(ROWS) + 1) for subset in combinations(ROWS, size)]
COPIES = [(row, ROWS) for row in ROWS] + [(row, subset) for row in ROWS for subset in SUBSETS]


def one_shift(
    n: int, d: int, delta: Fraction, bias_on_key: bool = False, widened: int = 0
) -> xf.Network:
    """The window [δ, N] has ids below it, at both of its ends, and above it."""
    grid = Grid(n, d, delta)
    shifter = Shifter(grid, [reads for _, reads in COPIES])
    shifter.shift("shift", grid.M, delta, grid.N + widened * delta, on_key=bias_on_key)
    return shifter.net


def shifts_selectively(grid: Grid) -> xf.Statement:
    def rows(x: Any, flags: Any) -> list[list[Any]]:
        return [[*x[row], flags[row]] for row, _ in COPIES]

    def holds(run: xf.Run, x: Any, flags: Any) -> Iterator[Any]:
        ids = run.input["id"][:]
        for row, (_, reads) in enumerate(COPIES):
            read = [ids[j] for j in reads]
            spread = max(read) - min(read) if read and grid.delta <= ids[row] <= grid.N else 0
            first, *rest = run.input.rows[row]
            about = f"row {row} gains δ^-d · (largest − smallest id it reads) just in the window"
            yield xf.eq(run.output.rows[row], [first + grid.M * spread, *rest], about=about)

    x = xf.sequences(xf.sequences(grid.levels, grid.d), len(ROWS))
    return xf.forall(x=x, flags=xf.sequences([0, 1], len(ROWS)), input=rows, holds=holds)
