"""Reversing a sequence, under patterns that each break one of the conditions for universality."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from exactformer import patterns
from exactformer.budget import Budget
from exactformer.claims.parameters import Integer
from exactformer.errors import InputError
from exactformer.model.model import Model
from exactformer.patterns.mask import Mask, Matrix
from exactformer.report.plots import Drawing
from exactformer.training.exact import count_errors
from exactformer.training.experiment import Choice, Experiment, Measures, Settings, Trained, steps
from exactformer.training.plots import Curves
from exactformer.training.task import Examples, Shape, Task
from exactformer.verdicts.plan import Progress


def _halves(n: int) -> Matrix:
    side = np.arange(n) < n // 2
    return np.asarray(side[:, None] == side)


PATTERNS: Mapping[str, Callable[[int], Matrix]] = {
    "star": lambda n: patterns.star(n).matrix,
    "full": lambda n: patterns.full(n).matrix,
    "loopless": lambda n: patterns.star(n).matrix & ~np.eye(n, dtype=bool),
    "hub": lambda n: patterns.star(n, 0).matrix,
    "causal": lambda n: patterns.causal(n).matrix,
    "halves": _halves,
}
CONDITIONS = {"self_loops": "self-loops", "path": "path", "steps": "steps"}

CLAIM = '''
@proof.claim(trained)
def reverses():
    """On every sequence of {n} tokens below {tokens}, its labels are the tokens in reverse."""
    return xf.forall(
        tokens=xf.sequences(range({tokens}), {n}),
        input=lambda tokens: tokens,
        holds=lambda run, tokens: xf.eq(run.labels, tokens[::-1]),
    )
'''


def unavoidable_errors(mask: Matrix, layers: int, tokens: int) -> int:
    """A row that cannot hear from its mirror image is right for just one of that row's tokens."""
    n = len(mask)
    heard = np.linalg.matrix_power(mask | np.eye(n, dtype=bool), layers)  # With the residual.
    return int(np.count_nonzero(~np.fliplr(heard).diagonal()) * (tokens - 1) * tokens ** (n - 1))


class Sparse(Experiment):
    parameters: ClassVar = {
        "pattern": Choice(list(PATTERNS)),
        "n": Integer(default=8, min=4, max=20),
        "tokens": Integer(default=2, min=2, max=32),
        "layers": Integer(default=2, min=1, max=8),
        "width": Integer(default=16, min=2, max=512),
        "steps": steps(1500),
    }
    sweeps: ClassVar = [{"pattern": list(PATTERNS), "layers": (1, 2, 3)}]
    summary: ClassVar = ["broken", "labels", "errors", "unavoidable"]
    note = (
        "Wrong labels are counted rigorously, over the real numbers, in every row of every input. "
        "No model with that pattern and depth has fewer than the unavoidable ones. The broken "
        "conditions are those that `exactformer pattern` finds not to hold."
    )

    def task(self, settings: Settings) -> Task:
        n, tokens = settings["n"], settings["tokens"]
        if tokens**n > Budget.inputs:
            raise InputError(f"there are {tokens}^{n} inputs; the limit is {Budget.inputs:,}")

        def sample(generator: np.random.Generator, count: int) -> Examples:
            inputs = generator.integers(tokens, size=(count, n))
            return inputs, inputs[:, ::-1]

        return Task(
            sample=sample, length=n, answers=n, vocabulary=tuple(range(tokens)), labels=tokens
        )

    def shape(self, settings: Settings) -> Shape:
        return Shape(
            width=settings["width"],
            layers=settings["layers"],
            heads=2,
            head_size=settings["width"] // 2,
            hidden=2 * settings["width"],
            positions=True,
            pattern=tuple(_mask(settings)),
        )

    def rate(self, settings: Settings) -> float:
        return float(min(0.03, 0.08 * settings["width"] ** -0.5))

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        n, tokens, mask = settings["n"], settings["tokens"], _mask(settings)
        inputs = np.indices((tokens,) * n).reshape(n, -1).T
        tally = count_errors(model, range(tokens), [(inputs, inputs[:, ::-1])])
        obstacles = patterns.analyse(mask).obstacles
        return {
            "broken": ", ".join(x for name, x in CONDITIONS.items() if name in obstacles) or "none",
            "labels": inputs.size,
            "errors": tally.errors,
            "unavoidable": unavoidable_errors(mask.matrix, settings["layers"], tokens),
            "wrong_input": json.dumps(tally.first_wrong) if tally.errors else None,
        }

    def claims(self, trained: Trained) -> str:
        return CLAIM.format(**trained.settings)

    def options(self, trained: Trained, command: str) -> list[str]:
        return ["--sample", "8"] if command == "precision" else []

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        curves = Curves(x="layers", y="errors", baseline="unavoidable", across="pattern")
        rows = [each.row for each in results]
        return {"errors": partial(curves.draw, rows=rows, settings=list(self.parameters))}


def _mask(settings: Settings) -> Mask:
    return Mask(PATTERNS[settings["pattern"]](settings["n"]))
