"""What a score bias cannot do: rows of weights sum to 1, so equal tokens stay equal."""

from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from typing import Any

from sympy import Eq, IndexedBase, Sum, symbols

import exactformer as xf
from exactformer.proofs.relative_positions.construction import (
    LN_2,
    constant_head,
    proof,
    random_rpe,
    toeplitz,
)

TOKENS = xf.sequences([0, 1, Fraction(-5, 2)], 2)
SPIKE = 6
w_Q, w_K, w_V, c = symbols("w_Q w_K w_V c")


@proof.claim(random_rpe, partial(random_rpe, scoring="average-hardmax"))
def constant(n: int) -> xf.Statement:
    """A random RPE network takes n copies of a row in {0, 1, −5/2}² to equal rows, under softmax
    and under hardmax."""
    return xf.forall(
        c=TOKENS,
        input=lambda c: [c] * n,
        holds=lambda *runs, c: [xf.eq(x.output.rows, [x.output.rows[0]] * n) for x in runs],
    )


constant.broken_by(urpe=True)


def any_head(last_factor: int = 1) -> xf.Network:
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.attend(
        "head",
        query=x * w_Q,
        key=x * w_K,
        add={x: x * w_V},
        scoring="softmax",
        score_bias=[symbols("B_1:3"), symbols("B_3:5")],
        multiplier=[[1, 1], [1, last_factor]],
    )
    return net


@proof.claim(any_head)
def constant_for_all() -> xf.Statement:
    """In one head of width 1, with any weights and any B, two tokens c both become c + c·w_V.

    The engine knows that equal values average to themselves. Here C is written out as all ones,
    which turns that rule off, so the certificate has to show that the weights sum to 1.
    """
    y = symbols("y_1:3")
    return xf.theorem(
        input=[[c], [c]],
        reads=lambda run: dict(zip(y, run.output["x"], strict=True)),
        shows=[Eq(each, c + c * w_V) for each in y],
    )


constant_for_all.broken_by(last_factor=2)


@proof.claim()
def variance(copies: int = 1) -> xf.Statement:
    """For targets t_1, …, t_N with the mean m, Σ (c − t_i)² = N(c − m)² + Σ (t_i − m)².

    This is one channel. Squared errors add up over the channels.
    """
    (size, i, k), m, t = symbols("N i k", integer=True), symbols("m"), IndexedBase("t")

    def total(term: Any, last: Any = size) -> Any:
        return Sum(term, (i, 1, last))

    error, spread = (c - t[i]) ** 2, (t[i] - m) ** 2
    difference = k * (c**2 - m**2) - 2 * (c - m) * total(t[i], k)
    return xf.theorem(
        given=[size >= 1, Eq(total(t[i]), size * m)],
        lemmas=[xf.each(k, 0, size, Eq(total(error, k) - total(spread, k), difference))],
        shows=Eq(total(error), copies * size * (c - m) ** 2 + total(spread)),
    )


variance.broken_by(copies=2)


def targets(n: int) -> dict[str, tuple[list[int], Fraction, Fraction]]:
    """For each target, the least squared error and the least largest error of a constant."""
    return {
        "t_i = i": ([*range(1, n + 1)], Fraction(n * (n * n - 1), 12), Fraction(n - 1, 2)),
        "spike": ([SPIKE] + [0] * (n - 1), Fraction(SPIKE**2 * (n - 1), n), Fraction(SPIKE, 2)),
    }


def errors(found: list[xf.Real], wanted: list[int]) -> tuple[Any, Any]:
    sizes = [abs(y - t) for y, t in zip(found, wanted, strict=True)]
    return sum(x * x for x in sizes), max(sizes)


@proof.claim(random_rpe)
def lower_bound(n: int, times: int = 1) -> xf.Statement:
    """On n copies of a row in {0, 1, −5/2}², a random RPE network's first channel misses t_i = i by
    at least n(n² − 1)/12 in squares and (n − 1)/2 somewhere. For (M, 0, …, 0) at M = 6, the least
    errors are M²(n − 1)/n and M/2."""

    def holds(run: xf.Run, c: Any) -> Iterator[Any]:
        for name, (wanted, *least) in targets(n).items():
            found = errors([row[0] for row in run.output.rows], wanted)
            yield [xf.ge(x, times * y, about=name) for x, y in zip(found, least, strict=True)]

    values = {f"least errors for {name}": each[1:] for name, each in targets(n).items()}
    return xf.forall(c=TOKENS, input=lambda c: [c] * n, holds=holds, values=values)


lower_bound.broken_by(times=100)


def best_constants(n: int, shift: int = 0) -> xf.Network:
    """Zero weights. For each target, the output bias b_2 writes its mean and its midrange."""
    net = xf.Network()
    (y,) = net.coords(y=4)
    wanted = [t for t, _, _ in targets(n).values()]
    best = [x for t in wanted for x in (Fraction(sum(t), n), Fraction(min(t) + max(t), 2))]
    net.feedforward("bias", add={y: xf.relu([0] * 4) + best + shift})
    return net


@proof.claim(best_constants)
def lower_bound_sharp(n: int) -> xf.Statement:
    """A network of biases alone attains each of the four bounds of lower-bound."""

    def holds(run: xf.Run) -> Iterator[Any]:
        channels = iter(zip(*run.output.rows, strict=True))
        for name, (wanted, *least) in targets(n).items():
            for norm, bound in enumerate(least):
                yield xf.eq(errors(list(next(channels)), wanted)[norm], bound, about=name)

    return xf.forall(input=lambda: [[0] * 4] * n, holds=holds)


lower_bound_sharp.broken_by(shift=1)


def biased_to_the_past(n: int) -> xf.Network:
    return constant_head(1, score_bias=toeplitz(n, lambda k: LN_2 if k >= 0 else 0))


def causal() -> xf.Network:
    return constant_head(1, pattern="causal")


@proof.claim(biased_to_the_past, causal)
def marker(n: int, others: int = 0) -> xf.Statement:
    """One marked token ends the obstruction. With B_ij = ln 2 for j ≤ i, position i reads
    2/(n + i) from a marker at position 1. Under a causal mask it reads 1/i."""
    places = range(1, n + 1)
    return xf.forall(
        input=lambda: [[0, 1, 0]] + [[0, others, 0]] * (n - 1),
        holds=lambda biased, masked: [
            xf.eq(biased.output["place"], [Fraction(2, n + i) for i in places]),
            xf.eq(masked.output["place"], [Fraction(1, i) for i in places]),
        ],
    )


marker.broken_by(others=1)


def offset_head(on_query: int = 0, on_key: int = 2) -> xf.Network:
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend(
        "head", query=x - on_query, key=x - on_key, add={y: x}, scoring="softmax", scale=LN_2
    )
    return net


@proof.claim(offset_head, lambda: offset_head(0, 0))
def key_offset() -> xf.Statement:
    """On x in {0, 1, 3}³, the scores x_i(x_j − 2)·ln 2 and x_i·x_j·ln 2 give the same output.

    They differ by a constant in each row. An offset acts only on the query's side.
    """
    return xf.forall(
        x=xf.sequences([0, 1, 3], 3),
        input=lambda x: [[each, 0] for each in x],
        holds=lambda offset, plain, x: xf.eq(offset.output.rows, plain.output.rows),
    )


key_offset.broken_by(on_query=2, on_key=0)
