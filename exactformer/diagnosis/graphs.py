"""The two runs of an imported model on one input, compared at every entry of its circuit."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Value
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.scalar import elementwise
from exactformer.diagnosis.causes import (
    CAUSE_OF,
    Both,
    Cause,
    candidates,
    cause_of_ranking,
    rivals,
    same,
)
from exactformer.diagnosis.collisions import of_biases
from exactformer.diagnosis.findings import Collision, Departure
from exactformer.diagnosis.watched import Mishap, Watched, watchable
from exactformer.engine.batches import Runs
from exactformer.engine.fast.float_filter import FloatAlgebra
from exactformer.engine.graph.circuit import ZERO, Entries, Group
from exactformer.engine.graph.evaluation import evaluated
from exactformer.engine.graph.lowering import Lowered, lowered
from exactformer.engine.graph.schedule import Schedule
from exactformer.engine.graph.variants import as_run_by
from exactformer.engine.inputs import Input, embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import Run
from exactformer.errors import Undecided
from exactformer.model.model import Model
from exactformer.reals.real import Real, binary_value, enclose

MAX_WORK = 1 << 22
"""Of a larger pass, only the labels are compared."""
FAR = 1 / 4
"""Of the largest of a step's results."""
MOVED = 1 / 10
"""A head is to blame if its top row changes, and so much of its weight moves."""


