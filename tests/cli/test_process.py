"""The program as a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import exactformer


@pytest.fixture
def python(tmp_path):
    def run(line, stdin="", **environment):
        home = str(Path(exactformer.__file__).parents[1])
        return subprocess.run(
            [sys.executable, *line.split()],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": home, "PYTHONIOENCODING": "utf-8", **environment},
        )

    return run


def test_help_imports_no_numeric_library(python):
    finished = python("-X importtime -m exactformer --help")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in finished.stderr.splitlines()}
    assert finished.returncode == 0
    assert {"list", "check", "run", "export"} <= set(finished.stdout.split())
    assert "typer" in imported
    assert not imported & {"numpy", "flint", "sympy", "mpmath"}


def test_run_reads_standard_input(python, cli):
    assert cli("export function-evaluation/case-1 -o model.json").status == 0
    finished = python("-m exactformer run model.json - --json", stdin="[2, 0, 1, 0]")
    assert (finished.returncode, json.loads(finished.stdout)["decoded"][-1]) == (0, 2)


def test_bad_input_exits_with_2_and_one_line(python):
    finished = python("-m exactformer check bigbird --set delta=0.3")
    assert (finished.returncode, finished.stdout, finished.stderr.count("\n")) == (2, "", 1)


def test_a_report_survives_a_terminal_without_unicode(python):
    finished = python("-m exactformer check bigbird/printed-bounds", PYTHONIOENCODING="ascii")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert "refuted" in finished.stdout
