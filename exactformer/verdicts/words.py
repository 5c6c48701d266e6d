"""Running one word again, apart from the method that met it."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.claims.conditions import as_operand, equal
from exactformer.claims.languages.statement import ABOUT, Question
from exactformer.claims.languages.words import Word
from exactformer.engine.batches import Runs
from exactformer.engine.forward import forward_in
from exactformer.engine.inputs import embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import NoAnswer, Run, Tie
from exactformer.errors import Undecided, brief
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import LengthMethod, Unsettled
from exactformer.verdicts.outcome import WrongAnswer
from exactformer.verdicts.plain_pass import replaying

PLAIN_LENGTH = 160
"""The plain pass is quadratic in the rows. A longer word is first offered to the methods."""
MAX_PLAIN_LENGTH = 2_000
PLAIN_PASS = "the plain pass"


def counterexample_on(
    question: Question, arithmetic: Arithmetic, word: Word, methods: Sequence[LengthMethod]
) -> WrongAnswer | None:
    """What is wrong with the model's answer on a word, if anything."""
    if (right := question.reference.answer_on(word)) is None:
        return None
    numbers = replaying(arithmetic)
    for name, run in _ways_to_run(len(word), methods):
        found = WrongAnswer(variables=[{"word": word}], inputs=[[*word]], about=ABOUT, run_by=name)
        with suppress(Unsettled):
            try:
                label = as_operand(run(question, numbers, word))
            except NoAnswer as obstacle:
                return replace(found, about=str(obstacle))
            sides = replace(found, relation="==", left=label, right=right)
            return None if equal(label, right) else sides
    raise Undecided(f"a word of {len(word):,} tokens is too long for the plain pass")


def is_wrong(label: Callable[[], Token | Real], right: Any) -> bool:
    """A tie or a NaN is wrong, unless the reference allows anything."""
    try:
        return right is not None and not equal(as_operand(label()), right)
    except NoAnswer:
        return True


def _ways_to_run(
    length: int, methods: Sequence[LengthMethod]
) -> list[tuple[str, Callable[[Question, Arithmetic, Word], Token | Real]]]:
    ways = [(method.runs_by, method.run) for method in methods if length > PLAIN_LENGTH]
    return [*ways, (PLAIN_PASS, plain_label)] if length <= MAX_PLAIN_LENGTH else ways


def plain_label(question: Question, arithmetic: Arithmetic, word: Word) -> Token | Real:
    model = question.model
    return Runs(model, embed(model, [word]), arithmetic, plain=True)[0].label


def readings(question: Question, algebra: Algebra, rows: Array) -> list[Callable[[], Token | Real]]:
    """For each of some rows after the last layer, what gives `run.label` if it holds the answer."""
    model = Model(rows.shape[-1], (), readout=replace(question.readout, at=0))
    trace = forward_in(algebra, model, rows[:, np.newaxis], None)
    return [partial(_label, Run(trace, index)) for index in range(len(rows))]


def _label(run: Run) -> Token | Real:
    if isinstance(found := run._decoded(0), Tie):
        raise NoAnswer(f"the answer is a tie between {brief(list(found.labels))}")
    return run.label
