"""Conditions: comparisons that are stated by a claim, and decided by the checker."""

import operator
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, NoReturn

from exactformer.arithmetic.formulas import value_of
from exactformer.arithmetic.real import Real, compare, is_number
from exactformer.errors import InputError, Undecided, brief

SIGNS = {"==": "=", "!=": "≠", "<": "<", "<=": "≤", ">": ">", ">=": "≥"}
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True, eq=False)
class Condition:
    """Each operand stands in the relation to the next."""

    relation: str
    operands: tuple[Any, ...]
    about: str

    def __bool__(self) -> NoReturn:
        raise InputError("a condition is not a bool; put conditions in a list, without and/or/not")

    def violation(self) -> "Condition | None":
        """The first link of the chain that is false."""
        for left, right in pairwise(self.operands):
            if self.relation in _ORDERS:
                holds = _ORDERS[self.relation](compare(left, right), 0)
            else:
                holds = equal(left, right) == (self.relation == "==")
            if not holds:
                return Condition(self.relation, (left, right), self.about)
        return None


def eq(left: Any, right: Any, *, about: str = "") -> Condition:
    """Exact equality of numbers, labels, sets of labels, or lists of any of these."""
    return Condition("==", (as_operand(left), as_operand(right)), about)


def ne(left: Any, right: Any, *, about: str = "") -> Condition:
    """The opposite of `eq`."""
    return Condition("!=", (as_operand(left), as_operand(right)), about)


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
        return value
    if isinstance(value, Set):
        return frozenset(map(as_operand, value))
    if isinstance(value, Sequence):
        return tuple(map(as_operand, value))
    raise InputError(f"cannot compare {brief(value)}; use numbers, labels, or lists of those")


def equal(left: Any, right: Any) -> bool:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return len(left) == len(right) and _all_equal(left, right)
    if type(left) is type(right):
        return bool(left == right)
    if isinstance(left, str) or isinstance(right, str):
        number, text = (right, left) if isinstance(left, str) else (left, right)
        if not isinstance(number, Real) or not text[:1] or text[0] not in "0123456789+-.":
            return False  # Labels may be of mixed types.
    # To call these unequal would let `ne` pass by a slip of the pen.
    raise InputError(
        f"{brief(left)} and {brief(right)} are of different kinds, and cannot be equal"
    )


def _all_equal(left: tuple[Any, ...], right: tuple[Any, ...]) -> bool:
    open_question = None
    for x, y in zip(left, right, strict=True):
        try:
            if not equal(x, y):
                return False
        except Undecided as question:
            open_question = question
    if open_question:
        raise open_question
    return True


def conditions_in(result: Any) -> Iterator[Condition]:
    """What `holds` returned: a condition, or any nesting of lists and generators of them."""
    if isinstance(result, Condition):
        yield result
    elif isinstance(result, Iterable) and not isinstance(result, str | bytes | Mapping):
        for part in result:
            yield from conditions_in(part)
    else:
        raise InputError(f"holds must give conditions such as xf.eq(a, b), not {brief(result)}")
