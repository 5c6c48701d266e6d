from fractions import Fraction
from itertools import product

import pytest

import exactformer as xf
from exactformer.proofs.bigbird import proof
from exactformer.proofs.bigbird.construction import compact, sweep

HALF, THIRD, QUARTER = Fraction(1, 2), Fraction(1, 3), Fraction(1, 4)
SIZES = [(2, 1, HALF), (3, 1, HALF), (4, 1, HALF), (2, 1, THIRD), (2, 2, HALF), (3, 1, THIRD)]
REPAIRS = {
    "printed-cells": "cells",
    "printed-shift-head": "selective-shift",
    "printed-buckets": "buckets",
    "printed-global-id": "buckets",
    "printed-low-window": "buckets",
    "printed-recurrence": "recurrence",
    "printed-bounds": "bounds",
    "printed-final-window": "contextual-mapping",
}
REPAIRED = [
    "cells",
    "buckets",
    "recurrence",
    "bounds",
    "ordering",
    "growth",
    "compact-equals-sweep",
    "contextual-mapping",
    "contextual-mapping-complete",
    "contextual-mapping-window",
]


def check(name, n=2, d=1, delta=HALF):
    return xf.check(proof[name], {"n": n, "d": d, "delta": delta})


def rows(point, delta):
    """The global token and P + E, written out apart from the construction's own."""
    d = len(point[0])
    offsets = [0] + [delta ** (-i * d) for i in range(1, len(point))]
    shifted = [[x + e for x in row] + [0] for row, e in zip(point, offsets, strict=True)]
    return [[0] * d + [1], *shifted]


def global_ids(network, point, delta):
    run = xf.run(network, rows(point, delta))
    return [run.input["id"][0], *(run[f"high-{k + 1}"]["id"][0] for k in range(len(point)))]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize(("name", "repair"), REPAIRS.items())
def test_a_printed_claim_is_refuted_and_names_its_repair(name, repair, size):
    result = check(name, *size)
    assert (result.verdict, result.expected) == ("refuted", "refuted")
    assert result.repaired_by == f"bigbird/{repair}"


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("name", REPAIRED)
def test_a_repaired_claim_is_verified(name, size):
    result = check(name, *size)
    assert (result.verdict, result.expected) == ("verified", "holds")


@pytest.mark.parametrize("size", [(2, 1, HALF), (3, 1, THIRD)], ids=str)
def test_two_heads_make_a_selective_shift(size):
    assert check("selective-shift", *size).verdict == "verified"


@pytest.mark.parametrize("name", [*REPAIRED, "selective-shift", "unique-encoding"])
def test_a_repaired_claim_refutes_its_twins(name):
    assert {twin.outcome.verdict for twin in check(name).twins} == {"refuted"}


@pytest.mark.parametrize(
    ("name", "left", "relation", "right"),
    [
        ("printed-cells", 4, "==", 1),
        ("printed-buckets", 1, "<=", 0),
        ("printed-global-id", 4, "==", 8),
        ("printed-low-window", 0, "!=", 0),
        ("printed-recurrence", 28, "==", 34),
        ("printed-bounds", 28, "<", 8),
        ("printed-final-window", 8, "!=", 8),
        ("swapped-bounds", 28, "<=", 22),
    ],
)
def test_a_printed_claim_fails_for_the_stated_reason(name, left, relation, right):
    found = check(name).counterexample
    mirrored = {"<": ">", "<=": ">="}.get(relation, relation)
    assert (found.left, found.relation, found.right) in [
        (left, relation, right),
        (right, mirrored, left),
    ]


@pytest.mark.parametrize("build", [compact, sweep])
@pytest.mark.parametrize(
    "line",
    [
        # l_1 l_2  f_1 f_2  g_1 g_2  q_1 q_2
        "0 2  8 54  28 212  3272 2582",
        "0 5/2  8 99/2  26 192  2952 4659/2",
        "1/2 2  15/2 50  26 196  6047/2 2386",
        "1/2 5/2  15/2 91/2  24 176  5407/2 4267/2",
    ],
)
def test_the_worked_example(build, line):
    l_1, l_2, *expected = map(Fraction, line.split())
    run = xf.run(build(2, 1, HALF), [[0, 1], [l_1, 0], [l_2, 0]])
    f = [run[f"low-{k}"]["id"][k] for k in (1, 2)]
    g = [run[f"high-{k}"]["id"][0] for k in (1, 2)]
    assert run.input["id"][:] == [4, l_1, l_2]
    assert [*f, *g, *run.output["id"][1:]] == expected


