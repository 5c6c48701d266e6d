"""A reference that reads its variables only through a few summaries, which are then its state.

A summary is the max, min, sum or a count of some elements, or one element itself. The reference is
called on placeholders, and is told the summaries that it asks for. If it asks for a new one, or
uses a placeholder, the trellis is made again with that one too.
"""

import builtins
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from operator import add
from types import FunctionType
from typing import Any, NamedTuple

from exactformer.methods.bounds.layout import DoesNotFit, Layout, Row
from exactformer.methods.bounds.placeholders import Key, Keys, Placeholder, key_of
from exactformer.model.model import Token
from exactformer.values import plain

MAX_SUMMARIES = 4
_JOINS: dict[str, Callable[[Any, Any], Any]] = {"max": max, "min": min, "sum": add}
Reference = Callable[[Callable[..., Any], Mapping[str, Any]], Sequence[Token]]
"""Gives the expected tokens, from a user's function and its variables."""


class Summary(NamedTuple):
    kind: str
    keys: frozenset[Key]
    counted: int | str | None = None

    def after(self, so_far: Any, elements: Mapping[Key, Any]) -> Any:
        for element in (plain(x) for key, x in elements.items() if key in self.keys):
            if type(element) is not int and (self.kind in _JOINS or type(element) is not str):
                raise DoesNotFit("the elements that its reference reads must be integers")
            term = int(element == self.counted) if self.kind == "count" else element
            so_far = term if so_far is None else _JOINS.get(self.kind, add)(so_far, term)
        return so_far


class _Unknown(Exception):
    """Its argument is a summary that was asked for."""


def written_by(
    layout: Layout,
    elements: Callable[[int], Sequence[Mapping[Key, Any]]],
    keys: Keys,
    function: Callable[..., Any],
    reference: Reference,
) -> list[Row]:
    """`elements` gives those of each choice of a column."""
    summaries: list[Summary] = []

    def step(state: Any, column: int, choice: int) -> tuple[Any, None]:
        pairs = zip(summaries, state, strict=True)
        return tuple(each.after(x, elements(column)[choice]) for each, x in pairs), None

    def finish(state: Any) -> Sequence[Token]:
        return _Call(dict(zip(summaries, state, strict=True))).result(keys, function, reference)

    while len(summaries) <= MAX_SUMMARIES:
        try:
            return layout.unfold((None,) * len(summaries), step, finish)
        except _Unknown as unknown:
            summaries.append(unknown.args[0])
    raise DoesNotFit(
        "its reference reads more than a few elements, or their max, min, sum or count; "
        "an xf.transducer can read them all"
    )


class _Call:
    def __init__(self, known: Mapping[Summary, Any]) -> None:
        self._known = known
        self._asked: list[Any] = []
        """The unknown summaries, and the keys of the placeholders that were used."""

    def result(
        self, keys: Keys, function: Callable[..., Any], reference: Reference
    ) -> Sequence[Token]:
        count = self._count

        class Elements(tuple[Any, ...]):
            def count(self, value: Any) -> Any:
                return count(self, value)

            def __getitem__(self, place: Any) -> Any:
                part = super().__getitem__(place)
                return Elements(part) if type(place) is slice else part

        def made(key: Key | list[Key]) -> Any:
            if isinstance(key, list):
                return Elements(map(made, key))
            return self._known.get(_element(key), Placeholder(key, self._asked))

        try:
            result = reference(self._shadowed(function), {x: made(key) for x, key in keys.items()})
        except Exception:
            if not self._asked:
                raise
        for asked in self._asked[:1]:
            raise _Unknown(asked if type(asked) is Summary else _element(asked))
        return result

    def _shadowed(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """With our max, min and sum for Python's, which would compare or add placeholders."""
        if type(function) is not FunctionType:
            return function
        own = {name: partial(self._joined, name) for name in _JOINS}
        names = function.__globals__ | {"__builtins__": vars(builtins) | own}
        copy = FunctionType(
            function.__code__, names, None, function.__defaults__, function.__closure__
        )
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy

    def _joined(self, kind: str, *arguments: Any, **keywords: Any) -> Any:
        if len(arguments) == 1 and not keywords:
            arguments = (self._gathered(kind, arguments[0]),)
        return getattr(builtins, kind)(*arguments, **keywords)

    def _count(self, items: Iterable[Any], value: Any) -> int:
        if type(value) not in (int, str):
            return list(items).count(value)
        hidden, known = _parted(items)
        return known.count(value) + sum(self._told("count", hidden, value))

    def _gathered(self, kind: str, given: Iterable[Any]) -> list[Any]:
        """With one number for all the placeholders. That is right for integers, in any order."""
        hidden, known = _parted(items := list(given))
        is_plain = all(type(x) is int for x in known) and len(set(hidden)) == len(hidden)
        return known + self._told(kind, hidden) if hidden and is_plain else items

    def _told(self, kind: str, keys: list[Key], counted: Any = None) -> list[int]:
        if not keys:
            return []
        if (summary := Summary(kind, frozenset(keys), counted)) not in self._known:
            self._asked.append(summary)
            raise TypeError
        return [self._known[summary]]


def _element(key: Key) -> Summary:
    return Summary("element", frozenset([key]))


def _parted(items: Iterable[Any]) -> tuple[list[Key], list[Any]]:
    hidden = [key_of(x) for x in items if type(x) is Placeholder]
    return hidden, [x for x in items if type(x) is not Placeholder]
