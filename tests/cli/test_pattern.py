"""The command `pattern`."""

from itertools import pairwise

import numpy as np
import pytest

from exactformer import patterns
from exactformer.cli.pattern import NAMES, MaxBranches
from exactformer.patterns.analysis import MAX_BRANCHES

FIXED_KEYS = ("self_loops", "path_search", "hamiltonian_path", "steps", "star_center")
# Three triangles hang from a fourth. No quick obstacle shows that there is no path.
TRIANGLES = [
    [*range(k - k % 3, k - k % 3 + 3), *{0: [3], 1: [6], 2: [9], 3: [0], 6: [1], 9: [2]}.get(k, [])]
    for k in range(12)
]


def answers(done):
    return [done.json[key] for key in FIXED_KEYS]


def words(done):
    return " ".join(done.out.split())


def test_a_row_of_a_file_reads_its_columns(cli, write):
    write("mask.csv", "1,0,1\n0,1,0\n0,1,1\n")
    done = cli("pattern mask.csv --json")
    assert (done.status, answers(done)) == (0, [True, "found", [1, 2, 0], None, None])
    assert done.json["obstacles"]["steps"] == {"kind": "closed", "tokens": [1, 2], "pattern": None}
    assert "# · # · # · · # #" in words(cli("pattern mask.csv"))


def test_the_components_of_a_disconnected_mask_are_listed(cli, write):
    write("mask.csv", "1,0,1,0\n0,1,0,0\n0,0,1,0\n0,1,0,1\n")
    assert cli("pattern mask.csv --json").json["components"] == [[0, 2], [1, 3]]
    assert "2, with no edge between them: [[0, 2], [1, 3]]" in words(cli("pattern mask.csv"))
    assert cli("pattern causal --set n=3 --json").json["components"] == [[0, 1, 2]]
    assert "Components" not in cli("pattern causal").out


def test_the_order_of_a_cycle_matters(cli, write):
    cycle = [{"neighbors": list(mask)} for mask in patterns.fixed(8, 4)]
    write("forward.json", cycle)
    write("backward.json", cycle[::-1])
    assert cli("pattern forward.json --json").json["steps"] == 2
    assert cli("pattern backward.json --json").json["steps"] == 3


def test_a_name_and_its_saved_mask_agree(cli):
    matrix = patterns.bigbird(300, block=4).matrix
    np.save("mask.npy", matrix.astype(float))
    np.save("bools.npy", matrix)
    np.savetxt("mask.csv", matrix, fmt="%.1f", delimiter=",")
    named = cli("pattern BigBird --set n=300 --set block=4 --json").json
    assert all(matrix[b, a] for a, b in pairwise(named["hamiltonian_path"]))
    assert (named["steps"], named["star_center"], named["connections"]) == (2, 0, [matrix.sum()])
    for file in ("mask.npy", "mask.csv", "bools.npy"):
        done = cli(f"pattern {file} --json")
        assert done.json == named | {"parameters": {}}
        assert ("true is taken to mean 'reads'" in done.err) == (file == "bools.npy")


@pytest.mark.parametrize("name", NAMES)
def test_every_report_says_that_the_conditions_are_only_sufficient(cli, name):
    assert "sufficient, not necessary" in words(cli(f"pattern {name}"))
    assert "sufficient, not necessary" in words(cli(f"pattern {name} --set n=1..3"))
    assert "sufficient, not necessary" in cli(f"pattern {name} --json").json["note"]


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ([[0]], "Steps 0"),
        ([[0]], "1 token, and 1 connection Self-loops"),
        ([[0, 1], [0, 1]], "the dense, sparse and BigBird theorems apply"),
        ([[1, 2], [0, 1], [0, 2]], "the BigBird theorem applies"),
        ([[0], [1]], "neither of the tokens 0 and 1 hears from the other"),
        ([[1], [0]], "no: token 0 does not read itself"),
        ([[1], [0]], "never: without self-loops"),
        (list(patterns.star(5, 0)), "the 3 tokens [0, 1, 2] need a predecessor"),
        (list(patterns.window(4)), "After 2 layers, token 0 lacks token 3"),
        (list(patterns.window(4)), "token 1 does not read token 3"),
        ([range(7), *([0, k, k - 1 + 2 * (k % 2)] for k in range(1, 7))], "without [0] the tokens"),
        (TRIANGLES, "none: a complete search"),
    ],
)
def test_witnesses_and_obstacles_in_words(cli, write, rows, said):
    write("p.json", {"neighbors": list(map(list, rows))})
    done = cli("pattern p.json")
    assert done.status == 0
    assert said in words(done)


def test_an_unfinished_search_is_undecided(cli, write):
    write("p.json", {"neighbors": TRIANGLES})
    done = cli("pattern p.json --max-branches 2 --json")
    assert (done.status, answers(done)) == (3, [True, "undecided", None, 5, None])
    assert done.json["theorems"]["sparse-universality"] is None
    assert "raise --max-branches" in words(cli("pattern p.json --max-branches 2"))
    assert str(MAX_BRANCHES) in MaxBranches.__metadata__[0].help


def test_ranges_give_a_grid(cli):
    found = cli("pattern fixed --set n=7..9 --set w=2,3 --json").json["patterns"]
    steps = {tuple(each["parameters"].values()): each["steps"] for each in found}
    assert steps == {(n, w): None if n % w else 2 for n in (7, 8, 9) for w in (2, 3)}


def test_a_long_cycle_is_drawn_in_part(cli, write, tmp_path, monkeypatch):
    monkeypatch.setattr("exactformer.report.pattern_plot.MAX_PATTERNS", 1)
    write("p.json", [{"neighbors": [[0]]}] * 400)
    assert cli("pattern p.json --plot p.svg").status == 0
    assert "the first 1 of 400 patterns" in (tmp_path / "p.svg").read_text(encoding="utf-8")


def test_pictures_keep_a_name_as_text(cli, write, tmp_path):
    write("<b>$x$.json", [{"neighbors": list(mask)} for mask in patterns.strided(6, 2)])
    assert cli("pattern <b>$x$.json --html p.html --plot p.png").status == 0
    page = (tmp_path / "p.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$x$.json" in page
    assert "<b>" not in page
    assert "sufficient, not necessary" in page
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bigbrid", "did you mean 'bigbird'"),
        ("absent.csv", "absent.csv: cannot read it"),
        ("window --set r=1", "unknown parameter 'r'"),
        ("window --set n=1/2", "must be an integer"),
        ("window --set n=100000", "from 1 to 16,384 tokens"),
        ("fixed --set w=0", "fixed: w is an integer from 1"),
        ("window --max-branches 0", "positive integer"),
        ("window --plot p.gif", "a plot's name ends in"),
        ("window --set n=2..3 --html p.html", "one pattern"),
        ("wrong.json --html ./wrong.json", "is not written over"),
        ("uneven.json --set n=2", "--set is for a named pattern"),
        ("uneven.json", "uneven.json: a cycle is one or more patterns of one length"),
        ("wrong.json", "wrong.json: cycle[1]: neighbors[0]: 1 is not a row"),
    ],
)
def test_bad_input_is_refused(cli, write, arguments, message):
    write("uneven.json", [{"neighbors": [[0]]}, {"neighbors": [[0], [1]]}])
    write("wrong.json", [{"neighbors": [[0]]}, {"neighbors": [[1]]}])
    assert message in cli(f"pattern {arguments}").refusal
