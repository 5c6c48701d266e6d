"""Lower bounds on how far the expected label leads, in each of some cells.

The quick bound shares the work on the free columns among cells. The close one gives each cell its
own axes, and follows the worst direction back to a path.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.methods.bounds.averages import Averages, Terms
from exactformer.methods.bounds.boxes import Box
from exactformer.methods.bounds.forms import Form, Symbols
from exactformer.methods.bounds.intervals import Intervals
from exactformer.methods.bounds.layout import Row
from exactformer.methods.bounds.network import Tabulated
from exactformer.methods.bounds.numbers import Numbers, is_finite
from exactformer.methods.bounds.trellis import Paths, Trellis

NO_LABEL = -1


@dataclass(frozen=True)
class CloseLook:
    margins: Array
    extremes: Indices
    """For each cell, some paths on which it may well fail, the likeliest first."""
    influence: Array
    """Of each column on the margin."""

    def where(self, kept: Mask) -> "CloseLook":
        return CloseLook(self.margins[kept], self.extremes[kept], self.influence[kept])


class Margins:
    def __init__(
        self,
        numbers: Numbers,
        trellis: Trellis,
        network: Tabulated,
        heads: Sequence[Terms],
        expected: Row,
    ) -> None:
        """Here the `expected` tokens are places among the labels, or NO_LABEL."""
        self.numbers, self._trellis, self._network = numbers, trellis, network
        self._heads, self._expected = heads, expected
        edges, widths = sum(len(x.edges) for x in trellis), [x.values.shape[-1] for x in heads]
        self.quick_cost = self._work_after_heads() + 16 * sum(widths)
        self.close_cost = self.quick_cost + 8 * sum(widths) * edges
        """For one cell, in numbers worked out."""
        self.turnings = (True, False) if max(widths, default=1) > 1 else (False,)

    def _work_after_heads(self) -> int:
        """With results as wide as all the values, which needs the most symbols."""
        symbols, results = Symbols(self.numbers, 1), []
        for low, high in (self.numbers.ends(head.values) for head in self._heads):
            ends = low.min(axis=(0, 1))[:, None], high.max(axis=(0, 1))[:, None]
            results.append(symbols.between(*ends).named())
        self._network.logits(symbols, results)
        return symbols.work

    def quick(self, cells: Indices) -> Array:
        """The cells all fix the same columns."""
        symbols = Symbols(self.numbers, len(cells))
        intervals = Intervals(self.numbers, self._trellis, cells)
        results = [symbols.between(*intervals.of(head)).named() for head in self._heads]
        leads = self._leads(symbols, results, cells)
        return self._least(symbols, self._over_rivals(leads.low, cells), cells)

    def close(self, cells: Indices, *, turned: bool) -> CloseLook:
        """If `turned`, each head's box lies along the principal axes of its values in the cell."""
        numbers, paths = self.numbers, Paths.of_cells(self._trellis, cells)
        symbols = Symbols(numbers, len(cells))
        boxes = [Box(symbols, Averages(numbers, paths, head), turned) for head in self._heads]
        of_boxes = symbols.count
        leads = self._leads(symbols, [box.result for box in boxes], cells)
        lows, worst = _worst_first(self._over_rivals(leads.low, cells), leads)
        # The boxes' symbols cannot all be extreme at once. Longest paths say how far they go.
        terms = np.concatenate([worst.terms, np.zeros((of_boxes, *worst.centre.shape))])
        symbols.require(is_finite(terms))
        terms = np.where(symbols.lost, 1, terms)
        closer = Form(symbols, worst.centre, terms[of_boxes:], worst.error)
        extremes, influence = [box.extremes for box in boxes], np.zeros(cells.shape)
        for box in boxes:
            least, path = box.least_along(terms[box.symbols])
            closer += symbols.around(least, 0 * least)
            extremes.insert(0, path[:, :1])
            np.add.at(influence.T, box.columns, box.influence(terms[box.symbols, 0]).T)
        own = lows[: len(closer.centre)]
        own[...] = np.where(closer.low > own, closer.low, own)
        tried = np.hstack([*extremes, paths.examples()[:, None]])
        return CloseLook(self._least(symbols, lows, cells), tried, influence)

    def _labels(self, cells: Indices) -> Indices:
        return self._expected.tokens[cells[:, self._expected.column]]

    def _leads(self, symbols: Symbols, results: Sequence[Form], cells: Indices) -> Form:
        """The expected label's logit, less each. The differences keep what the logits share."""
        logits, labels = self._network.logits(symbols, results), self._labels(cells)
        logits = logits.moved(lambda x: np.broadcast_to(x, (*x.shape[:-1], len(cells))))
        return logits.moved(lambda x: x[..., labels, np.arange(len(cells))][..., None, :]) - logits

    def _over_rivals(self, leads: Array, cells: Indices) -> Array:
        return np.where(np.arange(len(leads))[:, None] == self._labels(cells), np.inf, leads)

    def _least(self, symbols: Symbols, leads: Array, cells: Indices) -> Array:
        """In float64, which keeps the signs. Only those are relied on."""
        usable = ~symbols.lost & (self._labels(cells) != NO_LABEL)
        return np.where(usable, _as_floats(leads).min(axis=0), -np.inf)


def _worst_first(lows: Array, leads: Form) -> tuple[Array, Form]:
    """Each cell's lower bounds in order, and the forms of as many as are open in any cell."""
    order = np.argsort(_as_floats(lows), axis=0)
    worst = order[: max(1, int((~(lows > 0)).sum(axis=0).max()))]
    cells = np.arange(lows.shape[1])
    return lows[order, cells], leads.moved(lambda x: x[..., worst, cells])


def _as_floats(leads: Array) -> Array:
    return np.asarray(np.nan_to_num(leads.astype(float), nan=-np.inf))
