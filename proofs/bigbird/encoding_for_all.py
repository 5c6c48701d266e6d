"""What the last ids tell of the input, at every size.

Ids are in units of δ here, which makes them integers. A prime marks a second input.
"""

from collections.abc import Sequence
from typing import Any

from sympy import Eq, Implies, IndexedBase, Or, symbols

import exactformer as xf
from exactformer.proofs.bigbird.construction import proof
from exactformer.proofs.bigbird.for_all import (
    DIGITS,
    RULES_ARE_THE_NETWORK,
    SIZE_LEMMAS,
    SIZES,
    global_ids,
    low,
)

n, d, D, M, N, W, i, j, k, m = symbols("n d D M N W i j k m", integer=True)
a, c, c2, f, f2, g, g2 = symbols("a c c' f f' g g'", cls=IndexedBase, integer=True)
SAME_INPUT = xf.each(k, 1, n, Eq(c[k], c2[k]))
IN_UNITS = (
    "Each id is divided by δ, which makes it an integer and g_0 = N·D. The update rules are "
    "linear, so they keep their form; that step is not checked."
)


def an_input(c: Any, g: Any) -> list[Any]:
    return [xf.each(k, 1, n, c[k] >= 0, c[k] < M), global_ids(g, lambda k: a[k] + c[k], N * D)]


def encodes_uniquely(sizes: Sequence[Any]) -> xf.Statement:
    def e(k: Any) -> Any:
        return c[k] - c2[k]

    def y(k: Any) -> Any:
        return g[k] - g2[k]

    news = e(k + 1) + (M - 1) * e(k)
    lemmas = [
        SIZE_LEMMAS,
        # A difference y is at least N once there is one, and no later news can cancel it.
        xf.each(k, 1, n - 1, Or(news <= -1, Eq(news, 0), news >= 1)),
        xf.each(k, 0, n - 1, Or(y(k) <= -N, Eq(y(k), 0), y(k) >= N)),
        Eq(y(n - 1), 0),
        xf.each(k, 1, n - 1, Implies(Eq(y(k), 0), Eq(y(k - 1), 0))),
        xf.each(m, 1, n, Eq(y(n - m), 0)),
        xf.each(k, 1, n - 1, Eq(y(k) - (N * M + 1) * y(k - 1), -N * news)),
        xf.each(k, 1, n - 1, Eq(news, 0)),
        # So e at least doubles in size at each step, and yet it ends where it began.
        Eq(e(n), e(1)),
        xf.each(k, 2, n, e(k) ** 2 >= 4 * e(1) ** 2),
        Eq(e(1), 0),
    ]
    return xf.theorem(
        given=[sizes, SIZES, an_input(c, g), an_input(c2, g2), Eq(g[n], g2[n])],
        lemmas=lemmas,
        shows=SAME_INPUT,
        assumes=[RULES_ARE_THE_NETWORK, DIGITS, IN_UNITS],
    )


@proof.claim()
def unique_encoding_for_all(sizes: Sequence[Any] = (M >= 3,)) -> xf.Statement:
    """If δ^-d ≥ 3, the last global id g_n determines the input, for every n ≥ 2.

    Ids are in units of δ, and a prime marks the second input.
    """
    return encodes_uniquely(sizes)


unique_encoding_for_all.broken_by(sizes=[Eq(n, 3), Eq(d, 1), Eq(D, 2), c[1] < c2[1]])


def with_f(c: Any, f: Any, g: Any) -> list[Any]:
    return [
        xf.each(k, 1, n, a[k] >= 0, a[k] + M <= N * D),
        an_input(c, g),
        xf.each(k, 1, n, Eq(f[k], low(a[k] + c[k], g[k - 1]))),
    ]


def f_increases(c: Any, f: Any, g: Any) -> xf.Statement:
    return xf.theorem(
        given=[n >= 2, D >= 2, M >= 2, N >= 4, with_f(c, f, g)],
        lemmas=[
            xf.each(k, 0, n - 1, g[k] >= N * D),
            xf.each(k, 1, n, f[k] >= N * D),
            xf.each(k, 1, n - 1, g[k] - g[k - 1] >= N * (f[k] - a[k + 1] - c[k + 1])),
        ],
        shows=[xf.each(k, 1, n, f[k] >= 0), xf.each(k, 1, n - 1, f[k] < f[k + 1])],
    )


@proof.claim()
def contextual_mapping_for_all(large: bool = True) -> xf.Statement:
    """If δ^-d ≥ 3 and the last multiplier W is above every f_k/δ, then all q_j are distinct.

    Token i of one input and token j of another end with the same id. Ids are in units of δ. The
    paper's W = δ^-n²d is too small for this argument, and is verified only size by size.
    """
    tokens = [i >= 1, i <= n, j >= 1, j <= n]
    collision = Eq(f[i] + W * (g[n] - f[i]), f2[j] + W * (g2[n] - f2[j]))
    below_W = [f[i] < W, f2[j] < W] if large else Eq(W, 1)
    given = [M >= 3, SIZES, tokens, with_f(c, f, g), with_f(c2, f2, g2), below_W, collision]
    lemmas = [
        SIZE_LEMMAS,
        f_increases(c, f, g),
        f_increases(c2, f2, g2),
        xf.theorem(  # f_j is the remainder of q_j modulo W, and g_n − f_j is the quotient.
            given=[f[i] >= 0, f2[j] >= 0, below_W, collision],
            lemmas=[W >= 1, Eq(g[n] - f[i], g2[n] - f2[j])],
            shows=[Eq(g[n], g2[n]), Eq(f[i], f2[j])],
        ),
        encodes_uniquely([M >= 3]),
        xf.each(k, 0, n - 1, Eq(g[k] - g2[k], 0)),
        xf.theorem(
            given=[tokens, xf.each(k, 1, n - 1, f[k] < f[k + 1]), Eq(f[i], f[j])],
            lemmas=[xf.each(k, i + 1, n, f[i] < f[k]), xf.each(k, j + 1, n, f[j] < f[k])],
            shows=Eq(i, j),
        ),
    ]
    return xf.theorem(
        given=given,
        lemmas=lemmas,
        shows=[Eq(i, j), SAME_INPUT],
        assumes=[
            RULES_ARE_THE_NETWORK,
            DIGITS,
            IN_UNITS,
            "The a_k are in the range that bounds-for-all proves, and the last layer is the shift "
            "of selective-shift-for-all with gain W.",
        ],
    )


contextual_mapping_for_all.broken_by(large=False)
