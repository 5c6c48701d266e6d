"""The parts of a head, each with the errors of all the ways in which kernels arrange them."""

import numpy as np

from exactformer.arithmetic.any_order.elementwise import AnyOrder, clipped_exp
from exactformer.arithmetic.any_order.intervals import (
    CARRIER_ERROR,
    growth,
    hull,
    interval,
    magnitude,
)
from exactformer.arithmetic.any_order.sums import Factors, Terms, products, summed
from exactformer.arithmetic.base import Array, Mask
from exactformer.errors import Unbounded

_NOTHING = complex(-np.inf, -np.inf)


class Heads:
    """All is in the inner arithmetic, but that weights may be rounded to the main format."""

    def __init__(self, outer: AnyOrder) -> None:
        self._outer, self._numbers = outer, outer.inner
        self._grid, self._sums = outer.inner.grid, outer.inner.sums
        main = None if outer is outer.inner else outer.grid
        self._narrower = [x for x in (main, outer.operands) if x]

    def unscaled(self, queries: Array, keys: Array, scale: Array) -> Array:
        """The score over its scale, wherever that is applied: its root may go on each side."""
        grid, cut = self._grid, self._numbers.operands
        q, k = Factors(queries), Factors(keys)
        terms, size = Terms.products(q, k), float(magnitude(scale)[0])
        most = max(1, size) * 1.5 * (1 + grid.growth(4))  # Base 2 brings the factor log₂ e.
        moved = (1 + grid.growth(4)) * (1 + (cut.growth(2) if cut else 0)) - 1
        # Scaled terms are not exact, though these may be.
        error = (moved + self._sums.growth(queries.shape[-1] + 1) * (1 + moved)) * terms.total_size
        for sizes in (q.magnitude, k.magnitude, np.maximum(terms.below, terms.above) + error):
            (cut if cut and cut.largest < grid.largest else grid).require(sizes.max() * most)
        self._sums.require((terms.reach + error) * most)
        flushed = max(grid.least, cut.least if cut else 0) * (1 + moved)
        flushed *= 1 + q.magnitude.sum(axis=-1) + k.magnitude.sum(axis=-1)
        flushed += 2 * terms.count * self._sums.least
        error += np.sign(terms.count) * flushed * (max(1, 1 / size) if size else 0)
        return grid.outward(terms.below, terms.above, error)

    def softmax(self, scores: Array, allowed: Mask | None = None) -> tuple[Array, float]:
        """The weights, and a bound on each exponential and on 1 over their sum.

        An error that is in both the numerator and the denominator is one of the score. So a weight
        is largest where its own score is highest and the others are lowest.
        """
        grid, length = self._grid, scores.shape[-1]
        lower, upper = -scores.real, scores.imag
        if allowed is not None:
            allowed = np.broadcast_to(allowed, scores.shape)
            first = np.take_along_axis(scores, allowed.argmax(axis=-1, keepdims=True), axis=-1)
            lower, upper = (
                np.where(allowed, lower, -first.real),
                np.where(allowed, upper, first.imag),
            )
        floor, top = lower.max(axis=-1, keepdims=True), upper.max(axis=-1, keepdims=True)
        height, gap = np.maximum(np.abs(floor), np.abs(top)), top - lower
        grid.require(np.maximum(gap, height + gap) * 1.5 * (1 + grid.growth(3)))
        # A running maximum rescales a term at most once for each key that may score more.
        counts = np.ones(scores.shape, dtype=bool) if allowed is None else allowed
        keys = counts.sum(axis=-1, keepdims=True)
        rivals = (counts & (upper >= floor)).sum(axis=-1, keepdims=True)
        each = growth(self._numbers.function_error, 1) + grid.growth(1) + 3 * grid.least
        # The score and the maximum may each be multiplied by log₂ e, before or after they cancel.
        drift = grid.growth(2) * height + grid.growth(8) * gap
        drift += each * np.where(lower == floor, rivals, keys)
        lift = float(clipped_exp(grid.growth(2) * height + each * rivals).max())
        if lift * length * self._normalising(length) > min(grid.largest, 1 / grid.least):
            raise Unbounded(f"a softmax has scores too large, or too many, for {grid.name}")
        lower, upper = lower - drift, upper + drift
        shift = lower.max(axis=-1, keepdims=True)
        least, most = clipped_exp(lower - shift) * counts, clipped_exp(upper - shift) * counts
        low, high = (x.sum(axis=-1, keepdims=True) + ~counts for x in (least, most))
        small = 2 * max(x.least for x in (grid, *self._narrower)) * lift * lift
        factor = self._normalising(length) * (1 + 2 * length * grid.least * lift * lift)
        share = (
            most / (low - least + most),
            least / (high * (1 + length * CARRIER_ERROR) - most + least),
        )
        lightest = np.maximum(share[1] / factor - small, 0)
        return self._weights(-lightest, (share[0] * factor + small) * counts), lift

    def _normalising(self, length: int) -> float:
        """Bounds the ratio of a weight, as it enters the result, to its term's share of the sum.

        Terms, sums, a reciprocal and a product may be rounded, and both sums rescaled.
        """
        return (1 + self._grid.growth(5)) * (1 + self._sums.growth(3 * length + 1))

    def _weights(self, below: Array, above: Array) -> Array:
        """A fused kernel rounds its exponentials for the matrix product, before it divides."""
        for grid in self._narrower:
            below, above = below / (1 + grid.growth(1)), above * (1 + grid.growth(1))
        return self._grid.outward(below, above)

    def narrowed(self, weights: Array) -> Array:
        return self._outer.to_inner(self._outer.from_inner(weights))

    def mixed(self, weights: Array, values: Array, lift: float = 0) -> Array:
        """Along the last axis. Before a late division, a weight may be as large as `lift`."""
        weights = weights if lift else self.narrowed(weights)  # A softmax's allow for that already.
        terms, length = products(self._numbers, weights, values), values.shape[-1]
        slack: Array | float = 0
        if lift:
            sizes = magnitude(self._numbers.widen(values)).sum(axis=-1)
            self._grid.require(sizes * lift * self._normalising(length))
            flushed = 3 * length * self._sums.least + self._grid.least
            slack = np.sign(terms.count) * flushed * lift * self._normalising(length)
        return summed(self._numbers, [terms], slack=slack)

    def hardmax(
        self, scores: Array, taken: Mask, averages: bool, values: Array, factors: Array | None
    ) -> tuple[Array | None, Array]:
        """In a row where nothing is surely `taken`, any score that may be the top may win."""
        numbers, count = self._numbers, taken.sum(axis=-1, keepdims=True)
        may_win = scores.imag >= -scores.real.min(axis=-1, keepdims=True)
        chosen = np.where(count > 0, taken, may_win)
        values = np.broadcast_to(numbers.widen(values), (*scores.shape, values.shape[-1]))
        offers = values if factors is None else numbers.multiply(values, factors[..., None])
        offers = np.where(chosen[..., None], offers, _NOTHING)
        result = interval(offers.real.max(axis=-2), offers.imag.max(axis=-2))
        length, shares = scores.shape[-1], np.where(count > 0, -1 + 1j, 1j) * chosen
        if averages and (several := chosen.sum(axis=-1) > 1).any():
            # Any average lies in the hull of the values, but for its rounding.
            size = magnitude(result[several])
            self._grid.require(
                size * chosen.sum(axis=-1)[several, None] * self._normalising(length)
            )
            error = (self._normalising(length) - 1) * size + 3 * length * self._grid.least * (
                1 + size
            )
            result[several] = self._grid.rounded(result[several], error * np.sign(size))
            tied = count[..., 0] > 1
            shares[tied] = self._shares(taken[tied])
            weights = shares if factors is None else numbers.multiply(shares, factors)
            result[tied] = self.mixed(weights[tied][:, None], values[tied].mT)
        return None if factors is None else numbers.multiply(shares, factors), result

    def _shares(self, taken: Mask) -> Array:
        """1/k. A kernel may count k by a sum, and divide by it last."""
        count = taken.sum(axis=-1, keepdims=True)
        is_exact = (count & (count - 1) == 0) & (count <= 2**self._sums.bits)
        factor = np.where(is_exact, 1, self._normalising(int(count.max(initial=0))))
        return self._grid.outward(taken / -(count * factor), taken * factor / count)

    def in_proportion(
        self, terms: Array, values: Array, factors: Array | None
    ) -> tuple[Array, Array]:
        """Dividing before the weighted sum, or after it."""
        numbers, values = self._numbers, values.mT
        total = summed(numbers, [Terms.along(terms)])
        weights = numbers.divide(terms, total)
        if factors is not None:
            terms, weights = numbers.multiply(terms, factors), numbers.multiply(weights, factors)
        last = numbers.divide(self.mixed(terms[..., None, :], values), total)
        return weights, hull(self.mixed(weights[..., None, :], values), last)

    def sparsemax(self, scores: Array) -> Array:
        """max(z − τ, 0), where τ increases with every score.

        If each trial threshold errs by δ, a key that is wrongly kept or dropped is within δ of
        one. So the last is within (2n + 1)·δ of τ. All scores that count are within 2 of the top.
        """
        numbers, length = self._numbers, scores.shape[-1]
        shifted = numbers.subtract(scores, numbers.largest(scores))
        lower, upper = -shifted.real, np.minimum(shifted.imag, 0)
        self._grid.require(np.array(2 * length * self._normalising(length)))
        error = (2 * length + 2) * (2 * (self._normalising(length) - 1) + 4 * self._grid.least)
        below, above = _threshold(upper) - lower + error, upper - _threshold(lower) + error
        return numbers.relu(self._grid.outward(below, above))


def _threshold(scores: Array) -> Array:
    sums = np.cumsum(-np.sort(-scores, axis=-1), axis=-1)
    top: Array = ((sums - 1) / np.arange(1, scores.shape[-1] + 1)).max(axis=-1, keepdims=True)
    return top
