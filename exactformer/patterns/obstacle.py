"""Why a pattern fails a condition."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["missing-edge", "closed", "apart", "bottleneck", "cut", "exhausted"]


@dataclass(frozen=True)
class Obstacle:
    """What the tokens are depends on the kind.

    missing-edge  The first does not read the second, in that pattern of the cycle.
    closed        They read only each other, and they are not all the tokens.
    apart         No chain of reading leads from either of the two to the other.
    bottleneck    Self-loops aside, these k tokens read fewer than k − 1 between them.
    cut           Without these k tokens, the others fall into more than k + 1 unconnected pieces.
    exhausted     There are none: a complete search found nothing.
    """

    kind: Kind
    tokens: tuple[int, ...] = ()
    pattern: int | None = None
