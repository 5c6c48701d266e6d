"""Scores that differ by amounts within a range of `osc` give weights at a total variation distance
of at most tanh(osc/4). That is (r − 1)/(r + 1), for r² = exp(osc)."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from sympy import symbols

import exactformer as xf
from exactformer.proofs.approximation_rates.construction import proof


def two_heads(cooling: int = 1) -> xf.Network:
    """A row holds two scores for itself, and each head reads one."""
    net = xf.Network()
    scores, out = net.coords(scores=2, out=1)
    heads = [xf.Head(query=cooling, key=score, add={out: score}) for score in scores]
    net.attend("heads", *heads, scoring="softmax")
    return net


def variation(run: xf.Run) -> xf.Real:
    first, second = (run["heads"].weights(0, head=head) for head in range(2))
    return xf.Real(sum(abs(first[j] - second[j]) for j in first) / 2)


@proof.claim(two_heads)
def softmax_distance() -> xf.Statement:
    """For scores a and b in {ln 1, ln 2, ln 9}³, the weights are within tanh(osc(a − b)/4).

    The distance is the total variation, and osc is max − min. Logarithms keep both sides algebraic,
    so the cases of equality are decided too.
    """

    def holds(run: xf.Run, powers: Sequence[Sequence[int]]) -> Any:
        ratios = [Fraction(a, b) for a, b in powers]
        r = xf.Real(max(ratios) / min(ratios)).sqrt()
        return xf.le(variation(run), (r - 1) / (r + 1), about="the total variation distance")

    logarithms = {power: xf.Real(power).ln() for power in (1, 2, 9)}
    return xf.forall(
        powers=xf.sequences(xf.sequences(list(logarithms), 2), 3),
        input=lambda powers: [[logarithms[a], logarithms[b], 0] for a, b in powers],
        holds=holds,
    )


softmax_distance.broken_by(cooling=2)


@proof.claim()
def softmax_distance_for_all(plus: int = 1) -> xf.Statement:
    """Probabilities whose odds are within a factor of r² differ by at most (r − 1)/(r + 1)."""
    p, q, r = symbols("p q r")
    total = 1 - q + r**2 * q
    return xf.theorem(
        given=[p >= 0, p <= 1, q >= 0, q <= 1, r >= 1, p * (1 - q) <= r**2 * q * (1 - p)],
        lemmas=[
            total >= 1,
            (r - 1) * (1 - (r + 1) * q) ** 2 >= 0,
            total * (r - 1 - (r + 1) * (p - q)) >= 0,
        ],
        shows=(r + plus) * (p - q) <= r - 1,
        assumes=[
            "The distance is p − q, for the weights p and q of some set of rows. "
            "Their odds are within a factor of exp(osc) = r²."
        ],
    )


softmax_distance_for_all.broken_by(plus=100)
