"""A theorem's network: run on symbols for a proof, and on numbers for a counterexample."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.certificates.certificate import ANSWERED, Row
from exactformer.certificates.language import TRUE, Formula, Term, names, nodes
from exactformer.certificates.text import term_text
from exactformer.certificates.values import Point, value
from exactformer.claims.theorems import Theorem, require_well_formed
from exactformer.engine.batches import Runs
from exactformer.engine.inputs import Input, as_input, embed
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, Undecided, brief
from exactformer.model.model import Model
from exactformer.reals.real import Real
from exactformer.reals.symbols import reading_symbols
from exactformer.symbolic.arithmetic import Symbolic, as_real
from exactformer.symbolic.digest import canonical_term
from exactformer.symbolic.paths import Guide, all_paths
from exactformer.verdicts.row_run import RowNetwork


def network_of(theorem: Theorem) -> "SymbolicNetwork | RowNetwork":
    if theorem.has_unknown_rows:
        return RowNetwork(theorem)
    return SymbolicNetwork(theorem)


class SymbolicNetwork:
    """The models of a theorem and its input, with unknowns in place of their symbols."""

    shape = None

    def __init__(self, theorem: Theorem) -> None:
        self.theorem = theorem
        self.unknowns: dict[Term, None] = {}
        """Each expression that stands in a weight, in the input, or in what is read."""
        self.read: dict[str, None] = {}
        self._symbols = dict.fromkeys(theorem.symbols)
        try:
            with reading_symbols(self._unknown):
                self.models, self.input = _built(theorem)
        except Undecided as question:
            raise InputError(f"the model compares numbers that hold symbols: {question}") from None

    @property
    def goal(self) -> Formula:
        """A tie refutes the theorem, so its proof must rule out each path that is not answered."""
        return ("and", self.theorem.shows, ANSWERED) if self.models else self.theorem.shows

    @property
    def rows(self) -> list[Row]:
        return [repr(x) if self.models[0].embedding else _terms(x) for x in self.input]

    @property
    def assumes(self) -> Sequence[str]:
        """The theorem's own, and that there is a network wherever its assumptions hold."""
        parts = {part: None for term in self.unknowns for part in nodes(term) if _is_partial(part)}
        sentence = "{} has a value wherever the assumptions hold. The network's run needs one."
        return (*self.theorem.assumes, *(sentence.format(term_text(part)) for part in parts))

    def try_one_path(self) -> None:
        """This finds the symbols of `reads`, and shows a slip in it."""
        if self.models:
            with suppress(Undecided, RecursionError):
                self.run(lambda signs, conditions, term: ">")

    def run(self, guide: Guide, eagerly: bool = False) -> tuple[Formula, list[str]]:
        """What the network computes, as a formula, and the paths that it was followed along."""
        with reading_symbols(self._unknown):
            formula, paths = all_paths(self._equations, guide, eagerly)
        # Were a result also an input, its equation would quietly narrow down the inputs.
        inputs = names(("and", self.theorem.given, *self.unknowns, self.theorem.small or "0"))
        if both := sorted(inputs & self.read.keys()):
            raise InputError(f"{both[0]} is read from the run, so only shows may mention it")
        if taken := names(ANSWERED) & {*inputs, *self.read, *names(self.theorem.shows)}:
            raise InputError(f"the name {min(taken)} is reserved in a theorem about a network")
        mentioned = (("=", term, term) for term in self.unknowns)
        require_well_formed(("and", self.theorem.given, formula, self.theorem.shows, *mentioned))
        return formula, paths

    def _equations(self, arithmetic: Symbolic) -> Formula:
        try:
            results = _results(self.theorem, self.models, self.input, arithmetic)
        except NoAnswer:  # Not FALSE: the run is a premise, so that would assume the path away.
            return TRUE
        self.read |= dict.fromkeys(results)
        return (
            "and",
            ANSWERED,
            *(("=", ("real", name), canonical_term(x)) for name, x in results.items()),
        )

    def _unknown(self, expression: Any) -> Real:
        from exactformer.symbolic.translate import (
            declarations,
            require_distinct_names,
            symbols_in,
            term_of,
        )

        self._symbols |= dict.fromkeys(symbols_in(expression))
        require_distinct_names(self._symbols)
        if not set(declarations(expression)) <= set(self.theorem.given):
            raise InputError(f"{brief(expression)} has a symbol whose sign the theorem never uses")
        self.unknowns[term := term_of(expression)] = None
        return as_real(term)


def _terms(vector: Any) -> tuple[Term, ...]:
    return tuple(map(canonical_term, vector))


def _is_partial(term: Term) -> bool:
    """Whether its last operation has no value for some values of the symbols."""
    if term[0] == "^":
        return not str(term[2]).isdecimal()  # 0 has no negative power.
    return term[0] in ("inverse", "sqrt", "ln", "sum") and bool(names(term))


def run_at(
    theorem: Theorem, point: Point, arithmetic: Arithmetic
) -> tuple[Input, Point | NoAnswer]:
    """The input at a point, and what is read from the plain pass on it."""
    from exactformer.symbolic.translate import term_of

    with reading_symbols(lambda expression: value(term_of(expression), point)):
        models, input = _built(theorem)
        try:
            return input, _results(theorem, models, input, arithmetic)
        except NoAnswer as obstacle:
            return input, obstacle


def _built(theorem: Theorem) -> tuple[list[Model], Input]:
    if bool(theorem.builders) != (theorem.reads is not None):
        raise InputError("a theorem has input and reads if it names a model, and otherwise not")
    if theorem.every:
        raise InputError("every is for a theorem whose input is a function")
    models = [build() for build in theorem.builders]
    inputs = [as_input(model, theorem.rows) for model in models]
    return models, inputs[0] if inputs else []


def _results(
    theorem: Theorem, models: Sequence[Model], input: Input, arithmetic: Arithmetic
) -> dict[str, Real]:
    from exactformer.symbolic.translate import require_distinct_names, symbols_in, term_of

    runs = [Runs(x, embed(x, [input]), arithmetic, plain=True)[0] for x in models]
    reads: Callable[..., Any] = theorem.reads or dict
    try:
        read = reads(*runs)
    except Undecided:
        if isinstance(arithmetic, Symbolic):
            raise InputError("reads cannot compare unknowns; leave that to shows") from None
        raise
    if not isinstance(read, Mapping):
        raise InputError(f"reads must give {{symbol: number}}, not {brief(read)}")
    results = {}
    for symbol, number in read.items():
        # To call a result an integer, or to give it two values, would be an assumption.
        term = term_of(symbol)
        if (term[0], len(term)) != ("real", 2) or term[1] in results:
            raise InputError(f"reads needs a real symbol of its own for each number, not {symbol}")
        results[term[1]] = Real(number)
    require_distinct_names(symbols_in([*theorem.symbols, *read]))
    return results
