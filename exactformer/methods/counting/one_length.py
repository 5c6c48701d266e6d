"""A formula in the counts, one length after another, with one run for each way to count it out."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations_with_replacement, count
from math import comb

from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.methods.counting.runs import CountedRuns
from exactformer.verdicts.lengths import WrongWord
from exactformer.verdicts.words import is_wrong


def by_each_length(
    question: Question, first: int, max_runs: int, interrupt: Callable[[], None]
) -> WrongWord | int:
    """The first wrong word from that length on, or the length at which the runs are used up.

    The model must allow weighted rows, and the reference must not see the order.
    """
    runs, size, spent = CountedRuns(question.model, EXACT), len(question.alphabet), 0
    for length in count(first):
        spent += comb(length + size - 1, length)
        if spent > max_runs or not question.has_length(length):
            break
        for word in _words(question, length):
            interrupt()
            if is_wrong(partial(runs.label, word), question.reference.answer_on(word)):
                return WrongWord(word, length)
    return length


def _words(question: Question, length: int) -> Iterator[Word]:
    """For each count of the tokens, a word with each of them in the answer's row."""
    at, first_row = question.readout.at, question.model.first_input_row
    place = at % (first_row + length) - first_row
    for tokens in combinations_with_replacement(question.alphabet, length):
        if place < 0:
            yield Word(tokens)
        for token in Counter(tokens) if place >= 0 else ():
            others = list(tokens)
            others.remove(token)
            yield Word([*others[:place], token, *others[place:]])
