"""The arithmetic `any-order`. Each interval holds what any kernel has there, at any use of it.

Its ends are numbers of the format, so it holds a value that is kept wider as well as one that is
rounded. It is a point only if every operation that leads to it is exact. Equal intervals need not
hold equal numbers.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from exactformer.arithmetic import sigmoids
from exactformer.arithmetic.any_order.intervals import (
    CARRIER_ERROR,
    Grid,
    around,
    binade,
    growth,
    interval,
    is_point,
    magnitude,
    middle,
    negated,
    radius,
)
from exactformer.arithmetic.any_order.premises import Premises
from exactformer.arithmetic.base import UNKNOWN, Arithmetic, Array, Orders, Value
from exactformer.arithmetic.exponential import LIMIT, exp
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.errors import Unbounded, Undecided
from exactformer.reals.machine import floats_are_ieee, working_precision
from exactformer.reals.real import Real, from_ball

LEAST_SHARP_BITS = 8
_HALF_A_FLOAT = 26
"""Numbers of so many bits have an exact product in float64."""


class AnyOrder(Arithmetic):
    models = "roundings"
    rounds_angles = True

    def __init__(self, premises: Premises, *, is_sharp: bool = True) -> None:
        """`is_sharp` asks for affine forms between one attention and the next."""
        self.premises, rounding = premises, premises.rounding
        self.name, self.rounding_model = premises.name, premises.description
        self.grid = Grid.of(rounding.format, rounding.accumulator)
        self.sums = Grid.of(rounding.accumulator)
        self.operands = Grid.of(premises.operands) if premises.operands else None
        self.function_error = premises.function_error
        self.is_sharp = is_sharp and self.grid.bits >= LEAST_SHARP_BITS
        self.batch_size = 1 << (13 if self.is_sharp else 17)

    @cached_property
    def rougher(self) -> Arithmetic | None:
        return AnyOrder(self.premises, is_sharp=False) if self.is_sharp else None

    @cached_property
    def evaluations(self) -> Sequence[Arithmetic]:
        from exactformer.arithmetic.rounded.carried import Rounded  # gmpy2 is slow to import.

        return list(map(Rounded, self.premises.examples))

    @cached_property
    def inner(self) -> "AnyOrder":
        rounding = self.premises.rounding
        if rounding.inner is None:
            return self
        return AnyOrder(replace(self.premises, rounding=rounding.inside))

    def to_inner(self, x: Array) -> Array:
        outer, inner = self.grid, self.inner.grid
        holds = inner.least <= outer.least and inner.largest >= outer.largest
        return x if holds else inner.rounded(x)

    def from_inner(self, x: Array) -> Array:
        return x if self.inner is self else self.grid.rounded(x)

    def widen(self, x: Array) -> Array:
        return self.operands.rounded(x) if self.operands else x

    def array(self, numbers: Sequence[Real]) -> Array:
        if not floats_are_ieee():
            raise Undecided("this process has changed how floats round, so they give no bounds")
        return self.grid.rounded(around(numbers))

    def value(self, element: Any) -> Value:
        with working_precision(64):
            lower, upper = arb(-element.real), arb(element.imag)
            return from_ball(upper if lower == upper else lower.union(upper))

    def compare(self, x: Array, y: Array) -> Orders:
        less, greater = x.imag < -y.real, y.imag < -x.real
        known = less | greater | (is_point(x) & is_point(y))
        return np.where(known, greater.view(np.int8) - less.view(np.int8), np.int8(UNKNOWN))

    def largest(self, x: Array) -> Array:
        return interval(x.real.min(axis=-1, keepdims=True), x.imag.max(axis=-1, keepdims=True))

    def relu(self, x: Array) -> Array:
        return interval(np.minimum(x.real, 0), np.maximum(x.imag, 0))

    def add(self, x: Array, y: Array) -> Array:
        """Each term may first be cut, either way, to the last place of the larger."""
        unit = binade(np.maximum(np.maximum(magnitude(x), magnitude(y)), self.grid.least))
        unit *= 2.0 ** (1 - self.sums.bits)
        ends = ((x.real, y.real), (x.imag, y.imag))
        return self.grid.outward(*((np.ceil(a / unit) + np.ceil(b / unit)) * unit for a, b in ends))

    def subtract(self, x: Array, y: Array) -> Array:
        return self.add(x, negated(y))

    def multiply(self, x: Array, y: Array) -> Array:
        alike, unlike = (x.real * y.real, x.imag * y.imag), (x.real * y.imag, x.imag * y.real)
        below = np.maximum(np.maximum(*unlike), -np.minimum(*alike))
        above = np.maximum(np.maximum(*alike), -np.minimum(*unlike))
        if self.grid.bits <= _HALF_A_FLOAT:
            return self.grid.outward(below, above)
        is_exact = significant_bits(x) + significant_bits(y) <= 2 * _HALF_A_FLOAT
        error = np.where(is_exact, 0, CARRIER_ERROR)
        return self.grid.outward(below + error * np.abs(below), above + error * np.abs(above))

    def divide(self, x: Array, y: Array) -> Array:
        """By the rounded reciprocal, which holds the quotient too."""
        if ((y.real >= 0) & (y.imag >= 0)).any():
            raise Unbounded("a divisor may be 0")
        below, above = (
            np.where(binade(end) == np.abs(end), -1 / end, np.nextafter(-1 / end, np.inf))
            for end in (y.imag, y.real)
        )
        return self.multiply(x, self.grid.outward(below, above))

    def exp(self, x: Array) -> Array:
        """It may take x · log₂ e, with that constant and the product rounded."""
        drift, error = self.grid.growth(2), growth(self.function_error, 1)
        lower, upper = -x.real - drift * np.abs(x.real), x.imag + drift * np.abs(x.imag)
        lower, upper = clipped_exp(lower) / (1 + error), clipped_exp(upper) * (1 + error)
        small = 2 * self.grid.least
        return self.grid.outward(np.where(lower < small, 0, -lower), np.maximum(upper, small))

    def sqrt(self, x: Array) -> Array:
        if (x.real > 0).any():
            raise Unbounded("a number under a root may be negative")
        factor = 1 + growth(self.premises.root_error, 1)
        return self.grid.outward(-np.sqrt(-x.real) / factor, np.sqrt(x.imag) * factor)

    def log(self, x: Array) -> Array:
        if (x.real >= 0).any():
            raise Unbounded("a number under a logarithm may not be positive")
        lower, upper = (FLOAT_BALLS.log(end + 0j) for end in (-x.real, x.imag))
        ends = interval(lower.imag - lower.real, upper.real + upper.imag)
        return self.grid.rounded(ends, self.function_error * (1 + magnitude(ends)))

    def _apply(self, operation: str, *arrays: Array) -> Array:
        (x,) = arrays
        if operation in ("erf", "tanh"):  # Both are odd, and increase.
            below, above = (sigmoids.evaluate(operation, end) for end in (x.real, x.imag))
            return self.grid.outward(below, above, self.function_error)
        if operation not in ("sin", "cos"):
            return super()._apply(operation, x)
        reach = radius(x) + CARRIER_ERROR * magnitude(x)
        ball = getattr(FLOAT_BALLS, operation)(interval(middle(x), reach))
        below, above = (np.minimum(side * ball.real + ball.imag, 1) for side in (-1, 1))
        return self.grid.outward(below, above, self.function_error)


def clipped_exp(x: Array) -> Array:
    """e^±255 stands for all beyond it. That is far outside every grid."""
    return exp(np.clip(x, 1 - LIMIT, LIMIT - 1))


def last_place(x: Array) -> Array:
    """The largest power of 2 that divides x, or 0 for 0."""
    size = np.abs(x)
    bits = size.view(np.int64)
    lowered = (bits & (bits - 1)).view(np.float64)  # Without its lowest bit.
    place: Array = np.where(binade(size) == size, size, size - lowered)
    return place


def significant_bits(x: Array) -> Array:
    """Of the longer end."""
    lengths = (np.frexp(end)[1] - np.frexp(last_place(end))[1] + 1 for end in (x.real, x.imag))
    longer: Array = np.maximum(*lengths)
    return longer
