"""Five ways to present f: [n] → [n] and a target t, and weights that answer f(t).

A number k is the point cs(k) = (cos 2πk/n, sin 2πk/n), so only equal numbers have dot product 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import exactformer as xf

LEFTMOST = "leftmost-hardmax"

proof = xf.Proof(
    "function-evaluation",
    "Looking up f(t) in one and two layers (after Strobl, Angluin and Frank, arXiv 2503.22076)",
    n=xf.Integer(min=2, max=20_000, default=3),
    beta=xf.Rational(default=1, where=lambda beta: beta >= 0, allowed="a rational number ≥ 0"),
    trial=xf.Integer(min=0, default=0),
)


@dataclass(frozen=True)
class Case:
    description: str
    entry: Callable[[Any, Any], list[Any]]
    ask: Callable[[Any], Any]
    shuffled: bool

    def answers(self, n: int) -> xf.Statement:
        return xf.lookup(
            keys=range(n), values=range(n), entry=self.entry, ask=self.ask, shuffled=self.shuffled
        )

    def tokens(self, order: Sequence[int], f: Any, t: int) -> list[Any]:
        return [token for k in order for token in self.entry(k, f[k])] + [self.ask(t)]

    def forall(self, n: int, holds: Callable[..., Any]) -> xf.Statement:
        orders = xf.permutations(range(n)) if self.shuffled else [tuple(range(n))]
        functions = xf.functions(range(n), range(n))
        return xf.forall(order=orders, f=functions, t=range(n), input=self.tokens, holds=holds)

    def holder(self, order: Sequence[int], t: int) -> int:
        """The row that has f(t): the last of t's entry."""
        return (order.index(t) + 1) * len(self.entry(t, t)) - 1


CASES = {
    1: Case("values without keys", lambda k, v: [v], lambda t: t, False),
    2: Case("pairs in order", lambda k, v: [("pair", k, v)], lambda t: ("ask", t), False),
    3: Case("pairs in any order", lambda k, v: [("pair", k, v)], lambda t: ("ask", t), True),
    4: Case("each key before its value, in order", lambda k, v: [k, v], lambda t: t, False),
    5: Case("each key before its value, in any order", lambda k, v: [k, v], lambda t: t, True),
}


def points(n: int) -> list[tuple[xf.Real, xf.Real]]:
    return [xf.circle(k, n) for k in range(n)]


def table(n: int, coordinates: xf.Form) -> Any:
    """The embedding of each k as cs(k), in these coordinates."""
    return xf.Range(n).map(lambda k: {coordinates: xf.circle(k, n)})


def read_nearest_point(net: xf.Network, form: xf.Form, n: int) -> xf.Network:
    """Logit y is cs(y) · form, and the answer is the least y with the largest logit."""
    net.readout(xf.Range(n).map(lambda y: form.dot(xf.circle(y, n))), ties="first")
    return net


@proof.model
def pairs(n: int, scoring: str = LEFTMOST, scale: Any = 1) -> xf.Network:
    """Cases 2 and 3. The asking row ties with the right pair, and adds nothing to an average."""
    net = xf.Network()
    key, val = net.coords(key=2, val=2)
    keys = table(n, key)
    net.embed_kind("pair", keys, table(n, val))
    net.embed_kind("ask", keys)
    net.attend("find", query=key, key=key, add={val: val}, scoring=scoring, scale=scale)
    return read_nearest_point(net, val, n)


def _by_position(
    n: int, marked: Sequence[bool], wrap: bool, scoring: str, scale: Any
) -> xf.Network:
    """The `marked` rows of entry k have cs(k), in the coordinates that then take the answer."""
    net, cs = xf.Network(), partial(xf.circle, n=n)
    key, val = net.coords(key=2, val=2)
    net.embed(table(n, key))
    entries = xf.Range(n).chain(lambda k: [{val: cs(k)} if mark else {} for mark in marked])
    net.positions(entries + [{val: cs(0)} if wrap else {}])  # noqa: RUF005
    net.attend("find", query=key, key=val, add={val: key}, scoring=scoring, scale=scale)
    return read_nearest_point(net, val, n)


