"""Attention patterns by name, and which conditions for universality a pattern meets."""

from exactformer.patterns.analysis import analyse
from exactformer.patterns.mask import Mask
from exactformer.patterns.named import (
    bigbird,
    causal,
    fixed,
    full,
    longformer,
    ring,
    star,
    strided,
    window,
)

__all__ = [
    "Mask", "analyse",
    "bigbird", "causal", "fixed", "full", "longformer", "ring", "star", "strided", "window",
]  # fmt: skip
