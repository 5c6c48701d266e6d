"""The engine against an independent forward pass, and its shortcuts against its plain pass."""

from fractions import Fraction

import pytest
from flint import arb, ctx, fmpq
from hypothesis import assume, given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.formats.model_file.reader import model_from_json
from exactformer.reals.real import enclose
from tests import reference
from tests.strategies import INTEGERS, SCORINGS, cases

ONE_CHOICE = ("leftmost-hardmax", "rightmost-hardmax")


def run_batch(document, inputs, arithmetic="exact", **options):
    model = model_from_json(document)
    batch = embed(model, [as_input(model, rows) for rows in inputs])
    trace = forward(model, batch, arithmetic_named(arithmetic), **options)
    return [xf.Run(trace, index) for index in range(len(inputs))]


def output(document, rows, arithmetic="exact"):
    return list(xf.run(model_from_json(document), rows, arithmetic=arithmetic).output.rows)


def assert_encloses_reference(document, rows, arithmetic):
    try:
        found = output(document, rows, arithmetic)
    except xf.Undecided:
        assume(False)
    for row, expected in zip(found, reference.forward(document, rows), strict=True):
        for number, value in zip(row, expected, strict=True):
            ball = enclose(number, 128)
            with ctx.workprec(2 * reference.EXP_BITS):
                assert ball.is_finite()
                assert ball.contains(arb(fmpq(value.numerator, value.denominator)))


@given(cases())
def test_exact_equals_the_fraction_loop_after_every_layer(case):
    document, rows = case
    run = xf.run(model_from_json(document), rows)
    stages = [run.input, *(run[index] for index in range(len(document["layers"])))]
    assert [list(stage.rows) for stage in stages] == reference.states(document, rows)


@given(cases(depth=1, feedforward=False))
def test_trace_readings_equal_those_of_the_fraction_loop(case):
    document, rows = case
    (layer,) = document["layers"]
    stage = xf.run(model_from_json(document), rows)[0]
    for index, head in enumerate(layer["heads"]):
        assert stage.values(index) == [tuple(reference.affine(head["value"], x)) for x in rows]
        for row in range(len(rows)):
            scores = reference.scores(layer, head, rows, row)
            weights = reference.weights(layer["scoring"], scores)
            levels = sorted(set(scores.values()), reverse=True)
            assert stage.scores(row, index) == scores
            assert stage.weights(row, index) == weights
            assert stage.best(row, index) == reference.best(scores)
            assert stage.attends(row, index) == {j for j in weights if weights[j]}
            assert stage.margin(row, index) == (levels[0] - levels[1] if levels[1:] else None)


@pytest.mark.parametrize("arithmetic", ["exact", "ball:64"])
@given(case=cases(scorings=("softmax", *SCORINGS), depth=2))
def test_enclosures_contain_the_mpmath_value(arithmetic, case):
    assert_encloses_reference(*case, arithmetic)


@given(cases(), st.integers(2, 24))
def test_coarse_balls_never_make_a_wrong_choice(case, bits):
    assert_encloses_reference(*case, f"ball:{bits}")


@pytest.mark.parametrize(("arithmetic", "bits"), [("numpy:float64", 53), ("numpy:float32", 24)])
@given(case=cases(depth=1, feedforward=False))
def test_floats_choose_alike_where_the_margin_exceeds_their_error(arithmetic, bits, case):
    # The terms of a query or key add up to at most 3·2·2 + 2 = 14 in size, and so those of a score
    # to 2·2·14². Each term meets at most 16 roundings, and (1 + u)^16 − 1 < 17u.
    error = 2 * 2 * 14**2 * Fraction(17, 2**bits)
    document, rows = case
    model = model_from_json(document)
    exact, floats = xf.run(model, rows)[0], xf.run(model, rows, arithmetic=arithmetic)[0]
    for head in range(len(model.layers[0].heads)):
        for row in range(len(rows)):
            rounded = floats.scores(row, head)
            assert all(abs(rounded[j] - x) <= error for j, x in exact.scores(row, head).items())
            margin = exact.margin(row, head)
            if margin is None or margin > 2 * error:
                # Rounding may break a true tie, but only in favour of one of the tied rows.
                assert floats.attends(row, head) <= exact.best(row, head)
                assert bool(floats.attends(row, head)) == bool(rounded)


@given(cases(scorings=ONE_CHOICE, numbers=INTEGERS))
def test_floats_that_have_nothing_to_round_are_exact(case):
    # A layer multiplies sizes by less than 2^7, so every score is an integer below 2^53.
    expected = reference.forward(*case)
    assert output(*case, "numpy:float64") == expected
    assert output(*case, "mpmath:53") == expected


@given(cases(inputs=3), st.sampled_from(["exact", "numpy:float32", "mpmath:12"]))
def test_a_batch_equals_its_inputs_run_alone(case, arithmetic):
    document, *inputs = case
    together = [list(run.output.rows) for run in run_batch(document, inputs, arithmetic)]
    assert together == [output(document, rows, arithmetic) for rows in inputs]


@given(cases(inputs=2), st.sampled_from(["exact", "mpmath:12"]))
def test_the_accelerated_pass_equals_the_plain_pass(case, arithmetic):
    document, *inputs = case
    fast, plain = (run_batch(document, inputs, arithmetic, plain=flag) for flag in (False, True))
    assert [list(run.output.rows) for run in fast] == [list(run.output.rows) for run in plain]


@given(cases(), st.integers(-4, 3))
def test_a_row_that_is_singled_out_equals_that_row_of_the_full_pass(case, place):
    document, rows = case
    row = place % len(rows) - (len(rows) if place < 0 else 0)
    (run,) = run_batch(document, [rows], only_row=row)
    assert run.output.rows[row] == reference.forward(document, rows)[row]
