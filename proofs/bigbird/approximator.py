"""The contextual mapping that `exactformer approximate` builds a whole network around."""

from fractions import Fraction
from math import ceil, log2

import exactformer as xf
from exactformer.proofs.bigbird.construction import Grid, Shifter


def mapping(n: int, d: int, delta: Fraction) -> xf.Network:
    """The compact form. Its positions, the global token and E, are the rows of the input 0."""
    grid = Grid(n, d, delta)
    shifter = Shifter(grid, grid.star())
    for name, gain, window in grid.shifts():
        shifter.shift(name, gain, *window)
    flag = (shifter.id - shifter.x.dot(grid.u[:-1])) / grid.N
    rows = grid.rows(grid.first_point)
    shifter.net.positions([{shifter.x: row[:-1], flag: row[-1]} for row in rows])
    return shifter.net


def size(n: int, d: int, delta: Fraction) -> dict[str, int]:
    """An id is at most N^n·g_n, and g_n ≤ N·(NM + 1)^n < √2·N·(NM)^n."""
    bits = ceil(((2 * n * n + 2 * n) * d + 1) * log2(delta.denominator) + 1 / 2)
    return {"rows": n + 1, "width": d + 1, "layers": 2 * n + 1, "heads": 4 * n + 2, "bits": bits}
