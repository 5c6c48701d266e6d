"""Dense encoders with random weights, both in PyTorch and as model files."""

import json
from dataclasses import dataclass

import exactformer as xf

TOKENS = 4


@dataclass(frozen=True)
class Shape:
    layers: int = 2
    width: int = 32
    heads: int = 4
    length: int = 8
    activation: str = "relu"

    def __str__(self):
        name = {"relu": "ReLU", "gelu": "GELU"}[self.activation]
        return f"depth {self.layers}, width {self.width}, length {self.length}, {name}"


def encoder(shape, path):
    """Saves the model. Gives PyTorch's logits in float64 for the last row of each input."""
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    layer = torch.nn.TransformerEncoderLayer(
        shape.width, shape.heads, 4 * shape.width, 0.0, shape.activation, batch_first=True
    )
    module = torch.nn.TransformerEncoder(layer, shape.layers, enable_nested_tensor=False).eval()
    for matrix in (x for x in module.parameters() if x.dim() == 2):
        torch.nn.init.xavier_uniform_(matrix)  # Or all layers are copies of one.
    sizes = (TOKENS, shape.width), (shape.length, shape.width), (shape.width, TOKENS)
    tokens, positions, readout = (torch.randn(size).double() for size in sizes)
    xf.save(xf.from_torch(module), path)
    document = json.loads(path.read_text()) | {
        "embedding": {"tokens": [{"token": i, "vector": x} for i, x in enumerate(tokens.tolist())]},
        "positions": positions.tolist(),
        "readout": {"weight": readout.tolist(), "labels": list(range(TOKENS)), "ties": "first"},
    }
    path.write_text(json.dumps(document))
    module.double()

    @torch.inference_mode()
    def logits(inputs):
        batches = torch.as_tensor(inputs).split(256)
        return torch.cat([module(tokens[x] + positions)[:, -1] @ readout for x in batches])

    return logits
