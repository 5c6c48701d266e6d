"""A table of few numbers that remembers each operation from one batch to the next."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce

import numpy as np

from exactformer.arithmetic.base import GREATER, Array, Orders, OutOfRange
from exactformer.arithmetic.scalar import ScalarArithmetic, Tabulated
from exactformer.reals.real import Real

INDEX_BITS = 10
NOT_YET = -2
"""Below every index and every order."""


class Remembering(Tabulated):
    """An operation is a square array of results, so one that was done before costs a lookup."""

    batch_size = 1 << 17

    def __init__(self, scalars: ScalarArithmetic) -> None:
        super().__init__(scalars)
        self._results: dict[str, Array] = {}

    def array(self, numbers: Sequence[Real]) -> Array:
        return super().array(numbers).astype(np.int32)

    def compare(self, x: Array, y: Array) -> Orders:
        return self._recall("compare", super().compare, x, y).astype(np.int8)

    def largest(self, x: Array) -> Array:
        larger = partial(self._recall, "larger", self._larger)
        return reduce(larger, (x[..., i, None] for i in range(x.shape[-1])))

    def _larger(self, x: Array, y: Array) -> Array:
        return np.where(self.compare(y, x) == GREATER, y, x)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        apply = super()._apply
        return self._recall(operation, lambda *new: apply(operation, *new), *arrays)

    def _recall(self, operation: str, compute: Callable[..., Array], *arrays: Array) -> Array:
        if operation not in self._results:
            self._results[operation] = np.full(1 << INDEX_BITS * len(arrays), NOT_YET, np.int32)
        results, codes = self._results[operation], arrays[-1]
        if len(arrays) == 2:
            codes = np.add(arrays[0] << INDEX_BITS, codes, order="F")
        # The batch is the fastest axis in memory, and take() keeps only the opposite order.
        found: Array = results.take(codes.T).T
        if found.min(initial=0) == NOT_YET:
            new = np.unique(codes[found == NOT_YET])
            results[new] = compute(*np.unravel_index(new, (1 << INDEX_BITS,) * len(arrays)))
            found = results.take(codes.T).T
        return found

    def _store(self, elements: Iterable[object]) -> Array:
        indices = super()._store(elements)
        if len(self.elements) > 1 << INDEX_BITS:
            raise OutOfRange
        return indices
