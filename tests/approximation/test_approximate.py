"""Each construction end to end, against integrals that are known and against plain runs."""

import random
from fractions import Fraction
from itertools import pairwise

import pytest

import exactformer as xf
from exactformer import patterns
from exactformer.model.layers import Attention, Family

HEADLINE = "x1*x2, abs(x1-x2)"
CASES = {
    "bigbird": (HEADLINE, "1/4", {}),
    "dense": (HEADLINE, "1/4", {"construction": "dense"}),
    "sparse": (HEADLINE, "1/4", {"construction": "sparse"}),
    "one-layer": (HEADLINE, "1/4", {"construction": "one-layer"}),
    "bigbird, 3 tokens": ("x2, x3, x1", "1/3", {}),
    "dense, 3 tokens": ("x2, x3, x1", "1/3", {"construction": "dense"}),
    "sparse, 3 tokens": ("x2, x3, x1", "1/3", {"construction": "sparse"}),
    "one-layer, 3 tokens": ("x2, x3, x1", "1/3", {"construction": "one-layer"}),
    "bigbird, d = 2": ("x4, x3, x2, x1", "2/5", {"dimension": 2}),
    "dense, d = 2": ("x4, x3, x2, x1", "2/5", {"dimension": 2, "construction": "dense"}),
    "one-layer, d = 2": ("x4, x3, x2, x1", "2/5", {"dimension": 2, "construction": "one-layer"}),
    "sparse, a cycle": (
        "x4, x3, x2, x1",
        "2/5",
        {"construction": "sparse", "pattern": patterns.strided(4, 2)},
    ),
}
TRUTH = {
    HEADLINE: lambda x: [x[0] * x[1], abs(x[0] - x[1])],
    "x2, x3, x1": lambda x: [*x[1:], x[0]],
    "x4, x3, x2, x1": lambda x: x[::-1],
}


@pytest.fixture(scope="module", params=CASES)
def found(request):
    target, epsilon, options = CASES[request.param]
    return xf.approximate(target, epsilon, **options)


def plain_layers(model):
    return [layer.first if isinstance(layer, Family) else layer for layer in model.layers]


def tokens(found, rows):
    return [x for row in rows[-found.tokens :] for x in row[: found.dimension]]


def test_the_error_is_verified_of_softmax_and_relu(found):
    assert (found.verdict, found.reason) == ("verified", None)
    assert 0 < found.lower_bound <= found.bound < found.epsilon
    kinds = {getattr(x, "scoring", None) or x.activation for x in plain_layers(found.model)}
    assert kinds == {"softmax", "relu"}


def test_each_cell_gets_the_target_at_its_centre(found):
    assert len(found.cells) == found.delta ** -(found.tokens * found.dimension)
    for cell in found.cells:
        wanted = TRUTH[found.target](tokens(found, cell.input))
        for given, value in zip(tokens(found, cell.output), wanted, strict=True):
            assert abs(given - value) <= found.epsilon / 32


def test_the_cost_is_that_of_the_weights(found):
    affines = []
    for layer in plain_layers(found.model):
        if isinstance(layer, Attention):
            affines += [x for h in layer.heads for x in (h.query, h.key, h.value, h.output)]
        else:
            affines += [layer.hidden, layer.output]
    positions = len(found.model.positions) * found.model.width
    assert found.parameters == positions + sum((x.inputs + 1) * x.outputs for x in affines)
    assert found.layers == found.model.depth


def test_the_bits_suffice_for_the_ids_and_are_not_far_too_many(found):
    """The lookup's outer knots are symmetric about its keys."""
    lookups = [x for x in found.model.layers if x.name.startswith("look-up")]
    knots = [-bias.fraction() for layer in lookups for bias in layer.hidden.bias]
    keys = [(low + high) / 2 for low, high in zip(knots[::4], knots[3::4], strict=True)]
    gap = min(1, *(high - low for low, high in pairwise(keys)))
    needed = int(keys[-1] / gap).bit_length()
    assert needed <= found.bits <= 2 * needed


def test_the_saved_weights_give_the_reported_output_at_a_corner_of_a_core(found, tmp_path):
    xf.save(found.model, tmp_path / "model.json")
    cell, half = found.cells[-2], found.delta / 2
    rows = [list(row) for row in cell.input]
    rows[-1][0] += half - found.ramp
    rows[-2][0] -= half
    run = xf.run(xf.load(tmp_path / "model.json"), rows)
    assert tokens(found, run.output.rows) == tokens(found, cell.output)


