"""From scores to weights, and from weights to a weighted sum of values.

Arrays are indexed by input, then row, then neighbour, and values then by coordinate.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactformer.arithmetic.base import (
    EQUAL,
    LESS,
    UNKNOWN,
    UNORDERED,
    Arithmetic,
    Array,
    Indices,
    Mask,
    Orders,
)
from exactformer.engine.linear import Algebra
from exactformer.reals.real import MINUS_ONE, Real


@dataclass(frozen=True)
class Ranking:
    """Who is largest along the last axis."""

    top: Array
    best: Mask
    """The entries that are known to equal the top."""
    unknown: Mask
    """Where the precision does not suffice to rank the entries."""
    nan: Mask


def rank(arithmetic: Arithmetic, x: Array) -> Ranking:
    top = arithmetic.largest(x)
    order = arithmetic.compare(x, top)
    best = order == EQUAL
    nan = (order == UNORDERED).any(axis=-1)
    unknown = ~nan & ~(best | (order == LESS)).all(axis=-1)
    if unknown.any():  # The top is one of the entries, so if only one is not below it, that is it.
        alone = unknown & (np.count_nonzero(order != LESS, axis=-1) == 1)
        best, unknown = best | (alone[..., None] & (order != LESS)), unknown & ~alone
    return Ranking(top, best, unknown, nan)


def rank_by_sign(algebra: Algebra, signs: Orders, keys: Array) -> Ranking:
    """Who has the largest s · key, given only the sign of s. The top is that of sign · key."""
    negated = algebra.arithmetic.subtract(algebra.zero, keys)
    if keys.shape[1] == signs.shape[1]:
        oriented = np.where(signs > 0, keys, np.where(signs < 0, negated, algebra.zero))
        return rank(algebra.arithmetic, oriented)
    # All rows read the same keys, so that there are only three rankings.
    lines = np.concatenate(np.broadcast_arrays(negated, algebra.zero, keys), axis=1)
    own = np.arange(len(keys))[:, None], signs[..., 0] + 1
    return Ranking(*(each[own] for each in vars(rank(algebra.arithmetic, lines)).values()))


def first_place(mask: Mask) -> Indices:
    """Where the first True is along the last axis. With none, it is some place there."""
    length = mask.shape[-1]  # argmax() would do, but is slow on many short lines.
    countdown = np.arange(length - 1, -1, -1, dtype=np.min_scalar_type(length))
    places: Indices = (length - 1 - (mask * countdown).max(axis=-1)).astype(np.intp)
    return places


def last_place(mask: Mask) -> Indices:
    places: Indices = mask.shape[-1] - 1 - first_place(mask[..., ::-1])
    return places


def break_ties(best: Mask, scoring: str) -> Mask:
    if scoring == "average-hardmax":
        return best
    chosen = first_place(best) if scoring == "leftmost-hardmax" else last_place(best)
    attended = np.equal(np.arange(best.shape[-1]), chosen[..., None], out=np.empty_like(best))
    attended &= best
    return attended


def hardmax(
    algebra: Algebra, attended: Mask, values: Array, factors: Array | None
) -> tuple[Array | None, Array]:
    if factors is None:
        return None, _average(algebra, attended, values)
    return weighted(algebra, _shares(algebra, attended), values, factors)


def _shares(algebra: Algebra, attended: Mask) -> Array:
    sizes, which = np.unique(attended.sum(axis=-1), return_inverse=True)
    each = algebra.arithmetic.array([Real(Fraction(1, k or 1)) for k in sizes.tolist()])
    return np.where(attended, each[which.reshape(*attended.shape[:-1], 1)], algebra.zero)


def _average(algebra: Algebra, attended: Mask, values: Array) -> Array:
    """Weight 1/k on each of the k attended values. For k = 1 that is the value itself."""
    arithmetic = algebra.arithmetic
    first = first_place(attended)[..., None, None]
    result = np.take_along_axis(values, first, axis=-2)[..., 0, :]
    result = arithmetic.narrow(arithmetic.widen(result))  # The accumulator may lack its range.
    if (tied := attended.sum(axis=-1) > 1).any():
        result[tied] = algebra.mix(_shares(algebra, attended[tied]), values[tied], attended[tied])
    return result


def softmax(
    algebra: Algebra, scores: Array, ranking: Ranking, values: Array, factors: Array | None
) -> tuple[Array, Array]:
    """The weights times any `factors`, and the weighted sums."""

    def compute(
        numbers: Arithmetic, shifted: Array, values: Array, *given: Array
    ) -> tuple[Array, Array]:
        own = algebra if numbers is algebra.arithmetic else Algebra(numbers)
        powers, factors = numbers.exp(shifted), given[0] if given else None
        if numbers.divides_last:
            return divided_last(own, powers, values, factors)
        return weighted(own, numbers.divide(powers, own.total(powers)), values, factors)

    # Over the reals any shift gives the same weights, so an unsure maximum does no harm.
    shifted = algebra.arithmetic.subtract(scores, ranking.top)
    return algebra.arithmetic.locally(
        compute, shifted, values, *([] if factors is None else [factors])
    )


def divided_last(
    algebra: Algebra, terms: Array, values: Array, factors: Array | None
) -> tuple[Array, Array]:
    """Weights in proportion to positive terms. The sums of values are divided by their total."""
    divide, total = algebra.arithmetic.divide, algebra.total(terms)
    terms = multiplied(algebra, terms, factors)
    return divide(terms, total), divide(algebra.mix(terms, values), total)


def weighted(
    algebra: Algebra, weights: Array, values: Array, factors: Array | None
) -> tuple[Array, Array]:
    """For weights whose true values sum to 1 until they are multiplied by the factors."""
    if factors is None:
        return weights, _convex_mix(algebra, weights, values)
    weights = multiplied(algebra, weights, factors)
    return weights, algebra.mix(weights, values)


def multiplied(algebra: Algebra, weights: Array, factors: Array | None) -> Array:
    if factors is None:
        return weights
    kept = algebra.counts(weights) & algebra.counts(factors)
    return np.where(kept, algebra.arithmetic.multiply(weights, factors), algebra.zero)


def sparsemax(algebra: Algebra, scores: Array, ranking: Ranking) -> tuple[Array, Mask]:
    """The nearest weights that sum to 1, and the rows in which they could not be decided.

    They are max(z − τ, 0). For any set S, (Σ_S z − 1)/|S| is at most τ, so a score below that has
    no weight and leaves S. Once none leaves, the bound is τ. The top score alone gives the first.
    """
    arithmetic = algebra.arithmetic
    shifted, minus_one = arithmetic.subtract(scores, ranking.top), arithmetic.array([MINUS_ONE])
    kept = arithmetic.compare(shifted, minus_one) != LESS
    while True:
        sizes, which = np.unique(kept.sum(axis=-1), return_inverse=True)
        size = arithmetic.array(list(map(Real, sizes.tolist())))[which.reshape(ranking.top.shape)]
        total = algebra.total(np.where(kept, shifted, algebra.zero))
        threshold = arithmetic.divide(arithmetic.add(total, minus_one), size)
        remaining = np.where(kept, shifted, threshold)
        order = arithmetic.compare(remaining, threshold)
        if not (order == LESS).any():
            weights = np.where(kept, arithmetic.subtract(remaining, threshold), algebra.zero)
            return weights, (kept & (order == UNKNOWN)).any(axis=-1)
        kept &= order != LESS


def _convex_mix(algebra: Algebra, weights: Array, values: Array) -> Array:
    mixed = algebra.mix(weights, values)
    if not (algebra.arithmetic.encloses_reals and algebra.sees_ties):
        return mixed
    # Equal values then average to themselves. No ball would show that.
    constant = (algebra.arithmetic.compare(values, values[..., :1, :]) == EQUAL).all(axis=-2)
    return np.where(constant, values[..., 0, :], mixed)
