"""Bounds on a head's weighted average of values, over all the paths of each of some cells.

Each term is charged to the edge that sets its row's token. The average is at most λ if
Σ weight · (value − λ) is at most 0 on every path, and the longest path decides that (Dinkelbach).
Arrays are by cell, then by measure, then by term and by token.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.methods.bounds.numbers import Numbers
from exactformer.methods.bounds.trellis import Paths

ROUNDS = 6
NEGLIGIBLE = 200
"""A score so far below another has a share of under 2^−288."""


@dataclass(frozen=True)
class Terms:
    """A head's table, tied to the trellis."""

    columns: Indices
    tokens: Sequence[Indices]
    """For each term, and each edge of its column, the place of that edge's token in the table."""
    scores: Array
    values: Array

    def only(self, kept: Mask) -> "Terms":
        tokens = list(compress(self.tokens, kept))
        return Terms(self.columns[kept], tokens, self.scores[kept], self.values[kept])


class Averages:
    def __init__(self, numbers: Numbers, paths: Paths, terms: Terms) -> None:
        self._numbers, self._paths, self.terms = numbers, paths, terms
        placed = zip(terms.columns, terms.tokens, strict=True)
        self._tokens = [tokens[paths.trellis[column].edges] for column, tokens in placed]
        self.possible = np.zeros((len(paths.allowed[0]), 1, *terms.scores.shape), dtype=bool)
        for term, (column, tokens) in enumerate(zip(terms.columns, self._tokens, strict=True)):
            cells, places = np.nonzero(paths.allowed[column])
            self.possible[cells, 0, term, tokens[places]] = True
        self._scores = numbers.ends(terms.scores)
        self.shift = self.largest(self._scores[1])
        """Each cell has its own top score, or most cells would give 0/0."""
        self.lightest, self.heaviest = (
            np.where(self.possible, x, 0 * x)
            for x in weights_between(numbers, *self._scores, self.shift[..., None, None])
        )
        self.least = np.maximum(-self._longest(-self.lightest)[0], 0 * self.shift)
        """The least total of the weights."""

    @cached_property
    def most(self) -> Array:
        return self._longest(self.heaviest)[0]

    def largest(self, x: Array) -> Array:
        return np.asarray(np.where(self.possible, x, -np.inf).max(axis=(-2, -1)))

    @cached_property
    def typical_shares(self) -> Array:
        """Of the weight, with all tokens of a row taken as equally likely."""
        weights = self.heaviest / self.possible.sum(axis=-1, keepdims=True)
        return np.asarray(weights / weights.sum(axis=(-2, -1), keepdims=True))

    def at_most(self, values: Array) -> tuple[Array, Indices]:
        """A bound on the average of each measure, and a path on which it is large."""
        numbers = self._numbers
        guess = typical = (self.typical_shares * values).sum(axis=(-2, -1))
        bound, has_floor = self._by_hull(values), self.least > 0
        least = np.where(has_floor, self.least, 1)
        for _ in range(ROUNDS):
            gaps = values - guess[..., None, None]
            excess, places = self._longest(gaps * np.where(gaps > 0, self.heaviest, self.lightest))
            found = numbers.above(
                guess + numbers.above(excess / np.where(excess > 0, least, self.most))
            )
            bound = np.where((has_floor | (excess <= 0)) & (found < bound), found, bound)
            guess = guess + excess / self._along(places, self.heaviest)
            if not (bound - guess > np.abs(guess - typical) / 256 + self._noise(values)).any():
                break
            guess = guess + np.abs(guess - typical) / 1024 + self._noise(values) / 4
        return bound, self._paths.edges_at(places)

    def crudely_at_most(self, sizes: Array) -> Array:
        """The same for measures that are positive and tiny."""
        total = (self.heaviest * sizes).max(axis=-1).sum(axis=-1)
        bound = self._numbers.above(
            total / np.where(self.least > 0, self.least, 1), sizes.shape[-2] + 2
        )
        return np.where(
            (self.least > 0) & (bound < self.largest(sizes)), bound, self.largest(sizes)
        )

    def _noise(self, values: Array) -> Array:
        sizes = (self.typical_shares * np.abs(values)).sum(axis=(-2, -1))
        return self._numbers.above(sizes * self._numbers.error(64 + 8 * len(self._tokens)))

    def _by_hull(self, values: Array) -> Array:
        """An average is no larger than the values that have more than a negligible weight."""
        numbers = self._numbers
        top = self.largest(np.where(self._counts, values, -np.inf))
        rest = numbers.above((self.largest(values) - top) * len(self._tokens) * 2.0**-288, 3)
        return numbers.above(top + rest)

    @cached_property
    def _counts(self) -> Mask:
        lowest, highest = (np.broadcast_to(x, self.possible.shape) for x in self._scores)
        lengths = self._on_edges(-lowest, np.minimum, np.inf)
        surely_met = -self._paths.longest(lengths, np.minimum)[0]
        return np.asarray(highest >= self._numbers.below(surely_met - NEGLIGIBLE)[..., None, None])

    def _longest(self, table: Array) -> tuple[Array, Indices]:
        """An upper bound on the sum along any path. Each entry may have been rounded twice."""
        raised = self._numbers.above(table, len(self._tokens) + len(self._paths.trellis) + 2)
        length, path = self._paths.longest(self._on_edges(raised, np.add, 0))
        return length, path()

    def _on_edges(self, table: Array, join: np.ufunc, empty: float) -> list[Array]:
        lengths: list[Array | None] = [None] * len(self._paths.trellis)
        for term, (column, tokens) in enumerate(zip(self.terms.columns, self._tokens, strict=True)):
            own, earlier = table[..., term, :].take(tokens, axis=-1), lengths[column]
            lengths[column] = own if earlier is None else join(earlier, own)
        return [
            np.full((*table.shape[:-2], len(column.edges)), empty, table.dtype) if x is None else x
            for x, column in zip(lengths, self._paths.trellis, strict=True)
        ]

    def _along(self, places: Indices, table: Array) -> Array:
        cells = np.arange(len(table))[:, None]
        placed = zip(self.terms.columns, self._tokens, strict=True)
        return np.asarray(sum(table[cells, 0, k, x[places[c]]] for k, (c, x) in enumerate(placed)))


def weights_between(numbers: Numbers, low: Array, high: Array, shift: Array) -> tuple[Array, Array]:
    """Of e^(score − shift). It means nothing for a score above the shift."""

    def power(exponent: Array) -> tuple[Array, Array]:
        balls = numbers.balls(np.minimum(exponent, 1))
        return numbers.ends(numbers.algebra.arithmetic.exp(balls))

    lightest = power(numbers.below(low - shift))[0]
    return np.maximum(lightest, 0 * lightest), power(numbers.above(high - shift))[1]
