"""No command writes over a file that it reads."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from exactformer.errors import InputError
from exactformer.opened import listening


class _IsInput(BaseException):
    """It passes a script's own `except Exception`."""


@contextmanager
def apart_from_inputs(*outputs: str | None) -> Iterator[None]:
    """Whoever opens one of the `outputs` for reading inside, a script included, is refused."""
    existing = [path for path in outputs if path is not None and os.path.isfile(path)]

    def note(opened: str, writing: bool) -> None:
        for path in existing:
            if not writing and os.path.exists(opened) and os.path.samefile(path, opened):
                raise _IsInput(path)

    try:
        for path in existing:
            if path.endswith(".py"):  # Python may import it without opening it.
                raise _IsInput(path)
        with listening(note) if existing else nullcontext():
            yield
    except _IsInput as path:
        raise InputError(f"{path}: the command may read it, so it is not written over") from None
