"""Each float ball holds the true value, from wherever in their balls the operands are taken."""

from fractions import Fraction
from math import inf, isfinite, ldexp, nextafter
from operator import add, mul, sub, truediv

import gmpy2
import numpy as np
import pytest
from flint import arb, arb_series
from hypothesis import example, given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic import exponential, sigmoids
from exactformer.arithmetic.base import UNKNOWN
from exactformer.arithmetic.floatballs import FLOAT_BALLS, FLOOR, matrix_product
from exactformer.engine.fast.float_filter import FloatAlgebra
from exactformer.model.layers import Affine

MORE = settings(max_examples=3 * settings().max_examples)
EDGES = [0.0, 1.0, 1 / 3, 2.0**53, 2.0**63, 5e-324, 2.0**-1022, 2.0**-540, 2.0**512, 255.0, 256.0]
MIDPOINTS = (
    st.builds(
        lambda x, towards, sign: sign * nextafter(x, towards or x),
        st.sampled_from(EDGES),
        st.sampled_from([0, inf, -inf]),
        st.sampled_from([1, -1]),
    )
    | st.floats(-300, 300)
    | st.floats(allow_nan=False, allow_infinity=False)
)


@st.composite
def balls(draw):
    """A ball, and a number in it: most often at one of its ends."""
    midpoint = draw(MIDPOINTS)
    radius = max(FLOOR, ldexp(abs(midpoint), -draw(st.sampled_from([2000, 2000, 53, 30, 8, 0]))))
    offset = draw(st.sampled_from([1, -1, 0, Fraction(1, 3)]))
    return complex(midpoint, radius), Fraction(midpoint) + offset * Fraction(radius)


@pytest.fixture(autouse=True, scope="module")
def overflow_is_a_result():
    with np.errstate(all="ignore"):
        yield


def holds(ball, *numbers):
    """A ball without a finite radius claims nothing."""
    if not isfinite(ball.imag):
        return True
    return all(abs(Fraction(ball.real) - x) <= Fraction(ball.imag) for x in numbers)


def by_mpfr(function, x):
    """Fractions on either side of an increasing function's value."""
    for rounding in (gmpy2.RoundDown, gmpy2.RoundUp):
        with gmpy2.context(precision=200, round=rounding):
            yield Fraction(*map(int, function(gmpy2.mpfr(gmpy2.mpq(x))).as_integer_ratio()))


@MORE
@given(balls(), balls())
def test_the_four_operations_and_the_order(left, right):
    (x, a), (y, b) = ((np.array([ball]), number) for ball, number in (left, right))
    for name, exact in [("add", add), ("subtract", sub), ("multiply", mul), ("divide", truediv)]:
        (ball,) = getattr(FLOAT_BALLS, name)(x, y)
        assert holds(ball, exact(a, b)) if b or name != "divide" else not isfinite(ball.imag)
    assert FLOAT_BALLS.compare(x, y)[0] in (UNKNOWN, (a > b) - (a < b) or UNKNOWN)


@MORE
@given(balls())
@example((complex(-255, FLOOR), Fraction(-255)))
@example((complex(-256, 1), Fraction(-255)))
@example((complex(-1000, 744), Fraction(-256)))
def test_the_functions(drawn):
    x, a = np.array([drawn[0]]), drawn[1]
    assert holds(FLOAT_BALLS.relu(x)[0], max(a, 0))
    assert holds(FLOAT_BALLS.tanh(x)[0], *by_mpfr(gmpy2.tanh, a))
    assert holds(FLOAT_BALLS.erf(x)[0], *by_mpfr(gmpy2.erf, a))
    if a >= 0:
        assert holds(FLOAT_BALLS.sqrt(x)[0], *by_mpfr(gmpy2.sqrt, a))
    if a < 1000:
        assert holds(FLOAT_BALLS.exp(x)[0], *by_mpfr(gmpy2.exp, max(a, Fraction(-5000))))
    else:
        assert not isfinite(FLOAT_BALLS.exp(x)[0].imag)


def test_ordinary_operands_give_narrow_balls():
    x, y = FLOAT_BALLS.array([xf.Real("2/3"), xf.Real("sqrt(2)")])[:, None]
    results = [getattr(FLOAT_BALLS, name)(x, y) for name in ("add", "multiply", "divide")]
    results += [getattr(FLOAT_BALLS, name)(x) for name in ("exp", "sqrt", "tanh", "erf", "relu")]
    assert all(0 < ball.imag < 2.0**-44 for (ball,) in results)


def test_exp_keeps_its_stated_error_at_every_entry_of_its_tables():
    generator, limit, steps = np.random.default_rng(0), exponential.LIMIT, exponential.STEPS
    wholes = np.arange(-limit, limit)
    centres = wholes + np.arange(len(wholes)) % steps / steps
    cuts = centres + 1 / (2 * steps)  # Where the polynomial is least accurate.
    x = np.concatenate([centres, cuts, np.nextafter(cuts, 0), generator.uniform(-256, 256, 2000)])
    with gmpy2.context(precision=200):
        errors = [abs(y / gmpy2.exp(t) - 1) for t, y in zip(x, exponential.exp(x), strict=True)]
    assert 0 < max(errors) <= exponential.RELATIVE_ERROR


@pytest.mark.parametrize("name", ["erf", "tanh"])
def test_a_sigmoid_keeps_its_stated_error_at_every_entry_of_its_table(name):
    limit, steps = sigmoids.LIMITS[name], sigmoids.STEPS
    cuts = (np.arange(-limit * steps - 2, limit * steps + 2) + 0.5) / steps
    x = np.concatenate([cuts, np.nextafter(cuts, 0), [0, 5e-324, 1e300, -inf]])
    with gmpy2.context(precision=200):
        found = zip(x, sigmoids.evaluate(name, x), strict=True)
        errors = [abs(y - getattr(gmpy2, name)(t)) for t, y in found]
    assert 0 < max(errors) <= sigmoids.ABSOLUTE_ERROR / 2


def test_the_sixth_derivatives_of_the_sigmoids_are_below_72():
    for i in range(21 * 2048):
        x = arb_series([arb(i / 2048, 1 / 4096), 1], prec=7)
        assert abs(720 * x.erf()[6]) < 72
        assert abs(720 * (2 / ((-2 * x).exp() + 1))[6]) < 72


@pytest.mark.parametrize("text", ["1/3", "2^53+1", "2^-1080", "-2^1023*3/2", "2^2000", "0"])
def test_a_constant_is_enclosed(text):
    (ball,) = FLOAT_BALLS.array([xf.Real(text)])
    assert holds(ball, xf.Real(text).fraction())
    assert isfinite(ball.imag) == (text != "2^2000")


@MORE
@given(st.lists(st.tuples(balls(), balls()), min_size=1, max_size=5), st.booleans())
def test_sums_of_products_in_any_order(pairs, cancelling):
    if cancelling:  # Large terms on both sides of the small ones, which they absorb.
        (x, a), right = pairs[0]
        pairs = [*pairs, ((-x.conjugate(), -a), right)]
    (x, a), (y, b) = (zip(*side, strict=True) for side in zip(*pairs, strict=True))
    x, y, algebra = np.array([[x]]), np.array([y]).T, FloatAlgebra()
    assert holds(matrix_product(x, y).item(), sum(map(mul, a, b)))
    assert holds(algebra.total(x).item(), sum(a))
    mapping = Affine.sparse(len(b), [(i, 0, xf.Real(w)) for i, w in enumerate(b)], (xf.Real(a[0]),))
    assert holds(algebra.affine(x, mapping).item(), sum(map(mul, a, b)) + a[0])
