"""What is true of the construction."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from sympy import Eq, IndexedBase, ceiling, log, symbols

import exactformer as xf
from exactformer.proofs.bigbird.construction import (
    Grid,
    Point,
    compact,
    ids_are_distinct,
    ids_of,
    in_phases,
    proof,
    sweep,
)
from exactformer.proofs.bigbird.lemma2 import one_shift, shifts_selectively

M, N, k = symbols("M N k")
l, f, g, S, T = map(IndexedBase, "lfgST")

RECURRENCE = Eq(g[k], (N * M + 1) * g[k - 1] - N * (M - 1) * l[k] - N * l[k + 1])
BOUNDS = (S[k] <= g[k]) & (g[k] <= T[k])
GAPS = (T[k - 1] < f[k]) & (f[k] < S[k])
GROWTH = (N ** (k + 1) * M**k / 2 <= g[k]) & (g[k] <= 2 * N ** (k + 1) * M**k)

# q/δ is about M^(n²) · N^(n+1) M^n / δ, by the growth of g_n, and within a factor 2 of that.
_n, _d, δ = symbols("n d delta")
BITS_OF_AN_ID = ceiling(((2 * _n**2 + 2 * _n) * _d + 1) * log(1 / δ, 2)) + 1

GLOBAL_TOKEN_SKIPS_ROW_2 = [[1], [0, 1], [0, 2]]


@proof.claim()
def cells(delta: Fraction, closed: bool = False) -> xf.Statement:
    """Each multiple x of δ/4 in [0, 1) is in exactly one cell 0 ≤ x − p < δ."""
    levels = [i * delta for i in range(delta.denominator)]

    def holds(x: Fraction) -> Any:
        count = sum(0 <= x - p < delta or (closed and x - p == delta) for p in levels)
        return xf.eq(count, 1, about="the number of cells that hold x is 1")

    return xf.forall(x=[i * delta / 4 for i in range(4 * delta.denominator)], holds=holds)


cells.broken_by(closed=True)


@proof.claim(one_shift)
def selective_shift(n: int, d: int, delta: Fraction) -> xf.Statement:
    """With b on their queries, two heads make a selective shift, on every graph of three rows."""
    return shifts_selectively(Grid(n, d, delta))


selective_shift.broken_by(widened=1)


@proof.claim(compact)
def buckets(n: int, d: int, delta: Fraction, reach: int = 0) -> xf.Statement:
    """l_1 < … < l_n < g_0 = δ^-nd, and each l_k is in its own window, apart from the others."""
    grid = Grid(n, d, delta)
    windows = {k: (low, high + reach) for k, (low, high) in grid.windows["l"].items()}

    def holds(run: xf.Run, P: Point) -> Iterator[Any]:
        g_0, *l = run.input["id"]
        yield xf.eq(g_0, grid.N, about="g_0 = δ^-nd")
        yield xf.lt(*l, g_0, about="l_1 < … < l_n < g_0")
        for k, (low, high) in windows.items():
            yield xf.le(low, l[k - 1], high, about=f"l_{k} is in its window")
            yield xf.lt(high, windows[k + 1][0] if k < n else g_0, about="windows are disjoint")

    return xf.forall(
        P=grid.points, input=grid.rows, holds=holds, values={"windows": [*windows.values()]}
    )


buckets.broken_by(reach=2)


@proof.claim(compact, formula=RECURRENCE)
def recurrence(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The network's g_k obey the repaired recurrence for k < n, where M = δ^-d and N = δ^-nd."""
    return in_phases(Grid(n, d, delta), RECURRENCE, range(1, n))


recurrence.broken_by(wrong_gain=("low-1", 3))


@proof.claim(compact, formula=[BOUNDS, GAPS])
def bounds(n: int, d: int, delta: Fraction) -> xf.Statement:
    """S_k ≤ g_k ≤ T_k, with both ends attained at the grid's corners, and T_(k−1) < f_k < S_k."""
    grid = Grid(n, d, delta)
    limits = {"S": grid.S, "T": grid.T}
    attained = {grid.last_point: "S", grid.first_point: "T"}

    def holds(run: xf.Run, P: Any) -> Iterator[Any]:
        ids = ids_of(run, n)
        yield [xf.evaluate(BOUNDS, k=k, **ids, **limits) for k in range(n + 1)]
        yield [xf.evaluate(GAPS, k=k, **ids, **limits) for k in grid.phases]
        if end := attained.get(P):
            yield xf.eq([*ids["g"].values()], limits[end], about=f"{end} is attained")

    return xf.forall(P=grid.points, input=grid.rows, holds=holds, values=limits | grid.gains)


