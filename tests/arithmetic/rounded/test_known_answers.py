"""Small networks whose rounded results are known."""

from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.checking.kinds import decide
from exactformer.claims.proof import instantiate
from exactformer.model.layers import HARDMAXES, Affine, Attention, FeedForward, Head
from exactformer.model.model import Model
from exactformer.proofs import function_evaluation
from exactformer.verdicts.plan import Plan


def linear(*rows):
    entries = [(i, j, xf.Real(x)) for i, row in enumerate(rows) for j, x in enumerate(row)]
    return Affine.sparse(len(rows), entries, (xf.Real(0),) * len(rows[0]))


def averaging(scoring, pattern="full"):
    """All scores are 0."""
    head = Head(linear([0]), linear([0]), linear([1]), linear([1]))
    return Model(1, (Attention("mean", (head,), scoring, pattern=pattern, residual=False),))


def output(model, rows, arithmetic):
    return [list(row) for row in xf.run(model, rows, arithmetic=arithmetic).output.rows]


def test_float16_sums_depend_on_their_order_unless_the_accumulator_is_wider():
    total = Model(3, (FeedForward("sum", linear([1], [1], [1]), linear([1]), residual=False),))
    rows = [[2048, 1, 1], [1, 1, 2048]]
    assert output(total, rows, "float16") == [[2048], [2050]]
    assert output(total, rows, "float16,accumulator=float32") == [[2050], [2050]]


def test_long_runs_of_weights_add_up_like_any_others():
    weights = [[int(j != gap) * (j + gap) for j in range(900)] for gap in (0, 300, 600)]
    layer = FeedForward("wide", Affine.identity(3), linear(*weights), residual=False)
    expected = [x + 2 * y + 3 * z for x, y, z in zip(*weights, strict=True)]
    assert output(Model(3, (layer,)), [[1, 2, 3]], "float32") == [expected]


def test_dividing_last_saves_weights_that_would_round_to_zero():
    rows = [[3], [6], [9]]
    assert output(averaging("softmax"), rows, "fixed:0") == [[0]] * 3
    assert output(averaging("softmax"), rows, "fixed:0,divide-last") == [[6]] * 3


def test_a_share_that_rounds_to_zero_leaves_out_an_infinite_value():
    # The value overflows in the accumulator, and 1/2 rounds to 0.
    head = Head(linear([0]), linear([0]), linear([2]), linear([1]))
    model = Model(1, (Attention("mean", (head,), "average-hardmax", residual=False),))
    assert output(model, [[60000], [1]], "fixed:0,accumulator=float16") == [[0], [0]]


@pytest.mark.parametrize("arithmetic", ["float:8", "fixed:8"])
def test_a_pass_goes_on_beyond_the_range_of_float64(arithmetic):
    layers = [FeedForward(str(i), linear([2**300]), linear([1]), residual=False) for i in range(9)]
    assert output(Model(1, tuple(layers)), [[3]], arithmetic) == [[3 * 2**2700]]


@pytest.mark.parametrize("scoring", [*HARDMAXES, "softmax", "sparsemax"])
@pytest.mark.parametrize("arithmetic", [*NAMED_FORMATS, "float:2", "fixed:0", "e5m2,divide-last"])
def test_a_fully_masked_row_is_zero(scoring, arithmetic):
    assert output(averaging(scoring, ((), (0,))), [[2], [3]], arithmetic) == [[0], [2]]


def test_the_quadratic_lookup_ties_in_float32_at_4096():
    # A row is (i, i², 1), and the score of key j for query i is 2ij − j².
    query, key = linear([2, 0], [0, 0], [0, -1]), linear([1, 0], [0, 1], [0, 0])
    head = Head(query, key, Affine.identity(3), Affine.identity(3))
    model = Model(3, (Attention("find", (head,), "average-hardmax"),))

    def best(i, arithmetic):
        keys = range(i - 2, i + 3)
        run = xf.run(model, [[j, j * j, 1] for j in keys], arithmetic=arithmetic)
        return {keys[row] for row in run["find"].best(2)}

    assert best(4096, "exact") == {4096}
    assert best(4095, "float32") == {4095}
    assert best(4096, "float32") == {4096, 4097}


def test_softmax_weights_are_traced_when_dividing_last():
    run = xf.run(averaging("softmax"), [[1], [2], [3]], arithmetic="e4m3,divide-last")
    assert run["mean"].weights(0) == dict.fromkeys(range(3), Fraction(11, 32))


def verdict(n, arithmetic):
    instance = instantiate(function_evaluation.proof["case-3"], {"n": n})
    return decide(instance, arithmetic_named(arithmetic), Plan(method="reduction")).verdict


@pytest.mark.parametrize(("arithmetic", "first"), [("bfloat16", 51), ("float16", 117)])
def test_the_angular_lookup_first_fails_at(arithmetic, first):
    assert [n for n in range(2, first + 1) if verdict(n, arithmetic) != "verified"] == [first]
    assert verdict(first, arithmetic) == "refuted"


@pytest.mark.parametrize(("n", "expected"), [(9920, "verified"), (9921, "refuted")])
def test_the_angular_lookup_in_float32(n, expected):
    assert verdict(n, "float32") == expected


@pytest.mark.parametrize("arithmetic", ["fixed:52", "float:60"])
def test_the_reduction_falls_back_on_the_reference(arithmetic):
    model = function_evaluation.construction.two_dimensions
    proof = xf.Proof("wide", n=xf.Integer(min=2, default=5))

    @proof.claim(model)
    def lookup(n):
        return function_evaluation.construction.CASES[3].answers(n)

    assert xf.check(lookup, arithmetic=arithmetic, method="reduction").verdict == "verified"
