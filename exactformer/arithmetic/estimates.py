"""Floating point without error bounds: quick second opinions, which never give a verdict."""

from collections.abc import Hashable, Sequence
from functools import partial
from math import erf
from typing import Any

import numpy as np
from flint import arb

from exactformer.arithmetic.base import Array, Orders, Value
from exactformer.arithmetic.hardware import HardwareFloats
from exactformer.arithmetic.rounded.formats import FLOAT32, FLOAT64, Format
from exactformer.arithmetic.scalar import FIELD, FUNCTIONS, ScalarArithmetic, elementwise, objects
from exactformer.reals.real import Real, from_ball


class NumpyFloats(HardwareFloats):
    """This machine's floats. There is no BLAS, which would break ties between equal keys."""

    encloses = False

    def __init__(self, dtype: str) -> None:
        self.name = f"numpy:{dtype}"
        self._dtype = np.dtype(dtype)
        self._format = {"float64": FLOAT64, "float32": FLOAT32}[dtype]

    def array(self, numbers: Sequence[Real]) -> Array:
        rounded = map(self._format.round, numbers)
        return np.array([x if isinstance(x, float) else x.fraction() for x in rounded], self._dtype)

    def erf(self, x: Array) -> Array:
        return elementwise(erf, x).astype(self._dtype)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        with np.errstate(all="ignore"):  # Overflow and NaN are results here, not accidents.
            result: Array = getattr(np, operation)(*arrays)
        return result


class MpmathFloats(ScalarArithmetic):
    """mpmath's floats. They have no exponent limit, so nothing is ever infinite or NaN."""

    encloses = False

    def __init__(self, bits: int) -> None:
        import mpmath

        self.name = f"mpmath:{bits}"
        self._format, self._context = Format(bits), mpmath.mp.clone()
        self._context.prec = bits
        functions = {x: getattr(self._context, x) for x in FUNCTIONS}
        self.operations = FIELD | functions | {"relu": partial(max, self._context.zero)}

    def array(self, numbers: Sequence[Real]) -> Array:
        rounded = [Real(self._format.round(number)).fraction() for number in numbers]
        return objects([self._context.mpf(x.numerator) / x.denominator for x in rounded])

    def value(self, element: Any) -> Value:
        negative, mantissa, exponent, _ = element._mpf_
        return from_ball(arb((int(-mantissa if negative else mantissa), int(exponent))))

    def key(self, element: Any) -> Hashable:
        return tuple(element._mpf_)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(lambda a, b: (a > b) - (a < b), x, y).astype(np.int8)
