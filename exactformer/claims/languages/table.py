"""A reference's states, numbered breadth first as far as they are asked for."""

from collections.abc import Hashable, Sequence
from itertools import count
from typing import Any

from exactformer.claims.languages.references import Reference
from exactformer.claims.languages.statement import Question
from exactformer.errors import InputError, Undecided
from exactformer.model.model import Token


class Table:
    """State 0 is the start, and a letter is an index into the alphabet."""

    def __init__(self, reference: Reference, alphabet: Sequence[Token]) -> None:
        self._reference, self._alphabet = reference, alphabet
        self._numbers: dict[Hashable, int] = {}
        self.states: list[Any] = []
        self.answers: list[Any] = []
        self.successors: list[list[int]] = []
        """For the first few states, the next by each letter."""
        self._number(reference.start)

    def after(self, state: int) -> list[int]:
        while len(self.successors) <= state:
            here, step = self.states[len(self.successors)], self._reference.step
            self.successors.append([self._number(step(here, token)) for token in self._alphabet])
        return self.successors[state]

    def close(self, limit: int) -> bool:
        """Find all the states, unless there are more than so many."""
        while len(self.successors) < len(self.states) <= limit:
            self.after(len(self.successors))
        return len(self.successors) == len(self.states)

    def _number(self, state: Any) -> int:
        number = self._numbers.setdefault(self._reference.key(state), len(self.states))
        if number == len(self.states):
            self.states.append(state)
            self.answers.append(self._reference.answer(state))
        return number


def require_an_answer(question: Question, limit: int) -> None:
    """A reference that allows anything on every word would make the claim true for nothing."""
    if question.reference.labels:
        return
    table, level, seen = Table(question.reference, question.alphabet), {0}, set[int]()
    for length in count():
        if question.has_length(length):
            if any(table.answers[state] is not None for state in level):
                return
            seen |= level
        elif length > question.min_length:
            break
        if (limit := limit - len(level) * len(question.alphabet)) < 0:
            raise Undecided("the reference gives only None as far as --max-inputs reaches")
        if not (level := {each for state in level for each in table.after(state)} - seen):
            break
    raise InputError("the reference gives only None, so the claim could not have failed")
