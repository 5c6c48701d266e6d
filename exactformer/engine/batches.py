"""The runs of a batch, each by the cheapest pass that gives what is read from it."""

from cmath import isfinite
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, partial
from itertools import count
from math import inf, nan
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, OutOfRange
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.rigorous import EXACT
from exactformer.doubts import EXACT_RUN, doubt_caller
from exactformer.engine.fast.balls import ball_bits, ball_forward
from exactformer.engine.fast.cost import LONG, is_costly, is_trained
from exactformer.engine.fast.float_filter import float_forward
from exactformer.engine.fast.labels import NO_LABEL, Labels, labels_of
from exactformer.engine.fast.lanes import lane_runs
from exactformer.engine.fast.premises import FAST
from exactformer.engine.fast.row_bounds import ROW_BOUNDS, row_bounds_forward
from exactformer.engine.fast.traces import quick_forward
from exactformer.engine.forward import Trace, batch_size, forward
from exactformer.engine.inputs import Batch, as_input, embed
from exactformer.engine.lazy import LazyRun, Passes
from exactformer.engine.run import Run, TooClose
from exactformer.errors import InputError, Undecided
from exactformer.model.builder.network import Network, as_model
from exactformer.model.model import Model, Token
from exactformer.reals.machine import floats_are_ieee
from exactformer.reals.real import Real, enclose
from exactformer.reals.signs import FIRST_BITS

FEWEST_FILTERED = 16
"""A smaller batch does not repay the conversion of the weights."""
FEW_ROWS = 2
"""So many rows are each computed alone, if they are read. After that, all are."""
KEPT_TRACES = 8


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
    return run_of(built, embed(built, [as_input(built, input)]), arithmetic_named(arithmetic))


def run_of(model: Model, batch: Batch, arithmetic: Arithmetic) -> Run:
    """Of a batch of one. A pass is made at once, so an input that does not fit is refused."""
    found = Runs(model, batch, arithmetic)[0]
    if isinstance(found, LazyRun):
        row = found._row(model.readout.at if model.readout else -1)
        found.deciding(row, lambda run: None)
    return found


class Stopped(Undecided):
    """A pass could not be finished. That ends a sweep, as the next would most likely go so too."""


