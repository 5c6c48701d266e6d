"""The forward pass."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array, Mask, OutOfRange
from exactformer.arithmetic.rigorous import EXACT
from exactformer.arithmetic.scalar import Tabulated
from exactformer.engine.dense import DenseAlgebra, has_dense_map
from exactformer.engine.family import apply_family
from exactformer.engine.inputs import Batch
from exactformer.engine.layers import Step, apply_layer
from exactformer.engine.linear import Algebra
from exactformer.engine.weighting import Ranking, rank
from exactformer.errors import located
from exactformer.fast_paths import take
from exactformer.model.layers import Attention, Family
from exactformer.model.model import Model


@dataclass(frozen=True)
class Trace:
    model: Model
    arithmetic: Arithmetic
    steps: list[Step]
    """The embedded input, and then one step for each layer."""
    logits: Array | None
    ranking: Ranking | None
    undecided: Mask
    """The inputs on which some layer's comparison is undecided. Nothing may be read from those."""


def forward(
    model: Model,
    batch: Batch,
    arithmetic: Arithmetic,
    *,
    only_row: int | None = None,
    plain: bool = False,
) -> Trace:
    """Run the model on a batch. The `plain` pass takes no shortcut that it can afford to leave.

    After the last attention layer rows do not interact, so there `only_row` may be singled out.
    """

    def run(numbers: Arithmetic) -> Trace:
        algebra = Algebra(numbers)
        return forward_in(algebra, model, batch.state(algebra), only_row, plain=plain)

    return run(arithmetic) if plain else arithmetic.quickly(run)


def quick_forward(
    model: Model, batch: Batch, arithmetic: Arithmetic, only_row: int | None = None
) -> Trace:
    """As `forward`, but with those fast paths too that leave some products out of the trace."""
    if arithmetic is not EXACT:
        return forward(model, batch, arithmetic, only_row=only_row)
    if has_dense_map(model):
        with suppress(OutOfRange):
            dense = DenseAlgebra()
            trace = forward_in(dense, model, batch.state(dense), only_row)
            take("flint-matrices")
            return trace
    algebra = Algebra(Tabulated(EXACT), by_sign=True)
    return forward_in(algebra, model, batch.state(algebra), only_row)


def forward_in(
    algebra: Algebra,
    model: Model,
    state: Array,
    only_row: int | None,
    *,
    plain: bool = False,
    forgetful: bool = False,
) -> Trace:
    """From the embedded input on. A `forgetful` trace has only its last step."""
    arithmetic = algebra.arithmetic
    rows, undecided = np.arange(state.shape[1]), np.zeros(len(state), dtype=bool)
    steps = [Step(rows, state, undecided)]
    last_mixing = [layer for layer in model.layers if isinstance(layer, Attention | Family)][-1:]
    for layer in model.layers:
        with located(f"layer {layer.name!r}"):
            if isinstance(layer, Family):
                steps.append(apply_family(algebra, layer, state, rows, plain=plain))
            else:
                if only_row is not None and layer in last_mixing:
                    rows = rows[[only_row]]
                    take("one-row")
                steps.append(apply_layer(algebra, layer, state, rows))
        state, undecided = steps[-1].state, undecided | steps[-1].undecided
        if forgetful:
            del steps[0]
    logits = algebra.affine(state, model.readout.logits) if model.readout else None
    ranking = None if logits is None else rank(arithmetic, logits)
    return Trace(model, arithmetic, steps, logits, ranking, undecided)


def batch_size(model: Model, length: int, arithmetic: Arithmetic, rows: int | None = None) -> int:
    """How many inputs to run at once, so that a layer's largest array has the preferred size."""
    labels = model.readout.logits.outputs if model.readout else 0
    gates = [gate.outputs for layer in model.layers for gate in layer.gates]
    prefix = max((len(x.prefix) for x in model.templates if isinstance(x, Attention)), default=0)
    numbers = (rows or length) * max((length + prefix) * model.width, labels, *gates)
    return max(1, arithmetic.batch_size // numbers)
