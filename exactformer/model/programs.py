"""What a stored layer computes: row functions, and attention between them.

A row function is an expression in Linear, Activate, Normalise, Add and Multiply. It sees one row.
"""

from dataclasses import dataclass
from functools import reduce
from typing import TypeAlias
from weakref import WeakKeyDictionary

from exactformer.model.activations import Activation
from exactformer.model.layers import Affine, Attention, FeedForward, Head, Vector
from exactformer.model.matrices import Matrix, Pairwise
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import Pattern
from exactformer.reals.real import Real
from exactformer.reals.syntax import Formula


@dataclass(frozen=True)
class Given:
    index: int
    """0 is the row, and 1, 2, … are the results of the heads."""


@dataclass(frozen=True, eq=False)
class Linear:
    x: "RowFunction"
    map: Affine


@dataclass(frozen=True, eq=False)
class Activate:
    x: "RowFunction"
    function: Activation


@dataclass(frozen=True, eq=False)
class Normalise:
    x: "RowFunction"
    norm: Norm


@dataclass(frozen=True, eq=False)
class Add:
    x: "RowFunction"
    y: "RowFunction"
    columns: list[int] | None = None
    """Those of x to which y is added, if not all."""


@dataclass(frozen=True, eq=False)
class Multiply:
    x: "RowFunction"
    y: "RowFunction"


RowFunction: TypeAlias = Given | Linear | Activate | Normalise | Add | Multiply
ROW = Given(0)


@dataclass(frozen=True, eq=False)
class Attend:
    """One head, with all that its layer says of it. The fields are those of the stored classes."""

    query: RowFunction
    key: RowFunction
    value: RowFunction
    scoring: str
    scale: Real | Formula
    pattern: Pattern
    rotary: Vector = ()
    features: str | Matrix | None = None
    softcap: Real | None = None
    score_bias: Pairwise | None = None
    multiplier: Pairwise | None = None
    key_projection: Matrix | None = None
    value_projection: Matrix | None = None


@dataclass(frozen=True, eq=False)
class Program:
    output: RowFunction
    swept: tuple[RowFunction, ...] = ()
    """The parts whose biases a family sweeps."""
    heads: tuple[Attend, ...] = ()
    seen: RowFunction = ROW
    """What the heads are given in place of each row, and of each row of the prefix."""
    prefix: Matrix = ()


_LOWERED: WeakKeyDictionary[Attention | FeedForward | NormLayer, Program] = WeakKeyDictionary()


def lowered(layer: Attention | FeedForward | NormLayer) -> Program:
    if layer not in _LOWERED:
        _LOWERED[layer] = _program(layer)
    return _LOWERED[layer]


def _program(layer: Attention | FeedForward | NormLayer) -> Program:
    seen = Normalise(ROW, layer.norm) if layer.norm else ROW
    if isinstance(layer, NormLayer):
        return Program(seen)
    if isinstance(layer, FeedForward):
        arguments = Linear(seen, layer.hidden)
        units: RowFunction = Activate(arguments, layer.activation)
        units = Multiply(units, Linear(seen, layer.gate)) if layer.gate else units
        return Program(_written([Linear(units, layer.output)], layer.residual), (arguments,))
    heads = tuple(_attend(layer, head) for head in layer.heads)
    outputs = [Linear(Given(index), head.output) for index, head in enumerate(layer.heads, 1)]
    queries = tuple(head.query for head in heads)
    return Program(_written(outputs, layer.residual), queries, heads, seen, layer.prefix)


def _attend(layer: Attention, head: Head) -> Attend:
    query, key, value = (Linear(ROW, each) for each in (head.query, head.key, head.value))
    pattern = layer.pattern if head.pattern is None else head.pattern
    shared = layer.scale, pattern, layer.rotary, layer.features, layer.softcap
    own = head.score_bias, head.multiplier, head.key_projection, head.value_projection
    return Attend(query, key, value, head.scoring or layer.scoring, *shared, *own)


def _written(terms: list[Linear], residual: bool) -> RowFunction:
    """The terms are summed in order, and the row is added last, where they write: x + 0 is x."""
    columns = sorted({column for term in terms for column in term.map.writes}) or [0]
    is_partial = residual and len(columns) < terms[0].map.outputs
    parts: list[RowFunction] = [
        Linear(t.x, t.map.only(columns)) if is_partial else t for t in terms
    ]
    update = reduce(Add, parts)
    return Add(ROW, update, columns if is_partial else None) if residual else update
