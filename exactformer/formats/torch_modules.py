"""The modules of an exported model. PyTorch's own layers have no hardmax, and insist on norms.

Sums run from the first index to the last. BLAS would give equal keys unequal scores, and
constructions tie on purpose.
"""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from functools import partial, reduce
from math import isnan
from typing import Any, TypeAlias

import torch

from exactformer.arithmetic.estimates import NumpyFloats
from exactformer.arithmetic.real import Real
from exactformer.engine.inputs import as_input, embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, brief, located
from exactformer.model import activations, layers, norms
from exactformer.model.model import Model
from exactformer.model.patterns import rows_read

Tensor: TypeAlias = Any
MAX_DEPTH = 10_000
_FLOATS = NumpyFloats("float64")
_ACTIVATIONS = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu-tanh": partial(torch.nn.functional.gelu, approximate="tanh"),
    "tanh": torch.tanh,
}


class _Module(torch.nn.Module):  # type: ignore[misc]  # PyTorch is optional, and so untyped here.
    def __init__(self, source: Any, carried: str) -> None:
        """Any field of `source` that is set, but not among those `carried` over, is refused."""
        super().__init__()
        for field in fields(source):
            if field.name not in carried.split() and getattr(source, field.name) != field.default:
                raise InputError(f"{field.name} cannot be carried over")


class Transformer(_Module):
    def __init__(self, model: Model) -> None:
        super().__init__(model, "width layers embedding positions readout coordinates forms bos")
        if model.depth > MAX_DEPTH:
            raise InputError(f"it has {brief(model.depth)} layers, and the limit is {MAX_DEPTH:,}")
        self.source = model
        self.layers = torch.nn.Sequential(*_modules(model))
        self.readout = Linear(model.readout.logits) if model.readout else None
        self.labels = model.readout.labels if model.readout else None

    def embed(self, input: Any) -> Tensor:
        """The rows for a list of tokens, or of rows: with BOS first, and with positions added."""
        batch = embed(self.source, [as_input(self.source, input)])
        rows = torch.tensor(batch.state(Algebra(_FLOATS))[0])
        return rows.to(next(self.parameters(), rows))

    def forward(self, rows: Tensor) -> Tensor:
        rows = self.layers(rows)
        if self.readout is None:
            return rows
        return self.readout(rows[..., self.source.first_input_row :, :])

    def answer(self, rows: Tensor) -> Any:
        """The label or number in the readout's own row, under its tie rule. A list for a batch."""
        readout = self.source.readout
        if readout is None or self.readout is None:
            raise InputError("the model has no readout")
        if rows.ndim > 2:
            return [self.answer(each) for each in rows]
        logits = self.readout(self.layers(rows))[readout.at].tolist()
        if readout.labels is None:
            return logits[0]
        best = [x for x, logit in zip(readout.labels, logits, strict=True) if logit == max(logits)]
        if any(map(isnan, logits)) or (len(best) > 1 and readout.ties == "fail"):
            raise NoAnswer(f"the logits {brief(logits)} have no one largest")
        return best[-1 if readout.ties == "last" else 0]


def _modules(model: Model) -> Iterator[_Module]:
    for layer in model.layers:
        with located(f"layer {layer.name!r}"):
            if isinstance(layer, layers.Family):
                yield from (_module(layer.member(index)) for index in range(layer.count))
            else:
                yield _module(layer)


def _module(layer: layers.Attention | layers.FeedForward | norms.NormLayer) -> _Module:
    if isinstance(layer, norms.NormLayer):
        return Norm(layer.norm)
    return Attention(layer) if isinstance(layer, layers.Attention) else FeedForward(layer)


class Linear(_Module):
    """x · weight + bias, with a row of the weight for each input."""

    def __init__(self, mapping: layers.Affine) -> None:
        super().__init__(mapping, "weight bias")
        weight = torch.zeros(mapping.inputs, mapping.outputs, dtype=torch.float64)
        for index in mapping.reads:
            row = mapping.weight[index]
            weight[index, list(row)] = _rounded(list(row.values()))
        self.weight, self.bias = torch.nn.Parameter(weight), _parameter(mapping.bias)

    def forward(self, x: Tensor) -> Tensor:
        return _total(x[..., i, None] * row for i, row in enumerate(self.weight)) + self.bias


class Norm(_Module):
    def __init__(self, norm: norms.Norm) -> None:
        super().__init__(norm, "kind epsilon gain bias columns")
        self.centres, self.epsilon = norm.kind == "layer", _rounded([norm.epsilon]).item()
        self.columns = slice(None) if norm.columns is None else list(norm.columns)
        self.gain = 1 if norm.gain is None else _parameter(norm.gain)
        self.bias = 0 if norm.bias is None else _parameter(norm.bias)

    def forward(self, rows: Tensor) -> Tensor:
        x = rows[..., self.columns]
        x = x - _mean(x) if self.centres else x
        variance = _mean(x * x) + self.epsilon
        # At epsilon 0 a zero vector stays zero.
        deviation = torch.where(variance == 0, 1, variance).sqrt()
        normed = rows.clone()
        normed[..., self.columns] = x / deviation * self.gain + self.bias
        return normed


