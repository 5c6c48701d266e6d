from fractions import Fraction
from itertools import product
from math import comb

import pytest

import exactformer as xf
from exactformer.proofs.sumformer import attention, construction, invariants, proof, squares
from exactformer.proofs.sumformer.construction import rows
from tests.proofs.digits import rounds_to
from tests.proofs.outcomes import assert_as_expected, runs

REFUTED = {"linformer-equivariant", "lower-degrees-separate", "unmixed-sums-separate"}
TOKENS = [(1, 2), (Fraction(1, 2), -1), (0, 3)]
SUMS = tuple(map(Fraction, ["3/2", 4, "5/4", "3/2", 14, "9/8", "7/4", "9/2", 34]))


def sums(tokens):
    return xf.run(construction.softmax(len(tokens), len(tokens[0])), rows(tokens)).output["sum"][0]


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_and_twin(claim):
    assert_as_expected(claim, REFUTED)


def test_the_worked_example_under_each_attention():
    zero_performer = construction.Layer(3, 2).summing(
        1, scoring="kernel", features=[["1/2"], [-1]], scale="1/2"
    )
    for net in (construction.softmax(3, 2), construction.linformer(3, 2), zero_performer):
        assert xf.run(net, rows(TOKENS)).output["sum"] == [SUMS] * 3
    for found in xf.run(construction.performer(3, 2), rows(TOKENS)).output["sum"]:
        assert all(abs(x - y) < Fraction(1, 10**50) for x, y in zip(found, SUMS, strict=True))
    assert rounds_to(construction.kappa(), "0.524893534184")


@pytest.mark.parametrize(
    ("name", "n"), [("linformer-sum", 2), ("performer-sum", 4), ("generates", 2)]
)
def test_other_lengths_are_proved(name, n):
    assert xf.check(proof[name], {"n": n}).verdict == "proved"


@pytest.mark.parametrize(
    ("n", "d", "g", "size", "count", "lower"),
    [(3, 1, 7, 3, 84, 80), (3, 2, 3, 9, 165, 163), (2, 3, 3, 9, 378, 125)],
)
def test_the_numbers_of_distinct_sums(n, d, g, size, count, lower):
    result = xf.check(proof["separates"], {"n": n, "d": d, "g": g})
    assert (result.verdict, result.inputs_checked) == ("verified", count)
    inputs = map(rows, invariants.multisets(list(product(range(g), repeat=d)), n))
    found = [run.output["sum"][0] for run in runs(construction.softmax(n, d), list(inputs))]
    assert len(found[0]) == size
    assert len({each[: comb(n - 1 + d, d) - 1] for each in found}) == lower


def test_the_top_degree_and_the_mixed_sums_are_needed():
    assert (sums([[0], [4], [5]]), sums([[1], [2], [6]])) == ((9, 41, 189), (9, 41, 225))
    assert (sums([[0, 0], [1, 1]]), sums([[0, 1], [1, 0]])) == ((1, 1, 1, 1, 1), (1, 1, 1, 0, 1))


@pytest.mark.parametrize(("n", "g", "count"), [(3, 4, 20), (4, 5, 70)])
def test_one_number_holds_a_histogram(n, g, count):
    result = xf.check(proof["histogram"], {"n": n, "g": g})
    assert (result.verdict, result.inputs_checked) == ("verified", count)


def test_a_linformer_can_see_the_order():
    net = attention.projecting([[1, 0]], [[1, 0]])
    assert [xf.run(net, [[a, 0], [b, 0]]).output["y"][0] for a, b in [(1, 2), (2, 1)]] == [1, 2]


def test_the_relu_network():
    run = xf.run(squares.other_squares(3, 4), [[Fraction(k, 8), 0, 0] for k in (1, 3, 7)])
    assert run.output["y"] == [Fraction(k, 16) for k in (15, 13, 3)]
    assert xf.check(proof["relu-network"]).values["bound"] == Fraction(1, 32)


def test_too_many_multisets_are_undecided():
    assert "multisets" in xf.check(proof["separates"], {"n": 6, "g": 16}).reason
