"""Reading a model file. Every error names the file, the place in it and the cause."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from exactformer.errors import InputError, brief, located, unknown
from exactformer.formats.files import read_json, stored_token
from exactformer.formats.model_file.graphs import GRAPH_FORMAT, graph_from_json
from exactformer.formats.nodes import Node
from exactformer.model.activations import Activation, as_piecewise
from exactformer.model.layers import (
    Affine,
    Attention,
    Family,
    FeedForward,
    Head,
    Layer,
    Vector,
)
from exactformer.model.matrices import Matrix, Pairwise, as_matrix, as_pairwise, as_scale
from exactformer.model.model import Embedding, Model, Readout, Token
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import Pattern, Window, as_pattern
from exactformer.model.positions import VARIABLES, PositionFormulas, Positions
from exactformer.reals.real import ZERO, Real
from exactformer.reals.syntax import Formula

FORMAT = "exactformer-model/1"
IDENTITY_COST = 32
"""A row of an identity matrix takes as much memory as this many empty rows."""
_OPTIONAL_PARTS = ("width", "embedding", "bos", "positions", "readout", "coordinate_order")
_OPTIONAL_IN_NORM = dict.fromkeys(("gain", "bias", "columns"))


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file."""
    with located(str(path)):
        return model_from_json(read_json(path))


def model_from_json(data: Any) -> Model:
    found = data.get("format") if isinstance(data, dict) else None
    if found == GRAPH_FORMAT:
        return Model.of_graph(graph_from_json(data))
    if found != FORMAT:
        has = "no format" if found is None else f"the format {brief(found)}"
        raise InputError(
            f'it has {has}; this version reads "format": "{FORMAT}" or "{GRAPH_FORMAT}"'
        )
    fields = Node(data).fields(
        "format", "layers", coordinates={}, forms={}, **dict.fromkeys(_OPTIONAL_PARTS)
    )
    layers = tuple(_layer(node, f"layer-{i}") for i, node in enumerate(fields["layers"].items()))
    embedding = _embedding(fields["embedding"]) if "embedding" in fields else None
    positions = _positions(fields["positions"]) if "positions" in fields else None
    readout = _readout(fields["readout"]) if "readout" in fields else None
    widths = [fields["width"].size()] if "width" in fields else []
    widths += [len(vector) for vector in embedding.vectors()][:1] if embedding else []
    widths += [each.inputs for layer in layers for each in layer.swept][:1]
    widths += [readout.logits.inputs] if readout else []
    if not widths:
        raise InputError("a model without matrices must give its width")
    bos = fields["bos"].convert(stored_token) if "bos" in fields else None
    coordinates = _coordinates(fields, keys_are_sorted=list(data) == sorted(data))
    forms = {name: _affine(node) for name, node in fields["forms"].entries().items()}
    return Model(widths[0], layers, embedding, positions, readout, coordinates, forms, bos)


def _coordinates(fields: Mapping[str, Node], keys_are_sorted: bool) -> dict[str, int]:
    """JSON promises no order of keys, and tools do sort them."""
    sizes = {name: node.size() for name, node in fields["coordinates"].entries().items()}
    if "coordinate_order" in fields:
        order = [name.of_type(str) for name in fields["coordinate_order"].items()]
        if sorted(order) != sorted(sizes):
            raise fields["coordinate_order"].error("it must list each of the coordinates once")
        return {name: sizes[name] for name in order}
    if len(sizes) > 1 and keys_are_sorted and list(sizes) == sorted(sizes):
        raise fields["coordinates"].error(
            "the file's keys are sorted, so these may not be in the order of the columns; "
            'list their names in that order under "coordinate_order"'
        )
    return sizes


def _positions(node: Node) -> Positions:
    if not isinstance(node.data, dict):
        return tuple(row.vector() for row in node.items())
    columns = node.fields("formulas")["formulas"].items()
    return PositionFormulas(tuple(x.convert(Formula, x.of_type(str), VARIABLES) for x in columns))


