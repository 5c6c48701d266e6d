"""Statements about a real box of inputs, and the branch and bound that covers it with balls."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product
from typing import Any

from flint import arb

from exactformer.arithmetic.machine import working_precision
from exactformer.arithmetic.real import Real, enclose, from_ball
from exactformer.arithmetic.rigorous import Balls
from exactformer.budget import current_budget, spending
from exactformer.claims import domains
from exactformer.claims.conditions import Condition
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.claims.statements import ForAll
from exactformer.errors import InputError, Undecided, brief, located

Cell = Mapping[str, tuple[Real, Real]]

BITS = 128
BATCH = 64
MAX_POINTS = 256


@dataclass(frozen=True)
class Box(ForAll):
    """Its `domain` holds only the corners."""

    sides: Cell


def box(
    *, holds: Callable[..., Any], input: Callable[..., Any] | None = None, **sides: Any
) -> ForAll:
    """As `forall`, but each variable runs over all reals in a closed interval (low, high).

    A variable arrives as a `Real` that may stand for a whole interval. For each `le` or `lt` of two
    numbers, the result's values give an upper bound on the first.
    """
    if not sides:
        raise InputError("a box needs a variable, as in x=(0, 1)")
    cell = {}
    for name, ends in sides.items():
        with located(name):
            if (
                not isinstance(ends, tuple | list)
                or len(ends) != 2
                or Real(ends[0]) > Real(ends[1])
            ):
                raise InputError(f"expected (low, high) with low ≤ high, not {brief(ends)}")
            cell[name] = Real(ends[0]), Real(ends[1])
    return Box(domains.assignments(cell), input, holds, {}, cell)


@dataclass
class Cover:
    """Halves the box until the conditions are true on every point of each cell."""

    instance: Instance
    whole: Cell
    cells: int = 0
    bounds: dict[str, Real] = field(default_factory=dict)

    def suspects(self) -> Iterator[list[Case]]:
        """Batches of points that may fail. If it ends without `Undecided`, the box is covered."""
        yield self._corners()
        limit, pending, seen = current_budget().branches, [(self.whole, 0)], 0
        while pending:
            if seen >= limit:
                raise Undecided(f"{limit:,} cells do not cover the box; raise --max-branches")
            batch, pending = pending[:BATCH], pending[BATCH:]
            seen += len(batch)
            if unsettled := self._unsettled(batch):
                yield [_centre(cell) for cell, _ in unsettled]
            pending += self._halved(unsettled)

    def grid(self) -> Iterator[list[Case]]:
        """The corners, and the centres of ever smaller cells."""
        yield self._corners()
        cells = [(self.whole, 0)]
        while len(cells) <= MAX_POINTS:
            yield [_centre(cell) for cell, _ in cells]
            cells = self._halved(cells)

    def _corners(self) -> list[Case]:
        corners = islice(product(*self.whole.values()), MAX_POINTS)
        return [dict(zip(self.whole, corner, strict=True)) for corner in corners]

    def _halved(self, cells: Sequence[tuple[Cell, int]]) -> list[tuple[Cell, int]]:
        """Each cell comes with its number of halvings, so that the sides take turns."""
        wide = [name for name, (low, high) in self.whole.items() if low != high] or [*self.whole]
        return [(half, i + 1) for cell, i in cells for half in _halves(cell, wide[i % len(wide)])]

    def _unsettled(self, batch: Sequence[tuple[Cell, int]]) -> list[tuple[Cell, int]]:
        # More bits would not shrink a ball that stands for an interval.
        with spending(replace(current_budget(), bits=BITS)):
            return [each for each in batch if not self._settles(self._observe(each[0]))]

    def _observe(self, cell: Cell) -> Observation:
        try:
            case = {name: _spanning(low, high) for name, (low, high) in cell.items()}
            return next(self.instance.observe([case], Balls(BITS), plain=True))
        except Undecided as question:
            return question

    def _settles(self, observation: Observation) -> bool:
        if not isinstance(observation, Sequence):
            return False
        if not observation:
            raise InputError("the claim states nothing on a part of the box")
        try:
            if any(condition.violation() is not None for condition in observation):
                return False
        except Undecided:
            return False
        self.cells += 1
        for index, condition in enumerate(observation):
            self._note_bound(condition, f"condition {index + 1}")
        return True

    def _note_bound(self, condition: Condition, name: str) -> None:
        if condition.relation in ("<", "<=") and len(condition.operands) == 2:
            with working_precision(32):
                upper = from_ball(enclose(condition.operands[0], BITS).upper())
            name = f"bound on {condition.about or f'the left of {name}'}"
            self.bounds[name] = max(upper, self.bounds.get(name, upper))


def _spanning(low: Real, high: Real) -> Real:
    with working_precision(BITS):
        ball: arb = enclose(low, BITS).union(enclose(high, BITS))
    return from_ball(ball)


def _centre(cell: Cell) -> Case:
    return {name: (low + high) / 2 for name, (low, high) in cell.items()}


def _halves(cell: Cell, name: str) -> list[Cell]:
    low, high = cell[name]
    middle = (low + high) / 2
    return [{**cell, name: (low, middle)}, {**cell, name: (middle, high)}]
