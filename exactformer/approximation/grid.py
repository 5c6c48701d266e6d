"""The cells of the unit cube, and how a point of it is given to a network."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias, TypeVar

from flint import fmpq

from exactformer.approximation.intervals import Interval
from exactformer.model.layers import Vector
from exactformer.model.model import Model
from exactformer.reals.real import ZERO, Real

T = TypeVar("T")
Cell: TypeAlias = tuple[int, ...]
"""For each entry x of the input, by rows, the k with kδ ≤ x < (k + 1)δ."""


@dataclass(frozen=True)
class Grid:
    """[0, 1]^(n×d) in cells of side δ = 1/steps. A cell's core leaves out a ramp atop each side."""

    n: int
    d: int
    steps: int
    ramp: fmpq
    """Its width, as a share of δ."""

    def cells(self) -> list[Cell]:
        return list(product(range(self.steps), repeat=self.n * self.d))

    def corner(self, cell: Cell) -> list[fmpq]:
        return [fmpq(k, self.steps) for k in cell]

    def centre(self, cell: Cell) -> list[fmpq]:
        return [fmpq(2 * k + 1, 2 * self.steps) for k in cell]

    def core(self, cell: Cell) -> tuple[Interval, ...]:
        return tuple(Interval(low, low + (1 - self.ramp) / self.steps) for low in self.corner(cell))

    def tokens(self, entries: Sequence[T]) -> list[tuple[T, ...]]:
        return [tuple(entries[i : i + self.d]) for i in range(0, len(entries), self.d)]

    def rows(self, model: Model, point: Sequence[fmpq]) -> list[Vector]:
        """The tokens are the first d coordinates of the last n rows. All else is 0."""
        assert isinstance(model.positions, tuple)
        before = [(ZERO,) * model.width] * (len(model.positions) - self.n)
        padding = (ZERO,) * (model.width - self.d)
        return before + [(*map(Real, token), *padding) for token in self.tokens(point)]
