"""Heads with the weights softmax(QKᵀ + B) ⊙ C. An RPE has only B, and a URPE has a Toeplitz C too.

The text counts positions from 1, and the engine counts rows from 0.
"""

import random
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import exactformer as xf

proof = xf.Proof(
    "relative-positions",
    "Relative positions cannot tell equal tokens apart, and a multiplier repairs that",
    n=xf.Integer(min=2, max=64, default=4),
    trial=xf.Integer(min=0, default=0),
)

LN_2 = xf.Real(2).ln()


def toeplitz(n: int, entry: Callable[[int], Any]) -> list[list[Any]]:
    return [[entry(i - j) for j in range(n)] for i in range(n)]


def triangle(n: int) -> list[list[int]]:
    return toeplitz(n, lambda k: int(k >= 0))


def constant_head(gain: Any, **options: Any) -> xf.Network:
    """On tokens (x, c, 0), a head with W_Q = W_K = 0 that moves gain · c into the third channel."""
    net = xf.Network()
    _, c, place = net.coords(x=1, c=1, place=1)
    net.attend("head", query=0, key=0, add={place: gain * c}, scoring="softmax", **options)
    return net


@proof.model
def counter(n: int, masked: bool = False) -> xf.Network:
    return (
        constant_head(n, pattern="causal") if masked else constant_head(n, multiplier=triangle(n))
    )


def random_rpe(n: int, trial: int, scoring: str = "softmax", urpe: bool = False) -> xf.Network:
    """Three blocks of two heads, with any B. `urpe` gives the last block a multiplier."""
    draw, net = random.Random(trial), xf.Network()
    (x,) = net.coords(x=2)

    def numbers(size: int) -> list[Fraction]:
        return [Fraction(draw.randint(-6, 6), 3) for _ in range(size)]

    def linear(form: xf.Form, size: int) -> list[xf.Form]:
        return [form.dot(numbers(len(form))) for _ in range(size)]

    def head() -> xf.Head:
        return xf.Head(
            query=linear(x, 2),
            key=linear(x, 2),
            add={x: linear(x, 2)},
            score_bias=[numbers(n) for _ in range(n)],
            multiplier=triangle(n) if urpe and block == 3 else None,
        )

    for block in (1, 2, 3):
        net.attend(f"attention-{block}", head(), head(), scoring=scoring)
        units = xf.relu([each + bias for each, bias in zip(linear(x, 3), numbers(3), strict=True)])
        update = [each + bias for each, bias in zip(linear(units, 2), numbers(2), strict=True)]
        net.feedforward(f"feedforward-{block}", add={x: update})
    return net
