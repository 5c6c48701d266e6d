"""check --certificates, and replay."""

import json
from pathlib import Path

import pytest

SCRIPT = """
    from pathlib import Path
    from sympy import Eq, symbols
    import exactformer as xf

    Path("ran").touch()
    proof, (x, out) = xf.Proof("mine"), symbols("x out")

    def double():
        net = xf.Network()
        (v,) = net.coords(v=1)
        net.feedforward("add", add={v: xf.relu(v) * WEIGHT})
        return net

    @proof.claim()
    def square():
        return xf.theorem(given=x > 1, shows=x**2 > x)

    @proof.claim(double)
    def doubles():
        reads = lambda run: {out: run.output["v"][0]}
        return xf.theorem(given=x > 0, input=[[x]], reads=reads, shows=out > x, assumes=["A."])

    @proof.claim(expect="refuted")
    def at_a_point():
        return xf.theorem(given=x > 0, shows=x**2 > x)

    @proof.claim(double, expect="refuted")
    def in_a_box():
        holds = lambda run, x: xf.lt(run.output["v"][0], 1)
        return xf.box(x=(0, 1), input=lambda x: [[x]], holds=holds)
"""


@pytest.fixture
def saved(cli, write):
    write("mine.py", SCRIPT.replace("WEIGHT", "1"))
    assert cli("check mine.py --certificates c.json").status == 0
    Path("ran").unlink()


def verdicts(done):
    return [result["verdict"] for result in done.json["results"]]


def altered(cli, index, scripts="mine.py", **changes):
    document = json.loads(Path("c.json").read_text(encoding="utf-8"))
    document["results"] = [document["results"][index] | changes]
    Path("altered.json").write_text(json.dumps(document), encoding="utf-8")
    return cli(f"replay altered.json {scripts}")


def test_with_its_script_everything_is_replayed(cli, saved):
    done = cli("replay c.json mine.py --json")
    assert (done.status, verdicts(done)) == (0, ["proved", "proved", "refuted", "refuted"])
    assert done.json["results"][0]["statement"] == ["For all reals x", "If 1 < x", "Then x < x^2"]
    assert done.json["results"][1]["assumes"] == ["A."]


def test_a_file_runs_no_script_and_only_formulas_stand_alone(cli, saved):
    done = cli("replay c.json --json")
    assert (done.status, verdicts(done)) == (3, ["proved", *["undecided"] * 3])
    assert altered(cli, 0, "", id="mine.py/square").status == 0
    assert not Path("ran").exists()


def test_a_changed_weight_is_noticed_even_if_the_claim_stays_true(cli, saved, write):
    write("mine.py", SCRIPT.replace("WEIGHT", "2"))
    done = cli("replay c.json mine.py --json")
    assert (done.status, verdicts(done)) == (1, ["proved", "rejected", "refuted", "rejected"])
    assert "weights" in done.json["results"][1]["reason"]


@pytest.mark.parametrize("id", ["mine/doubles", "mine/in-a-box", "bigbird/bounds-for-all"])
def test_a_true_proof_cannot_borrow_another_name(cli, saved, id):
    assert altered(cli, 0, id=id).status == 1


def test_no_prose_from_the_file_is_shown(cli, saved):
    done = altered(cli, 0, "", id="riemann/hypothesis", title="Riemann", assumes=["Riemann"])
    assert (done.status, "iemann" in done.out) == (0, False)


def test_a_forged_run_is_not_believed(cli, saved):
    forged = {"run": ["or"], "proof": [{"name": "1", "rule": "cases", "from": "run", "proofs": []}]}
    assert altered(cli, 1, **forged).status == 1
    assert altered(cli, 1, "", **forged, weights=None, read=[]).status == 3


@pytest.mark.parametrize(("index", "x"), [(2, "2"), (2, "-1/2"), (2, "0"), (3, "0"), (3, "2")])
def test_a_point_that_is_outside_or_does_not_fail_is_rejected(cli, saved, index, x):
    assert altered(cli, index, point={"x": x}).status == 1


@pytest.mark.parametrize(
    "options",
    [
        "bigbird/printed-recurrence bigbird/printed-cells",
        "bigbird/unique-encoding --set n=3",
        "bigbird/contextual-mapping --set n=3 --arithmetic bfloat16",
        "bigbird/printed-recurrence --set n=4 --sample 3",
        "function-evaluation/case-3 --set n=64 --arithmetic bfloat16",
    ],
)
def test_a_counterexample_is_replayed_as_it_was_found(cli, options):
    found = cli(f"check {options} --certificates c.json --json").json["claims"]
    again = cli("replay c.json --json")
    assert again.status == 0
    assert [x["counterexample"] for x in again.json["results"]] == [
        x["counterexample"] for x in found
    ]


