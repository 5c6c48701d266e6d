"""Exact arithmetic on FLINT's bare rationals, for numbers so varied that a table gains nothing."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpz

from exactformer.arithmetic.base import Arithmetic, Array, Orders, OutOfRange, Value
from exactformer.arithmetic.scalar import elementwise, objects
from exactformer.reals.real import Real, from_rational, plain_rational
from exactformer.reals.terms import MAX_BITS


class OnlyRational(Arithmetic):
    """Exact for as long as all numbers are rational. Its elements have Python's + and −."""

    name = "exact"

    def add(self, x: Array, y: Array) -> Array:
        total: Array = x + y
        return total

    def subtract(self, x: Array, y: Array) -> Array:
        difference: Array = x - y
        return difference

    def _apply(self, operation: str, *arrays: Array) -> Array:
        raise OutOfRange


class Rationals(OnlyRational):
    def array(self, numbers: Sequence[Real]) -> Array:
        return objects(list(map(as_rational, numbers)))

    def value(self, element: fmpq) -> Value:
        return from_rational(element)

    def multiply(self, x: Array, y: Array) -> Array:
        product: Array = x * y
        require_small(max(map(fmpq.height_bits, product.flat), default=0))
        return product

    def relu(self, x: Array) -> Array:
        positive = map(fmpz().__lt__, map(fmpq.numer, x.flat))  # Fractions are slow to compare.
        return np.where(np.fromiter(positive, bool).reshape(x.shape), x, objects([fmpq()]))

    def compare(self, x: Array, y: Array) -> Orders:
        differences = elementwise(fmpq.numer, x - y)
        orders: Orders = (differences > 0).view(np.int8) - (differences < 0).view(np.int8)
        return orders


def as_rational(number: Real) -> fmpq:
    if (value := plain_rational(number)) is None:
        raise OutOfRange
    return value


def require_small(bits: int) -> None:
    """Numbers that keep growing are left to `Real`, which knows when to stop."""
    if bits > MAX_BITS:
        raise OutOfRange


RATIONALS = Rationals()
