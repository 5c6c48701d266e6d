"""Turning an exception into one line that points at the user's own code."""

import sysconfig
from pathlib import Path
from traceback import extract_tb

from exactformer.errors import InputError

_LIBRARIES = [
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
]


def explain(error: BaseException) -> str | None:
    """The message for bad input, or for a fault in a user's script. None if it is neither."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.filename}, line {error.lineno}: {type(error).__name__}: {error.msg}"
    frames = [frame for frame in extract_tb(error.__traceback__) if _is_users(frame.filename)]
    place = f"{frames[-1].filename}, line {frames[-1].lineno}: " if frames else ""
    if isinstance(error, InputError):
        return f"{place}{error}"
    return f"{place}{type(error).__name__}: {error}" if frames else None


def _is_users(filename: str) -> bool:
    path = Path(filename).absolute()
    return path.is_file() and not any(path.is_relative_to(library) for library in _LIBRARIES)
