"""Score biases, multipliers, prefixes, projections and kernels, in the engine and its consumers."""

import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.diagnosis.departure import compare_with_exact
from exactformer.engine.fast.labels import labels_of
from exactformer.engine.inputs import as_input, embed
from exactformer.formats.model_file.reader import model_from_json
from exactformer.formats.model_file.writer import model_to_json
from exactformer.model.features import FRAME, PLAIN_ATTENTION, Understood
from exactformer.symbolic.digest import digest
from tests import reference
from tests.engine.test_random_models import assert_encloses_reference, output, run_batch
from tests.strategies import HARDMAXES, RATIONALS, cases, family_cases, varied

RATIONAL = (*HARDMAXES, "sparsemax")
ROWS = [[1, 0], [2, 0], [4, 0]]
MIXING = {"key_projection": [[1, 0, 0], [0, 1, 1]], "value_projection": [[1, 1, 0], [0, 0, 2]]}
VARIANTS = {
    "score_bias": {"score_bias": "j - i"},
    "multiplier": {"multiplier": [[1, 0, 2]] * 3},
    "prefix": {"prefix": [5]},
    "key_projection": MIXING,
    "features": {"features": "elu+1", "scoring": "kernel"},
}


def head(*, prefix=(), query=1, scoring="average-hardmax", **options):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    options |= {"prefix": [{x: value} for value in prefix], "scoring": scoring}
    net.attend("a", query=query, key=x, add={y: x}, **options)
    return net.build()


@given(varied(cases(RATIONAL, depth=2, inputs=2)), st.integers(0, 3))
def test_batches_saved_files_and_single_rows_equal_the_fraction_loop(case, place):
    document, *inputs = case
    expected = [reference.forward(document, rows) for rows in inputs]
    saved = json.loads(json.dumps(model_to_json(model_from_json(document))))
    assert [list(run.output.rows) for run in run_batch(saved, inputs)] == expected
    row = place % len(inputs[0])
    singled_out = run_batch(document, inputs, only_row=row, plain=True)
    assert [run.output.rows[row] for run in singled_out] == [rows[row] for rows in expected]


@given(varied(cases(RATIONAL, depth=1, feedforward=False)))
def test_trace_readings_equal_those_of_the_fraction_loop(case):
    document, rows = case
    (layer,) = document["layers"]
    stage = xf.run(model_from_json(document), rows)[0]
    for index, each in enumerate(layer["heads"]):
        values = reference.offered(layer, each, rows, "value")
        assert {j: list(stage.values(index)[j]) for j in values} == values
        for row in range(len(rows)):
            assert stage.scores(row, index) == reference.scores(layer, each, rows, row)
            assert stage.weights(row, index) == reference.final_weights(layer, each, rows, row)


@given(
    varied(cases(["softmax"], depth=1, feedforward=False), ("elu+1", "performer")),
    st.sampled_from(["exact", "ball:40"]),
)
def test_enclosures_contain_the_mpmath_value(case, arithmetic):
    assert_encloses_reference(*case, arithmetic)


@given(varied(family_cases(RATIONALS, inputs=1), kernels=()))
def test_a_family_equals_the_fraction_loop(case):
    assert output(*case) == reference.forward(*case)


def test_formulas_and_rotations_see_the_prefix_before_row_0():
    stage = xf.run(head(prefix=[0, 0], query=0, score_bias="100*n + 10*i + j"), ROWS)[0]
    assert stage.scores(1) == {-2: 308, -1: 309, 0: 310, 1: 311, 2: 312}
    net = xf.Network()
    (z,) = net.coords(z=2)
    turning = {"rotary": ["pi/2"], "prefix": [{z: [1, 0]}], "scoring": "softmax"}
    net.attend("a", query=[0, 1], key=z, add={z: z}, **turning)
    assert xf.run(net, [[1, 0]])[0].scores(0) == {-1: -1, 0: 0}


