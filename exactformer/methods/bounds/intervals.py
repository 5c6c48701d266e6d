"""The range of each coordinate of a head's result, in many cells that fix the same columns.

Cells of one class have the same free terms, whose longest paths are found once for them all.
"""

from typing import NamedTuple

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.methods.bounds.averages import Averages, Terms, weights_between
from exactformer.methods.bounds.numbers import Numbers, is_finite
from exactformer.methods.bounds.trellis import FREE, Paths, Trellis, alike, in_parts


class _FreePart(NamedTuple):
    """Each by cell. A weight is e^(score − shift)."""

    shift: Array
    least_weight: Array
    most_weight: Array
    lowest_average: Array
    highest_average: Array


class Intervals:
    def __init__(self, numbers: Numbers, trellis: Trellis, cells: Indices) -> None:
        self._numbers, self._trellis, self._cells = numbers, trellis, cells
        self._examples, self._classes = alike(trellis, cells)

    def of(self, head: Terms) -> tuple[Array, Array]:
        """The lower and the upper ends, by coordinate and then by cell."""
        is_free = self._cells[0, head.columns] == FREE
        free = self._free_part(head.only(is_free)) if is_free.any() else None
        if free and is_free.all():
            return free.lowest_average.T, free.highest_average.T
        ends = self._numbers.ends(self._corners(head.only(~is_free), free))
        low, high = (x.reshape(-1, *x.shape[-2:]) for x in ends)
        is_sound = (is_finite(low) & is_finite(high)).all(axis=0)
        return low.min(axis=0).T, np.where(is_sound, high.max(axis=0), np.inf).T

    def _free_part(self, terms: Terms) -> _FreePart:
        low, high = (np.moveaxis(x, -1, 0) for x in self._numbers.ends(terms.values))
        both_ways = np.concatenate([-low, high])[None]
        cost = both_ways.shape[1] * sum(len(column.edges) for column in self._trellis)
        parts = []
        for cells in in_parts(self._examples, cost):
            averages = Averages(self._numbers, Paths.of_cells(self._trellis, cells), terms)
            negated, highest = np.split(averages.at_most(both_ways)[0], 2, axis=1)
            parts.append((averages.shift, averages.least, averages.most, -negated, highest))
        return _FreePart(*(np.concatenate(x)[self._classes] for x in zip(*parts, strict=True)))

    def _corners(self, fixed: Terms, free: _FreePart | None) -> Array:
        """The result is monotone in the free terms' total weight and in their average. These are
        its balls at the ends of both."""
        numbers, algebra = self._numbers, self._numbers.algebra
        arithmetic = algebra.arithmetic
        placed = zip(fixed.columns, fixed.tokens, strict=True)
        tokens = np.stack([by_edge[self._cells[:, column]] for column, by_edge in placed], axis=1)
        own = np.arange(len(fixed.columns)), tokens
        low, high = (x[own] for x in numbers.ends(fixed.scores))
        shift = high.max(axis=1, keepdims=True)
        shift = np.maximum(shift, free.shift) if free else shift
        weights = numbers.balls(*numbers.around(*weights_between(numbers, low, high, shift)))
        total = algebra.total(weights)
        sums = algebra.total(arithmetic.multiply(weights[..., None], fixed.values[own]).mT)[..., 0]
        if free:
            scales = numbers.balls(
                np.array(weights_between(numbers, free.shift, free.shift, shift))
            )
            masses = numbers.balls(np.array([free.least_weight, free.most_weight]))
            masses = arithmetic.multiply(masses, scales)[:, None]
            averages = numbers.balls(np.array([free.lowest_average, free.highest_average]))
            sums = arithmetic.add(sums, arithmetic.multiply(masses, averages))
            total = arithmetic.add(total, masses)
        return arithmetic.divide(sums, total)
