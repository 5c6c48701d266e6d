"""One attention layer on case 5 as a one-way protocol, and the wrong input that this yields.

The target is 0. Alice has the values a, in the odd rows, and Bob has the keys. The last row's query
is known to both. Alice sends what each head would take from her rows, and Bob finishes the pass.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any

import exactformer as xf

Message = list[Any]


def tokens(a: Sequence[int], slot: int) -> list[int]:
    """The values a, under keys in cyclic order from 0 at `slot`. The answer is a[slot]."""
    return [x for j, value in enumerate(a) for x in ((j - slot) % len(a), value)] + [0]


def summary(model: xf.Model, run: xf.Run, parity: int) -> Message:
    """For each head, all that the last row's result needs to know of the rows of that parity."""
    layer: Any = model.layers[0]
    summaries = []
    for head in range(len(layer.heads)):
        scores = {j: s for j, s in run[0].scores(-1, head).items() if j % 2 == parity}
        summaries.append(_summarise(layer.scoring, scores, run[0].values(head)) if scores else ())
    return summaries


def _summarise(scoring: str, scores: dict[int, xf.Real], values: Sequence[Any]) -> tuple[Any, ...]:
    def weighted_sum(weights: dict[int, Any]) -> list[Any]:
        terms = [[weight * x for x in values[j]] for j, weight in weights.items()]
        return [sum(weights.values()), [sum(column) for column in zip(*terms, strict=True)]]

    if scoring == "softmax":
        return tuple(weighted_sum({j: score.exp() for j, score in scores.items()}))
    top = max(scores.values())
    best = [j for j, score in scores.items() if score == top]
    if scoring == "average-hardmax":
        return top, *weighted_sum(dict.fromkeys(best, 1))
    row = best[0 if scoring == "leftmost-hardmax" else -1]
    return top, row, values[row]


def alice(model: xf.Model, a: Sequence[int]) -> Message:
    """She does not know the keys, so she runs the model with some of her own."""
    return summary(model, xf.run(model, tokens(a, 0), arithmetic="exact"), 1)


def bob(model: xf.Model, n: int, slot: int) -> Message:
    return summary(model, xf.run(model, tokens([0] * n, slot), arithmetic="exact"), 0)


def wrong_input(model: xf.Model, n: int) -> list[int] | None:
    """An input of case 5 that a one-layer model on the tokens 0, …, n − 1 answers wrongly.

    If two vectors give the same message, put key 0 in a slot where they differ: the two inputs have
    one output and two right answers. With fewer than n − 1 leftmost or rightmost heads there are
    always such vectors. None means that all messages differ, not that the model is right.
    """
    kinds = [hasattr(layer, "hidden") for layer in model.layers[1:]]
    if not model.layers or not hasattr(model.layers[0], "heads") or not all(kinds):
        raise xf.InputError("the model must be one attention layer, and then feed-forward layers")
    seen: dict[str, Sequence[int]] = {}
    for a in product(range(n), repeat=n):
        # Text is only a way to find candidates. Each is then run.
        other = seen.setdefault(repr(alice(model, a)), a)
        for slot in [j for j in range(n) if a[j] != other[j]][:1]:
            for values in (other, a):
                if _is_wrong(model, tokens(values, slot), values[slot]):
                    return tokens(values, slot)
    return None


def _is_wrong(model: xf.Model, input: list[int], answer: int) -> bool:
    try:
        return xf.run(model, input, arithmetic="exact").label != answer
    except xf.NoAnswer:
        return True
