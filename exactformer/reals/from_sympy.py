"""The exact value of a SymPy expression. Only its tree is read: SymPy decides nothing here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, reduce
from typing import Any

from flint import fmpq, fmpz

from exactformer.errors import InputError, brief
from exactformer.reals import functions
from exactformer.reals.printing import readable, short_text
from exactformer.reals.signs import quotient, rational_value, sign
from exactformer.reals.terms import HALF, Terms, add, constant, has_atoms, multiply, scale, subtract

_ONE = constant(1)


@dataclass(frozen=True)
class Evaluator:
    values: Mapping[str, Any]
    """Each symbol's number, and each indexed base's list or dict, by name."""
    convert: Callable[[Any], Terms]

    def __call__(self, expression: Any) -> Terms:
        import sympy

        if isinstance(expression, sympy.Rational):
            return constant(fmpq(expression.p, expression.q))
        if isinstance(expression, sympy.Float):
            raise InputError(f"{expression} is a float; write it exactly, as in Rational(1, 10)")
        if isinstance(expression, sympy.Idx):
            return constant(self._integer(expression.label))
        if isinstance(expression, sympy.Symbol | sympy.Indexed):
            return _as_assumed(expression, self.convert(self._given(expression)))
        if isinstance(expression, sympy.Sum):
            return self._sum(expression.function, expression.limits)
        if isinstance(expression, sympy.Mul):
            # One division, since ln 8 / ln 2 is seen to be 3 while ln 8 · (1 / ln 2) is not.
            below = [x for x in expression.args if x.is_Pow and x.exp == -1]
            top = reduce(multiply, (self(x) for x in expression.args if x not in below), _ONE)
            return quotient(top, reduce(multiply, (self(x.base) for x in below), _ONE))
        if type(expression) not in _operations():
            raise InputError(f"{brief(expression)} cannot be evaluated as an exact real number")
        return _operations()[type(expression)](*map(self, expression.args))

    def _given(self, variable: Any) -> Any:
        name = variable.base.name if variable.is_Indexed else variable.name
        if name not in self.values:
            raise InputError(f"the symbol {name} has no value")
        entry = self.values[name]
        for index in map(self._integer, variable.indices if variable.is_Indexed else ()):
            # A list would take a negative index from its end, which no formula means.
            if index not in (entry if isinstance(entry, Mapping) else range(len(entry))):
                raise InputError(f"{variable} has no value at the index {index}")
            entry = entry[index]
        return entry

    def _sum(self, term: Any, limits: Any) -> Terms:
        if not limits:
            return self(term)
        *inner, (index, first, last) = limits
        if any(x != index and x.name == index.name for x in term.free_symbols):
            raise InputError(f"a sum's index and another symbol are both named {index.name}")
        indices = range(self._integer(first), self._integer(last) + 1)
        if indices.stop < indices.start:  # SymPy would negate the sum, and a paper make it 0.
            raise InputError(f"a sum runs from {indices.start} down to {indices.stop - 1}")
        each = (replace(self, values={**self.values, index.name: i}) for i in indices)
        return reduce(add, (evaluator._sum(term, inner) for evaluator in each), {})

    def _integer(self, expression: Any) -> int:
        value = rational_value(x := self(expression))
        if value is None or value.q != 1:
            raise InputError(f"the index {expression} is {short_text(x)}, not an integer")
        return int(value.p)


@cache
def _operations() -> dict[type, Callable[..., Terms]]:
    import sympy

    ln = functions.ln
    return {
        type(sympy.pi): lambda: functions.PI,
        type(sympy.E): lambda: functions.exp(_ONE),
        sympy.Add: lambda *terms: reduce(add, terms),
        sympy.Pow: functions.power,
        sympy.Abs: functions.absolute,
        sympy.ceiling: lambda x: subtract({}, functions.floor(subtract({}, x))),
        sympy.floor: functions.floor,
        sympy.Min: functions.least,
        sympy.Max: functions.greatest,
        sympy.cos: functions.cos,
        sympy.sin: functions.sin,
        sympy.tan: lambda x: quotient(functions.sin(x), functions.cos(x)),
        sympy.cot: lambda x: quotient(functions.cos(x), functions.sin(x)),
        sympy.erf: functions.erf,
        sympy.tanh: functions.tanh,
        sympy.exp: functions.exp,
        sympy.log: lambda x, base=None: ln(x) if base is None else quotient(ln(x), ln(base)),
        sympy.re: lambda x: x,
        sympy.conjugate: lambda x: x,
        sympy.im: lambda x: {},
    }


def _as_assumed(symbol: Any, x: Terms) -> Terms:
    """SymPy has already rewritten the formula by what its symbols assume, so that must be true."""
    tests: dict[str, Callable[[], bool]] = {
        "positive": lambda: sign(x) > 0,
        "negative": lambda: sign(x) < 0,
        "zero": lambda: sign(x) == 0,
        "integer": lambda: _is_integer(x),
        "even": lambda: _is_integer(scale(x, HALF)),
        "odd": lambda: _is_integer(scale(add(x, _ONE), HALF)),
        "prime": lambda: _as_natural(x) > 1 and bool(_as_natural(x).is_prime()),
        "composite": lambda: _as_natural(x) > 1 and not tests["prime"](),
        "rational": lambda: _is_algebraic(x) and rational_value(x) is not None,
        "algebraic": lambda: _is_algebraic(x),
        "real": lambda: True,
    }
    for name, test in tests.items():
        assumed = getattr(symbol, f"is_{name}")
        if assumed is not None and assumed != test():
            raise InputError(
                f"{symbol} is declared {'' if assumed else 'not '}{name}, but is {readable(x)}"
            )
    return x


def _is_integer(x: Terms) -> bool:
    return sign(subtract(x, functions.floor(x))) == 0


def _as_natural(x: Terms) -> fmpz:
    """0 for what is no integer."""
    return fmpq(rational_value(x) or 0).p if _is_integer(x) else fmpz()


def _is_algebraic(x: Terms) -> bool:
    if has_atoms(x) and rational_value(x) is None:
        raise InputError(f"a symbol's assumptions cannot be checked for {readable(x)}")
    return True
