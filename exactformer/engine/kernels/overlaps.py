"""Why bounds on all kernels leave a choice open, in words."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array
from exactformer.engine.forward import Trace
from exactformer.errors import brief
from exactformer.model.layers import HARDMAXES


def overlap(trace: Trace, index: int, noun: str, names: Sequence[Any], bounds: Array) -> str:
    """`bounds` has an interval for each name, of which none is surely the largest."""
    first, second = _rivals(bounds)
    one, other = (f"[{-x.real + 0:.6g}, {x.imag + 0:.6g}]" for x in bounds[[first, second]])
    rivals = f"{noun} {brief(names[first])} and {brief(names[second])}"
    return f"the bounds of {rivals} overlap, at {one} and {other}{_open_hardmax(trace, index)}"


def _rivals(bounds: Array) -> list[int]:
    leader = int(bounds.real.argmin())
    return sorted(
        [leader, int(np.where(np.arange(len(bounds)) == leader, -np.inf, bounds.imag).argmax())]
    )


def _open_hardmax(trace: Trace, index: int) -> str:
    for layer, step in zip(trace.model.layers, trace.steps[1:], strict=True):
        for number, head in enumerate(step.heads):
            for block in (x for x in reversed(head.blocks) if x.scoring in HARDMAXES):
                for place in np.flatnonzero(block.ranking.unknown[index])[-1:]:
                    reads = block.reads[place % len(block.reads)]
                    first, second = reads[_rivals(block.scores[index, place])]
                    return (
                        f"; in layer {layer.name!r}, head {number}, row {block.rows[place]} may "
                        f"attend to row {first} or {second}, as a kernel need not keep a tie"
                    )
    return ""
