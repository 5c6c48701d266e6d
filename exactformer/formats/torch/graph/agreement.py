"""An import tests itself. An export sees only PyTorch's operators, and a rule may be wrong."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch

from exactformer.arithmetic.base import Array
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.fast.float_filter import float_forward
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import InputError, brief, located
from exactformer.formats.torch.graph.exporting import Logits, logits_of
from exactformer.model.graph import Programs
from exactformer.model.model import Model

INPUTS = 4
ALL_LENGTHS_UP_TO = 40
FURTHER_LENGTHS = 4
SPECIAL_TOKENS = 64
ROUNDINGS = 64
"""PyTorch's logits may be off by so many of its roundings, or so many times what ours are."""
BANNED = 100
"""A logit so many times the size of its row's top one is no measure for the others."""


@contextmanager
def unchanging(module: Logits, vocabulary: int, longest: int) -> Iterator[None]:
    """The module must answer after the import as it did before. Its buffers are put back."""
    saved = [(buffer, buffer.clone()) for buffer in module.buffers()]
    generator, before = np.random.default_rng(0), []
    try:
        for length in sorted({min(2, longest), (longest + 1) // 2, longest}):
            tokens = generator.integers(vocabulary, size=length).tolist()
            with suppress(InputError):
                before.append((tokens, logits_of(module, tokens, vocabulary).clone()))
        yield
        for tokens, logits in before:
            if not torch.equal(
                logits.nan_to_num(), logits_of(module, tokens, vocabulary).nan_to_num()
            ):
                raise InputError(
                    f"on {brief(tokens)} it gives other logits when it is called again; "
                    "does the module keep state, or use chance?"
                )
    finally:
        with torch.inference_mode():
            for buffer, values in saved:
                if buffer.layout == torch.strided and not torch.equal(buffer, values):
                    buffer.copy_(values)


def require_agreement(model: Model, module: Logits, dtype: Any) -> None:
    """`dtype` is the narrowest float type in which the module computes."""
    assert model.graph is not None
    for inputs in _seeded_inputs(model.graph.programs):
        outputs = [logits_of(module, x, model.graph.programs.vocabulary) for x in inputs]
        # Where the module gives NaN, as on nothing but padding, there is nothing to agree with.
        if kept := [i for i, logits in enumerate(outputs) if logits.isfinite().all()]:
            theirs = np.array([outputs[i].double().numpy() for i in kept])
            _compare(model, [inputs[i] for i in kept], theirs, dtype)
        elif len(inputs[0]) > 2:
            raise InputError(f"on {brief(inputs[0])} its logits are not finite")


def _seeded_inputs(programs: Programs) -> Iterator[list[list[int]]]:
    generator, lengths = np.random.default_rng(0), sorted(programs.by_length)
    longer = generator.permutation(lengths[ALL_LENGTHS_UP_TO:])[:FURTHER_LENGTHS].tolist()
    for length in sorted({*lengths[:ALL_LENGTHS_UP_TO], *longer, lengths[-1]}):
        count = INPUTS if length in lengths[:ALL_LENGTHS_UP_TO] else 2
        yield generator.integers(programs.vocabulary, size=(count, length)).tolist()
    # A token that the module singles out, such as its padding, is most likely one of its scalars.
    scalars = [
        int(x.values.item()) for x in programs.tensors if x.is_integer and x.values.size == 1
    ]
    tokens = [x for x in scalars if 0 <= x < programs.vocabulary]
    tokens = list(dict.fromkeys([*tokens, *range(programs.vocabulary)]))[:SPECIAL_TOKENS]
    inputs = generator.integers(programs.vocabulary, size=(2, len(tokens), lengths[:3][-1]))
    inputs[0, :, 0] = inputs[1, :, -1] = tokens
    yield inputs.reshape(2 * len(tokens), -1).tolist()


def _compare(model: Model, inputs: list[list[int]], theirs: Array, dtype: Any) -> None:
    with located(f"on {brief(inputs)}"):
        trace = float_forward(model, embed(model, inputs), None, forgetful=True)
    assert trace.logits is not None
    ours, radii, is_close = trace.logits.real, trace.logits.imag, trace.undecided
    if ours.shape != theirs.shape:
        raise InputError(f"on {brief(inputs[0])} the module and its export differ in shape")
    if is_close.any():
        ours = np.where(is_close[:, None, None], _in_floats(model, inputs, "float64"), ours)
    is_usual = np.abs(theirs) <= BANNED * (1 + np.abs(theirs.max(axis=-1, keepdims=True)))

    def tolerated(sizes: Array) -> Array:
        return np.asarray(ROUNDINGS * np.maximum(sizes, sizes[is_usual].max()))

    allowed, error = tolerated(torch.finfo(dtype).eps * np.abs(theirs)), np.abs(ours - theirs)
    if not (error <= allowed).all():  # The model may amplify its roundings.
        rounded = _in_floats(model, inputs, str(dtype).removeprefix("torch."))
        allowed += tolerated(np.nan_to_num(np.abs(rounded - ours)))
        allowed += 2 * np.nan_to_num(radii, posinf=0) * ~is_close[:, None, None]
    is_wrong = ~(error <= allowed)
    # A comparison that is nearly a tie may go either way, but not on most inputs.
    if 2 * (is_wrong.any(axis=(1, 2)) & is_close).sum() <= len(inputs):
        is_wrong[is_close] = False
    for index, row, label in np.argwhere(is_wrong)[:1]:
        raise InputError(
            f"the import does not agree with the module: on {brief(inputs[index])}, logit {label} "
            f"of row {trace.steps[-1].rows[row]} is {ours[index, row, label]:.9g}, but PyTorch "
            f"gives {theirs[index, row, label]:.9g}"
        )


def _in_floats(model: Model, inputs: list[list[int]], format: str) -> Array:
    arithmetic = arithmetic_named(f"numpy:{format}" if format in ("float32", "float64") else format)
    trace = forward(model, embed(model, inputs), arithmetic)
    assert trace.logits is not None
    return np.asarray(np.vectorize(lambda x: float(trace.arithmetic.value(x)))(trace.logits))
