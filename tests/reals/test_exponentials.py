"""Equalities between rational functions of exponentials."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.reals.real import try_compare

POWERS = st.fractions(-3, 3, max_denominator=6).map("exp({})".format)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("exp(1)/(exp(1) + 1) + 1/(exp(1) + 1)", "1"),
        ("1/(1 + exp(-1/3)) + 1/(1 + exp(1/3))", "1"),
        ("(exp(2) - 1)/(exp(1) - 1)", "exp(1) + 1"),
        ("tanh(sqrt(2))", "(exp(sqrt(8)) - 1)/(exp(sqrt(8)) + 1)"),
    ],
)
def test_an_identity_is_seen_and_a_near_one_is_not_taken_for_it(left, right):
    offsets = ["-2^-3000", "0", "exp(-2000)"]
    found = [try_compare(xf.Real(f"{left} + ({x})"), xf.Real(right)) for x in offsets]
    assert found == [-1, 0, 1]


@given(st.lists(POWERS, min_size=1, max_size=5))
def test_the_weights_of_a_softmax_sum_to_one(powers):
    weights = [xf.Real(f"{x}/({' + '.join(powers)})") for x in powers]
    assert sum(weights) == 1
    assert sum(weights) != 1 + xf.Real("2^-2000")


def test_the_root_of_a_hidden_zero_is_zero():
    assert float(xf.Real("sqrt(tanh(1) - (exp(2) - 1)/(exp(2) + 1))")) == 0


def test_more_bits_are_advised_only_where_they_may_help():
    with pytest.raises(xf.Undecided, match="may be equal for a reason"):
        _ = xf.Real("sin(1)^2 + cos(1)^2") < 1
    with pytest.raises(xf.Undecided, match="raise --max-bits"):
        _ = xf.Real("exp(1)/(exp(1) + 1) + 1/(exp(1) + 1) + exp(-10^7)") < 1
