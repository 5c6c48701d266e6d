"""PyTorch's own floats on this machine. Elements are kept as float32s, which hold them all."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.arithmetic.hardware import HardwareFloats
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.arithmetic.rounded.rounding import Rounding
from exactformer.errors import InputError
from exactformer.reals.real import Real

DTYPES = ("float32", "float16", "bfloat16")


class TorchFloats(HardwareFloats):
    encloses = False

    def __init__(self, dtype: str) -> None:
        self.name, self._dtype = f"torch:{dtype}", dtype

    @cached_property
    def torch(self) -> Any:
        try:
            import torch
        except ImportError:
            raise InputError(f"{self.name} needs PyTorch; install exactformer[torch]") from None
        return torch

    @property
    def dtype(self) -> Any:
        return getattr(self.torch, self._dtype)

    @cached_property
    def imitation(self) -> Arithmetic:
        """The rounding model that is nearest to PyTorch's kernels."""
        from exactformer.arithmetic.rounded.carried import Rounded  # gmpy2 is slow to import.

        format, wide = NAMED_FORMATS[self._dtype], NAMED_FORMATS["float32"]
        return Rounded(Rounding(format, wide, inner=None if format == wide else wide))

    def array(self, numbers: Sequence[Real]) -> Array:
        return self.imitation.quickly(lambda each: each.array(numbers)).astype(np.float32)

    def tensor(self, x: Array) -> Any:
        return self.torch.from_numpy(np.array(x, order="C")).to(self.dtype)

    def call(self, function: Callable[..., Any], *arrays: Array | None) -> Array:
        with self.torch.no_grad(), self.torch.autocast("cpu", enabled=False):
            tensors = (None if x is None else self.tensor(x) for x in arrays)
            result: Array = function(*tensors).float().numpy()
        return result

    def _apply(self, operation: str, *arrays: Array) -> Array:
        return self.call(getattr(self.torch, operation), *arrays)
