"""Loops that a construction can run on a number, and a theorem on an unknown."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from exactformer.certificates.language import TRUE, Term, minus, substitute
from exactformer.errors import InputError, brief
from exactformer.model.repeats import Index, Listing, Repeat, Table, Unsized, once_for_all
from exactformer.symbolic.arithmetic import as_real
from exactformer.symbolic.scope import Binder, between, current_scope
from exactformer.symbolic.unknowns import Unknown, integer_for, simplified, term_for


class Range:
    """`range(stop)` or `range(start, stop)`, for a construction that a theorem takes at every size.

    If an end is an unknown, each function is called once, on an unknown k. So it must be pure.
    """

    def __init__(self, start: Any, stop: Any = None, /) -> None:
        self.start: Any = 0 if stop is None else start
        self.stop: Any = start if stop is None else stop
        self.is_known = not any(isinstance(x, Unknown) for x in (self.start, self.stop))
        if self.is_known and not all(hasattr(x, "__index__") for x in (self.start, self.stop)):
            raise InputError(f"a Range needs integers, not {brief([self.start, self.stop])}")

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.start, self.stop) if self.is_known else Unsized())

    def map(self, function: Callable[[Any], Any]) -> Any:
        """`{k: function(k) for k in self}`: an embedding, a readout, or a table to look up."""
        if self.is_known:
            return {k: function(k) for k in self}
        with self.bound() as (index, k):
            value = once_for_all(function, k)

        def look_up(key: Any) -> Any:
            at = _within(binder_of(index), key)
            return _at(value, k.term, at)

        return Table(index, value, look_up)

    def chain(self, function: Callable[[Any], Sequence[Any]]) -> Any:
        """`[x for k in self for x in function(k)]`: rows, positions or a pattern. Join by `+`."""
        if self.is_known:
            return [x for k in self for x in function(k)]
        with self.bound() as (index, k):
            items = tuple(once_for_all(function, k))
        return Listing((Repeat(index, items),) if items else ())

    def accumulate(self, step: Callable[[Any, Any], Any], initial: Any) -> Any:
        """The table x with x[start − 1] = initial, and x[k] = step(k, x[k − 1])."""
        if self.is_known:
            table = {self.start - 1: initial}
            for i in self:
                table[i] = step(i, table[i - 1])
            return table
        scope = current_scope()
        with self.bound() as (index, k):
            entry = scope.entry("real", "accumulated")
            before = Unknown(substitute(entry, k.term, minus(k.term, "1")))
            scope.define(("=", entry, term_for(once_for_all(step, k, before))))
        variable, first, last = binder_of(index)
        zeroth = simplified(minus(first, "1"))
        scope.define(("=", substitute(entry, variable, zeroth), term_for(initial)))
        return Table(
            Index(index.variable, as_real(zeroth), index.last),
            Unknown(entry),
            lambda key: _at(Unknown(entry), variable, _within((variable, zeroth, last), key)),
        )

    @contextmanager
    def bound(self) -> Iterator[tuple[Index, Unknown]]:
        """An unknown that stands for each of its members."""
        scope = current_scope()
        first, stop = (integer_for(x, "the end of a Range") for x in (self.start, self.stop))
        binder = scope.variable(), first, simplified(minus(stop, "1"))
        scope.require(("<=", first, stop))
        scope.mention(("all", *binder, TRUE))
        with scope.within(binder):
            yield Index(*map(as_real, binder)), Unknown(binder[0])


def binder_of(index: Index) -> Binder:
    return term_for(index.variable), term_for(index.first), term_for(index.last)


def _within(binder: Binder, key: Any) -> Term:
    at = integer_for(key, "a key of this table")
    current_scope().require(between(binder[1], at, binder[2]))
    return at


def _at(value: Any, variable: Term, at: Term) -> Any:
    """A value of a table, with its variable replaced."""
    if type(value) in (list, tuple):
        return type(value)(_at(part, variable, at) for part in value)
    return Unknown(substitute(term_for(value), variable, at))


def members(listing: Listing) -> tuple[list[tuple[list[Binder], Term, Any]], Term]:
    """Each item, with the range over which it is repeated and its place; and then the length."""
    found: list[tuple[list[Binder], Term, Any]] = []
    length: Term = "0"
    for part in listing.parts:
        if not isinstance(part, Repeat):
            found.append(([], length, part))
            length = simplified(("+", length, "1"))
            continue
        binder = k, first, last = binder_of(part.index)
        start = ("+", length, ("*", str(len(part.items)), minus(k, first)))
        for offset, item in enumerate(part.items):
            found.append(([binder], simplified(("+", start, str(offset))), item))
        length = simplified(substitute(start, k, ("+", last, "1")))
    return found, length