def _layer(node: Node, name: str) -> Layer:
    readers: dict[str, Callable[[Node, str], Layer]] = {
        "attention": _attention,
        "feedforward": _feedforward,
        "norm": _norm_layer,
        "family": _family,
    }
    kind = node.of_type(dict).get("type")
    if not isinstance(kind, str) or kind not in readers:
        raise node.error(str(unknown("layer type", kind, readers)))
    return readers[kind](node, name)


def _attention(node: Node, name: str) -> Attention:
    defaults = {"scale": 1, "pattern": "full", "residual": True, "norm": None, "rotary": []}
    fields = node.fields(
        "type", "scoring", "heads", name=name, **defaults, prefix=[], features=None, softcap=None
    )
    return node.convert(
        Attention,
        fields["name"].of_type(str),
        tuple(map(_head, fields["heads"].items())),
        fields["scoring"].of_type(str),
        _scale(fields["scale"]),
        _pattern(fields["pattern"]),
        fields["residual"].of_type(bool),
        _norm(fields["norm"]) if "norm" in fields else None,
        fields["rotary"].vector(),
        tuple(row.vector() for row in fields["prefix"].items()),
        _features(fields["features"]) if "features" in fields else None,
        fields["softcap"].number() if "softcap" in fields else None,
    )


def _head(node: Node) -> Head:
    optional: dict[str, Callable[[Node], Any]] = {
        "output": _affine,
        "score_bias": _pairwise,
        "multiplier": _pairwise,
        "key_projection": _matrix,
        "value_projection": _matrix,
        "pattern": _pattern,
        "scoring": lambda scoring: scoring.of_type(str),
    }
    fields = node.fields("query", "key", "value", **dict.fromkeys(optional))
    maps = {name: optional.get(name, _affine)(x) for name, x in fields.items()}
    if "output" not in maps:
        node.convert(node.ledger.reserve, IDENTITY_COST * maps["value"].outputs)
        maps["output"] = Affine.identity(maps["value"].outputs)
    return node.convert(lambda parts: Head(**parts), maps)


def _scale(node: Node) -> Real | Formula:
    is_formula = isinstance(node.data, str) and re.search(r"\bn\b", node.data)
    return node.convert(as_scale) if is_formula else node.number()


def _matrix(node: Node) -> Matrix:
    return node.convert(as_matrix, [row.vector() for row in node.items()])


def _pairwise(node: Node) -> Pairwise:
    return node.convert(as_pairwise) if isinstance(node.data, str) else _matrix(node)


def _features(node: Node) -> str | Matrix:
    return node.data if isinstance(node.data, str) else _matrix(node)


def _pattern(node: Node) -> Pattern:
    if isinstance(node.data, str):
        return node.convert(as_pattern)
    fields = node.fields(neighbors=None, window=None)
    if len(fields) != 1:
        raise node.error("expected either 'neighbors' or 'window'")
    if "window" in fields:
        sides = fields["window"].fields("before", "after")
        return node.convert(Window, sides["before"].of_type(int), sides["after"].of_type(int))
    rows = fields["neighbors"].items()
    return node.convert(as_pattern, [row.of_type(list) for row in rows])


def _feedforward(node: Node, name: str) -> FeedForward:
    fields = node.fields(
        "type",
        "hidden",
        "output",
        name=name,
        activation="relu",
        residual=True,
        norm=None,
        gate=None,
    )
    return node.convert(
        FeedForward,
        fields["name"].of_type(str),
        _affine(fields["hidden"]),
        _affine(fields["output"]),
        _activation(fields["activation"]),
        fields["residual"].of_type(bool),
        _norm(fields["norm"]) if "norm" in fields else None,
        _affine(fields["gate"]) if "gate" in fields else None,
    )


def _activation(node: Node) -> Activation:
    if not isinstance(node.data, dict):
        return node.of_type(str)
    fields = node.fields("knots", "pieces")
    pieces = [piece.vector(2) for piece in fields["pieces"].items()]
    return node.convert(as_piecewise, fields["knots"].vector(), pieces)


def _norm_layer(node: Node, name: str) -> NormLayer:
    fields = node.fields("type", "kind", "epsilon", name=name, **_OPTIONAL_IN_NORM)
    return NormLayer(fields["name"].of_type(str), _norm(node, fields))


