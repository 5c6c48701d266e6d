"""An affine map that is kept as floats, since making exact numbers of them takes long."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactformer.model.layers import Affine, Vector
from exactformer.reals.real import Real, binary_value


class FloatAffine(Affine):
    """The exact weights are made when an arithmetic first needs them."""

    def __init__(self, floats: NDArray[Any], biases: NDArray[Any]) -> None:
        self.floats, self.biases = floats, biases
        self.is_read, self.is_written = floats.any(axis=1), floats.any(axis=0) | (biases != 0)

    @cached_property
    def weight(self) -> tuple[Mapping[int, Real], ...]:
        rows = map(np.ndarray.tolist, self.floats)
        return tuple({j: binary_value(x) for j, x in enumerate(row) if x} for row in rows)

    @cached_property
    def bias(self) -> Vector:
        return tuple(map(binary_value, self.biases.tolist()))

    @cached_property
    def reads(self) -> list[int]:
        return np.flatnonzero(self.is_read).tolist()
