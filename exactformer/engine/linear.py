"""Affine maps and sums of products, in a stated order: first index to last, and the bias after."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, Self
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import EQUAL, Arithmetic, Array, Indices, Mask
from exactformer.errors import InputError, Undecided
from exactformer.model.layers import Affine
from exactformer.reals.real import ONE, ZERO, Real, binary_value, is_plain_zero, plain_rational

LONG_RUN = 256
"""From this length on, a run of consecutive outputs is worth an operation of its own."""
MAX_NUMBERS = 1 << 26
"""The most numbers in one array, for one input."""


@dataclass(frozen=True)
class _Row:
    """One input's non-zero weights, or a run of them, converted."""

    source: int
    targets: Indices | slice
    weights: Array | None
    """None if they are all 1, since 1 · x is x in every arithmetic."""
    first: bool
    """No earlier input has these targets, and 0 + x is x in every arithmetic."""


@dataclass(frozen=True)
class _Converted:
    """An affine map in the numbers of one accumulator."""

    rows: list[_Row]
    bias: Array | None
    picks: slice | None = None
    """The inputs that are its outputs, if that is all it does."""


_CONVERTED: WeakKeyDictionary[Arithmetic, WeakKeyDictionary[Affine, _Converted]]
_CONVERTED = WeakKeyDictionary()
"""A map is converted once for each arithmetic, however many batches go through it."""


def require_room(count: int, what: str) -> None:
    if count > MAX_NUMBERS:
        raise InputError(f"the input is too long: it needs more than {MAX_NUMBERS:,} {what}")


