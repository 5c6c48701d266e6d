"""The approximant that is constant on each of K cells of [0, 1], and its exact error."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from sympy import QQ, Poly, Rational, symbols

import exactformer as xf
from exactformer import blocks

proof = xf.Proof(
    "regression",
    "The cost of piecewise-constant approximation (after Nath et al., arXiv 2402.15478)",
    K=xf.Integer(min=1, max=1000, default=4),
    p=xf.Integer(min=1, max=8, default=2),
    epsilon=xf.Rational(
        default="1/100",
        where=lambda x: x >= Fraction(1, 10**4),
        allowed="a rational number ≥ 1/10000",
    ),
    L=xf.Integer(min=1, max=12, default=8),
    d=xf.Integer(min=1, max=64, default=4),
    m=xf.Integer(min=1, max=64, default=2),
)

x = symbols("x")
TARGETS = {
    name: Poly(formula, x, domain=QQ)
    for name, formula in {
        "x": x,
        "x²": x**2,
        "x³": x**3,
        "3x² − 2x³": 3 * x**2 - 2 * x**3,
        "(x − ½)²": (x - Rational(1, 2)) ** 2,
        "x + x²": x + x**2,
    }.items()
}


def centres(K: int) -> list[Any]:
    return [Rational(2 * k + 1, 2 * K) for k in range(K)]


@proof.model
def staircase(K: int, shift: Any = 0) -> xf.Network:
    """On each cell [k/K, (k + 1)/K), it gives each target's value at the centre."""
    net = xf.Network()
    number, heights = net.coords(number=1, heights=len(TARGETS))
    for name, height in zip(TARGETS, heights, strict=True):
        net.name(name, height)
    half = Rational(1, 2 * K)
    table = {c: [f(c + shift * half) for f in TARGETS.values()] for c in centres(K)}
    blocks.wide_lookup(net, "cells", id=number, into=heights, table=table, window=(-half, half))
    return net


def rows_of(numbers: Sequence[Any]) -> list[list[Any]]:
    return [[number, *[0] * len(TARGETS)] for number in numbers]


def integral(f: Any, p: int, low: Any, high: Any) -> Fraction:
    """∫ |f|^p for a polynomial. For an odd p, it is split where f may change its sign."""
    roots = [root for root in f.ground_roots() if low <= root <= high] if p % 2 and f else []
    if p % 2 and f and len(roots) != f.count_roots(low, high):
        raise xf.Undecided(f"{f.as_expr()} has an irrational root between {low} and {high}")
    antiderivative = (f**p).integrate()
    ends = map(antiderivative, sorted([low, *roots, high]))
    return xf.Real(sum(abs(b - a) for a, b in pairwise(ends))).fraction()


def over_cells(pieces: Sequence[Any], p: int) -> Fraction:
    """∫ |f|^p over [0, 1], if f is one of these polynomials on each cell."""
    K = len(pieces)
    parts = (integral(f, p, Rational(k, K), Rational(k + 1, K)) for k, f in enumerate(pieces))
    return sum(parts, Fraction(0))


def true_error(f: Any, heights: Sequence[Any], p: int) -> Fraction:
    """E_p^p, for a function that has one of the `heights` on each cell."""
    try:
        exact = [Rational(xf.Real(height).fraction()) for height in heights]
    except xf.InputError:
        raise xf.Undecided("the integral needs rational heights, and not balls") from None
    return over_cells([f - height for height in exact], p)


def tangent_error(f: Any, K: int, p: int) -> Fraction:
    """T_p^p: the same for centre values, with f replaced by its tangent at each centre."""
    slope = f.diff()
    return over_cells([(TARGETS["x"] - c) * slope(c) for c in centres(K)], p)


def about_errors(
    K: int, p: int, names: Sequence[str], holds: Callable[[Any, Fraction], Any]
) -> xf.Statement:
    """`holds(f, E_p^p)` for each of these targets, with the heights that the network gives."""

    def conditions(run: xf.Run, f: str) -> Any:
        return holds(TARGETS[f], true_error(TARGETS[f], run.output[f], p))

    return xf.forall(f=names, input=lambda f: rows_of(centres(K)), holds=conditions)
