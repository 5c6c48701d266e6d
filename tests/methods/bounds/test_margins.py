"""Each bound on a cell is held against the true margin of each input in it, by the plain engine."""

from functools import cache
from itertools import product

import numpy as np
import pytest

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.instance import Instance
from exactformer.engine.fast.balls import ball_forward
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.methods.bounds.numbers import NARROW, WIDE
from exactformer.methods.bounds.sweep import Blocks
from exactformer.methods.bounds.trellis import FREE, split
from exactformer.reals.real import enclose
from tests.decoders import TOKENS, addition, nudged_adder, random_decoder

RUNNING_SUM = xf.generates(
    s=xf.sequences(TOKENS, 3),
    prompt=lambda s: [s[2], s[0], s[1]],
    writes=xf.transducer(
        start=0,
        step=lambda total, s: ((total + s) % 2, (total + s) % 3),
        finish=lambda total: [2] * total,
    ),
)


def all_paths(trellis):
    paths = np.full((1, len(trellis)), FREE)
    for column in range(len(trellis)):
        paths = split(trellis, paths, column)
    return paths


def compare(model, statement, numbers):
    """Gives how many bounds were finite. The inputs must each be met once at each step."""
    blocks, finite, met = Blocks(Instance((model,), statement)), 0, []
    layout, labels = blocks.layout, list(model.readout.labels)

    @cache
    def logits_on(tokens):
        batch, row = embed(model, [tokens]), model.readout.at
        trace = ball_forward(model, batch, 300, row)
        if trace.undecided.any():  # Balls cannot see a tie.
            exact = forward(model, batch, EXACT, only_row=row, plain=True)
            return [enclose(x, 300) for x in exact.logits[0, 0]]
        return trace.logits[0, 0]

    @cache
    def margin(tokens, expected):
        logits = list(logits_on(tokens))
        own = logits.pop(labels.index(expected))
        return min(float((own - x).upper()) for x in logits)

    for question in dict.fromkeys(question for question, _ in blocks.all):
        paths, cells = all_paths(question.trellis), question.first_cells(10**6)
        step = len(question._step.rows) - len(layout.steps[0].rows)
        pairs = [(tuple(x[step][0]), x[step][1]) for x in map(layout.tokens_on, paths)]
        met += [(layout.digits(path), step) for path in paths]
        with numbers.in_force():
            margins = question.margins(numbers)
            closely = [margins.close(cells, turned=x).margins for x in (True, False)]
            found = [(cells, margins.quick(cells)), (paths, margins.quick(paths))]
        for some, bounds in [*found, *((cells, x) for x in closely)]:
            inside = ((some[:, None] == FREE) | (some[:, None] == paths)).all(axis=-1)
            assert (inside.sum(axis=0) == 1).all()
            for cell, path in zip(*np.nonzero(inside), strict=True):
                assert bounds[cell] <= margin(*pairs[path])
            finite += int((bounds > -1e9).sum())
    domain = statement.domain
    every = product(*map(range, domain.radices))
    steps = ((x, len(statement.expected(domain.element(x)))) for x in every)
    assert sorted(met) == [(x, step) for x, count in steps for step in range(count)]
    return finite


@pytest.mark.parametrize("seed", range(12))
def test_on_random_decoders(seed):
    assert compare(random_decoder(seed), RUNNING_SUM, WIDE if seed % 8 == 7 else NARROW) > 50


def test_on_an_adder_that_is_a_little_off():
    assert compare(nudged_adder(0, 3, 2, xf.Real("1/50")), addition(3, 2), NARROW) > 50


STYLES = ["OneLayerGPT", "Rotary", "ComplexRotary", "FiniteMask", "SoftmaxByHand", "Pooled"]


@pytest.mark.parametrize("style", STYLES)
def test_on_imported_modules(imported, style):
    assert compare(imported(style)[1], RUNNING_SUM, NARROW) > 50
