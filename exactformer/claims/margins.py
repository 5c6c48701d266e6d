"""By how much conditions hold. A margin is reported, and no verdict rests on it."""

from dataclasses import dataclass

from exactformer.claims.conditions import Condition
from exactformer.reals.machine import working_precision
from exactformer.reals.real import (
    Real,
    enclose,
    from_ball,
    is_deferred,
    plain_rational,
)
from exactformer.reals.signs import FIRST_BITS

BITS = 192


@dataclass(frozen=True, eq=False)
class Measured(Condition):
    margin: Real | None
    """Negative if the condition fails. None if there is no such number."""


def at_hand(x: Real) -> Real:
    """No margin is worth a further pass, so a deferred number is left as the ball that it has."""
    return from_ball(enclose(x, FIRST_BITS)) if is_deferred(x) else x


def smaller(x: Real, y: Real) -> Real:
    """min(x, y), or a ball around it. The minimum is continuous, so a near tie needs no ruling."""
    p, q = plain_rational(x), plain_rational(y)
    if p is not None and q is not None:
        return x if p <= q else y
    x, y = at_hand(x), at_hand(y)
    a, b = enclose(x, BITS), enclose(y, BITS)
    with working_precision(BITS):
        return x if a <= b else y if b <= a else from_ball(a.min(b))
