"""What more than one of the arguments asks of a model. Each premise is tested on the weights."""

from typing import Any

from exactformer.budget import current_budget
from exactformer.claims.statements import VALUE, Table, mentions
from exactformer.model.features import Understood
from exactformer.model.model import Embedding, Model, Readout
from exactformer.model.positions import PositionFormulas
from exactformer.reals.real import is_plain_zero

COMPARISONS_PER_INPUT = 100
"""What the budget of inputs buys: one comparison costs far less than one input."""
PLAIN = Understood(
    Model="width layers embedding positions readout coordinates forms",
    Embedding="tokens kinds",
    Readout="logits labels at ties=fail|first|last",
    Affine="weight bias",
    Attention="name heads scale residual pattern=full|causal",
    Head="query key value output",
)
"""The last row reads every row, and a score depends on the two rows alone."""
HARDMAX = Understood(
    PLAIN,
    Attention="scoring=average-hardmax|leftmost-hardmax|rightmost-hardmax",
    FeedForward="name hidden output residual "
    "activation=|relu|gelu|gelu-tanh|tanh|silu|sigmoid|identity",
    Piecewise="knots pieces",
)
"""A norm or a gate would read coordinates that the arguments take to be unread."""


class PremiseFails(Exception):
    """The argument does not apply to these weights. The message says why."""


def require_covered(understood: Understood, stored: Any) -> None:
    if unknown := understood.first_unknown(stored):
        raise PremiseFails(f"its argument does not cover {unknown}")


def frame_of(model: Model, table: Table) -> tuple[Embedding, Readout]:
    last = len(table.keys) * len(table.entry)
    if not model.embedding or not model.readout or model.readout.at not in (-1, last):
        raise PremiseFails("the model does not take tokens and answer in the last row")
    assert not isinstance(model.positions, PositionFormulas)
    if model.positions is not None and len(model.positions) <= last:
        raise PremiseFails("the model has too few positions")
    return model.embedding, model.readout


def require_order_unseen(model: Model, table: Table) -> None:
    assert not isinstance(model.positions, PositionFormulas)
    if table.shuffled and not all(is_plain_zero(x) for row in model.positions or () for x in row):
        raise PremiseFails("the keys are shuffled, and a row's score depends on its position")


def holder_offset(table: Table) -> int:
    """Which token of an entry has its value."""
    offsets = [i for i, token in enumerate(table.entry) if mentions(token, VALUE)]
    if len(offsets) != 1:
        raise PremiseFails("an entry does not have its value in exactly one token")
    return offsets[0]


def spend(comparisons: int) -> None:
    if comparisons > COMPARISONS_PER_INPUT * current_budget().inputs:
        raise PremiseFails(f"it would take {comparisons:,} comparisons; raise --max-inputs")
