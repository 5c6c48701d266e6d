"""A progress bar on standard error, for work that lasts."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from exactformer.errors import printable

PATIENCE_SECONDS = 0.3


@contextmanager
def working(description: str) -> Iterator[Callable[[float, float], None]]:
    """Gives a function that takes (done, total). What scripts print is kept out of the results."""
    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    bar = Progress(
        *columns, TimeElapsedColumn(), console=console, transient=True, redirect_stdout=False
    )
    task, start = bar.add_task(printable(description), total=None), time.monotonic()

    def advance(done: float, total: float) -> None:
        bar.update(task, completed=done, total=total)
        if console.is_terminal and time.monotonic() - start > PATIENCE_SECONDS:
            bar.start()

    try:
        with redirect_stdout(sys.stderr):
            yield advance
    finally:
        if bar.live.is_started:
            bar.stop()
