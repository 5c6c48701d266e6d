"""Forms hold the true value at every point of their symbols. mpmath gives that value."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp, mpf

from exactformer.methods.bounds import curves
from exactformer.methods.bounds.forms import Symbols
from exactformer.methods.bounds.numbers import NARROW, WIDE
from exactformer.model.activations import as_piecewise

STAIRS = as_piecewise([0, "1/3"], [(-1, 0), (0, 5), ("1/7", -2)])
TRUE = {
    **{name: getattr(mpmath, name) for name in ("exp", "log", "sqrt", "sin", "cos", "erf", "tanh")},
    "identity": lambda x: x,
    "relu": lambda x: max(x, 0),
    "square": lambda x: x * x,
    "reciprocal": lambda x: 1 / x,
    "sigmoid": mpmath.sigmoid,
    "silu": lambda x: x * mpmath.sigmoid(x),
    "gelu": lambda x: x * (1 + mpmath.erf(x / mpmath.sqrt(2))) / 2,
    "gelu-tanh": lambda x: (
        x * (1 + mpmath.tanh(mpmath.sqrt(2 / mp.pi) * (x + mpf("0.044715") * x**3))) / 2
    ),
    STAIRS: lambda x: -x if x < 0 else 5 if 3 * x < 1 else x / 7 - 2,
}
BOTH = pytest.mark.parametrize("numbers", [NARROW, WIDE], ids=["narrow", "wide"])
SCALES = st.sampled_from([1, 1e-3, 5, 1e-9, 300, 0, 1e-200, 1e12])
RANGES = st.tuples(st.floats(-1, 1), SCALES, st.floats(0, 1), SCALES).map(
    lambda x: (x[0] * x[1], x[0] * x[1] + x[2] * x[3])
)


@pytest.fixture(autouse=True)
def _many_digits():
    with mp.workprec(1500):
        yield


def real(x):
    numerator, denominator = map(int, x.as_integer_ratio())
    return mpf(numerator) / denominator


def inputs(numbers, *ranges):
    symbols = Symbols(numbers, 1)
    ends = ([numbers.floats(np.array([[end]])) for end in each] for each in ranges)
    return [symbols.between(*each).named(always=True) for each in ends]


def at(form, point):
    """The middle and the radius of what the form holds, once its first symbols are given."""
    terms = [real(x) for x in form.terms.ravel()]
    middle = real(form.centre.item()) + sum(x * y for x, y in zip(terms, point, strict=False))
    return middle, sum(map(abs, terms[len(point) :])) + real(form.error.item())


def test_every_function_is_tested():
    assert {*TRUE} == {*curves.FUNCTIONS, STAIRS}


@BOTH
@pytest.mark.parametrize("function", TRUE, ids=str)
@given(RANGES)
@settings(max_examples=30)
def test_a_band_holds_its_function(numbers, function, ends):
    with numbers.in_force():
        (x,) = inputs(numbers, ends)
        y = curves.applied(function, x)
        is_easy = 1e-3 < ends[0] <= ends[1] < 100
    assert not (is_easy and y.symbols.lost.any())
    for k in range(-12, 13) if not y.symbols.lost.any() else ():
        middle, radius = at(y, [mpf(k) / 12])
        assert abs(TRUE[function](at(x, [mpf(k) / 12])[0]) - middle) <= radius


@BOTH
@given(RANGES, RANGES, st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=2))
def test_sums_products_and_quotients_hold_theirs(numbers, one, other, weights):
    with numbers.in_force():
        x, y = inputs(numbers, one, other)
        a, b = (numbers.floats(np.array([[each]])) for each in weights)
        z = (x * y - x.mapped(a, 0 * a)) * (x + y.scaled(b)) + curves.divided(x, y)
    for point in [(-1, -1), (1, -1), (-1, 1), (1, 1), (0, 0.5)] * (not z.symbols.lost.any()):
        p, q, (middle, radius) = at(x, point)[0], at(y, point)[0], at(z, point)
        assert abs((p * q - p * weights[0]) * (p + q * weights[1]) + p / q - middle) <= radius


@BOTH
@pytest.mark.parametrize("function", ["sqrt", "log", "reciprocal"])
def test_a_range_that_leaves_the_domain_is_lost(numbers, function):
    with numbers.in_force():
        assert curves.applied(function, *inputs(numbers, (0, 1))).symbols.lost.all()


def test_steep_units_of_known_sign_cancel():
    with NARROW.in_force():
        (x,) = inputs(NARROW, (1, 9))
        gap = x.symbols.around(np.array([[2.0**-30]]), np.zeros((1, 1)))
        step = (curves.applied("relu", x) - curves.applied("relu", x - gap)).scaled(2.0**30)
    assert Fraction(999, 1000) < step.low.item() < 1 < step.high.item() < Fraction(1001, 1000)


@pytest.mark.parametrize("function", curves.CURVATURES)
def test_the_constants_of_a_curve(function):
    f, grid = TRUE[function], [mpf(k) / 50 for k in range(-400, 401)]
    with mp.workprec(80):
        assert max(abs(mpmath.diff(f, x, 2)) for x in grid) <= curves.CURVATURES[function] + 1e-15
    if function in curves.DIPS:
        dips = [-f(-x) for x in grid if x >= 0]
        assert 0 <= min(dips) <= max(dips) < curves.DIPS[function]
        assert dips[50 * curves.FALLING :] == sorted(dips[50 * curves.FALLING :], reverse=True)