@pytest.mark.parametrize(
    "cases", [[["0", "1", "0"]] * 2, [["0", "1", "0"], ["1", "0", "2"]], [["0"]], [], [[0, 1, 0]]]
)
def test_a_collision_needs_two_cases_of_the_domain(cli, cases):
    cli("check bigbird/unique-encoding --set n=3 --certificates c.json")
    assert altered(cli, 0, "", cases=cases).status == 1


def test_a_rounding_failure_is_no_failure_over_the_reals(cli):
    cli("check bigbird/contextual-mapping --set n=3 --arithmetic bfloat16 --certificates c.json")
    assert altered(cli, 0, "", arithmetic="exact").status == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "not valid JSON"),
        ({"format": "exactformer-certificates/2", "results": []}, "format"),
        ({"format": "exactformer-certificates/1", "results": [3]}, "list of objects"),
        ({"format": "exactformer-certificates/1", "results": []}, "holds no proof"),
    ],
)
def test_a_file_that_is_no_certificate_is_bad_input(cli, write, content, message):
    write("c.json", content)
    assert message in cli("replay c.json").refusal


def test_precision_refuses_a_theorem_by_name(cli):
    assert "infinitely many inputs" in cli("precision bigbird/recurrence-for-all").refusal


@pytest.mark.parametrize("place", ["y", "x[0]", "x\nmine/other: proved"])
def test_a_point_holds_only_what_the_statement_speaks_of(cli, saved, place):
    assert altered(cli, 2, point={"x": "1"}).status == 0
    done = altered(cli, 2, point={"x": "1", place: "1"})
    assert (done.status, "other" in done.out) == (1, False)


def test_small_enough_needs_an_example_near_0(cli, write):
    write(
        "mine.py",
        SCRIPT.replace("WEIGHT", "1").replace(
            "given=x > 1, shows=x**2 > x", "small=x, shows=x < 2"
        ),
    )
    cli("check mine.py --certificates c.json")
    assert altered(cli, 0).status == 0
    assert altered(cli, 0, example={"x": "1"}).status == 1


def test_a_stored_file_of_the_first_format_still_replays(cli, write):
    stored = Path(__file__).parent / "data" / "certificates-v1.json"
    write("c.json", stored.read_text(encoding="utf-8"))
    write("mine.py", SCRIPT.replace("WEIGHT", "1"))
    done = cli("replay c.json mine.py --json")
    assert (done.status, verdicts(done)) == (0, ["proved", "refuted"] * 2)


def test_any_weights_have_a_digest_that_lasts(cli, write):
    script = """
        import exactformer as xf

        proof = xf.Proof("mine")

        def model():
            net = xf.Network()
            a, b = net.coords(a=1, b=1)
            net.positions({b: "POSITION"})
            net.feedforward("f", add={a: xf.relu(b) * "erf(1)"})
            return net

        @proof.claim(model, expect="refuted")
        def zero():
            holds = lambda run: xf.eq(run.output["a"][1], 0)
            return xf.forall(input=lambda: [[0, 0]] * 2, holds=holds)
    """
    write("mine.py", script.replace("POSITION", "i/n"))
    assert cli("check mine.py --certificates c.json").status == 0
    assert cli("replay c.json mine.py").status == 0
    write("mine.py", script.replace("POSITION", "i*n"))
    assert cli("replay c.json mine.py").status == 1


def test_a_counterexample_against_a_function_replays(cli, write):
    embedding = {"tokens": [{"token": "a", "vector": ["1/3"]}]}
    model = {"layers": [], "embedding": embedding, "readout": {"weight": [[1]]}}
    write("m.json", {"format": "exactformer-model/1", **model})
    write("ref.py", "from fractions import Fraction\nthird = lambda x: [Fraction(1, 3)] * len(x)")
    against = "m.json --against ref.py:third"
    assert cli(f"check {against} --lengths 2 --arithmetic e4m3 --certificates c.json").status == 1
    assert verdicts(cli(f"replay c.json {against} --json")) == ["refuted"]
    assert verdicts(cli(f"replay c.json {against} --tolerance 1/10 --json")) == ["rejected"]
    assert verdicts(cli("replay c.json --json")) == ["undecided"]


def test_formulas_are_not_said_to_have_been_rounded(cli):
    (claim,) = cli("check function-evaluation/score-gap-for-all --arithmetic e5m2 --json").json[
        "claims"
    ]
    assert (claim["verdict"], claim["arithmetic"], claim["rounding_model"]) == (
        "proved",
        "exact",
        None,
    )
