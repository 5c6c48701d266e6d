"""The data that a user's functions hold, in objects and tables, less what they write themselves."""

import ast
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from types import FunctionType
from typing import Any

from exactformer.claims.slips.reach import CONTAINERS, Reach, is_users_class
from exactformer.errors import brief
from exactformer.model.model import Model
from exactformer.reals.real import Real
from exactformer.sources import definitions
from exactformer.symbolic.digest import digest
from exactformer.values import ATOMS

_MUTATORS = re.compile(
    r"add|append\w*|clear|discard|extend\w*|fill|insert|move_to_end|pop\w*|remove|setdefault|update"
)
_MAX_DEPTH = 32
_STARTED = {clock: clock() - 60 for clock in (time.time, time.monotonic, time.perf_counter)}


def data_held_by(functions: Iterable[Any]) -> list[tuple[str, Any]]:
    roots = [("an argument", each) for each in functions]
    whole = Reach(roots)
    written = {name for function in whole.functions for name in _written_by(function)}
    reach = Reach(roots, written | _cached(whole))
    found = [(variable.name, variable.get()) for variable in reach.variables]
    found += reach.arguments
    shown: dict[int, Any] = {}
    return [(name, _data(value, shown)) for name, value in found]


def _cached(reach: Reach) -> set[str]:
    kinds = {kind for _, x in reach.objects for kind in type(x).__mro__ if is_users_class(kind)}
    return {
        f".{name}" for k in kinds for name, x in vars(k).items() if isinstance(x, cached_property)
    }


def _written_by(function: FunctionType) -> Iterator[str]:
    """The names and attributes that it assigns, or whose contents it changes: caches and logs."""
    nodes = [node for each in definitions(function.__code__) for node in ast.walk(each)]
    targets: list[ast.expr] = []
    for node in nodes:
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names
        elif isinstance(node, ast.Subscript | ast.Attribute) and not isinstance(node.ctx, ast.Load):
            targets += [] if function.__name__.endswith("init__") else [node]
        elif isinstance(node, ast.Attribute) and _MUTATORS.fullmatch(node.attr):
            targets.append(node.value)
    changed = set(map(_name_of, targets))
    code = function.__code__
    own = {*code.co_varnames[code.co_argcount + code.co_kwonlyargcount :], *code.co_cellvars}
    yield from changed - own
    for node in nodes:  # It may go by another name, as in `cache = self.cache`.
        if isinstance(node, ast.Assign) and changed.intersection(map(_name_of, node.targets)):
            yield _name_of(node.value) if isinstance(node.targets[0], ast.Name) else ""


def _name_of(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return f".{node.attr}" if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _data(value: Any, shown: dict[int, Any], depth: int = _MAX_DEPTH) -> Any:
    """The attributes of a user's object are left out here, as each is a variable of its own."""
    kind = type(value)
    if kind is float and any(start < value <= clock() for clock, start in _STARTED.items()):
        return "a reading of the clock"
    if kind in ATOMS or isinstance(value, int | str | Fraction | Real | Decimal | Enum):
        return value
    if not depth or (id(value) in shown and not isinstance(value, tuple)):
        return None
    shown[id(value)] = value  # It is kept, so that no other comes to have its id.
    if isinstance(value, Model):
        return digest([value])
    if isinstance(value, FunctionType):  # One that SymPy made has its numbers in its code.
        numbers = [x for x in value.__code__.co_consts if type(x) in (int, float)]
        return value.__qualname__, [] if Path(value.__code__.co_filename).exists() else numbers
    if isinstance(value, Mapping | Set):
        parts = value.items() if isinstance(value, Mapping) else value
        return [_data(x, shown, depth - 1) for x in sorted(parts, key=_first_words)]
    if isinstance(value, CONTAINERS):
        return [_data(part, shown, depth - 1) for part in value]
    for method in ("state_dict", "to_dict", "tolist"):  # Of PyTorch, pandas and NumPy.
        if hasattr(kind, method) and not is_users_class(
            next(x for x in kind.__mro__ if method in vars(x))
        ):
            whole = value.to_dense() if hasattr(kind, "to_dense") else value
            return _data(getattr(whole, method)(), shown, depth - 1)
    return str(value) if hasattr(kind, "free_symbols") else kind.__qualname__


def _first_words(part: Any) -> str:
    """The order of a set, and of a dict that is made from one, differs between processes."""
    return brief([x for x in part if type(x) in ATOMS] if type(part) is tuple else part, 200)
