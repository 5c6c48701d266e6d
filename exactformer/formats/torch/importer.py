"""Reading a live PyTorch module. Whatever could make it compute something else is refused."""

from collections.abc import Mapping
from dataclasses import replace
from math import isfinite
from typing import Any

import numpy as np

from exactformer.errors import InputError, brief, located
from exactformer.formats.encoders import EncoderLayer, attention_model, encoder_model
from exactformer.formats.tensors import Tensors, vector
from exactformer.formats.torch.live import array_of, import_torch
from exactformer.model.layers import Attention, Layer
from exactformer.model.matrices import Matrix
from exactformer.model.model import Model
from exactformer.model.norms import Norm
from exactformer.model.patterns import Pattern, as_pattern
from exactformer.reals.real import binary_value

_HARMLESS_OVERRIDES = (
    "__init__",
    "__repr__",
    "extra_repr",
    "reset_parameters",
    "_reset_parameters",
)
_TENSORS = ("weight", "bias", "in_proj_weight", "in_proj_bias")


def from_torch(
    module: Any, *, mask: Any = None, vocabulary: int | None = None, max_length: int | None = None
) -> Model:
    """A PyTorch module as a model. Every float is read as its exact binary value.

    With `vocabulary` and `max_length`: any module from a (1, n) tensor of tokens to logits.

    Without them: an nn.MultiheadAttention (as self-attention), TransformerEncoderLayer or
    TransformerEncoder. `mask` is then a square tensor as PyTorch takes it, which fixes the length,
    or a pattern such as "causal".
    """
    with located("from_torch"):
        if vocabulary is not None or max_length is not None:
            if mask is not None:
                raise InputError("a module that takes tokens makes its own mask")
            import_torch()
            from exactformer.formats.torch.graph.importer import import_graph

            return import_graph(module, vocabulary, max_length)
        nn = import_torch().nn
        kinds = nn.MultiheadAttention, nn.TransformerEncoderLayer, nn.TransformerEncoder
        _require(module, *kinds, advice=", or else vocabulary= and max_length=")
        _refuse_hooks(module)
        with located("mask"):
            pattern, bias = _mask(mask)
        model = _model(module, pattern)
        return replace(model, layers=tuple(_biased(layer, bias) for layer in model.layers))


def _model(module: Any, pattern: Pattern) -> Model:
    nn = import_torch().nn
    tensors = Tensors(_arrays(module))
    if isinstance(module, nn.MultiheadAttention):
        return attention_model(tensors, _heads(module), pattern)
    if isinstance(module, nn.TransformerEncoderLayer):
        return encoder_model(tensors, [_encoder_layer(module, "")], None, pattern)
    stack = []
    for index, layer in enumerate(module.layers):
        with located(f"layers.{index}"):
            stack.append(_encoder_layer(layer, f"layers.{index}."))
    if len({layer.self_attn.batch_first for layer in module.layers}) != 1:
        raise InputError("an encoder needs layers, all with the same batch_first")
    with located("norm"):
        width = module.layers[0].self_attn.embed_dim
        final = None if module.norm is None else _norm(module.norm, width)
    return encoder_model(tensors, stack, final, pattern)


def _biased(layer: Layer, bias: Matrix | None) -> Layer:
    if bias is None or not isinstance(layer, Attention):
        return layer
    return replace(layer, heads=tuple(replace(head, score_bias=bias) for head in layer.heads))


def _require(module: Any, *kinds: type, advice: str = "") -> None:
    """It must be of one of these classes, and still have that class's methods."""
    name = type(module).__name__
    kind = next((each for each in kinds if isinstance(module, each)), None)
    if kind is None:
        wanted = " or ".join(f"nn.{each.__name__}" for each in kinds)
        raise InputError(f"a {name} cannot be carried over; expected {wanted}{advice}")
    owners = [module, *(each for each in type(module).__mro__ if each not in kind.__mro__)]
    for method in (method for owner in owners for method in vars(owner)):
        if callable(getattr(kind, method, None)) and method not in _HARMLESS_OVERRIDES:
            raise InputError(f"a {name} with its own {method} cannot be carried over")
    for computed in (x for x in _TENSORS if isinstance(getattr(type(module), x, None), property)):
        raise InputError(f"a {name} that computes its {computed} cannot be carried over")


def _refuse_hooks(module: Any) -> None:
    everywhere = import_torch().nn.modules.module
    if everywhere._global_forward_hooks or everywhere._global_forward_pre_hooks:
        raise InputError("a global forward hook cannot be carried over")
    for name, part in module.named_modules():
        if part._forward_hooks or part._forward_pre_hooks:
            raise InputError(f"a forward hook on {name or 'the module'} cannot be carried over")


