"""Without positions: a quantiser, the contextual mapping and the value mapping, and their claims.

An entry outside [0, 1) becomes the sentinel −J = −D^n. A quantised input is *valid* if it has no
sentinel and no two equal rows. Any other input is sent to zero.
"""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import lru_cache, partial
from itertools import chain, combinations, combinations_with_replacement, product
from math import comb
from typing import Any

from sympy import Eq, Implies, IndexedBase, symbols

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
    rounded_down,
    table_of,
)

MAX_CELLS_IN_A_PROOF = 64

_n, D, δ, j = symbols("n D delta j")
l, y, q = map(IndexedBase, "lyq")

RECURSION = Eq(y[j], D * y[j - 1] - (D - 1) * l[j])
LAST_HEAD = Eq(q[j], y[j] + D ** (_n + 1) * y[_n])
TOP = (δ * D ** (_n - 1) * (D - 1) <= y[_n]) & (y[_n] <= δ * D**_n * (D - 1) - δ * (D - 1) ** 2)
T_L, T_R = δ * D ** (2 * _n) * (D - 1), δ * D ** (2 * _n + 1) * (D - 1)
IN_RANGE = (q[j] >= T_L) & (q[j] < T_R)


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


def wanted(grid: Grid, X: Point, target: Target = with_the_total) -> Point:
    L = [rounded_down(grid, row) for row in X]
    return target(grid, L) if is_valid(L) else [[Fraction(0)] * grid.d] * grid.n


def computes(grid: Grid, target: Target = with_the_total) -> xf.Statement:
    about = "the output is A(L) on the cell of a valid L, and else 0"
    return xf.forall(
        X=in_and_around_the_cube(grid),
        input=lambda X: X,
        holds=lambda run, X: xf.eq(run.output.rows, wanted(grid, X, target), about=about),
        values={"M": largest_entry(grid)},
    )


def ids_of(run: xf.Run) -> dict[str, list[xf.Real]]:
    """The network's l_j, y_j and q_j, from index 1. At index 0 is the last row's l."""
    stages = {"l": run.input, "y": run["sweep"], "q": run["context"]}
    return {name: [run.input["id"][-1], *stage["id"]] for name, stage in stages.items()}


def in_each_row(grid: Grid, inputs: Any, *formulas: Any, **values: Any) -> xf.Statement:
    def holds(run: xf.Run, L: Point) -> list[Any]:
        known, rows = ids_of(run) | grid.sizes, range(1, grid.n + 1)
        return [xf.evaluate(formula, j=j, **known) for formula in formulas for j in rows]

    return xf.forall(L=inputs, input=lambda L: L, holds=holds, values=values)


def only_quantiser(n: int, d: int, delta: Fraction, ramp: Fraction | None = None) -> xf.Network:
    net, x = new_network(grid := Grid(n, d, delta))
    quantise(net, x, grid, ramp)
    return net


