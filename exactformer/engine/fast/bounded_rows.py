"""Rows of float64, each with one bound on its Euclidean distance from the true row.

The bound grows by the spectral norm of a matrix, which is far less than entrywise bounds do, and
it takes no matrix product of its own. As in `floatballs`, all that is assumed is rounding to
nearest, with sums in any order.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import frexp, inf, pi, sqrt
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic import sigmoids
from exactformer.arithmetic.base import Array, Indices, OutOfRange
from exactformer.arithmetic.floatballs import FLOAT_BALLS, FLOOR, U, sum_error
from exactformer.engine.fast.float_filter import float_weights
from exactformer.model.layers import Affine
from exactformer.model.norms import Norm
from exactformer.reals.real import Real

SLACK = 1 + 2.0**-20
"""Covers the roundings in working out a bound, or the length of a row of under 2^26 entries."""
MAX_LENGTH = 2.0**200
SLOPE = 1.13
"""No activation is steeper."""
ACTIVATION_ERROR = 2.0**-47
"""Times 1 + |x|: a sigmoid's own error, and under 48u for the few operations around it."""


@dataclass(frozen=True)
class Rows:
    values: Array
    error: Array
    """For each row. One that is infinite or NaN claims nothing."""
    length: Array
    """At least that of each row of `values`."""

    @staticmethod
    def of(values: Array, error: Array | float, length: Array | None = None) -> "Rows":
        """`error` leaves out the last rounding of each entry, and any underflow."""
        length = SLACK * (_lengths(values) if length is None else length) + FLOOR
        if not length.max() < MAX_LENGTH:  # Nor is NaN.
            raise OutOfRange
        return Rows(values, SLACK * (error + U * length) + FLOOR, length)

    def at(self, places: Indices) -> "Rows":
        return Rows(self.values[places], self.error[places], self.length[places])

    @property
    def reach(self) -> Array:
        """At least the length of each true row."""
        return self.length + self.error


def _lengths(values: Array) -> Array:
    return np.sqrt(squared_lengths(values))


def _frobenius(matrix: Array) -> float:
    """An upper bound."""
    return float(Rows.of(matrix.reshape(1, -1), 0).length[0])


