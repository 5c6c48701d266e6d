"""Running all the short words. It proves nothing, but needs no premise."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, count, islice, product

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.engine.batches import Runs, Stopped
from exactformer.engine.forward import batch_size
from exactformer.engine.inputs import embed
from exactformer.errors import Undecided
from exactformer.model.model import Token
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import Unsettled, WrongWord
from exactformer.verdicts.plain_pass import replaying
from exactformer.verdicts.words import is_wrong

MAX_BATCH = 4096


def first_wrong_word(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> WrongWord:
    """Length by length, until the budget is spent. Then it raises `Unsettled`."""
    right_below, open_question = question.min_length, None
    try:
        for length in _affordable_lengths(question):
            words = map(Word, product(question.alphabet, repeat=length))
            for word, obstacle in wrong_among(question, replaying(arithmetic), words, interrupt):
                if obstacle is None:
                    return WrongWord(word, right_below)
                open_question = open_question or f"on {word!r}, {obstacle}"
            right_below = right_below if open_question else length + 1
    except Undecided as stop:
        open_question = str(stop)
    if question.has_length(right_below):
        reached = f"the words of length {right_below:,} are beyond --max-inputs"
    else:
        reached = "all the words that the model takes are right, but that gives no certificate"
    raise Unsettled(open_question or reached, right_below)


def wrong_among(
    question: Question, arithmetic: Arithmetic, words: Iterable[Word], interrupt: Callable[[], None]
) -> Iterator[tuple[Word, Undecided | None]]:
    """Of some words of one length, the wrong ones, and those that are open, with the cause."""
    model, rest = question.model, iter(words)
    for first in rest:
        size = min(MAX_BATCH, batch_size(model, len(first) + model.first_input_row, arithmetic))
        batch = list(islice(chain([first], rest), size))
        interrupt()
        runs = Runs(model, embed(model, batch), arithmetic)
        for index, word in enumerate(batch):
            try:
                if is_wrong(partial(_label, runs, index), question.reference.answer_on(word)):
                    yield word, None
            except Stopped:
                raise
            except Undecided as obstacle:
                yield word, obstacle


def _label(runs: Runs, index: int) -> Token | Real:
    return runs[index].label


def work_of(question: Question, length: int) -> int:
    """What one word is charged to --max-inputs: the numbers in a layer's rows and scores."""
    model = question.model
    rows = length + model.first_input_row
    return model.graph.programs.at(rows).largest if model.graph else rows * (rows + model.width)


def _affordable_lengths(question: Question) -> Iterator[int]:
    left = current_budget().inputs
    for length in count(question.min_length):
        if not question.has_length(length):
            return
        left -= len(question.alphabet) ** min(length, left.bit_length()) * work_of(question, length)
        if left < 0:
            return
        yield length
