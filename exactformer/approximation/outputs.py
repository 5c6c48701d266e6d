"""What a network's weights give on each cell, and anywhere at all, as the engine finds it.

Nothing is taken on trust from whoever built the network. A step that cannot be shown leaves a wider
enclosure, and so a larger error bound.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product, takewhile

import numpy as np
from flint import arb

from exactformer.approximation import intervals
from exactformer.approximation.grid import Cell, Grid
from exactformer.approximation.intervals import Interval, Unbounded
from exactformer.arithmetic.base import EQUAL, GREATER, LESS
from exactformer.arithmetic.rigorous import EXACT, Balls
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import Undecided
from exactformer.model.features import Understood
from exactformer.model.layers import FeedForward, Layer, Vector
from exactformer.model.model import Model
from exactformer.reals.real import ZERO, Real, enclose

BATCH = 32
_RELU_LAYER = Understood(
    FeedForward="name hidden output residual activation=relu", Affine="weight bias"
)


def clamp_range(model: Model, column: int) -> Interval:
    """The range of one coordinate after the last layer, whatever reaches that layer.

    If the units that write the coordinate read no other, the layer is a function of one number that
    is affine between the units' knots. If it is flat past the outer knots, its range is the hull of
    its values at the knots.
    """
    failure = Undecided("the last layer is no clamp, so the output on the ramps has no bound")
    layer = model.layers[-1]
    if not (_is_relu(layer) and isinstance(layer, FeedForward)):
        raise failure
    writers = {unit for unit, row in enumerate(layer.output.weight) if column in row}
    if any(writers & row.keys() for i, row in enumerate(layer.hidden.weight) if i != column):
        raise failure
    slopes = layer.hidden.weight[column].items()
    knots = sorted(-layer.hidden.bias[unit] / slope for unit, slope in slopes) or [ZERO]
    probes = [knots[0] - 1, *knots, knots[-1] + 1]
    rows = [tuple(t if i == column else ZERO for i in range(model.width)) for t in probes]
    alone = Model(model.width, (layer,))
    values = forward(alone, embed(alone, [rows]), EXACT, plain=True).steps[-1].state[0, :, column]
    if values[0] != values[1] or values[-2] != values[-1]:
        raise failure
    return intervals.hull(intervals.around(enclose(x, intervals.BITS)) for x in values)


def on_cores(
    model: Model, grid: Grid, anywhere: Sequence[Interval], bits: int
) -> Iterator[tuple[Cell, list[Interval]]]:
    """For each cell, an interval for each entry of the output that holds it all over the core.

    `anywhere` holds the `clamp_range` of each of a token's coordinates.
    """
    first = tuple(takewhile(_is_relu, model.layers))
    constants = _constant_rows(replace(model, layers=first), grid)
    rest, balls = replace(model, layers=model.layers[len(first) :], positions=None), Balls(bits)
    inputs = {}
    for cell in grid.cells():
        tokens = grid.tokens(cell)
        if all(token in constants for token in tokens):
            rows = [constants[token][i - grid.n] for i, token in enumerate(tokens)]
            inputs[cell] = constants[tokens[0]][: -grid.n] + rows
        else:
            yield cell, [*anywhere] * grid.n
    cells = list(inputs)
    for batch in (cells[i : i + BATCH] for i in range(0, len(cells), BATCH)):
        trace = forward(rest, embed(rest, [inputs[cell] for cell in batch]), balls, plain=True)
        outputs = trace.steps[-1].state[:, -grid.n :, : grid.d].reshape(len(batch), -1)
        for cell, entries, undecided in zip(batch, outputs, trace.undecided, strict=True):
            pairs = zip(entries, [*anywhere] * grid.n, strict=True)
            yield cell, [limits if undecided else _within(ball, limits) for ball, limits in pairs]


def _constant_rows(quantiser: Model, grid: Grid) -> dict[Cell, list[Vector]]:
    """The cells of one token on whose core the quantiser is constant, and its value in each row.

    A unit whose argument is affine on a box, and keeps one sign on the corners, is affine on the
    box. So, layer by layer, is the quantiser. If then the corners agree, it is constant. Rows do
    not interact, so each run tries one corner in all of them.
    """
    constants = {}
    for cell in product(range(grid.steps), repeat=grid.d):
        corners = [grid.rows(quantiser, x * grid.n) for x in product(*grid.core(cell))]
        trace = forward(quantiser, embed(quantiser, corners), EXACT, plain=True)
        signs = [EXACT.compare(x, EXACT.array([ZERO])) for step in trace.steps for x in step.swept]
        affine = all(
            (np.isin(x, (LESS, EQUAL)).all(axis=0) | np.isin(x, (GREATER, EQUAL)).all(axis=0)).all()
            for x in signs
        )
        state = trace.steps[-1].state
        if affine and (EXACT.compare(state, state[:1]) == EQUAL).all():
            constants[cell] = [tuple(map(Real, row)) for row in state[0]]
    return constants


def _is_relu(layer: Layer) -> bool:
    return _RELU_LAYER.covers(layer)


def _within(ball: arb, limits: Interval) -> Interval:
    try:
        low, high = intervals.around(ball)
    except Unbounded:
        return limits
    return Interval(max(low, limits.low), min(high, limits.high))
