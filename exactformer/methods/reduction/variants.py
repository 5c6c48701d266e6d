"""Every state that a row can have after a head that attends by position, over the reals."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.budget import current_budget
from exactformer.claims.statements import KEY, Table, mentions
from exactformer.engine.inputs import embed
from exactformer.engine.layers import Step, apply_layer
from exactformer.engine.linear import Algebra
from exactformer.methods.reduction.premises import (
    PremiseFails,
    frame_of,
    holder_offset,
)
from exactformer.model.layers import Attention, FeedForward
from exactformer.model.model import Model
from exactformer.model.positions import position_vectors
from exactformer.model.programs import lowered
from exactformer.reals.real import ZERO, Real, is_plain_zero

Unknown = tuple[str, int]
"""The "key" or the "value" of the entry in some slot, or the target."""
Choice = dict[Unknown, int]
"""Indices into the table's keys and values."""

TARGET = "key", -1
NONE = -1


class Variants:
    """Those of all the rows, in one list, as the second head finds them."""

    def __init__(self, algebra: Algebra, model: Model, table: Table, depth: int) -> None:
        self._algebra, self._table = algebra, table
        self._last, self._holder = len(table.keys) * len(table.entry), holder_offset(table)
        first = model.layers[0]
        assert isinstance(first, Attention)
        attended = _attended(algebra, model, table)
        self._shapes = [self._unknowns(row, others) for row, others in enumerate(attended)]
        sizes = [prod(shape.values()) for shape in self._shapes]
        if sum(sizes) > (limit := current_budget().inputs):
            raise PremiseFails(f"after the first layer its rows have more than {limit:,} variants")
        self._starts = np.cumsum([0, *sizes])
        self._tokens, self._positions = _vectors(algebra, model, table, first)
        rows = [self._row(first, row, others) for row, others in enumerate(attended)]
        states, self.held_key, self.held_value, self.target = map(
            np.concatenate, zip(*rows, strict=True)
        )
        for layer in model.layers[1:depth]:
            assert isinstance(layer, FeedForward)
            states = _applied(algebra, layer, states[:, None]).state[:, 0]
        self.states: Array = states

    def choice(self, variant: int) -> Choice:
        row = int(np.searchsorted(self._starts, variant, side="right")) - 1
        shape = self._shapes[row]
        digits = np.unravel_index(variant - self._starts[row], tuple(shape.values()))
        return dict(zip(shape, map(int, digits), strict=True))

    def _unknowns(self, row: int, attended: Sequence[int]) -> dict[Unknown, int]:
        """Each with its number of choices."""
        table, unknowns = self._table, {}
        for each in (row, *attended):
            slot, offset = divmod(each, len(table.entry))
            is_holder = each == row and offset == self._holder
            if each == self._last:
                unknowns[TARGET] = len(table.keys)
                continue
            if table.shuffled and (is_holder or mentions(table.entry[offset], KEY)):
                unknowns["key", slot] = len(table.keys)
            if offset == self._holder:
                unknowns["value", slot] = len(table.values)
        return unknowns

    def _row(self, layer: Attention, row: int, attended: Sequence[int]) -> list[Array]:
        """By variant: the state, the key and the value that it holds, and the key that it asks."""
        algebra, numbers, shape = self._algebra, self._algebra.arithmetic, self._shapes[row]
        count = prod(shape.values())
        digits = np.indices(tuple(shape.values())).reshape(len(shape), count)
        chosen, none = dict(zip(shape, digits, strict=True)), np.full(count, NONE)

        def entry(slot: int) -> tuple[Indices, Indices]:
            """A key that is not an unknown is either in its own slot, or in none of the tokens."""
            return chosen.get(("key", slot), np.full(count, slot)), chosen.get(
                ("value", slot), none
            )

        def embedded(each: int) -> Array:
            slot, offset = divmod(each, len(self._table.entry))
            place = (chosen[TARGET], 0, -1) if each == self._last else (*entry(slot), offset)
            return numbers.add(self._tokens[place], self._positions[each])

        (head,) = layer.heads
        result = algebra.zeros(count, head.value.outputs)
        for each in attended:
            value = algebra.affine(embedded(each), head.value)
            result = numbers.add(result, algebra.scaled(value, Real(Fraction(1, len(attended)))))
        state = algebra.affine(result, head.output)
        state = numbers.add(state, embedded(row)) if layer.residual else state
        if row == self._last:
            return [state, none, none, chosen[TARGET]]
        slot, offset = divmod(row, len(self._table.entry))
        return [state, *(entry(slot) if offset == self._holder else (none, none)), none]


def _applied(algebra: Algebra, layer: Attention | FeedForward, state: Array) -> Step:
    step = apply_layer(algebra, lowered(layer), state, np.arange(state.shape[1]))
    if step.undecided.any():
        raise PremiseFails(f"two numbers in the layer {layer.name!r} are too close to compare")
    return step


def _attended(algebra: Algebra, model: Model, table: Table) -> list[list[int]]:
    """For each row, those that the first head takes on some input, and so on all."""
    tokens = table.tokens(dict.fromkeys(table.keys, table.values[0]), table.keys[0])
    layer = model.layers[0]
    assert isinstance(layer, Attention)
    attended: list[list[int]] = [[] for _ in tokens]
    for block in _applied(algebra, layer, embed(model, [tokens]).state(algebra)).heads[0].blocks:
        for row, reads, taken in zip(
            block.rows, *np.broadcast_arrays(block.reads, block.attended[0]), strict=True
        ):
            attended[row] = reads[taken].tolist()
    return attended


def _vectors(algebra: Algebra, model: Model, table: Table, first: Attention) -> tuple[Array, Array]:
    """The tokens' by key, value and place in the entry, with the ask last. And the positions'."""
    embedding, _ = frame_of(model, table)
    pairs = product(table.keys, table.values)
    tokens = [x for k, v in pairs for x in replace(table, keys=[k]).tokens({k: v}, k)]
    vectors, (head,) = list(map(embedding.vector, tokens)), first.heads
    if not all(is_plain_zero(x[i]) for i in {*head.query.reads, *head.key.reads} for x in vectors):
        raise PremiseFails("where the first of two heads attends may depend on the tokens")
    length = len(table.keys) * len(table.entry) + 1
    positions = model.positions or ((ZERO,) * model.width,) * length
    shape = len(table.keys), len(table.values), -1, model.width
    return algebra.matrix(vectors).reshape(shape), algebra.matrix(
        position_vectors(positions, length)
    )
