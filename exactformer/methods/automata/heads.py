"""One head on a graph: which folds it takes, and what is made of their results."""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from exactformer.arithmetic.base import Array
from exactformer.methods.automata.folds import MIXED, Best, Fold, Offer, Ranker, Recent, Sums
from exactformer.methods.automata.graph import Graph
from exactformer.methods.automata.liveness import Columns
from exactformer.methods.automata.premises import BACKWARD
from exactformer.methods.automata.rows import STEPS_PER_OPERATION, ZERO, Rows
from exactformer.methods.automata.scans import scanned
from exactformer.model.patterns import Window
from exactformer.model.programs import Attend, Linear, RowFunction
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import Unsettled


class Label(NamedTuple):
    """What an edge says of its row. Vectors are given by name."""

    row: int
    asker: int | None
    """The row that the layer updates here. Until the last attention layer that is the edge's own.
    From then on only a row that may hold the answer is followed."""
    results: tuple[int, ...] = ()
    """Of the layer's heads so far."""
    found: tuple[Any, ...] = ()
    """The results of the present head's folds so far."""


class HeadOnGraph:
    """It appends the head's result to each label. `kept` are the columns that anything reads."""

    def __init__(
        self, rows: Rows, graph: Graph, head: Attend, seen: RowFunction, kept: Columns
    ) -> None:
        self._outer, self._rows, self._graph, self._head = rows, rows.inner, graph, head
        self._ranker, self._zeros = Ranker(rows.inner, head), zeros_for(rows.inner, head)
        both = (row for x in graph.labels() for row in (x.row, x.asker) if row is not None)
        distinct = list(dict.fromkeys(both))
        given = [[row] for row in rows.apply(seen, [[row] for row in distinct])]
        keys, values, queries = (
            rows.to_inner(rows.apply(function, given, columns))
            for function, columns in ((head.key, None), (head.value, kept), (head.query, None))
        )
        self._queries = dict(zip(distinct, queries, strict=True))
        self._offers = dict(zip(distinct, zip(keys, values, strict=True), strict=True))

    def attended(self, decay: Real | None, *, answers_last: bool) -> Graph:
        """If only the last row's result matters, a full pattern is as good as a causal one."""
        pattern = self._head.pattern
        last = "causal" if pattern == "full" and answers_last else pattern
        if self._head.scoring == "softmax":
            result = self._softmax(str(pattern), str(last))
        else:
            assert isinstance(last, str | Window)
            result = self._hardmax(last, decay)
        finished = cache(lambda *found: self._outer.from_inner(result(*found)))
        labels = self._graph.labels()
        new = {x: Label(x.row, x.asker, (*x.results, finished(*x.found))) for x in labels}
        return self._graph.relabelled(new)

    def _scan(
        self,
        fold: Fold,
        pattern: str,
        query: Callable[..., Hashable] = lambda query, *found: query,
        offer: Callable[[Offer], Offer] = lambda offer: offer,
    ) -> None:
        """`query` makes the fold's query from the head's, and the results of the earlier folds."""
        parts = {}
        for x in self._graph.labels():
            asked = None if x.asker is None else query(self._queries[x.asker], *x.found)
            parts[x] = asked, offer(self._offers[x.row])
        graph = scanned(self._graph, fold, pattern, parts, self._rows.allowance)
        new = {(x, more): x._replace(found=(*x.found, more)) for x, more in graph.labels()}
        self._graph = graph.relabelled(new)

    def _hardmax(self, pattern: str | Window, decay: Real | None) -> Callable[..., int]:
        ranker, rows = self._ranker, self._rows
        if not isinstance(pattern, Window):
            self._scan(Best(ranker, backward=pattern in BACKWARD, decay=decay), pattern)
            return self._chosen
        self._scan(Recent(Best(ranker), pattern.before + 1, rows), "causal")
        if pattern.after:
            ahead = Recent(Best(ranker, backward=True), pattern.after, rows)
            self._scan(ahead, "strictly-anticausal")
        return self._chosen

    def _chosen(self, behind: Any, ahead: Any = None) -> int:
        if behind is None:
            return self._zeros
        rows, arithmetic = self._rows, self._rows.arithmetic
        score, value = behind if ahead is None else self._ranker.join(behind, ahead)
        if self._ranker.is_nan(score):
            return rows.vector((score,) * len(rows.vector.items[self._zeros]))
        if value == MIXED:
            raise Unsettled("an averaging head whose result depends on how many rows are tied")
        return rows.named(arithmetic.narrow(arithmetic.widen(rows.matrix([value]))))[0]

    def _softmax(self, pattern: str, last: str) -> Callable[..., int]:
        """The top score, the denominator and the weighted sum, in the engine's own steps."""
        rows, algebra, arithmetic = self._rows, self._rows.algebra, self._rows.arithmetic

        def power(query: tuple[int, ...], offer: Offer) -> Array:
            score = rows.numbers(self._ranker.score(query[0], offer[0]))
            return arithmetic.exp(arithmetic.subtract(score, rows.numbers(query[1])))

        def weighted(weight: Array, offer: Offer) -> Array:
            factors = map(arithmetic.widen, (weight, rows.matrix([offer[1]])[0]))
            terms = arithmetic.accumulator.multiply(*factors)
            return np.where(algebra.counts(weight), terms, algebra.zero)

        def both(query: tuple[int, ...], offer: Offer) -> Array:
            weight = power(query, offer)
            return np.concatenate([arithmetic.widen(weight), weighted(weight, offer)])

        def share(query: tuple[int, ...], offer: Offer) -> Array:
            total = arithmetic.narrow(rows.numbers(query[2]))
            return weighted(arithmetic.divide(power(query, offer), total), offer)

        def shifted(query: int, top: Any, total: tuple[int, ...] = ()) -> Hashable:
            return None if top is None else (query, top[0], *total)

        def result(*found: Any) -> int:
            if found[-1] is None:
                return self._zeros
            rows.allowance.spend(STEPS_PER_OPERATION // 2)
            sums = arithmetic.narrow(rows.numbers(*found[-1]))
            sums = arithmetic.divide(sums[1:], sums[:1]) if arithmetic.divides_last else sums
            return rows.vector(rows.names(sums))

        self._scan(Best(self._ranker), pattern, offer=lambda offer: (offer[0], self._zeros))
        if not arithmetic.divides_last:
            self._scan(Sums(rows, lambda *x: arithmetic.widen(power(*x))), pattern, shifted)
        self._scan(Sums(rows, both if arithmetic.divides_last else share), last, shifted)
        return result


def zeros_for(rows: Rows, head: Attend) -> int:
    """The result of a row that reads nothing."""
    assert isinstance(head.value, Linear)
    return rows.vector((ZERO,) * head.value.map.outputs)
