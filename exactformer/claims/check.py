"""Checking one claim: the core's verdict, its broken twins, and a comparison to the exact run."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import Budget, spending
from exactformer.claims.decide import Plan, decide
from exactformer.claims.instance import Instance
from exactformer.claims.proof import (
    Claim,
    expectation,
    instantiate,
    repair_of,
    settings_of,
)
from exactformer.claims.reduction import Progress
from exactformer.claims.results import Outcome, Result, TwinResult
from exactformer.engine.departure import Comparison, compare_with_exact
from exactformer.errors import InputError, Undecided, brief, located

MAX_INPUTS_COMPARED = 512


def check(
    claim: Claim,
    parameters: Mapping[str, Any] | None = None,
    *,
    arithmetic: str = "exact",
    method: str = "auto",
    sample: int | None = None,
    seed: int = 0,
    budget: Budget | None = None,
    progress: Progress | None = None,
) -> Result:
    """Give the claim a verdict at these parameters, calling `progress(done, total)` on the way."""
    if not isinstance(claim, Claim):
        raise InputError(f"check takes one claim, such as proof['name'], not {brief(claim)}")
    numbers = arithmetic_named(arithmetic)
    sample = claim._sample if sample is None and method == "auto" else sample
    plan = Plan(method=method, sample=sample, seed=seed, progress=progress or Plan.progress)
    with located(claim.id), spending(budget or Budget()):
        settings = settings_of(claim, parameters or {})
        instance = instantiate(claim, settings)
        outcome = decide(instance, numbers, plan)
        return Result(
            **vars(replace(outcome, values={**instance.statement.values, **outcome.values})),
            id=claim.id,
            title=claim.title,
            note=claim.note,
            formula=claim.formula,
            expected=expectation(claim, settings),
            repaired_by=repair_of(claim),
            parameters=settings,
            arithmetic=numbers.name,
            domain_size=instance.statement.domain.size,
            depths=[model.depth for model in instance.models],
            seed=seed if outcome.method == "sampling" else None,
            twins=[_twin(claim, i) for i in range(len(claim._twins)) if numbers is EXACT],
            departure=departure(instance, numbers, outcome),
        )


@lru_cache(maxsize=32)
def _twin(claim: Claim, index: int) -> TwinResult:
    """A twin has parameters and a budget of its own, so a grid of checks needs it only once."""
    twin = claim._twins[index]
    with spending(Budget()):
        instance = instantiate(claim, {**twin.parameters, **twin.changes})
        outcome = decide(instance, EXACT, Plan(sample=claim._sample))
    return TwinResult(changes=twin.changes, parameters=twin.parameters, outcome=outcome)


def departure(instance: Instance, arithmetic: Arithmetic, outcome: Outcome) -> Comparison | None:
    """Compare with the exact run: on the counterexample, or else on the domain's first inputs."""
    if arithmetic.kind == "real" or not instance.models or outcome.holds is None:
        return None
    if outcome.counterexample:
        inputs = outcome.counterexample.inputs
    else:
        domain = instance.statement.domain
        affordable = instance.batch_size(domain.element(domain.digits(0)), EXACT) // 8
        count = min(domain.size, MAX_INPUTS_COMPARED, max(1, affordable))
        inputs = instance.inputs([domain.element(domain.digits(i)) for i in range(count)])
    try:
        return compare_with_exact(instance.models, inputs, arithmetic, instance.only_row)
    except Undecided:
        return None
