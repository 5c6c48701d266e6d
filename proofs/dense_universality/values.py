"""The value mapping: feed-forward layers that replace each row of the contextual mapping by its
target. And the points on which a whole network is tried."""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import Any

import exactformer as xf
from exactformer import blocks
from exactformer.proofs.dense_universality.construction import Grid, Point

Row = tuple[Fraction, ...]
Table = dict[Row, Row]
"""A target for each row that the contextual mapping can give."""


def images(mapping: xf.Network, points: Iterable[Point]) -> dict[Point, list[Row]]:
    model = mapping.build()
    return {
        P: [
            tuple(x.fraction() for x in row)
            for row in xf.run(model, P, arithmetic="exact").output.rows
        ]
        for P in points
    }


def table_of(mapped: dict[Point, list[Row]], target: Callable[[Point], Point]) -> Table:
    return {z: tuple(a) for P, rows in mapped.items() for z, a in zip(rows, target(P), strict=True)}


def replace_rows(
    net: xf.Network, name: str, x: Any, grid: Grid, table: Table, ramp: Fraction | None = None
) -> None:
    """A layer for each row z, by increasing id, adds a − z to whatever has about that id."""
    moves = {
        grid.id(z): [new - old for new, old in zip(a, z, strict=True)] for z, a in table.items()
    }
    window = -grid.delta / 2, grid.delta / 2
    blocks.lookup(net, name, id=x.dot(grid.u), into=x, table=moves, window=window, ramp=ramp)


def replace_rows_in_two_passes(net: xf.Network, x: Any, grid: Grid, table: Table) -> None:
    """Each row first waits above every id and every target, where no other layer can catch it."""
    above = 1 + max(map(grid.id, [*table, *table.values()]))
    zeros = (Fraction(0),) * (grid.d - 1)
    waiting = {z: (above + i, *zeros) for i, z in enumerate(sorted(table, key=grid.id))}
    replace_rows(net, "wait", x, grid, waiting)
    replace_rows(net, "value", x, grid, {waiting[z]: a for z, a in table.items()})


def inside_each_cell(grid: Grid) -> list[Fraction]:
    """The lower end of each cell of one entry, and a point two thirds of the way up."""
    return [level + part * grid.delta / 3 for level in grid.levels for part in (0, 2)]


def rounded_down(grid: Grid, row: Sequence[Fraction]) -> Row:
    return tuple(x - x % grid.delta for x in row)
