import json
from fractions import Fraction
from pathlib import Path

import pytest


def copier(scoring="leftmost-hardmax", **changes):
    """Each row (x, y) adds to y the x of the rows with the largest y."""
    head = {
        "query": {"weight": [[0], [0]], "bias": [1]},
        "key": {"weight": [[0], [1]]},
        "value": {"weight": [[1], [0]]},
        "output": {"weight": [[0, 1]]},
    }
    layer = {"type": "attention", "scoring": scoring, "heads": [head | changes]}
    return {"format": "exactformer-model/1", "layers": [layer]}


@pytest.fixture
def run(cli, write):
    def run_model(model, rows, options="--json"):
        write("model.json", model)
        write("input.json", rows)
        return cli(f"run model.json input.json {options}")

    return run_model


@pytest.fixture
def replay(cli, write):
    """Gives a claim's counterexample, and what `run` says of its inputs on the exported model."""

    def replay_claim(claim, model, settings=""):
        found = cli(f"check {claim} {settings} --json").json["claims"][0]["counterexample"]
        assert cli(f"export {model} {settings} -o model.json").status == 0
        passes = []
        for each in found["inputs"]:
            write("input.json", each)
            passes.append(cli("run model.json input.json --trace --json").json)
        return found, passes

    return replay_claim


def bigbird_id(row, n):
    x, flag = map(Fraction, row)
    return x + 2**n * flag


class TestRun:
    def test_decimals_are_read_exactly(self, run):
        assert run(copier(), [[0.1, 0.2]]).json["output"] == [["1/10", "3/10"]]

    def test_an_estimate_gives_the_floats_own_value(self, run):
        output = run(copier(), [[0.1, 0.2]], "--json --arithmetic numpy:float64").json["output"]
        assert [list(map(Fraction, row)) for row in output] == [[0.1, 0.1 + 0.2]]

    def test_an_overflow_is_named(self, run):
        finished = run(copier(), [["2^127", "2^127"]], "--json --arithmetic numpy:float32")
        assert finished.json["output"] == [[str(2**127), "inf"]]

    def test_an_irrational_output_is_enclosed(self, run):
        ((x, _),) = run(copier(), [["sqrt(2)", 0]]).json["output"]
        assert Fraction(x["lower"]) ** 2 < 2 < Fraction(x["upper"]) ** 2

    def test_a_number_of_5000_digits_comes_through_whole(self, run):
        assert run(copier(), f"[[{'1' * 5000}, 1]]").json["output"] == [
            ["1" * 5000, "1" * 4999 + "2"]
        ]

    @pytest.mark.parametrize(
        ("scoring", "attends", "weights"),
        [
            ("leftmost-hardmax", [0], ["1", "0", "0"]),
            ("rightmost-hardmax", [2], ["0", "0", "1"]),
            ("average-hardmax", [0, 2], ["1/2", "0", "1/2"]),
        ],
    )
    def test_a_trace_gives_scores_choices_ties_and_margins(self, run, scoring, attends, weights):
        document = run(copier(scoring), [[1, 5], [2, "3/2"], [3, 5]], "--trace --json").json
        (step,) = document["trace"]
        row = step["heads"][0][1]
        assert (row["scores"], row["tie"], row["margin"]) == (["5", "3/2", "5"], [0, 2], "7/2")
        assert (row["attends"], row["weights"]) == (attends, weights)
        assert step["state"] == document["output"]

    def test_the_terminal_shows_margins_only_in_a_trace(self, run):
        rows = [["1/7", 5], [2, "3/2"]]
        plain, traced = (run(copier(), rows, options).out.split() for options in ("", "--trace"))
        assert "23/14" in plain
        assert "7/2" not in plain
        assert {"23/14", "7/2"} <= set(traced)

    def test_scores_that_cannot_be_ranked_give_status_3_and_no_output(self, run):
        finished = run(copier(), [[0, 1], [1, "cos(1)^2 + sin(1)^2"]], "--max-bits 128")
        assert (finished.status, finished.out) == (3, "")
        assert "--max-bits" in finished.err

    def test_a_tied_readout_is_shown_as_a_tie(self, cli, write):
        script = """
            import exactformer as xf

            proof = xf.Proof("sign")

            @proof.model
            def sign():
                net = xf.Network()
                (x,) = net.coords(x=1)
                net.readout({"plus": x, "minus": -x})
                return net
        """
        write("sign.py", script)
        write("input.json", [[1], [0], [-1]])
        assert cli("export sign.py -o model.json").status == 0
        decoded = cli("run model.json input.json --json").json["decoded"]
        assert decoded == ["plus", {"tie": ["plus", "minus"]}, "minus"]

    @pytest.mark.parametrize(
        ("model", "rows", "hints"),
        [
            (copier(key={"weight": [[0], [1], [2]]}), [[1, 2]], ["model.json", "key"]),
            (copier(key={"weight": [[0], [1, 2]]}), [[1, 2]], ["model.json", "key"]),
            (copier(output={"weight": [[0, 1, 0]]}), [[1, 2]], ["model.json", "layers[0]"]),
            (copier("hardmax"), [[1, 2]], ["model.json", "leftmost-hardmax"]),
            ("{", [[1, 2]], ["model.json", "line 1"]),
            (copier(), [[1, 2, 3]], ["input.json"]),
            (copier(), [[1, "two"]], ["input.json", "two"]),
            (copier(), [], ["input.json"]),
        ],
    )
    def test_a_bad_file_gets_one_line_that_names_it(self, run, model, rows, hints):
        message = run(model, rows).refusal
        assert [hint for hint in hints if hint not in message] == []

    def test_a_missing_file_gets_one_line(self, cli):
        assert "model.json" in cli("run model.json input.json").refusal


