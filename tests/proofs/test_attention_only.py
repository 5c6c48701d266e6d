from fractions import Fraction
from itertools import product

import pytest

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.instance import Instance
from exactformer.proofs.attention_only import construction, one_layer, proof, two_layers
from exactformer.proofs.attention_only.construction import Anchors, rows_of
from tests.proofs.digits import largest_rounds_to, rounds_to

# The error is odd in z, so these stand for all j from −400 to 400. Their number divides by 9.
POINTS = [Fraction(j, 200) for j in range(-4, 401)]


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_is_refuted_or_holds_and_refutes_its_twins(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name == "colder-is-better":
        assert result.verdict == "refuted"
    else:
        assert result.verdict in ("verified", "proved")
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


def outputs(net, inputs):
    """The outputs of all rows of all inputs, from one batch."""
    statement = xf.distinct(
        rows=inputs, input=lambda rows: rows, of=lambda run, rows: run.output["out"]
    )
    observed = Instance((net.build(),), statement).observe([{"rows": x} for x in inputs], EXACT)
    return [y for each in observed for y in each]


def errors(net, n):
    """In units of h = 1/4, at each point. One input takes n of them."""
    found = outputs(net, [rows_of(POINTS[i : i + n]) for i in range(0, len(POINTS), n)])
    return [4 * abs(y - max(-1, min(z, 1))) for z, y in zip(POINTS, found, strict=True)]


@pytest.mark.parametrize(
    ("heads", "n", "g", "error", "bound"),
    [
        (1, 9, 1, "0.292055", "2.00265"),
        (1, 9, 2, "0.119759", "0.837533"),
        (1, 9, 3, "0.0784488", "0.607537"),
        (1, 9, 4, "0.135114", "0.537663"),
        (1, 9, 8, "0.268244", "0.500671"),
        (1, 9, 64, "0.454059", "0.500000"),
        (4, 3, 1, "0.298644", "6.5106"),
        (4, 3, 2, "0.119804", "1.85013"),
        (4, 3, 3, "0.0786056", "0.930147"),
        (4, 3, 4, "0.13514", "0.650651"),
        (4, 3, 8, "0.268244", "0.502685"),
        (4, 3, 64, "0.454059", "0.500000"),
    ],
)
def test_the_largest_error_of_softmax(heads, n, g, error, bound):
    net = construction.softmax_ramp(n, heads, Fraction(g))
    assert largest_rounds_to(errors(net, n), error)
    assert rounds_to(Fraction(1, 2) + 4 * Anchors(n, heads).softmax_excess(Fraction(g)), bound)


@pytest.mark.parametrize(("heads", "n"), [(1, 9), (4, 3)])
def test_the_largest_error_of_hardmax(heads, n):
    assert max(errors(construction.hardmax_ramp(n, heads), n)) == Fraction(12, 25)


@pytest.mark.parametrize(("n", "heads"), [(2, 1), (2, 3)])
def test_hardmax_rounds_at_other_sizes(n, heads):
    assert xf.check(proof["hardmax-rounds"], {"n": n, "heads": heads}).verdict == "proved"


def test_the_rational_outputs():
    rows = rows_of([-1, 1, Fraction(3, 2), 4, 6])
    soft = ["2229764/18940417", "1124/1057", "244/161", "368768/102529", "1034389504/260602097"]
    hard = construction.ramp(Anchors(5, 1, Fraction(0), Fraction(4)), "average-hardmax", 1)
    assert xf.run(one_layer.base_two(), rows).output["out"] == list(map(Fraction, soft))
    assert xf.run(hard, rows).output["out"] == [0, 1, Fraction(3, 2), 4, 4]


class TestTwoLayers:
    HARD = two_layers.hardmax_network(4)
    SOFT = two_layers.softmax_network(4, Fraction(8))

    @staticmethod
    def errors(net):
        points = list(product([Fraction(j, 5) for j in range(6)], repeat=3))
        found = outputs(net, [*map(two_layers.rows_of, points)])
        wanted = [f for a, b, c in points for f in (max(a, b), abs(b - c), a)]
        return [abs(y - f) for y, f in zip(found, wanted, strict=True)]

    def test_it_has_attention_alone(self):
        assert [len(layer.heads) for layer in self.SOFT.build().layers] == [1, 20]

    def test_the_largest_errors(self):
        assert max(self.errors(self.HARD)) == Fraction(1, 10)
        assert largest_rounds_to(self.errors(self.SOFT), "0.0580047")

    def test_the_bounds(self):
        names = ["hardmax-simulates-relus", "softmax-simulates-relus"]
        hard, soft = (xf.check(proof[name], sample=1).values["bounds"] for name in names)
        assert max(hard) == Fraction(1, 8)
        assert largest_rounds_to(soft, "0.126678")

    def test_one_input(self):
        rows = two_layers.rows_of([Fraction(4, 5), Fraction(1, 3), Fraction(1, 10)])
        assert xf.run(self.HARD, rows).output["out"] == [Fraction(k, 8) for k in (7, 2, 6)]
        digits = ["0.8639603282", "0.249651929", "0.7709976331"]
        assert all(map(rounds_to, xf.run(self.SOFT, rows).output["out"], digits))
