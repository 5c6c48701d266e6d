"""Every rounding model that the engine has lies within the bounds."""

import numpy as np
import pytest

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.errors import Unbounded
from tests.random_models import INTEGERS, NUMBERS, random_model

SEEDS = 18
SWITCHES = ["", ",divide-last,scale-first", ",saturate,rounded-angles"]
FLOAT32 = [",accumulator=float32", ",inner=float32", ",accumulator=float32,inner=float32"]


def arrays(trace):
    for step in trace.steps:
        yield step.state
        for head in step.heads:
            yield from (block.scores for block in head.blocks)
            yield from (block.weights for block in head.blocks if block.weights is not None)
            yield head.results


@pytest.mark.parametrize(
    ("stated", "wider"),
    [
        ("float32", ["", ",accumulator=float64", ",inner=float64"]),
        ("bfloat16", ["", *FLOAT32]),
        ("bfloat16,accumulator=float32", ["", ",inner=float32"]),
        ("float16,inner=float32", ["", ",accumulator=float32"]),
        ("float:6", ["", ",accumulator=float:7"]),
        ("float64", [""]),
    ],
)
def test_each_order_and_option_is_within_the_bounds(stated, wider):
    bounds, bounded = arithmetic_named(f"{stated},any-order"), 0
    others = [arithmetic_named(stated + x + y) for x in wider for y in SWITCHES]
    for seed in range(SEEDS * len(stated), SEEDS * len(stated) + SEEDS):
        model, rows = random_model(seed, INTEGERS if seed % 4 == 0 else NUMBERS)
        batch = embed(model, [rows])
        try:
            intervals = list(arrays(forward(model, batch, bounds)))
        except Unbounded:
            continue
        bounded += 1
        for arithmetic in (others[seed % len(others)], others[(5 * seed + 1) % len(others)]):
            for x, found in zip(intervals, arrays(forward(model, batch, arithmetic)), strict=True):
                found = np.array(found, float)
                assert ((-x.real <= found) & (found <= x.imag)).all(), (seed, arithmetic.name)
    assert bounded > SEEDS // (10 if stated == "float:6" else 2)
