"""Remembering what a costly function gives for exact constants."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from exactformer.reals.real import Real, key

T = TypeVar("T")

MAX_ENTRIES = 1 << 17


class Memo(Generic[T]):
    """It looks for the very object first, as even the key of an irrational takes time to make."""

    def __init__(self, function: Callable[[Real], T]) -> None:
        self._function = function
        self._by_key: dict[Hashable, T] = {}
        # An entry keeps its number alive, so that no other number can come to have its id.
        self._by_id: dict[int, tuple[T, Real]] = {}

    def of(self, numbers: Sequence[Real]) -> list[T]:
        known = self._by_id.get
        return [(known(id(x)) or self._enter(x))[0] for x in numbers]

    def _enter(self, x: Real) -> tuple[T, Real]:
        for table in (self._by_id, self._by_key):
            if len(table) >= MAX_ENTRIES:
                table.clear()
        name = key(x)
        if (result := self._by_key.get(name)) is None:
            result = self._by_key[name] = self._function(x)
        entry = self._by_id[id(x)] = result, x
        return entry
