"""One feed-forward layer with two dense square matrices, on as many rows."""

import random

from flint import fmpq, fmpq_mat

from exactformer.engine.fast.dense import DenseAlgebra
from exactformer.engine.forward import forward_in
from exactformer.engine.inputs import embed
from exactformer.model.layers import Affine, FeedForward
from exactformer.model.model import Model
from exactformer.reals.real import ZERO, Real
from tests.benchmarks.measure import timed, within

generator = random.Random(0)
ENTRIES = {
    "one-digit fractions": lambda: fmpq(generator.randint(-9, 9), generator.randint(1, 9)),
    "two-digit fractions": lambda: fmpq(generator.randint(-99, 99), generator.randint(1, 99)),
    "float64 values": lambda: fmpq(*generator.gauss(0, 1).as_integer_ratio()),
    "2,000-bit binary fractions": lambda: fmpq(generator.getrandbits(2001) - 2**2000, 2**2000),
}


def affine(matrix):
    entries = [(i, j, Real(x)) for i, row in enumerate(matrix) for j, x in enumerate(row)]
    return Affine.sparse(len(matrix), entries, (ZERO,) * len(matrix))


def row(kind, size):
    x, up, down = ([[ENTRIES[kind]() for _ in range(size)] for _ in range(size)] for _ in range(3))
    model = Model(size, (FeedForward("dense", affine(up), affine(down)),))
    algebra = DenseAlgebra()
    state = embed(model, [[tuple(map(Real, each)) for each in x]]).state(algebra)
    ours, trace = timed(lambda: forward_in(algebra, model, state, None), 7)

    x, up, down = map(fmpq_mat, (x, up, down))
    hidden = fmpq_mat(size, size, [max(entry, 0) for entry in (x * up).entries()])
    raw, (_, update) = timed(lambda: (x * up, hidden * down), 7)
    found = map(trace.arithmetic.value, trace.steps[-1].state.flat)
    assert list(found) == list(map(Real, (x + update).entries()))
    work = f"A dense {size}×{size} layer of {kind}"
    return within(work, "Its two products in `fmpq_mat`", ours, raw, 1.5)


def rows(size=64):
    return (row(kind, size) for kind in ENTRIES)
