"""The network on a grid, whose softmax is rational: each of its three layers, and the whole."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import pairwise
from math import comb, perm
from typing import Any

from sympy import Eq, Implies, Rational, symbols

import exactformer as xf
from exactformer.proofs.one_layer_softmax.construction import (
    Grid,
    Token,
    contextualise,
    look_up,
    network,
    proof,
    quantise,
)

RAMP = Fraction(1, 100)
SMALLEST = Grid(1, 2, 3)


def target(tokens: Sequence[Token]) -> list[list[Fraction]]:
    """An equivariant function: each entry, plus twice the sum of all, minus 3."""
    shift = 2 * sum(x for token in tokens for x in token) - 3
    return [[x + shift for x in token] for token in tokens]


@proof.model
def whole_network(d: int, n: int, m: int, cooling: Any = 1) -> xf.Network:
    return network(Grid(d, n, m), target, RAMP, cooling)


@proof.model
def attention(d: int, n: int, m: int, cooling: Any = 1) -> xf.Network:
    net, grid = xf.Network(), Grid(d, n, m)
    (x,) = net.coords(x=d)
    net.name("id", x.dot(grid.v))
    contextualise(net, x, grid, cooling)
    return net


@proof.claim(attention)
def grid_contextual_mapping(d: int, n: int, m: int) -> xf.Statement:
    """Over all sets of n tokens of the grid, one softmax head gives ids that all differ."""
    grid = Grid(d, n, m)
    return xf.distinct(
        tokens=grid.sets, input=lambda tokens: tokens, of=lambda run, tokens: run.output["id"]
    )


grid_contextual_mapping.broken_by(cooling=0, at={"n": 3, "m": 5})


@proof.claim(attention)
def grid_ids(d: int, n: int, m: int) -> xf.Statement:
    """The ids are the rationals t_k + Σ_j t_j·2^(b·t_j·t_k) / (4T·Σ_j 2^(b·t_j·t_k))."""
    grid = Grid(d, n, m)
    return xf.forall(
        tokens=grid.sets,
        input=lambda tokens: tokens,
        holds=lambda run, tokens: xf.eq(run.output["id"], grid.contextual_ids(tokens)),
        values={"b": grid.b, "T": grid.T, "smallest gap G": grid.G},
    )


grid_ids.broken_by(cooling=2)


def quantiser(m: int, ramp: Fraction = RAMP) -> xf.Network:
    net = xf.Network()
    (x,) = net.coords(x=1)
    quantise(net, x, Grid(1, 2, m), ramp)
    return net


@proof.claim(quantiser)
def quantiser_for_all(m: int) -> xf.Statement:
    """Every real x off the ramps (k/m − 1/100, k/m) becomes (⌊mx⌋ + 1)/m, clamped to [1/m, 1]."""
    x, y = symbols("x y")
    knots = [Rational(k, m) for k in range(1, m)]
    inner = [(low <= x) & (x <= high - RAMP) for low, high in pairwise(knots)]
    cells = [x <= knots[0] - RAMP, *inner, x >= knots[-1]]
    return xf.theorem(
        input=[[x]],
        reads=lambda run: {y: run.output["x"][0]},
        shows=[Implies(cell, Eq(y, Rational(k, m))) for k, cell in enumerate(cells, 1)],
    )


quantiser_for_all.broken_by(ramp=Fraction(1, 3))


def corner(cell: Sequence[Token], inset: Fraction) -> list[Token]:
    """A cell is named by its highest corner. This point is `inset` below it in every entry."""
    return [tuple(x - inset for x in token) for token in cell]


@proof.claim(whole_network)
def table_is_exact(d: int, n: int, m: int) -> xf.Statement:
    """Both ends of each cell whose tokens differ are sent to the cell's table entry, exactly."""
    return xf.forall(
        tokens=Grid(d, n, m).sets,
        order=xf.permutations(range(n)),
        inset=[Fraction(1, m), RAMP],
        input=lambda tokens, order, inset: corner([tokens[i] for i in order], inset),
        holds=lambda run, tokens, order, inset: xf.eq(
            run.output.rows, target([tokens[i] for i in order]), about="the output is the entry"
        ),
    )


