"""Branch and bound. A cell that stays open has its extreme inputs tried, and is then split."""

import sys
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.claims.domains import Digits
from exactformer.methods.bounds.margins import CloseLook, Margins
from exactformer.methods.bounds.numbers import NARROW, WIDE, Numbers
from exactformer.methods.bounds.questions import Question
from exactformer.methods.bounds.trellis import Paths, in_parts, split
from exactformer.reals.machine import floats_are_ieee
from exactformer.verdicts.plan import Interrupt

CELLS_TRIED = 32
"""Of those that one look leaves open, so many have their extreme inputs tried."""
RUN_EXACTLY = 2
CALL_COST = 1 << 20
EXACT_RUN_COST = 1 << 23


@dataclass(frozen=True)
class Found:
    settled: int = 0
    margin: float = sys.float_info.max
    """No lead in a settled cell is smaller, but for the rounding of this number."""
    open: int = 0
    open_share: float = 0.0
    """Of the domain. An input counts once for each of its steps that stays open."""

    def __add__(self, other: "Found") -> "Found":
        margin, share = min(self.margin, other.margin), self.open_share + other.open_share
        return Found(self.settled + other.settled, margin, self.open + other.open, share)


class Fails(Exception):
    """Its arguments are the digits of the case."""


class Splitting:
    def __init__(
        self, question: Question, fails: Callable[[Digits], bool], interrupt: Interrupt, work: int
    ) -> None:
        """`fails` runs a case exactly. Past the first bounds, so much `work` may be spent."""
        self._question, self._fails, self._interrupt, self._work = question, fails, interrupt, work
        self._margins = cache(question.margins)
        self._pending: deque[tuple[Numbers, Indices, int | None]] = deque()
        """Open cells, with the column at which to split them, or None to look at them closely."""
        self.found = Found()

    def settle(self, cells: Indices) -> None:
        for numbers in [NARROW, WIDE] if floats_are_ieee() else []:
            with numbers.in_force():
                if margins := self._margins(numbers):
                    self._work += len(cells) * margins.quick_cost
                    self._bound(margins, cells)
                    break
        else:
            self._give_up(cells)
        while self._pending:
            numbers, cells, column = self._pending.popleft()
            with numbers.in_force():
                if self._work < 0 or (margins := self._margins(numbers)) is None:
                    self._give_up(cells)
                elif column is None:
                    self._look_closely(margins, cells)
                else:
                    self._bound(margins, split(self._question.trellis, cells, column))

    def _bound(self, margins: Margins, cells: Indices) -> None:
        left = [self._unsettled(part, found) for part, found in self._quickly(margins, cells)]
        self._put_off(margins.numbers, np.concatenate(left), margins.close_cost)

    def _quickly(self, margins: Margins, cells: Indices) -> Iterator[tuple[Indices, Array]]:
        for part in in_parts(cells, margins.quick_cost * margins.numbers.cost):
            self._spend(len(part) * margins.quick_cost * margins.numbers.cost)
            yield part, margins.quick(part)

    def _spend(self, work: int) -> None:
        self._interrupt()
        self._work -= work + CALL_COST

    def _unsettled(self, cells: Indices, found: Array) -> Indices:
        if (found > 0).any():
            self.found += Found(int((found > 0).sum()), float(found[found > 0].min()))
        return np.asarray(cells[~(found > 0)])

    def _look_closely(self, margins: Margins, cells: Indices) -> None:
        for turned in margins.turnings:
            self._spend(len(cells) * margins.close_cost * margins.numbers.cost)
            look = margins.close(cells, turned=turned)
            cells, look = self._unsettled(cells, look.margins), look.where(~(look.margins > 0))
            if not len(cells):
                return
        if self._is_too_narrow(margins, look) and margins.numbers is NARROW:
            self._put_off(WIDE, cells, margins.close_cost)
        else:
            self._divide(margins, cells, look.influence)

    def _put_off(
        self, numbers: Numbers, cells: Indices, cost: int, column: int | None = None
    ) -> None:
        self._pending += [(numbers, part, column) for part in in_parts(cells, cost * numbers.cost)]

    def _divide(self, margins: Margins, cells: Indices, influence: Array) -> None:
        paths = Paths.of_cells(self._question.trellis, cells)
        has_choice = np.array([x.sum(axis=1) > 1 for x in paths.allowed]).T & self._question.matters
        columns = np.where(has_choice, influence, -1).argmax(axis=1)
        is_one_input = ~has_choice.any(axis=1)
        for column in np.unique(columns[~is_one_input]):
            cost = self._question.edges + len(paths.trellis[column].edges) * margins.quick_cost
            self._put_off(margins.numbers, cells[~is_one_input & (columns == column)], cost, column)
        for cell, path in zip(cells[is_one_input], paths.examples()[is_one_input], strict=True):
            if self._work < 0:
                self._give_up(cell[None])
            else:  # The step is the same on all its paths, so one exact run settles it.
                self._try(path[None])
                self.found += Found(1, 0.0)

    def _is_too_narrow(self, margins: Margins, look: CloseLook) -> bool:
        """Whether an input is right, although these numbers cannot show that even for it alone."""
        extremes = look.extremes[np.argsort(look.margins)[:CELLS_TRIED]].swapaxes(0, 1)
        count = CELLS_TRIED + EXACT_RUN_COST // (margins.quick_cost * margins.numbers.cost)
        paths = np.unique(extremes.reshape(-1, extremes.shape[-1])[:count], axis=0)
        found = np.concatenate([found for _, found in self._quickly(margins, paths)])
        worst = np.argsort(found)[:RUN_EXACTLY]
        self._try(suspects := paths[worst[~(found[worst] > 0)]])
        return len(suspects) > 0

    def _try(self, paths: Indices) -> None:
        for path in paths:
            self._spend(EXACT_RUN_COST)
            if self._fails(digits := self._question.layout.digits(path)):
                raise Fails(*digits)

    def _give_up(self, cells: Indices) -> None:
        question = self._question
        for part in in_parts(cells, question.edges):
            shares = Paths.of_cells(question.trellis, part).shares(question.layout.widths)
            self.found += Found(open=len(part), open_share=float(shares.sum()))
