"""A module as a graph, which is then checked against the module itself."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from exactformer.arithmetic.base import Array
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.fast.float_filter import float_forward
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import InputError, brief, located
from exactformer.formats.torch.graph.exporting import Logits, exports, logits_of
from exactformer.formats.torch.graph.translation import translate
from exactformer.formats.torch.graph.values import Tensors, Writer
from exactformer.model.graph import MAX_LENGTH, MAX_VOCABULARY, Graph, Programs
from exactformer.model.model import Model

INPUTS = 4
ALL_LENGTHS_UP_TO = 40
FURTHER_LENGTHS = 4
ROUNDINGS = 64
"""PyTorch's logits may be off by so many of its roundings, or so many times what ours are."""


def import_graph(module: Any, vocabulary: Any, max_length: Any) -> Model:
    if not callable(module):
        raise InputError(f"expected a module, not {brief(module)}")
    for name, given, most in (
        ("vocabulary", vocabulary, MAX_VOCABULARY),
        ("max_length", max_length, MAX_LENGTH),
    ):
        if not isinstance(given, int | np.integer) or not 1 <= given <= most:
            raise InputError(f"{name} is a number of tokens from 1 to {most:,}, not {brief(given)}")
    vocabulary, max_length, logits = int(vocabulary), int(max_length), Logits(module)
    with torch.random.fork_rng(devices=[]):
        logits_of(logits, [vocabulary - 1] * max_length, vocabulary)
        tensors, by_length, types = Tensors(), {}, {torch.float64}
        for length, exported in exports(logits, vocabulary, max_length):
            translate(exported, writer := Writer(length, tensors), vocabulary)
            by_length[length], types = writer.program, types | writer.types
        model = Model.of_graph(Graph("graph", Programs(vocabulary, tensors.stored, by_length)))
        for inputs in _seeded_inputs(vocabulary, sorted(by_length)):
            narrowest = max(types, key=lambda dtype: torch.finfo(dtype).eps)
            _require_agreement(model, logits, inputs, vocabulary, narrowest)
    return model


def _seeded_inputs(vocabulary: int, lengths: list[int]) -> Iterator[list[list[int]]]:
    generator = np.random.default_rng(0)
    longer = generator.permutation(lengths[ALL_LENGTHS_UP_TO:])[:FURTHER_LENGTHS].tolist()
    for length in sorted({*lengths[:ALL_LENGTHS_UP_TO], *longer, lengths[-1]}):
        count = INPUTS if length in lengths[:ALL_LENGTHS_UP_TO] else 2
        yield generator.integers(vocabulary, size=(count, length)).tolist()


def _require_agreement(
    model: Model, module: Logits, inputs: list[list[int]], vocabulary: int, dtype: Any
) -> None:
    """An export sees only what goes through PyTorch's operators, and a rule may be wrong."""
    outputs = [logits_of(module, tokens, vocabulary) for tokens in inputs]
    # Where the module itself gives NaN, as on nothing but padding, there is nothing to agree with.
    kept = [i for i, logits in enumerate(outputs) if logits.isfinite().all()]
    if not kept and len(inputs[0]) > 2:
        raise InputError(f"on {brief(inputs[0])} its logits are not finite")
    if not kept:
        return
    inputs = [inputs[i] for i in kept]
    theirs = np.array([outputs[i].double().numpy() for i in kept])
    with located(f"on {brief(inputs)}"):
        trace = float_forward(model, embed(model, inputs), None, forgetful=True)
    assert trace.logits is not None
    ours = trace.logits.real
    if ours.shape != theirs.shape:
        raise InputError(f"on {brief(inputs[0])} the module and its export differ in shape")
    error, size = np.abs(ours - theirs) * ~trace.undecided[:, None, None], np.abs(theirs).max()
    allowed = ROUNDINGS * torch.finfo(dtype).eps * size
    if not (error <= allowed).all():
        rounded = _in_floats(model, inputs, str(dtype).removeprefix("torch."))
        noise = np.nan_to_num(np.abs(rounded - ours)).max()
        allowed = allowed + ROUNDINGS * noise + 2 * np.nan_to_num(trace.logits.imag, posinf=0)
    for index, row, label in np.argwhere(~(error <= allowed))[:1]:
        raise InputError(
            f"the import does not agree with the module: on {brief(inputs[index])}, logit {label} "
            f"of row {trace.steps[-1].rows[row]} is {ours[index, row, label]:.9g}, but PyTorch "
            f"gives {theirs[index, row, label]:.9g}; does the module keep state, or use chance?"
        )


def _in_floats(model: Model, inputs: list[list[int]], format: str) -> Array:
    """Their distance from the float64 logits shows how much the model amplifies rounding."""
    arithmetic = arithmetic_named(f"numpy:{format}" if format in ("float32", "float64") else format)
    trace = forward(model, embed(model, inputs), arithmetic)
    assert trace.logits is not None
    return np.vectorize(lambda x: float(trace.arithmetic.value(x)))(trace.logits)  # type: ignore[no-any-return]
