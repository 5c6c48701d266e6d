"""The layers at every size: the construction's own builder, given symbols for its numbers."""

from typing import Any

from sympy import Eq, Implies, Or, symbols

import exactformer as xf
from exactformer.proofs.bigbird.construction import Grid, Shifter, proof, stack

delta, D, M, N, rho, a, b, S, T = symbols("delta D M N rho a b S T")

WIDTH_STANDS_FOR_ALL = (
    "Rows of width 3 stand for rows of any width d + 1: the heads read a row only through its id, "
    "and write only its first coordinate."
)


class SymbolicGrid(Grid):
    """A star with three tokens, and symbols for δ, D, M and N."""

    def __init__(self) -> None:
        self.d, self.delta, self.base, self.M, self.N = 2, delta, D, M, N
        self.tokens = xf.Range(1, 4)


def row(id: Any, name: str) -> list[Any]:
    """Any row that has this id by the paper's u = (1, D, N). The weights must agree with it."""
    x, flag = symbols(f"x_{name} flag_{name}")
    return [id - D * x - N * flag, x, flag]


def any_shift(widened: int = 0, on_key: bool = False) -> xf.Network:
    shifter = Shifter(SymbolicGrid(), [[1, 2, 3], [], [], []])
    shifter.shift("shift", rho, a, b + widened * delta, on_key=on_key)
    return shifter.net


@proof.claim(any_shift)
def selective_shift_for_all() -> xf.Statement:
    """For any gain ρ and window [a, b], a row with its id z in the window gains ρ · (largest −
    smallest id that it reads), and a row that is δ or more outside the window does not move."""
    z, low, mid, high, after = symbols("z low mid high after")
    inside, outside = (a <= z) & (z <= b), Or(z <= a - delta, b + delta <= z)
    return xf.theorem(
        given=[delta > 0, a <= b, low <= mid, mid <= high, inside | outside],
        input=[row(id, id.name) for id in (z, mid, high, low)],
        reads=lambda run: {after: run.output["id"][0]},
        shows=[Implies(inside, Eq(after, z + rho * (high - low))), Implies(outside, Eq(after, z))],
        assumes=[
            "Three rows that are read stand for any that a graph lists, in any order: an averaging "
            "head of size 1 takes the largest id or the smallest, and no other matters.",
            WIDTH_STANDS_FOR_ALL,
        ],
    )


selective_shift_for_all.broken_by(widened=1)
selective_shift_for_all.broken_by(on_key=True)


def any_phase(more_gain: int = 0) -> xf.Network:
    grid = SymbolicGrid()
    low, high = grid.phase((a, b), (S, T))
    return stack(grid, [low._replace(gain=low.gain + more_gain), high])


def in_order(low: Any, high: Any, *, g: Any, l: Any, f: Any, least: Any, other: Any) -> list[Any]:
    """The low window holds only l, the high one only g, and f has passed them all."""
    return [
        [delta > 0, low[0] <= l, l <= low[1], low[1] + delta <= least, least <= other],
        [other + delta <= high[0], high[0] <= g, g <= high[1], high[1] + delta <= f],
    ]


@proof.claim(any_phase)
def recurrence_for_all(printed: bool = False, slack: int = 0) -> xf.Statement:
    """One phase turns l_k into f_k, turns g_(k−1) into g_k by the repaired recurrence, and moves no
    other row.

    `least` is the least id of another token: l_(k+1), or f_1 in the last phase. `other` is any
    further token's id. phases-for-all proves the assumptions, for every phase.
    """
    g, l, least, other = symbols("g l least other")
    results = g_k, f_k, least_k, other_k = symbols("g_k f_k least_k other_k")
    f = l + M * (g - l)
    rest = (N * M + N) * l + least if printed else N * (M - 1) * l + N * least
    return xf.theorem(
        given=in_order((a, b), (S, T), g=g, l=l, f=f, least=least, other=other + slack),
        input=[row(id, id.name) for id in (g, l, least, other)],
        reads=lambda run: dict(zip(results, run.output["id"], strict=True)),
        shows=[Eq(f_k, f), Eq(g_k, (N * M + 1) * g - rest), Eq(least_k, least), Eq(other_k, other)],
        assumes=[
            "A star of three tokens stands for a star of n, in any order: each further token reads "
            "only itself and the global token, and its id lies between those that the global "
            "token takes, as `other` does.",
            "Each phase of the network is the one that is run here, Grid.phase, with M = D^d, "
            "N = M^n and the windows of phases-for-all. The loop over the phases is not run.",
            WIDTH_STANDS_FOR_ALL,
        ],
    )


recurrence_for_all.broken_by(printed=True)
recurrence_for_all.broken_by(more_gain=1)
recurrence_for_all.broken_by(slack=1)
