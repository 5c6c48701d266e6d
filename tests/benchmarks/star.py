"""One head on a star, whose edges grow as its rows do."""

from fractions import Fraction

import exactformer as xf
from tests.benchmarks.measure import growth


def all_rows(n):
    rows = [[Fraction(i * 7919 % n, n), 1] for i in range(n)]

    def work():
        net = xf.Network()
        (x,) = net.coords(x=2)
        star = [range(n), *([0, i] for i in range(1, n))]
        net.attend("star", query=x, key=x, add={x: x}, scoring="average-hardmax", pattern=star)
        return list(xf.run(net, rows).output.rows)

    return work


def rows(n=1000):
    return growth("Star attention", n, all_rows(n), all_rows(10 * n))
