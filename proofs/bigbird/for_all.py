"""The ids at every size: for all n ≥ 2, d ≥ 1 and δ = 1/D. These theorems are about formulas.

`layers_for_all` ties their update rules to the weights.
"""

from collections.abc import Callable
from typing import Any

from sympy import Eq, Implies, IndexedBase, Or, Sum, symbols

import exactformer as xf
from exactformer.proofs.bigbird.construction import place_value, proof
from exactformer.proofs.bigbird.layers_for_all import in_order

n, d, D, M, N, i, j, k = symbols("n d D M N i j k", integer=True)
delta, U = symbols("delta U")
a, l, f, g, S, T = map(IndexedBase, "alfgST")

SIZES = [n >= 2, d >= 1, D >= 2, Eq(M, D**d), Eq(N, M**n)]
SIZE_LEMMAS = [M >= 2, N >= M**2, N >= 4]

WIDTH = (M - 1) * delta
IN_BUCKETS = xf.each(k, 1, n, a[k] <= l[k], l[k] <= a[k] + WIDTH)
APART = xf.each(k, 1, n - 1, a[k] + WIDTH + delta <= a[k + 1])
BETWEEN = xf.each(k, 0, n, S[k] <= g[k], g[k] <= T[k])
GAPS = xf.each(k, 1, n, T[k - 1] + delta <= f[k], f[k] + delta <= S[k])
ORDERING = [xf.each(k, 1, n - 1, l[k] < l[k + 1], f[k] < f[k + 1]), l[n] < f[1], f[n] < g[n]]
BOUNDS = [BETWEEN, GAPS, APART, a[n] + WIDTH + delta <= S[0], ORDERING]

RULES_ARE_THE_NETWORK = (
    "The sequences are the network's ids, and the ends of its windows. recurrence-for-all proves "
    "one phase from the weights, and phases-for-all its assumptions; running the phases one after "
    "another is not checked."
)
DIGITS = "Each l_k is a_k + δ·c_k, where c_k has row k as its digits: digits-for-all, for each k."


def low(l_k: Any, g_before: Any, M: Any = M) -> Any:
    """f_k."""
    return l_k + M * (g_before - l_k)


def global_ids(
    g: Any, l: Callable[[Any], Any], start: Any = N, M: Any = M, N: Any = N
) -> list[Any]:
    """The update rules, from the starting ids l(k). In the last phase f_1 is the least id."""
    return [
        Eq(g[0], start),
        xf.each(k, 1, n - 1, Eq(g[k], g[k - 1] + N * (low(l(k), g[k - 1], M) - l(k + 1)))),
        Eq(g[n], g[n - 1] + N * (low(l(n), g[n - 1], M) - low(l(1), start, M))),
    ]


def in_base_D(digit: Any, length: Any) -> Any:
    return Sum(place_value(D, i) * digit, (i, 0, length - 1))


@proof.claim()
def digits_for_all(spare: int = 0) -> xf.Statement:
    """A row δ·x + E has the id E·(1 + D + … + D^(d−1)) + δ·c, where 0 ≤ c < D^d determines x."""
    x, y = (IndexedBase(name, integer=True) for name in "xy")
    E = symbols("E")

    def in_range(z: Any, length: Any) -> list[Any]:
        return [in_base_D(z[i], length) >= 0, in_base_D(z[i], length) <= D**length - 1]

    def agree(length: Any) -> Any:
        return Eq(in_base_D(x[i] - y[i], length), 0)

    def splits(length: Any) -> Any:
        parts = E * in_base_D(1, length) + delta * in_base_D(x[i], length)
        return Eq(in_base_D(delta * x[i] + E, length), parts)

    gap = in_base_D(x[i] - y[i], j)
    return xf.theorem(
        given=[
            [d >= 1, D >= 2],
            xf.each(k, 0, d - 1, x[k] >= 0, x[k] < D + spare, y[k] >= 0, y[k] < D + spare),
        ],
        lemmas=[
            xf.each(j, 0, d, splits(j)),
            xf.each(j, 0, d, in_range(x, j)),
            xf.each(j, 0, d, gap < D**j, -gap < D**j),
            xf.each(j, 1, d, Implies(agree(j), Eq(x[j - 1] - y[j - 1], 0))),
            xf.each(j, 1, d, Implies(agree(j), agree(j - 1))),
            xf.each(j, 0, d, Implies(agree(d), agree(d - j))),
        ],
        shows=[
            splits(d),
            in_range(x, d),
            xf.each(k, 1, d, Implies(agree(d), Eq(x[k - 1], y[k - 1]))),
        ],
        assumes=[
            "The sums are the network's ids. Their weights D^i are the construction's own "
            "place_value, but no network is run: that it uses them at every d, and that a token's "
            "row is δ·x + E and then 0, is not checked."
        ],
    )


