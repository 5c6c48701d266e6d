"""Exported models in PyTorch, against the answers that they are built to give."""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import exactformer as xf
from exactformer.claims.proof import instantiate
from exactformer.formats.model_file.reader import FORMAT, model_from_json
from exactformer.formats.torch.exporter import to_torch
from exactformer.formats.torch.importer import from_torch
from exactformer.formats.tracr.saved import load_tracr
from exactformer.model.layers import HARDMAXES, FeedForward
from exactformer.proofs.function_evaluation import proof

torch = pytest.importorskip("torch")

BOUND = 1e-11  # Some hundred roundings of 2^-53, on numbers below 100.


def test_an_exported_construction_evaluates_every_function():
    instance = instantiate(proof["case-3"], {"n": 3})
    module, table = to_torch(instance.models[0]), instance.statement.table
    at = instance.models[0].readout.at
    for values, t in product(product(range(3), repeat=3), range(3)):
        logits = module(module.embed(table.tokens(dict(enumerate(values)), t, [2, 0, 1])))
        assert module.labels[logits[at].argmax()] == values[t]


def test_an_exported_tracr_model_sorts_a_batch(shared):
    files = [str(shared / f"data/tracr/sort_n4.{suffix}") for suffix in ("npz", "json")]
    module, inputs = to_torch(load_tracr(*files)), list(product([1, 2, 3, 4], repeat=3))
    chosen = module(torch.stack([module.embed(tokens) for tokens in inputs])).argmax(-1).tolist()
    assert [[module.labels[i] for i in row] for row in chosen] == list(map(sorted, inputs))


@pytest.mark.parametrize("norm_first", [False, True])
def test_a_round_trip_computes_what_pytorch_did(norm_first):
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(6, 3, 5, activation="gelu", norm_first=norm_first)
    for parameter in layer.double().eval().parameters():
        torch.nn.init.normal_(parameter, std=0.7)
    x = torch.randn(4, 6, dtype=torch.float64)
    assert (to_torch(from_torch(layer))(x) - layer(x)).abs().max() < BOUND


def random_model(generator, attention=(), feedforward=()):
    def affine(inputs, outputs):
        weight, bias = (generator.integers(-1, 2, x).tolist() for x in ((inputs, outputs), outputs))
        return {"weight": weight, "bias": bias}

    heads = [{name: affine(3, 3) for name in ("query", "key", "value", "output")} for _ in "ab"]
    first = {"type": "attention", "scoring": "softmax", "heads": heads, **dict(attention)}
    second = {"type": "feedforward", "hidden": affine(3, 2), "output": affine(2, 3)}
    family = {"type": "family", "count": 2, "steps": [[1, -1]], "first": second | {"name": "many"}}
    layers = [first, second | dict(feedforward), family]
    return model_from_json({"format": FORMAT, "layers": layers})


def assert_agrees(model, generator):
    rows = generator.integers(-1, 2, (4, 3)).tolist()
    rows[1], rows[3] = rows[0], [0, 0, 0]  # A tie, and a vector that no norm can scale.
    module, exact = to_torch(model), xf.run(model, rows).output.rows
    for ours, theirs in zip(exact, module(module.embed(rows)).tolist(), strict=True):
        for x, y in zip(ours, theirs, strict=True):
            assert -Fraction(BOUND) < x - Fraction(y) < Fraction(BOUND)


@pytest.mark.parametrize("scoring", [*HARDMAXES, "softmax", "sparsemax"])
@pytest.mark.parametrize(
    "pattern",
    [
        "full",
        "strictly-causal",
        {"window": {"before": 1, "after": 0}},
        {"neighbors": [[1, 3], [], [0, 1, 2], [3]]},
    ],
)
def test_each_scoring_and_pattern_agrees_with_the_exact_run(scoring, pattern):
    generator = np.random.default_rng(0)
    for _ in range(4):
        assert_agrees(random_model(generator, {"scoring": scoring, "pattern": pattern}), generator)


@pytest.mark.parametrize(
    ("attention", "feedforward"),
    [
        ({"rotary": ["1/3"], "scale": "1/sqrt(3)"}, {"activation": "tanh"}),
        ({"norm": {"kind": "rms", "epsilon": 0}}, {"activation": "gelu-tanh", "residual": False}),
        ({"residual": False}, {"norm": {"kind": "layer", "epsilon": 1, "columns": [2, 0]}}),
        ({"norm": {"kind": "rms", "epsilon": 1, "columns": [2, 0], "gain": [2, 3]}}, {}),
    ],
)
def test_each_feature_agrees_with_the_exact_run(attention, feedforward):
    generator = np.random.default_rng(1)
    assert_agrees(random_model(generator, attention, feedforward), generator)


def test_what_cannot_be_carried_over_is_refused():
    @dataclass(frozen=True, eq=False)
    class Gated(FeedForward):
        leak: int = 0

    model = random_model(np.random.default_rng(0))
    attention, feedforward, family = model.layers
    gated = Gated("gated", feedforward.hidden, feedforward.output, leak=1)
    for layer, cause in [
        (gated, "layer 'gated': the gated cannot be carried over"),
        (replace(family, count=10**9), "1000000000 layers"),
        (replace(attention, scale=xf.Real("2^2000")), "too large for float64"),
    ]:
        with pytest.raises(xf.InputError, match=cause):
            to_torch(replace(model, layers=(layer,)))
