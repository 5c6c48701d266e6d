"""Whole passes of random models, against a loop that takes none of the engine's shortcuts."""

import operator
import random
from dataclasses import replace
from fractions import Fraction
from functools import reduce
from math import isnan

import pytest

from exactformer import Real
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.model.layers import KERNELS, SCORINGS, Affine, Attention, FeedForward, Head
from exactformer.model.model import Model

WIDTH, LENGTH = 3, 4
SMALL = [0, 0, 0, 1, 1, -1, Fraction(1, 3), Fraction(-7, 10), Fraction(9, 8), Fraction(1, 5000)]
LARGE = [*SMALL, 300, -250]


def rounded(format, x):
    """Finite numbers are Fractions here. Only ∞ and NaN are floats."""
    if isinstance(x, float):
        return float("nan") if format.overflows_to_nan else x
    result = format.round(Real(x))
    return result if isinstance(result, float) else result.fraction()


def apply(format, operation, x, y):
    if operation is operator.truediv and y == 0:
        return rounded(format, (x if isinstance(x, float) else (x > 0) - (x < 0)) * float("inf"))
    if isinstance(x, float) or isinstance(y, float):  # Then only the sign of a number matters.
        result = operation(*(z if isinstance(z, float) else (z > 0) - (z < 0) for z in (x, y)))
        return rounded(format, result or 0)
    return rounded(format, operation(x, y))


class Loop:
    def __init__(self, rounding):
        self.format, self.wide = rounding.format, rounding.accumulator
        self.divides_last = rounding.divides_last

    def round(self, x):
        return rounded(self.format, x)

    def add(self, xs, ys):
        return [apply(self.format, operator.add, x, y) for x, y in zip(xs, ys, strict=True)]

    def divide(self, x, y):
        return apply(self.format, operator.truediv, x, y)

    def dot(self, pairs, bias=0):
        wide, total = self.wide, 0
        for pair in pairs:
            term = apply(wide, operator.mul, *(rounded(wide, x) for x in pair))
            total = apply(wide, operator.add, total, term)
        return self.round(apply(wide, operator.add, total, rounded(wide, bias)))

    def weighted(self, weights, xs, bias=0):
        return self.dot([(w, x) for w, x in zip(weights, xs, strict=True) if w != 0], bias)

    def affine(self, x, mapping):
        return [
            self.weighted([self.round(row.get(j, 0)) for row in mapping.weight], x, self.round(b))
            for j, b in enumerate(mapping.bias)
        ]

    def exp(self, x):
        return self.round(Real(x).exp()) if not isinstance(x, float) else 0 if x < 0 else x

    def times(self, x, y):
        return apply(self.format, operator.mul, x, y)

    def minus(self, x, y):
        return apply(self.format, operator.sub, x, y)

    def offered(self, mapping, projection, rows):
        vectors = [self.affine(row, mapping) for row in rows]
        columns = list(zip(*vectors, strict=True))
        mixtures = [list(map(self.round, row)) for row in projection or ()]
        return [[self.weighted(row, x) for x in columns] for row in mixtures] or vectors

    def features(self, kind, z):
        if kind in (None, "identity"):
            return z
        if not isinstance(kind, str):
            half = self.times(self.round(Fraction(1, 2)), self.dot(zip(z, z, strict=True)))
            products = [self.weighted(list(map(self.round, omega)), z) for omega in kind]
            return [self.exp(self.minus(x, half)) for x in products]
        floors = [self.exp(0 if t > 0 else t) if kind == "elu+1" else 1 for t in z]
        return self.add([0 if t < 0 else t for t in z], floors)

    def sparsemax(self, shifted):
        kept = [j for j, z in enumerate(shifted) if not z < -1]
        while True:
            total = self.minus(self.dot((1, shifted[j]) for j in kept), 1)
            threshold = self.divide(total, self.round(len(kept)))
            if not any(shifted[j] < threshold for j in kept):
                return [self.minus(z, threshold) if j in kept else 0 for j, z in enumerate(shifted)]
            kept = [j for j in kept if not shifted[j] < threshold]

    def attend(self, layer, head, rows, i):
        prefix = [list(map(self.round, row)) for row in layer.prefix]
        keys = self.offered(head.key, head.key_projection, prefix + rows)
        values = self.offered(head.value, head.value_projection, prefix + rows)
        reads = range(len(keys))
        if layer.pattern != "full":
            reads = [j for j in reads if j < len(prefix) or j - len(prefix) in layer.pattern[i]]
        if not reads:
            return [0] * head.value.outputs
        query = self.features(layer.features, self.affine(rows[i], head.query))
        pairs = [zip(query, self.features(layer.features, keys[j]), strict=True) for j in reads]
        scores = [self.times(self.round(layer.scale), self.dot(each)) for each in pairs]
        if head.score_bias:
            scores = self.add(scores, [self.round(head.score_bias[i][j]) for j in reads])
        if any(isinstance(s, float) and isnan(s) for s in scores):
            return [float("nan")] * head.value.outputs
        weights, total = self.weights(layer.scoring, scores)
        if head.multiplier:
            factors = [self.round(head.multiplier[i][j]) for j in reads]
            weights = [w and c and self.times(w, c) for w, c in zip(weights, factors, strict=True)]
        sums = [self.weighted(weights, x) for x in zip(*(values[j] for j in reads), strict=True)]
        return sums if total is None else [self.divide(x, total) for x in sums]

    def weights(self, scoring, scores):
        """With the number by which the weighted sums are still to be divided, if any."""
        if scoring in KERNELS:
            return scores, None if scoring == "kernel" else self.dot((1, s) for s in scores)
        if scoring == "relu":
            return [max(s, 0) for s in scores], None
        if scoring == "sigmoid":
            return [self.divide(1, self.minus(1, -self.exp(-s))) for s in scores], None
        shifted = [self.minus(s, max(scores)) for s in scores]
        if scoring == "sparsemax":
            return self.sparsemax(shifted), None
        if scoring == "softmax":
            powers = list(map(self.exp, shifted))
            total = self.dot((1, power) for power in powers)
            if self.divides_last:
                return powers, total
            return [self.divide(power, total) for power in powers], None
        best = [j for j, s in enumerate(scores) if s == max(scores)]
        best = {"l": best[:1], "r": best[-1:], "a": best}[scoring[0]]
        return [self.round(Fraction(j in best, len(best))) for j in range(len(scores))], None

    def update(self, layer, rows, i):
        if isinstance(layer, FeedForward):
            hidden = [0 if x < 0 else x for x in self.affine(rows[i], layer.hidden)]
            return self.affine(hidden, layer.output)
        heads = [self.affine(self.attend(layer, h, rows, i), h.output) for h in layer.heads]
        return reduce(self.add, heads)

    def run(self, model, rows):
        rows = [list(map(self.round, row)) for row in rows]
        for layer in model.layers:
            rows = [self.add(row, self.update(layer, rows, i)) for i, row in enumerate(rows)]
        return rows


