"""The whole network around a proof's contextual mapping, in softmax and ReLU, and what it costs.

A row is (x, z). The input is x, and z starts as the mapping's position vector. The quantiser moves
x into z, attention gives z an id that tells the whole input, the lookup writes that id's value
into x, and a clamp bounds x.

z is counted in units of δ, and ramps and values are dyadic. So floats that are wide enough for the
ids make no error at all, though δ may not be a float.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from importlib import import_module
from itertools import pairwise
from typing import Any, NamedTuple

from flint import fmpq

from exactformer import blocks
from exactformer.approximation.grid import Cell, Grid
from exactformer.approximation.intervals import Interval
from exactformer.arithmetic.rigorous import EXACT
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.engine.run import Run
from exactformer.errors import unknown
from exactformer.model.builder.forms import Form, relu
from exactformer.model.builder.network import Network
from exactformer.model.features import PLAIN_ATTENTION, Understood
from exactformer.model.layers import Affine, Attention, Family, Head, Layer
from exactformer.model.model import Model
from exactformer.reals.real import ZERO, Real

PROOFS = {
    "bigbird": "bigbird",
    "dense": "dense_universality",
    "sparse": "sparse_universality",
    "one-layer": "one_layer_softmax",
}
LEAST_SCALE = 1 << 11
"""Unequal scores differ by 1/2 or more, so from here on a loser's weight is 0 in float64."""


class Size(NamedTuple):
    """Of a contextual mapping. Its heads have size 1."""

    rows: int
    width: int
    layers: int
    heads: int
    bits: int
    """Enough to write the largest id in units of the least gap between two."""
    wide: bool = False
    """Whether the theorem looks up all ids in one layer, or spends a layer on each."""


@dataclass(frozen=True)
class Construction:
    """A proof's module `approximator` has two functions of n, d, δ and any `options`.

    `size` gives the fields of a `Size`, and builds nothing. `mapping` gives a network of positions
    and attention. On {0, δ, …, 1 − δ}^(n×d) it leaves each token of each input its own form "id".
    """

    name: str
    options: Mapping[str, Any] = field(default_factory=dict)

    def size(self, grid: Grid) -> Size:
        return Size(**self._ask("size", grid))

    def mapping(self, grid: Grid) -> Model:
        network: Network = self._ask("mapping", grid)
        return network.build()

    def _ask(self, function: str, grid: Grid) -> Any:
        if self.name not in PROOFS:
            raise unknown("construction", self.name, PROOFS)
        module = import_module(f"exactformer.proofs.{PROOFS[self.name]}.approximator")
        return getattr(module, function)(grid.n, grid.d, Fraction(1, grid.steps), **self.options)


def cost(grid: Grid, size: Size) -> tuple[int, int]:
    """The layers and the parameters of what `assemble` builds. Zero weights count."""
    ids, width = grid.n * grid.steps ** (grid.n * grid.d), grid.d + size.width
    feedforwards = 2 + (1 if size.wide else ids)
    units = 2 * grid.d * grid.steps + 4 * ids + 2 * grid.d
    attention = size.rows * width + size.heads * (5 * width + 3)
    return feedforwards + size.layers, attention + units * (2 * width + 1) + feedforwards * width


def precision(grid: Grid, size: Size) -> int:
    """Bits for the ids, with room for each selective shift to magnify an error by twice δ^-d."""
    return 64 + size.bits + size.layers * (2 + grid.d * grid.steps.bit_length())


