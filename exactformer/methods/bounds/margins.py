"""Lower bounds on how far the expected label leads, in each of some cells.

The quick bound shares the work on the free columns among cells. The close one gives each cell its
own axes, and follows the worst direction back to a path.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.methods.bounds.averages import Averages, Terms, weights_between
from exactformer.methods.bounds.boxes import Box
from exactformer.methods.bounds.forms import Form, Symbols
from exactformer.methods.bounds.layout import Row
from exactformer.methods.bounds.network import Tabulated
from exactformer.methods.bounds.numbers import Numbers, is_finite
from exactformer.methods.bounds.trellis import FREE, Paths, Trellis, alike

NUMBERS_AT_ONCE = 1 << 22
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
        self._path_cost = 2 * max(widths, default=1) * edges
        self.quick_cost = self._work_after_heads() + 16 * sum(widths)
        self.close_cost = self.quick_cost + 8 * sum(widths) * edges
        """For one cell, in numbers worked out."""
        self.turnings = (True, False) if max(widths, default=1) > 1 else (False,)

    def _work_after_heads(self) -> int:
        """With results as wide as all the values, which needs the most symbols."""
        symbols, ranges = (
            Symbols(self.numbers, 1),
            [self.numbers.ends(x.values) for x in self._heads],
        )
        ends = ((low.min(axis=(0, 1)), high.max(axis=(0, 1))) for low, high in ranges)
        results = [symbols.between(low[:, None], high[:, None]).named() for low, high in ends]
        self._network.logits(symbols, results)
        return symbols.work

    def quick(self, cells: Indices) -> Array:
        """The cells all fix the same columns."""
        symbols, (examples, classes) = (
            Symbols(self.numbers, len(cells)),
            alike(self._trellis, cells),
        )
        results = [symbols.between(*self._box(x, cells, examples, classes)) for x in self._heads]
        leads = self._leads(symbols, [x.named() for x in results], cells)
        return self._least(symbols, leads.low, cells)

    def _box(
        self, head: Terms, cells: Indices, examples: Indices, classes: Indices
    ) -> tuple[Array, Array]:
        """The result is monotone in the free terms' average, and in their total weight."""
        numbers, algebra = self.numbers, self.numbers.algebra
        arithmetic, is_free = algebra.arithmetic, cells[0, head.columns] == FREE
        free = None
        if is_free.any():
            parts = [self._free(head.only(is_free), x) for x in in_parts(examples, self._path_cost)]
            free = [np.concatenate(x)[classes] for x in zip(*parts, strict=True)]
            if is_free.all():
                return free[3].T, free[4].T
        fixed = head.only(~is_free)
        tokens = np.array(
            [x[cells[:, k]] for k, x in zip(fixed.columns, fixed.tokens, strict=True)]
        ).T
        at = np.arange(len(fixed.columns)), tokens
        low, high = (x[at] for x in numbers.ends(fixed.scores))
        shift = high.max(axis=1, keepdims=True)
        shift = np.maximum(shift, free[0]) if free else shift
        weights = numbers.balls(*numbers.around(*weights_between(numbers, low, high, shift)))
        totals = algebra.total(weights)
        sums = algebra.total(arithmetic.multiply(weights[..., None], fixed.values[at]).mT)[..., 0]
        if free:
            scales = weights_between(numbers, free[0], free[0], shift)
            masses = numbers.balls(np.array(free[1:3])[:, None])
            masses = arithmetic.multiply(masses, numbers.balls(np.array(scales)[:, None]))
            sums = arithmetic.add(
                sums, arithmetic.multiply(masses, numbers.balls(np.array(free[3:])))
            )
            totals = arithmetic.add(totals, masses)
        low, high = (
            x.reshape(-1, *x.shape[-2:]) for x in numbers.ends(arithmetic.divide(sums, totals))
        )
        is_sound = (is_finite(low) & is_finite(high)).all(axis=0)
        return low.min(axis=0).T, np.where(is_sound, high.max(axis=0), np.inf).T

    def _free(self, terms: Terms, cells: Indices) -> tuple[Array, ...]:
        """The shift, the range of the total weight, and the range of the average."""
        averages = Averages(self.numbers, Paths.of_cells(self._trellis, cells), terms)
        low, high = (np.moveaxis(x, -1, 0) for x in self.numbers.ends(terms.values))
        negated, highest = np.split(
            averages.at_most(np.concatenate([-low, high])[None])[0], 2, axis=1
        )
        return averages.shift, averages.least, averages.most, -negated, highest

    def close(self, cells: Indices, *, turned: bool) -> CloseLook:
        """If `turned`, each head's box lies along the principal axes of its values in the cell."""
        numbers, paths = self.numbers, Paths.of_cells(self._trellis, cells)
        symbols = Symbols(numbers, len(cells))
        boxes = [Box(symbols, Averages(numbers, paths, x), turned) for x in self._heads]
        leads = self._leads(symbols, [box.result for box in boxes], cells)
        plain = self._of_rivals(leads.low, cells)
        count = max(1, int((~(plain > 0)).sum(axis=0).max()))
        order = np.argsort(np.nan_to_num(plain.astype(float), nan=-np.inf), axis=0)
        worst = leads.moved(lambda x: np.take_along_axis(x, order[(None,) * (x.ndim - 2)], -2))
        worst, own = worst.at(slice(count)), sum(len(box.result.centre) for box in boxes)
        terms = np.concatenate([worst.terms, np.zeros((own, *worst.centre.shape))])
        symbols.require(is_finite(terms))
        terms = np.where(symbols.lost, 1, terms)
        rest = Form(symbols, worst.centre, terms[own:], worst.error)
        extremes, influence = [x.extremes for x in boxes], np.zeros(cells.shape)
        for box in boxes:
            least, path = box.least_along(terms[box.symbols])
            rest, extremes = rest + symbols.around(least, 0 * least), [path[:, :1], *extremes]
            np.add.at(influence.T, box.columns, box.influence(terms[box.symbols, 0]).T)
        plain = np.take_along_axis(plain, order, 0)
        plain[:count] = np.where(rest.low > plain[:count], rest.low, plain[:count])
        anywhere = paths.longest([np.zeros((len(cells), 1, len(x.edges))) for x in paths.trellis])
        extremes.append(paths.edges_at(anywhere[1]()))
        return CloseLook(self._settled(symbols, plain, cells), np.hstack(extremes), influence)

    def _labels(self, cells: Indices) -> Indices:
        return self._expected.tokens[cells[:, self._expected.column]]

    def _leads(self, symbols: Symbols, results: Sequence[Form], cells: Indices) -> Form:
        """The expected label's logit, less each. The differences keep what the logits share."""
        logits, labels = self._network.logits(symbols, results), self._labels(cells)
        logits = logits.moved(lambda x: np.broadcast_to(x, (*x.shape[:-1], len(cells))))
        return logits.moved(lambda x: x[..., labels, np.arange(len(cells))][..., None, :]) - logits

    def _of_rivals(self, leads: Array, cells: Indices) -> Array:
        return np.where(np.arange(len(leads))[:, None] == self._labels(cells), np.inf, leads)

    def _least(self, symbols: Symbols, leads: Array, cells: Indices) -> Array:
        return self._settled(symbols, self._of_rivals(leads, cells), cells)

    def _settled(self, symbols: Symbols, leads: Array, cells: Indices) -> Array:
        """In float64, for the report. Only their signs are relied on."""
        usable = ~symbols.lost & (self._labels(cells) != NO_LABEL)
        margins = np.nan_to_num(leads.astype(float), nan=-np.inf).min(axis=0)
        return np.where(usable, margins, -np.inf)


def in_parts(cells: Indices, cost: int) -> list[Indices]:
    size = max(1, NUMBERS_AT_ONCE // cost)
    return [cells[start : start + size] for start in range(0, len(cells), size)]
