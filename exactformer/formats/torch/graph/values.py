"""Writing one length's program. A tensor that depends on the tokens is a `Value` meanwhile."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from math import prod
from operator import mul
from typing import Any

import numpy as np
import torch

from exactformer.errors import InputError, located
from exactformer.formats.torch.live import array_of
from exactformer.model.tensor_programs import MAX_WORK, Program, Step, Tensor
from exactformer.reals.machine import require_unflushed


@dataclass(frozen=True)
class Value:
    """A view of a step's result. It becomes a step of its own only when something reads it."""

    writer: Writer
    source: int
    entries: Any
    """A tensor of entry numbers, with the strides of the view."""

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.entries.shape)

    @property
    def is_integer(self) -> bool:
        return self.writer.program.types[self.source].is_integer

    def moved(self, move: Callable[[Any], Any]) -> Value:
        """PyTorch moves the entry numbers, so that no operator that only moves needs a rule."""
        entries = move(self.entries)
        if _is_view(entries, self.entries):
            return Value(self.writer, self.source, entries)
        whole = self.writer.result(self.settled())
        if _is_view(entries := move(whole.entries), whole.entries):
            return Value(self.writer, whole.source, entries)
        return self.writer.step("lookup", whole.reshape(-1), entries)

    def settled(self) -> int:
        entries, program = self.entries, self.writer.program
        if entries.is_contiguous() and self.shape == program.types[self.source].shape:
            return self.source
        view = entries.storage_offset(), *self.shape, *entries.stride()
        return program.append(Step("view", (self.source,), view))

    def reshape(self, *shape: int) -> Value:
        return self.moved(lambda x: x.reshape(shape))

    def expand(self, *shape: int) -> Value:
        return self.moved(lambda x: x.expand(shape))

    def movedim(self, source: int, target: int) -> Value:
        return self.moved(lambda x: x.movedim(source, target))

    def __getitem__(self, index: Any) -> Value:
        return self.moved(lambda x: x[index])

    def apply(self, operation: str, *others: Any) -> Value:
        """The others are taken as numbers of the same kind."""
        alike = (self.writer.number(x, integer=self.is_integer) for x in others)
        return self.writer.step(operation, self, *alike)

    def __add__(self, other: object) -> Value:
        return self.apply("add", other)

    def __sub__(self, other: Any) -> Value:
        return self.apply("subtract", other)

    def __rsub__(self, other: Any) -> Value:
        return self.writer.number(other, integer=self.is_integer) - self

    def __neg__(self) -> Value:
        return 0 - self

    def __mul__(self, other: object) -> Value:
        return self.apply("multiply", other)

    def __truediv__(self, other: object) -> Value:
        return self.apply("divide", other)

    def __rtruediv__(self, other: Any) -> Value:
        return self.writer.number(other) / self


@dataclass(frozen=True)
class Masked:
    """Scores that are −∞ where they are not `allowed`."""

    scores: Value
    allowed: Value


@dataclass(frozen=True)
class Complex:
    real: Value
    imag: Value


Live = Value | Masked | Complex


class Tensors:
    """The constants of all lengths. Each is stored once, and a mask only at its largest."""

    def __init__(self) -> None:
        self.stored: list[Tensor] = []
        self._by_content: dict[bytes, int] = {}
        self._by_use: dict[Hashable, int] = {}

    def holding(self, tensor: Tensor, use: Hashable, *, as_corner: bool) -> int:
        values = tensor.values
        if use in self._by_use:
            earlier = self.stored[self._by_use[use]].values
            if as_corner and earlier.ndim == values.ndim:
                earlier = earlier[tuple(map(slice, values.shape))]
            if earlier.dtype == values.dtype and np.array_equal(earlier, values):
                return self._by_use[use]
        content = hashlib.sha256(f"{values.dtype} {values.shape}".encode() + values.tobytes())
        number = self._by_content.setdefault(content.digest(), len(self.stored))
        if number == len(self.stored):
            self.stored.append(Tensor(values.copy(), tensor.origin, tensor.computed))
        self._by_use[use] = number
        return number


