"""A question is one step of a claim, with one token in the row that answers, and so one query."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from exactformer.arithmetic.base import Indices, Mask, OutOfRange
from exactformer.claims.conditions import as_operand, equal
from exactformer.engine.decoding import labels_for_decoding
from exactformer.engine.inputs import as_input
from exactformer.errors import Undecided
from exactformer.methods.bounds.averages import Terms
from exactformer.methods.bounds.built import Built
from exactformer.methods.bounds.imported import Imported
from exactformer.methods.bounds.layout import NOTHING, Layout, Row, Step
from exactformer.methods.bounds.margins import NO_LABEL, Margins
from exactformer.methods.bounds.network import CONSTANT, Network
from exactformer.methods.bounds.numbers import Numbers, is_finite
from exactformer.methods.bounds.trellis import FREE, Paths, Trellis, in_parts, split
from exactformer.model.model import Model, Token


def questions(model: Model, layout: Layout) -> Iterator["Question"]:
    """Each step of each input belongs to just one."""
    labels = {label: place for place, label in enumerate(labels_for_decoding(model))}
    network: Network = Imported(model) if model.graph else Built(model)

    def place_of(token: Token) -> int:
        place = labels.get(token, NO_LABEL)
        label = labels_for_decoding(model)[place]
        return (
            place if place != NO_LABEL and equal(as_operand(label), as_operand(token)) else NO_LABEL
        )

    places = np.array(list(map(place_of, layout.tokens)))
    for step in reversed(layout.steps):  # A late step has more ways to fail.
        as_input(model, [layout.tokens[row.tokens.max()] for row in step.rows])
        at = network.answer_row(len(step.rows))
        asking = Row(0, np.zeros(1, np.intp)) if at == CONSTANT else step.rows[at]
        for token in np.unique(asking.tokens[asking.tokens != NOTHING]):
            masks = [np.ones((1, len(column.edges)), dtype=bool) for column in layout.trellis]
            masks[asking.column] &= asking.tokens == token
            masks[step.expected.column] &= step.expected.tokens != NOTHING
            if (trellis := Paths(layout.trellis, masks).trellis)[0].edges.size:
                expected = Row(step.expected.column, places[step.expected.tokens])
                yield Question(layout, network, trellis, Step(step.rows, expected), asking.column)


class Question:
    def __init__(
        self, layout: Layout, network: Network, trellis: Trellis, step: Step, asking: int
    ) -> None:
        self.layout, self.trellis, self._network, self._step = layout, trellis, network, step
        self._asking = asking
        self.edges = sum(len(column.edges) for column in trellis)

    @cached_property
    def matters(self) -> Mask:
        """The columns that set a row."""
        return np.isin(np.arange(len(self.trellis)), [row.column for row in self._step.rows])

    def first_cells(self, most: int) -> Indices:
        """They fix the edge that sets the expected token. So they do with the edge that sets the
        asking one, which most often matters too, unless that makes more than `most`."""
        cells = np.full((1, len(self.trellis)), FREE)
        cells[:, 0] = 0
        cells = split(self.trellis, cells, self._step.expected.column)
        parts, count = [], 0
        for part in in_parts(cells, self.edges):
            parts.append(split(self.trellis, part, self._asking))
            if (count := count + len(parts[-1])) > most:
                return cells
        return np.concatenate(parts)

    def margins(self, numbers: Numbers) -> Margins | None:
        """None if these numbers cannot hold the tables."""
        rows = self._step.rows
        held = [np.unique(row.tokens[self.trellis[row.column].edges]) for row in rows]
        counts = np.array(list(map(len, held)))
        inputs = [[self.layout.tokens[x[k % len(x)]] for x in held] for k in range(counts.max())]
        try:
            network = self._network.tabulated(numbers, inputs, counts > 1)
        except (Undecided, OutOfRange):
            return None
        heads = []
        for table in network.tables:
            if not all(
                is_finite(x).all() for y in (table.scores, table.values) for x in numbers.ends(y)
            ):
                return None
            varies = [k != CONSTANT and counts[k] > 1 for k in table.rows]
            columns = [rows[k].column if x else 0 for k, x in zip(table.rows, varies, strict=True)]
            tokens = [
                np.searchsorted(held[k], rows[k].tokens) if x else np.zeros(1, np.intp)
                for k, x in zip(table.rows, varies, strict=True)
            ]
            heads.append(Terms(np.array(columns), tokens, table.scores, table.values))
        return Margins(numbers, self.trellis, network, heads, self._step.expected)
