"""What a SymPy symbol means in a weight or an input, while a theorem is being checked."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

# Ambient, so that a construction is built on symbols by the very code that builds it on numbers.
meaning: ContextVar[Callable[[Any], Any] | None] = ContextVar("meaning", default=None)


@contextmanager
def reading_symbols(as_number: Callable[[Any], Any]) -> Iterator[None]:
    token = meaning.set(as_number)
    try:
        yield
    finally:
        meaning.reset(token)


class StandIn:
    """What a theorem passes to a builder in place of a number."""

    def as_real(self) -> Any:
        raise NotImplementedError
