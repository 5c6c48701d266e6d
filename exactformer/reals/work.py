"""A meter on the cost of reading numbers, since ten characters can ask for hours of algebra.

Costly steps are charged before they are taken. The unit is about one bit of one operand.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from exactformer.errors import InputError

SHARED_WORK = 1 << 25
WORK_PER_NUMBER = 1 << 15
WORK_PER_CHARACTER = 1 << 8
TERM = 1 << 7
"""What it costs to handle one term of a sum, however small."""


@dataclass
class Meter:
    """Each number may do work in proportion to its text. Past that, it draws on a shared store."""

    shared: int = SHARED_WORK
    own: int = 0


_running: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metered(meter: Meter, text: str) -> Iterator[None]:
    meter.own = min(WORK_PER_NUMBER + WORK_PER_CHARACTER * len(text), SHARED_WORK)
    token = _running.set(meter)
    try:
        yield
    finally:
        _running.reset(token)


def is_metered() -> bool:
    return _running.get() is not None


def charge(work: int) -> None:
    if meter := _running.get():
        paid = min(work, meter.own)
        meter.own, meter.shared = meter.own - paid, meter.shared - (work - paid)
        if meter.shared < 0:
            raise InputError(
                "it takes too many bits or steps to work out, counting any numbers before it"
            )
