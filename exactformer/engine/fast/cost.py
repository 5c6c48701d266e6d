"""When exact expressions are too costly to be made before they are needed."""

from functools import lru_cache
from itertools import chain

from exactformer.engine.fast.dense import has_dense_map
from exactformer.engine.fast.premises import FAST
from exactformer.model.layers import Attention, FeedForward
from exactformer.model.model import Model
from exactformer.reals.real import key, plain_rational

MANY_FRACTIONS = 32
LONG = 48
"""From so many rows on, it pays to compute only those that are read."""


def is_costly(model: Model, length: int) -> bool:
    return _turns_irrational(model) and (length >= LONG or is_trained(model)) and FAST.covers(model)


@lru_cache(maxsize=16)
def is_trained(model: Model) -> bool:
    """A construction has few different weights, so that few of its numbers differ."""
    if model.graph:
        return True
    maps = (each for layer in model.layers for each in layer.swept)
    weights = (x for each in maps for row in each.weight for x in row.values())
    fractions = set()
    for x in chain(weights, *(model.embedding.vectors() if model.embedding else ())):
        if (value := plain_rational(x)) is not None and value.q != 1:
            fractions.add(key(x))
        if len(fractions) >= MANY_FRACTIONS:
            return True
    return has_dense_map(model)


@lru_cache(maxsize=16)
def is_sparse(model: Model) -> bool:
    maps = [each for layer in model.layers for each in layer.swept]
    weights = sum(len(row) for each in maps for row in each.weight)
    return 4 * weights < sum(each.inputs * each.outputs for each in maps)


@lru_cache(maxsize=16)
def _turns_irrational(model: Model) -> bool:
    curved = ("gelu", "gelu-tanh", "tanh", "silu", "sigmoid")
    return model.has_norm or any(
        (isinstance(layer, FeedForward) and layer.activation in curved)
        or (isinstance(layer, Attention) and _is_curved(layer))
        for layer in model.templates
    )


def _is_curved(layer: Attention) -> bool:
    has_exp = layer.features not in (None, "identity", "1+relu") or layer.softcap is not None
    return has_exp or not {"softmax", "sigmoid"}.isdisjoint(layer.scorings)
