"""Two probes of what universality theorems promise: a head of low rank, and a tuned prefix."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from exactformer.claims.parameters import Integer
from exactformer.formats.tensors import Floats
from exactformer.model.model import Model
from exactformer.report.plots import Drawing
from exactformer.training.ensemble import Ensemble
from exactformer.training.experiment import Choice, Measures, Settings, Trained, steps
from exactformer.training.fit import fit
from exactformer.training.numeric import ESTIMATED, Numeric, held_out_errors
from exactformer.training.plots import Curves
from exactformer.training.task import Examples, Shape, Task
from exactformer.verdicts.plan import Progress

ROWS = 3
PREFIX_RATE = 0.3

CIRCLE_TARGETS: Mapping[str, Callable[[Floats, Floats], list[Floats]]] = {
    "smooth": lambda x, y: [x * x - y * y, 2 * x * y],
    "kink": lambda x, y: [abs(x), y],
    "step": lambda x, y: [np.sign(x), np.sign(y)],
}


class Probe(Numeric):
    curves: ClassVar[Curves]
    summary: ClassVar = ["error", "blind_error"]
    note = f"Root mean squared errors are {ESTIMATED}. The blind predictor ignores its input."

    def shape(self, settings: Settings) -> Shape:
        return Shape(
            width=settings["width"],
            layers=1,
            heads=1,
            head_size=min(settings.get("rank", settings["width"]), settings["width"]),
            hidden=settings["hidden"],
            positions=False,
        )

    def rate(self, settings: Settings) -> float:
        return float(min(0.03, 0.4 / settings["width"]))

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        return held_out_errors(model, self.task(settings))

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        rows = [each.row for each in results]
        return {"error": partial(self.curves.draw, rows=rows, settings=list(self.parameters))}


class LowRank(Probe):
    """In each coordinate, a row answers with the mean of its own sign and the sign of the sum."""

    parameters: ClassVar = {
        "dimension": Integer(default=4, min=1, max=256),
        "rank": Integer(default=4, min=1, max=512),
        "hidden": Integer(default=128, min=0, max=1024),
        "width": Integer(default=16, min=2, max=512),
        "steps": steps(2000),
    }
    sweeps: ClassVar = [{"dimension": (2, 4, 8), "rank": (4, 16), "hidden": (16, 64, 256)}]
    curves = Curves(x="hidden", y="error", baseline="blind_error", across="dimension")

    def task(self, settings: Settings) -> Task:
        def sample(generator: np.random.Generator, count: int) -> Examples:
            x = generator.uniform(-1, 1, (count, ROWS, settings["dimension"]))
            return x, (np.sign(x) + np.sign(x.sum(axis=1, keepdims=True))) / 2

        return Task(sample=sample, length=ROWS, answers=ROWS, dimension=settings["dimension"])


class Prefix(Probe):
    """Rows are points on a circle. The model learns their mean, and is then frozen."""

    parameters: ClassVar = {
        "target": Choice(list(CIRCLE_TARGETS)),
        "prefix": Integer(default=16, min=0, max=256),
        "hidden": Integer(default=16, min=0, max=1024),
        "width": Integer(default=16, min=4, max=512),
        "steps": steps(1500),
    }
    sweeps: ClassVar = [{"target": list(CIRCLE_TARGETS), "prefix": (0, 1, 4, 16, 64)}]
    curves = Curves(x="prefix", y="error", baseline="blind_error", across="target")

    def task(self, settings: Settings) -> Task:
        target = CIRCLE_TARGETS[settings["target"]]
        return _on_circle(lambda z: np.stack(target(z[..., 0], z[..., 1]), axis=-1))

    def train(self, settings: Settings, seeds: Sequence[int], progress: Progress) -> Ensemble:
        mean = _on_circle(lambda z: z.mean(axis=1, keepdims=True).repeat(ROWS, axis=1))
        ensemble, count = Ensemble(mean, self.shape(settings), seeds), settings["steps"]
        fit(ensemble, 1 + count // 5, self.rate(settings), progress)
        if settings["prefix"]:
            ensemble.task = self.task(settings)
            fit(ensemble, count, PREFIX_RATE, progress, ensemble.add_prefixes(settings["prefix"]))
        return ensemble


def _on_circle(target: Callable[[Floats], Floats]) -> Task:
    def sample(generator: np.random.Generator, count: int) -> Examples:
        angles = generator.uniform(0, 2 * np.pi, (count, ROWS))
        points = np.stack([np.cos(angles), np.sin(angles)], axis=-1)
        return points, target(points)

    return Task(sample=sample, length=ROWS, answers=ROWS, dimension=2)
