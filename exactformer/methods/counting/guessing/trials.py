"""Running words, to find a wrong one or the states on the way."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import accumulate, groupby, islice

from flint import fmpq

from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.engine.run import Run
from exactformer.errors import Undecided
from exactformer.methods.counting.certificate import sums_on
from exactformer.methods.counting.guessing.facts import State
from exactformer.methods.counting.guessing.proofs import Failure
from exactformer.methods.counting.guessing.words import (
    Letters,
    like,
    nearly_balanced,
    of_three_runs,
    with_shorter_runs,
)
from exactformer.methods.counting.induction import Induction
from exactformer.methods.counting.machines import Control
from exactformer.methods.counting.runs import CountedRuns
from exactformer.model.model import Token
from exactformer.reals.real import Real, rational
from exactformer.verdicts.words import is_wrong

Labels = Callable[[int, int], Token | Real]
"""The answer on one of some words, up to a length."""
TOKENS_AT_ONCE = 2_000
INPUTS_PER_TOKEN = 80
LONG_WORDS_TRIED = 8
"""Each family of words is given a share of --max-inputs, and so many of the first open length."""


class Trials(ABC):
    longest: int
    """A longer word is not run."""

    def __init__(self, question: Question, interrupt: Callable[[], None]) -> None:
        self.question, self._interrupt = question, interrupt

    @abstractmethod
    def _labels(self, words: Sequence[Letters]) -> Labels: ...

    @abstractmethod
    def _lengths(self, first: int, last: int) -> Iterable[int]:
        """Those up to which a word is worth looking at."""

    def wrong_at(self, length: int, failures: Sequence[Failure]) -> Word | None:
        hints = [failure for failure in failures if failure.below == length <= self.longest]
        return self._wrong_start(like(hints, len(self.question.alphabet)), length, length)

    def wrong_from(self, first: int, failures: Sequence[Failure]) -> Word | None:
        """As short a one as can be found."""
        size, found, longest = len(self.question.alphabet), None, self.longest
        hints = [failure for failure in failures if failure.length < longest]
        for family in (like(hints, size), nearly_balanced(size), of_three_runs(first, size)):
            if longest >= first and (word := self._wrong_start(family, first, longest)):
                found, longest = word, len(word) - 1
        return found and self._shrunk(found, first)

    def _shrunk(self, word: Word, first: int) -> Word:
        letter_of = {token: letter for letter, token in enumerate(self.question.alphabet)}
        for power in reversed(range((len(word) - first).bit_length())):
            runs = [(letter_of[token], count) for token, count in word.runs]
            word = self._wrong_start(with_shorter_runs(runs, 1 << power), first, len(word)) or word
        return word

    def _wrong_start(self, words: Iterable[Letters], first: int, longest: int) -> Word | None:
        left = current_budget().inputs // INPUTS_PER_TOKEN + LONG_WORDS_TRIED * first
        for length, alike in groupby((word[:longest] for word in words), len):
            while batch := list(islice(alike, max(1, TOKENS_AT_ONCE // length))):
                self._interrupt()
                with suppress(Undecided):
                    lengths = self._lengths(first, length) if first <= length else None
                    if lengths and (word := self.shortest_wrong(batch, lengths)):
                        return word
                if (left := left - length * len(batch)) < 0:
                    return None
        return None

    def shortest_wrong(self, words: Sequence[Letters], lengths: Iterable[int]) -> Word | None:
        reference, labels = self.question.reference, self._labels(words)
        spelled = [[self.question.alphabet[letter] for letter in word] for word in words]
        states = [list(accumulate(x, reference.step, initial=reference.start)) for x in spelled]
        for length in filter(self.question.has_length, lengths):
            for index, along in enumerate(states):
                if is_wrong(partial(labels, index, length), reference.answer(along[length])):
                    return Word(spelled[index][:length])
        return None


class WeightedTrials(Trials):
    longest = 2_000_000

    def __init__(self, question: Question, interrupt: Callable[[], None]) -> None:
        super().__init__(question, interrupt)
        self._runs = CountedRuns(question.model, EXACT)

    def _labels(self, words: Sequence[Letters]) -> Labels:
        alphabet = self.question.alphabet
        return lambda i, length: self._runs.label([alphabet[x] for x in words[i][:length]])

    def _lengths(self, first: int, last: int) -> Iterable[int]:
        return sorted({first, *range(max(first, last - 3), last + 1)})


class SumTrials(Trials):
    longest = 300_000

    def _labels(self, words: Sequence[Letters]) -> Labels:
        trace, _ = sums_on(self.question, words, EXACT)
        return lambda i, length: Run(trace, i).labels[length - 1]

    def _lengths(self, first: int, last: int) -> Iterable[int]:
        return range(first, last + 1)


def states_along(induction: Induction, words: Sequence[Letters]) -> dict[Control, list[State]]:
    """After each start of these words. One with an irrational sum is left out."""
    network, question = induction.network, induction.question
    sums = sums_on(question, words, EXACT)[1] if network.sums else []
    found: dict[Control, dict[tuple[fmpq, ...], None]] = defaultdict(dict)

    def summed(index: int, length: int) -> Iterator[fmpq | None]:
        for each in network.sums:
            row = question.model.first_input_row + length - 1
            total = sums[each.head][index, row, each.coordinate] if length else each.start
            yield rational((total - each.start) * each.denominator)

    seen = set()
    for index, word in enumerate(words):
        for length, (control, registers) in enumerate(induction.machine.along(word)):
            if (start := word[:length]) not in seen:
                seen.add(start)
                counts = map(start.count, range(len(network.counts)))
                numbers = [*counts, *summed(index, length), *registers]
                if len(state := [fmpq(x) for x in numbers if x is not None]) == len(numbers):
                    found[control][tuple(state)] = None
    variables = induction.variables
    return {c: [dict(zip(variables, x, strict=True)) for x in found[c]] for c in found}
