"""A head as the builder takes it, and the options of a layer that depend on its heads."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from exactformer.errors import InputError, brief, located
from exactformer.model import layers
from exactformer.model.builder.forms import as_form, at_first_member
from exactformer.model.builder.stream import Assignment, Stream
from exactformer.model.layers import Affine, Vector
from exactformer.model.matrices import as_matrix, as_pairwise, as_scale
from exactformer.model.patterns import as_pattern
from exactformer.reals.real import ZERO, Real, key, value_at
from exactformer.reals.syntax import Formula


@dataclass(frozen=True, kw_only=True)
class Head:
    """A head that scores by query · key, and adds to each target its form at the rows it attends.

    `gain` multiplies the result after attention: it is the entry of the output matrix.
    `score_bias` is added to the scores, and `multiplier` multiplies the finished weights. Each is a
    matrix with a row for each query, or a formula in its row i, the key's row j and the length n.
    `key_projection` and `value_projection` are k×n matrices that mix the n rows into k.
    `pattern` and `scoring` take the place of the layer's.
    """

    query: Any
    key: Any
    add: Assignment
    gain: Any = 1
    score_bias: Any = None
    multiplier: Any = None
    key_projection: Any = None
    value_projection: Any = None
    pattern: Any = None
    scoring: str | None = None


def weights_of(head: Head, stream: Stream) -> layers.Head:
    query, keys = as_form(head.query).components, as_form(head.key).components
    if not 0 < len(query) == len(keys):
        raise InputError(f"the query has size {len(query)} but the key has size {len(keys)}")
    values, gain = stream.assigned(head.add), Real(head.gain)
    if not values:
        raise InputError("a head must add to at least one coordinate")
    placed = [(i, column, gain) for i, column in enumerate(values)]

    def optional(name: str, convert: Callable[[Any], Any]) -> Any:
        with located(name):
            return None if getattr(head, name) is None else convert(getattr(head, name))

    return layers.Head(
        stream.reading(at_first_member(query)),
        stream.reading(keys),
        stream.reading(list(values.values())),
        Affine.sparse(len(values), placed, (ZERO,) * len(stream)),
        optional("score_bias", as_pairwise),
        optional("multiplier", as_pairwise),
        optional("key_projection", as_matrix),
        optional("value_projection", as_matrix),
        optional("pattern", as_pattern),
        head.scoring,
    )


def scale_of(scale: Any, heads: Sequence[layers.Head]) -> Real | Formula:
    """In text, d is the size of a query, and n the number of rows. A layer has one scale."""
    if not isinstance(scale, str):
        return Real(scale)
    Formula(scale, ["d", "n"])  # An error quotes the text as it was written.
    texts = {re.sub(r"\bd\b", str(head.query.outputs), scale) for head in heads} or {"1"}
    scales = [as_scale(text) for text in sorted(texts)]
    if len({key(x) if isinstance(x, Real) else x for x in scales}) > 1:
        raise InputError(f"the heads differ in size, so {brief(scale)} is not one scale")
    return scales[0]


def angles_of(rotary: str | Sequence[Any], heads: Sequence[layers.Head]) -> Vector:
    """Text gives the angle of every pair k in a query of size d."""
    if not isinstance(rotary, Sequence):
        raise InputError(f"rotary is a list of angles or a formula in k and d, not {brief(rotary)}")
    if not isinstance(rotary, str):
        return tuple(map(Real, rotary))
    sizes = {head.query.outputs for head in heads}
    if len(sizes) != 1 or (size := sizes.pop()) % 2:
        raise InputError("a formula for rotary needs queries of one size, which is even")
    return tuple(value_at(Formula(rotary, ["k", "d"]), k=k, d=size) for k in range(size // 2))
