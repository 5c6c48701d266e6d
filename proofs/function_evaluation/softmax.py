"""How cold a softmax must be to stand in for hardmax. Weights go as exp(β · score)."""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, partial
from typing import Any

import exactformer as xf
from exactformer.proofs.function_evaluation.construction import (
    CASES,
    alternating,
    pairs,
    points,
    proof,
    two_layers,
    values_only,
)
from exactformer.proofs.function_evaluation.gap import gap

THRESHOLD_BITS = 26


def criterion(n: int, beta: Any) -> tuple[xf.Real, xf.Real]:
    """Cases 2 and 3 are right on all inputs just if the first of these is less than the second.

    The first is the weight of the wrong keys, relative to the right one. The worst f sends them all
    to one value, nearly a quarter turn from f(t).
    """
    wrong = sum(((beta * (cosine - 1)).exp() for cosine, _ in points(n)[1:]), xf.Real(0))
    sines = [xf.circle(2 * j - 1, 2 * n)[1] for j in range(1, n // 2 + 1)]
    return wrong, sines[0] / max(sines)


def is_cold_enough(n: int, beta: Any) -> bool:
    wrong, allowed = criterion(n, beta)
    return bool(wrong < allowed)


@cache
def threshold(n: int) -> tuple[Fraction, Fraction]:
    """Close rationals below and above β*. The wrong keys' weight falls as β grows, so bisect."""
    low, high = Fraction(0), Fraction(1)
    while not is_cold_enough(n, high):
        low, high = high, 2 * high
    for _ in range(THRESHOLD_BITS):
        middle = (low + high) / 2
        low, high = (low, middle) if is_cold_enough(n, middle) else (middle, high)
    return low, high


def near_threshold(n: int, side: str = "above") -> xf.Network:
    low, high = threshold(n)
    beta = Fraction(1001, 1000) * high if side == "above" else Fraction(999, 1000) * low
    return pairs(n, "softmax", beta)


@proof.claim(near_threshold)
def softmax_threshold(n: int) -> xf.Statement:
    """In case 3, softmax answers f(t) just above the threshold β*. Its twin fails just below.

    The two β are 1.001 times a rational above β*, and 0.999 times one below.
    """
    return CASES[3].answers(n)


softmax_threshold.broken_by(side="below")


@proof.claim()
def softmax_criterion(n: int, divided_by: int = 1) -> xf.Statement:
    """β = ln(n)/g_n is above the threshold β*, which is reported between two rationals."""
    beta = xf.Real(n).ln() / gap(n) / divided_by
    about = "the wrong keys weigh less than they may"
    return xf.forall(
        holds=lambda: xf.lt(*criterion(n, beta), about=about),
        values={"β*": threshold(n), "ln(n)/g_n": beta},
    )


softmax_criterion.broken_by(divided_by=2)


def at_beta(n: int, beta: Fraction, cooling: int = 1) -> xf.Network:
    return pairs(n, "softmax", cooling * beta)


@proof.claim(at_beta, expect=lambda n, beta: "holds" if is_cold_enough(n, beta) else "refuted")
def softmax_at_beta(n: int) -> xf.Statement:
    """In case 2, softmax at the parameter beta answers f(t).

    This is expected to hold just if beta is above the threshold β*.
    """
    return CASES[2].answers(n)


softmax_at_beta.broken_by(cooling=0)


def claim_cold(case: int, build: Callable[..., xf.Network]) -> xf.Claim:
    def cold(n: int, cooling: int = 1, averaged: bool = True) -> xf.Network:
        built = partial(build, averaged=averaged) if case == 5 else build
        return built(n, "softmax", cooling * 2 * n * n * xf.Real(n).ln())

    title = f"Given {CASES[case].description}, softmax at β = 2n² ln n answers f(t)."
    claim = proof.claim(cold, name=f"softmax-case-{case}", title=title)(CASES[case].answers)
    claim.broken_by(cooling=0)
    return claim


for number, model in enumerate([values_only, pairs, pairs, alternating], 1):
    claim_cold(number, model)
# However cold it is, softmax averages the first layer's tie. So it needs the repaired second layer.
claim_cold(5, two_layers).broken_by(averaged=False)
