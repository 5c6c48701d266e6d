"""One attention layer clamps each token's number, to within half the spacing of the anchors."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

from sympy import Eq, Implies, symbols

import exactformer as xf
from exactformer.proofs.attention_only.construction import (
    HARDMAX,
    Anchors,
    anchor_key,
    hardmax_ramp,
    proof,
    ramp,
    rows_of,
    softmax_ramp,
)

z, k, s, h, beta = symbols("z k s h beta")


def any_anchor(stretch: int = 1) -> xf.Network:
    net = xf.Network()
    number, place, out = net.coords(z=1, place=3, out=1)
    net.attend(
        "clamp",
        query=[number, place[0]],
        key=anchor_key(place, s, stretch * h, beta),
        add={out: place[1] * h},
        scoring="softmax",
        pattern=[[1], []],
    )
    return net


@proof.claim(any_anchor)
def score_for_all() -> xf.Statement:
    """The query z gives the anchor L = s + kh the score β·(z² − (z − L)²), for any s, h and k."""
    score, i, other = symbols("score i other")
    return xf.theorem(
        input=[[z, 1, i, i**2, 0], [other, 1, k, k**2, 0]],
        reads=lambda run: {score: run["clamp"].scores(0)[1]},
        shows=Eq(score, beta * (z**2 - (z - s - k * h) ** 2)),
    )


score_for_all.broken_by(stretch=2)


@proof.claim(hardmax_ramp)
def hardmax_rounds(n: int, heads: int) -> xf.Statement:
    """Every real z goes to the nearest anchor in [−1, 1], or stays if it is midway between two.

    So the output is within h/2 of z clamped to [−1, 1].
    """
    anchors, out = Anchors(n, heads), symbols(f"out_:{n}")
    points, half = anchors.points, anchors.h / 2
    middles = [(low + high) / 2 for low, high in pairwise(points)]
    nearest = [(low < z) & (z < high) for low, high in pairwise(middles)]
    regions = zip([z < middles[0], *nearest, z > middles[-1]], points, strict=True)
    inside = (anchors.a <= z) & (z <= anchors.b)
    return xf.theorem(
        input=rows_of([z] * n),
        reads=lambda run: dict(zip(out, run.output["out"], strict=True)),
        shows=[
            *(Implies(region, Eq(out[0], point)) for region, point in regions),
            *(Implies(Eq(z, middle), Eq(out[0], z)) for middle in middles),
            Implies(inside, (z - half <= out[0]) & (out[0] <= z + half)),
            *(Eq(each, out[0]) for each in out[1:]),
        ],
        assumes=["Rows that share one z stand for any rows: no key and no value reads z."],
    )


hardmax_rounds.broken_by(scoring="leftmost-hardmax", at={"n": 2, "heads": 1})


def errors_within(run: xf.Run, anchors: Anchors, z: Sequence[Any], bound: Any) -> list[Any]:
    errors = (abs(run.output["out"][i] - anchors.clamp(each)) for i, each in enumerate(z))
    return [xf.le(error, bound, about="the error") for error in errors]


def lines(n: int) -> list[tuple[int, Fraction]]:
    """A different (w_k, t_k) for each position."""
    return [((-1) ** k * (k + 1), Fraction(k - 1, 3)) for k in range(n)]


def own_lines(n: int, heads: int, offsets: int = 1) -> xf.Network:
    """x_k comes in slot k, so one linear map can have a different weight at each position."""
    net = xf.Network()
    slots, t, place, out = net.coords(slots=n, t=1, place=3, out=1)
    net.positions([{t: offsets * t_k, place: [1, k, k * k]} for k, (_, t_k) in enumerate(lines(n))])
    z = slots.dot([w for w, _ in lines(n)]) + t
    net.attend("clamp", *Anchors(n, heads).clamping(z, place, out, 1), scoring=HARDMAX)
    return net


@proof.claim(own_lines)
def truncated_lines(n: int, heads: int) -> xf.Statement:
    """At x = j/20 for |j| ≤ 30, hardmax gives position k its own w_k·x + t_k, clamped, within h/2.

    Here w_k = (−1)^k·(k + 1) and t_k = (k − 1)/3.
    """
    anchors = Anchors(n, heads)
    return xf.forall(
        x=[Fraction(j, 20) for j in range(-30, 31)],
        input=lambda x: [[x * (slot == k) for slot in range(n + 5)] for k in range(n)],
        holds=lambda run, x: errors_within(
            run, anchors, [w * x + t for w, t in lines(n)], anchors.h / 2
        ),
    )


truncated_lines.broken_by(offsets=0)


def padded(n: int, padding: int = 6, scoring: str = HARDMAX, beta: int = 1) -> xf.Network:
    return ramp(Anchors(n + padding, 1), scoring, beta)


@proof.claim(padded)
def padding_refines(n: int, padding: int = 6) -> xf.Statement:
    """With six more tokens that have z = 0, one hardmax head errs by at most 1/(n + 5) at
    z_k = (j + k)/20, for |j| ≤ 30."""
    anchors = Anchors(n + padding, 1)

    def numbers(j: int) -> list[Fraction]:
        return [Fraction(j + k, 20) for k in range(n)]

    return xf.forall(
        j=range(-30, 31),
        input=lambda j: rows_of([*numbers(j), *[0] * padding]),
        holds=lambda run, j: errors_within(run, anchors, numbers(j), Fraction(1, n + 5)),
    )


padding_refines.broken_by(padding=0)


@proof.claim(softmax_ramp)
def softmax_error(n: int, heads: int, g: Fraction) -> xf.Statement:
    """For every real z in [−2, 2], softmax at β = g/h² is within h/2 + H·h·τ of the clamp.

    Here τ = q(2 − q)/(1 − q)² with q = exp(−g). Token 0 has z, and the others have 0.
    """
    anchors = Anchors(n, heads)
    bound = anchors.h / 2 + anchors.softmax_excess(g)
    return xf.box(
        z=(-2, 2),
        input=lambda z: rows_of([z, *[0] * (n - 1)]),
        holds=lambda run, z: errors_within(run, anchors, [z], bound),
    )


softmax_error.broken_by(cooling=0)

NINE_ANCHORS = Anchors(9, 1)


def interpolates() -> xf.Statement:
    def numbers(first: int) -> list[Fraction]:
        return [Fraction(first + k, 40) for k in range(9)]

    bound = NINE_ANCHORS.h * Fraction(2, 25)
    return xf.forall(
        first=range(-49, 50, 9),
        input=lambda first: rows_of(numbers(first)),
        holds=lambda run, first: errors_within(run, NINE_ANCHORS, numbers(first), bound),
    )


def warm(scoring: str = "softmax") -> xf.Network:
    return ramp(NINE_ANCHORS, scoring, 3 / NINE_ANCHORS.h**2)


def cold() -> xf.Network:
    return ramp(NINE_ANCHORS, "softmax", 8 / NINE_ANCHORS.h**2)


proof.claim(
    warm,
    name="softmax-interpolates",
    title="At g = 3, with nine anchors, the error is at most 2h/25 at z = j/40 for |j| ≤ 49.",
)(interpolates).broken_by(scoring=HARDMAX)
proof.claim(
    cold,
    name="colder-is-better",
    title="At g = 8, with nine anchors, the error is at most 2h/25 at z = j/40 for |j| ≤ 49.",
    expect="refuted",
    repaired_by="softmax-error",
)(interpolates)


def base_two(base: int = 2) -> xf.Network:
    return ramp(Anchors(5, 1, Fraction(0), Fraction(4)), "softmax", xf.Real(base).ln())


@proof.claim(base_two)
def softmax_is_rational() -> xf.Statement:
    """With the anchors 0 to 4, β = ln 2 and 2z an integer from −4 to 16, the output is a rational:
    the anchors' mean under the weights 2^(2zL − L²)."""

    def holds(run: xf.Run, twice_z: int) -> Any:
        weights = [Fraction(2) ** (twice_z * L - L * L) for L in range(5)]
        mean = sum(L * weight for L, weight in enumerate(weights)) / sum(weights)
        return xf.eq(run.output["out"], [mean] * 5, about="the outputs")

    return xf.forall(
        twice_z=range(-4, 17),
        input=lambda twice_z: rows_of([Fraction(twice_z, 2)] * 5),
        holds=holds,
    )


softmax_is_rational.broken_by(base=3)
