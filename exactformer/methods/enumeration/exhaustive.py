"""Every case, in lexicographic order. So the first that fails is the least."""

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.instance import Instance
from exactformer.methods.enumeration.search import Search
from exactformer.methods.enumeration.sweep import FIRST_BATCH, Sweep
from exactformer.verdicts.evidence import Cover, Evidence, Unfit
from exactformer.verdicts.plan import Method, Plan


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    size, limit = instance.statement.domain.size, current_budget().inputs
    if size <= limit:
        return Search(Sweep(instance, arithmetic, size), plan).evidence(lambda x: x.passed(Cover))
    too_large = Unfit(
        reason=f"the domain has more than {limit:,} inputs",
        advice="raise --max-inputs, or try some with --sample N",
    )
    first_cases = Sweep(instance, arithmetic, min(FIRST_BATCH, limit))
    return Search(first_cases, plan).evidence(lambda _: too_large)


ENUMERATION = Method("enumeration", _attempt, can_be_chosen=True)
