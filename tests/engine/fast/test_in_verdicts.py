"""Fast paths as a check takes them: what it names, and what the cross-check catches."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.lanes import Lanes
from exactformer.checking.against import Against
from exactformer.methods.enumeration.lookup_screen import Screen
from exactformer.methods.enumeration.sweep import Sweep
from exactformer.proofs import bigbird, function_evaluation
from exactformer.proofs.function_evaluation.construction import CASES, pairs, two_layers
from tests.engine.fast.test_against_the_plain_pass import share_of_a


def claim_about(model, statement):
    return xf.Proof("test").claim(lambda: model, name="claim")(lambda: statement)


@given(*[st.integers(1, 3)] * 2, st.booleans(), st.booleans(), st.sampled_from([2, 0]), st.data())
def test_the_screen_lists_the_inputs_of_the_domain(keys, values, shuffled, bos, slots, data):
    net = xf.Network(bos="bos" if bos else None)
    (x,) = net.coords(x=1)
    tokens = ["bos", "|", *range(3), *((k, v) for k in range(3) for v in "abc")]
    net.embed({token: {x: place} for place, token in enumerate(tokens)})
    net.readout({"c": x, "a": x, "b": x})
    statement = xf.lookup(
        keys=range(keys),
        values=list("abc"[:values]),
        entry=lambda k, v: [(k, v), "|"][:slots],
        ask=lambda t: t,
        shuffled=shuffled,
    )
    domain, screen = statement.domain, Screen(net.build(), statement.table)
    start = data.draw(st.integers(0, domain.size - 1))
    indices = range(start, data.draw(st.integers(start + 1, domain.size)))
    for index, contents, answer in zip(indices, *screen._inputs(indices), strict=True):
        case = domain.element(domain.digits(index))
        listed = [tokens[int(screen._vectors[each][0].fraction())] for each in contents]
        assert listed == ["bos"] * bos + statement.input(**case)
        assert "cab"[answer] == case["f"][case["t"]]


@pytest.mark.parametrize(
    ("model", "case", "arithmetic", "verdict"),
    [
        (pairs(3), 3, "exact", "verified"),
        (pairs(3, "softmax", 5), 3, "exact", "verified"),
        (pairs(4, "softmax", Fraction(1, 2)), 2, "exact", "refuted"),
        (pairs(3, "rightmost-hardmax"), 3, "exact", "refuted"),
        (two_layers(3), 5, "bfloat16", "verified"),
        (pairs(3), 3, "ball:2", "undecided"),
    ],
)
def test_the_screen_changes_no_result(model, case, arithmetic, verdict, monkeypatch):
    claim = claim_about(model, CASES[case].answers(len(model.build().readout.labels)))
    screened = xf.check(claim, arithmetic=arithmetic)
    monkeypatch.setattr(Sweep, "screen", None)
    for each in (screened, xf.check(claim, arithmetic=arithmetic)):
        assert (each.verdict, each.inputs_checked) == (verdict, screened.inputs_checked)
        assert each.counterexample == screened.counterexample


def test_a_verdict_names_its_fast_paths_and_counts_its_cross_checks():
    mapping = xf.check(bigbird.proof["contextual-mapping"], {"n": 6})
    assert (mapping.fast_paths, mapping.cross_checked) == (["big-integers", "query-sign"], 3)
    lookup = function_evaluation.proof["case-3"]
    assert xf.check(lookup, cross_check=0).fast_paths == ["one-row", "value-table"]
    assert xf.check(lookup, {"n": 2}, cross_check=100).cross_checked == 16
    assert xf.check(lookup, {"n": 9}, cross_check=5).cross_checked == 5
    with pytest.raises(xf.InputError, match="--cross-check is 0 or more"):
        xf.check(lookup, cross_check=-1)


def test_the_cross_check_catches_a_screen_that_passes_everything(monkeypatch):
    claim = claim_about(pairs(4, "softmax", Fraction(1, 2)), CASES[2].answers(4))
    monkeypatch.setattr(Screen, "passed", lambda self, cases, arithmetic: len(cases))
    assert xf.check(claim, cross_check=0).verdict == "verified"
    result = xf.check(claim, cross_check=20)
    assert (result.verdict, "the plain pass disagrees" in result.reason) == ("undecided", True)


def test_the_cross_check_catches_wrong_values_that_are_still_distinct(monkeypatch):
    values = Lanes.values
    monkeypatch.setattr(Lanes, "values", lambda self, x: values(self, x + 1))
    assert xf.check(bigbird.proof["contextual-mapping"], {"n": 4}).verdict == "undecided"


def test_an_input_function_may_reuse_its_list():
    net, rows = xf.Network(), [[0]]
    net.coords(x=1)

    def overwrite(i):
        rows[0][0] = i
        return rows

    holds = lambda run, i: xf.ne(run.output["x"][0], 20)  # noqa: E731
    result = xf.check(claim_about(net, xf.forall(i=range(50), input=overwrite, holds=holds)))
    assert result.counterexample.variables == ({"i": 20},)


@pytest.mark.parametrize("entry", [True, 0.5, np.float64(0.5), None])
def test_an_entry_that_is_no_exact_number_is_refused_in_any_input(entry):
    net = xf.Network()
    net.coords(x=1)
    statement = xf.forall(
        i=range(50),
        input=lambda i: [[entry if i == 30 else Fraction(i % 3, 2)]],
        holds=lambda run, i: xf.le(run.output["x"][0], 1),
    )
    with pytest.raises(xf.InputError, match="row 0"):
        xf.check(claim_about(net, statement))


def test_on_many_inputs_a_margin_comes_from_the_float_filter():
    def majority(tokens):
        return [None] * 12 + ["most" if tokens.count("a") > 6 else "few"]

    model = share_of_a(0)
    against = Against(model=model, model_name="m", function=majority, function_name="f")
    result = xf.check(against.claim, {"length": 13})
    assert (result.verdict, "float64-filter" in result.fast_paths) == ("verified", True)
    margin = result.values["smallest margin"]
    assert abs(margin - Fraction(1, 13)) < Fraction(1, 10**12)
    with pytest.raises(xf.Undecided):  # Its ball holds the true margin.
        _ = margin == Fraction(1, 13)
