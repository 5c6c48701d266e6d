"""Brackets of several kinds and bounded depth, after Yao et al., arXiv 2105.11115."""

from typing import Any

import exactformer as xf
from exactformer.proofs.languages.construction import proof

PAIRS = ["()", "[]", "{}", "<>"]
BOS, EOS = "^", "$"


def matching_rounds(kinds: int, depth: int, spare_rounds: int = 1) -> xf.Network:
    """Each round erases the pairs that have only erased brackets between them. The BOS and the EOS
    are one more pair, so they take one more round."""
    net, pairs, size = xf.Network(bos=BOS), [*PAIRS[:kinds], BOS + EOS], kinds + 1
    opens, closes, left, right, end, stray = net.coords(
        opens=size, closes=size, left=size, right=size, end=1, stray=1
    )
    net.embed({pair[0]: {opens[kind]: 1} for kind, pair in enumerate(pairs)})
    net.embed({pair[1]: {closes[k]: 1, end: int(pair[1] == EOS)} for k, pair in enumerate(pairs)})
    unmatched = (opens + closes).dot([1] * size)

    def nearest(add: Any, pattern: str, scoring: str) -> xf.Head:
        return xf.Head(query=1, key=unmatched, add=add, pattern=pattern, scoring=scoring)

    for turn in range(depth + spare_rounds):
        net.attend(
            f"neighbours-{turn}",
            nearest({left: opens}, "strictly-causal", "rightmost-hardmax"),
            nearest({right: closes}, "strictly-anticausal", "leftmost-hardmax"),
        )
        erased = {opens: -xf.relu(opens + right - 1), closes: -xf.relu(closes + left - 1)}
        net.feedforward(
            f"erase-{turn}", add=erased | {left: -xf.relu(left), right: -xf.relu(right)}
        )
    net.attend("any-left", nearest({stray: unmatched}, "full", "rightmost-hardmax"))
    net.accept(2 * end - 2 * stray - 1)
    return net


@proof.claim(matching_rounds)
def bounded_brackets(kinds: int, depth: int) -> xf.Statement:
    """D + 1 rounds of two heads accept just the balanced words of depth ≤ D that end with `$`."""
    closing = {pair[0]: pair[1] for pair in PAIRS[:kinds]}

    def step(awaited: str | None, token: str) -> str | None:
        """The state is the tokens that must still come, or None after a fault."""
        if awaited and token in closing and len(awaited) <= depth:
            return closing[token] + awaited
        return awaited[1:] if awaited and token == awaited[0] else None

    def answer(awaited: str | None) -> str:
        return "accept" if awaited == "" else "reject"

    return xf.every_length(xf.automaton(start=EOS, step=step, answer=answer))


bounded_brackets.broken_by(spare_rounds=0, at={"depth": 1})
