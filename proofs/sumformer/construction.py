"""One attention layer that gives each token Σ = Σ_k φ(x_k), where φ lists the monomials."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any

import exactformer as xf

proof = xf.Proof(
    "sumformer",
    "One layer of standard, low-rank or kernel attention computes a sum",
    n=xf.Integer(min=2, max=6, default=3),
    d=xf.Integer(min=1, max=4, default=2),
    g=xf.Integer(min=2, max=16, default=3),
    pieces=xf.Integer(min=1, max=64, default=4),
)

OMEGA = (Fraction(1, 2), Fraction(-1))


def monomials(x: Sequence[Any], degree: int) -> list[Any]:
    """By degree, and then by descending exponents: x, y, x², xy, y², …"""
    factors = (combinations_with_replacement(x, k) for k in range(1, degree + 1))
    return [prod(each) for alike in factors for each in alike]


def rows(tokens: Sequence[Sequence[Any]]) -> list[list[Any]]:
    """Token x is the row (1, x, φ(x), 0)."""
    lifted = [monomials(x, len(tokens)) for x in tokens]
    return [[1, *x, *phi, *[0] * len(phi)] for x, phi in zip(tokens, lifted, strict=True)]


def power_sums(tokens: Sequence[Sequence[Any]]) -> list[Any]:
    return [sum(each) for each in zip(*(monomials(x, len(tokens)) for x in tokens), strict=True)]


class Layer:
    """The coordinates of those rows, and a head whose W_V copies c times φ into the last block."""

    def __init__(self, n: int, d: int) -> None:
        self.net, size = xf.Network(), comb(n + d, d) - 1
        self.one, self.x, self.phi, self.sum = self.net.coords(one=1, x=d, phi=size, sum=size)

    def summing(self, c: Any, *, query: Any = 0, key: Any = 0, **options: Any) -> xf.Network:
        self.net.attend("sum", query=query, key=key, add={self.sum: self.phi * c}, **options)
        return self.net


@proof.model
def softmax(n: int, d: int) -> xf.Network:
    return Layer(n, d).summing(n, scoring="softmax")


def softmax_on_symbols(n: int, d: int, averaged: bool = False) -> xf.Network:
    """The same head. Under a multiplier of 1 the engine does not look for equal values, which on
    symbols would split the proof into a case for each comparison."""
    return Layer(n, d).summing(1 if averaged else n, scoring="softmax", multiplier="1")


def low_rank(n: int, d: int, key: Sequence[Any], E: Any, F: Any) -> xf.Network:
    layer = Layer(n, d)
    options = {"key_projection": E, "value_projection": F}
    return layer.summing(1, key=layer.x.dot(key), scoring="softmax", **options)


@proof.model
def linformer(n: int, d: int) -> xf.Network:
    return low_rank(n, d, [1] * d, [[1] * n], [[1] * n])


def kappa() -> xf.Real:
    """The kernel's value where query and key are both 1."""
    return xf.Real(sum(xf.Real(2 * omega - 1).exp() for omega in OMEGA) / len(OMEGA))


@proof.model
def performer(n: int, d: int, corrected: bool = True) -> xf.Network:
    """Query and key read the constant channel, so that the features are really computed."""
    layer = Layer(n, d)
    return layer.summing(
        1 / kappa() if corrected else 1,
        query=layer.one,
        key=layer.one,
        scoring="kernel",
        features=[[omega] for omega in OMEGA],
        scale=Fraction(1, len(OMEGA)),
    )
