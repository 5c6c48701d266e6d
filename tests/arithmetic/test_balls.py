"""A ball holds the true value, and claims no order that fails somewhere inside it."""

import operator
from fractions import Fraction

import pytest
from flint import arb, ctx
from hypothesis import given
from hypothesis import strategies as st

from exactformer import InputError, Real, Undecided
from exactformer.arithmetic.base import EQUAL, GREATER, LESS, UNKNOWN
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.reals.real import formula, from_ball
from tests import reference
from tests.decimals import decimal_bounds

fractions = st.fractions(-20, 20, max_denominator=50)
balls = st.integers(2, 80).map(lambda bits: arithmetic_named(f"ball:{bits}"))
OPERATIONS = {"add": operator.add, "subtract": operator.sub, "multiply": operator.mul}


def holds(ball, value):
    middle, radius = (Real(x.fmpq()).fraction() for x in (ball.mid(), ball.rad()))
    return abs(value - middle) <= radius


@given(balls, fractions, fractions)
def test_operations_hold_the_true_value(arithmetic, a, b):
    x, y = arithmetic.array([Real(a)]), arithmetic.array([Real(b)])
    for name, operation in OPERATIONS.items():
        assert holds(getattr(arithmetic, name)(x, y)[0], operation(a, b))
    assert holds(arithmetic.relu(arithmetic.subtract(x, y))[0], max(a - b, 0))
    assert holds(arithmetic.exp(x)[0], reference.exp(a))
    quotient = arithmetic.divide(x, y)[0]
    assert not quotient.is_finite() or holds(quotient, a / b)


@given(balls, fractions, st.integers(-1, 1), st.integers(0, 90))
def test_a_comparison_is_right_or_unknown(arithmetic, a, side, closeness):
    b = a - Fraction(side, 2**closeness)
    for each in (arithmetic, arithmetic.accelerated()):
        (order,) = each.compare(each.array([Real(a)]), each.array([Real(b)]))
        assert order in ({-1: LESS, 0: EQUAL, 1: GREATER}[side], UNKNOWN)


@pytest.mark.parametrize(("bits", "power"), [(53, 22), (256, 22), (256, 100), (256, 200)])
def test_exp_of_a_small_power_of_two_holds_the_true_value(bits, power):
    arithmetic, x = arithmetic_named(f"ball:{bits}"), Fraction(1, 2**power)
    (ball,) = arithmetic.exp(arithmetic.array([Real(x)]))
    assert holds(ball, reference.exp(x))
    assert ball.rel_accuracy_bits() >= bits - 3


def test_relu_of_a_ball_around_zero_keeps_its_positive_half():
    arithmetic = arithmetic_named("ball:53")
    (ball,) = arithmetic.relu(arithmetic.array([from_ball(arb(0, 1))]))
    assert holds(ball, 0)
    assert holds(ball, 1)


def test_numbers_known_only_by_equal_balls_are_not_equal():
    x, y = from_ball(arb(1, 0.5)), from_ball(arb(1, 0.5))
    assert 0 < x < 2
    for other in (y, 1):
        with pytest.raises(Undecided):
            _ = x == other
    with pytest.raises(InputError, match="no formula"):
        formula(x)


def test_an_infinite_ball_decides_nothing():
    x = from_ball(1 / arb(0, 1))
    assert decimal_bounds(x) == ("-inf", "inf")
    with pytest.raises(Undecided):
        _ = x > 0


def test_the_precision_of_other_users_of_flint_is_left_alone():
    arithmetic = arithmetic_named("ball:300")
    with ctx.workprec(20):
        (ball,) = arithmetic.exp(arithmetic.array([Real("1/3")]))
        assert ctx.prec == 20
    assert ball.rel_accuracy_bits() >= 290


@pytest.mark.parametrize("name", ["ball", "ball:1", "ball:-5", "ball:x", "ball:99999999999"])
def test_a_ball_needs_a_sensible_width(name):
    with pytest.raises(InputError, match="write ball:BITS"):
        arithmetic_named(name)
