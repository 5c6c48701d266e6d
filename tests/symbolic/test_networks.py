"""Networks run on symbols."""

import json
from fractions import Fraction

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, Max, symbols

import exactformer as xf
from exactformer.certificates.values import truth
from exactformer.checking.replay import record_of, replay
from exactformer.claims.proof import instantiate
from exactformer.reals.symbols import reading_symbols
from exactformer.symbolic.arithmetic import as_real
from exactformer.verdicts.symbolic_run import SymbolicNetwork

x, y, w, out = symbols("x y w out")


def network(scoring="average-hardmax", weight=w):
    """Adds the largest v to u if the weight is positive, and then |v|."""
    net = xf.Network()
    v, u = net.coords(v=1, u=1)
    net.attend("top", query=weight, key=v, add={u: v}, scoring=scoring)
    net.feedforward("size", add={u: xf.relu(v) + xf.relu(-v)})
    return net


def claim_of(model=network, **arguments):
    usual = {"input": [[x, 0], [y, 0]], "reads": lambda run: {out: run.output["u"][0]}}
    return xf.Proof("p").claim(model, name="c")(lambda: xf.theorem(**usual | arguments))


RIGHT = Eq(out, Max(x, y) + Abs(x))


def test_hardmax_and_relu_become_cases():
    result = xf.check(claim_of(given=w > 0, shows=RIGHT))
    assert (result.verdict, result.depths) == ("proved", [2])
    assert len(result.certificate.paths) == 9  # The order of x and y, and the sign of x: not of y.


def test_a_tie_at_the_edge_of_the_assumptions_refutes():
    found = xf.check(claim_of(given=w >= 0, shows=RIGHT)).counterexample
    at = found.variables[0]
    assert at["w"] == 0
    assert found.left == (at["x"] + at["y"]) / 2 + abs(at["x"])
    assert found.inputs == [[(at["x"], 0), (at["y"], 0)]]


def test_a_rounded_network_gets_no_proof():
    claim = claim_of(given=[w > 0, Eq(x, 1), Eq(y, 2)], shows=RIGHT)
    assert xf.check(claim, arithmetic="float32").verdict == "undecided"
    assert xf.check(claim, arithmetic="numpy:float64").verdict == "estimated-true"
    third = claim_of(given=[w > 0, Eq(3 * x, 1)], shows=RIGHT)
    rounded = xf.check(third, arithmetic="float32")
    assert (rounded.verdict, rounded.fault) == ("refuted", "rounding")
    assert xf.check(claim_of(given=w >= 0, shows=RIGHT), arithmetic="mpmath:53").fault == "design"


small = st.fractions(-2, 2, max_denominator=2)


@pytest.mark.parametrize("scoring", ["average-hardmax", "leftmost-hardmax", "softmax"])
def test_the_formula_of_a_run_is_true_of_the_exact_run_and_of_no_other_result(scoring):
    theorem = instantiate(claim_of(lambda: network(scoring), shows=RIGHT), {}).statement
    formula, _ = SymbolicNetwork(theorem).run(lambda signs, conditions, term: "<=>")

    @settings(max_examples=20)
    @given(small, small, small)
    def at(a, b, weight):
        exact = xf.run(network(scoring, weight), [[a, 0], [b, 0]]).output["u"][0]
        point = {"x": xf.Real(a), "y": xf.Real(b), "w": xf.Real(weight), "answered": xf.Real(1)}
        assert not truth(formula, point | {"out": exact + Fraction(1, 1000)})
        assert scoring == "softmax" or truth(formula, point | {"out": exact})

    at()


def test_a_case_that_is_not_followed_says_nothing_of_the_result():
    theorem = instantiate(claim_of(shows=RIGHT), {}).statement
    formula, paths = SymbolicNetwork(theorem).run(lambda signs, conditions, term: ">")
    point = {"x": xf.Real(1), "y": xf.Real(2), "w": xf.Real(-1), "out": xf.Real(77)}
    assert (len(paths), truth(formula, point)) == (1, True)


@pytest.mark.parametrize("function", [lambda v: v, abs, lambda v: v * v + 1, lambda v: v.exp()])
def test_nothing_about_an_unknown_is_decided_numerically(function):
    with reading_symbols(lambda expression: as_real(("real", "x"))), pytest.raises(xf.Undecided):
        bool(function(xf.Real(x)) > 0)


def test_outside_a_theorem_a_symbol_is_no_number():
    with pytest.raises(xf.InputError, match="has no value"):
        xf.Real(x)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"given": [w > 0, Eq(out, 3)]}, "only shows may mention it"),
        ({"input": [[x, 0], [out, 0]]}, "only shows may mention it"),
        ({"reads": lambda run: {sympy.Symbol("m", integer=True): 1}}, "real symbol of its own"),
        ({"reads": lambda run: {out: max(run.output["u"])}}, "cannot compare unknowns"),
        ({"model": lambda: network(weight=sympy.Symbol("p", positive=True))}, "whose sign"),
    ],
)
def test_a_result_cannot_narrow_down_the_inputs(arguments, message):
    with pytest.raises(xf.InputError, match=message):
        xf.check(claim_of(**{"given": w > 0, "shows": out**2 + 1 > 0} | arguments))


