"""Terms and formulas, as nested tuples that JSON can hold.

A term is a rational as text, such as "-7/2", or one of

    ("real" | "int", name, *indices)    a variable, or an entry of a sequence
    ("+" | "*", *terms)                 ("^", base, integer exponent)
    ("pi",)                             (one of FUNCTIONS, term)
    ("sum", variable, first, last, term)

A formula is one of

    ("<" | "<=" | "=", left, right)     ("and" | "or", *formulas)
    ("if", premise, conclusion)         ("all" | "some", variable, first, last, formula)

A bound variable runs over the integers from `first` to `last`.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, TypeAlias

from exactformer.errors import brief

Term: TypeAlias = str | tuple[Any, ...]
Formula: TypeAlias = tuple[Any, ...]

TRUE: Formula = ("and",)
FALSE: Formula = ("or",)
FUNCTIONS = ("inverse", "abs", "sqrt", "exp", "ln", "cos", "sin")

_RATIONAL = re.compile(r"-?[0-9]+(/[1-9][0-9]*)?")
# A name must not be able to pass for another name, or for a part of the sentence that shows it.
_NAME = re.compile(r"[A-Za-zα-ξρ-ω][A-Za-z0-9_]*'*")
_RESERVED = ("pi", "and", "or", "not", "if", "then", "true", "false")


class Rejected(Exception):
    """A certificate does not establish what it says. The message names the step and the cause."""


def as_term(data: Any) -> Term:
    match data:
        case str() if _RATIONAL.fullmatch(data):
            return data
        case ("real" | "int" as sort, str(name), *indices):
            if not _NAME.fullmatch(name) or name in _RESERVED:
                raise Rejected(f"{brief(name)} cannot be the name of a variable")
            return (sort, name, *map(as_integer, indices))
        case ("+" | "*" as operator, first, *rest):
            return (operator, *map(as_term, [first, *rest]))
        case ("^", base, exponent):
            return ("^", as_term(base), as_integer(exponent))
        case ("pi",):
            return ("pi",)
        case (function, argument) if function in FUNCTIONS:
            return (function, as_term(argument))
        case ("sum", ("int", _) as variable, first, last, body):
            return ("sum", as_term(variable), as_integer(first), as_integer(last), as_term(body))
    raise Rejected(f"{brief(data)} is not a term")


def as_integer(data: Any) -> Term:
    term = as_term(data)
    if not is_integer(term):
        raise Rejected(f"{brief(data)} is not known to be an integer")
    return term


def as_formula(data: Any) -> Formula:
    match data:
        case ("<" | "<=" | "=" as relation, left, right):
            return (relation, as_term(left), as_term(right))
        case ("and" | "or" as connective, *parts):
            return (connective, *map(as_formula, parts))
        case ("if", premise, conclusion):
            return ("if", as_formula(premise), as_formula(conclusion))
        case ("all" | "some" as quantifier, ("int", _) as variable, first, last, body):
            limits = as_integer(first), as_integer(last)
            return (quantifier, as_term(variable), *limits, as_formula(body))
    raise Rejected(f"{brief(data)} is not a formula")


def is_integer(term: Term) -> bool:
    """Whether its form alone makes the term an integer."""
    match term:
        case str():
            return "/" not in term
        case ("int", *_):
            return True
        case ("+" | "*" | "abs", *parts):
            return all(map(is_integer, parts))
        case ("^", base, str(exponent)):
            return is_integer(base) and exponent.isdecimal()
        case ("sum", *_, body):
            return is_integer(body)
    return False


def minus(left: Term, right: Term) -> Term:
    return ("+", left, ("*", "-1", right))


def negate(formula: Formula) -> Formula:
    match formula:
        case ("<", left, right):
            return ("<=", right, left)
        case ("<=", left, right):
            return ("<", right, left)
        case ("=", left, right):
            return ("or", ("<", left, right), ("<", right, left))
        case ("if", premise, conclusion):
            return ("and", premise, negate(conclusion))
        case ("and" | "or" as connective, *parts):
            return ("or" if connective == "and" else "and", *map(negate, parts))
    quantifier, variable, first, last, body = formula
    return ("some" if quantifier == "all" else "all", variable, first, last, negate(body))


def alternatives(formula: Formula) -> list[Formula]:
    """Formulas of which at least one is true exactly if this one is."""
    match formula:
        case ("or", *parts):
            return [each for part in parts for each in alternatives(part)]
        case ("if", premise, conclusion):
            return [*alternatives(negate(premise)), *alternatives(conclusion)]
    return [formula]


def nodes(node: Term) -> Iterator[tuple[Any, ...]]:
    """Every formula and term inside a formula or term, itself included, but for numbers."""
    pending = [node]
    while pending:
        if isinstance(each := pending.pop(), tuple):
            yield each
            pending += each[:0:-1]


@lru_cache(maxsize=1 << 12)
def names(node: Term) -> frozenset[str]:
    """The names of all variables and sequences in it, bound or free."""
    return frozenset(each[1] for each in nodes(node) if each[0] in ("real", "int"))


def substitute(node: Any, variable: Term, value: Term) -> Any:
    """A term or formula with `value` wherever `variable` is free."""
    if node == variable:
        return value
    match node:
        case str():
            return node
        case ("sum" | "all" | "some" as binder, bound, first, last, body):
            if bound != variable:
                if bound[1] in names(value) and variable[1] in names(body):
                    raise Rejected(f"the substitution would capture {bound[1]}")
                body = substitute(body, variable, value)
            limits = (substitute(limit, variable, value) for limit in (first, last))
            return (binder, bound, *limits, body)
    return tuple(substitute(part, variable, value) for part in node)
