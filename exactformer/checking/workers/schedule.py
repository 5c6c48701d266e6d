"""Where and when the shards of a command's sweeps are run. No verdict is issued here."""

import os
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import cache, partial
from math import inf
from typing import Any, Self

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import Budget, current_budget
from exactformer.checking.workers import rebuilding
from exactformer.checking.workers.rebuilding import Job, Origin, digest_of_values
from exactformer.checking.workers.revisions import code_digest
from exactformer.claims.proof import Claim, Settings
from exactformer.claims.statements import Distinct
from exactformer.errors import InputError, Undecided, brief
from exactformer.methods.enumeration.sweep import FIRST_BATCH, GROWTH, Sweep, Tallies, Tally
from exactformer.opened import listening
from exactformer.sweeps.checkpoint import Checkpoint
from exactformer.sweeps.cluster import Cluster
from exactformer.sweeps.data_files import OWN, DataFiles, first_changed, portable
from exactformer.sweeps.dispatch import Shards, Workers, in_order
from exactformer.sweeps.processes import Processes
from exactformer.verdicts.plan import Plan

MAX_JOBS = 1024
MAX_DISTINCT_SHARD = 1 << 15
"""Its tally has a fingerprint of each value, so its size is bounded, and not only its time."""
ALONE_SECONDS = 0.1
WORTH_SHARING_SECONDS = 1.0
"""A worker takes about half of this to start. So a sweep is begun here, and may well end here."""


@dataclass(frozen=True, kw_only=True)
class Resources:
    jobs: int = 1
    scheduler: str | None = None
    checkpoint: str | os.PathLike[str] | None = None
    timeout: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.jobs, int) or not 1 <= self.jobs <= MAX_JOBS:
            raise InputError(f"--jobs is from 1 to {MAX_JOBS:,}, not {brief(self.jobs)}")
        if self.jobs > 1 and self.scheduler is not None:
            raise InputError("give --jobs or --scheduler, not both")
        if self.timeout is not None and not (
            isinstance(self.timeout, int | float) and 0 < self.timeout < inf
        ):
            raise InputError(
                f"--timeout is a positive number of seconds, not {brief(self.timeout)}"
            )

    @property
    def rebuild_claims(self) -> bool:
        return self.jobs > 1 or self.scheduler is not None or self.checkpoint is not None


