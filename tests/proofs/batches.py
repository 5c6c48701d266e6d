"""The final ids of many inputs at once, and the figures that tables of them give."""

from fractions import Fraction
from itertools import pairwise, product

from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.engine.run import Run


def size(d, n, m):
    return {"n": n, "d": d, "delta": Fraction(1, m)}


def column(text):
    """Rows of width 1, from numbers such as "0 1/2"."""
    return [[Fraction(x)] for x in text.split()]


def grid_points(d, n, m):
    return [*product(product([Fraction(k, m) for k in range(m)], repeat=d), repeat=n)]


def runs(net, inputs, arithmetic="exact"):
    model = net.build()
    batch = embed(model, [as_input(model, each) for each in inputs])
    trace = forward(model, batch, arithmetic_named(arithmetic))
    return [Run(trace, i) for i in range(len(inputs))]


def final_ids(net, inputs, arithmetic="exact"):
    """Those of every row of every input, in one list."""
    return [id for run in runs(net, inputs, arithmetic) for id in run.output["id"]]


def smallest_gap(ids):
    return min(high - low for low, high in pairwise(sorted(ids)))


def bits(ids, m):
    return int(m * max(abs(id.fraction()) for id in ids)).bit_length()
