"""The constants that a user's functions read from outside themselves.

The same script can bind them differently: from a data file or its arguments, in a loop, or under
its main guard.
"""

import dis
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import partial
from types import CodeType, FunctionType, MethodType, NoneType, SimpleNamespace
from typing import Any

import numpy as np

from exactformer.claims.slips.reach import names_in
from exactformer.reals.real import Real
from exactformer.sources import is_users

_NAMESPACES = (Namespace, SimpleNamespace)
_MUTABLE = (list, dict, set, np.ndarray, *_NAMESPACES)
_MUTATORS = {"add", "append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
_MAX_DEPTH = 32


def constants_read_by(*functions: Callable[..., Any] | None) -> list[tuple[str, Any]]:
    """Also those of the functions that they name. What may be a cache or a counter is left out."""
    read: list[tuple[str, Any]] = [("an argument", each) for each in functions if each]
    visited: set[FunctionType] = set()
    assigned: set[str] = set()
    for name, value in read:  # It grows on the way.
        if isinstance(value, partial):
            read += [(name, x) for x in (value.func, *value.args, *value.keywords.values())]
        elif isinstance(value, MethodType):  # Such as that of `Against`, which holds a function.
            held = getattr(value.__self__, "__dict__", {}).values()
            read += [(name, x) for x in (value.__func__, *held) if isinstance(x, FunctionType)]
        elif isinstance(value, FunctionType) and value not in visited:
            visited.add(value)
            if is_users(value.__code__.co_filename):
                read += (around := list(_surroundings(value)))
                if _may_mutate(value.__code__):
                    assigned.update(name for name, x in around if isinstance(x, _MUTABLE))
                assigned.update(names_in(value.__code__, "STORE_GLOBAL"))
                assigned.update({*names_in(value.__code__, "STORE_DEREF")} & {*_cells(value)})
    kept = [(name, vars(x) if isinstance(x, _NAMESPACES) else x) for name, x in read]
    return [(name, x) for name, x in kept if name not in assigned and _is_data(x)]


def _surroundings(function: FunctionType) -> Iterator[tuple[str, Any]]:
    for name in names_in(function.__code__, "LOAD_GLOBAL"):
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


def _may_mutate(code: CodeType) -> bool:
    operations = {each.opname for each in dis.get_instructions(code)}
    stores = operations & {"STORE_SUBSCR", "STORE_ATTR"} or _MUTATORS.intersection(code.co_names)
    return bool(stores) or any(_may_mutate(x) for x in code.co_consts if isinstance(x, CodeType))


def _is_data(value: Any, depth: int = _MAX_DEPTH) -> bool:
    if isinstance(value, dict):
        value = list(value.items())
    if isinstance(value, tuple | list | set | frozenset):  # It may hold itself.
        return depth > 0 and all(_is_data(part, depth - 1) for part in value)
    if isinstance(value, np.ndarray | np.generic):
        return not value.dtype.hasobject
    return isinstance(value, int | float | str | range | Fraction | Real | NoneType)
