"""Heads that clamp a number by attending to the nearest of some anchors, with no feed-forward."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import exactformer as xf

HARDMAX = "average-hardmax"

proof = xf.Proof(
    "attention-only",
    "Attention with no feed-forward layer (after Hu, Liu, Chen, Wu and Liu, arXiv 2504.15956)",
    n=xf.Integer(min=2, max=32, default=3),
    heads=xf.Integer(min=1, max=32, default=2),
    g=xf.Rational(default=4, where=lambda g: g > 0, allowed="a rational number > 0"),
)


@dataclass(frozen=True)
class Anchors:
    """Evenly spaced points of [a, b]. A head has n, one a token, and neighbours share an end."""

    n: int
    heads: int
    a: Any = Fraction(-1)
    b: Any = Fraction(1)

    @property
    def h(self) -> Any:
        return (self.b - self.a) / (self.heads * (self.n - 1))

    @property
    def points(self) -> list[Any]:
        return [self.a + i * self.h for i in range(self.heads * (self.n - 1) + 1)]

    def clamp(self, z: Any) -> xf.Real:
        # Without a comparison, as z may stand for an interval.
        z = xf.Real(z)
        return xf.Real((abs(z - self.a) - abs(z - self.b) + self.a + self.b) / 2)

    def softmax_excess(self, g: Fraction) -> xf.Real:
        """H·h·τ: what softmax at β = g/h² may add to the hardmax's error."""
        q = xf.Real(-g).exp()
        return xf.Real(self.heads * self.h * q * (2 - q) / (1 - q) ** 2)

    def clamping(
        self, z: xf.Form, place: xf.Form, out: xf.Form, beta: Any, gain: Any = 1
    ) -> list[xf.Head]:
        """The heads add up: a clamp to [a, b] is a, plus how far z gets along each one's part."""
        one, k, _ = place
        return [
            xf.Head(
                query=[z, one],
                key=anchor_key(place, start, self.h, beta),
                add={out: self.h * k + (0 if e else self.a) * one},
                gain=gain,
            )
            for e, start in enumerate(self.points[: -1 : self.n - 1])
        ]


def anchor_key(place: xf.Form, s: Any, h: Any, beta: Any) -> list[xf.Form]:
    """β·(2L, −L²) for the anchor L = s + kh. It is linear in the place (1, k, k²)."""
    twice, square = place.dot([2 * s, 2 * h, 0]), place.dot([s * s, 2 * s * h, h * h])
    return [twice * beta, -square * beta]


def ramp(anchors: Anchors, scoring: str, beta: Any) -> xf.Network:
    net = xf.Network()
    z, place, out = net.coords(z=1, place=3, out=1)
    net.positions([{place: [1, k, k * k]} for k in range(anchors.n)])
    net.attend("clamp", *anchors.clamping(z, place, out, beta), scoring=scoring)
    return net


def rows_of(z: Sequence[Any]) -> list[list[Any]]:
    """The input of a ramp. The embedding's z_k = w_k·x_k + t_k may be any number."""
    return [[each, 0, 0, 0, 0] for each in z]


@proof.model
def softmax_ramp(n: int, heads: int, g: Fraction, cooling: Any = 1) -> xf.Network:
    anchors = Anchors(n, heads)
    return ramp(anchors, "softmax", cooling * g / anchors.h**2)


@proof.model
def hardmax_ramp(n: int, heads: int, scoring: str = HARDMAX, beta: int = 1) -> xf.Network:
    return ramp(Anchors(n, heads), scoring, beta)
