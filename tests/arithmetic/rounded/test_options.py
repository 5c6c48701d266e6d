"""inner=, scale-first, saturate and rounded-angles, against a loop over fractions."""

import operator
from fractions import Fraction
from functools import partial, reduce

import mpmath
import pytest

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from tests.random_models import ACTIVATIONS, NUMBERS, random_model
from tests.reference import as_fraction

FORMATS = {**NAMED_FORMATS, "float:5": Format(5), "float:70": Format(70)}


def precisely(function, *numbers):
    with mpmath.workprec(400):
        return as_fraction(function(*(mpmath.mpf(x.numerator) / x.denominator for x in numbers)))


class Steps:
    """Operations in one format. The cases are such that none gives ∞ or NaN."""

    def __init__(self, format, sums=None, saturates=False):
        self.format, self.saturates = FORMATS[format], saturates
        self.sums = Steps(sums, saturates=saturates) if sums else self
        for name in ("add", "sub", "mul", "truediv"):
            setattr(self, name, partial(self.applied, getattr(operator, name)))

    def round(self, x):
        result = self.format.round(xf.Real(x))
        if self.saturates and isinstance(result, float):
            return self.format.largest * (1 if x > 0 else -1)
        return result.fraction()

    def applied(self, operation, *numbers):
        return self.round(operation(*numbers))

    def of(self, name, x):
        x = max(-1000, min(x, 1000)) if name == "exp" else x
        return self.round(precisely(getattr(mpmath, name), Fraction(x)))

    def dot(self, xs, ys, bias=0):
        return self.round(reduce(self.sums.add, [*map(self.sums.mul, xs, ys), bias]))

    def total(self, xs):
        return self.round(reduce(self.sums.add, xs))


class Loop:
    def __init__(self, name):
        format, *options = name.split(",")
        self.options = dict(option.partition("=")[::2] for option in options)
        wide, inner = map(self.options.get, ("accumulator", "inner"))
        self.main = self.inner = Steps(format, wide, "saturate" in self.options)
        if inner:
            is_wider = wide and FORMATS[wide].precision > FORMATS[inner].precision
            self.inner = Steps(inner, wide if is_wider else None, "saturate" in self.options)

    def affine(self, x, mapping):
        main = self.main
        columns = [[main.round(row.get(j, 0)) for row in mapping.weight] for j in range(len(x))]
        return list(map(partial(main.dot, x), columns, map(main.round, mapping.bias)))

    def norm(self, x, norm):
        if norm is None:
            return x
        inner, size = self.inner, self.inner.round(len(x))
        if norm.kind == "layer":
            x = [inner.sub(y, inner.truediv(inner.total(x), size)) for y in x]
        variance = inner.add(inner.truediv(inner.dot(x, x), size), inner.round(norm.epsilon))
        x = [inner.truediv(y, inner.of("sqrt", variance)) for y in x]
        x = list(map(inner.mul, x, map(self.main.round, norm.gain or [1] * len(x))))
        x = map(inner.add, x, map(self.main.round, norm.bias or [0] * 4))
        return list(map(self.main.round, x))

    def activate(self, activation, x):
        inner = self.inner
        add, mul, half = inner.add, inner.mul, inner.mul(Fraction(1, 2), x)
        match activation:
            case "relu":
                return max(x, 0)
            case "tanh":
                return inner.of("tanh", x)
            case "sigmoid" | "silu":
                return inner.truediv(x if activation == "silu" else 1, add(1, inner.of("exp", -x)))
            case "gelu":
                return mul(half, add(1, inner.of("erf", mul(inner.round("sqrt(1/2)"), x))))
            case "gelu-tanh":
                bent = add(x, mul(inner.round("0.044715"), mul(mul(x, x), x)))
                return mul(half, add(1, inner.of("tanh", mul(inner.round("sqrt(2/pi)"), bent))))
        slope, intercept = activation.pieces[sum(x >= inner.round(k) for k in activation.knots)]
        return add(mul(inner.round(slope), x), inner.round(intercept))

    def turned(self, vector, row, layer):
        if not layer.rotary:
            return vector
        main, (x, y, *rest) = self.main, vector
        angle = row * layer.rotary[0].fraction()
        if "rounded-angles" in self.options:
            angle = main.mul(main.round(row), main.round(layer.rotary[0]))
        c, s, mul = main.of("cos", angle), main.of("sin", angle), main.mul
        return [main.sub(mul(x, c), mul(y, s)), main.add(mul(x, s), mul(y, c)), *rest]

    def score(self, layer, head, rows, i, j):
        inner, scale = self.inner, self.inner.round(layer.scale)
        query = self.turned(self.affine(rows[i], head.query), i, layer)
        key = self.turned(self.affine(rows[j], head.key), j, layer)
        if "scale-first" in self.options:
            query, scale = [inner.mul(scale, x) for x in query], 1
        score = inner.mul(scale, inner.dot(query, key))
        if layer.softcap:
            cap = inner.round(layer.softcap)
            score = inner.mul(cap, inner.of("tanh", inner.truediv(score, cap)))
        return inner.add(score, inner.round(head.score_bias[i][j]) if head.score_bias else 0)

    def head(self, layer, head, rows, i):
        inner, reads = self.inner, range(i + 1 if layer.pattern == "causal" else len(rows))
        scores, divisor = [self.score(layer, head, rows, i, j) for j in reads], 1
        if layer.scoring == "softmax":
            weights = [inner.of("exp", inner.sub(x, max(scores))) for x in scores]
            divisor = inner.total(weights)
            if "divide-last" not in self.options:
                weights, divisor = [inner.truediv(x, divisor) for x in weights], 1
        else:
            weights = [Fraction(x == max(scores), scores.count(max(scores))) for x in scores]
        factors = map(inner.round, head.multiplier[i] if head.multiplier else [1] * len(rows))
        weights = list(map(inner.mul, map(inner.round, weights), factors))
        values = zip(*(self.affine(rows[j], head.value) for j in reads), strict=True)
        sums = [self.main.round(inner.truediv(inner.dot(weights, x), divisor)) for x in values]
        return self.affine(sums, head.output)

    def run(self, model, rows):
        (attention, units), main = model.layers, self.main
        rows = [list(map(main.round, row)) for row in rows]
        seen = [self.norm(row, attention.norm) for row in rows]
        for i, row in enumerate(rows):
            heads = [self.head(attention, head, seen, i) for head in attention.heads]
            row = [main.add(x, reduce(main.add, ys)) for x, *ys in zip(row, *heads, strict=True)]
            read = self.norm(row, units.norm)
            hidden = self.affine(read, units.hidden)
            hidden = [main.round(self.activate(units.activation, x)) for x in hidden]
            if units.gate:
                hidden = list(map(main.mul, hidden, self.affine(read, units.gate)))
            yield from map(main.add, row, self.affine(hidden, units.output))


