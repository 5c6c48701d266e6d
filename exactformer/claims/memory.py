"""The state that a user's functions can keep from one call to the next."""

import io
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from operator import is_
from types import GeneratorType
from typing import Any

import numpy as np

from exactformer.claims.reach import Reach, Variable, contents
from exactformer.errors import InputError
from exactformer.values import plain

_MUTABLE = (list, deque, bytearray, set, dict, np.ndarray)
_ENDLESS = (itertools.count, itertools.cycle, itertools.repeat)


@dataclass(frozen=True)
class _Saved:
    name: str
    place: Any
    """A variable, or a mutable container."""
    held: Any

    @staticmethod
    def of(name: str, place: Any) -> "_Saved":
        if isinstance(place, Variable):
            return _Saved(name, place, [place.get()])
        return _Saved(
            name, place, place.copy() if isinstance(place, np.ndarray) else contents(place)
        )

    def has_changed(self) -> bool:
        now = _Saved.of(self.name, self.place).held
        if isinstance(now, np.ndarray):
            return bool(now.tobytes() != self.held.tobytes())
        return len(now) != len(self.held) or not all(map(is_, now, self.held))

    def restore(self, convert: Callable[[Any], Any] = lambda value: value) -> None:
        place = self.place
        if isinstance(place, np.ndarray):
            place[...] = self.held
            return
        held = list(map(convert, self.held))
        if isinstance(place, Variable):
            place.set(*held)
            return
        place.clear()
        if isinstance(place, dict):
            for key, value in zip(held, held[len(held) // 2 :], strict=False):
                place[key] = value
        else:
            (place.update if isinstance(place, set) else place.extend)(held)


class Memory:
    """What the `roots` could reach when this was made."""

    def __init__(
        self, roots: Iterable[Any], name: str = "an argument", attributes: Iterable[str] = ()
    ) -> None:
        reach = Reach([(name, root) for root in roots], attributes=attributes)
        self.functions, self.attributes = reach.functions, reach.attributes
        self.iterators = [(name, x) for name, x in reach.objects if _can_be_used_up(x)]
        places: list[tuple[str, Any]] = [(variable.name, variable) for variable in reach.variables]
        places += [(name, x) for name, x in reach.objects if isinstance(x, _MUTABLE)]
        self._saved = [_Saved.of(*each) for each in places]
        self.fixed_width = [name for name, x in reach.objects if _has_fixed_width(x)]
        """The names of NumPy's integers, which wrap round."""

    def changed(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self._saved if each.has_changed()))

    def require_nothing_used_up(self) -> None:
        """Later cases would find it empty, and so test less than they seem to."""
        for name, iterator in self.iterators:
            if is_spent(iterator):
                raise used_up(name, iterator)
        for each in self._saved:
            if isinstance(each.place, _MUTABLE[:-1]) and len(contents(each.place)) < len(each.held):
                raise InputError(
                    f"the claim takes items out of {each.name}, which is used up for later cases; "
                    "let each case work on a copy"
                )

    def rewinder(self) -> "Rewinder":
        if self.iterators:  # A generator that fills a cache cannot go back with it.
            return Rewinder([])
        return Rewinder([x for x in self._saved if x.has_changed() or _holds_fixed_width(x)])


@dataclass(frozen=True)
class Rewinder:
    _saved: list[_Saved]

    def rewind(self, convert: Callable[[Any], Any] = lambda value: value) -> None:
        for each in self._saved:
            each.restore(convert)

    @contextmanager
    def kept(self) -> Iterator[None]:
        """Whatever is rewound inside, the user's logs and caches are as they were afterwards."""
        present = [_Saved.of(each.name, each.place) for each in self._saved]
        try:
            yield
        finally:
            for each in present:
                each.restore()


def is_spent(iterator: Any) -> bool:
    """Once it has been read. Only a generator shows that it is not, without giving up an item."""
    return not isinstance(iterator, GeneratorType) or iterator.gi_frame is None


def used_up(name: str, iterator: Any) -> InputError:
    return InputError(
        f"the claim reads an iterator ({type(iterator).__name__}) in {name}, which is used up "
        "after one reading; make it a list"
    )


def widen(value: Any) -> Any:
    """With Python's integers in place of NumPy's."""
    if isinstance(value, np.ndarray) and _has_fixed_width(value):
        return value.astype(object)
    if type(value) is tuple and any(map(_has_fixed_width, value)):
        return tuple(map(widen, value))
    return plain(value)


def _holds_fixed_width(saved: _Saved) -> bool:
    return isinstance(saved.held, list) and any(widen(x) is not x for x in saved.held)


def _has_fixed_width(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu"


def _can_be_used_up(value: Any) -> bool:
    if isinstance(value, io.IOBase):  # One that is written to is a log.
        return not value.closed and not value.writable()
    return isinstance(value, Iterator) and not isinstance(value, _ENDLESS)
