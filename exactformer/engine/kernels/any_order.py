"""A pass on intervals that hold the results of any kernel."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.any_order.activations import activated
from exactformer.arithmetic.any_order.elementwise import AnyOrder
from exactformer.arithmetic.any_order.heads import Heads
from exactformer.arithmetic.any_order.intervals import hull, interval, magnitude
from exactformer.arithmetic.any_order.norms import BoundedNorm
from exactformer.arithmetic.any_order.sums import Terms, products, summed
from exactformer.arithmetic.base import Array, Mask
from exactformer.engine.attention import BY_ENTRY
from exactformer.engine.kernels.base import Edges, Kernels
from exactformer.engine.kernels.matrices import Matrix
from exactformer.engine.rowwise import capped
from exactformer.engine.weighting import break_ties, rank
from exactformer.model.activations import Activation
from exactformer.model.layers import HARDMAXES, Affine
from exactformer.reals.real import ONE, Real

_MATRICES: WeakKeyDictionary[AnyOrder, WeakKeyDictionary[Affine, Matrix]] = WeakKeyDictionary()


class AnyOrderAlgebra(Kernels):
    sees_ties = False
    sums_at_once = True
    covers_every_order = True

    def __init__(self, numbers: AnyOrder) -> None:
        super().__init__(numbers, order="F")
        self.numbers, self.heads = numbers, Heads(numbers)
        self.lift = 1.0
        """The largest of a graph's softmaxes so far. Their weighted sums are steps of their own."""
        self._matrices = _MATRICES.setdefault(numbers, WeakKeyDictionary())

    def floats(self, values: Array) -> Array:
        values = values.astype(np.float64)
        return self.numbers.grid.outward(-values, values)

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        matrix = self.matrix_of(mapping)
        biases = [matrix.bias if bias is None else bias]
        return summed(self.numbers, [matrix.times(x, self.numbers)], biases)

    def summed(self, parts: Sequence[tuple[Array, Affine]], residual: Array | None) -> Array:
        terms = [self.matrix_of(mapping).times(x, self.numbers) for x, mapping in parts]
        biases = [self.matrix_of(mapping).bias for _, mapping in parts]
        return summed(self.numbers, terms, biases if residual is None else [*biases, residual])

    def matrix_of(self, mapping: Affine) -> Matrix:
        if mapping not in self._matrices:
            self._matrices[mapping] = Matrix(self.numbers, mapping)
        return self._matrices[mapping]

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        """Outside a head, so that the scale stays where it is."""
        return self.scaled(summed(self.numbers, [products(self.numbers, queries, keys)]), scale)

    def head_scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        return self._scores(queries, keys, scale, None, is_moved=scale != ONE)

    def total(self, x: Array) -> Array:
        return summed(self.numbers, [Terms.along(x)])

    def mix(self, weights: Array, vectors: Array, used: Mask | bool = True) -> Array:
        return self.scores(np.where(used, weights, 0)[..., None, :], vectors.mT, ONE)

    def normalised(
        self, x: Array, centres: bool, epsilon: Real, gain: Array | None, bias: Array | None
    ) -> Array:
        return self.numbers.from_inner(self.norm_of(x, centres, epsilon, gain, bias).bounds)

    def norm_of(
        self, x: Array, centres: bool, epsilon: Real, gain: Array | None, bias: Array | None
    ) -> BoundedNorm:
        numbers = self.numbers
        if numbers.inner is not numbers and not (gain is None and bias is None):
            gain, bias = self._applied_apart(gain, bias, x.shape[-1])
        gain, bias = (None if y is None else numbers.to_inner(y) for y in (gain, bias))
        return BoundedNorm(numbers.inner, numbers.to_inner(x), centres, float(epsilon), gain, bias)

    def _applied_apart(
        self, gain: Array | None, bias: Array | None, width: int
    ) -> tuple[Array, Array]:
        """Wide enough that the norm may be rounded to the main format before each is applied."""
        grid = self.numbers.grid
        gain = self.numbers.array([ONE]) if gain is None else gain
        bias, size = self.zero if bias is None else bias, magnitude(gain)
        grid.require(size * 2 * width**0.5)
        stretch, flushed = grid.growth(2) * size, 2 * grid.least * (1 + size)
        inner = self.numbers.inner.grid
        shape = np.broadcast_shapes(bias.shape, gain.shape)
        return inner.rounded(gain, stretch), inner.rounded(np.broadcast_to(bias, shape), flushed)

    def activated(self, activation: Activation, x: Array) -> Array:
        numbers = self.numbers
        if isinstance(activation, str):
            return numbers.from_inner(activated(numbers.inner, activation, numbers.to_inner(x)))
        inner, x = numbers.inner, numbers.to_inner(x)
        knots = inner.array(activation.knots)
        result = np.full_like(x, complex(-np.inf, -np.inf))
        pieces = self.inner.matrix(activation.pieces)[..., None]
        ends = zip([np.inf, *knots.real], [*knots.imag, np.inf], strict=True)
        for (slope, intercept), (below, above) in zip(pieces, ends, strict=True):
            part = interval(np.minimum(x.real, below), np.minimum(x.imag, above))
            # A knot belongs to the piece on its right.
            is_met = (part.real + part.imag >= 0) & (-x.real < above)
            line = inner.add(inner.multiply(slope, np.where(is_met, part, 0)), intercept)
            result = np.where(is_met, hull(result, line), result)
        return numbers.from_inner(result)

    def attended(self, edges: Edges) -> tuple[Array, Array | None, Array]:
        inner, heads, scoring = self.inner, self.heads, edges.head.scoring
        values, scores = self.numbers.to_inner(edges.values), self._biased_scores(edges)
        weights: Array | None
        if scoring in HARDMAXES:
            ranking = rank(inner.numbers, scores)
            taken = break_ties(ranking.best, scoring) & ~ranking.unknown[..., None]
            averages = scoring == "average-hardmax"
            weights, result = heads.hardmax(scores, taken, averages, values, edges.factors)
        elif scoring == "normalised-kernel":
            weights, result = heads.in_proportion(scores, values, edges.factors)
        else:
            lift = 0.0
            if scoring == "softmax":
                weights, lift = heads.softmax(scores)
            elif scoring == "sparsemax":
                weights = heads.sparsemax(scores)
            else:
                weights = inner.activated(BY_ENTRY[scoring], scores)
            if edges.factors is not None:
                weights = heads.narrowed(inner.numbers.multiply(weights, edges.factors))
                lift *= max(1, magnitude(edges.factors).max())
            result = heads.mixed(weights[..., None, :], values.mT, lift)
        return scores, weights, self.numbers.from_inner(result)

    def _biased_scores(self, edges: Edges) -> Array:
        head, inner, bias = edges.head, self.numbers.inner, edges.bias
        # In base 2, even the scale 1 becomes a rounded constant.
        is_moved = edges.scale != ONE or head.scoring == "softmax"
        is_one_sum = not is_moved and head.softcap is None
        given = edges.queries, edges.keys, edges.scale, bias if is_one_sum else None
        scores = self._scores(*given, is_moved=is_moved)
        scores = scores if head.softcap is None else capped(self.inner, scores, head.softcap)
        if bias is None or is_one_sum:
            return scores
        # The sum may start from the bias, and the bias may be scaled apart.
        slack = inner.sums.growth(edges.keys.shape[-1] + 1) + inner.grid.growth(2)
        return inner.add(scores, inner.grid.rounded(bias, slack * magnitude(bias)))

    def _scores(
        self, queries: Array, keys: Array, scale: Real, bias: Array | None, *, is_moved: bool
    ) -> Array:
        numbers, inner = self.numbers, self.numbers.inner
        queries, keys = numbers.to_inner(queries), numbers.to_inner(keys)
        if is_moved:
            factor = inner.array([scale])
            return inner.multiply(factor, self.heads.unscaled(queries, keys, factor))
        return summed(inner, [products(inner, queries, keys)], [] if bias is None else [bias])

    def unmasked(
        self, parts: Sequence[Edges], queries: Array, keys: Array, values: Array, results: Array
    ) -> Array:
        """A masked score that overflows may give ∞ − ∞."""
        head, scale = parts[0].head, parts[0].scale
        if head.pattern != "full":
            largest = magnitude(queries).max(axis=1, keepdims=True)
            is_moved = scale != ONE or head.scoring == "softmax"
            self._scores(interval(largest, largest), keys, scale, None, is_moved=is_moved)
        return results
