"""What the search is told: a statement, and the way to it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from exactformer.certificates.language import TRUE, Formula, Term

Lemma: TypeAlias = "Formula | Citation | Guided"
Values: TypeAlias = tuple[tuple[Term, Term], ...]
"""Variables, or entries at variables, each with the term that takes its place."""


@dataclass(frozen=True)
class Argument:
    given: Formula
    lemmas: tuple[Lemma, ...]
    shows: Formula
    run: Formula = TRUE
    """Facts about a network's rows that it is also given, each after those that it builds on."""


@dataclass(frozen=True)
class Citation:
    """Its assumptions are proved at the values, and then its own proof is used."""

    argument: Argument
    values: Values = ()


@dataclass(frozen=True)
class Guided:
    """A formula whose lemmas are proved at the first integers at which it would fail."""

    formula: Formula
    lemmas: tuple[Lemma, ...]


def replaced(data: Any, values: Values) -> Any:
    """A formula or a proof, with all the values put in at once."""
    return _replaced(data, {place[:2]: (place[2:], x) for place, x in values}) if values else data


def _replaced(data: Any, values: Mapping[Any, Any]) -> Any:
    if isinstance(data, dict):  # A curve's x is its own argument.
        return {key: x if key == "curve" else _replaced(x, values) for key, x in data.items()}
    if not isinstance(data, list | tuple):
        return data
    if isinstance(data, tuple) and data[:2] in values:
        holes, term = values[data[:2]]
        return replaced(term, tuple(zip(holes, _replaced(data[2:], values), strict=True)))
    if data[:1] in (("all",), ("some",), ("sum",)):
        inner = {variable: x for variable, x in values.items() if variable != data[1]}
        return (*data[:2], *_replaced(data[2:4], values), _replaced(data[4], inner))
    return type(data)(_replaced(x, values) for x in data)
