"""The operators that only move entries, and those that look entries up by the tokens."""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import accumulate
from math import prod
from operator import add, mul
from typing import Any

import numpy as np
import torch

from exactformer.errors import InputError
from exactformer.formats.torch.graph.values import (
    Complex,
    Live,
    Masked,
    Value,
    Writer,
    entry_numbers,
)

UNCHANGED = ("alias", "clone", "contiguous", "detach", "lift_fresh_copy")
OF_ONE = (
    *("permute", "transpose", "t", "expand", "squeeze", "unsqueeze", "slice", "select", "diagonal"),
    *("flip", "repeat", "roll", "unfold", "index", "index_select", "gather"),
)
OF_TWO = {"slice_scatter": 1, "select_scatter": 1, "index_put": 2, "scatter": 3, "copy": 1}
"""Which argument is written into the first."""


def by_part(writer: Writer, move: Callable[..., Value], given: Sequence[Any], dtype: Any) -> Live:
    """Move scores and their masks alike, and so too real and imaginary parts."""
    if dtype.is_complex:
        parts = [complex_parts(writer, x) for x in given]
        return Complex(move(*(x.real for x in parts)), move(*(x.imag for x in parts)))
    pairs = [writer.masked(x, integer=not dtype.is_floating_point) for x in given]
    if all(mask is None for _, mask in pairs):
        return move(*(x for x, _ in pairs))
    whole = [broadcast(x, mask or writer.constant(1)) for x, mask in pairs]
    return Masked(*(move(*each) for each in zip(*whole, strict=True)))


def complex_parts(writer: Writer, x: Any) -> Complex:
    if isinstance(x, Complex):
        return x
    if isinstance(x, complex) or (isinstance(x, torch.Tensor) and x.is_complex()):
        x = x.resolve_conj() if isinstance(x, torch.Tensor) else x
        return Complex(writer.number(x.real), writer.number(x.imag))
    real = writer.number(x)
    return Complex(real, writer.number(0).expand(*real.shape))


def broadcast(*values: Value) -> list[Value]:
    shape = np.broadcast_shapes(*(x.shape for x in values))
    return [x.expand(*shape) for x in values]


def joined(axis: int, *values: Value) -> Value:
    values = tuple(x for x in values if x.shape != (0,)) or values  # Such a part fits any shape.
    return values[0].writer.step("join", *values, arguments=[axis % len(values[0].shape)])


def written_into(write: Callable[[Any, Any], Any], *values: Value) -> Value:
    sizes = [prod(x.shape) for x in values]
    numbers = entry_numbers(sum(sizes)).split(sizes)
    entries = write(*(x.view(value.shape) for x, value in zip(numbers, values, strict=True)))
    return values[0].writer.step("lookup", joined(0, *(x.reshape(-1) for x in values)), entries)


def looked_up(table: Value, axis: int, index: Value) -> Value:
    """The index's axes take the place of the table's `axis`."""
    axis, added = axis % len(table.shape), len(index.shape)
    found = table.writer.step("lookup", table.movedim(axis, 0), index)
    return found.moved(lambda x: x.movedim(tuple(range(added)), tuple(range(axis, axis + added))))


def indexed(table: Value, indices: Sequence[Any], *, from_the_end: bool) -> Value:
    """By integer tensors, of which some depend on the tokens. None leaves an axis whole."""
    writer, axes = table.writer, [i for i, index in enumerate(indices) if index is not None]
    if axes != list(range(axes[0], axes[-1] + 1)):
        raise InputError("indices that depend on the tokens must be for neighbouring axes")
    given = [writer.number(indices[axis], integer=True) for axis in axes]
    sides = [table.shape[axis] for axis in axes]
    if from_the_end:
        given = [x + x.apply("less", 0) * side for x, side in zip(given, sides, strict=True)]
    if len(axes) == 1:
        return looked_up(table, axes[0], given[0])
    flat = table.reshape(*table.shape[: axes[0]], prod(sides), *table.shape[axes[-1] + 1 :])
    strides = list(accumulate(sides[:0:-1], mul, initial=1))[::-1]
    # Each index is looked up by itself too, so that it is held to its own axis.
    offsets = [
        writer.step("lookup", torch.arange(side) * stride, index)
        for side, stride, index in zip(sides, strides, given, strict=True)
    ]
    return looked_up(flat, axes[0], reduce(add, offsets))


def gathered(table: Value, axis: int, index: Value) -> Value:
    grid: list[Any] = list(torch.meshgrid(*map(torch.arange, index.shape), indexing="ij"))
    grid[axis] = index
    return indexed(table, grid, from_the_end=False)
