"""Attention layers that take several patterns in turn."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.formats.inputs.masks import with_pattern
from exactformer.formats.model_file.reader import model_from_json
from exactformer.formats.model_file.writer import model_to_json
from tests import reference
from tests.engine.test_random_models import run_batch
from tests.strategies import RATIONALS, family_cases, patterns

SELF, LEFT, RIGHT = [[0], [1], [2]], [[0], [0, 1], [1, 2]], [[0, 1], [1, 2], [2]]


def network():
    net = xf.Network()
    return net, *net.coords(x=1)


def shift(net, name, x, centre, pattern):
    """A row whose x is `centre` gains the spread of what it reads."""
    heads = [xf.Head(query=2 * (x - centre) + s, key=x, add={x: x}, gain=s) for s in (1, -1)]
    net.attend(name, *heads, scoring="leftmost-hardmax", pattern=pattern)


def test_the_cycle_goes_on_through_layers_and_families():
    net, x = network()
    cycle = {"cycle": [SELF, LEFT, RIGHT]}
    shift(net, "a", x, 0, cycle)
    net.feedforward("not counted", add={x: xf.relu(x)})
    shift(net, "b", x, xf.sweep(1, 4, 1), cycle)
    shift(net, "c", x, xf.sweep(1, 5, 1), cycle | {"only": 1})
    shift(net, "d", x, 0, cycle)
    model = model_from_json(model_to_json(net.build()))
    a, _, b, c, d = model.layers
    layers = [a, *map(b.member, range(4)), c.member(0), c.member(1), d]
    taken = [list(map(list, layer.pattern)) for layer in layers]
    assert taken == [SELF, LEFT, RIGHT, SELF, LEFT, LEFT, LEFT, RIGHT]
    assert model.depth == 1 + 1 + 4 + 15 + 1
    assert with_pattern(model, "causal").layers[2].member(1).pattern == "causal"


def test_a_long_family_is_skipped_to_the_one_pattern_that_acts():
    net, x = network()
    shift(net, "shifts", x, xf.sweep(0, 10**12, 1), {"cycle": [SELF, SELF, LEFT]})
    big = 3 * 10**10 + 2
    assert xf.run(net, [[1], [big], [0]]).output["x"] == [1, 2 * big - 1, 0]


def test_two_idle_members_do_not_speak_for_a_third_pattern():
    net, x = network()
    nothing = [[], [], []]
    query, cycle = 1 + 0 * xf.sweep(1, 9, 1), {"cycle": [nothing, nothing, SELF]}
    net.attend("a", query=query, key=x, add={x: 1}, scoring="average-hardmax", pattern=cycle)
    assert xf.run(net, [[0]] * 3).output["x"] == [3] * 3


@given(family_cases(RATIONALS).filter(lambda x: "heads" in x[0]["layers"][0]["first"]), st.data())
def test_skipping_equals_the_fraction_loop(case, data):
    document, *inputs = case
    (family,) = document["layers"]
    family["first"].pop("pattern", None)
    family["cycle"] = data.draw(st.lists(patterns(len(inputs[0])), min_size=1, max_size=3))
    found = [list(run.output.rows) for run in run_batch(document, inputs)]
    assert found == [reference.forward(document, rows) for rows in inputs]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ({"cycle": []}, "a cycle is a list of patterns"),
        ({"cycle": ["full", "ful"]}, r"cycle\[1\]: .*pattern"),
        ({"cycle": ["full"], "only": 1}, "only is the index of one of 1 patterns"),
        ({"cycle": ["full"], "at": 0}, "option of a cycle"),
    ],
)
def test_a_bad_cycle_is_refused(pattern, message):
    net, x = network()
    with pytest.raises(xf.InputError, match=message):
        shift(net, "a", x, 0, pattern)
