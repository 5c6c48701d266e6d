"""A model whose answer is not its last token's output, and other ways to overlook a failure."""

import json
import sys
from pathlib import Path

import pytest

import exactformer as xf
from exactformer.cli.main import status_of


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])


def majority(at):
    """The mask is a slip if the answer is in row 0, which then sees only the BOS."""
    net = xf.Network(bos="^")
    v, mean = net.coords(v=1, mean=1)
    net.embed({"^": {}, 0: {v: -1}, 1: {v: 1}})
    net.attend("count", query=0, key=0, add={mean: v}, scoring="softmax", pattern="causal")
    net.accept(mean, at=at, ties="reject")
    return net


def check(net, outputs, lengths="2"):
    xf.save(net, "m.json")
    Path("ref.py").write_text(f"def f(x):\n    return {outputs}\n")
    return status_of(["check", "m.json", "--against", "ref.py:f", "--lengths", lengths])


@pytest.mark.parametrize(("at", "status"), [(0, 2), (1, 2), (-2, 2), (2, 0), (-1, 0)])
def test_the_row_of_the_answer_must_be_compared(at, status):
    assert check(majority(at), "[None, 'accept' if sum(x) == 2 else 'reject']") == status


def test_run_gives_the_answer_in_the_bos_row(capsys):
    xf.save(majority(0), "m.json")
    Path("x.json").write_text("[1, 1]")
    assert status_of(["run", "m.json", "x.json", "--json"]) == 0
    document = json.loads(capsys.readouterr().out)
    assert (document["decoded"], document["answer"]) == (["accept"] * 2, "reject")


def test_an_exported_module_gives_the_same_answer():
    pytest.importorskip("torch")
    modules = [xf.to_torch(majority(at)) for at in (0, -1)]
    assert [x.answer(x.embed([1, 1])) for x in modules] == ["reject", "accept"]


@pytest.mark.parametrize("labels", [("01", "1"), ("1", 1)])
def test_labels_that_look_like_one_number_are_told_apart(labels):
    net = xf.Network()
    (v,) = net.coords(v=1)
    net.embed({"a": {v: 1}})
    net.readout({labels[0]: v, labels[1]: 0})
    assert [check(net, repr([label]), "1") for label in labels] == [0, 1]


def test_a_search_that_finds_nothing_is_the_scripts_error(capsys):
    assert check(majority(-1), "[None, next('accept' for token in x if token == 1)]") == 2
    assert "ref.py, line 2: StopIteration" in capsys.readouterr().err


def test_a_proof_whose_variable_is_used_again_is_still_checked():
    claim = """
proof = xf.Proof("p{0}")

@proof.claim()
def positive():
    return xf.forall(holds=lambda: xf.lt(0, {0}))
"""
    Path("two.py").write_text("import exactformer as xf" + claim.format(0) + claim.format(1))
    assert status_of(["check", "two.py"]) == 1


def test_run_prints_each_label_beside_its_own_token(capsys):
    xf.save(majority(-1), "m.json")
    Path("x.json").write_text("[1, 0]")
    assert status_of(["run", "m.json", "x.json"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.strip().splitlines()[-3:]]
    assert rows == [["0", "0", "0"], ["1", "1", "1/2", "accept"], ["2", "-1", "0", "reject"]]
