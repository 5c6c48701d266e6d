"""The reference pass, which defines what a model computes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from exactformer.arithmetic.any_order.elementwise import AnyOrder
from exactformer.arithmetic.base import Arithmetic, Array, Indices, Mask
from exactformer.arithmetic.pytorch import TorchFloats
from exactformer.arithmetic.scalar import ScalarArithmetic
from exactformer.engine.family import apply_family
from exactformer.engine.graph.evaluation import apply_graph
from exactformer.engine.inputs import Batch
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.engine.kernels.pytorch import TorchAlgebra
from exactformer.engine.kernels.sharp_layers import SharpLayers
from exactformer.engine.layers import Step, apply_layer
from exactformer.engine.linear import Algebra
from exactformer.engine.weighting import Ranking, rank
from exactformer.errors import located
from exactformer.fast_paths import take
from exactformer.model.features import FRAME, GRAPH, PLAIN_ATTENTION, ROW_LAYERS, Understood
from exactformer.model.graph import Graph
from exactformer.model.layers import HARDMAXES, Affine, Attention, Family
from exactformer.model.model import Model
from exactformer.model.programs import Program, lowered

_PATTERNS = "|full|causal|strictly-causal|anticausal|strictly-anticausal"
_SCORINGS = "sigmoid|relu|kernel|normalised-kernel"
RUNNABLE = Understood(
    FRAME,
    ROW_LAYERS,
    PLAIN_ATTENTION,
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention=f"rotary prefix softcap scale=formula pattern={_PATTERNS} scoring={_SCORINGS} "
    "features=|identity|1+relu|elu+1",
    Head="score_bias=|formula multiplier=|formula key_projection value_projection "
    f"pattern={_PATTERNS} scoring=softmax|sparsemax|{'|'.join(HARDMAXES)}|{_SCORINGS}",
    Family=f"first count steps idle cycle={_PATTERNS}",
)
"""All that this pass gives a meaning. An empty choice stands for a value that is not a name."""


@dataclass(frozen=True)
class Trace:
    model: Model
    arithmetic: Arithmetic
    length: int
    steps: list[Step]
    """The embedded input, and then one step for each layer."""
    logits: Array | None
    undecided: Mask
    """The inputs on which some layer's comparison is undecided. Nothing may be read from those."""

    @cached_property
    def ranking(self) -> Ranking | None:
        return None if self.logits is None else rank(self.arithmetic, self.logits)


def traced(
    model: Model,
    arithmetic: Arithmetic,
    length: int,
    steps: list[Step],
    logits: Array | None,
    undecided: Mask,
) -> Trace:
    trace = Trace(model, arithmetic, length, steps, logits, undecided)
    if not arithmetic.puts_off_comparing:
        _ = trace.ranking  # An accelerated arithmetic may give up on it, and must do so now.
    return trace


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
        return forward_on(algebra_for(numbers), model, batch, only_row, plain=plain)

    return run(arithmetic) if plain else arithmetic.quickly(run)


def algebra_for(arithmetic: Arithmetic) -> Algebra:
    if isinstance(arithmetic, AnyOrder):
        return AnyOrderAlgebra(arithmetic)
    return TorchAlgebra(arithmetic) if isinstance(arithmetic, TorchFloats) else Algebra(arithmetic)


def forward_on(
    algebra: Algebra,
    model: Model,
    batch: Batch,
    only_row: int | None,
    *,
    plain: bool = False,
    forgetful: bool = False,
) -> Trace:
    """A graph starts from the tokens themselves, and any other model from their vectors."""
    state = batch.state(algebra)
    if model.graph is None:
        return forward_in(algebra, model, state, only_row, plain=plain, forgetful=forgetful)
    GRAPH.require(model, "cannot be run")
    step = apply_graph(
        algebra, model.graph, batch.token_ids(), only_row, plain=plain, with_heads=not forgetful
    )
    steps = [Step(np.arange(batch.length), state, np.zeros(len(batch), dtype=bool)), step]
    return traced(model, algebra.arithmetic, batch.length, steps, step.state, step.undecided)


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
    RUNNABLE.require(model, "cannot be run")
    length = state.shape[1]
    rows, undecided = np.arange(length), np.zeros(len(state), dtype=bool)
    steps = [Step(rows, state, undecided)]
    last_mixing = [layer for layer in model.layers if isinstance(layer, Attention | Family)][-1:]
    apply: Callable[[Program, Array, Indices], Step] = partial(apply_layer, algebra)
    affine: Callable[[Array, Affine], Array] = algebra.affine
    if isinstance(algebra, AnyOrderAlgebra) and algebra.numbers.is_sharp:
        sharp = SharpLayers(algebra)
        apply, affine = sharp.apply_layer, sharp.affine
    for layer in model.layers:
        with located(f"layer {layer.name!r}"):
            if isinstance(layer, Family):
                steps.append(apply_family(algebra, layer, state, rows, plain=plain))
            else:
                assert not isinstance(layer, Graph)
                if only_row is not None and layer in last_mixing:
                    rows = rows[[only_row]]
                    take("one-row")
                steps.append(apply(lowered(layer), state, rows))
        state, undecided = steps[-1].state, undecided | steps[-1].undecided
        if forgetful:
            del steps[0]
    logits = affine(state, model.readout.logits) if model.readout else None
    return traced(model, algebra.arithmetic, length, steps, logits, undecided)


def batch_size(model: Model, length: int, arithmetic: Arithmetic, rows: int | None = None) -> int:
    """How many inputs to run at once, so that a layer's largest array has the preferred size."""
    if model.graph:
        program = model.graph.programs.at(length)
        # Python's numbers are all kept until the pass ends, and floats only while they are needed.
        is_object = isinstance(arithmetic, ScalarArithmetic)
        size = (arithmetic.rougher or arithmetic).batch_size  # Affine forms are made piecemeal.
        return max(1, 4 * size // (64 * program.work if is_object else program.largest))
    labels = model.readout.logits.outputs if model.readout else 0
    units = [each.outputs for layer in model.layers for each in layer.swept]
    prefix = max((len(x.prefix) for x in model.templates if isinstance(x, Attention)), default=0)
    numbers = (rows or length) * max((length + prefix) * model.width, labels, *units)
    return max(1, arithmetic.batch_size // numbers)
