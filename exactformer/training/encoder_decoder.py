"""Regression against classification in the architecture of Nath et al. (arXiv 2402.15478)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from exactformer.claims.parameters import Integer
from exactformer.errors import InputError
from exactformer.formats.tensors import Floats
from exactformer.model.model import Model
from exactformer.report.plots import Drawing
from exactformer.training.ensemble import Ensemble
from exactformer.training.experiment import Choice, Measures, Settings, Trained, steps
from exactformer.training.fit import fit
from exactformer.training.numeric import Numeric, errors, outputs_of
from exactformer.training.plots import Curves
from exactformer.training.post_norm import PostNorm, PostNormShape
from exactformer.training.regression import (
    SCHEMES,
    better_labels,
    better_vectors,
    blind_logits,
    task_of,
)
from exactformer.training.task import Shape, Task, held_out
from exactformer.verdicts.plan import Progress

POOLS = (100, 1_000, 10_000)


def failure_in_pools(outputs: Floats, targets: Floats, pool: int) -> float:
    """The rate at 1, if a token's rivals are only those of its own pool of so many tokens."""
    pools = (
        x.reshape(-1, x.shape[-1])[: POOLS[-1]].reshape(-1, pool, x.shape[-1])
        for x in (outputs, targets)
    )
    return float((np.concatenate(list(map(better_vectors, *pools))) > 0).mean())


def norm_floor(targets: Floats) -> float:
    """The least RMS error of outputs that lie in one hyperplane, as those of a layer norm do."""
    tokens = targets.reshape(-1, targets.shape[-1])
    least = np.linalg.svd(tokens - tokens.mean(axis=0), compute_uv=False)[-1]
    return float(least / np.sqrt(tokens.size))


class EncoderDecoder(Numeric):
    parameters: ClassVar = {
        "scheme": Choice(["B", "A"]),
        "classes": Integer(default=0, min=0, max=100),
        "dimension": Integer(default=4, min=2, max=256),
        "layers": Integer(default=2, min=1, max=15),
        "heads": Integer(default=2, min=1, max=64),
        "hidden": Integer(default=32, min=1, max=1024),
        "steps": steps(800),
    }
    sweeps: ClassVar = [{"classes": (0, 5), "dimension": (4, 16), "layers": (1, 4, 15)}]
    summary: ClassVar = [
        *(f"failure_of_{pool}" for pool in POOLS),
        f"blind_of_{POOLS[-1]}",
        "error",
    ]
    note = (
        "Failure rates at 1, and root mean squared errors, are estimated on "
        f"{POOLS[-1]:,} held-out output tokens, by the engine in this machine's float64. A "
        "vector's rivals are those in its pool of so many tokens, and a label's are the other "
        "labels. classes = 0 is regression. The blind predictor ignores its input. No output of "
        "a layer norm has an error below the norm floor."
    )

    def task(self, settings: Settings) -> Task:
        scheme = SCHEMES[settings["scheme"]]
        return task_of(scheme, settings["dimension"], settings["classes"], forced=True)

    def shape(self, settings: Settings) -> Shape:
        size, heads = settings["dimension"], settings["heads"]
        if size % heads:
            raise InputError(f"the dimension, {size}, must be a multiple of the heads, {heads}")
        return PostNormShape(
            width=2 * size,
            layers=settings["layers"],
            heads=heads,
            head_size=size // heads,
            hidden=settings["hidden"],
            positions=True,
        )

    def rate(self, settings: Settings) -> float:
        return float(0.08 * (settings["dimension"] * settings["layers"]) ** -0.5)

    def train(self, settings: Settings, seeds: Sequence[int], progress: Progress) -> Ensemble:
        ensemble = PostNorm(self.task(settings), self.shape(settings), seeds)
        fit(ensemble, settings["steps"], self.rate(settings), progress)
        return ensemble

    def export(self, settings: Settings, ensemble: Ensemble, member: int) -> Model:
        assert isinstance(ensemble, PostNorm)
        return ensemble.to_model(member)

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        task = self.task(settings)
        inputs, targets = held_out(task, -(-POOLS[-1] // task.answers))
        outputs = outputs_of(model, task, inputs)
        blind = blind_logits(targets, task.labels) if task.labels else targets.mean(axis=0)

        def failure(guesses: Floats, pool: int) -> float:
            if task.labels:
                return float((better_labels(guesses, targets) > 0).mean())
            return failure_in_pools(guesses, targets, pool)

        predictors = {"failure": outputs, "blind": np.broadcast_to(blind, outputs.shape)}
        rates = {f"{name}_of_{q}": failure(x, q) for name, x in predictors.items() for q in POOLS}
        if task.labels:
            return {**rates, **dict.fromkeys(["error", "blind_error", "norm_floor"])}
        return {**rates, **errors(outputs, targets), "norm_floor": norm_floor(targets)}

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        rows = [
            {**x, "pool": q, "failure_rate": x[f"failure_of_{q}"], "blind": x[f"blind_of_{q}"]}
            for x in (each.row for each in results)
            for q in POOLS
        ]
        curves = Curves(
            x="layers", y="failure_rate", baseline="blind", across="pool", down="dimension"
        )
        return {"failure": partial(curves.draw, rows=rows, settings=list(self.parameters))}
