from itertools import permutations, product
from math import factorial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.claims.domains import as_domain, assignments


def elements(domain):
    return [domain.element(domain.digits(index)) for index in range(domain.size)]


@pytest.mark.parametrize("length", [1, 2, 4])
def test_sequences_come_in_lexicographic_order(length):
    assert elements(xf.sequences("abc", length)) == list(product("abc", repeat=length))


def test_nested_sequences_are_matrices():
    rows = product([0, 1], repeat=3)
    assert elements(xf.sequences(xf.sequences([0, 1], 3), 2)) == list(product(rows, repeat=2))


@pytest.mark.parametrize("n", range(1, 6))
def test_permutations_come_in_lexicographic_order(n):
    assert elements(xf.permutations(range(n))) == list(permutations(range(n)))


def test_functions_are_dicts():
    expected = [{"a": x, "b": y} for x, y in product(range(3), repeat=2)]
    assert elements(xf.functions(["a", "b"], range(3))) == expected


def test_variables_range_independently():
    domain = assignments({"order": xf.permutations(range(3)), "t": [5, 7]})
    expected = [{"order": p, "t": t} for p, t in product(permutations(range(3)), [5, 7])]
    assert elements(domain) == expected


def test_without_variables_there_is_one_case():
    assert elements(assignments({})) == [{}]


@given(st.integers(-9, 9), st.integers(1, 30), st.sampled_from([-3, -1, 1, 2, 7]))
def test_a_range_keeps_its_elements_whatever_its_step(start, span, step):
    values = range(start, start + (span if step > 0 else -span), step)
    assert elements(as_domain(values)) == list(values)


@pytest.mark.parametrize(
    ("domain", "size", "last"),
    [
        (as_domain(range(10**30)), 10**30, 10**30 - 1),
        (xf.sequences(range(7), 100), 7**100, (6,) * 100),
        (xf.permutations(range(50)), factorial(50), tuple(reversed(range(50)))),
        (xf.functions(range(64), range(64)), 64**64, dict.fromkeys(range(64), 63)),
    ],
    ids=["range", "sequences", "permutations", "functions"],
)
def test_a_huge_domain_is_indexed_without_being_listed(domain, size, last):
    assert domain.size == size
    assert domain.element(domain.digits(size - 1)) == last


@given(st.integers(1, 24), st.integers(0, 1000))
def test_a_sample_has_no_repeats(count, seed):
    domain = xf.permutations(range(4))
    drawn = [domain.element(digits) for digits in domain.sample(count, seed)]
    assert len(drawn) == len(set(drawn)) == count
    assert set(drawn) <= set(permutations(range(4)))


def test_the_seed_fixes_the_sample():
    domain = xf.sequences(range(10), 10)
    assert list(domain.sample(5, 1)) == list(domain.sample(5, 1)) != list(domain.sample(5, 2))


@pytest.mark.parametrize(
    "make",
    [
        lambda: xf.sequences([], 2),
        lambda: xf.sequences([0, 1], 0),
        lambda: xf.functions([], [0]),
        lambda: xf.functions([0], range(0)),
        lambda: xf.permutations([]),
        lambda: xf.forall(x=range(3, 3), holds=lambda x: xf.eq(0, 1)),
    ],
)
def test_an_empty_domain_is_refused(make):
    with pytest.raises(xf.InputError, match=r"empty|at least 1"):
        make()


@pytest.mark.parametrize("values", [{0, 1}, iter([0, 1]), 2])
def test_a_domain_must_be_indexable(values):
    with pytest.raises(xf.InputError, match="a domain is a list"):
        xf.forall(x=values, holds=lambda x: xf.eq(x, x))
