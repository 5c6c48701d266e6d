"""A model as a PyTorch module."""

from typing import Any

from exactformer.errors import located
from exactformer.formats.torch.live import import_torch
from exactformer.model.builder.network import Network, as_model
from exactformer.model.model import Model


def to_torch(model: Model | Network) -> Any:
    """An nn.Module with these weights, rounded to float64.

    `module.embed(input)` is a tensor of rows. `module(rows)` gives their logits, in the order of
    `module.labels`, or the last layer's rows if there is no readout. It also takes a batch.
    `module.answer(rows)` is the model's answer on one input.
    """
    with located("to_torch"):
        import_torch()
        from exactformer.formats.torch.modules import Transformer

        return Transformer(as_model(model))
