"""Each benchmark asserts that both of its sides get the same answers. No time is judged here."""

import pytest

from tests.benchmarks import (
    any_order,
    bigbird,
    dense,
    imported,
    last_row,
    lookup,
    star,
    tracr,
    trained,
)
from tests.encoders import Shape


@pytest.mark.parametrize(
    ("module", "sizes", "count"),
    [
        (lookup, (3, 20), 3),
        (bigbird, (3, 4), 2),
        (dense, (16,), 4),
        (star, (10,), 2),
        (last_row, (9, 9), 4),
    ],
)
def test_a_small_benchmark_runs(module, sizes, count):
    assert [row.count("|") for row in module.rows(*sizes)] == [7] * count


def test_the_labels_of_a_dense_encoder_are_those_of_pytorch():
    pytest.importorskip("torch")
    shapes = [Shape(width=8, length=4, activation="gelu")]
    assert [row.count("|") for row in trained.rows(shapes, 64)] == [7] * 4


@pytest.mark.usefixtures("shared")
def test_the_labels_of_tracrs_models_are_those_of_numpy():
    assert ["Tracr" in row for row in tracr.rows()] == [True, True]


def test_the_labels_of_an_imported_gpt_are_those_of_pytorch():
    pytest.importorskip("torch")
    assert [row.count("|") for row in imported.rows([(3, 4, 8, 1)])] == [7]


def test_a_trained_gpt_of_two_layers_is_verified_in_any_order():
    pytest.importorskip("torch")
    assert [row.count("|") for row in any_order.rows([(2, 32, 1, 30)])] == [7]
