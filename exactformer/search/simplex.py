"""Bounds on linear forms, met or refuted exactly: the simplex method of Dutertre and de Moura.

Bounds come and go as on a stack, and each search starts from the last solution.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq

LOWER, UPPER = 1, -1
_ZERO, _ONE = fmpq(0), fmpq(1)


class Bound(NamedTuple):
    """side · (form − limit) is at least 0, or if it is `strict`, above 0."""

    side: int
    limit: fmpq
    strict: bool
    reason: Any


@dataclass(eq=False)
class Form:
    """A combination of unknowns. Without `terms`, it is an unknown itself."""

    number: int
    terms: Mapping["Form", fmpq]
    value: fmpq = _ZERO
    """It is kept up to date while the form is in the tableau, and else when it is asked for."""
    valued_at: int = -1
    in_tableau: bool = False
    bounds: dict[int, Bound] = field(default_factory=dict)


Conflict: TypeAlias = list[tuple[fmpq, Bound]]
"""Positive weights under which some bounds add up to a contradiction."""


class Simplex:
    def __init__(self) -> None:
        self.moves = 0
        """It grows whenever a value changes."""
        self._forms: dict[Hashable, Form] = {}
        self._rows: dict[Form, dict[Form, fmpq]] = {}
        """Each basic form, in terms of the others."""
        self._replaced: list[tuple[Form, int, Bound | None]] = []
        self._margin = fmpq(1, 16)
        """Strict bounds are kept by this much. It shrinks if it alone causes a conflict."""

    def unknown(self, key: Hashable) -> Form:
        if key not in self._forms:
            self._forms[key] = Form(len(self._forms), {}, in_tableau=True)
        return self._forms[key]

    def form(self, coefficients: Mapping[Any, fmpq]) -> Form:
        terms = {self.unknown(key): c for key, c in coefficients.items()}
        if list(terms.values()) == [1]:
            return next(iter(terms))
        return self._forms.setdefault(frozenset(terms.items()), Form(len(self._forms), terms))

    def value(self, form: Form) -> fmpq:
        if form.in_tableau:
            return form.value
        if form.valued_at != self.moves:
            form.value = sum((c * x.value for x, c in form.terms.items()), _ZERO)
            form.valued_at = self.moves
        return form.value

    @property
    def mark(self) -> int:
        return len(self._replaced)

    def undo(self, mark: int) -> None:
        while len(self._replaced) > mark:
            form, side, earlier = self._replaced.pop()
            if earlier:
                form.bounds[side] = earlier
                continue
            del form.bounds[side]
            if form.terms and not form.bounds and self._rows.pop(form, None) is not None:
                form.in_tableau, form.valued_at = False, -1

    def clash(self, form: Form, bound: Bound) -> Conflict | None:
        """With the bound on the form's other side."""
        other = form.bounds.get(-bound.side)
        conflict = [(_ONE, bound), (_ONE, other)] if other else []
        return conflict if _is_contradictory(conflict) else None

    def require(self, form: Form, bound: Bound) -> Conflict | None:
        earlier = form.bounds.get(bound.side)
        if earlier and _tightness(earlier) >= _tightness(bound):
            return None
        if conflict := self.clash(form, bound):
            return conflict
        if not form.in_tableau:
            form.value, form.in_tableau = self.value(form), True
            row = self._rows.setdefault(form, {})
            for x, c in form.terms.items():
                _add(row, c, self._rows.get(x, {x: _ONE}))
        self._replaced.append((form, bound.side, earlier))
        form.bounds[bound.side] = bound
        while len(form.bounds) == 2 and self._end(form, LOWER) > self._end(form, UPPER):
            self._shrink_margin()
        if form not in self._rows and self._room(form, bound.side) < 0:
            self._move(form, self._end(form, bound.side) - form.value)
        return None

    def solve(self) -> Conflict | None:
        """Bland's rule, with the unbounded forms first in its order, so it cannot cycle."""
        while broken := [(x, s) for x in self._rows for s in x.bounds if self._is_past(x, s)]:
            basic, side = min(broken, key=lambda each: each[0].number)
            row = self._rows[basic]
            # The side of each form's range towards which it would have to move.
            towards = {x: -side if c > 0 else side for x, c in row.items()}
            free = [x for x, s in towards.items() if s not in x.bounds or self._room(x, s) > 0]
            if free:
                entering = min(free, key=lambda x: (bool(x.bounds), x.number))
                self._move(entering, (self._end(basic, side) - basic.value) / row[entering])
                self._pivot(basic, entering)
                continue
            conflict = [(abs(row[x]), x.bounds[s]) for x, s in towards.items()]
            if _is_contradictory(conflict := [(_ONE, basic.bounds[side]), *conflict]):
                return conflict
            self._shrink_margin()
        return None

    def _shrink_margin(self) -> None:
        self._margin *= self._margin

    def _end(self, form: Form, side: int) -> fmpq:
        bound = form.bounds[side]
        return bound.limit + side * self._margin if bound.strict else bound.limit

    def _room(self, form: Form, side: int) -> fmpq:
        end = self._end(form, side)
        return form.value - end if side == LOWER else end - form.value

    def _is_past(self, form: Form, side: int) -> bool:
        end = self._end(form, side)
        return bool(form.value < end if side == LOWER else form.value > end)

    def _move(self, form: Form, change: fmpq) -> None:
        self.moves += 1
        form.value += change
        for basic, row in self._rows.items():
            if form in row:
                basic.value += row[form] * change

    def _pivot(self, leaving: Form, entering: Form) -> None:
        old = self._rows.pop(leaving)
        scale = -1 / old.pop(entering)
        new = {x: c * scale for x, c in old.items()} | {leaving: -scale}
        for row in self._rows.values():
            if entering in row:
                _add(row, row.pop(entering), new)
        if entering.bounds or not entering.terms:
            self._rows[entering] = new
        else:
            entering.in_tableau, entering.valued_at = False, -1


def _add(row: dict[Form, fmpq], factor: fmpq, other: Mapping[Form, fmpq]) -> None:
    for x, c in other.items():
        if total := row.get(x, _ZERO) + factor * c:
            row[x] = total
        else:
            del row[x]


def _tightness(bound: Bound) -> tuple[fmpq, bool]:
    return bound.side * bound.limit, bound.strict


def _is_contradictory(conflict: Conflict) -> bool:
    """The forms cancel, so the weighted sum of the bounds says that 0 is at least this total."""
    total = sum((weight * bound.side * bound.limit for weight, bound in conflict), _ZERO)
    return total > 0 or (total == 0 and any(bound.strict for _, bound in conflict))
