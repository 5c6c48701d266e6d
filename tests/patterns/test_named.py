"""The named patterns against their definitions, and their known step counts."""

from math import ceil

import numpy as np
import pytest

import exactformer as xf
from exactformer import patterns
from exactformer.patterns import Mask, analyse

SIZES = [(n, w) for n in (3, 4, 5, 8, 9, 16, 17, 40) for w in {1, 2, 3, 4, 7, n - 1} if w < n]


def from_one(n, reads):
    """The mask in which token k reads `reads(k)`, with tokens counted from 1 as papers do."""
    return Mask([[j - 1 for j in set(reads(k)) if 1 <= j <= n] for k in range(1, n + 1)])


def test_each_pattern_is_its_definition():
    for n, w in SIZES:
        check_definitions(n, w, range(1, n + 1))


def check_definitions(n, w, every):
    assert patterns.strided(n, w) == (
        from_one(n, lambda k: range(k - ceil(w / 2), k + w // 2 + 1)),
        from_one(n, lambda k: [j for j in every if (j - k) % w == 0]),
    )
    assert patterns.fixed(n, w) == (
        from_one(n, lambda k: [j for j in every if ceil(j / w) == ceil(k / w)]),
        from_one(n, lambda k: [k, *range(w, n + 1, w)]),
    )
    assert patterns.star(n, w) == from_one(
        n,
        lambda k: (
            every if k == n else [n, *((i - 1) % (n - 1) + 1 for i in range(k - w, k + w + 1))]
        ),
    )
    assert patterns.longformer(n, w, 2) == from_one(
        n, lambda k: every if k <= 2 else [1, 2, *range(k - w, k + w + 1)]
    )
    assert patterns.ring(n) == from_one(n, lambda k: [k, k - 1 or n])
    assert patterns.causal(n) == from_one(n, lambda k: range(k + 1))
    assert patterns.full(n) == from_one(n, lambda k: every)


@pytest.mark.parametrize(
    ("cycle", "connections", "steps"),
    [
        (patterns.strided(16, 4), [74, 64], 3),
        (patterns.strided(256, 16), [4280, 4096], 3),
        (patterns.fixed(16, 4), [64, 76], 2),
        (patterns.fixed(256, 16), [4096, 4336], 2),
        ([patterns.star(16, 1)], [76], 2),
        ([patterns.longformer(16, 1, 1)], [74], 2),
        ([patterns.window(16, 1)], [46], 15),
        ([patterns.ring(16)], [32], 15),
    ],
)
def test_connections_and_steps(cycle, connections, steps):
    found = analyse(*cycle)
    assert [mask.matrix.sum() for mask in cycle] == connections
    assert found.steps == steps
    assert found.hamiltonian_path == tuple(range(len(cycle[0])))
    assert found.theorems["sparse-universality"] is True


def test_step_counts_follow_their_formulas():
    for n, w in SIZES:
        assert analyse(patterns.window(n, w)).steps == ceil((n - 1) / w)
        assert analyse(patterns.star(n, w)).steps == (1 if 2 * w + 1 >= n - 1 else 2)
        assert analyse(patterns.longformer(n, w, 1)).steps <= 2
        if w >= 2:
            assert analyse(*patterns.strided(n, w)).steps == (2 if w == 2 else 3)
            blocks, summaries = patterns.fixed(n, w)
            assert analyse(blocks, summaries).steps == (None if n % w else 2)
            assert analyse(summaries, blocks).steps == (None if n % w else 3)
            assert analyse(blocks, [{*row, n - 1} for row in summaries]).steps == 2


def test_a_bare_star_has_no_path_and_causal_never_mixes():
    assert analyse(patterns.star(3, 0)).hamiltonian_path in [(0, 2, 1), (1, 2, 0)]
    for n in (4, 5, 300):
        hub = analyse(patterns.star(n, 0))
        assert (hub.path_search, hub.steps, hub.star_center) == ("none", 2, n - 1)
        assert [name for name, holds in hub.theorems.items() if holds] == ["bigbird"]
        causal = analyse(patterns.causal(n))
        assert (causal.path_search, causal.steps) == ("found", None)
        assert causal.obstacles["steps"].tokens == (0,)


def test_bigbird_adds_r_blocks_to_longformer():
    blocks = patterns.bigbird(20, w=1, g=2, r=3, seed=5).matrix
    base = patterns.longformer(20, 1, 2).matrix
    assert (blocks >= base).all()
    assert (blocks & ~base).sum(axis=1).tolist() == [0, 0] + [3] * 18
    tokens = patterns.bigbird(78, w=1, g=2, r=3, block=4, seed=5).matrix
    assert (tokens == np.kron(blocks, np.ones((4, 4), bool))[:78, :78]).all()
    assert patterns.bigbird(20, seed=5) != patterns.bigbird(20, seed=6)


def test_a_mask_is_a_pattern_for_a_layer():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.attend(
        "sum", query=0, key=x, add={x: 2 * x}, scoring="average-hardmax", pattern=patterns.ring(3)
    )
    assert xf.run(net, [[1], [10], [100]]).output["x"][:] == [102, 21, 210]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: patterns.window(0), "from 1 to 16,384 tokens"),
        (lambda: patterns.full(10**9), "from 1 to 16,384 tokens"),
        (lambda: patterns.ring(2.0), "n is an integer"),
        (lambda: patterns.strided(4, 0), "w is an integer from 1"),
        (lambda: patterns.bigbird(4, r=-1), "r is an integer from 0"),
        (lambda: Mask(np.eye(2)), "bools"),
        (lambda: Mask([[0], [2]]), "2 is not a row"),
        (lambda: analyse("causal"), "has a length"),
        (lambda: analyse(patterns.ring(2), patterns.ring(3)), "one length"),
        (lambda: analyse(), "one or more"),
        (lambda: analyse(patterns.ring(2), max_branches=0), "positive"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(xf.InputError, match=message):
        call()
