"""Checkpoints and the time limit, in one process."""

import json
import shutil
import sys
from contextlib import closing
from fractions import Fraction
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

import exactformer as xf
from exactformer.checking.workers import revisions
from exactformer.checking.workers import schedule as spread
from exactformer.checking.workers.rebuilding import digest_of_values
from exactformer.methods.enumeration.sweep import Sweep
from exactformer.sweeps.checkpoint import Checkpoint

DATA = Path(__file__).parent / "data"
GRID = "check faulty.py --set n=60,90 --set period=1000,70"
MODEL = {
    "format": "exactformer-model/1",
    "layers": [],
    "embedding": {"tokens": [{"token": 0, "vector": ["sqrt(2)"]}, {"token": 1, "vector": [1]}]},
    "readout": {"weight": [[1]]},
}
AGAINST = "check model.json --against ref.py:f --lengths 2..5 --tolerance 2 --checkpoint saved"


@pytest.fixture
def ticking(monkeypatch):
    """Each look at the clock takes a second."""
    monkeypatch.setattr(spread, "time", SimpleNamespace(monotonic=count().__next__))


@pytest.fixture
def against(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps(MODEL))
    (tmp_path / "ref.py").write_text("def f(x):\n    import helper\n    return helper.same(x)\n")
    (tmp_path / "helper.py").write_text("same = list\n")
    yield
    sys.modules.pop("helper", None)


@pytest.mark.parametrize("command", [GRID, f"{GRID} --sample 50", AGAINST.rpartition(" --")[0]])
def test_short_runs_add_up_to_the_whole(cli, against, ticking, command):
    whole, covered = cli(command), []
    while (done := cli(f"{command} --checkpoint saved --timeout 60")) != whole:
        open_claims = [claim for claim in done.claims if claim not in whole.claims]
        assert {(x["verdict"], x["reason"][:14]) for x in open_claims} == {
            ("undecided", "the time limit")
        }
        covered.append(sum(claim["inputs_checked"] for claim in done.claims))
        assert len(covered) < 30
    assert covered[0] < sum(claim["inputs_checked"] for claim in whole.claims)


def test_a_finished_checkpoint_saves_the_work(cli, ran):
    first = cli("check faulty.py --checkpoint saved")
    assert len(ran()) >= 1200
    assert cli("check faulty.py --checkpoint saved") == first
    assert len(ran()) < 12


@pytest.mark.parametrize(
    ("other", "what"),
    [
        ("faulty.py/apart", "the claims"),
        ("faulty.py/below --set n=601", "the parameters"),
        ("faulty.py/below --arithmetic float32", "the arithmetic"),
        ("faulty.py/below --sample 9", "--sample or --seed"),
        ("faulty.py/below --max-bits 99", "--max-bits"),
    ],
)
def test_another_command_is_refused(cli, tmp_path, other, what):
    assert cli("check faulty.py/below --checkpoint saved").status == 0
    before = (tmp_path / "saved").read_bytes()
    done = cli(f"check {other} --checkpoint saved")
    assert (done.status, f"saved: this checkpoint is from a check that differs in {what}") == (
        2,
        done.err[len("exactformer: ") :].partition(what)[0] + what,
    )
    assert (tmp_path / "saved").read_bytes() == before


