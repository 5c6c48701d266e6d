"""Each block's weights, run by the engine, against its definition in plain Fractions."""

from bisect import bisect_right
from fractions import Fraction as F
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer import blocks

EIGHTHS = [F(k, 8) for k in range(-12, 28)]
small = st.integers(-3, 3)


def network(size=1):
    net = xf.Network()
    return net, *net.coords(x=size, y=size)


def results(net, points, name="y"):
    rows = [[x, 0] for x in points]
    return [value.fraction() for value in xf.run(net, rows).output[name]]


def hidden_units(net):
    (layer,) = net.build().layers
    return layer.hidden.outputs


@st.composite
def functions(draw):
    knots = sorted(draw(st.sets(st.integers(-1, 3), min_size=1, max_size=4)))
    lines = st.lists(st.tuples(small, small), min_size=len(knots) + 1, max_size=len(knots) + 1)
    return knots, draw(lines.filter(lambda pieces: len(set(pieces)) > 1))


@given(functions(), st.sampled_from([None, F(1, 4), F(1)]))
def test_piecewise_is_exact_off_the_ramps_and_straight_on_them(function, ramp):
    knots, pieces = function

    def on(piece, t):
        return pieces[piece][0] * t + pieces[piece][1]

    def expected(t):
        piece = bisect_right(knots, t)
        if ramp is None or piece == len(knots) or t <= knots[piece] - ramp:
            return on(piece, t)
        end = knots[piece]
        share = (end - t) / ramp
        return share * on(piece, end - ramp) + (1 - share) * on(piece + 1, end)

    net, x, y = network()
    net.feedforward("φ", add={y: blocks.piecewise(x, knots=knots, pieces=pieces, ramp=ramp)})
    assert results(net, EIGHTHS) == [*map(expected, EIGHTHS)]
    assert hidden_units(net) <= 2 * len(knots) + (2 if all(a for a, _ in pieces) else 0)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=5), small, st.integers(0, 3), small)
@settings(max_examples=25)
def test_a_selective_shift_moves_the_ids_between_its_ends(ids, low, span, gain):
    net, x, _ = network()
    ends = low - F(1, 2), low + span + F(1, 2)
    blocks.selective_shift(net, "shift", id=x, into=x, gain=gain, between=ends, pattern="causal")
    spreads = [max(ids[: i + 1]) - min(ids[: i + 1]) for i in range(len(ids))]
    moved = [z + gain * s * (low <= z <= low + span) for z, s in zip(ids, spreads, strict=True)]
    assert results(net, ids, "x") == moved


def test_an_all_max_shift_adds_the_extreme_id_of_its_own_sign():
    net, x, y = network()
    blocks.all_max_shift(net, "shift", id=x, into=y, gain=10)
    assert results(net, [1, -2, 5, -7]) == [50, -70, 50, -70]


def test_shifts_take_a_scoring_and_a_scale():
    net, x, y = network()
    soft = {"id": x, "into": y, "gain": 1, "scoring": "softmax", "scale": "ln(2)"}
    blocks.all_max_shift(net, "all", **soft)
    blocks.selective_shift(net, "one", between=(0, 2), **soft)
    run = xf.run(net, [[1, 0], [2, 0]])
    assert run["all"]["y"][0] == F(5, 3)  # The weights are as 2 to 4.
    assert run["one"]["y"][0] == F(5, 3) + F(5, 3) - F(4, 3)


