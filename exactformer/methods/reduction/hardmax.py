"""Settling a lookup by one hardmax head from about n² scores, where there are nⁿ·n!·n inputs.

The answer is read in the last row, which asks for key t. Call the row that has f(t) the holder.

1. A row's score depends on t and on that row alone. Suppose that the holder beats every row that
   any input can have elsewhere in the table. Then the head takes the holder, the asking row or
   both, just as it does on the input of those two rows alone, and the answer is the same.
2. So it remains to run the two-row inputs, one for each t and f(t).

In both steps, cases are merged if their exact vectors agree on all the coordinates that the weights
read. Such cases are computed alike in every arithmetic, so the argument holds under rounding too.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, product
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import EQUAL, LESS, Arithmetic, Array
from exactformer.claims.conditions import eq
from exactformer.claims.instance import Case
from exactformer.claims.statements import KEY, VALUE, Table, fill, mentions
from exactformer.engine.forward import Trace, algebra_for, batch_size, forward
from exactformer.engine.inputs import Batch, embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import Undecided
from exactformer.methods.reduction.premises import (
    HARDMAX,
    PremiseFails,
    frame_of,
    holder_offset,
    require_covered,
    require_order_unseen,
    spend,
)
from exactformer.model.layers import Attention, FeedForward
from exactformer.model.model import Embedding, Model, Token
from exactformer.model.positions import position_vectors
from exactformer.reals.real import Real, key
from exactformer.verdicts.plan import Progress


@dataclass(frozen=True)
class _Row:
    token: Token
    position: int
    slot: int
    """The index of the key whose entry has this row."""
    value: Token


class Reduction:
    def __init__(self, model: Model, table: Table) -> None:
        self._model, self.table = model, table
        self._last = len(table.keys) * len(table.entry)
        self._layer, self._embedding, self._offset = _fit(model, table)
        self._additive = _is_additive(self._embedding, table.entry[self._offset])
        # One value for each different key vector that a holder can have.
        self._variants = self._merged_values(self._layer.heads[0].key.reads)
        spend(len(table.keys) ** 2 * len(self._variants) ** 2)
        slots = range(len(table.keys))
        self._holders = [self._holder(slot, v) for slot in slots for v in self._variants]
        others = [i for i in range(len(table.entry)) if i != self._offset]
        self._rows = self._holders + [
            self._row(s, i, table.values[0]) for s in slots for i in others
        ]
        self._table_rows = self._embed([self._rows])
        self._asks = [self._ask(slot) for slot in slots]
        self._asking_rows = self._embed([self._asks])
        self._pairs = self._embed([[row, self._asks[row.slot]] for row in self._holders])
        self._classes: dict[tuple[int, bool], Hashable] = {}
        self._kept_batches: dict[tuple[int, int], list[tuple[list[_Row], Batch]]] = {}
        self._projected: WeakKeyDictionary[Arithmetic, tuple[Array, Array]] = WeakKeyDictionary()

    def suspects(self, arithmetic: Arithmetic, progress: Progress) -> Iterator[Case]:
        """Inputs to try wherever a step of the argument fails. With none, the claim holds."""
        yield from self._rivals(arithmetic, lambda done, total: progress(done, 2 * total))
        yield from self._wrong_answers(arithmetic, lambda done, of: progress(of + done, 2 * of))

    def _rivals(self, arithmetic: Arithmetic, progress: Progress) -> Iterator[Case]:
        count = len(self.table.keys)
        block = max(1, arithmetic.batch_size // len(self._rows))
        for start in range(0, count, block):
            slots = range(start, min(start + block, count))
            for holder, rival, order in arithmetic.quickly(partial(self._unbeaten, slots)):
                # Other variants of the holder are never in the same input as it.
                if rival.position == holder.position:
                    continue
                if order != EQUAL or not self._wins_tie(holder, rival):
                    yield from self._inputs_with(holder, rival)
            progress(slots.stop, count)

    def _unbeaten(self, slots: range, arithmetic: Arithmetic) -> Iterator[tuple[_Row, _Row, int]]:
        """Each holder of these keys with each row that does not score less, and their order."""
        queries, keys = self._queries_and_keys(arithmetic)
        asked = queries[slots.start : slots.stop, None]
        scores = algebra_for(arithmetic).head_scores(asked, keys, cast(Real, self._layer.scale))

        def compared(variant: int) -> Iterator[tuple[_Row, _Row, int]]:
            holders = np.array(slots) * len(self._variants) + variant
            order = arithmetic.compare(scores, scores[np.arange(len(slots)), holders][:, None])
            for index in np.flatnonzero(order != LESS):
                place, column = divmod(index, len(self._rows))
                yield self._rows[holders[place]], self._rows[column], order[place, column]

        # Only comparing is put off: the scores, which may raise OutOfRange, are already there.
        return chain.from_iterable(map(compared, range(len(self._variants))))

    def _queries_and_keys(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        if arithmetic not in self._projected:
            algebra, head = algebra_for(arithmetic), self._layer.heads[0]
            if arithmetic.models == "roundings":
                self._rule_out_overflow(algebra)
            self._projected[arithmetic] = (
                algebra.affine(self._asking_rows.state(algebra)[0], head.query),
                np.asfortranarray(algebra.affine(self._table_rows.state(algebra), head.key)),
            )
        return self._projected[arithmetic]

    def _rule_out_overflow(self, algebra: Algebra) -> None:
        """Bounds raise where one may happen, as a kernel may multiply an unread ∞ by 0.

        A holder that is not among these rows is the sum of two of them, less a third.
        """
        first_holders = self._embed([[self._holder(0, v) for v in self.table.values]])
        for state in (rows.state(algebra) for rows in (self._table_rows, first_holders)):
            algebra.affine(state, self._layer.heads[0].value)
            algebra.scaled(state, Real(4))

    def _wins_tie(self, holder: _Row, rival: _Row) -> bool:
        side = "leftmost-hardmax" if holder.position < rival.position else "rightmost-hardmax"
        return self._layer.scoring == side and not self.table.shuffled

    def _wrong_answers(self, arithmetic: Arithmetic, progress: Progress) -> Iterator[Case]:
        slots = self._merged_slots(arithmetic)
        spend(len(slots) * len(self.table.values) ** 2)
        block = batch_size(self._model, 2, arithmetic, rows=1)
        done, total = 0, len(slots) * len(self.table.values)
        for rows, batch in self._two_row_batches(slots, block):
            trace = forward(self._two_row_model, batch, arithmetic, only_row=-1)
            for index, row in enumerate(rows):
                if not answers(trace, index, row.value):
                    yield from self._inputs_with(row, row)
            done += len(rows)
            progress(done, total)

    def _two_row_batches(
        self, slots: Sequence[int], block: int
    ) -> Iterable[tuple[list[_Row], Batch]]:
        """The holders of these keys with every value, each followed by the row that asks for it."""

        def batches() -> Iterator[tuple[list[_Row], Batch]]:
            holders = (self._holder(slot, v) for slot in slots for v in self.table.values)
            while rows := list(islice(holders, block)):
                yield rows, self._embed([[row, self._asks[row.slot]] for row in rows])

        if len(slots) > 1:
            return batches()
        # One key's inputs are few enough to keep for the next arithmetic.
        if (slots[0], block) not in self._kept_batches:
            self._kept_batches[slots[0], block] = list(batches())
        return self._kept_batches[slots[0], block]

    @cached_property
    def _two_row_model(self) -> Model:
        readout = self._model.readout
        return replace(self._model, readout=readout and replace(readout, at=-1))

    def _merged_values(self, coordinates: Sequence[int]) -> Sequence[Token]:
        if not self._additive:
            return self.table.values
        # E(k, v) − E(k, w) does not depend on k, so the first key speaks for all.
        values = reversed(self.table.values)
        firsts = {self._vector_key(self._holder(0, v), coordinates): v for v in values}
        kept = set(firsts.values())
        return [v for v in self.table.values if v in kept]

    def _merged_slots(self, arithmetic: Arithmetic) -> Sequence[int]:
        """One key t from each class of keys whose two-row inputs give the same answers."""
        count = len(self.table.keys)
        layer_alone = replace(self._model, layers=(self._layer,), readout=None)
        trace = forward(layer_alone, self._pairs, arithmetic, only_row=-1)
        block = trace.steps[1].heads[0].blocks[0]
        if not self._additive or (block.ranking.unknown | block.ranking.nan).any():
            return range(count)
        classes: dict[Hashable, int] = {}
        for slot, attended in enumerate(block.attended.reshape(count, -1, 2)):
            vectors = self._class_of(slot, attends_itself=bool(attended[:, 1].any()))
            classes.setdefault((attended.tobytes(), vectors), slot)
        return list(classes.values())

    def _class_of(self, slot: int, *, attends_itself: bool) -> Hashable:
        """All that the answer can learn about t, beside the head's choice."""
        if (slot, attends_itself) not in self._classes:
            copied = self._layer.heads[0].value.reads
            later = [each for layer in self._model.layers[1:] for each in layer.swept]
            later += [self._model.readout.logits] if self._model.readout else []
            read = {i for mapping in later for i in mapping.reads if i < self._model.width}
            self._classes[slot, attends_itself] = (
                self._vector_key(self._holder(slot, self.table.values[0]), copied),
                self._vector_key(
                    self._ask(slot), sorted(read.union(copied if attends_itself else ()))
                ),
            )
        return self._classes[slot, attends_itself]

    def _vector_key(self, row: _Row, coordinates: Iterable[int]) -> Hashable:
        # Token and position apart, as they are rounded apart.
        vectors = [self._embedding.vector(row.token)]
        if self._model.positions:
            vectors.append(position_vectors(self._model.positions, self._last + 1)[row.position])
        return tuple(key(vector[i]) for i in coordinates for vector in vectors)

    def _inputs_with(self, holder: _Row, rival: _Row) -> Iterator[Case]:
        """The simplest inputs that have both rows, or rows like them with other values."""
        keys, values = self.table.keys, self.table.values
        t, k = keys[holder.slot], keys[rival.slot]
        orders = [{"order": keys}, {"order": keys[::-1]}] if self.table.shuffled else [{}]
        pairs = [(holder.value, rival.value)]
        if t != k:
            pairs = [
                *product(values[1:2], [rival.value]),
                *pairs,
                *product([holder.value], values[1:2]),
            ]
        for (v, w), order in product(dict.fromkeys(pairs), orders):
            yield {**order, "f": dict.fromkeys(keys, values[0]) | {k: w} | {t: v}, "t": t}

    def _holder(self, slot: int, value: Token) -> _Row:
        return self._row(slot, self._offset, value)

    def _row(self, slot: int, offset: int, value: Token) -> _Row:
        token = fill(self.table.entry[offset], self.table.keys[slot], value)
        return _Row(token, slot * len(self.table.entry) + offset, slot, value)

    def _ask(self, slot: int) -> _Row:
        t = self.table.keys[slot]
        return _Row(fill(self.table.ask, t, t), self._last, slot, t)

    def _embed(self, inputs: Sequence[Sequence[_Row]]) -> Batch:
        tokens = [[row.token for row in rows] for rows in inputs]
        return embed(self._model, tokens, [[row.position for row in rows] for rows in inputs])


def answers(trace: Trace, index: int, value: Token) -> bool:
    try:
        return eq(Run(trace, index).label, value).violation() is None
    except (NoAnswer, Undecided):
        return False


def _fit(model: Model, table: Table) -> tuple[Attention, Embedding, int]:
    """Test the argument's premises on the weights. Gives the holder's place in its entry, too."""
    require_covered(HARDMAX, model)
    layer = model.layers[0] if model.layers else None
    rest_is_rowwise = all(isinstance(later, FeedForward) for later in model.layers[1:])
    if not isinstance(layer, Attention) or not rest_is_rowwise:
        raise PremiseFails("the model is not one attention layer followed by feed-forward layers")
    if len(layer.heads) != 1:
        raise PremiseFails("the attention layer is not a single hardmax head")
    embedding, _ = frame_of(model, table)
    require_order_unseen(model, table)
    return layer, embedding, holder_offset(table)


def _is_additive(embedding: Embedding, template: Any) -> bool:
    """Whether the token's vector is a function of the key plus a function of the value."""
    if not mentions(template, KEY):
        return True
    if not isinstance(template, tuple | list) or embedding.kind_of(tuple(template)) is None:
        return False
    return not any(mentions(part, KEY) and mentions(part, VALUE) for part in template)