def assemble(
    construction: Construction, grid: Grid, values: Mapping[Cell, Sequence[fmpq]], clamp: Interval
) -> Model:
    """A network that gives each cell its `values`, on that cell's core."""
    mapping, size, d = construction.mapping(grid), construction.size(grid), grid.d
    net = Network()
    x, z = net.coords(x=d, z=mapping.width)
    assert isinstance(mapping.positions, tuple)
    net.positions([{z: [grid.steps * entry for entry in row]} for row in mapping.positions])
    _quantise(net, x, z, grid)
    weights = [row.get(0, ZERO) for row in mapping.named["id"].weight]
    _look_up(net, x, net.name("id", z.dot(weights)), _table(mapping, grid, values), size.wide)
    net.feedforward("clamp", add={x: relu(clamp.low - x) - relu(x - clamp.high)})
    model = net.build()
    scale = max(LEAST_SCALE, 1 << (2 * precision(grid, size)).bit_length())
    attention = [_converted(layer, grid, scale) for layer in mapping.layers]
    return replace(model, layers=(model.layers[0], *attention, *model.layers[1:]))


def _quantise(net: Network, x: Form, z: Form, grid: Grid) -> None:
    """Add ⌊x/δ⌋ to z, and clear x. The two do not share a sum, which floats would round."""
    knots, pieces = range(1, grid.steps), [(0, k) for k in range(grid.steps)]
    level = blocks.piecewise(grid.steps * x, knots=knots, pieces=pieces, ramp=grid.ramp)
    net.feedforward("quantise", add={x: relu(-x) - relu(x), z[: grid.d]: level})


def _table(
    mapping: Model, grid: Grid, values: Mapping[Cell, Sequence[fmpq]]
) -> dict[Fraction, tuple[fmpq, ...]]:
    """Each token's value, by the id that the proof's own weights give it, in units of δ."""
    inputs = [grid.rows(mapping, grid.corner(cell)) for cell in values]
    trace, table = forward(mapping, embed(mapping, inputs), EXACT), {}
    for index, entries in enumerate(values.values()):
        ids = Run(trace, index).output["id"][-grid.n :]
        for id, token in zip(ids, grid.tokens(entries), strict=True):
            table[grid.steps * id.fraction()] = token
    return table


def _look_up(
    net: Network, x: Form, id: Form, table: Mapping[Fraction, Sequence[fmpq]], wide: bool
) -> None:
    """Each window is flat around its id, so softmax's error there does not reach the output."""
    gap = min([Fraction(1), *(high - low for low, high in pairwise(sorted(table)))])
    ramp = Fraction(1, 4 << (-(-1 // gap) - 1).bit_length())  # A power of 2, at most gap/4.
    keys = {round(4 * key / ramp) * ramp / 4: list(entry) for key, entry in table.items()}
    block = blocks.wide_lookup if wide else blocks.lookup
    block(net, "look-up", id=id, into=x, table=keys, window=(-ramp, 2 * ramp), ramp=ramp)


def _converted(layer: Layer, grid: Grid, scale: int) -> Layer:
    """The layer on z, in units of δ, and with softmax of `scale` times the scores for a hardmax."""
    if isinstance(layer, Family):
        steps = tuple(tuple(grid.steps * change for change in step) for step in layer.steps)
        return replace(layer, first=_softened(layer.first, grid, scale), steps=steps)
    return _softened(layer, grid, scale)


def _softened(layer: Layer, grid: Grid, scale: int) -> Attention:
    def moved(affine: Affine, inputs: int = grid.d, outputs: int = 0) -> Affine:
        weight = ({outputs + j: w for j, w in row.items()} for row in affine.weight)
        bias = (grid.steps * b for b in affine.bias)
        return Affine((*[{}] * inputs, *weight), (*[ZERO] * outputs, *bias))

    Understood(PLAIN_ATTENTION, Affine="weight bias").require(layer, "cannot be made a softmax")
    assert isinstance(layer, Attention)
    assert isinstance(layer.scale, Real)
    heads = tuple(
        Head(moved(head.query), moved(head.key), moved(head.value), moved(head.output, 0, grid.d))
        for head in layer.heads
    )
    factor = layer.scale / grid.steps**2 if layer.scoring == "softmax" else Real(scale)
    return replace(layer, heads=heads, scoring="softmax", scale=factor)
