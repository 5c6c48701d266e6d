from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.proofs.approximation_rates import proof, rank, softmax
from exactformer.proofs.approximation_rates.construction import tanh
from tests.proofs.digits import largest_rounds_to, rounds_to

SCORES = st.fractions(-8, 8, max_denominator=20)


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_is_refuted_or_holds_and_refutes_its_twins(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name == "error-by-square":
        assert result.verdict == "refuted"
    else:
        assert result.verdict in ("verified", "proved")
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


@pytest.mark.parametrize(
    ("m", "tail", "error", "bound"),
    [
        (1, "1633/20736", "0.083810377", "0.20869407"),
        (2, "337/20736", "0.0429906", "0.086588178"),
        (3, "1/256", "0.0061052295", "0.031239831"),
    ],
)
def test_what_each_rank_loses(m, tail, error, bound):
    score, output = (xf.check(proof[name], {"m": m}) for name in ("score-tail", "output-error"))
    assert (score.verdict, score.values["tail"]) == ("verified", Fraction(tail))
    assert output.verdict == "verified"
    assert rounds_to(output.values["bound"], bound)
    models = [rank.truncated(m, 2).build(), rank.full(2).build()]
    assert [model.layers[0].heads[0].query.outputs for model in models] == [m, 4]
    assert largest_rounds_to(rank.errors(*(xf.run(model, [0, 1, 2, 3]) for model in models)), error)


def test_the_tail_bound_at_alpha_1():
    assert xf.check(proof["tail-bound-for-all"], {"alpha": 1}).verdict == "proved"


def test_the_tail_bound_lists_its_unchecked_step():
    (step,) = xf.check(proof["tail-bound-for-all"]).assumes
    assert "stands for 1/(m + j)" in step


@settings(max_examples=20)
@given(st.lists(st.tuples(SCORES, SCORES), min_size=2, max_size=6))
def test_the_softmax_distance_at_rational_scores(scores):
    differences = [a - b for a, b in scores]
    run = xf.run(softmax.two_heads(), [[a, b, 0] for a, b in scores], arithmetic="ball:256")
    # No ball decides the cases of equality.
    slack = Fraction(1, 2**200)
    assert softmax.variation(run) < tanh((max(differences) - min(differences)) / 4) + slack


def test_the_softmax_distance_is_attained():
    ln_9 = xf.Real(9).ln()
    run = xf.run(softmax.two_heads(), [[0, ln_9, 0], [ln_9, 0, 0]])
    assert softmax.variation(run) == tanh(2 * ln_9 / 4) == Fraction(4, 5)


@pytest.mark.parametrize("tau", [2, 3, 4, 5])
@pytest.mark.parametrize("name", ["self-weight", "output-determines-input"])
def test_a_doubled_own_weight_keeps_everything(name, tau):
    assert xf.check(proof[name], {"tau": tau}).verdict == "verified"


def test_the_counterexample_to_the_square():
    found = xf.check(proof["error-by-square"]).counterexample
    assert rounds_to(found.left, "0.00249991667")
    assert found.right == Fraction("0.0004")


@pytest.mark.parametrize(
    ("epsilon", "verdict"), [("1/1000", "refuted"), ("1/17", "refuted"), ("1/16", "verified")]
)
def test_the_square_fails_for_small_epsilon_and_the_root_does_not(epsilon, verdict):
    result = xf.check(proof["error-by-square"], {"epsilon": epsilon})
    assert (result.verdict, result.surprising) == (verdict, False)
    assert xf.check(proof["error-by-root"], {"epsilon": epsilon}).verdict == "verified"
