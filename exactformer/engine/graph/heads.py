"""Finding the heads of a graph. They are for reading a run, and no verdict on labels needs them.

A head is a sum of products over the rows, whose first factors come from the scores by a softmax,
or by exp and any scaling.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.engine.attention import Block, HeadTrace
from exactformer.engine.graph.circuit import ZERO, Entries
from exactformer.engine.weighting import rank
from exactformer.model.tensor_programs import Step

_NONE = np.iinfo(np.int32).min


@dataclass(frozen=True, eq=False)
class FoundHead:
    """Each part by row. `values` has every row, and the others have `rows`."""

    place: str
    rows: Array
    scores: Entries
    weights: Entries
    values: Entries
    results: Entries

    def at(self, row: int | None) -> "FoundHead":
        kept = np.flatnonzero((self.rows == row) | (row is None))
        scores, weights, results = (x[kept] for x in (self.scores, self.weights, self.results))
        return FoundHead(self.place, self.rows[kept], scores, weights, self.values, results)

    @property
    def parts(self) -> list[Entries]:
        return [self.scores, self.weights, self.values, self.results]

    def trace(self, arithmetic: Arithmetic, read: Callable[[Entries], Array]) -> HeadTrace:
        scores, weights, values, results = map(read, self.parts)
        blocks = []
        for place, line in enumerate(self.weights):
            if (reads := np.flatnonzero(line != ZERO)).size:
                own, shares = (x[:, [place]][..., reads] for x in (scores, weights))
                ranked = cache(partial(rank, arithmetic, own))
                rows = self.rows[[place]]
                blocks.append(Block(rows, reads[None], own, None, ranked, "softmax", shares))
        nothing, sure = values[..., :0], np.zeros(len(values), dtype=bool)
        readable = range(len(self.values))
        return HeadTrace(nothing, nothing, values, readable, blocks, results, sure, self.rows)


class HeadFinder:
    def __init__(self, length: int) -> None:
        self._length = length
        self._scores = np.array([ZERO], np.int32)
        """For each entry that could be a weight, its score."""

    def see(self, step: Step, operands: Sequence[Entries], results: Entries) -> Iterator[FoundHead]:
        match step.operation, operands:
            case "exp" | "softmax" | "safe-softmax", [scores, *_]:
                self._note(results, scores)
            case "divide" | "multiply", [weights, _] if len(self._scores) > 1:
                self._note(results, self._scores_of(weights))
            case "dot", [weights, values] if self._is_attention(weights, values):
                rows = min(weights.shape[1], self._length)
                for group, (lines, offered) in enumerate(zip(weights, values, strict=True)):
                    for start in range(0, len(lines), rows):
                        own = lines[start : start + rows, 0]
                        asking = np.arange(self._length - rows, self._length)
                        sums = results[group, start : start + rows]
                        parts = self._scores_of(own), own, offered[0].T, sums
                        yield FoundHead(step.place, asking, *parts)

    def _is_attention(self, weights: Entries, values: Entries) -> bool:
        """A product of matrices has the axes group, row, column and term."""
        n = self._length
        if weights.ndim != 4 or weights.shape[2:] != (1, n) or values.ndim != 4:
            return False
        fits = (values.shape[0], values.shape[1], values.shape[3]) == (len(weights), 1, n)
        has_rows = weights.shape[1] == 1 or weights.shape[1] % n == 0
        return bool(
            fits and has_rows and weights.any() and (self._scores_of(weights) != _NONE).all()
        )

    def _scores_of(self, weights: Entries) -> Entries:
        is_known = (weights >= 0) & (weights < len(self._scores))
        return np.where(is_known, self._scores[weights * is_known], _NONE)

    def _note(self, results: Entries, scores: Entries) -> None:
        scores = np.broadcast_to(scores, results.shape)
        if (new := (results >= len(self._scores)) & (scores != _NONE)).any():
            more = results.max() + 1 - len(self._scores)
            self._scores = np.pad(self._scores, (0, more), constant_values=_NONE)
            self._scores[results[new]] = scores[new]
