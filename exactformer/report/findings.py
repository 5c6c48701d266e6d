"""A result in words: the lines of a referee's report, for any medium to lay out."""

from collections import Counter
from collections.abc import Iterator, Sequence

from exactformer.certificates.certificate import Certificate
from exactformer.checking.result import Result
from exactformer.claims.conditions import SIGNS, formula_text
from exactformer.diagnosis.findings import Comparison, Departure
from exactformer.reals.real import Real, try_sign
from exactformer.report.text import assignments, at, count, show, show_tokens
from exactformer.verdicts.generation import WrongGeneration
from exactformer.verdicts.lengths import LengthCertificate
from exactformer.verdicts.outcome import Counterexample, Outcome, WrongAnswer

Line = tuple[str, str]
"""A heading and its text."""

MAX_TENSORS = 6
FAULTS = {
    "design": "in the design: the exact run fails on this input too",
    "rounding": "in the rounding: the exact run is right on this input",
}
CAUSES = {
    "tie": "two scores were tied by rounding",
    "absorbed": "a sum absorbed a small term",
    "overflow": "an overflow",
    "underflow": "an underflow",
    "collision": "two embeddings collided",
    "rounding": "ordinary rounding error",
}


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
    yield from (("Warning", sentence) for sentence in result.warnings)
    yield "Covered", coverage(result)
    if result.certificate:
        yield from result.certificate.statement()
        yield from (("Fixed", text) for text in [fixed(result)] if text)
    for sentence in result.assumes:
        yield "Assumes", sentence
    if result.reason:
        yield "Why", result.reason
    if result.counterexample:
        yield from counterexample(result.counterexample)
        yield from way_of_running(result.counterexample)
    if result.fails_in:
        yield "Order", f"it fails in {result.fails_in}, which is one of those covered"
    if result.values:
        yield "Values", assignments(result.values, "; ")
    if result.departure:
        yield from departures(result.departure)
    if result.fault:
        yield "Fault", FAULTS[result.fault]
    if result.computed_tensors:
        yield "Floats", computed(result.computed_tensors)
    if result.rounding_model and not _is_symbolic(result):
        yield "Rounding", result.rounding_model
    if result.repaired_by and result.holds is False:
        yield "Repair", f"{result.note} See {result.repaired_by}.".lstrip()
    elif result.note:
        yield "Note", result.note
    for twin in result.twins:
        elsewhere = "" if twin.parameters == result.parameters else at(twin.parameters)
        yield "Twin", f"with {assignments(twin.changes)}{elsewhere}: {twin.outcome.verdict}"
    if result.holds and (result.fast_paths or result.cross_checked):
        yield "Passes", passes(result)


def computed(tensors: Sequence[str]) -> str:
    more = f"; and {len(tensors) - MAX_TENSORS} more" if tensors[MAX_TENSORS:] else ""
    listed = "; ".join(tensors[:MAX_TENSORS]) + more
    return f"these do not depend on the tokens, and are the floats that PyTorch computed: {listed}"


def statement(result: Result) -> Iterator[Line]:
    if result.title:
        yield "Claim", result.title
    for formula in formulas(result):
        yield "Formula", formula_text(formula)


def coverage(result: Result) -> str:
    if result.method == "none":
        return f"nothing{at(result.parameters)}: the claim was not built"
    layers = " and ".join(count(depth, "layer") for depth in result.depths)
    layers = "an imported graph" if result.has_graph else layers
    layers = "the weights" if _has_unknown_size(result) else layers
    numbers = "symbolic" if _is_symbolic(result) else result.arithmetic
    how = f"{layers}, {numbers} arithmetic" if layers else "formulas alone, no network was run"
    if result.domain_size is None:
        return f"{_unbounded_extent(result)}{at(result.parameters)}, by {result.method}; {how}"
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
    method = (
        f"{result.method} with seed {result.seed}" if result.seed is not None else result.method
    )
    return f"{extent}{at(result.parameters)}, by {method}; {how}"


def _is_symbolic(result: Result) -> bool:
    return isinstance(result.certificate, Certificate)


def _has_unknown_size(result: Result) -> bool:
    return isinstance(result.certificate, Certificate) and result.certificate.shape is not None


def fixed(result: Result) -> str:
    """What a proof does not range over."""
    parts = [assignments(result.parameters)] if result.parameters else []
    if (
        isinstance(result.certificate, Certificate)
        and result.depths
        and not _has_unknown_size(result)
    ):
        depths = " and ".join(count(depth, "layer") for depth in result.depths)
        parts.append(f"{depths} on {count(len(result.certificate.input), 'row')}")
    return ", ".join(parts)


def one_line(result: Result) -> str:
    """What follows the verdict in a short report: all that one must know to cite it."""
    parts = [fixed(result) if result.certificate else assignments(result.parameters)]
    parts += [lengths(result)]
    parts += [f"in {result.arithmetic}"] if result.arithmetic != "exact" else []
    parts += [f"assuming {count(len(result.assumes), 'step')}"] if result.assumes else []
    return f" ({'; '.join(filter(None, parts))})" if any(parts) else ""


def passes(result: Result) -> str:
    parts = [", ".join(result.fast_paths)] if result.fast_paths else []
    if result.cross_checked:
        parts.append(f"the plain pass agrees on {count(result.cross_checked, 'input')}")
    return "; ".join(parts)


