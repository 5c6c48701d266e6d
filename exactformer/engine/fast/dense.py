"""Large dense layers of rationals, as products of FLINT's matrices."""

from functools import lru_cache
from weakref import WeakKeyDictionary

from flint import fmpq_mat

from exactformer.arithmetic.base import Array
from exactformer.arithmetic.rationals import RATIONALS, as_rational
from exactformer.arithmetic.scalar import objects
from exactformer.engine.fast.premises import FAST
from exactformer.engine.linear import Algebra, require_room
from exactformer.model.features import Understood
from exactformer.model.layers import Affine
from exactformer.model.model import Model
from exactformer.reals.real import is_plain_zero

FEWEST_WEIGHTS = 256
SPARSEST = 8
"""A map is dense if at least one in this many of its weights is not 0."""
_MATRICES_SERVE = Understood(FAST, Family="first count steps idle")


@lru_cache(maxsize=16)
def has_dense_map(model: Model) -> bool:
    return _MATRICES_SERVE.covers(model) and any(
        _is_dense(each) for layer in model.layers for each in layer.swept
    )


def _is_dense(mapping: Affine) -> bool:
    weights = sum(len(mapping.weight[source]) for source in mapping.reads)
    return weights >= max(FEWEST_WEIGHTS, len(mapping.reads) * mapping.outputs // SPARSEST)


_MATRICES: WeakKeyDictionary[Affine, fmpq_mat | None] = WeakKeyDictionary()


class DenseAlgebra(Algebra):
    def __init__(self) -> None:
        super().__init__(RATIONALS, by_sign=True)

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        if mapping not in _MATRICES:
            _MATRICES[mapping] = _matrix(mapping) if _is_dense(mapping) else None
        if (matrix := _MATRICES[mapping]) is None:
            return super().affine(x, mapping, bias)
        require_room(x.shape[-2] * mapping.outputs, "results of one affine map")
        read = x[..., mapping.reads]
        rows = fmpq_mat(read.size // matrix.nrows(), matrix.nrows(), read.ravel().tolist())
        result = objects((rows * matrix).entries()).reshape(*x.shape[:-1], mapping.outputs)
        if bias is None and not all(map(is_plain_zero, mapping.bias)):
            bias = RATIONALS.array(mapping.bias)
        return result if bias is None else result + bias


def _matrix(mapping: Affine) -> fmpq_mat:
    matrix = fmpq_mat(len(mapping.reads), mapping.outputs)
    for place, source in enumerate(mapping.reads):
        for target, weight in mapping.weight[source].items():
            matrix[place, target] = as_rational(weight)
    return matrix
