"""What the rigorous engine says of a model that was trained to look up f(t)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.rounded.formats import bounded
from exactformer.bits.options import LEAST_FLOAT_BITS, Options
from exactformer.bits.search import SURELY_NOT_ROUNDING, Search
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
    """The wrong labels over the reals, in the last row or in all. They are 0, 1, …, or a tie."""
    assert model.embedding is not None
    tally, vectors = Tally(), list(map(model.embedding.vector, vocabulary))
    for inputs, targets in parts:
        only_row = -1 if targets.shape[1] == 1 else None
        labels = labels_of(model, positioned(model, vectors, inputs), EXACT, only_row).chosen
        right = labels == targets
        for i, row in np.argwhere(labels == NO_LABEL):
            tokens = [vocabulary[x] for x in inputs[i]]
            right[i, row] = _label(model, tokens, only_row or int(row)) == int(targets[i, row])
        tally.inputs += len(inputs)
        tally.errors += int(np.count_nonzero(~right))
        if not right.all() and tally.first_wrong is None:
            tally.first_wrong = [vocabulary[x] for x in inputs[right.all(axis=1).argmin()]]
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


def _label(model: Model, tokens: Sequence[Token], row: int) -> Token | Real | None:
    """None is a tie. Logits that are too close to rank raise `Undecided`: there is no count."""
    try:
        return run(model, tokens).labels[row]
    except NoAnswer:
        return None
