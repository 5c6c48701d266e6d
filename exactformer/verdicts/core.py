"""The one file that issues verdicts. It runs again whatever it can of what a method has found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from flint import fmpq

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.instance import Case, Instance
from exactformer.engine.graph.variants import refusal
from exactformer.errors import InputError, Undecided
from exactformer.verdicts.evidence import (
    Certified,
    Cover,
    Evidence,
    Inconclusive,
    Passed,
    Sample,
    Suspects,
    Unfit,
)
from exactformer.verdicts.lengths import LengthCertificate
from exactformer.verdicts.outcome import Counterexample, Outcome, Verdict, WrongAnswer
from exactformer.verdicts.plain_pass import disagreement, plain_pass_agrees
from exactformer.verdicts.plan import Method, Plan
from exactformer.verdicts.repeats import require_repeatable

Refutation = TypeVar("Refutation", bound=Outcome)
Confirm = Callable[[Instance, Arithmetic, Sequence[Case]], Counterexample | None]
"""What the plain pass finds wrong with some cases, if anything. It may raise `Undecided`."""
Explain = Callable[[Sequence[tuple[str, Unfit]]], tuple[str, str]]
"""From the methods that did not fit, in order, the one to name and why the claim is undecided."""


def settle(
    instance: Instance,
    arithmetic: Arithmetic,
    plan: Plan,
    methods: Sequence[Method],
    confirm: Confirm,
    explain: Explain,
) -> Outcome:
    """Where bounds on a set of roundings leave it open, one that fails refutes it."""
    outcome = _by_first_fit(instance, arithmetic, plan, methods, confirm, explain)
    if arithmetic.models != "roundings" or outcome.holds is not None:
        return outcome
    # A checkpoint must not take what one of them has passed for what the bounds have.
    alone = replace(plan, cross_check=0, schedule=None)
    untried = [x for x in _evaluations(instance, arithmetic) if x.name != plan.already_tried]
    for each in untried if plan.refutes else ():
        found = _by_first_fit(instance, each, alone, methods, confirm, explain)
        if found.counterexample:
            return failing_in(each.name, found)
    return outcome


def _evaluations(instance: Instance, arithmetic: Arithmetic) -> list[Arithmetic]:
    has_graph = any(model.graph for model in instance.models)
    return [x for x in arithmetic.evaluations if not (has_graph and refusal(x))]


def failing_in(evaluation: str, outcome: Refutation) -> Refutation:
    """What was shown right in that one evaluation says nothing of the others."""
    found = outcome.counterexample
    found = replace(found, shortest=False) if isinstance(found, WrongAnswer) else found
    return replace(outcome, counterexample=found, fails_in=evaluation, right_below=None)


def _by_first_fit(
    instance: Instance,
    arithmetic: Arithmetic,
    plan: Plan,
    methods: Sequence[Method],
    confirm: Confirm,
    explain: Explain,
) -> Outcome:
    unfit: list[tuple[str, Unfit]] = []
    right_below = None
    for method in methods:
        if method.can_be_chosen and plan.method not in ("auto", method.name):
            continue
        evidence = Evidence(right_below=right_below)
        try:
            evidence = method.attempt(instance, arithmetic, plan)
            known = (x for x in (right_below, evidence.right_below) if x is not None)
            evidence = replace(evidence, right_below=(right_below := max(known, default=None)))
            if not isinstance(evidence, Unfit):
                found = _weighed(evidence, method.name, instance, arithmetic, plan, confirm)
                return found if arithmetic.encloses else _estimated(found, method.name)
        except Undecided as question:
            return _outcome("undecided", method.name, evidence, reason=str(question))
        unfit += [(method.name, evidence)] if evidence.reason else []
    if not unfit:
        raise InputError(f"the method {plan.method} does not apply to this kind of statement")
    name, reason = explain(unfit)
    last = replace(unfit[-1][1], count=max(each.count for _, each in unfit))
    return _outcome("undecided", name, last, reason=reason)


def _weighed(
    evidence: Evidence,
    method: str,
    instance: Instance,
    arithmetic: Arithmetic,
    plan: Plan,
    confirm: Confirm,
) -> Outcome:
    instance.memory.require_nothing_used_up()
    match evidence:
        case Certified(cases=cases):
            for case in cases:
                if confirm(instance, arithmetic, [case]) is not None:
                    raise disagreement(case)
            return replace(proved(evidence), cross_checked=len(cases))
        case Suspects():
            require_repeatable(instance, arithmetic, evidence.cases)
            if (found := refuted(evidence, method, instance, arithmetic, confirm)) is not None:
                return found
            raise Undecided("a counterexample was found, but the plain pass does not confirm it")
        case Cover(passed=passed) | Sample(passed=passed):
            agreed = _run_again(passed, instance, arithmetic, plan) if passed else 0
            verdict: Verdict = "verified" if isinstance(evidence, Cover) else "sampled"
            return _outcome(verdict, method, evidence, cross_checked=agreed)
        case Inconclusive(reason=reason):
            raise Undecided(reason)
    raise TypeError(f"a {type(evidence).__name__} is no evidence")


def proved(evidence: Certified) -> Outcome:
    """A certificate cannot be made without being checked."""
    certificate, whole = evidence.certificate, replace(evidence, right_below=None)
    method = certificate.method if isinstance(certificate, LengthCertificate) else "certificate"
    return _outcome("proved", method, whole, certificate=certificate, assumes=evidence.assumes)


def refuted(
    evidence: Suspects, method: str, instance: Instance, arithmetic: Arithmetic, confirm: Confirm
) -> Outcome | None:
    if arithmetic.models == "roundings":
        for each in _evaluations(instance, arithmetic):
            if (outcome := refuted(evidence, method, instance, each, confirm)) is not None:
                return failing_in(each.name, outcome)
        return None
    if (found := confirm(instance, arithmetic, evidence.cases)) is None:
        return None
    if isinstance(found, WrongAnswer):
        if (evidence.right_below or 0) > len(found.inputs[0]):
            raise disagreement(evidence.cases[0])
        found = replace(found, shortest=evidence.right_below == len(found.inputs[0]))
    return _outcome(
        "refuted", method, evidence, counterexample=replace(found, digits=evidence.digits)
    )


def below(upper_bound: fmpq, limit: fmpq) -> Verdict:
    """On the statement that some number is below the limit."""
    return "verified" if upper_bound < limit else "undecided"


def _run_again(passed: Passed, instance: Instance, arithmetic: Arithmetic, plan: Plan) -> int:
    """Gives the number of cases on which the plain pass agrees. To disagree ends the check."""
    require_repeatable(instance, arithmetic, [passed.case_at(passed.fullest[0])], passed)
    agreed = 0
    for index in plan.cross_checked(instance, passed.size) if passed.agrees else ():
        plan.interrupt()
        agreed += plain_pass_agrees(instance, arithmetic, passed, index)
    return agreed


def _estimated(outcome: Outcome, method: str) -> Outcome:
    verdict: Verdict = "estimated-true" if outcome.holds else "estimated-false"
    return replace(outcome, verdict=verdict, method=method, certificate=None, assumes=())


def _outcome(verdict: Verdict, method: str, evidence: Evidence, **details: Any) -> Outcome:
    details |= {"values": evidence.values, "fast_paths": sorted(evidence.fast_paths)}
    details |= {"inputs_checked": evidence.count, "right_below": evidence.right_below}
    return Outcome(verdict=verdict, method=method, **details)
