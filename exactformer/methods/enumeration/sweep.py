"""The cases of a sweep are numbered. A shard is a range of them, and is judged on its own."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import ClassVar, Literal

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.domains import Digits
from exactformer.claims.generation import Generates
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.claims.statements import Distinct, ForAll, Lookup, WithMargins
from exactformer.doubts import gathering
from exactformer.engine.batches import Stopped
from exactformer.errors import OUT_OF_MEMORY, InputError, Undecided, brief
from exactformer.fast_paths import recording
from exactformer.methods.enumeration.fingerprints import FingerprintJudge, Irrational
from exactformer.methods.enumeration.lookup_screen import Screen
from exactformer.methods.enumeration.margins import MarginJudge
from exactformer.verdicts.judges import Findings, Judge
from exactformer.verdicts.plan import Interrupt

FIRST_BATCH = 4
GROWTH = 64
"""Shards grow by this factor from the first batch, since most false claims fail at once."""
SCREENED_AT_ONCE = 1 << 16

Ending = Literal["finished", "failure", "error", "irrational", "undecided"]


@dataclass(frozen=True)
class Tally:
    """The cases from `start` to before `stop` were run, and none failed. It is plain data."""

    start: int
    stop: int
    findings: Findings = field(repr=False)
    ending: Ending = "finished"
    """What the case at `stop` met with, if the shard went no further."""
    reason: str = ""
    files: Mapping[str, str | None] = field(default_factory=dict, repr=False)
    """The digests of the data files on which it rests, if those are kept."""


@dataclass(frozen=True)
class Sweep:
    instance: Instance
    arithmetic: Arithmetic
    count: int
    seed: int | None = None
    """Of the sample. If there is none, the cases are the domain's first `count`."""
    name: ClassVar[str] = ""
    """Of a kind of sweep that numbers something else than cases."""

    @property
    def identity(self) -> Mapping[str, str]:
        """Digests of whatever else its tallies depend on."""
        return {}

    def tally(self, shard: range, interrupt: Interrupt) -> Tally:
        if self._rougher and (found := self._rougher.tally(shard, interrupt)).ending != "undecided":
            return found
        with recording() as taken, gathering() as doubts:
            judge = self.judge()
            stop, ending, reason = self._judged(judge, shard, interrupt)
        judge.fast_paths |= taken
        findings = judge.findings() | {"doubts": doubts.sentences}
        return Tally(shard.start, stop, findings, ending, reason)

    @cached_property
    def _rougher(self) -> "Sweep | None":
        rougher = self.arithmetic.rougher
        return None if rougher is None else replace(self, arithmetic=rougher)

    def _judged(
        self, judge: Judge[int], shard: range, interrupt: Interrupt
    ) -> tuple[int, Ending, str]:
        """The one loop over cases."""
        stop = shard.start
        try:
            for passed in self._screened(shard, interrupt):
                judge.decided, stop = judge.decided + passed, stop + passed
            for index, observation in self.observed(range(stop, shard.stop), interrupt):
                if judge.see(index, observation):
                    return stop, "failure", ""
                if judge.open_question and self.arithmetic.models == "roundings":
                    # Bounds seldom refute, so the rest is left to single roundings.
                    return stop, "undecided", self._on_case(index, judge.open_question)
                stop = index + 1
        except Undecided as question:
            return stop, "undecided", str(question)
        except MemoryError:
            return stop, "undecided", OUT_OF_MEMORY
        except Irrational:
            return stop, "irrational", ""
        except (Exception, SystemExit) as error:  # The core runs that case again, to raise it.
            return stop, "error", repr(error)
        return stop, "finished", ""

    def _on_case(self, index: int, question: str) -> str:
        inputs = self.instance.inputs(self.cases([index]))
        return f"on {brief(inputs[0], 200)}, {question}" if inputs else question

    def _screened(self, shard: range, interrupt: Interrupt) -> Iterator[int]:
        """How many cases pass the screen, batch after batch, until one does not."""
        # The first case is observed, to see that the claim states something.
        if not shard.start or len(shard) <= FIRST_BATCH or self.screen is None:
            return
        for start in range(shard.start, shard.stop, SCREENED_AT_ONCE):
            interrupt()
            batch = range(start, min(start + SCREENED_AT_ONCE, shard.stop))
            yield (passed := self.screen.passed(batch, self.arithmetic))
            if passed < len(batch):
                return

    @cached_property
    def screen(self) -> Screen | None:
        statement, models = self.instance.statement, self.instance.models
        if isinstance(statement, Lookup) and self.seed is None and self.count < 1 << 62:
            with suppress(InputError):
                return Screen(models[0], statement.table)
        return None

    def judge(self, watched: Sequence[int] = ()) -> Judge[int]:
        judges: dict[type, Callable[[], Judge[int]]] = {
            ForAll: Judge,
            Generates: Judge,
            Lookup: Judge,
            WithMargins: MarginJudge,
            Distinct: lambda: FingerprintJudge(watched),
        }
        return judges[type(self.instance.statement)]()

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
        except Stopped:  # It names the right case already.
            raise
        except Exception:
            if started or len(batch) == 1:
                raise
        if not started:
            yield from self._observations(batch[: len(batch) // 2])
            yield from self._observations(batch[len(batch) // 2 :])

    def cases(self, indices: Sequence[int]) -> list[Case]:
        domain = self.instance.statement.domain
        if self.seed is None and isinstance(indices, range):
            return list(map(domain.element, domain.all_digits(indices)))
        return [domain.element(self.digits(index)) for index in indices]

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
        return self.instance.cases_at_once(self.arithmetic)


Tallies = Generator[Tally, None, None]


def in_turn(sweep: Sweep, interrupt: Interrupt, start: int = 0) -> Tallies:
    """One batch after another, in this process."""
    size, largest = FIRST_BATCH, (sweep._rougher or sweep).batch_size
    while start < sweep.count:
        shard = range(start, min(start + min(size, largest), sweep.count))
        yield sweep.tally(shard, interrupt)
        start, size = shard.stop, GROWTH * (shard.stop - start)
        largest = SCREENED_AT_ONCE if start < sweep.count and sweep.screen else largest
