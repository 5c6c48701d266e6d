"""Other tools' arrays of floats as exact weights. A float stands for its binary value."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError, brief, located
from exactformer.model.layers import Affine, Head, Vector
from exactformer.reals.machine import require_unflushed
from exactformer.reals.real import Real, binary_value

Floats: TypeAlias = NDArray[np.float64]
Linear: TypeAlias = tuple[Floats, Floats]
"""A weight with a row for each input, and a bias."""


class Tensors:
    """Named arrays. Each must be taken, since one that is left over may be part of the network."""

    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self._arrays, self._taken = arrays, set[str]()

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def __str__(self) -> str:
        return brief(sorted(self._arrays), 120)

    def take(self, name: str, *shape: int | None) -> Floats:
        """A side of None may have any positive length."""
        if name not in self._arrays:
            raise InputError(f"the tensor {name} is missing from {self}")
        array = np.asarray(self._arrays[name])
        if array.dtype.kind != "f" or array.dtype.itemsize > 8:
            raise InputError(f"{name} holds {array.dtype}, not floats of at most 64 bits")
        sides = zip(array.shape, shape, strict=False)
        if array.ndim != len(shape) or not array.size or any(b not in (a, None) for a, b in sides):
            wanted = ", ".join(str(side or "any") for side in shape)
            raise InputError(f"{name} has the shape {list(array.shape)}, but must have [{wanted}]")
        if not np.isfinite(array).all():
            place = np.argwhere(~np.isfinite(array))[0].tolist()
            raise InputError(f"{name}{place} is {array[tuple(place)]}, which is no real number")
        with located(name):
            require_unflushed(array)
        self._taken.add(name)
        return array.astype(np.float64)  # It holds every narrower float exactly.

    def require_all_taken(self) -> None:
        if left := sorted(self._arrays.keys() - self._taken):
            raise InputError(f"the tensors {brief(left, 120)} cannot be carried over")


def vector(array: Floats) -> Vector:
    return tuple(map(binary_value, array.tolist()))


def affine(weight: Floats, bias: Floats) -> Affine:
    rows, columns = np.nonzero(weight)
    entries = zip(rows.tolist(), columns.tolist(), vector(weight[rows, columns]), strict=True)
    return Affine.sparse(len(weight), entries, vector(bias))


def split_heads(
    count: int, query: Linear, key: Linear, value: Linear, output: Linear
) -> tuple[Head, ...]:
    """Cut maps that hold all heads side by side. The heads are summed, so one has the bias."""
    size = len(output[0]) // count
    heads = []
    for index in range(count):
        own = slice(index * size, (index + 1) * size)
        q, k, v = (affine(weight[:, own], bias[own]) for weight, bias in (query, key, value))
        bias = output[1] if index == count - 1 else np.zeros_like(output[1])
        heads.append(Head(q, k, v, affine(output[0][own], bias)))
    return tuple(heads)


def score_scale(head: Head) -> Real:
    """1/√d itself, and not the float near it that a library computes."""
    scale: Real = 1 / Real(head.query.outputs).sqrt()
    return scale
