"""The smallest margin over a sweep. It is reported, and no verdict rests on it."""

from collections.abc import Sequence
from typing import Any

from flint import arb, fmpq

from exactformer.claims.conditions import Condition
from exactformer.claims.margins import BITS, Measured, smaller
from exactformer.reals.machine import working_precision
from exactformer.reals.real import Real, enclosures, from_ball, rational
from exactformer.verdicts.judges import Failure, Findings, Judge, Tag

KEPT_BITS = 160
"""A ball's last bits depend on what was computed before it. Rounded to these, they are gone."""


class MarginJudge(Judge[Tag]):
    """Judges as any other, and keeps the smallest margin."""

    def __init__(self) -> None:
        super().__init__()
        self._compared = 0
        self._least = Least()

    def _examine(self, tag: Tag, conditions: Sequence[Condition]) -> Failure[Tag] | None:
        if failure := super()._examine(tag, conditions):
            return failure
        for margin in (each.margin for each in conditions if isinstance(each, Measured)):
            self._least.include(margin)
            self._compared += 1
        return None

    def findings(self) -> Findings:
        return super().findings() | {"compared": self._compared, "margin": self._least.findings()}

    def absorb(self, findings: Findings) -> None:
        super().absorb(findings)
        self._compared += findings["compared"]
        self._least.absorb(findings["margin"])

    def summary(self) -> dict[str, Any]:
        least = self._least.value()
        margin = {} if least is None else {"smallest margin": least}
        return {"outputs compared": Real(self._compared), **margin}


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
