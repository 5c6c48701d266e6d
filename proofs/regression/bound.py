"""The first-order error, and the test of a cell width that it gives."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import product
from math import prod
from typing import Any

from sympy import QQ, Poly, Rational, symbols

import exactformer as xf
from exactformer.proofs.regression.construction import (
    TARGETS,
    about_errors,
    centres,
    proof,
    staircase,
    tangent_error,
)

GRADIENTS = [(1,), (1, 1), (1, -1), (1, 1, 1), (1, 2, 3), (0, 2), (0, 0)]
PARTS = 32
x1, x2 = PLANE = symbols("x_1 x_2")


def moment(gradient: Sequence[Any], p: int) -> Fraction:
    """M_p(g), the mean of |g·U|^p for U uniform on [−½, ½]^N, by integrating once in each entry."""
    g = [Fraction(entry) for entry in gradient if entry]
    total, r = Fraction(0), len(g)
    for signs in product((1, -1), repeat=r):
        s = Fraction(sum(sign * entry for sign, entry in zip(signs, g, strict=True)), 2)
        total += prod(signs) * s**r * abs(s) ** p
    return total / (prod(g) * prod(range(p + 1, p + r + 1)))


def diagonal(gradient: Sequence[Any], p: int) -> Fraction:
    """The formula for one dimension, with the sum of the entries as the slope."""
    return Fraction(abs(sum(gradient)) ** p, 2**p * (p + 1))


def mean_over(gradient: Sequence[int], p: int, offsets: Sequence[int]) -> Fraction:
    """The mean of |g·U|^p, if each entry of U is one of these multiples of 1/(2·PARTS)."""
    sums = Counter({0: 1})
    for entry in gradient:
        before, sums = sums, Counter()
        for (total, ways), offset in product(before.items(), offsets):
            sums[total + entry * offset] += ways
    powers = sum(ways * abs(total) ** p for total, ways in sums.items())
    return Fraction(powers, sums.total() * (2 * PARTS) ** p)


def is_the_moment(formula: Callable[..., Fraction], p: int, factor: Any = 1) -> xf.Statement:
    """|g·U|^p is convex, so its mean on a small cube is between the centre's and the corners'."""
    middles = range(1 - PARTS, PARTS, 2)
    ends = [middle + side for middle in middles for side in (-1, 1)]
    return xf.forall(
        g=GRADIENTS,
        holds=lambda g: xf.le(
            mean_over(g, p, middles),
            factor * formula(g, p),
            mean_over(g, p, ends),
            about="the formula is between a lower and an upper sum",
        ),
    )


@proof.claim()
def moment_formula(p: int, factor: Any = 1) -> xf.Statement:
    """At seven gradients g, the closed form of M_p(g), the mean of |g·U|^p over the cube, is
    between two sums for it.

    They are the midpoint and trapezoid sums with 32 parts a side, which enclose the integral.
    """
    return is_the_moment(moment, p, factor)


moment_formula.broken_by(factor=Fraction(101, 100))


@proof.claim(expect="refuted", repaired_by="moment-formula")
def diagonal_moment(p: int) -> xf.Statement:
    """M_p(g) is |Σ g_i|^p / (2^p·(p + 1)), as it is in one dimension."""
    return is_the_moment(diagonal, p)


def first_order(gradients: Sequence[Sequence[Any]], K: int, p: int) -> Fraction:
    """δ^(p + N)·Σ_c M_p(∇f(c)), from the gradient at each centre."""
    exact = [[xf.Real(entry).fraction() for entry in g] for g in gradients]
    return sum(moment(g, p) for g in exact) / Fraction(K) ** (p + len(exact[0]))


@proof.claim()
def first_order_error(K: int, p: int, factor: int = 1) -> xf.Statement:
    """For six polynomials f, the first-order error is T_p^p = δ^(p + 1)·Σ_c M_p(f′(c)).

    So T_p ≤ ε just if δ^(p + 1) ≤ 2^p·(p + 1)·ε^p / Σ_c |f′(c)|^p, the resolution bound.
    """

    def holds(f: str) -> Any:
        slopes = [[TARGETS[f].diff()(c)] for c in centres(K)]
        return xf.eq(tangent_error(TARGETS[f], K, p), factor * first_order(slopes, K, p))

    return xf.forall(f=list(TARGETS), holds=holds)


first_order_error.broken_by(factor=2)


def one_cell() -> xf.Network:
    return staircase(1)


@proof.claim(one_cell, expect="refuted", repaired_by="upper-bound")
def bound_is_sufficient() -> xf.Statement:
    """If T_p ≤ ε then E_p ≤ ε: here for x² on one cell, with p = 2 and ε = 3/10."""
    limit = Fraction(3, 10) ** 2

    def holds(f: Any, error: Fraction) -> Any:
        return xf.le(error, limit, about="E_2² ≤ ε²") if tangent_error(f, 1, 2) <= limit else []

    return about_errors(1, 2, ["x²"], holds)


@proof.claim(one_cell, expect="refuted", repaired_by="lower-bound")
def bound_is_necessary() -> xf.Statement:
    """If E_p ≤ ε then T_p ≤ ε: here for 3x² − 2x³ on one cell, with p = 1 and ε = 1/3."""
    limit = Fraction(1, 3)

    def holds(f: Any, error: Fraction) -> Any:
        return xf.le(tangent_error(f, 1, 1), limit, about="T_1 ≤ ε") if error <= limit else []

    return about_errors(1, 1, ["3x² − 2x³"], holds)


def errors_in_plane(formula: Any, K: int) -> tuple[Fraction, Fraction]:
    """E_2² and T_2² on the unit square."""
    f, total = Poly(formula, *PLANE, domain=QQ), Rational(0)
    cells = list(product(centres(K), repeat=2))

    def integrated(power: int, c: Any) -> Any:
        half = Rational(1, 2 * K)
        return ((c + half) ** (power + 1) - (c - half) ** (power + 1)) / (power + 1)

    for a, b in cells:
        terms = ((f - f(a, b)) ** 2).terms()
        total += sum(factor * integrated(i, a) * integrated(j, b) for (i, j), factor in terms)
    gradients = [[f.diff(axis)(*c) for axis in PLANE] for c in cells]
    return xf.Real(total).fraction(), first_order(gradients, K, 2)


@proof.claim()
def errors_in_two_dimensions(K: int, hessian: Any = 1) -> xf.Statement:
    """x₁ ± x₂ have E_2² = T_2² = δ²/6. x₁x₂ has δ²/18 − δ⁴/144 and δ²/18 − δ⁴/72.

    Its Hessian has the norm H = 1, and |E_2 − T_2| ≤ H·N·δ²/8 with N = 2.
    """
    square = Fraction(1, K * K)

    def holds() -> Any:
        E, T = errors_in_plane(x1 * x2, K)
        return [
            [xf.eq(errors_in_plane(f, K), [square / 6] * 2) for f in (x1 - x2, x1 + x2)],
            xf.eq([E, T], [square / 18 - square**2 / 144, square / 18 - square**2 / 72]),
            xf.le(abs(xf.Real(E).sqrt() - xf.Real(T).sqrt()), hessian * 2 * square / 8),
        ]

    return xf.forall(holds=holds)


errors_in_two_dimensions.broken_by(hessian=0)
