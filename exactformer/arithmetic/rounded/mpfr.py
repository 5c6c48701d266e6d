"""The reference for rounded arithmetic: one call of MPFR for each operation, at any width."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import gmpy2
import numpy as np
from flint import fmpq

from exactformer.arithmetic.base import (
    EQUAL,
    GREATER,
    LESS,
    UNORDERED,
    Array,
    Orders,
    OutOfRange,
    Value,
)
from exactformer.arithmetic.rounded.formats import Format
from exactformer.arithmetic.rounded.rounding import RoundedArithmetic, Rounding
from exactformer.arithmetic.scalar import elementwise, objects
from exactformer.errors import InputError, Undecided
from exactformer.reals.memo import Memo
from exactformer.reals.real import Real, from_rational, plain_rational
from exactformer.reals.terms import MAX_BITS

FIRST_INTEGER_BITS = 64
_NAMES = {"subtract": "sub", "multiply": "mul", "round": "plus"}

_DEFAULT = gmpy2.context()  # Passed wherever gmpy2 would use the one that the user may have set.
with gmpy2.context():
    _ZERO, _NAN = gmpy2.mpfr(0), gmpy2.nan()
    _DIVIDES_IN_CONTEXT = gmpy2.context(precision=80).div(_ZERO + 1, _ZERO + 3).precision == 80


class Mpfr(RoundedArithmetic):
    def __init__(self, rounding: Rounding) -> None:
        if not _DIVIDES_IN_CONTEXT:
            raise InputError(
                f"gmpy2 {gmpy2.version()} rounds every quotient to 53 bits; install gmpy2>=2.3"
            )
        super().__init__(rounding)
        format = self.format
        self._constants = Memo(lambda number: _exactly(format.round(number)))

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects(self._constants.of(numbers))

    def value(self, element: Any) -> Value:
        if not gmpy2.is_finite(element):
            return float(element)
        return from_rational(fmpq(*map(int, element.as_integer_ratio())))

    def divide(self, x: Array, y: Array) -> Array:
        return self._apply("div", x, _each(lambda a: a or _ZERO, y))  # −0 is 0.

    def relu(self, x: Array) -> Array:
        return _each(lambda a: _ZERO if a < _ZERO else a, x)

    def compare(self, x: Array, y: Array) -> Orders:
        return _each(_compare, x, y).astype(np.int8)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        format, operation = self.format, _NAMES.get(operation, operation)
        try:
            if format.precision is None:
                return _each(partial(_in_fixed_point, format.quantum or 0, operation), *arrays)
            result = _each(getattr(_floating_point(format), operation), *arrays)
        except (gmpy2.OverflowResultError, gmpy2.UnderflowResultError):
            raise Undecided(f"under {self.name} an exponent is beyond ±{MAX_BITS:,}") from None
        if self.saturates_at is not None:
            top, bottom = _exactly(self.saturates_at), _exactly(-self.saturates_at)
            return _each(lambda a: top if a > top else bottom if a < bottom else a, result)
        if format.overflows_to_nan and (largest := float(format.largest or 0)):
            return _each(lambda a: a if -largest <= a <= largest else _NAN, result)
        return result


def from_floats(floats: Array) -> Array:
    return objects([gmpy2.mpfr(x, 53, _DEFAULT) for x in floats.tolist()])


def to_floats(elements: Array) -> Array:
    """The same numbers as float64s, if they all are such."""
    with gmpy2.context():
        floats = [float(x) for x in elements]
        if any(x != y and not gmpy2.is_nan(x) for x, y in zip(elements, floats, strict=True)):
            raise OutOfRange
    return np.array(floats, dtype=np.float64)


@cache
def _floating_point(format: Format) -> Any:
    # MPFR's significands lie in [1/2, 1), so its exponents are one above IEEE's.
    if format.quantum is None or format.max_exponent is None:
        limits = {"emin": -MAX_BITS, "emax": MAX_BITS}
        return gmpy2.context(
            precision=format.precision, trap_underflow=True, trap_overflow=True, **limits
        )
    limits = {"emin": format.quantum + 1, "emax": format.max_exponent + 1}
    return gmpy2.context(precision=format.precision, subnormalize=True, **limits)


@cache
def _fixed_point(quantum: int, integer_bits: int) -> Any:
    """A float format so precise that its spacing is 2^quantum right up to where it overflows."""
    return gmpy2.context(
        precision=integer_bits - quantum,
        emin=quantum + 1,
        emax=integer_bits,
        subnormalize=True,
        trap_overflow=True,
    )


def _in_fixed_point(quantum: int, operation: str, *operands: Any) -> Any:
    integer_bits = FIRST_INTEGER_BITS
    while True:
        try:
            return getattr(_fixed_point(quantum, integer_bits), operation)(*operands)
        except gmpy2.OverflowResultError:
            if integer_bits >= MAX_BITS:
                raise
            integer_bits *= 2


def _exactly(value: Value) -> Any:
    """A number whose denominator is a power of 2, or ∞ or NaN, with all the bits that it needs."""
    if isinstance(value, float):
        return gmpy2.mpfr(value, 2, _DEFAULT)
    number: Any = plain_rational(value)
    ratio = gmpy2.mpq(int(number.p), int(number.q))
    return gmpy2.mpfr(ratio, max(2, number.p.bit_length()), _DEFAULT)


def _compare(x: Any, y: Any) -> int:
    return LESS if x < y else GREATER if x > y else EQUAL if x == y else UNORDERED


def _each(function: Callable[..., Any], *arrays: Array) -> Array:
    with gmpy2.context():  # The user's own may trap a comparison with NaN.
        results = elementwise(function, *arrays)
    return np.asarray(results, dtype=object)  # An array even with no axes.
