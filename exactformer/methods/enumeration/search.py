"""Running a sweep to its first failure, or to its end."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from exactformer.claims.domains import Digits
from exactformer.claims.instance import Instance, Observation
from exactformer.doubts import pass_on
from exactformer.errors import InputError, Undecided
from exactformer.methods.enumeration.fingerprints import FingerprintJudge, share_a_fingerprint
from exactformer.methods.enumeration.sweep import Sweep, Tally, in_turn
from exactformer.verdicts.evidence import Cover, Evidence, Inconclusive, Passed, Sample, Suspects
from exactformer.verdicts.judges import DistinctJudge
from exactformer.verdicts.plain_pass import first_failure, judged
from exactformer.verdicts.plan import Plan


class Search:
    def __init__(self, sweep: Sweep, plan: Plan) -> None:
        self.sweep, self.plan = sweep, plan
        self.judge = sweep.judge(plan.cross_checked(sweep.instance, sweep.count))

    def evidence(self, on_passing: Callable[["Search"], Evidence]) -> Evidence:
        try:
            failing = self._failing()
            found = suspects_at(self.sweep.instance, failing) if failing else on_passing(self)
        except Undecided as question:
            found = Inconclusive(reason=str(question))
        return replace(found, count=self.judge.decided, fast_paths=[*self.judge.fast_paths])

    def passed(self, kind: type[Cover] | type[Sample]) -> Evidence:
        judge, sweep = self.judge, self.sweep
        if judge.open_question is not None:
            raise Undecided(judge.open_question)
        if judge.decided != sweep.count:
            raise Undecided("the shards did not decide each case exactly once")
        if judge.fullest is None:
            raise InputError("the claim states nothing on any input, so it could not have failed")
        passed = Passed(sweep.count, lambda i: sweep.cases([i])[0], judge.agrees, judge.fullest)
        return kind(passed=passed, values=judge.summary())

    def _failing(self) -> list[Digits]:
        """The first case that fails, or the first two that collide. If none, all were judged."""
        last = self._gather()
        failing = self._collision()
        if failing or last.ending == "failure":
            failing = failing or (last.stop,)
        elif last.ending == "irrational":
            self.judge = DistinctJudge()
            failure = first_failure(self.judge, self._each_case())
            failing = failure.tags if failure else ()
        elif last.ending == "undecided":
            raise Undecided(last.reason)
        elif last.ending == "error":
            judged(self.sweep.instance, self.sweep.cases([last.stop]), self.sweep.arithmetic)
            raise Undecided(f"a case raised {last.reason}, but not when it was run again")
        elif last.stop != self.sweep.count:
            raise Undecided(f"no shard covered the cases from {last.stop:,} on")
        if failing:
            self.judge.decided = max(failing) + 1
        return list(map(self.sweep.digits, failing))

    def _gather(self) -> Tally:
        """Absorb tallies for as long as nothing is amiss, and give the last.

        Each must start where the one before it stopped. So every case is counted once, and what is
        found first does not depend on how the cases were split.
        """
        plan, last, searched = self.plan, Tally(0, 0, {}), 0
        tallies = (
            plan.schedule(self.sweep) if plan.schedule else in_turn(self.sweep, plan.interrupt)
        )
        with closing(tallies):
            for tally in tallies:
                if not last.stop == tally.start <= tally.stop <= self.sweep.count:
                    raise Undecided(f"no shard covered the cases from {last.stop:,} on")
                self.judge.absorb(tally.findings)
                pass_on(tally.findings.get("doubts", {}))
                last = tally
                plan.progress(last.stop, self.sweep.count)
                if last.ending != "finished":
                    break
                # This reads all fingerprints, so do it only when their count has quadrupled.
                if 4 * searched <= last.stop <= self.sweep.count // 2:
                    searched = last.stop
                    if self._collision():
                        break
        return last

    def _collision(self) -> tuple[int, ...]:
        """The first true collision among the cases whose fingerprints have been absorbed."""
        for pairs in self.judge.suspects() if isinstance(self.judge, FingerprintJudge) else ():
            seen = dict(self.sweep.observed(sorted(set().union(*pairs)), self.plan.interrupt))
            if not all(share_a_fingerprint(seen[i], seen[j]) for i, j in pairs):
                raise Undecided("a case gave other values when it was run again")
            if failure := first_failure(DistinctJudge(), seen.items()):
                return failure.tags
        return ()

    def _each_case(self) -> Iterator[tuple[int, Observation]]:
        for index, observation in self.sweep.observed(range(self.sweep.count), self.plan.interrupt):
            yield index, observation
            self.plan.progress(index + 1, self.sweep.count)


def suspects_at(instance: Instance, digits: Sequence[Digits]) -> Suspects:
    # Each once: a collision within one case names it twice, and twice it would always collide.
    cases = list(map(instance.statement.domain.element, dict.fromkeys(digits)))
    return Suspects(cases=cases, digits=digits)