bounds.broken_by(wrong_gain=("high-2", 5))


@proof.claim(compact)
def ordering(n: int, d: int, delta: Fraction) -> xf.Statement:
    """After phase k, l_(k+1) < … < l_n < f_1 < … < f_k < g_k."""
    grid = Grid(n, d, delta)

    def holds(run: xf.Run, P: Point) -> Iterator[Any]:
        for k in grid.phases:
            g_k, *ids = run[f"high-{k}"]["id"]
            yield xf.eq(ids[k:], run.input["id"][k + 1 :], about=f"phase {k} leaves the later l's")
            yield xf.lt(*ids[k:], *ids[:k], g_k, about=f"the order after phase {k}")

    return xf.forall(P=grid.points, input=grid.rows, holds=holds)


ordering.broken_by(graph=GLOBAL_TOKEN_SKIPS_ROW_2)


@proof.claim(compact, formula=GROWTH)
def growth(n: int, d: int, delta: Fraction) -> xf.Statement:
    """g_k is within a factor 2 of the paper's leading term δ^-(n(k+1)d + kd) = N^(k+1) M^k."""
    return in_phases(Grid(n, d, delta), GROWTH, range(n + 1))


growth.broken_by(wrong_gain=("high-2", 16))


@proof.claim(compact, sweep)
def compact_equals_sweep(n: int, d: int, delta: Fraction) -> xf.Statement:
    """One layer for each window computes the same as the paper's one layer for each value in it."""
    grid = Grid(n, d, delta)
    return xf.forall(
        P=grid.points,
        input=grid.rows,
        holds=lambda one, other, P: xf.eq(
            one.output.rows, other.output.rows, about="equal outputs"
        ),
    )


compact_equals_sweep.broken_by(skip_last=True)


@proof.claim(compact, bits=BITS_OF_AN_ID)
def contextual_mapping(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The construction stands: on the star, all n·δ^-nd final ids q_j are distinct."""
    return ids_are_distinct(Grid(n, d, delta))


contextual_mapping.broken_by(graph=GLOBAL_TOKEN_SKIPS_ROW_2)
contextual_mapping.broken_by(wrong_gain=("final", 0))


def on_complete_graph(n: int, d: int, delta: Fraction, wrong_gain: Any = None) -> xf.Network:
    return compact(n, d, delta, "full", wrong_gain)


def on_star_plus_window(n: int, d: int, delta: Fraction, wrong_gain: Any = None) -> xf.Network:
    star = Grid(n, d, delta).star()
    graph = [{*reads, max(i - 1, 0), i, min(i + 1, n)} for i, reads in enumerate(star)]
    return compact(n, d, delta, graph, wrong_gain)


@proof.claim(on_complete_graph)
def contextual_mapping_complete(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The same weights give distinct ids when every row reads every row."""
    return ids_are_distinct(Grid(n, d, delta))


@proof.claim(on_star_plus_window)
def contextual_mapping_window(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The same weights give distinct ids on the star plus a window of three rows."""
    return ids_are_distinct(Grid(n, d, delta))


contextual_mapping_complete.broken_by(wrong_gain=("final", 0))
contextual_mapping_window.broken_by(wrong_gain=("final", 0))


@proof.claim(compact, expect=lambda n, d, delta: "refuted" if delta**-d == 2 and n % 2 else "holds")
def unique_encoding(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The last global id g_n determines the input.

    It does unless δ^-d = 2 and n is odd. The paper takes δ to be small, so this is no erratum.
    """
    grid = Grid(n, d, delta)
    return xf.distinct(
        P=grid.points, input=grid.rows, of=lambda run, P: [run[f"high-{n}"]["id"][0]]
    )


unique_encoding.broken_by(wrong_gain=("high-2", 0))
