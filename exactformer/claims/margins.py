"""By how much conditions hold. A margin is reported, and no verdict rests on it."""

from dataclasses import dataclass
from typing import Any

from flint import arb, fmpq

from exactformer.arithmetic.machine import working_precision
from exactformer.arithmetic.real import (
    Real,
    enclose,
    enclosures,
    from_ball,
    plain_rational,
    rational,
)
from exactformer.claims.conditions import Condition

BITS = 192
KEPT_BITS = 160
"""A ball's last bits depend on what was computed before it. Rounded to these, they are gone."""


@dataclass(frozen=True, eq=False)
class Measured(Condition):
    margin: Real | None
    """Negative if the condition fails. None if there is no such number."""


def smaller(x: Real, y: Real) -> Real:
    """min(x, y), or a ball around it. The minimum is continuous, so a near tie needs no ruling."""
    p, q = plain_rational(x), plain_rational(y)
    if p is not None and q is not None:
        return x if p <= q else y
    a, b = enclose(x, BITS), enclose(y, BITS)
    with working_precision(BITS):
        return x if a <= b else y if b <= a else from_ball(a.min(b))


class Least:
    """The least of many margins. It does not depend on their order, or on how they are grouped."""

    def __init__(self) -> None:
        self._known = True
        """False from the first margin that is missing: the least of the others is not it."""
        self._rational: fmpq | None = None
        self._ends: tuple[arb, arb] | None = None
        """The least lower end, and the least upper end, of balls around the irrational margins."""

    def include(self, margin: Real | None) -> None:
        if margin is None or not self._known:
            self._known = False
        elif (exact := rational(margin)) is not None:
            self._rational = exact if self._rational is None else min(self._rational, exact)
        else:
            for ball in enclosures(margin, BITS):
                if self._ends and ball > self._ends[1]:
                    return
                if ball.rel_accuracy_bits() > KEPT_BITS + 16:
                    break
            self._known = ball.is_finite()
            with working_precision(BITS):
                self._include_ends(ball.lower(), ball.upper())

    def _include_ends(self, low: arb, high: arb) -> None:
        lowest, least_high = self._ends or (low, high)
        self._ends = min(lowest, low), min(least_high, high)  # They are exact, and so ordered.

    def findings(self) -> dict[str, Any] | None:
        if not self._known:
            return None
        return {
            "rational": None if self._rational is None else str(self._rational),
            "ends": list(map(_nearest, self._ends or ())),
        }

    def absorb(self, findings: dict[str, Any] | None) -> None:
        if findings is None:
            self._known = False
            return
        if findings["rational"] is not None:
            self.include(Real(fmpq(findings["rational"])))
        if findings["ends"]:
            with working_precision(BITS):
                self._include_ends(*(arb(tuple(end)) for end in findings["ends"]))

    def value(self) -> Real | None:
        exact = None if self._rational is None else Real(self._rational)
        if not self._known or self._ends is None:
            return exact if self._known else None
        with working_precision(BITS):
            low, high = (end * arb(1, 2.0 ** (1 - KEPT_BITS)) for end in self._ends)
            ball = from_ball(low.union(high))  # That allows for the rounding of the ends.
        return ball if exact is None else smaller(exact, ball)


def _nearest(x: arb) -> tuple[int, int]:
    """(m, e), where m · 2^e is x rounded to KEPT_BITS bits."""
    mantissa, exponent = map(int, x.man_exp())
    excess = max(0, mantissa.bit_length() - KEPT_BITS)
    return (mantissa + (1 << excess >> 1)) >> excess, exponent + excess
