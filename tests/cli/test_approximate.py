import json
import random
from fractions import Fraction

import pytest

HEADLINE = "approximate x1*x2,abs(x1-x2) --norm 2 --epsilon"


def test_the_exported_weights_give_the_reported_outputs(cli, write):
    done = cli(f"{HEADLINE} 1/10 --json -o model.json")
    (found,) = done.json["approximations"]
    assert (done.status, found["verdict"], found["construction"]) == (0, "verified", "bigbird")
    delta, ramp = Fraction(found["delta"]), Fraction(found["ramp"])
    # With the values at the centres, the squared error is δ²/18 − δ⁴/144 plus δ²/6.
    squared = delta**2 / 18 - delta**4 / 144 + delta**2 / 6
    assert Fraction(found["lower_bound"]) ** 2 < squared < Fraction(found["bound"]) ** 2
    assert Fraction(found["bound"]) < Fraction(1, 10)
    assert found["exact_in_float64"]
    draw = random.Random(0)
    for arithmetic, count in {"exact": 2, "float64": 8, "numpy:float64": 2}.items():
        for cell in draw.sample(found["cells"], count):
            rows = cell["input"]
            for row in rows[1:]:
                corner = Fraction(row[0]) // delta * delta
                row[0] = str(corner + Fraction(draw.random()) * (delta - ramp))
            write("input.json", json.dumps(rows))
            output = cli(f"run model.json input.json --json --arithmetic {arithmetic}").json[
                "output"
            ]
            assert [row[:1] for row in output[1:]] == cell["output"]


def test_a_table_gives_a_bound_only_where_the_network_was_built(cli):
    done = cli(f"{HEADLINE} 1/3,1/100")
    built, estimated = (x.split() for x in done.out.splitlines() if x.strip().startswith("1/"))
    assert done.status == 3
    assert (built[:3], built[-1]) == (["1/3", "1/2", "15"], "verified")
    assert estimated[-2:] == ["–", "undecided"]
    assert "raise --max-cells" in done.out


def test_the_cost_alone_writes_no_file(cli, tmp_path):
    done = cli(f"{HEADLINE} 1/3 --max-cells 0 -o model.json --plot plot.png --json")
    (found,) = done.json["approximations"]
    assert (done.status, found["bound"], found["cells"], found["layers"]) == (3, None, None, 15)
    assert "no file was written" in done.err
    assert not [*tmp_path.iterdir()]


def test_the_plot_says_where_further_inputs_are_held(cli, tmp_path):
    assert cli("approximate x3,x1,1 --epsilon 1/3 --plot plot.svg").status == 0
    assert "other inputs at 3/4" in (tmp_path / "plot.svg").read_text(encoding="utf-8")


def test_a_pattern_is_a_name_or_a_file(cli, write, tmp_path):
    def patterns_used(pattern):
        done = cli(f"approximate x2,x3,x1 --epsilon 1/2 --construction sparse {pattern} -o m.json")
        layers = json.loads((tmp_path / "m.json").read_text(encoding="utf-8"))["layers"]
        assert done.status == 0
        return {str(x["pattern"]["neighbors"]) for x in layers if x["type"] == "attention"}

    write("hub.csv", "1,0,1\n0,1,1\n1,1,1\n")
    assert patterns_used("--pattern hub.csv") == {"[[0, 2], [1, 2], [0, 1, 2]]"}
    assert patterns_used("--pattern window --set w=2") == {"[[0, 1, 2], [0, 1, 2], [0, 1, 2]]"}
    assert "is not written over" in cli(f"{HEADLINE} 1 --pattern hub.csv -o hub.csv").refusal


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("tiny", "epsilon: cannot read 'tiny'"),
        ("-1", "must be a positive number"),
        ("1/3 --norm inf", "must be finite"),
        ("1/3 --norm 1.5", "a positive integer"),
        ("1/3,1/4 -o model.json", "takes one value"),
        ("1/3 -o missing/model.json", "existing folder"),
        ("1/3 --plot plot.gif", "ends in one of"),
        ("1/3 --pattern ring", "only the sparse construction"),
        ("1/3 --construction sparse --pattern causal", "needs full reach"),
        ("1/3 --construction sparse --pattern window --set w=1,2", "takes one value"),
        ("1/3 --construction sparse --pattern ring --set n=3", "for 3 rows, not 2"),
        ("1/3 --construction sparse --set w=1", "for a named --pattern"),
        ("1/3 --construction sparse --pattern ring --dimension 0", "--dimension"),
    ],
)
def test_bad_options_are_refused_in_a_line(cli, options, cause):
    assert cause in cli(f"{HEADLINE} {options}").refusal
