"""The analysis against brute force, and its rechecks against false witnesses."""

import random
from collections import Counter
from itertools import combinations, pairwise, permutations, product

import numpy as np
import pytest

from exactformer import patterns
from exactformer.patterns import Mask, analyse, analysis, recheck
from exactformer.patterns.obstacle import Obstacle
from exactformer.patterns.path import _search


def has_path(cycle):
    reads = [set().union(*rows) for rows in zip(*cycle, strict=True)]
    orders = permutations(range(len(reads)))
    return any(all(a in reads[b] for a, b in pairwise(order)) for order in orders)


def steps_of(cycle):
    """The definition, run until the sets are full or repeat."""
    n, seen = len(cycle[0]), set()
    sets = tuple(frozenset([k]) for k in range(n))
    while (state := (len(seen) % len(cycle), sets)) not in seen:
        if all(len(each) == n for each in sets):
            return len(seen)
        seen.add(state)
        sets = tuple(frozenset().union(*(sets[j] for j in row)) for row in cycle[state[0]])
    return None


def components_of(cycle):
    groups = {frozenset([k]) for k in range(len(cycle[0]))}
    for edges in ({k, *row} for rows in cycle for k, row in enumerate(rows)):
        touched = {group for group in groups if group & edges}
        groups = groups - touched | {frozenset().union(*touched)}
    return tuple(sorted(tuple(sorted(group)) for group in groups))


def centers_of(cycle):
    return {
        (c, index)
        for index, rows in enumerate(cycle)
        for c in range(len(rows))
        if all(k == c or (k in rows[c] and {c, k} <= set(rows[k])) for k in range(len(rows)))
    }


def drawn(draw, n, density, loops):
    return [
        [j for j in range(n) if (loops and j == i) or draw.random() < density] for i in range(n)
    ]


def undirected(n, edges):
    return [[i, *(a + b - i for a, b in edges if i in (a, b))] for i in range(n)]


def shuffled(mask):
    order = np.random.default_rng(0).permutation(len(mask))
    return Mask(mask.matrix[order][:, order])


def with_loops(n, sizes):
    """Every pattern in which a token reads itself and some number of others."""
    rows = [
        [(k, *others) for r in sizes for others in combinations(set(range(n)) - {k}, r)]
        for k in range(n)
    ]
    return product(*rows)


@pytest.mark.parametrize(
    ("n", "census"), [(2, (4, 3, 1, 1)), (3, (64, 48, 18, 18)), (4, (4096, 3324, 1606, 1602))]
)
def test_census(n, census):
    found = [analyse(pattern) for pattern in with_loops(n, range(n))]
    paths = sum(each.path_search == "found" for each in found)
    finite = sum(each.steps is not None for each in found)
    both = sum(each.theorems["sparse-universality"] for each in found)
    assert (len(found), paths, finite, both) == census


@pytest.mark.parametrize(
    ("n", "r", "admissible"), [(4, 1, 6), (4, 2, 69), (5, 1, 24), (5, 2, 5346)]
)
def test_census_of_random_patterns(n, r, admissible):
    found = (analyse(pattern).theorems["sparse-universality"] for pattern in with_loops(n, [r]))
    assert sum(found) == admissible


def test_random_cycles_agree_with_brute_force():
    draw, kinds = random.Random(0), Counter()
    for _ in range(700):
        n, p, loops = draw.randint(1, 6), draw.choice([1, 1, 2, 3]), draw.random() < 0.5
        cycle = [drawn(draw, n, draw.uniform(0.1, 0.9) / p**0.5, loops) for _ in range(p)]
        found, centers = analyse(*cycle), centers_of(cycle)
        assert found.self_loops == all(k in row for rows in cycle for k, row in enumerate(rows))
        assert found.path_search == ("found" if has_path(cycle) else "none"), cycle
        assert found.steps == steps_of(cycle), cycle
        assert found.components == components_of(cycle), cycle
        assert (found.star_center, found.star_pattern) in (centers or {(None, None)}), cycle
        kinds.update((name, each.kind) for name, each in found.obstacles.items())
    assert {("path", "apart"), ("path", "bottleneck"), ("steps", "exhausted")} <= set(kinds)


