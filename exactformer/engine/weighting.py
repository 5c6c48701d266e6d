"""From scores to weights, and from weights to a weighted sum of values.

Arrays are indexed by input, then row, then neighbour, and values then by coordinate.
"""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactformer.arithmetic.base import EQUAL, LESS, UNKNOWN, UNORDERED, Arithmetic, Array, Mask
from exactformer.arithmetic.real import MINUS_ONE, Real
from exactformer.engine.linear import Algebra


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
    return Ranking(top, best, ~nan & ~(best | (order == LESS)).all(axis=-1), nan)


def break_ties(best: Mask, scoring: str) -> Mask:
    if scoring == "average-hardmax":
        return best
    places = np.arange(best.shape[-1])
    if scoring == "leftmost-hardmax":
        chosen = best.argmax(axis=-1)
    else:
        chosen = places[-1] - best[..., ::-1].argmax(axis=-1)
    attended: Mask = best & (places == chosen[..., None])
    return attended


def average(algebra: Algebra, attended: Mask, values: Array) -> Array:
    """Weight 1/k on each of the k attended values. For k = 1 that is the value itself."""
    arithmetic = algebra.arithmetic
    first = attended.argmax(axis=-1)[..., None, None]
    result = np.take_along_axis(values, first, axis=-2)[..., 0, :]
    result = arithmetic.narrow(arithmetic.widen(result))  # The accumulator may lack its range.
    counts = attended.sum(axis=-1)
    if (tied := counts > 1).any():
        sizes, which = np.unique(counts[tied], return_inverse=True)
        shares = arithmetic.array([Real(Fraction(1, k)) for k in sizes.tolist()])
        used = attended[tied]
        weights = np.broadcast_to(shares[which, None], used.shape)
        result[tied] = algebra.mix(weights, values[tied], used)
    return result


def softmax(
    algebra: Algebra, scores: Array, ranking: Ranking, values: Array
) -> tuple[Array, Array]:
    """The weights, and the weighted sums."""
    # Over the reals any shift gives the same weights, so an unsure maximum does no harm.
    arithmetic = algebra.arithmetic
    powers = arithmetic.exp(arithmetic.subtract(scores, ranking.top))
    denominator = algebra.total(powers)
    weights = arithmetic.divide(powers, denominator)
    if arithmetic.divides_last:
        return weights, arithmetic.divide(algebra.mix(powers, values), denominator)
    return weights, convex_mix(algebra, weights, values)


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


def convex_mix(algebra: Algebra, weights: Array, values: Array) -> Array:
    """The weighted sums, for weights whose true values sum to 1."""
    mixed = algebra.mix(weights, values)
    if algebra.arithmetic.kind != "real":
        return mixed
    # Equal values then average to themselves. No ball would show that.
    constant = (algebra.arithmetic.compare(values, values[..., :1, :]) == EQUAL).all(axis=-2)
    return np.where(constant, values[..., 0, :], mixed)
