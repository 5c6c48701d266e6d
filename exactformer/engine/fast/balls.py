"""The reference pass on balls, with its sums of products done by FLINT's matrices.

It shares no code with the float filter, so the plain pass may use it.
"""

from functools import lru_cache
from math import ceil
from weakref import WeakKeyDictionary

import numpy as np
from flint import arb_mat

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.rigorous import Balls
from exactformer.arithmetic.scalar import objects
from exactformer.engine.forward import Trace, forward_on
from exactformer.engine.inputs import Batch
from exactformer.engine.linear import Algebra, require_room
from exactformer.model.layers import Affine, Attention
from exactformer.model.model import Model
from exactformer.reals.machine import working_precision
from exactformer.reals.real import Real, enclose, plain_rational

_MATRICES: WeakKeyDictionary[Affine, dict[int, arb_mat]] = WeakKeyDictionary()
"""The last that were made, by their precision. The bias is the last row."""
KEPT = 3
SPARSEST = 16


def ball_bits(model: Model) -> int:
    """A precision that usually leaves some digits. An encoder's block loses about 22 bits."""
    blocks = sum(isinstance(layer, Attention) for layer in model.layers)
    if model.graph:
        steps = next(iter(model.graph.programs.by_length.values())).steps
        blocks = sum("softmax" in step.operation for step in steps)
    return 64 * max(2, ceil((32 + 22 * blocks) / 64))


def ball_forward(model: Model, batch: Batch, bits: int, only_row: int | None = None) -> Trace:
    algebra = _BallAlgebra(bits)
    with working_precision(bits):
        return forward_on(algebra, model, batch, only_row)


class _BallAlgebra(Algebra):
    sees_ties = False

    def __init__(self, bits: int) -> None:
        super().__init__(_balls(bits))
        self._bits = bits

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        reads = mapping.reads
        weights = sum(len(mapping.weight[source]) for source in reads)
        if bias is not None or weights * SPARSEST <= len(reads) * mapping.outputs:
            return super().affine(x, mapping, bias)
        require_room(x.shape[-2] * mapping.outputs, "results of one affine map")
        rows = np.ones((x.size // x.shape[-1], len(reads) + 1), dtype=object)
        rows[:, :-1] = x.reshape(len(rows), -1)[:, reads]
        products = _matrix(rows) * self._weights(mapping)
        return objects(products.entries()).reshape(*x.shape[:-1], mapping.outputs)

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        if queries.ndim < 4 or keys.shape[1] > 1:
            return super().scores(queries, keys, scale)
        return self.scaled(_products(queries[:, :, 0], keys[:, 0].mT), scale)

    def total(self, x: Array) -> Array:
        return np.asarray(x.sum(axis=-1, keepdims=True))

    def mix(self, weights: Array, vectors: Array, used: Mask | bool = True) -> Array:
        if used is not True or vectors.ndim < 4 or (vectors.shape[1] > 1 and vectors.strides[1]):
            return super().mix(weights, vectors, used)
        return _products(weights, vectors[:, 0])  # All rows read the same values.

    def _weights(self, mapping: Affine) -> arb_mat:
        made = _MATRICES.setdefault(mapping, {})
        if self._bits not in made:
            matrix = arb_mat(len(mapping.reads) + 1, mapping.outputs)
            rows = [*(mapping.weight[i] for i in mapping.reads), dict(enumerate(mapping.bias))]
            for place, row in enumerate(rows):
                for target, x in row.items():
                    value = plain_rational(x)
                    matrix[place, target] = enclose(x, self._bits) if value is None else value
            if len(made) == KEPT:
                del made[max(made)]
            made[self._bits] = matrix
        return made[self._bits]


_balls = lru_cache(maxsize=KEPT)(Balls)


def _matrix(x: Array) -> arb_mat:
    return arb_mat(len(x), x.shape[1], x.ravel().tolist())


def _products(x: Array, y: Array) -> Array:
    """x @ y, for each input."""
    entries = [z for a, b in zip(x, y, strict=True) for z in (_matrix(a) * _matrix(b)).entries()]
    return objects(entries).reshape(*x.shape[:-1], y.shape[-1])
