"""Layers that the universality proofs share. The names in `__all__` are public.

A block appends its layers to a network. The last has the block's name, so `run[name]` is the stage
after the block.
"""

from exactformer.blocks.lookups import lookup, wide_lookup
from exactformer.blocks.quantisers import quantiser, wide_quantiser
from exactformer.blocks.shifts import all_max_shift, selective_shift
from exactformer.blocks.steps import piecewise

__all__ = [
    "all_max_shift", "lookup", "piecewise", "quantiser", "selective_shift", "wide_lookup",
    "wide_quantiser",
]  # fmt: skip
