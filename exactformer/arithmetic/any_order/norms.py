"""Norms: the range of the exact function on a box, and how far from it a kernel may be.

The means may be plain sums or Welford's, and the variance may be the mean square less μ². The
result may be (x − μ)·r, x·r − μ·r, or x·(r·g) + (b − μ·r·g).
"""

import numpy as np

from exactformer.arithmetic.any_order.elementwise import AnyOrder
from exactformer.arithmetic.any_order.intervals import growth, interval, magnitude, middle, radius
from exactformer.arithmetic.base import Array
from exactformer.errors import Unbounded

_ONE, _ZERO = np.array([complex(-1, 1)]), np.array([0j])


def mean(x: Array) -> Array:
    means: Array = x.mean(axis=-1, keepdims=True)
    return means


class Moments:
    """For any x in the box, `centred` holds x − μ and `variance` the mean of its squares.

    A kernel's x − μ is within `slip` of that. Its variance is within `factor`, and then `loss`.
    Without centring, μ is 0.
    """

    def __init__(self, numbers: AnyOrder, x: Array, centres: bool) -> None:
        grid, sums, width, size = numbers.grid, numbers.sums, x.shape[-1], magnitude(x)
        if width > min(grid.largest, 1 / grid.least):
            raise Unbounded(f"a norm has more entries than {grid.name} can divide by")
        summing, flushing = sums.growth(width + 4), 4 * sums.least + 2 * grid.least
        square, factor = mean(size * size), (1 + summing) * (1 + grid.growth(7))
        grid.require(square * (width * (1 + summing) * (1 + grid.unit)))
        self._grid = grid
        if not centres:
            nearest = np.minimum(np.minimum(x.real, x.imag), 0)
            self.centred, self.variance = x, interval(-mean(nearest * nearest), square)
            self.sizes, self.slip = size, grid.unit * size + grid.least
            self.factor, self.loss = factor, flushing * (1 + mean(size))
            return
        sums.require(4 * size * size)
        centre, change = middle(x), radius(x)
        reach = np.abs(mean(centre)) + mean(change)
        drift = (summing + grid.unit) * mean(size) + flushing + width * sums.least
        drift += grid.growth(4) * (reach + drift)  # Of the sum, the width, 1/width and μ.
        self.sizes = size + reach + drift
        own = grid.growth(3) * self.sizes + grid.least  # Of each difference, and of its two uses.
        centre, spread = centre - mean(centre), change + mean(change)
        self.centred, self.slip = interval(spread - centre, spread + centre), drift + own
        # For a change δ of x: var(x + δ) = var(x) + 2·mean((x − μ)·δ) + var(δ).
        base, first, second = mean(centre**2), 2 * mean(np.abs(centre) * change), mean(change**2)
        lower = np.maximum(base - first, np.maximum(np.sqrt(base) - np.sqrt(second), 0) ** 2)
        self.variance = interval(-lower, base + first + second)
        # One pass cancels a mean square, so it errs by a share of that, and not of the variance.
        one_pass = (summing + grid.growth(10) * (1 + summing)) * square
        one_pass += drift * (2 * reach + drift)
        two_passes = factor * mean(2 * magnitude(self.centred) * own + self.slip**2)
        two_passes += (factor - 1) * self.variance.imag
        self.factor = 1.0
        self.loss = np.maximum(one_pass, two_passes) + flushing * (1 + mean(self.sizes))

    def computed_variance(self) -> Array:
        exact = self.variance
        return self._grid.outward(exact.real / self.factor, exact.imag * self.factor, self.loss)


class BoundedNorm:
    """A kernel's result is within `error` of the exact norm, whose gain and bias are the middles of
    the given ones. `bounds` holds it."""

    def __init__(
        self,
        numbers: AnyOrder,
        x: Array,
        centres: bool,
        epsilon: float,
        gain: Array | None,
        bias: Array | None,
    ) -> None:
        grid, moments = numbers.grid, Moments(numbers, x, centres)
        gain, bias = _ONE if gain is None else gain, _ZERO if bias is None else bias
        self.gain, self.bias = middle(gain), middle(bias)
        least, most = epsilon - moments.variance.real, epsilon + moments.variance.imag
        adding = 1 + grid.growth(4)  # Epsilon is rounded, both terms are cut, and so is their sum.
        grid.require((most * moments.factor + moments.loss) * adding)
        left = least / (moments.factor * adding) - moments.loss * adding - 3 * grid.least
        if not (left > 0).all():
            raise Unbounded("a norm's variance may be lost to rounding, and so be 0 or less")
        # The root, its reciprocal, a use of x − μ, two products, and the cut before the bias.
        excess = np.sqrt(least / left) * (1 + growth(numbers.premises.root_error, 1))
        excess *= 1 + grid.growth(6)
        lower, upper = 1 / np.sqrt(most), 1 / np.sqrt(least)
        largest_gain, size = magnitude(gain), magnitude(moments.centred)
        grid.require(np.maximum(moments.sizes, 1) * (upper * excess) * np.maximum(largest_gain, 1))
        apart = grid.growth(3) * moments.sizes if centres else 0  # x and μ are multiplied apart.
        self.error = (size + moments.slip + apart) * excess * largest_gain - size * np.abs(
            self.gain
        )
        self.error *= upper
        self.error += radius(bias) + grid.growth(2) * magnitude(bias)
        self.error += grid.least * (3 + moments.sizes) * (1 + largest_gain)
        ends = (moments.centred.real, moments.centred.imag)
        unit = interval(*(np.maximum(end * lower, end * upper) for end in ends))
        centre, spread = middle(unit) * self.gain + self.bias, radius(unit) * np.abs(self.gain)
        self.bounds = grid.outward(spread - centre, spread + centre, self.error)
