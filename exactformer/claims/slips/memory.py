"""The state that a user's functions can keep from one call to the next."""

import gc
import io
import itertools
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import is_, length_hint
from types import GeneratorType
from typing import Any

import numpy as np

from exactformer.claims.slips.reach import Reach, Variable, contents, is_users_class
from exactformer.errors import InputError
from exactformer.values import WideInteger, plain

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

    @property
    def is_blank(self) -> bool:
        return isinstance(self.place, Variable) and self.held[0] is None

    def has_changed(self) -> bool:
        now = _Saved.of(self.name, self.place).held
        if isinstance(now, np.ndarray):
            return bool(now.tobytes() != self.held.tobytes())
        return len(now) != len(self.held) or not all(map(is_, now, self.held))

    def restore(self) -> None:
        place, held = self.place, self.held
        with suppress(Exception):  # It may be frozen, or have changed its shape.
            if isinstance(place, np.ndarray):
                place[...] = held
            elif isinstance(place, Variable):
                place.set(*held)
            elif isinstance(place, dict):
                place.clear()
                for key, value in zip(held, held[len(held) // 2 :], strict=False):
                    place[key] = value
            else:
                place.clear()
                (place.update if isinstance(place, set) else place.extend)(held)


class Memory:
    """What the `roots` could reach when this was made."""

    def __init__(
        self, roots: Iterable[Any], name: str = "an argument", attributes: Iterable[str] = ()
    ) -> None:
        self.made_at = time.monotonic()
        reach = Reach([(name, root) for root in roots], attributes=attributes)
        self.functions, self.attributes = reach.functions, reach.attributes
        self.iterators = _iterators(reach.objects, seeks="seek" in reach.attributes)
        self._caches = [(name, x) for name, x in reach.objects if hasattr(type(x), "cache_info")]
        places: list[tuple[str, Any]] = [(variable.name, variable) for variable in reach.variables]
        places += [("a default", Variable("", f, "__defaults__")) for f in reach.functions]
        places += [(name, x) for name, x in reach.objects if isinstance(x, _MUTABLE)]
        self._saved = [_Saved.of(*each) for each in places]
        self.fixed_width = [name for name, x in reach.objects if _has_fixed_width(x)]
        """The names of NumPy's integers, which wrap round."""

    def changed(self, *, but_blanks: bool = False) -> "Snapshot":
        """What has changed since, as it was. A blank is a variable that held None."""
        changed = filter(_Saved.has_changed, self._saved)
        return Snapshot([x for x in changed if not (but_blanks and x.is_blank)])

    def widened(self) -> "Snapshot":
        """What holds NumPy's integers, as it was, but with integers of any size."""
        lists = [x for x in self._saved if isinstance(x.held, list)] if self.fixed_width else []
        wide = [(x, list(map(widen, x.held))) for x in lists]
        return Snapshot([replace(x, held=y) for x, y in wide if not all(map(is_, x.held, y))])

    def require_nothing_used_up(self) -> None:
        """Later cases would find it empty, and so test less than they seem to."""
        cached = [(name, x) for name, cache in self._caches for x in gc.get_referents(cache)]
        cached += [(name, y) for name, x in cached if type(x) is dict for y in x.values()]
        for name, iterator in [*self.iterators, *_iterators(cached, seeks=True)]:
            if is_spent(iterator):
                raise used_up(name, iterator)


@dataclass(frozen=True)
class Snapshot:
    saved: list[_Saved]

    def restore(self) -> None:
        for each in self.saved:
            each.restore()

    def present(self) -> "Snapshot":
        return Snapshot([_Saved.of(each.name, each.place) for each in self.saved])

    def emptied(self) -> list[str]:
        pairs = zip(self.saved, self.present().saved, strict=True)
        return [then.name for then, now in pairs if len(then.held) and not len(now.held)]


def is_spent(iterator: Any) -> bool:
    """Once it has been read. Few kinds show that they are not, without giving up an item."""
    if isinstance(iterator, GeneratorType):
        return iterator.gi_frame is None
    return not length_hint(iterator)


def used_up(name: str, iterator: Any) -> InputError:
    return InputError(
        f"the claim reads an iterator ({type(iterator).__name__}) in {name}, which is used up "
        "after one reading; make it a list"
    )


def widen(value: Any) -> Any:
    if isinstance(value, np.ndarray) and _has_fixed_width(value):
        return np.frompyfunc(WideInteger, 1, 1)(value)
    if isinstance(value, tuple) and any(map(_has_fixed_width, value)):
        return tuple.__new__(type(value), map(widen, value))
    return plain(value)


def _has_fixed_width(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "iu"


def _iterators(objects: Iterable[tuple[str, Any]], *, seeks: bool) -> list[tuple[str, Any]]:
    def can_be_used_up(x: Any) -> bool:
        if isinstance(x, io.IOBase):  # One that is written to is a log, unless it starts full.
            is_full = isinstance(x, io.StringIO) and not x.closed and x.tell() < len(x.getvalue())
            return not (seeks or x.closed) and (is_full or not x.writable())
        # The state of a user's own iterator is in its attributes, where it is seen.
        return isinstance(x, Iterator) and not (isinstance(x, _ENDLESS) or is_users_class(type(x)))

    return [(name, x) for name, x in objects if can_be_used_up(x)]
