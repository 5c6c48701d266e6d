"""Closed forms of roots, logarithms and cosines, and the values of SymPy formulas."""

from fractions import Fraction

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer import Real
from tests.decimals import decimal_bounds
from tests.reference import as_fraction

positive = st.fractions(Fraction(1, 40), 40, max_denominator=40)
i, j, n = sympy.symbols("i j n", integer=True)
a = sympy.IndexedBase("a")


@pytest.mark.parametrize("points", [1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24])
def test_circle_equals_the_radicals_that_sympy_writes(points):
    for k in range(points):
        angle = 2 * sympy.pi * k / points
        assert xf.circle(k, points) == (Real(sympy.cos(angle)), Real(sympy.sin(angle)))


@given(st.integers(-99, 99), st.integers(-99, 99), st.integers(1, 60))
def test_points_of_the_circle_multiply_as_rotations(k, m, points):
    (c, s), (d, t) = xf.circle(k, points), xf.circle(m, points)
    assert (c * d - s * t, s * d + c * t) == xf.circle(k + m, points)
    assert (c * d + s * t == 1) == ((k - m) % points == 0)


@given(positive, positive)
def test_roots_and_logarithms_of_rationals_obey_their_laws(p, q):
    x, y = Real(p), Real(q)
    assert x.sqrt() * y.sqrt() == (x * y).sqrt() > 0
    assert x.sqrt() ** 2 == x
    assert x.ln() + y.ln() == (x * y).ln()
    assert (2 * x.ln() - y.ln()).exp().fraction() == p * p / q
    assert (x.ln() / 2).exp() == x.sqrt()
    assert (x.ln() < y.ln()) == (p < q)


@pytest.mark.parametrize("name", ["sqrt", "exp", "ln", "cos", "sin"])
@given(x=positive)
def test_functions_enclose_the_mpmath_value(name, x):
    lower, upper = map(Fraction, decimal_bounds(Real(f"{name}({x} + sqrt(2))")))
    with mpmath.workprec(500):
        value = getattr(mpmath, name)(mpmath.mpf(x.numerator) / x.denominator + mpmath.sqrt(2))
    assert lower < as_fraction(value) < upper


def test_a_cube_root_lies_between_its_decimals():
    assert Real("1.259921049894873164") < Real(2) ** Fraction(1, 3) < Real("1.259921049894873165")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sqrt(1 - sqrt(2))", "not real"),
        ("ln(0)", "not real"),
        ("ln(-1)", "not real"),
        ("(-8)^(1/3)", "not positive"),
        ("0^-1", "division by zero"),
    ],
)
def test_arguments_outside_the_domain_are_refused(text, message):
    with pytest.raises(xf.InputError, match=message):
        Real(text)


@pytest.mark.parametrize(
    ("formula", "values", "expected"),
    [
        (sympy.Sum(i**2, (i, 1, n)), {"n": 4}, 30),
        (sympy.Sum(i, (i, 1, n)), {"n": 0}, 0),
        (sympy.Sum(j, (j, 1, i), (i, 1, n)), {"n": 3}, 10),
        (i + sympy.Sum(i, (i, 1, 3)), {"i": 100}, 106),
        (sympy.Sum(a[i] / 2**i, (i, 0, 2)), {"a": [1, 1, 3]}, Fraction(9, 4)),
        (a[n - 2], {"a": {-1: 7}, "n": 1}, 7),
        (a[1, 0], {"a": [[1, 2], [3, 4]]}, 3),
        (sympy.Max(n, 2) - sympy.Min(n, 2) + abs(n), {"n": -3}, 8),
        (sympy.tan(sympy.pi / n) + sympy.cot(sympy.pi / (2 * n)), {"n": 3}, Real("2*sqrt(3)")),
        (sympy.exp(sympy.log(3) * n) + sympy.E, {"n": 2}, Real("9 + exp(1)")),
    ],
)
def test_evaluate_gives_exact_values(formula, values, expected):
    assert xf.evaluate(formula, **values) == expected


@pytest.mark.parametrize(
    ("formula", "values", "message"),
    [
        (n + 1, {}, "n has no value"),
        (a[n], {"a": [1, 2], "n": -1}, "no value at the index -1"),
        (a[n], {"a": [1, 2], "n": 2}, "no value at the index 2"),
        (sympy.Sum(i, (i, 3, n)), {"n": 0}, "from 3 down to 0"),
        (sympy.Sum(i, (i, 0, n / 2)), {"n": 3}, "not an integer"),
        (1 / n, {"n": 0}, "division by zero"),
        (sympy.gamma(n), {"n": 3}, "cannot be evaluated"),
        (sympy.I, {}, "cannot be evaluated"),
        (sympy.oo, {}, "cannot be evaluated"),
    ],
)
def test_evaluate_refuses_what_has_no_exact_value(formula, values, message):
    with pytest.raises(xf.InputError, match=message):
        xf.evaluate(formula, **values)


@pytest.mark.parametrize(
    ("assumption", "fits", "violates"),
    [
        ("positive", 1, 0),
        ("nonnegative", 0, -1),
        ("nonzero", -1, 0),
        ("integer", 2, Fraction(1, 2)),
        ("even", 4, 3),
        ("odd", -3, 4),
        ("prime", 7, 9),
        ("rational", Fraction(1, 2), Real("sqrt(2)")),
    ],
)
def test_a_value_must_meet_the_assumptions_of_its_symbol(assumption, fits, violates):
    symbol = sympy.Symbol("x", **{assumption: True})
    assert xf.evaluate(symbol, x=fits) == fits
    with pytest.raises(xf.InputError, match="x is declared"):
        xf.evaluate(symbol, x=violates)
