"""One attention head. Arrays are indexed by input, then row, then neighbour or coordinate."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from exactformer.arithmetic.base import UNKNOWN, Array, Indices, Mask, Orders
from exactformer.engine.kernels.base import Edges, Kernels
from exactformer.engine.linear import Algebra, require_room
from exactformer.engine.rowwise import activate, capped, feature_map, rotate
from exactformer.engine.sequence import on_edges, project
from exactformer.engine.weighting import (
    Ranking,
    break_ties,
    divided_last,
    hardmax,
    multiplied,
    rank,
    rank_by_sign,
    softmax,
    sparsemax,
    weighted,
)
from exactformer.fast_paths import take
from exactformer.model.features import Understood
from exactformer.model.layers import HARDMAXES
from exactformer.model.patterns import Pattern, rows_read
from exactformer.model.programs import Attend
from exactformer.reals.real import Real, value_at
from exactformer.reals.syntax import Formula

EDGES_PER_BLOCK = 1 << 16
"""A block holds a copy of a key and a value for each of its edges."""
BY_SIGN = Understood(
    Attend="query key value scale scale=formula pattern "
    "pattern=full|causal|strictly-causal|anticausal|strictly-anticausal "
    "scoring=average-hardmax|leftmost-hardmax|rightmost-hardmax",
    Linear="x map",
    Given="index",
    Affine="weight bias",
    Window="before after",
)
"""A head of size 1 whose choice depends only on its query's sign and the order of its keys."""
BY_ENTRY = {"kernel": "identity", "sigmoid": "sigmoid", "relu": "relu"}
"""The scorings under which a weight is a function of its own score."""


@dataclass(frozen=True)
class Block:
    """What a head did in some rows that each read equally many rows."""

    rows: Indices
    reads: Indices
    """A line of neighbours for each of `rows`, or one line that they all share."""
    scores: Array
    slopes: Array | None
    """If the head was ranked by sign, `scores` are just the keys, and these multiply them."""
    rank: Callable[[], Ranking]
    scoring: str
    weights: Array | None
    """None for a hardmax without a multiplier, whose weights follow from `attended`."""

    @property
    def ranking(self) -> Ranking:
        return self.rank()

    @property
    def attended(self) -> Mask:
        """The neighbours that a hardmax takes; otherwise, those with the top score."""
        best = self.ranking.best
        return break_ties(best, self.scoring) if self.scoring in HARDMAXES else best


@dataclass(frozen=True)
class HeadTrace:
    queries: Array
    keys: Array
    values: Array
    readable: range
    """The rows of `keys` and `values`. The prefix has negative rows, and a projection its own."""
    blocks: list[Block]
    results: Array
    """The weighted sums of values, before the output matrix."""
    undecided: Mask
    """The inputs on which some hardmax or sparsemax could not be decided."""
    rows: Indices | None = None
    """Those of `results`, if they are not the rows of the layer's state."""


def attend(
    algebra: Algebra,
    head: Attend,
    queries: Array,
    keys: Array,
    values: Array,
    rows: Indices,
    length: int,
) -> HeadTrace:
    """The `queries` are those of `rows`. After `length` keys and values come the prefix's."""
    prefix = keys.shape[1] - length
    scale = value_at(head.scale, n=length) if isinstance(head.scale, Formula) else head.scale
    if head.rotary:
        queries = rotate(algebra, head, queries, rows)
        keys = rotate(algebra, head, keys, np.r_[:length, -prefix:0])
    if head.key_projection and head.value_projection:
        keys = project(algebra, head.key_projection, keys)
        values = project(algebra, head.value_projection, values)
    asking, offered = (
        feature_map(algebra, head.features, x) if head.features else x for x in (queries, keys)
    )
    readable = range(-prefix, keys.shape[1] - prefix)
    results = algebra.zeros(len(keys), len(rows), values.shape[-1])
    undecided = np.zeros(len(keys), dtype=bool)
    blocks, parts, inner = [], [], algebra.inner
    signed = None if prefix else _signed(algebra, head, scale, queries)
    for places, reads in _neighbourhoods(head.pattern, rows.tolist(), readable):
        where = rows[places], reads, length, readable
        held_in = algebra if algebra.covers_every_order else inner  # A kernel is given tensors.
        bias = on_edges(held_in, "score_bias", head.score_bias, *where)
        factors = on_edges(held_in, "multiplier", head.multiplier, *where)
        vectors = asking[:, places, None], algebra.read(offered, reads), algebra.read(values, reads)
        edges, slopes = Edges(head, scale, places, reads, *vectors, bias, factors), None
        if isinstance(algebra, Kernels):
            scores, weights, result = algebra.attended(edges)
            ranked = cache(partial(rank, inner.arithmetic, scores))
            parts.append(edges)
        else:
            if signed:
                slopes, signs = (each[:, places] for each in signed)
                ranked = cache(partial(rank_by_sign, algebra, signs, edges.keys[..., 0]))
                scores = np.broadcast_to(edges.keys[..., 0], ranked().best.shape)
            else:
                scores = scores_of(algebra, edges)
                ranked = cache(partial(rank, inner.arithmetic, scores))
            if not algebra.arithmetic.puts_off_comparing:
                ranked()
            weights, result, unsure = weighted_sums(algebra, edges, scores, ranked)
            undecided |= unsure
        results[:, places] = result
        blocks.append(Block(rows[places], reads, scores, slopes, ranked, head.scoring, weights))
    if isinstance(algebra, Kernels) and parts:
        results = algebra.unmasked(parts, asking, offered, values, results)
    return HeadTrace(queries, keys, values, readable, blocks, results, undecided)


