import operator
from fractions import Fraction
from itertools import pairwise

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf

CHAINS = [(xf.lt, operator.lt), (xf.le, operator.le), (xf.gt, operator.gt), (xf.ge, operator.ge)]
ONE_IN_DISGUISE = "cos(1)^2 + sin(1)^2"


def is_true(condition):
    return condition.violation() is None


@pytest.mark.parametrize(("chain", "relation"), CHAINS)
@given(st.lists(st.fractions(-1, 1, max_denominator=2), min_size=2, max_size=4))
def test_a_chain_is_violated_at_its_first_false_link(chain, relation, numbers):
    false_links = [link for link in pairwise(numbers) if not relation(*link)]
    violation = chain(*numbers).violation()
    assert ([] if violation is None else [violation.operands]) == false_links[:1]


@pytest.mark.parametrize("chain", [xf.lt, xf.le, xf.gt, xf.ge])
def test_a_chain_needs_two_numbers(chain):
    with pytest.raises(xf.InputError, match="at least two"):
        chain(1)


@pytest.mark.parametrize(
    ("left", "right", "equal"),
    [
        (2, Fraction(4, 2), True),
        (1, 1 + Fraction(1, 10**400), False),
        (xf.circle(1, 8)[0], xf.Real("1/sqrt(2)"), True),
        (xf.circle(1, 5)[0], xf.Real("(sqrt(5) - 1)/4"), True),
        (xf.Real("sqrt(2)"), xf.Real("sqrt(2) + 2^-1000"), False),
        ("yes", "yes", True),
        ("yes", 1, False),
        ({1, 2}, {2, 1}, True),
        ({1, 2}, {1}, False),
        ([1, [2, "a"]], (1, (2, "a")), True),
        ([1, [2, "a"]], [1, [2, "b"]], False),
        ([1, 2], [1, 2, 3], False),
    ],
)
def test_eq_and_ne_are_exact_opposites(left, right, equal):
    for x, y in [(left, right), (right, left)]:
        assert (is_true(xf.eq(x, y)), is_true(xf.ne(x, y))) == (equal, not equal)


@pytest.mark.parametrize("relation", [xf.eq, xf.ne])
@pytest.mark.parametrize(
    ("left", "right"), [(1, [1]), ({1}, [1]), ({1}, 1), (True, 1), ("1/2", Fraction(1, 2))]
)
def test_values_of_different_kinds_are_neither_equal_nor_unequal(relation, left, right):
    with pytest.raises(xf.InputError, match=r"different kinds|a string is a label"):
        relation(left, right).violation()


@pytest.mark.parametrize("relation", [xf.eq, xf.ne, xf.lt, xf.le, xf.gt, xf.ge])
def test_floats_are_refused(relation):
    with pytest.raises(xf.InputError, match="float"):
        relation(Fraction(1, 2), 0.5)


@pytest.mark.parametrize("value", [None, {"a": 1}, iter([1])])
def test_other_objects_are_refused(value):
    with pytest.raises(xf.InputError, match="cannot compare"):
        xf.eq(value, value)


def test_conditions_cannot_be_joined_by_and():
    with pytest.raises(xf.InputError, match="not a bool"):
        _ = xf.eq(0, 1) and xf.eq(1, 1)


def test_a_condition_keeps_the_values_it_was_given():
    values = [0]
    condition = xf.eq(values, [1])
    values[0] = 1
    assert not is_true(condition)


@pytest.mark.parametrize("relation", [xf.eq, xf.ne, xf.lt, xf.le, xf.gt, xf.ge])
def test_an_open_comparison_is_neither_true_nor_false(relation):
    with pytest.raises(xf.Undecided):
        relation(xf.Real(ONE_IN_DISGUISE), 1).violation()


def test_one_unequal_entry_settles_lists_despite_an_open_one():
    open_one = xf.Real(ONE_IN_DISGUISE)
    assert is_true(xf.ne([open_one, 2], [1, 3]))
    with pytest.raises(xf.Undecided):
        xf.eq([open_one, 2], [1, 2]).violation()


def test_a_formula_evaluates_to_a_number_or_to_conditions():
    x, k = sympy.symbols("x k")
    g = sympy.IndexedBase("g")
    assert xf.evaluate(x**2 + g[k + 1], x=Fraction(1, 2), k=0, g=[5, 7]) == Fraction(29, 4)
    between = (x > 0) & (x <= 1)
    truths = [all(map(is_true, xf.evaluate(between, x=value))) for value in (0, 1, 2)]
    assert truths == [False, True, False]
