"""Intervals of float64s, and their outward rounding to a format.

An interval is one complex number, −lower + i · upper, so that NumPy moves its ends together and
both are rounded up. The two parts are called `below` and `above`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import expm1, inf, log1p

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.rounded.errorfree import CONSTANT_BITS, nearest_floats
from exactformer.arithmetic.rounded.formats import Format
from exactformer.arithmetic.rounded.grids import CARRIER_BITS, EXPONENT_FIELD
from exactformer.errors import Unbounded
from exactformer.reals.real import Real, enclose, from_rational, rational

MAX_BITS = 48
"""A wider format is bounded as if it had so many, which covers all that it does."""
MAX_EXPONENT = 300
"""Likewise for its range. So no product of two numbers leaves the normal range of float64."""
CARRIER_ERROR = 2.0**-48
"""32 roundings of float64. Each bound allows so much for the errors of computing the bound."""


def interval(below: Array, above: Array) -> Array:
    result = np.empty_like(below, dtype=np.complex128)
    result.real, result.imag = below, above
    return result


def negated(x: Array) -> Array:
    return interval(x.imag, x.real)


def magnitude(x: Array) -> Array:
    largest: Array = np.maximum(x.real, x.imag)
    return largest


def middle(x: Array) -> Array:
    centre: Array = (x.imag - x.real) * 0.5
    return centre


def radius(x: Array) -> Array:
    half: Array = (x.imag + x.real) * 0.5
    return half


def is_point(x: Array) -> Mask:
    point: Mask = x.real == -x.imag
    return point


def hull(x: Array, y: Array) -> Array:
    return interval(np.maximum(x.real, y.real), np.maximum(x.imag, y.imag))


def binade(x: Array) -> Array:
    """The largest power of 2 that is at most |x|."""
    powers: Array = (x.view(np.int64) & EXPONENT_FIELD).view(np.float64)
    return powers


def around(numbers: Sequence[Real]) -> Array:
    """Intervals that hold exact numbers. That of a float64 is a point."""
    nearest, signs = nearest_floats(numbers)
    ends = (np.where(s * signs > 0, np.nextafter(s * nearest, inf), s * nearest) for s in (-1, 1))
    result = interval(*ends)
    for place in np.flatnonzero(np.isnan(nearest)).tolist():
        result[place] = _around(numbers[place])
    return result


def _around(x: Real) -> complex:
    ball = enclose(x if (value := rational(x)) is None else from_rational(value), CONSTANT_BITS)
    if ball.is_exact() and ball == (point := float(ball)):
        return complex(-point, point)
    return complex(np.nextafter(-float(ball.lower()), inf), np.nextafter(float(ball.upper()), inf))


@dataclass(frozen=True)
class Grid:
    """The normal numbers of a format, and zero. A subnormal may be anything between its two."""

    name: str
    bits: int
    least: float
    largest: float

    @staticmethod
    def of(format: Format, *narrower: Format) -> "Grid":
        """With no more range than any of the others has."""
        bounded = [x for x in (format, *narrower) if x.largest is not None]
        lowest = max([-MAX_EXPONENT, *((x.quantum or 0) + x.bits_near_one - 1 for x in bounded)])
        largest = min([2**MAX_EXPONENT, *(x.largest or 0 for x in bounded)])
        bits = min(format.bits_near_one, MAX_BITS)
        return Grid(format.name, bits, 2.0 ** min(lowest, MAX_EXPONENT), float(largest))

    @cached_property
    def unit(self) -> float:
        """Bounds the relative error of a rounding in either direction."""
        return 2.0 ** (1 - self.bits) + CARRIER_ERROR

    def growth(self, roundings: int) -> float:
        return growth(self.unit, roundings)

    def outward(self, below: Array, above: Array, error: Array | float | None = None) -> Array:
        """Holds each number within `error` of the interval, and its neighbours in the format.

        So it holds that number however often it is rounded, to this format or to a wider one.
        """
        if error is not None:
            below, above = below + error, above + error
        result = interval(below, above)
        ends = result.ravel("K").view(np.float64)
        self.require(ends)
        bits, dropped = ends.view(np.int64), (1 << (CARRIER_BITS - self.bits)) - 1
        bits += ~(bits >> 63) & dropped  # A negative number is rounded up by losing its last bits.
        bits &= ~dropped
        small = np.abs(ends) < self.least
        small &= ends != 0
        if small.any():
            ends[small] = (ends[small] > 0) * self.least
        return result

    def rounded(self, x: Array, error: Array | float | None = None) -> Array:
        return self.outward(x.real, x.imag, error)

    def require(self, sizes: Array) -> None:
        if not sizes.max(initial=0) <= self.largest:
            limit = self.name if self.largest < 2.0**MAX_EXPONENT else f"2^{MAX_EXPONENT}"
            raise Unbounded(f"a number may overflow {limit}")


def growth(unit: float, count: int) -> float:
    """Bounds |p − 1|, where p has so many factors or divisors that are within `unit` of 1."""
    return expm1(min(-count * log1p(-unit), MAX_EXPONENT * 2)) * (1 + 2.0**-20)
