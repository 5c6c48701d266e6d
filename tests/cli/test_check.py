from fractions import Fraction
from itertools import product

import pytest

UNDECIDED = "function-evaluation/case-1 --max-inputs 5 --method enumeration"
SURPRISING = "bigbird/contextual-mapping --set n=4 --arithmetic mpmath:8"


class TestList:
    def test_it_names_proofs_claims_and_parameters(self, cli):
        assert len(cli("list").out.splitlines()) == len(cli("list --json").json["proofs"])
        listed = cli("list -v")
        assert (listed.status, listed.err) == (0, "")
        assert {"printed-bounds", "case-3", "delta"} <= set(listed.out.split())

    def test_the_fixed_ids_are_there(self, cli):
        proofs = {proof["name"]: proof for proof in cli("list --json").json["proofs"]}
        ids = {claim["id"] for claim in proofs["function-evaluation"]["claims"]}
        cases = ["1", "2", "3", "4", "5-two-layers", "5-one-layer"]
        assert {f"function-evaluation/case-{case}" for case in cases} <= ids
        assert "function-evaluation/score-gap" in ids
        assert proofs["bigbird"]["parameters"]["delta"]["default"] == "1/2"


class TestJson:
    def test_a_verified_claim(self, cli):
        (claim,) = cli("check bigbird/bounds --json").json["claims"]
        expected = {
            "id": "bigbird/bounds",
            "verdict": "verified",
            "expected": "holds",
            "parameters": {"n": 2, "d": 1, "delta": "1/2"},
            "arithmetic": "exact",
            "method": "enumeration",
            "inputs_checked": 4,
            "counterexample": None,
        }
        assert {name: claim[name] for name in expected} == expected
        assert claim["values"]["S"] == ["4", "24", "176"]
        assert claim["values"]["T"] == ["4", "28", "212"]

    def test_a_refuted_claim(self, cli):
        (claim,) = cli("check bigbird/printed-global-id --json").json["claims"]
        found = claim["counterexample"]
        assert (claim["verdict"], claim["expected"]) == ("refuted", "refuted")
        assert claim["repaired_by"] == "bigbird/buckets"
        assert found["inputs"] == [[["0", "1"], ["0", "0"], ["2", "0"]]]
        assert (found["left"], found["right"]) == ("4", "8")

    def test_an_irrational_number_is_enclosed_to_30_digits(self, cli):
        (claim,) = cli("check function-evaluation/score-gap --set n=8 --json").json["claims"]
        gap = claim["values"]["gap"]
        lower, upper = Fraction(gap["lower"]), Fraction(gap["upper"])
        assert (1 - upper) ** 2 < Fraction(1, 2) < (1 - lower) ** 2  # The gap is 1 − 1/√2.
        assert 0 < upper - lower < lower / 10**29

    def test_a_sample_states_its_size_and_seed(self, cli):
        checked = cli("check function-evaluation/case-3 --sample 10 --seed 7 --json")
        (claim,) = checked.json["claims"]
        assert (claim["verdict"], claim["inputs_checked"], claim["seed"]) == ("sampled", 10, 7)

    def test_a_float_run_gives_an_estimate_and_its_departure(self, cli):
        checked = cli("check bigbird/bounds --set n=5 --arithmetic numpy:float32 --json")
        (claim,) = checked.json["claims"]
        departure = claim["departure"]["value"]
        assert (claim["verdict"], claim["arithmetic"]) == ("estimated-false", "numpy:float32")
        assert Fraction(departure["exact"]) != Fraction(departure["found"])


class TestTerminal:
    def test_a_refutation_gives_both_sides_and_the_repair(self, cli):
        report = cli("check bigbird/printed-recurrence").out
        for fact in ("bigbird/printed-recurrence", "refuted", "28", "34", "bigbird/recurrence"):
            assert fact in report

    def test_a_claim_about_formulas_says_that_no_network_ran(self, cli):
        assert "no network" in " ".join(cli("check bigbird/cells").out.lower().split())

    def test_a_grid_shows_every_verdict(self, cli):
        report = cli("check bigbird/unique-encoding --set n=2..3 --set delta=1/2,1/3").out
        lines = [line.split() for line in report.splitlines()]
        assert ["2", "verified", "verified"] in lines
        assert ["3", "refuted", "verified"] in lines


class TestSet:
    def test_every_combination_is_run(self, cli):
        claims = cli("check bigbird/buckets --set n=2..3,5 --set delta=1/2,1/3 --json").json
        settings = [(x["parameters"]["n"], x["parameters"]["delta"]) for x in claims["claims"]]
        assert settings == list(product([2, 3, 5], ["1/2", "1/3"]))

    def test_a_claim_is_not_rerun_for_a_parameter_that_it_ignores(self, cli):
        claims = cli("check bigbird/cells --set n=2..6 --set delta=0.25,1/4 --json").json["claims"]
        assert [claim["parameters"] for claim in claims] == [{"delta": "1/4"}]

    def test_a_parameter_goes_to_the_proofs_that_have_it(self, cli):
        checked = cli("check bigbird/cells function-evaluation/score-gap --set delta=1/3 --json")
        assert [x["parameters"] for x in checked.json["claims"]] == [{"delta": "1/3"}, {"n": 3}]


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ("relative-positions", 0),
        ("bigbird/printed-bounds", 0),
        ("bigbird/unique-encoding --set n=2..3", 0),
        ("bigbird/bounds --arithmetic numpy:float64", 0),
        (SURPRISING, 1),
        (UNDECIDED, 3),
    ],
)
@pytest.mark.parametrize("form", ["", "--json"])
def test_the_exit_status(cli, arguments, status, form):
    checked = cli(f"check {arguments} {form}")
    assert (checked.status, checked.err) == (status, "")


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("bigbird --set delta=0.3", "1/D"),
        ("bigbird --set delta=1", "1/D"),
        ("bigbird --set delta=1/0", "1/D"),
        ("bigbird --set n=1", "from 2"),
        ("bigbird --set n=3,1", "from 2"),
        ("bigbird --set n=two", "an integer"),
        ("bigbird --set n", "NAME=VALUE"),
        ("bigbird --set n=5..2", "A..B"),
        ("bigbird --set n=2 --set n=3", "twice"),
        ("bigbird --set size=2", "n, d, delta"),
        ("bigbird/bound", "'bounds'"),
        ("bigbird/cells bigbird/bound", "'bounds'"),
        ("big-bird", "'bigbird'"),
        ("missing.py", "no such file"),
        ("bigbird --arithmetic quad", "numpy:float64"),
        ("bigbird --arithmetic ball:0", "ball:BITS"),
        ("bigbird --method guess", "enumeration"),
        ("bigbird --sample 0", "at least 1"),
        ("bigbird --max-bits 0", "positive"),
        ("bigbird --sample many", "--sample"),
        ("bigbird --frobnicate", "--frobnicate"),
    ],
)
def test_bad_input_gets_one_line_that_helps(cli, arguments, hint):
    assert hint in cli(f"check {arguments}").refusal
