"""The kinds of statement. Each has its methods, in the order in which they are tried, the replay
of its counterexamples, and its words. There is no default kind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.certificates.records import Record
from exactformer.checking import lengths, places
from exactformer.checking.vacuity import vacuous_parts
from exactformer.claims.boxes import Box
from exactformer.claims.generation import Generates
from exactformer.claims.instance import Case, Instance
from exactformer.claims.languages.statement import EveryLength
from exactformer.claims.statements import Distinct, ForAll, Lookup, Statement, WithMargins
from exactformer.claims.theorems import Theorem
from exactformer.errors import InputError, Undecided
from exactformer.methods.bounds.method import BOUNDS
from exactformer.methods.climbing import SEARCH
from exactformer.methods.counting.finite import FINITE_COUNTS
from exactformer.methods.enumeration.exhaustive import ENUMERATION
from exactformer.methods.enumeration.sampling import SAMPLING
from exactformer.methods.proof_search import PROOF_SEARCH
from exactformer.methods.reduction import REDUCTION
from exactformer.methods.subdivision import SUBDIVISION
from exactformer.model.model import Model
from exactformer.verdicts import core
from exactformer.verdicts.evidence import Unfit
from exactformer.verdicts.generation import wrong_generation
from exactformer.verdicts.outcome import Counterexample, Outcome
from exactformer.verdicts.plain_pass import confirmed
from exactformer.verdicts.plan import Method, Plan
from exactformer.verdicts.points import Undefined, counterexample_at
from exactformer.verdicts.symbolic_run import network_of


def _last_first(tried: Sequence[tuple[str, Unfit]]) -> tuple[str, str]:
    name, last = tried[-1]
    return name, ", and ".join(each.reason for _, each in reversed(tried)) + f"; {last.advice}"


@dataclass(frozen=True, kw_only=True)
class Kind:
    methods: Sequence[Method]
    confirm: core.Confirm = confirmed
    explain: core.Explain = _last_first
    store: Callable[[Instance, Counterexample], Record] = places.stored_point
    restore: Callable[[Instance, Record], list[Case]]
    """From a record, to cases that are surely in the statement's domain."""
    covers: str = ""
    """What a pass covers, unless the domain is finite and can be counted."""
    models: Callable[[Instance], Sequence[Model]] = lambda instance: instance.models
    warnings: Callable[[Any, Outcome], list[str]] = lambda statement, outcome: []
    has_precision: bool = False
    """Whether it can hold in a rounded arithmetic."""
    is_compared: Callable[[Outcome], bool] = lambda outcome: True
    """Whether a rounded check is explained by an exact run beside it."""


def _confirm_point(
    instance: Any, arithmetic: Arithmetic, points: Sequence[Case]
) -> Counterexample | None:
    return counterexample_at(instance.statement, points[0], arithmetic)


def _theorem_models(instance: Any) -> Sequence[Model]:
    return network_of(instance.statement).models


_FINITE = Kind(
    methods=[SAMPLING, FINITE_COUNTS, SEARCH, REDUCTION, ENUMERATION, BOUNDS],
    store=places.stored_cases,
    restore=places.cases_in,
    has_precision=True,
)
KINDS: dict[type[Statement], Kind] = {
    **dict.fromkeys([ForAll, WithMargins, Distinct, Lookup], _FINITE),
    Generates: replace(
        _FINITE, methods=[SAMPLING, BOUNDS, ENUMERATION, SEARCH], confirm=wrong_generation
    ),
    Box: Kind(
        methods=[SUBDIVISION], restore=places.point_in_box, covers="the whole box, in {cells}"
    ),
    Theorem: Kind(
        methods=[PROOF_SEARCH],
        confirm=_confirm_point,
        restore=places.point_of_theorem,
        covers="the statement below",
        models=_theorem_models,
        warnings=vacuous_parts,
    ),
    EveryLength: Kind(
        methods=lengths.METHODS,
        confirm=lengths.confirmed_word,
        explain=lengths.why_undecided,
        store=lengths.stored_word,
        restore=lengths.word_in,
        covers="every length",
        has_precision=True,
        is_compared=lengths.has_short_word,
    ),
}


def kind_of(instance: Instance) -> Kind:
    if (kind := type(instance.statement)) not in KINDS:
        raise InputError(f"there is no method for a statement of the kind {kind.__name__}")
    return KINDS[kind]


def decide(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Outcome:
    kind = kind_of(instance)
    return core.settle(instance, arithmetic, plan, kind.methods, kind.confirm, kind.explain)


def fails_exactly(instance: Instance, outcome: Outcome) -> bool | None:
    """Whether the counterexample is one over the reals too. None if there is no telling."""
    if outcome.counterexample is None:
        return None
    first, *others = outcome.counterexample.variables
    cases = [first, *(case for case in others if case is not first)]
    try:
        return kind_of(instance).confirm(instance, EXACT, cases) is not None
    except (Undecided, Undefined, MemoryError):
        return None