digits_for_all.broken_by(spare=1)


def one_input(swapped: bool = False, least_D: int = 2) -> list[Any]:
    return [
        [*SIZES[:2], least_D <= D, *SIZES[3:], Eq(delta, 1 / D), Eq(U, in_base_D(1, d))],
        Eq(a[1], 0),
        xf.each(k, 2, n, Eq(a[k], U * M ** (k - 1))),
        IN_BUCKETS,
        global_ids(g, lambda k: l[k]),
        global_ids(T if swapped else S, lambda k: a[k] + WIDTH),
        global_ids(S if swapped else T, lambda k: a[k]),
        xf.each(k, 1, n, Eq(f[k], low(l[k], g[k - 1]))),
    ]


def bounds(given: list[Any]) -> xf.Statement:
    lemmas = [
        [delta > 0, 2 * delta <= 1, *SIZE_LEMMAS],
        xf.each(j, 1, d, in_base_D(1, j) >= 1, in_base_D(1, j) <= D**j - 1),
        [U >= 1, U <= M - 1],
        APART,
        xf.each(k, 1, n, a[k] >= 0, a[k] + WIDTH + delta <= M**k),
        xf.each(k, 1, n, a[k] + WIDTH + delta <= N),
        # In the last phase l_1 comes back with the other sign, and this margin absorbs it.
        xf.each(k, 1, n - 1, g[k] - S[k] >= WIDTH - l[1], T[k] - g[k] >= l[1]),
        BETWEEN,
        # The invariant: the window [S_k, T_k] is narrow beside its distance from 0.
        xf.each(k, 1, n - 1, S[k] - 2 * (T[k] - S[k]) >= 2 * N),
        GAPS,
    ]
    return xf.theorem(
        given=given, lemmas=lemmas, shows=BOUNDS, assumes=[RULES_ARE_THE_NETWORK, DIGITS]
    )


@proof.claim()
def bounds_for_all(swapped: bool = False, least_D: int = 2) -> xf.Statement:
    """S_k ≤ g_k ≤ T_k, T_(k−1) < f_k < S_k and l_1 < … < l_n < f_1 < … < f_n, at every size.

    l_k runs from a_k to a_k + δ(M − 1), and S and T are g at those two corners of the grid.
    """
    return bounds(one_input(swapped, least_D))


bounds_for_all.broken_by(swapped=True)
bounds_for_all.broken_by(least_D=1)


@proof.claim()
def phases_for_all(wraps: bool = True) -> xf.Statement:
    """In every phase p, and for every other token q, the assumptions of recurrence-for-all hold."""
    p, q = symbols("p q", integer=True)
    least, other = symbols("least other")
    places = [
        [p >= 1, p <= n, q >= 1, q <= n],
        Or((p < n) & Eq(least, l[p + 1]), Eq(p, n) & Eq(least, f[1] if wraps else l[1])),
        Or((q > p) & Eq(other, l[q]), (q < p) & Eq(other, f[q])),
    ]
    windows = (a[p], a[p] + WIDTH), (S[p - 1], T[p - 1])
    ordered = in_order(*windows, g=g[p - 1], l=l[p], f=f[p], least=least, other=other)
    by_transitivity = xf.theorem(
        given=[delta > 0, n >= 2, IN_BUCKETS, BOUNDS, places],
        lemmas=[
            xf.each(k, 1, n, f[1] <= f[k]),
            xf.each(k, p + 1, n, l[p + 1] <= l[k]),
            xf.each(k, q, n, l[q] <= l[k]),
            xf.each(k, 0, n, S[0] <= S[k]),
            xf.each(k, q, n, f[q] + delta <= S[k]),
            [l[q] + delta <= S[0], S[0] <= f[1], l[q] <= f[1]],
        ],
        shows=ordered,
    )
    return xf.theorem(
        given=[one_input(), places],
        lemmas=[bounds(one_input()), by_transitivity],
        shows=ordered,
        assumes=[RULES_ARE_THE_NETWORK, DIGITS],
    )


phases_for_all.broken_by(wraps=False)
