"""Which Python files are the user's own, and a digest of those that a script rests on."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path

PACKAGE = Path(__file__).parent
_LIBRARIES = [
    PACKAGE,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
]
_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}


def is_users(filename: str | Path) -> bool:
    path = Path(filename).absolute()
    return path.suffix == ".py" and path.is_file() and not _is_library(path)


def _is_library(path: Path) -> bool:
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
            own = (place for place in map(Path, places) if not _is_library(place.absolute()))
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


def digest_of(files: Iterable[Path]) -> str:
    """Of their contents alone, so that a folder may be moved, or checked out on another system."""
    contents = (file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    digests = sorted({hashlib.sha256(content).digest() for content in contents})
    return hashlib.sha256(b"".join(digests)).hexdigest()
