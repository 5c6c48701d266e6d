"""Real processes and a real cluster, with workers that are killed and sweeps that are stopped."""

import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import exactformer as xf
from exactformer.checking.workers import schedule as spread
from exactformer.sweeps import cluster, processes

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
HOME = str(Path(xf.__file__).parents[1])


@pytest.fixture(scope="module")
def scheduler():
    distributed = pytest.importorskip("distributed")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", HOME)
        with distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 1},
            silence_logs=50,
        ) as local:
            yield local.scheduler_address


@pytest.fixture(params=["jobs", "dask"])
def shared_by(request, eager):
    if request.param == "jobs":
        return "--jobs 2"
    return f"--scheduler {request.getfixturevalue('scheduler')}"


def workers_in(log):
    return {process for process, _ in log} - {os.getpid()}


def is_alive(process):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_killed_worker_changes_no_result(cli, ran, tmp_path, shared_by):
    command = "check faulty.py --set period=1000,500"
    alone = cli(command)
    assert [claim["verdict"] for claim in alone.claims] == ["verified", "refuted"] * 2
    assert not workers_in(ran())
    (tmp_path / "kill-1").touch()
    assert cli(f"{command} {shared_by}") == alone
    assert not (tmp_path / "kill-1").exists()
    assert len(workers_in(ran())) >= 2


def test_a_shard_that_kills_every_worker_never_passes(cli, tmp_path, shared_by, monkeypatch):
    monkeypatch.setattr(processes, "ATTEMPTS", 2)
    for attempt in range(9):
        (tmp_path / f"kill-{attempt}").touch()
    done = cli(f"check faulty.py/below {shared_by}")
    (claim,) = done.claims
    assert (done.status, claim["verdict"]) == (3, "undecided")
    assert 4 <= claim["inputs_checked"] <= 420
    assert "on the cases from" in claim["reason"]
    assert len(list(tmp_path.glob("kill-*"))) == 9 - 2


def start(line, tmp_path):
    """The command as a process of its own, once it has saved a shard and has reached the gate."""
    for name in ("slow", "gate"):
        (tmp_path / name).touch()
    process = subprocess.Popen(
        [sys.executable, "-m", "exactformer", *line.split()],
        env=os.environ | {"PYTHONPATH": HOME},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    wait_until(lambda: (tmp_path / "waiting").exists() or process.poll() is not None)
    return process


@pytest.mark.parametrize(
    ("how", "stop"), [("", "SIGINT"), ("jobs", "SIGINT"), ("jobs", "SIGKILL"), ("dask", "SIGINT")]
)
def test_an_interrupted_sweep_resumes_to_the_same_result(cli, ran, tmp_path, request, how, stop):
    command = "check faulty.py/apart --set n=900 --set period=899"
    whole = cli(command)
    assert whole.claims[0]["verdict"] == "refuted"
    ran()
    option = {"": "", "jobs": "--jobs 2"}.get(how)
    option = f"--scheduler {request.getfixturevalue('scheduler')}" if option is None else option
    process = start(f"{command} --checkpoint saved {option}", tmp_path)
    try:
        os.killpg(process.pid, getattr(signal, stop))  # As a terminal does.
        out, err = process.communicate(timeout=120)
        workers = workers_in(ran()) - {process.pid}
        assert bool(workers) == bool(how)
        if how == "jobs":
            wait_until(lambda: not any(map(is_alive, workers)))
    finally:
        for name in ("slow", "gate"):
            (tmp_path / name).unlink()
    if stop == "SIGINT":
        assert (process.returncode, out, "Traceback" in err) == (130, "", False)
        assert "run it again to go on" in err
    if how == "dask":
        request.getfixturevalue("eager")
    assert cli(f"{command} --checkpoint saved {option}") == whole
    assert not {case for _, case in ran()} & {1, 2, 3}


def test_the_time_limit_does_not_wait_for_a_worker(cli, ran, tmp_path, eager):
    (tmp_path / "gate").touch()
    (claim,) = cli("check faulty.py/below --jobs 2 --timeout 1.5").claims
    assert (claim["verdict"], "time limit of 1.5 s" in claim["reason"]) == ("undecided", True)
    assert 4 <= claim["inputs_checked"] <= 420
    assert not any(map(is_alive, workers_in(ran())))


def test_margins_and_samples_are_those_of_one_process(cli, tmp_path, shared_by):
    vectors = {"a": ["exp(1)", "sqrt(7)"], "b": ["ln(2)", 1], "c": [3, "1/3"]}
    model = {
        "format": "exactformer-model/1",
        "layers": [],
        "embedding": {"tokens": [{"token": k, "vector": x} for k, x in vectors.items()]},
        "readout": {"weight": [[1, 0], [0, 1]], "labels": ["a", "b"]},
    }
    (tmp_path / "model.json").write_text(json.dumps(model))
    (tmp_path / "ref.py").write_text("f = lambda x: [t.replace('c', 'a') for t in x]")
    command = "check model.json --against ref.py:f --lengths 3,9 --sample 60 --seed 5"
    alone = cli(command)
    assert [claim["verdict"] for claim in alone.claims] == ["verified", "sampled"]
    assert all("lower" in claim["values"]["smallest margin"] for claim in alone.claims)
    assert cli(f"{command} {shared_by}") == alone


SCRIPT = """
import os, exactformer as xf
proof = xf.Proof("p")
def network():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("f", add={{x: xf.relu({weight} * x)}})
    return net
@proof.claim(network)
def c():
    return xf.forall(i={domain}, input=lambda i: [[i]], holds=lambda run, i: {holds})
"""
PLAIN = {"weight": 1, "domain": "range(30)", "holds": "xf.ge(run.output['x'][0], i)"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"weight": "os.getpid()"}, "differ in the model's weights"),
        ({"domain": "[*range(9), os.getpid(), *range(9)]"}, "differ in the domain"),
        ({"holds": "xf.lt(i, os.getpid() + 99)"}, "differ in what the claim states"),
        ({"holds": "xf.le(1 // (i - 17), 1)"}, "script.py, line 11: ZeroDivisionError"),
    ],
)
def test_trouble_in_a_worker_is_one_line(cli, tmp_path, scheduler, eager, change, message):
    (tmp_path / "script.py").write_text(SCRIPT.format(**PLAIN | change))
    done = cli(f"check script.py --scheduler {scheduler}")
    assert (done.status, message in done.err) == (2, True)


