"""Random networks whose numbers are chosen to trouble the fast paths."""

from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic import remembering
from exactformer.arithmetic.rigorous import EXACT
from exactformer.engine.batches import Runs, rough_lead
from exactformer.engine.fast import dense, labels
from exactformer.engine.fast import float_filter as float_algebra
from exactformer.engine.fast import lanes as lane_runs
from exactformer.engine.fast.pruning import pruned
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.engine.linear import Algebra
from exactformer.engine.run import NoAnswer
from exactformer.fast_paths import recording
from exactformer.formats.model_file.reader import model_from_json
from exactformer.reals.real import enclose, from_ball
from tests import strategies
from tests.strategies import HARDMAXES, RATIONALS, SCORINGS, cases, varied

AWKWARD = st.sampled_from(
    [
        *(1, 0, -1, 0, 1, "1/3"),  # Exact ties, and cancellation.
        *("1+2^-52", "1-2^-53", "-1-2^-60"),  # Gaps of one unit in the last place, or less.
        *(2**53, 2**53 + 1, 2**31, -(2**31) - 1, 2**62, 2**63 - 1, -(2**63), 2**64 + 1),
        *("2^-540", "2^-1074", "-2^-1100", "2^600"),  # Underflow and overflow.
    ]
)
NUMBERS = st.sampled_from([AWKWARD, RATIONALS])
SMALL = st.sampled_from([1, 0, -1, 2, "1/2", "1+2^-52", "1-2^-53", "2^-1100", 300])


def batch_of(model, inputs):
    return embed(model, [as_input(model, rows) for rows in inputs])


def plain_runs(model, inputs):
    return [xf.Run(forward(model, batch_of(model, [x]), EXACT, plain=True), 0) for x in inputs]


def everything(run, model):
    """All that a claim can read of the layers."""
    seen = [list(run.input.rows)]
    for index, layer in enumerate(model.layers):
        stage = run[index]
        seen.append(list(stage.rows))
        for head, row in product(range(len(getattr(layer, "heads", ()))), range(len(stage.rows))):
            readers = stage.attends, stage.best, stage.scores, stage.weights, stage.margin
            seen += [*(read(row, head) for read in readers), stage.results(head)[row]]
    return seen


def label_or_tie(run, row):
    try:
        return run.labels[row]
    except NoAnswer:
        return "a tie"


@st.composite
def labelled(draw, drawn, numbers):
    document, *inputs = draw(drawn)
    width = len(xf.run(model_from_json(document), inputs[0], arithmetic="mpmath:8").output.rows[0])
    readout = draw(strategies.affines(width, 3, numbers))
    readout |= {"labels": list("abc"), "ties": draw(st.sampled_from(["fail", "first", "last"]))}
    return model_from_json(document | {"readout": readout}), inputs


@given(
    NUMBERS.flatmap(lambda x: cases(numbers=x, inputs=4) | varied(cases(numbers=x, inputs=4), ()))
)
def test_lanes(case):
    document, *inputs = case
    model = model_from_json(document)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lane_runs, "FEWEST_AFTER_A_SPLIT", 1)
        runs = lane_runs.lane_runs(model, batch_of(model, inputs))
    for index, plain in enumerate(plain_runs(model, inputs)):
        assert everything(runs[index], model) == everything(plain, model)


@pytest.mark.parametrize("bits", [30, 31, 32, 52, 53, 61, 62, 63, 64, 65])
@pytest.mark.parametrize("sign", [1, -1])
def test_lanes_around_the_limit_of_int64(bits, sign):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.name("mixed", [x + y, x - y, 2**bits * x / 3])
    net.feedforward("kink", add={y: xf.relu(x + y - 1)})
    net.attend("dot", query=[x, y], key=[y, x], add={x: y}, scoring=HARDMAXES[0], pattern="causal")
    values = [0, -1, sign * (2**bits - 1), sign * 2**bits, -sign * 2**bits]
    model, inputs = net.build(), [[row] for row in product(values, repeat=2)]
    with recording() as taken:
        runs = lane_runs.lane_runs(model, batch_of(model, inputs))
    for index, plain in enumerate(plain_runs(model, inputs)):
        assert everything(runs[index], model) == everything(plain, model)
        assert runs[index].output["mixed"] == plain.output["mixed"]
    assert "big-integers" in taken
    assert ("int64" in taken) == (bits < 61)


@given(NUMBERS.flatmap(lambda x: cases(numbers=x) | varied(cases(numbers=x))), st.booleans())
def test_signs_and_matrices(case, in_matrices):
    document, rows = case
    model = model_from_json(document)
    with pytest.MonkeyPatch.context() as patch:
        if in_matrices:
            patch.setattr(dense, "FEWEST_WEIGHTS", 1)
        run = xf.run(model, rows)
    assert everything(run, model) == everything(plain_runs(model, [rows])[0], model)


