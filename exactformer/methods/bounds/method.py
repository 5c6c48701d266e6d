"""The method `bounds`: from the tallies of its blocks to evidence."""

from contextlib import closing
from dataclasses import replace
from decimal import ROUND_DOWN, Context
from fractions import Fraction
from itertools import accumulate

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget, spending
from exactformer.claims.generation import Generates
from exactformer.claims.instance import Instance
from exactformer.errors import Undecided
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.methods.bounds.splitting import Found
from exactformer.methods.bounds.sweep import CellSweep
from exactformer.methods.enumeration.search import suspects_at
from exactformer.methods.enumeration.sweep import in_turn
from exactformer.reals.real import Real
from exactformer.verdicts.evidence import Cover, Evidence, Inconclusive, Passed, Unfit
from exactformer.verdicts.judges import Judge
from exactformer.verdicts.plan import Method, Plan

_SHORT = 1 - Fraction(1, 1 << 30)
"""Covers the roundings of a figure that is only reported."""


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    size, budget = instance.statement.domain.size, current_budget()
    is_chosen = plan.method == "bounds"
    if not is_chosen and size <= budget.inputs:
        if size <= plan.enumerate_up_to:
            return Unfit()
        budget = replace(budget, inputs=max(1, size // 4))  # Enumeration is to follow.
    try:
        if not arithmetic.encloses_reals:
            raise DoesNotFit(f"they speak of the reals, and not of {arithmetic.name}")
        with spending(budget):
            return _evidence(CellSweep.of(instance, plan.interrupt), plan)
    except DoesNotFit as unfit:
        if not (is_chosen or isinstance(instance.statement, Generates)):
            return Unfit()
        advice = "look for a failure with --method search"
        return Unfit(reason=f"bounds do not apply, as {unfit}", advice=advice)


def _evidence(sweep: CellSweep, plan: Plan) -> Evidence:
    found, done, domain = Found(), 0, sweep.instance.statement.domain
    ends = [0, *accumulate(len(places) for _, places in sweep.blocks.all)]
    try:
        with closing(
            plan.schedule(sweep) if plan.schedule else in_turn(sweep, plan.interrupt)
        ) as tallies:
            for tally in tallies:
                if not done == tally.start <= tally.stop <= sweep.count:
                    break
                found, done = found + Found(**tally.findings["cells"]), tally.stop
                plan.progress(ends[done], ends[-1])
                if tally.ending == "failure":
                    return suspects_at(sweep.instance, [tuple(tally.findings["digits"])])
                if tally.ending != "finished":
                    raise (DoesNotFit if tally.ending == "error" else Undecided)(tally.reason)
        if done != sweep.count:
            raise Undecided(f"no shard covered the cells from {ends[done]:,} on")
    except Undecided as question:
        return Inconclusive(reason=f"after {ends[done]:,} of {ends[-1]:,} cells, {question}")
    if found.open:
        return _left_open(found, domain.size)
    margin = Context(3, ROUND_DOWN).create_decimal_from_float(found.margin * float(_SHORT))
    values = {"cells": Real(found.settled), "lower bound on the margin": Real(Fraction(margin))}
    passed = Passed(domain.size, lambda i: domain.element(domain.digits(i)), Judge[int]().agrees)
    return Cover(count=domain.size, values=values, passed=passed)


def _left_open(found: Found, size: int) -> Evidence:
    unsettled = max(Fraction(found.open_share) / _SHORT, Fraction(1, 1 << 900))
    share = max(Fraction(0), 1 - unsettled)
    percent = Context(6, ROUND_DOWN).divide(100 * share.numerator, share.denominator).normalize()
    return Unfit(
        reason=f"bounds settled at least {percent:f}% of the domain, "
        f"with {found.open:,} of {found.open + found.settled:,} cells left open",
        advice="raise --max-inputs, so that more are split",
        count=int(share * size),
    )


BOUNDS = Method("bounds", _attempt, can_be_chosen=True)
