"""One seed's network as a model. Each weight is exactly the float that training left."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from exactformer.formats.tensors import (
    Floats,
    Linear,
    Tensors,
    affine,
    score_scale,
    split_heads,
    vector,
)
from exactformer.model.layers import Attention, FeedForward, Layer, Vector
from exactformer.model.model import Embedding, Model, Readout, Token
from exactformer.training.ensemble import Ensemble
from exactformer.training.task import Shape, Task, all_parts


def to_model(ensemble: Ensemble, member: int) -> Model:
    task, shape = ensemble.task, ensemble.shape
    tensors = tensors_of(ensemble, member)
    model = Model(
        width=shape.width,
        layers=tuple(_layers(tensors, shape)),
        embedding=_embedding(task, take_rows(tensors, "embedding")) if task.vocabulary else None,
        positions=take_rows(tensors, "positions") if shape.positions else None,
        readout=_readout(tensors, task, shape),
        coordinates=_coordinates(task, shape),
    )
    tensors.require_all_taken()
    return model


def tensors_of(ensemble: Ensemble, member: int) -> Tensors:
    return Tensors({name: weight[member].numpy() for name, weight in ensemble.weights.items()})


def _layers(tensors: Tensors, shape: Shape) -> Iterator[Layer]:
    for layer in range(shape.layers):
        maps = (
            take_linear(tensors, f"{layer}.{name}") for name in ("query", "key", "value", "output")
        )
        heads = split_heads(shape.heads, *maps)
        prefix = take_rows(tensors, f"{layer}.prefix") if f"{layer}.prefix" in tensors else ()
        scale = score_scale(heads[0])
        yield Attention(
            f"attention-{layer + 1}", heads, "softmax", scale, shape.pattern, prefix=prefix
        )
        if shape.hidden:
            hidden, output = (take_linear(tensors, f"{layer}.{x}") for x in ("hidden", "unhidden"))
            yield FeedForward(f"feedforward-{layer + 1}", affine(*hidden), affine(*output))


def _embedding(task: Task, vectors: tuple[Vector, ...]) -> Embedding:
    tokens: dict[Token, Vector] = {}
    kinds: dict[str, dict[Token, dict[Token, Vector]]] = defaultdict(lambda: defaultdict(dict))
    for part, row in zip(all_parts(task), vectors, strict=True):
        if isinstance(part, tuple):
            kind, place, field = part
            kinds[str(kind)][place][field] = row
        else:
            tokens[part] = row
    return Embedding(tokens, {kind: tuple(tables.values()) for kind, tables in kinds.items()})


def _readout(tensors: Tensors, task: Task, shape: Shape) -> Readout | None:
    if task.labels:
        return Readout(affine(*take_linear(tensors, "readout")), tuple(range(task.labels)))
    last: Floats = np.eye(shape.width)[:, -1:]
    return Readout(affine(last, np.zeros(1)), None) if task.dimension == 1 else None


def _coordinates(task: Task, shape: Shape) -> dict[str, int]:
    if task.vocabulary:
        return {}
    x, y = task.dimension, 0 if task.labels else task.dimension
    sizes = {"x": x, "work": shape.width - x - y, "y": y}
    return {name: size for name, size in sizes.items() if size}


def take_linear(tensors: Tensors, name: str) -> Linear:
    weight, bias = tensors.take(name, None, None), f"{name}.bias"
    return weight, tensors.take(bias, 1, None)[0] if bias in tensors else np.zeros(weight.shape[1])


def take_rows(tensors: Tensors, name: str) -> tuple[Vector, ...]:
    return tuple(map(vector, tensors.take(name, None, None)))
