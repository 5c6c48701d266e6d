"""SymPy's trees as the checker's terms and formulas. SymPy decides nothing here."""

from ast import literal_eval
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import sympy
from flint import fmpq

from exactformer.certificates.language import (
    Formula,
    Term,
    as_term,
    is_integer,
    minus,
    negate,
    nodes,
)
from exactformer.errors import InputError, brief

_FUNCTIONS = {
    sympy.Abs: "abs",
    sympy.exp: "exp",
    sympy.log: "ln",
    sympy.cos: "cos",
    sympy.sin: "sin",
}
_SIGNS = ("positive", "negative", "nonnegative", "nonpositive", "nonzero")


@dataclass(frozen=True)
class Each:
    index: Any
    first: Any
    last: Any
    formulas: Sequence[Any]
    lemmas: Sequence[Any] = ()


class Held(sympy.Symbol):  # type: ignore[misc]
    """A term of a run, as SymPy can carry it through a lemma without rewriting it."""

    @staticmethod
    def of(term: Term) -> Any:
        return Held(repr(term), integer=is_integer(term) or None)


def term_of(x: Any) -> Term:
    if not isinstance(x, sympy.Basic):
        if isinstance(x, bool) or not hasattr(x, "denominator"):
            raise InputError(f"expected a SymPy expression or a rational, not {brief(x)}")
        return str(fmpq(int(x.numerator), int(x.denominator)))
    if isinstance(x, sympy.Rational):
        return str(fmpq(x.p, x.q))
    if isinstance(x, sympy.Float):
        raise InputError(f"{x} is a float; write it exactly, as in Rational(1, 10)")
    if isinstance(x, Held):
        return as_term(literal_eval(x.name))
    if isinstance(x, sympy.Symbol | sympy.Indexed):
        return _variable(x)
    if isinstance(x, sympy.Idx):
        return ("int", _name(x))
    if isinstance(x, sympy.re | sympy.im | sympy.conjugate):  # SymPy takes a symbol to be complex.
        inner = term_of(x.args[0])
        if not any(node[0] in ("sqrt", "ln") for node in nodes(inner)):
            return "0" if isinstance(x, sympy.im) else inner
    if isinstance(x, sympy.Add):
        return ("+", *map(term_of, x.as_ordered_terms()))
    if isinstance(x, sympy.Mul):
        return ("*", *map(term_of, x.args))
    if isinstance(x, sympy.Pow):
        return _power(term_of(x.base), x.exp)
    if isinstance(x, sympy.Sum):
        return reduce(
            lambda body, limit: ("sum", *_range(*limit), body), x.limits, term_of(x.function)
        )
    if isinstance(x, sympy.Max | sympy.Min):
        sign = "1/2" if isinstance(x, sympy.Max) else "-1/2"
        return reduce(lambda a, b: _extreme(a, b, sign), map(term_of, x.args))
    if x is sympy.pi or x is sympy.E:
        return ("pi",) if x is sympy.pi else ("exp", "1")
    if type(x) in _FUNCTIONS and len(x.args) == 1:
        return (_FUNCTIONS[type(x)], term_of(x.args[0]))
    raise InputError(f"a theorem cannot speak of {brief(x)}")


def variable_of(x: Any) -> Term:
    """A symbol, or a sequence without its indices."""
    if not isinstance(x, sympy.Symbol | sympy.IndexedBase):
        raise InputError(f"expected a SymPy symbol or an IndexedBase, not {brief(x)}")
    return _variable(x)


def _variable(x: Any) -> Term:
    if isinstance(x, sympy.Dummy):
        raise InputError(f"a Dummy has no name of its own; make {x.name} a Symbol")
    base, indices = (x.base, x.indices) if isinstance(x, sympy.Indexed) else (x, ())
    return ("int" if x.is_integer else "real", _name(base), *map(_integer, indices))


def _name(symbol: Any) -> str:
    return str(symbol.name).replace("delta", "δ")


def _integer(x: Any) -> Term:
    if not is_integer(term := term_of(x)):
        raise InputError(f"{x} must be an integer; declare its symbols with integer=True")
    return term


def _range(index: Any, first: Any, last: Any) -> tuple[Term, Term, Term]:
    if not isinstance(index, sympy.Symbol | sympy.Idx):
        raise InputError(f"an index must be a SymPy symbol, not {brief(index)}")
    return _integer(index), _integer(first), _integer(last)


def _power(base: Term, exponent: Any) -> Term:
    below = exponent.is_Mul or exponent.is_Rational
    if below and exponent.could_extract_minus_sign():
        return _power(("inverse", base), -exponent)
    if exponent.is_Rational and exponent.q == 2:
        root = ("sqrt", base)
        return root if exponent.p == 1 else ("^", root, str(exponent.p))
    return base if exponent == 1 else ("^", base, _integer(exponent))


