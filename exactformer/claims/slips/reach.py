"""All that a user's functions can reach: by closures, globals, defaults and attributes."""

import dis
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from inspect import getattr_static
from queue import Queue
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

from exactformer.sources import is_users_code, is_users_module
from exactformer.values import ATOMS

CONTAINERS = (list, tuple, deque, set, frozenset, dict)
_NOT_CALLED_LATER = ("__init__", "__post_init__", "__new__", "__repr__", "__str__")
_ABSENT = object()


@dataclass(frozen=True)
class Variable:
    """A global, a cell of a closure, or an attribute."""

    name: str
    owner: Any
    key: str

    def get(self) -> Any:
        with suppress(AttributeError, KeyError, ValueError):
            owner, key = self.owner, self.key
            return owner[key] if type(owner) is dict else getattr(owner, key)
        return _ABSENT

    def set(self, value: Any) -> None:
        if type(self.owner) is dict:
            self.owner[self.key] = value
        else:
            base = type if isinstance(self.owner, type) else object
            base.__setattr__(self.owner, self.key, value)


class Reach:
    """A library's code is not followed, nor an attribute that none of the functions names."""

    def __init__(
        self,
        roots: Iterable[tuple[str, Any]],
        ignored: Collection[str] = (),
        attributes: Iterable[str] = (),
    ) -> None:
        """An `ignored` attribute starts with a dot. `attributes` are named by other functions."""
        self.functions: list[FunctionType] = []
        self.variables: list[Variable] = []
        self.arguments: list[tuple[str, Any]] = []
        """What is held by no variable: a default, a bound argument, or what a class provides."""
        self.objects: list[tuple[str, Any]] = []
        """Each with the name through which it was first reached."""
        self._ignored, self._seen = ignored, set[int]()
        self._owners: list[Any] = []
        self._reads_any = False
        self.attributes = dict.fromkeys(attributes)
        self._pending = deque(roots)
        while self._pending:
            name, value = self._pending.popleft()
            if type(value) not in ATOMS and id(value) not in self._seen:
                self._seen.add(id(value))
                self.objects.append((name, value))
                self._enter(name, value)

    def _enter(self, name: str, value: Any) -> None:
        if not isinstance(value, CONTAINERS):
            self._hold([(name, part) for part in _wrapped(value)])
        elif not ATOMS.issuperset(map(type, parts := contents(value))):
            self._pending += ((name, part) for part in parts)
        if isinstance(value, FunctionType) and is_users_code(value.__code__):
            self._enter_function(value)
        if _has_users_attributes(value):
            self._owners.append(value)
            if self._reads_any and not callable(value) and not isinstance(value, ModuleType):
                self.attributes |= dict.fromkeys(getattr(value, "__dict__", ()))
            self._read_attributes([value], self.attributes)
            self._pending += _special_methods(value)

    def _enter_function(self, function: FunctionType) -> None:
        self.functions.append(function)
        code = function.__code__
        for name in names_in(code, "LOAD_GLOBAL", "STORE_GLOBAL"):
            self._read(Variable(name, function.__globals__, name))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self._read(Variable(name, cell, "cell_contents"))
        positional = code.co_varnames[: code.co_argcount]
        defaults = zip(reversed(positional), reversed(function.__defaults__ or ()), strict=False)
        named = [*defaults, *(function.__kwdefaults__ or {}).items()]
        self._hold([each for each in named if each[0] not in self._ignored])
        used = names_in(code, "LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR")
        self._reads_any |= not {"getattr", "vars"}.isdisjoint(code.co_names)
        new = dict.fromkeys(name for name in used if name not in self.attributes)
        self.attributes |= new
        self._read_attributes(self._owners, new)

    def _read_attributes(self, owners: Iterable[Any], names: Collection[str]) -> None:
        for owner in owners:
            for name in names:
                if name in getattr(owner, "__dict__", ()):
                    holder = owner if isinstance(owner, type) else vars(owner)
                    self._read(Variable(name, holder, name), is_attribute=True)
                    continue
                inherited = getattr_static(owner, name, None)
                if isinstance(inherited, MemberDescriptorType) and not name.startswith("__"):
                    self._read(Variable(name, owner, name), is_attribute=True)  # A slot.
                elif f".{name}" not in self._ignored and inherited is not None:
                    self._hold([(name, inherited)])

    def _hold(self, named: list[tuple[str, Any]]) -> None:
        self.arguments += named
        self._pending += named

    def _read(self, variable: Variable, *, is_attribute: bool = False) -> None:
        name = f".{variable.name}" if is_attribute else variable.name
        named = name not in self._ignored and not variable.name.startswith("__")
        if named and (value := variable.get()) is not _ABSENT:
            self.variables.append(variable)
            self._pending.append((variable.name, value))


def contents(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _wrapped(value: Any) -> list[Any]:
    """What a callable passes its work on to."""
    if isinstance(value, partial):
        return [value.func, *value.args, *value.keywords.values()]
    if isinstance(value, MethodType):  # A library's object may hold a function of the user's.
        held = getattr(value.__self__, "__dict__", {}).values()
        return [value.__func__, value.__self__, *filter(callable, held)]
    if isinstance(value, BuiltinMethodType | MethodWrapperType):
        return [value.__self__]
    if isinstance(value, Queue):
        return [value.queue]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if isinstance(value, classmethod | staticmethod):
        return [value.__func__]
    return [getattr_static(value, "__wrapped__", None)] if callable(value) else []


def _has_users_attributes(value: Any) -> bool:
    if isinstance(value, FunctionType):
        return is_users_code(value.__code__)
    if isinstance(value, ModuleType):
        return is_users_module(value)
    kind = value if isinstance(value, type) else type(value)
    return isinstance(value, Namespace | SimpleNamespace) or is_users_class(kind)


def is_users_class(kind: type) -> bool:
    return kind.__module__ != "builtins" and is_users_module(sys.modules.get(kind.__module__))


def _special_methods(value: Any) -> Iterator[tuple[str, Any]]:
    """These are called without being named. An instance has been made already."""
    is_class = isinstance(value, type)
    for kind in filter(is_users_class, (value if is_class else type(value)).__mro__):
        for name, method in vars(kind).items():
            called = is_class or name not in _NOT_CALLED_LATER
            if (
                called
                and (name.startswith("__") or name == "forward")
                and isinstance(method, FunctionType)
            ):
                yield name, method


@lru_cache(maxsize=1024)
def names_in(code: CodeType, *operations: str) -> list[str]:
    """Sorted, since the order of instructions is not the same in every version of Python."""
    names = {each.argval for each in dis.get_instructions(code) if each.opname in operations}
    inner = (names_in(each, *operations) for each in code.co_consts if isinstance(each, CodeType))
    return sorted(names.union(*inner))
