"""Folds: what a head must remember of the rows that have gone by, for one query.

A fold is given each row's *offer*, the names of its key and its value. Its memory is None before
the first row, and takes finitely many values, or else the allowance runs out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from exactformer.arithmetic.base import EQUAL, GREATER, UNORDERED, Array
from exactformer.methods.automata.rows import ZERO, Rows
from exactformer.model.programs import Attend
from exactformer.reals.real import Real

Offer = tuple[int, int]
Candidate = tuple[int, int]
"""The best score among some rows, and the value that a hardmax takes from them."""
MIXED = -1
"""In place of a value: an average that depends on how many rows are tied."""


class Fold(ABC):
    @abstractmethod
    def step(self, query: Any, memory: Any, offer: Offer) -> Hashable: ...

    def result(self, memory: Any) -> Hashable:
        """Of at least one row."""
        found: Hashable = memory
        return found


class Ranker:
    """One head's scores, and its choice between two candidates."""

    def __init__(self, rows: Rows, head: Attend) -> None:
        assert isinstance(head.scale, Real)
        self.rows, self._scale, self._scoring = rows, head.scale, head.scoring
        self.score, self.join = cache(self._score), cache(self._join)

    def _score(self, query: int, key: int) -> int:
        queries, keys = self.rows.matrix([query]), self.rows.matrix([key])
        self.rows.allowance.spend(8 * queries.size)
        return self.rows.names(self.rows.algebra.head_scores(queries, keys, self._scale))[0]

    def is_nan(self, score: int) -> bool:
        return self.rows.compare(score, score) == UNORDERED

    def _join(self, left: Candidate, right: Candidate) -> Candidate:
        """The candidate of two adjacent stretches of rows. It is associative, and NaN wins."""
        order = self.rows.compare(left[0], right[0])
        if order == UNORDERED:
            return left if self.is_nan(left[0]) else right
        if order != EQUAL:
            return left if order == GREATER else right
        if self._scoring == "average-hardmax" and not self._average_to_either(left[1], right[1]):
            return left[0], MIXED
        return right if self._scoring == "rightmost-hardmax" else left

    def _average_to_either(self, one: int, other: int) -> bool:
        """A rounded average of k equal values depends on k."""
        if MIXED in (one, other) or not self.rows.arithmetic.encloses_reals:
            return False
        pairs = zip(self.rows.vector.items[one], self.rows.vector.items[other], strict=True)
        return all(self.rows.compare(x, y) == EQUAL for x, y in pairs)


class Best(Fold):
    """The candidate of all the rows so far. A linear bias lowers all their scores alike."""

    def __init__(
        self, ranker: Ranker, *, backward: bool = False, decay: Real | None = None
    ) -> None:
        self._ranker, self._backward, self._step = ranker, backward, cache(self._computed)
        self._lowered: Callable[[int], int] = lambda score: score
        if decay is not None:
            numbers = ranker.rows.arithmetic
            step = numbers.array([decay])
            self._lowered = ranker.rows.remembered(lambda score: numbers.subtract(score, step))

    def step(self, query: int, memory: Any, offer: Offer) -> Any:
        return self._step(query, memory, offer)

    def _computed(self, query: int, memory: Candidate | None, offer: Offer) -> Candidate:
        new = self._ranker.score(query, offer[0]), offer[1]
        if memory is None:
            return new
        old = self._lowered(memory[0]), memory[1]
        return self._ranker.join(new, old) if self._backward else self._ranker.join(old, new)


@dataclass(frozen=True)
class Recent(Fold):
    """The candidate of the last k rows, for each k up to `size` at which it changes."""

    best: Best
    size: int
    rows: Rows

    def step(self, query: int, memory: Any, offer: Offer) -> Hashable:
        kept = [(1, self.best.step(query, None, offer))]
        self.rows.allowance.spend(len(memory or ()))
        for k, candidate in memory or ():
            if k < self.size and (joined := self.best.step(query, candidate, offer)) != kept[-1][1]:
                kept.append((k + 1, joined))
        return tuple(kept)

    def result(self, memory: Any) -> Hashable:
        candidate: Candidate = memory[-1][1]
        return candidate


class Sums(Fold):
    """Running sums in the accumulator. They are finitely many because a rounded sum stalls."""

    def __init__(self, rows: Rows, terms: Callable[[Any, Offer], Array]) -> None:
        self._add = rows.remembered(rows.arithmetic.accumulator.add)
        self._rows, self._compute, self._terms = rows, terms, cache(self._named_terms)

    def _named_terms(self, query: Any, offer: Offer) -> tuple[int, ...]:
        terms = self._compute(query, offer)
        self._rows.allowance.spend(32 + terms.size)
        return self._rows.names(terms)

    def step(self, query: Any, memory: Any, offer: Offer) -> Hashable:
        terms = self._terms(query, offer)
        return tuple(map(self._add, memory or [ZERO] * len(terms), terms))
