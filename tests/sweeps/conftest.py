import json
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from exactformer.checking.workers import schedule as spread
from exactformer.cli.main import status_of


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in a folder that has the script faulty.py."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    shutil.copy(Path(__file__).parent / "faulty.py", tmp_path)
    (tmp_path / "parent").write_text(str(os.getpid()))

    def run(line):
        status = status_of([*line.split(), "--json"])
        out, err = capsys.readouterr()
        if status == 2:
            assert (out, err.count("\n")) == ("", 1)
        claims = json.loads(out)["claims"] if out else []
        for claim in claims:
            claim.pop("fast_paths", None)  # Only this may depend on how a sweep was split.
        return SimpleNamespace(status=status, err=err, claims=claims)

    return run


@pytest.fixture
def eager(monkeypatch):
    """Workers are given all but the first shard, however short the sweep."""
    monkeypatch.setattr(spread, "ALONE_SECONDS", 0)
    monkeypatch.setattr(spread, "WORTH_SHARING_SECONDS", 0)


@pytest.fixture
def ran(tmp_path):
    """Gives the (process, case) pairs that faulty.py has run since the last call."""

    def read():
        log = tmp_path / "log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return [tuple(map(int, line.split())) for line in lines]

    return read
