"""Where a run in floats first parts from the exact run, and why."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, groupby
from math import inf
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Value
from exactformer.arithmetic.rigorous import EXACT
from exactformer.diagnosis.attention_map import AttentionMap, attention_map
from exactformer.diagnosis.causes import (
    CAUSE_OF,
    Both,
    Cause,
    candidates,
    cause_of_ranking,
    rivals,
    same,
)
from exactformer.diagnosis.collisions import in_head
from exactformer.diagnosis.findings import Collision, Comparison, Departure
from exactformer.diagnosis.graphs import GraphPair
from exactformer.diagnosis.watched import Watched, watchable
from exactformer.engine.attention import HeadTrace
from exactformer.engine.fast.balls import ball_bits, ball_forward
from exactformer.engine.fast.cost import is_costly
from exactformer.engine.forward import Trace, forward
from exactformer.engine.inputs import Input, embed
from exactformer.engine.run import Run
from exactformer.model.layers import HARDMAXES, Attention
from exactformer.model.model import Model
from exactformer.model.patterns import rows_read
from exactformer.model.programs import lowered
from exactformer.reals.real import Real, key

MAX_SCORES = 1 << 16
MAX_SOFT_ROWS = 512


def compare_with_exact(
    models: Sequence[Model],
    inputs: Sequence[Input],
    arithmetic: Arithmetic,
    only_row: int | None,
    deadline: float = inf,
) -> Comparison | None:
    """On as many of the inputs as there is time for. None if even one is too large."""
    pairs: list[_Pair | GraphPair] = []
    compared = 0
    for _, alike in groupby(inputs, len):
        group = list(alike)
        size = 1 if any(is_costly(model, len(group[0])) for model in models) else len(group)
        for start in range(0, len(group), size):
            if compared and time.monotonic() > deadline:
                break
            part = group[start : start + size]
            found = [_pairs(model, part, arithmetic, only_row) for model in models]
            pairs, compared = [*pairs, *chain(*found)], compared + min(map(len, found))
    if not pairs:
        return None
    pairs.sort(key=lambda pair: models.index(pair.model))
    values = chain(*(pair.values(finite) for finite in (False, True) for pair in pairs))
    decision = next(chain(*(pair.decisions() for pair in pairs)), None)
    built = [pair for pair in pairs[:2] if isinstance(pair, _Pair)]
    return Comparison(
        inputs_compared=compared,
        value=next(values, None),
        decision=decision,
        collision=(decision and decision.collision)
        or (_collision(built, arithmetic) if built else None),
    )


def _pairs(
    model: Model, inputs: list[Input], arithmetic: Arithmetic, only_row: int | None
) -> Sequence["_Pair | GraphPair"]:
    if model.graph:
        return [GraphPair(model, each, arithmetic, only_row) for each in inputs]
    batch = embed(model, inputs)
    if only_row is None and _scores(model, batch.length, None) > MAX_SCORES:
        only_row = model.readout.at if model.readout else -1
    if _scores(model, batch.length, only_row) > MAX_SCORES:
        return []
    if is_costly(model, batch.length):
        exact = ball_forward(model, batch, ball_bits(model) + 64, only_row)
    else:
        exact = forward(model, batch, EXACT, only_row=only_row)
    found = forward(model, batch, arithmetic, only_row=only_row)
    decided = np.flatnonzero(~exact.undecided).tolist()
    return [_Pair(exact, found, index, inputs[index], arithmetic, only_row) for index in decided]


def _scores(model: Model, length: int, only_row: int | None) -> int:
    """How many a pass keeps, leaving out families, which keep none."""
    layers = [lowered(layer).heads for layer in model.layers if isinstance(layer, Attention)]
    return sum(
        len(rows_read(head.pattern, row, length))
        for heads in layers
        for head in heads
        for row in (
            range(length) if only_row is None or heads is not layers[-1] else [only_row % length]
        )
    )


@dataclass
class _Pair:
    """The two runs of one input."""

    exact: Trace
    found: Trace
    index: int
    input: Input
    arithmetic: Arithmetic
    only_row: int | None

    @property
    def model(self) -> Model:
        return self.exact.model

    @cached_property
    def watched(self) -> Trace:
        """The other run again, on this input alone, with each number marked."""
        model = self.model
        batch = embed(model, [self.input])
        return watchable(self.arithmetic).quickly(
            lambda inner: forward(model, batch, Watched(inner), only_row=self.only_row, plain=True)
        )

    def values(self, finite: bool) -> Iterator[Departure]:
        names = ["input", *(layer.name for layer in self.model.layers), "readout"]
        last = len(self.exact.steps) - 1
        stages = zip(names, _arrays(self.exact), _arrays(self.found), strict=False)
        for depth, (name, exact_array, found_array) in enumerate(stages):
            for at, element in np.ndenumerate(found_array[self.index]):
                found = self.found.arithmetic.value(element)
                if isinstance(found, Real) != finite:
                    continue
                exact = self.exact.arithmetic.value(exact_array[self.index][at])
                if not same([exact], [found]):
                    row = int(self.exact.steps[min(depth, last)].rows[at[0]])
                    yield Departure(
                        input=self.input,
                        layer=name,
                        row=row,
                        column=at[1],
                        exact=exact,
                        found=found,
                        cause=CAUSE_OF[_arrays(self.watched)[depth][0][at]["mishap"]],
                        attention=self._map(min(depth, last), 0, row, [row]),
                    )

    def decisions(self) -> Iterator[Departure]:
        for depth, layer in enumerate(self.model.layers, 1):
            if isinstance(layer, Attention):
                for head in range(len(layer.heads)):
                    yield from sorted(self._choices(layer, depth, head), key=lambda x: x.row or 0)
        yield from self._labels()

    def _choices(self, layer: Attention, depth: int, head: int) -> Iterator[Departure]:
        """In each block, the first row that attends otherwise. Unless the head is a hardmax, that
        counts only if a collision is to blame."""
        attend = lowered(layer).heads[head]
        is_hard = attend.scoring in HARDMAXES
        if not (is_hard or attend.score_bias or (attend.rotary and self.arithmetic.rounds_angles)):
            return
        traces = [trace.steps[depth].heads[head] for trace in (self.exact, self.found)]
        for number, (exact, found) in enumerate(zip(*(x.blocks for x in traces), strict=True)):
            wanted, taken = exact.attended[self.index], found.attended[self.index]
            differs = (wanted != taken).any(axis=-1) & ~exact.ranking.unknown[self.index]
            for place in np.flatnonzero(differs)[: 1 if is_hard else MAX_SOFT_ROWS].tolist():
                row, reads = int(exact.rows[place]), exact.reads[place % len(exact.reads)]
                choices = [reads[choice[place]].tolist() for choice in (wanted, taken)]
                pair = rivals(*choices, reads.tolist())  # type: ignore[call-arg]
                extent = self.exact.length, traces[0].readable
                collision = in_head(self.arithmetic, attend, row, pair[0], choices[1], *extent)
                if not (is_hard or collision):
                    continue
                scores, cause = self._explain(layer, depth, head, (number, place), row, pair)
                if cause in ("overflow", "underflow"):
                    collision = None
                yield Departure(
                    input=self.input,
                    layer=layer.name,
                    head=head,
                    row=row,
                    exact=choices[0],
                    found=choices[1],
                    cause="collision" if collision else cause,
                    collision=collision,
                    rivals=pair,
                    exact_scores=scores.exact,
                    found_scores=scores.found,
                    attention=self._map(depth, head, row, pair),
                )
                break

    def _explain(
        self,
        layer: Attention,
        depth: int,
        number: int,
        at: tuple[int, int],
        row: int,
        pair: Sequence[int],
    ) -> tuple[Both, Cause]:
        def head(trace: Trace) -> HeadTrace:
            return trace.steps[depth].heads[number]

        block, place = head(self.exact).blocks[at[0]], at[1]
        columns = np.searchsorted(block.reads[place % len(block.reads)], pair)
        scores = self._both(lambda x: head(x).blocks[at[0]].scores, (place, columns))
        asker = int(np.searchsorted(self.exact.steps[depth].rows, row))
        width = self.model.width
        normed = layer.norm.columns_of(width) if layer.norm else ()
        read = [i for i in sorted({*layer.heads[number].key.reads, *normed}) if i < width]
        query = self._both(lambda x: head(x).queries, asker)
        if min(pair) < 0 or layer.heads[number].key_projection:  # No row of the input has this key.
            return scores, cause_of_ranking(scores, query)
        return scores, cause_of_ranking(
            scores,
            query,
            [self._both(lambda x: head(x).keys, j) for j in pair],
            [self._both(lambda x: x.steps[0].state, (j, read)) for j in pair],
        )

    def _labels(self) -> Iterator[Departure]:
        readout, steps = self.model.readout, self.exact.steps
        labels = readout.labels if readout else None
        for place, row in enumerate(steps[-1].rows.tolist() if labels else ()):
            if row < self.model.first_input_row and not self._answers_at(row):
                continue
            exact, found = (Run(x, self.index)._decoded(row) for x in (self.exact, self.found))
            if labels and exact != found:
                wanted, taken = (candidates(x) for x in (exact, found))
                pair = rivals(wanted, taken, labels)
                columns = [labels.index(label) for label in pair]
                logits = self._both(lambda x: x.logits, (place, columns))
                yield Departure(
                    input=self.input,
                    layer="readout",
                    row=row,
                    exact=exact,
                    found=found,
                    cause=cause_of_ranking(logits),
                    rivals=pair,
                    exact_scores=logits.exact,
                    found_scores=logits.found,
                    attention=self._map(len(steps) - 1, 0, row, [row]),
                )

    def _answers_at(self, row: int) -> bool:
        readout = self.model.readout
        return readout is not None and readout.at % len(self.exact.steps[0].rows) == row

    def _both(self, part: Callable[[Trace], Any], at: Any) -> Both:
        exact, found = (
            tuple(map(x.arithmetic.value, part(x)[self.index][at]))
            for x in (self.exact, self.found)
        )
        return Both(exact, found, part(self.watched)[0][at]["mishap"].max(initial=0))

    def _map(self, depth: int, head: int, row: int, around: Sequence[int]) -> AttentionMap | None:
        return attention_map(self.exact, self.found, self.index, depth, head, row, around)


def _arrays(trace: Trace) -> list[Array]:
    """Each state, and then the logits if there are any."""
    return [step.state for step in trace.steps] + ([] if trace.logits is None else [trace.logits])


def _collision(pairs: Sequence[_Pair], arithmetic: Arithmetic) -> Collision | None:
    rows = [
        (
            row,
            tuple(map(pair.exact.arithmetic.value, exact)),
            tuple(map(pair.found.arithmetic.value, found)),
        )
        for pair in pairs
        for row, (exact, found) in enumerate(
            zip(
                pair.exact.steps[0].state[pair.index],
                pair.found.steps[0].state[pair.index],
                strict=True,
            )
        )
    ]
    used = embed(pairs[0].exact.model, [pairs[0].input]).offsets or ()
    positions = [
        (i, x, tuple(map(arithmetic.value, arithmetic.array(x)))) for i, x in enumerate(used)
    ]
    for name, vectors in (("positions", positions), ("rows", rows)):
        seen: dict[Hashable, tuple[int, Sequence[Value]]] = {}
        for index, exact, found in vectors:
            rounded = tuple(key(x) if isinstance(x, Real) else x for x in found)
            earlier, other = seen.setdefault(rounded, (index, exact))
            if not same(exact, other):
                return Collision(name, (earlier, index), (other, exact), found)
    return None
