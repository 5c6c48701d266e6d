"""The first ten minutes: short reports, a starter script, and outputs that go wrong."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import exactformer as xf

WARNED = """
    import exactformer as xf
    proof = xf.Proof("p")
    @proof.claim()
    def c():
        return xf.forall(holds=lambda: xf.eq([], []))
"""


def test_a_proof_takes_one_line_a_check(cli):
    done, claims = cli("check bigbird --strict"), cli("list bigbird --json").json["proofs"][0]
    lines = done.out.splitlines()
    assert [line.partition(": ")[0] for line in lines[:-2]] == [x["id"] for x in claims["claims"]]
    assert "bigbird/recurrence-for-all: proved (2 layers on 4 rows; assuming 3 steps)" in lines
    assert (done.status, lines[-1][-16:]) == (0, "All as expected.")


def test_only_what_needs_attention_is_told_in_full(cli):
    lines = cli("check relative-positions --max-inputs 1").out.splitlines()
    told = [lines[i - 1] for i, line in enumerate(lines) if line.startswith("  Claim")]
    assert {line.split()[1] for line in told} == {"undecided"}
    assert "  Fixed     n = 4, 1 layer on 4 rows" in cli("check relative-positions -v").out


def test_the_version(cli, write):
    write("p.py", WARNED)
    assert cli("--version").out == f"exactformer {xf.__version__}\n"
    assert cli("check p.py --json").json["version"] == xf.__version__


def test_a_warning_is_in_every_report_and_fails_only_under_strict(cli, write):
    write("p.py", WARNED)
    done = cli("check p.py --html a.html --csv a.csv --latex a.tex")
    texts = [done.out, *(Path(name).read_text("utf-8") for name in ("a.html", "a.csv", "a.tex"))]
    texts.append(cli("check p.py --json").json["claims"][0]["warnings"][0])
    assert ["always empty" in text for text in texts] == [True] * 5
    assert (done.status, cli("check p.py --strict").status) == (0, 1)


def test_a_starter_passes_and_is_never_written_over(cli):
    assert (cli("new 1st.py").status, cli("check 1st.py --strict").status) == (0, 0)
    Path("1st.py").write_text("mine")
    assert "exists already" in cli("new 1st.py").refusal
    assert Path("1st.py").read_text() == "mine"
    assert "did you mean 1st.py?" in cli("check 1st").refusal
    assert "ends in .py" in cli("new notes.txt").refusal


@pytest.mark.parametrize(
    ("command", "victim"),
    [
        ("check p.py --csv helper.py", "helper.py"),
        ("check p.py --html link", "model.json"),
        ("export p.py -o model.json", "model.json"),
        ("precision p.py --latex model.json", "model.json"),
        ("check model.json --against helper.py:f --lengths 1 --csv model.json", "model.json"),
        ("import tracr model.json model.json -o model.json", "model.json"),
        ("import safetensors model.json -o model.json", "model.json"),
    ],
)
def test_no_output_replaces_an_input(cli, write, command, victim):
    write("model.json", {"format": "exactformer-model/1", "width": 1, "layers": []})
    write("helper.py", "f = list")
    write("p.py", WARNED + "    try: xf.load('model.json')\n    except Exception: pass\n")
    os.link("model.json", "link")
    before = Path(victim).read_bytes()
    assert "is not written over" in cli(command).refusal
    assert Path(victim).read_bytes() == before


def started(line, **streams):
    arguments = [sys.executable, "-m", "exactformer", *line.split()]
    return subprocess.run(arguments, stderr=subprocess.PIPE, text=True, **streams)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no full device")
@pytest.mark.parametrize("line", ["list", "check bigbird/cells --json", "pattern star", "--help"])
def test_an_output_that_cannot_be_written_is_no_verdict(line):
    with Path("/dev/full").open("w") as full:
        done = started(line, stdout=full)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    reader, writer = os.pipe()
    os.close(reader)
    done = started(line, stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_lack_of_memory_is_undecided(cli, write, monkeypatch):
    write("p.py", WARNED.replace("xf.eq([], [])", "bytearray(2**60)"))
    (claim,) = cli("check p.py --json").json["claims"]
    assert (claim["verdict"], "memory" in claim["reason"]) == ("undecided", True)
    monkeypatch.setattr("exactformer.cli.running.load", lambda path: bytearray(2**60))
    done = cli("run model.json -")
    assert (done.status, done.err.count("\n")) == (3, 1)


@pytest.mark.parametrize("name", ["rows.csv", "rows.json"])
def test_an_inputs_numbers_share_one_limit(cli, write, name):
    rows = [[f"3^{4_000_000 + i}"] for i in range(900)]
    write("model.json", {"format": "exactformer-model/1", "width": 1, "layers": []})
    write(name, json.dumps(rows) if name == "rows.json" else "\n".join(x for (x,) in rows))
    assert "too many bits" in cli(f"run model.json {name}").refusal
