"""One input's share of a trace, in exact numbers: what a claim gets to read."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask, Value
from exactformer.displayed import Displayed
from exactformer.engine.attention import Block, HeadTrace
from exactformer.engine.forward import Trace
from exactformer.engine.graph.lowering import lowered
from exactformer.engine.kernels.overlaps import overlap
from exactformer.engine.layers import Step
from exactformer.engine.readings import ByRow, Row, RowSet
from exactformer.errors import InputError, Undecided, brief, unknown
from exactformer.model.activations import Piecewise
from exactformer.model.graph import Graph
from exactformer.model.layers import HARDMAXES, Affine, Attention, Family, FeedForward, Vector
from exactformer.model.model import Model, Readout, Token
from exactformer.reals.real import ZERO, Real

T = TypeVar("T")


class NoAnswer(Exception):
    """What was asked for is a tie, infinite or NaN. A claim that reads it is refuted."""


class TooClose(Undecided):
    """The pass was finished, but on this input it left a comparison open."""


@dataclass(frozen=True)
class Tie:
    labels: tuple[Token, ...]


class Run(Displayed):
    """A forward pass on one input. `run["name"]` or `run[0]` is the stage after that layer."""

    _label_was_read = False

    def __init__(self, trace: Trace, index: int) -> None:
        if trace.undecided[index]:
            raise too_close(trace, _compared(trace, index))
        self._trace, self._index = trace, index
        self._model, self._length = trace.model, trace.length

    def __getitem__(self, layer: str | int) -> Stage:
        names = [each.name for each in self._model.layers]
        if isinstance(layer, int) and -len(names) <= layer < len(names):
            layer = names[layer]
        if layer not in names:
            raise unknown("layer", layer, names)
        return self._stage(-1 if layer == names[-1] else names.index(str(layer)) + 1)

    @property
    def arithmetic(self) -> str:
        """The name to pass on to a further `xf.run`."""
        return self._trace.arithmetic.name

    @property
    def input(self) -> Stage:
        """The embedded input, with its positions added."""
        return self._stage(0)

    @property
    def output(self) -> Stage:
        return self._stage(-1)

    @property
    def label(self) -> Token | Real:
        """The model's answer: what the readout gives in its row."""
        self._label_was_read = True
        return self._noted(self._answer, self._row(_readout_of(self._model).at))

    @property
    def labels(self) -> Sequence[Token | Real]:
        """What the readout gives for each token of the input. The BOS has no entry."""
        self._label_was_read = True
        return self._without_bos(partial(self._noted, self._label))

    @property
    def logits(self) -> Sequence[Vector]:
        """The logits for each token of the input, in the order of the labels."""
        _readout_of(self._model)
        return self._without_bos(self._logits)

    @cached_property
    def _rows_labelled(self) -> set[int]:
        """Those whose labels the claim has read."""
        return set()

    def _noted(self, read: Callable[[int], T], row: int) -> T:
        self._rows_labelled.add(row)
        return read(row)

    def _stage(self, depth: int) -> Stage:
        return Stage(self, depth)

    def _logits(self, row: int) -> Vector:
        assert self._trace.logits is not None
        return self._vector(self._trace.logits, self._trace.steps[-1].rows, row)

    def _without_bos(self, entry: Callable[[int], T]) -> Sequence[T]:
        first = self._model.first_input_row
        return ByRow(self._length - first, lambda index: entry(first + index))

    def _answer(self, row: int) -> Token | Real:
        return self._label(row)

    def _label(self, row: int) -> Token | Real:
        found = self._decoded(row)
        if isinstance(found, Tie):
            raise NoAnswer(f"the readout of row {row} is a tie between {brief(list(found.labels))}")
        return _finite(found) if isinstance(found, float) else found

    def _row(self, row: int) -> int:
        if not -self._length <= row < self._length:
            raise InputError(f"there is no row {row} in an input of {self._length} rows")
        return row % self._length

    def _decoded(self, row: int) -> Token | Value | Tie:
        readout, logits = _readout_of(self._model), self._trace.logits
        at = self._index, _place(self._trace.steps[-1].rows, row)
        assert logits is not None
        if readout.labels is None:
            return self._value(logits[at][0])
        ranking = self._trace.ranking
        assert ranking is not None
        if ranking.nan[at]:
            return self._value(ranking.top[at][0])
        if ranking.unknown[at]:
            if self._trace.arithmetic.models == "roundings":
                raise TooClose(overlap(self._trace, at[0], "labels", readout.labels, logits[at]))
            raise too_close(self._trace, "the logits")
        best = [readout.labels[i] for i in np.flatnonzero(ranking.best[at])]
        if len(best) > 1 and readout.ties == "fail":
            return Tie(tuple(best))
        return best[-1 if readout.ties == "last" else 0]

    def _value(self, element: Any) -> Value:
        return self._trace.arithmetic.value(element)

    def _number(self, element: Any) -> Real:
        return _finite(self._value(element))

    def _entries(self, depth: int, row: int, columns: Sequence[int] | None = None) -> list[Value]:
        """Of a row of a state, all by default. They may be infinite or NaN."""
        step = self._trace.steps[depth]
        elements = step.state[self._index, _place(step.rows, row)]
        return list(map(self._value, elements if columns is None else elements[list(columns)]))

    def _reader(self, depth: int, form: Affine) -> Callable[[int], Real | Vector]:
        return partial(self._form, depth, form)

    def _form(self, depth: int, form: Affine, row: int) -> Real | Vector:
        # Exact in every arithmetic: a form is how a claim looks at a row, not part of the model.
        totals = list(form.bias)
        for source, entry in zip(form.reads, self._entries(depth, row, form.reads), strict=True):
            for target, weight in form.weight[source].items():
                totals[target] += weight * _finite(entry)
        return totals[0] if len(totals) == 1 else Row(totals)

    def _vector(self, array: Array, rows: Indices, row: int) -> Vector:
        return Row(map(self._number, array[self._index, _place(rows, row)]))


