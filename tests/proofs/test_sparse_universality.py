from fractions import Fraction as F
from itertools import combinations, pairwise, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer import blocks, patterns
from exactformer.arithmetic.rigorous import EXACT
from exactformer.checking.kinds import decide
from exactformer.claims.proof import instantiate
from exactformer.proofs.sparse_universality import proof
from exactformer.proofs.sparse_universality.construction import Grid, contextual_mapping, plan_for
from exactformer.proofs.sparse_universality.lemmas import mapping, network
from exactformer.verdicts.plan import Plan
from tests.proofs.batches import bits, column, final_ids, grid_points, runs, size, smallest_gap
from tests.proofs.digits import largest_rounds_to

REPAIRS = {
    "contextual-mapping-fixed-uneven": "contextual-mapping-fixed-and-last",
    "contextual-mapping-causal": "contextual-mapping-window",
    "contextual-mapping-hub": "contextual-mapping-star",
    "strided-in-two-steps": "strided-in-three-steps",
}
LEMMAS = ["recursion", "top-determines-input", "residues", "intervals", "contextual-mapping"]
# The pattern, (d, n, m), and then s, M, layers, ids, the greatest id, the smallest gap and bits.
TABLE = {
    "full": ([patterns.full(2)], (1, 2, 2), "1 32 3 8 99 1/2 8"),
    "ring": ([patterns.ring(3)], (1, 3, 2), "2 192 6 24 335241 7/2 20"),
    "wide ring": ([patterns.ring(3)], (2, 3, 2), "2 1536 10 192 262222959 117/2 29"),
    "hub": ([patterns.star(3, 0)], (1, 3, 3), "2 972 8 81 20828038 6 26"),
    "strided": (patterns.strided(4, 2), (1, 4, 2), "2 512 14 64 6316056 4 24"),
    "fixed": (patterns.fixed(4, 2), (1, 4, 2), "2 512 14 64 6316056 5/2 24"),
    "star": ([patterns.star(5, 1)], (1, 5, 2), "2 1280 10 160 100098621 7/2 28"),
    "longformer": ([patterns.longformer(5, 1, 1)], (1, 5, 2), "2 1280 10 160 100098621 41/2 28"),
    "window": ([patterns.window(5, 1)], (1, 5, 2), "4 2560 12 160 2624026090506301 21 53"),
}


def numbers(text):
    return [F(x) for x in text.split()]


def failing(names, cycle, dnm):
    """Of these claims about a ring, those that are not verified with this cycle in its place."""
    instances = {name: instantiate(proof[name], size(*dnm) | {"cycle": cycle}) for name in names}
    return [
        name for name, it in instances.items() if decide(it, EXACT, Plan()).verdict != "verified"
    ]


def assert_the_lemmas(cycle, d, n, m):
    """What those claims say, in plain Fractions and from one batch."""
    at, D = size(d, n, m), m**d
    plan = plan_for(Grid(**at), cycle)
    M, tops, finals = plan.last_gain, set(), set()
    for run in runs(mapping(**at, cycle=cycle), grid_points(d, n, m)):
        stages = run.input, run["sweep"], run.output
        l, y, q = ([stage["id"][row].fraction() for row in plan.path] for stage in stages)
        assert y == [l[0], *(D * y[i - 1] - (D - 1) * l[i] for i in range(1, n))]
        assert all(low < high for low, high in pairwise([0, *y, n * D**n]))
        assert [id % F(M, m) for id in q] == y
        assert all(y[-1] < id / M**plan.steps < y[-1] + F(1, m) for id in q)
        tops.add(int(m * y[-1]))
        finals.update(q)
    assert (len(tops), len(finals)) == (D**n, n * D**n)


def is_admissible(cycle):
    return patterns.analyse(*cycle).theorems["sparse-universality"]


def with_self_loops(n):
    subsets = [subset for k in range(1, n + 1) for subset in combinations(range(n), k)]
    return [[subset for subset in subsets if row in subset] for row in range(n)]


