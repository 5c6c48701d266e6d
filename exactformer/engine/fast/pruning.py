"""A model without the heads, units and layers that add nothing. Compilers pad with many.

Over the reals it computes the same rows after its last layer. Under rounding it need not.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from exactformer.model.features import PLAIN_ATTENTION, ROW_LAYERS, Understood
from exactformer.model.layers import Affine, Attention, FeedForward, Head, Layer
from exactformer.model.model import Model

_PRUNABLE = Understood(ROW_LAYERS, PLAIN_ATTENTION, Affine="weight bias")


@lru_cache(maxsize=16)
def pruned(model: Model) -> Model:
    return replace(model, layers=tuple(filter(None, map(_layer, model.layers))))


def _layer(layer: Layer) -> Layer | None:
    if not _PRUNABLE.covers(layer):
        return layer
    if isinstance(layer, FeedForward) and layer.residual:
        if not layer.output.writes:
            return None
        units = layer.output.reads or [0]
        return replace(layer, hidden=layer.hidden.only(units), output=_rows(layer.output, units))
    if isinstance(layer, Attention) and layer.residual:
        heads = tuple(_head(head) for head in layer.heads if head.output.writes)
        return replace(layer, heads=heads) if heads else None
    return layer


def _head(head: Head) -> Head:
    scored = sorted({*head.query.writes} & {*head.key.writes}) or [0]
    used = head.output.reads or [0]
    return replace(
        head,
        query=head.query.only(scored),
        key=head.key.only(scored),
        value=head.value.only(used),
        output=_rows(head.output, used),
    )


def _rows(mapping: Affine, kept: Sequence[int]) -> Affine:
    if len(kept) == mapping.inputs:
        return mapping
    return Affine(tuple(mapping.weight[row] for row in kept), mapping.bias)
