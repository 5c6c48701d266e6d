"""The label of the last row, after one head that reads all rows."""

from fractions import Fraction

import exactformer as xf
from tests.benchmarks.measure import growth


def label(scoring, n):
    rows = [[Fraction(i * 7919 % n, n), Fraction(i, n)] for i in range(n)]

    def work():
        net = xf.Network()
        x, y = net.coords(x=1, y=1)
        net.attend("head", query=[x, y], key=[y, x], add={x: y}, scoring=scoring)
        net.readout({"x": x, "y": y / 7 - 1})
        assert xf.run(net, rows).label == "x"

    return work


def rows(hardmax=1000, softmax=160):
    for scoring, n in ("average-hardmax", hardmax), ("softmax", softmax):
        work = f"The last row's label, {scoring}"
        yield from growth(work, n, label(scoring, n), label(scoring, 10 * n))
