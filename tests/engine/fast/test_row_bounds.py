"""Both float filters, and the pass in matrices of balls, against the reference pass in balls."""

from itertools import product

import numpy as np
import pytest
from flint import arb, ctx
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.base import OutOfRange
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.fast import bounded_rows, row_bounds
from exactformer.engine.fast.balls import ball_forward
from exactformer.engine.fast.float_filter import float_forward
from exactformer.engine.fast.row_bounds import row_bounds_forward
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.formats.model_file.reader import model_from_json
from exactformer.model.patterns import PATTERNS
from exactformer.reals.real import enclose
from tests.strategies import affines, document, heads, matrices, vectors

BITS = 4096
MORE = settings(max_examples=4 * settings().max_examples)
ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "tanh", "silu", "sigmoid", "identity")
ORDINARY = st.integers(-200, 200).map("{}/67".format)
TROUBLES = {
    "near ties": [1, "1+2^-52", "1-2^-53", "1+2^-70", -1],
    "cancellation": ["2^20", "-2^20", "2^20+1/3", "1/3"],
    "underflow": ["2^-540", "-2^-1074", "2^-1100", "2^-30", 0],
    "overflow": ["2^99", "-2^199", "2^600", 700, 1],
}
NUMBERS = st.sampled_from([ORDINARY, *(st.sampled_from(x) | ORDINARY for x in TROUBLES.values())])


def norms(width, numbers):
    return st.fixed_dictionaries(
        {"kind": st.sampled_from(["layer", "rms"]), "epsilon": st.sampled_from([0, "1e-5", 1])},
        optional={"gain": vectors(width, numbers), "bias": vectors(width, numbers)},
    )


def layers(width, numbers):
    common = {"residual": st.booleans(), "norm": norms(width, numbers)}
    square = affines(width, width, numbers)
    patterns = st.sampled_from([*PATTERNS, {"window": {"before": 1, "after": 0}}])
    attention = {
        "type": st.just("attention"),
        "scoring": st.just("softmax"),
        "pattern": patterns,
        "scale": st.sampled_from([1, "1/sqrt(2)", "-ln(n)"]),
        "heads": st.lists(heads(width, width, numbers, st.integers(1, 2)), min_size=1, max_size=2),
    }
    units = {"type": st.just("feedforward"), "hidden": square, "output": square}
    units["activation"] = st.sampled_from(ACTIVATIONS)
    return (
        st.fixed_dictionaries(attention, optional=common)
        | st.fixed_dictionaries(units, optional=common | {"gate": square})
        | norms(width, numbers).map({"type": "norm"}.__or__)
    )


@st.composite
def models(draw, numbers=NUMBERS, depth=2):
    """With the tokens 0 and 1, and a logit for each column."""
    numbers, width = draw(numbers), draw(st.integers(1, 3))
    file = document(*draw(st.lists(layers(width, numbers), min_size=1, max_size=depth)))
    tokens = enumerate(draw(matrices(2, width, numbers)))
    file["embedding"] = {"tokens": [{"token": i, "vector": x} for i, x in tokens]}
    file["positions"] = draw(matrices(4, width, numbers))
    file["readout"] = draw(affines(width, 2, numbers)) | {"labels": ["a", "b"]}
    return model_from_json(file)


def batch_of(model, inputs):
    return embed(model, [as_input(model, each) for each in inputs])


def assert_encloses(trace, model, inputs, rows):
    truth = forward(model, batch_of(model, inputs), arithmetic_named(f"ball:{BITS}"), plain=True)
    for index in np.flatnonzero(~trace.undecided & ~truth.undecided):
        for row in rows:
            found, wanted = (
                [*run.output.rows[row], *run.logits[row]]
                for run in (xf.Run(trace, index), xf.Run(truth, index))
            )
            for x, y in zip(found, wanted, strict=True):
                with ctx.workprec(2 * BITS):
                    x, y = enclose(x, 2 * BITS), enclose(y, 2 * BITS)
                    # A ball of no width is allowed, and then the reference's is the wider.
                    assert x.contains(y) if x.rad() > 4 * y.rad() else x.overlaps(y)


