"""The labels that a model gives to a batch, by the cheapest pass that is sure of them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from threading import get_ident

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Indices, OutOfRange
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.remembering import Remembering
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import Budget, current_budget
from exactformer.engine.fast.cost import is_costly, is_sparse, is_trained
from exactformer.engine.fast.float_filter import float_forward
from exactformer.engine.fast.premises import FAST
from exactformer.engine.fast.pruning import pruned
from exactformer.engine.fast.row_bounds import ROW_BOUNDS, row_bounds_forward
from exactformer.engine.fast.traces import quick_forward
from exactformer.engine.forward import Trace, batch_size, forward_in
from exactformer.engine.inputs import Batch
from exactformer.engine.linear import Algebra
from exactformer.engine.weighting import first_place, last_place
from exactformer.errors import Undecided
from exactformer.fast_paths import take
from exactformer.model.model import Model
from exactformer.reals.machine import floats_are_ieee

NO_LABEL = -1
"""A tie that the readout does not break, a NaN, or a comparison that stays undecided."""


@dataclass(frozen=True)
class Labels:
    """By input, and then by row. There is one row if one was singled out."""

    chosen: Indices
    """Places in the readout's list of labels."""
    leads: Array
    """Float balls around the top logit less the next. NaN unless floats gave the label."""

    @staticmethod
    def unknown(*shape: int) -> "Labels":
        return Labels(np.full(shape, NO_LABEL), np.full(shape, np.nan, dtype=np.complex128))


def labels_of(
    model: Model, batch: Batch, arithmetic: Arithmetic, only_row: int | None = None, first: int = 0
) -> Labels:
    """No further pass is made for the sake of a row before the `first`."""
    shape = len(batch), batch.length if only_row is None else 1
    labels = Labels.unknown(*shape)
    first = max(first, model.labelled_rows(batch.length).start) if only_row is None else 0
    unsettled = np.arange(len(batch))
    for numbers, run in _passes(model, batch.length, arithmetic, only_row):
        size = batch_size(model, batch.length, numbers, shape[1])
        for start in range(0, len(unsettled), size):
            span = slice(start, start + size)
            part = span if len(unsettled) == len(batch) else unsettled[span]  # A slice is faster.
            try:
                trace = run(batch.subset(part))
            except (OutOfRange, Undecided):
                break
            chosen = _chosen(trace, only_row)  # A graph may give only its last rows.
            rows = slice(shape[1] - chosen.shape[1], None)
            labels.chosen[part, rows] = chosen
            if numbers is FLOAT_BALLS:
                labels.leads[part, rows] = _leads(trace, only_row)
        unsettled = np.flatnonzero((labels.chosen[:, first:] == NO_LABEL).any(axis=1))
        labels.leads[unsettled] = np.nan
        if not unsettled.size:
            break
    return labels


def _passes(
    model: Model, length: int, arithmetic: Arithmetic, only_row: int | None
) -> Iterator[tuple[Arithmetic, Callable[[Batch], Trace]]]:
    if arithmetic is EXACT and FAST.covers(model):
        # A hardmax only moves numbers, so that there may be few. And it ties, which floats miss.
        if model.only_hardmax:
            table = _table_for(model, current_budget(), get_ident())
            yield table.arithmetic, partial(_in_table, table, model, only_row)
        if floats_are_ieee():
            live = pruned(model)
            filters = [partial(float_forward, live, only_row=only_row, forgetful=True)]
            if is_trained(model) and ROW_BOUNDS.covers(live):
                # A compiler keeps huge and tiny numbers in one row, so it needs bounds by entry.
                place = 1 if is_sparse(model) else 0
                filters.insert(place, partial(row_bounds_forward, live, only_row=only_row))
            yield from ((FLOAT_BALLS, each) for each in filters)
    if arithmetic is EXACT and is_costly(model, length):
        return  # What floats leave open is for each run to settle by itself.
    yield arithmetic, lambda batch: quick_forward(model, batch, arithmetic, only_row)


@lru_cache(maxsize=2)
def _table_for(model: Model, budget: Budget, thread: int) -> Algebra:
    """Using a table changes it, so each thread has its own."""
    return Algebra(Remembering(EXACT), order="F")


def _in_table(table: Algebra, model: Model, only_row: int | None, batch: Batch) -> Trace:
    trace = forward_in(table, model, batch.state(table), only_row, forgetful=True)
    take("value-table")
    return trace


def _places(trace: Trace, only_row: int | None) -> slice | list[int]:
    """Without attention, no row was singled out on the way."""
    return slice(None) if only_row is None or len(trace.steps[-1].rows) <= 1 else [only_row]


def _chosen(trace: Trace, only_row: int | None) -> Indices:
    readout, ranking = trace.model.readout, trace.ranking
    assert readout is not None
    assert ranking is not None
    place = last_place if readout.ties == "last" else first_place
    unsure = ranking.unknown | ranking.nan | trace.undecided[:, None]
    if readout.ties == "fail":
        unsure |= np.count_nonzero(ranking.best, axis=-1) > 1
    chosen = np.where(unsure, NO_LABEL, place(ranking.best))
    return chosen[:, _places(trace, only_row)]


def _leads(trace: Trace, only_row: int | None) -> Array:
    assert trace.logits is not None
    assert trace.ranking is not None
    logits, best = trace.logits, trace.ranking.best
    rival = np.empty(logits.shape[:-1], dtype=np.complex128)
    # A maximum moves by no more than its arguments do.
    rival.real, rival.imag = np.where(best, -np.inf, logits.real).max(-1), logits.imag.max(-1)
    with np.errstate(all="ignore"):
        return FLOAT_BALLS.subtract(trace.ranking.top[..., 0], rival)[:, _places(trace, only_row)]
