"""The command `train`, with a tiny version of each experiment."""

import csv
import json
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import exactformer as xf
from exactformer.cli.main import status_of

needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="PyTorch is not installed")


def experiment(cli, task, settings):
    options = " ".join(f"--set {each}" for each in settings.split())
    assert cli(f"train {task} --experiment out {options}").status == 0
    with Path("out/results.csv").open(encoding="utf-8") as table:
        return list(csv.DictReader(table))


def claims_of(row):
    return "out/" + row["model"].replace(".json", "_claims.py")


def plots():
    return {path.stem for path in Path("out").glob("*.svg") if "<svg" in path.read_text("utf-8")}


@needs_torch
def test_function_evaluation_agrees_with_check_precision_and_run(cli, write):
    settings = "case=1,2 layers=1 width=4 seed=0 steps=200"
    rows = experiment(cli, "function-evaluation", settings)
    learned = {(row["case"], row["positions"]) for row in rows if row["errors"] == "0"}
    assert learned == {("1", "1"), ("2", "1"), ("2", "0")}
    assert plots() == {"accuracy", "embeddings"}

    right, wrong = rows[0], rows[1]
    (claim,) = cli(f"check {claims_of(right)} --json").json["claims"]
    assert (claim["verdict"], claim["inputs_checked"]) == ("verified", int(right["inputs"]))
    (claim,) = cli(f"precision {claims_of(right)} --json --max-width 24").json["claims"]
    assert claim["least_float_bits"] == int(right["bits"])

    assert cli(f"check {claims_of(wrong)}").status == 1
    assert int(wrong["errors"]) >= int(wrong["unavoidable"]) > 0
    *f, t = tokens = json.loads(wrong["wrong_input"])
    write("input.json", tokens)
    assert cli(f"run out/{wrong['model']} input.json --json").json["answer"] != f[t]


@needs_torch
def test_a_large_domain_is_sampled_and_says_so(cli):
    printed = cli("train function-evaluation --set n=6 --set width=2 --set steps=1 -o -m.json").out
    assert "covered sample inputs 2,000 errors" in " ".join(printed.split())
    assert "exactformer check ./-m_claims.py --sample 2000" in printed


@needs_torch
def test_a_learned_lookup_is_verified_past_enumeration_with_both_scorings(cli):
    settings = "case=3 n=8 layers=1 positions=0 width=8 seed=0 steps=400 scoring=softmax,hardmax"
    rows = experiment(cli, "function-evaluation", settings)
    assert [(row["verdict"], row["method"]) for row in rows] == [("verified", "reduction")] * 2
    assert [xf.load(f"out/{row['model']}").only_hardmax for row in rows] == [False, True]
    assert cli(f"check {claims_of(rows[0])}").status == 0


@needs_torch
def test_the_encoder_decoder_fails_more_in_a_larger_pool(cli):
    vectors, labels = experiment(cli, "encoder-decoder", "layers=1 dimension=4 seed=0 steps=100")
    rates = [float(vectors[f"failure_of_{pool}"]) for pool in (100, 1000, 10000)]
    assert rates[0] < rates[1] < rates[2] < float(vectors["blind_of_10000"])
    assert float(vectors["norm_floor"]) < float(vectors["error"]) < float(vectors["blind_error"])
    assert labels["failure_of_100"] == labels["failure_of_10000"] < labels["blind_of_10000"]
    assert plots() == {"failure"}
    assert cli(f"check {claims_of(vectors)} {claims_of(labels)}").status == 0


@needs_torch
def test_the_least_depth_is_the_first_whose_error_reaches_the_goal(cli):
    settings = "periods=1,64 classes=0 layers=1,2 seed=0 steps=150 goal=1/5"
    options = " ".join(f"--set {each}" for each in settings.split())
    printed = " ".join(cli(f"train sine --experiment out {options}").out.split())
    with Path("out/results.csv").open(encoding="utf-8") as table:
        reached = [x["layers"] for x in csv.DictReader(table) if float(x["error"]) <= 1 / 5]
    assert f"at periods = 1: {reached[0]} " in printed
    assert "at periods = 64: none" in printed
    assert plots() == {"error"}


@needs_torch
def test_each_pattern_breaks_its_condition_and_none_beats_the_unavoidable_errors(cli):
    rows = experiment(cli, "sparse", "n=6 layers=2 width=8 seed=0 steps=60")
    broken = ["none", "none", "self-loops", "path", "steps", "path, steps"]
    assert [row["broken"] for row in rows] == broken
    assert all(int(row["errors"]) >= int(row["unavoidable"]) for row in rows)
    assert plots() == {"errors"}
    full, causal = rows[1], rows[4]
    assert (full["errors"], causal["unavoidable"]) == ("0", "96")
    assert [cli(f"check {claims_of(row)}").status for row in (full, causal)] == [0, 1]


