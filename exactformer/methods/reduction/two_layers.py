"""Settling a lookup by two hardmax heads, of which the first attends by position, over the reals.

The unknowns of an input are the target t, and the key and the value of each entry.

1. The first head's query and key read no coordinate that a token writes. So each row attends to the
   same rows on every input, and its state then depends on the few unknowns in those rows and its
   own. Each choice of these is a variant of the row. All variants of all rows are computed.
2. A holder for t is a variant of the row that has the value of key t. Suppose that under the second
   head, for each variant of the last row that asks for t, all holders beat all other variants.
   Then the head takes the holder, just as it does on those two rows alone.
3. So it remains to run the rest of the model on these pairs of rows.

Variants are merged if they agree exactly on all the coordinates that a step reads.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from exactformer.arithmetic.base import LESS, Array, Indices, Mask
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.instance import Case
from exactformer.claims.statements import Table
from exactformer.engine.forward import forward_in
from exactformer.engine.linear import Algebra
from exactformer.engine.weighting import rank
from exactformer.methods.reduction.hardmax import answers
from exactformer.methods.reduction.premises import (
    HARDMAX,
    PremiseFails,
    frame_of,
    require_covered,
    spend,
)
from exactformer.methods.reduction.variants import NONE, Choice, Variants
from exactformer.model.features import Understood
from exactformer.model.layers import Attention
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real
from exactformer.verdicts.plan import Progress

_COVERED = Understood(
    HARDMAX,
    Attention="rotary pattern=|strictly-causal|anticausal|strictly-anticausal",
    Head="score_bias=|formula",
    Window="before after",
)
"""The further features are for the first head. Where it attends is left to the reference pass."""


def suspects(model: Model, table: Table, progress: Progress) -> Iterator[Case]:
    depth = _fit(model, table)
    algebra = Algebra(EXACT.accelerated())  # Its arrays are indices, so that NumPy can merge them.
    variants = Variants(algebra, model, table, depth)
    lookup = _SecondHead(algebra, model, depth, variants)
    for t in range(len(table.keys)):
        for holder, rival in lookup.unbeaten(t):
            yield from _inputs_with(table, t, variants.choice(holder), variants.choice(rival))
        progress(t + 1, 2 * len(table.keys))
    for t in range(len(table.keys)):
        for holder, ask in lookup.wrong_answers(t, table.values):
            yield from _inputs_with(table, t, variants.choice(holder), variants.choice(ask))
        progress(len(table.keys) + t + 1, 2 * len(table.keys))


class _SecondHead:
    def __init__(self, algebra: Algebra, model: Model, depth: int, variants: Variants) -> None:
        layer, states = model.layers[depth], variants.states
        assert isinstance(layer, Attention)
        assert isinstance(layer.scale, Real)
        assert model.readout is not None
        self._algebra, self._variants, self._scale = algebra, variants, layer.scale
        (self._head,) = layer.heads
        width = states.shape[1]
        self._rest = Model(width, model.layers[depth:], readout=replace(model.readout, at=-1))
        later = [each for layer in model.layers[depth + 1 :] for each in layer.swept]
        maps = [self._head.query, *later, model.readout.logits]
        read = sorted({i for each in maps for i in each.reads if i < width})
        held, target = variants.held_key, variants.target
        self._scored = _merged(
            np.ones(len(states), bool), held, target, states[:, self._head.key.reads]
        )
        self._holders = _merged(
            held != NONE, held, variants.held_value, states[:, self._head.value.reads]
        )
        self._asks = _merged(target != NONE, target, states[:, read])
        pairs = len(self._asks) * len(self._holders) // (int(target.max()) + 1)
        spend(len(self._asks) * len(self._scored) + pairs * model.readout.logits.outputs)

    def unbeaten(self, t: int) -> Iterator[tuple[int, int]]:
        """The weakest holder, with each variant that is not shown to score less."""
        algebra, numbers, variants = self._algebra, self._algebra.arithmetic, self._variants
        rows = self._scored[np.isin(variants.target[self._scored], (NONE, t))]
        keys, holds = (
            algebra.affine(variants.states[rows], self._head.key),
            variants.held_key[rows] == t,
        )
        for query in algebra.affine(variants.states[self._asking(t)], self._head.query):
            scores = algebra.scores(query, keys, self._scale)
            lowest = rank(numbers, numbers.subtract(algebra.zero, scores[holds]))
            if lowest.unknown:
                raise PremiseFails("two scores are too close to compare")
            weakest = np.flatnonzero(holds)[lowest.best.argmax()]
            beaten = numbers.compare(scores, scores[weakest, None]) == LESS
            yield from ((rows[weakest], rival) for rival in rows[~holds & ~beaten])

    def wrong_answers(self, t: int, values: Sequence[Token]) -> Iterator[tuple[int, int]]:
        variants = self._variants
        holders = self._holders[variants.held_key[self._holders] == t]
        for ask in self._asking(t):
            rows = np.column_stack([holders, np.full(len(holders), ask)])
            trace = forward_in(self._algebra, self._rest, variants.states[rows], only_row=-1)
            for index, holder in enumerate(holders):
                if not answers(trace, index, values[variants.held_value[holder]]):
                    yield holder, ask

    def _asking(self, t: int) -> Indices:
        asks: Indices = self._asks[self._variants.target[self._asks] == t]
        return asks


def _merged(among: Mask, *columns: Array) -> Indices:
    """The first of these variants for each content of the columns."""
    _, firsts = np.unique(np.column_stack(columns)[among], axis=0, return_index=True)
    return np.flatnonzero(among)[np.sort(firsts)]


def _inputs_with(table: Table, t: int, holder: Choice, other: Choice) -> Iterator[Case]:
    """Inputs that ask for t, and have as much of the two variants as fits into one."""
    count = len(table.keys)
    order = {} if table.shuffled else dict(enumerate(range(count)))
    for (kind, slot), k in [*other.items(), *holder.items()]:
        if kind == "key" and slot >= 0 and slot not in order and k not in order.values():
            order[slot] = k
    spare = (k for k in range(count) if k not in list(order.values()))
    keys = [order[slot] if slot in order else next(spare) for slot in range(count)]
    held = next(v for (kind, _), v in holder.items() if kind == "value")
    f = {k: (holder | other).get(("value", slot), 0) for slot, k in enumerate(keys)}
    for v in dict.fromkeys([held, (held + 1) % len(table.values)]):
        case = {"order": tuple(table.keys[k] for k in keys)} if table.shuffled else {}
        f_v = {table.keys[k]: table.values[x] for k, x in sorted((f | {t: v}).items())}
        yield {**case, "f": f_v, "t": table.keys[t]}


def _fit(model: Model, table: Table) -> int:
    """Test the premises on the model's shape. Gives the place of the second attention layer."""
    require_covered(_COVERED, model)
    first, second = (layer for layer in model.layers if isinstance(layer, Attention))
    require_covered(HARDMAX, second)
    if first is not model.layers[0]:
        raise PremiseFails("the model does not start with an attention layer")
    if len(first.heads) != 1 or len(second.heads) != 1:
        raise PremiseFails("an attention layer is not a single hardmax head")
    frame_of(model, table)
    return model.layers.index(second)
