"""A target's enclosures, against mpmath."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from flint import arb, fmpq
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.approximation.intervals import Interval, around
from exactformer.approximation.targets import FUNCTIONS, Target

UNARY = {
    "abs": abs,
    "step": lambda x: mpmath.mpf(x >= 0),
    "-": lambda x: -x,
    **{x: getattr(mpmath, x) for x in ("floor", "sqrt", "exp", "ln", "cos", "sin", "tanh", "erf")},
}
BINARY = {
    "({}) + ({})": lambda x, y: x + y,
    "({}) - ({})": lambda x, y: x - y,
    "({}) * ({})": lambda x, y: x * y,
    "({}) / ({})": lambda x, y: x / y,
    "({}) ^ ({})": lambda x, y: x**y,
    "min({}, {})": min,
    "max({}, {})": max,
}
LEAVES = {
    "x1": lambda x: x[0],
    "x2": lambda x: x[1],
    "(x1 - 0.5)": lambda x: x[0] - 0.5,
    "(1 + x2)": lambda x: 1 + x[1],
    "pi": lambda x: +mpmath.pi,
    **{f"({c})": lambda x, c=c: mpmath.mpf(c) for c in (0.25, 2, 3, -2)},
}


def unary(name, a):
    return f"{name}({a[0]})", lambda x: UNARY[name](a[1](x))


def binary(shape, a, b):
    return shape.format(a[0], b[0]), lambda x: BINARY[shape](a[1](x), b[1](x))


formulas = st.recursive(
    st.sampled_from([*LEAVES.items()]),
    lambda parts: (
        st.builds(unary, st.sampled_from([*UNARY]), parts)
        | st.builds(binary, st.sampled_from([*BINARY]), parts, parts)
    ),
    max_leaves=4,
)
sides = st.lists(st.integers(0, 16), min_size=3, max_size=3).map(sorted)


def test_a_wave_is_enclosed_by_its_ends_where_it_is_monotone():
    assert Target("sqrt(sin(x1)), 0").range.low == 0


def test_each_function_has_a_reference():
    assert FUNCTIONS.keys() <= {*UNARY, "min", "max"}


@settings(max_examples=200)
@given(formulas, sides, sides)
def test_an_enclosure_holds_each_value(formula, first, second):
    text, reference = formula
    try:
        entry = Target(f"{text}, 0").entries[0]
    except xf.InputError:
        assume(False)
    box = tuple(Interval(fmpq(low, 16), fmpq(high, 16)) for low, _, high in (first, second))
    with mpmath.workprec(600):
        value = reference([mpmath.mpf(first[1]) / 16, mpmath.mpf(second[1]) / 16])
        for ends in entry.on(box), entry.range:
            low, high = (mpmath.mpf(int(end.p)) / int(end.q) for end in ends)
            rounding = mpmath.mpf(2) ** -500
            assert low - rounding <= value <= high + rounding


@pytest.mark.parametrize("name", UNARY)
def test_the_estimates_are_of_the_same_functions(name):
    found = Target(f"{name}(x1 + 1/2), 0").at(np.array([[0.75], [0.0]]))
    assert found[0, 0] == pytest.approx(float(UNARY[name](mpmath.mpf(1.25))))


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("sqrt(1 - x1)", 0, 1),
        ("(2*x1 - 1)**2", 0, 1),
        ("x1^(1/3)", 0, 1),
        ("-x1^2", -1, 0),
        ("step(x1 - 1)", 0, 1),
        ("max(x1, 1/3) - min(x2, 0.25)", Fraction(1, 12), 1),
    ],
)
def test_a_range_can_end_where_a_function_does(text, low, high):
    found = Target(f"{text}, 0").entries[0].range
    assert [xf.Real(end) for end in found] == [low, high]


def test_an_overestimate_is_cut_until_it_is_defined():
    low, high = Target("1/(x1*x1 - x1 + 0.3), 0").entries[0].range
    assert 0 < low <= fmpq(10, 3)
    assert high >= 20


def test_a_ball_with_a_vast_exponent_is_not_written_out():
    assert around(arb(-(2**40)).exp()) == (0, fmpq(1, 2**128))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("__import__('os').getcwd(), 0", "unexpected '__import__'"),
        ("x0, x1", "unexpected 'x0'"),
        ("x1 x2, 0", "unexpected 'x2'"),
        ("max(x1), 0", r"unexpected '\)'"),
        ("x1, x2,", "unexpected end"),
        ("x1*x2", "it reads x2, so it needs a formula for each"),
        ("x1^2", "two or more tokens"),
        ("1/x1, 0", "cannot be shown to be defined and bounded .* a divisor may be 0"),
        ("1/(x1 - 1/3), 0", "a divisor may be 0"),
        ("ln(x1), 0", "ln may not be positive"),
        ("sqrt(x1 - x2), 0", "sqrt may be negative"),
        ("(x1 - 1)^0.5, 0", "base of a power"),
        ("exp(exp(exp(9*x1))), 0", "may pass 2"),
        ("9^9^9^9, 0", "may pass 2"),
        ("2^70*x1, 0", "within ±2"),
        ("1e999, 0", "more than 128 bits"),
    ],
)
def test_a_bad_target_is_refused(text, cause):
    with pytest.raises(xf.InputError, match=cause):
        Target(text)