def squared_lengths(values: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", values, values)
    return squares


def converted(rows: Sequence[Sequence[Real]]) -> Rows:
    balls = FLOAT_BALLS.array([x for row in rows for x in row]).reshape(len(rows), -1)
    return Rows.of(balls.real.copy(), _lengths(balls.imag))


def joined(parts: Sequence[Rows]) -> Rows:
    error, length = np.sqrt(sum(np.array([x.error, x.length]) ** 2 for x in parts))
    return Rows.of(np.hstack([x.values for x in parts]), error, length)


def added(x: Rows, y: Rows, columns: list[int] | None = None) -> Rows:
    if columns is None:
        return Rows.of(x.values + y.values, x.error + y.error, x.length + y.length)
    total = x.values.copy()
    total[:, columns] += y.values
    return Rows.of(total, x.error + y.error, x.length + y.length)


def multiplied(x: Rows, y: Rows) -> Rows:
    """No entry of a row is larger than its length."""
    return Rows.of(x.values * y.values, x.error * y.reach + y.error * x.length)


def scaled(x: Rows, gain: Rows) -> Rows:
    largest = np.abs(gain.values).max()
    error = x.error * (largest + gain.error) + gain.error * x.length
    return Rows.of(x.values * gain.values, error, largest * x.length)


@dataclass(frozen=True)
class _Matrix:
    reads: Indices | slice
    weights: Array
    bias: Rows
    stretch: float
    """At least the spectral norm of `weights`."""
    noise: float
    """The error of the weights and of the products, for a row of length 1."""


_MATRICES: WeakKeyDictionary[Affine, dict[tuple[Affine, ...], _Matrix]] = WeakKeyDictionary()


def linear(x: Rows, mapping: Affine, *others: Affine) -> Rows:
    """The sum of the maps, whose inputs stand side by side."""
    made = _MATRICES.setdefault(mapping, {})
    if others not in made:
        made[others] = _matrix([mapping, *others])
    matrix = made[others]
    products = x.values[:, matrix.reads] @ matrix.weights
    products += matrix.bias.values
    error = matrix.stretch * x.error + matrix.noise * x.reach + matrix.bias.error
    return Rows.of(products, error)


def _matrix(maps: Sequence[Affine]) -> _Matrix:
    balls = np.vstack([float_weights(each).T for each in maps])
    is_read = np.array([bool(row) for each in maps for row in each.weight])
    weights = np.ascontiguousarray(balls.real)
    frobenius = _frobenius(weights)
    return _Matrix(
        reads=slice(None) if is_read.all() else np.flatnonzero(is_read),
        weights=weights,
        bias=reduce(added, (converted([each.bias]) for each in maps)),
        stretch=_spectral_norm(weights, frobenius),
        noise=sum_error(len(weights)) * frobenius + _frobenius(balls.imag),
    )


def _spectral_norm(matrix: Array, frobenius: float, squarings: int = 4) -> float:
    """An upper bound. ‖A‖² = ‖AᵀA‖, and the Frobenius norm bounds that ever more closely."""
    if not squarings:
        return frobenius
    scale = 2.0 ** frexp(frobenius)[1]
    unit = matrix / scale  # Its Frobenius norm is at most 1.
    gram = unit.T @ unit if len(unit) > unit.shape[1] else unit @ unit.T
    inner = _spectral_norm(gram, _frobenius(gram), squarings - 1)
    return SLACK * scale * sqrt(inner + 2 * sum_error(max(matrix.shape)))


def activated(x: Rows, activation: str) -> Rows:
    t = x.values
    match activation:
        case "identity":
            return x
        case "relu":
            return Rows(np.maximum(t, 0), x.error, x.length)
        case "tanh":
            result = sigmoids.evaluate("tanh", t)
        case "gelu":
            result = _gate(sigmoids.evaluate("erf", sqrt(0.5) * t), t)
        case "gelu-tanh":
            argument = sqrt(2 / pi) * t * (1 + 0.044715 * t * t)
            result = _gate(sigmoids.evaluate("tanh", argument), t)
        case "silu" | "sigmoid":
            result = _gate(sigmoids.evaluate("tanh", t / 2), t if activation == "silu" else 1)
        case _:
            raise OutOfRange
    return Rows.of(result, SLOPE * x.error + ACTIVATION_ERROR * (x.length + sqrt(t.shape[-1])))


def _gate(sigmoid: Array, factor: Array | float) -> Array:
    """(1 + sigmoid)/2 · factor."""
    sigmoid += 1
    sigmoid *= factor
    sigmoid /= 2
    return sigmoid


def normalised(x: Rows, norm: Norm) -> Rows:
    width = x.values.shape[-1]
    centred, error = x.values, x.error
    if norm.kind == "layer":  # A projection, which brings no two rows further apart.
        centred = centred - (centred @ np.ones((width, 1))) / width
        error = error + sum_error(width + 2) * x.length
    epsilon = converted([[norm.epsilon]])
    variances = squared_lengths(centred) / width + epsilon.values.item()
    # The map's slope at a row is at most 1/root, and the root moves by at most error/√width.
    least = variances / SLACK - epsilon.error
    root = np.sqrt(least) / SLACK - error / sqrt(width)
    rounding = (sum_error(width + 4) + epsilon.error / least) * sqrt(width)
    error = np.where(root > 2.0**-100, error / root + rounding, inf)
    result = Rows.of(centred / np.sqrt(np.maximum(variances, FLOOR))[:, None], error)
    result = result if norm.gain is None else scaled(result, converted([norm.gain]))
    return result if norm.bias is None else added(result, converted([norm.bias]))
