"""The head as a convolution with the von Mises–Fisher kernel. Arb encloses the integrals and the
Bessel functions, and the claims are about the ends of those enclosures."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count, takewhile
from typing import Any

from flint import acb, arb, ctx, fmpq

import exactformer as xf
from exactformer.proofs.prefix_tuning.construction import frozen_head, proof, tokens

BITS = 256
TOLERANCE = Fraction(1, 10**40)
N = 12


def ball(x: Fraction) -> arb:
    return arb(fmpq(x.numerator, x.denominator))


def agrees(enclosure: arb, number: Any, about: str) -> list[Any]:
    if not enclosure.rad() < ball(TOLERANCE) / 4:
        raise xf.Undecided(f"{BITS} bits do not enclose {about} closely enough")
    ends = [xf.Real(end.fmpq()) for end in (enclosure.lower(), enclosure.upper())]
    return [xf.le(-TOLERANCE, number - end, TOLERANCE, about=about) for end in ends]


@proof.claim()
def kernel_moments(power: int = 1) -> xf.Statement:
    """On S², the kernel (λ/sinh λ)·exp(λt) has the mean 1 and the first moment coth λ − 1/λ, to 40
    decimals, at λ = 1, 5 and 20."""

    def moment(sharpness: int, k: int) -> arb:
        integral = acb.integral(lambda t, _: t**k * (sharpness * t).exp(), -1, 1).real
        return integral * sharpness / arb(sharpness).sinh() / 2

    def holds(sharpness: int) -> list[Any]:
        square = xf.Real(2 * sharpness).exp()
        first = (square + 1) / (square - 1) - Fraction(1, sharpness)
        with ctx.workprec(BITS):
            return [
                agrees(moment(sharpness, 0), 1, "the mean"),
                agrees(moment(sharpness, power), first, "the first moment"),
            ]

    return xf.forall(sharpness=[1, 5, 20], holds=holds)


kernel_moments.broken_by(power=2)


def quadrature(sharpness: Fraction, places: int = N, pattern: str = "full") -> xf.Network:
    """Evenly spaced anchors. The first value is 1/(N·I_0(λ)) to 256 bits, and the second is 1."""
    with ctx.workprec(BITS):
        value = xf.Real((1 / (places * ball(sharpness).bessel_i(0))).mid().fmpq())
    around = [xf.circle(k, places) for k in range(places)]
    return frozen_head(around, [(value, 1)] * places, sharpness, pattern)


def core(run: xf.Run) -> Any:
    """The sum before it is normalised. A lone input scores 0, so its weight is the factor."""
    if (factor := run[0].weights(0)[0]) == 0:
        raise xf.Undecided("the input's own weight was rounded to 0, so the core cannot be read")
    return run.output["x"][0][0] / factor


def at_angles(holds: Any) -> xf.Statement:
    """θ = 2πk/4N runs from an anchor to the middle between two."""
    return xf.forall(k=range(3), input=lambda k: tokens([xf.circle(k, 4 * N)]), holds=holds)


@proof.claim(quadrature)
def core_series(sharpness: Fraction) -> xf.Statement:
    """With 12 evenly spaced anchors, core(θ) = 1 + 2 Σ_j I_(12j)(λ) cos(12jθ)/I_0(λ) to 40
    decimals, at θ = 0, π/24 and π/12.

    The series stops at its first coefficient below 2^-256.
    """

    def holds(run: xf.Run, k: int) -> list[Any]:
        with ctx.workprec(BITS):
            x = ball(sharpness)
            ratios: Iterator[arb] = (x.bessel_i(j * N) / x.bessel_i(0) for j in count(1))
            kept = enumerate(takewhile(lambda ratio: ratio > arb(2) ** -BITS, ratios), 1)
            series = sum((2 * ratio * (arb(j * k) / 2).cos_pi() for j, ratio in kept), arb(1))
            return agrees(series, core(run), "the series")

    return at_angles(holds)


core_series.broken_by(places=N + 1)


@proof.claim(lambda: quadrature(Fraction(256)), expect="refuted", repaired_by="split-constant")
def core_constant() -> xf.Statement:
    """At λ = 256, the core head with 12 anchors gives the constant 1 to within 1/2.

    It does not, so the number of anchors must grow with λ even for this target.
    """
    return at_angles(lambda run, k: xf.le(Fraction(1, 2), core(run), Fraction(3, 2)))


def split(sharpness: Fraction, pattern: str = "strictly-causal") -> xf.Network:
    return quadrature(sharpness, pattern=pattern)


@proof.claim(split)
def split_constant() -> xf.Statement:
    """At θ = 0, π/24 and π/12, the split head gives the constant 1 exactly.

    It divides by the sum over the prefix.
    """
    return at_angles(lambda run, k: xf.eq(run.output["x"][0][1], 1))


split_constant.broken_by(pattern="full")
