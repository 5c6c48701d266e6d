"""A compiled Tracr model in memory. It is read by its attributes, so Tracr is never imported."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from exactformer.errors import InputError, brief, located, unknown
from exactformer.formats.tracr.saved import SIZES, tracr_model
from exactformer.model.model import Model

_READERS = ("/query/w", "/key/w", "/value/w", "/linear_1/w")
_INPUTS = ("one", "tokens", "indices")


def from_tracr(model: Any, *, output: str | None = None) -> Model:
    """The model that Tracr's `compile_rasp_to_model` returned, with its coordinates' names.

    `output` is the label of the program's result. It is needed only if the weights leave it open.
    """
    with located("from_tracr"):
        try:
            arrays = {
                f"{module}/{leaf}": np.asarray(array)
                for module, leaves in model.params.items()
                for leaf, array in leaves.items()
            }
            description = _describe(model, arrays, output)
        except AttributeError as error:
            raise InputError(f"expected a model that Tracr compiled, but {error}") from None
        return tracr_model(arrays, description)


def _describe(model: Any, arrays: Mapping[str, Any], output: str | None) -> dict[str, Any]:
    config, names = model.model_config, list(model.residual_labels)
    values = _by_id(model.output_encoder) if hasattr(model.output_encoder, "encoding_map") else None
    variables = _variables(names, values)
    if output is None:
        output = _unread(variables, arrays)
    elif output not in variables:
        raise unknown("output", output, variables)
    return {
        "compile_args": {
            "bos": model.input_encoder.bos_token,
            "pad": model.input_encoder.pad_token,
        },
        "config": {
            **{name: getattr(config, name) for name in (*SIZES, "causal", "layer_norm")},
            "activation": config.activation_function.__name__,
        },
        "input_tokens_by_id": _by_id(model.input_encoder),
        "output": {
            "kind": "numerical" if values is None else "categorical",
            "residual_indices": variables[output],
            "values_by_id": values,
        },
        "residual_labels": names,
    }


def _by_id(encoder: Any) -> list[Any]:
    return sorted(encoder.encoding_map, key=encoder.encoding_map.get)


def _variables(names: Sequence[str], values: Sequence[Any] | None) -> dict[str, list[int]]:
    """The columns of each variable that has the output's values. Tracr names them NAME:VALUE."""
    column = {name: index for index, name in enumerate(names)}
    if values is None:
        return {name: [index] for name, index in column.items() if ":" not in name}
    suffixes = [f":{value}" for value in values]
    stems = [name.removesuffix(suffixes[0]) for name in names]
    return {
        stem: [column[stem + suffix] for suffix in suffixes]
        for stem in stems
        if all(stem + suffix in column for suffix in suffixes)
    }


def _unread(variables: Mapping[str, list[int]], arrays: Mapping[str, Any]) -> str:
    """The unembedding is no parameter. But a program's result is a variable that no layer reads."""
    readers = [array for name, array in arrays.items() if name.endswith(_READERS)]
    read = {int(row) for weight in readers for row in np.nonzero(weight)[0]}
    found = [name for name, columns in variables.items() if read.isdisjoint(columns)]
    found = [name for name in found if name not in _INPUTS]
    if len(found) != 1:
        choices = brief(found or list(variables), 120)
        raise InputError(f"the weights do not show which of {choices} is the result; give output=")
    return found[0]
