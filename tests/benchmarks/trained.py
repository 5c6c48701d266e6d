"""Dense encoders, as people train them."""

import random
import tempfile
from itertools import islice, product
from pathlib import Path
from unittest.mock import patch

from flint import arb_mat, ctx

import exactformer as xf
from tests.benchmarks.measure import timed, within
from tests.encoders import TOKENS, Shape, encoder

SHAPES = (
    Shape(),
    Shape(activation="gelu"),
    Shape(layers=1, width=64, length=16),
    Shape(layers=4, width=64, heads=8, activation="gelu"),
)


def claim_of(path, holds, inputs):
    """The model is loaded anew for each check, and so nothing is kept from the last."""
    statement = xf.forall(s=inputs, input=lambda s: s, holds=holds)
    return xf.Proof("dense").claim(lambda: xf.load(path), name="labels")(lambda: statement)


def first_inputs(shape, count):
    return list(islice(product(range(TOKENS), repeat=shape.length), count))


def labels(shape, count, path):
    logits, inputs = encoder(shape, path), first_inputs(shape, count)
    theirs, found = timed(lambda: logits(inputs).argmax(-1).tolist())
    expected = dict(zip(inputs, found, strict=True))
    claim = claim_of(path, lambda run, s: xf.eq(run.label, expected[s]), inputs)
    ours, result = timed(lambda: xf.check(claim))
    assert result.verdict == "verified"
    return within(f"{count:,} labels: {shape}", "Batched PyTorch float64", ours, theirs, 5)


def diagnosis(shape, count, path):
    encoder(shape, path)
    claim = claim_of(path, lambda run, s: xf.ge(run.labels[-1], 0), first_inputs(shape, count))
    ours, result = timed(lambda: xf.check(claim, arithmetic="bfloat16"), 1)
    with patch("exactformer.checking.check._departure", return_value=None):
        alone, plain = timed(lambda: xf.check(claim, arithmetic="bfloat16"), 1)
    assert result.departure
    assert result.verdict == plain.verdict == "verified"
    return within(f"{count:,} labels in bfloat16: {shape}", "The sweep alone", ours, alone, 1.5)


def products(shape):
    """The sizes of the matrix products that a label takes, where the last layer has one row."""
    n, d, size = shape.length, shape.width, shape.width // shape.heads
    for rows in [n] * (shape.layers - 1) + [1]:
        yield from [(rows, d, d), (n, d, d), (n, d, d), (rows, d, d)]
        yield from [(rows, size, n), (rows, n, size)] * shape.heads
        yield from [(rows, d, 4 * d), (rows, 4 * d, d)]
    yield 1, d, TOKENS


def one_run(shape, path):
    logits, inputs = encoder(shape, path), first_inputs(shape, 1)
    models = [xf.load(path) for _ in range(3)]
    model = models[0]
    first, _ = timed(lambda: xf.run(models.pop(), inputs[0]).label)
    later, label = timed(lambda: xf.run(model, inputs[0]).label, 7)
    assert label == logits(inputs).argmax().item()

    def matrix(rows, columns):
        return arb_mat(rows, columns, [random.gauss(0, 1) for _ in range(rows * columns)])

    with ctx.workprec(128):
        pairs = [(matrix(a, b) / 3, matrix(b, c)) for a, b, c in products(shape)]
        theirs, _ = timed(lambda: [x * y for x, y in pairs], 7)
    baseline = "Its products in `arb_mat`"
    yield within(f"One `xf.run`, for the label: {shape}", baseline, later, theirs, 5)
    yield within("The same, as the model's first run", baseline, first, theirs, 5)


def rows(shapes=SHAPES, count=16_384):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        yield from (labels(shape, count, path) for shape in shapes)
        yield from (diagnosis(shape, count * 5 // 8, path) for shape in shapes[:2])
        for shape in shapes[:2]:
            yield from one_run(shape, path)
