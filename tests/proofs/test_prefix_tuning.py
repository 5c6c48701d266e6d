from fractions import Fraction
from functools import partial

import mpmath
import pytest

import exactformer as xf
from exactformer.proofs.prefix_tuning import kernel, proof, sequences, sphere
from exactformer.proofs.prefix_tuning.construction import anchors, circle, numbers, tokens
from tests.proofs.digits import interval, rounds_to
from tests.proofs.outcomes import assert_as_expected, runs
from tests.reference import as_fraction

REFERENCE_INPUT = numbers([Fraction(1, 3), Fraction(4, 5)])


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_and_twin(claim):
    assert_as_expected(claim, refuted={"core-constant", "sequence-on-borders"})


@pytest.mark.parametrize(
    ("K", "sharpness", "error", "bound"),
    [
        (2, 16, "0.226375", "0.714095"),
        (4, 64, "0.127894", "0.386191"),
        (8, 256, "0.0660236", "0.206642"),
        (16, 1024, "0.0332703", "0.109677"),
    ],
)
def test_the_largest_error_on_400_points_and_its_bound(K, sharpness, error, bound):
    points = anchors(100)
    found = runs(circle(K, sharpness), [tokens([x]) for x in points], "ball:64")
    squares = [sphere.squared_errors(run, [x])[0] for run, x in zip(found, points, strict=True)]
    low, high = interval(error)
    assert all(square <= high**2 for square in squares)
    assert any(square >= low**2 for square in squares)
    assert rounds_to(sphere.error_bound(K, 1, sharpness), bound)


@pytest.mark.parametrize(
    ("sharpness", "expected"),
    [(1, ["0.398490192162", "0.357694856927"]), (16, ["0.406111706857", "0.864589995903"])],
)
def test_one_output_among_three_inputs(sharpness, expected):
    points = [(Fraction(5, 13), Fraction(12, 13)), (1, 0), (0, -1)]
    found = xf.run(circle(2, sharpness), tokens(points)).output["x"][0]
    assert list(map(rounds_to, found, expected)) == [True, True]


@pytest.mark.parametrize(
    ("sharpness", "expected"),
    [(16, ["1.023710345", "0.9762900493"]), (256, ["3.340536313", "0.001087678226"])],
)
def test_the_core_head_at_an_anchor_and_between_two(sharpness, expected):
    run = partial(xf.run, kernel.quadrature(Fraction(sharpness)))
    found = [kernel.core(run(tokens([xf.circle(k, 24)]))) for k in (0, 1)]
    assert list(map(rounds_to, found, expected)) == [True, True]
    assert xf.check(proof["core-series"], {"sharpness": sharpness}).verdict == "verified"


def test_the_core_heads_weight_is_that_of_mpmath():
    weight = kernel.quadrature(Fraction(16)).build().layers[0].prefix[0][4]
    with mpmath.workprec(400):
        assert abs(weight * 12 * as_fraction(mpmath.besseli(0, 16)) - 1) < Fraction(1, 2**240)


def test_the_worked_sequence():
    output = xf.run(sequences.hardmax(4, 2), REFERENCE_INPUT).output
    assert (output["R"], output["y"]) == ([13, 13], [Fraction(21, 64), Fraction(1, 2)])
    soft = xf.run(sequences.softmax(4, 2, Fraction(400)), REFERENCE_INPUT).output
    assert rounds_to(soft["R"][0], "12.9998183507")


@pytest.mark.parametrize("name", ["sequence", "three-layers"])
@pytest.mark.parametrize(("T", "K"), [(3, 3), (1, 2)])
def test_other_lengths(name, T, K):
    assert xf.check(proof[name], {"T": T, "K": K}).verdict == "verified"


def test_a_border_gives_the_code_of_a_third_cell():
    x = (Fraction(1, 8), Fraction(1, 2))
    assert xf.check(proof["sequence-on-borders"]).counterexample.variables[0] == {"x": x}
    output = xf.run(sequences.identity(), numbers(x)).output
    assert (output["R"], output["y"]) == ([6, 6], [Fraction(5, 8), Fraction(3, 8)])


def test_a_softmax_too_warm_for_the_bound_is_undecided():
    result = xf.check(proof["sequence-softmax"], {"sharpness": 400})
    assert result.verdict == "undecided"
    assert "raise sharpness" in result.reason


def test_a_prefix_too_long_to_list_is_undecided():
    assert "lower K or T" in xf.check(proof["sequence"], {"K": 256, "T": 8}).reason


def test_the_core_is_undecided_if_its_factor_underflows():
    assert "rounded to 0" in xf.check(proof["core-constant"], arithmetic="bfloat16").reason
