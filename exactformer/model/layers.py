"""Layers as data. Tokens are rows, so an affine map is x · weight + bias."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from exactformer.errors import InputError, brief, unknown
from exactformer.model.activations import ACTIVATIONS, Activation
from exactformer.model.graph import Graph
from exactformer.model.matrices import Matrix, Pairwise, shape
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import Pattern
from exactformer.reals.real import ONE, ZERO, Real, is_plain_zero, try_sign
from exactformer.reals.syntax import Formula

Vector: TypeAlias = tuple[Real, ...]

HARDMAXES = ("average-hardmax", "leftmost-hardmax", "rightmost-hardmax")
KERNELS = ("kernel", "normalised-kernel")
SCORINGS = ("softmax", *HARDMAXES, "sparsemax", "sigmoid", "relu", *KERNELS)
FEATURES = ("identity", "1+relu", "elu+1")


@dataclass(frozen=True, eq=False)
class Affine:
    weight: tuple[Mapping[int, Real], ...]
    """For each input, its non-zero weights by output."""
    bias: Vector

    @staticmethod
    def sparse(inputs: int, entries: Iterable[tuple[int, int, Real]], bias: Vector) -> "Affine":
        used: dict[int, dict[int, Real]] = defaultdict(dict)
        for row, column, entry in entries:
            if not is_plain_zero(entry):
                used[row][column] = entry
        weight: list[Mapping[int, Real]] = [{}] * inputs  # The empty rows are all one object.
        for row, weights in used.items():
            weight[row] = weights
        return Affine(tuple(weight), bias)

    @staticmethod
    def of_rows(matrix: Matrix) -> "Affine":
        """The map whose r-th output is the scalar product with row r."""
        entries = [(j, r, x) for r, row in enumerate(matrix) for j, x in enumerate(row)]
        return Affine.sparse(len(matrix[0]), entries, (ZERO,) * len(matrix))

    @staticmethod
    def identity(size: int) -> "Affine":
        return Affine(tuple({i: ONE} for i in range(size)), (ZERO,) * size)

    @property
    def inputs(self) -> int:
        return len(self.weight)

    @property
    def outputs(self) -> int:
        return len(self.bias)

    @cached_property
    def reads(self) -> list[int]:
        """The inputs on which the result depends."""
        return [i for i, row in enumerate(self.weight) if row]

    @cached_property
    def writes(self) -> list[int]:
        """The outputs that are not always 0."""
        biased = {j for j, bias in enumerate(self.bias) if not is_plain_zero(bias)}
        return sorted(biased.union(*self.weight))

    def only(self, outputs: Sequence[int]) -> "Affine":
        if list(outputs) == list(range(self.outputs)):
            return self
        place = {output: index for index, output in enumerate(outputs)}
        entries = [
            (i, place[j], x) for i in self.reads for j, x in self.weight[i].items() if j in place
        ]
        return Affine.sparse(self.inputs, entries, tuple(self.bias[j] for j in outputs))

    def require(self, name: str, inputs: int, outputs: int | None = None) -> None:
        wanted = self.outputs if outputs is None else outputs
        if (self.inputs, self.outputs) != (inputs, wanted):
            raise InputError(
                f"{name}.weight is {self.inputs}×{self.outputs}, but must be {inputs}×{wanted} "
                "(a row for each input, a column for each output)"
            )


@dataclass(frozen=True, eq=False)
class Head:
    query: Affine
    key: Affine
    value: Affine
    output: Affine
    score_bias: Pairwise | None = None
    multiplier: Pairwise | None = None
    """Multiplies the finished weights, which then need not sum to 1."""
    key_projection: Matrix | None = None
    value_projection: Matrix | None = None
    """Both are k×n. The head reads k mixtures of the n rows in place of the rows."""
    pattern: Pattern | None = None
    scoring: str | None = None
    """These two take the place of the layer's."""

    def __post_init__(self) -> None:
        keys, values = (x and shape(x) for x in (self.key_projection, self.value_projection))
        if keys != values:
            raise InputError("key_projection and value_projection come together, in one shape")


