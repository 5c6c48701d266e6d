"""Small decoders with one layer of attention: random ones, and adders that are a little off."""

import random
from dataclasses import replace
from fractions import Fraction

import exactformer as xf
from exactformer.proofs.adder import adder

TOKENS = range(3)
SCORINGS = [
    *["softmax"] * 4,
    *("average-hardmax", "leftmost-hardmax", "rightmost-hardmax", "sigmoid", "relu"),
]
PATTERNS = ["full", "causal", "strictly-causal", {"window": {"before": 2, "after": 0}}]


def random_decoder(seed, width=3):
    rng = random.Random(seed)
    net = xf.Network(bos=rng.choice([None, 0]))
    (x,) = net.coords(x=width)
    few = rng.random() < 0.4  # So that scores tie.

    def numbers(count=width):
        return [
            Fraction(rng.randint(-1, 1) if few else rng.randint(-9, 9), 1 if few else 8)
            for _ in range(count)
        ]

    def forms(count=width):
        return [x.dot(numbers()) + numbers(1)[0] for _ in range(count)]

    def norm():
        return rng.choice([None, {"kind": rng.choice(["rms", "layer"]), "epsilon": "1/10"}])

    def feedforward(name):
        kind = rng.choice(["relu", "gelu", "silu", "tanh", "gated", "stairs"])
        units = [
            form.piecewise([0, 1], [(0, 0), (2, 1), (0, -1)])
            if kind == "stairs"
            else form.activate("silu") * forms(1)[0]
            if kind == "gated"
            else form.activate(kind)
            for form in forms()
        ]
        net.feedforward(name, add={x: units}, norm=norm())

    net.embed({token: {x: numbers()} for token in TOKENS})
    net.positions([{x: numbers()} for _ in range(12)])
    if rng.random() < 0.3:
        feedforward("first")
    scorings = [rng.choice(SCORINGS) for _ in range(rng.randint(1, 2))]
    is_soft = not any("hardmax" in each for each in scorings)
    heads = [
        xf.Head(query=forms(2), key=forms(2), add={x: forms()}, scoring=each, score_bias=bias)
        for each in scorings
        for bias in [rng.choice([None, "(j - i)/2"])]
    ]
    net.attend(
        "mix",
        *heads,
        scale=rng.choice([1, "1/8", 30, 2000]),
        pattern=rng.choice(PATTERNS),
        norm=norm() if is_soft else None,
        rotary=rng.choice([(), [1]]) if is_soft else (),
        prefix=rng.choice([(), (), [{x: numbers()}]]),
    )
    feedforward("last")
    net.readout(dict(zip(TOKENS, forms(len(TOKENS)), strict=True)), at=rng.choice([-1, -1, 0]))
    return net.build()


def nudged_adder(seed, digits, base, size):
    """Its tokens and positions are moved at random, by up to about `size`."""
    rng, model = random.Random(seed), adder(digits, base).build()

    def nudged(vector):
        return tuple(
            x + size * Fraction(rng.randint(-9, 9) * (rng.random() < 0.3), 9) for x in vector
        )

    tokens = {token: (*nudged(x[:3]), *x[3:]) for token, x in model.embedding.tokens.items()}
    positions = tuple((*nudged(x[:3]), *x[3:]) for x in model.positions)
    return replace(model, embedding=replace(model.embedding, tokens=tokens), positions=positions)


def addition(digits, base, prompt=lambda a, b: [*a, *b, "="]):
    number = xf.sequences(range(base), digits)
    writes = xf.transducer(
        start=0, step=lambda carry, a, b: divmod(a + b + carry, base), finish=lambda carry: [carry]
    )
    return xf.generates(a=number, b=number, prompt=prompt, writes=writes)


def claim_of(model, statement):
    return xf.Proof("test").claim(lambda: model, name="it")(lambda: statement)
