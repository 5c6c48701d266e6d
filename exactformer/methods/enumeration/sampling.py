"""Different cases, drawn uniformly at random. One that fails is shrunk."""

from collections.abc import Iterator
from dataclasses import replace

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.domains import Digits
from exactformer.claims.instance import Instance
from exactformer.methods.enumeration.search import Search
from exactformer.methods.enumeration.sweep import Sweep
from exactformer.verdicts.evidence import Evidence, Sample, Suspects, Unfit
from exactformer.verdicts.plain_pass import judged
from exactformer.verdicts.plan import Method, Plan

MAX_SHRINKING_STEPS = 200


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    domain = instance.statement.domain
    if plan.sample is None or plan.sample >= domain.size:
        return Unfit()
    sweep = Sweep(instance, arithmetic, plan.sample, plan.seed)
    found = Search(sweep, plan).evidence(lambda search: search.passed(Sample))
    if not isinstance(found, Suspects) or len(found.digits) > 1:
        return found
    (smallest,) = found.digits
    candidates = _smaller(smallest)
    for _ in range(MAX_SHRINKING_STEPS):
        if (digits := next(candidates, None)) is None:
            break
        if judged(instance, [domain.element(digits)], arithmetic)[0]:
            smallest, candidates = digits, _smaller(digits)
    return replace(found, cases=[domain.element(smallest)], digits=[smallest])


def _smaller(digits: Digits) -> Iterator[Digits]:
    for place, digit in enumerate(digits):
        for lower in dict.fromkeys([0, digit // 2, digit - 1] if digit else []):
            yield (*digits[:place], lower, *digits[place + 1 :])


SAMPLING = Method("sampling", _attempt)
