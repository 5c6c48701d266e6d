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
    """Two inputs differ in a token t ≥ T/m + n. Its weight is about 2^(−bT(T − t)), or more."""
    grid = Grid(d, n, n * delta.denominator)
    bits = grid.b * grid.T * (grid.T - grid.T // grid.m - n) + 2 * grid.T.bit_length() + 4
    return {"rows": n, "width": d, "layers": 1, "heads": 1, "bits": bits, "wide": True}
