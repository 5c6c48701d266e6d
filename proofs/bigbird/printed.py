"""Statements of Appendix A as printed. Each is false, and names the claim that mends it."""

from fractions import Fraction
from functools import partial
from itertools import chain
from math import prod
from typing import Any

from sympy import Eq, IndexedBase, Sum, symbols

import exactformer as xf
from exactformer.proofs.bigbird.construction import (
    Grid,
    Point,
    compact,
    ids_are_distinct,
    ids_of,
    in_phases,
    proof,
    stack,
)
from exactformer.proofs.bigbird.lemma2 import one_shift, shifts_selectively

_n, _d, δ, k, t = symbols("n d delta k t")
l, g, S, T = map(IndexedBase, "lgST")

BUCKET = (δ ** (-(k - 1) * _d) <= l[k]) & (l[k] <= δ ** (-k * _d) - δ)
GLOBAL_ID = Eq(g[0], δ ** (-(_n + 1) * _d))
A = δ ** (-(_n + 1) * _d) + 1
FIRST = δ ** (-_n * _d - _d) + δ ** (-_n * _d)
LATER = 2 * δ ** (-_n * _d - _d) + δ ** (-_n * _d) + 1
RECURRENCE = Eq(g[k], A * g[k - 1] - FIRST * l[k] - l[k + 1])
UP = (
    A**k * δ ** (-_n * _d)
    - Sum(A ** (k - t) * LATER * δ ** (-t * _d), (t, 2, k))
    - A ** (k - 1) * FIRST * δ**-_d
    - δ ** (-(k + 1) * _d)
)
LP = (
    A**k * δ ** (-_n * _d)
    - Sum(A ** (k - t) * LATER * δ ** (-(t - 1) * _d), (t, 2, k))
    - A ** (k - 1) * FIRST
    - δ ** (-k * _d)
)
BOUNDS = (S[k] < g[k]) & (g[k] < T[k])
SWAPPED = (T[k] <= g[k]) & (g[k] <= S[k])

erratum = partial(proof.claim, expect="refuted")


def printed_bounds_of(grid: Grid) -> dict[str, list[Any]]:
    """(LP) and (UP) for k = 1, …, n, after the values that the base case sets."""
    sizes = {"n": grid.n, "d": grid.d, "delta": grid.delta}
    start = grid.N * grid.M
    return {
        "S": [start, *(xf.evaluate(LP, k=k, **sizes) for k in grid.phases)],
        "T": [start + grid.delta, *(xf.evaluate(UP, k=k, **sizes) for k in grid.phases)],
    }


@erratum(repaired_by="cells")
def printed_cells(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 1: each X is in one cell {X : ‖ReLU(X − P)‖∞ ≤ δ}.

    The cells overlap: X = 0 is in all of them. Use 0 ≤ X − P < δ.
    """
    grid = Grid(n, d, delta)

    def cells_holding(X: Point) -> int:
        # The norm is at most δ just if every entry is, so the count is a product over the entries.
        counts = [sum(max(x - p, Fraction(0)) <= delta for p in grid.levels) for x in chain(*X)]
        return prod(counts)

    about = "the number of cells that hold X is 1"
    return xf.forall(X=grid.points, holds=lambda X: xf.eq(cells_holding(X), 1, about=about))


@erratum(partial(one_shift, bias_on_key=True), repaired_by="selective-shift")
def printed_shift_head(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 2: two heads that subtract b from their keys make a selective shift.

    That adds a constant to a row of scores, so the heads cancel. The bias belongs on the query.
    """
    return shifts_selectively(Grid(n, d, delta))


@erratum(compact, formula=BUCKET, repaired_by="buckets")
def printed_buckets(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: the starting id l_k is at least δ^-(k−1)d, and less than δ^-kd.

    Row 1 has no offset, so l_1 can be 0. The other bounds hold.
    """
    return in_phases(Grid(n, d, delta), BUCKET, range(1, n + 1))


@erratum(compact, formula=GLOBAL_ID, repaired_by="buckets")
def printed_global_id(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: the global token starts with the id δ^-(n+1)d, which is also S_0.

    It starts with δ^-nd, the value that the paper's closed form goes on to use.
    """
    return in_phases(Grid(n, d, delta), GLOBAL_ID, range(1))


def with_printed_low_windows(n: int, d: int, delta: Fraction) -> xf.Network:
    grid = Grid(n, d, delta)
    windows = {
        f"low-{k}": (delta ** (-k * d), delta ** (-(k + 1) * d) - delta) for k in grid.phases
    }
    return stack(grid, [s._replace(window=windows.get(s.name, s.window)) for s in grid.shifts()])


@erratum(with_printed_low_windows, repaired_by="buckets")
def printed_low_window(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: sweeping [δ^-kd, δ^-(k+1)d) in phase k moves row k.

    That window holds l_(k+1). Sweep from the least l_k to the greatest.
    """
    grid = Grid(n, d, delta)

    def holds(run: xf.Run, P: Point) -> list[Any]:
        ids = ids_of(run, n)
        return [
            xf.ne(ids["f"][k], ids["l"][k], about=f"f_{k} differs from l_{k}") for k in grid.phases
        ]

    return xf.forall(P=grid.points, input=grid.rows, holds=holds)


@erratum(compact, formula=RECURRENCE, repaired_by="recurrence")
def printed_recurrence(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: the global id g_k obeys the recurrence of the inductive step.

    One sign in the coefficient of l_k is wrong, and l_(k+1) has lost its factor δ^-nd.
    """
    return in_phases(Grid(n, d, delta), RECURRENCE, range(1, n))


@erratum(compact, formula=[BOUNDS, Eq(S[k], LP), Eq(T[k], UP)], repaired_by="bounds")
def printed_bounds(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: S_k < g_k < T_k, with S_k from (LP) and T_k from (UP).

    The l's have negative coefficients, so T_k < S_k. Take g_k at the grid's two corners instead.
    """
    grid = Grid(n, d, delta)
    return in_phases(grid, BOUNDS, grid.phases, **printed_bounds_of(grid))


def with_printed_final_window(n: int, d: int, delta: Fraction) -> xf.Network:
    """With the tight S and T, since the printed ones leave the window empty."""
    grid = Grid(n, d, delta)
    *phases, final = grid.shifts()
    return stack(grid, [*phases, final._replace(window=(grid.S[1], grid.T[n] - delta))])


@erratum(with_printed_final_window, repaired_by="contextual-mapping")
def printed_final_window(n: int, d: int, delta: Fraction) -> xf.Statement:
    """Lemma 3: a last shift over [S_1, T_n) makes all ids distinct.

    As f_1 < S_1, row 1 never moves, and its id ignores the other tokens. Start at the least f_1.
    """
    return ids_are_distinct(Grid(n, d, delta))


def swapping_mends(n: int, d: int, delta: Fraction) -> Any:
    grid = Grid(n, d, delta)
    printed = printed_bounds_of(grid)
    inside = all(printed["T"][k] <= grid.S[k] and grid.T[k] <= printed["S"][k] for k in grid.phases)
    return "holds" if inside else "refuted"


@proof.claim(compact, formula=SWAPPED, expect=swapping_mends, repaired_by="bounds")
def swapped_bounds(n: int, d: int, delta: Fraction) -> xf.Statement:
    """The obvious mend, not in the paper: (LP) and (UP) hold with their roles swapped.

    It is false for d = 1, and true at some sizes with d ≥ 2.
    """
    grid = Grid(n, d, delta)
    return in_phases(grid, SWAPPED, grid.phases, **printed_bounds_of(grid))
