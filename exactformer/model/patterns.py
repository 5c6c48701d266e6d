"""Which rows each row of an attention layer reads."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, cast

from exactformer.errors import InputError, brief, located, unknown
from exactformer.model.repeats import Listing
from exactformer.reals.real import Real

_NAMED: dict[str, Callable[[int, int], range]] = {
    "full": lambda row, length: range(length),
    "causal": lambda row, length: range(row + 1),
    "strictly-causal": lambda row, length: range(row),
    "anticausal": lambda row, length: range(row, length),
    "strictly-anticausal": lambda row, length: range(row + 1, length),
}
PATTERNS = tuple(_NAMED)


@dataclass(frozen=True)
class Window:
    """Row i reads the rows from i − before to i + after, as far as there are any."""

    before: int
    after: int

    def __post_init__(self) -> None:
        for side, count in vars(self).items():
            if type(count) is not int or count < 0:
                raise InputError(f"a window's {side} is 0 or more rows, not {brief(count)}")


Pattern: TypeAlias = str | Window | tuple[tuple[int, ...], ...]
"""A name, a window, or for each row the rows that it reads, in increasing order."""


def rows_read(pattern: Pattern, row: int, length: int) -> Sequence[int]:
    if isinstance(pattern, Window):
        return range(max(0, row - pattern.before), min(length, row + pattern.after + 1))
    if isinstance(pattern, str):
        return _NAMED[pattern](row, length)
    if len(pattern) != length:
        raise InputError(f"its pattern is for {len(pattern)} rows, but the input has {length}")
    return pattern[row]


def looks_back(pattern: Pattern) -> bool:
    """Whether, at any length, no row reads a later one."""
    is_window = isinstance(pattern, Window) and not pattern.after
    return is_window or pattern in ("causal", "strictly-causal")


def as_pattern(pattern: Any) -> Pattern:
    """Check a pattern's name, or its lists of neighbours. A window is given as in a model file."""
    match pattern:
        case str():
            if pattern not in PATTERNS:
                raise unknown("pattern", pattern, PATTERNS)
            return pattern
        case Listing():
            return cast(Pattern, pattern.map(lambda listed: Listing.of(listed).map(Real)))
        case {"window": {"before": before, "after": after, **rest}, **more} if not rest | more:
            return Window(before, after)
    if not isinstance(pattern, Sequence) or not pattern:
        raise InputError(
            'a pattern is a name, or {"window": {"before": B, "after": A}}, '
            "or lists for each row the rows that it reads"
        )
    rows = []
    for row, listed in enumerate(pattern):
        with located(f"neighbors[{row}]"):
            rows.append(_neighbours(listed, len(pattern)))
    return tuple(rows)


def as_turns(pattern: Any, layers_before: int) -> tuple[tuple[Pattern, ...], int]:
    """The patterns that the next attention layers take in turn, and the idle layers with each."""
    if not isinstance(pattern, Mapping) or "cycle" not in pattern:
        return (as_pattern(pattern),), 0
    for name in pattern.keys() - {"cycle", "only"}:
        raise unknown("option of a cycle", name, ["cycle", "only"])
    if not isinstance(pattern["cycle"], list | tuple) or not pattern["cycle"]:
        raise InputError(f"a cycle is a list of patterns, not {brief(pattern['cycle'])}")
    cycle = []
    for index, each in enumerate(pattern["cycle"]):
        with located(f"cycle[{index}]"):
            cycle.append(as_pattern(each))
    if (only := pattern.get("only")) is None:
        start = layers_before % len(cycle)
        return (*cycle[start:], *cycle[:start]), 0
    if type(only) is not int or not 0 <= only < len(cycle):
        raise InputError(f"only is the index of one of {len(cycle)} patterns, not {brief(only)}")
    return (cycle[only],), len(cycle) - 1


def _neighbours(listed: Any, length: int) -> tuple[int, ...]:
    if not isinstance(listed, Iterable):
        raise InputError(f"expected a list of rows, not {brief(listed)}")
    reads = list(listed)
    for row in reads:
        if type(row) is not int or not 0 <= row < length:
            raise InputError(f"{brief(row)} is not a row; rows run from 0 to {length - 1}")
    if len(set(reads)) < len(reads):
        raise InputError("a row is listed twice")
    return tuple(sorted(reads))
