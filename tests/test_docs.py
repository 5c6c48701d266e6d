"""Every example in the README and the manual is run, page by page, in an empty folder.

A block that starts with a comment `# name.py`, or follows a line "`name.json`:", is written to that
file. Other Python blocks are run. In a console block each `$ command` must print the lines under
it, where `...` stands for any text and spacing is free. Its status must be 0, unless the command
ends in `# exit status N`.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"(?:^`(\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PYTHON = shlex.quote(sys.executable)
PRELUDE = f"""
exactformer() {{ {PYTHON} -m exactformer "$@"; }}
pytest() {{ {PYTHON} -m pytest -p exactformer.pytest_plugin "$@"; }}
python() {{ {PYTHON} "$@"; }}
"""


def page_name(page):
    return str(page.relative_to(ROOT))


def execute(arguments, folder):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # The plugin is named, installed or not.
    return subprocess.run(
        arguments,
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )


def matches(expected, printed):
    parts = [re.escape(" ".join(part.split())) for part in expected.split("...")]
    return re.fullmatch(".*?".join(parts), " ".join(printed.split())) is not None


def test_an_example_with_other_output_would_be_caught():
    assert matches("a: verified\n...\n2 checks", "a:  verified\nb: refuted\n2 checks\n")
    assert not matches("a: verified\n...", "a: refuted\n")
    assert not matches("a: verified", "a: verified, but so is a broken twin")


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_examples_run(page, tmp_path):
    for name, language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python" and "import torch" in text:
            pytest.importorskip("torch")
        if script := re.match(r"# (\S+\.py)\n", text):
            name = script[1]
        if name:
            (tmp_path / name).write_text(text, encoding="utf-8")
        elif language == "python":
            done = execute([sys.executable, "-c", text], tmp_path)
            assert done.returncode == 0, done.stdout
        elif language == "console":
            for example in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                command, _, expected = example.partition("\n")
                status = re.search(r"# exit status (\d)$", command)
                done = execute(["bash", "-c", PRELUDE + command], tmp_path)
                assert matches(expected, done.stdout), f"$ {command}\n{done.stdout}"
                assert done.returncode == (int(status[1]) if status else 0), command


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_links_lead_somewhere(page):
    for target, section in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not section or section in sections_of(path), f"{target}#{section}"


def sections_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


def test_the_manual_lists_every_page():
    listed = "".join(page.read_text("utf-8") for page in PAGES if page.name == "README.md")
    assert [page for page in PAGES if f"{page.name})" not in listed] == []
