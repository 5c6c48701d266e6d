"""The labels of two models compiled by Tracr, on all inputs of their full length."""

import json
from itertools import product
from pathlib import Path

import numpy as np

from exactformer.arithmetic.rigorous import EXACT
from exactformer.engine.fast.labels import labels_of
from exactformer.engine.inputs import embed
from exactformer.formats.tracr.saved import load_tracr
from tests.benchmarks.measure import timed, within

DATA = Path(__file__).parents[3] / "shared" / "data" / "tracr"


def pruned_layers(arrays, config):
    """For each layer its live heads, and its live hidden units."""
    size = config["key_size"]
    for layer in range(config["num_layers"]):
        q, k, v, o, up, down = (
            [arrays[f"transformer/layer_{layer}/{name}/{leaf}"].astype(float) for leaf in "wb"]
            for name in (
                *("attn/query", "attn/key", "attn/value", "attn/linear"),
                *("mlp/linear_1", "mlp/linear_2"),
            )
        )
        assert not any(bias.any() for _, bias in (q, k, v, o, up, down))
        heads = []
        for own in np.arange(config["num_heads"] * size).reshape(-1, size):
            scored = own[q[0][:, own].any(axis=0) & k[0][:, own].any(axis=0)]
            if (used := own[o[0][own].any(axis=1)]).size:
                heads.append(
                    (q[0][:, scored] / size**0.5, k[0][:, scored], v[0][:, used], o[0][used])
                )
        units = down[0].any(axis=1)
        yield heads, up[0][:, units], down[0][units]


def in_numpy(x, layers, outputs):
    for heads, up, down in layers:
        update = 0
        for q, k, v, o in heads:
            scores = (x @ q) @ (x @ k).mT
            weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
            update += weights / weights.sum(axis=-1, keepdims=True) @ (x @ v) @ o
        x = x + update if heads else x
        x = x + np.maximum(x @ up, 0) @ down if up.size else x
    return x[:, 1:, outputs].argmax(axis=-1)


def row(name, length):
    files = DATA / f"{name}.npz", DATA / f"{name}.json"
    model, arrays, about = load_tracr(*files), np.load(files[0]), json.loads(files[1].read_bytes())
    assert not about["config"]["causal"]
    inputs = list(product([x for x in model.embedding.tokens if x != model.bos], repeat=length))
    batch = embed(model, inputs)
    ours, labels = timed(lambda: labels_of(model, batch, EXACT), 30)

    ids = np.array([list(map(about["input_tokens_by_id"].index, [model.bos, *x])) for x in inputs])
    tokens, places = (arrays[f"{x}_embed/embeddings"].astype(float) for x in ("token", "pos"))
    layers, outputs = (
        list(pruned_layers(arrays, about["config"])),
        about["output"]["residual_indices"],
    )
    floats, expected = timed(lambda: in_numpy(tokens[ids] + places, layers, outputs), 30)
    assert np.array_equal(labels.chosen[:, 1:], expected)
    work = f"Labels of Tracr's `{name}`: {len(inputs)} inputs"
    return within(work, "Batched NumPy float64, dead units pruned", ours, floats, 5)


def rows():
    if DATA.is_dir():
        yield from (row("reverse_n5", 5), row("shuffle_dyck2_n4", 4))
    else:
        yield "| Tracr's models are absent: they belong in ../shared/data/tracr |"
