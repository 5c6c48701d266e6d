"""The contextual mapping that `exactformer approximate` builds a whole network around.

Without positions the layer is permutation equivariant, and it needs tokens that all differ. Here
positions interleave the n tokens' grids into one that is n times finer, which sees to both.
"""

from fractions import Fraction

import exactformer as xf
from exactformer.proofs.one_layer_softmax.construction import Grid, contextualise


def mapping(n: int, d: int, delta: Fraction) -> xf.Network:
    grid, net = Grid(d, n, n * delta.denominator), xf.Network()
    (x,) = net.coords(x=d)
    net.name("id", x.dot(grid.v))
    net.positions([{x: [Fraction(i + 1, grid.m)] * d} for i in range(n)])
    contextualise(net, x, grid)
    return net


def size(n: int, d: int, delta: Fraction) -> dict[str, int]:
    """Scores span under bT² in base 2, so no weight is below 2^(−bT²)/n. That sets the gaps."""
    grid = Grid(d, n, n * delta.denominator)
    bits = grid.b * grid.T**2
    return {"rows": n, "width": d, "layers": 1, "heads": 1, "bits": bits, "wide": True}
