"""Results as tables of text, and those tables as CSV."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from exactformer.arithmetic.rounded.formats import NAMED_FORMATS
from exactformer.bits.results import Precision
from exactformer.bits.scaling import Series, series_of
from exactformer.checking.result import Result
from exactformer.errors import printable
from exactformer.reals.real import Real
from exactformer.report.findings import fixed, lengths
from exactformer.report.text import assignments, count, show
from exactformer.report.widths import spans


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()


def _whole(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else str(Real(value))


def _short(value: Any) -> str:
    return "–" if value is None else show(value)


def _with_parameters(
    items: Sequence[Result | Precision], columns: Mapping[str, Callable[[Any], Any]]
) -> Table:
    """For programs: a column for each parameter, and every number in full."""
    names = list({name: None for item in items for name in item.parameters})
    rows = [
        [x.id, x.title, *map(x.parameters.get, names), *(cell(x) for cell in columns.values())]
        for x in items
    ]
    return Table(["id", "title", *names, *columns], [list(map(_whole, row)) for row in rows])


_WARNINGS = {"warnings": lambda item: "; ".join(item.warnings)}


def _warnings(items: Sequence[Result | Precision]) -> list[str]:
    return list(dict.fromkeys(f"Warning for {x.id}: {text}." for x in items for text in x.warnings))


def check_data(results: Sequence[Result]) -> Table:
    names = ["verdict", "expected", "arithmetic", "method", "inputs_checked", "rounding_model"]
    assumes = {"assumes": lambda result: " ".join(result.assumes)}
    columns = {name: _field(name) for name in names} | assumes | _WARNINGS
    return _with_parameters(
        results, columns | ({"lengths": lengths} if any(map(lengths, results)) else {})
    )


def precision_data(reports: Sequence[Precision]) -> Table:
    def least(name: str) -> Callable[[Precision], Any]:
        return lambda report: getattr(report, name) and getattr(report, name).least

    def checked(name: str) -> Callable[[Precision], Any]:
        return lambda report: getattr(report, name) and spans(getattr(report, name).checked)

    columns = {
        "least_float_bits": least("floats"),
        "least_fixed_bits": least("fixed"),
        "float_widths_checked": checked("floats"),
        "fixed_widths_checked": checked("fixed"),
        "bit_exact_float_bits": least("bit_exact_floats"),
        "bit_exact_fixed_bits": least("bit_exact_fixed"),
        "min_exponent": lambda report: report.exponents and report.exponents.min,
        "max_exponent": lambda report: report.exponents and report.exponents.max,
        "bound_from_formula": _field("bound"),
        **{name: _verdict_in(name) for name in NAMED_FORMATS},
        "rounding_model": _field("rounding_model"),
        **_WARNINGS,
        "least_any_order_bits": least("any_order_floats"),
        **{f"{name}_any_order": _verdict_in(name, "any_order") for name in NAMED_FORMATS},
    }
    return _with_parameters(reports, columns)


def _field(name: str) -> Callable[[Any], Any]:
    return lambda item: getattr(item, name)


def _verdict_in(name: str, results: str = "formats") -> Callable[[Precision], str]:
    return lambda x: getattr(x, results)[name].verdict if getattr(x, results) else "undecided"


def _qualified(result: Result) -> str:
    """A table is cited on its own, so a proof's unchecked steps must show in it."""
    assumed = f", assuming {count(len(result.assumes), 'step')}" if result.assumes else ""
    return result.verdict + assumed + (", with a warning" if result.warnings else "")


def _extent(result: Result) -> str:
    """The points that were tried before a proof was found are not what it covers."""
    return lengths(result) or ("all" if result.certificate else show(result.inputs_checked))


def check_table(results: Sequence[Result]) -> Table:
    rows = [[x.id, x.title, fixed(x), _qualified(x), _extent(x)] for x in results]
    notes = {f"Arithmetic: {x.arithmetic}. {x.rounding_model or ''}".strip(): None for x in results}
    header = ["Claim", "Statement", "Parameters", "Verdict", "Inputs"]
    return Table(header, rows, [*notes, *_warnings(results)])


_MARKS = {"proved": "✓✓", "verified": "✓", "sampled": "(✓)", "refuted": "✗", "undecided": "?"}


def _width_cells(report: Precision) -> list[str]:
    marks = [_MARKS[_verdict_in(name)(report)] for name in NAMED_FORMATS]
    widths = report.least_float_bits, report.least_fixed_bits, report.bound
    return [*map(_short, widths), *marks, _short(report.least_any_order_bits)]


_WIDTH_HEADER = ["Float", "Fixed", "Bound", *NAMED_FORMATS, "Any"]
_LEGEND = (
    "Float and Fixed: the least significand and fraction bits from which the claim held at every "
    "width checked, in one order of operations. Any: the significand bits that are enough in any "
    "order. Bound: from a formula, not checked. "
    + ", ".join(f"{mark} {verdict}" for verdict, mark in _MARKS.items())
    + "."
)


def for_paper(reports: Sequence[Precision]) -> list[Table]:
    """One claim's tables, each with a caption that stands alone."""
    first = reports[0]
    claim = f"{first.id}: {first.title}" if first.title else f"{first.id}."
    claim = " ".join([claim, *_warnings(reports)])
    if len(reports) == 1:
        row = [assignments(first.parameters), *_width_cells(first)]
        return [
            Table(["Parameters", *_WIDTH_HEADER], [row], [claim, _LEGEND, first.rounding_model])
        ]
    found = []
    for series in series_of(reports):
        table = series_table(series)
        others = [f"At {assignments(series.fixed)}."] if series.fixed else []
        found.append(replace(table, notes=[claim, *others, *table.notes, first.rounding_model]))
    return found


def series_table(series: Series, most_rows: int = 40) -> Table:
    """A long series is cut down to its ends and the sizes that need more bits than any before."""
    kept, record = [], (0, 0)
    for report in series.reports:
        needs = report.least_float_bits or 0, report.least_fixed_bits or 0
        highest = max(record[0], needs[0]), max(record[1], needs[1])
        if highest != record or len(series.reports) <= most_rows or report is series.reports[-1]:
            kept.append(report)
        record = highest
    rows = [[show(series.size(x)), *_width_cells(x)] for x in kept]
    cut = ["Only the sizes that need more bits than any smaller one are listed, and the last."]
    notes = [_LEGEND, *(cut if len(kept) < len(series.reports) else [])]
    return Table([series.parameter, *_WIDTH_HEADER], rows, notes)


def as_csv(table: Table) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([map(_inert, row) for row in (table.header, *table.rows)])
    return text.getvalue()


def _inert(cell: str) -> str:
    """A spreadsheet would run text that starts like a formula."""
    is_formula = cell.lstrip()[:1] in tuple("=+-@") and not re.fullmatch(r"-[0-9/]+", cell)
    return "'" * is_formula + printable(cell)
