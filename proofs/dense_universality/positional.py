"""With positions: the j-th row has j − 1 added to each entry, so the ids start in order, equal rows
are allowed, and the target need not be equivariant."""

from fractions import Fraction
from functools import partial
from itertools import chain, product
from typing import Any

from sympy import IndexedBase, symbols

import exactformer as xf
from exactformer import blocks
from exactformer.proofs.dense_universality.construction import (
    Grid,
    Point,
    contextual_mapping,
    new_network,
    proof,
    require_listable,
)
from exactformer.proofs.dense_universality.lemmas import RECURSION, in_each_row
from exactformer.proofs.dense_universality.values import (
    images,
    inside_each_cell,
    replace_rows,
    rounded_down,
    table_of,
)

_n, D, δ, j = symbols("n D delta j")
y, q = map(IndexedBase, "yq")

HALF = Fraction(1, 2)
T_L = _n * D ** (2 * _n) * (D - 1)
T_R = _n**2 * D ** (2 * _n + 2) / δ + _n * D ** (_n + 1)
IN_RANGE = (q[j] >= T_L) & (q[j] <= T_R)
HIGHER_T_L = _n * D ** (2 * _n + 2) * (D - 1)
LEAST_TOP, GREATEST_TOP = δ * D ** (_n - 1) * (D - 1), _n * D ** (_n + 1)


def rotated(L: Point) -> Point:
    """A target that is not equivariant: each row is to become the next."""
    return [*L[1:], L[0]]


@proof.model
def positional(n: int, d: int, delta: Fraction, changed: Any = ()) -> xf.Network:
    """The whole network. A broken twin has some fields of its `Shifts` `changed`."""
    grid = Grid(n, d, delta)
    require_listable(n * grid.D**n, "lookups")
    points = product(product(grid.levels, repeat=d), repeat=n)
    table = table_of(images(positional_mapping(n, d, delta, changed=changed), points), rotated)
    net, x = new_network(grid, grid.offsets())
    blocks.quantiser(net, "grid", x, first=0, last=n - delta, step=delta)
    contextual_mapping(net, x, grid, grid.positional_shifts()._replace(**dict(changed)))
    replace_rows(net, "value", x, grid, table)
    return net


@proof.model
def positional_mapping(
    n: int, d: int, delta: Fraction, spacing: int = 1, changed: Any = ()
) -> xf.Network:
    """The positions and the contextual mapping."""
    grid = Grid(n, d, delta)
    net, x = new_network(grid, grid.offsets(spacing))
    contextual_mapping(net, x, grid, grid.positional_shifts(spacing)._replace(**dict(changed)))
    return net


def compact_mapping(n: int, d: int, delta: Fraction, spacing: int = 2) -> xf.Network:
    grid = Grid(n, d, delta)
    net, x = new_network(grid, grid.offsets(spacing))
    contextual_mapping(net, x, grid, grid.positional_shifts(spacing, compact=True))
    return net


spaced_mapping = partial(positional_mapping, spacing=2)


def ids_are_distinct(n: int, d: int, delta: Fraction) -> xf.Statement:
    grid = Grid(n, d, delta)
    inputs = grid.matrices(grid.levels)
    return xf.distinct(L=inputs, input=lambda L: L, of=lambda run, L: run.output["id"])


def on_the_grid(n: int, d: int, delta: Fraction, formula: Any, **shown: Any) -> xf.Statement:
    grid = Grid(n, d, delta)
    values = {name: xf.evaluate(each, **grid.sizes) for name, each in shown.items()}
    return in_each_row(grid, grid.matrices(grid.levels), formula, **values)


@proof.claim(positional_mapping)
def positional_contextual_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, after nD + 1 layers all n·D^n ids are distinct."""
    return ids_are_distinct(n, d, delta)


positional_contextual_mapping.broken_by(changed={"last_gain": 0})
# D + 1 layers, as without positions, sweep the first row alone.
positional_contextual_mapping.broken_by(
    changed={"windows": [(0, 0), (HALF, HALF)]}, at={"n": 3, "delta": HALF}
)


@proof.claim(positional_mapping)
def positional_top_determines_input(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, the largest id after the sweep determines the input."""
    grid = Grid(n, d, delta)
    inputs = grid.matrices(grid.levels)
    return xf.distinct(L=inputs, input=lambda L: L, of=lambda run, L: [max(run["sweep"]["id"])])


positional_top_determines_input.broken_by(changed={"gain": 0})