@proof.model
def values_only(n: int, scoring: str = LEFTMOST, scale: Any = 1, wrap: bool = False) -> xf.Network:
    """Case 1. With `wrap` the last position is cs(n) = cs(0), which stays in the answer."""
    return _by_position(n, [True], wrap, scoring, scale)


@proof.model
def alternating(n: int, scoring: str = LEFTMOST, scale: Any = 1, mark: str = "value") -> xf.Network:
    """Case 4. The position of each value is marked with its key."""
    return _by_position(n, [slot == mark for slot in ("key", "value")], False, scoring, scale)


@proof.model
def two_dimensions(n: int, radius: int | None = None) -> xf.Network:
    """Cases 2 and 3 in the plane: a value is a small circle around its key, which then cancels."""
    net, cs, r = xf.Network(), points(n), n * n if radius is None else radius
    (z,) = net.coords(z=2)
    keys = {k: {z: [r * x for x in cs[k]]} for k in range(n)}
    net.embed_kind("pair", keys, {v: {z: cs[v]} for v in range(n)})
    net.embed_kind("ask", {t: {z: [-r * x for x in cs[t]]} for t in range(n)})
    net.attend("find", query=-z, key=z, add={z: z}, scoring=LEFTMOST)
    return read_nearest_point(net, z, n)


@proof.model
def two_layers(
    n: int, scoring: str = LEFTMOST, scale: Any = 1, penalty: int = 3, averaged: bool = False
) -> xf.Network:
    """Case 5: copy each key to its value's row, and then look it up there.

    A key and its value tie in the first layer. If the tie is `averaged`, the key is recovered as
    twice the average less the row's own token.
    """
    net, cs = xf.Network(), partial(xf.circle, n=n)
    token, val, copied, even = net.coords(token=2, val=2, copied=2, even=1)
    net.embed(table(n, token))
    entries = xf.Range(n).chain(lambda k: [{val: cs(k), even: 1}, {val: cs(k)}])
    net.positions(entries + [{even: 1}])  # noqa: RUF005
    net.attend("copy", query=val, key=val, add={copied: token}, scoring=scoring, scale=scale)
    query, key = [token, -penalty * even], [2 * copied - token if averaged else copied, even]
    net.attend("find", query=query, key=key, add={val: token}, scoring=scoring, scale=scale)
    return read_nearest_point(net, val, n)


def _wide(n: int, slope: int | None, attention: Callable[..., None]) -> xf.Network:
    """The feed-forward layer and the readout of `wide`, after whatever `attention` adds."""
    net = xf.Network()
    log, one, w, m = net.coords(log=1, one=1, w=2 * n + 1, m=1)
    attention(net, log, one, w)
    # With α_i = (x_i + 1)/Z in w_i, each term is max(0, v − |D|): zero unless slot j has key t.
    selected = 0 * m
    for j in range(n):
        D, v = (n if slope is None else slope) * (w[2 * j] - w[2 * n] + one), w[2 * j + 1]
        selected += xf.relu(D + v) - 2 * xf.relu(D) + xf.relu(D - v)
    net.feedforward("select", add={m: selected})
    # The keys are a permutation, so their weights add up to n(n + 1)/2Z.
    over_z = w[: 2 * n : 2].dot([Fraction(2, n * (n + 1))] * n)
    net.readout({y: 2 * (y + 1) * m - (y + 1) ** 2 * over_z for y in range(n)}, ties="first")
    return net


@proof.model
def wide(n: int, slope: int | None = None, scale: int = 1) -> xf.Network:
    """Case 5 in one layer of width 2n + 4. Scores are logarithms, so the softmax is rational."""

    def gather(net: xf.Network, log: xf.Form, one: xf.Form, w: xf.Form) -> None:
        net.embed({x: {log: xf.Real(x + 1).ln()} for x in range(n)})
        net.positions({one: 1, slot: 1} for slot in w)
        net.attend("gather", query=one, key=log, add={w: w}, scoring="softmax", scale=scale)

    return _wide(n, slope, gather)


def wide_after_attention(n: int) -> xf.Network:
    return _wide(n, None, lambda *_: None)
