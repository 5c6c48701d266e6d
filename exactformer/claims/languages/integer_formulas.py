"""SymPy formulas in integer symbols, as functions that are exact and quick."""

import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from math import ceil, floor, prod
from typing import Any

import sympy
from sympy.logic.boolalg import BooleanAtom

from exactformer.errors import InputError, brief

Values = Sequence[int]
MAX_POWER = 64

_RELATIONS = {
    sympy.Eq: operator.eq,
    sympy.Ne: operator.ne,
    sympy.Lt: operator.lt,
    sympy.Le: operator.le,
    sympy.Gt: operator.gt,
    sympy.Ge: operator.ge,
}
_CONNECTIVES: dict[type, Callable[..., bool]] = {
    sympy.And: lambda *x: all(x),
    sympy.Or: lambda *x: any(x),
    sympy.Not: operator.not_,
    sympy.Implies: operator.le,
    sympy.Xor: lambda *x: sum(x) % 2 == 1,
    sympy.Equivalent: lambda *x: len(set(x)) == 1,
}
_OPERATIONS: dict[type, Callable[..., Any]] = {
    sympy.Add: lambda *x: sum(x),
    sympy.Mul: lambda *x: prod(x),
    sympy.Abs: abs,
    sympy.Min: min,
    sympy.Max: max,
    sympy.floor: floor,
    sympy.ceiling: ceil,
}


def as_condition(x: Any, symbols: Sequence[Any]) -> Callable[[Values], bool]:
    if isinstance(x, BooleanAtom):
        truth = bool(x)
        return lambda values: truth
    if type(x) in _RELATIONS:
        return _applied(_RELATIONS[type(x)], [as_number(side, symbols) for side in x.args])
    if type(x) in _CONNECTIVES:
        return _applied(_CONNECTIVES[type(x)], [as_condition(part, symbols) for part in x.args])
    if isinstance(x, bool):
        raise InputError(f"a formula is Python's {x}; write Eq(a, b) for a == b, and & for and")
    raise InputError(f"expected a SymPy relation, not {brief(x)}")


def as_number(x: Any, symbols: Sequence[Any]) -> Callable[[Values], int | Fraction]:
    if isinstance(x, sympy.Rational):
        constant = int(x.p) if x.q == 1 else Fraction(int(x.p), int(x.q))
        return lambda values: constant
    if isinstance(x, sympy.Symbol):
        if x not in symbols:
            raise InputError(f"the symbol {x} is none of the registers {brief(list(symbols))}")
        return operator.itemgetter(symbols.index(x))
    if type(x) in _OPERATIONS:
        return _applied(_OPERATIONS[type(x)], [as_number(part, symbols) for part in x.args])
    if isinstance(x, sympy.Pow | sympy.Mod) and x.args[1].is_Integer and x.args[1] > 0:
        is_power = isinstance(x, sympy.Pow)
        if not is_power or x.exp <= MAX_POWER:
            parts = [as_number(part, symbols) for part in x.args]
            return _applied(operator.pow if is_power else operator.mod, parts)
    if isinstance(x, sympy.Float):
        raise InputError(f"{x} is a float; write it exactly, as in Rational(1, 10)")
    raise InputError(
        f"a reference cannot speak of {brief(x)}; it has +, *, Abs, Min, Max, floor, ceiling, "
        "and powers and remainders by a positive integer"
    )


def _applied(
    function: Callable[..., Any], parts: Sequence[Callable[[Values], Any]]
) -> Callable[[Values], Any]:
    return lambda values: function(*[part(values) for part in parts])
