"""Ties, masks and softmax on inputs whose answers are known."""

from fractions import Fraction

import pytest

import exactformer as xf
from tests.strategies import SCORINGS

ARITHMETICS = ["exact", "ball:64", "mpmath:64", "numpy:float64", "numpy:float32"]
THIRD = Fraction(1, 3)


def attend(scores, values, scoring, arithmetic="exact", **options):
    """The stage after one head, in which every row gives row j the score `scores[j]`."""
    net = xf.Network()
    score, value, out = net.coords(score=1, value=1, out=1)
    net.attend("head", query=1, key=score, add={out: value}, scoring=scoring, **options)
    rows = [[s, v, 0] for s, v in zip(scores, values, strict=True)]
    return xf.run(net, rows, arithmetic=arithmetic)["head"]


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize(
    ("scoring", "taken"),
    [("leftmost-hardmax", {1}), ("rightmost-hardmax", {3}), ("average-hardmax", {1, 2, 3})],
)
def test_each_tie_rule_takes_its_rows(scoring, taken, arithmetic):
    stage = attend([0, 1, 1, 1], range(4), scoring, arithmetic)
    assert (stage.attends(0), stage.best(0), stage.margin(0)) == (taken, {1, 2, 3}, 1)


def test_average_hardmax_shares_its_weight_equally():
    stage = attend([0, 1, 1, 1], [9, 1, 2, 4], "average-hardmax")
    assert stage.weights(-1) == {0: 0, 1: THIRD, 2: THIRD, 3: THIRD}
    assert stage.results()[0] == (7 * THIRD,)


def test_leftmost_means_the_lowest_row_however_the_neighbours_are_listed():
    assert attend([1, 1], [5, 6], "leftmost-hardmax", pattern=[[1, 0], [1]])["out"] == [5, 6]


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_masked_row_does_not_leak_past_a_very_low_score(scoring, arithmetic):
    stage = attend([-110000, 0], [3, 5], scoring, arithmetic, pattern="causal")
    assert (stage.weights(0), stage["out"][0]) == ({0: 1}, 3)


@pytest.mark.parametrize("arithmetic", ARITHMETICS)
@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_fully_masked_row_attends_to_the_zero_vector(scoring, arithmetic):
    stage = attend([1, 2], [3, 5], scoring, arithmetic, pattern=[[], [0]])
    assert stage["out"] == [0, 3]
    assert (stage.attends(0), stage.weights(0), stage.margin(0)) == (set(), {}, None)


def test_a_hidden_tie_between_cosines_is_found_by_exact_and_left_open_by_balls():
    scores = ["cos(2*pi/7) + cos(4*pi/7)", "-1/2 - cos(6*pi/7)"]
    assert attend(scores, [0, 1], "average-hardmax")["out"][0] == Fraction(1, 2)
    with pytest.raises(xf.Undecided, match="too close for ball:200"):
        attend(scores, [0, 1], "average-hardmax", "ball:200")


def test_scores_with_the_same_ball_do_not_tie():
    scores = ["sqrt(2)", "sqrt(2) + 2^-500"]
    assert attend(scores, [0, 1], "leftmost-hardmax").attends(0) == {1}
    with pytest.raises(xf.Undecided):
        attend(scores, [0, 1], "leftmost-hardmax", "ball:64")


@pytest.mark.parametrize("arithmetic", ["exact", "ball:64"])
def test_identical_keys_tie_even_if_they_are_transcendental(arithmetic):
    assert attend(["exp(1)", 2, "exp(1)"], range(3), "average-hardmax", arithmetic).best(0) == {
        0,
        2,
    }


def test_a_tie_that_cannot_be_proved_is_undecided():
    with pytest.raises(xf.Undecided, match="too close for exact"):
        attend(["cos(1)^2 + sin(1)^2", "1"], [0, 1], "leftmost-hardmax")


def test_softmax_of_equal_scores_is_the_exact_mean():
    stage = attend(["sqrt(2)"] * 3, [1, 2, 4], "softmax")
    assert stage.weights(0) == dict.fromkeys(range(3), THIRD)
    assert stage["out"][0].fraction() == 7 * THIRD


@pytest.mark.parametrize("arithmetic", ["exact", "ball:64"])
def test_softmax_of_equal_values_is_that_value(arithmetic):
    assert attend([0, 1, 5], [7, 7, 7], "softmax", arithmetic)["out"] == [7, 7, 7]


def test_softmax_of_nearly_equal_values_is_not_the_first_value():
    assert attend([0, 1], [7, "7 + 2^-300"], "softmax")["out"][0] > 7


@pytest.mark.parametrize(("scale", "shares"), [(1, [1, 2, 3]), (2, [1, 4, 9]), (-1, [6, 3, 2])])
def test_softmax_of_scores_that_differ_by_logarithms_is_rational(scale, shares):
    stage = attend(["pi", "pi + ln(2)", "pi + ln(3)"], range(3), "softmax", scale=scale)
    assert [x.fraction() for x in stage.weights(0).values()] == [
        Fraction(share, sum(shares)) for share in shares
    ]


def test_a_sharp_softmax_is_still_not_a_hardmax():
    assert 0 < attend([0, 1], [0, 1], "softmax", scale=1000)["out"][0] < 1


def test_a_nan_score_gives_no_answer():
    stage = attend([0, "10^39"], [0, 1], "leftmost-hardmax", "numpy:float32", scale=0)
    with pytest.raises(xf.NoAnswer, match="NaN"):
        stage.attends(0)
    with pytest.raises(xf.NoAnswer, match="nan"):
        stage["out"][0]


@pytest.mark.parametrize("order", [1, -1])
def test_one_open_choice_in_one_row_of_one_head_leaves_the_run_undecided(order):
    net = xf.Network()
    query, key = net.coords(query=1, key=1)
    heads = [xf.Head(query=q, key=key, add={key: key}) for q in (query, 0)]
    net.attend("heads", *heads[::order], scoring="leftmost-hardmax")
    with pytest.raises(xf.Undecided):
        xf.run(net, [[0, "1/3"], [1, "1/3 + 2^-100"]], arithmetic="ball:53")
