"""Claims as pytest tests."""

from importlib import import_module
from pathlib import Path

import pytest

pytest_plugins = ["pytester"]
PLUGIN = ["-p", "exactformer.pytest_plugin"]
SCRIPT = """
import exactformer as xf

proof = xf.Proof("demo", n=xf.Integer(min=1, default=3))

@proof.claim()
def small(n, limit=4):
    return xf.forall(k=range(n + 1), holds=lambda k: xf.lt(k, limit))
"""
OUTCOMES = """
def claim(name, holds, size=1, **options):
    statement = lambda size=size: xf.forall(k=range(size), holds=holds)
    return proof.claim(name=name, **options)(statement)

claim("false", lambda k: xf.eq(k, 1, about="\\x1b[2J"))
claim("printed", lambda k: xf.eq(k, 1), expect="refuted")
claim("lucky", lambda k: xf.eq(k, 0), expect="refuted")
claim("open", lambda k: xf.le(0, k), size=10**9)
claim("open-twin", lambda k: xf.le(0, k)).broken_by(size=10**9)
claim("passing-twin", lambda k: xf.le(0, k)).broken_by(size=2)
claim("slip", lambda k: xf.eq(k, 1 // k))
claim("exit", lambda k: __import__("sys").exit(0))
"""


@pytest.fixture
def run(pytester, monkeypatch):
    """Runs pytest on some files, and gives each test's failure message, which is "" for a pass."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    import_module(
        "exactformer.cli.commands"
    )  # pytester forgets imports, and NumPy loads only once.

    def run_pytest(arguments="", **files):
        pytester.makepyfile(**files)
        done = pytester.runpytest_inprocess(*PLUGIN, *arguments.split())
        calls = [x for x in done.reprec.getreports("pytest_runtest_logreport") if x.when == "call"]
        return done, {x.nodeid.rpartition("::")[2]: x.longreprtext for x in calls}

    return run_pytest


def test_only_a_settled_and_expected_verdict_passes(run):
    done, found = run("mine.py", mine=SCRIPT + OUTCOMES)
    assert done.ret == 1
    assert [name for name, message in found.items() if not message] == ["small[n=3]", "printed"]
    hints = {
        "false": "0 = 1 is false",
        "lucky": "expected to be refuted",
        "open": "demo/open: undecided",
        "open-twin": "a broken twin is undecided",
        "passing-twin": "so is a broken twin",
        "slip": "mine.py, line 19: ZeroDivisionError",
        "exit": "SystemExit",
    }
    assert [name for name, hint in hints.items() if hint not in found[name]] == []
    assert "\x1b" not in str(done.stdout)


def test_options_make_a_grid_of_tests(run):
    other = SCRIPT.replace("n=xf", "m=xf").replace("(n", "(m")
    options = "--xf-set n=3..4 --xf-arithmetic exact --xf-arithmetic e4m3"
    _, found = run(options, test_mine=SCRIPT, test_other=other)
    assert {name: not message for name, message in found.items()} == {
        "small[n=3]": True,
        "small[n=3,e4m3]": True,
        "small[n=4]": False,
        "small[n=4,e4m3]": False,
        "small[m=3]": True,
        "small[m=3,e4m3]": True,
    }


@pytest.mark.parametrize(
    ("arguments", "status", "hint"),
    [
        ("-v --xf-sample 2", 0, "PASSED (sampled)"),
        ("--xf-max-inputs 2", 1, "undecided"),
        ("--xf-set size=2", 4, "unknown parameter 'size'"),
        ("--xf-set n=0", 2, "n=0 is not allowed"),
    ],
)
def test_an_option_is_never_ignored(run, arguments, status, hint):
    done, _ = run(arguments, test_mine=SCRIPT)
    assert done.ret == status
    assert hint in f"{done.stdout}{done.stderr}"


def test_a_proof_is_collected_where_it_is_assigned(run):
    _, found = run(
        mine=SCRIPT,
        test_imported="from mine import proof",
        test_star="from mine import *",
        test_opted_out=SCRIPT.replace("small", "hidden") + "proof.__test__ = False",
        test_assigned="from exactformer.proofs import bigbird\n"
        + SCRIPT.replace("small", "shown")
        + "alias = proof",
    )
    assert list(found) == ["shown[n=3]"]


def test_a_proof_without_claims_is_an_error(run):
    done, _ = run(test_empty="import exactformer as xf\nproof = xf.Proof('empty')")
    assert (done.ret, "has no claims" in str(done.stdout)) == (2, True)


def test_a_run_without_proofs_loads_nothing_slow(pytester, monkeypatch):
    test = """
import sys

def test_modules():
    assert not {"numpy", "sympy", "flint", "exactformer.claims"} & sys.modules.keys()
"""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    pytester.makepyfile(test_plain=test)
    pytester.runpytest_subprocess(*PLUGIN).assert_outcomes(passed=1)


def test_a_claim_that_a_file_adds_to_an_imported_proof_is_tested(run):
    more = """
import exactformer as xf
from base import proof

@proof.claim()
def wrong():
    return xf.forall(holds=lambda: xf.lt(1, 0))
"""
    (message,) = run(base=SCRIPT, test_more=more)[1].values()
    assert "demo/wrong: refuted" in message


def test_a_warning_is_shown_and_fails_nothing(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(
        test_warned=SCRIPT.replace("xf.lt(k, limit)", "xf.eq([], [])"),
        test_other="def test_a(request): request.node.user_properties.extend([(1, 2, 3), [[], 1]])",
    )
    result = pytester.runpytest_subprocess(*PLUGIN, "-W", "error", "-v")
    result.assert_outcomes(passed=2, warnings=1)
    result.stdout.fnmatch_lines(["*PASSED (verified)*", "*always empty*"])
