"""The two arithmetics that speak of the network over the real numbers."""

from collections.abc import Callable, Hashable, Sequence
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np
from flint import arb

from exactformer.arithmetic import functions, real
from exactformer.arithmetic.base import EQUAL, GREATER, LESS, UNKNOWN, Array, Orders, Value
from exactformer.arithmetic.machine import working_precision
from exactformer.arithmetic.real import Real
from exactformer.arithmetic.scalar import ScalarArithmetic, elementwise, objects


class Exact(ScalarArithmetic):
    name = "exact"
    kind = "real"

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects(numbers)

    def value(self, element: Real) -> Value:
        return element

    def key(self, element: Real) -> Hashable:
        return real.key(element)

    def add(self, x: Array, y: Array) -> Array:
        return elementwise(real.add, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return elementwise(sub, x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return elementwise(real.multiply, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return elementwise(real.divide, x, y)

    def exp(self, x: Array) -> Array:
        return elementwise(functions.exp, x)

    def sqrt(self, x: Array) -> Array:
        return elementwise(functions.sqrt, x)

    def erf(self, x: Array) -> Array:
        return elementwise(functions.erf, x)

    def tanh(self, x: Array) -> Array:
        return elementwise(functions.tanh, x)

    def relu(self, x: Array) -> Array:
        return elementwise(real.relu, x)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(_compare_exactly, x, y).astype(np.int8)


def _compare_exactly(x: Real, y: Real) -> int:
    order = real.try_compare(x, y)
    return UNKNOWN if order is None else order


class Balls(ScalarArithmetic):
    """Each element is a ball that holds the true value. One object stands for one true value."""

    kind = "real"

    def __init__(self, bits: int) -> None:
        self.name = f"ball:{bits}"
        self.bits = bits

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects([real.enclose(number, self.bits) for number in numbers])

    def value(self, element: arb) -> Value:
        return real.from_ball(element)

    def key(self, element: arb) -> Hashable:
        # Two balls with the same centre and radius may hold different true values.
        return element.man_exp() if element.is_exact() and element.is_finite() else id(element)

    def add(self, x: Array, y: Array) -> Array:
        return self._apply(add, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return self._apply(lambda a, b: arb(0) if a is b else a - b, x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return self._apply(mul, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return self._apply(truediv, x, y)

    def exp(self, x: Array) -> Array:
        return self._apply(arb.exp, x)

    def sqrt(self, x: Array) -> Array:
        return self._apply(arb.sqrt, x)

    def erf(self, x: Array) -> Array:
        return self._apply(arb.erf, x)

    def tanh(self, x: Array) -> Array:
        return self._apply(arb.tanh, x)

    def relu(self, x: Array) -> Array:
        return self._apply(lambda a: a if a > 0 else a.max(arb(0)), x)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(_compare_balls, x, y).astype(np.int8)

    def _apply(self, function: Callable[..., Any], *arrays: Array) -> Array:
        with working_precision(self.bits):
            return elementwise(function, *arrays)


def _compare_balls(x: arb, y: arb) -> int:
    # Each of arb's comparisons is true only if it holds for all points of both balls.
    if x is y or x == y:
        return EQUAL
    return LESS if x < y else GREATER if x > y else UNKNOWN


EXACT = Exact()