@proof.claim(only_quantiser)
def quantiser(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Of the multiples of δ/4 in [−1, 2], those in [0, 1) are rounded down. The rest become −J."""
    grid = Grid(n, d, delta)

    def holds(run: xf.Run, row: Row) -> Any:
        down = [x if 0 <= x < 1 else sentinel(grid) for x in rounded_down(grid, row)]
        return xf.eq(run.output.rows[0], down, about="each entry is δ⌊x/δ⌋ or the sentinel")

    entries = [k * delta / 4 for k in range(-4 * grid.m, 8 * grid.m + 1)]
    return xf.forall(row=xf.sequences(entries, d), input=lambda row: [row], holds=holds)


quantiser.broken_by(ramp=Fraction(1, 8))


def one_entry(n: int, delta: Fraction, ramp: Fraction | None = None) -> xf.Network:
    return only_quantiser(n, 1, delta, ramp)


@proof.claim(one_entry, defaults={"delta": Fraction(1, 2)})
def quantiser_on_the_reals(n: int, delta: Fraction) -> xf.Statement:
    """At d = 1, each real x in [0, 1) is rounded down, and each other becomes −J."""
    grid, (x, after) = Grid(n, 1, delta), symbols("x after")
    if grid.m > MAX_CELLS_IN_A_PROOF:
        raise xf.Undecided(f"a proof has at most {MAX_CELLS_IN_A_PROOF} cells; lower 1/delta")
    cells = [Implies((x >= v) & (x < v + delta), Eq(after, v)) for v in grid.levels]
    return xf.theorem(
        input=[[x]],
        reads=lambda run: {after: run.output["x"][0]},
        shows=[*cells, Implies((x < 0) | (x >= 1), Eq(after, sentinel(grid)))],
    )


quantiser_on_the_reals.broken_by(ramp=Fraction(1, 8))


@proof.claim(mapping)
def selective_shift(n: int, d: int, delta: Fraction, model: Any) -> xf.Statement:
    """The layer for l adds D · (largest − smallest id) to the rows of id l, and does no more."""
    grid = Grid(n, d, delta)

    def holds(run: xf.Run, L: Point) -> Iterator[Any]:
        for k in range(model.depth - 1):
            before = run[k - 1] if k else run.input
            ids = before["id"][:]
            lift = [grid.D * (max(ids) - min(ids)) if id == k * delta else 0 for id in ids]
            rows = [[x + up, *rest] for (x, *rest), up in zip(before.rows, lift, strict=True)]
            yield xf.eq(run[k].rows, rows, about=f"the shift of the id {k * delta}")

    return xf.forall(L=quantised_inputs(grid), input=lambda L: L, holds=holds)


selective_shift.broken_by(changed={"gain": 3})


@proof.claim(mapping, formula=[RECURSION, LAST_HEAD, y[j - 1] < y[j]])
def recursion(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On a valid input with l_1 < … < l_n, the y_j rise by their recursion from y_0 = l_n."""
    grid = Grid(n, d, delta)
    return in_each_row(grid, valid_inputs(grid), RECURSION, LAST_HEAD, y[j - 1] < y[j])


recursion.broken_by(changed={"gain": 3})


@proof.claim(mapping, formula=TOP)
def top_bounds(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On a valid input, the largest id after the sweep is within these bounds."""
    grid = Grid(n, d, delta)
    return in_each_row(grid, valid_inputs(grid), TOP)


top_bounds.broken_by(changed={"gain": 3})


@proof.claim(mapping)
def top_determines_input(n: int, d: int, delta: Fraction) -> xf.Statement:
    """On valid inputs, the largest id after the sweep determines the set of rows."""
    inputs = valid_inputs(Grid(n, d, delta))
    return xf.distinct(L=inputs, input=lambda L: L, of=lambda run, L: [max(run["sweep"]["id"])])


top_determines_input.broken_by(changed={"gain": 1})


@proof.claim(mapping, name="contextual-mapping")
def ids_are_distinct(n: int, d: int, delta: Fraction) -> xf.Statement:
    """No two rows, of one valid input or of two with different sets of rows, end with one id."""
    inputs = valid_inputs(Grid(n, d, delta))
    return xf.distinct(L=inputs, input=lambda L: L, of=lambda run, L: run.output["id"])


ids_are_distinct.broken_by(changed={"last_gain": 0}, at={"n": 3})


@proof.claim(mapping, formula=IN_RANGE)
def valid_ids_inside(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Each id of a valid input ends in [t_l, t_r)."""
    grid = Grid(n, d, delta)
    return in_each_row(grid, valid_inputs(grid), IN_RANGE, **id_range(grid))


valid_ids_inside.broken_by(changed={"last_gain": 4})


@proof.claim(mapping)
def invalid_ids_outside(n: int, d: int, delta: Fraction) -> xf.Statement:
    """No id of an invalid input ends in [t_l, t_r]."""
    grid = Grid(n, d, delta)
    ends = id_range(grid)

    def holds(run: xf.Run, L: Point) -> Iterator[Any]:
        for row, id in zip(L, run.output["id"], strict=True):
            if min(row) < 0:
                yield xf.lt(id, 0, about="a row with a sentinel stays negative")
            elif min(chain(*L)) < 0:
                yield xf.gt(id, ends["t_r"], about="a row beside a sentinel ends above t_r")
            else:
                yield xf.lt(id, ends["t_l"], about="if two rows are equal, all end below t_l")

    inputs = [L for L in quantised_inputs(grid) if not is_valid(L)]
    return xf.forall(L=inputs, input=lambda L: L, holds=holds, values=ends)


invalid_ids_outside.broken_by(changed={"last_gain": 256})


@proof.claim(equivariant)
def value_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The whole network gives A(L) = L + 2·ΣL − 3, at points in each cell and around the cube."""
    return computes(Grid(n, d, delta))


value_mapping.broken_by(erase=False)
confusing = partial(equivariant, target=the_next_image)


@proof.claim(confusing, expect="refuted", repaired_by="two-passes")
def any_table(n: int, d: int, delta: Fraction) -> xf.Statement:
    """One pass of the lookup computes any equivariant table, however large its entries.

    A finished row is caught again if its target has an id that is still to come. Keep the targets'
    ids below t_l − δ/2, or take two passes.
    """
    return computes(Grid(n, d, delta), the_next_image)


@proof.claim(partial(confusing, two_passes=True))
def two_passes(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Two passes of the lookup compute the table on which one pass fails."""
    return computes(Grid(n, d, delta), the_next_image)


two_passes.broken_by(two_passes=False)
