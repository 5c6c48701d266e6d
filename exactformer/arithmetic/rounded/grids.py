"""Where float64s lie among a format's numbers. Overflow, ∞ and NaN are left to the caller."""

from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.rounded.formats import Format

CARRIER_BITS = 53
EXPONENT_FIELD = np.int64(0x7FF << 52)
_LEAST_NORMAL_EXPONENT = -1022


def nearest(format: Format, x: Array) -> Array:
    """`Format.round` on an array."""
    if (dropped := _dropped_bits(format)) >= 2:
        # Veltkamp's split. x · 2^dropped is an even number of float64's units wherever x is a
        # midpoint, so float64's rule for ties passes on to the bits that are kept.
        spread = x * (2.0**dropped + 1)
        spread -= spread - x
        return spread
    unit = _unit(format, x)
    scaled: Array = x / unit  # Exact, as the unit is a power of 2.
    np.rint(scaled, out=scaled)
    scaled *= unit
    return scaled


def is_midpoint(format: Format, x: Array) -> Mask:
    if dropped := _dropped_bits(format):
        midway: Mask = x.view(np.int64) & ((1 << dropped) - 1) == 1 << (dropped - 1)
    else:
        scaled = x / _unit(format, x)
        scaled -= np.rint(scaled)
        midway = np.abs(scaled, out=scaled) == 0.5
    return midway


def nudged(x: Array, towards: Array, where: Mask) -> Array:
    """The next float64 in the direction of the sign of `towards`. There, x must not be zero."""
    bits = x.view(np.int64)
    step = bits ^ towards.view(np.int64)
    step >>= 63  # −1 if the signs differ, so that |x| must shrink; else 0.
    step |= 1
    step *= where
    step += bits
    moved: Array = step.view(np.float64)
    return moved


def _dropped_bits(format: Format) -> int:
    """How many low bits of every float64 the format lacks; 0 if that varies with the exponent."""
    return CARRIER_BITS - format.bits_near_one if format.quantum is None else 0


def _unit(format: Format, x: Array) -> Any:
    """The spacing of the format's numbers around x."""
    finest = 2.0 ** (_LEAST_NORMAL_EXPONENT if format.quantum is None else format.quantum)
    if format.precision is None:
        return finest
    unit = (x.view(np.int64) & EXPONENT_FIELD).view(np.float64)
    unit *= 2.0 ** (1 - format.precision)
    return np.maximum(unit, finest, out=unit)
