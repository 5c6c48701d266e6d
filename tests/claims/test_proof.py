from fractions import Fraction

import pytest

import exactformer as xf


def below_three(**options):
    """A claim that holds just if n ≤ limit."""
    proof = xf.Proof(
        "demo",
        n=xf.Integer(min=1, max=9, default=2),
        rate=xf.Rational(default=1, where=lambda rate: rate > 0, allowed="positive"),
    )

    @proof.claim(**options)
    def stays_below(n, limit=3):
        """Each x < n is
        below the limit.

        A note.
        """
        return xf.forall(x=range(n), holds=lambda x: xf.lt(x, xf.Real(limit)))

    return stays_below


def test_a_claim_takes_its_name_and_words_from_its_function():
    result = xf.check(below_three())
    assert (result.id, result.title) == ("demo/stays-below", "Each x < n is below the limit.")
    assert result.note == "A note."


def test_a_result_lists_only_the_parameters_that_matter():
    assert xf.check(below_three(), {"rate": Fraction(1, 2)}).parameters == {"n": 2}


def test_given_parameters_override_the_claims_own_defaults():
    claim = below_three(defaults={"n": 5})
    assert [xf.check(claim, given).domain_size for given in ({}, {"n": "3"})] == [5, 3]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"n": 0}, "from 1 to 9"),
        ({"n": 10}, "from 1 to 9"),
        ({"n": Fraction(3, 2)}, "from 1 to 9"),
        ({"n": True}, "from 1 to 9"),
        ({"n": 2.0}, "float"),
        ({"rate": 0}, "positive"),
        ({"rate": "sqrt(2)"}, "positive"),
        ({"limit": 9}, "unknown parameter"),
    ],
)
def test_a_bad_parameter_is_told_what_is_allowed(given, message):
    with pytest.raises(xf.InputError, match=message):
        xf.check(below_three(), given)


@pytest.mark.parametrize(
    ("expect", "n", "verdict", "surprising"),
    [
        ("holds", 3, "verified", False),
        ("holds", 4, "refuted", True),
        ("refuted", 3, "verified", True),
        ("refuted", 4, "refuted", False),
    ],
)
def test_the_expectation_does_not_change_the_verdict(expect, n, verdict, surprising):
    result = xf.check(below_three(expect=expect), {"n": n})
    assert (result.verdict, result.expected, result.surprising) == (verdict, expect, surprising)


def test_the_expectation_may_depend_on_the_parameters():
    claim = below_three(expect=lambda n: "refuted" if n > 4 else "holds")
    results = [xf.check(claim, {"n": n}) for n in (3, 4, 5)]
    assert [result.expected for result in results] == ["holds", "holds", "refuted"]
    assert [result.surprising for result in results] == [False, True, False]


@pytest.mark.parametrize("options", [{"expect": "verified"}, {"repaired_by": "nothing"}])
def test_an_unknown_expectation_or_repair_is_refused(options):
    with pytest.raises(xf.InputError, match="unknown"):
        xf.check(below_three(**options))


def test_a_claims_own_sample_gives_way_to_a_method():
    claim = below_three(sample=1)
    verdicts = [xf.check(claim, method=method).verdict for method in ("auto", "enumeration")]
    assert verdicts == ["sampled", "verified"]


@pytest.mark.parametrize(
    ("limit", "verdict", "surprising", "unsettled"),
    [
        (1, "refuted", False, False),
        (2, "verified", True, False),
        ("cos(1)^2 + sin(1)^2", "undecided", False, True),
    ],
)
def test_a_twin_must_be_refuted(limit, verdict, surprising, unsettled):
    claim = below_three()
    claim.broken_by(limit=limit)
    result = xf.check(claim)
    assert [twin.outcome.verdict for twin in result.twins] == [verdict]
    assert result.verdict == "verified"
    assert (result.surprising, result.unsettled) == (surprising, unsettled)


def test_a_twin_keeps_its_own_parameters():
    claim = below_three()
    claim.broken_by(limit=4, at={"n": 5})
    (twin,) = xf.check(claim, {"n": 1}).twins
    assert (twin.changes, twin.parameters) == ({"limit": 4}, {"n": 5})
    assert twin.outcome.verdict == "refuted"


@pytest.mark.parametrize("changes", [{}, {"limits": 1}, {"n": 4}])
def test_a_twin_must_change_an_argument_that_is_no_parameter(changes):
    with pytest.raises(xf.InputError, match="a twin of demo/stays-below"):
        below_three().broken_by(**changes)


def test_two_claims_cannot_share_a_name():
    with pytest.raises(xf.InputError, match="two claims"):
        below_three().proof.claim(name="stays-below")(lambda: None)


def test_check_takes_a_claim_and_not_a_proof():
    with pytest.raises(xf.InputError, match="one claim"):
        xf.check(below_three().proof)
