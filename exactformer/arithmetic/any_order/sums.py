"""Sums in any order and grouping (Higham, Accuracy and Stability of Numerical Algorithms, ch. 4).

No partial sum exceeds the sum of the positive terms, or that of the negative ones, but for the
errors so far. Adding an exact zero is exact. And if all terms are multiples of the last place of
that bound, then so is every partial sum, and nothing is rounded in any order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exactformer.arithmetic.any_order.elementwise import AnyOrder, last_place
from exactformer.arithmetic.any_order.intervals import (
    CARRIER_ERROR,
    Grid,
    binade,
    is_point,
    magnitude,
    middle,
)
from exactformer.arithmetic.base import Array, Mask

_MANY_PRODUCTS = 512
"""From so many for each input, a matrix product beats a loop over the batch."""
_EXACT_IN_CARRIER = 2.0**50
_NOT_A_POINT = 2.0**-60
"""An interval counts as a number whose last place is this share of it, and so is never exact."""


def dot(x: Array, y: Array) -> Array:
    """Along the last axis."""
    is_matrix = x.ndim == y.ndim == 4 and x.shape[2] == y.shape[1] == 1
    if is_matrix and x.shape[1] * y[0].size >= _MANY_PRODUCTS:
        return np.asarray(np.ascontiguousarray(x[:, :, 0]) @ np.ascontiguousarray(y[:, 0]).mT)
    return np.asarray(np.einsum("...k,...k->...", x, y))


class Factors:
    """One side of a product, in the parts from which its bounds are made."""

    def __init__(self, x: Array, *, may_be_exact: bool = True) -> None:
        self._may_be_exact = may_be_exact
        self.intervals, self.magnitude = x, magnitude(x)
        self.middle = middle(x)
        self.size, self.present = np.abs(self.middle), np.sign(self.magnitude)

    @cached_property
    def has_points(self) -> bool:
        return self._may_be_exact and bool(((self.size == self.magnitude) & (self.size > 0)).any())

    @cached_property
    def fineness(self) -> Array:
        return _fineness(self.intervals)

    @cached_property
    def finest(self) -> Array:
        finest: Array = self.fineness.max(axis=-1, keepdims=True, initial=0)
        return finest


@dataclass(frozen=True)
class Terms:
    """What the bounds need to know of the terms of a sum."""

    below: Array
    above: Array
    """The interval of their exact sum."""
    total_size: Array
    """Bounds the sum of their magnitudes."""
    reach: Array
    """Bounds each exact partial sum."""
    count: Array
    """Of those that may not be zero."""
    fineness: Array | None
    """Each term is a multiple of 1 over this. None if no such number is known."""

    @staticmethod
    def single(x: Array, *, may_be_exact: bool = True) -> "Terms":
        size, fineness = magnitude(x), _fineness(x) if may_be_exact else None
        return Terms(x.real, x.imag, size, size, np.sign(size), fineness)

    @staticmethod
    def along(x: Array) -> "Terms":
        """The last axis, which is kept with length 1."""
        ones = Factors(np.full((1, x.shape[-1]), complex(-1, 1)))
        return Terms.products(Factors(x), ones, lambda a, b: a @ b.T)

    @staticmethod
    def products(x: Factors, y: Factors, dot: Callable[[Array, Array], Array] = dot) -> "Terms":
        centre, size = dot(x.middle, y.middle), dot(x.size, y.size)
        total_size, count = dot(x.magnitude, y.magnitude), dot(x.present, y.present)
        radius = total_size - size
        reach = (size + np.abs(centre)) * 0.5 + radius
        carried = (count + 1) * reach * CARRIER_ERROR
        fineness = None
        if y.has_points and x.has_points:
            # The finest product is a power of 2, and at most the sum of them all.
            fineness = np.minimum(binade(dot(x.fineness, y.fineness)), dot(x.finest, y.finest))
            carried *= fineness * total_size > _EXACT_IN_CARRIER
        radius += carried
        return Terms(radius - centre, radius + centre, total_size, reach + carried, count, fineness)

    def __add__(self, other: "Terms") -> "Terms":
        return Terms(
            self.below + other.below,
            self.above + other.above,
            self.total_size + other.total_size,
            self.reach + other.reach,
            self.count + other.count,
            None
            if self.is_inexact or other.is_inexact
            else np.maximum(self._finest, other._finest),
        )

    @cached_property
    def is_inexact(self) -> bool:
        """Whether no sum that has these terms can be shown exact."""
        return self.fineness is None and bool(self.count.all())

    @property
    def _finest(self) -> Array:
        return np.where(self.count > 0, np.inf, 0) if self.fineness is None else self.fineness

    def may_round(self, grid: Grid) -> Mask | bool:
        """Whether some partial sum may be neither a normal number of the grid, nor zero."""
        if self.fineness is None:
            return True
        is_long = self.reach >= 2.0**grid.bits / np.maximum(self.fineness, 1 / grid.largest)
        return is_long | (self.fineness > 1 / grid.least)

    def error(self, grid: Grid) -> Array:
        """Of the products and additions. A lone term is only rounded, which is no error here.

        The products err by a unit of `total_size` in all, and that is at most twice the reach.
        """
        most = int(self.count.max(initial=0)) + 1
        error: Array = (self.count + 1) * (self.reach * (grid.growth(most) / most) + 2 * grid.least)
        error *= (self.count > 1) & self.may_round(grid)
        grid.require(self.reach + error)
        return error


def products(numbers: AnyOrder, x: Array, y: Array) -> Terms:
    """Of a matrix product, along the last axis."""
    return Terms.products(Factors(numbers.widen(x)), Factors(numbers.widen(y)))


def summed(
    numbers: AnyOrder,
    parts: Sequence[Terms],
    others: Sequence[Array] = (),
    slack: Array | float = 0,
) -> Array:
    whole, error = joined(numbers, parts, others)
    return numbers.grid.outward(whole.below, whole.above, error + slack)


def joined(
    numbers: AnyOrder, parts: Sequence[Terms], others: Sequence[Array]
) -> tuple[Terms, Array]:
    """All the terms of the parts and of some single numbers, and the error of their sum.

    They may be summed as one in the accumulator. Or any part, and any sum of parts, may be rounded
    to the format first, as a product is before its bias.
    """
    may_be_exact = not any(part.is_inexact for part in parts)
    parts = [*parts, *(Terms.single(x, may_be_exact=may_be_exact) for x in others if x.any())]
    whole = sum(parts[1:], parts[0])
    error = whole.error(numbers.sums)
    if len(parts) > 1 and numbers.grid != numbers.sums:
        sizes = sum(np.maximum(x.below, x.above) for x in parts) + error
        numbers.grid.require(sizes)
        more = sum(np.sign(x.count) for x in parts) - 1
        each = numbers.grid.growth(len(parts)) / len(parts)
        rounds = (more > 0) & whole.may_round(numbers.grid)
        error = error + rounds * more * (each * sizes + 3 * numbers.grid.least)
    return whole, error


def _fineness(x: Array) -> Array:
    place = np.where(is_point(x), last_place(x.imag), magnitude(x) * _NOT_A_POINT)
    fineness: Array = np.divide(1, place, out=np.zeros_like(place), where=place > 0)
    return fineness
