"""Statements about a real box of inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from exactformer.claims import domains
from exactformer.claims.statements import ForAll
from exactformer.errors import InputError, brief, located
from exactformer.reals.real import Real

Cell = Mapping[str, tuple[Real, Real]]


@dataclass(frozen=True)
class Box(ForAll):
    """Its `domain` holds only the corners."""

    sides: Cell


def box(
    *, holds: Callable[..., Any], input: Callable[..., Any] | None = None, **sides: Any
) -> ForAll:
    """As `forall`, but each variable runs over all reals in a closed interval (low, high).

    A variable arrives as a `Real` that may stand for a whole interval. For each `le` or `lt` of two
    numbers, the result's values give an upper bound on the first.
    """
    if not sides:
        raise InputError("a box needs a variable, as in x=(0, 1)")
    cell = {}
    for name, ends in sides.items():
        with located(name):
            if (
                not isinstance(ends, tuple | list)
                or len(ends) != 2
                or Real(ends[0]) > Real(ends[1])
            ):
                raise InputError(f"expected (low, high) with low ≤ high, not {brief(ends)}")
            cell[name] = Real(ends[0]), Real(ends[1])
    return Box(domains.assignments(cell), input, holds, {}, cell)
