"""The parts of a proved theorem that apply at no point, and so hold for want of any."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.certificates.certificate import Certificate
from exactformer.certificates.language import FALSE, TRUE, Formula, Term, names, negate
from exactformer.certificates.text import formula_text, term_text
from exactformer.claims.theorems import below
from exactformer.errors import Undecided
from exactformer.methods.proof_search import prove
from exactformer.search.linear import is_linear, solution
from exactformer.search.points import draw
from exactformer.verdicts.evidence import Certified
from exactformer.verdicts.outcome import Outcome

QUICK_DRAWS = 3
Context = Callable[[Formula], Formula]
"""Puts a formula under the ranges and premises that lead to some part."""


def vacuous_parts(theorem: Any, outcome: Outcome) -> list[str]:
    """A part never applies if a contradiction can be proved in its place."""
    if not isinstance(outcome.certificate, Certificate):
        return []
    theorem = replace(theorem, given=below(theorem, outcome.certificate.threshold), small=None)
    refuted: set[Formula] = set()
    read = set(outcome.certificate.read)

    def never_applies(context: Context, body: Formula) -> bool:
        if context(FALSE) in refuted or _is_met(
            ("and", theorem.given, negate(context(FALSE))), read
        ):
            return False
        # The body shows the search at which entries to use the assumptions.
        found = prove(replace(theorem, shows=context(("and", body, negate(body)))), EXACT)
        refuted.update([] if isinstance(found, Certified) else [context(FALSE)])
        return isinstance(found, Certified)

    def search(formula: Formula, context: Context, assumed: bool) -> Iterator[str]:
        match formula:
            case ("and" | "or", *parts):
                for part in parts:
                    yield from search(part, context, assumed)
            case ("all", index, first, last, body) | ("sum", index, first, last, body):
                span = f"{index[1]} from {term_text(first)} to {term_text(last)}"
                inner = _under(context, "all", index, first, last)
                if body == TRUE:
                    yield f"the each over {span} holds no formula, so it says nothing"
                elif never_applies(inner, ("=", body, "0") if formula[0] == "sum" else body):
                    yield f"the assumptions leave no {span}, so what is said of it is empty"
                elif formula[0] == "all":
                    yield from search(body, inner, assumed)
            case ("if", premise, conclusion) if not assumed:
                inner = _under(context, "if", premise)
                if never_applies(inner, conclusion):
                    yield f"the premise {formula_text(premise)} is never met, so nothing follows"
                else:
                    yield from search(conclusion, inner, assumed)
            case ("<" | "<=" | "=", *_) if not assumed:
                for term in _outermost_sums(formula):
                    yield from search(term, context, assumed)

    found = [*search(theorem.shows, lambda x: x, False), *search(theorem.given, lambda x: x, True)]
    return list(dict.fromkeys(found))


def _is_met(formula: Formula, read: set[str]) -> bool:
    """Whether a point is quickly found at which it is true, whatever the network computes."""
    if not read.isdisjoint(names(formula)):
        return False
    start = None
    with suppress(Undecided):
        start = solution(formula, current_budget().branches) if is_linear(formula) else None
    return any(draw(formula, [], attempt, start) is not None for attempt in range(QUICK_DRAWS))


def _outermost_sums(node: Formula) -> Iterator[Formula]:
    for part in node[1:]:
        if isinstance(part, tuple):
            yield from [part] if part[0] == "sum" else _outermost_sums(part)


def _under(context: Context, *guard: Term) -> Context:
    return lambda formula: context((*guard, formula))
