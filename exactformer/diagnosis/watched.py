"""An arithmetic that computes as another does, and marks each number with what went wrong in it."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np

from exactformer.arithmetic.base import EQUAL, Arithmetic, Array, Mask, Orders, Value
from exactformer.arithmetic.pytorch import TorchFloats
from exactformer.reals.real import ZERO, Real, try_sign


class Mishap(IntEnum):
    """In order of gravity. Ordinary rounding is none."""

    NONE = 0
    ABSORBED = 1
    UNDERFLOW = 2
    OVERFLOW = 3


def watchable(arithmetic: Arithmetic) -> Arithmetic:
    """PyTorch's kernels cannot be watched, so the nearest rounding model stands in for them."""
    return arithmetic.imitation if isinstance(arithmetic, TorchFloats) else arithmetic


class Watched(Arithmetic):
    """Its elements are records, with the fields "element" and "mishap"."""

    def __init__(self, numbers: Arithmetic) -> None:
        self.name, self.models, self.encloses = numbers.name, numbers.models, numbers.encloses
        self.divides_last, self.scales_first = numbers.divides_last, numbers.scales_first
        self.rounds_angles = numbers.rounds_angles
        self._numbers, self._zero = numbers, numbers.array([ZERO])

    def array(self, numbers: Sequence[Real]) -> Array:
        x = self._numbers.array(numbers)
        nonzero = np.array([try_sign(number) != 0 for number in numbers], dtype=bool)
        return self._marked(x, [], underflow=nonzero)

    def value(self, element: Any) -> Value:
        return self._numbers.value(element["element"])

    def _apply(self, operation: str, *arrays: Array) -> Array:
        marking = self._sum if operation in ("add", "subtract") else self._scaling
        return marking(getattr(self._numbers, operation), *arrays)

    def relu(self, x: Array) -> Array:
        return self._marked(self._numbers.relu(self._bare(x)), [x])

    def compare(self, x: Array, y: Array) -> Orders:
        return self._numbers.compare(self._bare(x), self._bare(y))

    @cached_property
    def accumulator(self) -> Arithmetic:
        wide = self._numbers.accumulator
        return self if wide is self._numbers else Watched(wide)

    def widen(self, x: Array) -> Array:
        return self._scaling(self._numbers.widen, x)

    def narrow(self, x: Array) -> Array:
        return self._scaling(self._numbers.narrow, x)

    @cached_property
    def inner(self) -> Arithmetic:
        wide = self._numbers.inner
        return self if wide is self._numbers else Watched(wide)

    def to_inner(self, x: Array) -> Array:
        return x if self.inner is self else self._scaling(self._numbers.to_inner, x)

    def from_inner(self, x: Array) -> Array:
        return x if self.inner is self else self._scaling(self._numbers.from_inner, x)

    def _sum(self, operation: Callable[[Array, Array], Array], x: Array, y: Array) -> Array:
        a, b = self._bare(x), self._bare(y)
        total, zero = operation(a, b), self._zero
        lost_b = self._equal(total, a) & ~self._equal(b, zero)
        lost_a = self._equal(total, operation(zero, b)) & ~self._equal(a, zero)
        return self._marked(total, [x, y], absorbed=lost_a | lost_b)

    def _scaling(self, operation: Callable[..., Array], *operands: Array) -> Array:
        """An operation that takes numbers other than 0 to a number other than 0."""
        bare = [self._bare(x) for x in operands]
        nonzero = ~np.any(np.broadcast_arrays(*(self._equal(x, self._zero) for x in bare)), axis=0)
        return self._marked(operation(*bare), operands, underflow=nonzero)

    def _marked(
        self,
        result: Array,
        operands: Sequence[Array],
        *,
        absorbed: Mask | bool = False,
        underflow: Mask | bool = False,
    ) -> Array:
        vanished = self._equal(result, self._zero)
        finite = self._equal(self._numbers.subtract(result, result), self._zero)
        if (ceiling := self._numbers.saturates_at) is not None:
            for limit in self._numbers.array([ceiling, -ceiling])[:, None]:
                finite &= ~self._equal(result, limit).reshape(result.shape)
        marks = np.where(underflow & vanished, Mishap.UNDERFLOW, absorbed * Mishap.ABSORBED)
        explained = np.zeros(result.shape, dtype=bool)
        for x in operands:
            earlier = x["mishap"]
            # An underflow is forgotten once it has left no trace in the result.
            kept = np.where((earlier == Mishap.UNDERFLOW) & finite & ~vanished, 0, earlier)
            marks, explained = np.maximum(marks, kept), explained | (kept >= Mishap.UNDERFLOW)
        marked = np.empty(result.shape, [("element", self._zero.dtype), ("mishap", np.int8)])
        marked["element"] = result
        marked["mishap"] = np.where(finite | explained, marks, Mishap.OVERFLOW)
        return marked

    def _bare(self, x: Array) -> Array:
        return x["element"]

    def _equal(self, x: Array, y: Array) -> Mask:
        equal: Mask = self._numbers.compare(x, y) == EQUAL
        return equal
