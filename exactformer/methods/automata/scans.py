"""Running a fold along all the paths of a graph, so that each row learns its result."""

from collections.abc import Hashable, Mapping
from typing import Any

from exactformer.methods.automata.folds import Fold, Offer
from exactformer.methods.automata.graph import Allowance, Graph, Numbering
from exactformer.methods.automata.premises import BACKWARD

Memory = tuple[int, tuple[Any, ...]]
"""Which queries are followed, as a set of bits, and the fold's memory for each."""


def scanned(
    graph: Graph,
    fold: Fold,
    pattern: str,
    parts: Mapping[Any, tuple[Hashable, Offer]],
    allowance: Allowance,
) -> Graph:
    """Each label becomes a pair: itself, and the fold's result over the rows that it reads.

    `parts` has each label's query and offer. A query of None, or no row to read, gives None.
    """
    if pattern in BACKWARD:
        mirrored = pattern.replace("anti", "")
        return scanned(graph.reversed(), fold, mirrored, parts, allowance).reversed()
    number = Numbering[Hashable]()
    bits = {
        label: 0 if query is None else 1 << number(query) for label, (query, _) in parts.items()
    }
    askable = _reachable(graph, bits, allowance)
    followed = {
        asked: [query for index, query in enumerate(number.items) if asked >> index & 1]
        for asked in {askable[state] for state in graph.initial}
    }

    def start(state: int) -> Memory:
        return askable[state], (None,) * askable[state].bit_count()

    def result(memory: Memory, label: Any) -> Hashable:
        if not bits[label]:
            return None
        own = memory[1][(memory[0] & (bits[label] - 1)).bit_count()]
        return None if own is None else fold.result(own)

    def step(before: Memory, label: Any) -> tuple[Any, Memory]:
        (asked, memories), offer = before, parts[label][1]
        allowance.spend(len(memories) // 4)
        pairs = zip(followed[asked], memories, strict=True)
        after = asked, tuple([fold.step(query, memory, offer) for query, memory in pairs])
        if pattern == "full":
            return label, after
        return (label, result(after if pattern == "causal" else before, label)), after

    folded, memories = graph.product(start, step, allowance)
    if pattern != "full":
        return folded
    # What the fold holds where a path ends is carried back along that path.
    carried, _ = folded.reversed().product(
        memories.__getitem__, lambda last, label: ((label, result(last, label)), last), allowance
    )
    return carried.reversed()


def _reachable(graph: Graph, bits: Mapping[Any, int], allowance: Allowance) -> list[int]:
    """For each state, the union of the bits on all the edges that can follow it."""
    found, entering = [0] * len(graph), graph.reversed().edges
    waiting = dict.fromkeys(range(len(graph)))
    while waiting:
        state, _ = waiting.popitem()
        allowance.spend(1)
        for _, label, source in entering[state]:
            if (more := found[source] | bits[label] | found[state]) != found[source]:
                found[source], waiting[source] = more, None
    return found
