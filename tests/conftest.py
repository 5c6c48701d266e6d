import json
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, settings

import exactformer as xf
from exactformer.cli.main import status_of

# Seeded and quick. For a longer search: pytest --hypothesis-profile thorough
settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    max_examples=50,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=2000
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """Reference data that is kept beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("../shared is absent")
    return folder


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


@pytest.fixture(scope="session")
def imported():
    """Gives a module of tests/modules.py and its import, which takes seconds and is done once."""
    pytest.importorskip("torch")
    from tests import modules

    @cache
    def pair(style):
        module = modules.seeded(getattr(modules, style))
        sizes = {"vocabulary": modules.VOCABULARY, "max_length": modules.LONGEST}
        return module, xf.from_torch(module, **sizes)

    return pair
