"""What is to be learned, and the shape of the network that learns it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError
from exactformer.model.model import Token
from exactformer.model.patterns import Pattern

Examples: TypeAlias = tuple[NDArray[Any], NDArray[Any]]
"""Inputs and targets. Each is indexed by example, then by row, and for numbers by coordinate."""

MAX_WEIGHTS = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Task:
    sample: Callable[[np.random.Generator, int], Examples]
    length: int
    answers: int
    """How many rows answer. They are the last ones."""
    vocabulary: tuple[Token, ...] = ()
    """Inputs are indices into this. Without it, each row has `dimension` numbers."""
    dimension: int = 0
    labels: int = 0
    """Targets are labels below this. Without it, each answer has `dimension` numbers."""


@dataclass(frozen=True, kw_only=True)
class Shape:
    """A stack of softmax attention and ReLU layers, with residuals and without norms."""

    width: int
    layers: int
    heads: int
    head_size: int
    hidden: int
    """The units of the feed-forward layer after each attention layer. At 0 there is none."""
    positions: bool
    pattern: Pattern = "full"

    @property
    def weights(self) -> int:
        return self.layers * self.width * (4 * self.heads * self.head_size + 2 * self.hidden)

    def require_fit(self, task: Task) -> None:
        needed = task.dimension * (1 if task.labels else 2)
        if self.width < needed:
            raise InputError(f"the width is {self.width}, but the task's numbers take {needed}")
        if (weights := self.weights) > MAX_WEIGHTS:
            raise InputError(f"the layers have {weights:,} weights; the limit is {MAX_WEIGHTS:,}")


def parts_of(token: Token) -> list[Token]:
    """The vectors that add up to a token's, by name. (kind, a, b) has one for a, and one for b."""
    if isinstance(token, tuple):
        return [(token[0], place, field) for place, field in enumerate(token[1:])]
    return [token]


def all_parts(task: Task) -> list[Token]:
    return list({part: None for token in task.vocabulary for part in parts_of(token)})


def held_out(task: Task, count: int) -> Examples:
    """The same examples for every model, from a stream that no seed trains on."""
    return task.sample(np.random.default_rng([0, 1]), count)
