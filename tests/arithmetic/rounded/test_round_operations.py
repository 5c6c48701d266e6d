"""Each operation, in the reference and in the fast path, is the exact result rounded once."""

import operator
import random
from fractions import Fraction
from math import inf, isnan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from exactformer import InputError, Network, Real, Run, Undecided, circle
from exactformer.arithmetic.base import OutOfRange
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.arithmetic.rounded.mpfr import from_floats, to_floats
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed

TWO = Fraction(2)
OPERATIONS = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
}
FLOATS = [f"float:{p}" for p in (2, 25, 26, 27, 30, 51, 52, 53, 54, 200)]
FIXED = [f"fixed:{b}" for b in (0, 1, 26, 27, 40, 52, 53, 200)]
NAMES = [*NAMED_FORMATS, *FLOATS, *FIXED]

# A few signed powers of 2: such numbers land on and beside midpoints, which random digits do not.
digits = st.lists(st.tuples(st.sampled_from([1, -1]), st.integers(0, 56)), max_size=4)
exponents = st.integers(-3, 3) | st.integers(-60, 60) | st.sampled_from([-1074, -540, 399, 1023])
numbers = st.builds(
    lambda sign, digits, e: Real(sign * (1 + sum(s * TWO**-k for s, k in digits)) * TWO**e),
    st.sampled_from([1, -1]),
    digits,
    exponents,
)


def results(reference, operation, *operands):
    """What the reference gives, and what the fast path or its fallback gives."""

    def compute(arithmetic):
        arrays = [arithmetic.array([x]) for x in operands]
        result = getattr(arithmetic, operation)(*arrays) if operation else arrays[0]
        return arithmetic.value(result[0])

    return compute(reference), reference.quickly(compute)


def same(x, y):
    return repr(x) == repr(y) if isinstance(x, float) or isinstance(y, float) else x == y


@pytest.mark.parametrize("function", ["exp", "sqrt", "erf", "tanh"])
@pytest.mark.parametrize("name", [*NAMED_FORMATS, "float:2", "float:45", "fixed:1", "fixed:26"])
def test_a_function_of_many_numbers_is_that_of_mpfr(name, function):
    reference, generator = arithmetic_named(name), random.Random(0)
    draws = [generator.uniform(-1, 1) * 2.0 ** generator.randint(-40, 3) for _ in range(2000)]
    numbers = [Real(Fraction(abs(x) if function == "sqrt" else x)) for x in [0, 1, 4, *draws]]
    wanted, found = (
        list(map(each.value, getattr(each, function)(each.array(numbers))))
        for each in (reference, reference.accelerated())
    )
    assert all(map(same, wanted, found))


@pytest.mark.parametrize("name", ["float:8", "float:30"])
def test_a_sharp_softmax_is_left_to_mpfr_and_the_rest_is_not(name):
    net = Network()
    x, y = net.coords(x=1, y=1)
    net.attend("sharp", query=300 * x, key=x, add={y: x}, scoring="softmax")
    model, reference = net.build(), arithmetic_named(name)
    batch = embed(model, [as_input(model, [[Fraction(i, 3), 1] for i in range(1, 8)])])
    fast, plain = (forward(model, batch, reference, plain=flag) for flag in (False, True))
    assert fast.arithmetic is reference.accelerated() is not plain.arithmetic
    fast, plain = Run(fast, 0).output, Run(plain, 0).output
    assert (list(fast.rows), fast.weights(6)) == (list(plain.rows), plain.weights(6))
    assert 0 < fast.weights(6)[0] < TWO**-2000


@pytest.mark.parametrize("name", NAMES)
@given(x=numbers, y=numbers)
def test_an_operation_is_the_exact_result_rounded(name, x, y):
    reference = arithmetic_named(name)
    round = reference.format.round
    assert all(same(found, round(x)) for found in results(reference, None, x))
    x, y = round(x), round(y)
    if isinstance(x, float) or isinstance(y, float):
        return
    for operation, exact in OPERATIONS.items():
        if y or operation != "divide":
            expected = round(exact(x, y))
            assert all(same(found, expected) for found in results(reference, operation, x, y))


