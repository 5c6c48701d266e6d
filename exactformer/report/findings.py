"""A result in words: the lines of a referee's report, for any medium to lay out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from exactformer.arithmetic.real import Real, try_sign
from exactformer.claims.conditions import SIGNS, formula_text
from exactformer.claims.results import Counterexample, Result
from exactformer.engine.departure import Comparison, Departure
from exactformer.report.text import assignments, count, show

Line = tuple[str, str]
"""A heading and its text."""


def verdict(result: Result) -> str:
    if result.holds is None:
        return result.verdict
    if result.holds != (result.expected == "holds"):
        expected = "to hold" if result.expected == "holds" else "to be refuted"
        return f"{result.verdict}, but it was expected {expected}"
    if result.surprising:
        return f"{result.verdict}, but so is a broken twin"
    return result.verdict if result.holds else f"{result.verdict}, as expected"


def formulas(result: Result) -> list[object]:
    given = result.formula
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def findings(result: Result) -> Iterator[Line]:
    yield "Covered", coverage(result)
    if result.reason:
        yield "Why", result.reason
    if result.counterexample:
        yield from counterexample(result.counterexample)
    if result.values:
        yield "Values", assignments(result.values, "; ")
    if result.departure:
        yield from departures(result.departure)
    if result.repaired_by and result.holds is False:
        yield "Repair", f"{result.note} See {result.repaired_by}.".lstrip()
    elif result.note:
        yield "Note", result.note
    for twin in result.twins:
        elsewhere = (
            "" if twin.parameters == result.parameters else f" at {assignments(twin.parameters)}"
        )
        yield "Twin", f"with {assignments(twin.changes)}{elsewhere}: {twin.outcome.verdict}"


def statement(result: Result) -> Iterator[Line]:
    if result.title:
        yield "Claim", result.title
    for formula in formulas(result):
        yield "Formula", formula_text(formula)


def coverage(result: Result) -> str:
    noun = "input" if result.depths else "case"
    domain, checked = count(result.domain_size, noun), show(result.inputs_checked)
    if result.holds is None:
        extent = f"{checked} of {domain} decided"
    elif not result.holds:
        extent = f"stopped after {checked} of {domain}"
    elif result.method == "sampling":
        extent = f"{checked} of {domain}"
    else:
        extent = domain if result.domain_size == 1 else f"all {domain}"
    method = f"sampling with seed {result.seed}" if result.seed is not None else result.method
    layers = " and ".join(count(depth, "layer") for depth in result.depths)
    how = (
        f"{layers}, {result.arithmetic} arithmetic"
        if layers
        else "formulas alone, no network was run"
    )
    at = f" at {assignments(result.parameters)}" if result.parameters else ""
    return f"{extent}{at}, by {method}; {how}"


def counterexample(found: Counterexample) -> Iterator[Line]:
    for index, variables in enumerate(found.variables):
        if variables:
            yield "Case", assignments(variables)
        if found.inputs:
            yield "Input", show(found.inputs[index])
    if found.relation is None:
        yield "Fails", found.about
        return
    if found.about:
        yield "Requires", found.about
    left, right = show(found.left), show(found.right)
    hidden = _hidden_difference(found.left, found.right) if left == right else ""
    yield "Fails", f"{left} {SIGNS[found.relation]} {right} is false{hidden}"


def _hidden_difference(left: object, right: object) -> str:
    """Two sides that are abbreviated alike need their difference shown."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return next(filter(None, map(_hidden_difference, left, right)), "")
    if isinstance(left, Real) and isinstance(right, Real) and try_sign(left - right):
        return f" (they differ by {show(left - right)})"
    return ""


def departures(comparison: Comparison) -> Iterator[Line]:
    compared = f"on the {count(comparison.inputs_compared, 'input')} compared"
    if comparison.value is None and comparison.decision is None:
        yield "Departs", f"nowhere: every value is the exact one, {compared}"
        return
    if comparison.value:
        yield "Departs", f"first in value {departure(comparison.value)}"
    if comparison.decision:
        yield "Departs", f"first in a decision {departure(comparison.decision)}"
    else:
        yield "Departs", f"in no hardmax choice and no label, {compared}"


def departure(where: Departure) -> str:
    parts = {"head": where.head, "row": where.row, "column": where.column}
    place = ", ".join(f"{name} {index}" for name, index in parts.items() if index is not None)
    rows = "" if where.head is None else "attends to "
    found, exact = show(where.found), show(where.exact)
    hidden = _hidden_difference(where.found, where.exact) if found == exact else ""
    values = f"{rows}{found} where the exact run has {exact}{hidden}"
    return f"at {where.layer}, {place}: {values}, on the input {show(where.input)}"


def summary(results: Sequence[Result]) -> str:
    tally = Counter(result.verdict for result in results)
    verdicts = ", ".join(f"{amount} {name}" for name, amount in tally.most_common())
    surprises = sum(result.surprising for result in results)
    if surprises:
        ending = f"{surprises} not as expected."
    elif any(result.unsettled for result in results):
        ending = "Not everything was settled."
    else:
        ending = "All as expected."
    return f"{count(len(results), 'check')}: {verdicts}. {ending}"
