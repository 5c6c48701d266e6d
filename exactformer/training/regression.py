"""Regression against quantised classification, after Nath et al. (arXiv 2402.15478)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactformer.arithmetic.base import Indices
from exactformer.claims.parameters import Integer
from exactformer.errors import InputError
from exactformer.formats.tensors import Floats
from exactformer.model.model import Model
from exactformer.report.plots import Drawing
from exactformer.training import plots
from exactformer.training.experiment import Choice, Measures, Settings, Trained, steps
from exactformer.training.numeric import ESTIMATED, HELD_OUT, Numeric, errors, outputs_of
from exactformer.training.task import Examples, Shape, Task, held_out
from exactformer.verdicts.plan import Progress

KS = (1, 2, 3, 4)
AXES = {"layers": (1, 2, 4, 8), "heads": (1, 2, 4, 8), "width": (8, 16, 32, 64)}


def scheme_a(x1: Floats) -> tuple[list[Floats], list[Floats]]:
    x2 = np.cbrt(x1)
    return [x1, x2], [x1 + x2]


def scheme_b(x1: Floats) -> tuple[list[Floats], list[Floats]]:
    x2 = np.cbrt(x1)
    x3 = 2 * np.log(x1 + 2) + x2 / 10
    x4 = np.exp(x2) + x3
    y1 = (x1 + x2 + x3 + x4) / 5
    y2 = (x1 * y1 + np.exp(x2) + x3 + np.log(x4)) / 5
    y3 = (x1 + y1 + y2 + x2**2 + x3 * x4) / 5
    return [x1, x2, x3, x4], [y1, y2, y3]


Scheme: TypeAlias = Callable[[Floats], tuple[list[Floats], list[Floats]]]
"""From X₁ to the input tokens and the output tokens."""
SCHEMES: Mapping[str, Scheme] = {"A": scheme_a, "B": scheme_b}


def quantise(targets: Floats, classes: int) -> Indices:
    """The nearest of the centroids γ·(1, …, 1), with γ evenly spaced from −1 to 1."""
    nearest = np.rint((targets.mean(axis=-1) + 1) * (classes - 1) / 2)
    return np.asarray(nearest.clip(0, classes - 1), dtype=np.intp)


def better_vectors(outputs: Floats, targets: Floats) -> Indices:
    """For each output token, how many of all the true tokens are nearer to it than its own."""
    outputs, targets = (x.reshape(-1, x.shape[-1]) for x in (outputs, targets))
    squares, better = np.square(targets).sum(axis=1), []
    for own in np.array_split(np.arange(len(outputs)), 1 + len(outputs) // 100):
        distances = squares - 2 * outputs[own] @ targets.T  # Squared, and less the output's square.
        better.append((distances < distances[np.arange(len(own)), own, None]).sum(axis=1))
    return np.concatenate(better)


def better_labels(logits: NDArray[Any], labels: Indices) -> Indices:
    """For each output token, how many labels have a larger logit than its own."""
    return np.ravel((logits > np.take_along_axis(logits, labels[..., None], axis=-1)).sum(axis=-1))


def blind_logits(labels: Indices, classes: int) -> Indices:
    """Each row's labels, ranked by their frequency. A tie would count as right for both labels."""
    return np.asarray(np.eye(classes)[labels].sum(axis=0).argsort().argsort())


def failure_rates(better: Indices, name: str) -> Measures:
    return {f"{name}_at_{k}": float((better >= k).mean()) for k in KS}


def task_of(scheme: Scheme, dimension: int, classes: int, *, forced: bool = False) -> Task:
    """If `forced`, the second half of a row that answers is the true answer of the row before."""
    if classes == 1:
        raise InputError("classes=1 is not allowed; it must be at least 2, or 0 for regression")
    length, answers = map(len, scheme(np.zeros(1)))

    def sample(generator: np.random.Generator, count: int) -> Examples:
        x1 = generator.uniform(-1, 1, (count, dimension))
        inputs, targets = (np.stack(tokens, axis=1) for tokens in scheme(x1))
        if forced:
            earlier = np.pad(targets[:, :-1], [(0, 0), (length - answers + 1, 0), (0, 0)])
            inputs = np.concatenate([inputs, earlier], axis=-1)
        return inputs, quantise(targets, classes) if classes else targets

    return Task(sample=sample, length=length, answers=answers, dimension=dimension, labels=classes)


class Regression(Numeric):
    parameters: ClassVar = {
        "scheme": Choice(list(SCHEMES)),
        "classes": Integer(default=0, min=0, max=100),
        "dimension": Integer(default=4, min=1, max=256),
        "layers": Integer(default=2, min=1, max=16),
        "heads": Integer(default=2, min=1, max=64),
        "width": Integer(default=16, min=2, max=512),
        "steps": steps(600),
    }
    sweeps: ClassVar = [
        {"scheme": list(SCHEMES), "classes": (0, 5), name: values} for name, values in AXES.items()
    ]
    summary: ClassVar = ["failure_at_1", "blind_at_1", "failure_at_2", "blind_at_2", "error"]
    note = (
        f"Failure rates at k, and root mean squared errors, are {ESTIMATED}. The blind predictor "
        "ignores its input. classes = 0 is regression, whose rates are on another scale."
    )

    def task(self, settings: Settings) -> Task:
        return task_of(SCHEMES[settings["scheme"]], settings["dimension"], settings["classes"])

    def shape(self, settings: Settings) -> Shape:
        width, heads = settings["width"], settings["heads"]
        if width % heads:
            raise InputError(f"the width, {width}, must be a multiple of the heads, {heads}")
        return Shape(
            width=width,
            layers=settings["layers"],
            heads=heads,
            head_size=width // heads,
            hidden=width,
            positions=True,
        )

    def rate(self, settings: Settings) -> float:
        return float(min(0.03, 0.4 / settings["width"]) * settings["layers"] ** -0.5)

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        task = self.task(settings)
        inputs, targets = held_out(task, HELD_OUT)
        outputs = outputs_of(model, task, inputs)
        better: Any = better_labels if task.labels else better_vectors
        blind = blind_logits(targets, task.labels) if task.labels else targets.mean(axis=0)
        return {
            **failure_rates(better(outputs, targets), "failure"),
            **failure_rates(better(np.broadcast_to(blind, outputs.shape), targets), "blind"),
            **({"error": None, "blind_error": None} if task.labels else errors(outputs, targets)),
        }

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        rows = [
            {**x, "k": k, "failure_rate": x[f"failure_at_{k}"], "blind": x[f"blind_at_{k}"]}
            for x in (each.row for each in results)
            for k in KS
        ]

        def against(axis: str) -> Drawing:
            lines = plots.grouped(rows, [other for other in AXES if other != axis])
            curves = plots.Curves(
                x=axis, y="failure_rate", baseline="blind", across="k", log_above=1 / HELD_OUT
            )
            longest = max(lines.values(), key=len)
            return partial(curves.draw, rows=longest, settings=list(self.parameters))

        return {axis: against(axis) for axis in AXES}