@pytest.mark.parametrize(
    "name", [*(f"float:{p}" for p in range(2, 54)), *(f"fixed:{b}" for b in range(53))]
)
def test_the_fast_path_alone_matches_mpfr_at_every_width(name):
    reference, draw = arithmetic_named(name), random.Random(name)
    bits = reference.format.bits_near_one

    def number():
        places = [draw.choice([draw.randint(1, bits), bits - 1, bits // 2]) for _ in range(3)]
        size = 0.5 + sum(draw.choice([1, -1]) * 2.0 ** -max(4, k) for k in places)
        scale = 2.0 ** -draw.choice([0, 0, 1, bits, bits - 1, draw.randint(0, bits)])
        return draw.choice([1, -1]) * draw.choice([size, size, draw.uniform(0.3, 0.7)]) * scale

    x, y = (reference.round(from_floats(np.array([number() for _ in range(40)]))) for _ in "xy")
    for operation in OPERATIONS:
        plain = getattr(reference, operation)(x[:, None], y)
        fits = np.abs(plain) < 2 if name.startswith("fixed") else np.ones(plain.shape, dtype=bool)
        i, j = np.nonzero(fits)
        fast = getattr(reference.accelerated(), operation)(to_floats(x)[i], to_floats(y)[j])
        np.testing.assert_array_equal(fast, to_floats(plain[fits]))


@pytest.mark.parametrize("name", NAMES)
def test_irrationals_and_exp_are_correctly_rounded(name):
    reference = arithmetic_named(name)
    round = reference.format.round
    hidden_midpoint = sum(circle(k, 7)[0] for k in (1, 2, 3))  # −1/2
    for x in [*circle(3, 17), Real("sqrt(2)"), hidden_midpoint, Real("-1/3"), Real("1+2^-300")]:
        assert results(reference, None, x) == (round(x),) * 2
    for x in map(round, map(Real, ["0", "2^-22", "-2^-54", "-1/3", "-17", "-104", "-440", "3"])):
        assert results(reference, "exp", x) == (round(x.exp()),) * 2


@pytest.mark.parametrize(
    ("name", "operation", "x", "y"),
    [
        ("float:8", "multiply", "2^399", "2^700"),
        ("float:8", "multiply", "2^-600", "2^-600"),
        ("fixed:52", "add", "1", "1+2^-52"),
        ("fixed:10", "multiply", "2^30+2^-10", "2^30+1"),
    ],
)
def test_the_fast_path_gives_up_beyond_its_range(name, operation, x, y):
    fast = arithmetic_named(name).accelerated()
    with pytest.raises(OutOfRange):
        getattr(fast, operation)(fast.array([Real(x)]), fast.array([Real(y)]))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("x", ["2^-2000", "-2^-1075", "3*2^-1075", "exp(-800)", "2^1024", "-3^999"])
def test_constants_beyond_the_range_of_float64(name, x):
    reference = arithmetic_named(name)
    expected = reference.format.round(Real(x))
    assert all(same(found, expected) for found in results(reference, None, Real(x)))


def test_huge_exponents_round_or_are_undecided():
    tiny, huge = Real("exp(-2^40)"), Real("exp(2^40)")
    assert results(arithmetic_named("float64"), None, tiny) == (0, 0)
    assert results(arithmetic_named("float64"), None, huge) == (inf, inf)
    assert NAMED_FORMATS["float64"].round(1 + tiny) == 1
    assert NAMED_FORMATS["float16"].round(-huge) == -inf
    assert isnan(NAMED_FORMATS["e4m3"].round(huge))
    assert results(arithmetic_named("fixed:8"), "exp", Real(-(2**40))) == (0, 0)
    for name, x in [("float:8", -(2**40)), ("float:8", 2**40), ("fixed:8", 2**40)]:
        with pytest.raises(Undecided, match="exponent"):
            results(arithmetic_named(name), "exp", Real(x))
        with pytest.raises(Undecided, match="exponent"):
            arithmetic_named(name).format.round(Real(x).exp())


@pytest.mark.parametrize("shape", [(), (0,), (2, 1, 3), (300, 300)])
@pytest.mark.parametrize("name", ["e4m3", "float:30", "fixed:30"])
def test_arrays_of_any_shape(name, shape):
    reference = arithmetic_named(name)
    for arithmetic in (reference, reference.accelerated()):
        x = np.broadcast_to(arithmetic.array([Real(3)]).reshape(()), shape)
        squares = arithmetic.multiply(x, x)
        assert squares.shape == arithmetic.compare(x, x).shape == shape
        assert all(arithmetic.value(y) == 9 for y in squares.flat[::997])


def test_names_are_canonical_and_models_are_described():
    both = arithmetic_named("bfloat16,divide-last,accumulator=float32")
    assert both.name == both.accelerated().name == "bfloat16,accumulator=float32,divide-last"
    assert all(word in both.rounding_model for word in ("bfloat16", "in float32", "divides after"))
    assert arithmetic_named("float:08,accumulator=float:8").name == "float:8"
    assert arithmetic_named("exact").rounding_model is None


@pytest.mark.parametrize(
    "name",
    [
        "float:1",
        "fixed:-1",
        "exact,divide-last",
        "float16,",
        "float16,divide-last,divide-last",
        "float16,accumulator=exact",
        "float16,accumulator=bfloat16",
        "bfloat16,accumulator=float16",
        "float:25,accumulator=float32",
        "fixed:24,accumulator=float32",
        "float:8,accumulator=fixed:100",
        "fixed:8,accumulator=fixed:7",
    ],
)
def test_bad_names_are_refused_in_one_line(name):
    with pytest.raises(InputError) as error:
        arithmetic_named(name)
    assert "\n" not in str(error.value)
