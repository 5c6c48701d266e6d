"""Exact real numbers: the weights of every model, and the values that claims talk about."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import replace
from fractions import Fraction
from functools import cache, lru_cache
from numbers import Integral, Rational
from typing import Any

import numpy as np
from flint import arb, fmpq, fmpz

from exactformer.budget import current_budget, spending
from exactformer.errors import InputError, Undecided, brief
from exactformer.reals import digits, functions, printing, symbols
from exactformer.reals import terms as sums
from exactformer.reals.from_sympy import Evaluator
from exactformer.reals.machine import require_unflushed
from exactformer.reals.signs import (
    FIRST_BITS,
    balls_around,
    expanded,
    known_sign,
    may_be_a_fraction,
    positive_part,
    quotient,
    rational_value,
    sign_of,
    too_near,
)
from exactformer.reals.syntax import Formula
from exactformer.reals.terms import MAX_BITS, UNIT, Terms
from exactformer.reals.work import Meter

fraction_hash: ContextVar[Callable[[fmpq], int] | None] = ContextVar("hash", default=None)
"""SymPy hashes 1/2 unlike Python. A claim is tried with both, to see whether that matters to it."""


def _binary(operation: Callable[[Real, Real], Any]) -> Callable[[Real, Any], Any]:
    """Let an operator take any exact number, and leave other operands to their own type."""

    def method(self: Real, other: Any) -> Any:
        if type(other) is not Real:
            if not is_number(other):
                return NotImplemented
            other = Real(other)
        return operation(self, other)

    return method


class Real:
    """An exact real number, made from an int, a Fraction, a SymPy constant or a formula as text.

    It has + − × / ** and abs. A comparison is either right or raises `Undecided`. Floats are
    refused, since 0.1 is not 1/10. `float(x)` and `f"{x:.3f}"` round correctly.
    """

    __slots__ = ("_rational", "_terms")
    _rational: fmpq | None
    _terms: Terms | None
    _op_priority = 100.0  # SymPy leaves mixed operations to the operand that ranks higher.

    def __new__(cls, value: Any = 0) -> Real:
        if type(value) is Real:
            return value
        if type(value) in (int, fmpz, fmpq):
            return from_rational(fmpq(value))
        if isinstance(value, Rational) and not isinstance(value, bool):
            return from_rational(fmpq(int(value.numerator), int(value.denominator)))
        if isinstance(value, str):
            return value_at(Formula(value))
        if isinstance(value, symbols.StandIn):
            return Real(value.as_real())
        if hasattr(value, "free_symbols"):
            read = symbols.meaning.get() if value.free_symbols else None
            return Real(read(value)) if read else value_of(value, {})
        if is_number(value):
            raise InputError(f"{value!r} is a float; write it exactly, as in Fraction(1, 10)")
        raise InputError(f"expected a number, not {brief(value)}")

    def fraction(self) -> Fraction:
        """The number as a Fraction. It must be rational."""
        value = rational(applied(expanded, self))
        if value is None:
            raise InputError(f"{brief(self)} is not known to be rational")
        return Fraction(int(value.p), int(value.q))

    def sqrt(self) -> Real:
        return applied(functions.sqrt, self)

    def exp(self) -> Real:
        return applied(functions.exp, self)

    def ln(self) -> Real:
        return applied(functions.ln, self)

    __add__ = __radd__ = _binary(lambda x, y: add(x, y))
    __sub__ = _binary(lambda x, y: add(x, -y))
    __rsub__ = _binary(lambda x, y: add(y, -x))
    __mul__ = __rmul__ = _binary(lambda x, y: multiply(x, y))
    __truediv__ = _binary(lambda x, y: divide(x, y))
    __rtruediv__ = _binary(lambda x, y: divide(y, x))
    __pow__ = _binary(lambda x, y: applied(functions.power, x, y))
    __rpow__ = _binary(lambda x, y: applied(functions.power, y, x))
    __lt__ = _binary(lambda x, y: compare(x, y) < 0)
    __le__ = _binary(lambda x, y: compare(x, y) <= 0)
    __gt__ = _binary(lambda x, y: compare(x, y) > 0)
    __ge__ = _binary(lambda x, y: compare(x, y) >= 0)

    def __eq__(self, other: Any) -> bool:
        if type(other) is Real or is_number(other):
            return compare(self, Real(other)) == 0
        # Python's own answer would be False, whatever the number.
        if isinstance(other, bool | np.bool_):
            raise InputError(f"{brief(self)} and {other} are of different kinds; write 0 or 1")
        if isinstance(other, str) and spelled(other) is not None:
            raise string_for_number(self, other)
        return NotImplemented

    def __neg__(self) -> Real:
        return multiply(self, MINUS_ONE)

    def __pos__(self) -> Real:
        return self

    def __abs__(self) -> Real:
        return add(relu(self), relu(-self))

    def __bool__(self) -> bool:
        return compare(self, ZERO) != 0

    def __hash__(self) -> int:
        value = rational(self)
        if value is None:  # Equal irrationals can have different forms.
            raise TypeError("only rational numbers are hashable; compare others with xf.eq")
        other_hash = fraction_hash.get() if value.q != 1 else None
        return other_hash(value) if other_hash else hash(value)

    def __float__(self) -> float:
        return digits.nearest_float(terms_of(self))

    def __format__(self, specification: str) -> str:
        return digits.formatted(terms_of(simplest(self)), specification)

    def __floor__(self) -> int:  # Or math.floor would go through the float.
        return applied(functions.floor, self).fraction().numerator

    def __ceil__(self) -> int:
        return -(-self).__floor__()

    def _sympy_(self) -> Any:
        """SymPy too would go through the float."""
        import sympy

        if rational(self) is None:
            raise sympy.SympifyError(self)
        return sympy.Rational(*self.fraction().as_integer_ratio())

    def __deepcopy__(self, memo: Any) -> Real:
        return self

    def __reduce__(self) -> tuple[type[Real], tuple[str]]:
        return Real, (formula(self),)

    def __repr__(self) -> str:
        return printing.readable(terms_of(simplest(self)))


def string_for_number(left: Any, right: Any) -> InputError:
    return InputError(
        f"{brief(left)} is compared with {brief(right)}, and a string is a label here; "
        "for a number, write xf.Real(…)"
    )


def is_number(value: object) -> bool:
    """Whether `value` is meant as a number. Floats are, so that they get a proper refusal."""
    if isinstance(value, Real | Integral | fmpz | fmpq):
        return not isinstance(value, bool)
    return hasattr(value, "as_integer_ratio") or hasattr(value, "as_coeff_Add")


def from_rational(value: fmpq) -> Real:
    if value.height_bits() > 4 * MAX_BITS:
        raise Undecided(f"a number has grown past {4 * MAX_BITS:,} bits, which is the limit")
    number = object.__new__(Real)
    number._rational, number._terms = value, None
    return number


def binary_value(x: float | np.floating[Any]) -> Real:
    """For a float that was computed and not typed, and so means just what it is."""
    if not x:
        require_unflushed(x)
    try:
        return from_rational(fmpq(*x.as_integer_ratio()))
    except (OverflowError, ValueError):
        raise InputError(f"{x} is not a real number") from None


def from_terms(terms: Terms) -> Real:
    if not terms:
        return ZERO
    if len(terms) == 1 and UNIT in terms:
        return from_rational(terms[UNIT])
    number = object.__new__(Real)
    number._rational, number._terms = None, terms
    return number


def from_ball(ball: arb) -> Real:
    """The number that a ball stands for: no comparison that the ball leaves open is decided."""
    if ball.is_exact() and ball.is_finite() and abs(ball.man_exp()[1]) < MAX_BITS:
        return from_rational(ball.fmpq())
    return from_terms(sums.somewhere_in(ball))


ZERO, ONE, MINUS_ONE = (from_rational(fmpq(value)) for value in (0, 1, -1))


def terms_of(x: Real) -> Terms:
    if x._terms is not None:
        return x._terms
    return {UNIT: x._rational} if x._rational else {}


def plain_rational(x: Real) -> fmpq | None:
    """x, if it is written as a rational. This costs nothing; `rational` looks harder."""
    return x._rational


def rational(x: Real) -> fmpq | None:
    """x, if it can be shown to be rational."""
    if x._terms is None:
        return x._rational
    is_worth_it = is_deferred(x) and may_be_a_fraction(x._terms)
    return rational_value(expanded(x._terms) if is_worth_it else x._terms)


def is_deferred(x: Real) -> bool:
    return x._terms is not None and sums.has_deferred(x._terms)


def deferred(ball: arb, bits: int, refine: Callable[[int], arb], exact: Callable[[], Real]) -> Real:
    """`ball` serves at up to `bits` of precision, and `refine` at more."""
    atom = sums.Deferred(ball, bits, refine, cache(lambda: expanded(terms_of(exact()))))
    return from_terms({(0, 1, 1, atom): fmpq(1)})


def key(x: Real) -> Hashable:
    """Numbers with equal keys are equal. Equal numbers may have different keys."""
    value = x._rational
    return sums.key(terms_of(x)) if value is None else (value.p, value.q)


def is_plain_zero(x: Real) -> bool:
    return x._terms is None and not x._rational


def add(x: Real, y: Real) -> Real:
    if x._rational is not None and y._rational is not None:
        return from_rational(x._rational + y._rational)
    if is_plain_zero(x) or is_plain_zero(y):
        return y if is_plain_zero(x) else x
    return from_terms(sums.add(terms_of(x), terms_of(y)))


def multiply(x: Real, y: Real) -> Real:
    if x._rational is None or y._rational is None:
        return from_terms(sums.multiply(terms_of(x), terms_of(y)))
    return from_rational(x._rational * y._rational)


def divide(x: Real, y: Real) -> Real:
    if x._rational is not None and y._rational:
        return from_rational(x._rational / y._rational)
    return applied(quotient, x, y)


def relu(x: Real) -> Real:
    if x._rational is not None:
        return x if x._rational > 0 else ZERO
    return applied(positive_part, x)


def applied(function: Callable[..., Terms], *numbers: Real) -> Real:
    return from_terms(function(*map(terms_of, numbers)))


def circle(k: Any, n: Any) -> tuple[Real, Real]:
    """The k-th of n points on the unit circle, (cos 2πk/n, sin 2πk/n)."""
    p, q = (Real(k) / Real(n)).fraction().as_integer_ratio()
    return from_terms(sums.cosine(p, q)), from_terms(sums.cosine(4 * p - q, 4 * q))


def value_of(expression: Any, values: Mapping[str, Any]) -> Real:
    """A SymPy expression, at values that are given by name."""
    return from_terms(Evaluator(values, lambda value: terms_of(Real(value)))(expression))


def value_at(formula: Formula, meter: Meter | None = None, **variables: int) -> Real:
    return from_terms(formula.terms(meter, **variables))


@lru_cache(maxsize=4096)
def spelled(text: str) -> Real | None:
    """The number that the text spells, if it spells one."""
    try:
        return Real(text)
    except InputError:
        return None


def formula(x: Real) -> str:
    return printing.full_text(expanded(terms_of(x)))


def enclose(x: Real, bits: int) -> arb:
    return sums.enclose(terms_of(x), bits)


def enclosures(x: Real, bits: int = FIRST_BITS) -> Iterator[arb]:
    return balls_around(terms_of(x), bits)


def try_sign(x: Real) -> int | None:
    """−1, 0 or 1, or None if the budget of bits does not settle it."""
    return known_sign(terms_of(x)) if x._rational is None else sign_of(x._rational)


def try_compare(x: Real, y: Real) -> int | None:
    if x is y:
        return 0
    if x._rational is not None and y._rational is not None:
        return sign_of(x._rational - y._rational)
    return try_sign(add(x, -y))


def surely_differ(x: Real, y: Real) -> bool:
    """By a first look, which makes no deferred number's expression."""
    difference = add(x, -y)
    if is_deferred(difference):
        return not enclose(difference, FIRST_BITS).contains(0)
    with spending(replace(current_budget(), bits=4 * FIRST_BITS)):
        return bool(try_sign(difference))


def simplest(x: Real) -> Real:
    value = rational(x) if is_deferred(x) else None
    return x if value is None else from_rational(value)


def compare(x: Real, y: Real) -> int:
    if (order := try_compare(x, y)) is None:
        raise too_near(repr(x), repr(y), terms_of(x - y))
    return order
