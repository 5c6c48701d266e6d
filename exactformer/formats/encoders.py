"""PyTorch's attention and encoder layers, from their tensors and what those leave unsaid."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from exactformer.errors import InputError
from exactformer.formats.tensors import Linear, Tensors, affine, score_scale, split_heads, vector
from exactformer.model.layers import Attention, FeedForward, Layer
from exactformer.model.model import Model
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import Pattern
from exactformer.reals.real import Real


@dataclass(frozen=True, kw_only=True)
class EncoderLayer:
    prefix: str
    """What the names of its tensors start with."""
    heads: int
    activation: str
    norm_first: bool
    norms: tuple[Norm, Norm]
    """Without their gains and biases, which are among the tensors."""


def attention_model(tensors: Tensors, heads: int, pattern: Pattern) -> Model:
    """nn.MultiheadAttention, given one input as its query, key and value. It has no residual."""
    width = _width(tensors, "")
    layer = replace(_attention(tensors, "", width, heads, pattern), residual=False)
    tensors.require_all_taken()
    return Model(width, (layer,))


def encoder_model(
    tensors: Tensors, stack: Sequence[EncoderLayer], final_norm: Norm | None, pattern: Pattern
) -> Model:
    width = _width(tensors, f"{stack[0].prefix}self_attn.")
    layers = [layer for each in stack for layer in _layers(tensors, each, width, pattern)]
    if final_norm:
        layers.append(NormLayer("norm", _weighted(tensors, "norm", width, final_norm)))
    tensors.require_all_taken()
    return Model(width, tuple(layers))


def _width(tensors: Tensors, prefix: str) -> int:
    for name, feature in (("bias_k", "add_bias_kv"), ("k_proj_weight", "a kdim or vdim")):
        if prefix + name in tensors:
            raise InputError(f"{prefix}{name}: {feature} cannot be carried over")
    return int(tensors.take(f"{prefix}in_proj_weight", None, None).shape[1])


def _layers(tensors: Tensors, layer: EncoderLayer, width: int, pattern: Pattern) -> Iterator[Layer]:
    prefix = layer.prefix
    attention = _attention(tensors, f"{prefix}self_attn.", width, layer.heads, pattern)
    hidden = affine(*_linear(tensors, f"{prefix}linear1.", width, None))
    output = affine(*_linear(tensors, f"{prefix}linear2.", hidden.outputs, width))
    feedforward = FeedForward(f"{prefix}feedforward", hidden, output, layer.activation)
    blocks: list[Attention | FeedForward] = [attention, feedforward]
    for index, (block, bare) in enumerate(zip(blocks, layer.norms, strict=True), start=1):
        name = f"{prefix}norm{index}"
        norm = _weighted(tensors, name, width, bare)
        if layer.norm_first:
            yield replace(block, norm=norm)
        else:
            yield from (block, NormLayer(name, norm))


def _attention(
    tensors: Tensors, prefix: str, width: int, count: int, pattern: Pattern
) -> Attention:
    if count < 1 or width % count:
        raise InputError(f"{count} heads do not divide the width, {width}")
    weight, bias = _linear(tensors, f"{prefix}in_proj_", width, 3 * width)
    query, key, value = zip(np.hsplit(weight, 3), np.split(bias, 3), strict=True)
    output = _linear(tensors, f"{prefix}out_proj.", width, width)
    heads = split_heads(count, query, key, value, output)
    name = prefix.removesuffix(".") or "self_attn"
    return Attention(name, heads, "softmax", score_scale(heads[0]), pattern)


def _linear(tensors: Tensors, prefix: str, inputs: int, outputs: int | None) -> Linear:
    """PyTorch keeps a row for each output."""
    weight = tensors.take(f"{prefix}weight", outputs, inputs)
    name, size = f"{prefix}bias", len(weight)
    return weight.T, tensors.take(name, size) if name in tensors else np.zeros(size)


def _weighted(tensors: Tensors, name: str, width: int, norm: Norm) -> Norm:
    def optional(leaf: str) -> tuple[Real, ...] | None:
        path = f"{name}.{leaf}"
        return vector(tensors.take(path, width)) if path in tensors else None

    return replace(norm, gain=optional("weight"), bias=optional("bias"))
