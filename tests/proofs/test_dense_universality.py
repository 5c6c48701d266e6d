from fractions import Fraction as F
from functools import cache
from itertools import chain, groupby

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer import blocks
from exactformer.proofs.dense_universality import proof, smoothing
from exactformer.proofs.dense_universality.construction import Grid, contextual_mapping
from exactformer.proofs.dense_universality.equivariant import (
    equivariant,
    id_range,
    is_valid,
    mapping,
    quantised_inputs,
)
from exactformer.proofs.dense_universality.positional import positional_mapping
from tests.proofs.batches import bits, column, final_ids, grid_points, runs, size, smallest_gap
from tests.proofs.digits import largest_rounds_to

REPAIRS = {
    "any-table": "two-passes",
    "positional-recursion": "spaced-recursion",
    "positional-lower-bound": "positional-range",
    "far-from-the-cube": "off-the-ramps",
}
EQUIVARIANT = [
    "recursion", "top-bounds", "top-determines-input", "contextual-mapping", "valid-ids-inside",
    "invalid-ids-outside", "selective-shift", "score-gap",
]  # fmt: skip
POSITIONAL = [
    "positional-contextual-mapping", "positional-top-determines-input", "positional-top-bounds",
    "positional-range", "spaced-recursion", "spaced-contextual-mapping", "compact-equals-sweep",
]  # fmt: skip
SMALLEST = size(1, 2, 2)


def check(name, *dnm):
    return xf.check(proof[name], size(*dnm))


def numbers(text):
    return [F(x) for x in text.split()]


