"""Number formats as data, and the one definition of rounding to them."""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from math import inf, nan

from flint import arb, fmpq, fmpz

from exactformer.arithmetic.base import Value
from exactformer.budget import current_budget
from exactformer.errors import Undecided
from exactformer.reals.machine import working_precision
from exactformer.reals.real import Real, enclose, from_rational, plain_rational, rational
from exactformer.reals.signs import FIRST_BITS
from exactformer.reals.terms import MAX_BITS


@dataclass(frozen=True)
class Format:
    """The numbers m · 2^e with integer m and e. A limit that is None does not apply."""

    precision: int | None
    """|m| < 2^precision."""
    quantum: int | None = None
    """e ≥ quantum."""
    largest: Fraction | None = None
    """The largest finite number. Whatever rounds past it overflows."""
    overflows_to_nan: bool = False
    saturates: bool = False
    """Whether an overflow gives ±largest. That is an option, and no part of the name."""

    @property
    def name(self) -> str:
        if self.saturates:
            return replace(self, saturates=False).name
        if self.largest is not None:
            names = [name for name, format in NAMED_FORMATS.items() if format == self]
            lowest = (self.quantum or 0) + self.bits_near_one - 1
            return names[0] if names else f"float:{self.precision}:{lowest}:{self.max_exponent}"
        return f"float:{self.precision}" if self.quantum is None else f"fixed:{-self.quantum}"

    @cached_property
    def max_exponent(self) -> int | None:
        """⌊log₂ largest⌋."""
        return None if self.largest is None else binade(self._largest)

    @cached_property
    def _largest(self) -> fmpq:
        return fmpq(*(self.largest or 0).as_integer_ratio())

    @property
    def bits_near_one(self) -> int:
        """The significant bits of the numbers between 1 and 2."""
        return self.precision or 1 - (self.quantum or 0)

    def holds(self, other: "Format") -> bool:
        """Whether each limit of this format is at least as generous as that of `other`."""
        return all(
            mine is None or (theirs is not None and sign * mine >= sign * theirs)
            for sign, mine, theirs in [
                (1, self.precision, other.precision),
                (-1, self.quantum, other.quantum),
                (1, self.largest, other.largest),
            ]
        )

    def round(self, x: Real) -> Value:
        """The nearest number of the format, and of two such the one with even m."""
        value = plain_rational(x)
        rounded = self._round_irrational(x) if value is None else self._round_rational(value)
        if self.largest is None or abs(rounded) <= self._largest:
            return from_rational(rounded)
        if self.saturates:
            return from_rational(self._largest if rounded > 0 else -self._largest)
        return nan if self.overflows_to_nan else inf if rounded > 0 else -inf

    def _round_rational(self, x: fmpq) -> fmpq:
        if not x:
            return x
        floors = [] if self.quantum is None else [self.quantum]
        if self.precision is not None:
            floors.append(binade(x) + 1 - self.precision)
        up, down = max(0, -max(floors)), max(0, *floors)
        unit = x.q << down
        count, rest = divmod(x.p << up, unit)
        if 2 * rest > unit or (2 * rest == unit and count % 2):
            count += 1
        return fmpq(count << down, fmpz(1) << up)

    def _round_irrational(self, x: Real) -> fmpq:
        guard = FIRST_BITS
        while (rounded := self._round_enclosure(x, self.bits_near_one + guard)) is None:
            # No ball can show that x is a midpoint. Algebra can.
            if guard == FIRST_BITS and (value := rational(x)) is not None:
                return self._round_rational(value)
            if guard >= current_budget().bits:
                raise Undecided(f"{x!r} is too near a midpoint to be rounded; raise --max-bits")
            guard *= 2
        return rounded

    def _round_enclosure(self, x: Real, bits: int) -> fmpq | None:
        """Rounding is monotone, so a ball whose ends round alike rounds as one."""
        ball = enclose(x, bits)
        if not ball.is_finite():
            return None
        with working_precision(bits):
            low, high = self._round_point(ball.lower()), self._round_point(ball.upper())
        return low if low == high else None

    def _round_point(self, point: arb) -> fmpq:
        """A point such as exp(−2^40) has too many digits to write out, so go by its size first."""
        mantissa, exponent = point.man_exp()
        size = exponent + mantissa.bit_length()  # 2^(size − 1) ≤ |point| < 2^size
        if not mantissa or (self.quantum is not None and size < self.quantum):
            return fmpq(0)
        if self.max_exponent is not None and size > self.max_exponent + 1:
            return (2 if mantissa > 0 else -2) * self._largest
        if abs(size) > MAX_BITS:
            raise Undecided(f"the exponent of {point.str(5)} is beyond ±{MAX_BITS:,}")
        return self._round_rational(point.fmpq())


def binade(x: fmpq) -> int:
    """⌊log₂ |x|⌋, for x ≠ 0."""
    top, bottom = abs(x.p), x.q
    guess = top.bit_length() - bottom.bit_length()
    return guess if top << max(0, -guess) >= bottom << max(0, guess) else guess - 1


def bounded(precision: int, min_exponent: int, max_exponent: int) -> Format:
    """Normal numbers from 2^min_exponent to below 2^(max_exponent + 1), and subnormals."""
    largest = (2**precision - 1) * Fraction(2) ** (max_exponent + 1 - precision)
    return Format(precision, min_exponent + 1 - precision, largest)


def ieee(precision: int, max_exponent: int) -> Format:
    return bounded(precision, 1 - max_exponent, max_exponent)


FLOAT64 = ieee(53, 1023)
FLOAT32 = ieee(24, 127)
NAMED_FORMATS = {
    "float64": FLOAT64,
    "float32": FLOAT32,
    "float16": ieee(11, 15),
    "bfloat16": ieee(8, 127),
    # It spends the top exponent on finite numbers, save for one NaN, and has no infinity.
    "e4m3": Format(4, -9, Fraction(448), overflows_to_nan=True),
    "e5m2": ieee(3, 15),
}
