"""A reference as a machine with a finite control and integer registers, on symbols."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from exactformer.certificates.language import TRUE, Formula, Term
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.table import Table
from exactformer.methods.counting.quotients import Definitions
from exactformer.symbolic.polynomial import Polynomial

Control: TypeAlias = tuple[int, ...]
MAX_STATES = 400


@dataclass(frozen=True)
class Move:
    guard: Formula
    """The guards of the moves on one token exclude each other."""
    control: Control
    after: Mapping[Term, Polynomial]
    answers: Sequence[tuple[Formula, Any]]
    """The label that is right after the move, where its condition holds."""


class Machine(ABC):
    registers: Mapping[Term, str]
    """The variable of each that is not control, and the name that the user gave it."""
    is_whole = True
    """Whether all the values of the control have their moves."""

    @abstractmethod
    def moves(
        self, control: Control, letter: int, counts: Sequence[Polynomial], definitions: Definitions
    ) -> list[Move]:
        """`counts` are those of the alphabet's tokens after this one."""

    @abstractmethod
    def along(self, letters: Sequence[int]) -> Iterator[tuple[Control, Sequence[int]]]:
        """The control and the registers at the start, and after each letter."""

    @abstractmethod
    def has(self, control: Control) -> bool: ...

    @abstractmethod
    def describe(self, control: Control) -> str: ...


class FiniteMachine(Machine):
    def __init__(self, question: Question) -> None:
        self.registers, self._table = {}, Table(question.reference, question.alphabet)
        self.is_whole = self._table.close(MAX_STATES)
        self._explored = len(self._table.successors)

    def moves(
        self, control: Control, letter: int, counts: Sequence[Polynomial], definitions: Definitions
    ) -> list[Move]:
        if control[0] >= self._explored:  # No rule applies, so a proof must end before it.
            return []
        state = self._table.after(control[0])[letter]
        answer = self._table.answers[state]
        return [Move(TRUE, (state,), {}, [] if answer is None else [(TRUE, answer)])]

    def along(self, letters: Sequence[int]) -> Iterator[tuple[Control, Sequence[int]]]:
        yield (state := 0,), ()
        for letter in letters:
            yield (state := self._table.after(state)[letter],), ()

    def has(self, control: Control) -> bool:
        return len(control) == 1 and 0 <= control[0] < len(self._table.answers)

    def describe(self, control: Control) -> str:
        return f"state {control[0]}"
