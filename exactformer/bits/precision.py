"""Precision reports for one claim, at one setting of its parameters or along a grid."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from exactformer.bits.options import Options
from exactformer.bits.results import Precision
from exactformer.bits.study import Study
from exactformer.budget import Budget, spending
from exactformer.checking.check import plan_for
from exactformer.checking.kinds import kind_of
from exactformer.checking.workers.rebuilding import origin_of
from exactformer.checking.workers.schedule import Resources, Spread
from exactformer.claims.proof import Claim, instantiate, settings_of
from exactformer.errors import InputError, Undecided, brief, located
from exactformer.verdicts.plan import Progress

FULL_REPORTS = 16
"""In a longer sweep, only each format's first failure is explained."""


def precision(
    claim: Claim,
    parameters: Mapping[str, Any] | None = None,
    *,
    progress: Progress | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    **options: Any,
) -> Precision:
    """How many bits the claim needs, and which formats it survives. The options are those of the
    command: accumulator, inner, divide_last, scale_first, saturate, rounded_angles, margin,
    max_width, method, sample, seed and budget."""
    if not isinstance(claim, Claim):
        raise InputError(f"precision takes one claim, such as proof['name'], not {brief(claim)}")
    resources = Resources(jobs=jobs, scheduler=scheduler)
    with Spread(resources, {claim: origin_of(claim)} if resources.rebuild_claims else {}) as spread:
        return next(sweep(claim, [parameters or {}], Options(**options), progress, spread))


def is_about_precision(claim: Claim) -> bool:
    """Whether a whole proof's report should have the claim: it runs a model, and may well hold."""
    if not claim._models or claim._expect == "refuted":
        return False
    try:
        return kind_of(instantiate(claim, settings_of(claim, {}))).has_precision
    except (InputError, Undecided):  # Whoever goes on to check the claim will report this.
        return True


def sweep(
    claim: Claim,
    grid: Sequence[Mapping[str, Any]],
    options: Options,
    progress: Progress | None,
    spread: Spread | None = None,
) -> Iterator[Precision]:
    """Each search starts from the answer before it."""
    if not claim._models:
        raise InputError(f"{claim.id} is about formulas alone, so there is nothing to round")
    earlier: Precision | None = None
    explained: set[str] = set()
    plan = plan_for(claim, options.method, options.sample, options.seed, progress)
    for given in grid:
        with located(claim.id), spending(options.budget or Budget()):
            settings = settings_of(claim, given)
            here = spread.plan(plan, claim, settings) if spread else plan
            study = Study(claim, settings, options, here, len(grid) > FULL_REPORTS)
            earlier = study.report(earlier, explained if study.briefly else set())
        explained |= {name for name, result in earlier.formats.items() if result.holds is False}
        yield earlier
