"""A family that is run lazily must equal its members, run one after another."""

from dataclasses import replace
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import spending
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.formats.model_file.reader import model_from_json
from tests.strategies import HARDMAXES, family_cases

STEPS = st.sampled_from([1, -1, "1/2", "-1/3", 0, "sqrt(2)/2", "-sqrt(3)/4"])


def unrolled(model):
    (family,) = model.layers
    members = (replace(family.member(i), name=f"member-{i}") for i in range(family.count))
    return replace(model, layers=tuple(members))


def assert_equals_its_members(model, *inputs):
    batch = embed(model, [as_input(model, rows) for rows in inputs])
    lazy, in_full = forward(model, batch, EXACT), forward(unrolled(model), batch, EXACT, plain=True)
    for index in range(len(inputs)):
        assert xf.Run(lazy, index).output.rows == xf.Run(in_full, index).output.rows


def bumps(centre):
    """Each member adds to y a tent of height and half-width 1 around its centre."""
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    offset = x - centre
    net.feedforward(
        "bumps", add={y: xf.relu(offset + 1) - 2 * xf.relu(offset) + xf.relu(offset - 1)}
    )
    return net.build()


def window(threshold, scoring, half_width=Fraction(1, 2)):
    """Two heads that cancel, except in the rows whose x is within `half_width` of the threshold."""
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    below = xf.Head(query=x - threshold + half_width, key=x, add={y: x})
    above = xf.Head(query=x - threshold - half_width, key=x, add={y: x}, gain=-1)
    net.attend("window", below, above, scoring=scoring)
    return net.build()


@given(family_cases(STEPS))
def test_random_families_equal_their_members(case):
    document, *inputs = case
    assert_equals_its_members(model_from_json(document), *inputs)


@given(
    st.sampled_from(HARDMAXES),
    st.sampled_from([1, -1, "1/2", "-3/2", "sqrt(2)", "-sqrt(2)/2"]).map(xf.Real),
    st.lists(st.integers(-4, 44), min_size=2, max_size=3),
)
def test_mostly_idle_families_equal_their_members(scoring, step, half_steps):
    # The inputs lie on the members' thresholds or halfway between, so gates are exactly 0.
    rows = [[k * step / 2, 0] for k in half_steps]
    assert_equals_its_members(window(xf.sweep(0, 20 * step, step), scoring, step / 2), rows)
    assert_equals_its_members(bumps(xf.sweep(0, 20 * step, step)), rows)


@pytest.mark.parametrize("scoring", HARDMAXES)
def test_a_member_that_acts_only_at_a_zero_query_is_not_skipped(scoring):
    # The heads take the two extreme keys, which sum to 0, unless a zero query ties all three.
    net = xf.Network()
    x, key, y = net.coords(x=1, key=1, y=1)
    query = x - xf.sweep(0, 10**12, 1)
    heads = [xf.Head(query=sign * query, key=key, add={y: key}) for sign in (1, -1)]
    net.attend("tie", *heads, scoring=scoring)
    tied = {"leftmost-hardmax": -2, "rightmost-hardmax": 1, "average-hardmax": Fraction(1, 3)}
    rows = [[0, -1, 0], ["1/2", 1, 0], [10**12, "1/2", 0]]
    assert xf.run(net, rows).output["y"] == [tied[scoring], 0, tied[scoring]]


def test_a_relu_that_is_zero_at_one_member_only_is_not_idle():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    index = xf.sweep(0, 9, 1)
    net.feedforward("ramp", add={y: xf.relu(index + x) - xf.relu(x)})
    assert xf.run(net, [[1, 0]]).output["y"] == [sum(range(10))]


@pytest.mark.parametrize("arithmetic", ["exact", "ball:256"])
@pytest.mark.parametrize("ends", [(0, 10**30, 1), (10**30, 0, -1)])
def test_a_vast_family_runs_only_the_members_that_act(ends, arithmetic):
    model = window(xf.sweep(*ends), "leftmost-hardmax")
    run = xf.run(model, [[7, 0], [10**29, 0], [-5, 0]], arithmetic=arithmetic)
    assert model.depth == 10**30 + 1
    assert run.output["y"] == [10**29 + 5, 10**29 + 5, 0]


def test_a_vast_family_with_irrational_steps_finds_the_member_that_acts():
    step = xf.Real("3*sqrt(2)")
    model = bumps(xf.sweep(0, 10**15 * step, step))
    rows = [[10**14 * step + Fraction(1, 4), 0], [10**13 * step + 2, 0]]
    assert xf.run(model, rows).output["y"] == [Fraction(3, 4), 0]


def test_a_softmax_family_equals_its_members():
    model = window(xf.sweep(0, 5, 1), "softmax")
    lazy, in_full = (
        xf.run(each, [[1, 0], [3, 0]], arithmetic="mpmath:80") for each in (model, unrolled(model))
    )
    assert lazy.output.rows == in_full.output.rows


def test_a_query_of_size_two_changes_its_choice_without_a_change_of_sign():
    net = xf.Network()
    key, value, y = net.coords(key=2, value=1, y=1)
    query = [xf.sweep(1, 20, 1), 15]
    net.attend("turn", query=query, key=key, add={y: value}, scoring="leftmost-hardmax")
    assert xf.run(net, [[0, 1, 0, 0], [1, 0, 1, 0]]).output["y"] == [5, 5]


@pytest.mark.parametrize(
    ("scoring", "arithmetic"), [("softmax", "exact"), ("leftmost-hardmax", "numpy:float64")]
)
def test_a_vast_family_that_cannot_skip_is_undecided(scoring, arithmetic):
    with pytest.raises(xf.Undecided, match="raise --max-layers"):
        xf.run(window(xf.sweep(0, 10**9, 1), scoring), [[1, 0], [3, 0]], arithmetic=arithmetic)


def test_a_family_whose_members_all_act_stops_at_the_budget():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("count", add={x: xf.relu(xf.sweep(1, 10, 1))})
    with spending(xf.Budget(layers=10)):
        assert xf.run(net, [[0]]).output["x"] == [55]
    with spending(xf.Budget(layers=9)), pytest.raises(xf.Undecided):
        xf.run(net, [[0]])


def test_two_idle_members_with_an_active_one_between_them_allow_no_skip():
    # Member i adds i − 2x, which is 0 for even i and 1 for odd i.
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("halve", add={x: xf.relu(xf.sweep(0, 9, 1) - 2 * x + 10) - 10})
    assert xf.run(net, [[0]]).output["x"] == [5]


def test_a_member_that_cannot_be_decided_leaves_the_run_undecided():
    model = window(xf.sweep(0, 5, 1), "leftmost-hardmax")
    with pytest.raises(xf.Undecided, match="too close"):
        xf.run(model, [["1/3", 0], ["1/3 + 2^-100", 0]], arithmetic="ball:53")
