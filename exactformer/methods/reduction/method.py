"""Choosing the argument that a model's layers call for, and running the inputs that it suspects."""

from collections.abc import Iterator
from itertools import islice
from weakref import WeakKeyDictionary

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.instance import Case, Instance
from exactformer.claims.statements import Lookup, Table
from exactformer.methods.reduction import softmax, two_layers
from exactformer.methods.reduction.hardmax import Reduction
from exactformer.methods.reduction.premises import PremiseFails
from exactformer.model.layers import Attention
from exactformer.verdicts.evidence import Cover, Evidence, Passed, Suspects, Unfit
from exactformer.verdicts.judges import Judge
from exactformer.verdicts.plain_pass import judged
from exactformer.verdicts.plan import Method, Plan, Progress

MAX_SUSPECTS = 24
_MADE: WeakKeyDictionary[Instance, Reduction] = WeakKeyDictionary()


def reduction_of(instance: Instance) -> Reduction:
    """The one argument that holds under rounding. A precision report uses it many times."""
    table = _table(instance)
    if instance not in _MADE:
        _MADE[instance] = Reduction(instance.models[0], table)
    return _MADE[instance]


def _table(instance: Instance) -> Table:
    if not isinstance(instance.statement, Lookup):
        raise PremiseFails("the claim is not an xf.lookup")
    return instance.statement.table


def _suspects(instance: Instance, arithmetic: Arithmetic, progress: Progress) -> Iterator[Case]:
    """Inputs to try wherever a step of the argument fails. With none, the claim holds."""
    table, model = _table(instance), instance.models[0]
    match [layer.scoring for layer in model.layers if isinstance(layer, Attention)]:
        case ["softmax"]:
            argument, subject = softmax.suspects, "softmax"
        case [_, _]:
            argument, subject = two_layers.suspects, "two attention layers"
        case _:
            return reduction_of(instance).suspects(arithmetic, progress)
    if not arithmetic.encloses_reals:
        raise PremiseFails(f"its argument for {subject} does not hold under rounding")
    return argument(model, table, progress)


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    domain, tried = instance.statement.domain, 0
    is_large = domain.size > min(plan.enumerate_up_to, current_budget().inputs)
    if plan.method == "auto" and not (is_large and instance.only_row is not None):
        return Unfit()

    def progress(done: int, total: int) -> None:
        plan.interrupt()
        plan.progress(done, total)

    try:
        for case in islice(
            _suspects(instance, arithmetic, progress),
            MAX_SUSPECTS if arithmetic.models != "roundings" else 1,
        ):
            tried += 1
            if judged(instance, [case], arithmetic)[0]:
                return Suspects(cases=[case], count=tried)
        if not tried:
            passed = Passed(
                domain.size, lambda i: domain.element(domain.digits(i)), Judge[int]().agrees
            )
            return Cover(passed=passed, count=domain.size)
        obstacle = (
            f"it could not rule out some inputs, and none of the {tried} that were run is wrong"
        )
    except PremiseFails as premise:
        obstacle = str(premise)
    return Unfit(reason=f"no reduction settles it: {obstacle}", advice="try --method enumeration")


REDUCTION = Method("reduction", _attempt, can_be_chosen=True)
