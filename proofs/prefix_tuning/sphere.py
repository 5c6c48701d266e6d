"""One head approximates a Lipschitz function on the circle."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from math import lcm
from typing import Any

import exactformer as xf
from exactformer.proofs.prefix_tuning.construction import (
    Point,
    anchors,
    circle,
    folded,
    on_circle,
    proof,
    tokens,
)

TOLERANCE = Fraction(1, 10**50)


def formula(x: Point, K: int, T: int, sharpness: Any) -> list[Any]:
    """split(x) · Z(x)/(Z(x) + T), which is core(x)/(Z(x) + T)."""
    terms = {a: xf.Real(sharpness * (x[0] * a[0] + x[1] * a[1])).exp() for a in anchors(K)}
    total = sum(terms.values()) + T
    return [sum(term * folded(a)[i] for a, term in terms.items()) / total for i in (0, 1)]


WHOLE_POWERS = lcm(*(x.denominator for a in anchors(2) for x in a)) ** 2 * xf.Real(2).ln()
"""At this λ, 25 ln 2, every exponential between two anchors of K = 2 is a power of 2."""


def rational_head(pattern: str = "full") -> xf.Network:
    return circle(2, WHOLE_POWERS, pattern=pattern)


@proof.claim(rational_head)
def head(T: int) -> xf.Statement:
    """If the T inputs are anchors, output i is split(x_i)·Z(x_i)/(Z(x_i) + T), whatever the others.

    Here K = 2 and λ = 25 ln 2, so that the softmax is rational and the equality exact.
    """
    wanted = {x: formula(x, 2, T, WHOLE_POWERS) for x in anchors(2)}
    return xf.forall(
        x=xf.sequences(anchors(2), T),
        input=lambda x: tokens(x),
        holds=lambda run, x: xf.eq(run.output["x"], [wanted[each] for each in x]),
    )


head.broken_by(pattern="causal")


@proof.claim(circle)
def head_at_sharpness(K: int, T: int, sharpness: Fraction, points: int) -> xf.Statement:
    """On 4·points points of the circle, the output is split(x)·Z(x)/(Z(x) + T) to 50 decimals."""

    def holds(run: xf.Run, x: Point) -> Iterator[Any]:
        for found, wanted in zip(run.output["x"][0], formula(x, K, T, sharpness), strict=True):
            yield xf.le(-TOLERANCE, found - wanted, TOLERANCE)

    others = [(1, 0)] * (T - 1)
    return xf.forall(x=anchors(points), input=lambda x: tokens([x, *others]), holds=holds)


head_at_sharpness.broken_by(pattern="causal")


def split_head(K: int, sharpness: Fraction) -> xf.Network:
    """A lone input reads only the prefix."""
    return circle(K, sharpness, pattern="strictly-causal")


@proof.claim(split_head)
def gibbs(K: int, points: int, entropy: int = 1) -> xf.Statement:
    """On 4·points points of the circle, the softmax of the prefix's N scores gives them a mean of
    at least their maximum less ln N."""

    def holds(run: xf.Run, x: Point) -> Any:
        scores, weights = run[0].scores(0), run[0].weights(0)
        mean = sum(weights[k] * score for k, score in scores.items())
        return xf.ge(mean, max(scores.values()) - entropy * xf.Real(4 * K).ln())

    return xf.forall(x=anchors(points), input=lambda x: tokens([x]), holds=holds)


gibbs.broken_by(entropy=0)


def error_bound(K: int, T: int, sharpness: Any) -> xf.Real:
    """√(δ² + 2 ln N/λ) + T/(T + exp(λ(1 − δ²/2))), for L = F = 1, δ = 1/K and N = 4K."""
    square = Fraction(1, K * K)
    spread = (square + 2 * xf.Real(4 * K).ln() / sharpness).sqrt()
    return xf.Real(spread + T / (T + xf.Real(sharpness * (1 - square / 2)).exp()))


def squared_errors(run: xf.Run, inputs: Sequence[Point]) -> list[Any]:
    pairs = zip(run.output["x"], map(folded, inputs), strict=True)
    differences = [(y[0] - f[0], y[1] - f[1]) for y, f in pairs]
    return [u * u + v * v for u, v in differences]


@proof.claim(circle)
def bound(K: int, sharpness: Fraction) -> xf.Statement:
    """For every x on the circle, with the T = 2 inputs x and −x, the head misses (|x_1|, x_2) by at
    most √(δ² + 2 ln N/λ) + T/(T + exp(λ(1 − δ²/2))).

    The inputs are ±((1 − t²)/(1 + t²), 2t/(1 + t²)), which cover the circle for |t| ≤ 1.
    """
    most = error_bound(K, 2, sharpness)

    def opposite(t: Any) -> list[Point]:
        return [on_circle(t, side) for side in (1, -1)]

    def holds(run: xf.Run, t: Any) -> list[Any]:
        errors = squared_errors(run, opposite(t))
        return [xf.le(error, most * most, about="the squared error") for error in errors]

    return xf.box(t=(-1, 1), input=lambda t: tokens(opposite(t)), holds=holds)


bound.broken_by(side=-1)
