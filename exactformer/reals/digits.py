"""Exact numbers as Python's floats and as formatted digits, each rounded once."""

import re
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, ROUND_05UP, Context, Decimal, localcontext
from typing import TypeVar

from flint import arb, fmpq

from exactformer.errors import Undecided
from exactformer.reals.machine import working_precision
from exactformer.reals.printing import readable, short_text
from exactformer.reals.signs import FRACTION_BITS, balls_around, expanded, rational_value
from exactformer.reals.terms import MAX_BITS, Terms, has_deferred

T = TypeVar("T")
_SPECIFICATION = re.compile(r"(.*?)(?:\.([0-9]+))?([eEfFgG%]?)", re.DOTALL)


def nearest_float(x: Terms) -> float:
    return _rounded(x, lambda value: int(value.p) / int(value.q))


def formatted(x: Terms, specification: str) -> str:
    parts = _SPECIFICATION.fullmatch(specification)
    assert parts is not None
    layout, places, style = parts.groups()
    if not (places or style):
        return format(readable(x), layout)

    def text(value: fmpq) -> str:
        whole_digits = max(0, value.p.bit_length() - value.q.bit_length()) // 3
        # Rounding to 05UP with digits to spare cannot change a later rounding.
        exact = Context(int(places or 6) + whole_digits + 8, ROUND_05UP, MIN_EMIN, MAX_EMAX)
        number = exact.divide(Decimal(int(value.p)), Decimal(int(value.q)))
        with localcontext(Context()):
            digits = format(number, f"{layout}.{places or 6}{style or 'g'}")
        return re.sub(r"(?<=[eE][-+])(?=[0-9]\b)", "0", digits)  # As a float's exponent has it.

    return _rounded(x, text)


def _rounded(x: Terms, rounding: Callable[[fmpq], T]) -> T:
    """Rounding is monotone, so a ball whose ends round alike rounds as one."""
    if (value := rational_value(x)) is not None:
        return rounding(value)
    for ball in balls_around(x):
        if ball.is_finite():
            with working_precision(ball.bits() + 64):
                low, high = (rounding(_as_rational(end)) for end in (ball.lower(), ball.upper()))
            if low == high:
                return high
        if has_deferred(x) and ball.rad() < 2.0**-FRACTION_BITS:
            return _rounded(expanded(x), rounding)
    raise Undecided(f"{short_text(x)} is too near a midpoint to be rounded; raise --max-bits")


def _as_rational(point: arb) -> fmpq:
    if abs(point.man_exp()[1]) > MAX_BITS:
        raise Undecided(f"the exponent of {point.str(5)} is beyond ±{MAX_BITS:,}")
    return point.fmpq()
