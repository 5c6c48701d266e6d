"""How deep an encoder must be to learn sin x, as the interval holds more and more periods."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import ClassVar

import numpy as np

from exactformer.claims.parameters import Integer, Rational
from exactformer.formats.tensors import Floats
from exactformer.report.plots import Drawing
from exactformer.report.text import at
from exactformer.training.experiment import Settings, Trained, steps
from exactformer.training.plots import Curves, grouped, varying
from exactformer.training.regression import Regression, task_of
from exactformer.training.task import Shape, Task


class Sine(Regression):
    """One row has x, divided by π · periods so that it is in [−1, 1]."""

    parameters: ClassVar = {
        "periods": Integer(default=1, min=1, max=1024),
        "classes": Integer(default=0, min=0, max=100),
        "layers": Integer(default=2, min=1, max=16),
        "width": Integer(default=16, min=2, max=512),
        "steps": steps(2000),
        "goal": Rational(default=Fraction(1, 20), where=lambda x: x > 0, allowed="more than 0"),
    }
    sweeps: ClassVar = [
        {"periods": (1, 2, 4, 8), "layers": (1, 2, 4, 8)},
        {"periods": (1, 2, 4, 8), "layers": (4,), "classes": (5,)},
    ]
    summary: ClassVar = ["failure_at_1", "blind_at_1", "error"]

    def task(self, settings: Settings) -> Task:
        def scheme(x: Floats) -> tuple[list[Floats], list[Floats]]:
            return [x], [np.sin(np.pi * settings["periods"] * x)]

        return task_of(scheme, 1, settings["classes"])

    def shape(self, settings: Settings) -> Shape:
        return super().shape({**settings, "heads": 1})

    def conclusions(self, results: Sequence[Trained]) -> list[tuple[str, str]]:
        rows = [each.row for each in results if not each.settings["classes"]]
        others = varying(rows, [name for name in self.parameters if name != "layers"])
        found: list[tuple[str, str]] = []
        for key, group in grouped(rows, others).items():
            depths = (
                min((x["layers"] for x in seed if x["error"] <= x["goal"]), default="none")
                for seed in grouped(group, ["seed"]).values()
            )
            where = at(dict(zip(others, key, strict=True)))
            text = f"The fewest layers tried that reach the goal{where}: "
            found.append(("" if found else "Depth", text + " / ".join(map(str, depths))))
        return found

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        rows = [each.row for each in results if not each.settings["classes"]]
        curves = Curves(x="layers", y="error", baseline="goal", across="periods", log_above=0.001)
        drawing = partial(curves.draw, rows=rows, settings=list(self.parameters))
        return {"error": drawing} if rows else {}
