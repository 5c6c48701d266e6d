"""What a Toeplitz multiplier can do: write any absolute positions into a channel."""

from collections.abc import Sequence
from typing import Any

from sympy import Eq, Rational, symbols

import exactformer as xf
from exactformer.proofs.relative_positions.construction import (
    LN_2,
    constant_head,
    counter,
    proof,
    toeplitz,
)


def writes(places: Sequence[Any]) -> xf.Statement:
    """For all x, the tokens (x_i, 1, 0) become (x_i, 1, places[i])."""
    x = symbols(f"x_1:{len(places) + 1}")
    after = [symbols(f"y_{i} c_{i} p_{i}") for i in range(1, len(places) + 1)]
    return xf.theorem(
        input=[[each, 1, 0] for each in x],
        reads=lambda run: {
            name: number
            for names, row in zip(after, run.output.rows, strict=True)
            for name, number in zip(names, row, strict=True)
        },
        shows=[
            [Eq(y, before), Eq(c, 1), Eq(p, place)]
            for (y, c, p), before, place in zip(after, x, places, strict=True)
        ],
    )


def rpe_head(multiplier: Any = None) -> xf.Network:
    net = xf.Network()
    (x,) = net.coords(x=1)
    options = {"scale": LN_2, "score_bias": "(i - j)*ln(2)", "multiplier": multiplier}
    net.attend("head", query=x, key=x, add={x: x}, scoring="softmax", **options)
    return net


def urpe_head(n: int, ahead: int = 1) -> xf.Network:
    return rpe_head(toeplitz(n, lambda k: 1 if k >= 0 else ahead))


@proof.claim(urpe_head, rpe_head, defaults={"n": 3})
def contains_rpe(n: int) -> xf.Statement:
    """On {0, 1, −2}ⁿ, a URPE head with C all ones and the scores (x_i·x_j + i − j) ln 2 equals the
    RPE head."""
    return xf.forall(
        x=xf.sequences([0, 1, -2], n),
        input=lambda x: [[each] for each in x],
        holds=lambda urpe, rpe, x: xf.eq(urpe.output.rows, rpe.output.rows),
    )


contains_rpe.broken_by(ahead=0)


@proof.claim(counter)
def position(n: int) -> xf.Statement:
    """With C_ij = 1 for j ≤ i and 0 elsewhere, every token learns its position i exactly."""
    return writes(range(1, n + 1))


position.broken_by(masked=True)


def masked_counter(n: int) -> xf.Network:
    return counter(n, masked=True)


@proof.claim(masked_counter, expect="refuted", repaired_by="position")
def position_by_mask(n: int) -> xf.Statement:
    """With a causal mask in place of a triangular C, every token learns its position too.

    It does not: a mask normalises the weights again, and every token gets n.
    """
    return xf.forall(
        input=lambda: [[0, 1, 0]] * n,
        holds=lambda run: xf.eq(run.output["place"], range(1, n + 1)),
    )


def backward_counter(n: int, first: int = 0) -> xf.Network:
    return constant_head(1, multiplier=toeplitz(n, lambda k: int(-k >= first)))


@proof.claim(backward_counter)
def position_from_the_end(n: int) -> xf.Statement:
    """With C_ij = 1 for j ≥ i and 0 elsewhere, and no gain, token i gets (n − i + 1)/n."""
    return writes([Rational(n - i, n) for i in range(n)])


position_from_the_end.broken_by(first=1)


def table(n: int, start: int = 0) -> xf.Network:
    r = [start, *symbols(f"r_1:{n + 1}")]
    return constant_head(
        1, multiplier=toeplitz(n, lambda k: n * (r[k + 1] - r[k]) if k >= 0 else 0)
    )


@proof.claim(table)
def any_table(n: int) -> xf.Statement:
    """For any r_1, …, r_n and r_0 = 0, the multiplier c(k) = n(r_(k+1) − r_k) writes r_i at i.

    So one head for each column adds any absolute positions. That networks with absolute positions
    are universal is another theorem, and is not checked here.
    """
    return writes(symbols(f"r_1:{n + 1}"))


any_table.broken_by(start=1)


def cyclic(n: int, wraps: bool = True) -> xf.Network:
    c = symbols(f"C_0:{n}")
    return constant_head(1, multiplier=toeplitz(n, lambda k: c[k % n] if wraps or k >= 0 else 0))


@proof.claim(cyclic)
def circulant(n: int) -> xf.Statement:
    """Not every Toeplitz C helps. If c(k) depends only on k mod n, all tokens get its mean."""
    return writes([sum(symbols(f"C_0:{n}")) / n] * n)


circulant.broken_by(wraps=False)