@pytest.mark.parametrize(
    "name",
    [
        "bfloat16,inner=float32",
        "bfloat16,scale-first",
        "bfloat16,rounded-angles",
        "e4m3,saturate",
        "e5m2,inner=float16,saturate",
        "e4m3,accumulator=float32,inner=bfloat16,saturate",
        "float32,inner=float64,divide-last,scale-first,saturate,rounded-angles",
        "float:5,inner=float:70",
    ],
)
def test_the_engine_takes_the_steps_that_the_manual_gives(name):
    arithmetic = arithmetic_named(name)
    assert arithmetic.name == name
    large = [300, -250] * ("saturate" in name)
    for seed in range(len(name), len(name) + len(ACTIVATIONS)):
        model, rows = random_model(seed, NUMBERS + large, ["softmax", "average-hardmax"])
        expected = list(Loop(name).run(model, rows))
        for plain in (True, False):
            trace = forward(model, embed(model, [rows]), arithmetic, plain=plain)
            assert list(map(trace.arithmetic.value, trace.steps[-1].state.flat)) == expected


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("float32,inner=float16", "the inner format float16 does not hold every number of float32"),
        ("bfloat16,inner=float16", "does not hold every number of bfloat16"),
        ("float16,inner=", "unknown inner format"),
        ("float16,inner", "unknown rounding option 'inner'"),
        ("float16,saturate=yes", "unknown rounding option"),
        ("float16,saturate,saturate", "given twice"),
        ("float32,operands=tf32", "a premise of any-order"),
        ("fixed:8,any-order", "fixed:8 is fixed point"),
        ("torch:float16,saturate", "only a rounded arithmetic takes options"),
        ("torch:float64", "unknown arithmetic"),
    ],
)
def test_a_bad_option_is_refused(name, message):
    with pytest.raises(xf.InputError, match=message):
        arithmetic_named(name)