PASSES = {
    "rows": row_bounds_forward,
    "entries": float_forward,
    "balls": lambda model, batch, row: ball_forward(model, batch, 24, row),
}


@pytest.mark.parametrize("name", PASSES)
@MORE
@given(model=models(), row=st.sampled_from([None, 0, 2]))
def test_the_bounds_hold_the_value(name, model, row):
    inputs = [(0, 1, 1), (1, 1, 0)]
    try:
        trace = PASSES[name](model, batch_of(model, inputs), row)
        assert_encloses(trace, model, inputs, range(3) if row is None else [row])
    except (OutOfRange, xf.Undecided):
        assume(False)


@MORE
@given(models(st.just(ORDINARY), 1), st.integers(0, 99), st.sampled_from([2.0**-20, 2.0**-3]))
def test_an_error_is_carried_through_each_operation(model, seed, error):
    """Rounding is too slight to show a missing factor, so the input is moved by a known length."""
    embedded = row_bounds._Layout.embedded

    def moved(layout):
        rows = embedded(layout)
        steps = np.random.default_rng(seed).normal(size=rows.values.shape)
        steps *= error / np.linalg.norm(steps, axis=1, keepdims=True)
        return bounded_rows.Rows.of(rows.values + steps, rows.error + error)

    inputs = [(0, 1, 1), (1, 0, 0), (1, 1, 0)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_bounds._Layout, "embedded", moved)
        try:
            trace = row_bounds_forward(model, batch_of(model, inputs), None)
        except OutOfRange:
            assume(False)
    assert_encloses(trace, model, inputs, range(3))


@pytest.mark.parametrize("pattern", ["causal", "strictly-causal", "full", "anticausal"])
@pytest.mark.parametrize("row", [None, 1, -1])
def test_a_common_prefix_is_computed_once_if_no_row_reads_a_later_one(pattern, row, monkeypatch):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.embed({0: {x: "1/3"}, 1: {x: -1, y: "1/7"}})
    net.positions({y: "i/5"})
    for name in "ab":
        net.attend(name, query=x, key=y, add={x: y, y: x}, scoring="softmax", pattern=pattern)
    net.readout({"x": x, "y": y})
    model, inputs, sizes = net.build(), list(product([0, 1], repeat=5)), []
    attend = row_bounds._attend
    monkeypatch.setattr(
        row_bounds, "_attend", lambda *given: sizes.append(len(given[1].values)) or attend(*given)
    )
    trace = row_bounds_forward(model, batch_of(model, inputs), row)
    assert_encloses(trace, model, inputs, range(5) if row is None else [row])
    assert trace.logits.imag.max() < 2.0**-30
    looks_back = pattern in ("causal", "strictly-causal")
    assert set(sizes) == {2 + 4 + 8 + 16 + 32 if looks_back else 5 * 32}


@given(st.integers(1, 40), st.integers(1, 40), st.integers(-150, 150), st.booleans())
def test_the_bound_on_a_spectral_norm(rows, columns, exponent, of_rank_one):
    generator = np.random.default_rng(rows)
    matrix = np.ldexp(generator.normal(size=(1 if of_rank_one else rows, columns)), exponent)
    matrix = np.broadcast_to(matrix, (rows, columns))
    bound = bounded_rows._spectral_norm(matrix, bounded_rows._frobenius(matrix))
    assert 1 <= bound / np.linalg.norm(matrix, 2) < 1.13


def test_no_activation_is_steeper_than_is_assumed():
    def slopes(t):
        sigmoid, root = 1 / (1 + (-t).exp()), (2 / arb.pi()).sqrt()
        tanh, inner = (root * (t + arb("0.044715") * t * t * t)).tanh(), 1 + arb("0.134145") * t * t
        yield (1 + (t / arb(2).sqrt()).erf()) / 2 + t * (-t * t / 2).exp() * root / 2
        yield (1 + tanh) / 2 + t * (1 - tanh * tanh) * root * inner / 2
        yield sigmoid * (1 + t * (1 - sigmoid))

    cells = (arb(i / 4096, 1 / 8192) for i in range(-8 * 4096, 8 * 4096))
    assert all(abs(slope) < bounded_rows.SLOPE for cell in cells for slope in slopes(cell))
