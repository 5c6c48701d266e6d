"""Every number and midpoint of the 8-bit and 16-bit formats, against ml_dtypes and MPFR."""

from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from numpy.testing import assert_array_equal

from exactformer import Real
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.arithmetic.rounded.mpfr import from_floats, to_floats
from exactformer.reals.real import from_rational, plain_rational

ml_dtypes = pytest.importorskip("ml_dtypes", minversion="0.7")

DTYPES = {
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "float16": np.float16,
    "bfloat16": ml_dtypes.bfloat16,
}


@np.errstate(all="ignore")
def members(name):
    size = np.dtype(DTYPES[name]).itemsize
    return np.arange(256**size).astype(f"u{size}").view(DTYPES[name]).astype(np.float64)


@np.errstate(all="ignore")
def cast(name, x):
    return x.astype(DTYPES[name]).astype(np.float64)


def as_float(x):
    return int(plain_rational(x).p) / int(plain_rational(x).q)


def probes(name):
    """Members, midpoints and the float64s beside those, up to the first number that overflows."""
    finite = np.unique(np.abs(members(name)[np.isfinite(members(name))]))
    grid = np.append(finite, 2 * finite[-1] - finite[-2])
    midpoints = (grid[:-1] + grid[1:]) / 2
    beside = [np.nextafter(midpoints, side) for side in (0, np.inf)]
    positive = np.concatenate([grid, midpoints, *beside, [1e-300, 1e300]])
    return np.concatenate([positive, -positive])


@pytest.mark.parametrize("name", DTYPES)
def test_the_definition_agrees_with_ml_dtypes(name):
    x = probes(name)
    exact = (from_rational(fmpq(*each.as_integer_ratio())) for each in x.tolist())
    rounded = map(NAMED_FORMATS[name].round, exact)
    found = [each if isinstance(each, float) else as_float(each) for each in rounded]
    assert_array_equal(found, cast(name, x))


@pytest.mark.parametrize("name", DTYPES)
def test_mpfr_and_the_fast_path_agree_with_ml_dtypes(name):
    x = np.append(probes(name), [np.inf, -np.inf, np.nan])
    reference = arithmetic_named(name)
    assert_array_equal(to_floats(reference.round(from_floats(x))), cast(name, x))
    assert_array_equal(reference.accelerated().round(x), cast(name, x))


@pytest.mark.parametrize("precision", [8, 11])
def test_a_float_without_limits_rounds_every_midpoint_as_mpfr_does(precision):
    x = probes("bfloat16" if precision == 8 else "float16")
    x = x[(abs(x) > 1e-50) & (abs(x) < 1e50)]
    reference = arithmetic_named(f"float:{precision}")
    assert_array_equal(reference.accelerated().round(x), to_floats(reference.round(from_floats(x))))


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
@pytest.mark.parametrize("operation", ["add", "subtract", "multiply", "divide"])
def test_every_pair_of_8_bit_numbers(name, operation):
    x, reference = members(name), arithmetic_named(name)
    with np.errstate(all="ignore"):
        expected = cast(name, getattr(np, operation)(x[:, None], x + 0.0))
    elements = from_floats(x)
    plain = getattr(reference, operation)(elements[:, None], elements)
    assert_array_equal(to_floats(plain.ravel()), expected.ravel())
    assert_array_equal(getattr(reference.accelerated(), operation)(x[:, None], x), expected)


@pytest.mark.parametrize("name", ["e4m3", "e5m2"])
def test_exp_of_every_8_bit_number(name):
    reference = arithmetic_named(name)
    x = [Real(Fraction(each)) for each in members(name).tolist() if np.isfinite(each)]
    expected = [repr(reference.format.round(each.exp())) for each in x]
    for arithmetic in (reference, reference.accelerated()):
        assert [repr(arithmetic.value(y)) for y in arithmetic.exp(arithmetic.array(x))] == expected
