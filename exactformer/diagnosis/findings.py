"""What a comparison with the exact run can find."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from exactformer.arithmetic.base import Value
from exactformer.diagnosis.attention_map import AttentionMap
from exactformer.diagnosis.causes import Cause
from exactformer.engine.inputs import Input


@dataclass(frozen=True)
class Collision:
    """Two rows whose vectors, positions, score biases or rotary angles differ, and round alike."""

    of: str
    rows: tuple[int, int]
    exact: tuple[Sequence[Value], Sequence[Value]]
    found: Sequence[Value]


@dataclass(frozen=True, kw_only=True)
class Departure:
    input: Input
    layer: str
    """A layer's name, or "input" or "readout". In an imported model, a place in its module."""
    head: int | None = None
    row: int | None
    column: int | None = None
    exact: Any
    found: Any
    """A value, the rows attended or a label: in the exact run, and in the other."""
    cause: Cause
    rivals: tuple[Any, Any] | None = None
    """For a decision, two rows or labels that the runs rank differently."""
    exact_scores: Sequence[Value] | None = None
    found_scores: Sequence[Value] | None = None
    attention: AttentionMap | None = field(default=None, repr=False)
    collision: Collision | None = field(default=None, repr=False)
    """The biases or angles that are its cause."""


@dataclass(frozen=True, kw_only=True)
class Comparison:
    inputs_compared: int
    value: Departure | None
    """The first state entry or logit that is not finite, or else the first that is not exact."""
    decision: Departure | None
    """The first hardmax that attends to other rows, or else the first label that differs."""
    collision: Collision | None