class Writer:
    def __init__(self, length: int, tensors: Tensors) -> None:
        self.program, self._tensors = Program(length, tensors.stored), tensors
        self.origins: dict[int, tuple[str, bool]] = {}
        """By the address of a constant's storage: what it is, and whether PyTorch computed it."""
        self.types: set[Any] = set()
        """The types of float in which PyTorch computes what depends on the tokens."""
        self.begin("", "")

    def begin(self, node: str, place: str) -> None:
        self._node, self._place, self._uses = node, place, 0

    def result(self, number: int) -> Value:
        shape = self.program.types[number].shape
        return Value(self, number, entry_numbers(prod(shape)).view(shape))

    def step(self, operation: str, *operands: Any, arguments: Sequence[int] = ()) -> Value:
        values = (x if isinstance(x, Value) else self.constant(x) for x in operands)
        step = Step(operation, tuple(x.settled() for x in values), tuple(arguments), self._place)
        return self.result(self.program.append(step))

    def stored(self, tensor: Any, *, like: Any = None, as_corner: bool = False) -> int:
        origin, computed = self.origins.get(address(tensor if like is None else like), ("", False))
        if tensor.numel() > MAX_WORK:
            raise InputError(f"a tensor has more than {MAX_WORK:,} entries")
        values, self._uses = array_of(tensor), self._uses + 1
        values = values.astype(np.int8) if values.dtype == bool else values
        computed &= values.dtype.kind == "f" and bool(((values != 0) & (values != 1)).any())
        with located(origin or "a constant"):
            if values.dtype.kind == "f":
                require_unflushed(values)
            found = Tensor(values, origin, computed)
        return self._tensors.holding(found, (self._node, self._uses), as_corner=as_corner)

    def constant(self, given: Any, *, like: Any = None) -> Value:
        """A number of Python's is a float64, as it was written."""
        tensor = torch.as_tensor(given, dtype=torch.float64 if type(given) is float else None)
        core = tensor[tuple(slice(None) if stride else slice(1) for stride in tensor.stride())]
        number = self.stored(core, like=like, as_corner=True)
        whole = self.result(self.program.append(Step("tensor", (), (number,))))
        return whole[tuple(map(slice, core.shape))].expand(*tensor.shape)

    def number(self, x: Any, *, integer: bool = False) -> Value:
        """As reals, unless it must hold integers."""
        if isinstance(x, Value):
            if integer and not x.is_integer:
                raise InputError("a number that depends on the tokens is rounded to an integer")
            return self.step("real", x) if x.is_integer and not integer else x
        if isinstance(x, Masked) or (not isinstance(x, Complex) and _is_minus_infinity(x).any()):
            raise InputError(
                "−∞ is a mask and no number: it can go into a softmax, exp or a maximum"
            )
        if isinstance(x, Complex | complex) or torch.as_tensor(x).is_complex():
            raise InputError("complex numbers can only be added, multiplied and moved")
        if not isinstance(x, torch.Tensor):
            return self.constant(int(x) if integer else float(x))
        if x.is_floating_point() != integer:
            return self.constant(x)
        return self.constant(x.long() if integer else x.double())

    def masked(self, x: Any, *, integer: bool = False) -> tuple[Value, Value | None]:
        """Its numbers, and which of them are not −∞ if any may be."""
        if isinstance(x, Masked):
            return x.scores, x.allowed
        if isinstance(x, Live) or not (gone := _is_minus_infinity(x)).any():
            return self.number(x, integer=integer), None
        finite = x.masked_fill(gone, 0) if isinstance(x, torch.Tensor) else torch.zeros(())
        return self.constant(finite, like=torch.as_tensor(x)), self.constant(~gone)


def with_mask(scores: Value, *masks: Value | None) -> Value | Masked:
    present = [mask for mask in masks if mask is not None]
    return Masked(scores, reduce(mul, present)) if present else scores


def address(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr())


def entry_numbers(size: int) -> Any:
    return _counting(size.bit_length())[:size]


@lru_cache(maxsize=32)
def _counting(bits: int) -> Any:
    return torch.arange(1 << bits, dtype=torch.int32)


def _is_view(moved: Any, entries: Any) -> bool:
    return address(moved) == address(entries)


def _is_minus_infinity(x: Any) -> Any:
    return torch.as_tensor(x, dtype=torch.float64 if type(x) is float else None) == -torch.inf
