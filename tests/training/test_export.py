"""The trainer, and that an exported model is the network that was trained."""

from dataclasses import replace

import numpy as np
import pytest

from exactformer.training.encoder_decoder import EncoderDecoder
from exactformer.training.lookups import FunctionEvaluation
from exactformer.training.sparse import Sparse

pytest.importorskip("torch")

import torch

import exactformer as xf
from exactformer.proofs.function_evaluation import proof
from exactformer.training.ensemble import Ensemble
from exactformer.training.export import to_model
from exactformer.training.fit import fit
from exactformer.training.numeric import outputs_of
from exactformer.training.presentations import Presentation
from exactformer.training.probes import Prefix
from exactformer.training.regression import Regression
from exactformer.training.task import Shape, held_out

SHAPE = Shape(width=6, layers=2, heads=2, head_size=3, hidden=5, positions=True)


def silently(done, total):
    pass


def trained(task, shape=SHAPE, seeds=(0, 1)):
    ensemble = Ensemble(task, shape, seeds)
    fit(ensemble, 3, 0.1, silently)  # Enough to move every bias off zero.
    return ensemble


def in_float64(ensemble, inputs):
    """The second seed's outputs."""
    ensemble.weights = {name: weight.double() for name, weight in ensemble.weights.items()}
    return ensemble(torch.from_numpy(np.stack([inputs, inputs])))[1].numpy()


def regression_task(classes):
    return Regression().task({"scheme": "B", "classes": classes, "dimension": 2})


@pytest.mark.parametrize("case", [1, 3, 5])
@pytest.mark.parametrize("positions", [True, False])
def test_an_exported_lookup_has_the_logits_of_pytorch(case, positions, tmp_path):
    task = Presentation(proof, case, 3).task
    ensemble = trained(task, replace(SHAPE, positions=positions))
    xf.save(to_model(ensemble, 1), tmp_path / "model.json")
    model, (inputs, _) = xf.load(tmp_path / "model.json"), held_out(task, 2)
    for indices, expected in zip(inputs, in_float64(ensemble, inputs), strict=True):
        run = xf.run(model, [task.vocabulary[i] for i in indices], arithmetic="float64")
        logits = [float(x.fraction()) for x in run.logits[-1]]
        assert logits == pytest.approx(expected[0], abs=1e-11)


@pytest.mark.parametrize("classes", [0, 5])
@pytest.mark.parametrize("prefix", [0, 3])
def test_an_exported_encoder_has_the_outputs_of_pytorch(classes, prefix):
    task = regression_task(classes)
    ensemble, (inputs, _) = trained(task), held_out(task, 5)
    if prefix:
        ensemble.add_prefixes(prefix)
    found = outputs_of(to_model(ensemble, 1), task, inputs)
    assert found == pytest.approx(in_float64(ensemble, inputs), abs=1e-11)


def test_training_is_repeatable_and_seeds_differ():
    one, other = (trained(regression_task(0)).weights for _ in range(2))
    assert all(torch.equal(one[name], other[name]) for name in one)
    assert not any(torch.equal(*weight) for weight in one.values())


def test_training_leaves_subnormals_switched_on():
    trained(regression_task(0))
    assert (np.array([2.0**-1022]) / 4).view(np.int64)[0] == 2**50


def test_tuning_a_prefix_changes_no_other_weight():
    settings = {"target": "kink", "hidden": 4, "width": 4, "steps": 5}
    frozen, tuned = (Prefix().train({**settings, "prefix": n}, [0], silently) for n in (0, 2))
    assert tuned.weights.keys() - frozen.weights.keys() == {"0.prefix"}
    assert all(torch.equal(x, tuned.weights[name]) for name, x in frozen.weights.items())


def test_an_exported_pattern_is_the_mask_that_was_trained_with():
    settings = {"pattern": "hub", "n": 5, "tokens": 2, "layers": 2, "width": 4}
    task = Sparse().task(settings)
    ensemble, (inputs, _) = trained(task, Sparse().shape(settings)), held_out(task, 1)
    run = xf.run(to_model(ensemble, 1), inputs[0], arithmetic="float64")
    logits = [[float(x) for x in row] for row in run.logits]
    assert logits == pytest.approx(in_float64(ensemble, inputs)[0], abs=1e-11)
    assert run[0].attends(0) <= {0, 4}


