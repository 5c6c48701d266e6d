"""A head that counts a token's own row twice keeps the whole sequence, and the position too."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import exactformer as xf
from exactformer.proofs.approximation_rates.construction import proof


@proof.model
def doubling(tau: int, own: int = 2) -> xf.Network:
    """Position s = 1, …, τ has the value (x(s) in slot s, s/τ)."""
    net = xf.Network()
    slots, share, e = net.coords(slots=tau, share=1, e=tau)
    net.positions([{share: Fraction(s + 1, tau), e[s]: 1} for s in range(tau)])
    net.attend(
        "head",
        query=e * xf.Real(own).ln(),
        key=e,
        add={slots: slots, share: share},
        scoring="softmax",
        residual=False,
    )
    return net


def rows_of(x: Sequence[int]) -> list[list[int]]:
    return [[x[s] if slot == s else 0 for slot in range(2 * len(x) + 1)] for s in range(len(x))]


@proof.claim(doubling)
def self_weight(tau: int) -> xf.Statement:
    """The score ln 2 on a token's own row gives it the weight 2/(τ + 1), and others 1/(τ + 1)."""
    return xf.forall(
        t=range(tau),
        input=lambda t: rows_of(range(tau)),
        holds=lambda run, t: xf.eq(
            list(run["head"].weights(t).values()),
            [Fraction(1 + (s == t), tau + 1) for s in range(tau)],
        ),
    )


self_weight.broken_by(own=3)


@proof.claim(doubling)
def output_determines_input(tau: int) -> xf.Statement:
    """For x = 0 and the unit vectors, the output u at position t gives t = τ(τ + 1)(u_last − ½),
    and x(s) = (τ + 1)·u_s, halved if s = t.

    No score reads x, so u is affine in x, and these inputs stand for all. That step is not checked.
    """

    def holds(run: xf.Run, x: Sequence[int]) -> Iterator[Any]:
        for t, (u, last) in enumerate(zip(run.output["slots"], run.output["share"], strict=True)):
            yield xf.eq(tau * (tau + 1) * (last - Fraction(1, 2)), t + 1, about="the position")
            decoded = [(tau + 1) * u[s] / (1 + (s == t)) for s in range(tau)]
            yield xf.eq(decoded, x, about="the sequence")

    inputs = [[int(s == one) for s in range(tau)] for one in range(-1, tau)]
    return xf.forall(x=inputs, input=rows_of, holds=holds)


output_determines_input.broken_by(own=1)
