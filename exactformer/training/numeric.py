"""What the tasks on rows of numbers share: estimates on held-out examples, and a claim on some."""

from math import ceil
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.floatballs import FLOAT_BALLS
from exactformer.engine.forward import forward_in
from exactformer.engine.inputs import embed
from exactformer.engine.linear import Algebra
from exactformer.formats.tensors import Floats
from exactformer.model.layers import Affine
from exactformer.model.model import Model
from exactformer.reals.real import ZERO
from exactformer.training.experiment import Experiment, Measures, Trained
from exactformer.training.task import Task, held_out

HELD_OUT = 1_000
LISTED = 16
ESTIMATED = f"estimated on {HELD_OUT:,} held-out inputs, by the engine in this machine's float64"

EXAMPLES = """
# Inputs without their trailing zeros, each with the targets of its last rows.
EXAMPLES = [
{examples}
]


def rows(i):
    return [row + [0] * {spare} for row in EXAMPLES[i][0]]

"""
NEAR = '''
@proof.claim(trained)
def examples():
    """On {count} held-out inputs, each output is within {tolerance} of its target."""

    def holds(run, i):
        for row, target in zip(run.output.rows[-{answers}:], EXAMPLES[i][1]):
            for output, wanted in zip(row[-{dimension}:], target):
                yield xf.le(abs(output - xf.Real(wanted)), xf.Real("{tolerance}"))

    return xf.forall(i=range(len(EXAMPLES)), input=rows, holds=holds)
'''
LABELLED = '''
@proof.claim(trained)
def examples():
    """It labels these inputs correctly. Of {count} held-out ones, they are those that it did."""

    def holds(run, i):
        return xf.eq(run.labels[-{answers}:], EXAMPLES[i][1])

    return xf.forall(i=range(len(EXAMPLES)), input=rows, holds=holds)
'''


class Numeric(Experiment):
    def claims(self, trained: Trained) -> str:
        """What the model was seen to do, so that `precision` can find the bits that preserve it."""
        task = self.task(trained.settings)
        inputs, targets = (each.round(4) for each in held_out(task, LISTED))
        outputs = outputs_of(trained.model, task, inputs)
        fields = {"count": LISTED, "answers": task.answers, "dimension": task.dimension}
        if task.labels:
            right = (outputs.argmax(axis=-1) == targets).all(axis=1)
            listed = zip(inputs[right].astype(str).tolist(), targets[right].tolist(), strict=True)
            claim = LABELLED.format(**fields)
            if not right.any():
                return "\n# It labelled none of the held-out inputs correctly, so has no claim.\n"
        else:
            listed = zip(inputs.astype(str).tolist(), targets.astype(str).tolist(), strict=True)
            claim = NEAR.format(
                **fields, tolerance=ceil(1100 * abs(outputs - targets).max()) / 1000
            )
        lines = "\n".join(f"    {each}," for each in listed)
        return EXAMPLES.format(examples=lines, spare=trained.model.width - inputs.shape[-1]) + claim


class _ByMatrices(Algebra):
    """An estimate has no ties to keep, so its sums may be taken in any order."""

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        weight = np.zeros((mapping.inputs, mapping.outputs))
        for row, entries in zip(weight, mapping.weight, strict=True):
            row[list(entries)] = FLOAT_BALLS.array(list(entries.values())).real
        bias = self.arithmetic.array(mapping.bias) if bias is None else bias
        return np.asarray(np.tensordot(x, weight, 1) + bias)


def outputs_of(model: Model, task: Task, inputs: Floats) -> Floats:
    """The logits or the numbers of the rows that answer."""
    algebra = _ByMatrices(arithmetic_named("numpy:float64"))
    positions = embed(model, [[(ZERO,) * model.width] * task.length]).state(algebra)
    state = np.pad(inputs, [(0, 0), (0, 0), (0, model.width - inputs.shape[-1])]) + positions
    trace = forward_in(algebra, model, state, None, forgetful=True)
    found: Any = trace.logits if task.labels else trace.steps[-1].state[..., -task.dimension :]
    return np.asarray(found[:, -task.answers :])


def errors(outputs: Floats, targets: Floats) -> Measures:
    """Root mean squares. The best predictor that ignores its input gives the targets' mean."""
    return {
        "error": float(np.sqrt(np.square(outputs - targets).mean())),
        "blind_error": float(np.sqrt(targets.var(axis=0).mean())),
    }


def held_out_errors(model: Model, task: Task) -> Measures:
    inputs, targets = held_out(task, HELD_OUT)
    return errors(outputs_of(model, task, inputs), targets)
