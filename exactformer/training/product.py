"""A small regressor, with rigorous bounds on its error over the whole unit square."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, partial
from typing import Any, ClassVar

import numpy as np
from flint import arb, fmpq

from exactformer.approximation.approximate import approximate
from exactformer.arithmetic.rigorous import Balls
from exactformer.claims.parameters import Integer, Rational
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.formats.tensors import Floats
from exactformer.model.model import Model
from exactformer.reals.real import ZERO, from_ball
from exactformer.report.plots import Drawing
from exactformer.training import plots
from exactformer.training.experiment import Measures, Settings, Trained, steps
from exactformer.training.numeric import Numeric, outputs_of
from exactformer.training.task import Examples, Shape, Task
from exactformer.verdicts.plan import Progress

POINTS = 65
"""Along each side, for the estimates."""
COARSE = 16
"""With this many cells along each side, `check` covers the square within its default budget."""

CLAIM = '''

square = xf.Proof("square", bound=xf.Rational(default="{bound}"))


@square.claim(trained)
def everywhere(bound):
    """On the whole unit square, the outputs are within the bound of x1·x2 and |x1 − x2|.

    The default is loose, and quick. For a tighter one give --set bound=…, and --max-branches.
    """

    def holds(run, x1, x2):
        for output, target in zip(run.output["y"], [x1 * x2, abs(x1 - x2)]):
            yield xf.le(abs(output - target), bound, about="the error")

    def rows(x1, x2):
        return [[x] + [0] * {spare} for x in (x1, x2)]

    return xf.box(x1=(0, 1), x2=(0, 1), input=rows, holds=holds)
'''


def target(x1: Any, x2: Any) -> list[Any]:
    return [x1 * x2, abs(x1 - x2)]


def _with_targets(x: Floats) -> Examples:
    return x, np.stack(target(x[:, 0], x[:, 1]), axis=1)


TASK = Task(
    sample=lambda generator, count: _with_targets(generator.uniform(0, 1, (count, 2, 1))),
    length=2,
    answers=2,
    dimension=1,
)


def errors_on_grid(model: Model) -> Floats:
    """By x1, then x2, then output."""
    points = np.indices((POINTS, POINTS)).reshape(2, -1).T / (POINTS - 1)
    inputs, targets = _with_targets(points[..., None])
    return np.reshape(abs(outputs_of(model, TASK, inputs) - targets), (POINTS, POINTS, 2))


def l2_norm(errors: Floats) -> float:
    """By the trapezoid rule. A plain mean would overweight the edges, where errors are large."""
    weights = np.ones(POINTS) / (POINTS - 1)
    weights[[0, -1]] /= 2
    return float(np.sqrt(weights @ np.square(errors).sum(axis=-1) @ weights))


def error_bounds(model: Model, cells: int, progress: Progress) -> tuple[str, str]:
    """Upper bounds on any output's error, and on the L² norm of the vector of errors."""
    largest = squares = arb(0)
    for done, strip in enumerate(_bounds_by_cell(model, cells), 1):
        for bound in strip:
            largest, squares = largest.max(bound), squares + bound * bound
        progress(done, cells)
    return _rounded_up(largest), _rounded_up(squares.sqrt() / cells)


def _bounds_by_cell(model: Model, cells: int) -> Iterator[list[arb]]:
    """An input is two balls that span a cell, so an output's ball holds all its values there."""
    # To the engine one ball is one number, so the two variables must not share their balls.
    firsts, seconds = (
        [arb(fmpq(i, cells)).union(arb(fmpq(i + 1, cells))) for i in range(cells)] for _ in range(2)
    )
    zeros = (ZERO,) * (model.width - 1)
    for x1 in firsts:
        inputs = [[(from_ball(x1), *zeros), (from_ball(x2), *zeros)] for x2 in seconds]
        trace = forward(model, embed(model, inputs), Balls(64), plain=True)
        assert not trace.undecided.any()  # Neither softmax nor ReLU has to decide anything.
        yield [
            (output - wanted).abs_upper()
            for x2, outputs in zip(seconds, trace.steps[-1].state[..., -1], strict=True)
            for output, wanted in zip(outputs, target(x1, x2), strict=True)
        ]


def _rounded_up(x: arb) -> str:
    if not x < 10**9:  # Wide balls can make a softmax's denominator hold 0.
        return "inf"
    whole, thousandths = divmod(int((1000 * x).upper().fmpq().ceil()), 1000)
    return f"{whole}.{thousandths:03}"


@cache
def _constructed(epsilon: Fraction) -> Measures:
    """What the universality theorem builds for the same target."""
    built = approximate("x1*x2, abs(x1-x2)", epsilon)
    bound = None if built.bound is None else _rounded_up(arb(fmpq(*built.bound.as_integer_ratio())))
    return {"constructed_l2_bound": bound, "constructed_layers": built.layers}


class Product(Numeric):
    parameters: ClassVar = {
        "hidden": Integer(default=12, min=0, max=256),
        "width": Integer(default=4, min=2, max=64),
        "steps": steps(3000),
        "cells": Integer(default=256, min=1, max=4096),
        "epsilon": Rational(
            default=Fraction(1, 10), where=lambda x: 1 <= 1000 * x <= 1000, allowed="0.001 to 1"
        ),
    }
    sweeps: ClassVar = [{}]
    summary: ClassVar = [
        "largest_seen",
        "largest_bound",
        "l2_seen",
        "l2_bound",
        "constructed_l2_bound",
    ]
    note = (
        "The bounds are rigorous, over the whole unit square, from balls on a grid with that many "
        f"cells along each side. What was seen is an estimate in float64, at {POINTS}² points. "
        "The constructed network is the one that `exactformer approximate` builds for epsilon."
    )

    def task(self, settings: Settings) -> Task:
        return TASK

    def shape(self, settings: Settings) -> Shape:
        width, hidden = settings["width"], settings["hidden"]
        return Shape(width=width, layers=1, heads=1, head_size=1, hidden=hidden, positions=True)

    def rate(self, settings: Settings) -> float:
        return 0.03

    def measure(self, settings: Settings, model: Model, progress: Progress) -> Measures:
        seen = errors_on_grid(model)
        largest, l2 = error_bounds(model, settings["cells"], progress)
        return {
            "largest_seen": float(seen.max()),
            "largest_bound": largest,
            "l2_seen": l2_norm(seen),
            "l2_bound": l2,
            **_constructed(settings["epsilon"]),
        }

    def claims(self, trained: Trained) -> str:
        coarse, _ = error_bounds(trained.model, COARSE, lambda done, total: None)
        bound = "1" if coarse == "inf" else coarse
        return super().claims(trained) + CLAIM.format(bound=bound, spare=trained.model.width - 1)

    def plots(self, results: Sequence[Trained]) -> Mapping[str, Drawing]:
        seeds = [each for each in results if each.settings == results[0].settings][:3]
        panels = {f"seed {each.seed}": errors_on_grid(each.model).max(axis=-1) for each in seeds}
        return {"error": partial(plots.squares, panels=panels)}
