"""A PyTorch state dict in a safetensors file, read without PyTorch."""

import json
from dataclasses import dataclass
from itertools import count, product, takewhile
from typing import Any

import numpy as np

from exactformer.errors import InputError, located, unknown
from exactformer.formats.encoders import EncoderLayer, attention_model, encoder_model
from exactformer.formats.files import read_bytes
from exactformer.formats.tensors import Tensors
from exactformer.model.model import Model
from exactformer.model.norms import NORMS, Norm
from exactformer.model.patterns import Pattern
from exactformer.reals.real import Real

_FLOATS = {"F64": "<f8", "F32": "<f4", "F16": "<f2"}
_ORDERS = ("pre", "post")


@dataclass(frozen=True, kw_only=True)
class Architecture:
    """What a state dict does not say. None is for what the user has not said either."""

    heads: int | None = None
    pattern: Pattern = "full"
    norm_order: str | None = None
    activation: str | None = None
    epsilon: Real | None = None
    norm: str | None = None
    final_norm: str | None = None


def load_state_dict(path: str, architecture: Architecture) -> Model:
    with located(path):
        tensors = Tensors(_read(path))
        if "in_proj_weight" in tensors or "q_proj_weight" in tensors:
            return _attention(tensors, architecture)
        return _encoder(tensors, architecture)


def _attention(tensors: Tensors, given: Architecture) -> Model:
    for name in ("norm_order", "activation", "epsilon", "norm", "final_norm"):
        if getattr(given, name) is not None:
            raise InputError(f"it holds attention alone, to which {_option(name)} does not apply")
    if given.heads is None:
        raise _unsaid(given, "heads")
    return attention_model(tensors, given.heads, given.pattern)


def _encoder(tensors: Tensors, given: Architecture) -> Model:
    def is_layer(prefix: str) -> bool:
        return f"{prefix}linear1.weight" in tensors

    prefixes = [""] if is_layer("") else [*takewhile(is_layer, map("layers.{}.".format, count()))]
    if not prefixes:
        raise InputError(
            "it is not the state dict of an nn.MultiheadAttention, nn.TransformerEncoderLayer or "
            f"nn.TransformerEncoder: its tensors are {tensors}"
        )
    heads, order, activation = given.heads, given.norm_order, given.activation
    if heads is None or order is None or activation is None or given.epsilon is None:
        raise _unsaid(given, "heads", "norm_order", "activation", "epsilon")
    if order not in _ORDERS:
        raise unknown("--norm-order", order, _ORDERS)
    norm = Norm(_layer_norms(tensors, prefixes, given), given.epsilon)
    stack = [
        EncoderLayer(
            prefix=prefix,
            heads=heads,
            activation=activation,
            norm_first=order == "pre",
            norms=(norm, norm),
        )
        for prefix in prefixes
    ]
    kind = _final_norm(tensors, given)
    return encoder_model(tensors, stack, Norm(kind, given.epsilon) if kind else None, given.pattern)


def _layer_norms(tensors: Tensors, prefixes: list[str], given: Architecture) -> str:
    """PyTorch's own layers have biases in both their norms and their linear maps, or in neither."""
    if given.norm is not None:
        if given.norm not in NORMS:
            raise unknown("--norm", given.norm, NORMS)
        return given.norm
    for prefix, name in product(prefixes, ("norm1", "norm2")):
        biases = {f"{prefix}{part}.bias" in tensors for part in (name, "linear1")}
        if len(biases) > 1:
            raise _unsaid(given, "norm")
    return "layer"


def _final_norm(tensors: Tensors, given: Architecture) -> str | None:
    """Only a layer norm has a bias. A gain alone may belong to either kind."""
    if given.final_norm is not None:
        if given.final_norm not in NORMS:
            raise unknown("--final-norm", given.final_norm, NORMS)
        return given.final_norm
    if "norm.weight" in tensors and "norm.bias" not in tensors:
        raise _unsaid(given, "final_norm")
    return "layer" if "norm.bias" in tensors else None


def _unsaid(given: Architecture, *names: str) -> InputError:
    missing = ", ".join(_option(name) for name in names if getattr(given, name) is None)
    return InputError(f"its tensors do not show the whole architecture; give {missing}")


def _option(name: str) -> str:
    return "--" + name.replace("_", "-")


def _read(path: str) -> dict[str, Any]:
    import safetensors

    deserialize: Any = safetensors.deserialize  # It has no annotations.
    data = read_bytes(path)
    try:
        stored = {name: _array(name, **raw) for name, raw in deserialize(data)}
    except safetensors.SafetensorError as error:
        raise InputError(
            f"it is not a safetensors file, and a pickle such as .pt is never opened: {error}"
        ) from None
    # Shared weights are stored once. The header's metadata gives the other names of each.
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    notes = header.get("__metadata__") or {}
    aliases = {alias: name for alias, name in notes.items() if alias.endswith(("weight", "bias"))}
    return {alias: stored[name] for alias, name in aliases.items() if name in stored} | stored


def _array(name: str, dtype: str, shape: list[int], data: bytes) -> Any:
    if dtype == "BF16":  # NumPy has no such type. It is the upper half of a float32.
        return (np.frombuffer(data, "<u2").astype(np.uint32) << 16).view(np.float32).reshape(shape)
    if dtype not in _FLOATS:
        raise InputError(f"{name} holds {dtype}; only {', '.join(_FLOATS)} and BF16 are read")
    return np.frombuffer(data, _FLOATS[dtype]).reshape(shape)
