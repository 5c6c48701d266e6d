"""The contextual mapping that `exactformer approximate` builds a whole network around."""

from fractions import Fraction
from math import ceil, log2

import exactformer as xf
from exactformer.proofs.dense_universality.positional import spaced_mapping


def mapping(n: int, d: int, delta: Fraction) -> xf.Network:
    """With positions, so the target need not be equivariant. They are 2(j − 1), as repaired."""
    return spaced_mapping(n, d, delta)


def size(n: int, d: int, delta: Fraction) -> dict[str, int]:
    """l_n < 4nδD and y_n ≤ D^n·l_n. The last head multiplies that by at most 1 + 2nD^(n+1)/δ."""
    shifts = n * delta.denominator**d
    bits = ceil(log2(8 * n * n) + ((2 * n + 2) * d + 1) * log2(delta.denominator))
    return {"rows": n, "width": d, "layers": shifts + 1, "heads": 2 * shifts + 1, "bits": bits}
