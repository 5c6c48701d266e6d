"""Covering a real box with balls, by branch and bound."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, product

from flint import arb

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import Balls
from exactformer.budget import current_budget, spending
from exactformer.claims.boxes import Box, Cell
from exactformer.claims.conditions import Condition
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.errors import InputError, Undecided
from exactformer.reals.machine import working_precision
from exactformer.reals.real import Real, enclose, from_ball
from exactformer.verdicts.evidence import Cover, Evidence, Inconclusive, Passed, Sample, Suspects
from exactformer.verdicts.plain_pass import judged, replaying
from exactformer.verdicts.plan import Method, Plan

BITS = 128
BATCH = 64
MAX_POINTS = 256


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    assert isinstance(instance.statement, Box)
    cells, corners, tried = _Cells(instance, instance.statement.sides), instance.statement.domain, 0
    try:
        # Balls say nothing of a network that rounds, so there points are all that can be tried.
        for points in cells.suspects() if arithmetic.encloses_reals else cells.grid():
            plan.interrupt()
            failure, _ = judged(instance, points, replaying(arithmetic))
            tried += len(points)
            if failure:
                return Suspects(cases=failure.tags, count=tried)
    except Undecided as question:
        return Inconclusive(reason=str(question), count=tried)
    passed = Passed(corners.size, lambda index: corners.element(corners.digits(index)))
    if arithmetic.encloses_reals:
        return Cover(passed=passed, count=cells.cells, values=cells.bounds)
    if not arithmetic.encloses:
        return Sample(passed=passed, count=tried)
    reason = "a box is covered only over the reals; use --arithmetic exact"
    return Inconclusive(reason=reason, count=tried)


SUBDIVISION = Method("subdivision", _attempt)


@dataclass
class _Cells:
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
