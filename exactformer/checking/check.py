"""Checking one claim: the core's verdict, its broken twins, and a comparison to the exact run."""

import os
import time
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import Budget, spending
from exactformer.checking.kinds import KINDS, decide, fails_exactly, kind_of
from exactformer.checking.result import Fault, Result, TwinResult
from exactformer.checking.workers.rebuilding import origin_of
from exactformer.checking.workers.schedule import Resources, Spread
from exactformer.claims.instance import Instance
from exactformer.claims.proof import (
    Claim,
    Settings,
    expectation,
    instantiate,
    repair_of,
    settings_of,
)
from exactformer.claims.slips.equalities import python_equalities
from exactformer.diagnosis.departure import compare_with_exact
from exactformer.diagnosis.findings import Comparison
from exactformer.doubts import gathering
from exactformer.errors import OUT_OF_MEMORY, InputError, Undecided, brief, located, unknown
from exactformer.fast_paths import CROSS_CHECKS
from exactformer.verdicts.generation import WrongGeneration
from exactformer.verdicts.outcome import Outcome
from exactformer.verdicts.plan import Plan, Progress

MAX_INPUTS_COMPARED = 512
MAX_COSTLY_COMPARED = 32
CHECKED_FOR_EACH_COMPARED = 256
LEAST_SECONDS = 2


def check(
    claim: Claim,
    parameters: Mapping[str, Any] | None = None,
    *,
    arithmetic: str = "exact",
    method: str = "auto",
    sample: int | None = None,
    seed: int = 0,
    cross_check: int = CROSS_CHECKS,
    budget: Budget | None = None,
    progress: Progress | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    timeout: float | None = None,
) -> Result:
    """Give the claim a verdict at these parameters, calling `progress(done, total)` on the way."""
    if not isinstance(claim, Claim):
        raise InputError(f"check takes one claim, such as proof['name'], not {brief(claim)}")
    numbers, budget = arithmetic_named(arithmetic), budget or Budget()
    plan = plan_for(claim, method, sample, seed, progress, cross_check)
    resources = Resources(jobs=jobs, scheduler=scheduler, checkpoint=checkpoint, timeout=timeout)
    with located(claim.id):
        settings = settings_of(claim, parameters or {})
        origins = {claim: origin_of(claim)} if resources.rebuild_claims else {}
    with Spread(resources, origins) as spread:
        spread.resume({claim: [settings]}, numbers, sample, seed, budget)
        return checked(claim, settings, numbers, spread.plan(plan, claim, settings), budget)


def checked(
    claim: Claim, settings: Settings, numbers: Arithmetic, plan: Plan, budget: Budget
) -> Result:
    instance, start = None, time.monotonic()
    with located(claim.id), spending(budget):
        with gathering() as doubts:
            try:
                plan.interrupt()
                instance = instantiate(claim, settings)
                outcome = decide(instance, numbers, plan)
            except (Undecided, MemoryError) as obstacle:
                reason = str(obstacle) if isinstance(obstacle, Undecided) else OUT_OF_MEMORY
                outcome = Outcome(
                    verdict="undecided", method="none", inputs_checked=0, reason=reason
                )
        warnings = [*doubts.warnings(exact=numbers is EXACT), *python_equalities(claim._functions)]
        warnings += kind_of(instance).warnings(instance.statement, outcome) if instance else []
        with gathering():
            spent = time.monotonic() - start
            result = result_of(claim, settings, instance, numbers, plan, outcome, True, spent)
        return replace(result, warnings=warnings)


def plan_for(
    claim: Claim,
    method: str,
    sample: int | None,
    seed: int,
    progress: Progress | None,
    cross_check: int = 0,
) -> Plan:
    chosen = (each.name for kind in KINDS.values() for each in kind.methods if each.can_be_chosen)
    if method not in (names := ["auto", *sorted(set(chosen))]):
        raise unknown("method", method, names)
    sample = claim._sample if sample is None and method == "auto" else sample
    progress = progress or Plan.progress
    return Plan(method=method, sample=sample, seed=seed, cross_check=cross_check, progress=progress)