def larger():
    net = xf.Network()
    v, u = net.coords(v=1, u=1)
    net.feedforward("idle", add={u: xf.relu(-v)})
    net.readout({0: v, 1: u})
    return net


@pytest.mark.parametrize(("lowest", "proved"), [(0, False), (1, True)])
def test_a_tie_must_be_ruled_out_even_where_the_conclusion_holds_anyway(lowest, proved):
    claim = claim_of(
        larger,
        given=x >= lowest,
        input=[[x, Fraction(1234, 4567)]],
        reads=lambda run: {out: run.labels[0]},
        shows=sympy.Implies(x > 1, Eq(out, 0)),
    )
    assert (xf.check(claim).verdict == "proved") == proved


def test_the_statement_has_the_input_and_says_what_was_read():
    claim = claim_of(given=w > 0, input=[[x, 0], [x, y + 1]], shows=Eq(out, x + Abs(x)))
    result = xf.check(claim)
    lines = dict(result.certificate.statement())
    assert (lines["For all"], lines["Input"]) == ("reals w, x, y", "(x, 0), (x, 1 + y)")
    assert "the values that `reads` takes" in lines["Where"]
    record = json.loads(json.dumps(record_of(claim, result))) | {"input": ["forged"]}
    assert dict(replay(record, lambda id: claim).certificate.statement()) == lines


@pytest.mark.parametrize(("weight", "text"), [(1 / w, "1/w"), (sympy.sqrt(w), "sqrt(w)")])
def test_a_weight_that_may_have_no_value_is_listed(weight, text):
    claim = claim_of(lambda: network(weight=weight), input=[[x, 0]], shows=out >= 0)
    result = xf.check(claim)
    (sentence,) = result.assumes
    assert sentence.startswith(f"{text} has a value")
    record = json.loads(json.dumps(record_of(claim, result)))
    assert replay(record, lambda id: claim).assumes == result.assumes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": lambda: network(weight=symbols("w", real=True))}, "two different things"),
        ({"reads": lambda run: {symbols("out", real=True): 1}}, "two different things"),
        ({"given": [w > 0, Eq(symbols("answered"), 1)]}, "reserved"),
    ],
)
def test_a_name_means_one_thing_in_the_network_and_in_the_statement(arguments, message):
    with pytest.raises(xf.InputError, match=message):
        xf.check(claim_of(**{"given": w > 0, "shows": RIGHT} | arguments))


NORM = {"kind": "rms", "epsilon": 1}


@pytest.mark.parametrize(
    ("layer", "name"),
    [
        (lambda net, v: net.norm("n", **NORM), "norm"),
        (lambda net, v: net.feedforward("f", add={v: xf.relu(v)}, norm=NORM), "norm"),
        (lambda net, v: net.feedforward("f", add={v: v.activate("gelu")}), "GELU"),
        (lambda net, v: net.feedforward("f", add={v: v.activate("gelu-tanh")}), "tanh"),
        (lambda net, v: net.feedforward("f", add={v: v.activate("tanh")}), "tanh"),
    ],
)
def test_a_part_that_cannot_run_on_symbols_is_refused_by_name(layer, name):
    def model():
        net = xf.Network()
        layer(net, net.coords(v=1, u=1)[0])
        return net

    with pytest.raises(xf.InputError, match=name) as refusal:
        xf.check(claim_of(model, shows=Eq(out, 0)))
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(("sign", "verdict"), [(-1, "proved"), (1, "refuted")])
def test_rotary_positions_turn_symbols(sign, verdict):
    def model():
        net = xf.Network()
        v, u = net.coords(v=2, u=1)
        net.attend("a", query=v, key=v, add={u: v[0]}, scoring="average-hardmax", rotary=["pi"])
        return net

    claim = claim_of(
        model,
        input=[[x, 0, 0], [y, 0, 0]],
        reads=lambda run: {out: run["a"].scores(0)[1]},
        shows=Eq(out, sign * x * y),
    )
    assert xf.check(claim).verdict == verdict


@pytest.mark.parametrize(("shows", "verdict"), [(Max(x, y), "proved"), (y, "refuted")])
def test_the_bos_is_a_row_like_any_other(shows, verdict):
    def model():
        net = xf.Network(bos="start")
        v, u = net.coords(v=1, u=1)
        net.embed({"start": {v: x}, "a": {v: y}})
        net.attend("top", query=1, key=v, add={u: v}, scoring="average-hardmax")
        return net

    assert xf.check(claim_of(model, input=["a"], shows=Eq(out, shows))).verdict == verdict
