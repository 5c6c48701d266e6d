"""One attention head. Arrays are indexed by input, then row, then neighbour or coordinate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from exactformer.arithmetic.base import EQUAL, LESS, UNORDERED, Arithmetic, Array, Indices, Mask
from exactformer.arithmetic.real import Real
from exactformer.engine.linear import Algebra, require_room
from exactformer.engine.rowwise import rotate
from exactformer.model.layers import Attention, Head
from exactformer.model.patterns import Pattern, rows_read

EDGES_PER_BLOCK = 1 << 16
"""A block holds a copy of a key and a value for each of its edges."""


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


@dataclass(frozen=True)
class Block:
    """What a head did in some rows that each read equally many rows."""

    rows: Indices
    reads: Indices
    """A line of neighbours for each of `rows`, or one line that they all share."""
    scores: Array
    ranking: Ranking
    attended: Mask
    """The neighbours that a hardmax takes; under softmax, those with the top score."""
    weights: Array | None
    """Softmax weights. Those of a hardmax follow from `attended`."""


@dataclass(frozen=True)
class HeadTrace:
    queries: Array
    keys: Array
    values: Array
    blocks: list[Block]
    results: Array
    """The weighted sums of values, before the output matrix."""
    undecided: Mask
    """The inputs on which some hardmax could not be decided."""


def attend(
    algebra: Algebra,
    layer: Attention,
    head: Head,
    state: Array,
    rows: Indices,
    query_bias: Array | None,
) -> HeadTrace:
    """Run the head for the queries of `rows`."""
    queries = algebra.affine(state[:, rows], head.query, query_bias)
    keys, values = algebra.affine(state, head.key), algebra.affine(state, head.value)
    if layer.rotary:
        queries = rotate(algebra, layer, queries, rows)
        keys = rotate(algebra, layer, keys, np.arange(state.shape[1]))
    results = algebra.zeros(len(state), len(rows), head.value.outputs)
    undecided = np.zeros(len(state), dtype=bool)
    blocks = []
    for places, reads in _neighbourhoods(layer.pattern, rows.tolist(), state.shape[1]):
        scores = algebra.scores(queries[:, places, None], keys[:, reads], layer.scale)
        ranking = rank(algebra.arithmetic, scores)
        candidates = np.broadcast_to(values[:, reads], (*scores.shape, values.shape[-1]))
        if layer.scoring == "softmax":
            attended = ranking.best
            weights, result = _softmax(algebra, scores, ranking, candidates)
        else:
            attended, weights = _break_ties(ranking.best, layer.scoring), None
            result = _average(algebra, attended, candidates)
            undecided |= ranking.unknown.any(axis=-1)
        results[:, places] = np.where(ranking.nan[..., None], ranking.top, result)
        blocks.append(Block(rows[places], reads, scores, ranking, attended, weights))
    return HeadTrace(queries, keys, values, blocks, results, undecided)


def _neighbourhoods(
    pattern: Pattern, rows: Sequence[int], length: int
) -> Iterator[tuple[Indices, Indices]]:
    """Places in `rows` and what they read, grouped by degree. A row that reads nothing is left out.

    So the work is in proportion to the edges, and no mask ever enters the arithmetic.
    """
    if pattern == "full":
        require_room(len(rows) * length, "scores")
        yield np.arange(len(rows)), np.arange(length)[None]
        return
    reads = [rows_read(pattern, row, length) for row in rows]
    require_room(sum(map(len, reads)), "scores")
    by_degree = defaultdict(list)
    for place, neighbours in enumerate(reads):
        if neighbours:
            by_degree[len(neighbours)].append(place)
    for degree, alike in by_degree.items():
        step = max(1, EDGES_PER_BLOCK // degree)
        for places in (alike[start : start + step] for start in range(0, len(alike), step)):
            yield np.array(places), np.array([reads[place] for place in places])


def _break_ties(best: Mask, scoring: str) -> Mask:
    if scoring == "average-hardmax":
        return best
    places = np.arange(best.shape[-1])
    if scoring == "leftmost-hardmax":
        chosen = best.argmax(axis=-1)
    else:
        chosen = places[-1] - best[..., ::-1].argmax(axis=-1)
    attended: Mask = best & (places == chosen[..., None])
    return attended


def _average(algebra: Algebra, attended: Mask, values: Array) -> Array:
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


def _softmax(
    algebra: Algebra, scores: Array, ranking: Ranking, values: Array
) -> tuple[Array, Array]:
    # Over the reals any shift gives the same weights, so an unsure maximum does no harm.
    arithmetic = algebra.arithmetic
    powers = arithmetic.exp(arithmetic.subtract(scores, ranking.top))
    denominator = algebra.total(powers)
    weights = arithmetic.divide(powers, denominator)
    if arithmetic.divides_last:
        return weights, arithmetic.divide(algebra.mix(powers, values), denominator)
    if arithmetic.kind != "real":
        return weights, algebra.mix(weights, values)
    # The true weights sum to 1, so equal values average to themselves. No ball would show that.
    constant = (arithmetic.compare(values, values[..., :1, :]) == EQUAL).all(axis=-2)
    return weights, np.where(constant, values[..., 0, :], algebra.mix(weights, values))
