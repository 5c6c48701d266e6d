"""What rounding to float64 lost: the exact result less the rounded one, or at least its sign.

Each function is exact provided that nothing in it overflows or underflows.
"""

from collections.abc import Sequence
from math import inf, isfinite, nan, nextafter

import numpy as np
from flint import arb

from exactformer.arithmetic.base import Array
from exactformer.reals.memo import Memo
from exactformer.reals.real import Real, enclose

CONSTANT_BITS = 128


def sum_error(x: Array, y: Array, total: Array) -> Array:
    """Knuth's two-sum."""
    y_part = total - x
    error: Array = (x - (total - y_part)) + (y - y_part)
    return error


def product_error(x: Array, y: Array, product: Array) -> Array:
    """Dekker's product: the halves multiply exactly, and each partial sum is exact too."""
    (x_high, x_low), (y_high, y_low) = _halves(x), _halves(y)
    error: Array = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low
    return error


def quotient_error(x: Array, y: Array, quotient: Array) -> Array:
    """Only the sign is right. It is that of (x − quotient · y) / y, whose top is a float64."""
    product = quotient * y
    error: Array = (x - product - product_error(quotient, y, product)) * np.sign(y)
    return error


def _halves(x: Array) -> tuple[Array, Array]:
    """Veltkamp's split into two numbers of 26 bits each."""
    spread = x * (2.0**27 + 1)
    high = spread - (spread - x)
    return high, x - high


def nearest_floats(numbers: Sequence[Real]) -> tuple[Array, Array]:
    """The nearest float64s, and the signs of their errors. NaN if none is known to be near."""
    pairs = np.array(_NEAREST_FLOATS.of(numbers), dtype=np.complex128)
    return pairs.real.copy(), pairs.imag.copy()


def _nearest_float(x: Real) -> complex:
    """The float and the sign as a complex number, which NumPy reads far faster than a tuple."""
    ball = enclose(x, CONSTANT_BITS)
    guess = float(ball.mid())
    error = ball - arb(guess)
    if error.is_zero():
        return complex(guess, 0)
    if not guess or not isfinite(guess):  # x is beyond the range of float64.
        return complex(nan, 0)
    # Each of arb's comparisons is true only if it holds for all points of both balls.
    sign = 1 if error > 0 else -1 if error < 0 else 0
    if sign and 2 * abs(error) < abs(nextafter(guess, sign * inf) - guess) < inf:
        return complex(guess, sign)
    return complex(nan, 0)


_NEAREST_FLOATS = Memo(_nearest_float)  # A search over widths meets the same constants each time.