class Stage(Displayed):
    """The rows after one layer. `stage["name"][i]` is a named coordinate or form of row i."""

    def __init__(self, run: Run, depth: int) -> None:
        self._run, self._depth = run, depth

    @property
    def _step(self) -> Step:
        return self._run._trace.steps[self._depth]

    @property
    def _rows(self) -> range:
        graph, length = self._run._model.graph, self._run._length
        return graph.rows(length) if graph and self._depth else range(length)

    @property
    def _head_places(self) -> list[str]:
        """Where in its module each head of an imported graph is. PyTorch's kernels show none."""
        graph = self._run._model.graph
        is_traced = self._depth and not self._run.arithmetic.startswith("torch:")
        heads = lowered(graph.programs, self._run._length).heads if graph and is_traced else ()
        return [head.place for head in heads]

    @property
    def _heads(self) -> int:
        layer = (None, *self._run._model.layers)[self._depth]
        return len(layer.heads) if isinstance(layer, Attention) else len(self._head_places)

    def __getitem__(self, name: str) -> Sequence[Any]:
        """A number for each row if the name has size 1, and a tuple of numbers if it is larger."""
        named = self._run._model.named
        if name not in named:
            raise unknown("coordinate or form", name, named)
        return ByRow(self._run._length, self._run._reader(self._depth, named[name]))

    @property
    def rows(self) -> Sequence[Vector]:
        entries = partial(self._run._entries, self._depth)
        return ByRow(self._run._length, lambda row: Row(map(_finite, entries(row))))

    def attends(self, row: int, head: int = 0) -> set[int]:
        """The rows that a hardmax takes. Otherwise, those with the top score."""
        return self._ranked(row, head, lambda block: block.attended)

    def best(self, row: int, head: int = 0) -> set[int]:
        """The rows with the top score, before any tie is broken."""
        return self._ranked(row, head, lambda block: block.ranking.best)

    def scores(self, row: int, head: int = 0) -> dict[int, Real]:
        """The score of each row that `row` reads."""
        reads, block, at = self._block(row, head)
        if block is None:
            return {}
        scores = self._by_neighbour(reads, block.scores[at])
        if block.slopes is None:
            return scores
        slope = self._run._number(block.slopes[(*at, 0)])
        return {j: slope * key for j, key in scores.items()}

    def weights(self, row: int, head: int = 0) -> dict[int, Real]:
        """The attention weight of each row that `row` reads."""
        reads, block, at = self._block(row, head)
        if block and block.weights is not None:
            return self._by_neighbour(reads, block.weights[at])
        taken = self.attends(row, head)
        shares = self._run._trace.arithmetic.inner.array([Real(Fraction(1, len(taken) or 1))])
        return {j: self._run._number(shares[0]) if j in taken else ZERO for j in reads.tolist()}

    def margin(self, row: int, head: int = 0) -> Real | None:
        """The top score less the best score below it, or None if there is none below it."""
        best, scores = self.best(row, head), self.scores(row, head)
        lower = [score for j, score in scores.items() if j not in best]
        margin: Real | None = scores[min(best)] - max(lower) if lower else None
        return margin

    def values(self, head: int = 0) -> Sequence[Vector]:
        """The value that each row offers to the head. A prefix comes last, as rows −P to −1."""
        values = self._head(head).values[self._run._index]
        return ByRow(len(values), lambda row: Row(map(self._run._number, values[row])))

    def results(self, head: int = 0) -> Sequence[Vector]:
        """Each row's weighted sum of values, before the head's output matrix."""
        found = self._head(head)
        rows = self._step.rows if found.rows is None else found.rows
        return ByRow(self._run._length, partial(self._run._vector, found.results, rows))

    def _ranked(self, row: int, head: int, mask: Callable[[Block], Mask]) -> set[int]:
        reads, block, at = self._block(row, head)
        if block is None:
            return RowSet((), self._head(head).readable)
        if block.ranking.nan[at]:
            raise NoAnswer(f"a score in row {row} is NaN")
        if block.ranking.unknown[at]:
            trace = self._run._trace
            if trace.arithmetic.models == "roundings":
                raise TooClose(overlap(trace, at[0], "rows", reads.tolist(), block.scores[at]))
            raise too_close(trace, f"the scores of row {row}")
        return RowSet(reads[mask(block)[at]].tolist(), self._head(head).readable)

    def _head(self, head: int) -> HeadTrace:
        if not 0 <= head < len(self._step.heads):
            raise InputError(f"there is no head {head} here: the stage has {len(self._step.heads)}")
        return self._step.heads[head]

    def _block(self, row: int, head: int) -> tuple[Indices, Block | None, tuple[int, int]]:
        block, place = find_block(self._head(head), self._run._row(row))
        reads = block.reads[place % len(block.reads)] if block else np.arange(0)
        return reads, block, (self._run._index, place)

    def _by_neighbour(self, reads: Indices, elements: Array) -> dict[int, Real]:
        return dict(zip(reads.tolist(), map(self._run._number, elements), strict=True))


