"""How many layers a table takes, and a network for x² that needs far fewer."""

from fractions import Fraction
from itertools import pairwise
from typing import Any

from sympy import Eq, Implies, Rational, symbols

import exactformer as xf
from exactformer.proofs.regression.construction import proof


def layer_count(d: int, m: int, K: int) -> int:
    """One layer for each pair of a cell and a token."""
    return int(m * K ** (d * m))


@proof.claim(defaults={"K": 10})
def count_is_polynomial(d: int, m: int, K: int, extra: int = 0) -> xf.Statement:
    """For each k ≤ K, doubling k = 1/δ multiplies the count m·k^(dm) by the constant 2^(dm)."""
    return xf.forall(
        cells=range(1, K + 1),
        holds=lambda cells: xf.eq(
            layer_count(d, m, 2 * cells), 2 ** (d * m + extra) * layer_count(d, m, cells)
        ),
        values={"layers": layer_count(d, m, K)},
    )


count_is_polynomial.broken_by(extra=1)


@proof.claim(expect="refuted", repaired_by="count-is-polynomial")
def count_is_exponential(d: int, m: int) -> xf.Statement:
    """The count m·K^(dm) grows as fast as 2^K: each step from K to K + 1 at least doubles it."""
    return xf.forall(
        cells=range(1, 2 * d * m + 1),
        holds=lambda cells: xf.ge(layer_count(d, m, cells + 1), 2 * layer_count(d, m, cells)),
    )


@proof.model
def sawtooth(L: int, fold: int = 4) -> xf.Network:
    """From (g, s) = (x, x), each block folds g in two, and takes the new teeth off s."""
    net = xf.Network()
    g, s = net.coords(g=1, s=1)
    for l in range(1, L + 1):
        a, b = xf.relu(g), xf.relu(g - Fraction(1, 2))
        net.feedforward(f"fold-{l}", add={g: a - fold * b, s: (4 * b - 2 * a) / 4**l})
    return net


@proof.claim(sawtooth, defaults={"L": 3})
def sawtooth_for_all(L: int) -> xf.Statement:
    """For every real x in [0, 1], L blocks give the chord of x² between two points i/2^L.

    So they are above x², by at most 1/4^(L + 1).
    """
    x, s = symbols("x s")
    pieces = list(pairwise(Rational(i, 2**L) for i in range(2**L + 1)))
    return xf.theorem(
        given=[x >= 0, x <= 1],
        input=[[x, x]],
        reads=lambda run: {s: run.output["s"][0]},
        shows=[
            *(Implies((a <= x) & (x <= b), Eq(s, (a + b) * x - a * b)) for a, b in pieces),
            x**2 <= s,
            s <= x**2 + Rational(1, 4 ** (L + 1)),
        ],
    )


sawtooth_for_all.broken_by(fold=3, at={"L": 2})


def nodes(L: int) -> list[list[Fraction]]:
    return [[Fraction(i, 2**L)] * 2 for i in range(2**L + 1)]


def area_between(run: xf.Run) -> Any:
    """The L¹ error, from a run on the nodes. The chords are straight, and above x²."""
    means = [(left + right) / 2 for left, right in pairwise(run.output["s"])]
    return sum(means) / len(means) - Fraction(1, 3)


@proof.claim(sawtooth)
def sawtooth_nodes(L: int) -> xf.Statement:
    """L blocks give x² at each point i/2^L, and 1/4^(L + 1) more at each midpoint."""
    return xf.forall(
        i=range(2 ** (L + 1) + 1),
        input=lambda i: [[Fraction(i, 2 ** (L + 1))] * 2],
        holds=lambda run, i: xf.eq(run.output["s"][0], Fraction(i * i + i % 2, 4 ** (L + 1))),
    )


sawtooth_nodes.broken_by(fold=3, at={"L": 2})


@proof.claim(sawtooth)
def sawtooth_error(L: int) -> xf.Statement:
    """The chords through the outputs of L blocks at the points i/2^L miss x² by 1/(6·4^L) in L¹.

    By sawtooth-for-all at the same L, those chords are the network. A staircase, whose error is
    δ/4, takes 3·4^L/2 cells for that error.
    """
    error = Fraction(1, 6 * 4**L)
    return xf.forall(
        input=lambda: nodes(L),
        holds=lambda run: xf.eq(area_between(run), error, about="the L¹ error"),
        values={"L¹ error": error, "cells": 1 / (4 * error)},
    )


sawtooth_error.broken_by(fold=0, at={"L": 2})


@proof.claim(sawtooth, expect="refuted", repaired_by="sawtooth-error")
def count_is_a_lower_bound(L: int, model: xf.Model) -> xf.Statement:
    """A network for x² has at least as many layers as a staircase with its L¹ error has cells."""
    return xf.forall(
        input=lambda: nodes(L),
        holds=lambda run: xf.ge(model.depth, 1 / (4 * area_between(run)), about="layers ≥ cells"),
    )
