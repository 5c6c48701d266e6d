"""Which fast paths a check took. They are reported, and no verdict depends on the record."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

FastPath = Literal[
    "big-integers",
    "flint-matrices",
    "float64-filter",
    "int64",
    "one-row",
    "query-sign",
    "shared-prefixes",
    "skipped-layers",
    "value-table",
]

CROSS_CHECKS = 3
"""How many inputs the plain pass runs too, unless another number is asked for."""

# Ambient, because a pass may be put off until a claim reads its result.
_taken: ContextVar[set[FastPath] | None] = ContextVar("fast paths", default=None)


def take(path: FastPath) -> None:
    if (taken := _taken.get()) is not None:
        taken.add(path)


@contextmanager
def recording() -> Iterator[set[FastPath]]:
    taken: set[FastPath] = set()
    token = _taken.set(taken)
    try:
        yield taken
    finally:
        _taken.reset(token)
