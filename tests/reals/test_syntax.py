"""Numbers from and to text."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactformer import InputError, Real
from exactformer.reals.real import formula
from tests.decimals import decimal_bounds


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("1 + 2*3", 7),
        ("(1 + 2)*3", 9),
        ("1 - 2 - 3", -4),
        ("12/2/3", 2),
        ("1/2*4", 2),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2^-2*4", 1),
        ("2*-3 - -1", -5),
        ("−7/2", Fraction(-7, 2)),
        ("0.02", Fraction(1, 50)),
        (".5 + 5.", Fraction(11, 2)),
        ("1.5e-3", Fraction(3, 2000)),
        ("1E+2", 100),
        ("010", 10),
        ("4^(3/2)", 8),
        ("sin(pi/6) + cos(pi)", Fraction(-1, 2)),
    ],
)
def test_precedence_and_numerals(text, value):
    assert Real(text).fraction() == value


@pytest.mark.parametrize(
    "text",
    ["", "1 +", "(1", "1)", "1 2", "2pi", "2**3", "1,5", "1.2.3", "sqrt 2", "tan(1)", "nan", "."],
)
def test_malformed_text_is_refused_with_the_grammar(text):
    with pytest.raises(InputError, match=r"cannot read .*: unexpected .*a number may use"):
        Real(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2^(10^12)", "bits"),
        ("1e999999999999", "bits"),
        ("(1 + sqrt(2))^(10^12)", "bits"),
        ("2^(8*10^6) * 2^(8*10^6) * 2^(8*10^6)", "bits"),
        pytest.param("(" * 2000 + "1" + ")" * 2000, "nests", id="brackets"),
        pytest.param("-" * 2000 + "1", "nests", id="signs"),
    ],
)
def test_numbers_too_large_or_deep_to_build_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Real(text)


def test_code_is_never_executed(tmp_path):
    witness = tmp_path / "witness"
    with pytest.raises(InputError, match="unexpected 'open'"):
        Real(f"open({str(witness)!r}, 'w')")
    assert not witness.exists()


def test_numbers_may_be_longer_than_python_prints():
    digits = "9" * 5000
    assert Real(digits) == 10**5000 - 1
    assert formula(Real(Fraction(-1, 10**5000 - 1))) == f"-1/{digits}"
    assert repr(Real(digits)) == digits


@pytest.mark.parametrize(
    "text",
    [
        "0",
        "-pi/3",
        "ln(12/5) - exp(-1/3)",
        "-2*sqrt(3)*cos(2*pi*3/7)*exp(1)/5",
        "1/(1 + exp(1))",
        "(1 - pi)*(2 + exp(1))/3",
        "sqrt(1 + sqrt(3)) - cos(1)",
        "sqrt(2^200 + 1)",
    ],
)
def test_a_formula_reads_back_as_the_same_number(text):
    assert Real(formula(Real(text))) == Real(text)


@given(st.fractions(), st.integers(-60, 60), st.integers(1, 40))
def test_decimal_bounds_hold_a_rational_of_any_magnitude(mantissa, exponent, digits):
    value = mantissa * Fraction(10) ** exponent
    lower, upper = map(Fraction, decimal_bounds(Real(value), digits))
    assert lower <= value <= upper
    assert upper - lower <= abs(value) / 10 ** (digits - 1)
