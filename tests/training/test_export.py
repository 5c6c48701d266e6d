"""The trainer, and that an exported model is the network that was trained."""

from dataclasses import replace

import numpy as np
import pytest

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
