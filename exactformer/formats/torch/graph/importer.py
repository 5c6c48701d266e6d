"""A module as a graph, which is then checked against the module itself."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from inspect import signature
from typing import Any

import numpy as np
import torch

from exactformer.errors import InputError, brief
from exactformer.formats.torch.graph.agreement import require_agreement, unchanging
from exactformer.formats.torch.graph.exporting import Logits, exports, logits_of
from exactformer.formats.torch.graph.translation import translate
from exactformer.formats.torch.graph.values import Tensors, Writer
from exactformer.model.graph import MAX_LENGTH, MAX_VOCABULARY, Graph, Programs
from exactformer.model.model import Model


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
    with torch.random.fork_rng(devices=[]), unchanging(logits, vocabulary, max_length):
        with _without_nested_tensors(logits):
            logits_of(logits, [vocabulary - 1] * max_length, vocabulary)
        tensors, by_length, types = Tensors(), {}, {torch.float64}
        for length, exported in exports(logits, vocabulary, max_length):
            translate(exported, writer := Writer(length, tensors), vocabulary)
            by_length[length], types = writer.program, types | writer.types
        model = Model.of_graph(Graph("graph", Programs(vocabulary, tensors.stored, by_length)))
        require_agreement(model, logits, max(types, key=lambda dtype: torch.finfo(dtype).eps))
    return model


@contextmanager
def _without_nested_tensors(module: Logits) -> Iterator[None]:
    """With those, an encoder gives padded rows other values in inference than in training."""

    def refuse(encoder: Any, arguments: Any, keywords: Any) -> None:
        given = signature(encoder.forward).bind(*arguments, **keywords).arguments
        if given.get("src_key_padding_mask") is not None and given.get("mask") is None:
            raise ValueError("a padding mask needs an encoder with enable_nested_tensor=False")

    with ExitStack() as hooks:
        for part in module.modules():
            if getattr(part, "use_nested_tensor", False):
                hooks.enter_context(part.register_forward_pre_hook(refuse, with_kwargs=True))
        yield
