"""BigBird's contextual mapping at δ = 1/2 and d = 1: all final ids are distinct."""

from fractions import Fraction
from functools import partial
from itertools import islice, product

import exactformer as xf
from exactformer.proofs.bigbird import proof
from exactformer.proofs.bigbird.construction import Grid, compact
from tests.benchmarks.loops import attention
from tests.benchmarks.measure import faster, timed


def first_inputs(grid, count):
    return map(grid.rows, islice(product([(x,) for x in grid.levels], repeat=grid.n), count))


def weights_in_fractions(grid, count):
    """The final ids of the first inputs."""
    model, seen = compact(grid.n, grid.d, grid.delta).build(), set()
    layers = [attention(layer, xf.Real.fraction) for layer in model.layers]
    for rows in first_inputs(grid, count):
        for layer in layers:
            rows = layer(rows, range(len(rows)))
        seen.update(x + grid.N * flag for x, flag in rows[1:])
    return seen


def formulas_in_fractions(grid, count):
    star, margin, seen = grid.star(), grid.delta / 2, set()
    layers = [[(gain, a - margin), (-gain, b + margin)] for _, gain, (a, b) in grid.shifts()]
    for rows in first_inputs(grid, count):
        for heads in layers:
            ids = [x + grid.N * flag for x, flag in rows]
            updates = [0] * len(rows)
            for gain, threshold in heads:
                for i, reads in enumerate(star):
                    query = ids[i] - threshold
                    scores = [query * ids[j] for j in reads]
                    top = max(scores)
                    taken = [ids[j] for j, score in zip(reads, scores, strict=True) if score == top]
                    updates[i] += gain * (taken[0] if len(taken) == 1 else sum(taken) / len(taken))
            rows = [(x + update, flag) for (x, flag), update in zip(rows, updates, strict=True)]
        seen.update(x + grid.N * flag for x, flag in rows[1:])
    return seen


def rows(n=14, sample=64):
    ours, result = timed(lambda: xf.check(proof["contextual-mapping"], {"n": n}))
    assert (result.verdict, result.method) == ("verified", "enumeration")
    count, grid = result.inputs_checked, Grid(n, 1, Fraction(1, 2))
    work = f"BigBird, δ=1/2, d=1, n={n}: {count:,} inputs"
    for what, loop in [("the weights", weights_in_fractions), ("formulas", formulas_in_fractions)]:
        seconds, ids = timed(partial(loop, grid, sample))
        assert (len(ids), max(ids)) == (n * sample, result.values["greatest"])
        yield faster(work, f"A `Fraction` loop over {what}", ours, seconds * count / sample, 200)
        work = "The same"