@pytest.mark.parametrize("ramp", [None, F(1, 8)])
def test_a_quantiser_rounds_down_in_its_cells_only(ramp):
    net, x, _ = network(2)
    blocks.quantiser(net, "grid", x, first=-1, last=F(3, 2), step=F(1, 2), ramp=ramp)
    down = [F(t // F(1, 2), 2) if -1 <= t < 2 else t for t in EIGHTHS]
    run = xf.run(net, [[s, t, 0, 0] for s, t in pairwise(EIGHTHS)])
    assert run["grid"]["x"] == [*pairwise(down)]
    assert net.build().depth == 2 * 6


def test_on_a_ramp_an_entry_stays_in_its_cell():
    net, x, _ = network()
    blocks.quantiser(net, "grid", x, first=0, last=1, step=1, ramp=F(1, 4))
    assert results(net, [F(7, 8), F(15, 8), F(-1, 8)], "x") == [F(1, 2), F(3, 2), F(-1, 8)]


@pytest.mark.parametrize("ramp", [None, F(1, 8)])
def test_a_wide_quantiser_saturates(ramp):
    levels = [0, F(1, 2), 2, F(5, 2)]
    net, x, _ = network()
    blocks.wide_quantiser(net, "grid", x, levels=levels, ramp=ramp, offset=7)
    expected = [7 + max([0, *(v for v in levels if v <= t)]) for t in EIGHTHS]
    assert results(net, EIGHTHS, "x") == expected
    assert hidden_units(net) == (2 * len(levels) if ramp else 1)


@pytest.mark.parametrize("ramp", [None, F(1, 8)])
@pytest.mark.parametrize(("block", "depth"), [(blocks.lookup, 3), (blocks.wide_lookup, 1)])
def test_a_lookup_adds_the_entry_whose_window_holds_the_id(block, depth, ramp):
    table = {2: -5, 0: 3, F(1, 2): F(1, 3)}
    net, x, y = network()
    block(net, "value", id=x, into=y, table=table, window=(F(-1, 4), F(1, 4)), ramp=ramp)
    expected = [sum(a for key, a in table.items() if -1 <= 4 * (t - key) < 1) for t in EIGHTHS]
    assert results(net, EIGHTHS) == expected
    assert (net.build().depth, net.build().layers[-1].name) == (depth, "value")


@pytest.mark.parametrize(("block", "end"), [(blocks.lookup, 12), (blocks.wide_lookup, 2)])
def test_only_a_deep_lookup_can_catch_a_row_twice(block, end):
    net, x, _ = network()
    block(net, "value", id=x, into=x, table={2: 10, 1: 1}, window=(0, 1))
    assert results(net, [1], "x") == [end]


def test_overwriting_with_hats_takes_three_units_a_key():
    net, x, _ = network(2)
    table = {0: (4, 8), 2: (-4, 0)}
    blocks.wide_lookup(
        net, "value", id=x[0], into=x, table=table, window=(0, 1), ramp=1, overwrite=True
    )
    run = xf.run(net, [[t, -9, 0, 0] for t in (-1, F(-1, 2), 0, F(1, 4), 1, 2, 5)])
    assert run.output["x"] == [(0, 0), (2, 4), (4, 8), (3, 6), (0, 0), (-4, 0), (0, 0)]
    assert hidden_units(net) == 3 * 2 + 2 * 2


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"table": {}}, "the table is a dict"),
        ({"table": {0: 1, F(1, 2): 1}}, "keys 0 and 1/2 overlap"),
        ({"table": {1: 1, "2/2": 1}}, "overlap"),
        ({"table": {0: (1, 2)}}, "does not fit 1 coordinates"),
        ({"table": {0.1: 1}}, "is a float"),
        ({"window": (1, 1)}, "is empty"),
        ({"ramp": 2}, "a ramp of 2 does not fit"),
        ({"ramp": 0}, "positive width"),
        ({"overwrite": True}, "give a ramp"),
    ],
)
def test_a_bad_lookup_is_refused(changes, message):
    net, x, y = network()
    arguments = {"id": x, "into": y, "table": {0: 1}, "window": (0, 1)} | changes
    with pytest.raises(xf.InputError, match=f"lookup 'value': .*{message}"):
        blocks.wide_lookup(net, "value", **arguments)


def test_a_bad_grid_is_refused():
    net, x, _ = network()
    with pytest.raises(xf.InputError, match="step must be positive"):
        blocks.quantiser(net, "grid", x, first=1, last=0, step=-1)
    with pytest.raises(xf.InputError, match="leaves nothing to round"):
        blocks.quantiser(net, "grid", x, first=0, last=1, step=1, ramp=1)
    with pytest.raises(xf.InputError, match="increasing order"):
        blocks.wide_quantiser(net, "grid", x, levels=[0, 2, 1])
    with pytest.raises(xf.InputError, match="one more piece than knots"):
        blocks.piecewise(x, knots=[0], pieces=[(0, 1)], ramp=1)
