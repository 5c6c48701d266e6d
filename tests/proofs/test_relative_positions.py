from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.proofs.relative_positions import construction, obstruction, proof, repair
from tests.proofs.outcomes import assert_as_expected


def fractions(text):
    return list(map(Fraction, text.split()))


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_and_twin(claim):
    assert_as_expected(claim, refuted={"position-by-mask"})


@pytest.mark.parametrize("scoring", ["softmax", "average-hardmax"])
def test_equal_rows_stay_equal_in_fifty_random_networks(scoring):
    for trial in range(50):
        n = 2 + trial % 5
        rows = xf.run(construction.random_rpe(n, trial, scoring), [[1, 2]] * n).output.rows
        assert len(set(rows)) == 1


@pytest.mark.parametrize(
    ("multiplier", "first_channel"),
    [(None, "2 2 2"), ([[1] * 3] * 3, "2 2 2"), (construction.triangle(3), "11/7 13/7 2")],
)
def test_the_worked_example(multiplier, first_channel):
    net = xf.Network()
    (x,) = net.coords(x=2)
    positions = {"score_bias": "(i - j)*ln(2)", "multiplier": multiplier}
    value = [x[0], 2 * x[0] - x[1]]
    net.attend("head", query=x, key=x, add={x: value}, scoring="softmax", **positions)
    assert xf.run(net, [[1, 2]] * 3).output.rows == [(y, 2) for y in fractions(first_channel)]


def test_the_least_errors_at_four_tokens():
    values = xf.check(proof["lower-bound"], {"n": 4}).values
    assert values["least errors for t_i = i"] == (5, Fraction(3, 2))
    assert values["least errors for spike"] == (27, 3)


@pytest.mark.parametrize("n", [2, 3, 8])
@pytest.mark.parametrize("name", ["position", "position-from-the-end", "any-table", "circulant"])
def test_the_repair_is_proved_at_other_lengths(name, n):
    assert xf.check(proof[name], {"n": n}).verdict == "proved"


@pytest.mark.parametrize("n", range(1, 9))
def test_a_multiplier_counts_and_a_mask_does_not(n):
    rows = [[i * i, 1, 0] for i in range(n)]
    assert xf.run(construction.counter(n), rows).output["place"] == list(range(1, n + 1))
    assert xf.run(repair.masked_counter(n), rows).output["place"] == [n] * n


@pytest.mark.parametrize(
    ("on_query", "on_key", "expected"),
    [(0, 0, "4/3 26/11 1544/521"), (0, 2, "4/3 26/11 1544/521"), (2, 0, "19/81 7/13 26/11")],
)
def test_an_offset_acts_only_on_the_query(on_query, on_key, expected):
    run = xf.run(obstruction.offset_head(on_query, on_key), [[0, 0], [1, 0], [3, 0]])
    assert run.output["y"] == fractions(expected)
