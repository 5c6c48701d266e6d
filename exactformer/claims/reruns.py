"""Running a few cases again, apart from the sweep that met them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.conditions import Condition
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.claims.judges import Failure, Judge, Tag, judge_for
from exactformer.claims.points import Undefined, counterexample_at
from exactformer.claims.results import Counterexample, Outcome
from exactformer.claims.theorems import Theorem
from exactformer.errors import InputError, Undecided, brief


def confirmed(
    instance: Instance, arithmetic: Arithmetic, cases: Sequence[Case]
) -> Counterexample | None:
    """What the plain pass finds wrong with these cases, if anything."""
    if len(cases) == 2 and _same_case(*cases):
        raise InputError(f"the domain lists {brief(cases[0])} twice, which collides with itself")
    failure, _ = judged(instance, cases, _replaying(arithmetic), plain=True)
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
        failure, judge = judged(instance, [first, *(x for x in others if x is not first)], EXACT)
    except (Undecided, Undefined):
        return None
    return True if failure else False if judge.open_question is None else None


def judged(
    instance: Instance, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
) -> tuple[Failure[Case] | None, Judge[Case]]:
    """Judge these cases afresh, apart from all others."""
    judge: Judge[Case] = judge_for(instance.statement)
    observations = instance.observe(cases, arithmetic, plain=plain)
    return first_failure(judge, zip(cases, observations, strict=True)), judge


def first_failure(
    judge: Judge[Tag], seen: Iterable[tuple[Tag, Observation]]
) -> Failure[Tag] | None:
    for tag, observation in seen:
        if failure := judge.see(tag, observation):
            return failure
    return judge.finish()


def plain_pass_agrees(
    instance: Instance, arithmetic: Arithmetic, judge: Judge[Tag], tag: Tag, case: Case
) -> bool:
    """On a case that the judge has passed. False if it cannot tell; to disagree ends the check."""
    try:
        (seen,) = instance.observe([case], _replaying(arithmetic), plain=True)
        if isinstance(seen, Undecided):
            return False
        if not isinstance(seen, Exception) and judge.agrees(tag, seen):
            return True
    except Undecided:
        return False
    raise Undecided(
        f"the plain pass disagrees with the fast one on {brief(case)}; unless the claim's own "
        "functions vary from call to call, that is a bug in exactformer"
    )


def _replaying(arithmetic: Arithmetic) -> Arithmetic:
    """Balls speak of the network over the reals, so their findings are replayed exactly."""
    return EXACT if arithmetic.kind == "real" else arithmetic


def _same_case(one: Case, other: Case) -> bool:
    return all(
        np.array_equal(x, other[k]) if isinstance(x, np.ndarray) else x == other[k]
        for k, x in one.items()
    )
