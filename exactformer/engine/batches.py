"""The runs of a batch, each by the cheapest pass that gives what is read from it."""

from contextlib import suppress
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.rigorous import EXACT
from exactformer.doubts import EXACT_RUN, doubt_caller
from exactformer.engine.fast.labels import NO_LABEL, Labels, labels_of
from exactformer.engine.fast.lanes import lane_runs
from exactformer.engine.fast.premises import FAST
from exactformer.engine.fast.traces import quick_forward
from exactformer.engine.forward import Trace, batch_size, forward
from exactformer.engine.inputs import Batch, as_input, embed
from exactformer.engine.run import Run
from exactformer.errors import InputError, Undecided
from exactformer.model.builder.network import Network, as_model
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real

FEWEST_FILTERED = 16
"""A smaller batch does not repay the conversion of the weights."""


_IGNORES_THE_CHECK = (
    "this xf.run is exact, though the check is not; pass arithmetic=run.arithmetic, "
    'or arithmetic="exact" if that is meant'
)


def run(model: Model | Network, input: Any, *, arithmetic: str | None = None) -> Run:
    """One forward pass on a list of tokens, or of rows of numbers if there is no embedding.

    It is exact by default, even inside a check in another arithmetic.
    """
    if arithmetic is None:
        arithmetic = "exact"
        doubt_caller(EXACT_RUN, lambda _: _IGNORES_THE_CHECK)
    built = as_model(model)
    batch = embed(built, [as_input(built, input)])
    return Run(quick_forward(built, batch, arithmetic_named(arithmetic)), 0)


class Stopped(Undecided):
    """A pass could not be finished. That ends a sweep, as the next would most likely go so too."""


class Runs:
    def __init__(
        self, model: Model, batch: Batch, arithmetic: Arithmetic, only_row: int | None, plain: bool
    ) -> None:
        self.model, self.batch, self._arithmetic = model, batch, arithmetic
        self._only_row, self._plain = only_row, plain
        fast = arithmetic is EXACT and not plain
        self._in_lanes = lane_runs(model, batch) if fast and only_row is None else {}
        self._rest = np.setdiff1d(np.arange(len(batch)), list(self._in_lanes))
        labelled = model.readout is not None and model.readout.labels is not None
        self._filtered = fast and labelled and FAST.covers(model)
        self._labels: dict[int | None, Labels] = {}
        self._size = batch_size(model, batch.length, arithmetic, None if only_row is None else 1)
        self._traced: tuple[int, Trace] | None = None

    def __getitem__(self, index: int) -> Run:
        if index in self._in_lanes:
            return self._in_lanes[index]
        place = int(self._rest.searchsorted(index))
        if not self._filtered:
            return self.whole(place)
        if len(self._rest) < FEWEST_FILTERED:
            # A label may be sure though another row is not, and so it must be in any batch.
            with suppress(Undecided):
                return self.whole(place)
        return _LabelsFirst(self, place)

    def whole(self, place: int) -> Run:
        part, index = divmod(place, self._size)
        try:
            trace = self._trace(part)
        except (InputError, Undecided) as obstacle:
            if min(self._size, len(self._rest)) > 1:  # It may be the fault of another input.
                self._size, self._traced = 1, None
                return self.whole(place)
            if isinstance(obstacle, Undecided):
                raise Stopped(*obstacle.args) from None
            raise
        return Run(trace, index)

    def _trace(self, part: int) -> Trace:
        """Inputs are asked for in turn, so that of one part of the batch is kept at a time."""
        if self._traced is None or self._traced[0] != part:
            batch = self.batch.subset(self._rest[part * self._size :][: self._size])
            arguments = self.model, batch, self._arithmetic
            if self._plain:
                self._traced = part, forward(*arguments, only_row=self._only_row, plain=True)
            else:
                self._traced = part, quick_forward(*arguments, self._only_row)
        return self._traced[1]

    def labels(self, only_row: int | None) -> Labels:
        if only_row not in self._labels:
            batch = self.batch.subset(self._rest)
            self._labels[only_row] = labels_of(self.model, batch, EXACT, only_row)
        return self._labels[only_row]


class _LabelsFirst(Run):
    """The whole pass is put off until more than labels are read."""

    def __init__(self, runs: Runs, place: int) -> None:
        self._runs, self._place = runs, place
        self._model, self._length = runs.model, runs.batch.length

    def __getattr__(self, name: str) -> Trace | int:
        if name not in ("_trace", "_index"):
            raise AttributeError(name)
        whole = self._runs.whole(self._place)
        self._trace, self._index = whole._trace, whole._index
        return self._trace if name == "_trace" else self._index

    @property
    def arithmetic(self) -> str:
        return EXACT.name

    def _answer(self, row: int) -> Token | Real:
        return self._named(self._runs.labels(row).chosen[self._place, 0], row)

    def _label(self, row: int) -> Token | Real:
        return self._named(self._runs.labels(None).chosen[self._place, row], row)

    def _named(self, chosen: int, row: int) -> Token | Real:
        assert self._model.readout is not None
        assert self._model.readout.labels is not None
        return super()._label(row) if chosen == NO_LABEL else self._model.readout.labels[chosen]


def rough_lead(run: Run, row: int) -> Real | None:
    """A ball around the label's logit less the largest other, if the float filter has one."""
    if not isinstance(run, _LabelsFirst):
        return None
    lead = run._runs.labels(None).leads[run._place, row]
    return Real(FLOAT_BALLS.value(lead)) if np.isfinite(lead) else None
