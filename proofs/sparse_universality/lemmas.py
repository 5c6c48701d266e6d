"""The steps of the argument, on a ring: each row reads itself and the one before it."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from itertools import product
from typing import Any

from sympy import Eq, IndexedBase, symbols

import exactformer as xf
from exactformer import blocks, patterns
from exactformer.proofs.sparse_universality.construction import (
    HARDMAX,
    Cycle,
    Grid,
    Plan,
    Point,
    contextual_mapping,
    new_network,
    plan_for,
    proof,
    require_listable,
)

_n, D, M, s, δ, i = symbols("n D M s delta i")
l, y, q = map(IndexedBase, "lyq")

RECURSION = Eq(y[i], D * y[i - 1] - (D - 1) * l[i])
RISING = (y[i - 1] > 0) & (y[i - 1] < y[i]) & (y[i] < _n * D**_n)
INTERVAL = (M**s * y[_n] < q[i]) & (q[i] < M**s * (y[_n] + δ))


def plan_of(grid: Grid, cycle: Cycle | None, changed: Any = ()) -> Plan:
    """On a ring, unless a `cycle` is given. A broken twin has some fields `changed`."""
    return plan_for(grid, cycle or [patterns.ring(grid.n)], forced=True)._replace(**dict(changed))


@proof.model
def network(
    n: int, d: int, delta: Fraction, cycle: Cycle | None = None, changed: Any = ()
) -> xf.Network:
    """The whole network: positions, quantiser, contextual mapping, and a lookup that rotates."""
    grid = Grid(n, d, delta)
    require_listable(n * grid.D**n, "lookups")
    model, moves = mapping(n, d, delta, cycle, changed).build(), {}
    for L in product(product(grid.levels, repeat=d), repeat=n):
        output = xf.run(model, L, arithmetic="exact").output
        for id, z, a in zip(output["id"], output.rows, rotated(L), strict=True):
            moves[id] = [new - old for new, old in zip(a, z, strict=True)]
    net, x = new_network(grid, plan := plan_of(grid, cycle, changed))
    blocks.quantiser(net, "grid", x, first=0, last=n - delta, step=delta)
    contextual_mapping(net, x, grid, plan)
    window = -delta / 2, delta / 2
    blocks.lookup(net, "value", id=x.dot(grid.u), into=x, table=moves, window=window)
    return net


@proof.model
def mapping(
    n: int,
    d: int,
    delta: Fraction,
    cycle: Cycle | None = None,
    changed: Any = (),
    *,
    compact: bool = False,
    scoring: str = HARDMAX,
    scale: Any = 1,
) -> xf.Network:
    """The positions and the contextual mapping."""
    grid = Grid(n, d, delta)
    net, x = new_network(grid, plan := plan_of(grid, cycle, changed))
    contextual_mapping(net, x, grid, plan, compact=compact, scoring=scoring, scale=scale)
    return net


def remainder(id: xf.Real, modulus: Fraction) -> Fraction:
    try:
        return id.fraction() % modulus
    except xf.InputError:
        raise xf.Undecided("a remainder takes an exact id; use --arithmetic exact") from None


def rotated(L: Point) -> Point:
    return [*L[1:], L[0]]


def along_the_path(grid: Grid, cycle: Cycle | None, holds: Callable[..., Any]) -> xf.Statement:
    """`holds` gets the sizes, and the network's l, y and q: dicts with that of γ(i) at index i."""
    plan = plan_of(grid, cycle)
    shown = {"s": plan.steps, "M": plan.last_gain}

    def read(run: xf.Run, L: Point) -> Any:
        stages = {"l": run.input, "y": run["sweep"], "q": run["context"]}
        ids = {
            name: {i: stage["id"][row] for i, row in enumerate(plan.path, 1)}
            for name, stage in stages.items()
        }
        return holds(**ids, **shown, n=grid.n, D=grid.D, delta=grid.delta)

    return xf.forall(L=grid.points, input=lambda L: L, holds=read, values=shown)


def ids_are_distinct(grid: Grid, cycle: Cycle | None) -> xf.Statement:
    plan = plan_of(grid, cycle)
    return xf.distinct(
        L=grid.points,
        input=lambda L: L,
        of=lambda run, L: run.output["id"],
        values={"s": plan.steps, "M": plan.last_gain},
    )


