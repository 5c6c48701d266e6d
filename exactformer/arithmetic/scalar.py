"""Arithmetics whose numbers are Python objects, and the table that makes them fast on a batch."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from operator import add, mul, sub, truediv
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Orders, Value
from exactformer.reals.real import Real, key


def objects(items: Sequence[Any]) -> Array:
    return np.fromiter(items, dtype=object, count=len(items))


def elementwise(function: Callable[..., Any], *arrays: Array) -> Array:
    result: Array = np.frompyfunc(function, len(arrays), 1)(*arrays)
    return result


FIELD: dict[str, Callable[..., Any]] = {
    "add": add,
    "subtract": sub,
    "multiply": mul,
    "divide": truediv,
}
"""The operations that Python's operators give."""
FUNCTIONS = ("exp", "log", "sqrt", "erf", "tanh", "sin", "cos")


class ScalarArithmetic(Arithmetic):
    """An arithmetic on object arrays."""

    operations: Mapping[str, Callable[..., Any]]
    """Each on single elements."""

    def _apply(self, operation: str, *arrays: Array) -> Array:
        return elementwise(self.operations[operation], *arrays)

    @abstractmethod
    def key(self, element: Any) -> Hashable:
        """Elements with equal keys stand for the same number."""

    def accelerated(self) -> Arithmetic:
        return Tabulated(self)


class Tabulated(Arithmetic):
    """Each distinct number is stored once, and an array holds indices into that table.

    A construction has few distinct values, however many inputs it is run on. So an operation on
    arrays is done once for each distinct pair of operands, by the arithmetic underneath.
    """

    def __init__(self, scalars: ScalarArithmetic) -> None:
        self.name, self.encloses = scalars.name, scalars.encloses
        self._scalars = scalars
        self.elements: list[Any] = []
        """Every number that was converted or computed."""
        self._index_of: dict[Hashable, int] = {}
        self._converted: dict[Hashable, Any] = {}

    @property
    def constants(self) -> Iterable[int]:
        """The indices of the numbers that were converted."""
        return self._converted.values()

    def array(self, numbers: Sequence[Real]) -> Array:
        # Equal constants become one element, which is how a ball comes to equal itself.
        keys = [key(number) for number in numbers]
        new = {k: x for k, x in zip(keys, numbers, strict=True) if k not in self._converted}
        indices = self._store(self._scalars.array(list(new.values())))
        self._converted.update(zip(new, indices.tolist(), strict=True))
        return np.array([self._converted[k] for k in keys], dtype=np.int64)

    def value(self, element: Any) -> Value:
        return self._scalars.value(self.elements[element])

    def compare(self, x: Array, y: Array) -> Orders:
        operands, places = self._distinct(x, y)
        orders: Orders = self._scalars.compare(*operands)[places]
        return orders

    def _apply(self, operation: str, *arrays: Array) -> Array:
        operands, places = self._distinct(*arrays)
        result: Array = self._store(self._scalars._apply(operation, *operands))[places]
        return result

    def _distinct(self, *arrays: Array) -> tuple[list[Array], Array]:
        """The distinct tuples of operands, and which of them stands at each place."""
        shape = (len(self.elements),) * len(arrays)
        codes = np.ravel_multi_index(arrays, shape)
        distinct, places = np.unique(codes, return_inverse=True)
        operands = [
            objects([self.elements[index] for index in column.tolist()])
            for column in np.unravel_index(distinct, shape)
        ]
        return operands, places.reshape(np.shape(codes))

    def _store(self, elements: Iterable[Any]) -> Array:
        table, index_of, key_of = self.elements, self._index_of, self._scalars.key
        indices = []
        for element in elements:
            index = index_of.setdefault(key_of(element), len(table))
            if index == len(table):
                table.append(element)
            indices.append(index)
        return np.array(indices, dtype=np.int64)
