"""The contextual mapping as attention weights, for a cycle of patterns.

A row's id is u · row. Along a path γ on which each row reads the one before, the ids start as
l_2 < … < l_n < l_1. Each row in turn has the smallest id of all and reads the largest, so a shift
makes its l_i into y_i whatever else it reads. Then s all-max-shifts carry y_n to every row.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import exactformer as xf
from exactformer import blocks, patterns

Point = Sequence[Sequence[Fraction]]
Cycle = Sequence[Sequence[Sequence[int]]]
"""For each pattern, and each row, the rows that it reads."""
HARDMAX = "average-hardmax"
MAX_LISTED = 20_000

proof = xf.Proof(
    "sparse-universality",
    "Sparse attention computes any table on a grid (after Yun et al., arXiv 2006.04862)",
    n=xf.Integer(min=2, max=64, default=3),
    d=xf.Integer(min=1, max=64, default=1),
    delta=xf.Rational(
        default=Fraction(1, 2),
        where=lambda delta: delta.numerator == 1 and Fraction(1, MAX_LISTED) <= delta < 1,
        allowed=f"1/m for an integer m from 2 to {MAX_LISTED}, such as 1/2 or 1/10",
    ),
    w=xf.Integer(min=1, max=64, default=2),
)


class Grid:
    """The inputs {0, δ, …, 1 − δ}^(n×d), and the numbers that the construction takes from them."""

    def __init__(self, n: int, d: int, delta: Fraction) -> None:
        self.n, self.d, self.delta = n, d, delta
        self.m = m = delta.denominator
        self.D: int = m**d
        self.u: list[int] = [m**i for i in range(d)]
        self.levels = [k * delta for k in range(m)]
        self.points = xf.sequences(xf.sequences(self.levels, d), n)

    def id(self, row: Sequence[Fraction]) -> Fraction:
        """It takes the rows of the grid one to one onto 0, δ, …, (D − 1)δ."""
        return Fraction(sum(weight * x for weight, x in zip(self.u, row, strict=True)))


class Plan(NamedTuple):
    """What the weights take from the patterns: the path γ, the steps s, and the gains D and M."""

    cycle: Cycle
    path: Sequence[int]
    steps: int
    gain: int
    last_gain: int

    @property
    def offsets(self) -> list[int]:
        """What its position adds to each entry of each row: n − 1 for γ(1), and i − 2 for γ(i)."""
        n = len(self.path)
        return [(self.path.index(row) - 1) % n for row in range(n)]


def plan_for(grid: Grid, cycle: Cycle, *, forced: bool = False) -> Plan:
    """The patterns need self-loops, a path, and a number of steps after which all have heard all.

    If `forced`, the rows in order stand in for a missing path, and p(n − 1) for missing steps. With
    self-loops, that many steps are enough if any number is.
    """
    found = patterns.analyse(*cycle)
    if len(cycle[0]) != grid.n:
        raise xf.InputError(f"the patterns are for {len(cycle[0])} rows, not {grid.n}")
    if not forced and not (met := found.theorems["sparse-universality"]):
        if met is None:
            raise xf.Undecided("the search for a Hamiltonian path ran out of branches")
        needs = {"self_loops": "self-loops", "path": "a Hamiltonian path", "steps": "full reach"}
        missing = [what for name, what in needs.items() if name in found.obstacles]
        raise xf.InputError(f"the sparse construction needs {' and '.join(missing)}")
    steps = found.steps or len(cycle) * (grid.n - 1)
    last_gain = 2 * steps * grid.n * grid.m * grid.D**grid.n
    return Plan(found.cycle, found.hamiltonian_path or range(grid.n), steps, grid.D, last_gain)


def require_listable(count: int, what: str) -> None:
    if count > MAX_LISTED:
        raise xf.Undecided(f"it takes more than {MAX_LISTED:,} {what}; lower n, d or 1/delta")


def new_network(grid: Grid, plan: Plan) -> tuple[xf.Network, Any]:
    """A network with the positions and no layers, and its coordinates."""
    net = xf.Network()
    (x,) = net.coords(x=grid.d)
    net.name("id", x.dot(grid.u))
    net.positions([{x: [offset] * grid.d} for offset in plan.offsets])
    return net, x


def contextual_mapping(
    net: xf.Network,
    x: Any,
    grid: Grid,
    plan: Plan,
    *,
    compact: bool = False,
    scoring: str = HARDMAX,
    scale: Any = 1,
) -> None:
    """Add the layers to `net`, whose coordinates `x` hold rows of the grid plus `plan.offsets`.

    The network must be at the start of a cycle. Each shift spends a whole cycle, and there is one
    for each id that a row can have or, if `compact`, one for each row. Only x[0] changes. The ids
    are the y_i after the layer "sweep", and the q_k after "context".
    """
    shared = {"id": x.dot(grid.u), "into": x[0], "scoring": scoring, "scale": scale}
    ids_at_once, cycle = grid.D if compact else 1, list(plan.cycle)
    require_listable(count := (grid.n - 1) * grid.D // ids_at_once, "shifts")
    names = iter(_names("sweep", count))
    for offset, (before, row) in enumerate(pairwise(plan.path)):
        turn = next((t for t, reads in enumerate(cycle) if before in reads[row]), 0)
        pattern = {"cycle": cycle, "only": turn}
        for k in range(0, grid.D, ids_at_once):
            low = offset * sum(grid.u) + k * grid.delta - grid.delta / 2
            ends = low, low + ids_at_once * grid.delta
            blocks.selective_shift(
                net, next(names), gain=plan.gain, between=ends, pattern=pattern, **shared
            )
    for name in _names("context", plan.steps):
        blocks.all_max_shift(net, name, gain=plan.last_gain, pattern={"cycle": cycle}, **shared)


def _names(last: str, count: int) -> list[str]:
    return [*(f"{last}-{i}" for i in range(1, count)), last]
