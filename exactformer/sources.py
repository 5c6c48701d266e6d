"""Which Python files are the user's own, and a digest of those that a script rests on."""

import ast
import hashlib
import linecache
import sys
import sysconfig
import warnings
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, ModuleType

Definition = ast.FunctionDef | ast.Lambda
PACKAGE = Path(__file__).parent
PROOFS = (PACKAGE if any(PACKAGE.glob("proofs/*/__init__.py")) else PACKAGE.parent) / "proofs"
"""A wheel has them inside the package, and a clone beside it."""
_LIBRARIES = [
    PACKAGE,
    PROOFS,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
]
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_users(filename: str | Path) -> bool:
    path = Path(filename).absolute()
    return path.suffix == ".py" and path.is_file() and not is_library(path)


def is_users_code(code: CodeType) -> bool:
    """Also if it is in no file, as in a notebook."""
    return _is_users_place(code.co_filename)


def is_users_module(module: ModuleType | None) -> bool:
    file = getattr(module, "__file__", None)
    return _is_users_place(file) if file else getattr(module, "__name__", "__main__") == "__main__"


@cache
def _is_users_place(filename: str) -> bool:
    return not filename.startswith("<frozen") and not is_library(Path(filename).absolute())


def syntax_tree(filename: str) -> ast.Module:
    """It is empty if the source is not at hand."""
    linecache.checkcache(filename)
    return _parsed("".join(linecache.getlines(filename)))


@lru_cache(maxsize=16)
def _parsed(source: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except SyntaxError:
        return ast.Module([], [])


def definitions(code: CodeType) -> list[Definition]:
    """The source of a function. Lambdas on one line cannot be told apart, so all are given."""
    return _definitions(syntax_tree(code.co_filename)).get((code.co_name, code.co_firstlineno), [])


@lru_cache(maxsize=16)
def _definitions(tree: ast.Module) -> dict[tuple[str, int], list[Definition]]:
    found: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Lambda):
            found.setdefault(("<lambda>", node.lineno), []).append(node)
        elif isinstance(node, ast.FunctionDef):
            line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
            found[node.name, line] = [node]
    return found


def is_library(path: Path) -> bool:
    return any(map(path.is_relative_to, _LIBRARIES)) or not _PACKAGE_FOLDERS.isdisjoint(path.parts)


def files_behind(scripts: Iterable[Path]) -> list[Path]:
    """The scripts, and the user's modules and packages that they import, at any depth."""
    found = [file for script in scripts for file in _python_files(script)]
    folders = [*(str(file.parent) for file in found if is_users(file)), *sys.path]
    seen: set[str] = set()
    for file in found:  # It grows on the way.
        for name in sorted(set(_imported(file)) - seen) if is_users(file) else ():
            seen.add(name)
            spec = PathFinder.find_spec(name, folders)
            places = [] if spec is None else spec.submodule_search_locations or [spec.origin or ""]
            own = (place for place in map(Path, places) if not is_library(place.absolute()))
            files = (each for place in own for each in _python_files(place))
            found += [each for each in files if is_users(each) and each not in found]
    return found


def _python_files(place: Path) -> list[Path]:
    return sorted(place.rglob("*.py")) if place.is_dir() else [place]


def _imported(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # It lies in a package that is used, and is not used itself.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def digest_of(files: Iterable[Path], others: Iterable[bytes] = ()) -> str:
    """Of their contents alone, so that a folder may be moved, or checked out on another system.

    `others` are the digests of further files.
    """
    contents = (file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    digests = sorted({*others, *(hashlib.sha256(content).digest() for content in contents)})
    return hashlib.sha256(b"".join(digests)).hexdigest()
