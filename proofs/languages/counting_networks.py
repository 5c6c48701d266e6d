"""Networks that count by averaging, and the machines that say what they should answer."""

from fractions import Fraction
from typing import Any

from sympy import And, Eq, symbols

import exactformer as xf

q, c, d = symbols("q c d", integer=True)


def majority(zero: Any = -1, attraction: Any = 0, slack: Any = 0) -> xf.Network:
    """The mean of ±1 is read at the BOS, whose own −1/2 settles a draw."""
    net = xf.Network(bos="BOS")
    v, m = net.coords(v=1, m=1)
    net.embed({"BOS": {v: Fraction(-1, 2)}, "0": {v: zero}, "1": {v: 1}})
    net.attend("mean", query=1, key=attraction * v, add={m: v}, scoring="softmax")
    net.accept(m + slack, at=0)
    return net


def step(z: Any) -> Any:
    """1 if z < 0, and else 0."""
    return z.piecewise([0], [(0, 1), (0, 0)])


def average(net: xf.Network, name: str, add: dict[Any, Any]) -> None:
    net.attend(name, query=0, key=0, add=add, scoring="softmax", pattern="causal")


def dyck(flag: str = "relu", allowance: Any = 0, slack: Any = 0) -> xf.Network:
    """m is the depth over the length. It must end at 0, and never have been negative."""
    net = xf.Network()
    x, m, neg, ever, y = net.coords(x=1, m=1, neg=1, ever=1, y=1)
    net.embed({"(": {x: 1}, ")": {x: -1}})
    average(net, "depth", {m: x})
    below = m + allowance
    net.feedforward("negative", add={neg: xf.relu(-below) if flag == "relu" else step(below)})
    average(net, "ever", {ever: neg})
    net.feedforward("faults", add={y: xf.relu(m) + xf.relu(-m) + xf.relu(ever)})
    net.accept(slack - y, ties="accept")
    return net


def balanced() -> Any:
    """c is the depth, and q says whether it has been negative."""
    closing = [(c >= 1, {c: c - 1}), (c <= 0, {q: 1, c: c - 1})]
    rules = {"(": [(True, {c: c + 1})], ")": closing}
    return xf.counters(start={q: 0, c: 0}, rules=rules, accepts=Eq(q, 0) & Eq(c, 0))


def blocks(letters: str, watched: int | None = None) -> xf.Network:
    """A letter is out of order if a later one has a positive mean. All means must be equal."""
    net, size = xf.Network(), len(letters)
    t, m, bad, ever, y = net.coords(t=size, m=size, bad=1, ever=1, y=1)
    net.embed({letter: {t[k]: 1} for k, letter in enumerate(letters)})
    average(net, "shares", {m: t})
    late = [step(1 - t[k] - sum(m[k + 1 :])) for k in range(size - 1)]
    net.feedforward("order", add={bad: sum(late[:watched])})
    average(net, "ever", {ever: bad})
    gaps = [xf.relu(m[k] - m[k + 1]) + xf.relu(m[k + 1] - m[k]) for k in range(size - 1)]
    net.feedforward("faults", add={y: sum(gaps) + xf.relu(ever)})
    net.accept(-y, ties="accept")
    return net


def equal_blocks(letters: str) -> Any:
    """q is the index of the last letter, or their number once one is out of order. The other
    registers are the differences between the counts of neighbouring letters."""
    size, gaps = len(letters), (c, d)[: len(letters) - 1]
    rules = {}
    for k, letter in enumerate(letters):
        moved = {gap: gap + int(i == k) - int(i == k - 1) for i, gap in enumerate(gaps)}
        rules[letter] = [(q <= k, {q: k, **moved}), (True, {q: size})]
    accepts = And(q < size, *(Eq(gap, 0) for gap in gaps))
    return xf.counters(start=dict.fromkeys([q, *gaps], 0), rules=rules, accepts=accepts)
