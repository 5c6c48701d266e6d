"""How much work may be spent before the answer is `undecided`."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from exactformer.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Budget:
    bits: int = 16_384
    """The precision at which a comparison between exact numbers gives up."""
    inputs: int = 2_000_000
    """The largest domain that is enumerated."""
    layers: int = 20_000
    """The most members of one layer family that are run on one input."""
    branches: int = 2_000
    """The most branches in the search for a proof, and the most cells into which a box is cut."""

    def __post_init__(self) -> None:
        for name, amount in vars(self).items():
            if not isinstance(amount, int) or amount < 1:
                raise InputError(f"the budget of {name} must be a positive integer, not {amount!r}")


# Ambient, because the comparisons that a claim makes with `<` have nowhere to take an argument.
_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


def current_budget() -> Budget:
    return _current.get() or Budget()


@contextmanager
def spending(budget: Budget) -> Iterator[None]:
    token = _current.set(budget)
    try:
        yield
    finally:
        _current.reset(token)
