"""A precision report in words, for any medium to lay out."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from exactformer.bits.results import Precision
from exactformer.bits.scaling import Series
from exactformer.bits.search import Widths
from exactformer.checking.result import Result
from exactformer.claims.conditions import formula_text
from exactformer.report.findings import (
    FAULTS,
    Line,
    collision,
    computed,
    counterexample,
    departure,
    lengths,
)
from exactformer.report.text import assignments, count, show


def headline(report: Precision) -> str:
    if report.exact_verdict == "refuted":
        return "refuted in exact arithmetic"
    if not report.floats and report.about_every_length:
        holding = [name for name, result in report.formats.items() if result.holds]
        return (
            f"holds at every length in {', '.join(holding)}"
            if holding
            else "no format is shown to hold at every length"
        )
    if not (report.floats and report.fixed):
        formula = "" if report.bound is None else f"; a formula gives {_bound(report)}"
        return f"undecided{formula}"
    sampled = " on a sample" if "sampled" in report.floats.checked.values() else ""
    if report.floats.least is None and report.fixed.least is None:
        return "no width was found from which it holds"
    return f"needs {_both(report.floats, report.fixed)}{sampled}"


def findings(report: Precision) -> Iterator[Line]:
    if report.parameters:
        yield "At", assignments(report.parameters)
    yield from (("Warning", sentence) for sentence in report.warnings)
    yield from _advice(report)
    if report.reason:
        yield "Why", report.reason
    if report.floats and report.fixed:
        yield "Float", _widths(report.floats, "significand")
        yield "Fixed", _widths(report.fixed, "fraction")
        if report.any_order_floats:
            yield "Enough", _any_order(report.any_order_floats)
        if exponents := report.exponents:
            limits = f"{exponents.min} to {exponents.max} at {exponents.float_bits} bits"
            yield (
                "Exponents",
                f"{limits}, with subnormals: a field of {exponents.exponent_bits} bits",
            )
        if not report.about_every_length:
            yield "Bit-exact", _bit_exact(report)
    if report.floats or report.about_every_length:
        yield "Exact", report.exact_verdict or "not checked here, as it would take long; use check"
    if report.bound is not None:
        formula = formula_text(report.bound_formula)
        yield "Bound", f"{_bound(report)}, from the formula {formula}, which is not checked here"
    if report.formats:
        yield "Formats", _verdicts(report.formats)
        if report.any_order:
            yield "Any order", _verdicts(report.any_order)
        if tensors := next(iter(report.formats.values())).computed_tensors:
            yield "Floats", computed(tensors)
        yield "Rounding", report.rounding_model


def _verdicts(results: Mapping[str, Result]) -> str:
    return "; ".join(f"{name} {result.verdict}" for name, result in results.items())


def _advice(report: Precision) -> Iterator[Line]:
    """The formats, by what is known of them on real kernels."""
    if not report.any_order:
        return
    safe, unsure, unsafe = (
        [name for name, result in report.any_order.items() if result.holds is answer]
        for answer in (True, None, False)
    )
    sampled = ", on the sample" if safe and report.any_order[safe[0]].verdict == "sampled" else ""
    yield (
        "Safe",
        f"{', '.join(safe)}: on any kernel that meets the premises of any-order{sampled}"
        if safe
        else "no format is shown to be safe on every kernel",
    )
    if unsure:
        may_help = safe and not report.has_accumulator and {"float16", "bfloat16"} & set(unsure)
        hint = "; if its sums are in float32, give --accumulator float32" if may_help else ""
        yield (
            "Unsure",
            f"{', '.join(unsure)}: no failure was found, but a kernel may have one{hint}",
        )
    if unsafe:
        elsewhere = [
            f"{name} (as {report.any_order[name].fails_in})" if report.formats[name].holds else name
            for name in unsafe
        ]
        yield "Unsafe", ", ".join(elsewhere)


def _any_order(widths: Widths) -> str:
    if widths.least is not None:
        larger = ", and every larger width" if widths.complete else ", on the sample"
        return f"{count(widths.least, 'significand bit')} in any order{larger}"
    because = f": {widths.reason}" if widths.reason else ""
    return f"no width up to {max(widths.checked)} bits is shown to be, in any order{because}"


def explained(report: Precision) -> dict[str, Result]:
    """The results that do not hold: in one order, or else in some other."""
    others = {x.fails_in: x for x in report.any_order.values() if x.fails_in}
    plain = {x.arithmetic for x in report.formats.values()}
    failing = {name: x for name, x in report.formats.items() if not x.holds}
    return failing | {name: x for name, x in others.items() if name not in plain}


def series_findings(series: Series) -> Iterator[Line]:
    first, last = (show(series.size(series.reports[i])) for i in (0, -1))
    sizes = f"{count(len(series.reports), 'value')} of {series.parameter} from {first} to {last}"
    yield "At", ", ".join(filter(None, [sizes, assignments(series.fixed)]))
    if any(report.any_order for report in series.reports):
        yield "Safe", _safe_sizes(series)
    failures = [
        f"{name} at {series.parameter} = {show(series.size(report))}"
        if report
        else f"{name} nowhere"
        for name, report in series.first_failures.items()
    ]
    results = [x.formats.get(name) for x in series.reports for name in series.first_failures]
    decided = all(result is not None and result.holds is not None for result in results)
    yield (
        "Fails",
        f"first{'' if decided else ', of the sizes that were decided'}: " + "; ".join(failures),
    )
    if any(report.bound is not None for report in series.reports):
        yield (
            "Bound",
            f"the formula {formula_text(series.reports[0].bound_formula)}, not checked here",
        )
    for sentence in dict.fromkeys(x for report in series.reports for x in report.warnings):
        yield "Warning", sentence
    for reason in dict.fromkeys(report.reason for report in series.reports if report.reason):
        yield "Why", f"where there is no width, {reason}"
    yield "Rounding", series.reports[0].rounding_model


def _safe_sizes(series: Series) -> str:
    parts = []
    for name, report in series.safe_until.items():
        if report is series.reports[-1]:
            parts.append(f"{name} at every size")
        elif report:
            parts.append(f"{name} up to {series.parameter} = {show(series.size(report))}")
    if not parts:
        return "no format is shown to be safe on every kernel from the first size on"
    verdicts = {x.verdict for report in series.reports for x in report.any_order.values()}
    return f"in any order{', on the samples' if 'sampled' in verdicts else ''}: " + "; ".join(parts)


def failure(result: Result) -> Iterator[Line]:
    """Why a format fails: the input, and the first place where it matters."""
    if known := lengths(result):
        yield "Covered", known
    if result.reason:
        yield "Why", result.reason
    if result.counterexample:
        shown = counterexample(result.counterexample)
        yield from (line for line in shown if line[0] != "Case")
    if comparison := result.departure:
        value, decision = comparison.value, comparison.decision
        if value and (not decision or value.row is None):
            yield "Departs", departure(value)
        if decision:
            yield "Decides", departure(decision)
        yield from collision(comparison)
    if result.fault == "design":
        yield "Fault", FAULTS[result.fault]


def _both(floats: Widths, fixed: Widths) -> str:
    bits = [
        "more than was tried" if x.least is None else count(x.least, "bit") for x in (floats, fixed)
    ]
    return f"{bits[0]} in floating point, {bits[1]} in fixed point"


def _bound(report: Precision) -> str:
    return f"{show(report.bound)} bits"


def _widths(widths: Widths, kind: str) -> str:
    least = "no width" if widths.least is None else count(widths.least, f"{kind} bit")
    parts = [least + (", and every larger width" if widths.complete else "")]
    for verdict in dict.fromkeys(widths.checked.values()):
        parts.append(f"{verdict} at {spans(w for w, v in widths.checked.items() if v == verdict)}")
    return "; ".join(parts + ([widths.reason] if widths.reason else []))


def _bit_exact(report: Precision) -> str:
    if (floats := report.bit_exact_floats) and (fixed := report.bit_exact_fixed):
        checked = f" (checked at {spans(floats.checked)} and at {spans(fixed.checked)})"
        extent = "" if floats.complete and fixed.complete else checked
        return f"reproducing every output takes {_both(floats, fixed)}{extent}"
    if report.binary is False:
        return "at no width: an exact output is not known to be a binary fraction"
    return "not determined: that takes the exact output of every input"


def spans(widths: Iterable[int]) -> str:
    """2, 3, 4, 7 is written 2–4, 7."""
    runs = [[w for _, w in run] for _, run in groupby(enumerate(widths), lambda x: x[1] - x[0])]
    return ", ".join(f"{run[0]}–{run[-1]}" if run[1:] else str(run[0]) for run in runs)
