from fractions import Fraction
from functools import partial
from math import factorial

import pytest

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.proof import instantiate
from exactformer.proofs.function_evaluation import construction, proof

# For each claim, whether its keys come in any order.
CASES = {
    "case-1": False,
    "case-2": False,
    "case-3": True,
    "case-4": False,
    "case-5-two-layers": True,
    "case-5-one-layer": True,
    "case-2-two-dimensions": False,
    "case-3-two-dimensions": True,
    "case-3-average-ties": True,
    "case-5-average-ties": True,
}


def failures(name, **arguments):
    """The inputs on which a claim fails, and the number of all inputs."""
    instance = instantiate(proof[name], arguments)
    domain = instance.statement.domain
    cases = [domain.element(domain.digits(index)) for index in range(domain.size)]
    observed = zip(cases, instance.observe(cases, EXACT), strict=True)
    wrong = [case for case, (condition,) in observed if condition.violation() is not None]
    return list(map(list, instance.inputs(wrong))), domain.size


def rounding_interval(decimal):
    """The numbers that round to these digits."""
    half = Fraction(1, 2 * 10 ** len(decimal.partition(".")[2]))
    return Fraction(decimal) - half, Fraction(decimal) + half


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize(("name", "shuffled"), CASES.items())
def test_each_case_is_verified_on_every_input(name, shuffled, n):
    result = xf.check(proof[name], {"n": n}, method="enumeration")
    inputs = n**n * n * (factorial(n) if shuffled else 1)
    assert (result.verdict, result.inputs_checked) == ("verified", inputs)


AT_ONE_SIZE = [claim for claim in proof if "-all" not in claim.name]


@pytest.mark.parametrize("claim", AT_ONE_SIZE, ids=lambda claim: claim.name)
def test_each_claim_holds_and_refutes_its_twins(claim):
    result = xf.check(claim)
    others = {"case-5-one-layer-noise": "sampled"}
    assert result.verdict == others.get(claim.name, "verified")
    assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


@pytest.mark.parametrize(
    ("build", "width", "depth"),
    [
        (construction.values_only, 4, 1),
        (construction.pairs, 4, 1),
        (construction.alternating, 4, 1),
        (construction.two_dimensions, 2, 1),
        (construction.two_layers, 7, 2),
        (construction.wide, 2 * 5 + 4, 2),
    ],
)
def test_the_models_are_as_small_as_stated(build, width, depth):
    model = build(5).build()
    assert (model.width, model.depth, len(model.layers[0].heads)) == (width, depth, 1)


@pytest.mark.parametrize(
    ("name", "changes", "counts", "example"),
    [
        (
            "case-3",
            {"scoring": "rightmost-hardmax"},
            [(8, 16), (324, 486)],
            [("pair", 0, 1), ("pair", 1, 0), ("ask", 0)],
        ),
        ("case-1", {"wrap": True}, [(4, 8), (54, 81)], [0, 1, 1]),
        ("case-5-two-layers", {"penalty": 0}, [(8, 16), (324, 486)], [0, 0, 1, 0, 1]),
        ("case-5-average-ties", {"averaged": False}, [(2, 16), (108, 486)], [0, 1, 1, 0, 0]),
    ],
)
def test_how_often_a_twin_fails(name, changes, counts, example):
    found = [failures(name, n=n, **changes) for n in (2, 3)]
    assert [(len(wrong), total) for wrong, total in found] == counts
    assert example in found[0][0]


def test_the_logits_of_the_wide_model():
    run = xf.run(construction.wide(3), [2, 1, 0, 2, 1, 0, 2])
    assert run.logits[-1] == (Fraction(1, 5), Fraction(4, 15), Fraction(1, 5))
    assert run.label == 1


class TestScoreGap:
    @pytest.mark.parametrize("name", ["score-gap", "score-gap-sharp"])
    def test_it_holds(self, name):
        assert {xf.check(proof[name], {"n": n}).verdict for n in range(2, 33)} == {"verified"}

    @pytest.mark.parametrize(("n", "value"), [(2, 8), (3, Fraction(27, 2)), (4, 16)])
    def test_its_rational_values(self, n, value):
        assert n * n * xf.check(proof["score-gap"], {"n": n}).values["gap"] == value

    @pytest.mark.parametrize(
        ("n", "digits"), [(8, "18.745166"), (64, "19.723360"), (4096, "19.739205")]
    )
    def test_its_irrational_values(self, n, digits):
        low, high = rounding_interval(digits)
        assert low < xf.check(proof["score-gap-sharp"], {"n": n}).values["n²·gap"] < high


class TestSoftmax:
    @staticmethod
    def bracket(n):
        result = xf.check(proof["softmax-criterion"], {"n": n})
        assert result.verdict == "verified"
        return result.values["β*"]

    @pytest.mark.parametrize(("n", "formula"), [(2, "0"), (3, "2/3*ln(2)"), (4, "ln(1 + sqrt(2))")])
    def test_the_bracket_contains_the_threshold(self, n, formula):
        low, high = self.bracket(n)
        assert low <= xf.Real(formula) <= high <= low + Fraction(1, 10**7)

    @pytest.mark.parametrize(
        ("n", "digits"),
        [(5, "1.868473"), (8, "5.449079"), (16, "30.33914"), (64, "769.7407"), (256, "16911.89")],
    )
    def test_the_bracket_gives_seven_digits_of_the_threshold(self, n, digits):
        (low, high), (least, greatest) = self.bracket(n), rounding_interval(digits)
        assert max(least, low) < min(greatest, high)
        assert high - low < greatest - least

    @pytest.mark.parametrize("n", [3, 4])
    def test_the_network_changes_its_verdict_inside_the_bracket(self, n):
        at = partial(xf.check, proof["softmax-at-beta"])
        results = [at({"n": n, "beta": beta}) for beta in self.bracket(n)]
        assert [result.verdict for result in results] == ["refuted", "verified"]
        assert [result.expected for result in results] == ["refuted", "holds"]

    def test_beta_1_first_fails_at_n_5(self):
        results = [xf.check(proof["softmax-at-beta"], {"n": n, "beta": 1}) for n in range(2, 6)]
        found = results[-1].counterexample
        assert [result.verdict for result in results] == ["verified"] * 3 + ["refuted"]
        assert list(found.variables) == [{"f": {0: 0, 1: 0, 2: 0, 3: 0, 4: 1}, "t": 4}]
        assert (found.left, found.right) == (0, 1)

    def test_how_often_beta_1_fails_at_n_5(self):
        wrong, total = failures("softmax-at-beta", n=5, beta=1)
        assert (len(wrong), total) == (4700, 15625)

    @pytest.mark.parametrize("case", range(1, 6))
    def test_a_cold_softmax_serves_in_every_case(self, case):
        assert xf.check(proof[f"softmax-case-{case}"], {"n": 2}).verdict == "verified"

    @pytest.mark.parametrize(("n", "count"), [(2, (4, 16)), (3, (108, 486))])
    def test_a_cold_softmax_does_not_rescue_the_unrepaired_two_layers(self, n, count):
        # At n = 2, averaged hardmax fails on only 2: on two more its logits tie, and the first
        # label is right. Softmax breaks those ties, by weights near e^-2000 that a float loses.
        wrong, total = failures("case-5-two-layers", n=n, scoring="softmax", scale=1000)
        assert (len(wrong), total) == count
