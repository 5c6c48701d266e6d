"""What was asked of a check, and what a method is."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.domains import as_domain
from exactformer.claims.instance import Instance
from exactformer.errors import InputError, brief
from exactformer.verdicts.evidence import Evidence

Progress = Callable[[int, int], None]
Interrupt = Callable[[], None]
"""Raises `Undecided` once the time is up."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    method: str = "auto"
    sample: int | None = None
    seed: int = 0
    cross_check: int = 0
    """How many of the cases that passed are run again by the plain pass."""
    enumerate_up_to: int = 50_000
    """Enumeration rests on less than a reduction does, so `auto` prefers it while it is cheap."""
    refutes: bool = True
    """Whether to look for a rounding that fails, where bounds on a set of them do not decide."""
    already_tried: str | None = None
    """The name of one in which it has been looked for."""
    progress: Progress = lambda done, total: None
    interrupt: Interrupt = lambda: None
    schedule: Callable[[Any], Generator[Any, None, None]] | None = None
    """Gives a sweep's tallies, in order. By default its shards are run here, one after another."""

    def __post_init__(self) -> None:
        if self.sample is not None and (self.sample < 1 or self.method != "auto"):
            raise InputError("a sample has at least 1 input, and takes no other method")
        if not isinstance(self.seed, int):
            raise InputError(f"a seed is an integer, not {brief(self.seed)}")
        if type(self.cross_check) is not int or self.cross_check < 0:
            raise InputError(f"--cross-check is 0 or more inputs, not {brief(self.cross_check)}")

    def cross_checked(self, instance: Instance, size: int) -> list[int]:
        """Which of so many numbered cases the plain pass is to run too."""
        count = min(self.cross_check, size) if instance.models else 0
        return [index for (index,) in as_domain(range(size)).sample(count, self.seed)]


@dataclass(frozen=True)
class Method:
    name: str
    attempt: Callable[[Instance, Arithmetic, Plan], Evidence]
    can_be_chosen: bool = False
    """By --method. Then `attempt` is called only if it, or "auto", was chosen."""