def _extreme(a: Term, b: Term, sign: str) -> Term:
    """max and min are (a + b)/2 ± |a − b|/2."""
    return ("+", ("*", "1/2", ("+", a, b)), ("*", sign, ("abs", minus(a, b))))


def formula_of(x: Any) -> Formula:
    if isinstance(x, list | tuple):
        parts = list(map(formula_of, x))
        return parts[0] if len(parts) == 1 else ("and", *parts)
    if isinstance(x, Each):
        return ("all", *_range(x.index, x.first, x.last), formula_of(x.formulas))
    if isinstance(x, sympy.Rel):
        left, right = term_of(x.lhs), term_of(x.rhs)
        if x.rel_op in ("==", "!="):
            return ("=", left, right) if x.rel_op == "==" else negate(("=", left, right))
        if x.rel_op in ("<", "<="):
            return (x.rel_op, left, right)
        return (x.rel_op.replace(">", "<"), right, left)
    if isinstance(x, sympy.And | sympy.Or):
        return ("and" if isinstance(x, sympy.And) else "or", *map(formula_of, x.args))
    if isinstance(x, sympy.Implies):
        return ("if", *map(formula_of, x.args))
    if isinstance(x, sympy.Not):
        return negate(formula_of(x.args[0]))
    if isinstance(x, bool):
        raise InputError(f"a formula is Python's {x}; write Eq(a, b) for a == b, and & for and")
    if x is sympy.true or x is sympy.false:
        raise InputError(
            f"SymPy has turned a formula into {x} already, so there is nothing to check; "
            "leave it out, or write it as in Ge(a, b, evaluate=False)"
        )
    raise InputError(f"expected a SymPy relation, or xf.each, not {brief(x)}")


def symbols_in(x: Any) -> Iterator[Any]:
    """Its symbols, bound or free, and the bases of its sequences."""
    if isinstance(x, Each):
        yield from symbols_in([x.index, x.first, x.last, x.formulas])
    elif isinstance(x, sympy.Symbol | sympy.IndexedBase):
        yield x
    elif isinstance(x, list | tuple | sympy.Basic):
        for part in x if isinstance(x, list | tuple) else x.args:
            yield from symbols_in(part)


def require_distinct_names(symbols: Iterable[Any]) -> None:
    """To merge symbols that SymPy tells apart would assume that they are equal."""
    seen: dict[str, Any] = {}
    for symbol in symbols:
        name, identity = _name(symbol), (symbol.name, symbol.assumptions0)
        if seen.setdefault(name, identity) != identity:
            raise InputError(
                f"the name {name} is used for two different things; spell and declare it one way"
            )


def declarations(x: Any) -> Iterator[Formula]:
    """What the symbols of a formula were declared to be. SymPy may have used it already."""
    if isinstance(x, list | tuple):
        for part in x:
            yield from declarations(part)
    elif isinstance(x, Each):
        _declared(x.index, may_have_sign=False)
        yield from declarations([x.first, x.last, x.formulas])
    elif isinstance(x, sympy.Idx):
        if len(x.args) > 1:
            raise InputError(f"the Idx {x} has a range of its own; state that under given")
        yield from declarations(x.label)
    elif isinstance(x, sympy.Indexed):
        _declared(x.base, may_have_sign=False)
        yield from declarations(x.indices)
    elif isinstance(x, sympy.Symbol):
        yield from _declared(x, may_have_sign=True)
    elif isinstance(x, sympy.Basic):
        for index in x.variables if isinstance(x, sympy.Sum) else ():
            _declared(index, may_have_sign=False)
        yield from declarations(x.args)


def _declared(symbol: Any, *, may_have_sign: bool) -> list[Formula]:
    stated = {name: x for name, x in symbol.assumptions0.items() if x is not None}
    allowed = ("real", "integer", *(_SIGNS if may_have_sign else ()))
    kept = {name: True for name in allowed if stated.get(name)}
    implied = sympy.Symbol("x", **kept).assumptions0
    if extra := sorted(name for name in stated if stated[name] != implied.get(name)):
        raise InputError(
            f"{symbol} may be declared {', '.join(allowed)}, but says more ({extra[0]}); "
            "state the rest under given"
        )
    if not kept.keys() & _SIGNS:
        return []
    x = _variable(symbol)
    signs = [("<", "0", x), ("<", x, "0"), ("<=", "0", x), ("<=", x, "0"), negate(("=", x, "0"))]
    holding = [sign for name, sign in zip(_SIGNS, signs, strict=True) if name in kept]
    return holding if symbol.is_zero else holding[:1]  # The first implies the others.
