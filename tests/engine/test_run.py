"""Readouts, and what `run` says to inputs and questions that make no sense."""

from fractions import Fraction

import pytest

import exactformer as xf

TIED = [["1/2", 0, "1/2"]]


def classifier(**options):
    net = xf.Network()
    (logits,) = net.coords(logits=3)
    net.readout(dict(zip("abc", logits, strict=True)), **options)
    return net


def copier():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({"a": {x: 1}})
    net.embed_kind("digit", {7: {x: 7}})
    net.positions([{}, {}])
    net.attend("copy", query=x, key=x, add={x: x}, scoring="softmax", pattern=[[0], [0]])
    return net


@pytest.mark.parametrize("arithmetic", ["exact", "ball:64", "mpmath:64", "numpy:float32"])
def test_a_tied_readout_is_reported(arithmetic):
    run = xf.run(classifier(), TIED, arithmetic=arithmetic)
    with pytest.raises(xf.NoAnswer, match=r"tie between \['a', 'c'\]"):
        _ = run.label


@pytest.mark.parametrize(("ties", "label"), [("first", "a"), ("last", "c")])
def test_a_readout_may_say_how_to_break_ties(ties, label):
    assert xf.run(classifier(ties=ties), TIED).label == label


def test_a_tie_in_another_row_does_not_spoil_the_answer():
    run = xf.run(classifier(at=0), [[0, 1, 0], *TIED])
    assert run.label == "b"
    assert run.logits[1] == (Fraction(1, 2), 0, Fraction(1, 2))


def test_logits_that_balls_cannot_rank_are_undecided_whatever_the_tie_rule():
    rows = [["1/3", 0, "1/3 + 2^-100"]]
    assert xf.run(classifier(ties="first"), rows).label == "c"
    with pytest.raises(xf.Undecided, match="the logits"):
        _ = xf.run(classifier(ties="first"), rows, arithmetic="ball:53").label


@pytest.mark.parametrize(
    ("model", "given", "message"),
    [
        (classifier, [], "non-empty list of rows of 3 numbers"),
        (classifier, [[1, 2, 3], [1]], "row 1: expected 3 numbers"),
        (classifier, [[1, 2, 0.5]], "row 0: 0.5 is a float"),
        (copier, "aa", "non-empty list of tokens"),
        (copier, ["a", "b"], "'b' is not in the vocabulary"),
        (copier, ["a", ("digit", 7, 7)], "is not in the vocabulary"),
        (copier, ["a"] * 3, "3 rows, but the model has 2 positions"),
        (copier, ["a"], "layer 'copy': its pattern is for 2 rows"),
    ],
)
def test_bad_inputs_are_refused(model, given, message):
    with pytest.raises(xf.InputError, match=message):
        xf.run(model(), given)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        (lambda run: run["cpy"], "did you mean 'copy'"),
        (lambda run: run[1], "unknown layer 1"),
        (lambda run: run.output["y"], "unknown coordinate or form 'y'"),
        (lambda run: run[0].attends(2), "no row 2"),
        (lambda run: run[0].scores(0, head=1), "no head 1"),
        (lambda run: run.label, "no readout"),
    ],
)
def test_questions_about_missing_parts_are_refused(question, message):
    run = xf.run(copier(), ["a", ("digit", 7)])
    with pytest.raises(xf.InputError, match=message):
        question(run)
