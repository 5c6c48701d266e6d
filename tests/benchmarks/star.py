"""One head on a star, whose edges grow as its rows do."""

import tracemalloc
from fractions import Fraction

import exactformer as xf
from tests.benchmarks.measure import timed, within


def cost(n, runs):
    """The time and the peak memory of building the network and running it on n rows."""
    rows = [[Fraction(i * 7919 % n, n), 1] for i in range(n)]

    def work():
        net = xf.Network()
        (x,) = net.coords(x=2)
        star = [range(n), *([0, i] for i in range(1, n))]
        net.attend("star", query=x, key=x, add={x: x}, scoring="average-hardmax", pattern=star)
        return xf.run(net, rows).output.rows[-1]

    seconds, _ = timed(lambda: [work() for _ in range(runs)], 5)
    tracemalloc.start()
    work()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return seconds / runs, peak


def rows(n=1000):
    # Equally long timings: the best of some short ones would be one that no full collection hit.
    (short, small), (long, large) = cost(n, 10), cost(10 * n, 1)
    work, baseline = f"Star attention, n={10 * n:,}", f"n={n:,}"
    yield within(f"{work}: time", baseline, long, short, 12)
    yield within(f"{work}: peak heap", baseline, large, small, 12, lambda x: f"{x / 1e6:.1f} MB")
