"""Running all the short words. It proves nothing, but needs no premise."""

from collections.abc import Callable, Iterator
from itertools import count, islice, product

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.conditions import as_operand, equal
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.engine.batches import Runs, Stopped
from exactformer.engine.forward import batch_size
from exactformer.engine.inputs import embed
from exactformer.engine.run import NoAnswer
from exactformer.errors import Undecided
from exactformer.verdicts.lengths import Unsettled, WrongWord
from exactformer.verdicts.plain_pass import replaying

MAX_BATCH = 4096


def first_wrong_word(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> WrongWord:
    """Length by length, until the budget is spent. Then it raises `Unsettled`."""
    model, numbers = question.model, replaying(arithmetic)
    right_below, open_question = question.min_length, None
    try:
        for length in _affordable_lengths(question):
            words = map(Word, product(question.alphabet, repeat=length))
            size = min(MAX_BATCH, batch_size(model, length + model.first_input_row, numbers))
            while batch := list(islice(words, size)):
                interrupt()
                runs = Runs(model, embed(model, batch), numbers)
                for index, word in enumerate(batch):
                    try:
                        if _is_wrong(question, runs, index, word):
                            return WrongWord(word, right_below)
                    except Stopped:
                        raise
                    except Undecided as obstacle:
                        open_question = open_question or f"on {word!r}, {obstacle}"
            right_below = right_below if open_question else length + 1
    except Undecided as obstacle:
        open_question = str(obstacle)
    raise Unsettled(open_question or "no short word is wrong", right_below)


def _is_wrong(question: Question, runs: Runs, index: int, word: Word) -> bool:
    right = question.reference.answer_on(word)
    try:
        return right is not None and not equal(as_operand(runs[index].label), right)
    except NoAnswer:
        return True


def _affordable_lengths(question: Question) -> Iterator[int]:
    """The budget of inputs counts the numbers in a layer's rows and scores."""
    model, left = question.model, current_budget().inputs
    for length in count(question.min_length):
        rows = length + model.first_input_row
        left -= (
            len(question.alphabet) ** min(length, left.bit_length()) * rows * (rows + model.width)
        )
        if left < 0 or not question.has_length(length):
            return
        yield length