@pytest.mark.parametrize(
    ("file", "old", "new", "what"),
    [
        ("model.json", "sqrt(2)", "sqrt(3)", "the model's weights"),
        ("ref.py", "same(x)", "same(x[:])", "the script"),
        ("helper.py", "list", "tuple", "a module that it imports"),
    ],
)
def test_an_edited_file_is_refused(cli, against, tmp_path, file, old, new, what):
    assert cli(AGAINST).status == 0
    (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
    done = cli(AGAINST)
    assert (done.status, what in done.err) == (2, True)


def test_a_damaged_checkpoint_is_refused_or_gives_the_true_result(cli, tmp_path):
    command, saved = (
        "check faulty.py --set n=90 --set period=70 --checkpoint saved",
        tmp_path / "saved",
    )
    whole, data = cli(command), saved.read_bytes()
    lines = data.splitlines(keepends=True)
    for length in range(len(lines[0]), len(data), len(data) // 9):
        saved.write_bytes(data[:length])
        assert cli(command) == cli(command) == whole
    edits = [b"".join(lines[:i] + lines[i + 1 :]) for i in range(len(lines) - 1)]
    edits += [data.replace(b'"stop":70', b'"stop":90'), data + lines[-1], data[:99]]
    edits += [data[:i] + b"~" + data[i + 1 :] for i in range(0, len(data) - 1, len(data) // 9)]
    for edited in edits:
        saved.write_bytes(edited)
        assert cli(command).status == 2


@pytest.mark.parametrize("options", ["faulty.py", ".", "no/folder", "both --csv both"])
def test_a_file_that_cannot_be_a_checkpoint_is_left_alone(cli, tmp_path, options):
    before = (tmp_path / "faulty.py").read_bytes()
    assert cli(f"check faulty.py --checkpoint {options}").status == 2
    assert (tmp_path / "faulty.py").read_bytes() == before


@pytest.mark.skipif(sys.platform == "win32", reason="there is no lock")
def test_two_checks_cannot_share_a_checkpoint(cli):
    with closing(Checkpoint("saved", {})):
        assert "another check is using" in cli("check faulty.py --checkpoint saved").err


@pytest.mark.parametrize(
    ("name", "command", "fresh"),
    [
        ("checkpoint-v1", "check stored.py", 20),
        ("checkpoint-against-v1", AGAINST.rpartition(" --")[0], 0),
    ],
)
def test_a_stored_checkpoint_still_resumes(cli, against, monkeypatch, name, command, fresh):
    shutil.copy(DATA / "stored.py", "stored.py")
    shutil.copy(DATA / name, "saved")
    whole, tally, starts = cli(command), Sweep.tally, []

    def spy(sweep, shard, *rest):
        starts.append(shard.start)
        return tally(sweep, shard, *rest)

    monkeypatch.setattr(Sweep, "tally", spy)
    assert cli(f"{command} --checkpoint saved") == whole
    assert min(starts, default=0) == fresh
    assert bool(starts) == bool(fresh)


def test_the_time_limit_stops_a_reduction_and_what_comes_after(cli, ticking):
    done = cli("check function-evaluation/case-3 --set n=40,41 --timeout 1.5")
    assert [(x["verdict"], x["method"], x["reason"][:14]) for x in done.claims] == [
        ("undecided", "reduction", "the time limit"),
        ("undecided", "none", "the time limit"),
    ]


def test_a_claim_that_is_in_no_file_takes_only_a_time_limit(tmp_path):
    names = {"xf": xf}
    exec("c = xf.Proof('p').claim(name='c')(lambda: xf.forall(holds=lambda: xf.lt(0, 1)))", names)
    assert xf.check(names["c"], timeout=600).verdict == "verified"
    with pytest.raises(xf.InputError, match="written in a file"):
        xf.check(names["c"], checkpoint=tmp_path / "saved")


READS_BAD = """
import functools, os, exactformer as xf
BAD, calls, cache = int(os.environ["BAD"]), 0, {{}}
def is_bad(i):
    global calls
    calls += 1
    cache[i] = any(x == BAD for x in [i])
    return cache[i]
def closure(bad):
    return lambda i: xf.eq(i == bad, False)
@xf.Proof("p").claim()
def c():
    return xf.forall(i=range(30), holds={holds})
"""


@pytest.mark.parametrize(
    "holds",
    [
        "lambda i: xf.eq(is_bad(i), False)",
        "closure(BAD)",
        "lambda i, bad=BAD: closure(bad)(i)",
        "functools.partial(lambda bad, i: closure(bad)(i), BAD)",
    ],
)
def test_a_constant_that_the_first_cases_do_not_show_is_compared(cli, monkeypatch, holds):
    Path("script.py").write_text(READS_BAD.format(holds=holds))
    monkeypatch.setenv("BAD", "99")
    assert [cli("check script.py --checkpoint saved").status for _ in range(2)] == [0, 0]
    monkeypatch.setenv("BAD", "17")
    assert cli("check script.py").status == 1
    assert "a constant that the claim reads" in cli("check script.py --checkpoint saved").err


def test_a_claim_that_a_function_made_takes_no_checkpoint(tmp_path):
    claim = xf.Proof("p").claim(name="c")(lambda: xf.forall(holds=lambda: xf.lt(0, 1)))
    with pytest.raises(xf.InputError, match="top level"):
        xf.check(claim, checkpoint=tmp_path / "saved")


def test_long_parameters_are_told_apart():
    assert len({digest_of_values([{"x": Fraction(k, 2**20_000)}]) for k in (1, 3)}) == 2


def test_a_table_that_a_reference_function_reads_from_a_file_is_compared(cli, against):
    Path("ref.py").write_text(
        "import json, pathlib\n"
        "TABLE = json.loads(pathlib.Path('table.json').read_text())\n"
        "def f(x):\n    return TABLE.get(str(x), x)\n"
    )
    Path("table.json").write_text("{}")
    assert [cli(AGAINST).status for _ in range(2)] == [0, 0]
    Path("table.json").write_text('{"[1, 1, 0, 0, 1]": [9, 9, 9, 9, 9]}')
    assert cli(AGAINST.rpartition(" --")[0]).status == 1
    assert "a constant that the claim reads" in cli(AGAINST).err


READS_DATA = """
import dataclasses, functools, os, pathlib, numpy as np, exactformer as xf
HERE = pathlib.Path(__file__).parent
@dataclasses.dataclass
class Limits:
    bad: int
    memo: dict = dataclasses.field(default_factory=dict)
    def allow(self, i):
        return self.memo.setdefault(i, i != self.bad)
LIMITS, TABLE, LOG = Limits(int(os.environ["BAD"])), {{int(os.environ["BAD"]): False}}, []
def logged(i):
    LOG.append(i)
    return TABLE.get(i, True)
@functools.cache
def loaded():
    return np.loadtxt(HERE / "bad.txt")
@xf.Proof("p").claim()
def c():
    return xf.forall(i=range(30), holds=lambda i: xf.eq(bool({test}), True))
"""


@pytest.mark.parametrize("jobs", ["", "--jobs 2"])
@pytest.mark.parametrize(
    ("test", "what"),
    [
        ("LIMITS.allow(i)", "an object"),
        ("logged(i)", "an object"),
        ("i != loaded()", "the file"),
        ("i != 17 or i != int(pathlib.Path('bad.txt').read_text())", "the file bad.txt"),
    ],
)
def test_a_checkpoint_does_not_outlive_its_data(cli, monkeypatch, eager, test, what, jobs):
    def with_bad(bad):
        monkeypatch.setenv("BAD", bad)
        Path("bad.txt").write_text(bad)
        return cli(f"check script.py --checkpoint saved {jobs}")

    Path("script.py").write_text(READS_DATA.format(test=test))
    assert [with_bad("99").status for _ in range(2)] == [0, 0]
    assert f"differs in {what}" in with_bad("17").err


def test_a_bundled_claim_is_known_by_its_revision(cli, monkeypatch):
    command = "check bigbird/cells --checkpoint saved"
    assert [cli(command).status for _ in range(2)] == [0, 0]
    monkeypatch.setitem(revisions._table()["revisions"], "bigbird/cells", 1)
    assert cli(command).status == 2