def find_block(head: HeadTrace, row: int) -> tuple[Block | None, int]:
    """The block that holds a row, and its place there. A row that reads nothing has none."""
    for block in head.blocks:
        if (places := np.flatnonzero(block.rows == row)).size:
            return block, int(places[0])
    return None, 0


def too_close(trace: Trace, what: str) -> Undecided:
    name = trace.arithmetic.name
    if trace.arithmetic.models == "roundings":
        return TooClose(f"the bounds on {what} overlap")
    remedy = "raise --max-bits" if name == "exact" else "give --arithmetic more bits, or exact"
    return TooClose(f"{what} are too close for {name} to rank; {remedy}")


def _compared(trace: Trace, index: int) -> str:
    """What is compared in the first layer that left this input undecided."""
    steps = zip(trace.model.layers, trace.steps[1:], strict=True)
    layer = next(layer for layer, step in steps if step.undecided[index])
    if isinstance(layer, Graph):
        return "two numbers that the graph compares"
    layer = layer.first if isinstance(layer, Family) else layer
    things = ["a norm's variance and 0"] if layer.norm else []
    if isinstance(layer, FeedForward) and isinstance(layer.activation, Piecewise):
        things.append("a unit's argument and a knot")
    elif isinstance(layer, Attention):
        ranked = {x.split("-")[-1] for x in layer.scorings if x in (*HARDMAXES, "sparsemax")}
        things += [f"the scores of a {scoring}" for scoring in sorted(ranked)]
    return f"in layer {layer.name!r}, " + ", or ".join(things)


def _readout_of(model: Model) -> Readout:
    if model.readout is None:
        raise InputError("the model has no readout")
    return model.readout


def _place(rows: Indices, row: int) -> int:
    """Where a step keeps a row. It keeps all, one that was singled out, or a graph's last."""
    if not (len(rows) and rows[0] <= row <= rows[-1]):
        raise InputError(f"row {row} has no output, since the model gives only its last row's")
    return int(row - rows[0])


def _finite(value: Value) -> Real:
    if isinstance(value, float):
        raise NoAnswer(f"a value that the claim reads is {value}")
    return value
