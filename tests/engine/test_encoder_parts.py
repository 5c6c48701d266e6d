"""Norms, activations, rotations and windows in every arithmetic, against one plain loop."""

import random
from fractions import Fraction
from functools import reduce

import mpmath
import pytest
from flint import arb, ctx, fmpq

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.diagnosis.watched import Watched
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.formats.model_file.reader import model_from_json
from exactformer.formats.model_file.writer import model_to_json
from exactformer.reals.real import Real, enclose
from tests.reference import as_fraction

WIDTH, LENGTH, ORACLE_BITS = 3, 3, 400
ACTIVATIONS = ["gelu", "gelu-tanh", "tanh", "relu"]
PATTERNS = ["strictly-causal", {"window": {"before": 1, "after": 0}}, "full"]


def precisely(function, x=0):
    with mpmath.workprec(ORACLE_BITS):
        x = Fraction(x)
        return as_fraction(+function(mpmath.mpf(x.numerator) / x.denominator))


def significant(bits):
    def rounded(x):
        if not x:
            return Fraction(0)
        power = Fraction(2) ** (abs(x.numerator).bit_length() - x.denominator.bit_length())
        unit = (2 * power if abs(x) >= power else power) / 2**bits
        return round(x / unit) * unit

    return rounded


class Loop:
    """The steps of docs/rounding.md. `r` rounds to the format, and `wide` to the accumulator."""

    def __init__(self, r, wide=None):
        self.r, self.wide = r, wide or r

    def numbers(self, given):
        return [self.r(Fraction(x)) for x in given]

    def apply(self, function, x=0):
        return self.r(precisely(function, x))

    def dot(self, xs, ys):
        products = [self.wide(x * y) for x, y in zip(xs, ys, strict=True)]
        return self.r(reduce(lambda a, b: self.wide(a + b), products, Fraction(0)))

    def affine(self, mapping, row):
        return [self.dot(row, self.numbers(c)) for c in zip(*mapping["weight"], strict=True)]

    def norm(self, norm, row):
        r, columns = self.r, norm.get("columns", range(WIDTH))
        x, size = [row[c] for c in columns], len(columns)
        if norm["kind"] == "layer":
            mean = r(self.dot(x, [1] * size) / size)
            x = [r(each - mean) for each in x]
        variance = r(r(self.dot(x, x) / size) + r(Fraction(norm["epsilon"])))
        x = [r(each / self.apply(mpmath.sqrt, variance)) for each in x] if any(x) else x
        gain, bias = self.numbers(norm["gain"]), self.numbers(norm["bias"])
        new = {c: r(r(x[i] * gain[i]) + bias[i]) for i, c in enumerate(columns)}
        return [new.get(c, each) for c, each in enumerate(row)]

    def activate(self, name, x):
        r = self.r
        if name in ("relu", "tanh"):
            return max(x, 0) if name == "relu" else self.apply(mpmath.tanh, x)
        if name == "gelu":
            gate = self.apply(mpmath.erf, r(self.apply(mpmath.sqrt, "1/2") * x))
        else:
            inner = r(x + r(r(Fraction("0.044715")) * r(r(x * x) * x)))
            slope = self.apply(lambda _: mpmath.sqrt(2 / mpmath.pi))
            gate = self.apply(mpmath.tanh, r(slope * inner))
        return r(r(x / 2) * r(1 + gate))

    def turned(self, layer, mapping, rows, i):
        r, angle = self.r, i * Fraction(layer["rotary"][0])
        x, y, *rest = self.affine(mapping, rows[i])
        c, s = self.apply(mpmath.cos, angle), self.apply(mpmath.sin, angle)
        return [r(r(x * c) - r(y * s)), r(r(x * s) + r(y * c)), *rest]

    def attend(self, layer, rows, i):
        r, (head,) = self.r, layer["heads"]
        reads = [range(i), range(max(0, i - 1), i + 1), range(LENGTH)]
        reads = reads[PATTERNS.index(layer["pattern"])]
        query = self.turned(layer, head["query"], rows, i)
        scores = [self.dot(query, self.turned(layer, head["key"], rows, j)) for j in reads]
        powers = [self.apply(mpmath.exp, r(score - max(scores))) for score in scores]
        weights = [r(power / self.dot(powers, [1] * len(powers))) for power in powers]
        values = [self.affine(head["value"], rows[j]) for j in reads]
        return [self.dot(weights, [value[c] for value in values]) for c in range(WIDTH)]

    def feed(self, layer, rows, i):
        hidden = self.affine(layer["hidden"], rows[i])
        return self.affine(layer["output"], [self.activate(layer["activation"], x) for x in hidden])

    def forward(self, document, given):
        rows = list(map(self.numbers, given))
        *blocks, last = document["layers"]
        for layer, update in zip(blocks, (self.attend, self.feed), strict=True):
            seen = [self.norm(layer["norm"], row) for row in rows]
            rows = [
                [self.r(a + b) for a, b in zip(row, update(layer, seen, i), strict=True)]
                for i, row in enumerate(rows)
            ]
        return [x for row in rows for x in self.norm(last, row)]