class TestExport:
    def test_bigbird_is_dense_layers_of_plain_rationals(self, cli):
        assert cli("export bigbird --set n=3 --set d=2 --set delta=1/3 -o model.json").status == 0
        model = json.loads(Path("model.json").read_text(encoding="utf-8"))
        assert (model["format"], len(model["layers"])) == ("exactformer-model/1", 7)
        assert not {"embedding", "positions", "readout"} & model.keys()
        for layer in model["layers"]:
            keys = [head["key"]["weight"] for head in layer["heads"]]
            assert [[Fraction(x) for (x,) in key] for key in keys] == [[1, 3, 729]] * 2

    @pytest.mark.parametrize("target", ["bigbird", "bigbird/sweep"])
    def test_both_forms_of_bigbird_give_the_worked_example(self, cli, write, target):
        write("input.json", [[0, 1], [0, 0], ["5/2", 0]])
        assert cli(f"export {target} -o model.json").status == 0
        output = cli("run model.json input.json --json").json["output"]
        assert output[1:] == [["2952", "0"], ["4659/2", "0"]]

    @pytest.mark.parametrize(
        ("arguments", "hint"),
        [
            ("bigbird --set n=2..3 -o model.json", "one value"),
            ("bigbird --set delta=0.3 -o model.json", "1/D"),
            ("bigbird/cells -o model.json", "compact"),
            ("bigbird -o missing/model.json", "cannot write"),
            ("bigbird", "--output"),
        ],
    )
    def test_a_bad_request_writes_nothing(self, cli, tmp_path, arguments, hint):
        assert hint in cli(f"export {arguments}").refusal
        assert list(tmp_path.iterdir()) == []


class TestCounterexamplesReplay:
    def test_a_wrong_value(self, replay):
        found, (document,) = replay("bigbird/printed-recurrence", "bigbird")
        (state,) = [step["state"] for step in document["trace"] if step["layer"] == "high-1"]
        assert bigbird_id(state[0], 2) == Fraction(found["left"]) != Fraction(found["right"])

    def test_a_collision(self, replay):
        found, passes = replay("bigbird/unique-encoding", "bigbird", "--set n=3")
        assert found["inputs"][0] != found["inputs"][1]
        assert [bigbird_id(each["output"][0], 3) for each in passes] == [32480, 32480]

    def test_a_collision_in_the_claims_own_model(self, replay):
        found, passes = replay("bigbird/printed-final-window", "bigbird/printed-final-window")
        assert [each["output"][1][0] for each in passes] == [found["left"], found["right"]]

    def test_a_wrong_label(self, replay):
        claim = "function-evaluation/softmax-at-beta"
        found, (document,) = replay(claim, claim, "--set n=5")
        assert (found["left"], found["right"], document["decoded"][-1]) == ("0", "1", 0)
