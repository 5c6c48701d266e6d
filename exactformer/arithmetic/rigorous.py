"""The two arithmetics that speak of the network over the real numbers."""

from collections.abc import Hashable, Sequence
from functools import partial

import numpy as np
from flint import arb

from exactformer.arithmetic.base import EQUAL, GREATER, LESS, UNKNOWN, Array, Orders, Value
from exactformer.arithmetic.scalar import FIELD, FUNCTIONS, ScalarArithmetic, elementwise, objects
from exactformer.reals import functions, real
from exactformer.reals.machine import working_precision
from exactformer.reals.real import Real, applied


class Exact(ScalarArithmetic):
    name = "exact"
    operations = FIELD | {
        name: getattr(real, name) for name in ("add", "multiply", "divide", "relu")
    }
    operations |= {
        x: partial(applied, getattr(functions, "ln" if x == "log" else x)) for x in FUNCTIONS
    }

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects(numbers)

    def value(self, element: Real) -> Value:
        return element

    def key(self, element: Real) -> Hashable:
        return real.key(element)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(_compare_exactly, x, y).astype(np.int8)


def _compare_exactly(x: Real, y: Real) -> int:
    order = real.try_compare(x, y)
    return UNKNOWN if order is None else order


class Balls(ScalarArithmetic):
    """Each element is a ball that holds the true value. One object stands for one true value."""

    operations = FIELD | {name: getattr(arb, name) for name in FUNCTIONS}
    operations |= {"subtract": lambda x, y: arb(0) if x is y else x - y}
    operations |= {"relu": lambda x: x if x > 0 else x.max(arb(0))}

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

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(_compare_balls, x, y).astype(np.int8)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        with working_precision(self.bits):
            return super()._apply(operation, *arrays)


def _compare_balls(x: arb, y: arb) -> int:
    # Each of arb's comparisons is true only if it holds for all points of both balls.
    if x is y or x == y:
        return EQUAL
    return LESS if x < y else GREATER if x > y else UNKNOWN


EXACT = Exact()