@given(
    NUMBERS.flatmap(lambda x: labelled(cases(numbers=x, inputs=3), x))
    | labelled(varied(cases((*SCORINGS, "sparsemax"), SMALL, depth=1, inputs=3)), AWKWARD)
    | labelled(cases(["softmax"], SMALL, depth=2, inputs=3), SMALL),
    st.booleans(),
    st.sampled_from([None, 0, -1]),
)
def test_labels_from_a_table_or_from_floats(case, table_is_full, only_row):
    model, inputs = case
    with pytest.MonkeyPatch.context() as patch:
        if table_is_full:
            patch.setattr(remembering, "INDEX_BITS", 1)
        found = labels.labels_of(model, batch_of(model, inputs), EXACT, only_row)
    for index, rows in enumerate(inputs):
        try:
            (plain,) = plain_runs(model, [rows])
            wanted = range(len(rows)) if only_row is None else [only_row]
            expected = [label_or_tie(plain, row) for row in wanted]
        except xf.Undecided:
            continue
        assert [[*"abc", "a tie"][place] for place in found.chosen[index]] == expected
        for row, lead in zip(wanted, found.leads[index], strict=True):
            if np.isfinite(lead):
                top = plain.logits[row]["abc".index(plain.labels[row])]
                gaps = [enclose(top - x, 2048) for x in plain.logits[row] if x is not top]
                least = from_ball(gaps[0].min(gaps[-1]))
                assert abs(least - Fraction(lead.real)) <= Fraction(lead.imag)


@given(cases(numbers=st.sampled_from([0, 0, 0, 1, -1])))
def test_pruning_keeps_the_output(case):
    model, rows = model_from_json(case[0]), case[1]
    assert xf.run(pruned(model), rows).output.rows == xf.run(model, rows).output.rows


def share_of_a(gap):
    """Softmax counts the a's. With half of them, the two logits are `gap` apart."""
    net = xf.Network()
    a, share = net.coords(a=1, share=1)
    net.embed({"a": {a: 1}, "b": {}})
    net.attend("mean", query=0 * a, key=a, add={share: a}, scoring="softmax")
    net.readout({"most": share + gap, "few": 1 - share})
    return net.build()


@pytest.mark.parametrize(("gap", "at_half"), [("2^-80", "most"), ("-2^-80", "few"), (0, "a tie")])
def test_floats_decide_the_clear_cases_and_hand_over_the_near_ties(gap, at_half):
    model, inputs = share_of_a(xf.Real(gap)), list(product("ab", repeat=6))
    runs = Runs(model, batch_of(model, inputs), EXACT, None, False)
    for index, tokens in enumerate(inputs):
        count = tokens.count("a")
        expected = at_half if count == 3 else "most" if count > 3 else "few"
        assert label_or_tie(runs[index], 5) == expected
        assert (rough_lead(runs[index], 5) is None) == (count == 3)
        assert runs[index].output["share"][0] == Fraction(count, 6)


def test_a_part_of_a_batch_converts_only_its_own_numbers():
    net = xf.Network()
    net.coords(x=1)
    batch, table = batch_of(net.build(), [[[i]] for i in range(1, 50)]), EXACT.accelerated()
    batch.subset(slice(7, 9)).state(Algebra(table))
    assert table.elements == [0, 8, 9]


def test_a_matrix_that_is_too_large_for_floats_is_left_to_the_exact_pass(monkeypatch):
    monkeypatch.setattr(float_algebra, "MAX_WEIGHTS", 1)
    model = share_of_a(0)
    with recording() as taken:
        found = labels.labels_of(model, batch_of(model, [[*"aab"]]), EXACT)
    assert (found.chosen.tolist(), "float64-filter" in taken) == ([[0, 0, 0]], False)


def test_a_large_dense_layer_is_multiplied_in_flint():
    net = xf.Network()
    (x,) = net.coords(x=16)
    weights = [
        [Fraction(2 * (i * j % 7) - 7, 1 + (i + j) % 5) for i in range(16)] for j in range(16)
    ]
    net.feedforward("dense", add={x: [xf.relu(x.dot(row) + 1) for row in weights]})
    rows = weights[:3]
    with recording() as taken:
        run = xf.run(net, rows)
    assert taken == {"flint-matrices"}
    hidden = np.maximum(np.array(rows) @ np.array(weights).T + 1, 0)
    assert run.output.rows == list(map(tuple, np.array(rows) + hidden))
