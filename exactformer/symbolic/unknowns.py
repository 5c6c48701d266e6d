"""What a builder is given in place of a number, when a theorem is about all such numbers."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, NoReturn

from exactformer.certificates.language import Formula, Term, is_integer, minus, negate, nodes
from exactformer.certificates.text import term_text
from exactformer.errors import InputError, brief
from exactformer.reals import real
from exactformer.reals.real import Real, is_number
from exactformer.reals.symbols import StandIn
from exactformer.sources import is_users_code
from exactformer.symbolic.arithmetic import as_real, as_term
from exactformer.symbolic.polynomial import polynomial
from exactformer.symbolic.scope import current_scope


def _operator(operation: Callable[[Term, Term], Term], flipped: bool, gives_int: bool) -> Any:
    def method(self: Unknown, other: Any) -> Any:
        if not (isinstance(other, Unknown) or is_number(other)):
            return NotImplemented
        x, y = self.term, term_for(other)
        are_ints = _is_int(self) and _is_int(other)
        x, y = (y, x) if flipped else (x, y)
        if are_ints and (operation is _quotient or (operation is _power and str(y)[0] == "-")):
            current_scope().refuse(
                "on numbers, a quotient of integers is a float; use Fraction(1) * k / n"
            )
        return Unknown(operation(x, y), is_fraction=not (are_ints or gives_int))

    return method


def _is_int(x: Any) -> bool:
    """Whether it is Python's int when the builder is given numbers."""
    return (
        not x.is_fraction and is_integer(x.term) if isinstance(x, Unknown) else isinstance(x, int)
    )


def _both_ways(operation: Callable[[Term, Term], Term], gives_int: bool = False) -> tuple[Any, Any]:
    return _operator(operation, False, gives_int), _operator(operation, True, gives_int)


def _quotient(x: Term, y: Term) -> Term:
    return ("*", x, y[1] if y[0] == "inverse" else _with_a_value(("inverse", y)))


def _power(x: Term, y: Term) -> Term:
    if not is_integer(y):
        raise InputError(f"an exponent must be an integer, unlike {term_text(y)}")
    if isinstance(y, str) and y[0] == "-":
        return ("^", _quotient("1", x), y[1:])
    return _with_a_value(("^", x, y))


def _floor(x: Term, y: Term) -> Term:
    ratio = simplified(_quotient(x, y))
    return ratio if is_integer(ratio) else current_scope().floor(ratio)


def indicator(formula: Formula) -> Term:
    return current_scope().chosen("int", formula, "1", "0")


class Unknown(StandIn):
    """It computes as a Fraction does, and a comparison gives 1 or 0. Python cannot branch on it."""

    _op_priority = 100.0  # SymPy leaves mixed operations to the operand that ranks higher.

    def __init__(self, term: Term, *, is_fraction: bool = False) -> None:
        self.term, self.is_fraction = simplified(term), is_fraction

    def __getattribute__(self, name: str) -> Any:
        # isinstance asks for this before it answers no, where on a number it may answer yes.
        if name == "__class__" and is_users_code(sys._getframe(1).f_code):
            current_scope().refuse("an unknown stands for a number, so do not ask for its type")
        return object.__getattribute__(self, name)

    __add__, __radd__ = _both_ways(lambda x, y: ("+", x, y))
    __sub__, __rsub__ = _both_ways(minus)
    __mul__, __rmul__ = _both_ways(lambda x, y: ("*", x, y))
    __truediv__, __rtruediv__ = _both_ways(_quotient)
    __floordiv__, __rfloordiv__ = _both_ways(_floor, gives_int=True)
    __mod__, __rmod__ = _both_ways(lambda x, y: minus(x, ("*", y, _floor(x, y))))
    __pow__, __rpow__ = _both_ways(_power)
    __lt__, __gt__ = _both_ways(lambda x, y: indicator(("<", x, y)), gives_int=True)
    __le__, __ge__ = _both_ways(lambda x, y: indicator(("<=", x, y)), gives_int=True)

    def __eq__(self, other: Any) -> Any:
        if not (isinstance(other, Unknown) or is_number(other)):
            raise InputError(f"an unknown is a number, and is compared with {brief(other)}")
        return Unknown(indicator(("=", self.term, term_for(other))))

    def __ne__(self, other: Any) -> Any:
        return 1 - (self == other)

    def __neg__(self) -> Unknown:
        return Unknown(("*", "-1", self.term), is_fraction=self.is_fraction)

    def __abs__(self) -> Unknown:
        return applied("abs", self)

    def __bool__(self) -> NoReturn:
        current_scope().refuse(
            "an unknown of the theorem has no one value, so Python cannot branch on it, count to "
            "it or look it up; use xf.Range, or a comparison as 1 or 0"
        )

    __index__ = __hash__ = __float__ = __str__ = __bool__

    def __repr__(self) -> str:
        return term_text(self.term)

    def as_real(self) -> Real:
        return as_real(self.term)


def simplified(term: Term) -> Term:
    return polynomial(term).term()


def term_for(number: Any) -> Term:
    if isinstance(number, Unknown):
        return number.term
    term = simplified(as_term(Real(number)))
    # What an unknown brought in was required then, and its range may have been closed since.
    for part in (x for x in nodes(term) if x not in current_scope().with_a_value):
        _with_a_value(part)
    return term


def integer_for(number: Any, what: str) -> Term:
    if not is_integer(term := term_for(number)):
        raise InputError(f"{what} must be an integer, unlike {brief(Unknown(term))}")
    return term


def applied(function: str, x: Any) -> Unknown:
    return Unknown(_with_a_value((function, term_for(x))))


def _with_a_value(term: Term) -> Term:
    """Require that its last operation is defined."""
    match term:
        case ("inverse", x):
            current_scope().require(negate(("=", x, "0")))
        case ("ln", x):
            current_scope().require(("<", "0", x))
        case ("sqrt", x) | ("^", _, x):
            current_scope().require(("<=", "0", x))
        case ("sum", *_):
            raise InputError("a network on an unknown number of rows cannot hold a Sum")
    current_scope().with_a_value.add(term)
    return term


def circle(k: Any, n: Any) -> tuple[Real, Real]:
    """The k-th of n points on the unit circle, (cos 2πk/n, sin 2πk/n). Far faster than SymPy."""
    if not (isinstance(k, Unknown) or isinstance(n, Unknown)):
        return real.circle(k, n)
    angle = 2 * Unknown(("pi",)) * k / n
    return Real(applied("cos", angle)), Real(applied("sin", angle))