def scores_of(algebra: Algebra, edges: Edges) -> Array:
    inner, cap = algebra.inner, edges.head.softcap
    scores = algebra.head_scores(edges.queries, edges.keys, edges.scale)
    scores = scores if cap is None else capped(inner, scores, cap)
    return scores if edges.bias is None else inner.arithmetic.add(scores, edges.bias)


def weighted_sums(
    algebra: Algebra, edges: Edges, scores: Array, ranked: Callable[[], Ranking]
) -> tuple[Array | None, Array, Mask | bool]:
    """The weights, the sums, and the inputs on which a hardmax or sparsemax is undecided."""
    inner, scoring, factors = algebra.inner, edges.head.scoring, edges.factors
    values = algebra.arithmetic.to_inner(edges.values)
    values = np.broadcast_to(values, (*scores.shape, values.shape[-1]))
    undecided: Mask | bool = False
    match scoring:
        case "average-hardmax" | "leftmost-hardmax" | "rightmost-hardmax":
            weights, result = hardmax(inner, break_ties(ranked().best, scoring), values, factors)
            undecided = np.asarray(ranked().unknown.any(axis=-1))
        case "softmax":
            weights, result = softmax(inner, scores, ranked(), values, factors)
        case "sparsemax":
            weights, unsure = sparsemax(inner, scores, ranked())
            weights, result = weighted(inner, weights, values, factors)
            undecided = np.asarray(unsure.any(axis=-1))
        case "normalised-kernel":
            weights, result = divided_last(inner, scores, values, factors)
        case _:
            weights = multiplied(inner, activate(inner, BY_ENTRY[scoring], scores)[0], factors)
            result = inner.mix(weights, values)
    if not algebra.arithmetic.encloses_reals and ranked().nan.any():
        result = np.where(ranked().nan[..., None], ranked().top, result)
    return weights, algebra.arithmetic.from_inner(result), undecided


def _signed(
    algebra: Algebra, head: Attend, scale: Real, queries: Array
) -> tuple[Array, Orders] | None:
    """scale · query and its sign, if that sign and the keys' order settle the head's choice."""
    if algebra.by_sign and queries.shape[-1] == 1 and BY_SIGN.covers(head):
        slopes = algebra.scaled(queries, scale)
        signs = algebra.arithmetic.compare(slopes, algebra.zero)
        if not (signs == UNKNOWN).any():
            take("query-sign")
            return slopes, signs
    return None


def _neighbourhoods(
    pattern: Pattern, rows: Sequence[int], readable: range
) -> Iterator[tuple[Indices, Indices]]:
    """Places in `rows` and what they read, grouped by degree. A row that reads nothing is left out.

    So the work is in proportion to the edges, and no mask ever enters the arithmetic.
    """
    if pattern == "full":
        require_room(len(rows) * len(readable), "scores")
        yield np.arange(len(rows)), np.arange(readable.start, readable.stop)[None]
        return
    prefix = range(readable.start, 0)
    reads = [rows_read(pattern, row, readable.stop) for row in rows]
    require_room(sum(map(len, reads)) + len(rows) * len(prefix), "scores")
    reads = [(*prefix, *neighbours) for neighbours in reads] if prefix else reads
    by_degree = defaultdict(list)
    for place, neighbours in enumerate(reads):
        if neighbours:
            by_degree[len(neighbours)].append(place)
    for degree, alike in by_degree.items():
        step = max(1, EDGES_PER_BLOCK // degree)
        for places in (alike[start : start + step] for start in range(0, len(alike), step)):
            yield np.array(places), np.array([reads[place] for place in places])
