"""Writing a model file."""

import os
from collections.abc import Mapping
from typing import Any

from exactformer.formats.files import json_text, write_atomically
from exactformer.formats.model_file.graphs import graph_to_json
from exactformer.formats.model_file.reader import FORMAT
from exactformer.model.activations import ACTIVATIONS, Activation
from exactformer.model.builder.network import Network, as_model
from exactformer.model.features import FRAME, PLAIN_ATTENTION, ROW_LAYERS, Understood
from exactformer.model.graph import Graph
from exactformer.model.layers import FEATURES, SCORINGS, Affine, Family, FeedForward, Layer, Vector
from exactformer.model.model import Model, Token
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import PATTERNS, Pattern, Window
from exactformer.model.positions import PositionFormulas
from exactformer.reals.real import ZERO, Real, formula, is_plain_zero, plain_rational
from exactformer.reals.syntax import Formula

MAX_DENSE_ENTRIES = 10_000
_PATTERNS, _SCORINGS = "|".join(PATTERNS), "|".join(SCORINGS)
_WRITTEN = Understood(
    FRAME,
    ROW_LAYERS,
    PLAIN_ATTENTION,
    FeedForward=f"gate activation={'|'.join(ACTIVATIONS)}",
    Attention=f"rotary prefix softcap scale=formula pattern={_PATTERNS} scoring={_SCORINGS} "
    f"features=|{'|'.join(FEATURES)}",
    Head="score_bias=|formula multiplier=|formula key_projection value_projection "
    f"pattern=|{_PATTERNS} scoring={_SCORINGS}",
    Graph="name programs",
    Family=f"first count steps idle cycle=|{_PATTERNS}",
)
"""A name is written as it stands, so any will do that the reader accepts."""


def save(model: Model | Network, path: str | os.PathLike[str]) -> None:
    """Write a model file, from which `load` gives back exactly these weights."""
    write_atomically(path, json_text(model_to_json(as_model(model))) + "\n")


def model_to_json(model: Model) -> dict[str, Any]:
    _WRITTEN.require(model, "has no place in a model file")
    if model.graph:
        return graph_to_json(model.graph)
    document: dict[str, Any] = {"format": FORMAT}
    if not any(layer.swept for layer in model.layers):
        document["width"] = model.width
    if model.coordinates:
        document["coordinates"] = dict(model.coordinates)
    if len(model.coordinates) > 1:
        document["coordinate_order"] = list(model.coordinates)
    if model.forms:
        document["forms"] = {name: _affine(form) for name, form in model.forms.items()}
    if embedding := model.embedding:
        kinds = {kind: list(map(_table, tables)) for kind, tables in embedding.kinds.items()}
        document["embedding"] = _given(tokens=_table(embedding.tokens), kinds=kinds)
    if model.bos is not None:
        document["bos"] = model.bos
    if isinstance(model.positions, PositionFormulas):
        document["positions"] = {"formulas": [column.text for column in model.positions.columns]}
    elif model.positions is not None:
        document["positions"] = list(map(_vector, model.positions))
    document["layers"] = list(map(_layer, model.layers))
    if readout := model.readout:
        labels = {"labels": list(readout.labels), "ties": readout.ties} if readout.labels else {}
        document["readout"] = {**labels, "at": readout.at, **_affine(readout.logits)}
    return document


def _layer(layer: Layer) -> dict[str, Any]:
    assert not isinstance(layer, Graph)
    if isinstance(layer, Family):
        return _family(layer)
    if isinstance(layer, NormLayer):
        return {"type": "norm", "name": layer.name, **_norm(layer.norm)}
    norm = {"norm": _norm(layer.norm)} if layer.norm else {}
    if isinstance(layer, FeedForward):
        return {
            "type": "feedforward",
            "name": layer.name,
            "activation": _activation(layer.activation),
            "residual": layer.residual,
            **norm,
            **_parts(hidden=layer.hidden, gate=layer.gate, output=layer.output),
        }
    return {
        "type": "attention",
        "name": layer.name,
        "scoring": layer.scoring,
        "scale": _part(layer.scale),
        "pattern": _pattern(layer.pattern),
        "residual": layer.residual,
        **norm,
        **_given(rotary=_vector(layer.rotary)),
        **_parts(features=layer.features, prefix=layer.prefix, softcap=layer.softcap),
        "heads": [
            _parts(**vars(x) | {"pattern": x.pattern and _pattern(x.pattern)}) for x in layer.heads
        ],
    }


def _parts(**parts: Any) -> dict[str, Any]:
    return {name: _part(part) for name, part in parts.items() if part}


def _part(part: Any) -> Any:
    if isinstance(part, Real):
        return number(part)
    if isinstance(part, Affine):
        return _affine(part)
    if isinstance(part, Formula):
        return part.text
    return part if isinstance(part, str | dict) else list(map(_vector, part))


def _family(family: Family) -> dict[str, Any]:
    first = _layer(family.first)
    if family.cycle:
        del first["pattern"]
    return {
        "type": "family",
        "count": number(Real(family.count)),
        "steps": list(map(_vector, family.steps)),
        **_given(cycle=list(map(_pattern, family.cycle)), idle=family.idle),
        "first": first,
    }


def _given(**parts: Any) -> dict[str, Any]:
    return {name: part for name, part in parts.items() if part}


def _activation(activation: Activation) -> Any:
    if isinstance(activation, str):
        return activation
    return {"knots": _vector(activation.knots), "pieces": list(map(_vector, activation.pieces))}


def _pattern(pattern: Pattern) -> Any:
    if isinstance(pattern, Window):
        return {"window": {"before": pattern.before, "after": pattern.after}}
    return pattern if isinstance(pattern, str) else {"neighbors": list(map(list, pattern))}


def _norm(norm: Norm) -> dict[str, Any]:
    gain, bias = _vector(norm.gain or ()), _vector(norm.bias or ())
    given = _given(gain=gain, bias=bias, columns=list(norm.columns or ()))
    return {"kind": norm.kind, "epsilon": number(norm.epsilon), **given}


def _affine(mapping: Affine) -> dict[str, Any]:
    size, columns = mapping.inputs * mapping.outputs, range(mapping.outputs)
    weight: Any
    if size <= MAX_DENSE_ENTRIES or 4 * sum(map(len, mapping.weight)) > size:
        weight = [[number(row.get(j, ZERO)) for j in columns] for row in mapping.weight]
    else:
        entries = [
            [i, j, number(x)] for i, row in enumerate(mapping.weight) for j, x in row.items()
        ]
        weight = {"shape": [mapping.inputs, mapping.outputs], "entries": entries}
    unbiased = all(map(is_plain_zero, mapping.bias))
    return {"weight": weight} if unbiased else {"weight": weight, "bias": _vector(mapping.bias)}


def _table(table: Mapping[Token, Vector]) -> list[dict[str, Any]]:
    return [{"token": token, "vector": _vector(vector)} for token, vector in table.items()]


def _vector(vector: Vector) -> list[int | str]:
    return list(map(number, vector))


def number(x: Real) -> int | str:
    """A string, unless it is an integer that any reader of JSON takes without rounding."""
    value = plain_rational(x)
    small = value is not None and value.q == 1 and value.height_bits() <= 53
    return int(x.fraction()) if small else formula(x)