def as_pytorchs_own(weights, size, heads, layers, hidden):
    """An nn.Transformer with the second seed's weights."""
    module = torch.nn.Transformer(
        size, heads, layers, layers, hidden, 0.0, "gelu", batch_first=True, dtype=torch.float64
    )
    own, state = {name: weight[1].squeeze() for name, weight in weights.items()}, {}

    def norm(theirs, ours):
        state.update(
            {f"{theirs}.weight": own[f"{ours}.gain"], f"{theirs}.bias": own[f"{ours}.shift"]}
        )

    def linear(theirs, *ours):
        state[f"{theirs}weight"] = torch.cat([own[name].T for name in ours])
        state[f"{theirs}bias"] = torch.cat([own.get(f"{x}.bias", torch.zeros(size)) for x in ours])

    attention = {"self": "self_attn", "cross": "multihead_attn"}
    for stack, kinds in ("encoder", ["self"]), ("decoder", ["self", "cross"]):
        norm(f"{stack}.norm", stack)
        for layer in range(layers):
            theirs, ours = f"{stack}.layers.{layer}", f"{stack}.{layer}"
            for kind in kinds:
                parts = (f"{ours}.{kind}.{x}" for x in ("query", "key", "value"))
                linear(f"{theirs}.{attention[kind]}.in_proj_", *parts)
                linear(f"{theirs}.{attention[kind]}.out_proj.", f"{ours}.{kind}.output")
            linear(f"{theirs}.linear1.", f"{ours}.feedforward.hidden")
            linear(f"{theirs}.linear2.", f"{ours}.feedforward.unhidden")
            for number, kind in enumerate([*kinds, "feedforward"], 1):
                norm(f"{theirs}.norm{number}", f"{ours}.{kind}")
    module.load_state_dict(state)
    return module


@pytest.mark.parametrize("classes", [0, 5])
def test_the_encoder_decoder_is_pytorchs_own_and_so_is_its_model(classes, tmp_path):
    sizes = {"dimension": 4, "heads": 2, "layers": 2, "hidden": 3}
    settings = {"scheme": "B", "classes": classes, "steps": 3, **sizes}
    ensemble = EncoderDecoder().train(settings, [0, 1], silently)
    xf.save(ensemble.to_model(1), tmp_path / "model.json")
    inputs, _ = held_out(ensemble.task, 5)
    ours, weights = in_float64(ensemble, inputs), ensemble.weights
    module = as_pytorchs_own(weights, *sizes.values())
    source, target = (torch.from_numpy(inputs) + weights["positions"][1]).chunk(2, dim=-1)
    theirs = module(source, target[:, 1:], tgt_mask=torch.ones(3, 3).triu(1).bool()).detach()
    theirs = theirs @ weights["readout"][1] + weights["readout.bias"][1] if classes else theirs
    assert ours == pytest.approx(theirs.numpy(), abs=1e-9)
    exported = outputs_of(xf.load(tmp_path / "model.json"), ensemble.task, inputs)
    assert exported == pytest.approx(theirs.numpy(), abs=1e-9)
    matrices = sum(x.numel() for x in module.parameters() if x.ndim == 2)
    assert ensemble.shape.weights == matrices


def test_the_decoder_is_given_only_the_earlier_answers():
    task = EncoderDecoder().task({"scheme": "B", "classes": 0, "dimension": 2})
    inputs, targets = held_out(task, 3)
    assert np.array_equal(inputs[:, 2:, 2:], targets[:, :2])
    assert not inputs[:, :2, 2:].any()


@pytest.mark.parametrize("case", [1, 3, 5])
def test_circles_stay_the_hand_built_ones_and_hardmax_keeps_the_weights(case):
    experiment = FunctionEvaluation(proof)
    given = {"case": [case], "steps": [3], "embedding": ["circle"], "scoring": ["hardmax"]}
    (settings,), seeds = experiment.plan(given, whole=False)
    model = experiment.export(settings, ensemble := experiment.train(settings, seeds, silently), 0)
    presentation = Presentation(proof, case, 3)
    tokens = presentation.statement.table.tokens({0: 2, 1: 0, 2: 1}, 1)
    built, ours = (
        np.array([[float(x) for x in row] for row in xf.run(each, tokens).input.rows])
        for each in (presentation.hand_built.models[0], model)
    )
    assert ours == pytest.approx(np.pad(built, [(0, 0), (0, 8 - built.shape[1])]), abs=1e-7)
    assert model.only_hardmax
    assert experiment.train({**settings, "scoring": "softmax"}, seeds, silently) is ensemble
    assert experiment.train({**settings, "steps": 4}, seeds, silently) is not ensemble
