"""How a formula in i, j and n repeats. That is read off its syntax, and never from its values."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import lcm

from exactformer.errors import InputError, Undecided
from exactformer.reals.real import ONE, ZERO, Real, formula, is_plain_zero, rational, value_at
from exactformer.reals.syntax import NEGATE, Formula, Parser

VARIABLES = ("i", "j", "n")
_UNARY = (NEGATE, "sqrt", "cos", "sin", "exp", "ln", "erf", "tanh", "floor", "abs")
_BINARY = ("+", "-", "*", "/", "^", "%", "min", "max", "==", "!=", "<", "<=", ">", ">=")
_LEVEL = (ZERO,) * len(VARIABLES)


@dataclass(frozen=True)
class Trend:
    """Adding `period` to a variable adds `period` times that variable's slope to the value."""

    period: int
    slopes: tuple[Real, ...]
    constant: Real | None = None
    """The value, if it has no variable."""

    @property
    def is_periodic(self) -> bool:
        return all(map(is_plain_zero, self.slopes))


class _NoTrend(Exception):
    pass


def trend_of(text: Formula) -> Trend | None:
    stack: list[Trend] = []
    try:
        for step in Parser(text.text, VARIABLES).whole():
            if step in VARIABLES:
                stack.append(Trend(1, tuple(ONE if x == step else ZERO for x in VARIABLES)))
            elif count := (step in _UNARY) + 2 * (step in _BINARY):
                stack[-count:] = [_applied(step, stack[-count:])]
            else:
                stack.append(Trend(1, _LEVEL, Real(step)))
    except (_NoTrend, InputError, Undecided):
        return None
    return stack.pop()


def mentions(text: Formula, variable: str) -> bool:
    return variable in Parser(text.text, VARIABLES).whole()


def _applied(operation: str, operands: Sequence[Trend]) -> Trend:
    x, y, period = operands[0], operands[-1], lcm(*(each.period for each in operands))
    if len(constants := [each.constant for each in operands if each.constant is not None]) == len(
        operands
    ):
        return Trend(1, _LEVEL, _value(operation, constants))
    if x.is_periodic and y.is_periodic:
        return Trend(period, _LEVEL)
    if operation in ("+", "-"):
        sign = 1 if operation == "+" else -1
        return Trend(period, tuple(a + sign * b for a, b in zip(x.slopes, y.slopes, strict=True)))
    if operation == NEGATE:
        return _scaled(x, -ONE)
    if operation == "*" and x.constant is not None:
        return _scaled(y, x.constant)
    if operation in ("*", "/") and y.constant is not None and y.constant != 0:
        return _scaled(x, y.constant if operation == "*" else 1 / y.constant)
    if operation == "floor":
        return Trend(_period_modulo(x, ONE), x.slopes)
    if operation == "%" and y.constant is not None and y.constant != 0:
        return Trend(_period_modulo(x, y.constant), _LEVEL)
    if operation in ("cos", "sin"):
        return Trend(_period_modulo(x, Real("2*pi")), _LEVEL)
    if operation == "^" and x.constant is not None and x.constant == -1:
        return Trend(_period_modulo(y, Real(2)), _LEVEL)
    raise _NoTrend


def _value(operation: str, constants: Sequence[Real]) -> Real:
    texts = [f"({formula(x)})" for x in constants]
    if operation.isalpha():
        return value_at(Formula(f"{operation}({', '.join(texts)})", VARIABLES))
    return (
        -constants[0]
        if operation == NEGATE
        else value_at(Formula(operation.join(texts), VARIABLES))
    )


def _scaled(x: Trend, factor: Real) -> Trend:
    return Trend(x.period, tuple(factor * slope for slope in x.slopes))


def _period_modulo(x: Trend, modulus: Real) -> int:
    """A multiple of its period over which it gains a multiple of the modulus."""
    turns = [rational(x.period * slope / modulus) for slope in x.slopes]
    if any(turn is None for turn in turns):
        raise _NoTrend
    return x.period * lcm(*(int(turn.q) for turn in turns if turn is not None))
