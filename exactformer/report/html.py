"""A report as one HTML page that needs nothing else: formulas are MathML, and plots are inlined."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape, unescape
from itertools import groupby
from typing import Any

from sympy.printing.mathml import MathMLPresentationPrinter

from exactformer.bits.results import Precision
from exactformer.bits.scaling import series_of
from exactformer.checking.result import Result
from exactformer.diagnosis.attention_map import AttentionMap
from exactformer.report import findings, plots, tables, widths
from exactformer.report.markup import lines_markup, table_markup, tag, tone
from exactformer.report.page import figure_markup, page_markup
from exactformer.report.text import at, count

MAX_DETAILED = 12
"""Of a longer grid, only the results that do not hold are told in full, and only this many."""


def check_page(results: Sequence[Result]) -> str:
    body = [tag("p", findings.summary(results))]
    if len(results) > 1:
        body.append(table_markup(tables.check_table(results)))
    for name, group in groupby(results, lambda result: result.id):
        grid = list(group)
        body += [tag("h2", name), tag("p", grid[0].title, "claim")]
        body += map(_math, findings.formulas(grid[0]))
        notable = [x for x in grid if len(grid) <= MAX_DETAILED or not x.holds or x.warnings]
        if (told := min(len(notable), MAX_DETAILED)) < len(grid):
            body.append(tag("p", f"{told} of {len(grid):,} checks are told in full.", "note"))
        for result in notable[:MAX_DETAILED]:
            body.append(tag("h3", findings.verdict(result), tone(result)))
            body += [lines_markup(findings.findings(result)), *_attention(result)]
    return page_markup("Check report", body)


def precision_page(claims: Sequence[Sequence[Precision]]) -> str:
    body: list[str] = []
    for reports in claims:
        body += [tag("h2", reports[0].id), tag("p", reports[0].title, "claim")]
        if reports[0].bound_formula is not None:
            body += [
                tag("p", "Bound on the bits, from a formula:"),
                _math(reports[0].bound_formula),
            ]
        if len(reports) == 1:
            body += [
                tag("h3", widths.headline(reports[0])),
                lines_markup(widths.findings(reports[0])),
            ]
            body += [*_magnitudes(reports), *_failures(widths.explained(reports[0]).items())]
        for series in series_of(reports):
            body += [tag("h3", "Bits against size"), lines_markup(widths.series_findings(series))]
            body.append(
                figure_markup(partial(plots.bits_against_size, series=series), "Bits against size")
            )
            body += [table_markup(tables.series_table(series)), *_magnitudes(series.reports)]
            firsts = series.first_failures.items()
            body += _failures((name, report.formats[name]) for name, report in firsts if report)
    return page_markup("Precision report", body)


def _magnitudes(reports: Sequence[Precision]) -> Iterator[str]:
    for report in [each for each in reports if each.magnitudes][-1:]:
        yield tag("h3", "Magnitude by layer")
        caption = f"The exact run, on {count(report.inputs_surveyed, 'input')}"
        yield figure_markup(partial(plots.magnitude_by_layer, report=report), caption)


def _failures(formats: Iterable[tuple[str, Result]]) -> Iterator[str]:
    for name, result in formats:
        if not result.holds:
            yield tag("h3", f"{name} is {result.verdict}{at(result.parameters)}", "fails")
            yield lines_markup(widths.failure(result))
            yield from _attention(result)


def _attention(result: Result) -> Iterator[str]:
    where = result.departure and (result.departure.decision or result.departure.value)
    if where and where.attention and result.holds is False:
        drawing = partial(
            plots.attention_at_failure, window=where.attention, arithmetic=result.arithmetic
        )
        yield figure_markup(drawing, _caption(where.attention))


def _caption(window: AttentionMap) -> str:
    sides = [
        (window.rows, window.all_rows, "rows"),
        (window.columns, window.all_columns, "rows read"),
    ]
    cut = [
        f"{len(shown)} of {whole:,} {name}" for shown, whole, name in sides if len(shown) < whole
    ]
    left_out = f" Showing {' and '.join(cut)}, those nearest to the failure." if cut else ""
    return f"Attention at the failure. Red is NaN.{left_out}"


def _math(formula: Any) -> str:
    # SymPy's own serialiser leaves a symbol's name unescaped, so its tree is written out here.
    tree = MathMLPresentationPrinter()._print(formula)
    return f'<div class="scroll"><math display="block">{_markup(tree)}</math></div>'


def _markup(node: Any) -> str:
    if node.nodeType == node.TEXT_NODE:
        text = unescape(node.data)
        return "−" if text == "-" else escape(text)
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in node.attributes.items())
    return f"<{node.tagName}{attributes}>{''.join(map(_markup, node.childNodes))}</{node.tagName}>"