class GraphPair:
    def __init__(self, model: Model, input: Input, arithmetic: Arithmetic, only_row: int | None):
        assert model.graph is not None
        self.model, self._input, self._arithmetic = model, input, arithmetic
        self._programs, length = model.graph.programs, len(input)
        rows = model.graph.rows(length) if only_row is None else [only_row % length]
        self._rows = [rows[-1], *rows[:-1]]  # The answer is in the last.

    def values(self, finite: bool) -> Iterator[Departure]:
        """Nearly all are inexact. So where a label differs, those that are far off come first."""
        for share in (FAR, 0) if finite and self._label else (0,):
            for group in self._groups:
                exact, (found, mishaps) = self._exact(group.results), self._found(group.results)
                with np.errstate(all="ignore"):
                    error = np.abs(found - exact.real) - exact.imag - 2.0**-50 * np.abs(found)
                    is_off = error > share * np.abs(exact.real).max(initial=0)
                is_lost = ~np.isfinite(found) | (mishaps == Mishap.OVERFLOW)
                for entry in group.results[is_off if finite else is_lost][:1]:
                    both = self._both(entry[None])
                    yield Departure(
                        input=self._input,
                        layer=f"{group.place or 'the module'}, in its {group.operation}",
                        row=None,
                        exact=both.exact[0],
                        found=both.found[0],
                        cause=CAUSE_OF[both.mishap if both.mishap > Mishap.ABSORBED else 0],
                    )

    def decisions(self) -> Iterator[Departure]:
        """Softmax weights always differ, so the heads matter only if a label does."""
        if self._label is None:
            return
        row, exact, found = self._label
        yield from self._choices()
        pair = rivals(candidates(exact), candidates(found), range(self._programs.vocabulary))
        logits = [[run._entries(-1, row)[label] for label in pair] for run in self._runs]
        marks = self._found(self._logits(row)[list(pair)])[1] if self._groups else [Mishap.NONE]
        both = Both(tuple(logits[0]), tuple(logits[1]), max(marks))
        cause = cause_of_ranking(both)
        yield Departure(
            input=self._input,
            layer="readout",
            row=row,
            exact=exact,
            found=found,
            cause="overflow" if both.mishap == Mishap.OVERFLOW else _plainly(cause, both),
            rivals=pair,
            exact_scores=both.exact,
            found_scores=both.found,
        )

    def _choices(self) -> Iterator[Departure]:
        needed = np.concatenate([[ZERO], *(group.results for group in self._groups)], axis=None)
        for number, head in enumerate(self._lowered.heads if self._groups else ()):
            for place in np.flatnonzero(np.isin(head.weights, needed[needed > 0]).any(axis=1))[
                ::-1
            ]:
                reads = np.flatnonzero(head.weights[place] != ZERO)
                scores, weights = head.scores[place, reads], head.weights[place, reads]
                exact, found = self._exact(scores), self._found(scores)[0]
                moved = np.abs(self._exact(weights).real - self._found(weights)[0]).sum() / 2
                wanted = reads[exact.real + exact.imag >= (exact.real - exact.imag).max()].tolist()
                taken = reads[found == found.max()].tolist()
                if wanted and not moved < MOVED and (wanted != taken or np.isnan(moved)):
                    pair = rivals(wanted, taken, reads.tolist())
                    both = self._both(head.scores[place, list(pair)])
                    cause = _plainly(cause_of_ranking(both), both)
                    collision = (
                        self._collision(head.scores[place], pair) if cause == "tie" else None
                    )
                    yield Departure(
                        input=self._input,
                        layer=head.place or "the module",
                        head=number,
                        row=int(head.rows[place]),
                        exact=wanted,
                        found=taken,
                        cause="collision" if collision else cause,
                        collision=collision,
                        rivals=pair,
                        exact_scores=both.exact,
                        found_scores=both.found,
                    )

    def _collision(self, scores: Entries, pair: Sequence[int]) -> Collision | None:
        rows = min(pair), max(pair)
        biases = [binary_value(self._bias(scores[j])) for j in rows]
        return of_biases(watchable(self._arithmetic), rows, biases)

    def _bias(self, score: int) -> float:
        """The constant that was last added to it, or that it is."""
        constants = self._lowered.circuit.constants
        for group in (x for x in self._groups if x.operation in ("add", "subtract")):
            for line in np.flatnonzero(group.results[:, 0] == score):
                return float(constants[max(0, *(-x[line, 0] for x in group.operands))])
        return float(constants[max(0, -score)])

    @cached_property
    def _runs(self) -> tuple[Run, Run]:
        batch = embed(self.model, [self._input])
        return Runs(self.model, batch, EXACT)[0], Runs(self.model, batch, self._arithmetic)[0]

    @cached_property
    def _label(self) -> tuple[int, Any, Any] | None:
        """A row whose label differs, with both labels."""
        for row in self._rows:
            with suppress(Undecided):
                exact, found = (run._decoded(row) for run in self._runs)
                if exact != found:
                    return row, exact, found
        return None

    @cached_property
    def _lowered(self) -> Lowered:
        return lowered(as_run_by(watchable(self._arithmetic), self._programs), len(self._input))

    def _logits(self, row: int) -> Entries:
        logits: Entries = self._lowered.logits[row - len(self._input)]
        return logits

    @cached_property
    def _groups(self) -> list[Group]:
        """Those of real numbers on which the row in question depends."""
        if self._programs.at(len(self._input)).work > MAX_WORK:
            return []
        row = self._label[0] if self._label else self._rows[0]
        return [x for x in self._lowered.circuit.needed_for(self._logits(row)) if not x.kinds[-1]]

    def _evaluated(self, algebra: Algebra) -> Callable[[Entries], Array]:
        heads = (part for head in self._lowered.heads for part in head.parts)
        wanted = np.concatenate([*(group.results for group in self._groups), *heads], axis=None)
        tokens, length = np.array([self._input], np.intp), len(self._input)
        schedule = Schedule(self._lowered.circuit, wanted, [length])
        with np.errstate(all="ignore"):
            return evaluated(algebra, schedule, tokens, {length: np.arange(1)})[0]

    @cached_property
    def _reference(self) -> Callable[[Entries], Array]:
        return self._evaluated(FloatAlgebra())

    @cached_property
    def _watched(self) -> tuple[Arithmetic, Callable[[Entries], Array]]:
        return watchable(self._arithmetic).quickly(
            lambda numbers: (numbers, self._evaluated(Algebra(Watched(numbers))))
        )

    def _exact(self, entries: Entries) -> Array:
        """As float balls."""
        balls: Array = self._reference(entries)[0]
        return balls

    def _found(self, entries: Entries) -> tuple[Array, Array]:
        marked = self._watched[1](entries)[0]
        elements = marked["element"]
        if elements.dtype.kind != "f":
            elements = elementwise(lambda x: float(self._watched[0].value(x)), elements)
        return elements.astype(np.float64), marked["mishap"]

    def _both(self, entries: Entries) -> Both:
        numbers, read = self._watched
        marked = read(entries)[0]
        found: list[Value] = list(map(numbers.value, marked["element"]))
        exact = map(FLOAT_BALLS.value, self._exact(entries))
        return Both(tuple(exact), tuple(found), marked["mishap"].max())


def _plainly(cause: Cause, scores: Both) -> Cause:
    """Any long sum absorbs some term, and scores that were far apart tie only by chance."""
    if cause not in ("absorbed", "tie"):
        return cause
    one, other = (float(enclose(Real(x), 64)) for x in scores.exact)
    were_near = abs(one - other) <= FAR * max(abs(one), abs(other))
    return "tie" if were_near and same(scores.found[:1], scores.found[1:]) else "rounding"