class Algebra:
    """Linear algebra in one arithmetic. A dot product is widened, accumulated, then narrowed."""

    sees_ties = True
    """Whether it is worth looking for equal numbers."""
    sums_at_once = False
    """Whether a sum of products is one step, and not one for each term."""
    covers_every_order = False

    def __init__(
        self, arithmetic: Arithmetic, *, by_sign: bool = False, order: Literal["C", "F"] = "C"
    ) -> None:
        """`by_sign` ranks a head of size 1 without its products, which is right over the reals.

        In the order "F" the batch is the fastest axis in memory, which suits many small inputs.
        """
        if arithmetic.models == "roundings" and not self.covers_every_order:
            raise Undecided(f"this method takes one order of operations, unlike {arithmetic.name}")
        self.arithmetic, self.by_sign, self._order = arithmetic, by_sign, order
        self.zero = arithmetic.array([ZERO])
        self._converted = _CONVERTED.setdefault(arithmetic.converter, WeakKeyDictionary())

    @property
    def inner(self) -> Self:
        """The algebra within a norm, an activation or a head."""
        return self if self.arithmetic.inner is self.arithmetic else self._wider

    @cached_property
    def _wider(self) -> Self:
        return type(self)(self.arithmetic.inner)

    def zeros(self, *shape: int) -> Array:
        zeros = np.empty(shape, self.zero.dtype, self._order)
        zeros[...] = self.zero
        return zeros

    def gathered(self, vectors: Sequence[Sequence[Real]], which: Indices) -> Array:
        table = self.matrix(vectors)
        return table[which] if self._order == "C" else table.T.take(which.T, axis=1).T

    def read(self, x: Array, rows: Indices) -> Array:
        """x[:, rows]. For one line of all the rows it is a view."""
        if rows.shape == (1, x.shape[1]) and np.array_equal(rows[0], np.arange(x.shape[1])):
            return x[:, None]
        return x[:, rows] if self._order == "C" else x.T.take(rows.T, axis=1).T

    def matrix(self, rows: Sequence[Sequence[Real]]) -> Array:
        return self.arithmetic.array([x for row in rows for x in row]).reshape(len(rows), -1)

    def floats(self, values: Array) -> Array:
        """An array of this machine's floats or integers, each as the number that it is."""
        distinct, places = np.unique(values, return_inverse=True)
        numbers = self.arithmetic.array(list(map(binary_value, distinct.astype(float).tolist())))
        converted: Array = numbers[places.ravel()].reshape(values.shape)
        return converted

    def is_zero(self, x: Array) -> Mask:
        zero: Mask = self.arithmetic.compare(x, self.zero) == EQUAL
        return zero

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        """x · weight + bias along the last axis. A given `bias` replaces the map's own."""
        arithmetic, wide = self.arithmetic, self.arithmetic.accumulator
        require_room(x.shape[-2] * mapping.outputs, "results of one affine map")
        if mapping not in self._converted:
            self._converted[mapping] = self._convert(mapping)
        converted = self._converted[mapping]
        if converted.picks is not None and bias is None:
            return arithmetic.narrow(arithmetic.widen(x[..., converted.picks]))
        total = self.zeros(*x.shape[:-1], mapping.outputs)
        for row in converted.rows:
            term = arithmetic.widen(x[..., row.source, None])
            if row.weights is not None:
                term = wide.multiply(term, row.weights)
            total[..., row.targets] = term if row.first else wide.add(total[..., row.targets], term)
        bias = converted.bias if bias is None else arithmetic.widen(bias)
        return arithmetic.narrow(total if bias is None else wide.add(total, bias))

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        """scale · (q · k), the product being taken along the last axis."""
        arithmetic, wide = self.arithmetic, self.arithmetic.accumulator
        queries, keys = arithmetic.widen(queries), arithmetic.widen(keys)
        total = wide.multiply(queries[..., 0], keys[..., 0])
        for i in range(1, queries.shape[-1]):
            total = wide.add(total, wide.multiply(queries[..., i], keys[..., i]))
        return self.scaled(arithmetic.narrow(total), scale)

    def head_scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        """`scores` as a head takes them. They are numbers of the inner arithmetic."""
        inner, (queries, keys) = self.inner, map(self.arithmetic.to_inner, (queries, keys))
        if self.arithmetic.scales_first:
            queries, scale = inner.scaled(queries, scale), ONE
        return inner.scores(queries, keys, scale)

    def scaled(self, x: Array, scale: Real) -> Array:
        return x if _is_one(scale) else self.arithmetic.multiply(self.arithmetic.array([scale]), x)

    def times_sigmoid(self, factor: Array, x: Array) -> Array:
        arithmetic = self.arithmetic
        power = arithmetic.exp(arithmetic.subtract(self.zero, x))
        return arithmetic.divide(factor, arithmetic.add(arithmetic.array([ONE]), power))

    def total(self, x: Array) -> Array:
        """The sum along the last axis, which is kept with length 1."""
        x = self.arithmetic.widen(x)
        total = x[..., :1]
        for i in range(1, x.shape[-1]):
            total = self.arithmetic.accumulator.add(total, x[..., i, None])
        return self.arithmetic.narrow(total)

    def mix(self, weights: Array, vectors: Array, used: Mask | bool = True) -> Array:
        """Σ_j weights[…, j] · vectors[…, j, :], leaving out the terms that are not `used`."""
        arithmetic, wide = self.arithmetic, self.arithmetic.accumulator
        kept = used & self.counts(weights)
        weights = arithmetic.widen(weights)
        total = self.zeros(*weights.shape[:-1], vectors.shape[-1])
        for j in np.flatnonzero(kept.reshape(-1, kept.shape[-1]).any(axis=0)):
            term = wide.multiply(weights[..., j, None], arithmetic.widen(vectors[..., j, :]))
            total = np.where(kept[..., j, None], wide.add(total, term), total)
        return arithmetic.narrow(total)

    def counts(self, weights: Array) -> Mask:
        """A weight that has rounded to zero is left out, so that 0 · ∞ does not arise."""
        if self.arithmetic.encloses_reals:
            return np.ones(weights.shape, dtype=bool)
        return ~self.is_zero(weights)

    def _convert(self, mapping: Affine) -> _Converted:
        arithmetic = self.arithmetic
        rows, touched = [], np.zeros(mapping.outputs, dtype=bool)
        for source in mapping.reads:
            entries = mapping.weight[source]
            weights = arithmetic.array(list(entries.values()))
            kept = self.counts(weights)
            targets, weights = np.fromiter(entries, np.intp)[kept], arithmetic.widen(weights[kept])
            ones = all(map(_is_one, entries.values()))
            for run in _runs(targets):
                first = not touched[targets[run]].any()
                factors = None if ones else weights[run]
                rows.append(_Row(source, _sliced(targets[run]), factors, first))
            touched[targets] = True
        if all(map(is_plain_zero, mapping.bias)):
            return _Converted(rows, None, _picks(mapping))
        return _Converted(rows, arithmetic.widen(arithmetic.array(mapping.bias)))


def _picks(mapping: Affine) -> slice | None:
    first = min(mapping.reads, default=0)
    if mapping.reads == list(range(first, first + mapping.outputs)):
        rows = enumerate(mapping.weight[first : first + mapping.outputs])
        if all(list(row) == [i] and _is_one(row[i]) for i, row in rows):
            return slice(first, first + mapping.outputs)
    return None


def _is_one(x: Real) -> bool:
    return plain_rational(x) == plain_rational(ONE)


def _runs(indices: Indices) -> list[slice]:
    """Cut the indices where they jump, if the pieces are long: a slice is faster than a gather."""
    cuts = [0, *(np.flatnonzero(np.diff(indices) != 1) + 1).tolist(), len(indices)]
    if len(indices) < LONG_RUN * (len(cuts) - 1):
        return [slice(None)] if len(indices) else []
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def _sliced(indices: Indices) -> Indices | slice:
    consecutive = (np.diff(indices) == 1).all()
    return slice(indices[0], indices[-1] + 1) if consecutive else indices
