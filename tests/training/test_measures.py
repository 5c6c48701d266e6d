"""Each figure that `train` reports, against a second computation of it."""

from collections import Counter, defaultdict
from dataclasses import replace
from fractions import Fraction
from itertools import permutations, product

import numpy as np
import pytest

from exactformer.training.encoder_decoder import failure_in_pools, norm_floor

pytest.importorskip("torch")

import exactformer as xf
from exactformer.proofs.function_evaluation import proof
from exactformer.proofs.function_evaluation.construction import CASES, pairs
from exactformer.training import regression, sparse
from exactformer.training.ensemble import Ensemble
from exactformer.training.exact import count_errors
from exactformer.training.export import to_model
from exactformer.training.presentations import Presentation
from exactformer.training.product import error_bounds, errors_on_grid, l2_norm
from exactformer.training.runs import _cell
from exactformer.training.task import Shape, held_out


def domain(case, n):
    """Each input with its answer, as the hand-built models' claims have them."""
    orders = permutations(range(n)) if CASES[case].shuffled else [range(n)]
    return {
        tuple(CASES[case].tokens(order, f, t)): f[t]
        for order, f, t in product(orders, product(range(n), repeat=n), range(n))
    }


def as_tokens(task, parts):
    return [
        (tuple(task.vocabulary[i] for i in indices), target)
        for inputs, targets in parts
        for indices, (target,) in zip(inputs, targets, strict=True)
    ]


def tally_of(model, presentation):
    return count_errors(model, presentation.task.vocabulary, presentation.everything())


@pytest.mark.parametrize("case", CASES)
def test_a_presentation_lists_and_samples_the_claims_domain(case):
    presentation, expected = Presentation(proof, case, 3), domain(case, 3)
    task = presentation.task
    assert sorted(as_tokens(task, presentation.everything())) == sorted(expected.items())
    assert set(as_tokens(task, [held_out(task, 8000)])) == set(expected.items())


@pytest.mark.parametrize("case", CASES)
def test_unavoidable_errors_are_those_of_the_best_guess_from_the_bag_of_tokens(case):
    votes = defaultdict(Counter)
    for tokens, answer in domain(case, 3).items():
        votes[tuple(sorted(tokens[:-1])), tokens[-1]][answer] += 1
    expected = sum(each.total() - max(each.values()) for each in votes.values())
    assert Presentation(proof, case, 3).errors_without_positions == expected
    assert (expected == 0) == (case in (2, 3))


@pytest.mark.parametrize("case", [3, 4])
def test_errors_are_those_of_exact_runs_one_by_one(case):
    presentation = Presentation(proof, case, 2)
    shape = Shape(width=3, layers=2, heads=1, head_size=2, hidden=2, positions=True)
    model = to_model(Ensemble(presentation.task, shape, [0]), 0)
    wrong = [x for x, answer in domain(case, 2).items() if xf.run(model, x).label != answer]
    tally = tally_of(model, presentation)
    assert (tally.inputs, tally.errors) == (len(domain(case, 2)), len(wrong))
    assert tuple(tally.first_wrong) in wrong


def test_a_tie_between_labels_is_an_error():
    presentation = Presentation(proof, 3, 3)
    assert tally_of(pairs(3).build(), presentation).errors == 0
    silent = pairs(3, scoring="rightmost-hardmax").build()  # All its logits are 0.
    assert tally_of(silent, presentation).errors == 324
    strict = replace(silent, readout=replace(silent.readout, ties="fail"))
    assert tally_of(strict, presentation).errors == 486


def test_an_accuracy_is_never_rounded_up_to_one():
    assert [_cell(x) for x in (1.0, 1 - 1 / 1_875_000, 2 / 3)] == ["1", "0.999999", "0.667"]


def test_the_schemes_at_one_eighth():
    inputs, targets = regression.scheme_a(np.array(0.125))
    assert [*inputs, *targets] == pytest.approx([0.125, 0.5, 0.625], abs=1e-15)
    inputs, targets = regression.scheme_b(np.array(0.125))
    expected = [1.557543605, 3.206264875, 1.077761696, 0.901218351, 1.469575480]
    assert [*inputs[2:], *targets] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("classes", [2, 5, 20])
def test_a_label_is_the_nearest_centroid(classes):
    targets = np.random.default_rng(0).normal(0, 2, (200, 3))
    centroids = np.linspace(-1, 1, classes)[:, None, None]
    nearest = np.linalg.norm(targets - centroids, axis=-1).argmin(axis=0)
    assert regression.quantise(targets, classes).tolist() == nearest.tolist()


