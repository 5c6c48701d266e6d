"""The arithmetics by name."""

from collections.abc import Callable

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.estimates import MpmathFloats, NumpyFloats
from exactformer.arithmetic.rigorous import EXACT, Balls
from exactformer.errors import InputError, brief, unknown

MAX_WIDTH = 1 << 20

_NAMED = {x.name: x for x in (EXACT, NumpyFloats("float64"), NumpyFloats("float32"))}
_FAMILIES: dict[str, tuple[int, Callable[[int], Arithmetic]]] = {
    "ball": (2, Balls),
    "mpmath": (2, MpmathFloats),
}


def arithmetic_named(name: str) -> Arithmetic:
    if name in _NAMED:
        return _NAMED[name]
    family, _, width = str(name).partition(":")
    if family not in _FAMILIES:
        raise unknown("arithmetic", name, [*_NAMED, *(f"{f}:BITS" for f in _FAMILIES)])
    least, make = _FAMILIES[family]
    if not (width.isdecimal() and len(width) < 10 and least <= int(width) <= MAX_WIDTH):
        raise InputError(
            f"arithmetic {brief(name)}: write {family}:BITS, with {least} to {MAX_WIDTH} bits"
        )
    return make(int(width))
