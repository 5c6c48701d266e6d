"""Runs that share one forward pass, in lanes. It is split wherever their choices differ."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, OutOfRange
from exactformer.arithmetic.lanes import Diverged, Lanes
from exactformer.arithmetic.scalar import objects
from exactformer.engine.fast.premises import FAST
from exactformer.engine.forward import Trace, forward_in
from exactformer.engine.inputs import Batch
from exactformer.engine.layers import Step
from exactformer.engine.linear import Algebra
from exactformer.engine.readings import Row
from exactformer.engine.run import Run
from exactformer.model.layers import Affine, Vector
from exactformer.model.model import Model
from exactformer.reals.real import Real

MAX_NUMBERS = 1024
"""In one input."""
FEWEST_LANES, MAX_LANES = 4, 16_384
FEWEST_AFTER_A_SPLIT = 256
"""A split starts the pass again, which only many inputs repay."""

LANES_READ_AT_ONCE = 256

_Lines = Callable[[int], Sequence[Real | Vector]]


def lanes_for(model: Model, length: int) -> int:
    """How many inputs of this length should share a pass. None do if lanes do not suit them."""
    numbers = length * model.width
    suitable = model.only_hardmax and FAST.covers(model) and numbers <= MAX_NUMBERS
    return min(MAX_LANES, Lanes.batch_size // numbers) if suitable else 0


def lane_runs(model: Model, batch: Batch) -> dict[int, Run]:
    """The exact runs of those inputs that lanes can take, by their index in the batch."""
    runs: dict[int, Run] = {}
    suitable = len(batch) >= FEWEST_LANES and lanes_for(model, batch.length)
    pending = [np.arange(len(batch))] if suitable else []
    while pending:
        indices = pending.pop()
        lanes = Lanes(len(indices))
        algebra = Algebra(lanes, by_sign=True)
        try:
            state = _state(lanes, algebra, batch.subset(indices))
            shared = _Shared(lanes, forward_in(algebra, model, state, None))
        except Diverged as split:
            large = np.flatnonzero(np.bincount(split.groups) >= FEWEST_AFTER_A_SPLIT)
            pending += [indices[split.groups == group] for group in large]
        except OutOfRange:
            break
        else:
            runs |= {i: _LaneRun(shared, lane) for lane, i in enumerate(indices.tolist())}
    return runs


def _state(lanes: Lanes, algebra: Algebra, batch: Batch) -> Array:
    rows = []
    for contents in batch.contents.T:
        used, which = np.unique(contents, return_inverse=True)
        columns = zip(*(batch.vectors[i] for i in used.tolist()), strict=True)
        rows.append(objects([lanes.varying(column, which) for column in columns]))
    return batch.with_positions(algebra, np.stack(rows)[None])


class _Shared:
    """Claims read their runs in turn, so numbers are taken out for a few lanes at a time."""

    def __init__(self, lanes: Lanes, trace: Trace) -> None:
        self.lanes, self.trace = lanes, trace
        self._forms: dict[tuple[int, Affine], Array] = {}
        self._lines: dict[tuple[int, Affine], _Lines] = {}
        self._first, self._part = -1, lanes

    def lines(self, step: Step, form: Affine, first: int) -> _Lines:
        """For each row, the form's value in each lane of the part that starts at `first`."""
        if first != self._first:
            self._first, self._lines = first, {}
            self._part = self.lanes.part(slice(first, first + LANES_READ_AT_ONCE))
        if (key := (id(step), form)) not in self._lines:
            if key not in self._forms:
                self._forms[key] = Algebra(self.lanes).affine(step.state, form)[0]
            self._lines[key] = cache(partial(_line, self._part, self._forms[key]))
        return self._lines[key]


def _line(lanes: Lanes, elements: Array, row: int) -> Sequence[Real | Vector]:
    entries = list(map(lanes.values, elements[row]))
    return entries[0] if len(entries) == 1 else list(map(Row, zip(*entries, strict=True)))


class _LaneRun(Run):
    def __init__(self, shared: _Shared, lane: int) -> None:
        self._trace, self._index, self._shared, self._lane = shared.trace, 0, shared, lane
        self._model, self._length = shared.trace.model, shared.trace.length

    def _value(self, element: Any) -> Real:
        return self._shared.lanes.value_in(element, self._lane)

    def _reader(self, depth: int, form: Affine) -> Callable[[int], Real | Vector]:
        place = self._lane % LANES_READ_AT_ONCE
        try:
            lines = self._shared.lines(self._trace.steps[depth], form, self._lane - place)
        except OutOfRange:  # The form has an irrational weight.
            return super()._reader(depth, form)

        def read(row: int) -> Real | Vector:
            try:
                return lines(row)[place]
            except OutOfRange:  # The numbers are huge.
                return self._form(depth, form, row)

        return read
