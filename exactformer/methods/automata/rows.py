"""Numbers and vectors by name. All that is computed on them is computed by the engine."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, partial

import numpy as np

from exactformer.arithmetic.base import UNKNOWN, Arithmetic, Array
from exactformer.arithmetic.scalar import objects
from exactformer.engine.layers import RowFunctions
from exactformer.engine.linear import Algebra
from exactformer.errors import Undecided
from exactformer.methods.automata.graph import Allowance, Numbering
from exactformer.methods.automata.liveness import Columns
from exactformer.model.programs import RowFunction
from exactformer.reals.real import key

ROWS_AT_ONCE = 512
STEPS_PER_OPERATION = 8
ZERO = 0
"""The name of the number 0."""


class Rows:
    """A name is an integer. What has the same name is equal, but equal irrationals may have two."""

    def __init__(self, arithmetic: Arithmetic, allowance: Allowance) -> None:
        self.arithmetic, self.algebra = arithmetic, Algebra(arithmetic)
        self.allowance = allowance
        self.vector = Numbering[tuple[int, ...]]()
        self._keys, self._elements = Numbering[Hashable](), list[object]()
        self.names(self.algebra.zero)
        self.compare = cache(self._compare)

    def names(self, numbers: Array) -> tuple[int, ...]:
        found = []
        for element in numbers:
            value = self.arithmetic.value(element)
            found.append(self._keys(str(value) if isinstance(value, float) else key(value)))
            if found[-1] == len(self._elements):
                self._elements.append(element)
        return tuple(found)

    def numbers(self, *names: int) -> Array:
        return objects([self._elements[name] for name in names])

    def matrix(self, vectors: Sequence[int]) -> Array:
        return np.stack([self.numbers(*self.vector.items[name]) for name in vectors])

    def named(self, matrix: Array, kept: Columns | None = None) -> list[int]:
        """Its rows, with 0 in the columns that are not kept."""
        if kept is not None:
            matrix = np.where(
                [x in kept for x in range(matrix.shape[1])], matrix, self.algebra.zero
            )
        return [self.vector(self.names(row)) for row in matrix]

    def apply(
        self, function: RowFunction, given: Sequence[Sequence[int]], kept: Columns | None = None
    ) -> list[int]:
        """Its value on each of some tuples of vectors."""
        distinct, found = list(dict.fromkeys(map(tuple, given))), []
        for start in range(0, len(distinct), ROWS_AT_ONCE):
            chunk = distinct[start : start + ROWS_AT_ONCE]
            arrays = [self.matrix(part)[np.newaxis] for part in zip(*chunk, strict=True)]
            self.allowance.spend(sum(array.size for array in arrays))
            unsure = np.zeros(1, dtype=bool)
            (result,) = RowFunctions(self.algebra, arrays, {}, unsure)(function)
            if unsure.any():
                raise Undecided("a comparison within a row is too close; raise --max-bits")
            found += self.named(result, kept)
        value = dict(zip(distinct, found, strict=True))
        return [value[tuple(each)] for each in given]

    @cached_property
    def inner(self) -> "Rows":
        """The numbers within a head, which may have a format of their own."""
        inner = self.arithmetic.inner
        return self if inner is self.arithmetic else Rows(inner, self.allowance)

    def to_inner(self, vectors: list[int]) -> list[int]:
        if self.inner is self or not vectors:
            return vectors
        return self.inner.named(self.arithmetic.to_inner(self.matrix(vectors)))

    def from_inner(self, vector: int) -> int:
        if self.inner is self:
            return vector
        return self.named(self.arithmetic.from_inner(self.inner.matrix([vector])))[0]

    def remembered(self, operation: Callable[..., Array]) -> Callable[..., int]:
        """An operation of an arithmetic, on single numbers by name."""
        return cache(partial(self._on_names, operation))

    def _on_names(self, operation: Callable[..., Array], *names: int) -> int:
        self.allowance.spend(STEPS_PER_OPERATION)
        return self.names(operation(*map(self.numbers, names)))[0]

    def _compare(self, x: int, y: int) -> int:
        self.allowance.spend(STEPS_PER_OPERATION)
        (order,) = self.arithmetic.compare(self.numbers(x), self.numbers(y)).tolist()
        if order == UNKNOWN:
            raise Undecided("two numbers are too close to rank; raise --max-bits")
        return int(order)
