"""The matrices that the builder writes, and what it says when it is misused."""

from fractions import Fraction

import pytest
import sympy

import exactformer as xf
from exactformer import relu, sweep


def dense(mapping):
    weight = [[row.get(j, 0) for j in range(mapping.outputs)] for row in mapping.weight]
    return weight, list(mapping.bias)


def attend(net, x, **changes):
    net.attend("a", **{"query": x, "key": x, "add": {x: x}, "scoring": "softmax", **changes})


@pytest.fixture
def parts():
    """A network with a coordinate x of size 1, and v of size 2."""
    net = xf.Network()
    return net, *net.coords(x=1, v=2)


def test_a_head_becomes_four_matrices(parts):
    net, x, v = parts
    add = {v[1]: x + 5, x: v.dot([3, 4])}
    net.attend("a", query=[2 * x - 1, 7], key=-v / 2, add=add, gain=6, scoring="softmax", scale=3)
    (layer,) = net.build().layers
    (head,) = layer.heads
    half = Fraction(1, 2)
    assert dense(head.query) == ([[2, 0], [0, 0], [0, 0]], [-1, 7])
    assert dense(head.key) == ([[0, 0], [-half, 0], [0, -half]], [0, 0])
    assert dense(head.value) == ([[1, 0], [0, 3], [0, 4]], [5, 0])
    assert dense(head.output) == ([[0, 0, 6], [6, 0, 0]], [0, 0, 0])
    assert (layer.scale, layer.pattern, layer.residual) == (3, "full", True)


def test_a_relu_that_is_used_twice_is_one_hidden_unit(parts):
    net, x, v = parts
    unit = relu(1 - x)
    net.feedforward("f", add={v: [unit + 2, 3 * unit - relu(v[0])]}, residual=False)
    (layer,) = net.build().layers
    assert dense(layer.hidden) == ([[-1, 0], [0, 1], [0, 0]], [1, 0])
    assert dense(layer.output) == ([[0, 1, 3], [0, 0, -1]], [0, 2, 0])
    assert not layer.residual


def test_a_sweep_includes_both_ends(parts):
    net, x, _ = parts
    net.feedforward("f", add={x: relu(x - 2 * sweep(1, 2, "1/2"))})
    (family,) = net.build().layers
    assert [family.member(i).hidden.bias for i in range(family.count)] == [(-2,), (-3,), (-4,)]


def test_sympy_constants_scale_a_form_from_either_side(parts):
    net, x, _ = parts
    net.name("f", sympy.sqrt(2) * x * sympy.sqrt(8) + sympy.Rational(1, 3))
    assert dense(net.build().forms["f"]) == ([[4], [0], [0]], [Fraction(1, 3)])


def test_a_row_is_the_sum_of_its_fields_and_its_position(parts):
    net, x, v = parts
    net.embed({"start": {v: (1, 2)}})
    net.embed_kind("pair", {0: {x: 10}}, {"b": {x: 5, v[0]: 3}})
    net.positions({v[1]: 100 * i} for i in range(3))
    assert xf.run(net, ["start", ("pair", 0, "b")]).input.rows == [(0, 1, 2), (15, 3, 100)]


def test_names_and_a_numeric_readout_read_rows(parts):
    net, x, v = parts
    net.name("shifted", v - [x, 1])
    net.readout(x + v[1], at=0)
    run = xf.run(net, [[1, 2, 3], [4, 5, 6]])
    assert net.build().column_names == ["x", "v[0]", "v[1]"]
    assert (run.output["x"], run.output["shifted"]) == ([1, 4], [(1, 2), (1, 5)])
    assert (run.label, run.labels) == (4, [4, 10])


def test_a_built_model_does_not_change_with_its_network(parts):
    net, x, _ = parts
    net.embed({"a": {x: 1}})
    model = net.build()
    net.embed({"b": {x: 2}})
    attend(net, x)
    assert (model.depth, list(model.embedding.tokens)) == (0, ["a"])


