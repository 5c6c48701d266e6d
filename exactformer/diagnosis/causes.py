"""Why a rounded run ranks two rivals otherwise than the exact run does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from exactformer.arithmetic.base import Value
from exactformer.diagnosis.watched import Mishap
from exactformer.engine.run import Tie
from exactformer.reals.real import Real, surely_differ

Cause = Literal["tie", "absorbed", "overflow", "underflow", "collision", "rounding"]

CAUSE_OF: dict[int, Cause] = {
    Mishap.NONE: "rounding",
    Mishap.ABSORBED: "absorbed",
    Mishap.UNDERFLOW: "underflow",
    Mishap.OVERFLOW: "overflow",
}


@dataclass(frozen=True)
class Both:
    """Corresponding numbers of the two runs."""

    exact: tuple[Value, ...]
    found: tuple[Value, ...]
    mishap: int

    @property
    def vanished(self) -> bool:
        zeros = [Real(0)] * len(self.exact)
        return same(self.found, zeros) and not same(self.exact, zeros)


def same(left: Sequence[Value], right: Sequence[Value]) -> bool:
    """NaN equals nothing. Numbers that cannot be told apart count as the same."""
    return all(
        isinstance(x, Real) and isinstance(y, Real) and not surely_differ(x, y)
        for x, y in zip(left, right, strict=True)
    )


def merged(one: Both, other: Both) -> bool:
    return same(one.found, other.found) and not same(one.exact, other.exact)


def cause_of_ranking(
    scores: Both, query: Both | None = None, keys: Sequence[Both] = (), inputs: Sequence[Both] = ()
) -> Cause:
    """`scores` has the two rivals. In a head, so have `keys`, and `inputs`: the coordinates that
    the keys read, as they were embedded."""
    if any(isinstance(score, float) for score in scores.found):
        return CAUSE_OF[max(scores.mishap, Mishap.UNDERFLOW)]
    if not same(scores.found[:1], scores.found[1:]):
        return "absorbed" if scores.mishap == Mishap.ABSORBED else "rounding"
    if scores.mishap == Mishap.UNDERFLOW and scores.vanished:
        return "underflow"
    if keys and merged(*keys):
        return "collision" if merged(*inputs) else "absorbed"
    cancelled = query is not None and query.vanished
    return "absorbed" if cancelled or scores.mishap == Mishap.ABSORBED else "tie"


def rivals(wanted: Sequence[Any], taken: Sequence[Any], every: Sequence[Any]) -> tuple[Any, Any]:
    """Two candidates that the runs rank differently. A NaN leaves nothing `taken`."""
    intruders = [x for x in taken if x not in wanted]
    dropped = [x for x in wanted if x not in taken]
    first = (dropped or wanted)[0]
    others = [x for x in (*intruders, *taken, *every) if x != first]
    return first, others[0] if others else first


def candidates(decoded: Any) -> list[Any]:
    """The labels that a readout has left in the running."""
    if isinstance(decoded, float):
        return []
    return list(decoded.labels) if isinstance(decoded, Tie) else [decoded]
