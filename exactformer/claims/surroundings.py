"""The constants that a user's functions read from outside themselves.

The same script can bind them differently: from its arguments, in a loop, or under its main guard.
"""

import dis
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from types import CodeType, FunctionType, NoneType
from typing import Any

from exactformer.arithmetic.real import Real
from exactformer.sources import is_users


def constants_read_by(*functions: Callable[..., Any] | None) -> list[tuple[str, Any]]:
    """Also those of the functions that they name. What may be a cache or a counter is left out."""
    read: list[tuple[str, Any]] = [("an argument", each) for each in functions if each]
    visited: set[FunctionType] = set()
    assigned: set[str] = set()
    for name, value in read:  # It grows on the way.
        if isinstance(value, partial):
            read += [(name, x) for x in (value.func, *value.args, *value.keywords.values())]
        elif isinstance(value, FunctionType) and value not in visited:
            visited.add(value)
            if is_users(value.__code__.co_filename):
                read += _surroundings(value)
                assigned.update(_names(value.__code__, "STORE_GLOBAL"))
                assigned.update({*_names(value.__code__, "STORE_DEREF")} & {*_cells(value)})
    return [(name, x) for name, x in read if name not in assigned and _is_constant(x)]


def _surroundings(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name in _names(function.__code__, "LOAD_GLOBAL"):
        if name in function.__globals__ and not name.startswith("__"):
            yield name, function.__globals__[name]
    yield from _cells(function).items()
    for default in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
        yield "a default", default


def _cells(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It was never assigned.
            found[name] = cell.cell_contents
    return found


def _names(code: CodeType, operation: str) -> list[str]:
    """Sorted, since the order of instructions is not the same in every version of Python."""
    names = {each.argval for each in dis.get_instructions(code) if each.opname == operation}
    inner = (_names(each, operation) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(names.union(*inner))


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_constant, value))
    return isinstance(value, int | float | str | range | Fraction | Real | NoneType)
