"""Single operations, and a chain of them, on a kernel that takes its liberties at random."""

import random

import numpy as np
import pytest

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import algebra_for
from exactformer.engine.graph.float_affine import FloatAffine
from exactformer.engine.kernels.affine_forms import AffineAlgebra
from exactformer.engine.kernels.base import Edges
from exactformer.errors import Unbounded
from exactformer.model.layers import Affine
from exactformer.model.programs import ROW, Attend
from exactformer.reals.real import binary_value
from tests.random_kernel import FORMATS, Kernel

TRIALS, RUNS = 30, 12
ACTIVATIONS = ["gelu", "gelu-tanh", "silu", "sigmoid", "relu"]
ONE = np.ones((1, 1, 1))


def sum_case(algebra, numbers, draw):
    heads, size = draw.randint(1, 3), draw.randint(1, 6)
    rows, weights = ([numbers(size) for _ in range(heads)] for _ in range(2))
    biases, (residual,) = numbers(heads), numbers(1)
    maps = [
        Affine.sparse(size, [(i, 0, binary_value(x)) for i, x in enumerate(w)], [binary_value(b)])
        for w, b in zip(weights, biases, strict=True)
    ]
    parts = [(algebra.floats(np.array([[x]])), m) for x, m in zip(rows, maps, strict=True)]
    bounds = algebra.summed(parts, algebra.floats(np.array([[[residual]]])))
    return bounds, lambda kernel: [kernel.summed(rows, weights, biases, residual)]


def head_case(algebra, numbers, draw):
    length, size, scale = draw.randint(1, 6), draw.randint(1, 3), draw.choice([1.0, 0.5, 0.3, 3.0])
    query, keys, values = numbers(size), [numbers(size) for _ in range(length)], numbers(length)
    arrays = (algebra.floats(np.array([[x]])) for x in ([query], keys, np.c_[values]))
    head = Attend(ROW, ROW, ROW, "softmax", binary_value(scale), "full")
    scores, _, result = algebra.attended(Edges(head, head.scale, None, None, *arrays, None, None))

    def run(kernel):
        found = kernel.scores(query, keys, scale)
        return [*found, kernel.attention(found, values)]

    return np.concatenate([scores, result], axis=None), run


def norm_case(algebra, numbers, draw):
    size, centres, shift = draw.randint(1, 8), draw.random() < 0.7, draw.choice([0, 0, 3, 40])
    x, gain, bias = [y + shift for y in numbers(size)], numbers(size), numbers(size)
    row, *constants = (algebra.floats(np.array(y)) for y in (x, gain, bias))
    bounds = algebra.normalised(row[None, None], centres, binary_value(0.001), *constants)
    return bounds, lambda kernel: list(kernel.norm(x, centres, 0.001, gain, bias))


def activation_case(algebra, numbers, draw):
    name, x = draw.choice(ACTIVATIONS), numbers(8)
    bounds = algebra.activated(name, algebra.floats(np.array([[x]])))
    return bounds, lambda kernel: [kernel.activate(name, y) for y in x]


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("case", [sum_case, head_case, norm_case, activation_case])
def test_it_stays_within_the_bounds_and_comes_near_them(name, case):
    algebra, nearest = algebra_for(arithmetic_named(f"{name},any-order")), 0
    for trial in range(TRIALS):
        draw = random.Random(trial)
        size, shift = draw.choice([1, 1, 3, 1e-3]), draw.choice([0, 0, 1.01])
        coarse = draw.choice([0, 0, 1, 8])

        def numbers(count, draw=draw, size=size, shift=shift, coarse=coarse):
            drawn = [draw.gauss(0, size) + shift for _ in range(count)]
            return [round(x * coarse) / coarse if coarse else x for x in drawn]

        try:
            bounds, run = case(algebra, numbers, draw)
        except Unbounded:
            continue
        lower, upper = -bounds.real.ravel(), bounds.imag.ravel()
        kernels = [Kernel(name, draw) for _ in range(RUNS)]
        found = np.array([list(map(kernel.use, run(kernel))) for kernel in kernels])
        assert ((lower <= found) & (found <= upper)).all(), trial
        nearest = max(nearest, np.ptp(found, axis=0)[-1] / (upper[-1] - lower[-1] or 1))
    assert nearest > 1 / 20


def chain_of_forms(algebra, box, activation, centres, weights):
    """A norm, a gated layer with its residual, and an RMS norm that is written out."""
    forms = AffineAlgebra(algebra)
    up, gate, down = (FloatAffine(x, np.zeros(4)) for x in weights)
    row = forms.unknown(box)
    seen = forms.normalised(row, centres, binary_value(0.01), None, None)
    units = forms.activated(activation, forms.summed([(seen, up)]))
    row = forms.summed([(forms.multiplied(units, forms.summed([(seen, gate)])), down)], row)
    squares = forms.total(forms.multiplied(row, row))
    return forms.divided(row, forms.root(forms.added(squares, forms.constant(algebra.floats(ONE)))))


def chain_on(kernel, row, activation, centres, weights):
    up, gate, down = (x.T.tolist() for x in weights)
    seen = list(kernel.norm(row, centres, 0.01, [1] * 4, [0] * 4))
    units = [kernel.activate(activation, kernel.dot(seen, w)) for w in up]
    units = [kernel.times(x, kernel.dot(seen, w)) for x, w in zip(units, gate, strict=True)]
    row = [kernel.summed([units], [w], [], x) for w, x in zip(down, row, strict=True)]
    root = kernel.use(kernel.use(kernel.dot(row, row)) + 1) ** 0.5
    return [kernel.use(kernel.over(x, root)) for x in row]


@pytest.mark.parametrize(
    ("name", "reach", "share"),
    [("float32", 0.002, 0.95), ("float32", 0.05, 0.5), ("float16", 0, 0.02)],
)
def test_affine_forms_hold_a_chain_at_its_worst_corners(name, reach, share):
    algebra, nearest = algebra_for(arithmetic_named(f"{name},any-order")), 0
    for trial in range(TRIALS):
        draw, normal = random.Random(trial), np.random.default_rng(trial).normal
        row, weights = normal(size=4), normal(size=(3, 4, 4)) / 2
        given = ACTIVATIONS[trial % len(ACTIVATIONS)], trial % 2 == 0, weights
        box = algebra.numbers.grid.outward(reach - row, reach + row)[None, None]
        try:
            form = chain_of_forms(algebra, box, *given)
        except Unbounded:
            continue
        lower, upper = -form.bounds.real[0, 0], form.bounds.imag[0, 0]
        corners = [
            row + side * reach * np.sign(x) for x in form.slopes[0, 0, :4].T for side in (-1, 1)
        ]
        found = np.array([chain_on(Kernel(name, draw), x.tolist(), *given) for x in corners])
        assert ((lower <= found) & (found <= upper)).all(), trial
        nearest = max(nearest, *np.ptp(found, axis=0) / (upper - lower))
    assert nearest > share
