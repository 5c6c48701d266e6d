"""One layer on a batch: heads are summed in order, and the residual is added last."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.engine.attention import HeadTrace, attend
from exactformer.engine.linear import Algebra
from exactformer.engine.rowwise import activate, normalise
from exactformer.engine.sequence import with_prefix
from exactformer.model.layers import Affine, Attention, FeedForward
from exactformer.model.norms import NormLayer

_Outputs = tuple[Indices | slice, list[Affine]]
_OUTPUTS: WeakKeyDictionary[Attention | FeedForward, _Outputs] = WeakKeyDictionary()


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
        for head, bias in zip(layer.heads, biases, strict=True):
            heads.append(attend(algebra, layer, head, seen, rows, bias))
            undecided |= heads[-1].undecided
        gates, results = [head.queries for head in heads], [head.results for head in heads]
        state = algebra.read(state, rows)
    else:
        gates = [algebra.affine(seen, layer.hidden, biases[0])]
        units, unsure = activate(algebra, layer.activation, gates[0])
        results, undecided, state = [units], undecided | unsure, state.copy("K")
    if layer not in _OUTPUTS:
        _OUTPUTS[layer] = _outputs(layer)
    columns, outputs = _OUTPUTS[layer]
    update = reduce(arithmetic.add, map(algebra.affine, results, outputs))
    if not layer.residual:
        return Step(rows, update, undecided, heads, gates)
    state[..., columns] = arithmetic.add(state[..., columns], update)
    return Step(rows, state, undecided, heads, gates)


def _outputs(layer: Attention | FeedForward) -> _Outputs:
    """The columns that the layer writes, and its output maps into those: x + 0 is x."""
    maps = [x.output for x in (layer.heads if isinstance(layer, Attention) else [layer])]
    columns = sorted({column for each in maps for column in each.writes}) or [0]
    if not layer.residual or len(columns) == maps[0].outputs:
        return slice(None), maps
    return np.array(columns), [each.only(columns) for each in maps]
