"""What is true of the network without positions, stage by stage."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from itertools import chain
from typing import Any

from sympy import Eq, Implies, IndexedBase, symbols

import exactformer as xf
from exactformer.proofs.dense_universality.construction import (
    Grid,
    Point,
    new_network,
    proof,
)
from exactformer.proofs.dense_universality.equivariant import (
    T_L,
    T_R,
    Target,
    equivariant,
    id_range,
    in_and_around_the_cube,
    is_valid,
    largest_entry,
    mapping,
    quantise,
    quantised_inputs,
    sentinel,
    the_next_image,
    valid_inputs,
    with_the_total,
)
from exactformer.proofs.dense_universality.values import (
    Row,
    rounded_down,
)

MAX_CELLS_IN_A_PROOF = 64

_n, D, δ, j = symbols("n D delta j")
l, y, q = map(IndexedBase, "lyq")

RECURSION = Eq(y[j], D * y[j - 1] - (D - 1) * l[j])
LAST_HEAD = Eq(q[j], y[j] + D ** (_n + 1) * y[_n])
TOP = (δ * D ** (_n - 1) * (D - 1) <= y[_n]) & (y[_n] <= δ * D**_n * (D - 1) - δ * (D - 1) ** 2)
IN_RANGE = (q[j] >= T_L) & (q[j] < T_R)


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
    """At points in each cell and around the cube, two passes of the lookup compute the table on
    which one pass fails."""
    return computes(Grid(n, d, delta), the_next_image)


two_passes.broken_by(two_passes=False)
