"""Row functions in affine arithmetic, with one set of unknowns for each row.

An interval forgets that errors which came from the same entries can cancel, so that it grows at
every matrix. Here a number is a linear function of the errors in the row that went in, give or
take a rest. Each operation still has its interval, which also rules out overflow.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from math import prod
from typing import Any

import numpy as np

from exactformer.arithmetic.any_order.activations import activation_error, exactly
from exactformer.arithmetic.any_order.intervals import (
    CARRIER_ERROR,
    growth,
    magnitude,
    middle,
    negated,
    radius,
)
from exactformer.arithmetic.any_order.norms import mean
from exactformer.arithmetic.any_order.sums import Terms, joined
from exactformer.arithmetic.base import Array, Indices
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.engine.kernels.matrices import Matrix
from exactformer.model.activations import Activation
from exactformer.model.layers import Affine
from exactformer.reals.real import Real

MAX_SLOPES = 1 << 22
"""Rows times unknowns times unknowns. Past this no more are made."""
_ONE = np.array([complex(-1, 1)])


@dataclass(frozen=True)
class AffineForm:
    """For some ξ in [−1, 1]^k, each use of each entry is within `rest` of centre + ξ · slopes."""

    bounds: Array
    centre: Array
    slopes: Array
    """By row, then unknown, then entry. Those of later unknowns are 0."""
    rest: Array

    @cached_property
    def reach(self) -> Array:
        """How far a number can be from the centre."""
        reach: Array = np.maximum(self.bounds.real + self.centre, self.bounds.imag - self.centre)
        return reach

    def at(self, rows: Indices) -> "AffineForm":
        return AffineForm(*(x[:, rows] for x in self._parts))

    def columns(self, columns: Sequence[int] | slice) -> "AffineForm":
        return AffineForm(*(x[..., columns] for x in self._parts))

    def with_columns(self, columns: Sequence[int] | slice, new: "AffineForm") -> "AffineForm":
        """`new` has all the unknowns that this has."""
        slopes = _padded(self.slopes, new.slopes.shape[-2]).copy()
        parts = self.bounds.copy(), self.centre.copy(), slopes, self.rest.copy()
        for old, part in zip(parts, new._parts, strict=True):
            old[..., columns] = part
        return AffineForm(*parts)

    def __neg__(self) -> "AffineForm":
        return AffineForm(negated(self.bounds), -self.centre, -self.slopes, self.rest)

    @property
    def _parts(self) -> tuple[Array, ...]:
        return self.bounds, self.centre, self.slopes, self.rest


def _padded(slopes: Array, count: int) -> Array:
    *rows, known, width = slopes.shape
    if known == count:
        return slopes
    return np.concatenate([slopes, np.zeros((*rows, count - known, width))], axis=-2)


def _summed(slopes: Sequence[Array]) -> Array:
    count = max(x.shape[-2] for x in slopes)
    return reduce(np.add, [_padded(x, count) for x in slopes if x.shape[-2] or not count])


def _by_unknown(x: Array) -> Array:
    return x[..., None, :]


def _no_worse(
    bounds: Array, centre: Array, slopes: Array, rest: Array
) -> tuple[Array, Array, Array]:
    """Where the rest alone is wider than the interval, or is NaN, the interval takes its place."""
    if (is_worse := ~(rest <= radius(bounds))).any():
        centre = np.where(is_worse, middle(bounds), centre)
        slopes = np.where(_by_unknown(is_worse), 0, slopes)
        rest = np.where(is_worse, radius(bounds), rest)
    return centre, slopes, rest


class AffineAlgebra:
    """Forms of two of these must not meet, unless one is the other's `inner`."""

    def __init__(self, algebra: AnyOrderAlgebra) -> None:
        self.algebra, self._numbers, self._grid = algebra, algebra.numbers, algebra.numbers.grid
        self._widths: list[int] = []
        """Of the forms whose rests have become unknowns."""

    @cached_property
    def inner(self) -> "AffineAlgebra":
        inner = AffineAlgebra(self.algebra.inner)
        inner._widths = self._widths
        return inner

    def constant(self, x: Array) -> AffineForm:
        rest = radius(x) + CARRIER_ERROR * x.shape[-1] * magnitude(x)
        return AffineForm(x, middle(x), np.zeros((*x.shape[:-1], 0, x.shape[-1])), rest)

    def unknown(self, x: Array) -> AffineForm:
        form = self.constant(x)
        return self._renewed(x, form.centre, form.slopes, radius(x))

    def _renewed(self, bounds: Array, centre: Array, slopes: Array, rest: Array) -> AffineForm:
        """The rest of each entry becomes an unknown of its own, if there is room."""
        (*rows, known, width), start = slopes.shape, sum(self._widths)
        if prod(rows) * (start + width) ** 2 > MAX_SLOPES:
            return self._finished(bounds, centre, slopes, rest)
        centre, slopes, rest = _no_worse(bounds, centre, slopes, rest)
        wider, entries = np.zeros((*rows, start + width, width)), np.arange(width)
        wider[..., :known, :], wider[..., start + entries, entries] = slopes, rest
        self._widths.append(width)
        return self._finished(bounds, centre, wider, np.zeros(rest.shape))

    def _finished(self, bounds: Array, centre: Array, slopes: Array, rest: Array) -> AffineForm:
        """Both hold a result, which each use of it may round."""
        centre, slopes, rest = _no_worse(bounds, centre, slopes, rest)
        slopes = np.broadcast_to(slopes, (*rest.shape[:-1], slopes.shape[-2], rest.shape[-1]))
        reach = np.abs(slopes).sum(axis=-2) + rest
        # This covers the errors of float64 here, and in the next operation on the form.
        carried = CARRIER_ERROR * sum(slopes.shape[-2:]) * (np.abs(centre) + reach)
        reach += carried
        below, above = (
            np.minimum(reach - centre, bounds.real),
            np.minimum(reach + centre, bounds.imag),
        )
        bounds = self._grid.outward(below, above)
        rest = rest + carried + self._grid.unit * magnitude(bounds) + self._grid.least
        return AffineForm(bounds, np.broadcast_to(centre, rest.shape), slopes, rest)

    def rounded(self, x: AffineForm) -> AffineForm:
        return self._finished(self._grid.rounded(x.bounds), x.centre, x.slopes, x.rest)

    def summed(
        self, parts: Sequence[tuple[AffineForm, Affine]], residual: AffineForm | None = None
    ) -> AffineForm:
        numbers, terms, images = self._numbers, [], []
        singles = [] if residual is None else [residual]
        for x, mapping in parts:
            matrix = self.algebra.matrix_of(mapping)
            terms.append(matrix.times(x.bounds, numbers))
            images.append(self._image(x, matrix))
            singles += [self.constant(matrix.bias)] if matrix.bias.any() else []
        total, error = joined(numbers, terms, [x.bounds for x in singles])
        bounds = self._grid.outward(total.below, total.above, error)
        centres, slopes, rests = zip(*images, *(x._parts[1:] for x in singles), strict=True)
        return self._finished(bounds, reduce(np.add, centres), _summed(slopes), sum(rests, error))

    def _image(self, x: AffineForm, matrix: Matrix) -> tuple[Array, Array, Array]:
        """The centre, the slopes and the rest of the exact products' sums."""
        x = x if len(matrix.reads) == x.rest.shape[-1] else x.columns(matrix.reads.tolist())
        weights, cut = matrix.weights, self._numbers.operands
        size, leading = magnitude(self._numbers.widen(x.bounds)), x.slopes.shape[:-1]
        rest = x.rest + cut.unit * size + cut.least if cut else x.rest
        rest = rest @ weights.size.T + size @ radius(weights.intervals).T
        slopes = x.slopes.reshape(prod(leading), len(matrix.reads)) @ weights.middle.T
        return x.centre @ weights.middle.T, slopes.reshape(*leading, rest.shape[-1]), rest

    def added(self, x: AffineForm, y: AffineForm) -> AffineForm:
        size = np.maximum(magnitude(x.bounds), magnitude(y.bounds)) + self._grid.least
        rest = x.rest + y.rest + 2 * self._numbers.sums.unit * size
        bounds, slopes = self._numbers.add(x.bounds, y.bounds), _summed([x.slopes, y.slopes])
        return self._finished(bounds, x.centre + y.centre, slopes, rest)

    def total(self, x: AffineForm) -> AffineForm:
        centre, slopes, rest = (y.sum(axis=-1, keepdims=True) for y in (x.centre, x.slopes, x.rest))
        error = Terms.along(x.bounds).error(self._numbers.sums)
        return self._finished(self.algebra.total(x.bounds), centre, slopes, rest + error)

    def multiplied(self, x: AffineForm, y: AffineForm) -> AffineForm:
        bounds = self._numbers.multiply(x.bounds, y.bounds)
        bounds = self._numbers.relu(bounds) if x is y else bounds
        slopes = _summed([_by_unknown(x.centre) * y.slopes, _by_unknown(y.centre) * x.slopes])
        rest = np.abs(x.centre) * y.rest + np.abs(y.centre) * x.rest + x.reach * y.reach
        return self._finished(bounds, x.centre * y.centre, slopes, rest)

    def divided(self, x: AffineForm, y: AffineForm) -> AffineForm:
        bounds, nearest = (
            self._numbers.divide(_ONE, y.bounds),
            -np.minimum(y.bounds.real, y.bounds.imag),
        )
        bend = (radius(y.bounds) / nearest) ** 2 / nearest
        return self.multiplied(x, self._by_secant(bounds, y, np.reciprocal, bend))

    def root(self, x: AffineForm) -> AffineForm:
        bounds = self._numbers.sqrt(x.bounds)
        with np.errstate(all="ignore"):
            bend = radius(x.bounds) ** 2 / (8 * np.abs(x.bounds.real) ** 1.5)
        error = growth(self._numbers.premises.root_error, 1) * bounds.imag
        return self._by_secant(bounds, x, np.sqrt, bend + error)

    def activated(self, activation: Activation, x: AffineForm) -> AffineForm:
        bounds = self.algebra.activated(activation, x.bounds)
        if activation == "identity":
            return x
        if activation == "relu":
            kink = np.maximum(np.minimum(x.bounds.real, x.bounds.imag), 0)
            return self._by_secant(bounds, x, partial(np.maximum, 0), kink)
        if not isinstance(activation, str):
            return self._finished(bounds, middle(bounds), 0 * x.slopes, radius(bounds))
        error = radius(x.bounds) ** 2 / 2 + activation_error(self._numbers.inner, x.bounds)
        return self._by_secant(bounds, x, partial(exactly, activation), error)

    def _by_secant(
        self, bounds: Array, x: AffineForm, function: Callable[[Array], Any], error: Array
    ) -> AffineForm:
        """A function is within max |f″| · radius²/2 of its secant. For an activation, |f″| < 1."""
        lower, width = -x.bounds.real, 2 * radius(x.bounds)
        first, last = function(lower), function(x.bounds.imag)
        slope = np.divide(last - first, width, out=np.zeros(width.shape), where=width > 0)
        rest = np.abs(slope) * x.rest + error + CARRIER_ERROR * (np.abs(first) + np.abs(last))
        centre = first + slope * (x.centre - lower)
        return self._finished(bounds, centre, _by_unknown(slope) * x.slopes, rest)

    def normalised(
        self, x: AffineForm, centres: bool, epsilon: Real, gain: Array | None, bias: Array | None
    ) -> AffineForm:
        """With z the norm of the centre, and u a centred change over σ, the norm is
        (z + u)/√(1 + t), where t = 2·mean(z·u) + mean(u²). Its linear part is u − z·mean(z·u)."""
        norm = self.algebra.norm_of(x.bounds, centres, epsilon, gain, bias)

        def centred(y: Array, sign: int = -1) -> Array:
            return y + sign * mean(y) if centres else y

        with np.errstate(all="ignore"):
            sigma = np.sqrt(mean(centred(x.centre) ** 2) + float(epsilon))
            z, reach, factor = centred(x.centre) / sigma, x.reach / sigma, norm.gain / sigma
            size, second = np.abs(z), mean(reach * reach)
            t = 2 * mean(size * reach) + second
            curved = np.where(t < 1 / 2, 3 / 8 * t * t / (1 - t) ** 2.5, np.inf)
            beyond = size * (second / 2 + curved) + centred(reach, 1) * (t / 2 + curved)
            along = x.slopes @ z[..., None] / z.shape[-1]
            slopes = (centred(x.slopes) - along * _by_unknown(z)) * _by_unknown(factor)
            rest = (centred(x.rest, 1) + size * mean(size * x.rest)) * np.abs(factor)
            rest += beyond * np.abs(norm.gain) + norm.error
            centre = z * norm.gain + norm.bias
        return self._renewed(self._numbers.from_inner(norm.bounds), centre, slopes, rest)
