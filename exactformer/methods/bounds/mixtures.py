"""Where the rows of a graph meet: the entries that are weighted averages of one term for each row.

An entry is *local* if it depends on the token of one row at most, of those that vary.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from exactformer.arithmetic.base import Mask
from exactformer.engine.graph.circuit import ONE, ZERO, Circuit, Group
from exactformer.methods.bounds.network import CONSTANT

Weights = dict[int, int]
"""The score of each entry that is one of some weights."""


class Mixture(NamedTuple):
    """times · Σ e^score · value · factor / Σ e^score. All of these are local entries."""

    scores: tuple[int, ...]
    values: tuple[int, ...]
    factors: tuple[int, ...]
    times: int = 1


class Mixtures:
    def __init__(self, circuit: Circuit, groups: Sequence[Group], varies: Mask) -> None:
        self._groups = groups
        self._group, self._line = np.full((2, circuit.size), -1)
        self._first = np.full(circuit.size, len(varies))
        self._last = np.full(circuit.size, CONSTANT)
        """The first and the last row on which each entry depends."""
        rows = np.flatnonzero(varies)
        self._first[rows + 1] = self._last[rows + 1] = rows
        for number, group in enumerate(groups):
            operands = np.maximum(np.hstack(group.operands), 0)
            lines, places = np.nonzero(group.results)
            results = group.results[lines, places]
            self._group[results], self._line[results] = number, lines
            self._first[results] = self._first[operands].min(axis=1)[lines]
            self._last[results] = self._last[operands].max(axis=1)[lines]

    def row_of(self, *entries: int) -> int | None:
        """The one row on which they depend, or CONSTANT. None if there are several."""
        places = np.maximum(entries, 0)
        last = int(self._last[places].max())
        return last if self._first[places].min() >= last else None

    def source(self, entry: int) -> tuple[int, int]:
        """The group and the line that compute it."""
        return int(self._group[entry]), int(self._line[entry])

    def made(self, entry: int) -> tuple[str, list[list[int]]]:
        """Its operation on reals, and the operands of its line."""
        number, line = self.source(max(entry, 0))
        if number < 0 or self._groups[number].kinds[0]:
            return "", []
        group = self._groups[number]
        return group.operation, [x[line].tolist() for x in group.operands]

    def mixture(self, entry: int) -> Mixture | None:
        if self.row_of(entry) is not None:
            return Mixture((ZERO,), (entry,), (ONE,))
        found = self._summed(entry) or self._divided_first(entry) or self._divided_last(entry)
        terms = zip(*found[:3], strict=True) if found else ()
        return found if all(self.row_of(*term) is not None for term in terms) else None

    def _products(self, entry: int) -> list[tuple[int, int]]:
        """The two factors of each term, if it is a sum."""
        match self.made(entry):
            case "dot", [left, right]:
                return [pair for pair in zip(left, right, strict=True) if ZERO not in pair]
            case "sum", [terms]:
                return [self._factors(term) for term in terms if term != ZERO]
        return []

    def _factors(self, entry: int) -> tuple[int, int]:
        match self.made(entry):
            case "multiply", [[left], [right]]:
                return left, right
        return entry, ONE

    def _summed(self, entry: int) -> Mixture | None:
        pairs = self._products(entry)
        if not pairs or any(self.row_of(*pair) is None for pair in pairs):
            return None
        values, factors = zip(*pairs, strict=True)
        return Mixture((ZERO,) * len(pairs), values, factors, len(pairs))

    def _divided_first(self, entry: int) -> Mixture | None:
        pairs = self._products(entry)
        for candidate in pairs[0] if pairs else ():
            match self.made(candidate):
                case "softmax" | "safe-softmax", [scores, allowed] if max(allowed) <= 0:
                    number, line = self.source(candidate)
                    terms = zip(self._groups[number].results[line], scores, allowed, strict=True)
                    weights = {int(weight): score for weight, score, counts in terms if counts}
                    return _weighted(weights, pairs)
                case "divide", [_, [total]]:
                    powers = [self._undivided(pair, total) for pair in pairs]
                    if all(powers):
                        return _weighted(self._powers(total), list(filter(None, powers)))
        return None

    def _undivided(self, pair: tuple[int, int], total: int) -> tuple[int, int] | None:
        """The product, times the total."""
        for weight, value in (pair, pair[::-1]):
            match self.made(weight):
                case "divide", [[power], [divisor]] if divisor == total:
                    return power, value
        return None

    def _divided_last(self, entry: int) -> Mixture | None:
        match self.made(entry):
            case "divide", [[numerator], [total]]:
                return _weighted(self._powers(total), self._products(numerator))
        return None

    def _powers(self, total: int) -> Weights:
        """The terms of a sum of exponentials. One that is 1 has the score 0."""
        match self.made(total):
            case "sum", [terms]:
                weights = self._exponents(terms)
                return dict(zip(weights, self._unshifted(list(weights.values())), strict=True))
            case "add", [[left], [right]] if ONE in (left, right):
                match self.made(right if left == ONE else left):
                    case "sum", [terms] if weights := self._exponents(terms):
                        return weights | {ZERO: ZERO}
        return {}

    def _exponents(self, terms: list[int]) -> Weights:
        made = [(term, *self.made(term)) for term in terms if term != ZERO]
        weights = {term: operands[0][0] for term, name, operands in made if name == "exp"}
        return weights if len(weights) == len(made) else {}

    def _unshifted(self, exponents: list[int]) -> list[int]:
        """Taking the largest score from all of them changes no weight."""
        made = list(map(self.made, exponents))
        if any(name != "subtract" for name, _ in made) or len({x[1][0] for _, x in made}) != 1:
            return exponents
        is_largest = self.made(made[0][1][1][0])[0] == "max"
        return [operands[0][0] for _, operands in made] if is_largest else exponents


def _weighted(weights: Weights, pairs: list[tuple[int, int]]) -> Mixture | None:
    """Each pair must be another of the weights, and a value."""
    values = dict(pair if pair[0] in weights else pair[::-1] for pair in pairs)
    if not pairs or len(values) < len(pairs) or not values.keys() <= weights.keys() - {ZERO}:
        return None
    in_order = tuple(values.get(weight, ZERO) for weight in weights)
    return Mixture(tuple(weights.values()), in_order, (ONE,) * len(weights))