MISUSES = {
    "in one call": lambda net, x, v: net.coords(y=1),
    "size of y must be a positive integer": lambda net, x, v: xf.Network().coords(y=0),
    "has no coordinates": lambda net, x, v: xf.Network().build(),
    "not linear": lambda net, x, v: x * x,
    "is a float": lambda net, x, v: x * 0.5,
    "division by zero": lambda net, x, v: x / 0,
    "sizes 1 and 2 cannot be added": lambda net, x, v: x + v,
    "dotted with 3 numbers": lambda net, x, v: v.dot([1, 2, 3]),
    "do not lead from 0 to 1": lambda net, x, v: sweep(0, 1, "2/3"),
    "do not lead from 1 to 0": lambda net, x, v: sweep(1, 0, 1),
    "form 'f': the name is used twice": lambda net, x, v: [net.name("f", x), net.name("f", v)],
    "'x' is used twice": lambda net, x, v: [net.name("x", v), net.build()],
    "'a' is used twice": lambda net, x, v: [attend(net, x), attend(net, x), net.build()],
    "embedded twice": lambda net, x, v: [net.embed({"a": {}}), net.embed({"a": {}})],
    "token 'a': an embedding holds numbers": lambda net, x, v: net.embed({"a": {x: v[0]}}),
    "a token is a string": lambda net, x, v: net.embed({None: {}}),
    "non-empty table": lambda net, x, v: net.embed_kind("k", {}),
    "both alone and by its kind": lambda net, x, v: [
        net.embed({("k", 0): {}}),
        net.embed_kind("k", {0: {}}),
        net.build(),
    ],
    "positions: 2 coordinates are given 1 values": lambda net, x, v: net.positions([{v: 1}]),
    "given two values": lambda net, x, v: net.positions([{v: (1, 2), v[0]: 3}]),
    "expected {coordinates: value}": lambda net, x, v: attend(net, x, add=x),
    "plain coordinates": lambda net, x, v: attend(net, x, add={2 * x: x}),
    "at least one coordinate": lambda net, x, v: attend(net, x, add={}),
    "at least one head": lambda net, x, v: net.attend("a", scoring="softmax"),
    "layer 'a': the query has size 1 but the key has size 2": lambda net, x, v: attend(
        net, x, key=v
    ),
    "unknown scoring 'hardmax'": lambda net, x, v: attend(net, x, scoring="hardmax"),
    "did you mean 'causal'": lambda net, x, v: attend(net, x, pattern="casual"),
    "neighbors[1]: -1 is not a row": lambda net, x, v: attend(net, x, pattern=[[0], [-1]]),
    "listed twice": lambda net, x, v: attend(net, x, pattern=[[0, 0]]),
    "its own network": lambda net, x, v: attend(net, x, key=xf.Network().coords(x=1)[0]),
    "relu() belongs": lambda net, x, v: attend(net, x, query=relu(x)),
    "sweep() belongs": lambda net, x, v: attend(net, x, key=sweep(0, 1, 1)),
    "only one sweep()": lambda net, x, v: attend(net, x, query=sweep(0, 1, 1) + sweep(0, 1, 1)),
    "layer must add to": lambda net, x, v: net.feedforward("f", add={}),
    "only inside them": lambda net, x, v: net.feedforward("f", add={x: relu(x) + x}),
    "cannot be nested": lambda net, x, v: net.feedforward("f", add={x: relu(relu(x))}),
    "readout: each logit must be a form of size 1": lambda net, x, v: net.readout({"a": v}),
    "at least one label": lambda net, x, v: net.readout({}),
    "unknown tie rule": lambda net, x, v: net.readout({"a": x}, ties="random"),
    "expected a Network or a Model": lambda net, x, v: xf.run("model.json", [[1]]),
}


@pytest.mark.parametrize("message", MISUSES)
def test_misuse_is_explained_in_one_line(parts, message):
    with pytest.raises(xf.InputError) as caught:
        MISUSES[message](*parts)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)
