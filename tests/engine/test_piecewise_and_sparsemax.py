"""Piecewise-linear units and sparsemax, against plain loops over Fractions."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.formats.model_file.reader import model_from_json
from exactformer.formats.model_file.writer import model_to_json
from tests import reference
from tests.engine.test_families import STEPS, assert_equals_its_members
from tests.strategies import RATIONALS, cases, document, piecewise_functions

FUNCTIONS = piecewise_functions(RATIONALS)


def units(knots, pieces, shift=0):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("units", add={y: (x - shift).piecewise(knots=knots, pieces=pieces)})
    return net


def sparse(query=1):
    net = xf.Network()
    score, value, y = net.coords(score=1, value=1, y=1)
    net.attend("sparse", query=query, key=score, add={y: value}, scoring="sparsemax")
    return net


@settings(max_examples=60)
@given(cases(scorings=["sparsemax"], depth=2), FUNCTIONS)
def test_random_models_match_the_reference_after_saving(case, function):
    data, rows = case
    for layer in data["layers"]:
        if layer["type"] == "feedforward":
            layer["activation"] = function
    model = model_from_json(model_to_json(model_from_json(data)))
    assert xf.run(model, rows).output.rows == reference.forward(data, rows)


def test_a_piece_is_closed_on_the_left():
    net = units([0, 1], [(0, 5), (-1, 0), (2, 7)])
    assert xf.run(net, [[x, 0] for x in (-1, 0, "1/2", 1)]).output["y"] == [
        5,
        0,
        -xf.Real(1) / 2,
        9,
    ]


@settings(max_examples=60)
@given(FUNCTIONS, STEPS, st.integers(-8, 8), st.integers(-8, 8), st.sampled_from([[1, 0], [0, 1]]))
def test_random_families_equal_their_members(function, step, x, other, output):
    first = {
        "type": "feedforward",
        "activation": function,
        "hidden": {"weight": [["1/2"], [0]]},
        "output": {"weight": [output]},
    }
    family = {"type": "family", "count": 16, "steps": [[step]], "first": first}
    assert_equals_its_members(model_from_json(document(family)), [[x, 0], [other, 0]])


def test_a_vast_family_stops_at_knots_other_than_zero():
    net = units([1000, 1003], [(0, 0), (0, 1), (0, 0)], xf.sweep(0, 10**20, 1))
    assert xf.run(net, [[10**15, 0], [1001, 0], [999, 0]]).output["y"] == [3, 2, 0]


def test_a_knot_that_cannot_be_compared_is_undecided():
    net = units(["1/3"], [(0, 0), (0, 1)])
    assert xf.run(net, [["1/3 - 2^-100", 0]]).output["y"] == [0]
    with pytest.raises(xf.Undecided, match="in layer 'units', a unit's argument and a knot"):
        xf.run(net, [["1/3 - 2^-100", 0]], arithmetic="ball:53")


def test_rounding_moves_a_knot_and_a_flat_piece_ignores_infinity():
    net = units(["1 + 2^-20"], [(1, 0), (0, 7)])
    assert xf.run(net, [[1, 0], [10**9, 0]], arithmetic="float16").output["y"] == [7, 7]


@pytest.mark.parametrize(("knot", "x"), [(0, 1000), (1000, 0)])
def test_a_nan_argument_or_knot_gives_nan(knot, x):
    with pytest.raises(xf.NoAnswer):
        xf.run(units([knot], [(0, 0), (0, 1)]), [[x, 0]], arithmetic="e4m3").output["y"][0]


@pytest.mark.parametrize(
    ("knots", "pieces", "cause"),
    [
        ([0], [(0, 0)], "one more piece than knots"),
        ([1, 1], [(0, 0)] * 3, "must increase"),
        (0, [(0, 0)] * 2, "knots is a list"),
        ([0], [0, 1], "list of pairs"),
    ],
)
def test_a_malformed_function_is_refused(knots, pieces, cause):
    with pytest.raises(xf.InputError, match=cause):
        units(knots, pieces)


def test_the_units_of_a_layer_share_one_function():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    step = [0], [(0, 0), (0, 1)]
    net.feedforward("same", add={y: x.piecewise(*step) - (x - 1).piecewise(*step)})
    with pytest.raises(xf.InputError, match="one activation"):
        net.feedforward("two", add={y: x.piecewise(*step) + x.piecewise([0], [(0, 0), (0, 2)])})


def test_sparsemax_drops_scores_over_several_rounds():
    scores = [0, "-1/10", "-6/10", "-99/100", "-99/100", -5]
    weights = xf.run(sparse(), [[score, 0, 0] for score in scores])["sparse"].weights(0)
    assert list(weights.values()) == [Fraction(11, 20), Fraction(9, 20), 0, 0, 0, 0]


def test_sparsemax_is_undecided_at_the_edge_of_its_support():
    with pytest.raises(xf.Undecided, match="scores of a sparsemax"):
        xf.run(sparse(), [["4/3", 1, 0], ["1/3", 0, 0]], arithmetic="ball:53")


def test_a_sparsemax_family_is_not_skipped_by_the_sign_of_its_query():
    # The second row has no weight until the query is below 1.
    net = sparse(xf.sweep(5, "1/4", "-1/4"))
    assert xf.run(net, [[1, 0, 0], [0, 1, 0]]).output["y"][0] == Fraction(1 + 2 + 3, 8)
