"""exp on arrays of float64, with a proven bound on its error. NumPy's own states none."""

from functools import cache
from math import factorial

import numpy as np
from flint import arb

from exactformer.arithmetic.base import Array
from exactformer.reals.machine import working_precision

LIMIT = 256
"""The largest magnitude of an argument."""
STEPS = 64
RELATIVE_ERROR = 2.0**-48
"""With u = 2^−53: 2u for each table, 2u for the two products, under 14u for the coefficients and
Horner's rule, and under u for the terms left out, which are about 128^−7 / 7!. So under 32u."""

_TAYLOR = [1 / factorial(k) for k in range(6, -1, -1)]


def exp(x: Array) -> Array:
    """e^x = e^i · e^(j/64) · e^r, for integers i and 0 ≤ j < 64, and |r| ≤ 1/128."""
    nearest = np.rint(x * STEPS)
    rest = x - nearest / STEPS  # Exact: it is a multiple of x's last place, and no larger than x.
    series = np.full(x.shape, _TAYLOR[0])
    for coefficient in _TAYLOR[1:]:
        series *= rest
        series += coefficient
    steps = nearest.astype(np.intp) + LIMIT * STEPS
    wholes, parts = _tables()
    result: Array = series * wholes[steps // STEPS] * parts[steps & (STEPS - 1)]
    return result


@cache
def _tables() -> tuple[Array, Array]:
    with working_precision(128):
        wholes = [float(arb(i).exp()) for i in range(-LIMIT, LIMIT + 1)]
        parts = [float((arb(j) / STEPS).exp()) for j in range(STEPS)]
    return np.array(wholes), np.array(parts)