def lengths(result: Outcome) -> str:
    """What is known of a claim about every length."""
    if isinstance(result.certificate, LengthCertificate):
        return result.certificate.question.lengths
    found = result.counterexample
    right = [f"right below length {result.right_below:,}"] if result.right_below else []
    if not isinstance(found, WrongAnswer):
        return "".join(right)
    length = f"length {len(found.inputs[0]):,}"
    return (
        f"first wrong at {length}" if found.shortest else ", ".join([*right, f"wrong at {length}"])
    )


def _unbounded_extent(result: Result) -> str:
    if known := lengths(result):
        return known
    if result.verdict in ("proved", "verified"):
        return result.covers.format(cells=count(result.inputs_checked, "cell"))
    return count(result.inputs_checked, "point")


def statement_document(certificate: Certificate | LengthCertificate | None) -> list[str] | None:
    return [" ".join(line) for line in certificate.statement()] if certificate else None


def counterexample(found: Counterexample) -> Iterator[Line]:
    if isinstance(found, WrongGeneration):
        yield from _wrong_generation(found)
        return
    one_case = found.variables[0] is found.variables[-1]  # A collision can be within one input.
    for index, variables in enumerate(found.variables[: 1 if one_case else None]):
        if isinstance(found, WrongAnswer):
            yield "Input", show(variables["word"])
            continue
        if variables:
            yield "Case", assignments(variables)
        if found.inputs:
            yield "Input", show(found.inputs[index])
    if found.relation is None:
        yield "Fails", found.about
        return
    if isinstance(found, WrongAnswer):
        sides = f"the model answers {show(found.left)}, and the reference {show(found.right)}"
        yield "Fails", sides + _hidden_difference(found.left, found.right)
        return
    if found.about:
        yield "Requires", found.about
    left, right = show(found.left), show(found.right)
    hidden = _hidden_difference(found.left, found.right) if left == right else ""
    yield "Fails", f"{left} {SIGNS[found.relation]} {right} is false{hidden}"


def _wrong_generation(found: WrongGeneration) -> Iterator[Line]:
    yield from (("Case", assignments(variables)) for variables in found.variables if variables)
    yield "Prompt", show_tokens(found.inputs[0])
    yield "Written", show_tokens(found.written)
    yield "Expected", show_tokens(found.expected)
    if found.relation is None:
        yield "Fails", found.about
    else:
        written, expected = show(found.written[found.step]), show(found.expected[found.step])
        yield "Fails", f"first at step {found.step}, from 0: it writes {written}, not {expected}"


def way_of_running(found: Counterexample) -> Iterator[Line]:
    if isinstance(found, WrongAnswer):
        yield "Replayed", f"by {found.run_by}"


def _hidden_difference(left: object, right: object) -> str:
    """Two sides that are abbreviated alike need their difference shown."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return next(filter(None, map(_hidden_difference, left, right)), "")
    if isinstance(left, Real) and isinstance(right, Real) and try_sign(left - right):
        return f" (they differ by {show(left - right)})"
    return ""


def departures(comparison: Comparison) -> Iterator[Line]:
    several = comparison.inputs_compared > 1
    compared = (
        f"on the {count(comparison.inputs_compared, 'input') if several else 'one input'} compared"
    )
    if comparison.value is None and comparison.decision is None:
        yield "Departs", f"nowhere: every value is the exact one, {compared}"
        return
    for name, where in (("value", comparison.value), ("a decision", comparison.decision)):
        if where:
            which = f"; on the input {show(where.input)}" if several else ""
            yield "Departs", f"first in {name} {departure(where)}{which}"
    if comparison.decision is None:
        yield "Departs", f"in no hardmax choice and no label, {compared}"
    yield from collision(comparison)


def collision(comparison: Comparison) -> Iterator[Line]:
    if found := comparison.collision:
        (i, j), (x, y) = found.rows, map(show, found.exact)
        yield "Collision", f"{found.of} {i} and {j}, {x} and {y}, both round to {show(found.found)}"


def departure(where: Departure) -> str:
    parts = {"head": where.head, "row": where.row, "column": where.column}
    place = "".join(f", {name} {index}" for name, index in parts.items() if index is not None)
    rows = "" if where.head is None else "attends to "
    found, exact = show(where.found), show(where.exact)
    hidden = _hidden_difference(where.found, where.exact) if found == exact else ""
    text = f"at {where.layer}{place}: {rows}{found} where the exact run has {exact}{hidden}"
    if where.rivals and where.found_scores and where.exact_scores:
        noun = "labels" if where.head is None else "rows"
        rounded, true = (
            " and ".join(map(show, x)) for x in (where.found_scores, where.exact_scores)
        )
        alike = len(set(map(show, where.exact_scores))) == 1
        true += _hidden_difference(*where.exact_scores) if alike else ""
        text += f"; {noun} {' and '.join(map(show, where.rivals))} score {rounded}, exactly {true}"
    cause = f"a collision of two {where.collision.of}" if where.collision else CAUSES[where.cause]
    return f"{text}; cause: {cause}"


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
    if warned := sum(bool(result.warnings) for result in results):
        ending += f" {warned} with a warning."
    return f"{count(len(results), 'check')}: {verdicts}. {ending}"