table_is_exact.broken_by(cooling=2)


def last_layer(d: int, n: int, m: int, hat_width: Any = 1) -> xf.Network:
    net = xf.Network()
    (x,) = net.coords(x=d)
    look_up(net, x, Grid(d, n, m), target, hat_width)
    return net


@proof.claim(last_layer)
def lookup_hats(d: int, n: int, m: int) -> xf.Statement:
    """At s·G/2 from an id, for s = 0, ±1/2 and ±1, the last layer gives 1 − |s| times its entry.

    It bends only at s = 0 and ±1. So every output is one entry times a number in [0, 1].
    """
    grid = Grid(d, n, m)

    def rows(tokens: Sequence[Token], s: Fraction) -> list[list[Any]]:
        return [[(c + s * grid.G / 2) / m, *[0] * (d - 1)] for c in grid.contextual_ids(tokens)]

    return xf.forall(
        tokens=grid.sets,
        s=[Fraction(k, 2) for k in range(-2, 3)],
        input=rows,
        holds=lambda run, tokens, s: xf.eq(
            run.output.rows, [[(1 - abs(s)) * a for a in row] for row in target(tokens)]
        ),
    )


lookup_hats.broken_by(hat_width=Fraction(1, 2))


def smallest_network() -> xf.Network:
    return network(SMALLEST, target, RAMP)


@proof.claim(smallest_network, expect="refuted", repaired_by="lookup-hats")
def repeats_give_zero() -> xf.Statement:
    """A cell with a repeated token selects no entry, and gives 0. Here d = 1, n = 2 and m = 3."""
    return xf.forall(
        token=SMALLEST.tokens,
        input=lambda token: corner([token, token], RAMP),
        holds=lambda run, token: xf.eq(run.output["x"], [0, 0], about="the output"),
    )


def errors_by_cell(grid: Grid, uniform: bool) -> xf.Statement:
    """The target grows in every entry, so where the output is constant it errs most at an end."""
    size = grid.d * grid.n
    omega, B = Fraction(1 + 2 * size, grid.m), max(3, 2 * size - 2)

    def holds(run: xf.Run, cell: Sequence[Token], inset: Fraction) -> Iterator[Any]:
        bound = omega if uniform or len(set(cell)) == grid.n else 2 * B
        for row, wanted in zip(run.output.rows, target(corner(cell, inset)), strict=True):
            for y, a in zip(row, wanted, strict=True):
                yield xf.le(abs(y - a), bound, about="the error")

    return xf.forall(
        cell=xf.sequences(grid.tokens, grid.n),
        inset=[Fraction(1, grid.m), RAMP],
        input=corner,
        holds=holds,
        values={"ω": omega, "B": B},
    )


@proof.claim(whole_network)
def error_by_cell(d: int, n: int, m: int) -> xf.Statement:
    """At both ends of a cell the error is at most ω if its tokens differ, and else at most 2B.

    The target is at most B in size, and varies by ω over a cell.
    """
    return errors_by_cell(Grid(d, n, m), uniform=False)


error_by_cell.broken_by(cooling=2)


@proof.claim(smallest_network, expect="refuted", repaired_by="error-by-cell")
def uniform_error() -> xf.Statement:
    """The error is at most ω on every cell, so the bound is uniform. Here d = 1, n = 2, m = 3."""
    return errors_by_cell(SMALLEST, uniform=True)


@proof.claim()
def bad_volume(d: int, n: int, m: int, ramps: int = 1) -> xf.Statement:
    """Cells with a repeated token, and ramps, fill at most C(n, 2)/m^d + dn(m − 1)η of the cube."""
    good = Fraction(perm(m**d, n), m ** (d * n))
    off_ramps = (1 - (m - 1) * RAMP) ** (d * n)
    return xf.forall(
        holds=lambda: [
            xf.le(1 - good, Fraction(comb(n, 2), m**d), about="cells with a repeated token"),
            xf.le(1 - off_ramps, ramps * d * n * (m - 1) * RAMP, about="the ramps"),
        ]
    )


bad_volume.broken_by(ramps=0)
