"""A theorem whose number of rows is a formula: run on unknowns, or on numbers at a point."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, NoReturn

from exactformer.arithmetic.base import Arithmetic
from exactformer.certificates.certificate import ANSWERED, Shape
from exactformer.certificates.language import Formula, Term, names
from exactformer.certificates.text import free_variables, term_text
from exactformer.certificates.values import Point, value
from exactformer.claims.theorems import Theorem, require_well_formed
from exactformer.engine.batches import Runs
from exactformer.engine.inputs import Input, as_input, embed
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import InputError, Undecided, brief, located, unknown
from exactformer.model.model import Model
from exactformer.model.repeats import Listing, Loop, Repeat
from exactformer.reals.real import Real, rational
from exactformer.reals.symbols import reading_symbols
from exactformer.symbolic.ranges import members
from exactformer.symbolic.rows.embedding import numbered
from exactformer.symbolic.rows.layers import translated
from exactformer.symbolic.rows.readings import Column, Reading
from exactformer.symbolic.rows.sequences import Places
from exactformer.symbolic.rows.text import input_text, readable
from exactformer.symbolic.scope import Scope, opened
from exactformer.symbolic.unknowns import Unknown, integer_for, simplified, term_for

Meaning = Callable[[Term], Any]
"""What a variable or an entry is, to a builder."""


class RowNetwork:
    def __init__(self, theorem: Theorem) -> None:
        self.theorem, self.scope = theorem, Scope()
        self.goal: Formula = ("and", theorem.shows, ANSWERED)
        self.assumes = theorem.assumes
        try:
            with opened(self.scope), reading_symbols(_no_symbols):
                model, input = _built(theorem, self._unknown)
                self.models, self.input = [model], Listing.of(input)
                self.reading = Reading(translated(model, self.input, self.scope))
                self.read = _read(theorem, self.reading, self._unknown)
                for term, number in self.read.values():
                    self._equate(term, number)
                self.rows, self.shape = (
                    input_text(self.input, self.scope, theorem.variables),
                    self._shape(),
                )
        except Undecided as question:
            raise InputError(f"the model compares numbers that hold symbols: {question}") from None
        self.unknowns = list(self.scope.inputs)
        self.definitions: Formula = ("and", *self.scope.definitions)
        self.facts: Formula = ("and", *self.scope.facts)
        self.untied: Formula = ("and", *self.reading.untied)
        # Only a run that exists, and has no tie in what is read, says that it has answered.
        outcome = ("and", self.facts, ("if", self.untied, ("and", ANSWERED)))
        self.run: Formula = (
            "and",
            self.definitions,
            ("if", ("and", *self.scope.conditions), outcome),
        )
        self._require_names_apart()

    def _unknown(self, variable: Term) -> Unknown:
        self.scope.mention(("=", variable, variable))
        return Unknown(variable)

    def _equate(self, term: Term, number: Any) -> None:
        if isinstance(number, Column):
            rows = number.rows
            with self.scope.within(rows.binder):
                self.scope.state(("=", (*term, rows.variable), _only(number.terms)))
        elif isinstance(number, Listing | list | tuple):
            places = Places(self.scope, members(Listing.of(number))[1])
            entry = (*term, places.variable)
            places.along(Listing.of(number), lambda x: ("=", entry, term_for(x)))
        else:
            self.scope.state(("=", term, term_for(number)))

    def _shape(self) -> Shape:
        def depth(layer: Any) -> Term:
            if not isinstance(layer, Loop):
                return "1"
            return members(Listing((Repeat(layer.index, layer.layers),)))[1]

        layers = simplified(("+", "0", *map(depth, self.models[0].layers)))
        sizes = layers, self.reading.translation.rows.length
        return Shape(*(term_text(readable(x, self.scope)) for x in sizes))

    def _require_names_apart(self) -> None:
        """Were a result also an input, its facts would quietly narrow down the inputs."""
        theorem, scope = self.theorem, self.scope
        if both := sorted(names(("and", theorem.given, *self.unknowns)) & self.read.keys()):
            raise InputError(f"{both[0]} is read from the run, so only shows may mention it")
        own = {x[1] for x in (*scope.entries, *scope.variables, ANSWERED[1])}
        if taken := sorted(own & {*names(("and", theorem.given, theorem.shows)), *self.read}):
            raise InputError(f"the name {taken[0]} is reserved in a theorem about a network")
        if free_variables(self.run).keys() & {x[1] for x in scope.variables}:
            raise InputError(
                "a number that was made inside a Range of unknown size is used outside it"
            )
        require_well_formed(("and", theorem.given, self.run, theorem.shows))


def run_at(
    theorem: Theorem, point: Point, arithmetic: Arithmetic
) -> tuple[Input, Point | NoAnswer]:
    """The input at a point, and what is read from the plain pass on it."""

    def number(variable: Term) -> int | Fraction | Real:
        if rational(x := value(variable, point)) is None:
            return x
        return x.fraction().numerator if variable[0] == "int" else x.fraction()

    model, input = _built(theorem, number)
    if model.embedding:
        spelled = numbered(model.embedding.tokens)
        input = [spelled.get(x, x) if type(x) is int else x for x in input]
    input = as_input(model, input)
    try:
        run = Runs(model, embed(model, [input]), arithmetic, plain=True)[0]
        read = _read(theorem, _Numbered(run), number)
        found: dict[str, Any] = {}
        for name, (_, x) in read.items():
            is_list = isinstance(x, Iterable)
            found |= {f"{name}[{i}]": each for i, each in enumerate(x)} if is_list else {name: x}
        return input, {place: Real(int(x) if type(x) is bool else x) for place, x in found.items()}
    except NoAnswer as obstacle:
        return input, obstacle


class _Numbered:
    """A run in which `run["low", k]` is the layer that `Network.repeat` has named "low-k"."""

    def __init__(self, run: Run) -> None:
        self._run = run

    def __getitem__(self, layer: Any) -> Any:
        return self._run["-".join(map(str, layer)) if isinstance(layer, tuple) else layer]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)


class _Entries:
    """A sequence of the theorem. It has no ends."""

    def __init__(self, sequence: Term, size: int, meaning: Meaning) -> None:
        self._sequence, self._size, self._meaning = sequence, size, meaning

    def __iter__(self) -> NoReturn:
        raise InputError(f"the sequence {self._sequence[1]} has no ends; index it over an xf.Range")

    def __getitem__(self, index: Any) -> Any:
        if len(indices := index if isinstance(index, tuple) else (index,)) != self._size:
            raise InputError(f"{self._sequence[1]} has {self._size} indices, not {len(indices)}")
        return self._meaning((*self._sequence, *(integer_for(i, "an index") for i in indices)))


def _arguments(theorem: Theorem, wanted: Iterable[str], meaning: Meaning) -> dict[str, Any]:
    variables, found = theorem.variables, {}
    for parameter in wanted:
        if (name := parameter.replace("delta", "δ")) not in variables:
            raise unknown("symbol of the theorem", parameter, variables)
        sort, size = variables[name]
        found[parameter] = _Entries((sort, name), size, meaning) if size else meaning((sort, name))
    return found


def _called(theorem: Theorem, function: Any, meaning: Meaning, *first: Any) -> Any:
    parameters = list(inspect.signature(function).parameters.values())[len(first) :]
    wanted = [x.name for x in parameters if x.default is x.empty]
    return function(*first, **_arguments(theorem, wanted, meaning))


def _built(theorem: Theorem, meaning: Meaning) -> tuple[Model, Any]:
    if len(theorem.builders) != 1:
        raise InputError("a theorem whose input is a function names one model")
    model = theorem.builders[0](**_arguments(theorem, theorem.every, meaning))
    with located("input"):
        return model, _called(theorem, theorem.rows, meaning)


def _read(theorem: Theorem, run: Any, meaning: Meaning) -> dict[str, tuple[Term, Any]]:
    from exactformer.symbolic.translate import require_distinct_names, symbols_in, variable_of

    with located("reads"):
        read = _called(theorem, theorem.reads, meaning, run)
    if not isinstance(read, Mapping):
        raise InputError(f"reads must give {{symbol: number}}, not {brief(read)}")
    results = {}
    for symbol, number in read.items():
        # To call a result an integer, or to give it two values, would be an assumption.
        if (term := variable_of(symbol))[0] != "real" or term[1] in results:
            raise InputError(f"reads needs a real symbol of its own for each number, not {symbol}")
        results[term[1]] = term, number
    require_distinct_names(symbols_in([*theorem.symbols, *read]))
    return results


def _only(terms: Any) -> Any:
    if len(terms) != 1:
        raise InputError(f"a sequence takes a coordinate of size 1, not {len(terms)}")
    return terms[0]


def _no_symbols(expression: Any) -> Any:
    raise InputError(f"{expression} must come as an argument; name it in the claim's every")
