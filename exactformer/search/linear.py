"""Linear arithmetic over integers and reals, with any connectives: a proof, or else a solution."""

from collections.abc import Mapping

from exactformer.certificates.language import Formula
from exactformer.certificates.text import free_variables
from exactformer.reals.real import Real
from exactformer.search.cases import Allowance, CaseSearch
from exactformer.search.knowledge import RELATIONS
from exactformer.search.steps import Step
from exactformer.symbolic.polynomial import polynomial


def is_linear(formula: Formula) -> bool:
    """Whether it has no quantifier, and only sums of multiples of variables."""
    if formula[0] not in RELATIONS:
        return formula[0] not in ("all", "some") and all(map(is_linear, formula[1:]))
    sides = list(map(polynomial, formula[1:]))
    return all(p.degree <= 1 and all(x.is_variable for x in p.atoms) for p in sides)


def refutation(facts: Mapping[str, Formula], limit: int) -> list[Step] | None:
    """Steps from the named facts to a contradiction. None if they are linear and can all hold.

    What is not linear counts as an unknown of its own. Past `limit` branches it is `Undecided`.
    """
    return CaseSearch(facts, Allowance(limit)).refute()


def solution(formula: Formula, limit: int) -> dict[str, Real] | None:
    """Values of its variables at which it is true, if it is linear. Otherwise they are a guess."""
    search = CaseSearch({"formula": formula}, Allowance(limit))
    if search.refute():
        return None
    sorts = {name: sort for name, (sort, count) in free_variables(formula).items() if not count}
    return {x: Real(search.knowledge.value(polynomial((sort, x)))) for x, sort in sorts.items()}