class Piecewise(_Module):
    def __init__(self, function: activations.Piecewise) -> None:
        super().__init__(function, "knots pieces")
        self.knots = _parameter(function.knots)
        self.slopes, self.intercepts = map(_parameter, zip(*function.pieces, strict=True))

    def forward(self, x: Tensor) -> Tensor:
        piece = (x[..., None] >= self.knots).sum(-1)
        return self.slopes[piece] * x + self.intercepts[piece]


class FeedForward(_Module):
    def __init__(self, layer: layers.FeedForward) -> None:
        super().__init__(layer, "name hidden output activation residual norm")
        self.norm = Norm(layer.norm) if layer.norm else torch.nn.Identity()
        self.hidden, self.output = Linear(layer.hidden), Linear(layer.output)
        given, self.residual = layer.activation, layer.residual
        self.activation = _ACTIVATIONS[given] if isinstance(given, str) else Piecewise(given)

    def forward(self, rows: Tensor) -> Tensor:
        update = self.output(self.activation(self.hidden(self.norm(rows))))
        return rows + update if self.residual else update


class Head(_Module):
    def __init__(self, head: layers.Head) -> None:
        super().__init__(head, "query key value output")
        self.query, self.key = Linear(head.query), Linear(head.key)
        self.value, self.output = Linear(head.value), Linear(head.output)


class Attention(_Module):
    def __init__(self, layer: layers.Attention) -> None:
        super().__init__(layer, "name heads scoring scale pattern residual norm rotary")
        self.norm = Norm(layer.norm) if layer.norm else torch.nn.Identity()
        self.heads = torch.nn.ModuleList(map(Head, layer.heads))
        self.scoring, self.pattern, self.residual = layer.scoring, layer.pattern, layer.residual
        self.scale, *self.rotary = _rounded([layer.scale, *layer.rotary]).tolist()

    def forward(self, rows: Tensor) -> Tensor:
        length, seen = rows.shape[-2], self.norm(rows)
        allowed = torch.zeros(length, length, dtype=torch.bool, device=rows.device)
        for row in range(length):
            allowed[row, list(rows_read(self.pattern, row, length))] = True
        update = _total(self._attend(head, seen, allowed) for head in self.heads)
        return rows + update if self.residual else update

    def _attend(self, head: Head, rows: Tensor, allowed: Tensor) -> Tensor:
        queries, keys = (self._turned(x(rows)).unbind(-1) for x in (head.query, head.key))
        products = (q[..., :, None] * k[..., None, :] for q, k in zip(queries, keys, strict=True))
        weights = self._weights(self.scale * _total(products), allowed)
        pairs = zip(weights.unbind(-1), head.value(rows).unbind(-2), strict=True)
        return head.output(_total(w[..., :, None] * v[..., None, :] for w, v in pairs))

    def _turned(self, vectors: Tensor) -> Tensor:
        entries = list(vectors.unbind(-1))
        rows = torch.arange(vectors.shape[-2]).to(vectors)
        for k, frequency in enumerate(self.rotary):
            cos, sin = (rows * frequency).cos(), (rows * frequency).sin()
            x, y = entries[2 * k : 2 * k + 2]
            entries[2 * k : 2 * k + 2] = x * cos - y * sin, x * sin + y * cos
        return torch.stack(entries, -1)

    def _weights(self, scores: Tensor, allowed: Tensor) -> Tensor:
        scores = scores.masked_fill(~allowed, -torch.inf)
        # A row that reads nothing has no top score, and gets no weights.
        top = torch.where(allowed.any(-1, keepdim=True), scores.amax(-1, keepdim=True), 0)
        if self.scoring == "sparsemax":
            # The threshold is the largest (sum of the k top scores − 1)/k.
            sums = (scores - top).sort(descending=True).values.cumsum(-1)
            threshold = ((sums - 1) / torch.ones_like(sums).cumsum(-1)).amax(-1, keepdim=True)
            return (scores - top - threshold.clamp(min=-1)).relu()
        if self.scoring == "softmax":
            shares = (scores - top).exp()
        else:
            best = allowed & (scores == top)
            if self.scoring == "leftmost-hardmax":
                best &= best.cumsum(-1) == 1
            elif self.scoring == "rightmost-hardmax":
                best &= best.cumsum(-1) == best.sum(-1, keepdim=True)
            shares = torch.where(top.isnan(), top, best.to(scores))
        # The top score's share is 1, so the total is below 1 only if nothing is read.
        return shares / _total(iter(shares.unbind(-1))).clamp(min=1)[..., None]


def _total(terms: Iterator[Tensor]) -> Tensor:
    return reduce(torch.add, terms)


def _mean(x: Tensor) -> Tensor:
    return _total(iter(x.unbind(-1)))[..., None] / x.shape[-1]


def _rounded(numbers: Sequence[Real]) -> Tensor:
    floats = torch.tensor(_FLOATS.array(numbers))
    if not floats.isfinite().all():
        raise InputError("a weight is too large for float64")
    return floats


def _parameter(numbers: Sequence[Real]) -> Tensor:
    return torch.nn.Parameter(_rounded(numbers))
