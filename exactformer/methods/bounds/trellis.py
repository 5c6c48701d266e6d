"""A domain as a graph in layers. Its inputs are the paths, which take one edge in each column.

A *cell* is a set of paths: it fixes the edges of some columns, and leaves the others FREE.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask

FREE = -1
NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class Column:
    """Its edges are in the order of their targets, and each lies on some path."""

    edges: Indices
    """Their numbers in the whole trellis, which increase."""
    sources: Indices
    targets: Indices
    """States are numbered from 0, with no gaps."""

    @cached_property
    def starts(self) -> Indices:
        """Where the edges into each state begin."""
        return np.flatnonzero(np.diff(self.targets, prepend=-1))

    @cached_property
    def by_source(self) -> tuple[Indices, Indices]:
        order = np.argsort(self.sources, kind="stable")
        return order, np.flatnonzero(np.diff(self.sources[order], prepend=-1))

    def only(self, kept: Mask) -> "Column":
        if kept.all():
            return self
        ends = (np.unique(x[kept], return_inverse=True)[1] for x in (self.sources, self.targets))
        return Column(self.edges[kept], *ends)


Trellis = Sequence[Column]
"""It starts from one state, and ends in one."""


class Paths:
    """Those of each of some sets, which are given by the edges that they may take."""

    def __init__(self, trellis: Trellis, masks: Sequence[Mask]) -> None:
        allowed, reached = [], np.ones((len(masks[0]), 1), dtype=bool)
        for column, mask in zip(trellis, masks, strict=True):
            allowed.append(mask & reached[:, column.sources])
            reached = np.logical_or.reduceat(allowed[-1], column.starts, axis=1)
        for column, mask in zip(reversed(trellis), reversed(allowed), strict=True):
            mask &= reached[:, column.targets]
            order, starts = column.by_source
            reached = np.logical_or.reduceat(mask[:, order], starts, axis=1)
        used = [np.asarray(mask.any(axis=0)) for mask in allowed]
        self.trellis = [column.only(kept) for column, kept in zip(trellis, used, strict=True)]
        self.allowed = [mask[:, kept] for mask, kept in zip(allowed, used, strict=True)]
        """By column, the edges that lie on a path of each set."""

    @staticmethod
    def of_cells(trellis: Trellis, cells: Indices) -> "Paths":
        fixed = zip(cells.T[..., None], trellis, strict=True)
        return Paths(trellis, [(edge == FREE) | (edge == column.edges) for edge, column in fixed])

    def longest(
        self, lengths: Sequence[Array], join: Callable[[Any, Any], Any] = np.add
    ) -> tuple[Array, Callable[[], Indices]]:
        """The greatest length of a path, and a way to find that path.

        `lengths` are by column, and then by set, by measure and by edge. Rounding is monotone, so
        the result is at least any path's length as it would be summed from the left.
        """
        totals: list[Array] = []
        best = None
        for column, allowed, own in zip(self.trellis, self.allowed, lengths, strict=True):
            total = own if best is None else join(best.take(column.sources, axis=-1), own)
            totals.append(total if allowed.all() else np.where(allowed[:, None], total, -np.inf))
            best = np.maximum.reduceat(totals[-1], column.starts, axis=-1)
        assert best is not None
        shape = best.shape

        def path() -> Indices:
            """By column, the place of its edge in this trellis."""
            places, state = [], np.zeros(shape, np.intp)
            for column, total in zip(reversed(self.trellis), reversed(totals), strict=True):
                places.append(np.where(column.targets == state, total, -np.inf).argmax(axis=-1))
                state = column.sources[places[-1]][..., None]
            return np.array(places[::-1])

        return best[..., 0], path

    def edges_at(self, places: Indices) -> Indices:
        """Paths as cells."""
        return np.stack([x.edges[at] for x, at in zip(self.trellis, places, strict=True)], axis=-1)

    def examples(self) -> Indices:
        """One path of each set."""
        lengths = [np.zeros((len(x), 1, x.shape[1])) for x in self.allowed]
        return self.edges_at(self.longest(lengths)[1]())[:, 0]

    def shares(self, choices: Sequence[int]) -> Array:
        """Of the domain, if a state of each column has so many edges."""
        share = np.ones((len(self.allowed[0]), 1))
        for column, allowed, count in zip(self.trellis, self.allowed, choices, strict=True):
            share = np.add.reduceat(share[:, column.sources] * allowed, column.starts, axis=1)
            share /= count
        return share[:, 0]


def split(trellis: Trellis, cells: Indices, column: int) -> Indices:
    """Each cell, with each edge of the column that it can take."""
    paths = Paths.of_cells(trellis, cells)
    parents, places = np.nonzero(paths.allowed[column])
    children = cells[parents]
    children[:, column] = paths.trellis[column].edges[places]
    return children


def alike(trellis: Trellis, cells: Indices) -> tuple[Indices, Indices]:
    """Cells that fix the same columns, and the same states beside them, have the same free parts.

    Gives one cell of each such class, and the class of each cell.
    """
    is_free = [False, *(cells[0] == FREE), False]
    classes = np.zeros(len(cells), np.intp)
    for number, column in enumerate(trellis):
        before, here, after = is_free[number : number + 3]
        for states, matters in ((column.sources, before), (column.targets, after)):
            if matters and not here:
                own = states[np.searchsorted(column.edges, cells[:, number])]
                classes = np.unique(classes * len(states) + own, return_inverse=True)[1]
    return cells[np.unique(classes, return_index=True)[1]], classes


def in_parts(cells: Indices, cost: int) -> list[Indices]:
    """Small enough to be worked on at once, if a cell takes `cost` numbers."""
    size = max(1, NUMBERS_AT_ONCE // cost)
    return [cells[start : start + size] for start in range(0, len(cells), size)]