def test_a_cluster_forgets_a_module_that_was_edited(cli, tmp_path, scheduler, eager):
    holds = {"holds": "xf.ne(i == limits.BAD, True)"}
    (tmp_path / "script.py").write_text("import limits" + SCRIPT.format(**PLAIN | holds))
    for bad, verdict in [(1000, "verified"), (17, "refuted")]:
        (tmp_path / "limits.py").write_text(f"BAD = {bad}")
        assert cli(f"check script.py --scheduler {scheduler}").claims[0]["verdict"] == verdict
        del sys.modules["limits"]


def test_precision_is_that_of_one_process(cli, tmp_path, scheduler, eager):
    small = {"domain": "range(7)", "holds": "xf.eq(run.output['x'][0], 2 * i)"}
    (tmp_path / "script.py").write_text(SCRIPT.format(**PLAIN | small))
    alone = cli("precision script.py")
    assert alone.claims[0]["least_float_bits"] == 3
    assert cli(f"precision script.py --scheduler {scheduler}") == alone


def test_python_takes_the_same_options(eager, tmp_path):
    from exactformer.proofs.function_evaluation import proof

    options = {"method": "enumeration", "arithmetic": "bfloat16", "timeout": 600}
    result = xf.check(proof["case-1"], {"n": 3}, jobs=2, checkpoint=tmp_path / "saved", **options)
    assert (result.verdict, result.inputs_checked) == ("verified", 81)
    assert (tmp_path / "saved").read_text().count('"shard"') > 1


def test_a_script_that_checks_itself_needs_a_guard(cli, tmp_path, eager):
    text = SCRIPT.format(**PLAIN)
    call = "result = xf.check(c, jobs=2)"
    (tmp_path / "script.py").write_text(f"{text}if __name__ == '__main__': {call}")
    assert runpy.run_path("script.py", run_name="__main__")["result"].verdict == "verified"
    (tmp_path / "script.py").write_text(text + call)
    with pytest.raises(xf.InputError, match="under if __name__"):
        runpy.run_path("script.py", run_name="__main__")


def test_a_scheduler_that_does_not_answer_is_one_line(cli, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli(f"check faulty.py --scheduler tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert (done.status, "no Dask scheduler answers" in done.err) == (2, True)


def test_a_lost_scheduler_leaves_the_claim_undecided(cli, scheduler, eager, monkeypatch):
    def connect_and_lose(address):
        connected = cluster.Cluster(address)
        connected.close()
        return connected

    monkeypatch.setattr(spread, "Cluster", connect_and_lose)
    (claim,) = cli(f"check faulty.py/below --scheduler {scheduler}").claims
    assert (claim["verdict"], claim["inputs_checked"]) == ("undecided", 4)


def test_without_dask_one_line_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = cli(f"check faulty.py --scheduler tcp://127.0.0.1:{closed.getsockname()[1]}")
    assert "pip install 'exactformer[dask]'" in done.err


@pytest.mark.parametrize("options", ["--jobs 0", "--jobs 9999", "--timeout 0", "--timeout nan"])
def test_bad_options_are_refused(cli, options):
    assert options.split()[0] in cli(f"check faulty.py {options}").err
