"""Signs that a statement is not what its author meant. They become a result's warnings."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType

import numpy as np

EXACT_RUN = "exact run"
"""Starts the key of a doubt that matters only if the check is in another arithmetic."""
_OVERFLOW = "one of NumPy's numbers overflowed in the claim's own code; use Python's integers"


@dataclass
class Doubts:
    sentences: dict[str, str | None] = field(default_factory=dict)
    """By their place in the source. None marks a place that some case has cleared for good."""

    def add(self, key: str, sentence: str | None) -> None:
        if sentence is None or key not in self.sentences:
            self.sentences[key] = sentence

    def warnings(self, *, exact: bool) -> list[str]:
        kept = (x for key, x in self.sentences.items() if not (exact and key.startswith(EXACT_RUN)))
        return list(dict.fromkeys(filter(None, kept)))


# Ambient, because it is the claim's own calls that give cause for doubt.
_current: ContextVar[Doubts | None] = ContextVar("doubts", default=None)


@contextmanager
def gathering() -> Iterator[Doubts]:
    token = _current.set(doubts := Doubts())
    try:
        # Wherever the checker's own numbers may overflow, it silences NumPy.
        with np.errstate(over="call", call=lambda *_: doubts.add("overflow", _OVERFLOW)):
            yield doubts
    finally:
        _current.reset(token)


def pass_on(sentences: dict[str, str | None]) -> None:
    if doubts := _current.get():
        for key, sentence in sentences.items():
            doubts.add(key, sentence)


def doubt_caller(topic: str, cause: Callable[[FrameType], str | None]) -> None:
    """Ask for the cause to doubt the call of the calling function, until one case has none."""
    if doubts := _current.get():
        frame = sys._getframe(2)
        key = f"{topic} {frame.f_code.co_qualname} {frame.f_code.co_firstlineno} {frame.f_lasti}"
        if doubts.sentences.get(key, "") is not None:
            found = cause(frame)
            doubts.add(key, found and f"{_place(frame)}: {found}")


def _place(frame: FrameType) -> str:
    return f"{os.path.basename(frame.f_code.co_filename)}, line {frame.f_lineno}"
