"""What the rigorous engine says of a model that was trained to look up f(t)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import Indices
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.bits.search import SURELY_NOT_ROUNDING, Search
from exactformer.bits.study import LEAST_FLOAT_BITS, Options
from exactformer.claims.decide import Plan, decide
from exactformer.claims.instance import Instance
from exactformer.claims.results import Outcome
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.engine.run import NoAnswer, run
from exactformer.model.model import Model, Token
from exactformer.training.task import Examples

TIE = -1


@dataclass
class Tally:
    inputs: int = 0
    errors: int = 0
    first_wrong: list[Token] | None = None


def count_errors(model: Model, vocabulary: Sequence[Token], parts: Iterable[Examples]) -> Tally:
    """Over the real numbers. A tie between labels is an error."""
    tally = Tally()
    for inputs, targets in parts:
        wrong = np.flatnonzero(_labels(model, vocabulary, inputs) != targets[:, 0])
        tally.inputs += len(inputs)
        tally.errors += len(wrong)
        if len(wrong) and tally.first_wrong is None:
            tally.first_wrong = [vocabulary[index] for index in inputs[wrong[0]]]
    return tally


def least_float_bits(instance: Instance) -> int | None:
    """The figure that `precision` calls Float, without the rest of its report."""

    def outcome_at(bits: int) -> Outcome:
        return decide(instance, arithmetic_named(f"float:{bits}"), Plan(enumerate_up_to=0))

    search = Search(outcome_at, LEAST_FLOAT_BITS, SURELY_NOT_ROUNDING)
    return search.widths(LEAST_FLOAT_BITS, Options.margin).least


def _labels(model: Model, vocabulary: Sequence[Token], inputs: Indices) -> Indices:
    tokens = [[vocabulary[index] for index in each] for each in inputs.tolist()]
    ranking = forward(model, embed(model, tokens), arithmetic_named("ball:64"), only_row=-1).ranking
    assert ranking is not None
    best, unknown = ranking.best[:, 0], ranking.unknown[:, 0]
    labels: Indices = best.argmax(axis=1)
    for index in np.flatnonzero(unknown | (best.sum(axis=1) != 1)):
        labels[index] = _exact_label(model, tokens[index])
    return labels


def _exact_label(model: Model, tokens: Sequence[Token]) -> int:
    try:
        label = run(model, tokens).label
    except NoAnswer:
        return TIE
    assert isinstance(label, int)
    return label