@pytest.mark.parametrize("claim", [*proof], ids=lambda claim: claim.name)
def test_a_claim_holds_and_refutes_its_twins_or_else_names_its_repair(claim):
    result = xf.check(claim)
    assert not result.surprising
    if claim.name in REPAIRS:
        assert result.verdict == "refuted"
        assert result.repaired_by == f"sparse-universality/{REPAIRS[claim.name]}"
    else:
        assert result.verdict == "verified"
        assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


@pytest.mark.parametrize(
    ("L", "y", "q"),
    [
        ("0 0 0", "2 4 7", "260738 259204 260743"),
        ("0 0 1/2", "2 4 13/2", "242114 240772 484237/2"),
        ("0 1/2 0", "2 7/2 6", "223490 444487/2 223494"),
        ("1/2 0 0", "5/2 5 9", "670469/2 333221 335241"),
        ("1/2 1/2 1/2", "5/2 9/2 15/2", "558725/2 555657/2 558735/2"),
    ],
)
def test_worked_example(L, y, q):
    run = xf.run(mapping(**size(1, 3, 2)), column(L))
    assert run.input["id"] == [x + e for x, e in zip(numbers(L), [2, 0, 1], strict=True)]
    assert (run["sweep"]["id"], run["context"]["id"]) == (numbers(y), numbers(q))


@pytest.mark.parametrize(("cycle", "dnm", "figures"), TABLE.values(), ids=TABLE)
def test_steps_gain_layers_ids_gap_and_bits(cycle, dnm, figures):
    plan, net = plan_for(Grid(**size(*dnm)), cycle), mapping(**size(*dnm), cycle=cycle)
    ids = final_ids(net, grid_points(*dnm))
    counts = plan.steps, plan.last_gain, net.build().depth, len(set(ids))
    assert [*counts, max(ids), smallest_gap(ids), bits(ids, dnm[2])] == numbers(figures)


@pytest.mark.parametrize(("cycle", "dnm", "figures"), TABLE.values(), ids=TABLE)
def test_the_lemmas_hold_and_neither_ties_nor_compactness_matter(cycle, dnm, figures):
    assert_the_lemmas(cycle, *dnm)
    options = {"scoring": "leftmost-hardmax"}, {"scoring": "rightmost-hardmax"}, {"compact": True}
    nets = [mapping(**size(*dnm), cycle=cycle, **each) for each in options]
    left, right, compact = (final_ids(net, grid_points(*dnm)) for net in nets)
    assert left == right == compact


def test_the_claims_follow_another_path():
    assert failing(LEMMAS, [patterns.star(3, 0)], (1, 3, 2)) == []


@pytest.mark.parametrize("name", ["full", "ring", "fixed"])
def test_the_whole_network_and_sparsemax(name):
    cycle, dnm, _ = TABLE[name]
    assert failing(["value-mapping", "sparsemax"], cycle, dnm) == []


def test_the_whole_network_and_sparsemax_on_wider_rows():
    points = grid_points(2, 3, 2)
    inside = [[[x + F(1, 3) for x in row] for row in L] for L in points]
    outputs = [run.output.rows for run in runs(network(**size(2, 3, 2)), inside)]
    assert outputs == [[b, c, a] for a, b, c in points]
    assert failing(["sparsemax"], None, (2, 3, 2)) == []


@pytest.mark.parametrize(("n", "count"), [(2, 1), (3, 18)])
def test_every_admissible_pattern_of_a_few_rows(n, count):
    admissible = [each for each in product(*with_self_loops(n)) if is_admissible([each])]
    assert len(admissible) == count
    for pattern in admissible:
        assert_the_lemmas([pattern], 1, n, 2)


@given(
    st.lists(st.tuples(*map(st.sampled_from, with_self_loops(4))), min_size=1, max_size=3).filter(
        is_admissible
    )
)
@settings(max_examples=20)
def test_any_admissible_cycle_on_four_rows(cycle):
    assert_the_lemmas(cycle, 1, 4, 2)
    steps = patterns.analyse(*cycle).steps
    assert mapping(**size(1, 4, 2), cycle=cycle).build().depth == len(cycle) * 3 * 2 + steps


