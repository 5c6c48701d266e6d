"""Which files this process opens, whoever opens them."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

Listener = Callable[[str, bool], None]
"""Takes the path as it was given, and whether it is opened for writing."""

_listeners: list[Listener] = []
_busy = threading.local()


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    _install()
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@cache
def _install() -> None:
    sys.addaudithook(_hook)  # It cannot be removed, so it is added only once it is needed.


def _hook(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or getattr(_busy, "now", False):
        return
    if isinstance(arguments[0], str | bytes | os.PathLike):
        writing = event == "open" and bool(arguments[2] & (os.O_WRONLY | os.O_CREAT))
        _busy.now = True  # A listener may open the file too.
        try:
            for listener in _listeners:
                listener(os.fsdecode(arguments[0]), writing)
        finally:
            _busy.now = False
