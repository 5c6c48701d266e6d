"""The modules of an exported model. PyTorch's own layers have no hardmax, and insist on norms.

Sums run from the first index to the last. BLAS would give equal keys unequal scores, and
constructions tie on purpose.
"""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from math import isnan
from typing import Any, TypeAlias

import torch

from exactformer.arithmetic.estimates import NumpyFloats
from exactformer.engine.inputs import as_input, embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, brief, located
from exactformer.model import activations, layers, norms
from exactformer.model.features import FRAME, PLAIN_ATTENTION, ROW_LAYERS, Understood
from exactformer.model.graph import Graph
from exactformer.model.matrices import entries
from exactformer.model.model import Model
from exactformer.model.patterns import rows_read
from exactformer.reals.real import Real, value_at
from exactformer.reals.syntax import Formula

Tensor: TypeAlias = Any
MAX_DEPTH = 10_000
_FLOATS = NumpyFloats("float64")
_ACTIVATIONS = {
    "relu": torch.relu,
    "gelu": torch.nn.functional.gelu,
    "gelu-tanh": partial(torch.nn.functional.gelu, approximate="tanh"),
    "tanh": torch.tanh,
    "silu": torch.nn.functional.silu,
    "sigmoid": torch.sigmoid,
    "identity": torch.clone,
}
_ANTICAUSAL = "anticausal|strictly-anticausal"
_EXPORTED = Understood(
    FRAME,
    ROW_LAYERS,
    PLAIN_ATTENTION,
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention=f"rotary softcap scale=formula pattern={_ANTICAUSAL} scoring=sigmoid|relu",
    Head=f"score_bias=|formula pattern=|full|causal|strictly-causal|{_ANTICAUSAL} "
    "scoring=softmax|sparsemax|sigmoid|relu|average-hardmax|leftmost-hardmax|rightmost-hardmax",
    Family=f"first count steps idle cycle=|full|causal|strictly-causal|{_ANTICAUSAL}",
)


class _Module(torch.nn.Module):  # type: ignore[misc]  # PyTorch is optional, and so untyped here.
    pass


class Transformer(_Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        if model.depth > MAX_DEPTH:
            raise InputError(f"it has {brief(model.depth)} layers, and the limit is {MAX_DEPTH:,}")
        self.source = model
        self.layers = torch.nn.Sequential(*_modules(model))
        _EXPORTED.require(model, "cannot be carried over")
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
        assert not isinstance(layer, Graph)
        with located(f"layer {layer.name!r}"):
            _EXPORTED.require(layer, "cannot be carried over")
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
        super().__init__()
        weight = torch.zeros(mapping.inputs, mapping.outputs, dtype=torch.float64)
        for index in mapping.reads:
            row = mapping.weight[index]
            weight[index, list(row)] = _rounded(list(row.values()))
        self.weight, self.bias = torch.nn.Parameter(weight), _parameter(mapping.bias)

    def forward(self, x: Tensor) -> Tensor:
        return _total(x[..., i, None] * row for i, row in enumerate(self.weight)) + self.bias


class Norm(_Module):
    def __init__(self, norm: norms.Norm) -> None:
        super().__init__()
        self.centres, self.epsilon = norm.kind == "layer", _float(norm.epsilon)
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
        super().__init__()
        self.knots = _parameter(function.knots)
        self.slopes, self.intercepts = map(_parameter, zip(*function.pieces, strict=True))

    def forward(self, x: Tensor) -> Tensor:
        piece = (x[..., None] >= self.knots).sum(-1)
        return self.slopes[piece] * x + self.intercepts[piece]


class FeedForward(_Module):
    def __init__(self, layer: layers.FeedForward) -> None:
        super().__init__()
        self.norm = Norm(layer.norm) if layer.norm else torch.nn.Identity()
        self.hidden, self.output = Linear(layer.hidden), Linear(layer.output)
        self.gate = Linear(layer.gate) if layer.gate else None
        given, self.residual = layer.activation, layer.residual
        self.activation = _ACTIVATIONS[given] if isinstance(given, str) else Piecewise(given)

    def forward(self, rows: Tensor) -> Tensor:
        seen = self.norm(rows)
        units = self.activation(self.hidden(seen))
        update = self.output(units if self.gate is None else units * self.gate(seen))
        return rows + update if self.residual else update


class Attention(_Module):
    def __init__(self, layer: layers.Attention) -> None:
        super().__init__()
        self.norm = Norm(layer.norm) if layer.norm else torch.nn.Identity()
        self.heads = torch.nn.ModuleList(Head(layer, head) for head in layer.heads)
        self.residual = layer.residual

    def forward(self, rows: Tensor) -> Tensor:
        seen = self.norm(rows)
        update = _total(head(seen) for head in self.heads)
        return rows + update if self.residual else update


class Head(_Module):
    def __init__(self, layer: layers.Attention, head: layers.Head) -> None:
        super().__init__()
        self.query, self.key = Linear(head.query), Linear(head.key)
        self.value, self.output = Linear(head.value), Linear(head.output)
        self.scoring, self.pattern = head.scoring or layer.scoring, head.pattern or layer.pattern
        self.scale = layer.scale if isinstance(layer.scale, Formula) else _float(layer.scale)
        self.softcap = None if layer.softcap is None else _float(layer.softcap)
        self.score_bias = head.score_bias
        self.rotary = _rounded(layer.rotary).tolist()

    def forward(self, rows: Tensor) -> Tensor:
        n = rows.shape[-2]
        edges = [(i, j) for i in range(n) for j in rows_read(self.pattern, i, n)]
        places = tuple(torch.tensor(edges, dtype=torch.long).reshape(-1, 2).T)
        allowed = torch.zeros(n, n, dtype=torch.bool, device=rows.device)
        allowed[places] = True
        queries, keys = (self._turned(x(rows)).unbind(-1) for x in (self.query, self.key))
        products = (q[..., :, None] * k[..., None, :] for q, k in zip(queries, keys, strict=True))
        scale = _float(value_at(self.scale, n=n)) if isinstance(self.scale, Formula) else self.scale
        scores = scale * _total(products)
        if self.softcap is not None:
            scores = self.softcap * (scores / self.softcap).tanh()
        if self.score_bias:
            bias = _rounded(entries(self.score_bias, edges, n, range(n))).to(rows)
            scores = scores + rows.new_zeros(n, n).index_put(places, bias)
        weights = self._weights(scores, allowed)
        pairs = zip(weights.unbind(-1), self.value(rows).unbind(-2), strict=True)
        return self.output(_total(w[..., :, None] * v[..., None, :] for w, v in pairs))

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
        if self.scoring in ("sigmoid", "relu"):
            return _ACTIVATIONS[self.scoring](scores)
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


def _float(number: Real) -> float:
    return float(_rounded([number]).item())


def _parameter(numbers: Sequence[Real]) -> Tensor:
    return torch.nn.Parameter(_rounded(numbers))