def test_float64_is_said_to_suffice_only_if_it_does(found):
    assert found.exact_in_float64 == (found.construction != "one-layer")
    draw, cell = random.Random(0), found.cells[1]
    rows = [list(row) for row in cell.input]
    for row in rows[-found.tokens :]:
        row[0] += Fraction(draw.uniform(-0.49, 0.49)) * found.delta
    run = xf.run(found.model, rows, arithmetic="numpy:float64")
    try:
        same = tokens(found, run.output.rows) == tokens(found, cell.output)
    except xf.NoAnswer:  # A weight has overflowed.
        same = False
    assert same == found.exact_in_float64


@pytest.mark.parametrize(
    ("target", "p", "epsilon", "steps", "power"),
    [
        ("x1, 0", 1, "1/12", 4, Fraction(1, 16)),
        ("x1^2, 0", 2, "1/4", 2, Fraction(103, 3840)),
        ("x1^3, 0", 1, "1/6", 2, Fraction(31, 256)),
        ("x1*x2, 0", 2, "1/6", 2, Fraction(1, 72) - Fraction(1, 2304)),
        ("x1 - x2, x1 + x2", 3, "1/3", 3, Fraction(2, 10 * 3**3)),
        ("step(x1 - x2), 0", 2, "1/2", 4, Fraction(1, 8)),
    ],
)
def test_the_bounds_hold_the_integral_in_closed_form(target, p, epsilon, steps, power):
    found = xf.approximate(target, epsilon, norm=p)
    assert (found.verdict, found.delta) == ("verified", Fraction(1, steps))
    assert found.lower_bound**p <= power <= found.bound**p


@pytest.mark.parametrize(("jump", "p"), [("1/3", 2), ("1/2", 16)])
def test_a_jump_on_the_grid_costs_only_its_ramp(jump, p):
    found = xf.approximate(f"step(x1 - {jump}), 0", "1/1000", norm=p)
    assert (found.verdict, found.delta, found.lower_bound) == ("verified", Fraction(jump), 0)


def test_huge_values_are_reported_to_the_last_bit():
    found = xf.approximate("2^62*step(x1 - 1/2), step(x2 - 1/2)", "2^-20", norm=1)
    assert (found.verdict, found.cells[-1].output) == ("verified", [(2**62,), (1,)])
    assert xf.run(found.model, found.cells[-1].input).output["x"][1:] == [2**62, 1]


def test_an_output_that_balls_do_not_confirm_is_not_reported(monkeypatch):
    monkeypatch.setattr("exactformer.approximation.approximate.precision", lambda *_: 8)
    with pytest.raises(xf.Undecided, match="does not confirm"):
        xf.approximate(HEADLINE, "1/4")


def test_a_peak_that_the_sample_misses_is_not_verified():
    found = xf.approximate("1000*step(x1 - 0.9999999), 0", "1/10", max_cells=9)
    assert (found.verdict, found.delta) == ("undecided", Fraction(1, 3))
    assert found.bound**2 >= Fraction(1, 10)
    assert "not below ε" in found.reason
    assert "--max-cells" in found.reason


@pytest.mark.parametrize(
    ("target", "epsilon", "steps"),
    [
        ("x1^2, 0", Fraction(1, 1000), 1 / 3 / 0.0008),
        ("x1^2, 0", Fraction(1, 10**11), 1 / 3 / 0.8e-11),
        ("step(x1 - x2), 0", Fraction(1, 10), 1 / 2 / 0.08**2),
        ("step(x1 - x2), 0", Fraction(1, 10**5), 1 / 2 / 0.8e-5**2),
    ],
)
def test_a_network_that_is_too_large_has_a_cost_and_no_bound(target, epsilon, steps):
    found = xf.approximate(target, epsilon)
    assert (found.verdict, found.bound, found.model) == ("undecided", None, None)
    assert 0.9 * steps < 1 / found.delta < 1.1 * steps
    assert found.layers == 2 / found.delta**2 + 7


def test_long_ids_are_a_reason_not_to_build():
    found = xf.approximate(HEADLINE, "1/4", construction="one-layer", budget=xf.Budget(bits=100))
    assert (found.model, "--max-bits" in found.reason) == (None, True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epsilon": 0.1}, "is a float"),
        ({"epsilon": 0}, "must be a positive number"),
        ({"norm": 0}, "the norm must be an integer"),
        ({"dimension": 2}, "two or more tokens of dimension 2"),
        ({"construction": "dens"}, "did you mean 'dense'"),
        ({"pattern": patterns.ring(2)}, "only the sparse construction"),
        ({"construction": "sparse", "pattern": patterns.causal(2)}, "needs full reach"),
        ({"construction": "sparse", "pattern": [[0], [1], [2]]}, "for 3 rows, not 2"),
        ({"target": abs}, "a target is text"),
    ],
)
def test_a_bad_request_is_refused(options, cause):
    with pytest.raises(xf.InputError, match=cause):
        xf.approximate(**{"target": HEADLINE, "epsilon": "1/4"} | options)