def _norm(node: Node, fields: Mapping[str, Node] | None = None) -> Norm:
    fields = fields or node.fields("kind", "epsilon", **_OPTIONAL_IN_NORM)
    gain, bias = (fields[name].vector() if name in fields else None for name in ("gain", "bias"))
    columns = None
    if "columns" in fields:
        columns = tuple(column.of_type(int) for column in fields["columns"].items())
    kind, epsilon = fields["kind"].of_type(str), fields["epsilon"].number()
    return node.convert(Norm, kind, epsilon, gain, bias, columns)


def _family(node: Node, name: str) -> Family:
    fields = node.fields("type", "count", "steps", "first", cycle=[], idle=0)
    count = fields["count"].convert(Real.fraction, fields["count"].number())
    if count < 1 or count.denominator != 1:
        raise fields["count"].error("expected a positive integer")
    if fields["first"].of_type(dict).get("type") in ("family", "norm"):
        raise fields["first"].error("a family's members cannot be families or norms")
    steps = tuple(step.vector() for step in fields["steps"].items())
    cycle, idle = tuple(map(_pattern, fields["cycle"].items())), fields["idle"].of_type(int)
    return node.convert(Family, _layer(fields["first"], name), count.numerator, steps, cycle, idle)


def _affine(node: Node, fields: Mapping[str, Node] | None = None) -> Affine:
    fields = fields or node.fields("weight", bias=None)
    weight = fields["weight"]
    inputs, outputs, entries = (_sparse if isinstance(weight.data, dict) else _dense)(weight)
    bias = fields["bias"].vector(outputs) if "bias" in fields else (ZERO,) * outputs
    return Affine.sparse(inputs, entries, bias)


_Entries = tuple[int, int, Sequence[tuple[int, int, Real]]]


def _dense(node: Node) -> _Entries:
    rows = node.items()
    if not rows or not (columns := len(rows[0].items())):
        raise node.error("a matrix needs at least one row and one column")
    entries = [(i, j, x) for i, row in enumerate(rows) for j, x in enumerate(row.vector(columns))]
    return len(rows), columns, entries


def _sparse(node: Node) -> _Entries:
    fields = node.fields("shape", "entries")
    rows, columns = (side.size() for side in fields["shape"].items(2))
    fields["shape"].convert(node.ledger.reserve, rows + columns)
    entries = {}
    for entry in fields["entries"].items():
        row, column, number = entry.items(3)
        place = row.of_type(int), column.of_type(int)
        if place[0] not in range(rows) or place[1] not in range(columns) or place in entries:
            raise entry.error(
                f"{brief(list(place))} is outside the {rows}×{columns} matrix, or listed twice"
            )
        entries[place] = number.number()
    return rows, columns, [(*place, number) for place, number in entries.items()]


def _embedding(node: Node) -> Embedding:
    fields = node.fields(tokens=[], kinds={})
    kinds = {kind: tuple(map(_table, x.items())) for kind, x in fields["kinds"].entries().items()}
    tokens = _table(fields["tokens"])
    if not (tokens or kinds) or not all(tables and all(tables) for tables in kinds.values()):
        raise node.error("it needs tokens or kinds, and each kind needs tables that are not empty")
    return node.convert(Embedding, tokens, kinds)


def _table(node: Node) -> dict[Token, Vector]:
    table = {}
    for entry in node.items():
        fields = entry.fields("token", "vector")
        token = fields["token"].convert(stored_token)
        if token in table:
            raise entry.error(f"the token {brief(token)} is listed twice")
        table[token] = fields["vector"].vector()
    return table


def _readout(node: Node) -> Readout:
    fields = node.fields("weight", bias=None, labels=None, at=-1, ties="fail")
    labels = None
    if "labels" in fields:
        labels = tuple(label.convert(stored_token) for label in fields["labels"].items())
    at, ties = fields["at"].of_type(int), fields["ties"].of_type(str)
    return node.convert(Readout, _affine(node, fields), labels, at, ties)
