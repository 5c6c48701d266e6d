import json
import sys
from dataclasses import dataclass
from textwrap import dedent

import pytest

from exactformer.cli.main import status_of


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def refusal(self):
        """The message for bad input, which must be one line and all that was printed."""
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1)
        return self.err


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Runs a command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])  # Loading a script adds its folder.
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)

    def run(line):
        status = status_of(line.split())
        return Finished(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Puts text, or anything else as JSON, in the folder where commands run."""

    def write_file(name, content):
        text = dedent(content).lstrip("\n") if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_text(text, encoding="utf-8")

    return write_file
