"""The exact value of a SymPy expression. Only its tree is read: SymPy decides nothing here."""

from collections.abc import Callable, Mapping
from functools import cache
from math import prod
from typing import Any

from flint import fmpq, fmpz

from exactformer.arithmetic import functions
from exactformer.arithmetic.real import ONE, ZERO, Real, from_rational, rational, terms_of
from exactformer.arithmetic.terms import has_atoms
from exactformer.errors import InputError, brief


def value_of(expression: Any, values: Mapping[str, Any]) -> Real:
    """`values` gives each symbol its number, and each indexed base its list or dict, by name."""
    import sympy

    if isinstance(expression, sympy.Rational):
        return from_rational(fmpq(expression.p, expression.q))
    if isinstance(expression, sympy.Float):
        raise InputError(f"{expression} is a float; write it exactly, as in Rational(1, 10)")
    if isinstance(expression, sympy.Idx):
        return Real(_integer(expression.label, values))
    if isinstance(expression, sympy.Symbol):
        return _as_assumed(expression, Real(_given(expression.name, values)))
    if isinstance(expression, sympy.Indexed):
        return _as_assumed(expression, _entry(expression, values))
    if isinstance(expression, sympy.Sum):
        return _sum(expression.function, expression.limits, values)
    if isinstance(expression, sympy.Mul):
        return _quotient(expression.args, values)
    operation = _operations().get(type(expression))
    if operation is None:
        raise InputError(f"{brief(expression)} cannot be evaluated as an exact real number")
    return Real(operation(*(value_of(argument, values) for argument in expression.args)))


@cache
def _operations() -> dict[type, Callable[..., Any]]:
    import sympy

    return {
        type(sympy.pi): lambda: functions.PI,
        type(sympy.E): lambda: functions.exp(ONE),
        sympy.Add: lambda *terms: sum(terms, ZERO),
        sympy.Pow: functions.power,
        sympy.Abs: abs,
        sympy.ceiling: lambda x: -functions.floor(-x),
        sympy.floor: functions.floor,
        sympy.Min: min,
        sympy.Max: max,
        sympy.cos: functions.cos,
        sympy.sin: functions.sin,
        sympy.tan: lambda x: functions.sin(x) / functions.cos(x),
        sympy.cot: lambda x: functions.cos(x) / functions.sin(x),
        sympy.erf: functions.erf,
        sympy.tanh: functions.tanh,
        sympy.exp: functions.exp,
        sympy.log: lambda x, base=None: functions.ln(x) / (1 if base is None else base.ln()),
        sympy.re: lambda x: x,
        sympy.conjugate: lambda x: x,
        sympy.im: lambda x: ZERO,
    }


def _quotient(factors: Any, values: Mapping[str, Any]) -> Real:
    """One division, since ln 8 / ln 2 is seen to be 3 while ln 8 · (1 / ln 2) is not."""
    below = [x for x in factors if x.is_Pow and x.exp == -1]
    top = prod((value_of(x, values) for x in factors if x not in below), start=ONE)
    return Real(top / prod((value_of(x.base, values) for x in below), start=ONE))


def _as_assumed(symbol: Any, x: Real) -> Real:
    """SymPy has already rewritten the formula by what its symbols assume, so that must be true."""
    tests: dict[str, Callable[[], bool]] = {
        "positive": lambda: x > 0,
        "negative": lambda: x < 0,
        "zero": lambda: x == 0,
        "integer": lambda: _is_integer(x),
        "even": lambda: _is_integer(x / 2),
        "odd": lambda: _is_integer((x + 1) / 2),
        "prime": lambda: _is_integer(x) and x > 1 and bool(fmpz(int(x.fraction())).is_prime()),
        "composite": lambda: _is_integer(x) and x > 1 and not tests["prime"](),
        "rational": lambda: _is_rational(x),
        "algebraic": lambda: _is_algebraic(x),
        "real": lambda: True,
    }
    for name, test in tests.items():
        assumed = getattr(symbol, f"is_{name}")
        if assumed is not None and assumed != test():
            raise InputError(
                f"{symbol} is declared {'' if assumed else 'not '}{name}, but is {x!r}"
            )
    return x


def _is_integer(x: Real) -> bool:
    return bool(functions.floor(x) == x)


def _is_rational(x: Real) -> bool:
    return _is_algebraic(x) and rational(x) is not None


def _is_algebraic(x: Real) -> bool:
    if has_atoms(terms_of(x)) and rational(x) is None:
        raise InputError(f"a symbol's assumptions cannot be checked for {x!r}")
    return True


def _given(name: str, values: Mapping[str, Any]) -> Any:
    if name not in values:
        raise InputError(f"the symbol {name} has no value")
    return values[name]


def _entry(indexed: Any, values: Mapping[str, Any]) -> Real:
    entry = _given(indexed.base.name, values)
    for index in (_integer(each, values) for each in indexed.indices):
        # A list would take a negative index from its end, which no formula means.
        if index not in (entry if isinstance(entry, Mapping) else range(len(entry))):
            raise InputError(f"{indexed} has no value at the index {index}")
        entry = entry[index]
    return Real(entry)


def _sum(term: Any, limits: Any, values: Mapping[str, Any]) -> Real:
    if not limits:
        return value_of(term, values)
    *inner, (index, first, last) = limits
    if any(x != index and x.name == index.name for x in term.free_symbols):
        raise InputError(f"a sum's index and another symbol are both named {index.name}")
    indices = range(_integer(first, values), _integer(last, values) + 1)
    if (
        indices.stop < indices.start
    ):  # Here SymPy's convention is a negated sum, and a paper's is 0.
        raise InputError(f"a sum runs from {indices.start} down to {indices.stop - 1}")
    return sum((_sum(term, inner, {**values, index.name: i}) for i in indices), ZERO)


def _integer(expression: Any, values: Mapping[str, Any]) -> int:
    value = value_of(expression, values).fraction()
    if value.denominator != 1:
        raise InputError(f"the index {expression} is {value}, not an integer")
    return value.numerator