def outputs_agree(grid: Grid) -> xf.Statement:
    return xf.forall(
        L=grid.points,
        input=lambda L: L,
        holds=lambda one, other, L: xf.eq(one.output.rows, other.output.rows, about="equal rows"),
    )


@proof.claim(mapping, formula=[RECURSION, RISING])
def recursion(n: int, d: int, delta: Fraction, cycle: Cycle | None = None) -> xf.Statement:
    """The shifts leave y_1 = l_1, and the other y_i rise by their recursion."""

    def holds(**known: Any) -> Iterator[Any]:
        yield xf.eq(known["y"][1], known["l"][1], about="y_1 = l_1")
        yield [xf.evaluate(RECURSION & RISING, i=i, **known) for i in range(2, n + 1)]

    return along_the_path(Grid(n, d, delta), cycle, holds)


recursion.broken_by(changed={"gain": 3})


@proof.claim(mapping)
def top_determines_input(
    n: int, d: int, delta: Fraction, cycle: Cycle | None = None
) -> xf.Statement:
    """y_n determines the input, even when it is rounded down to a multiple of δ."""
    grid = Grid(n, d, delta)
    last = plan_of(grid, cycle).path[-1]

    def rounded_top(run: xf.Run, L: Point) -> list[xf.Real]:
        top = run["sweep"]["id"][last]
        return [top - remainder(top, delta)]

    return xf.distinct(L=grid.points, input=lambda L: L, of=rounded_top)


top_determines_input.broken_by(changed={"gain": 1})


@proof.claim(mapping)
def residues(n: int, d: int, delta: Fraction, cycle: Cycle | None = None) -> xf.Statement:
    """Modulo Mδ, each row's final id q_i is its y_i. That tells the rows of one input apart."""

    def holds(y: Any, q: Any, M: int, **_: Any) -> list[Any]:
        return [xf.eq(remainder(q[i], M * delta), y[i], about=f"q_{i} mod Mδ = y_{i}") for i in q]

    return along_the_path(Grid(n, d, delta), cycle, holds)


residues.broken_by(changed={"last_gain": 191})


@proof.claim(mapping, formula=INTERVAL)
def intervals(n: int, d: int, delta: Fraction, cycle: Cycle | None = None) -> xf.Statement:
    """Each final id is in an interval that belongs to y_n. That tells the inputs apart."""

    def holds(**known: Any) -> list[Any]:
        return [xf.evaluate(INTERVAL, i=i, **known) for i in range(1, n + 1)]

    return along_the_path(Grid(n, d, delta), cycle, holds)


intervals.broken_by(changed={"steps": 1})


@proof.claim(mapping, name="contextual-mapping")
def on_a_ring(n: int, d: int, delta: Fraction, cycle: Cycle | None = None) -> xf.Statement:
    """On a ring, after p(n − 1)D + s layers all n·D^n ids are distinct."""
    return ids_are_distinct(Grid(n, d, delta), cycle)


on_a_ring.broken_by(changed={"steps": 1})


def compact(
    n: int, d: int, delta: Fraction, cycle: Cycle | None = None, only_here: Any = ()
) -> xf.Network:
    return mapping(n, d, delta, cycle, only_here, compact=True)


@proof.claim(compact, mapping)
def compact_equals_sweep(n: int, d: int, delta: Fraction) -> xf.Statement:
    """One shift for each row does as well as one for each id."""
    return outputs_agree(Grid(n, d, delta))


compact_equals_sweep.broken_by(only_here={"gain": 3})


@proof.claim(network)
def value_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The whole network rotates the quantised rows, at points in each cell."""
    entries = [(3 * k + part) * delta / 3 for k in range(delta.denominator) for part in (0, 2)]

    def holds(run: xf.Run, X: Point) -> Any:
        L = [[x - x % delta for x in row] for row in X]
        return xf.eq(run.output.rows, rotated(L), about="each row is the next, rounded down")

    return xf.forall(X=xf.sequences(xf.sequences(entries, d), n), input=lambda X: X, holds=holds)


value_mapping.broken_by(changed={"gain": 1})
