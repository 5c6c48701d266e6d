"""A finite claim, with one pass for all the inputs that have the same tokens in any order.

The claim's own functions may see the order, so they are still called on every case.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.instance import Case, Instance
from exactformer.engine.run import Run
from exactformer.errors import Undecided
from exactformer.methods.counting.premises import PremiseFails, require_reals, require_weighted_rows
from exactformer.methods.counting.runs import CountedRuns
from exactformer.methods.enumeration.exhaustive import ENUMERATION
from exactformer.reals.real import Real
from exactformer.verdicts.evidence import Evidence, Unfit
from exactformer.verdicts.plan import Method, Plan


@dataclass(frozen=True, eq=False)
class _Counted(Instance):
    shared: Sequence[CountedRuns]

    def runs(
        self, cases: Sequence[Case], arithmetic: Arithmetic, *, plain: bool = False
    ) -> Iterator[tuple[Case, list[Run] | Undecided]]:
        for case in cases:
            (input,) = self.inputs([case])
            yield case, [run(input) for run in self.shared]


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    if plan.method == "auto":
        return Unfit()
    try:
        if not instance.models:
            raise PremiseFails("the claim runs no model")
        require_reals(arithmetic)
        for model in instance.models:
            require_weighted_rows(model)
    except PremiseFails as cause:
        return Unfit(reason=f"counts do not apply, as {cause}", advice="use --method auto")
    shared = [CountedRuns(model, arithmetic) for model in instance.models]
    counted = _Counted(instance.models, instance.statement, shared)
    # Workers would each repeat the passes that are shared here.
    found = ENUMERATION.attempt(counted, arithmetic, replace(plan, schedule=None))
    passes = Real(sum(each.passes for each in shared))
    return replace(found, values={**found.values, "runs on weighted rows": passes})


FINITE_COUNTS = Method("counts", _attempt, can_be_chosen=True)