def test_the_search_alone_is_complete():
    draw = random.Random(1)
    for _ in range(300):
        rows = drawn(draw, 6, draw.uniform(0.2, 0.5), loops=False)
        reads = Mask(rows).matrix & ~np.eye(6, dtype=bool)
        found = _search(reads, reads.T, [0] * 6, 10**6)
        assert recheck.is_path(reads, found) if has_path([rows]) else found.kind == "exhausted"


def test_long_step_counts_agree_with_the_definition():
    draw = random.Random(2)
    for _ in range(60):
        n, p, loops = draw.randint(7, 19), draw.randint(1, 3), draw.random() < 0.5
        cycle = [drawn(draw, n, 0.02, loops) for _ in range(p)]
        for k in range(n):
            for rows in draw.sample(cycle, 1) if loops else cycle:
                rows[k] = list({*rows[k], (k - 1) % n})
        assert analyse(*cycle).steps == steps_of(cycle), cycle


@pytest.mark.parametrize("n", [3, 4, 5, 9, 70])
def test_wielandts_pattern_takes_the_most_steps_possible(n):
    assert analyse([*([k + 1] for k in range(n - 1)), [0, 1]]).steps == (n - 1) ** 2 + 1


def test_a_row_reads_its_neighbours():
    found = analyse([[0, 2], [1], [1, 2]])
    assert found.hamiltonian_path == (1, 2, 0)
    assert found.obstacles["steps"] == Obstacle("closed", (1, 2))
    gather, scatter = [[0, 1, 2], [1], [2]], [[0], [0, 1], [0, 2]]
    assert (analyse(gather, scatter).steps, analyse(scatter, gather).steps) == (2, 3)
    assert analyse(gather, scatter).star_center is None


@pytest.mark.parametrize(
    "mask",
    [patterns.ring(200), patterns.window(200), patterns.causal(200)],
    ids=["ring", "window", "causal"],
)
def test_a_path_is_found_among_shuffled_tokens(mask):
    found = analyse(shuffled(mask))
    assert (found.path_search, found.steps) == ("found", analyse(mask).steps)


def test_a_random_pattern_that_defeats_the_search_still_gets_its_path():
    mask = shuffled(patterns.bigbird(200))
    reads = mask.matrix & ~np.eye(200, dtype=bool)
    assert _search(reads, reads.T, [0] * 200, 500) is None
    path = analyse(mask, max_branches=500).hamiltonian_path
    assert sorted(path) == list(range(200))
    assert all(a in mask[b] for a, b in pairwise(path))


def test_blocks_around_too_few_global_tokens_have_no_path():
    blocks = patterns.fixed(120, 10)[0].matrix | patterns.longformer(120, 0, 3).matrix
    assert analyse(Mask(blocks)).obstacles["path"] == Obstacle("cut", (0, 1, 2))


def test_a_search_that_runs_out_is_undecided():
    # A triangle with a further triangle hung from each corner: a path has only two ends.
    hung = [(a + k, b + k) for k in (3, 6, 9) for a, b in [(0, 1), (1, 2), (0, 2)]]
    rows = undirected(12, [(0, 1), (1, 2), (0, 2), (0, 3), (1, 6), (2, 9), *hung])
    assert analyse(rows).obstacles["path"].kind == "exhausted"
    hurried = analyse(rows, max_branches=3)
    assert (hurried.path_search, hurried.hamiltonian_path) == ("undecided", None)
    assert hurried.theorems["sparse-universality"] is None


@pytest.mark.parametrize(
    ("search", "answer"),
    [
        ("hamiltonian_path", (3, 2, 1, 0)),
        ("hamiltonian_path", (0, 1, 2)),
        ("hamiltonian_path", Obstacle("apart", (0, 2))),
        ("hamiltonian_path", Obstacle("bottleneck", (0, 1, 2))),
        ("hamiltonian_path", Obstacle("cut", (0, 2))),
        ("closed_set", Obstacle("closed", (0, 1))),
        ("closed_set", Obstacle("closed", (0, 1, 2, 3))),
        ("least_steps", (4, (0, 1))),
        ("least_steps", (2, (0, 1))),
        ("least_steps", (3, (1, 0))),
        ("_star", (0, 0)),
        ("_missing_loop", Obstacle("missing-edge", (1, 1), 0)),
    ],
    ids=repr,
)
def test_a_false_witness_is_never_shown(monkeypatch, search, answer):
    monkeypatch.setattr(analysis, search, lambda *_: answer)
    with pytest.raises(RuntimeError, match="recheck"):
        analyse(patterns.ring(4))
