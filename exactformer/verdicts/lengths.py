"""What a method for every length is, and what it can find."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from exactformer.arithmetic.base import Arithmetic
from exactformer.certificates.records import Record
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.errors import Undecided
from exactformer.model.model import Token
from exactformer.reals.real import Real
from exactformer.symbolic.digest import digest


class Unsettled(Exception):
    """A method does not fit, or gave up. The message names the layer and the premise or budget."""

    def __init__(self, reason: str, right_below: int | None = None) -> None:
        super().__init__(reason)
        self.right_below = right_below
        """The model was shown right on all the words in question that are shorter."""


class OutOfBudget(Unsettled, Undecided):
    """If the check of a certificate ends so, that says nothing against the certificate."""


@dataclass(frozen=True)
class WrongWord:
    """The model seems to be wrong on it. It is a shortest one if `right_below` is its length."""

    word: Word
    right_below: int | None = None


@dataclass(frozen=True, eq=False)
class LengthCertificate(ABC):
    """A question with its proof. There is no way to make one that has not been checked."""

    question: Question
    arithmetic: Arithmetic
    method: ClassVar[str]

    def __post_init__(self) -> None:
        self.check()

    @abstractmethod
    def check(self) -> None:
        """Tests the premises and the proof, with no search. Raises `Rejected` or `Unsettled`."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The proof alone. The question comes from its claim."""

    @abstractmethod
    def argument(self) -> Iterator[tuple[str, str]]:
        """A few headings and lines for the report."""

    @property
    def weights(self) -> str | None:
        return digest([self.question.model])

    def statement(self) -> Iterator[tuple[str, str]]:
        """What was checked, as headings and text."""
        question = self.question
        letters = " ".join(map(str, question.alphabet[:40])) + " …" * (len(question.alphabet) > 40)
        yield "For all", f"words over {letters}, of {question.lengths}"
        network = str(self.weights)[:19]
        yield "Then", f"the answer of the network {network} is {question.reference}"
        yield from self.argument()


@dataclass(frozen=True, kw_only=True)
class LengthMethod:
    """Each function raises `Unsettled` if the method's premises do not hold."""

    name: str
    attempt: Callable[[Question, Arithmetic, Callable[[], None]], LengthCertificate | WrongWord]
    """Its last argument is to be called now and then, and raises `Undecided` once time is up."""
    restore: Callable[[Question, Arithmetic, Record], LengthCertificate]
    """From what `to_json` gave, or from anything else, which must be `Rejected`."""
    run: Callable[[Question, Arithmetic, Word], Token | Real]
    """`run.label`, for one word that is too long for the plain pass. A tie raises `NoAnswer`."""
    runs_by: str
    """What a report calls that way to run a word."""
