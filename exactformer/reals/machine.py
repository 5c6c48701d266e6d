"""What is shared with the rest of the process: FLINT's precision, and the processor's floats."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from flint import ctx

from exactformer.errors import InputError

_PRECISION = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """FLINT has one precision for all threads, so they take turns."""
    with _PRECISION, ctx.workprec(bits):
        yield


def floats_are_ieee() -> bool:
    """Whether this thread rounds to nearest and keeps subnormals. Any library can change that."""
    least, last_place = sys.float_info.min, sys.float_info.epsilon
    to_nearest = 1 + last_place / 4 == 1 and 1 + last_place * 0.75 == 1 + last_place
    return to_nearest and least / 4 * 4 == least


def require_unflushed(floats: Any) -> None:
    """A processor that flushes subnormals would read them as 0."""
    if not floats_are_ieee():
        array = np.asarray(floats)
        if (array * array.dtype.type(1)).tobytes() != array.tobytes():
            raise InputError(
                "a float is subnormal, and this process is set to flush those to 0; "
                "call torch.set_flush_denormal(False)"
            )
