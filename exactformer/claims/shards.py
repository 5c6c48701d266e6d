"""The cases of a sweep are numbered. A shard is a range of them, and is judged on its own."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Literal

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.domains import Digits
from exactformer.claims.fingerprints import FingerprintJudge, Irrational
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.claims.judges import Findings, Judge, MarginJudge
from exactformer.claims.statements import Distinct, WithMargins
from exactformer.errors import Undecided

FIRST_BATCH = 4
GROWTH = 16
"""Shards grow by this factor from the first batch, since most false claims fail at once."""

Ending = Literal["finished", "failure", "error", "irrational", "undecided"]
Interrupt = Callable[[], None]
"""Raises `Undecided` once the time is up."""


@dataclass(frozen=True)
class Tally:
    """The cases from `start` to before `stop` were run, and none failed. It is plain data."""

    start: int
    stop: int
    findings: Findings = field(repr=False)
    ending: Ending = "finished"
    """What the case at `stop` met with, if the shard went no further."""
    reason: str = ""


@dataclass(frozen=True)
class Sweep:
    instance: Instance
    arithmetic: Arithmetic
    count: int
    seed: int | None = None
    """Of the sample. If there is none, the cases are the domain's first `count`."""

    def tally(self, shard: range, interrupt: Interrupt) -> Tally:
        """The one loop over cases."""
        judge, stop = self.judge(), shard.start
        try:
            for index, observation in self.observed(shard, interrupt):
                if judge.see(index, observation):
                    return Tally(shard.start, stop, judge.findings(), "failure")
                stop = index + 1
        except Undecided as question:
            return Tally(shard.start, stop, judge.findings(), "undecided", str(question))
        except Irrational:
            return Tally(shard.start, stop, judge.findings(), "irrational")
        except (Exception, SystemExit) as error:  # The core runs that case again, to raise it.
            return Tally(shard.start, stop, judge.findings(), "error", repr(error))
        return Tally(shard.start, stop, judge.findings())

    def judge(self) -> Judge[int]:
        statement = self.instance.statement
        if isinstance(statement, WithMargins):
            return MarginJudge()
        return FingerprintJudge() if isinstance(statement, Distinct) else Judge()

    def observed(
        self, indices: Sequence[int], interrupt: Interrupt
    ) -> Iterator[tuple[int, Observation]]:
        while indices:
            interrupt()
            size = self.batch_size if indices[FIRST_BATCH:] else FIRST_BATCH
            batch, indices = indices[:size], indices[size:]
            for each in zip(batch, self._observations(batch), strict=True):
                yield each
                if each[0] != batch[-1]:
                    interrupt()

    def _observations(self, batch: Sequence[int]) -> Iterator[Observation]:
        """A batch that cannot be run is halved, so that no case hides the failure of an earlier."""
        started = False
        try:
            for observation in self.instance.observe(self.cases(batch), self.arithmetic):
                started = True
                yield observation
        except Exception:
            if started or len(batch) == 1:
                raise
        if not started:
            yield from self._observations(batch[: len(batch) // 2])
            yield from self._observations(batch[len(batch) // 2 :])

    def cases(self, indices: Sequence[int]) -> list[Case]:
        return [self.instance.statement.domain.element(self.digits(index)) for index in indices]

    def digits(self, index: int) -> Digits:
        if self.seed is None:
            return self.instance.statement.domain.digits(index)
        drawn, more = self._sample
        drawn += islice(more, max(0, index + 1 - len(drawn)))
        return drawn[index]

    @cached_property
    def _sample(self) -> tuple[list[Digits], Iterator[Digits]]:
        return [], self.instance.statement.domain.sample(self.count, self.seed or 0)

    @cached_property
    def batch_size(self) -> int:
        return self.instance.batch_size(self.arithmetic)


Tallies = Generator[Tally, None, None]
Schedule = Callable[[Sweep], Tallies]
"""Gives the tallies of shards that cover the sweep, in order. The core checks that they do."""


def in_turn(sweep: Sweep, interrupt: Interrupt, start: int = 0) -> Tallies:
    """One batch after another, in this process."""
    size = FIRST_BATCH
    while start < sweep.count:
        shard = range(start, min(start + min(size, sweep.batch_size), sweep.count))
        yield sweep.tally(shard, interrupt)
        start, size = shard.stop, GROWTH * (shard.stop - start)
