"""Finding Python's == and != on SymPy's symbols.

They give a bool at once, so no trace of them is left in the formula. The claim's source is
therefore read, following only which names stand for symbols.
"""

import ast
import builtins
import os
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from functools import partial
from inspect import getclosurevars, unwrap
from types import FunctionType, ModuleType
from typing import Any

from exactformer.sources import Definition, definitions, is_users_code, syntax_tree


class Kind(Enum):
    """What is known of a value that is not at hand. A tuple of kinds is a tuple of such values."""

    SYMBOLIC = "a formula in symbols, or a list of them"
    MEMBER = "one that a loop takes from such a list, to see which it is"
    UNKNOWN = "anything else"


@dataclass(frozen=True)
class _Scope:
    filename: str
    names: ChainMap[str, Any]
    globals: dict[str, Any]

    def inner(self) -> "_Scope":
        return _Scope(self.filename, self.names.new_child(), self.globals)


@dataclass(frozen=True)
class _Function:
    node: Definition
    scope: _Scope


_MAKERS = ("symbols", "Symbol", "Dummy", "IndexedBase", "Idx")
_KEEP_SYMBOLS = ("sum", "abs", "list", "tuple", "reversed", "sqrt")


def python_equalities(functions: Iterable[Callable[..., Any]]) -> list[str]:
    reader = _Reader()
    for function in functions if "sympy" in sys.modules else ():
        reader.call(function, [], {})
    return list(reader.warnings)


