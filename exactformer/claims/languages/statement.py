"""The statement that a model gives a reference's answer on words of every length."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from exactformer.claims import domains
from exactformer.claims.conditions import Condition, eq
from exactformer.claims.instance import Instance
from exactformer.claims.languages.references import Reference
from exactformer.claims.languages.regular import Regular
from exactformer.claims.languages.words import Word, alphabet_of
from exactformer.claims.statements import Statement
from exactformer.engine.run import Run
from exactformer.errors import InputError, brief
from exactformer.model.model import Model, Readout, Token

ABOUT = "the answer is the reference's"


@dataclass(frozen=True)
class EveryLength(Statement):
    """A case is {"word": a Word}. Its `domain` only names that variable."""

    reference: Reference
    min_length: int
    has_cases = False

    @property
    def functions(self) -> list[Any]:
        return self.reference.functions


def every_length(
    reference: Reference | None = None, *, accepts: Any = None, min_length: int = 1
) -> Statement:
    """On every word of `min_length` tokens or more, the model's answer is the reference's.

    Give an `automaton` or `counters`, or say what it `accepts`: a regular expression, or a SymPy
    formula in `count(token)`. The alphabet is the embedding's tokens without the BOS.
    """
    if (reference is None) == (accepts is None):
        raise InputError("every_length takes a reference or accepts=, and not both")
    if isinstance(accepts, str):
        reference = Regular(accepts)
    elif accepts is not None:
        from exactformer.claims.languages.counters import CountFormula  # SymPy is slow to import.

        reference = CountFormula(accepts)
    if not isinstance(reference, Reference):
        raise InputError(
            f"a reference is an xf.automaton or xf.counters, not {brief(reference)}; "
            "give a regular expression or a formula as accepts="
        )
    if type(min_length) is not int or min_length < 0:
        raise InputError(f"min_length is 0 or more tokens, not {brief(min_length)}")
    variable = domains.assignments({"word": [Word()]})
    return EveryLength(variable, _tokens, partial(_answers, reference), {}, reference, min_length)


def _tokens(word: Word) -> list[Token]:
    return list(word)


def _answers(reference: Reference, run: Run, word: Word) -> list[Condition]:
    right = reference.answer_on(word)
    return [] if right is None else [eq(run.label, right, about=ABOUT)]


@dataclass(frozen=True, eq=False)
class Question:
    """Is the model right on all words of these lengths? A length does not count the BOS."""

    model: Model
    reference: Reference
    min_length: int = 1

    def __post_init__(self) -> None:
        self.reference.require_alphabet(self.alphabet)
        for label in self.reference.labels:
            if label not in (self.readout.labels or ()):
                raise InputError(f"the readout has no label {label!r}; make it with accept(score)")
        if self.min_length == 0 and self.model.bos is None:
            raise InputError("min_length=0 needs a model with a BOS, or there is no row to read")
        rows, at = self.min_length + self.model.first_input_row, self.readout.at
        if not -rows <= at < rows:
            raise InputError(
                f"the answer is read in row {at}, which the shortest words lack; raise min_length"
            )
        if self.max_length is not None and self.max_length < self.min_length:
            raise InputError(f"the model takes no word as long as {self.min_length:,}")

    @cached_property
    def alphabet(self) -> tuple[Token, ...]:
        return alphabet_of(self.model)

    @property
    def readout(self) -> Readout:
        if self.model.readout is None:
            raise InputError("every_length is about a model's answer, but it has no readout")
        return self.model.readout

    @property
    def max_length(self) -> int | None:
        """An imported graph, or a model with a list of positions, takes no longer word."""
        if self.model.graph:
            return max(self.model.graph.programs.by_length)
        positions = self.model.positions
        return len(positions) - self.model.first_input_row if isinstance(positions, tuple) else None

    @property
    def lengths(self) -> str:
        every = "every length" + f" from {self.min_length:,}" * (self.min_length != 1)
        if self.max_length is None:
            return every
        return f"{every} up to {self.max_length:,}, where the model's positions end"

    def has_length(self, length: int) -> bool:
        return self.min_length <= length and (self.max_length is None or length <= self.max_length)


def question_of(instance: Instance) -> Question:
    statement = instance.statement
    assert isinstance(statement, EveryLength)
    if len(instance.models) != 1:
        raise InputError("every_length is a claim about one model")
    return Question(instance.models[0], statement.reference, statement.min_length)
