"""The sign of a sum of terms, and the operations that need one."""

from collections.abc import Iterator

from flint import arb, fmpq

from exactformer.budget import current_budget
from exactformer.errors import InputError, Undecided
from exactformer.reals import cyclotomic
from exactformer.reals.terms import UNIT, Terms, atom, constant, enclose, multiply, scale

FIRST_BITS = 64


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
    return None


def sign(x: Terms) -> int:
    if (found := known_sign(x)) is None:
        raise too_near(enclose(x, FIRST_BITS).str(10), "0")
    return found


def sign_of(value: fmpq) -> int:
    return 1 if value.p > 0 else -1 if value else 0


def too_near(x: str, y: str) -> Undecided:
    return Undecided(
        f"{x} and {y} could not be told apart with {current_budget().bits} bits, "
        "nor shown to be equal; raise --max-bits"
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
