"""A run that makes its passes late gives what the reference pass gives, and makes few of them."""

import copy
from fractions import Fraction
from itertools import product

import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.engine import batches
from exactformer.engine.lazy import LazyRun
from exactformer.formats.model_file.reader import model_from_json
from exactformer.reals.real import formula, try_compare
from tests.encoders import Shape, encoder
from tests.engine.fast.test_against_the_plain_pass import (
    everything,
    label_or_tie,
    labelled,
    plain_runs,
)
from tests.strategies import RATIONALS, SCORINGS, cases, varied


def lazy_run(model, rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(batches, "is_costly", lambda model, length: True)
        patch.setattr(batches, "is_trained", lambda model: True)
        patch.setattr(batches, "lane_runs", lambda model, batch: {})
        run = xf.run(model, rows)
    assert isinstance(run, LazyRun)
    return run


def spelled_out(seen):
    """Each number through its formula, which has nothing deferred in it."""
    if isinstance(seen, xf.Real):
        return xf.Real(formula(seen))
    if isinstance(seen, dict):
        return {j: spelled_out(x) for j, x in seen.items()}
    return seen if seen is None or isinstance(seen, set) else list(map(spelled_out, seen))


@given(cases(SCORINGS, depth=1) | cases(depth=2) | varied(cases(SCORINGS, depth=1)))
def test_all_that_is_read_equals_the_reference_pass(case):
    model, rows = model_from_json(case[0]), case[1]
    try:
        expected = everything(plain_runs(model, [rows])[0], model)
    except xf.Undecided:
        assume(False)
    found = everything(lazy_run(model, rows), model)
    assert found == expected
    assert spelled_out(found) == spelled_out(expected)


@given(labelled(cases(SCORINGS, depth=2), RATIONALS), st.randoms())
def test_labels_and_ties_in_whatever_order_they_are_read(case, generator):
    model, (rows,) = case
    order = generator.sample(range(len(rows)), len(rows))
    try:
        (plain,) = plain_runs(model, [rows])
        expected = [label_or_tie(plain, row) for row in order]
    except xf.Undecided:
        assume(False)
    run = lazy_run(model, rows)
    assert [label_or_tie(run, row) for row in order] == expected
    assert all(try_compare(run.logits[row][0], plain.logits[row][0]) == 0 for row in order)


def mean(gap):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("a", query=x, key=x, add={y: 1 + 0 * x}, scoring="softmax")
    net.readout({"y": y + gap, "one": 1 + 0 * y})
    return net.build()


@pytest.mark.parametrize("bits", [10, 60, 300, 3000])
def test_a_gap_of_any_size_is_seen_and_so_is_none(bits):
    rows = [[i % 3, 0] for i in range(50)]
    gaps = [xf.Real(f"2^-{bits}"), xf.Real(0), xf.Real(f"-2^-{bits}")]
    assert [label_or_tie(xf.run(mean(gap), rows), -1) for gap in gaps] == ["y", "a tie", "one"]
    logits = [xf.run(mean(gap), rows).logits[-1][0] for gap in gaps]
    assert [try_compare(x, xf.Real(1)) for x in logits] == [1, 0, -1]
    assert [x.fraction() for x in logits] == [1 + gap for gap in gaps]
    assert repr(logits[1]) == "1"


@pytest.fixture(scope="module", params=["relu", "gelu"])
def dense(request, tmp_path_factory):
    pytest.importorskip("torch")
    path = tmp_path_factory.mktemp("dense") / "model.json"
    return encoder(Shape(width=16, length=4, activation=request.param), path), xf.load(path)


@pytest.fixture
def no_expressions(monkeypatch):
    final = batches.Runs.final

    def checked(runs, place, row, depth=None):
        assert runs.arithmetic.name != "exact" or depth in (0, 1)
        return final(runs, place, row, depth)

    monkeypatch.setattr(batches.Runs, "final", checked)


@pytest.mark.usefixtures("no_expressions")
@pytest.mark.parametrize("arithmetic", ["exact", "float32"])
def test_a_dense_model_needs_no_expression_to_pass_or_to_fail(dense, arithmetic):
    logits, model = dense
    inputs = list(product(range(4), repeat=4))
    first = dict(zip(inputs, logits(inputs)[:, 0].tolist(), strict=True))
    lowest, next_lowest, *_ = sorted(first.values())

    def check(bound):
        statement = xf.forall(
            s=inputs, input=lambda s: s, holds=lambda run, s: xf.gt(run.logits[-1][0], bound)
        )
        claim = xf.Proof("p").claim(lambda: model, name="c")(lambda: statement)
        return xf.check(claim, arithmetic=arithmetic)

    assert check(Fraction(lowest - 0.001)).verdict == "verified"
    refuted = check(Fraction((lowest + next_lowest) / 2))
    assert refuted.verdict == "refuted"
    assert [first[tuple(x)] for x in refuted.counterexample.inputs] == [lowest]


@pytest.mark.usefixtures("no_expressions")
def test_the_digits_of_a_dense_model_are_those_of_mpmath(dense):
    exact, rounded = (xf.run(dense[1], [0, 3, 1, 2], arithmetic=x) for x in ("exact", "mpmath:400"))
    assert [f"{x:.80f}" for x in exact.logits[1]] == [f"{x:.80f}" for x in rounded.logits[1]]


@pytest.mark.usefixtures("no_expressions")
def test_an_early_rational_takes_the_expressions_of_no_later_layer(dense):
    model, run = dense[1], xf.run(dense[1], [2, 1])
    row = [x + y for x, y in zip(model.embedding.vector(1), model.positions[1], strict=True)]
    assert [x.fraction() for x in run.input.rows[1]] == row
    value = model.layers[0].heads[0].value
    expected = value.bias[0] + sum(x * w[0] for x, w in zip(row, value.weight, strict=True))
    assert run[0].values(0)[1][0].fraction() == expected
    assert copy.deepcopy(run.logits[1]) == run.logits[1]


def test_symbols_do_not_split_on_the_order_of_scores_that_nothing_ranks():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("a", query=x, key=x, add={y: y}, scoring="kernel", features="identity")
    rows, p = list(zip(sympy.symbols("x:8"), sympy.symbols("y:8"), strict=True)), sympy.Symbol("p")

    def check(extra):
        total = rows[0][1] + sum(rows[0][0] * a * b for a, b in rows) + extra
        statement = xf.theorem(
            input=rows, reads=lambda run: {p: run.output["y"][0]}, shows=sympy.Eq(p, total)
        )
        return xf.check(xf.Proof("p").claim(lambda: net, name="c")(lambda: statement)).verdict

    assert (check(0), check(rows[7][0])) == ("proved", "refuted")
