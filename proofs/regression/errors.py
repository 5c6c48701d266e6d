"""The true error E_p of the staircase: in closed form, and between rigorous bounds."""

from fractions import Fraction
from itertools import count
from typing import Any

from sympy import Eq, Implies, Rational, symbols

import exactformer as xf
from exactformer.proofs.regression.construction import (
    TARGETS,
    about_errors,
    centres,
    proof,
    rows_of,
    staircase,
    tangent_error,
    true_error,
)

SQUARE = TARGETS["x²"]


@proof.claim(staircase)
def staircase_for_all(K: int) -> xf.Statement:
    """Every real x in a cell is sent to the targets' values at the cell's centre.

    So the claims that integrate the error need to run only the centres.
    """
    x, heights = symbols("x"), symbols(f"height_:{len(TARGETS)}")
    return xf.theorem(
        input=rows_of([x]),
        reads=lambda run: dict(zip(heights, run.output["heights"][0], strict=True)),
        shows=[
            Implies((Rational(k, K) <= x) & (x < Rational(k + 1, K)), Eq(height, f(c)))
            for k, c in enumerate(centres(K))
            for height, f in zip(heights, TARGETS.values(), strict=True)
        ],
    )


staircase_for_all.broken_by(shift=1, at={"K": 2})


def of_a_line(slope: Any, K: int, p: int) -> Fraction:
    """(|slope|·δ/2)^p / (p + 1)."""
    return (xf.Real(slope).fraction() / (2 * K)) ** p / (p + 1)


@proof.claim(staircase)
def affine_error(K: int, p: int) -> xf.Statement:
    """For f = x, E_p = T_p = δ/(2·(p + 1)^(1/p)), so the resolution bound is exact."""
    return about_errors(
        K, p, ["x"], lambda f, E: xf.eq([E, tangent_error(f, K, p)], [of_a_line(1, K, p)] * 2)
    )


affine_error.broken_by(shift=1)


def square_error(K: int) -> Fraction:
    """E_2² for x²."""
    return Fraction(1, 9 * K**2) - Fraction(11, 720 * K**4)


@proof.claim(staircase)
def error_of_square(K: int) -> xf.Statement:
    """For x², E_1 = δ/4, E_2² = δ²/9 − 11δ⁴/720 and T_2² = δ²/9 − δ⁴/36."""
    delta = Fraction(1, K)
    return xf.forall(
        input=lambda: rows_of(centres(K)),
        holds=lambda run: [
            xf.eq(true_error(SQUARE, run.output["x²"], 1), delta / 4, about="E_1"),
            xf.eq(true_error(SQUARE, run.output["x²"], 2), square_error(K), about="E_2²"),
            xf.eq(tangent_error(SQUARE, K, 2), delta**2 / 9 - delta**4 / 36, about="T_2²"),
        ],
    )


error_of_square.broken_by(shift=1)


@proof.claim()
def cells_for_square(epsilon: Fraction, spare: int = 0) -> xf.Statement:
    """For x², the first K with δ²/9 − 11δ⁴/720 ≤ ε² has E_2 ≤ ε, and one cell fewer does not."""
    K = next(K for K in count(1) if square_error(K) <= epsilon**2) + spare

    def holds(cells: int) -> Any:
        error = true_error(SQUARE, [*map(SQUARE, centres(cells))], 2)
        return (xf.le if cells == K else xf.gt)(error, epsilon**2, about="E_2² against ε²")

    return xf.forall(cells=range(max(K - 1, 1), K + 1), holds=holds, values={"K": K})


cells_for_square.broken_by(spare=1, at={"epsilon": "1/10"})


def sizes(f: Any) -> list[Any]:
    """|f| at 0, 1 and where it turns. For the targets' derivatives those points are rational."""
    turns = f.diff().real_roots() if f.degree() > 1 else []
    return [abs(f(point)) for point in (0, 1, *turns) if 0 <= point <= 1]


@proof.claim(staircase)
def remainder(K: int, p: int) -> xf.Statement:
    """For six polynomials f, |E_p − T_p| ≤ H·δ²/(8·(2p + 1)^(1/p)), where H = max |f″|."""

    def scaled_root(power: Fraction) -> Any:
        # The factor goes under the root, which is then rational where the bound is attained.
        return xf.Real((2 * p + 1) * power) ** Fraction(1, p)

    def holds(f: Any, E: Fraction) -> Any:
        difference = scaled_root(E) - scaled_root(tangent_error(f, K, p))
        H = max(sizes(f.diff().diff()))
        return xf.le(abs(difference), H / (8 * K * K), about="(2p + 1)^(1/p)·|E_p − T_p|")

    return about_errors(K, p, list(TARGETS), holds)


remainder.broken_by(shift=1)


@proof.claim(staircase)
def upper_bound(K: int, p: int) -> xf.Statement:
    """For six polynomials f, E_p ≤ Λ·δ/(2·(p + 1)^(1/p)), where Λ = max |f′|."""
    return about_errors(
        K, p, list(TARGETS), lambda f, E: xf.le(E, of_a_line(max(sizes(f.diff())), K, p))
    )


upper_bound.broken_by(shift=1)


@proof.claim()
def lower_bound(K: int, p: int, least_slope: int = 1) -> xf.Statement:
    """For x + x², whose f′ ≥ 1, up to six choices of constants have E_p ≥ δ/(2·(p + 1)^(1/p)).

    The constants tried are its values at five points of each cell. For an even p the cells' means
    are tried too. The centres are the best choice at p = 1, and the means at p = 2.
    """
    f, half = TARGETS["x + x²"], Rational(1, 2 * K)
    choices = {f"f(c + {j}δ/4)": [f(c + j * half / 2) for c in centres(K)] for j in range(-2, 3)}
    if p % 2 == 0:
        area = f.integrate()
        choices["mean"] = [K * (area(c + half) - area(c - half)) for c in centres(K)]
    return xf.forall(
        height=list(choices),
        holds=lambda height: xf.ge(true_error(f, choices[height], p), of_a_line(least_slope, K, p)),
    )


lower_bound.broken_by(least_slope=3)
