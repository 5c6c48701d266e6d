"""Seeded models that use every kind of step, for the tests of rounding."""

import random
from fractions import Fraction

from exactformer import Real
from exactformer.model.activations import Piecewise
from exactformer.model.layers import KERNELS, SCORINGS, Affine, Attention, FeedForward, Head
from exactformer.model.model import Model
from exactformer.model.norms import Norm

WIDTH, LENGTH = 4, 4
NUMBERS = [0, 0, 1, -1, 2, *map(Fraction, ["1/2", "1/3", "-0.7", "9/8", "-0.3", "0.0002"])]
INTEGERS = [0, 0, 0, 1, 1, -1, 2]
STEP = Piecewise(
    (Real(0), Real("1/3")), tuple((Real(a), Real(b)) for a, b in [(0, 0), (3, 1), (1, 0)])
)
ACTIVATIONS = ["relu", "gelu", "gelu-tanh", "silu", "sigmoid", "tanh", STEP]


def random_model(seed, numbers=NUMBERS, scorings=SCORINGS, activations=ACTIVATIONS):
    """An attention layer and a feed-forward layer, and an input."""
    draw = random.Random(seed)

    def vector(size=WIDTH):
        return tuple(map(Real, draw.choices(numbers, k=size)))

    def matrix(rows):
        return tuple(vector() for _ in range(rows))

    def perhaps(value):
        return value if draw.random() < 0.4 else None

    def affine():
        entries = [(i, j, x) for i in range(WIDTH) for j, x in enumerate(vector())]
        return Affine.sparse(WIDTH, entries, perhaps(vector()) or (Real(0),) * WIDTH)

    def norm():
        kind = draw.choice(["layer", "rms"])
        return perhaps(Norm(kind, Real("1/10"), perhaps(vector()), perhaps(vector())))

    def head():
        bias = None if scoring in KERNELS else perhaps(matrix(LENGTH))
        return Head(*(affine() for _ in range(4)), bias, perhaps(perhaps(matrix(LENGTH))))

    scoring = scorings[seed % len(scorings)]
    attention = Attention(
        "attention",
        tuple(head() for _ in range(draw.randint(1, 3))),
        scoring,
        Real(draw.choice([1, 1, "1/2", "1/sqrt(3)"])),
        draw.choice(["full", "causal"]),
        norm=norm(),
        rotary=perhaps((Real("0.7"),)) or (),
        features="elu+1" if scoring in KERNELS else None,
        softcap=None if scoring in KERNELS else perhaps(perhaps(Real(3))),
    )
    activation = activations[seed % len(activations)]
    units = FeedForward("units", affine(), affine(), activation, True, norm(), perhaps(affine()))
    return Model(WIDTH, (attention, units)), draw.choices(matrix(3), k=LENGTH)
