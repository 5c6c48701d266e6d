"""Users' values in their plainest form, so that equal values behave alike."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

ATOMS = frozenset({int, str, bool, float, bytes, range, type(None)})


class WideInteger(int):
    """Stands for a NumPy integer, and behaves as one, but never wraps round."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(np.int64(int(self)), name)

    __hash__ = int.__hash__


def _staying_wide(name: str) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        result = getattr(int, name)(*map(plain, operands))
        # NumPy's users write ~(a < b), which is never false of Python's bools.
        return {int: WideInteger, bool: np.bool_}.get(type(result), lambda x: x)(result)

    return method


_BINARY = "add sub mul floordiv mod pow lshift rshift and or xor"
for _name in f"{_BINARY} r{_BINARY.replace(' ', ' r')} neg abs eq ne lt le gt ge".split():
    setattr(WideInteger, f"__{_name}__", _staying_wide(f"__{_name}__"))


def plain(value: Any) -> Any:
    """With integers of any size in place of NumPy's."""
    if isinstance(value, np.integer):
        return WideInteger(value)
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
    if hasattr(kind, "is_leaf"):  # PyTorch's tensor.
        return value.clone()
    return leaf(value.copy() if isinstance(value, np.ndarray) else value)


def unpacked(value: Any) -> Any:
    """An array, a tensor or one of their entries, as Python's lists and numbers."""
    return value.tolist() if hasattr(type(value), "tolist") else value
