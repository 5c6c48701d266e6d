from fractions import Fraction
from itertools import combinations, pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.budget import spending
from exactformer.proofs.one_layer_softmax import boltzmann, hardmax, proof, rank_one, universality
from exactformer.proofs.one_layer_softmax.construction import Grid, spacing
from tests.proofs.digits import largest_rounds_to, least_rounds_to, rounds_to

LN_2, LN_10 = xf.Real("ln(2)"), xf.Real("ln(10)")
REFUTED = {
    "boltzmann-without-spacing",
    "average-three-tokens",
    "hardmax-separates-quadruples",
    "repeats-give-zero",
    "uniform-error",
}


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_is_refuted_or_holds_and_refutes_its_twins(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name in REFUTED:
        assert result.verdict == "refuted"
    else:
        assert result.verdict in ("verified", "proved")
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


class TestHardmax:
    @settings(max_examples=20)
    @given(st.data(), st.integers(1, 3), st.sampled_from(["average", "leftmost", "rightmost"]))
    def test_wider_layers_with_more_heads_collide_too(self, data, d, ties):
        def vector(size):
            return data.draw(st.lists(st.integers(-2, 2), min_size=size, max_size=size))

        def affine(size):
            return [x.dot(vector(d)) + bias for bias in vector(size)]

        net, v = xf.Network(), vector(d)
        (x,) = net.coords(x=d)
        count = data.draw(st.integers(1, 4))
        heads = [xf.Head(query=affine(2), key=affine(2), add={x: affine(d)}) for _ in range(count)]
        net.attend("layer", *heads, scoring=f"{ties}-hardmax")
        first, second = (xf.run(net, [[a * e for e in v] for a in each]) for each in hardmax.LONG)
        assert first.output.rows[0] == second.output.rows[0]

    def test_averaged_ties_tell_the_short_pair_apart(self):
        net = xf.Network()
        (x,) = net.coords(x=1)
        net.attend("mean", query=x, key=0, add={x: x}, scoring="average-hardmax")
        found = [xf.run(net, [[a] for a in each]).output["x"][0] for each in hardmax.SHORT]
        assert found == [Fraction(10, 3), Fraction(11, 3)]

    def test_how_many_outputs_three_heads_separate(self):
        assert xf.check(proof["hardmax-separates-triples"]).values["distinct values"] == 168
        inputs = ([[x] for x in tokens] for tokens in combinations(range(1, 7), 4))
        outputs = [y for rows in inputs for y in xf.run(hardmax.three_heads(), rows).output["x"]]
        assert (len(set(outputs)), len(outputs)) == (58, 60)


def boltz(*a):
    return xf.run(boltzmann.boltzmann(), boltzmann.rows_of(a)).output["mean"][0]


def gaps(alphabet, n):
    means = sorted(boltz(*a) for a in combinations(alphabet, n))
    return [high - low for low, high in pairwise(means)]


class TestBoltzmann:
    @pytest.mark.parametrize(
        ("a", "digits"),
        [((-5, 0), "-0.0334642546214"), ((0, 5), "4.96653574538"), ((-5, 5), "4.99954602131")],
    )
    def test_its_values(self, a, digits):
        assert rounds_to(boltz(*a), digits)

    def test_the_gap_on_four_numbers(self):
        assert least_rounds_to(gaps([-9, -3, 3, 9], 3), "7.3183625e-5")
        assert rounds_to(boltzmann.least_gap(3, 10), "2.4877072e-9")

    @pytest.mark.parametrize("n", [2, 3, 4, 5])
    def test_the_gap_is_far_above_its_bound(self, n):
        result = xf.check(proof["boltzmann-separates"], {"n": n})
        alphabet = [k * (spacing(n) + Fraction(1, 1000)) for k in range(n + 2)]
        assert result.verdict == "verified"
        assert all(gap > 706 * result.values["δ′"] for gap in gaps(alphabet, n))

    def test_the_collision(self):
        found = xf.check(proof["boltzmann-without-spacing"]).counterexample
        assert [case["a"] for case in found.variables] == [(k * LN_2, 4 * LN_2) for k in (1, 3)]
        assert found.left == found.right == 11 * LN_2 / 3

    def test_the_numerator(self):
        assert boltzmann.numerator((1, 4), (3, 4)) == {4: -2, 5: -3, 7: 1}
        difference = xf.Real("(-2*exp(4) - 3*exp(5) + exp(7))/(exp(1) + exp(4))/(exp(3) + exp(4))")
        assert abs(boltz(1, 4) - boltz(3, 4) - difference) < Fraction(1, 2**1000)

    def test_all_multisets_differ(self):
        assert xf.check(proof["boltzmann-on-integers"]).values["distinct values"] == 126


@pytest.mark.parametrize(
    ("vocabulary", "n", "kappa", "log_delta", "log_gap", "longest", "r"),
    [
        (1, 2, "544.39309", "-4548.8101", "-710.41993", "3.21774", "3.325"),
        (2, 2, "544.39309", "-2089.6319", "-473.82387", "2.21429", "2.325"),
        (3, 3, "1574.8035", "-22998.664", "-5472.3873", "4.21951", "4.325"),
        (4, 2, "1088.7862", "-2132.1975", "-398.24298", "1.56975", "1.725"),
    ],
)
def test_the_rank_one_head(vocabulary, n, kappa, log_delta, log_gap, longest, r):
    parameters, budget = {"vocabulary": vocabulary, "n": n}, xf.Budget(bits=2**15)
    names = ["scores-are-spaced", "tokens-move-little", "contextual-mapping"]
    scores, _, mapping = results = [xf.check(proof[x], parameters, budget=budget) for x in names]
    assert {result.verdict for result in results} == {"verified"}
    assert scores.values["v"] == ((Fraction(3, 5), Fraction(4, 5)) if vocabulary == 4 else (1,))
    assert rounds_to(scores.values["κ"], kappa)
    assert rounds_to(mapping.values["δ"].ln() / LN_10, log_delta)
    assert mapping.values["r"] == Fraction(r)

    net, sets = rank_one.rank_one(vocabulary, n), rank_one.VOCABULARIES[vocabulary].sets(n)
    outputs = [y for tokens in sets for y in xf.run(net, tokens).output.rows]
    with spending(budget):
        squares = [rank_one.squared_distance(*pair) for pair in combinations(outputs, 2)]
        assert least_rounds_to([square.ln() / (2 * LN_10) for square in squares], log_gap)
        assert largest_rounds_to([rank_one.dot(y, y).sqrt() for y in outputs], longest)


def test_float64_loses_the_context():
    assert xf.check(proof["contextual-mapping"], arithmetic="float64").verdict == "refuted"


class TestGrid:
    @pytest.mark.parametrize(
        ("ids", "expected"),
        [
            ((1, 2), ["1805/1548", "142003/65540"]),
            ((1, 3), ["245773/196620", "171523813933093/52776558133260"]),
            ((2, 3), ["221197/98310", "40894483/12582918"]),
        ],
    )
    def test_the_ids_of_the_smallest(self, ids, expected):
        run = xf.run(universality.attention(1, 2, 3), [[Fraction(t, 3)] for t in ids])
        assert run.output["id"] == list(map(Fraction, expected))

    def test_its_gap(self):
        gap = xf.check(proof["grid-ids"]).values["smallest gap G"]
        assert gap == Fraction(4398042316799, 110680517218840608780)

    @pytest.mark.parametrize(
        ("d", "n", "m", "b", "T", "widths", "count", "log_gap", "bits"),
        [
            (1, 2, 3, 7, 3, [6, 20], 6, "-24.58", 46),
            (1, 2, 4, 7, 4, [8, 38], 12, "-59.00", 89),
            (1, 3, 4, 8, 4, [8, 38], 12, "-67.00", 101),
            (1, 3, 5, 8, 5, [10, 92], 30, "-122.74", 165),
            (2, 2, 2, 7, 6, [8, 40], 12, "-87.58", 130),
            (2, 3, 2, 8, 6, [8, 40], 12, "-99.58", 149),
        ],
    )
    def test_its_sizes(self, d, n, m, b, T, widths, count, log_gap, bits):
        names = ["grid-contextual-mapping", "grid-ids", "table-is-exact", "lookup-hats"]
        results = [xf.check(proof[name], {"d": d, "n": n, "m": m}) for name in names]
        assert {result.verdict for result in results} == {"verified"}
        assert results[0].values["distinct values"] == count
        assert (results[1].values["b"], results[1].values["T"]) == (b, T)
        assert rounds_to(results[1].values["smallest gap G"].ln() / LN_2, log_gap)

        layers = universality.whole_network(d, n, m).build().layers
        assert [layer.hidden.outputs for layer in layers[::2]] == widths
        runs = [xf.run(universality.attention(d, n, m), tokens) for tokens in Grid(d, n, m).sets]
        ids = [t.fraction() for run in runs for t in run.output["id"]]
        assert max(t.denominator.bit_length() for t in ids) == bits

    @pytest.mark.parametrize("m", [2, 4])
    def test_the_quantiser(self, m):
        assert xf.check(proof["quantiser-for-all"], {"m": m}).verdict == "proved"

    def test_one_of_three_cells_with_a_repeat_is_not_zero(self):
        net = universality.smallest_network()
        outputs = [xf.run(net, [[Fraction(k, 3)]] * 2).output["x"] for k in range(3)]
        assert outputs.count([0, 0]) == 2

    @pytest.mark.parametrize(
        ("parameters", "cause"),
        [({"n": 4}, "fewer than n different tokens"), ({"d": 8, "m": 64}, "lower m")],
    )
    def test_a_grid_that_cannot_be_built_is_undecided(self, parameters, cause):
        assert cause in xf.check(proof["error-by-cell"], parameters).reason

    def test_a_vocabulary_of_fewer_than_n_tokens_is_undecided(self):
        assert "only 3 tokens" in xf.check(proof["contextual-mapping"], {"n": 4}).reason
