"""The data that a user's functions hold, in objects and tables, less what they write themselves."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from functools import cached_property
from types import FunctionType
from typing import Any

from exactformer.arithmetic.real import Real
from exactformer.claims.networks import digest
from exactformer.claims.reach import CONTAINERS, Reach, is_users_class
from exactformer.errors import brief
from exactformer.model.model import Model
from exactformer.sources import definitions
from exactformer.values import ATOMS, unpacked

_MUTATORS = re.compile(
    r"add|append\w*|clear|discard|extend\w*|fill|insert|move_to_end|pop\w*|remove|setdefault|update"
)
_MAX_DEPTH = 32


def data_held_by(functions: Iterable[Any]) -> list[tuple[str, Any]]:
    roots = [("an argument", each) for each in functions]
    whole = Reach(roots)
    written = {name for function in whole.functions for name in _written_by(function)}
    reach = Reach(roots, written | _cached(whole))
    found = [(variable.name, variable.get()) for variable in reach.variables]
    found += reach.arguments
    return [(name, _data(value)) for name, value in found]


def _cached(reach: Reach) -> set[str]:
    kinds = {kind for _, x in reach.objects for kind in type(x).__mro__ if is_users_class(kind)}
    return {name for k in kinds for name, x in vars(k).items() if isinstance(x, cached_property)}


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
    yield from changed
    for node in nodes:  # It may go by another name, as in `cache = self.cache`.
        if isinstance(node, ast.Assign) and changed.intersection(map(_name_of, node.targets)):
            yield _name_of(node.value) if isinstance(node.targets[0], ast.Name) else ""


def _name_of(node: ast.expr) -> str:
    while isinstance(node, ast.Subscript):
        node = node.value
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")


def _data(value: Any, depth: int = _MAX_DEPTH) -> Any:
    """The attributes of a user's object are left out here, as each is a variable of its own."""
    if type(value) in ATOMS or isinstance(value, int | str | Fraction | Real | Decimal | Enum):
        return value
    if isinstance(value, Model):
        return digest([value])
    if (
        not depth
        or isinstance(value, type)
        or (callable(value) and not hasattr(value, "state_dict"))
    ):
        return getattr(value, "__qualname__", None)
    if isinstance(value, Mapping | Set):
        parts = value.items() if isinstance(value, Mapping) else value
        return sorted((_data(part, depth - 1) for part in parts), key=lambda x: brief(x, 200))
    if isinstance(value, CONTAINERS):
        return [_data(part, depth - 1) for part in value]
    if not is_users_class(type(value)) or hasattr(value, "state_dict"):
        for method in ("state_dict", "to_dict"):  # A PyTorch module, or a table of pandas.
            if hasattr(type(value), method):
                return _data(getattr(value, method)(), depth - 1)
        if hasattr(type(value), "tolist"):
            return _data(unpacked(value), depth - 1)
    return str(value) if hasattr(type(value), "free_symbols") else type(value).__qualname__
