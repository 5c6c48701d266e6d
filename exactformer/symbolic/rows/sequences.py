"""Lists of unknown length, as sequences over their places."""

from collections.abc import Callable, Sequence
from typing import Any

from flint import fmpq

from exactformer.certificates.language import Formula, Term, minus, names, substitute
from exactformer.model.repeats import Listing, Repeat
from exactformer.symbolic.polynomial import Polynomial, polynomial
from exactformer.symbolic.ranges import binder_of, members
from exactformer.symbolic.scope import Binder, Scope
from exactformer.symbolic.unknowns import simplified, term_for


class Places:
    """The places 0 to `length` − 1. A sequence over them is a term in the `variable`."""

    def __init__(self, scope: Scope, length: Term) -> None:
        self.scope, self.length = scope, length
        self.variable, self.last = scope.variable(), simplified(minus(length, "1"))
        self.binder: Binder = self.variable, "0", self.last
        self.abbreviations: dict[tuple[Term, Any], Term] = {}
        self._blocks: dict[Any, Term] = {}

    def at(self, term: Any, place: Term) -> Any:
        return substitute(term, self.variable, place)

    def entry(self, sort: str, role: str) -> Term:
        with self.scope.within(self.binder):
            return self.scope.entry(sort, role)

    def abbreviated(self, term: Term) -> Term:
        """With a sequence for the part that depends on the place, if that is a sum."""
        factor, part, rest = self.parted(term)
        if part[0] != "+":
            return term
        if (key := (part, self.scope.ranges)) not in self.abbreviations:
            with self.scope.within(self.binder):
                self.abbreviations[key] = self.scope.entry("real", "form")
                self.scope.state(("=", self.abbreviations[key], part))
        return simplified(("+", ("*", factor, self.abbreviations[key]), rest))

    def parted(self, term: Term) -> tuple[Term, Term, Term]:
        """As factor · part + rest, where only the part depends on the place."""
        whole, name = polynomial(term), self.variable[1]
        own = {m: c for m, c in whole.terms.items() if any(name in names(x.term) for x in m)}
        factor = own[min(own)] if own else fmpq(1)
        part = Polynomial(own)
        return str(factor), part.scaled(1 / factor).term(), (whole - part).term()

    def along(self, listing: Listing, statement: Callable[[Any], Formula]) -> None:
        """State something of each item. It speaks of the item's place as the `variable`."""
        start: Term = "0"
        for part in listing.parts:
            found, size = members(Listing((part,)))
            cases = []
            for binders, offset, item in found:
                place = simplified(("+", start, offset))
                with self.scope.within(*binders):
                    cases.append((place, formula := statement(item)))
                    self.scope.state(self.at(formula, place))
            if isinstance(part, Repeat) and len(cases) > 1:
                self._by_place(part, start, size, cases)
            start = simplified(("+", start, size))

    def _by_place(
        self, part: Repeat, start: Term, size: Term, cases: Sequence[tuple[Term, Formula]]
    ) -> None:
        """The same again, for a place that is not written as 2k or 2k + 1."""
        k, first, _ = binder_of(part.index)
        either = ("or", *(("and", ("=", self.variable, place), x) for place, x in cases))
        member = simplified(("+", first, self._block(start, len(cases))))
        with self.scope.within((self.variable, start, minus(("+", start, size), "1"))):
            self.scope.state(substitute(either, k, member))

    def _block(self, start: Term, size: int) -> Term:
        """⌊(place − start)/size⌋. The fact that uses it pins it down."""
        if (key := (start, size, self.scope.ranges)) not in self._blocks:
            self._blocks[key] = self.entry("int", "block")
        return self._blocks[key]

    def sequence(self, numbers: Listing, role: str) -> Term:
        entry = self.entry("real", role)
        self.along(numbers, lambda number: ("=", entry, term_for(number)))
        return entry


def equations(names: Sequence[Term], values: Sequence[Term]) -> Formula:
    return ("and", *(("=", name, value) for name, value in zip(names, values, strict=True)))
