"""What is said while a network is built and run on unknown sizes, under the ranges then open."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn, TypeAlias

from exactformer.certificates.language import Formula, Term, names, negate
from exactformer.errors import InputError

Binder: TypeAlias = tuple[Term, Term, Term]
"""A variable, and its first and last value."""


class Scope:
    def __init__(self) -> None:
        self.definitions: list[Formula] = []
        """Each gives a new name a meaning. They can be met whatever the other names stand for."""
        self.conditions: dict[Formula, None] = {}
        """If these are true, the network can be built and run."""
        self.with_a_value: set[Term] = set()
        """The terms for whose last operation they provide."""
        self.facts: list[Formula] = []
        """They are true of its run, if the conditions are."""
        self.inputs: dict[Formula, None] = {}
        """They mention each variable and entry that a concrete run needs."""
        self.entries: list[Term] = []
        """Each new name, at the variables of the ranges that were open."""
        self.meanings: dict[str, tuple[Term, str, Formula]] = {}
        """For printing: a defined entry, some words, and the parts that go into those."""
        self.variables: list[Term] = []
        self.refusals: list[InputError] = []
        """They count even if they were caught, since the code then took another way."""
        self._binders: list[Binder] = []

    @property
    def ranges(self) -> tuple[Binder, ...]:
        return tuple(self._binders)

    def refuse(self, message: str) -> NoReturn:
        self.refusals.append(InputError(message))
        raise self.refusals[-1]

    def variable(self) -> Term:
        self.variables.append(("int", f"i{len(self.variables)}_"))
        return self.variables[-1]

    def entry(self, sort: str, role: str) -> Term:
        variables = (variable for variable, *_ in self._binders)
        self.entries.append((sort, f"{role}{len(self.entries)}_", *variables))
        return self.entries[-1]

    @contextmanager
    def within(self, *binders: Binder) -> Iterator[None]:
        outer, self._binders = self._binders, [*self._binders, *binders]
        try:
            yield
        finally:
            self._binders = outer

    def define(self, formula: Formula) -> None:
        self.definitions.append(quantified(self._binders, formula))

    def chosen(self, sort: str, condition: Formula, then: Term, otherwise: Term) -> Term:
        x, cases = self.entry(sort, "chosen"), ((condition, then), (negate(condition), otherwise))
        self.define(("or", *(("and", case, ("=", x, value)) for case, value in cases)))
        self.meanings[x[1]] = x, "({} if {}, else {})", ("and", then, condition, otherwise)
        return x

    def floor(self, term: Term) -> Term:
        x = self.entry("int", "floor")
        self.define(("and", ("<=", x, term), ("<", term, ("+", x, "1"))))
        self.meanings[x[1]] = x, "⌊{}⌋", ("and", term)
        return x

    def state(self, formula: Formula) -> None:
        self.facts.append(quantified(self._binders, formula))

    def require(self, formula: Formula) -> None:
        self.conditions[self._closed(formula)] = None

    def mention(self, formula: Formula) -> None:
        self.inputs[self._closed(formula)] = None

    def _closed(self, formula: Formula) -> Formula:
        """To leave out a range whose variable it does not have only asks for more."""
        for binder in reversed(self._binders):
            formula = ("all", *binder, formula) if binder[0][1] in names(formula) else formula
        return formula


def quantified(binders: list[Binder], formula: Formula) -> Formula:
    for binder in reversed(binders):
        formula = ("all", *binder, formula)
    return formula


def between(first: Term, x: Term, last: Term) -> Formula:
    return ("and", ("<=", first, x), ("<=", x, last))


# Ambient, so that a construction is built on unknowns by the very code that builds it on numbers.
_current: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current_scope() -> Scope:
    if (scope := _current.get()) is None:
        raise InputError("an unknown was kept, and is used outside the theorem that it came from")
    return scope


@contextmanager
def opened(scope: Scope) -> Iterator[None]:
    token = _current.set(scope)
    try:
        yield
        if scope.refusals:
            raise scope.refusals[0]
    finally:
        _current.reset(token)
