"""The sign of a sum of terms, and the operations that need one."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial

from flint import arb, fmpq

from exactformer.budget import current_budget
from exactformer.errors import InputError, Undecided
from exactformer.reals import cyclotomic, exponentials
from exactformer.reals.machine import working_precision
from exactformer.reals.terms import (
    UNIT,
    Deferred,
    Terms,
    add,
    atom,
    constant,
    enclose,
    has_atoms,
    has_deferred,
    multiply,
    scale,
)

FIRST_BITS = 64
FRACTION_BITS = 512
NEARLY_EQUAL_BITS = 4096


def rational_value(x: Terms) -> fmpq | None:
    """x, if it can be shown to be rational."""
    if any(p for p, _, _, _ in x):
        return cyclotomic.rational_value(x)
    return x.get(UNIT, fmpq()) if x.keys() <= {UNIT} else None


def balls_around(x: Terms, bits: int = FIRST_BITS) -> Iterator[arb]:
    """At doubling precision, from `bits` until the budget is spent."""
    limit = current_budget().bits
    while bits < limit:
        yield enclose(x, bits)
        bits *= 2
    yield enclose(x, limit)


def known_sign(x: Terms) -> int | None:
    """−1, 0 or 1, or None if the budget of bits does not settle it."""
    for attempt, ball in enumerate(balls_around(x)):
        # These two are true only if they hold at every point of the ball.
        if ball > 0:
            return 1
        if ball < 0:
            return -1
        # No ball can show a zero. Algebra can, but it costs more than the first ball.
        if attempt == 0 and (value := rational_value(x)) is not None:
            return sign_of(value)
        if attempt == 2:
            if has_deferred(x):
                break
            if exponentials.is_zero(x):
                return 0
    return known_sign(expanded(x)) if has_deferred(x) else None


def expanded(x: Terms) -> Terms:
    """With its expression in place of each deferred number."""
    if not has_deferred(x):
        return x
    total: Terms = {}
    for (p, q, r, inner), c in x.items():
        factor = {(0, 1, 1, inner): fmpq(1)}
        if isinstance(inner, Deferred):
            factor = inner.expression()
        elif inner and inner.is_deferred:
            rebuild = _REBUILD.get(inner.function, partial(atom, inner.function))
            factor = rebuild(*map(expanded, inner.arguments))
        total = add(total, multiply({(p, q, r, None): c}, factor))
    return total


def may_be_a_fraction(x: Terms) -> bool:
    """Whether a narrow ball around x holds a fraction that is too short to be there by chance."""
    ball = enclose(x, 4 * FRACTION_BITS)
    if not ball.is_finite() or ball.contains(0):
        return True
    if abs(ball.mid().man_exp()[1]) > 16 * FRACTION_BITS:
        return False
    middle = ball.mid().fmpq()
    nearest = Fraction(int(middle.p), int(middle.q)).limit_denominator(1 << FRACTION_BITS)
    with working_precision(8 * FRACTION_BITS):
        return bool(ball.overlaps(arb(fmpq(*nearest.as_integer_ratio()))))


def sign(x: Terms) -> int:
    if (found := known_sign(x)) is None:
        raise too_near(enclose(x, FIRST_BITS).str(10), "0", x)
    return found


def sign_of(value: fmpq) -> int:
    return 1 if value.p > 0 else -1 if value else 0


def too_near(x: str, y: str, difference: Terms) -> Undecided:
    bits, difference = current_budget().bits, expanded(difference)
    is_tiny = abs(enclose(difference, bits)) < arb(2) ** -NEARLY_EQUAL_BITS
    if any(inner and inner.function == "ball" for _, _, _, inner in difference):
        advice = "one of them is known only by a ball"
    elif is_tiny and has_atoms(difference) and exponentials.is_zero(difference) is None:
        advice = "they may be equal for a reason that the checker does not see"
    else:
        advice = "raise --max-bits"
    return Undecided(
        f"{x} and {y} could not be told apart with {bits} bits, nor shown to be equal; {advice}"
    )


def quotient(top: Terms, bottom: Terms) -> Terms:
    if not bottom or (bottom.keys() != {UNIT} and sign(bottom) == 0):
        raise InputError("division by zero")
    basis, leading = next(iter(bottom.items()))
    if bottom.keys() == {UNIT}:
        return scale(top, 1 / leading)
    if basis in top and top == scale(bottom, top[basis] / leading):
        return constant(top[basis] / leading)
    return multiply(top, cyclotomic.inverse(bottom) or atom("inverse", bottom))


def positive_part(x: Terms) -> Terms:
    found = known_sign(x)
    if found is None:  # ReLU is continuous, so it has a value even where the sign stays open.
        return atom("relu", x)
    return x if found > 0 else {}


_REBUILD: dict[str, Callable[..., Terms]] = {
    "sum": lambda x: x,
    "product": multiply,
    "inverse": partial(quotient, constant(1)),
    "relu": positive_part,
}
