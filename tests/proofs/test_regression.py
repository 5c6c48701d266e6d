from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.proofs.regression import bound, construction, proof
from exactformer.proofs.regression.construction import TARGETS

REFUTED = {
    "diagonal-moment": ("1/3", None),
    "bound-is-sufficient": ("23/240", "9/100"),
    "bound-is-necessary": ("3/8", "1/3"),
    "count-is-exponential": (2 * 13**8, 4 * 12**8),
    "count-is-a-lower-bound": (8, 98304),
}


def verdicts(name, *settings):
    return {xf.check(proof[name], parameters).verdict for parameters in settings}


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_is_refuted_or_holds_and_refutes_its_twins(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name in REFUTED:
        left, right = REFUTED[claim.name]
        assert result.counterexample.left == Fraction(left)
        assert right is None or result.counterexample.right == Fraction(right)
    else:
        assert result.verdict in ("verified", "proved")
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


@pytest.mark.parametrize(
    ("g", "moments"),
    [
        ((1,), "1/4 1/12 1/32"),
        ((1, 1), "1/3 1/6 1/10"),
        ((1, -1), "1/3 1/6 1/10"),
        ((1, 1, 1), "13/32 1/4 121/640"),
        ((1, 2, 3), "8/9 7/6 83/45"),
    ],
)
def test_the_moments(g, moments):
    assert [bound.moment(g, p) for p in (1, 2, 3)] == list(map(Fraction, moments.split()))


def test_the_moments_are_enclosed_and_the_diagonal_formula_is_not():
    powers = [{"p": p} for p in (1, 3, 8)]
    assert verdicts("moment-formula", *powers) == {"verified"}
    assert verdicts("diagonal-moment", *powers) == {"refuted"}
    assert [bound.diagonal(g, 2) / bound.moment(g, 2) for g in [(1, -1), (1, 1)]] == [0, 2]


@pytest.mark.parametrize(
    ("f", "p", "errors"),
    [
        ("x", 1, "1/4 1/4 1/8 1/8 1/40 1/40"),
        ("x", 2, "1/12 1/12 1/48 1/48 1/1200 1/1200"),
        ("x²", 1, "1/4 1/4 1/8 1/8 1/40 1/40"),
        ("x²", 2, "23/240 1/12 103/3840 5/192 2663/2400000 133/120000"),
        ("x³", 1, "7/32 3/16 31/256 15/128 799/32000 399/16000"),
        ("3x² − 2x³", 1, "5/16 3/8 17/128 9/64 401/16000 201/8000"),
        ("(x − ½)²", 2, "1/80 0 23/3840 1/192 221/800000 11/40000"),
    ],
)
def test_true_and_first_order_errors(f, p, errors):
    found = []
    for K in (1, 2, 10):
        run = xf.run(construction.staircase(K), construction.rows_of(construction.centres(K)))
        found.append(construction.true_error(TARGETS[f], run.output[f], p))
        found.append(construction.tangent_error(TARGETS[f], K, p))
    assert found == list(map(Fraction, errors.split()))


@pytest.mark.parametrize(
    ("arithmetic", "cause"), [("float32", "irrational root"), ("ball:64", "rational heights")]
)
def test_an_integral_that_is_not_rational_is_undecided(arithmetic, cause):
    result = xf.check(proof["error-of-square"], {"K": 3}, arithmetic=arithmetic)
    assert result.verdict == "undecided"
    assert cause in result.reason


@pytest.mark.parametrize(
    "name", ["first-order-error", "affine-error", "remainder", "upper-bound", "lower-bound"]
)
def test_the_bounds(name):
    settings = [{"K": K, "p": p} for K in (1, 2, 3, 4, 10) for p in (1, 2, 3)]
    assert verdicts(name, *settings) == {"verified"}


def test_the_closed_forms():
    assert verdicts("error-of-square", *({"K": K} for K in range(1, 21))) == {"verified"}
    assert verdicts("errors-in-two-dimensions", *({"K": K} for K in (1, 2, 3))) == {"verified"}


@pytest.mark.parametrize(("epsilon", "K"), [("1/10", 4), ("1/100", 34), ("1/1000", 334)])
def test_the_fewest_cells_for_the_square(epsilon, K):
    result = xf.check(proof["cells-for-square"], {"epsilon": epsilon})
    assert (result.verdict, result.values["K"]) == ("verified", K)


@pytest.mark.parametrize(("d", "m", "K", "layers"), [(4, 2, 10, 2 * 10**8), (32, 4, 2, 2**130)])
def test_the_layer_count(d, m, K, layers):
    result = xf.check(proof["count-is-polynomial"], {"d": d, "m": m, "K": K})
    assert (result.verdict, result.values["layers"]) == ("verified", layers)


def test_the_sawtooth():
    depths = [{"L": L} for L in range(1, 8)]
    assert verdicts("sawtooth-nodes", *depths) | verdicts("sawtooth-error", *depths) == {"verified"}
    values = xf.check(proof["sawtooth-error"], {"L": 8}).values
    assert values == {"L¹ error": Fraction(1, 393216), "cells": 98304}
