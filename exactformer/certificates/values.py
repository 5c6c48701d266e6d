"""Terms and formulas at a point, exactly. Where a term has no value, `InputError` says why."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from math import prod
from typing import Any, TypeAlias

from flint import fmpq

from exactformer.certificates.language import Formula, Term
from exactformer.errors import InputError
from exactformer.reals import functions
from exactformer.reals.real import ONE, ZERO, Real, applied, compare, from_rational, from_terms

Point: TypeAlias = Mapping[str, Real]
"""The value of each variable and entry, under names such as "n" and "g[2]"."""

MAX_RANGE = 10_000

_OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": lambda *terms: sum(terms, ZERO),
    "*": lambda *factors: prod(factors, start=ONE),
    "^": pow,
    "pi": lambda: from_terms(functions.PI),
    "inverse": lambda x: 1 / x,
    "abs": abs,
    "sqrt": Real.sqrt,
    "exp": Real.exp,
    "ln": Real.ln,
    "cos": partial(applied, functions.cos),
    "sin": partial(applied, functions.sin),
}
_SIGNS = {"<": (-1,), "<=": (-1, 0), "=": (0,)}


class Unassigned(InputError):
    def __init__(self, place: str, sort: str) -> None:
        super().__init__(f"{place} has no value")
        self.place, self.sort = place, sort


def value(term: Term, point: Point) -> Real:
    match term:
        case str():
            return from_rational(fmpq(term))
        case ("real" | "int" as sort, *_):
            place = place_of(term, point)
            if place not in point:
                raise Unassigned(place, sort)
            if sort == "int" and point[place].fraction().denominator != 1:
                raise InputError(f"{place} is not an integer")
            return point[place]
        case ("sum", variable, first, last, body):
            if value(last, point) < value(first, point) - 1:  # SymPy and papers disagree here.
                raise InputError("a sum runs backwards")
            return sum((value(body, each) for each in sweep(variable, first, last, point)), ZERO)
    return Real(_OPERATIONS[term[0]](*(value(argument, point) for argument in term[1:])))


def place_of(variable: Term, point: Point) -> str:
    name, indices = variable[1], variable[2:]
    return f"{name}[{', '.join(repr(value(i, point)) for i in indices)}]" if indices else name


def sweep(variable: Term, first: Term, last: Term, point: Point) -> Iterator[Point]:
    low, high = (int(value(limit, point).fraction()) for limit in (first, last))
    if high - low > MAX_RANGE:
        raise InputError(f"a range has more than {MAX_RANGE:,} members")
    return ({**point, variable[1]: Real(k)} for k in range(low, high + 1))


def truth(formula: Formula, point: Point) -> bool:
    match formula:
        case ("and" | "or" as connective, *parts):
            return (all if connective == "and" else any)(truth(part, point) for part in parts)
        case ("if", premise, conclusion):
            return not truth(premise, point) or truth(conclusion, point)
        case ("all" | "some" as quantifier, variable, first, last, body):
            truths = (truth(body, each) for each in sweep(variable, first, last, point))
            return all(truths) if quantifier == "all" else any(truths)
    relation, left, right = formula
    return compare(value(left, point), value(right, point)) in _SIGNS[relation]