def test_with_a_step_too_few_a_row_misses_the_last():
    short = mapping(**size(1, 3, 2), changed={"steps": 1})
    assert final_ids(short, [column("0 0 0"), column("0 0 1/2")])[1::3] == [772, 772]


@pytest.mark.parametrize(
    ("name", "steps", "id", "inputs"),
    [
        ("fixed-uneven", 4, 87882602498, ["0 0 0", "0 0 1/2"]),
        ("causal", 1, 33, ["0 0", "0 1/2"]),
        ("hub", 2, 1579011, ["0 0 0 0", "0 0 0 0"]),
    ],
)
def test_negative_controls(name, steps, id, inputs):
    result = xf.check(proof[f"contextual-mapping-{name}"])
    found = result.counterexample
    assert (result.values["s"], found.left, found.right) == (steps, id, id)
    assert [[x for (x,) in case["L"]] for case in found.variables] == [*map(numbers, inputs)]


@pytest.mark.parametrize(
    ("name", "n", "w", "holds"),
    [
        ("hub", 3, 1, True),
        ("hub", 5, 1, False),
        ("causal", 4, 1, False),
        ("fixed", 5, 3, False),
        ("fixed-uneven", 6, 3, True),
        ("fixed-and-last", 5, 3, True),
        ("strided", 4, 3, True),
    ],
)
def test_a_named_pattern_works_just_if_it_meets_the_conditions(name, n, w, holds):
    result = xf.check(proof[f"contextual-mapping-{name}"], {"n": n, "w": w})
    assert (result.holds, result.surprising) == (holds, False)


@pytest.mark.parametrize(
    ("name", "errors"),
    [("ring", "12.49 4.192e-3 4.717e-10"), ("fixed", "176.5 0.05923 6.666e-9")],
)
def test_the_worst_softmax_error_in_balls(name, errors):
    cycle, dnm, _ = TABLE[name]
    at, inputs = size(*dnm) | {"cycle": cycle}, grid_points(*dnm)
    hard = final_ids(mapping(**at), inputs)
    for beta, printed in zip([64, 128, 256], errors.split(), strict=True):
        soft = final_ids(mapping(**at, scoring="softmax", scale=beta), inputs, "ball:256")
        assert largest_rounds_to([abs(p - q) for p, q in zip(soft, hard, strict=True)], printed)


@pytest.mark.parametrize("name", ["residues", "top-determines-input"])
def test_balls_leave_a_remainder_undecided(name):
    assert xf.check(proof[name], size(1, 2, 3), arithmetic="ball:64").verdict == "undecided"


def test_softmax_first_suffices_at_128():
    assert xf.check(proof["softmax"]).values["β"] == 128


def test_the_mapping_can_be_added_to_another_network():
    grid, net = Grid(**size(1, 3, 2)), xf.Network()
    plan, (_, x) = plan_for(grid, [patterns.ring(3)]), net.coords(other=1, x=1)
    net.positions([{x: offset} for offset in plan.offsets])
    blocks.wide_quantiser(net, "grid", x, levels=[F(k, 2) for k in range(6)])
    contextual_mapping(net, x, grid, plan, compact=True)
    output = xf.run(net, [[7, "1/3"]] * 3).output
    assert (output["other"], output["x"]) == ([7] * 3, [260738, 259204, 260743])


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (patterns.causal(4), "needs full reach"),
        (patterns.star(4, 0), "needs a Hamiltonian path"),
        ([[1, 2, 3], *patterns.full(4)[1:]], "needs self-loops"),
        (patterns.ring(5), "are for 5 rows, not 4"),
    ],
)
def test_a_plan_refuses_a_pattern_that_does_not_fit(pattern, message):
    with pytest.raises(xf.InputError, match=message):
        plan_for(Grid(**size(1, 4, 2)), [pattern])