def test_failure_rates_count_strictly_better_rivals():
    outputs, targets = np.array([[0.4], [2.2], [0.2], [6]]), np.array([[0], [1], [3], [7]])
    rates = regression.failure_rates(regression.better_vectors(outputs, targets), "x")
    assert rates == {"x_at_1": 1 / 2, "x_at_2": 1 / 4, "x_at_3": 0, "x_at_4": 0}
    logits = np.array([[1, 1, 0], [3, 2, 1], [3, 2, 1]])
    assert regression.better_labels(logits, np.array([1, 1, 2])).tolist() == [0, 1, 2]


def test_the_blind_predictor_gains_nothing_from_labels_that_are_equally_frequent():
    labels = np.array([[0], [0], [2], [2], [1]])
    logits = np.broadcast_to(regression.blind_logits(labels, 3), (5, 1, 3))
    rates = regression.failure_rates(regression.better_labels(logits, labels), "x")
    assert rates == {"x_at_1": 3 / 5, "x_at_2": 1 / 5, "x_at_3": 0, "x_at_4": 0}


def test_bounds_on_a_model_that_answers_zero():
    # Each target reaches 1, and the squares of x1·x2 and x1 − x2 have the means 1/9 and 1/6.
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("nothing", add={y: xf.relu(-x - 1)})
    largest, l2 = map(Fraction, error_bounds(net.build(), 32, lambda done, total: None))
    assert 1 <= largest <= Fraction(1002, 1000)
    assert Fraction(5, 18) <= l2**2 <= Fraction(1, 3)
    assert 5 / 18 <= l2_norm(errors_on_grid(net.build())) ** 2 <= 5 / 18 + 1 / 5000


def test_a_bound_sees_a_spike_inside_a_cell():
    net = xf.Network()
    x, mean, y = net.coords(x=1, mean=1, y=1)
    net.attend("mean", query=0, key=0, add={mean: x}, scoring="softmax")
    gap = 1000 * (x - mean - Fraction(1, 3))
    net.feedforward("spike", add={y: 50 * (xf.relu(gap + 1) - 2 * xf.relu(gap) + xf.relu(gap - 1))})
    assert xf.run(net, [[Fraction(2, 3), 0, 0], [0, 0, 0]]).output["y"][0] == 50
    assert Fraction(error_bounds(net.build(), 1, lambda done, total: None)[0]) >= 50


def test_a_token_has_rivals_only_in_its_own_pool():
    outputs, targets = np.array([[0.4], [2.2], [0.2], [6]]), np.array([[0], [1], [3], [7]])
    assert [failure_in_pools(outputs, targets, pool) for pool in (1, 2, 4)] == [0, 0, 1 / 2]


def test_rivals_are_counted_across_the_parts_of_a_large_pool():
    outputs, targets = np.random.default_rng(0).integers(-9, 9, (2, 250, 2)).astype(float)
    distances = np.square(outputs[:, None] - targets).sum(axis=-1)
    expected = (distances < distances.diagonal()[:, None]).sum(axis=1)
    assert regression.better_vectors(outputs, targets).tolist() == expected.tolist()


def test_the_norm_floor_is_the_variance_over_the_dimension():
    task = regression.task_of(regression.scheme_a, 4, 0)
    assert norm_floor(held_out(task, 100_000)[1]) ** 2 == pytest.approx(47 / 105, rel=0.02)


@pytest.mark.parametrize("pattern", sparse.PATTERNS)
@pytest.mark.parametrize("layers", [1, 2])
def test_unavoidable_errors_are_those_of_the_best_guess_from_what_a_row_hears(pattern, layers):
    mask, expected = sparse.PATTERNS[pattern](6), 0
    for row in range(6):
        heard, votes = {row}, defaultdict(Counter)
        for _ in range(layers):
            heard |= {j for i in heard for j in range(6) if mask[i, j]}
        for tokens in product(range(3), repeat=6):
            votes[tuple(tokens[j] for j in sorted(heard))][tokens[5 - row]] += 1
        expected += sum(each.total() - max(each.values()) for each in votes.values())
    assert sparse.unavoidable_errors(mask, layers, 3) == expected


def test_errors_in_all_rows_are_those_of_exact_runs_one_by_one():
    experiment = sparse.Sparse()
    settings = {"pattern": "star", "n": 4, "tokens": 2, "layers": 1, "width": 2}
    model = to_model(Ensemble(experiment.task(settings), experiment.shape(settings), [0]), 0)
    expected = sum(
        label != wanted
        for tokens in product(range(2), repeat=4)
        for label, wanted in zip(xf.run(model, tokens).labels, tokens[::-1], strict=True)
    )
    assert experiment.measure(settings, model, None)["errors"] == expected > 0