@proof.claim(positional_mapping)
def positional_top_bounds(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, the largest id after the sweep is from δD^(n−1)(D − 1) to nD^(n+1)."""
    grid = Grid(n, d, delta)
    low, high = (xf.evaluate(end, **grid.sizes) for end in (LEAST_TOP, GREATEST_TOP))
    return xf.forall(
        L=grid.matrices(grid.levels),
        input=lambda L: L,
        holds=lambda run, L: xf.le(low, max(run["sweep"]["id"]), high, about="the largest id"),
    )


positional_top_bounds.broken_by(changed={"gain": 0})


@proof.claim(
    positional_mapping,
    formula=RECURSION,
    expect=lambda n, d: "refuted" if (n, d) == (2, 1) else "holds",
    repaired_by="spaced-recursion",
)
def positional_recursion(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, the y_j obey the same recursion from y_0 = l_n.

    They do unless d = 1 and n = 2. Then on the input (1 − δ, 0) the first row lands on 2 − δ, which
    is still to be swept, and moves twice.
    """
    return on_the_grid(n, d, delta, RECURSION)


@proof.claim(spaced_mapping, formula=RECURSION)
def spaced_recursion(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With the positions 2(j − 1), the y_j obey the recursion on every input."""
    return on_the_grid(n, d, delta, RECURSION)


spaced_recursion.broken_by(spacing=1)


@proof.claim(spaced_mapping)
def spaced_contextual_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With the positions 2(j − 1) and twice the last gain, the ids are still distinct."""
    return ids_are_distinct(n, d, delta)


spaced_contextual_mapping.broken_by(changed={"last_gain": 0}, at={"n": 3})


@proof.claim(compact_mapping, spaced_mapping)
def compact_equals_sweep(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With the positions 2(j − 1), one shift for each row does as well as one for each id."""
    grid = Grid(n, d, delta)
    return xf.forall(
        L=grid.matrices(grid.levels),
        input=lambda L: L,
        holds=lambda one, other, L: xf.eq(one.output.rows, other.output.rows, about="equal rows"),
    )


compact_equals_sweep.broken_by(spacing=1)


def higher_bound_holds(n: int, d: int, delta: Fraction) -> Any:
    """By the recursion, q_1 is the least id. It grows with l_n and falls with the other l_j."""
    grid = Grid(n, d, delta)
    *earlier, (last, _) = (shifts := grid.positional_shifts(compact=True)).windows
    swept = grid.swept([*(high for _, high in earlier), last])
    least = swept[0] + shifts.last_gain * swept[-1]
    return "holds" if least >= xf.evaluate(HIGHER_T_L, **grid.sizes) else "refuted"


@proof.claim(
    positional_mapping,
    formula=q[j] >= HIGHER_T_L,
    expect=higher_bound_holds,
    repaired_by="positional-range",
)
def positional_lower_bound(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, each id ends at nD^(2n+2)(D − 1) or above.

    That is D² times what the bound on the largest swept id gives. It holds only if n is large
    for D.
    """
    return on_the_grid(n, d, delta, q[j] >= HIGHER_T_L, t_l=HIGHER_T_L)


@proof.claim(positional_mapping, formula=IN_RANGE)
def positional_range(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, each id ends in [t_l, t_r], where t_l = nD^(2n)(D − 1)."""
    return on_the_grid(n, d, delta, IN_RANGE, t_l=T_L, t_r=T_R)


positional_range.broken_by(changed={"last_gain": 4})


@proof.claim(positional_mapping)
def positional_sentinel(n: int, d: int, delta: Fraction, J: int | None = None) -> xf.Statement:
    """With positions, an input that holds the sentinel −(n + 3nD^n) has no id in [t_l, t_r]."""
    grid = Grid(n, d, delta)
    low, high = (xf.evaluate(end, **grid.sizes) for end in (T_L, T_R))
    entries = [Fraction(-(J or n + 3 * n * grid.D**n)), *grid.levels]
    require_listable(len(entries) ** (n * d), "inputs")
    inputs = [L for L in product(product(entries, repeat=d), repeat=n) if min(chain(*L)) < 0]

    def holds(run: xf.Run, L: Point) -> list[Any]:
        about = "an id is further from the middle of [t_l, t_r] than its ends are"
        return [xf.gt(abs(2 * id - low - high), high - low, about=about) for id in run.output["id"]]

    return xf.forall(L=inputs, input=lambda L: L, holds=holds, values={"t_l": low, "t_r": high})


positional_sentinel.broken_by(J=1)


@proof.claim(positional)
def positional_value_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With positions, the whole network rotates the quantised rows, at points in each cell."""
    grid = Grid(n, d, delta)

    def holds(run: xf.Run, X: Point) -> Any:
        L = [rounded_down(grid, row) for row in X]
        return xf.eq(run.output.rows, rotated(L), about="each row is the next, rounded down")

    return xf.forall(X=grid.matrices(inside_each_cell(grid)), input=lambda X: X, holds=holds)


positional_value_mapping.broken_by(changed={"gain": 0})
