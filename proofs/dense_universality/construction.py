"""The contextual mapping as attention weights, with positions or without.

A row's id is u · row. A sweep of selective shifts visits the ids from below, and lifts each row
above all the others: the j-th smallest id l_j becomes y_j. So y_n depends on every row, and a last
head adds a multiple of it to each, which gives q_j.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from typing import Any, NamedTuple

import exactformer as xf
from exactformer import blocks

Point = Sequence[Sequence[Fraction]]
Window = tuple[Fraction, Fraction]
HARDMAX = "average-hardmax"
MAX_LISTED = 20_000

proof = xf.Proof(
    "dense-universality",
    "Dense attention computes any table on a grid (after Yun et al., arXiv 1912.10077)",
    n=xf.Integer(min=2, max=64, default=2),
    d=xf.Integer(min=1, max=64, default=1),
    delta=xf.Rational(
        default=Fraction(1, 4),
        where=lambda delta: delta.numerator == 1 and Fraction(1, MAX_LISTED) <= delta < 1,
        allowed=f"1/m for an integer m from 2 to {MAX_LISTED}, such as 1/2 or 1/10",
    ),
)


class Shifts(NamedTuple):
    """A selective shift by `gain` for each window of ids, and then one head with `last_gain`."""

    windows: list[Window]
    gain: int
    last_gain: int


class Grid:
    """The inputs {0, δ, …, 1 − δ}^(n×d), and the numbers that the construction takes from them."""

    def __init__(self, n: int, d: int, delta: Fraction) -> None:
        self.n, self.d, self.delta = n, d, delta
        self.m = m = delta.denominator
        self.D: int = m**d
        self.u: list[int] = [m**i for i in range(d)]
        self.levels = [k * delta for k in range(m)]
        self.sizes = {"n": n, "D": self.D, "delta": delta}

    def matrices(self, entries: Sequence[Fraction]) -> Any:
        return xf.sequences(xf.sequences(entries, self.d), self.n)

    def id(self, row: Sequence[Fraction]) -> Fraction:
        """It takes the rows of the grid one to one onto 0, δ, …, (D − 1)δ."""
        return Fraction(sum(weight * x for weight, x in zip(self.u, row, strict=True)))

    def offsets(self, spacing: int = 1) -> list[int]:
        """What its position adds to each entry of each row."""
        return [spacing * j for j in range(self.n)]

    def equivariant_shifts(self) -> Shifts:
        return Shifts(self._windows([0], compact=False), self.D, self.D ** (self.n + 1))

    def positional_shifts(self, spacing: int = 1, *, compact: bool = False) -> Shifts:
        """There is a layer for each id that a row can have or, if `compact`, one for each row.

        The two agree as long as no row lands on an id that is still to be swept. A `spacing` of 2
        sees to that, and so does one of 1 unless d = 1 and n = 2.
        """
        last_gain = spacing * self.n * self.m * self.D ** (self.n + 1)
        return Shifts(self._windows(self.offsets(spacing), compact), self.D, last_gain)

    def swept(self, ids: Sequence[Any]) -> list[Any]:
        """The y_j by their recursion, from l_1 < … < l_n. No network is run."""
        _, *y = accumulate(ids, lambda y, l: self.D * y - (self.D - 1) * l, initial=ids[-1])
        return y

    def _windows(self, offsets: Sequence[int], compact: bool) -> list[Window]:
        starts = [Fraction(offset * sum(self.u)) for offset in offsets]
        if compact:
            return [(start, start + (self.D - 1) * self.delta) for start in starts]
        require_listable(len(starts) * self.D, "shifts")
        ids = [start + k * self.delta for start in starts for k in range(self.D)]
        return [(l, l) for l in ids]


def require_listable(count: int, what: str) -> None:
    if count > MAX_LISTED:
        raise xf.Undecided(f"it takes more than {MAX_LISTED:,} {what}; lower n, d or 1/delta")


def new_network(grid: Grid, offsets: Sequence[int] = ()) -> tuple[xf.Network, Any]:
    """A network without layers, and its coordinates."""
    net = xf.Network()
    (x,) = net.coords(x=grid.d)
    net.name("id", x.dot(grid.u))
    if offsets:
        net.positions([{x: [offset] * grid.d} for offset in offsets])
    return net, x


def contextual_mapping(
    net: xf.Network, x: Any, grid: Grid, shifts: Shifts, *, scoring: str = HARDMAX, scale: Any = 1
) -> None:
    """Add the layers to `net`, whose coordinates `x` hold rows of the grid, with any offsets.

    Only x[0] changes. The ids are the y_j after the layer "sweep", and the q_j after "context".
    """
    shared = {"id": x.dot(grid.u), "into": x[0], "scoring": scoring, "scale": scale}
    margin = grid.delta / 2
    for i, (low, high) in enumerate(shifts.windows, 1):
        name = "sweep" if i == len(shifts.windows) else f"sweep-{i}"
        ends = low - margin, high + margin
        blocks.selective_shift(net, name, gain=shifts.gain, between=ends, **shared)
    blocks.all_max_shift(net, "context", gain=shifts.last_gain, **shared)
