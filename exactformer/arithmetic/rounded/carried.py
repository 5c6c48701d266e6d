"""Rounded arithmetic on arrays of float64, bit for bit as the reference has it.

An operation is done in float64, and its result is rounded again. The format's midpoints are
float64s and rounding is monotone, so the first rounding cannot carry a result across a midpoint.
It can only land on one, and then the sign of its error says to which side the exact result lies.
"""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from math import inf, log2, nan
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, OutOfRange, Value
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.hardware import HardwareFloats
from exactformer.arithmetic.rounded import errorfree, grids
from exactformer.arithmetic.rounded.formats import FLOAT32, FLOAT64
from exactformer.arithmetic.rounded.grids import CARRIER_BITS
from exactformer.arithmetic.rounded.mpfr import Mpfr, from_floats, to_floats
from exactformer.arithmetic.rounded.rounding import RoundedArithmetic, Rounding
from exactformer.reals.machine import floats_are_ieee
from exactformer.reals.real import Real

INNOCUOUS_BITS = 25
"""If 2p + 2 ≤ 53, rounding a sum or product of p-bit numbers twice is as good as rounding once."""
SAFE = 2.0**400
"""Constants and factors lie within 1/SAFE and SAFE. So every number is a multiple of 2^−906, and
no result and no error term comes near float64's subnormals."""
CEILING = 2.0**900
FEW = 64
BLOCK = 1 << 15
"""Rounding makes several passes over an array, so it takes pieces that stay in the cache."""

# Until it has seen a large block freed, glibc gives each temporary array's pages back to the
# system, and faulting them in again doubles the time of an operation. This one is never touched.
np.empty(1 << 21)


def can_carry(rounding: Rounding) -> bool:
    if rounding.inner is not None and not can_carry(rounding.inside):
        return False
    if rounding.saturates and FLOAT64 in (rounding.format, rounding.accumulator):
        return False
    if rounding.format == FLOAT64:  # It has numbers that would overflow the error terms of others.
        return rounding.accumulator == FLOAT64
    top, bottom = rounding.format.max_exponent, rounding.format.quantum or 0
    if top is not None and max(top, -bottom) >= log2(SAFE):
        return False  # The numbers of a bounded format are taken to be safe without a test.
    return all(x.bits_near_one <= CARRIER_BITS for x in (rounding.format, rounding.accumulator))


class Rounded(Mpfr):
    """The reference, which hands a batch to float64 wherever that can carry it."""

    def accelerated(self) -> Arithmetic:
        return (floats_are_ieee() and self._carried) or self

    @cached_property
    def _carried(self) -> Arithmetic | None:
        return Carried(self.rounding) if can_carry(self.rounding) else None


