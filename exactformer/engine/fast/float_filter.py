"""Linear algebra on float64 balls. The order of a sum does not matter there, so BLAS does it."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask, OutOfRange
from exactformer.arithmetic.floatballs import (
    FLOAT_BALLS,
    ball,
    dot_products,
    matrix_product,
    sum_error,
)
from exactformer.engine.forward import Trace, forward_on
from exactformer.engine.graph.float_affine import FloatAffine
from exactformer.engine.inputs import Batch
from exactformer.engine.linear import Algebra, require_room
from exactformer.fast_paths import take
from exactformer.model.layers import Affine
from exactformer.model.model import Model
from exactformer.reals.real import Real

MAX_WEIGHTS = 1 << 22
"""In one matrix, counting its zeros, which cost the other passes nothing."""
_ONE = np.ones(1, np.complex128)


@dataclass(frozen=True)
class _Matrix:
    """An affine map on the inputs that it reads, with a column for each."""

    reads: Indices
    midpoints: Array
    growth: Array
    """A bound on the result's radius is growth @ (the radii, then the sizes of the midpoints)."""
    bias: Array


_MATRICES: WeakKeyDictionary[Affine, _Matrix] = WeakKeyDictionary()


class FloatAlgebra(Algebra):
    sees_ties = False
    sums_at_once = True

    def __init__(self) -> None:
        super().__init__(FLOAT_BALLS, order="F")

    def floats(self, values: Array) -> Array:
        return values.astype(np.complex128)

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        require_room(x.shape[-2] * mapping.outputs, "results of one affine map")
        if mapping not in _MATRICES:
            _MATRICES[mapping] = _matrix(mapping)
        matrix = _MATRICES[mapping]
        bias = matrix.bias if bias is None else bias
        read = x.T[matrix.reads].reshape(len(matrix.reads), x.size // x.shape[-1])
        midpoints = read.real.copy()
        spread = matrix.growth @ np.concatenate([read.imag, np.abs(midpoints)])
        shape = mapping.outputs, *x.T.shape[1:]
        products = (matrix.midpoints @ midpoints).reshape(shape).T
        spread = spread.reshape(shape).T
        products += bias.real
        spread += bias.imag
        return ball(products, spread)

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        if queries.ndim == 4 and keys.shape[1] == 1:  # All rows read the same keys.
            products = matrix_product(queries[:, :, 0], keys[:, 0].mT)
        elif queries.ndim == 3:
            products = dot_products(queries, keys)
        else:
            products = matrix_product(queries[..., None, :], keys[..., None])[..., 0, 0]
        return self.scaled(products, scale)

    def times_sigmoid(self, factor: Array, x: Array) -> Array:
        # σ(x) = e^min(x, 0) / (1 + e^−|x|) cannot overflow, and its slope is at most 1/4.
        small = FLOAT_BALLS.exp(self.floats(-np.abs(x.real)))
        sigmoid = FLOAT_BALLS.divide(np.where(x.real < 0, small, 1), FLOAT_BALLS.add(_ONE, small))
        reach = np.abs(x.real) - x.imag  # From there on, the slope is below e^−reach too.
        slope = np.where(reach > 200, 2.0**-280, 0.25)
        return FLOAT_BALLS.multiply(factor, ball(sigmoid.real, sigmoid.imag + slope * x.imag, 0))

    def total(self, x: Array) -> Array:
        ones, error = np.ones((x.shape[-1], 1)), sum_error(x.shape[-1])
        return ball(x.real @ ones, (np.abs(x.real) * error + x.imag) @ ones * (1 + 2 * error))

    def mix(self, weights: Array, vectors: Array, used: Mask | bool = True) -> Array:
        weights = weights if used is True else np.where(used, weights, self.zero)
        if vectors.ndim == 4 and not vectors.strides[1]:  # All rows read the same values.
            return matrix_product(weights, vectors[:, 0])
        return matrix_product(weights[..., None, :], vectors)[..., 0, :]


def float_forward(
    model: Model, batch: Batch, only_row: int | None, *, forgetful: bool = False
) -> Trace:
    algebra = FloatAlgebra()
    with np.errstate(all="ignore"):
        trace = forward_on(algebra, model, batch, only_row, forgetful=forgetful)
    take("float64-filter")
    return trace


def float_weights(mapping: Affine) -> Array:
    """As float balls, with a row for each output and a column for each input that is read."""
    if isinstance(mapping, FloatAffine):
        return mapping.floats[mapping.reads].T.astype(np.complex128)
    if mapping.outputs * len(mapping.reads) > MAX_WEIGHTS:
        raise OutOfRange
    weights = np.zeros((mapping.outputs, len(mapping.reads)), dtype=np.complex128)
    for place, source in enumerate(mapping.reads):
        row = mapping.weight[source]
        weights[list(row), place] = FLOAT_BALLS.array(list(row.values()))
    return weights


def _matrix(mapping: Affine) -> _Matrix:
    weights = float_weights(mapping)
    # A product with a zero weight is exact, and so is adding it.
    error = sum_error(int(np.count_nonzero(weights, axis=1).max()))
    sizes, radii = np.abs(weights.real), weights.imag
    growth = np.hstack([sizes + radii, sizes * error + radii]) * (1 + 4 * error)
    reads = np.array(mapping.reads, dtype=np.intp)
    return _Matrix(reads, weights.real.copy(), growth, FLOAT_BALLS.array(mapping.bias))
