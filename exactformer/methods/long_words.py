"""Trying long words of a few runs, on which a mean is small or a sum is absorbed.

It proves nothing and needs no premise. Over the reals, floats pick the words that are run exactly.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import product

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.budget import current_budget
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.errors import Undecided
from exactformer.methods.short_words import work_of, wrong_among
from exactformer.model.model import Token
from exactformer.verdicts.plain_pass import replaying

Shape = Callable[[int], Word]
"""A word for each length."""

SHORTEST, LONGEST_EXACT, LONGEST_ROUNDED = 16, 256, 1024
"""The plain pass has to confirm what is found, and is far slower in exact arithmetic."""
MAX_SHAPES = 64
WORK_PER_INPUT = 32
"""Floats are so much cheaper than what --max-inputs is measured by."""
FALSE_ALARMS = 4
_CUTS: list[Callable[[int], tuple[int, int]]] = [
    lambda n: (1, n - 1),
    lambda n: (n - 2, n - 1),
    lambda n: (n // 2, n // 2),
    lambda n: (n // 2, n - 1),
    lambda n: (n // 2 - 1, n - 1),
]


def long_wrong_word(
    question: Question, arithmetic: Arithmetic, seed: int, interrupt: Callable[[], None]
) -> Word | None:
    """The length is doubled until a word seems wrong, and is then bisected."""
    screen = arithmetic_named("numpy:float64") if arithmetic.encloses_reals else arithmetic

    def failing(shapes: Sequence[Shape], length: int, numbers: Arithmetic = screen) -> list[Shape]:
        by_word = {shape(length): shape for shape in shapes}
        wrong = wrong_among(question, numbers, by_word, interrupt)
        return [by_word[word] for word, obstacle in wrong if obstacle is None]

    shapes, alarms = _shapes(question.alphabet, seed), 0
    passed = max(SHORTEST // 2, question.min_length - 1)
    for length in _lengths(question, arithmetic, len(shapes)):
        suspects, low, high = failing(shapes, length), passed, length
        while suspects and high - low > 1:
            middle = (low + high) // 2
            if still := failing(suspects, middle):
                suspects, high = still, middle
            else:
                low = middle
        for shape in suspects:
            with suppress(Undecided):
                if failing([shape], high, replaying(arithmetic)):
                    return shape(high)
            interrupt()
            if (alarms := alarms + 1) == FALSE_ALARMS:
                return None
            shapes.remove(shape)
        passed = length
    return None


def _lengths(question: Question, arithmetic: Arithmetic, words: int) -> Iterator[int]:
    longest = LONGEST_EXACT if arithmetic.encloses_reals else LONGEST_ROUNDED
    longest = longest if question.max_length is None else min(longest, question.max_length)
    left, length = WORK_PER_INPUT * current_budget().inputs, max(SHORTEST, question.min_length)
    while length <= longest and (left := left - words * work_of(question, length)) >= 0:
        yield length
        length = longest if length < longest < 2 * length else 2 * length


def _shapes(alphabet: Sequence[Token], seed: int) -> list[Shape]:
    draw = random.Random(seed)
    few = draw.sample(alphabet, 8) if len(alphabet) > 8 else alphabet
    shapes = [partial(_runs, *each) for each in product(product(few, repeat=3), _CUTS)]
    different: list[Shape] = list({shape(SHORTEST): shape for shape in shapes}.values())
    return draw.sample(different, MAX_SHAPES) if len(different) > MAX_SHAPES else different


def _runs(tokens: Sequence[Token], cuts: Callable[[int], tuple[int, int]], length: int) -> Word:
    first, second = cuts(length)
    return Word.of_runs(zip(tokens, (first, second - first, length - second), strict=True))