@pytest.mark.parametrize(
    ("n", "delta", "layers"),
    [
        (2, HALF, 108),
        (2, THIRD, 1_993),
        (3, HALF, 8_243),
        (3, QUARTER, 66_750_553),
        (5, HALF, 2_229_357_681),
    ],
)
def test_the_number_of_layers_in_each_form(n, delta, layers):
    result = check("compact-equals-sweep", n, 1, delta)
    assert (result.verdict, result.depths) == ("verified", [2 * n + 1, layers])


@pytest.mark.parametrize(
    ("n", "d", "delta", "bits"),
    [
        (2, 1, HALF, 13),
        (3, 1, HALF, 26),
        (4, 1, HALF, 42),
        (5, 1, HALF, 62),
        (3, 1, QUARTER, 50),
        (10, 1, HALF, 222),
        (8, 2, QUARTER, 578),
        (16, 4, Fraction(1, 10), 7_232),
    ],
)
def test_the_bits_in_the_largest_id(n, d, delta, bits):
    # The ids fall as the input grows, so the input 0 has the largest.
    run = xf.run(compact(n, d, delta), rows([[0] * d] * n, delta))
    largest = max(run.output["id"][1:]).fraction() / delta
    assert (largest.denominator, largest.numerator.bit_length()) == (1, bits)


def test_a_thousand_inputs_get_ten_thousand_ids():
    result = check("contextual-mapping", n=10)
    assert (result.verdict, result.inputs_checked) == ("verified", 1024)
    assert result.values["distinct values"] == 10 * 1024
    assert (2 * result.values["greatest"]).fraction().numerator.bit_length() == 222


def test_the_printed_bounds_are_the_wrong_way_round():
    values = check("printed-bounds").values
    assert (values["S"][1:], values["T"][1:]) == ((22, 170), (8, 16))


def test_the_repaired_bounds_of_the_worked_example():
    values = check("bounds").values
    assert (values["S"], values["T"]) == ((4, 24, 176), (4, 28, 212))


@pytest.mark.parametrize(("n", "d", "delta"), [(3, 1, THIRD), (2, 2, HALF)])
def test_the_repaired_bounds_are_the_extremes_of_the_network(n, d, delta):
    network, levels = compact(n, d, delta).build(), [k * delta for k in range(delta.denominator)]
    points = product(product(levels, repeat=d), repeat=n)
    by_phase = list(zip(*(global_ids(network, point, delta) for point in points), strict=True))
    values = check("bounds", n, d, delta).values
    assert (values["S"], values["T"]) == (tuple(map(min, by_phase)), tuple(map(max, by_phase)))


@pytest.mark.parametrize(
    ("size", "verdict"),
    [
        ((2, 1, HALF), "refuted"),
        ((3, 1, HALF), "refuted"),
        ((2, 1, THIRD), "refuted"),
        ((2, 2, THIRD), "verified"),
    ],
)
def test_swapping_the_printed_bounds_mends_them_only_at_some_sizes(size, verdict):
    result = check("swapped-bounds", *size)
    assert (result.verdict, result.surprising) == (verdict, False)


@pytest.mark.parametrize(("n", "d", "delta"), [*SIZES, (5, 1, HALF), (3, 2, HALF)])
def test_the_encoding_is_unique_unless_m_is_2_and_n_is_odd(n, d, delta):
    result = check("unique-encoding", n, d, delta)
    collides = (d, delta) == (1, HALF) and n % 2 == 1
    assert (result.verdict, result.surprising) == ("refuted" if collides else "verified", False)


def test_the_smallest_collision_of_the_encoding():
    found = check("unique-encoding", n=3).counterexample
    points = [((0,), (HALF,), (0,)), ((HALF,), (0,), (HALF,))]
    assert [case["P"] for case in found.variables] == points
    assert (found.left, found.right) == (32480, 32480)
    assert [global_ids(compact(3, 1, HALF), point, HALF)[-1] for point in points] == [32480, 32480]


@pytest.mark.parametrize(("n", "departs"), [(4, False), (5, True)])
def test_float64_is_exact_until_the_ids_pass_53_bits(n, departs):
    result = xf.check(proof["contextual-mapping"], {"n": n}, arithmetic="numpy:float64")
    assert (result.departure.value is not None) == departs
