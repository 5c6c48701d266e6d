"""Hardmax is no contextual mapping: of tokens on a line it sees the extremes, or else the mean."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

from sympy import Eq, symbols

import exactformer as xf
from exactformer.proofs.one_layer_softmax.construction import proof

LONG, SHORT = ((1, 2, 5, 6), (1, 3, 4, 6)), ((1, 2, 4), (1, 3, 4))
HEADS_ADD = "Heads add up, so one head stands for any number."
ON_A_LINE = (
    "The token α·v is written as α. For any width and head size, the query's score of it is "
    "affine in α, and so is each entry of its value."
)


def any_head(scoring: str, n: int) -> xf.Network:
    """Of two sequences of n tokens, the first row of each reads its own sequence."""
    w_Q, b_Q, w_K, b_K, w_V, b_V = symbols("w_Q b_Q w_K b_K w_V b_V")
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.attend(
        "head",
        query=x * w_Q + b_Q,
        key=x * w_K + b_K,
        add={x: x * w_V + b_V},
        scoring=scoring,
        pattern=[range(i, i + n) if i % n == 0 else [] for i in range(2 * n)],
    )
    return net


def claim_collision(name: str, ties: str, pair: Sequence[Sequence[int]], **options: Any) -> None:
    def head(scoring: str = f"{ties}-hardmax") -> xf.Network:
        return any_head(scoring, len(pair[0]))

    def collides(last: int = pair[1][-1]) -> xf.Statement:
        y, other = symbols("y other")
        return xf.theorem(
            input=[[alpha] for alpha in (*pair[0], *pair[1][:-1], last)],
            reads=lambda run: {y: run.output["x"][0], other: run.output["x"][len(pair[0])]},
            shows=Eq(y, other),
            assumes=[ON_A_LINE, HEADS_ADD],
        )

    title = f"For any weights, {ties} hardmax gives token 1 one output in {pair[0]} and {pair[1]}."
    claim = proof.claim(head, name=name, title=title, **options)(collides)
    if not options:
        claim.broken_by(last=7)


for rule in ("average", "leftmost", "rightmost"):
    claim_collision(f"{rule}-hardmax-collides", rule, LONG)
for rule in ("leftmost", "rightmost"):
    claim_collision(f"{rule}-three-tokens", rule, SHORT)
claim_collision(
    "average-three-tokens",
    "average",
    SHORT,
    expect="refuted",
    repaired_by="average-hardmax-collides",
)


def three_heads(mean: int = 300) -> xf.Network:
    """It adds 300·mean + 10⁴·max + 10⁶·min."""
    net = xf.Network()
    (x,) = net.coords(x=1)
    gains = {0: mean, 1: 10**4, -1: 10**6}
    heads = [xf.Head(query=sign, key=x, add={x: x}, gain=gain) for sign, gain in gains.items()]
    net.attend("summary", *heads, scoring="average-hardmax")
    return net


def separates(size: int, largest: int) -> xf.Statement:
    return xf.distinct(
        tokens=list(combinations(range(1, largest + 1), size)),
        input=lambda tokens: [[x] for x in tokens],
        of=lambda run, tokens: run.output["x"],
    )


@proof.claim(three_heads)
def hardmax_separates_triples() -> xf.Statement:
    """Heads for the mean, the largest and the least separate all 3-subsets of {1, …, 8}."""
    return separates(3, 8)


hardmax_separates_triples.broken_by(mean=0)


@proof.claim(three_heads, expect="refuted", repaired_by="contextual-mapping")
def hardmax_separates_quadruples() -> xf.Statement:
    """Heads for the mean, the largest and the least separate all 4-subsets of {1, …, 6}."""
    return separates(4, 6)
