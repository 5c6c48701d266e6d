"""Number formats as data, and the one definition of rounding to them."""

from dataclasses import dataclass
from math import inf, nan

from flint import arb, fmpq

from exactformer.arithmetic.base import Value
from exactformer.arithmetic.real import (
    MAX_BITS,
    Real,
    enclosures,
    from_rational,
    plain_rational,
    rational,
)
from exactformer.errors import Undecided


@dataclass(frozen=True)
class Format:
    """The numbers m · 2^e with integer m and e. A limit that is None does not apply."""

    precision: int | None
    """|m| < 2^precision."""
    quantum: int | None = None
    """e ≥ quantum."""
    largest: int | None = None
    """The largest finite number. Whatever rounds past it overflows."""
    overflows_to_nan: bool = False

    def round(self, x: Real) -> Value:
        """The nearest number of the format, and of two such the one with even m."""
        value = plain_rational(x)
        rounded = self._round_irrational(x) if value is None else self._round_rational(value)
        if self.largest is None or abs(rounded) <= self.largest:
            return from_rational(rounded)
        return nan if self.overflows_to_nan else inf if rounded > 0 else -inf

    def _round_rational(self, x: fmpq) -> fmpq:
        if not x:
            return x
        floors = [] if self.quantum is None else [self.quantum]
        if self.precision is not None:
            floors.append(binade(x) + 1 - self.precision)
        unit = fmpq(2) ** max(floors)
        return round(x / unit) * unit  # A half goes to the even neighbour.

    def _round_irrational(self, x: Real) -> fmpq:
        # Rounding is monotone, so a ball whose ends round alike rounds as one.
        for attempt, ball in enumerate(enclosures(x, (self.precision or 0) + 64)):
            if ball.is_finite():
                middle, radius = self._bounded(ball.mid()), self._bounded(ball.rad())
                low = self._round_rational(middle - radius)
                if low == self._round_rational(middle + radius):
                    return low
            if attempt == 0 and (value := rational(x)) is not None:
                return self._round_rational(value)
        raise Undecided(f"{x!r} is too near a midpoint to be rounded; raise --max-bits")

    def _bounded(self, point: arb) -> fmpq:
        if abs(point.man_exp()[1]) > MAX_BITS:
            raise Undecided(f"the exponent of {point.str(5)} is beyond ±{MAX_BITS:,}")
        return point.fmpq()


def binade(x: fmpq) -> int:
    """⌊log₂ |x|⌋, for x ≠ 0."""
    guess = x.p.bit_length() - x.q.bit_length()
    return guess if abs(x) >= fmpq(2) ** guess else guess - 1


def ieee(precision: int, max_exponent: int) -> Format:
    largest = (2**precision - 1) << (max_exponent + 1) >> precision
    return Format(precision, 2 - max_exponent - precision, largest)


FLOAT64 = ieee(53, 1023)
FLOAT32 = ieee(24, 127)
