"""The core. It issues each verdict, or has `prove` do so, and replays each counterexample."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.claims import repeats
from exactformer.claims.boxes import Box, Cover
from exactformer.claims.domains import Digits, Domain, as_domain
from exactformer.claims.fingerprints import FingerprintJudge, share_a_fingerprint
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.claims.judges import DistinctJudge, Judge
from exactformer.claims.reduction import Progress, Unfit
from exactformer.claims.reruns import confirmed, first_failure, judged, plain_pass_agrees
from exactformer.claims.results import Outcome, Verdict
from exactformer.claims.shards import FIRST_BATCH, Interrupt, Schedule, Sweep, Tally, in_turn
from exactformer.claims.theorems import Theorem
from exactformer.doubts import pass_on
from exactformer.errors import InputError, Undecided, brief, unknown

METHODS = ("auto", "enumeration", "reduction")
MAX_SUSPECTS = 24
MAX_SHRINKING_STEPS = 200


@dataclass(frozen=True, kw_only=True)
class Plan:
    method: str = "auto"
    sample: int | None = None
    seed: int = 0
    cross_check: int = 0
    """How many of the cases that passed are run again by the plain pass."""
    enumerate_up_to: int = 50_000
    """Enumeration rests on less than a reduction does, so `auto` prefers it while it is cheap."""
    progress: Progress = lambda done, total: None
    interrupt: Interrupt = lambda: None
    schedule: Schedule | None = None
    """Where the shards of a sweep are run. By default here, one after another."""

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        if self.sample is not None and (self.sample < 1 or self.method != "auto"):
            raise InputError("a sample has at least 1 input, and takes no other method")
        if not isinstance(self.seed, int):
            raise InputError(f"a seed is an integer, not {brief(self.seed)}")
        if type(self.cross_check) is not int or self.cross_check < 0:
            raise InputError(f"--cross-check is 0 or more inputs, not {brief(self.cross_check)}")


def decide(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Outcome:
    if isinstance(instance.statement, Theorem):
        from exactformer.claims.prove import prove  # Only a theorem waits for the search to load.

        outcome = prove(instance.statement, arithmetic)
        instance.memory.require_nothing_used_up()
        return outcome
    return _Trial(instance, arithmetic, plan).outcome()


class _Trial:
    def __init__(self, instance: Instance, arithmetic: Arithmetic, plan: Plan) -> None:
        self.instance, self.arithmetic, self.plan = instance, arithmetic, plan
        self.domain = instance.statement.domain
        self.method = "enumeration"
        self.judge: Judge[int] = Judge()
        self.obstacle = ""

    def outcome(self) -> Outcome:
        size, plan = self.domain.size, self.plan
        try:
            if isinstance(self.instance.statement, Box):
                return self.by_subdivision(Cover(self.instance, self.instance.statement.sides))
            if plan.sample is not None and plan.sample < size:
                return self.by_sampling(plan.sample)
            large = plan.method == "auto" and size > min(
                plan.enumerate_up_to, current_budget().inputs
            )
            if (large or plan.method == "reduction") and (
                settled := self.by_reduction()
            ) is not None:
                return settled
            return self.by_enumeration()
        except Undecided as question:
            return self.issue("undecided", self.judge.decided, reason=str(question))

    def by_enumeration(self) -> Outcome:
        self.method = "enumeration"
        size, limit = self.domain.size, current_budget().inputs
        count = size if size <= limit else min(FIRST_BATCH, limit)
        sweep = Sweep(self.instance, self.arithmetic, count)
        if failing := self.search(sweep):
            # Cases come in lexicographic order, so the first to fail cannot be shrunk.
            return self.refutation(self.cases(failing), failing)
        if count < size:
            raise Undecided(
                f"the domain has more than {limit:,} inputs{self.obstacle}; "
                "raise --max-inputs, or try some with --sample N"
            )
        return self.confirmation("verified", sweep)

    def by_sampling(self, count: int) -> Outcome:
        self.method = "sampling"
        sweep = Sweep(self.instance, self.arithmetic, count, self.plan.seed)
        if failing := self.search(sweep):
            smallest = self.shrink(failing)
            return self.refutation(self.cases(smallest), smallest)
        return self.confirmation("sampled", sweep)

    def by_reduction(self) -> Outcome | None:
        self.method = "reduction"

        def progress(done: int, total: int) -> None:
            self.plan.interrupt()
            self.plan.progress(done, total)

        try:
            suspects = self.instance.reduction.suspects(self.arithmetic, progress)
            tried = 0
            for case in islice(suspects, MAX_SUSPECTS):
                tried += 1
                if self.fails([case]):
                    self.judge.decided = tried
                    return self.refutation([case])
            if not tried:
                cases = map(self.domain.element, self.rechecked(self.domain))
                agreed = self.cross_check(enumerate(cases))
                return self.issue("verified", self.domain.size, cross_checked=agreed)
            obstacle = "a step of its argument does not go through, yet no input tried there fails"
        except Unfit as unfit:
            obstacle = str(unfit)
        if self.plan.method == "reduction":
            raise Undecided(f"no reduction settles it: {obstacle}; try --method enumeration")
        if self.instance.models and self.instance.only_row is not None:
            self.obstacle = f", and no reduction settles it: {obstacle}"
        return None

    def by_subdivision(self, cover: Cover) -> Outcome:
        self.method = "subdivision"
        # Balls say nothing of a network that rounds, so there points are all that can be tried.
        real = self.arithmetic.kind == "real"
        for points in cover.suspects() if real else cover.grid():
            self.plan.interrupt()
            failure, _ = judged(self.instance, points, EXACT if real else self.arithmetic)
            self.judge.decided += len(points)
            if failure:
                return self.refutation(failure.tags)
        self.require_repeatable(self.instance.first_cases(1), self.domain.size, self.domain.digits)
        if real:
            return self.issue("verified", cover.cells, values=cover.bounds)
        if self.arithmetic.kind == "estimate":
            return self.issue("sampled", self.judge.decided)
        raise Undecided("a box is covered only over the reals; use --arithmetic exact")

    def search(self, sweep: Sweep) -> list[Digits]:
        """The first case that fails, or the first two that collide. If none, all were judged."""
        self.judge = sweep.judge(self.watched(sweep))
        last = self.gather(sweep)
        failing = self.collision(sweep)
        if failing or last.ending == "failure":
            failing = failing or (last.stop,)
        elif last.ending == "irrational":
            self.judge = DistinctJudge()
            failure = first_failure(self.judge, self.each_case(sweep))
            failing = failure.tags if failure else ()
        elif last.ending == "undecided":
            raise Undecided(last.reason)
        elif last.ending == "error":
            judged(self.instance, sweep.cases([last.stop]), self.arithmetic)
            raise Undecided(f"a case raised {last.reason}, but not when it was run again")
        elif last.stop != sweep.count:
            raise Undecided(f"no shard covered the cases from {last.stop:,} on")
        if failing:
            self.judge.decided = max(failing) + 1
        return list(map(sweep.digits, failing))

    def gather(self, sweep: Sweep) -> Tally:
        """Absorb tallies for as long as nothing is amiss, and give the last.

        Each must start where the one before it stopped. So every case is counted once, and what is
        found first does not depend on how the cases were split.
        """
        plan, last, searched = self.plan, Tally(0, 0, {}), 0
        tallies = plan.schedule(sweep) if plan.schedule else in_turn(sweep, plan.interrupt)
        with closing(tallies):
            for tally in tallies:
                if not last.stop == tally.start <= tally.stop <= sweep.count:
                    raise Undecided(f"no shard covered the cases from {last.stop:,} on")
                self.judge.absorb(tally.findings)
                pass_on(tally.findings.get("doubts", {}))
                last = tally
                plan.progress(last.stop, sweep.count)
                if last.ending != "finished":
                    break
                # A look for collisions reads all fingerprints, so the looks get ever rarer.
                if 4 * searched <= last.stop <= sweep.count // 2:
                    searched = last.stop
                    if self.collision(sweep):
                        break
        return last

    def collision(self, sweep: Sweep) -> tuple[int, ...]:
        """The first true collision among the cases whose fingerprints have been absorbed."""
        for pairs in self.judge.suspects() if isinstance(self.judge, FingerprintJudge) else ():
            seen = dict(sweep.observed(sorted(set().union(*pairs)), self.plan.interrupt))
            if not all(share_a_fingerprint(seen[i], seen[j]) for i, j in pairs):
                raise Undecided("a case gave other values when it was run again")
            if failure := first_failure(DistinctJudge(), seen.items()):
                return failure.tags
        return ()

    def each_case(self, sweep: Sweep) -> Iterator[tuple[int, Observation]]:
        for index, observation in sweep.observed(range(sweep.count), self.plan.interrupt):
            yield index, observation
            self.plan.progress(index + 1, sweep.count)

    def cases(self, all_digits: Sequence[Digits]) -> list[Case]:
        # Each once: a collision within one case names it twice, and twice it would always collide.
        return [self.domain.element(digits) for digits in dict.fromkeys(all_digits)]

    def fails(self, cases: Sequence[Case]) -> bool:
        return judged(self.instance, cases, self.arithmetic)[0] is not None

    def shrink(self, failing: Sequence[Digits]) -> Sequence[Digits]:
        """Lower one digit at a time, for as long as the claim still fails."""
        if len(failing) > 1:
            return failing
        (smallest,) = failing
        candidates = _smaller(smallest)
        for _ in range(MAX_SHRINKING_STEPS):
            if (digits := next(candidates, None)) is None:
                break
            if self.fails(self.cases([digits])):
                smallest, candidates = digits, _smaller(digits)
        return [smallest]

    def confirmation(self, verdict: Verdict, sweep: Sweep) -> Outcome:
        if self.judge.open_question is not None:
            raise Undecided(self.judge.open_question)
        if self.judge.decided != sweep.count:
            raise Undecided("the shards did not decide each case exactly once")
        if self.judge.fullest is None:
            raise InputError("the claim states nothing on any input, so it could not have failed")
        index, stated = self.judge.fullest
        self.require_repeatable(sweep.cases([index]), sweep.count, sweep.digits, stated)
        values = self.judge.summary()
        agreed = self.cross_check((i, sweep.cases([i])[0]) for i in self.watched(sweep))
        return self.issue(verdict, sweep.count, values=values, cross_checked=agreed)

    def require_repeatable(
        self,
        cases: Sequence[Case],
        count: int,
        digits_at: Callable[[int], Digits],
        stated: int | None = None,
    ) -> None:
        spaced = min(count, repeats.MAX_CASES)
        indices = (count - 1 - i * count // spaced for i in range(spaced))
        more = (self.domain.element(digits_at(index)) for index in indices)
        numbers = EXACT if self.arithmetic.kind == "real" else self.arithmetic
        repeats.require_repeatable(self.instance, numbers, cases, more, stated)

    def rechecked(self, domain: Domain) -> Iterator[Digits]:
        count = min(self.plan.cross_check, domain.size) if self.instance.models else 0
        return domain.sample(count, self.plan.seed)

    def watched(self, sweep: Sweep) -> list[int]:
        return [index for (index,) in self.rechecked(as_domain(range(sweep.count)))]

    def cross_check(self, cases: Iterable[tuple[int, Case]]) -> int:
        agreed = 0
        for each in cases:
            self.plan.interrupt()
            agreed += plain_pass_agrees(self.instance, self.arithmetic, self.judge, *each)
        return agreed

    def refutation(self, cases: Sequence[Case], digits: Sequence[Digits] = ()) -> Outcome:
        self.require_repeatable(cases, 0, self.domain.digits)
        found = confirmed(self.instance, self.arithmetic, cases)
        if found is None:
            raise Undecided("a counterexample was found, but the plain pass does not confirm it")
        return self.issue(
            "refuted", self.judge.decided, counterexample=replace(found, digits=digits)
        )

    def issue(self, verdict: Verdict, count: int, **details: Any) -> Outcome:
        if self.arithmetic.kind == "estimate" and verdict != "undecided":
            verdict = "estimated-false" if verdict == "refuted" else "estimated-true"
        details["fast_paths"] = sorted(self.judge.fast_paths)
        return Outcome(verdict=verdict, method=self.method, inputs_checked=count, **details)


def _smaller(digits: Digits) -> Iterator[Digits]:
    for place, digit in enumerate(digits):
        for lower in dict.fromkeys([0, digit // 2, digit - 1] if digit else []):
            yield (*digits[:place], lower, *digits[place + 1 :])