class Carried(HardwareFloats, RoundedArithmetic):
    def __init__(self, rounding: Rounding) -> None:
        super().__init__(rounding)
        format = self.format
        self._native = format == FLOAT64
        self._quantum = format.quantum or 0
        self._innocuous = format.precision is not None and format.precision <= INNOCUOUS_BITS
        # Past 2^53 quanta, float64 is coarser than fixed point.
        fixed_limit = (2.0**CARRIER_BITS - 1) * 2.0**self._quantum
        self._limit = float(format.largest or (CEILING if format.precision else fixed_limit))

    @cached_property
    def _reference(self) -> Mpfr:
        return Mpfr(self.rounding)

    def array(self, numbers: Sequence[Real]) -> Array:
        nearest, signs = errorfree.nearest_floats(numbers)
        doubtful = np.flatnonzero(~_is_safe(nearest))
        nearest[doubtful] = 0
        result = _blockwise(lambda x, signs: self._rounded(x, lambda: signs), nearest, signs)
        if doubtful.size:
            result[doubtful] = self._carry(
                self._reference.array([numbers[i] for i in doubtful.tolist()])
            )
        return result

    def value(self, element: Any) -> Value:
        return (
            super().value(element) if isinstance(element, float) else self._reference.value(element)
        )

    def locally(
        self, compute: Callable[..., tuple[Array, Array]], *arrays: Array
    ) -> tuple[Array, Array]:
        try:
            return compute(self, *arrays)
        except OutOfRange:
            shown, result = compute(self._reference, *map(_uncarried, arrays))
            return shown, self._carry(result.ravel()).reshape(result.shape)

    def round(self, x: Array) -> Array:
        self._require_safe(x)
        return _blockwise(partial(self._rounded, error=None), x)

    def add(self, x: Array, y: Array) -> Array:
        def block(x: Array, y: Array) -> Array:
            total = x + y
            if self.format.precision is None:  # A sum in fixed point is exact.
                return self._limited(total, total)
            error = partial(errorfree.sum_error, x, y, total)
            return self._rounded(total, None if self._innocuous else error)

        return _blockwise(block, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return self.add(x, -y)

    def multiply(self, x: Array, y: Array) -> Array:
        self._require_safe(x, y)
        exact = self._multiplies_exactly(x, y)

        def block(x: Array, y: Array) -> Array:
            product = x * y
            error = partial(errorfree.product_error, x, y, product)
            return self._rounded(product, None if exact else error)

        return _blockwise(block, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        self._require_safe(x, y)

        def block(x: Array, y: Array) -> Array:
            quotient = x / (y + 0.0)  # −0 is 0.
            return self._rounded(quotient, partial(errorfree.quotient_error, x, y, quotient))

        return _blockwise(block, x, y)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        """A function such as exp. Rounding is monotone, so if the ends of a float ball around the
        result round alike, that is the answer. The rest is left to the reference."""
        distinct, places = np.unique(arrays[0], return_inverse=True)
        values, known = np.zeros_like(distinct), np.zeros(len(distinct), dtype=bool)
        if not self._native and len(distinct) > FEW:
            with np.errstate(all="ignore"):
                ball = getattr(FLOAT_BALLS, operation)(distinct + 0j)
                low, high = (ball.real + 2 * side * ball.imag for side in (-1, 1))
                usable = _is_safe(low) & _is_safe(high) & (np.abs(high) < self._limit / 2)
                values, upper = (self.round(np.where(usable, x, 0)) for x in (low, high))
            known = usable & (values == upper)
        values[~known] = self._carry(
            self._reference._apply(operation, from_floats(distinct[~known]))
        )
        result: Array = values[places].reshape(np.shape(arrays[0]))
        return result

    def _multiplies_exactly(self, x: Array, y: Array) -> bool:
        """Whether float64 is sure to hold every product."""
        if self.format.precision is not None:
            return 2 * self.format.precision <= CARRIER_BITS
        bound = float(np.abs(x).max(initial=0)) * float(np.abs(y).max(initial=0))
        return bool(bound < 2.0 ** (CARRIER_BITS + 2 * self._quantum))

    def _rounded(self, x: Array, error: Callable[[], Array] | None) -> Array:
        """Round x + error, of which x is the nearest float64. No `error` means it cannot matter."""
        if self._native:
            return x
        if self.format == FLOAT32 and error is None:
            return x.astype(np.float32).astype(np.float64)
        if error is not None and (midway := grids.is_midpoint(self.format, x)).any():
            lost = error()
            midway &= lost != 0
            x = grids.nudged(x, lost, midway) if midway.any() else x
        return self._limited(grids.nearest(self.format, x), x)

    def _limited(self, rounded: Array, x: Array) -> Array:
        """Deal with overflow, and with the places where x, which was rounded, is ∞ or NaN."""
        if -self._limit <= rounded.min(initial=0) and rounded.max(initial=0) <= self._limit:
            return rounded
        beyond = ~(np.abs(rounded) <= self._limit)
        if self.format.largest is None and (beyond & np.isfinite(x)).any():
            raise OutOfRange
        if self.format.saturates:
            return np.where(beyond, np.sign(x) * self._limit, rounded)
        return np.where(beyond, x * (nan if self.format.overflows_to_nan else inf), rounded)

    def _require_safe(self, *arrays: Array) -> None:
        # float64 needs no error terms, and the other bounded formats end well within the range.
        if self.format.largest is None and any(
            (np.isfinite(x) & ~_is_safe(x)).any() for x in arrays
        ):
            raise OutOfRange

    def _carry(self, elements: Array) -> Array:
        """Take over numbers from the reference."""
        floats = to_floats(elements)
        return self.round(floats)  # This changes nothing, but it tests the range.


@np.errstate(all="ignore")  # Overflow and NaN are results here, not accidents.
def _blockwise(function: Callable[..., Array], *arrays: Array) -> Array:
    """An elementwise function, applied to pieces along the first axis."""
    whole = np.broadcast(*arrays)
    if whole.size <= BLOCK or whole.shape[0] == 1:
        return function(*map(np.atleast_1d, arrays)).reshape(whole.shape)
    result, step = np.empty(whole.shape), max(1, BLOCK * whole.shape[0] // whole.size)
    for start in range(0, len(result), step):
        piece = slice(start, start + step)
        operands = [x[piece] if x.ndim == whole.ndim and len(x) > 1 else x for x in arrays]
        result[piece] = function(*operands)
    return result


def _uncarried(x: Array) -> Array:
    distinct, places = np.unique(x, return_inverse=True)
    elements: Array = from_floats(distinct)[places].reshape(x.shape)
    return elements


def _is_safe(x: Array) -> Array:
    size = np.abs(x)
    safe: Array = (size <= SAFE) & ((size >= 1 / SAFE) | (size == 0))
    return safe
