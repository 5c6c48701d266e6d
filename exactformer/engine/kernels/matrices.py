"""An affine map's weights as intervals."""

from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.any_order.elementwise import AnyOrder, significant_bits
from exactformer.arithmetic.any_order.intervals import around, interval
from exactformer.arithmetic.any_order.sums import Factors, Terms
from exactformer.arithmetic.base import Array, Indices
from exactformer.engine.graph.float_affine import FloatAffine
from exactformer.engine.linear import require_room
from exactformer.errors import Undecided
from exactformer.model.layers import Affine

MAX_WEIGHTS = 1 << 22
"""In one matrix, counting its zeros."""
SHORT = 16
"""Exact sums are sought if one weight in so many has at most so many bits."""

_ENCLOSED: WeakKeyDictionary[Affine, tuple[Array, Array]] = WeakKeyDictionary()


class Matrix:
    """An affine map on the inputs that it reads, with a row for each output."""

    def __init__(self, numbers: AnyOrder, mapping: Affine) -> None:
        weights, self.bias = map(numbers.grid.rounded, _enclosed(mapping))
        self.reads: Indices = np.array(mapping.reads, np.intp)
        # Trained weights use all their bits, so that it does not pay to look for exact sums.
        short = np.count_nonzero(weights[significant_bits(weights) <= SHORT])
        is_worth_it = SHORT * short >= np.count_nonzero(weights)
        self.weights = Factors(numbers.widen(weights), may_be_exact=bool(is_worth_it))
        self._copies = np.count_nonzero(weights, axis=1).max(initial=0) <= 1 and weights.size > 0

    def times(self, x: Array, numbers: AnyOrder) -> Terms:
        weights = self.weights
        require_room(x.shape[-2] * len(self.bias), "results of one affine map")
        if self._copies:  # The ends of its intervals are then as sharp as those of x.
            sources = weights.present.argmax(axis=1)
            read = numbers.widen(x[..., self.reads[sources]])
            return Terms.single(numbers.multiply(read, weights.intervals.sum(axis=1)))
        return Terms.products(Factors(numbers.widen(x.T[self.reads].T)), weights, _by_outputs)


def _by_outputs(x: Array, weights: Array) -> Array:
    """The batch stays the fastest axis."""
    products: Array = weights @ x.T.reshape(x.shape[-1], np.prod(x.shape[:-1]))
    return products.reshape(len(weights), *x.T.shape[1:]).T


def _enclosed(mapping: Affine) -> tuple[Array, Array]:
    if isinstance(mapping, FloatAffine):
        floats = (x.astype(np.float64) for x in (mapping.floats[mapping.reads].T, mapping.biases))
        weights, bias = (interval(-x, x) for x in floats)
        return weights, bias
    if mapping not in _ENCLOSED:
        if mapping.outputs * len(mapping.reads) > MAX_WEIGHTS:
            raise Undecided(f"any-order takes matrices of up to {MAX_WEIGHTS:,} entries")
        weights = np.zeros((mapping.outputs, len(mapping.reads)), dtype=np.complex128)
        for place, source in enumerate(mapping.reads):
            row = mapping.weight[source]
            weights[list(row), place] = around(list(row.values()))
        _ENCLOSED[mapping] = weights, around(mapping.bias)
    return _ENCLOSED[mapping]