@pytest.mark.parametrize("claim", [*proof], ids=lambda claim: claim.name)
def test_a_claim_holds_and_refutes_its_twins_or_else_names_its_repair(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name in REPAIRS:
        assert result.verdict == "refuted"
        assert result.repaired_by == f"dense-universality/{REPAIRS[claim.name]}"
    else:
        assert result.verdict in ("verified", "proved")
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


class TestWithoutPositions:
    @pytest.mark.parametrize(
        ("m", "L", "y", "q"),
        [
            (2, "-4 -4", "-4 -4", "-36 -36"),
            (2, "-4 0", "-4 8", "-36 72"),
            (2, "-4 1/2", "-4 19/2", "-36 171/2"),
            (2, "0 0", "0 0", "0 0"),
            (2, "0 1/2", "1 3/2", "13 27/2"),
            (2, "1/2 1/2", "1/2 1/2", "9/2 9/2"),
            (3, "0 1/3", "1 7/3", "64 196/3"),
            (3, "0 2/3", "2 14/3", "128 392/3"),
            (3, "1/3 2/3", "4/3 8/3", "220/3 224/3"),
        ],
    )
    def test_worked_examples(self, m, L, y, q):
        run = xf.run(mapping(**size(1, 2, m)), column(L))
        assert (run["sweep"]["id"], run["context"]["id"]) == (numbers(y), numbers(q))

    @pytest.mark.parametrize(
        ("dnm", "figures"),
        [
            ((1, 2, 2), "6 2 8 16 13 27/2 1/2 8"),
            ((1, 2, 3), "10 6 54 162 64 392/3 4/3 12"),
            ((1, 3, 4), "35 12 3072 12288 7042 43947/4 21/4 21"),
            ((1, 4, 6), "210 60 1399680 8398080 4708371 48334055/6 85/6 34"),
            ((2, 2, 2), "45 12 384 1536 418 2535/2 9/2 15"),
            ((2, 3, 3), "816 252 1417176 12754584 2996196 37377152/3 136/3 33"),
        ],
        ids=str,
    )
    def test_multisets_ids_range_gap_and_bits(self, dnm, figures):
        grid, net = Grid(**size(*dnm)), mapping(**size(*dnm))
        inputs, (t_l, t_r) = quantised_inputs(grid), id_range(grid).values()
        valid = final_ids(net, [L for L in inputs if is_valid(L)])
        invalid = final_ids(net, [L for L in inputs if not is_valid(L)])
        extremes = min(valid), max(valid), smallest_gap(valid), bits(valid + invalid, grid.m)
        assert [len(inputs), len(valid), t_l, t_r, *extremes] == numbers(figures)
        assert not any(t_l <= id <= t_r for id in invalid)

    @pytest.mark.parametrize("dnm", [(1, 2, 2), (2, 2, 2)], ids=str)
    @pytest.mark.parametrize("name", EQUIVARIANT)
    def test_claims_at_other_sizes(self, name, dnm):
        assert check(name, *dnm).verdict == "verified"

    @pytest.mark.parametrize(
        ("dnm", "depths"),
        [
            ((1, 2, 2), [3, 3, 4]),
            ((1, 2, 3), [4, 4, 8]),
            ((1, 3, 3), [4, 4, 5]),
            ((1, 3, 4), [5, 5, 14]),
            ((2, 2, 2), [6, 5, 15]),
        ],
        ids=str,
    )
    def test_the_whole_network_and_the_depth_of_each_stage(self, dnm, depths):
        assert check("value-mapping", *dnm).verdict == "verified"
        layers = equivariant(**size(*dnm)).build().layers
        stages = groupby(layers, lambda layer: hasattr(layer, "heads"))
        assert [sum(getattr(each, "count", 1) for each in stage) for _, stage in stages] == depths

    def test_a_point_inside_a_cell(self):
        assert xf.run(equivariant(**SMALLEST), column("1/3 5/6")).output["x"] == [-2, F(-3, 2)]
        assert check("value-mapping", 1, 2, 2).values["M"] == F(171, 2)

    @given(st.lists(st.fractions(F(-1, 4), F(5, 4)), min_size=3, max_size=3))
    @settings(max_examples=15)
    def test_any_point_at_all(self, X):
        L = [F(x // F(1, 4), 4) for x in X]
        valid = len(set(L)) == 3 and all(0 <= x < 1 for x in X)
        output = xf.run(three_tokens(), [[x] for x in X]).output["x"]
        assert output == [x + 2 * sum(L) - 3 if valid else 0 for x in L]

    def test_one_pass_catches_a_finished_row_again(self):
        found = check("any-table", 1, 2, 2).counterexample
        assert found.variables[0]["X"] == ((0,), (F(1, 2),))
        assert (found.left, found.right) == (((0,), (0,)), ((F(27, 2),), (0,)))
        assert check("two-passes", 1, 2, 2).depths == [3 + 3 + 2 + 2 * 2]

    @pytest.mark.parametrize(
        ("name", "dnm", "reason"),
        [
            ("contextual-mapping", (1, 3, 2), "no input is valid"),
            ("contextual-mapping", (1, 9, 99), "more than 20,000 inputs"),
            ("positional-value-mapping", (3, 9, 9), "more than 20,000 lookups"),
            ("quantiser-on-the-reals", (1, 2, 99), "at most 64 cells"),
            ("positional-range", (9, 2, 9), "more than 20,000 shifts"),
        ],
    )
    def test_a_size_that_cannot_be_checked_is_undecided(self, name, dnm, reason):
        result = check(name, *dnm)
        assert result.verdict == "undecided"
        assert reason in result.reason


@cache
def three_tokens():
    return equivariant(**size(1, 3, 4)).build()


class TestWithPositions:
    def test_worked_example(self):
        ids = final_ids(positional_mapping(**SMALLEST), grid_points(1, 2, 2))
        assert ids == numbers("98 99  147 297/2  165/2 82  229/2 231/2")

    @pytest.mark.parametrize(
        ("dnm", "figures"),
        [
            ((1, 2, 2), "5 8 82 297/2 1/2 9"),
            ((1, 3, 2), "7 24 1735/2 3007/2 2 12"),
            ((1, 3, 3), "10 81 61250/3 132860/3 6 18"),
            ((2, 2, 2), "9 32 10767/2 30069/2 27/2 15"),
            ((2, 3, 2), "13 192 737319/2 1295691/2 45 21"),
        ],
        ids=str,
    )
    def test_layers_ids_gap_and_bits(self, dnm, figures):
        net = positional_mapping(**size(*dnm))
        ids = final_ids(net, grid_points(*dnm))
        extremes = min(ids), max(ids), smallest_gap(ids), bits(ids, dnm[2])
        assert [net.build().depth, len(set(ids)), *extremes] == numbers(figures)

    @pytest.mark.parametrize("dnm", [(1, 3, 2), (2, 2, 2)], ids=str)
    @pytest.mark.parametrize("name", POSITIONAL)
    def test_claims_at_other_sizes(self, name, dnm):
        assert check(name, *dnm).verdict == "verified"

    @pytest.mark.parametrize("dnm", [(1, 2, 2), (1, 2, 3), (1, 3, 2), (2, 2, 2)], ids=str)
    @pytest.mark.parametrize("name", ["positional-sentinel", "positional-value-mapping"])
    def test_the_sentinel_and_the_whole_network(self, name, dnm):
        assert check(name, *dnm).verdict == "verified"

    @pytest.mark.parametrize("m", [2, 3, 4, 8])
    def test_the_recursion_fails_on_one_input_and_spacing_mends_it(self, m):
        grid, net = Grid(**size(1, 2, m)), positional_mapping(**size(1, 2, m))
        every = runs(net, grid_points(1, 2, m))
        wrong = [run for run in every if run["sweep"]["id"] != grid.swept(run.input["id"])]
        assert [run.input["id"] for run in wrong] == [[1 - grid.delta, 1]]
        assert m > 2 or wrong[0]["sweep"]["id"] == [F(5, 2), 2]
        assert check("spaced-recursion", 1, 2, m).verdict == "verified"

    @pytest.mark.parametrize("dnm", [(1, 3, 2), (2, 2, 2)], ids=str)
    def test_the_recursion_holds_at_other_sizes(self, dnm):
        result = check("positional-recursion", *dnm)
        assert (result.verdict, result.expected) == ("verified", "holds")

    def test_six_of_eight_ids_are_below_the_higher_bound(self):
        assert check("positional-lower-bound", 1, 2, 2).values["t_l"] == 128
        ids = final_ids(positional_mapping(**SMALLEST), grid_points(1, 2, 2))
        assert sum(id < 128 for id in ids) == 6

    @pytest.mark.parametrize(
        ("dnm", "holds"), [((1, 3, 2), True), ((1, 3, 3), False), ((2, 2, 2), False)], ids=str
    )
    def test_the_higher_bound_holds_where_it_is_expected_to(self, dnm, holds):
        result = check("positional-lower-bound", *dnm)
        assert (result.holds, result.surprising) == (holds, False)

    def test_the_mapping_can_be_added_to_another_network(self):
        grid, net = Grid(**SMALLEST), xf.Network()
        _, x = net.coords(other=1, x=1)
        net.positions([{x: offset} for offset in grid.offsets()])
        blocks.wide_quantiser(net, "grid", x, levels=numbers("0 1/2 1 3/2"))
        contextual_mapping(net, x, grid, grid.positional_shifts())
        assert xf.run(net, [[7, "1/3"], [8, "2/3"]]).output.rows == [(7, 147), (8, F(297, 2))]


class TestSmoothing:
    @pytest.mark.parametrize(
        ("dnm", "errors", "first"),
        [
            ((1, 2, 2), "0.02121 7.09e-6 7.978e-13 1.01e-26", 64),
            ((1, 2, 3), "13.66 0.3225 2.61e-4 1.738e-10", 256),
            ((1, 3, 4), "6785 536.4 8.304 2.776e-3", 512),
            ((2, 2, 2), "1.007 3.365e-4 3.787e-11 4.795e-25", 128),
        ],
        ids=str,
    )
    def test_the_worst_softmax_error_in_balls(self, dnm, errors, first):
        at = size(*dnm)
        inputs = quantised_inputs(Grid(**at))
        hard = final_ids(mapping(**at), inputs)
        for beta, printed in zip([64, 128, 256, 512], errors.split(), strict=True):
            soft = final_ids(mapping(**at, scoring="softmax", scale=beta), inputs, "ball:256")
            assert largest_rounds_to([abs(p - q) for p, q in zip(soft, hard, strict=True)], printed)
        assert smoothing.first_beta(**at, allowed=at["delta"] / 2) == first

    @pytest.mark.parametrize(
        "dnm", [(1, 2, 2), (1, 2, 3), (1, 3, 3), (1, 3, 4), (2, 2, 2)], ids=str
    )
    def test_sparsemax_is_exact_at_twice_m_squared_but_not_at_m_squared(self, dnm):
        at = size(*dnm)
        inputs = quantised_inputs(Grid(**at))
        hard = final_ids(mapping(**at), inputs)
        assert final_ids(smoothing.with_sparsemax(**at), inputs) == hard
        assert final_ids(smoothing.with_sparsemax(**at, factor=1), inputs) != hard

    def test_the_smoothed_network_has_only_softmax_and_four_relus_a_layer(self):
        layers = [getattr(x, "first", x) for x in smoothing.smoothed(**SMALLEST).build().layers]
        assert {x.scoring for x in layers if hasattr(x, "heads")} == {"softmax"}
        steps = [x for x in layers if hasattr(x, "hidden")]
        assert {x.activation for x in steps} == {"relu"}
        assert max(x.hidden.outputs for x in steps) == 4

    def test_the_error_on_the_strip_does_not_fade(self):
        model = smoothing.smoothed(**SMALLEST, beta=256).build()
        for far in "-1/16", "-1", "-1000000":
            run = xf.run(model, column(f"{far} -0.0039491961574606"), arithmetic="ball:256")
            first, second = chain(*run.output.rows)
            assert abs(first) < F(1, 1000)
            assert F(9999, 1000) < second < F(10001, 1000)