class Spread:
    """The workers, the checkpoint and the deadline, which all claims of one command share."""

    def __init__(
        self, resources: Resources, origins: Mapping[Claim, Origin], files: DataFiles | None = None
    ) -> None:
        """`files` are those that were read while the claims were loaded."""
        if resources.rebuild_claims and rebuilding.is_rebuilding.get():
            raise InputError('the script must call xf.check under if __name__ == "__main__":')
        self._resources, self._origins = resources, origins
        self._deadline = time.monotonic() + (resources.timeout or inf)
        self._workers: Workers | None = None
        self._checkpoint: Checkpoint | None = None
        self._opened = ExitStack()
        # Taken at once, while the files are still those that were run.
        rebuilt = origins.items() if resources.rebuild_claims else ()
        self._code = {claim: code_digest(claim.id, origin.scripts) for claim, origin in rebuilt}
        self._files = files or DataFiles()

    def __enter__(self) -> Self:
        if self._resources.scheduler is not None:
            self._workers = self._opened.enter_context(closing(Cluster(self._resources.scheduler)))
        elif self._resources.jobs > 1:
            self._workers = self._opened.enter_context(closing(Processes(self._resources.jobs)))
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()

    def resume(
        self,
        grids: Mapping[Claim, Sequence[Settings]],
        arithmetic: Arithmetic,
        sample: int | None,
        seed: int,
        budget: Budget,
        tolerance: Any = None,
    ) -> None:
        """Open the checkpoint, if one is wanted. These must be what it was begun with."""
        if self._resources.checkpoint is None:
            return
        command = {
            "the claims": digest_of_values(claim.id for claim in grids),
            "the parameters": digest_of_values(grids.values()),
            "the arithmetic": arithmetic.name,
            "--sample or --seed": digest_of_values([sample, seed]),
            "--tolerance": digest_of_values([tolerance]),
            "--max-bits or --max-layers": digest_of_values([budget.bits, budget.layers]),
            rebuilding.CODE: digest_of_values(self._code[claim] for claim in grids),
        }
        checkpoint = Checkpoint(self._resources.checkpoint, command)
        self._checkpoint = self._opened.enter_context(closing(checkpoint))
        self._opened.enter_context(listening(self._files.note))

    def plan(self, plan: Plan, claim: Claim, settings: Settings) -> Plan:
        """The plan, for this claim at these settings and for no other."""
        if self._resources.timeout is not None:
            plan = replace(plan, interrupt=self._interrupt)
        if self._resources.rebuild_claims:
            plan = replace(plan, schedule=partial(self._tallies, claim, settings))
        return plan

    def _interrupt(self) -> None:
        if time.monotonic() > self._deadline:
            advice = "run it again to go on" if self._checkpoint else "raise --timeout"
            raise Undecided(f"the time limit of {self._resources.timeout:g} s ran out; {advice}")

    def _tallies(self, claim: Claim, settings: Settings, sweep: Sweep) -> Tallies:
        identity = cache(partial(rebuilding.identity_of, sweep))

        def job() -> Job:
            return Job(
                token=uuid.uuid4().hex,
                origin=self._origins[claim],
                settings=settings,
                kind=type(sweep),
                arithmetic=sweep.arithmetic.name,
                budget=current_budget(),
                count=sweep.count,
                seed=sweep.seed,
                identity=rebuilding.sent_identity(self._code[claim], identity()),
                lists_files=self._checkpoint is not None,
            )

        if self._checkpoint is None:
            yield from self._fresh(sweep, 0, job)
            return
        place = [list(self._origins).index(claim), settings, sweep.count, sweep.seed]
        name, start = sweep.name + digest_of_values(place)[:32], 0
        folder, listed = self._origins[claim].scripts[0].parent, dict[str, str | None]()
        records = partial(self._checkpoint.records, name, identity(), [rebuilding.OBJECTS])
        for record in records():
            listed |= record.get("files", {})
        if changed := first_changed(listed, folder):
            raise self._checkpoint.stale(f"the file {changed}")
        for record in records():
            yield Tally(**record)
            start = record["stop"]
        with closing(self._fresh(sweep, start, job)) as tallies:
            for tally in tallies:
                # What stopped a shard is not saved. It is met again, unless it was the clock.
                if tally.start < tally.stop:
                    saved = {"start": tally.start, "stop": tally.stop, "findings": tally.findings}
                    files = portable({**self._files.digests, **tally.files}, folder)
                    new = {
                        path: x
                        for path, x in files.items()
                        if path not in listed or x == OWN != listed[path]
                    }
                    self._checkpoint.save(name, saved | {"files": new})
                    listed.update(new)
                yield tally

    def _fresh(self, sweep: Sweep, start: int, job: Callable[[], Job]) -> Tallies:
        most = MAX_DISTINCT_SHARD if isinstance(sweep.instance.statement, Distinct) else sweep.count
        shards = Shards(start, sweep.count, first=FIRST_BATCH, growth=GROWTH, most=most)
        begun = time.monotonic()
        while shards:
            shard, now = shards.cut(), time.monotonic()
            tally = sweep.tally(shard, self._interrupt)
            shards.took(shard, time.monotonic() - now)
            yield tally
            long = time.monotonic() - begun >= ALONE_SECONDS
            if self._workers and shards and long and shards.seconds_left >= WORTH_SHARING_SECONDS:
                yield from in_order(self._workers, job(), shards, self._interrupt)
