"""Running a few cases again, apart from the method that met them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.conditions import Condition
from exactformer.claims.instance import Case, Instance, Observation
from exactformer.errors import InputError, Undecided, brief
from exactformer.verdicts.evidence import Passed
from exactformer.verdicts.judges import Failure, Judge, Tag, judge_for
from exactformer.verdicts.outcome import Counterexample


def confirmed(
    instance: Instance, arithmetic: Arithmetic, cases: Sequence[Case]
) -> Counterexample | None:
    """What the plain pass finds wrong with these cases, if anything."""
    if len(cases) == 2 and _same_case(*cases):
        raise InputError(f"the domain lists {brief(cases[0])} twice, which collides with itself")
    failure, judge = judged(instance, cases, replaying(arithmetic), plain=True)
    if failure is None:
        if judge.open_question is not None:
            raise Undecided(judge.open_question)
        return None
    cause, inputs = failure.cause, instance.inputs(failure.tags)
    found = Counterexample(variables=failure.tags, inputs=inputs, about=str(cause))
    if not isinstance(cause, Condition):
        return found
    left, right = cause.operands
    return replace(found, about=cause.about, relation=cause.relation, left=left, right=right)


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
    instance: Instance, arithmetic: Arithmetic, passed: Passed, index: int
) -> bool:
    """False if it cannot tell. To disagree ends the check."""
    case, numbers = passed.case_at(index), replaying(arithmetic).evaluations[0]
    try:
        (seen,) = instance.observe([case], numbers, plain=True)
        if isinstance(seen, Undecided):
            return False
        if not isinstance(seen, Exception) and passed.agrees and passed.agrees(index, seen):
            return True
    except Undecided:
        return False
    if not arithmetic.encloses:
        raise Undecided(f"{arithmetic.name} passes {brief(case)} in a batch, and fails it alone")
    raise disagreement(case)


def disagreement(case: Case) -> Undecided:
    return Undecided(
        f"the plain pass disagrees with the fast one on {brief(case)}; unless the claim's own "
        "functions vary from call to call, that is a bug in exactformer"
    )


def replaying(arithmetic: Arithmetic) -> Arithmetic:
    """Balls speak of the network over the reals, so their findings are replayed exactly."""
    return EXACT if arithmetic.encloses_reals else arithmetic


def _same_case(one: Case, other: Case) -> bool:
    return all(
        np.array_equal(x, other[k]) if isinstance(x, np.ndarray) else x == other[k]
        for k, x in one.items()
    )
