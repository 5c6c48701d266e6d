"""Balls with a float64 midpoint and radius: rigorous, at the speed of NumPy, but blind to ties.

A ball is one complex number, midpoint + i · radius, so that NumPy moves the two together. All that
is assumed of the machine is that + − × / and √ are rounded to nearest, with a relative error of at
most U. A result that overflows has an infinite or NaN radius, and then every comparison is unknown.
NumPy warns of those, so callers silence it.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from exactformer.arithmetic import exponential, sigmoids
from exactformer.arithmetic.base import UNKNOWN, Arithmetic, Array, Orders, Value
from exactformer.reals.machine import working_precision
from exactformer.reals.memo import Memo
from exactformer.reals.real import Real, enclose, from_ball, plain_rational

U = 2.0**-53
SLACK = 1 + 16 * U
"""Covers the roundings, a dozen at most, in the formula for a radius."""
FLOOR = 2.0**-360
"""Added to each radius. It covers all underflow, and keeps radii out of the slow subnormals."""


def ball(midpoint: Array, spread: Array, error: float = U) -> Array:
    """The ball for a result that the operands' radii move by at most `spread`.

    Its midpoint was computed with a relative `error`.
    """
    radius = np.abs(midpoint)
    radius *= error
    radius += spread
    radius *= SLACK
    result = np.empty_like(midpoint, dtype=np.complex128)
    result.real = midpoint
    np.add(radius, FLOOR, out=result.imag)
    return result


def sum_error(terms: int) -> float:
    """Bounds the error of a dot product, in any order, relative to the sum of its terms' sizes."""
    return (terms + 2) * U * (1 + 2.0**-20)  # γ_n of Higham's Lemma 3.1, as n < 2^26.


def matrix_product(x: Array, y: Array) -> Array:
    """x @ y. BLAS may add and fuse in any order, and the bound allows for that."""
    error = sum_error(x.shape[-1])
    left, right = np.ascontiguousarray(x.real), np.ascontiguousarray(y.real)
    size = np.abs(left)
    spread = (size * error + x.imag) @ (np.abs(right) + y.imag) + size @ y.imag.copy()
    return ball(left @ right, spread * (1 + 2 * error))


def dot_products(x: Array, y: Array) -> Array:
    """Along the last axis."""
    error, dot = sum_error(x.shape[-1]), partial(np.einsum, "...k,...k->...")
    size = np.abs(x.real)
    spread = dot(size * error + x.imag, np.abs(y.real) + y.imag) + dot(size, y.imag)
    return ball(dot(x.real, y.real), spread * (1 + 2 * error))


class FloatBalls(Arithmetic):
    name = "float64 balls"
    batch_size = 1 << 19
    divides_last = True

    def array(self, numbers: Sequence[Real]) -> Array:
        rationals = list(map(plain_rational, numbers))
        if any(x is None or x.height_bits() > 1000 for x in rationals):
            return np.array(_ENCLOSED.of(numbers), dtype=np.complex128)
        # Python rounds a quotient of integers correctly.
        midpoints = np.array([int(x.p) / int(x.q) for x in rationals if x is not None])
        return ball(midpoints, np.zeros_like(midpoints))

    def value(self, element: Any) -> Value:
        return from_ball(arb(element.real, element.imag))

    def add(self, x: Array, y: Array) -> Array:
        return ball(x.real + y.real, x.imag + y.imag)

    def subtract(self, x: Array, y: Array) -> Array:
        return ball(x.real - y.real, x.imag + y.imag)

    def multiply(self, x: Array, y: Array) -> Array:
        spread = np.abs(x.real) * y.imag + x.imag * (np.abs(y.real) + y.imag)
        return ball(x.real * y.real, spread)

    def divide(self, x: Array, y: Array) -> Array:
        quotient, least = x.real / y.real, np.abs(y.real) - y.imag
        spread = (x.imag + (np.abs(quotient) + FLOOR) * y.imag) / least
        return ball(quotient, np.where(least > 0, spread, np.inf))

    def exp(self, x: Array) -> Array:
        # e^−255 is below the floor. And e^r − 1 ≤ r + r² for a radius r ≤ 1.
        negligible = x.real + x.imag < 1 - exponential.LIMIT
        usable = ~negligible & (x.real < exponential.LIMIT) & (x.imag <= 1)
        power = exponential.exp(np.where(usable, x.real, 0)) * usable
        growth = x.imag * (1 + x.imag) * (1 + 2 * exponential.RELATIVE_ERROR)
        spread = np.where(usable, power * growth, np.where(negligible, 0, np.inf))
        return ball(power, spread, 2 * exponential.RELATIVE_ERROR)

    def sqrt(self, x: Array) -> Array:
        root = np.sqrt(x.real)  # |√t − √m| = |t − m| / (√t + √m).
        return ball(root, np.where(x.real > x.imag, x.imag / root, np.inf))

    def log(self, x: Array) -> Array:
        least = x.real - x.imag
        return _at_midpoints(arb.log, x, np.where(least > 0, x.imag / least, np.inf))

    def sin(self, x: Array) -> Array:
        return _at_midpoints(arb.sin, x, x.imag)

    def cos(self, x: Array) -> Array:
        return _at_midpoints(arb.cos, x, x.imag)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        (x,) = arrays  # The slope of erf is below 1.13, and that of tanh at most 1.
        return ball(sigmoids.evaluate(operation, x.real), 1.13 * x.imag + sigmoids.ABSOLUTE_ERROR)

    def relu(self, x: Array) -> Array:
        # Below 0 the result is between 0 and the ball's upper end.
        reach = np.maximum(np.minimum(x.real, 0) + x.imag, 0)
        return ball(np.maximum(x.real, 0), reach, 0)

    def largest(self, x: Array) -> Array:
        return np.take_along_axis(x, x.real.argmax(axis=-1, keepdims=True), axis=-1)

    def compare(self, x: Array, y: Array) -> Orders:
        difference = x.real - y.real
        apart = np.abs(difference) > (x.imag + y.imag) * SLACK
        return np.where(apart, np.sign(difference), UNKNOWN).astype(np.int8)


def _at_midpoints(function: Callable[[arb], arb], x: Array, spread: Array) -> Array:
    """For the rarer functions, whose error NumPy does not state either."""
    distinct, places = np.unique(x.real, return_inverse=True)
    with working_precision(64):
        values = np.array([around(function(arb(each))) for each in distinct.tolist()])
    found = values[places].reshape(x.shape)
    return ball(found.real, found.imag + spread)


def around(exact: arb) -> complex:
    midpoint = float(exact.mid())
    radius = float((exact - arb(midpoint)).abs_upper())
    return complex(midpoint, radius * SLACK + FLOOR)


_ENCLOSED = Memo(lambda x: around(enclose(x, 128)))
FLOAT_BALLS = FloatBalls()
