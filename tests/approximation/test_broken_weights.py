"""The bound is about the weights as they are, and not about what they were meant to compute."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.approximation.approximate import certify
from exactformer.approximation.grid import Grid
from exactformer.approximation.targets import Target

TEXT = "x1*x2, abs(x1-x2)"
EPSILON = Fraction(1, 5)


@pytest.fixture(scope="module")
def found():
    found = xf.approximate(TEXT, EPSILON)
    assert found.delta == Fraction(1, 3)
    return found


def certified(found, model, ramp=None):
    share = ramp or found.ramp / found.delta
    grid = Grid(2, 1, 3, fmpq(share.numerator, share.denominator))
    error, _ = certify(model, Target(TEXT), grid, 2, fmpq(1, 5), 256)
    return [xf.Real(end).fraction() for end in error]


def by_quadrature(model, side=120):
    """The midpoint rule, on a forward pass in NumPy that shares no code with the engine."""

    def affine(x, weights):
        matrix = [
            [row.get(j, xf.Real(0)) for j in range(weights.outputs)] for row in weights.weight
        ]
        return x @ floats(matrix) + floats([weights.bias])

    def floats(rows):
        return np.array([[float(x.fraction()) for x in row] for row in rows])

    axis = (np.arange(side) + 0.5) / side
    x1, x2 = (each.ravel() for each in np.meshgrid(axis, axis))
    state = np.tile(floats(model.positions), (side**2, 1, 1))
    state[:, 1, 0] += x1
    state[:, 2, 0] += x2
    for layer in model.layers:
        if not hasattr(layer, "heads"):
            state = state + affine(np.maximum(affine(state, layer.hidden), 0), layer.output)
            continue
        mask = [[0 if j in reads else -np.inf for j in range(3)] for reads in layer.pattern]
        updates = []
        for head in layer.heads:
            scores = affine(state, head.query) * affine(state, head.key).transpose(0, 2, 1)
            scores = float(layer.scale.fraction()) * scores + mask
            powers = np.exp(scores - scores.max(axis=-1, keepdims=True))
            mixed = powers / powers.sum(axis=-1, keepdims=True) @ affine(state, head.value)
            updates.append(affine(mixed, head.output))
        state = state + sum(updates)
    return np.sqrt(np.mean((state[:, 1, 0] - x1 * x2) ** 2 + (state[:, 2, 0] - abs(x1 - x2)) ** 2))


def with_layer(model, name, **changes):
    layers = [replace(x, **changes) if x.name == name else x for x in model.layers]
    return replace(model, layers=tuple(layers))


def nudged(model, name, part, row, column, change):
    """One entry of one matrix is changed. The row after the last is the bias."""
    layer = next(x for x in model.layers if x.name == name)
    owner = layer.heads[0] if hasattr(layer, "heads") else layer
    affine = getattr(owner, part)
    rows = [*map(dict, affine.weight), dict(enumerate(affine.bias))]
    entries, column = rows[row % len(rows)], column % affine.outputs
    entries[column] = entries.get(column, 0) + xf.Real(change)
    changed = {part: replace(affine, weight=tuple(rows[:-1]), bias=tuple(rows[-1].values()))}
    if owner is not layer:
        changed = {"heads": (replace(owner, **changed), *layer.heads[1:])}
    return with_layer(model, name, **changed)


def test_the_bounds_of_the_sound_network_hold_the_quadrature(found):
    assert certified(found, found.model) == [found.lower_bound, found.bound]
    assert found.lower_bound <= by_quadrature(found.model) <= found.bound < EPSILON


BREAKS = {
    "a gain is off by 1": lambda m: nudged(m, "high-1", "output", 0, 1, 1),
    "a value is off": lambda m: nudged(m, "look-up-5", "output", -1, 0, "1/4"),
    "a step has moved": lambda m: nudged(m, "quantise", "hidden", -1, 2, "1/4"),
    "the input leaks into the id": lambda m: nudged(m, "quantise", "output", 1, 1, "1/1000"),
    "softmax is too soft": lambda m: with_layer(m, "low-1", scale=xf.Real("1/100")),
    "an edge is cut": lambda m: with_layer(m, "final", pattern=((1, 2), (1,), (0, 2))),
    "the clamp is too low": lambda m: nudged(m, "clamp", "hidden", -1, 1, "1/2"),
}


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_network_is_not_below_epsilon(found, name):
    model = BREAKS[name](found.model)
    low, high = certified(found, model)
    error = by_quadrature(model, 60)
    assert low <= error <= high
    assert min(error, high) > EPSILON


@settings(max_examples=25)
@given(st.data())
def test_the_bounds_hold_whichever_weight_is_changed(found, data):
    layer = data.draw(st.sampled_from(found.model.layers[:8]))
    parts = ["query", "key", "value", "output"] if hasattr(layer, "heads") else ["hidden", "output"]
    part, row, column = data.draw(st.tuples(st.sampled_from(parts), *[st.integers(0, 6)] * 2))
    change = data.draw(st.sampled_from(["-1", "1/8", "1/1024"]))
    model = nudged(found.model, layer.name, part, row, column, change)
    low, high = certified(found, model)
    assert low <= by_quadrature(model, 30) <= high


def test_a_bump_between_the_corners_of_a_core_is_seen(found):
    net = xf.Network()
    x, _ = net.coords(x=1, z=2)
    t = 12 * x - 2
    net.feedforward("bump", add={x: xf.relu(t + 1) - 2 * xf.relu(t) + xf.relu(t - 1)})
    model = replace(found.model, layers=(*net.build().layers, *found.model.layers))
    assert certified(found, model)[1] >= by_quadrature(model, 60) > EPSILON


def test_ramps_count_by_their_volume(found):
    """The weights are the same, but less is shown of them: the cores fill 1/4 of the cube."""
    values = [x.fraction() for cell in found.cells for row in cell.output for x in row]
    _, high = certified(found, found.model, ramp=Fraction(1, 2))
    assert high**2 >= Fraction(3, 4) * 2 * max(values) ** 2


@pytest.mark.parametrize(
    "broken",
    [
        lambda m: replace(m, layers=m.layers[:-1]),
        lambda m: nudged(m, "clamp", "output", 0, 0, "1/1000"),
        lambda m: nudged(m, "clamp", "output", 1, 0, "1/1000"),
        lambda m: nudged(m, "clamp", "hidden", 1, 0, "1/1000"),
        lambda m: with_layer(m, "clamp", activation="gelu"),
    ],
)
def test_without_a_clamp_there_is_no_bound(found, broken):
    with pytest.raises(xf.Undecided, match="no clamp"):
        certified(found, broken(found.model))
