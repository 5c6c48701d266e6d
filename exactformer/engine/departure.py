"""Where a run in floats first parts from the exact run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Value
from exactformer.arithmetic.real import Real, try_compare
from exactformer.arithmetic.rigorous import EXACT
from exactformer.engine.forward import Trace, forward
from exactformer.engine.inputs import Input, embed
from exactformer.engine.run import decode
from exactformer.model.model import Model


@dataclass(frozen=True, kw_only=True)
class Departure:
    input: Input
    layer: str
    """A layer's name, or "input" or "readout"."""
    head: int | None = None
    row: int
    column: int | None = None
    exact: Any
    found: Any


@dataclass(frozen=True, kw_only=True)
class Comparison:
    inputs_compared: int
    value: Departure | None
    """The first entry of a state that is not the exact one."""
    decision: Departure | None
    """The first hardmax that attends to other rows, or else the first label that differs."""


def compare_with_exact(
    models: Sequence[Model], inputs: Sequence[Input], arithmetic: Arithmetic, only_row: int | None
) -> Comparison:
    value = decision = None
    for model in models:
        for _, alike in groupby(inputs, len):
            group = list(alike)
            batch = embed(model, group)
            exact, found = (
                forward(model, batch, x, only_row=only_row) for x in (EXACT, arithmetic)
            )
            for index in np.flatnonzero(~exact.undecided).tolist():
                pair = _Pair(exact, found, index, group[index])
                value = value or next(pair.values(), None)
                decision = decision or next(pair.decisions(), None)
    return Comparison(inputs_compared=len(inputs), value=value, decision=decision)


@dataclass(frozen=True)
class _Pair:
    """The two runs of one input."""

    exact: Trace
    found: Trace
    index: int
    input: Input

    def values(self) -> Iterator[Departure]:
        names = ["input", *(layer.name for layer in self.exact.model.layers)]
        for name, exact, found in zip(names, self.exact.steps, self.found.steps, strict=True):
            for (place, column), element in np.ndenumerate(exact.state[self.index]):
                true = self.exact.arithmetic.value(element)
                computed = self.found.arithmetic.value(found.state[self.index, place, column])
                if differ(true, computed):
                    yield self._at(name, exact.rows[place], true, computed, column=column)

    def decisions(self) -> Iterator[Departure]:
        layers = self.exact.model.layers
        for layer, exact, found in zip(
            layers, self.exact.steps[1:], self.found.steps[1:], strict=True
        ):
            for number, (true_head, head) in enumerate(zip(exact.heads, found.heads, strict=True)):
                for true, block in zip(true_head.blocks, head.blocks, strict=True):
                    if true.weights is not None:  # A softmax decides nothing.
                        continue
                    choices = true.attended[self.index], block.attended[self.index]
                    for place in np.flatnonzero((choices[0] != choices[1]).any(axis=-1)).tolist():
                        reads = true.reads[place % len(true.reads)]
                        wanted, taken = (reads[choice[place]].tolist() for choice in choices)
                        yield self._at(layer.name, true.rows[place], wanted, taken, head=number)
        readout = self.exact.model.readout
        for place, row in enumerate(
            self.exact.steps[-1].rows if readout and readout.labels else ()
        ):
            labels = [decode(trace, self.index, place) for trace in (self.exact, self.found)]
            if labels[0] != labels[1]:
                yield self._at("readout", row, *labels)

    def _at(self, layer: str, row: Any, exact: Any, found: Any, **place: int) -> Departure:
        return Departure(
            input=self.input, layer=layer, row=int(row), exact=exact, found=found, **place
        )


def differ(exact: Value, found: Value) -> bool:
    if isinstance(exact, Real) and isinstance(found, Real):
        return bool(try_compare(exact, found))
    return True
