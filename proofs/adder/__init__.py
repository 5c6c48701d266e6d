"""A decoder of one layer that adds two numbers, digit by digit from the lowest.

The prompt is the digits of a, those of b, and "=". At step k one softmax head adds the two
digits of column k. Another gives each earlier column j the weight base^(j − k), so that its sum is
at least 1 just if there is a carry. ReLUs then add the carry, and take the total modulo the base.
"""

from fractions import Fraction
from typing import Any

import exactformer as xf

__all__ = ["proof"]

proof = xf.Proof(
    "adder",
    "A decoder of one layer that adds, on all 10²⁰ pairs of ten-digit numbers",
    digits=xf.Integer(min=1, max=12, default=10),
    base=xf.Integer(min=2, max=16, default=10),
)

TOTAL = 3
"""The sum of a row's weights before they are normalised. The digits' part is at most 2."""
IGNORED = -200
"""The score of a row that is not wanted."""


def _scores(weights: list[Fraction]) -> list[xf.Real | int]:
    """For each column, for "=", which takes the weight that is left, and for what was written."""
    every = [*weights, TOTAL - 2 * sum(weights), 0]
    return [xf.Real(f"ln({weight})") if weight else IGNORED for weight in every]


@proof.model
def adder(digits: int, base: int, reach: int | None = None) -> xf.Network:
    """With a `reach`, a carry is seen only if it starts at most so many columns back."""
    net, kinds = xf.Network(), digits + 2
    digit, total, lower, excess, kind, here, before = net.coords(
        digit=1, total=1, lower=1, excess=1, kind=kinds, here=kinds, before=kinds
    )
    net.embed({d: {digit: d} for d in range(base)} | {"=": {}})
    rows = [*range(digits), *range(digits), digits, *[digits + 1] * digits]
    positions: list[Any] = [{kind: [int(k == own) for k in range(kinds)]} for own in rows]
    for step, position in enumerate(positions[2 * digits :]):
        back = [step - column for column in range(digits)]
        position[here] = _scores([Fraction(k == 0) for k in back])
        position[before] = _scores([Fraction(base) ** -k * (0 < k <= (reach or k)) for k in back])
    net.positions(positions)
    net.attend(
        "sums",
        xf.Head(query=here, key=kind, add={total: TOTAL * digit}),
        xf.Head(query=before, key=kind, add={lower: TOTAL * digit}),
        scoring="softmax",
        pattern="causal",
    )
    # `lower` is a multiple of base^−digits, but for what ignored rows leak. None is on the ramp.
    gap = Fraction(1, 4 * base**digits)
    net.feedforward("ramp", add={excess: xf.relu(lower - 1 + 3 * gap) / (2 * gap)})
    net.feedforward("carry", add={total: 1 - xf.relu(1 - excess)})
    wraps = 2 * (xf.relu(total - base + "3/4") - xf.relu(total - base + "1/4"))
    net.feedforward("wrap", add={total: -base * wraps})
    net.readout({d: 2 * d * total - d * d for d in range(base)})
    return net


@proof.claim(adder)
def adds(digits: int, base: int) -> xf.Statement:
    """Greedy decoding writes the digits of a + b, for all numbers a and b of so many digits."""
    number = xf.sequences(range(base), digits)
    return xf.generates(
        a=number,
        b=number,
        prompt=lambda a, b: [*a, *b, "="],
        writes=xf.transducer(
            start=0,
            step=lambda carry, a, b: divmod(a + b + carry, base),
            finish=lambda carry: [carry],
        ),
    )


adds.broken_by(at={"digits": 10, "base": 10}, reach=8)
