"""Values that are equal, but of other types."""

import enum
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf

POWERS = np.arange(60, 70)


def verdict(statement, *models):
    return xf.check(xf.Proof("test").claim(*models, name="claim")(lambda: statement)).verdict


def identity():
    net = xf.Network()
    net.coords(x=2)
    return net


@pytest.mark.parametrize(
    ("domain", "exponent"),
    [
        (POWERS, lambda x: x),
        (list(POWERS.astype(np.uint8)), lambda x: x),
        ([(k, "a") for k in POWERS], lambda x: x[0]),
        ([{"k": [k]} for k in POWERS], lambda x: x["k"][0]),
        (xf.sequences(list(POWERS), 2), min),
        (xf.functions("ab", list(POWERS)), lambda x: x["b"]),
        (xf.permutations(list(POWERS[2:5])), max),
        ([Fraction(k, 1) for k in POWERS], lambda x: x.numerator),
    ],
)
def test_numpy_integers_in_a_domain_do_not_wrap(domain, exponent):
    assert verdict(xf.forall(x=domain, holds=lambda x: xf.lt(2 ** exponent(x), 2**63))) == "refuted"


@pytest.mark.parametrize(
    "statement",
    [
        lambda: xf.forall(i=range(10), holds=lambda i: xf.lt(2 ** POWERS[i], 2**63)),
        lambda: xf.forall(x=list(POWERS[:, None]), holds=lambda x: xf.lt((2**x).sum(), 2**63)),
    ],
)
def test_an_array_that_wraps_is_refused(statement):
    with pytest.raises(xf.InputError, match="wrap round"):
        verdict(statement())
    assert POWERS.dtype.kind == "i"


def test_an_array_that_does_not_wrap_may_even_be_an_index():
    rows = list(np.array([[0, 1], [1, 1]]))
    assert verdict(xf.forall(x=rows, holds=lambda x: xf.ge(POWERS[x].sum(), 121))) == "verified"


class Letter(str, enum.Enum):  # noqa: UP042
    A = "a"


class Digit(enum.IntEnum):
    ONE = 1


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Letter.A, "a"),
        (np.str_("a"), "a"),
        (Digit.ONE, 1),
        (np.True_, True),
        (np.arange(2), [0, 1]),
    ],
)
def test_equal_values_are_equal_and_collide(one, other):
    assert verdict(xf.forall(holds=lambda: xf.eq(one, other))) == "verified"
    assert verdict(xf.forall(holds=lambda: xf.ne([one], [other]))) == "refuted"
    assert verdict(xf.distinct(of=lambda: [one, other])) == "refuted"


def on_a_half(test):
    row = [Fraction(1, 2), 1]
    holds = lambda run: xf.eq(bool(test(run.output.rows[0])), False)  # noqa: E731
    return verdict(xf.forall(input=lambda: [row], holds=holds), identity)


HALF = sympy.Rational(1, 2)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (lambda row: row[0] in ["0.5"], "a string is a label"),
        (lambda row: row[1] == (2 > 1), "different kinds"),
        (lambda row: {HALF: 1}.get(row[0]), "hash differently"),
        (lambda row: HALF in set(row), "hash differently"),
        (lambda row: row in {(HALF, 1)}, "hash differently"),
    ],
)
def test_a_comparison_that_python_would_get_wrong_is_refused(test, cause):
    with pytest.raises(xf.InputError, match=cause):
        on_a_half(test)


@pytest.mark.parametrize(
    "test",
    [
        lambda row: row == [Fraction(1, 2), 1],
        lambda row: row[0] in {Fraction(1, 2)},
        lambda row: HALF in list(row),
    ],
)
def test_a_comparison_that_has_one_meaning_gets_it(test):
    assert on_a_half(test) == "refuted"
    assert on_a_half(lambda row: not test(row)) == "verified"


@given(st.fractions(), st.integers(0, 40))
def test_a_rational_is_rounded_once(x, places):
    assert float(xf.Real(x)) == float(x)
    assert Fraction(f"{xf.Real(x):.{places}f}") == round(x, places)


@given(st.integers(2, 10**6))
def test_an_irrational_is_rounded_once(n):
    with localcontext(prec=100):
        assert f"{xf.Real(n).sqrt():.40f}" == f"{Decimal(n).sqrt():.40f}"
    assert float(xf.Real(n).sqrt()) == math.sqrt(n)


@pytest.mark.parametrize("layout", [".3e", "+10.2f", ".1%", ",.0f", ".4g"])
def test_digits_are_laid_out_as_a_floats_are(layout):
    assert format(xf.Real("12345/8"), layout) == format(12345 / 8, layout)


def test_no_library_takes_the_float_unasked():
    nearly_one = 1 - xf.Real(-200).exp()
    assert (math.floor(nearly_one), math.ceil(-nearly_one), f"{nearly_one}"[0]) == (0, 0, "≈")
    assert sympy.exp(xf.Real("1/3")) == sympy.exp(sympy.Rational(1, 3))
    assert sympy.Integer(1) != nearly_one
    assert sympy.Integer(1) > nearly_one


@pytest.mark.parametrize("domain", [np.arange(4), list(np.array([True, False]))])
def test_numpys_own_idioms_keep_their_meaning(domain):
    def holds(x):
        return [xf.eq(bool(~(x > 0)), x.item() <= 0), xf.eq(x + 0, int(x))]

    assert verdict(xf.forall(x=domain, holds=holds)) == "verified"
    rows = np.array([[1, 2], [3, 4]])
    assert verdict(xf.forall(row=rows, holds=lambda row: xf.le(max(2 * row), 4))) == "refuted"


def test_an_array_in_a_default_and_an_overflow_that_numpy_reports():
    with pytest.raises(xf.InputError, match="wrap round"):
        verdict(xf.forall(i=range(10), holds=lambda i, k=POWERS: xf.lt(2 ** k[i], 2**63)))
    statement = xf.forall(holds=lambda: xf.le(np.int64(2**62) * 4, 0))
    assert "overflowed" in xf.check(xf.Proof("p").claim(name="c")(lambda: statement)).warnings[0]
