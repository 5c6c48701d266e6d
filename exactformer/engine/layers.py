"""One layer on a batch: heads are summed in order, and the residual is added last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.engine.attention import HeadTrace, attend
from exactformer.engine.linear import Algebra
from exactformer.engine.rowwise import activate, normalise
from exactformer.engine.sequence import with_prefix
from exactformer.model.layers import Attention, FeedForward
from exactformer.model.norms import NormLayer


@dataclass(frozen=True)
class Step:
    """The state after a layer, and how it came about."""

    rows: Indices
    """The rows of the input that `state` holds."""
    state: Array
    undecided: Mask
    """The inputs for which `state` is not to be trusted."""
    heads: Sequence[HeadTrace] = ()
    gates: Sequence[Array] = ()
    """Each head's queries, or the arguments of the hidden units."""


def apply_layer(
    algebra: Algebra,
    layer: Attention | FeedForward | NormLayer,
    state: Array,
    rows: Indices,
    biases: Sequence[Array | None] = (),
) -> Step:
    """Attention takes a whole state, and computes only `rows`. Other layers take just those rows.

    `biases` replace those of the layer's gates, input by input: they select a family's member.
    """
    arithmetic = algebra.arithmetic
    biases = biases or [None] * len(layer.gates)
    seen = with_prefix(algebra, layer.prefix, state) if isinstance(layer, Attention) else state
    undecided = np.zeros(len(state), dtype=bool)
    if layer.norm:
        seen, undecided = normalise(algebra, layer.norm, seen)
    if isinstance(layer, NormLayer):
        return Step(rows, seen, undecided)
    heads = []
    if isinstance(layer, Attention):
        outputs = []
        for head, bias in zip(layer.heads, biases, strict=True):
            heads.append(attend(algebra, layer, head, seen, rows, bias))
            outputs.append(algebra.affine(heads[-1].results, head.output))
            undecided |= heads[-1].undecided
        state, update = state[:, rows], reduce(arithmetic.add, outputs)
        gates = [head.queries for head in heads]
    else:
        gates = [algebra.affine(seen, layer.hidden, biases[0])]
        units, unsure = activate(algebra, layer.activation, gates[0])
        update, undecided = algebra.affine(units, layer.output), undecided | unsure
    after = arithmetic.add(state, update) if layer.residual else update
    return Step(rows, after, undecided, heads, gates)
