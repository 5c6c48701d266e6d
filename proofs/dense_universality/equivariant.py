"""Without positions: a quantiser, the contextual mapping and the value mapping.

An entry outside [0, 1) becomes the sentinel −J = −D^n. A quantised input is *valid* if it has no
sentinel and no two equal rows. Any other input is sent to zero.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial
from itertools import chain, combinations, combinations_with_replacement, product
from math import comb
from typing import Any

from sympy import symbols

import exactformer as xf
from exactformer import blocks
from exactformer.proofs.dense_universality.construction import (
    HARDMAX,
    Grid,
    Point,
    contextual_mapping,
    new_network,
    proof,
    require_listable,
)
from exactformer.proofs.dense_universality.values import (
    Row,
    images,
    inside_each_cell,
    replace_rows,
    replace_rows_in_two_passes,
    table_of,
)

_n, D, δ = symbols("n D delta")
T_L, T_R = δ * D ** (2 * _n) * (D - 1), δ * D ** (2 * _n + 1) * (D - 1)


def sentinel(grid: Grid) -> Fraction:
    return Fraction(-(grid.D**grid.n))


def id_range(grid: Grid) -> dict[str, xf.Real]:
    return {"t_l": xf.evaluate(T_L, **grid.sizes), "t_r": xf.evaluate(T_R, **grid.sizes)}


def is_valid(L: Point) -> bool:
    return len(set(L)) == len(L) and all(0 <= x < 1 for x in chain(*L))


def valid_inputs(grid: Grid) -> list[Point]:
    """One for each set of rows, by increasing id."""
    if grid.n > grid.D:
        raise xf.Undecided(f"no input is valid, as the grid has only {grid.D} rows; lower n")
    require_listable(comb(grid.D, grid.n), "inputs")
    return [*combinations(sorted(product(grid.levels, repeat=grid.d), key=grid.id), grid.n)]


def quantised_inputs(grid: Grid) -> list[Point]:
    """One for each multiset of rows, by increasing id."""
    require_listable(comb((grid.m + 1) ** grid.d + grid.n - 1, grid.n), "inputs")
    rows = sorted(product([sentinel(grid), *grid.levels], repeat=grid.d), key=grid.id)
    return [*combinations_with_replacement(rows, grid.n)]


def in_and_around_the_cube(grid: Grid) -> Any:
    return grid.matrices([*inside_each_cell(grid), Fraction(1), -grid.delta / 3])


def quantise(net: xf.Network, x: Any, grid: Grid, ramp: Fraction | None = None) -> None:
    outside = (-1, sentinel(grid))
    for i, entry in enumerate(x, 1):
        mark = blocks.piecewise(entry, knots=[0, 1], pieces=[outside, (0, 0), outside], ramp=ramp)
        net.feedforward(f"sentinel-{i}", add={entry: mark})
        cells = {"first": 0, "last": 1 - grid.delta, "step": grid.delta}
        blocks.quantiser(net, "grid" if i == grid.d else f"grid-{i}", entry, **cells, ramp=ramp)


def erase_invalid(net: xf.Network, x: Any, grid: Grid, M: Fraction, ramp: Fraction | None) -> None:
    """Make a row negative if its id is outside [t_l, t_r), and then set negative entries to 0."""
    ends, drop = [*id_range(grid).values()], (0, -M - 1)
    down = blocks.piecewise(x.dot(grid.u), knots=ends, pieces=[drop, (0, 0), drop], ramp=ramp)
    net.feedforward("reject", add=dict.fromkeys(x, down))
    for i, entry in enumerate(x, 1):
        net.feedforward(f"erase-{i}", add={entry: xf.relu(-entry)})


@lru_cache(maxsize=4)
def mapped_inputs(n: int, d: int, delta: Fraction) -> dict[Point, list[Row]]:
    return images(mapping(n, d, delta), quantised_inputs(Grid(n, d, delta)))


def largest_entry(grid: Grid) -> Fraction:
    """M: the largest entry that the contextual mapping gives on any quantised input."""
    return max(max(chain(*rows)) for rows in mapped_inputs(grid.n, grid.d, grid.delta).values())


def with_the_total(grid: Grid, L: Point) -> Point:
    """A target in which each entry depends on all the others."""
    total = sum(chain(*L))
    return [[x + 2 * total - 3 for x in row] for row in L]


def the_next_image(grid: Grid, L: Point) -> Point:
    """A target out to confuse the lookup: for each row, the image of the next larger, or zero."""
    ordered = tuple(sorted(L, key=grid.id))
    later = [*mapped_inputs(grid.n, grid.d, grid.delta)[ordered][1:], [Fraction(0)] * grid.d]
    return [later[ordered.index(row)] for row in L]


Target = Callable[[Grid, Point], Point]


@proof.model
def equivariant(
    n: int,
    d: int,
    delta: Fraction,
    target: Target = with_the_total,
    *,
    erase: bool = True,
    two_passes: bool = False,
    ramp: Fraction | None = None,
    scoring: str = HARDMAX,
    scale: Any = 1,
) -> xf.Network:
    """The whole network."""
    grid, mapped = Grid(n, d, delta), mapped_inputs(n, d, delta)
    table = table_of({L: mapped[L] for L in valid_inputs(grid)}, partial(target, grid))
    net, x = new_network(grid)
    quantise(net, x, grid, ramp)
    contextual_mapping(net, x, grid, grid.equivariant_shifts(), scoring=scoring, scale=scale)
    if erase:
        erase_invalid(net, x, grid, largest_entry(grid), ramp)
    if two_passes:
        replace_rows_in_two_passes(net, x, grid, table)
    else:
        replace_rows(net, "value", x, grid, table, ramp)
    return net


@proof.model
def mapping(
    n: int, d: int, delta: Fraction, scoring: str = HARDMAX, scale: Any = 1, changed: Any = ()
) -> xf.Network:
    """The contextual mapping alone. A broken twin has some fields of its `Shifts` `changed`."""
    grid = Grid(n, d, delta)
    net, x = new_network(grid)
    shifts = grid.equivariant_shifts()._replace(**dict(changed))
    contextual_mapping(net, x, grid, shifts, scoring=scoring, scale=scale)
    return net
