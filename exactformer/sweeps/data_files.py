"""The data files that a check reads. What a checkpoint saved holds only while they are the same."""

import hashlib
import os
from collections.abc import Mapping
from pathlib import Path

from exactformer.sources import is_library

_SYSTEM = ("/dev", "/etc", "/proc", "/sys", "/usr")
_BESIDE = "<script>/"
OWN = "written by the check"


class DataFiles:
    def __init__(self) -> None:
        self.digests: dict[str, str | None] = {}

    def note(self, path: str, writing: bool) -> None:
        """A file that the check writes is its own, and no input."""
        if (writing or path not in self.digests) and _is_data(Path(path).absolute()):
            self.digests[path] = OWN if writing else _digest(Path(path))


def portable(digests: Mapping[str, str | None], folder: Path) -> dict[str, str | None]:
    """A file that is found from the script's folder moves with it."""
    start = os.path.join(folder, "")
    return {
        _BESIDE + path.removeprefix(start) if path.startswith(start) else path: digest
        for path, digest in digests.items()
    }


def first_changed(saved: Mapping[str, str | None], folder: Path) -> Path | None:
    for name, digest in saved.items():
        path = folder / name.removeprefix(_BESIDE) if name.startswith(_BESIDE) else Path(name)
        if digest != OWN and _digest(path) != digest:
            return path
    return None


def _is_data(path: Path) -> bool:
    is_code = path.suffix in (".py", ".pyc") or is_library(path)
    elsewhere = any(map(path.is_relative_to, _SYSTEM)) and not path.is_relative_to(Path.cwd())
    return not (is_code or elsewhere) and (path.is_file() or not path.exists())


def _digest(path: Path) -> str | None:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return None
