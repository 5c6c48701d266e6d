"""What the arguments by counts and by running sums need of the weights."""

from itertools import accumulate

from exactformer.arithmetic.base import Arithmetic
from exactformer.methods.automata.liveness import needs_of
from exactformer.model.features import FRAME, ROW_LAYERS, Understood
from exactformer.model.layers import Attention, FeedForward, Head
from exactformer.model.model import Model
from exactformer.model.norms import NormLayer
from exactformer.model.positions import PositionFormulas
from exactformer.model.programs import lowered
from exactformer.reals.real import is_plain_zero

_SYMMETRIC = "scoring=softmax|average-hardmax"
_FULL = Understood(
    Affine="weight bias",
    Attention=f"name heads scale residual pattern=full {_SYMMETRIC}",
    Head=f"query key value output pattern=full {_SYMMETRIC}",
)
_PIECEWISE_LINEAR = Understood(
    FeedForward="name hidden output residual activation activation=relu|identity",
    Piecewise="knots pieces",
)
_WEIGHTED_ROWS = Understood(
    _FULL, ROW_LAYERS, Attention="norm", FeedForward="gate activation=silu|sigmoid|identity"
)
_SYMBOLIC_COUNTS = Understood(_FULL, _PIECEWISE_LINEAR)
_RUNNING_SUMS = Understood(_SYMBOLIC_COUNTS, Attention="pattern=causal", Head="pattern=causal")


class PremiseFails(Exception):
    """The message says which, and in which layer."""


def require_reals(arithmetic: Arithmetic) -> None:
    if not arithmetic.encloses_reals:
        raise PremiseFails(f"a sum in {arithmetic.name} depends on the order of its terms")


def require_weighted_rows(model: Model) -> None:
    """Equal tokens then have equal rows in every layer, but for coordinates that nothing reads."""
    _require(_WEIGHTED_ROWS, model)


def require_symbolic_counts(model: Model) -> None:
    _require(_SYMBOLIC_COUNTS, model)


def require_running_sums(model: Model) -> None:
    """Each head then gives the last row the mean of the values so far, and a row that is added
    changes no value of an earlier one. After the last attention layer only the last row matters."""
    _require(_RUNNING_SUMS, model)
    if model.readout is None or model.readout.at != -1:
        raise PremiseFails("the answer is not read in the last row")
    layers = [layer for layer in model.layers if isinstance(layer, Attention)]
    for layer in layers:
        for head in layer.heads:
            if (head.pattern or layer.pattern) != "causal" and layer is not layers[-1]:
                raise PremiseFails(f"a head of layer {layer.name!r} is not causal")
            if not _is_uniform(head):
                raise PremiseFails(f"a head of layer {layer.name!r} is not uniform")


def _is_uniform(head: Head) -> bool:
    """In each entry, either the query is 0, or the key is the same in every row."""
    return set(head.query.writes).isdisjoint(set().union(*head.key.weight))


def _require(understood: Understood, model: Model) -> None:
    for layer in model.layers:
        if unknown := understood.first_unknown(layer):
            raise PremiseFails(f"layer {layer.name!r} has {unknown}")
    if unknown := Understood(FRAME, understood).first_unknown(model):
        raise PremiseFails(f"the model has {unknown}")
    if placed := _position_columns(model):
        _require_unread(model, placed)


def _require_unread(model: Model, placed: set[int]) -> None:
    """Going backwards, the columns that the answer depends on. Without a readout, all matter."""
    widths = list(accumulate(model.layers, lambda x, y: y.width_after(x), initial=model.width))
    wanted = frozenset(model.readout.logits.reads if model.readout else range(widths.pop()))
    reader = "the output"
    for layer, width in reversed(list(zip(model.layers, widths, strict=False))):
        assert isinstance(layer, Attention | FeedForward | NormLayer)
        reader = f"layer {layer.name!r}" if placed.isdisjoint(wanted) else reader
        wanted = needs_of(lowered(layer), wanted, width).row
    if not placed.isdisjoint(wanted):
        raise PremiseFails(f"{reader} depends on the positions")


def _position_columns(model: Model) -> set[int]:
    if isinstance(model.positions, PositionFormulas):
        return {j for j, formula in enumerate(model.positions.columns) if formula.text != "0"}
    rows = model.positions or ()
    return {j for row in rows for j, x in enumerate(row) if not is_plain_zero(x)}
