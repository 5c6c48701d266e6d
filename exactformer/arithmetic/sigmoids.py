"""erf and tanh on arrays of float64, with a proven bound on their error. NumPy states none."""

from functools import cache

import numpy as np
from flint import arb, arb_series

from exactformer.arithmetic.base import Array
from exactformer.reals.machine import working_precision

STEPS = 128
DEGREE = 5
LIMITS = {"erf": 6, "tanh": 20}
"""Past these, each is within 2^−55 of ±1."""
ABSOLUTE_ERROR = 2.0**-49
"""With u = 2^−53 and r ≤ 2^−8: the sixth derivatives are below 72, so Taylor's remainder is below
72·r^6/720 < 4u. Rounding the coefficients, and Horner's rule, add under 3u. So under 16u."""


def evaluate(function: str, x: Array) -> Array:
    """By the Taylor polynomial at the nearest multiple of 1/STEPS. NaN gives NaN."""
    limit = LIMITS[function] * STEPS
    rest = np.clip(x * STEPS, -limit, limit)
    nearest = np.rint(rest)
    rest -= nearest  # Exact, as the two are so near.
    places = nearest.astype(np.intp)
    places += limit
    highest, *others = _coefficients(function)
    total: Array = highest.take(places, mode="clip")
    for column in others:
        total *= rest
        total += column.take(places, mode="clip")
    return total


@cache
def _coefficients(function: str) -> Array:
    """Of the powers of STEPS · (x − centre), the highest first."""
    rows, limit = [], LIMITS[function] * STEPS
    with working_precision(128):
        for centre in range(limit + 1):
            x = arb_series([arb(centre) / STEPS, arb(1) / STEPS], prec=DEGREE + 1)
            series = x.erf() if function == "erf" else 1 - 2 / ((2 * x).exp() + 1)
            rows.append([float(series[k]) for k in range(DEGREE, -1, -1)])
    right = np.array(rows)
    left = right[:0:-1] * -((-1.0) ** np.arange(DEGREE, -1, -1))  # Both functions are odd.
    return np.ascontiguousarray(np.concatenate([left, right]).T)
