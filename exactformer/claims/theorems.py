"""Statements about all sizes, written in SymPy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from exactformer.certificates.checker import check_names
from exactformer.certificates.language import Formula, Rejected, Term, as_formula
from exactformer.certificates.text import conjuncts, free_variables
from exactformer.claims import domains
from exactformer.claims.statements import Statement
from exactformer.errors import InputError, brief, located
from exactformer.model.model import Model

TINY = f"1/{2**64}"
"""The assumptions must allow a `small` value up to this, which is far below every threshold."""


@dataclass(frozen=True)
class Theorem(Statement):
    """It has no finite domain: it is proved, or refuted at a point."""

    given: Formula
    shows: Formula
    lemmas: Sequence[Any] | Callable[[Any], Sequence[Any]]
    small: Term | None
    assumes: Sequence[str]
    rows: Any
    reads: Callable[..., Mapping[Any, Any]] | None
    symbols: Sequence[Any]
    """As SymPy has them, so that a weight or a result cannot bring another of the same name."""
    variables: Mapping[str, tuple[str, int]]
    """The sort and the number of indices of each that is free in the statement."""
    builders: Sequence[Callable[..., Model]] = ()
    """Its models are built again for each meaning of the symbols."""
    every: Sequence[str] = ()
    """The symbols that they are given by name."""
    has_cases = False

    @property
    def functions(self) -> list[Any]:
        return [self.reads, *self.builders]

    @property
    def has_unknown_rows(self) -> bool:
        return callable(self.rows)


def theorem(
    *,
    shows: Any,
    given: Any = (),
    lemmas: Sequence[Any] | Callable[[Any], Sequence[Any]] = (),
    small: Any = None,
    input: Any = None,
    reads: Callable[..., Mapping[Any, Any]] | None = None,
    assumes: Sequence[str] = (),
) -> Statement:
    """For all values of the symbols at which the formulas `given` are true, so are `shows`.

    A formula is a SymPy relation, an And, Or or Implies of them, an `each`, or a list. `lemmas` are
    formulas or other theorems, proved in order to help the search. `small` is a symbol that may be
    taken positive and small enough. The claim's model and `input` may hold symbols, and
    `reads(run)` maps further symbols to what the network computed. `assumes` names each unchecked
    step from this statement to the claim's prose.

    If `input` is a function of some symbols, by name, then its number of rows may be a formula.
    `reads` may then take symbols too, and `lemmas` may be a function of the run.
    """
    from exactformer.symbolic.translate import (
        declarations,
        formula_of,
        require_distinct_names,
        symbols_in,
        term_of,
    )

    if (input is None) != (reads is None):
        raise InputError("a theorem about a network has both input and reads")
    if not (isinstance(lemmas, list | tuple) or (callable(lemmas) and callable(input))):
        raise InputError("lemmas must be a list, or a function of the run if input is a function")
    if not isinstance(assumes, list | tuple) or not all(isinstance(x, str) for x in assumes):
        raise InputError("assumes must be a list of sentences")
    symbols = tuple(symbols_in([given, shows, input, small]))
    require_distinct_names(symbols)
    declared = list(declarations([given, shows, input, small]))
    with located("given"):
        assumed = ("and", *dict.fromkeys([*declared, *conjuncts(formula_of(given))]))
    with located("shows"):
        conclusion = formula_of(shows)
    with located("lemmas"):
        listed = [] if callable(lemmas) else lemmas
        helpers = [formula_of(x) for x in listed if not isinstance(cited(x), Cited)]
    if not list(conjuncts(conclusion)):
        raise InputError("the theorem shows nothing, so it could not have failed")
    variable = None if small is None else term_of(small)
    if variable is not None and (variable[0], len(variable)) != ("real", 2):
        raise InputError(f"small must be a real symbol, not {brief(small)}")
    require_well_formed(("and", assumed, conclusion, *helpers))
    variables = free_variables(("and", assumed, conclusion))
    parts = assumed, conclusion, lemmas, variable, tuple(assumes), input, reads, symbols
    return Theorem(domains.assignments({}), None, list, {}, *parts, variables)


@dataclass(frozen=True)
class Cited:
    theorem: Theorem
    values: Mapping[Any, Any]
    on: Sequence[Any] = ()


def cited(lemma: Any) -> Any:
    """A theorem that stands among the lemmas is cited in its own symbols."""
    if isinstance(lemma, Statement):
        if not isinstance(lemma, Theorem) or lemma.reads is not None or lemma.small is not None:
            raise InputError("only a theorem without a network and without small can be cited")
        return Cited(lemma, {})
    return lemma


def each(index: Any, first: Any, last: Any, *formulas: Any, lemmas: Sequence[Any] = ()) -> Any:
    """In a theorem: the formulas hold for every integer `index` from `first` to `last`.

    If this is itself a lemma, its own `lemmas` are proved at the first index at which it would
    fail. They may use that it holds before, and its premise if it is an Implies.
    """
    from exactformer.symbolic.translate import Each

    if not formulas:
        raise InputError("each(index, first, last, …) needs at least one formula")
    return Each(index, first, last, formulas, lemmas)


def require_well_formed(formula: Formula) -> None:
    try:
        check_names(as_formula(formula))
    except Rejected as error:
        raise InputError(str(error)) from None


def below(theorem: Theorem, threshold: str | None) -> Formula:
    """Its assumptions, with the `small` symbol above 0 and at most the threshold."""
    if theorem.small is None or threshold is None:
        return theorem.given
    limits = ("<", "0", theorem.small), ("<=", theorem.small, threshold)
    return ("and", *dict.fromkeys([*limits, *theorem.given[1:]]))
