"""Verdicts for all kernels: what is verified, what is refuted, and what must stay open."""

import json
from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.checking.replay import record_of, replay
from exactformer.proofs.function_evaluation import proof as lookups
from exactformer.report.as_json import dumps, precision_document
from exactformer.report.findings import findings
from exactformer.report.widths import findings as precision_findings

WIDE_SUMS = "bfloat16,accumulator=float32"


def claim_of(net, statement):
    return xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)


def verdict(net, rows, holds, arithmetic):
    claim = claim_of(net, xf.forall(input=lambda: rows, holds=holds))
    return xf.check(claim, arithmetic=arithmetic).verdict


@pytest.mark.parametrize(("n", "method"), [(6, "reduction"), (4, "enumeration")])
def test_a_lookup_without_ties_is_verified(n, method):
    result = xf.check(lookups["case-1"], {"n": n}, arithmetic=f"{WIDE_SUMS},any-order")
    assert (result.verdict, result.method, result.cross_checked) == ("verified", method, 3)
    assert "subnormals may be flushed" in result.rounding_model


def test_a_failure_in_another_order_is_named_and_can_be_replayed():
    claim = lookups["case-3"]
    assert xf.check(claim, {"n": 62}, arithmetic="bfloat16").verdict == "verified"
    result = xf.check(claim, {"n": 62}, arithmetic="bfloat16,any-order")
    assert (result.verdict, result.fails_in, result.fault) == ("refuted", WIDE_SUMS, "rounding")
    assert WIDE_SUMS in dict(findings(result))["Order"]
    assert replay(record_of(claim, result), lambda _: claim).verdict == "refuted"


def test_pytorch_fails_where_its_wide_sums_do():
    pytest.importorskip("torch")
    results = [xf.check(lookups["case-3"], {"n": n}, arithmetic="torch:bfloat16") for n in (58, 62)]
    assert [result.verdict for result in results] == ["estimated-true", "estimated-false"]
    assert results[1].departure.decision.cause == "tie"


def test_a_computed_tie_stays_open_unless_it_is_exact():
    inexact, exact = (
        xf.check(lookups["case-2"], {"n": n}, arithmetic="float32,any-order") for n in (3, 4)
    )
    assert (inexact.verdict, exact.verdict) == ("undecided", "verified")
    assert "row 3 may attend to row 1 or 3" in inexact.reason


@pytest.mark.parametrize("scoring", ["leftmost-hardmax", "average-hardmax"])
@pytest.mark.parametrize(("other", "expected"), [(2, "verified"), (-1, "undecided")])
def test_a_tie_does_no_harm_if_either_winner_is_right(scoring, other, expected):
    net, third = xf.Network(), Fraction(1, 3)
    key, value, out = net.coords(key=1, value=1, out=1)
    net.attend("top", query=1, key=key, add={out: value}, scoring=scoring)
    rows = [[third, 3, 0], [third, other, 0], [0, -9, 0]]
    found = verdict(net, rows, lambda run: xf.gt(run.output["out"][0], 0), "float32,any-order")
    assert found == expected


@pytest.mark.parametrize(
    ("terms", "arithmetic", "expected"),
    [
        ([100, 100, -100, 1], "bfloat16", "verified"),
        ([256, -256, 1, 0], "bfloat16", "undecided"),
        ([256, -256, 1, 0], WIDE_SUMS, "verified"),
    ],
)
def test_a_sum_is_exact_only_if_it_is_in_every_order(terms, arithmetic, expected):
    net = xf.Network()
    (x,) = net.coords(x=4)
    net.readout(x.dot([1, 1, 1, 1]))
    rows, holds = [terms], lambda run: xf.eq(run.label, sum(terms))
    assert verdict(net, rows, holds, arithmetic) == "verified"
    assert verdict(net, rows, holds, f"{arithmetic},any-order") == expected


def test_operands_are_cut_only_on_request():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.readout(x - y)
    rows, holds = [[4097, 4096]], lambda run: xf.gt(run.label, 0)
    assert verdict(net, rows, holds, "float32,any-order") == "verified"
    assert verdict(net, rows, holds, "float32,any-order,operands=tf32") == "undecided"


def test_an_inner_format_is_a_premise():
    net = xf.Network()
    net.coords(x=2)
    net.norm("norm", kind="rms", epsilon=Fraction(1, 10**5))
    rows, holds = [[300, 300]], lambda run: xf.gt(run.output["x"][0][0], Fraction(99, 100))
    assert verdict(net, rows, holds, "float16,any-order") == "refuted"
    assert verdict(net, rows, holds, "float16,inner=float32,any-order") == "verified"


def test_no_proof_for_every_length_speaks_of_all_kernels():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({"a": {x: 1}, "b": {x: -1}})
    net.accept(x)
    claim = claim_of(net, xf.every_length(accepts="(a|b)*a"))
    assert xf.check(claim, arithmetic="float32").verdict == "proved"
    small = xf.Budget(inputs=1000)
    assert xf.check(claim, arithmetic="float32,any-order", budget=small).verdict == "undecided"


def test_a_checkpoint_keeps_only_what_the_bounds_have_passed(tmp_path):
    options = {"arithmetic": "float32,any-order", "checkpoint": tmp_path / "checkpoint"}
    for _ in range(2):
        assert xf.check(lookups["case-2"], {"n": 3}, **options).verdict == "undecided"


def test_a_precision_report_says_which_formats_are_safe():
    claim = lookups["case-1"]
    report = xf.precision(claim, {"n": 18})
    lines, least = list(precision_findings(report)), report.least_any_order_bits
    assert [heading for heading, _ in lines[:4]] == ["At", "Safe", "Unsure", "Unsafe"]
    assert lines[1][1].startswith("float64, float32, float16")
    assert "one order of operations" in report.rounding_model
    assert least > report.least_float_bits
    for bits in (least - 1, least):
        result = xf.check(claim, {"n": 18}, arithmetic=f"float:{bits},any-order")
        assert (result.verdict == "verified") == (bits == least)
    document = json.loads(dumps(precision_document(report)))
    assert document["least_any_order_bits"] == least
    for name, entry in document["formats"].items():
        result = xf.check(claim, {"n": 18}, arithmetic=f"{name},any-order")
        assert entry["any_order"]["verdict"] == result.verdict
