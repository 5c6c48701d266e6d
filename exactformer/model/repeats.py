"""The parts of a model whose number is a formula. Only a theorem's network has them.

None has a length or can be iterated, since code that counted them would count wrongly.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NoReturn

from exactformer.errors import InputError
from exactformer.reals.real import Real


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

    def items(self) -> Iterator[tuple[Index, Any]]:
        yield self.index, self.value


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
