"""The containers in which a run hands its rows to a claim. They compare as a reader expects."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

from exactformer.doubts import doubt_caller
from exactformer.reals.real import Real

T = TypeVar("T")


class ByRow(Sequence[T]):
    """A list with an entry for each row. An entry is computed, and may fail, only if it is read."""

    def __init__(self, length: int, entry: Callable[[int], T]) -> None:
        self._rows, self._entry = range(length), entry

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        if isinstance(index, slice):
            return list(map(self._entry, self._rows[index]))
        return self._entry(self._rows[index])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self[:] == list(other)

    def __repr__(self) -> str:
        return repr(self[:])


class Row(tuple[Real, ...]):
    """A tuple that equals the list of its entries, as an input's rows are mostly written."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = tuple.__hash__


class RowSet(set[int]):
    """Some of the rows that a head could read. −1 is a row of a prefix, and not the last row."""

    def __init__(self, rows: Iterable[int] = (), readable: range | None = None) -> None:
        super().__init__(rows)
        self.readable = readable

    def stranger(self, rows: Iterable[Any]) -> str | None:
        """Why one of these can never be in the set, if it counts from the end."""
        for row in rows if self.readable else ():
            if type(row) is int and self.readable and row < self.readable.start:
                first, last = self.readable[0], self.readable[-1]
                return f"the head's rows are numbered {first} to {last}, so it never takes {row}"
        return None

    def __contains__(self, row: object) -> bool:
        doubt_caller("row", lambda _: self.stranger([row]))
        return super().__contains__(row)

    def __eq__(self, other: object) -> bool:
        doubt_caller("row", lambda _: self.stranger(other if isinstance(other, set) else ()))
        return super().__eq__(other)

    def __ne__(self, other: object) -> bool:
        doubt_caller("row", lambda _: self.stranger(other if isinstance(other, set) else ()))
        return super().__ne__(other)

    def __repr__(self) -> str:
        return repr(set(self))
