"""Floating point without error bounds: quick second opinions, which never give a verdict."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from math import erf
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np
from flint import arb

from exactformer.arithmetic.base import Array, Orders, Value
from exactformer.arithmetic.formats import FLOAT32, FLOAT64, Format
from exactformer.arithmetic.hardware import HardwareFloats
from exactformer.arithmetic.real import Real, from_ball
from exactformer.arithmetic.scalar import ScalarArithmetic, elementwise, objects


class NumpyFloats(HardwareFloats):
    """This machine's floats. There is no BLAS, which would break ties between equal keys."""

    kind = "estimate"

    def __init__(self, dtype: str) -> None:
        self.name = f"numpy:{dtype}"
        self._dtype = np.dtype(dtype)
        self._format = {"float64": FLOAT64, "float32": FLOAT32}[dtype]

    def array(self, numbers: Sequence[Real]) -> Array:
        rounded = map(self._format.round, numbers)
        return np.array([x if isinstance(x, float) else x.fraction() for x in rounded], self._dtype)

    def add(self, x: Array, y: Array) -> Array:
        return _quietly(np.add, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return _quietly(np.subtract, x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return _quietly(np.multiply, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return _quietly(np.divide, x, y)

    def exp(self, x: Array) -> Array:
        return _quietly(np.exp, x)

    def sqrt(self, x: Array) -> Array:
        return _quietly(np.sqrt, x)

    def erf(self, x: Array) -> Array:
        return elementwise(erf, x).astype(self._dtype)

    def tanh(self, x: Array) -> Array:
        return _quietly(np.tanh, x)


def _quietly(function: np.ufunc, *arrays: Array) -> Array:
    with np.errstate(all="ignore"):  # Overflow and NaN are results here, not accidents.
        result: Array = function(*arrays)
    return result


class MpmathFloats(ScalarArithmetic):
    """mpmath's floats. They have no exponent limit, so nothing is ever infinite or NaN."""

    kind = "estimate"

    def __init__(self, bits: int) -> None:
        self.name = f"mpmath:{bits}"
        self._format = Format(bits)

    @cached_property
    def _context(self) -> Any:
        import mpmath

        context = mpmath.mp.clone()
        context.prec = self._format.precision
        return context

    def array(self, numbers: Sequence[Real]) -> Array:
        rounded = [Real(self._format.round(number)).fraction() for number in numbers]
        return objects([self._context.mpf(x.numerator) / x.denominator for x in rounded])

    def value(self, element: Any) -> Value:
        negative, mantissa, exponent, _ = element._mpf_
        return from_ball(arb((int(-mantissa if negative else mantissa), int(exponent))))

    def key(self, element: Any) -> Hashable:
        return tuple(element._mpf_)

    def add(self, x: Array, y: Array) -> Array:
        return elementwise(add, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return elementwise(sub, x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return elementwise(mul, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return elementwise(truediv, x, y)

    def exp(self, x: Array) -> Array:
        return elementwise(self._context.exp, x)

    def sqrt(self, x: Array) -> Array:
        return elementwise(self._context.sqrt, x)

    def erf(self, x: Array) -> Array:
        return elementwise(self._context.erf, x)

    def tanh(self, x: Array) -> Array:
        return elementwise(self._context.tanh, x)

    def relu(self, x: Array) -> Array:
        return elementwise(lambda a: max(a, self._context.zero), x)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(lambda a, b: (a > b) - (a < b), x, y).astype(np.int8)