def result_of(
    claim: Claim,
    settings: Settings,
    instance: Instance | None,
    arithmetic: Arithmetic,
    plan: Plan,
    outcome: Outcome,
    explain: bool,
    seconds: float = 0,
) -> Result:
    """An outcome with all that a report says of it.

    To `explain` it takes an exact run or two, and more if the check took many `seconds`.
    """
    statement, kind = (instance.statement, kind_of(instance)) if instance else (None, None)
    models, covers = (kind.models(instance), kind.covers) if instance and kind else ((), "")
    fault: Fault | None = None
    comparison = None
    if instance and kind and explain and models and not arithmetic.encloses_reals:
        single = arithmetic_named(outcome.fails_in) if outcome.fails_in else arithmetic
        if instance.models and kind.is_compared(outcome) and single.models != "roundings":
            comparison = _departure(instance, single, outcome, seconds)
        if (designed := fails_exactly(instance, outcome)) is not None:
            fault = "design" if designed else "rounding"
    stated = statement.values if statement else {}
    # Formulas alone are never rounded, and a result must not say that they were.
    used = EXACT if instance and not models and arithmetic.rounding_model else arithmetic
    return Result(
        **vars(replace(outcome, values={**stated, **outcome.values})),
        id=claim.id,
        title=claim.title,
        note=claim.note,
        formula=claim.formula,
        expected=expectation(claim, settings),
        repaired_by=repair_of(claim),
        parameters=settings,
        arithmetic=used.name,
        rounding_model=used.rounding_model,
        domain_size=statement.domain.size if statement and not covers else None,
        covers=covers,
        depths=[model.depth for model in models],
        seed=plan.seed if _is_random(outcome, plan) else None,
        twins=[
            _twin(claim, i) for i in range(len(claim._twins)) if instance and arithmetic is EXACT
        ],
        departure=comparison,
        fault=fault,
        has_graph=any(model.graph for model in models),
        computed_tensors=[x for model in models if model.graph for x in model.graph.computed],
    )


def _is_random(outcome: Outcome, plan: Plan) -> bool:
    return outcome.method == "sampling" or outcome.method == plan.method == "search"


@lru_cache(maxsize=32)
def _twin(claim: Claim, index: int) -> TwinResult:
    """A twin has parameters and a budget of its own, so a grid of checks needs it only once."""
    twin = claim._twins[index]
    with spending(Budget()):
        instance = instantiate(claim, {**twin.parameters, **twin.changes})
        outcome = decide(instance, EXACT, Plan(sample=claim._sample))
    return TwinResult(changes=twin.changes, parameters=twin.parameters, outcome=outcome)


def _departure(
    instance: Instance, arithmetic: Arithmetic, outcome: Outcome, seconds: float
) -> Comparison | None:
    """Compare with the exact run: on the counterexample, or else on the domain's first inputs."""
    if outcome.holds is None:
        return None
    row, readout = instance.only_row, instance.models[0].readout
    if outcome.counterexample:
        inputs = outcome.counterexample.failing_inputs
        if readout and isinstance(outcome.counterexample, WrongGeneration):
            row = readout.at  # The labels of the other rows were not written.
    else:
        affordable = instance.batch_size(EXACT) // 8
        if instance.is_costly:
            affordable = min(
                outcome.inputs_checked // CHECKED_FOR_EACH_COMPARED, MAX_COSTLY_COMPARED
            )
        inputs = instance.inputs(instance.first_cases(min(MAX_INPUTS_COMPARED, affordable or 1)))
    deadline = time.monotonic() + LEAST_SECONDS + seconds / 4
    try:
        return compare_with_exact(instance.models, inputs, arithmetic, row, deadline)
    except (Undecided, MemoryError):
        return None