def _arrays(module: Any) -> dict[str, Any]:
    """Not the state dict, which hooks can change, and which leaves plain attributes out."""
    torch, arrays = import_torch(), {}
    for path, part in module.named_modules(remove_duplicate=False):
        for leaf, tensor in (part._parameters | part._buffers | vars(part)).items():
            if isinstance(tensor, torch.Tensor):
                name = f"{path}.{leaf}".lstrip(".")
                with located(name):
                    arrays[name] = array_of(tensor)
    return arrays


def _mask(mask: Any) -> tuple[Pattern, Matrix | None]:
    """True or −∞ removes a score, and any other float is added to it."""
    if mask is None or isinstance(mask, str | Mapping):
        return as_pattern("full" if mask is None else mask), None
    if not isinstance(mask, import_torch().Tensor):
        raise InputError(f"expected a tensor, or a pattern such as 'causal', not {brief(mask)}")
    array = array_of(mask)
    if array.ndim != 2 or array.shape[0] != array.shape[1]:
        raise InputError(f"only one square mask can be carried over, not {list(array.shape)}")
    if array.dtype.kind not in "bf":
        raise InputError(f"it holds {array.dtype}, but PyTorch takes bools or floats")
    hidden = array if array.dtype.kind == "b" else array == -np.inf
    bias = np.where(hidden, 0, array)
    pattern = as_pattern([np.flatnonzero(~row).tolist() for row in hidden])
    return pattern, tuple(map(vector, bias)) if bias.any() else None


def _heads(attention: Any) -> int:
    nn = import_torch().nn
    _require(attention, nn.MultiheadAttention)
    features = {
        "add_bias_kv": attention.bias_k is not None,
        "add_zero_attn": attention.add_zero_attn,
        "a kdim or vdim": not attention.embed_dim == attention.kdim == attention.vdim,
    }
    for feature in filter(features.get, features):
        raise InputError(f"{feature} cannot be carried over")
    _refuse_dropout(attention, attention.dropout)
    _require(attention.out_proj, nn.Linear)
    return int(attention.num_heads)


def _refuse_dropout(module: Any, rate: float) -> None:
    if module.training and rate:
        raise InputError("active dropout cannot be carried over; call .eval() on the module first")


def _encoder_layer(layer: Any, prefix: str) -> EncoderLayer:
    nn = import_torch().nn
    _require(layer, nn.TransformerEncoderLayer)
    with located("self_attn"):
        heads = _heads(layer.self_attn)
    for name in ("linear1", "linear2"):
        with located(name):
            _require(getattr(layer, name), nn.Linear)
    for name in ("dropout", "dropout1", "dropout2"):
        with located(name):
            _require(part := getattr(layer, name), nn.Dropout, nn.Identity)
            _refuse_dropout(part, getattr(part, "p", 0))
    norms = []
    for name in ("norm1", "norm2"):
        with located(name):
            norms.append(_norm(getattr(layer, name), layer.self_attn.embed_dim))
    with located("activation"):
        activation = _activation(layer.activation)
        # PyTorch's fused kernel goes by this flag, which is set when the layer is made.
        fused = {1: "relu", 2: "gelu"}.get(layer.activation_relu_or_gelu, "")
        if not activation.startswith(fused):
            raise InputError(f"it is {activation}, but PyTorch's fused kernel still runs {fused}")
    return EncoderLayer(
        prefix=prefix,
        heads=heads,
        activation=activation,
        norm_first=bool(layer.norm_first),
        norms=(norms[0], norms[1]),
    )


def _norm(norm: Any, width: int) -> Norm:
    nn = import_torch().nn
    _require(norm, nn.LayerNorm, nn.RMSNorm)
    if tuple(norm.normalized_shape) != (width,):
        raise InputError(f"a norm over {list(norm.normalized_shape)} cannot be carried over")
    if norm.eps is None or not isfinite(norm.eps):
        raise InputError(f"eps={norm.eps} cannot be carried over; give it a number")
    if isinstance(norm, nn.RMSNorm) and getattr(norm, "bias", None) is not None:
        raise InputError(
            "a bias on an RMSNorm cannot be carried over: PyTorch ignores it, or else its fused "
            "kernel runs a layer norm"
        )
    return Norm("layer" if isinstance(norm, nn.LayerNorm) else "rms", binary_value(float(norm.eps)))


def _activation(function: Any) -> str:
    torch = import_torch()
    nn, functional = torch.nn, torch.nn.functional
    if isinstance(function, nn.Module):
        _require(function, nn.ReLU, nn.GELU, nn.Tanh)
        if isinstance(function, nn.GELU):
            return "gelu-tanh" if function.approximate == "tanh" else "gelu"
        return "relu" if isinstance(function, nn.ReLU) else "tanh"
    known = {
        "relu": (functional.relu, torch.relu),
        "gelu": (functional.gelu,),
        "tanh": (functional.tanh, torch.tanh),
    }
    for name, functions in known.items():
        if function in functions:
            return name
    name = getattr(function, "__name__", brief(function))
    raise InputError(f"{name} cannot be carried over; PyTorch's own relu, gelu and tanh can")
