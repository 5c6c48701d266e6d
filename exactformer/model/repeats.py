"""The parts of a model whose number is a formula. Only a theorem's network has them.

None has a length or can be iterated, since code that counted them would count wrongly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from operator import is_
from types import FunctionType
from typing import Any, NoReturn, TypeVar

from exactformer.errors import InputError
from exactformer.reals.real import Real

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Index:
    """An unknown that runs over the integers from `first` to `last`. As a token it is each."""

    variable: Real
    first: Real
    last: Real


@dataclass(frozen=True, eq=False)
class Repeat:
    """The items, once for each value of the index."""

    index: Index
    items: tuple[Any, ...]


class Unsized:
    def __iter__(self) -> NoReturn:
        raise InputError(
            "what comes from a Range of unknown size cannot be listed, counted or compared; "
            "use the Range's map, chain or accumulate"
        )

    __len__ = __bool__ = __iter__

    def __eq__(self, other: object) -> NoReturn:
        iter(self)


@dataclass(frozen=True, eq=False)
class Listing(Unsized):
    """A list, of which each part is an item or a `Repeat`."""

    parts: tuple[Any, ...]

    @staticmethod
    def of(items: Any) -> Listing:
        if not isinstance(items, Listing | list | tuple | range):
            raise InputError(f"expected a list, not a {type(items).__name__}")
        return items if isinstance(items, Listing) else Listing(tuple(items))

    def map(self, function: Callable[[Any], Any]) -> Listing:
        def mapped(x: Any) -> Any:
            is_one = not isinstance(x, Repeat)
            return function(x) if is_one else Repeat(x.index, tuple(map(function, x.items)))

        return Listing(tuple(map(mapped, self.parts)))

    def __add__(self, other: Any) -> Listing:
        return Listing(self.parts + Listing.of(other).parts)

    def __radd__(self, other: Any) -> Listing:
        return Listing.of(other) + self


@dataclass(frozen=True, eq=False)
class Table(Unsized):
    """A dict with the `value` for each value of the index."""

    index: Index
    value: Any
    look_up: Callable[[Any], Any]

    def __getitem__(self, key: Any) -> Any:
        return self.look_up(key)

    def items(self) -> NoReturn:
        iter(self)

    keys = values = items


def entries_of(table: Any) -> Mapping[Any, Any]:
    """For a builder's own use. Code that compared an `Index` with a key would go wrong."""
    return {table.index: table.value} if isinstance(table, Table) else table


def once_for_all(function: Callable[..., T], *unknowns: Any) -> T:
    """One call stands for every turn, which it does not if it leaves anything for the next."""
    before = _held_by(function)
    result = function(*unknowns)
    for name, after in _held_by(function).items():
        is_same = len(earlier := before.get(name, [])) == len(after) and all(
            map(is_, earlier, after)
        )
        if not is_same or isinstance(after[0], Iterator):
            raise InputError(
                f"a function of a Range of unknown size keeps state in {name}; use accumulate"
            )
    return result


def _held_by(function: Any) -> dict[str, list[Any]]:
    """Each variable that it shares, and then what that holds if it is a container."""
    if not isinstance(function, FunctionType):
        return {}
    code, names = function.__code__, function.__globals__
    found = {name: names[name] for name in code.co_names if name in names}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It is not yet assigned.
            found[name] = cell.cell_contents

    def parts(x: Any) -> Any:
        return x.values() if type(x) is dict else x if type(x) in (list, set) else ()

    return {name: [x, *parts(x)] for name, x in found.items()}


@dataclass(frozen=True, eq=False)
class Loop:
    """The layers, once for each value of the index."""

    index: Index
    layers: tuple[Any, ...]

    @property
    def name(self) -> str:
        return f"{self.layers[0].name}-k"

    @property
    def depth(self) -> int:
        """Of one turn."""
        return len(self.layers)

    def width_after(self, width: int) -> int:
        if any(layer.width_after(width) != width for layer in self.layers):
            raise InputError("layers that are repeated must keep the width")
        return width
