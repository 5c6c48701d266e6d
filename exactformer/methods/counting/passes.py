"""Two passes on numbers, in place of the one whose work grows as the square of the length.

Both leave out the positions, and both are right only over the reals and under their premises.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Indices, Mask
from exactformer.engine.forward import Trace
from exactformer.engine.layers import Step, apply_layer
from exactformer.engine.linear import Algebra
from exactformer.engine.rowwise import normalise
from exactformer.engine.weighting import rank, weighted
from exactformer.model.layers import Attention, FeedForward, Head, Vector
from exactformer.model.model import Model
from exactformer.model.norms import NormLayer
from exactformer.model.programs import lowered
from exactformer.reals.real import Real

_Attend: TypeAlias = Callable[[Attention, Head, Array], tuple[Array, Mask]]
"""From the rows that a head sees, its results, and the inputs on which they are undecided."""


def weighted_rows(
    model: Model, vectors: Sequence[Vector], counts: Sequence[int], arithmetic: Arithmetic
) -> Trace:
    """Row i stands for counts[i] ≥ 1 equal rows, and so has that many times its weight."""
    algebra = Algebra(arithmetic)
    copies = arithmetic.array(list(map(Real, counts)))

    def attend(layer: Attention, head: Head, seen: Array) -> tuple[Array, Mask]:
        assert isinstance(layer.scale, Real)
        queries, keys, values = (
            algebra.affine(seen, x) for x in (head.query, head.key, head.value)
        )
        scores = algebra.scores(queries[:, :, None], keys[:, None], layer.scale)
        ranking, undecided = rank(arithmetic, scores), np.zeros(1, dtype=bool)
        if (head.scoring or layer.scoring) == "softmax":
            powers = arithmetic.exp(arithmetic.subtract(scores, ranking.top))
            shares = arithmetic.multiply(copies, powers)
        else:
            undecided |= ranking.unknown.any()  # Then any shares will do that are not all 0.
            shares = np.where(ranking.best | ranking.unknown[..., None], copies, algebra.zero)
        weights = arithmetic.divide(shares, algebra.total(shares))
        return weighted(algebra, weights, values[:, None], None)[1], undecided

    return _forward(algebra, model, algebra.matrix(vectors)[None], attend)


def running_sums(
    model: Model, vectors: Sequence[Vector], words: Indices, arithmetic: Arithmetic
) -> tuple[Trace, list[Array]]:
    """Row i of the trace is the last row of the run on rows 0 to i alone. Each head's sums of its
    values come with it, by word, row and coordinate. A word holds indices into `vectors`."""
    algebra, sums = Algebra(arithmetic), []
    sizes = arithmetic.array(list(map(Real, range(1, words.shape[1] + 1))))[:, None]

    def attend(layer: Attention, head: Head, seen: Array) -> tuple[Array, Mask]:
        totals = algebra.affine(seen, head.value).copy()
        for row in range(1, words.shape[1]):
            totals[:, row] = arithmetic.add(totals[:, row - 1], totals[:, row])
        sums.append(totals)
        return arithmetic.divide(totals, sizes), np.zeros(len(words), dtype=bool)

    return _forward(algebra, model, algebra.gathered(vectors, words), attend), sums


def _forward(algebra: Algebra, model: Model, state: Array, attend: _Attend) -> Trace:
    rows, undecided = np.arange(state.shape[1]), np.zeros(len(state), dtype=bool)
    steps = [Step(rows, state, undecided)]
    for layer in model.layers:
        if isinstance(layer, Attention):
            steps.append(_attention(algebra, layer, steps[-1], attend))
        else:
            assert isinstance(layer, FeedForward | NormLayer)
            steps.append(apply_layer(algebra, lowered(layer), steps[-1].state, rows))
        undecided = undecided | steps[-1].undecided
    logits = algebra.affine(steps[-1].state, model.readout.logits) if model.readout else None
    return Trace(model, algebra.arithmetic, len(rows), steps, logits, undecided)


def _attention(algebra: Algebra, layer: Attention, before: Step, attend: _Attend) -> Step:
    seen, undecided = before.state, before.undecided
    if layer.norm:
        seen, undecided = normalise(algebra, layer.norm, seen)
    size = layer.heads[0].output.outputs
    state = before.state.copy() if layer.residual else algebra.zeros(*seen.shape[:2], size)
    for head in layer.heads:
        results, unsure = attend(layer, head, seen)
        written = head.output.writes
        update = algebra.affine(results, head.output)[..., written]
        state[..., written] = algebra.arithmetic.add(state[..., written], update)
        undecided = undecided | unsure
    return Step(before.rows, state, undecided)
