import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from exactformer.cli.main import status_of
from exactformer.report.latex import latex_text

TITLE = "<b>50% & x_1</b>"
SCRIPT = f"""
import sympy
import exactformer as xf

proof = xf.Proof("mine", n=xf.Integer(min=2, default=9))
proof.__test__ = False  # Its claims are material for the tests below.

def model(n):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("$\\\\frac{{ <i>", query=1, key=x, add={{y: x}}, scoring="leftmost-hardmax")
    return net

@proof.claim(model, title={TITLE!r}, formula=2 * sympy.Symbol("<script>x") < 1)
def top(n):
    rows = [[2**n, 0], [2**n + 1, 0]]
    return xf.forall(input=lambda: rows, holds=lambda run: xf.eq(run[0].attends(0), {{1}}))

@proof.claim(model, title="=1+1 [bold] δ² ≤ ‖x‖ -- ✓ 中 Wałęsa «þ» é \\x1b[31m")
def other(n):
    return xf.forall(input=lambda: [[1, 0]], holds=lambda run: xf.eq(run.output["y"][0], 1))
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.addresses = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(SCRIPT, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    return tmp_path


FILES = ["--html", "r.html", "--latex", "r.tex", "--csv", "r.csv"]


@pytest.mark.parametrize(
    "command",
    [
        ["check"],
        ["check", "--arithmetic", "bfloat16"],
        ["precision"],
        ["precision", "--set", "n=7..9"],
    ],
    ids=" ".join,
)
def test_a_title_stays_text_in_every_report(folder, capsys, command):
    assert status_of([*command, "mine.py", *FILES]) == (1 if "bfloat16" in command else 0)
    printed = capsys.readouterr().out
    assert TITLE in printed
    assert "\x1b" not in printed
    page = Page(folder / "r.html")
    assert TITLE in page.texts
    assert not {"b", "i", "script", "link"} & set(page.tags)
    assert all(address.startswith("data:") for address in page.addresses)
    assert r"\textless{}b\textgreater{}50\% \& x\_1\textless{}/b\textgreater{}" in (
        folder / "r.tex"
    ).read_text(encoding="utf-8")
    with open(folder / "r.csv", encoding="utf-8", newline="") as file:
        titles = [row["title"] for row in csv.DictReader(file)]
    assert (titles[0], titles[-1][:5]) == (TITLE, "'=1+1")


def test_the_page_has_formulas_and_all_three_plots(folder):
    assert status_of(["check", "mine.py", "--html", "check.html"]) == 0
    assert {"<script>x", "\N{INVISIBLE TIMES}"} <= set(Page(folder / "check.html").texts)
    assert (
        status_of(["precision", "mine.py/top", "--set", "n=7..9", *FILES, "--plot", "p.png"]) == 0
    )
    texts = Page(folder / "r.html").texts
    assert {"Bits against size", "Magnitude by layer", "bfloat16 is refuted at n = 8"} <= set(texts)
    assert any(text.startswith("Attention at the failure") for text in texts)
    assert (folder / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
@pytest.mark.parametrize("command", [["check", "bigbird"], ["precision"]], ids=" ".join)
def test_the_latex_compiles(folder, command):
    assert status_of([*command, "mine.py", "--latex", "r.tex"]) == 0
    document = r"\documentclass{article}\begin{document}\input{r.tex}\end{document}"
    done = subprocess.run(["pdflatex", "-halt-on-error", document], capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")


def test_latex_keeps_mathematical_signs():
    assert latex_text("δⁿ ≤ log₂ n -- x") == (
        r"$\delta$\textsuperscript{n} $\leq$ log\textsubscript{2} n -{}- x"
    )


def test_precision_as_json_and_csv(folder, capsys):
    assert status_of(["precision", "mine.py/top", "--set", "n=7..11", "--json", *FILES[4:]]) == 0
    document = json.loads(capsys.readouterr().out)
    assert [claim["least_float_bits"] for claim in document["claims"]] == [8, 9, 10, 11, 12]
    assert document["scaling"][0]["first_failure"] == {
        "float64": None, "float32": None, "float16": 11, "bfloat16": 8, "e4m3": 7, "e5m2": 7,
    }  # fmt: skip
    failed = document["claims"][1]["formats"]["bfloat16"]
    assert failed["counterexample"]["inputs"] == [[["256", "0"], ["257", "0"]]]
    assert failed["departure"]["decision"]["cause"] == "collision"
    assert "bfloat16" in failed["rounding_model"]
    with open(folder / "r.csv", encoding="utf-8", newline="") as file:
        assert [row["least_float_bits"] for row in csv.DictReader(file)] == [
            "8",
            "9",
            "10",
            "11",
            "12",
        ]


def test_a_bound_from_a_formula_is_marked(capsys):
    sizes = ["--set", "n=512", "--set", "d=64", "--set", "delta=1/10"]
    assert status_of(["precision", "bigbird/contextual-mapping", *sizes, "--json"]) == 3
    (claim,) = json.loads(capsys.readouterr().out)["claims"]
    assert claim["least_float_bits"] is None
    assert claim["bound_from_formula"]["checked"] is False
    assert len(str(claim["bound_from_formula"]["bits"])) == 9


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--html", "nowhere/r.html"], "existing folder"),
        (["--csv", "r", "--latex", "r"], "one file"),
        (["--plot", "p.gif"], ".svg"),
        (["--plot", "p.svg"], "one parameter"),
        (["--accumulator", "float33"], "float32"),
        (["--margin", "-1"], "at least 0"),
    ],
)
def test_bad_options_get_one_line(folder, capsys, options, cause):
    assert status_of(["precision", "mine.py/top", *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_table_shows_that_a_proof_assumes_something(folder):
    assert status_of(["check", "bigbird/selective-shift-for-all", *FILES[2:]]) == 0
    assert "proved, assuming 2 steps & all" in (folder / "r.tex").read_text(encoding="utf-8")
    assert "stand for" in (folder / "r.csv").read_text(encoding="utf-8")
