"""The contextual mapping that `exactformer approximate` builds a whole network around."""

from fractions import Fraction
from math import ceil, log2
from typing import Any

import exactformer as xf
from exactformer import patterns
from exactformer.proofs.sparse_universality.construction import (
    Cycle,
    Grid,
    contextual_mapping,
    new_network,
    plan_for,
)


def mapping(n: int, d: int, delta: Fraction, pattern: Any = None) -> xf.Network:
    grid = Grid(n, d, delta)
    plan = plan_for(grid, _cycle(n, pattern))
    net, x = new_network(grid, plan)
    contextual_mapping(net, x, grid, plan)
    return net


def size(n: int, d: int, delta: Fraction, pattern: Any = None) -> dict[str, int]:
    """An id is below M^s·(y_n + δ) ≤ M^s·nD^n, where M = 2snD^n/δ."""
    cycle, m = _cycle(n, pattern), delta.denominator
    s = plan_for(Grid(n, 1, Fraction(1, 2)), cycle).steps  # It depends on the patterns alone.
    shifts = (n - 1) * m**d
    bits = ceil(s * log2(2 * s) + (s + 1) * (log2(n) + (n * d + 1) * log2(m)))
    layers, heads = len(cycle) * shifts + s, 2 * shifts + s
    return {"rows": n, "width": d, "layers": layers, "heads": heads, "bits": bits}


def _cycle(n: int, pattern: Any) -> Cycle:
    """One pattern, or a cycle of masks. The default is the sparsest that will do."""
    if pattern is None:
        return [patterns.ring(n)]
    if isinstance(pattern, tuple | list) and all(isinstance(x, patterns.Mask) for x in pattern):
        return pattern
    return [patterns.Mask(pattern)]
