"""What the rigorous engine says of a model that was trained to look up f(t)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.rounded.formats import bounded
from exactformer.bits.search import SURELY_NOT_ROUNDING, Search
from exactformer.bits.study import LEAST_FLOAT_BITS, Options
from exactformer.checking.kinds import decide
from exactformer.claims.instance import Instance
from exactformer.engine.batches import run
from exactformer.engine.fast.labels import NO_LABEL, labels_of
from exactformer.engine.inputs import positioned
from exactformer.engine.run import NoAnswer
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real
from exactformer.training.task import Examples
from exactformer.verdicts.outcome import Outcome
from exactformer.verdicts.plan import Plan


@dataclass
class Tally:
    inputs: int = 0
    errors: int = 0
    first_wrong: list[Token] | None = None


def count_errors(model: Model, vocabulary: Sequence[Token], parts: Iterable[Examples]) -> Tally:
    """Over the real numbers, for a model whose labels are 0, 1, … A tie is an error."""
    assert model.embedding is not None
    tally, vectors = Tally(), list(map(model.embedding.vector, vocabulary))
    for inputs, targets in parts:
        labels = labels_of(model, positioned(model, vectors, inputs), EXACT, only_row=-1).chosen
        right = (labels == targets).ravel()
        for i in np.flatnonzero(labels == NO_LABEL):
            right[i] = _label(model, [vocabulary[x] for x in inputs[i]]) == int(targets[i, 0])
        wrong = np.flatnonzero(~right)
        tally.inputs += len(inputs)
        tally.errors += len(wrong)
        if len(wrong) and tally.first_wrong is None:
            tally.first_wrong = [vocabulary[index] for index in inputs[wrong[0]]]
    return tally


def least_float_bits(instance: Instance) -> int | None:
    """The search of `precision`, but within float32's exponents.

    Without a limit, a sharp softmax's tiny weights would take the slow arithmetic.
    """

    def outcome_at(bits: int) -> Outcome:
        return decide(
            instance, Options().arithmetic(bounded(bits, -126, 127)), Plan(enumerate_up_to=0)
        )

    search = Search(outcome_at, LEAST_FLOAT_BITS, SURELY_NOT_ROUNDING)
    return search.widths(LEAST_FLOAT_BITS, Options.margin).least


def _label(model: Model, tokens: Sequence[Token]) -> Token | Real | None:
    """None is a tie. Logits that are too close to rank raise `Undecided`: there is no count."""
    try:
        return run(model, tokens).label
    except NoAnswer:
        return None
