"""Conditions: comparisons that are stated by a claim, and decided by the checker."""

import operator
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Set
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise, product
from typing import Any, NoReturn

from exactformer.claims.slips.pointless import pointless_equation, pointless_inequation
from exactformer.doubts import doubt_caller
from exactformer.engine.run import Run
from exactformer.errors import InputError, Undecided, brief
from exactformer.reals.real import (
    Real,
    compare,
    is_number,
    spelled,
    string_for_number,
    surely_differ,
    value_of,
)
from exactformer.values import unpacked

SIGNS = {"==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_stating: ContextVar[tuple[list["Condition"], Sequence[Run]] | None]
_stating = ContextVar("conditions", default=None)
"""The conditions that the present call of `holds` has made, and the runs that it was given."""


@dataclass(frozen=True, eq=False)
class Condition:
    """Each operand stands in the relation to the next."""

    relation: str
    operands: tuple[Any, ...]
    about: str

    def __post_init__(self) -> None:
        if stating := _stating.get():
            stating[0].append(self)

    def __bool__(self) -> NoReturn:
        raise InputError("a condition is not a bool; put conditions in a list, without and/or/not")

    def violation(self) -> "Condition | None":
        """The first link of the chain that is false."""
        for left, right in pairwise(self.operands):
            if self.relation in _ORDERS:
                holds = _ORDERS[self.relation](compare(left, right), 0)
            else:
                unequal = self.relation == "!="
                holds = equal(left, right, strictly=unequal) != unequal
            if not holds:
                return Condition(self.relation, (left, right), self.about)
        return None


def eq(left: Any, right: Any, *, about: str = "") -> Condition:
    """Exact equality of numbers, labels, sets of labels, or lists of any of these."""
    condition = Condition("==", (as_operand(left), as_operand(right)), about)
    doubt_caller("eq", lambda caller: pointless_equation(left, right, caller))
    return condition


def ne(left: Any, right: Any, *, about: str = "") -> Condition:
    """The opposite of `eq`."""
    condition = Condition("!=", (as_operand(left), as_operand(right)), about)
    doubt_caller("ne", lambda _: pointless_inequation(left, right, _runs()))
    return condition


def _runs() -> Sequence[Run]:
    stating = _stating.get()
    return stating[1] if stating else ()


def lt(*numbers: Any, about: str = "") -> Condition:
    """The numbers increase strictly: lt(a, b, c) is a < b < c."""
    return _chain("<", numbers, about)


def le(*numbers: Any, about: str = "") -> Condition:
    """The numbers never decrease."""
    return _chain("<=", numbers, about)


def gt(*numbers: Any, about: str = "") -> Condition:
    """The numbers decrease strictly."""
    return _chain(">", numbers, about)


def ge(*numbers: Any, about: str = "") -> Condition:
    """The numbers never increase."""
    return _chain(">=", numbers, about)


def evaluate(formula: Any, /, **values: Any) -> Any:
    """A SymPy formula at exact values: a number, or conditions if it is a relation or an And.

    So the formula that a report shows can be the very one that is checked.
    """
    import sympy

    if isinstance(formula, sympy.And):
        return [evaluate(part, **values) for part in formula.args]
    if isinstance(formula, sympy.Rel):
        sides = tuple(value_of(side, values) for side in formula.args)
        return Condition(formula.rel_op, sides, _described(formula, values))
    return value_of(formula, values)


def _described(relation: Any, values: Mapping[str, Any]) -> str:
    text, indices = _text_and_indices(relation)
    return text + "".join(f" at {name} = {values[name]}" for name in indices if name in values)


@lru_cache(maxsize=256)
def _text_and_indices(relation: Any) -> tuple[str, list[str]]:
    import sympy

    indices = [index for entry in relation.atoms(sympy.Indexed) for index in entry.indices]
    return formula_text(relation), sorted({x.name for index in indices for x in index.free_symbols})


def formula_text(formula: Any) -> str:
    import sympy

    if isinstance(formula, sympy.And):
        return " and ".join(map(formula_text, formula.args))
    if isinstance(formula, sympy.Rel):
        return f"{formula_text(formula.lhs)} {SIGNS[formula.rel_op]} {formula_text(formula.rhs)}"
    return str(formula).replace("**", "^").replace("delta", "δ")


def _chain(relation: str, numbers: Sequence[Any], about: str) -> Condition:
    if len(numbers) < 2:
        raise InputError(f"{relation} needs at least two numbers")
    return Condition(relation, tuple(map(Real, numbers)), about)


def as_operand(value: Any) -> Any:
    """A snapshot made of exact numbers, strings, bools, tuples and sets."""
    if type(value) is int or is_number(value):
        return Real(value)
    if isinstance(value, str | bool):
        return str.__str__(value) if isinstance(value, str) else value  # Not a subclass.
    if isinstance(value, Set):
        return frozenset(map(as_operand, value))
    if isinstance(value, Sequence):
        return tuple(map(as_operand, value))
    if type(listed := unpacked(value)) is not type(value):
        return as_operand(listed)
    raise InputError(f"cannot compare {brief(value)}; use numbers, labels, or lists of those")


def equal(left: Any, right: Any, *, strictly: bool = False) -> bool:
    """Labels may be of mixed kinds, but `strictly` a slip of the pen must not count as unequal."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and _all_equal(left, right, strictly)
    if isinstance(left, frozenset) and isinstance(right, frozenset):
        for x, y in product(left - right, right - left):
            equal(x, y, strictly=strictly)
        return left == right
    if type(left) is type(right) and (type(left) is not str or left == right):
        return bool(left == right)
    x, y = (spelled(side) if isinstance(side, str) else side for side in (left, right))
    if isinstance(x, Real) and isinstance(y, Real) and (type(left) is not type(right) or x == y):
        raise string_for_number(left, right)
    kinds = {type(left), type(right)}
    if kinds <= {str, Real} or (str in kinds and frozenset not in kinds and not strictly):
        return False
    raise InputError(
        f"{brief(left)} and {brief(right)} are of different kinds, and cannot be equal"
    )


def _all_equal(left: tuple[Any, ...], right: tuple[Any, ...], strictly: bool) -> bool:
    open_question = None
    for x, y in zip(left, right, strict=True):
        try:
            if not equal(x, y, strictly=strictly):
                return False
        except Undecided as question:
            open_question = question
    if open_question:
        raise open_question
    return True


def stated_by(holds: Callable[[], Any], runs: Sequence[Run]) -> list[Condition]:
    """The conditions that `holds` gives. None that it makes may get lost on the way."""
    made: list[Condition] = []
    token = _stating.set((made, runs))
    try:
        stated = list(_flattened(holds()))
    finally:
        _stating.reset(token)
    if made != stated:
        for lost in set(made) - set(stated):
            which = lost.about or f" {lost.relation} ".join(map(brief, lost.operands))
            raise InputError(f"holds makes the condition {which}, but does not return or yield it")
    return stated


def _flattened(result: Any) -> Iterator[Condition]:
    if isinstance(result, Condition):
        yield result
    elif isinstance(result, Generator):
        for part in result:
            yield from _flattened(part)
    elif isinstance(result, list | tuple):
        for part in result:
            if isinstance(part, Generator):  # It would see only the last value of a loop around it.
                raise InputError("holds gives a list with a generator in it; make that a list too")
            yield from _flattened(part)
    else:
        raise InputError(
            "holds must give conditions such as xf.eq(a, b), or a list or generator of them, "
            f"not {brief(result)}"
        )


def differ(one: Any, other: Any) -> bool:
    """Whether two operands, or lists of them, are sure to. None may be anything."""
    if one is None or other is None:
        return False
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) != len(other) or any(map(differ, one, other))
    if isinstance(one, Real) and isinstance(other, Real):
        return surely_differ(one, other)
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        return sorted(map(repr, one)) != sorted(map(repr, other))
    return bool(one != other)
