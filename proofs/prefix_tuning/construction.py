"""Frozen heads. Only their prefixes depend on the target and on the accuracy."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise
from math import prod
from typing import Any

import exactformer as xf

proof = xf.Proof(
    "prefix-tuning",
    "A frozen head, programmed by its prefix",
    K=xf.Integer(min=2, max=256, default=2),
    T=xf.Integer(min=1, max=8, default=2),
    sharpness=xf.Rational(default=16, where=lambda x: x > 0, allowed="a positive number, λ"),
    points=xf.Integer(min=1, max=1000, default=5),
)

Point = Sequence[Any]
MAX_PREFIX = 10**5


def on_circle(t: Any, side: int = 1) -> Point:
    return side * (1 - t * t) / (1 + t * t), side * 2 * t / (1 + t * t)


def anchors(K: int) -> list[Point]:
    """4K rational points. Every point of the circle is within 1/K of one."""
    return [on_circle(Fraction(j, K), side) for side in (1, -1) for j in range(-K, K)]


def folded(x: Point) -> Point:
    """The target on the circle. Its Lipschitz constant and its size are both 1."""
    return abs(x[0]), x[1]


def frozen_head(
    places: Sequence[Point], values: Sequence[Point], sharpness: Any, pattern: str = "full"
) -> xf.Network:
    """Inputs are (x, 0, 0), and prefix tokens (0, λa, b). The output replaces x."""
    net = xf.Network()
    x, a, b = net.coords(x=2, a=2, b=2)
    pairs = zip(places, values, strict=True)
    prefix = [{a: [sharpness * each for each in place], b: value} for place, value in pairs]
    options: dict[str, Any] = {"prefix": prefix, "pattern": pattern, "residual": False}
    net.attend("head", query=x, key=a, add={x: b}, scoring="softmax", **options)
    return net


def tokens(points: Sequence[Point]) -> list[list[Any]]:
    return [[*x, 0, 0, 0, 0] for x in points]


@proof.model
def circle(K: int, sharpness: Any, side: int = 1, pattern: str = "full") -> xf.Network:
    places = anchors(K)
    return frozen_head(places, list(map(folded, places)), side * sharpness, pattern)


def mixed(x: Point) -> Point:
    """The target on [0, 1]^T: the product, then each distance between neighbours."""
    return prod(x), *(abs(u - v) for u, v in pairwise(x))


def centres(code: int, K: int, T: int) -> Point:
    return [Fraction(2 * (code // K**t % K) + 1, 2 * K) for t in range(T)]


def lookups(
    K: int,
    T: int,
    target: Callable[[Point], Point] = mixed,
    *,
    scoring: str = "average-hardmax",
    sharpness: Any = 1,
    joined: bool = False,
    guard: int | None = None,
) -> xf.Network:
    """Find each token's cell, sum the cells to a code, and look the code up for each position.

    An entry scores λ(u² − (u − a)² ± G), with + only at its own position. Inputs score 0 and have
    the value 0, so at any other position they absorb the attention.
    """
    if T * K**T > MAX_PREFIX:
        raise xf.Undecided(f"it takes more than {MAX_PREFIX:,} prefix tokens; lower K or T")
    net, G = xf.Network(), K ** (2 * T) + 1 if guard is None else guard
    x, r, R, y, e, kappa, v = net.coords(x=1, r=1, R=1, y=1, e=T, kappa=1 + T, v=1)
    net.positions([{e[t]: 1} for t in range(T)])

    def entry(t: int, a: Any, value: Any) -> dict[xf.Form, Any]:
        key = [2 * a, *((G if s == t else -G) - a * a for s in range(T))]
        return {kappa: [sharpness * each for each in key], v: value}

    def lookup(name: str, u: xf.Form, w: xf.Form, prefix: list[dict[xf.Form, Any]]) -> None:
        net.attend(name, query=[u, e], key=kappa, add={w: v}, scoring=scoring, prefix=prefix)

    cells = [entry(t, centres(j, K, 1)[0], j * K**t) for t in range(T) for j in range(K)]
    lookup("cells", x, r, cells)
    net.attend("code", query=0, key=0, add={R: T * r}, scoring=scoring)
    tables = [[entry(t, a, target(centres(a, K, T))[t]) for a in range(K**T)] for t in range(T)]
    if joined:
        tables = [[each for table in tables for each in table]]
    for number, table in enumerate(tables, 1):
        lookup(f"value-{number}", R, y, table)
    return net


def numbers(x: Point) -> list[list[Any]]:
    return [[each] + [0] * (5 + 2 * len(x)) for each in x]
