"""The core. It issues each verdict, or has `prove` do so, and replays each counterexample."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.claims.boxes import Box, Cover
from exactformer.claims.conditions import Condition
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Case, Instance
from exactformer.claims.judges import Failure, Judge, judge_for
from exactformer.claims.points import Undefined, counterexample_at
from exactformer.claims.reduction import Progress, Unfit
from exactformer.claims.results import Counterexample, Outcome, Verdict
from exactformer.claims.theorems import Theorem
from exactformer.errors import InputError, Undecided, brief, unknown

METHODS = ("auto", "enumeration", "reduction")
FIRST_BATCH = 4
"""Batches grow from here, since most false claims fail at once."""
MAX_SUSPECTS = 24
MAX_SHRINKING_STEPS = 200


@dataclass(frozen=True, kw_only=True)
class Plan:
    method: str = "auto"
    sample: int | None = None
    seed: int = 0
    enumerate_up_to: int = 50_000
    """Enumeration rests on less than a reduction does, so `auto` prefers it while it is cheap."""
    progress: Progress = lambda done, total: None

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown("method", self.method, METHODS)
        if self.sample is not None and (self.sample < 1 or self.method != "auto"):
            raise InputError("a sample has at least 1 input, and takes no other method")


def decide(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Outcome:
    if isinstance(instance.statement, Theorem):
        from exactformer.claims.prove import prove  # Only a theorem waits for the search to load.

        return prove(instance.statement, arithmetic)
    return _Trial(instance, arithmetic, plan).outcome()


def confirmed(
    instance: Instance, arithmetic: Arithmetic, cases: Sequence[Case]
) -> Counterexample | None:
    """What the plain pass finds wrong with these cases, if anything."""
    if len(cases) == 2 and _same_case(*cases):
        raise InputError(f"the domain lists {brief(cases[0])} twice, which collides with itself")
    # Balls speak of the network over the reals, so their findings are replayed exactly.
    replaying = EXACT if arithmetic.kind == "real" else arithmetic
    failure, _ = _test(instance, cases, replaying, plain=True)
    if failure is None:
        return None
    cause, inputs = failure.cause, instance.inputs(failure.tags)
    found = Counterexample(variables=failure.tags, inputs=inputs, about=str(cause))
    if not isinstance(cause, Condition):
        return found
    left, right = cause.operands
    return replace(found, about=cause.about, relation=cause.relation, left=left, right=right)


def fails_exactly(instance: Instance, outcome: Outcome) -> bool | None:
    """Whether the counterexample is one over the reals too. None if there is no telling."""
    if outcome.counterexample is None:
        return None
    first, *others = outcome.counterexample.variables
    try:
        if isinstance(instance.statement, Theorem):
            return counterexample_at(instance.statement, first, EXACT) is not None
        failure, judge = _test(instance, [first, *(x for x in others if x is not first)], EXACT)
    except (Undecided, Undefined):
        return None
    return True if failure else None if judge.open_question else False


def _test(
    instance: Instance, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
) -> tuple[Failure[Case] | None, Judge[Case]]:
    """Judge these cases afresh, apart from all others."""
    judge: Judge[Case] = judge_for(instance.statement)
    observations = instance.observe(cases, arithmetic, plain=plain)
    for case, observation in zip(cases, observations, strict=True):
        if failure := judge.see(case, observation):
            return failure, judge
    return judge.finish(), judge


class _Trial:
    def __init__(self, instance: Instance, arithmetic: Arithmetic, plan: Plan) -> None:
        self.instance, self.arithmetic, self.plan = instance, arithmetic, plan
        self.domain = instance.statement.domain
        self.method = "enumeration"
        self.judge: Judge[Digits] = judge_for(instance.statement)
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
        if failure := self.search(map(self.domain.digits, range(count)), count):
            # Cases come in lexicographic order, so the first to fail cannot be shrunk.
            return self.refutation(self.cases(failure.tags), failure.tags)
        if count < size:
            raise Undecided(
                f"the domain has more than {limit:,} inputs{self.obstacle}; "
                "raise --max-inputs, or try some with --sample N"
            )
        return self.confirmation("verified", size)

    def by_sampling(self, count: int) -> Outcome:
        self.method = "sampling"
        if failure := self.search(self.domain.sample(count, self.plan.seed), count):
            smallest = self.shrink(failure.tags)
            return self.refutation(self.cases(smallest), smallest)
        return self.confirmation("sampled", count)

    def by_reduction(self) -> Outcome | None:
        self.method = "reduction"
        try:
            suspects = self.instance.reduction.suspects(self.arithmetic, self.plan.progress)
            tried = 0
            for case in islice(suspects, MAX_SUSPECTS):
                tried += 1
                if self.fails([case]):
                    self.judge.decided = tried
                    return self.refutation([case])
            if not tried:
                return self.issue("verified", self.domain.size)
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
            failure, _ = _test(self.instance, points, EXACT if real else self.arithmetic)
            self.judge.decided += len(points)
            if failure:
                return self.refutation(failure.tags)
        if real:
            return self.issue("verified", cover.cells, values=cover.bounds)
        if self.arithmetic.kind == "estimate":
            return self.issue("sampled", self.judge.decided)
        raise Undecided("a box is covered only over the reals; use --arithmetic exact")

    def search(self, all_digits: Iterable[Digits], count: int) -> Failure[Digits] | None:
        done = 0
        for batch in self.batches(iter(all_digits)):
            observations = self.instance.observe(self.cases(batch), self.arithmetic)
            for digits, observation in zip(batch, observations, strict=True):
                if failure := self.judge.see(digits, observation):
                    return failure
            done += len(batch)
            self.plan.progress(done, count)
        return self.judge.finish()

    def batches(self, all_digits: Iterator[Digits]) -> Iterator[list[Digits]]:
        largest = self.instance.batch_size(self.arithmetic)
        size = FIRST_BATCH
        while batch := list(islice(all_digits, min(size, largest))):
            yield batch
            size = min(16 * size, largest)

    def cases(self, all_digits: Sequence[Digits]) -> list[Case]:
        # Each once: a collision within one case names it twice, and twice it would always collide.
        return [self.domain.element(digits) for digits in dict.fromkeys(all_digits)]

    def fails(self, cases: Sequence[Case]) -> bool:
        return _test(self.instance, cases, self.arithmetic)[0] is not None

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

    def confirmation(self, verdict: Verdict, count: int) -> Outcome:
        if self.judge.open_question:
            raise self.judge.open_question
        if self.judge.fullest is None:
            raise InputError("the claim states nothing on any input, so it could not have failed")
        digits, stated = self.judge.fullest
        (again,) = self.instance.observe(self.cases([digits]), self.arithmetic)
        if isinstance(again, Exception) or len(again) != stated:
            raise InputError(
                "the claim states something else when it is given the same input again; "
                "does it read an iterator that was made outside it, and is now used up?"
            )
        return self.issue(verdict, count, values=self.judge.summary())

    def refutation(self, cases: Sequence[Case], digits: Sequence[Digits] = ()) -> Outcome:
        found = confirmed(self.instance, self.arithmetic, cases)
        if found is None:
            raise Undecided("a counterexample was found, but the plain pass does not confirm it")
        return self.issue(
            "refuted", self.judge.decided, counterexample=replace(found, digits=digits)
        )

    def issue(self, verdict: Verdict, count: int, **details: Any) -> Outcome:
        if self.arithmetic.kind == "estimate" and verdict != "undecided":
            verdict = "estimated-false" if verdict == "refuted" else "estimated-true"
        return Outcome(verdict=verdict, method=self.method, inputs_checked=count, **details)


def _same_case(one: Case, other: Case) -> bool:
    return all(
        np.array_equal(x, other[k]) if isinstance(x, np.ndarray) else x == other[k]
        for k, x in one.items()
    )


def _smaller(digits: Digits) -> Iterator[Digits]:
    for place, digit in enumerate(digits):
        for lower in dict.fromkeys([0, digit // 2, digit - 1] if digit else []):
            yield (*digits[:place], lower, *digits[place + 1 :])
