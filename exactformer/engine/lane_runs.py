"""Runs that share one forward pass, in lanes. It is split wherever their choices differ."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, OutOfRange
from exactformer.arithmetic.lanes import Diverged, Lanes
from exactformer.arithmetic.real import Real
from exactformer.arithmetic.scalar import objects
from exactformer.engine.forward import Trace, forward_in
from exactformer.engine.inputs import Batch
from exactformer.engine.layers import Step
from exactformer.engine.linear import Algebra
from exactformer.engine.run import Run
from exactformer.model.layers import Affine, Vector
from exactformer.model.model import Model

MAX_NUMBERS = 1024
"""In one input."""
FEWEST_LANES = 4
FEWEST_AFTER_A_SPLIT = 256
"""A split starts the pass again, which only many inputs repay."""


def suits_lanes(model: Model, length: int) -> bool:
    # Which members of a family act depends on the input.
    return model.only_hardmax and not model.has_family and length * model.width <= MAX_NUMBERS


def lane_runs(
    model: Model,
    batch: Batch,
) -> dict[int, Run]:
    """The exact runs of those inputs that lanes can take, by their index in the batch."""
    runs: dict[int, Run] = {}
    suitable = len(batch) >= FEWEST_LANES and suits_lanes(model, batch.length)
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


@dataclass(frozen=True)
class _Shared:
    lanes: Lanes
    trace: Trace
    forms: dict[tuple[int, Affine], Array] = field(default_factory=dict)
    """By the id of a step."""
    lines: dict[tuple[int, Affine, int], Sequence[Real | Vector]] = field(default_factory=dict)
    """What a form gives in one row, for each lane."""

    def read(self, step: Step, form: Affine, row: int) -> Sequence[Real | Vector]:
        if (id(step), form) not in self.forms:
            self.forms[id(step), form] = Algebra(self.lanes).affine(step.state, form)[0]
        entries = list(map(self.lanes.values, self.forms[id(step), form][row]))
        line = entries[0] if len(entries) == 1 else list(zip(*entries, strict=True))
        self.lines[id(step), form, row] = line
        return line


class _LaneRun(Run):
    def __init__(self, shared: _Shared, lane: int) -> None:
        self._trace, self._index, self._shared, self._lane = shared.trace, 0, shared, lane
        self._model, self._length = shared.trace.model, len(shared.trace.steps[0].rows)

    def _value(self, element: Any) -> Real:
        return self._shared.lanes.value_in(element, self._lane)

    def _form(self, step: Step, form: Affine, row: int) -> Real | Vector:
        try:
            line = self._shared.lines.get((id(step), form, row))
            return (line or self._shared.read(step, form, row))[self._lane]
        except OutOfRange:
            return super()._form(step, form, row)
