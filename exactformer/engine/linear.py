"""Affine maps and sums of products, in a stated order: first index to last, and the bias after."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import EQUAL, Arithmetic, Array, Indices, Mask
from exactformer.arithmetic.real import ONE, ZERO, Real, is_plain_zero, plain_rational
from exactformer.model.layers import Affine


@dataclass(frozen=True)
class _Row:
    """One input's non-zero weights, converted."""

    source: int
    targets: Indices | slice
    weights: Array | None
    """None if they are all 1, since 1 · x is x in every arithmetic."""
    first: bool
    """No earlier input has these targets, and 0 + x is x in every arithmetic."""


class Algebra:
    """Linear algebra in one arithmetic. It converts each matrix once."""

    def __init__(self, arithmetic: Arithmetic) -> None:
        self.arithmetic = arithmetic
        self.zero = arithmetic.array([ZERO])
        self._matrices: dict[Affine, list[_Row]] = {}

    def zeros(self, *shape: int) -> Array:
        return np.broadcast_to(self.zero, shape).copy()

    def matrix(self, rows: Sequence[Sequence[Real]]) -> Array:
        return self.arithmetic.array([x for row in rows for x in row]).reshape(len(rows), -1)

    def is_zero(self, x: Array) -> Mask:
        zero: Mask = self.arithmetic.compare(x, self.zero) == EQUAL
        return zero

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        """x · weight + bias along the last axis. A given `bias` replaces the map's own."""
        arithmetic = self.arithmetic
        total = self.zeros(*x.shape[:-1], mapping.outputs)
        for row in self._rows(mapping):
            term = x[..., row.source, None]
            if row.weights is not None:
                term = arithmetic.multiply(term, row.weights)
            total[..., row.targets] = (
                term if row.first else arithmetic.add(total[..., row.targets], term)
            )
        if bias is None and not all(map(is_plain_zero, mapping.bias)):
            bias = arithmetic.array(mapping.bias)
        return total if bias is None else arithmetic.add(total, bias)

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        """scale · (q · k), the product being taken along the last axis."""
        arithmetic = self.arithmetic
        total = arithmetic.multiply(queries[..., 0], keys[..., 0])
        for i in range(1, queries.shape[-1]):
            total = arithmetic.add(total, arithmetic.multiply(queries[..., i], keys[..., i]))
        return total if _is_one(scale) else arithmetic.multiply(arithmetic.array([scale]), total)

    def total(self, x: Array) -> Array:
        """The sum along the last axis, which is kept with length 1."""
        total = x[..., :1]
        for i in range(1, x.shape[-1]):
            total = self.arithmetic.add(total, x[..., i, None])
        return total

    def mix(self, weights: Array, vectors: Array, used: Mask) -> Array:
        """Σ_j weights[…, j] · vectors[…, j, :], leaving out the terms that are not `used`."""
        arithmetic = self.arithmetic
        total = self.zeros(*weights.shape[:-1], vectors.shape[-1])
        for j in np.flatnonzero(used.reshape(-1, used.shape[-1]).any(axis=0)):
            term = arithmetic.multiply(weights[..., j, None], vectors[..., j, :])
            total = np.where(used[..., j, None], arithmetic.add(total, term), total)
        return total

    def _rows(self, mapping: Affine) -> list[_Row]:
        if mapping not in self._matrices:
            rows, touched = [], np.zeros(mapping.outputs, dtype=bool)
            for source in mapping.reads:
                entries = mapping.weight[source]
                targets = np.fromiter(entries, np.intp)
                weights = self.arithmetic.array(list(entries.values()))
                if self.arithmetic.kind != "real":
                    # A weight that rounds to zero is left out too, so that 0 · ∞ does not arise.
                    kept = ~self.is_zero(weights)
                    targets, weights = targets[kept], weights[kept]
                if targets.size:
                    ones, first = all(map(_is_one, entries.values())), not touched[targets].any()
                    rows.append(_Row(source, _sliced(targets), None if ones else weights, first))
                    touched[targets] = True
            self._matrices[mapping] = rows
        return self._matrices[mapping]


def _is_one(x: Real) -> bool:
    return plain_rational(x) == plain_rational(ONE)


def _sliced(indices: Indices) -> Indices | slice:
    consecutive = (np.diff(indices) == 1).all()
    return slice(indices[0], indices[-1] + 1) if consecutive else indices
