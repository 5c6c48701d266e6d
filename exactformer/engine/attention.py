"""One attention head. Arrays are indexed by input, then row, then neighbour or coordinate."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.engine.linear import Algebra, require_room
from exactformer.engine.rowwise import rotate
from exactformer.engine.weighting import (
    Ranking,
    average,
    break_ties,
    convex_mix,
    rank,
    softmax,
    sparsemax,
)
from exactformer.model.layers import Attention, Head
from exactformer.model.patterns import Pattern, rows_read

EDGES_PER_BLOCK = 1 << 16
"""A block holds a copy of a key and a value for each of its edges."""


@dataclass(frozen=True)
class Block:
    """What a head did in some rows that each read equally many rows."""

    rows: Indices
    reads: Indices
    """A line of neighbours for each of `rows`, or one line that they all share."""
    scores: Array
    ranking: Ranking
    attended: Mask
    """The neighbours that a hardmax takes; otherwise, those with the top score."""
    weights: Array | None
    """None for a hardmax, whose weights follow from `attended`."""


@dataclass(frozen=True)
class HeadTrace:
    queries: Array
    keys: Array
    values: Array
    blocks: list[Block]
    results: Array
    """The weighted sums of values, before the output matrix."""
    undecided: Mask
    """The inputs on which some hardmax or sparsemax could not be decided."""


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
            weights, result = softmax(algebra, scores, ranking, candidates)
        elif layer.scoring == "sparsemax":
            attended, (weights, unsure) = ranking.best, sparsemax(algebra, scores, ranking)
            result = convex_mix(algebra, weights, candidates)
            undecided |= unsure.any(axis=-1)
        else:
            attended, weights = break_ties(ranking.best, layer.scoring), None
            result = average(algebra, attended, candidates)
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
