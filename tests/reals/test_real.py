"""Exact reals against Fraction and mpmath: a comparison is right, or says that it is undecided."""

import operator
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

import exactformer as xf
from exactformer import Real
from exactformer.budget import spending
from exactformer.reals.real import formula
from tests.decimals import decimal_bounds
from tests.reference import as_fraction

mp = mpmath.mp.clone()
mp.prec = 1000
SEVENTHS = "cos(2*pi/7) + cos(4*pi/7) + cos(6*pi/7) + 1/2"
ORDERS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]
fractions = st.fractions(-50, 50, max_denominator=30)


@st.composite
def algebraic(draw):
    """A sum of terms c · cos(2πk/n) · √r, as a Real and as an mpmath number."""
    exact, estimate = Real(0), mp.zero
    for _ in range(draw(st.integers(1, 3))):
        c, k = draw(st.sampled_from([1, -1, 2, -3])), draw(st.integers(-12, 12))
        n, r = draw(st.sampled_from([5, 3, 8, 12, 1])), draw(st.sampled_from([1, 2, 3, 5, 6, 28]))
        exact += c * xf.circle(k, n)[0] * Real(r).sqrt()
        estimate += c * mp.cos(2 * mp.pi * k / n) * mp.sqrt(r)
    return exact, estimate


numbers = algebraic().map(operator.itemgetter(0))


def sign(estimate):
    """A non-zero algebraic number of the degrees and heights above is far larger than 2^-900."""
    return 0 if abs(estimate) < mp.ldexp(1, -900) else int(mp.sign(estimate))


@given(fractions, fractions)
def test_rationals_behave_as_fractions(a, b):
    for operation in [operator.add, operator.sub, operator.mul, *[operator.truediv] * bool(b)]:
        for x, y in [(Real(a), Real(b)), (Real(a), b), (a, Real(b))]:
            assert operation(x, y).fraction() == operation(a, b)
    assert [order(Real(a), b) for order in ORDERS] == [order(a, b) for order in ORDERS]
    assert (abs(Real(a)).fraction(), bool(Real(a)), hash(Real(a))) == (abs(a), bool(a), hash(a))


@given(numbers, numbers, numbers)
def test_ring_laws(x, y, z):
    assert (x + y) + z == x + (z + y)
    assert (x * y) * z == x * (z * y)
    assert x * (y - z) == x * y - x * z
    assert x**3 == x * x * x


@given(numbers, numbers)
def test_division_undoes_multiplication(x, y):
    assume(y != 0)
    assert (x / y) * y == x
    assert (x * y) / y == x


@given(algebraic(), algebraic(), algebraic())
def test_comparisons_agree_with_mpmath(first, second, third):
    (x, a), (y, b), (z, c) = first, second, third
    assert [order(x * y, z) for order in ORDERS] == [order(sign(a * b - c), 0) for order in ORDERS]


@given(algebraic(), algebraic())
def test_decimal_bounds_of_a_quotient_contain_the_mpmath_value(first, second):
    (x, a), (y, b) = first, second
    assume(sign(b))
    lower, upper = map(Fraction, decimal_bounds(x / y + Real("pi")))
    assert lower < as_fraction(a / b + mp.pi) < upper
    assert upper - lower < abs(upper) / 10**29


@given(numbers)
def test_formulas_and_pickles_give_the_number_back(x):
    assert Real(formula(x)) == x
    assert pickle.loads(pickle.dumps(x)) == x


@pytest.mark.parametrize(
    "zero",
    [
        SEVENTHS,
        "cos(pi/5) - (1 + sqrt(5))/4",
        "cos(pi/9) * cos(2*pi/9) * cos(4*pi/9) - 1/8",
        "sin(2*pi/7) + sin(4*pi/7) - sin(6*pi/7) - sqrt(7)/2",
        "sin(3*pi/11)/cos(3*pi/11) + 4*sin(2*pi/11) - sqrt(11)",
        "1/sin(pi/7) - 1/sin(2*pi/7) - 1/sin(3*pi/7)",
        "1/(sqrt(2) + sqrt(3) + sqrt(5)) - (3*sqrt(2) + 2*sqrt(3) - sqrt(30))/12",
        f"({SEVENTHS}) * exp(1)",
    ],
)
def test_hidden_zeros_are_zero_and_their_neighbours_are_not(zero):
    x, tiny = Real(zero), Fraction(1, 2**3000)
    assert x.fraction() == 0
    assert x - tiny < 0 < x + tiny
    assert x + tiny * xf.circle(1, 7)[0] > 0
    with pytest.raises(xf.InputError, match="division by zero"):
        1 / x


@pytest.mark.parametrize("n", [3, 5, 7, 11, 13, 15, 21, 43, 101, 105])
def test_gauss_sums_are_square_roots(n):
    total = sum(xf.circle(k * k, n)[n % 4 == 3] for k in range(n))
    assert total == Real(n).sqrt()
    assert total != -Real(n).sqrt()


@pytest.mark.parametrize(
    ("smaller", "larger"),
    [
        ("exp(pi*sqrt(163))", "640320^3 + 744"),
        ("sqrt(10^40 + 1)", "10^20 + 1/(2*10^20)"),
        ("sqrt(10^12 + 1) + sqrt(10^12 - 1)", "2*10^6"),
        ("cos(2*pi/10^9)", "1"),
        ("ln(2^200)", "ln(2^200 + 1)"),
        ("0", "exp(-10^9)"),
    ],
)
def test_near_misses_are_told_apart(smaller, larger):
    assert Real(smaller) < Real(larger)
    assert Real(smaller) != Real(larger)


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("left", "right"), [("2*sin(1)*cos(1)", "sin(2)"), ("cos(1)^2 + sin(1)^2", "1")]
)
def test_true_but_unprovable_equalities_are_undecided(order, left, right):
    with spending(xf.Budget(bits=256)), pytest.raises(xf.Undecided, match="256 bits"):
        order(Real(left), Real(right))


def test_a_difference_below_the_budget_is_undecided_and_not_equal():
    with spending(xf.Budget(bits=128)), pytest.raises(xf.Undecided):
        _ = Real("exp(2^-401)") == 1
    assert Real("exp(2^-401)") > 1


def test_long_sums_of_transcendentals_keep_their_value():
    lower, upper = decimal_bounds(sum(Real(Fraction(1, k)).exp() for k in range(1, 80)))
    total = mp.fsum(mp.exp(mp.one / k) for k in range(1, 80))
    assert Fraction(lower) < as_fraction(total) < Fraction(upper)


@pytest.mark.parametrize("value", [0.5, np.float32(1), sympy.Float(2), sympy.pi * 0.5])
def test_floats_are_refused(value):
    for use in (Real, Real(1).__add__, Real(1).__eq__, Real(1).__lt__):
        with pytest.raises(xf.InputError, match="is a float"):
            use(value)


@pytest.mark.parametrize("value", [True, None, [1], 1j])
def test_other_things_are_not_numbers(value):
    with pytest.raises(xf.InputError, match="expected a number"):
        Real(value)


def test_numpy_integers_do_not_wrap():
    assert Real(np.int64(2**62)) * np.int64(4) == 2**64


def test_an_irrational_has_no_fraction_or_hash():
    root = Real(2).sqrt()
    with pytest.raises(TypeError, match="hashable"):
        hash(root)
    with pytest.raises(xf.InputError, match="not known to be rational"):
        root.fraction()