@dataclass(frozen=True, eq=False)
class Attention:
    name: str
    heads: tuple[Head, ...]
    scoring: str
    scale: Real | Formula = ONE
    """A formula is in the number of rows n."""
    pattern: Pattern = "full"
    residual: bool = True
    norm: Norm | None = None
    """Applied to what the heads read, and not to the residual."""
    rotary: Vector = ()
    """Entries 2k and 2k + 1 of row i's query and key are turned by the angle i · rotary[k]."""
    prefix: Matrix = ()
    """Rows −P to −1. Every row reads them. They ask nothing, and are gone after the layer."""
    features: str | Matrix | None = None
    """A kernel's map on queries and keys: a name, or the ω_r of z ↦ (exp(ω_r · z − |z|²/2))_r."""
    softcap: Real | None = None
    """Each score s becomes softcap · tanh(s / softcap), before any bias."""

    def __post_init__(self) -> None:
        for scoring in (self.scoring, *self.scorings):
            if scoring not in SCORINGS:
                raise unknown("scoring", scoring, SCORINGS)
            if (scoring in KERNELS) != (self.features is not None):
                raise InputError(f"features and the scorings {' or '.join(KERNELS)} come together")
        if self.softcap is not None and try_sign(self.softcap) != 1:
            raise InputError(f"softcap must be positive, not {brief(self.softcap)}")
        if not self.heads:
            raise InputError("an attention layer needs at least one head")
        if (size := min(head.query.outputs for head in self.heads)) < 2 * len(self.rotary):
            raise InputError(f"rotary turns {2 * len(self.rotary)} entries, but a query has {size}")
        if any(head.key_projection for head in self.heads) and (
            self.pattern != "full" or self.prefix or any(head.pattern for head in self.heads)
        ):
            raise InputError("projections mix all the rows, so they allow no pattern or prefix")
        if self.features is not None:
            self._require_kernel(self.features)

    def _require_kernel(self, features: str | Matrix) -> None:
        if isinstance(features, str):
            if features not in FEATURES:
                raise unknown("feature map", features, FEATURES)
        elif any(head.query.outputs != len(features[0]) for head in self.heads):
            raise InputError("each vector of the features must have the size of a query")
        if "normalised-kernel" in self.scorings:
            biased = any(head.score_bias for head in self.heads)
            is_positive = isinstance(self.scale, Real) and try_sign(self.scale) == 1
            if features == "identity" or biased or not is_positive:
                raise InputError(
                    "a normalised kernel needs positive scores, and so positive features, "
                    "a positive scale and no score bias"
                )

    @property
    def scorings(self) -> list[str]:
        return [head.scoring or self.scoring for head in self.heads]

    @property
    def swept(self) -> tuple[Affine, ...]:
        """The maps that feed the layer's non-linear part, and whose biases a family sweeps."""
        return tuple(head.query for head in self.heads)

    def width_after(self, width: int) -> int:
        if self.norm:
            self.norm.require(width)
        if any(len(row) != width for row in self.prefix):
            raise InputError(f"every row of the prefix must have {width} entries")
        after = width if self.residual else self.heads[0].output.outputs
        for index, head in enumerate(self.heads):
            head.query.require(f"heads[{index}].query", width)
            head.key.require(f"heads[{index}].key", width, head.query.outputs)
            head.value.require(f"heads[{index}].value", width)
            head.output.require(f"heads[{index}].output", head.value.outputs, after)
        return after


@dataclass(frozen=True, eq=False)
class FeedForward:
    name: str
    hidden: Affine
    output: Affine
    activation: Activation = "relu"
    residual: bool = True
    norm: Norm | None = None
    """Applied to what the hidden units read, and not to the residual."""
    gate: Affine | None = None
    """Each unit is multiplied by its entry of this map, which reads what `hidden` does."""

    def __post_init__(self) -> None:
        if isinstance(self.activation, str) and self.activation not in ACTIVATIONS:
            raise unknown("activation", self.activation, ACTIVATIONS)

    @property
    def swept(self) -> tuple[Affine, ...]:
        return (self.hidden,)

    def width_after(self, width: int) -> int:
        if self.norm:
            self.norm.require(width)
        self.hidden.require("hidden", width)
        if self.gate:
            self.gate.require("gate", width, self.hidden.outputs)
        self.output.require("output", self.hidden.outputs, width if self.residual else None)
        return self.output.outputs


@dataclass(frozen=True, eq=False)
class Family:
    """`count` layers in a row. Member i is `first` with i · steps added to its swept biases."""

    first: Attention | FeedForward
    count: int
    steps: tuple[Vector, ...]
    cycle: tuple[Pattern, ...] = ()
    """Patterns that the members take in turn."""
    idle: int = 0
    """Residual attention layers of zero weights that go with each member. They only add depth."""

    def __post_init__(self) -> None:
        if self.cycle and not (isinstance(self.first, Attention) and self.first.pattern == "full"):
            raise InputError("a cycle is for attention layers that have no pattern of their own")
        if self.idle < 0:
            raise InputError(f"idle is 0 or more layers, not {brief(self.idle)}")
        sizes = [each.outputs for each in self.swept]
        if [len(step) for step in self.steps] != sizes:
            raise InputError(f"steps must hold one vector for each swept bias, of sizes {sizes}")

    @property
    def name(self) -> str:
        return self.first.name

    @property
    def swept(self) -> tuple[Affine, ...]:
        return self.first.swept

    @property
    def depth(self) -> int:
        return self.count * (1 + self.idle)

    @cached_property
    def turns(self) -> tuple[Attention | FeedForward, ...]:
        """Member i is turns[i mod len(turns)], but for its biases."""
        if isinstance(self.first, FeedForward) or not self.cycle:
            return (self.first,)
        return tuple(replace(self.first, pattern=pattern) for pattern in self.cycle)

    def biases(self, member: int) -> list[Vector]:
        return [
            tuple(bias + member * change for bias, change in zip(each.bias, step, strict=True))
            for each, step in zip(self.swept, self.steps, strict=True)
        ]

    def member(self, index: int) -> Attention | FeedForward:
        pairs = zip(self.swept, self.biases(index), strict=True)
        maps = [replace(each, bias=bias) for each, bias in pairs]
        layer = self.turns[index % len(self.turns)]
        if isinstance(layer, FeedForward):
            return replace(layer, hidden=maps[0])
        heads = zip(layer.heads, maps, strict=True)
        return replace(layer, heads=tuple(replace(head, query=query) for head, query in heads))

    def width_after(self, width: int) -> int:
        if any(layer.width_after(width) != width for layer in self.turns):
            raise InputError("the members of a family must keep the width")
        return width


Layer: TypeAlias = Attention | FeedForward | NormLayer | Family | Graph