def case(seed):
    choose = random.Random(seed).choice

    def vector(size=WIDTH):
        return [f"{choose(range(-40, 41))}/23" for _ in range(size)]

    def maps(*names):
        return {name: {"weight": [vector() for _ in range(WIDTH)]} for name in names}

    def norm():
        part = choose([{}, {"columns": [2, 0]}])
        size = len(part.get("columns", range(WIDTH)))
        kind, epsilon = choose(["layer", "rms"]), choose([0, "1/10"])
        return {"kind": kind, "epsilon": epsilon, "gain": vector(size), "bias": vector(size)} | part

    attention = {"scoring": "softmax", "pattern": PATTERNS[seed % 3], "rotary": vector(1)}
    feedforward = {"activation": ACTIVATIONS[seed % 4], **maps("hidden", "output")}
    layers = [
        {"type": "attention", "norm": norm(), "heads": [maps("query", "key", "value")]} | attention,
        {"type": "feedforward", "norm": norm()} | feedforward,
        {"type": "norm"} | norm(),
    ]
    return {"format": "exactformer-model/1", "layers": layers}, [vector() for _ in range(LENGTH)]


def outputs(document, rows, arithmetic, **options):
    model = model_from_json(model_to_json(model_from_json(document)))
    trace = forward(model, embed(model, [as_input(model, rows)]), arithmetic, **options)
    assert not trace.undecided.any()
    return list(map(trace.arithmetic.value, trace.steps[-1].state.flat))


def around(x, bits):
    with ctx.workprec(ORACLE_BITS):
        return arb(fmpq(x.numerator, x.denominator)) + arb(0, 2.0**-bits)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "loop"),
    [
        ("bfloat16", Loop(significant(8))),
        ("float32", Loop(significant(24))),
        ("float:40", Loop(significant(40))),
        ("float:70", Loop(significant(70))),
        ("fixed:12", Loop(lambda x: Fraction(round(x * 4096), 4096))),
        ("bfloat16,accumulator=float32", Loop(significant(8), significant(24))),
    ],
)
def test_rounded_passes_are_the_documented_steps(seed, name, loop):
    document, rows = case(seed)
    wanted, arithmetic = loop.forward(document, rows), arithmetic_named(name)
    assert outputs(document, rows, arithmetic) == wanted
    assert outputs(document, rows, arithmetic, plain=True) == wanted
    assert outputs(document, rows, Watched(arithmetic), plain=True) == wanted
    assert outputs(document, rows, arithmetic, only_row=1) == wanted[WIDTH : 2 * WIDTH]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("name", "bits"),
    [("exact", 300), ("ball:200", 300), ("mpmath:200", 150), ("numpy:float64", 30)],
)
def test_other_passes_meet_the_true_values(seed, name, bits):
    document, rows = case(seed)
    wanted = Loop(significant(ORACLE_BITS)).forward(document, rows)
    for found, true in zip(outputs(document, rows, arithmetic_named(name)), wanted, strict=True):
        ball = enclose(Real(found), 200)
        assert ball.rad() < 2.0**-100
        assert ball.overlaps(around(true, bits))