def random_case(seed, pool):
    draw = random.Random(seed)

    def vector():
        return tuple(Real(draw.choice(pool)) for _ in range(WIDTH))

    def matrix(rows, columns, numbers=pool):
        return tuple(tuple(map(Real, draw.choices(numbers, k=columns))) for _ in range(rows))

    def affine():
        entries = [(i, j, x) for i in range(WIDTH) for j, x in enumerate(vector())]
        return Affine.sparse(WIDTH, entries, draw.choice([vector(), (Real(0),) * WIDTH]))

    heads = tuple(Head(affine(), affine(), affine(), affine()) for _ in range(draw.randint(1, 3)))
    pattern = tuple(tuple(j for j in range(LENGTH) if draw.random() < 0.7) for _ in range(LENGTH))
    scoring, scale = SCORINGS[seed % 9], Real(draw.choice([1, "1/sqrt(3)"]))
    options = {}
    if scoring in KERNELS:
        positive = ["1+relu", "elu+1", matrix(2, WIDTH, SMALL)]
        options["features"] = draw.choice(positive + ["identity"] * (scoring == "kernel"))
    if seed >= 9:
        if draw.random() < 0.5:
            columns, options["prefix"], more = LENGTH + 2, matrix(2, WIDTH), {}
        else:
            columns, pattern = 2, "full"
            more = {"key_projection": matrix(2, LENGTH), "value_projection": matrix(2, LENGTH)}
        if scoring != "normalised-kernel":
            more["score_bias"] = matrix(LENGTH, columns)
        heads = (replace(heads[0], multiplier=matrix(LENGTH, columns), **more), *heads[1:])
    attention = Attention("a", heads, scoring, scale, pattern, **options)
    layers = (attention, FeedForward("f", affine(), affine()))
    return Model(WIDTH, layers), draw.choices([vector() for _ in range(3)], k=LENGTH)


@pytest.mark.parametrize("options", ["", ",divide-last"])
@pytest.mark.parametrize(
    ("name", "pool"),
    [
        *((name, LARGE) for name in ["float64", "float32", "float16", "e4m3", "e5m2", "fixed:30"]),
        *((name, SMALL) for name in ["float:2", "float:30", "float:70", "fixed:0", "fixed:52"]),
        ("bfloat16,accumulator=float32", LARGE),
        ("e4m3,accumulator=float16", LARGE),
        ("e5m2,accumulator=fixed:20", LARGE),
        ("float16,accumulator=float:40", LARGE),
        ("fixed:6,accumulator=fixed:12", LARGE),
        ("fixed:6,accumulator=float16", LARGE),
        ("float:3,accumulator=e4m3", SMALL),
        ("float:20,accumulator=float64", SMALL),
    ],
)
def test_the_engine_follows_the_rounding_model(name, pool, options):
    arithmetic = arithmetic_named(name + options)
    for seed in [0, 9] if options else range(18):
        # An exponential of a large number is too long to write as a fraction.
        model, rows = random_case(seed, SMALL if seed % 9 > 4 else pool)
        expected = [x for row in Loop(arithmetic.rounding).run(model, rows) for x in row]
        for plain in (True, False):
            trace = forward(model, embed(model, [rows]), arithmetic, plain=plain)
            values = map(trace.arithmetic.value, trace.steps[-1].state.flat)
            found = [x if isinstance(x, float) else x.fraction() for x in values]
            assert list(map(comparable, found)) == list(map(comparable, expected))


def comparable(x):
    return repr(x) if isinstance(x, float) else x
