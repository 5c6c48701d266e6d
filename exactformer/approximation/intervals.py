"""Closed intervals with rational ends. Each result holds the value at every point of its operands.

A ball would not do: its ends are rounded outwards, so the root of one around [0, 1] is not real.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from flint import arb, fmpq, fmpz

from exactformer.reals.machine import working_precision

BITS = 128
"""Irrational and long ends are rounded outwards to multiples of 2^-BITS. None may pass 2^BITS."""
LONG = 2048
"""Ends stay exact up to this many bits, so that the thinnest ramp parts a core from a jump."""
ZERO, ONE = fmpq(0), fmpq(1)


class Interval(NamedTuple):
    low: fmpq
    high: fmpq


class Unbounded(Exception):
    """An operation may be undefined, or too large, somewhere on its operands."""


def point(x: fmpq) -> Interval:
    return Interval(x, x)


def hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals, strict=True)
    return Interval(min(lows), max(highs))


def around(ball: arb) -> Interval:
    """Only integers leave the ball: to write out a number such as e^(-10^12) would crash FLINT."""
    with working_precision(3 * BITS):
        unit = arb(2) ** BITS
        if not abs(ball) < unit:
            raise Unbounded(f"a value may pass 2^{BITS}")
        scaled = ball * unit
        low, high = scaled.lower().floor().lower(), scaled.upper().ceil().upper()
        return Interval(low.fmpq() / 2**BITS, high.fmpq() / 2**BITS)


def negate(x: Interval) -> Interval:
    return Interval(-x.high, -x.low)


def add(x: Interval, y: Interval) -> Interval:
    return _short(x.low + y.low, x.high + y.high)


def subtract(x: Interval, y: Interval) -> Interval:
    return _short(x.low - y.high, x.high - y.low)


def multiply(x: Interval, y: Interval) -> Interval:
    products = [a * b for a in x for b in y]
    return _short(min(products), max(products))


def divide(x: Interval, y: Interval) -> Interval:
    if y.low <= 0 <= y.high:
        raise Unbounded("a divisor may be 0")
    return multiply(x, Interval(1 / y.high, 1 / y.low))


def power(base: Interval, exponent: Interval) -> Interval:
    if exponent.low == exponent.high and exponent.low.q == 1:
        return _integer_power(base, exponent.low.p)
    if base.low < 0 or (base.low == 0 and exponent.low <= 0):
        raise Unbounded("the base of a power may not be positive")
    # The power is monotone in each of the two, so its extremes are at the corners.
    corners = [(x, y) for x in base for y in exponent]
    return hull(_at(pow, x, y) if x else point(ZERO) for x, y in corners)


def absolute(x: Interval) -> Interval:
    return Interval(max(x.low, -x.high, ZERO), max(-x.low, x.high))


def minimum(x: Interval, y: Interval) -> Interval:
    return Interval(min(x.low, y.low), min(x.high, y.high))


def maximum(x: Interval, y: Interval) -> Interval:
    return Interval(max(x.low, y.low), max(x.high, y.high))


def step(x: Interval) -> Interval:
    return Interval(*(ONE if end >= 0 else ZERO for end in x))


def floor(x: Interval) -> Interval:
    return Interval(fmpq(x.low.floor()), fmpq(x.high.floor()))


def sqrt(x: Interval) -> Interval:
    if x.low < 0:
        raise Unbounded("the argument of sqrt may be negative")
    return increasing(arb.sqrt, x)


def ln(x: Interval) -> Interval:
    if x.low <= 0:
        raise Unbounded("the argument of ln may not be positive")
    return increasing(arb.log, x)


def increasing(function: Callable[[arb], arb], x: Interval) -> Interval:
    return Interval(_at(function, x.low).low, _at(function, x.high).high)


def wave(function: Callable[[arb], arb], other: Callable[[arb], arb], x: Interval) -> Interval:
    """Either of sin and cos is monotone where the other has no zero."""
    with working_precision(BITS):
        ball = arb(x.low).union(arb(x.high))
        turns = other(ball).contains(0)
        low, high = around(function(ball)) if turns else hull(_at(function, end) for end in x)
    return Interval(max(low, -ONE), min(high, ONE))


def _at(function: Callable[..., arb], *arguments: fmpq) -> Interval:
    with working_precision(BITS):
        return around(function(*map(arb, arguments)))


def _integer_power(base: Interval, count: fmpz) -> Interval:
    if count < 0:
        return _integer_power(divide(point(ONE), base), -count)
    result = point(ONE)
    for digit in bin(int(count))[2:]:
        result = multiply(size := absolute(result), size)
        if digit == "1":
            result = multiply(result, base)
    return result


def _short(low: fmpq, high: fmpq) -> Interval:
    length, unit = max(low.height_bits(), high.height_bits()), 1 << BITS
    if length > BITS and max(-low, high) >= unit:
        raise Unbounded(f"a value may pass 2^{BITS}")
    if length <= LONG:
        return Interval(low, high)
    return Interval(fmpq((low * unit).floor(), unit), fmpq((high * unit).ceil(), unit))