class _Reader:
    def __init__(self) -> None:
        self.warnings: dict[str, None] = {}
        self._done: dict[object, Any] = {}

    def call(self, callee: Any, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        if isinstance(callee, partial):
            return self.call(callee.func, [*callee.args, *arguments], callee.keywords | keywords)
        if isinstance(callee, _Function):
            return self._body(callee, arguments, keywords)
        function = unwrap(callee) if callable(callee) else None
        if isinstance(function, FunctionType) and is_users_code(function.__code__):
            scope = _Scope(function.__code__.co_filename, ChainMap(), function.__globals__)
            with suppress(ValueError):  # A cell of its closure is still empty.
                scope.names.update(getclosurevars(function).nonlocals)
            found = [_Function(node, scope) for node in definitions(function.__code__)]
            results = [self._body(each, arguments, keywords) for each in found]
            return results[0] if results else Kind.UNKNOWN
        return _library_result(callee, arguments)

    def _body(self, function: _Function, arguments: Sequence[Any], keywords: dict[str, Any]) -> Any:
        node, scope = function.node, function.scope.inner()
        positional = [each.arg for each in [*node.args.posonlyargs, *node.args.args]]
        others = [*node.args.kwonlyargs, node.args.vararg, node.args.kwarg]
        defaults = zip(positional[::-1], node.args.defaults[::-1], strict=False)
        given = {name: self.value(default, function.scope) for name, default in defaults}
        given |= dict(zip(positional, arguments, strict=False)) | keywords
        for name in [*positional, *(each.arg for each in others if each)]:
            scope.names[name] = _kind(given.get(name))
        key = node, *scope.names.maps[0].values()
        if key not in self._done:
            self._done[key] = Kind.UNKNOWN
            body = node.body if isinstance(node.body, list) else [ast.Return(node.body)]
            for statement in body:
                self.value(statement, scope)
            self._done[key] = scope.names.maps[0].get("return", Kind.UNKNOWN)
        return self._done[key]

    def value(self, node: ast.AST, scope: _Scope) -> Any:
        match node:
            case ast.Name(id=name):
                return scope.names[name] if name in scope.names else self._global(name, scope)
            case ast.Attribute(value=owner, attr=name):
                module = self.value(owner, scope)
                known = vars(module) if isinstance(module, ModuleType) else {}
                return known.get(name, Kind.UNKNOWN)
            case ast.FunctionDef() | ast.Lambda():
                scope.names[getattr(node, "name", "lambda")] = function = _Function(node, scope)
                self._body(function, [], {})
                return function
            case ast.Import(names=aliases):
                scope.names.update({x.asname or x.name: sys.modules.get(x.name) for x in aliases})
            case ast.ImportFrom(module=name, names=aliases):
                known = getattr(sys.modules.get(name or ""), "__dict__", {})
                scope.names.update({x.asname or x.name: known.get(x.name) for x in aliases})
            case ast.Assign(targets=targets, value=source):
                _bind(ast.Tuple(targets), (self.value(source, scope),) * len(targets), scope.names)
            case ast.AnnAssign(target=target, value=ast.expr() as source):
                _bind(target, self.value(source, scope), scope.names)
            case ast.AugAssign(target=target, op=operation, value=source):
                _bind(target, self.value(ast.BinOp(target, operation, source), scope), scope.names)
            case ast.Assert():  # It is about how a formula is written.
                pass
            case ast.Return(value=ast.expr() as source):
                scope.names["return"] = self.value(source, scope)
            case ast.For() | ast.comprehension():
                _bind(node.target, _member(self.value(node.iter, scope)), scope.names)
                for part in node.body if isinstance(node, ast.For) else node.ifs:
                    self.value(part, scope)
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp() | ast.DictComp():
                inner = scope.inner()
                parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
                return _kind([self.value(part, inner) for part in [*node.generators, *parts]][-1])
            case ast.Call(func=callee, args=arguments, keywords=keywords):
                given = [self.value(each, scope) for each in arguments]
                named = {each.arg or "": self.value(each.value, scope) for each in keywords}
                return self.call(self.value(callee, scope), given, named)
            case ast.Compare(left=left, ops=[operator, *_], comparators=[right, *_]):
                sides = self.value(left, scope), self.value(right, scope)
                if _decides_at_once(operator, right, *sides):
                    place = f"{os.path.basename(scope.filename)}, line {node.lineno}"
                    self.warnings[
                        f"{place}: Python decides {ast.unparse(node)} at once, as if the symbols "
                        "had no values; write Eq or Ne"
                    ] = None
            case _:
                return _combined(node, [self.value(x, scope) for x in ast.iter_child_nodes(node)])
        return Kind.UNKNOWN

    def _global(self, name: str, scope: _Scope) -> Any:
        """Its value is at hand, but the statements that made it may hold the slip."""
        if (key := (scope.filename, name)) not in self._done:
            self._done[key] = None
            for statement in syntax_tree(scope.filename).body if name in scope.globals else ():
                if name in _assigned(statement):
                    self.value(statement, _Scope(scope.filename, ChainMap(), scope.globals))
        return scope.globals.get(name, getattr(builtins, name, Kind.UNKNOWN))


def _assigned(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return set()
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return {node.id for node in names if isinstance(node.ctx, ast.Store)}


def _kind(value: Any) -> Kind:
    value = list(value.values()) if type(value) is dict else value
    if isinstance(value, list | tuple) and value and not isinstance(value[0], list | tuple):
        return _kind(value[0])
    if isinstance(value, sys.modules["sympy"].Basic) and value.free_symbols:
        return Kind.SYMBOLIC
    return value if isinstance(value, Kind) else Kind.UNKNOWN


def _member(items: Any) -> Any:
    items = list(items) if type(items) is dict else items
    if isinstance(items, list) and len(items) == 1 and isinstance(items[0], tuple):
        return items[0]
    return Kind.UNKNOWN if _kind(items) is Kind.UNKNOWN else Kind.MEMBER


def _bind(target: ast.expr, value: Any, names: MutableMapping[str, Any]) -> None:
    if isinstance(target, ast.Name):
        names[target.id] = value
    elif isinstance(target, ast.Tuple | ast.List):
        fits = isinstance(value, tuple) and len(value) == len(target.elts)
        for index, part in enumerate(target.elts):
            _bind(part, value[index] if fits else _kind(value), names)


def _library_result(callee: Any, arguments: Sequence[Any]) -> Any:
    if callee is zip or callee is enumerate:
        members = tuple(map(_member, arguments))
        return [members if callee is zip else (Kind.UNKNOWN, *members[:1])]
    if isinstance(callee, type | FunctionType | type(sum)):
        from_sympy = (callee.__module__ or "").startswith("sympy.")
        keeps = callee.__name__ in _KEEP_SYMBOLS or (from_sympy and isinstance(callee, type))
        has_symbols = any(_kind(each) is not Kind.UNKNOWN for each in arguments)
        if (from_sympy and callee.__name__ in _MAKERS) or (keeps and has_symbols):
            return Kind.SYMBOLIC
    return Kind.UNKNOWN


def _combined(node: ast.AST, parts: Sequence[Any]) -> Any:
    if isinstance(node, ast.Tuple | ast.List):
        return tuple(parts[:-1])
    if isinstance(node, ast.Dict):
        return _kind(parts[-1:])
    if isinstance(node, ast.Subscript | ast.Starred):
        return _kind(parts[0])
    is_arithmetic = isinstance(node, ast.BinOp | ast.UnaryOp)
    has_symbols = any(_kind(part) is not Kind.UNKNOWN for part in parts)
    return Kind.SYMBOLIC if is_arithmetic and has_symbols else Kind.UNKNOWN


def _decides_at_once(operator: ast.cmpop, written: ast.expr, left: Any, right: Any) -> bool:
    kinds = [_kind(side) for side in (left, right) if not isinstance(side, list | tuple | dict)]
    if isinstance(operator, ast.In | ast.NotIn):
        is_numbers = all(isinstance(x, ast.Constant) for x in getattr(written, "elts", [written]))
        return is_numbers and _kind(left) is not Kind.UNKNOWN
    if not isinstance(operator, ast.Eq | ast.NotEq) or len(kinds) < 2:
        return False
    if isinstance(written, ast.Constant) and not isinstance(written.value, int):
        return False
    sees_which = Kind.MEMBER in kinds and Kind.UNKNOWN not in kinds
    return set(kinds) != {Kind.UNKNOWN} and not sees_which
