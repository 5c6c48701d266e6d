"""Users' values in their plainest form, so that equal values behave alike."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

ATOMS = frozenset({int, str, bool, float, bytes, range, type(None)})


def plain(value: Any) -> Any:
    """NumPy's integers wrap round, and its bools add up to True. Python's own do neither."""
    if isinstance(value, np.integer | np.bool_ | np.str_):
        return value.item()
    if type(value) is Fraction and {type(value.numerator), type(value.denominator)} != {int}:
        return Fraction(int(value.numerator), int(value.denominator))
    return value


def copied(value: Any, leaf: Callable[[Any], Any] = plain) -> Any:
    """A copy of nested lists, tuples, dicts, sets and arrays, with `leaf` applied to the rest."""
    kind = type(value)
    if kind in ATOMS:
        return value
    if kind is dict:
        return {copied(name, leaf): copied(part, leaf) for name, part in value.items()}
    if kind in (list, tuple, set, frozenset):
        return kind([copied(part, leaf) for part in value])
    return leaf(value.copy() if isinstance(value, np.ndarray) else value)


def unpacked(value: Any) -> Any:
    """An array, a tensor or one of their entries, as Python's lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value