@needs_torch
def test_regression_and_classification_beat_the_blind_predictor(cli):
    rows = experiment(cli, "regression", "layers=1 heads=2 width=4 dimension=2 seed=0 steps=100")
    assert [row["scheme"] + row["classes"] for row in rows] == ["A0", "A5", "B0", "B5"]
    assert all(float(row["failure_at_1"]) < float(row["blind_at_1"]) for row in rows)
    assert float(rows[0]["blind_at_2"]) == 1 - 2 / 1000
    assert plots() == {"layers", "heads", "width"}
    assert cli(f"check {claims_of(rows[0])} {claims_of(rows[3])}").status == 0


@needs_torch
def test_the_regressors_bounds_hold_and_check_can_refute_a_tighter_one(cli):
    (row,) = experiment(cli, "product", "seed=0 steps=100 cells=8 hidden=2 width=2 epsilon=1/2")
    assert 0 < float(row["constructed_l2_bound"]) <= 1 / 2
    assert float(row["largest_seen"]) <= float(row["largest_bound"]) < 10
    assert float(row["l2_seen"]) <= float(row["l2_bound"]) < 10
    assert plots() == {"error"}
    assert cli(f"check {claims_of(row)}").status == 0
    assert cli(f"check {claims_of(row)} --set bound=1/100").status == 1


@needs_torch
def test_full_rank_beats_rank_one_on_steps(cli):
    settings = "dimension=4 rank=1,8 width=8 hidden=16 seed=0 steps=200"
    low, full = experiment(cli, "low-rank", settings)
    assert float(full["error"]) < float(low["error"]) < float(low["blind_error"])
    assert plots() == {"error"}


@needs_torch
def test_a_prefix_helps_the_frozen_model(cli):
    Path("out/models").mkdir(parents=True)  # As a run leaves it that is stopped at once.
    frozen, tuned = experiment(cli, "prefix", "target=kink prefix=0,4 width=8 seed=0 steps=150")
    assert float(tuned["error"]) < float(frozen["error"])
    assert len(xf.load(f"out/{tuned['model']}").layers[0].prefix) == 4
    assert cli(f"check {claims_of(tuned)}").status == 0


@needs_torch
def test_a_model_is_replaced_but_never_a_script_of_the_users_own(cli, write):
    line = "train low-rank --set steps=1 --set hidden=1 -o m.json"
    assert "exactformer check m_claims.py" in cli(line).out
    assert cli(line).status == 0
    write("m_claims.py", "mine = 1")
    assert "m_claims.py: train did not write it" in cli(line).refusal
    assert Path("m_claims.py").read_text("utf-8") == "mine = 1"


@needs_torch
@pytest.mark.skipif(sys.platform == "win32", reason="no such file name")
def test_a_file_name_stays_text_in_the_script(cli):
    name = 'a\'"""{n}\\\nraise SystemExit(9)#'
    tiny = ["--set=n=2", "--set=width=2", "--set=steps=1"]
    assert status_of(["train", "function-evaluation", *tiny, "-o", f"{name}.json"]) == 0
    assert status_of(["check", f"{name}_claims.py"]) == 1


@needs_torch
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("regresion", "did you mean 'regression'"),
        ("prefix --set depth=1", "unknown parameter 'depth'"),
        ("prefix --set target=wavy", "choose from smooth, kink, step"),
        ("prefix --set steps=0", "steps=0 is not allowed"),
        ("prefix --set seed=0,1", "one model takes one value"),
        ("prefix -o missing/m.json", "existing folder"),
        pytest.param(f"prefix -o {'m' * 300}", "cannot write it", id="long name"),
        ("prefix -o m.json --experiment out", "not both"),
        ("prefix --experiment out --set seed=0..99", "the limit is 20"),
        ("prefix --experiment full", "full: it is not empty"),
        ("prefix --experiment full/file", "full/file: cannot write there"),
        ("regression --set classes=1", "at least 2"),
        ("regression --experiment out --set width=12", "a multiple of the heads, 8"),
        ("encoder-decoder --set dimension=5", "a multiple of the heads, 2"),
        ("sparse --set n=20 --set tokens=3", "3^20 inputs; the limit is"),
        ("function-evaluation --set embedding=circle --set width=3", "the circles take 4"),
        ("regression --set dimension=9", "the task's numbers take 18"),
        ("regression --set width=512 --set layers=16", "the limit is 1,000,000"),
    ],
)
def test_bad_input_is_refused_before_any_work(cli, line, message):
    Path("full").mkdir()
    Path("full/file").touch()
    assert message in cli(f"train {line}").refusal
    assert [path.name for path in Path().iterdir()] == ["full"]


def test_without_pytorch_one_line_says_what_to_install():
    code = "import sys, exactformer.cli.main as m; sys.modules['torch'] = None; m.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "train", "prefix"],
        cwd=Path(xf.__file__).parents[1],
        capture_output=True,
        text=True,
    )
    message = "exactformer: PyTorch is not installed; install exactformer[torch]\n"
    assert (done.returncode, done.stdout, done.stderr) == (2, "", message)