def test_a_prefix_passes_through_the_pre_norm_and_wins_a_leftmost_tie():
    model = head(prefix=[7], scoring="leftmost-hardmax", norm={"kind": "rms", "epsilon": 0})
    stage = xf.run(model, ROWS)[0]
    assert (stage.best(0), stage.attends(0)) == ({-1, 0, 1, 2}, {-1})


@pytest.mark.parametrize("name", VARIANTS)
def test_each_variant_is_not_plain_and_has_its_own_digest(name):
    model = head(**VARIANTS[name])
    plain = Understood(FRAME, PLAIN_ATTENTION)
    assert (plain.covers(head()), plain.covers(model)) == (True, False)
    assert digest([model]) != digest([head()])
    assert digest([model]) == digest([model_from_json(model_to_json(model))])


@pytest.mark.parametrize("name", sorted(VARIANTS.keys() - {"score_bias"}))
def test_pytorch_refuses_what_it_would_drop(name):
    pytest.importorskip("torch")
    with pytest.raises(xf.InputError, match=f"({name}|kernel) cannot be carried over"):
        xf.to_torch(head(**VARIANTS[name]))


@pytest.mark.parametrize(
    ("options", "exact", "found"),
    [
        ({"prefix": [Fraction(4097, 1024)]}, [-1], [-1, 2]),
        (MIXING | {"key_projection": [[1, 0, 0], ["1.001", 0, 0]]}, [1], [0, 1]),
    ],
)
def test_a_departure_names_rows_that_are_not_the_inputs(options, exact, found):
    model = head(**options)
    inputs = [as_input(model, ROWS)]
    decision = compare_with_exact([model], inputs, arithmetic_named("bfloat16"), None).decision
    assert (decision.exact, decision.found) == (exact, found)
    assert set(found) <= set(decision.attention.columns)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"score_bias": [[1, 2], [3]]}, "score_bias: a matrix needs rows of one length"),
        ({"score_bias": 3}, "score_bias: expected a list of rows"),
        ({"score_bias": "1/(i - j)"}, "score_bias: at i = 0, j = 0, n = 3: .*division by zero"),
        ({"multiplier": [[1] * 3] * 3, "prefix": [1]}, "multiplier: it is 3×3, .* needs 3×4"),
        ({"key_projection": [[1] * 3]}, "come together, in one shape"),
        ({"key_projection": [[1]], "value_projection": [[1]]}, "for 1 rows, but the input has 3"),
        (MIXING | {"pattern": "causal"}, "no pattern or prefix"),
        (MIXING | {"query": xf.sweep(0, 1, 1), "pattern": {"cycle": ["full", "causal"]}}, "no pat"),
        ({"scoring": "kernel"}, "come together"),
        ({"features": "1+relu"}, "come together"),
        ({"scoring": "kernel", "features": "elu"}, "feature map"),
        ({"scoring": "kernel", "features": [[1, 2]]}, "the size of a query"),
        ({"scoring": "normalised-kernel", "features": "identity"}, "positive scores"),
        ({"scoring": "normalised-kernel", "features": "elu+1", "scale": 0}, "positive scores"),
    ],
)
def test_what_has_no_meaning_is_refused(options, message):
    with pytest.raises(xf.InputError, match=message):
        xf.run(head(**options), ROWS)


@given(varied(cases(RATIONAL, depth=2, inputs=2)))
def test_the_fast_passes_give_the_signs_of_the_fraction_loop(case):
    document, *inputs = case
    outputs = [reference.forward(document, rows) for rows in inputs]
    weight = [[1, 0]] + [[0, 0]] * (len(outputs[0][0]) - 1)
    readout = {"weight": weight, "labels": ["not negative", "negative"], "ties": "first"}
    model = model_from_json(document | {"readout": readout})
    batch = embed(model, [as_input(model, rows) for rows in inputs])
    found = labels_of(model, batch, arithmetic_named("exact")).chosen
    assert found.tolist() == [[int(row[0] < 0) for row in rows] for rows in outputs]
