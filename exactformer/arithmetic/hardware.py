"""The operations on arrays of this machine's floats that involve no rounding."""

from math import isfinite
from typing import Any

import numpy as np

from exactformer.arithmetic.base import UNORDERED, Arithmetic, Array, Orders, Value
from exactformer.reals.real import binary_value


class HardwareFloats(Arithmetic):
    def value(self, element: Any) -> Value:
        x = float(element)
        return binary_value(x) if isfinite(x) else x

    def relu(self, x: Array) -> Array:
        return np.maximum(x, 0)

    def compare(self, x: Array, y: Array) -> Orders:
        orders: Orders = (x > y).view(np.int8) - (x < y).view(np.int8)
        if np.isnan(x).any() or np.isnan(y).any():
            return np.where(np.isnan(x) | np.isnan(y), UNORDERED, orders)
        return orders

    def largest(self, x: Array) -> Array:
        top: Array = x.max(axis=-1, keepdims=True)
        return top
