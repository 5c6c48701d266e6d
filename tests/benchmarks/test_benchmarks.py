"""Each benchmark asserts that both of its sides get the same answers. No time is judged here."""

import pytest

from tests.benchmarks import bigbird, dense, lookup, star, tracr


@pytest.mark.parametrize(
    ("module", "sizes", "count"),
    [(lookup, (3, 20), 3), (bigbird, (3, 4), 2), (dense, (16,), 4), (star, (10,), 2)],
)
def test_a_small_benchmark_runs(module, sizes, count):
    assert [row.count("|") for row in module.rows(*sizes)] == [7] * count


@pytest.mark.usefixtures("shared")
def test_the_labels_of_tracrs_models_are_those_of_numpy():
    assert ["Tracr" in row for row in tracr.rows()] == [True, True]
