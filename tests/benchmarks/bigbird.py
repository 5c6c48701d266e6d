"""BigBird's contextual mapping at δ = 1/2 and d = 1: all final ids are distinct."""

from fractions import Fraction
from itertools import islice, product

import exactformer as xf
from exactformer.proofs.bigbird import proof
from exactformer.proofs.bigbird.construction import Grid
from tests.benchmarks.measure import faster, timed


def in_fractions(grid, count):
    """The final ids of the first inputs. Zero weights are left out, as they are in the engine."""
    star, margin, seen = grid.star(), grid.delta / 2, set()
    layers = [[(gain, a - margin), (-gain, b + margin)] for _, gain, (a, b) in grid.shifts()]
    for point in islice(product([(x,) for x in grid.levels], repeat=grid.n), count):
        rows = grid.rows(point)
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
    loop, ids = timed(lambda: in_fractions(Grid(n, 1, Fraction(1, 2)), sample))
    assert (len(ids), max(ids)) == (n * sample, result.values["greatest"])
    count = result.inputs_checked
    work = f"BigBird, δ=1/2, d=1, n={n}: {count:,} inputs"
    baseline = f"A `Fraction` loop, scaled from {sample} inputs"
    yield faster(work, baseline, ours, loop * count / sample, 200)