class Runs(Passes):
    def __init__(
        self,
        model: Model,
        batch: Batch,
        arithmetic: Arithmetic,
        only_row: int | None = None,
        plain: bool = False,
    ) -> None:
        """The `plain` pass takes balls where expressions are costly, but never floats."""
        self.model, self.length, self.arithmetic = model, batch.length, arithmetic
        self._only_row, self._plain = only_row, plain
        fast = arithmetic is EXACT and not plain
        self._in_lanes = lane_runs(model, batch) if fast and only_row is None else {}
        rest = [index for index in range(len(batch)) if index not in self._in_lanes]
        self._batch = batch.subset(np.array(rest, np.intp)) if self._in_lanes else batch
        self._places = dict(zip(rest, count()))
        self._is_costly = arithmetic is EXACT and is_costly(model, batch.length)
        is_worth_it = batch.length >= LONG or arithmetic.puts_off_comparing or is_trained(model)
        self._by_row = is_worth_it and FAST.covers(model)
        labelled = model.readout is not None and model.readout.labels is not None
        self._filtered = fast and labelled and FAST.covers(model)
        self._labels: dict[int | None, tuple[Labels, list[list[int]]]] = {}
        self._close: set[int] = set()
        """The inputs of which floats have left a label open."""
        self._rows_read: set[int | None] = set()
        self._traces: dict[Hashable, tuple[range, Trace | None]] = {}
        self._one_by_one = self._is_costly

    def __getitem__(self, index: int) -> Run:
        if index in self._in_lanes:
            return self._in_lanes[index]
        place = self._places[index]
        if self._by_row or (self._filtered and len(self._places) >= FEWEST_FILTERED):
            return LazyRun(self, place)
        try:
            return self.final(place, None)
        except Undecided:
            # A label may be sure though another row is not, and so it must be in any batch.
            if self._filtered:
                return LazyRun(self, place)
            raise

    def final(self, place: int, row: int | None, depth: int | None = None) -> Run:
        depth = depth if self._is_costly and depth is not None else -1
        row = self._singled_out(row)
        size = 1 if self._one_by_one else self._size(self.arithmetic, row)
        try:
            found = self._run(("final", depth), place, size, row, partial(self._forward, depth))
        except (InputError, Undecided) as obstacle:
            if isinstance(obstacle, TooClose):
                raise
            if min(size, len(self._places)) > 1:  # It may be the fault of another input.
                self._one_by_one = True
                return self.final(place, row, depth)
            raise Stopped(*obstacle.args) if isinstance(obstacle, Undecided) else obstacle from None
        assert found is not None
        return found

    def _forward(self, depth: int, batch: Batch, row: int | None) -> Trace:
        model = self.model if depth == -1 else _first_layers(self.model, depth)
        if self._plain:
            return forward(model, batch, self.arithmetic, only_row=row, plain=True)
        return quick_forward(model, batch, self.arithmetic, row)

    def rough(self, place: int, row: int | None, *, output_only: bool) -> Iterator[tuple[Run, int]]:
        if not self._is_costly:
            return
        passes = [row_bounds_forward] if output_only and ROW_BOUNDS.covers(self.model) else []
        row = self._singled_out(row)
        in_vain = self._plain or not floats_are_ieee() or (output_only and place in self._close)
        for each in [] if in_vain else [*passes, float_forward]:
            run, size = None, self._size(FLOAT_BALLS, row)
            with suppress(Undecided):
                run = self._run(each, place, size, row, partial(each, self.model))
            if run:
                yield run, FIRST_BITS
        for bits in (ball_bits(self.model), 8 * ball_bits(self.model)):
            if run := self.in_balls(place, row, bits):
                yield run, bits

    def in_balls(self, place: int, row: int | None, bits: int) -> Run | None:
        def compute(batch: Batch, row: int | None) -> Trace:
            return ball_forward(self.model, batch, bits, row)

        try:
            return self._run(bits, place, 1, self._singled_out(row), compute)
        except Undecided:
            return None

    def label(self, place: int, row: int, *, alone: bool) -> Token | None:
        if not self._filtered or (self._by_row and len(self._places) < FEWEST_FILTERED):
            return None
        chosen = self.labels(row if alone else None)[1][place][0 if alone else row]
        assert self.model.readout is not None
        assert self.model.readout.labels is not None
        if chosen != NO_LABEL:
            return self.model.readout.labels[chosen]
        self._close.add(place)
        return None

    def labels(self, row: int | None) -> tuple[Labels, list[list[int]]]:
        if row not in self._labels:
            found = labels_of(self.model, self._batch, EXACT, row)
            self._labels[row] = found, found.chosen.tolist()
        return self._labels[row]

    def _singled_out(self, row: int | None) -> int | None:
        if self._only_row is not None or not self._by_row:
            return self._only_row
        self._rows_read.add(row)
        return row if len(self._rows_read) <= FEW_ROWS and None not in self._rows_read else None

    def _size(self, arithmetic: Arithmetic, row: int | None) -> int:
        return batch_size(self.model, self.length, arithmetic, None if row is None else 1)

    def _run(
        self,
        name: Hashable,
        place: int,
        size: int,
        row: int | None,
        compute: Callable[[Batch, int | None], Trace],
    ) -> Run | None:
        """Inputs are asked for in turn, so a pass is kept for one part of the batch at a time."""
        if place not in self._traces.get((name, row), ((),))[0]:
            start, trace = place - place % size, None
            self._traces.pop((name, row), None)
            if len(self._traces) == KEPT_TRACES:
                del self._traces[next(iter(self._traces))]
            with suppress(OutOfRange):
                trace = compute(self._batch.subset(slice(start, start + size)), row)
            self._traces[name, row] = range(start, start + size), trace
        part, trace = self._traces[name, row]
        return None if trace is None else Run(trace, place - part.start)


@lru_cache(maxsize=KEPT_TRACES)
def _first_layers(model: Model, depth: int) -> Model:
    return replace(model, layers=model.layers[:depth], readout=None)


def rough_lead(run: Run, row: int) -> Real | None:
    """A ball around the label's logit less the largest other, if the float filter has one."""
    lead = _filtered_lead(run, row)
    return Real(FLOAT_BALLS.value(lead)) if isfinite(lead) else None


def estimated_lead(run: Run, row: int) -> float:
    """The top logit less the next, with no bound on its error."""
    if isfinite(lead := _filtered_lead(run, row)):
        return lead.real
    logits = sorted(map(estimate, run._logits(row)))
    return logits[-1] - logits[-2] if len(logits) > 1 else inf


def estimate(x: Real) -> float:
    return float(enclose(x, FIRST_BITS))


def _filtered_lead(run: Run, row: int) -> complex:
    if not (isinstance(run, LazyRun) and isinstance(runs := run._passes, Runs) and runs._filtered):
        return nan
    alone = row in runs._labels
    return complex(runs.labels(row if alone else None)[0].leads[run._place, 0 if alone else row])
