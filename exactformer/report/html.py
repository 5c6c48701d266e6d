"""A report as one HTML page that needs nothing else: formulas are MathML, and plots are inlined."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from html import escape, unescape
from importlib.resources import files
from itertools import groupby
from typing import Any

from sympy.printing.mathml import MathMLPresentationPrinter

from exactformer.bits.results import Precision
from exactformer.bits.scaling import series_of
from exactformer.claims.results import Result
from exactformer.errors import printable
from exactformer.report import findings, plots, tables, widths
from exactformer.report.findings import Line
from exactformer.report.text import at, count

MAX_DETAILED = 12
"""Of a longer grid, only the results that do not hold are told in full, and only this many."""


def check_page(results: Sequence[Result]) -> str:
    body = [_tag("p", findings.summary(results))]
    if len(results) > 1:
        body.append(_table(tables.check_table(results)))
    for name, group in groupby(results, lambda result: result.id):
        grid = list(group)
        body += [_tag("h2", name), _tag("p", grid[0].title, "claim")]
        body += map(_math, findings.formulas(grid[0]))
        notable = grid if len(grid) <= MAX_DETAILED else [x for x in grid if not x.holds]
        for result in notable[:MAX_DETAILED]:
            body.append(_tag("h3", findings.verdict(result), _tone(result)))
            body += [_lines(findings.findings(result)), *_attention(result)]
    return _page("Check report", body)


def precision_page(claims: Sequence[Sequence[Precision]]) -> str:
    body: list[str] = []
    for reports in claims:
        body += [_tag("h2", reports[0].id), _tag("p", reports[0].title, "claim")]
        if reports[0].bound_formula is not None:
            body += [
                _tag("p", "Bound on the bits, from a formula:"),
                _math(reports[0].bound_formula),
            ]
        if len(reports) == 1:
            body += [_tag("h3", widths.headline(reports[0])), _lines(widths.findings(reports[0]))]
            body += [*_magnitudes(reports), *_failures(reports[0].formats.items())]
        for series in series_of(reports):
            body += [_tag("h3", "Bits against size"), _lines(widths.series_findings(series))]
            body.append(
                _figure(partial(plots.bits_against_size, series=series), "Bits against size")
            )
            body += [_table(tables.series_table(series)), *_magnitudes(series.reports)]
            firsts = series.first_failures.items()
            body += _failures((name, report.formats[name]) for name, report in firsts if report)
    return _page("Precision report", body)


def _magnitudes(reports: Sequence[Precision]) -> Iterator[str]:
    for report in [each for each in reports if each.magnitudes][-1:]:
        yield _tag("h3", "Magnitude by layer")
        caption = f"The exact run, on {count(report.inputs_surveyed, 'input')}"
        yield _figure(partial(plots.magnitude_by_layer, report=report), caption)


def _failures(formats: Iterable[tuple[str, Result]]) -> Iterator[str]:
    for name, result in formats:
        if not result.holds:
            yield _tag("h3", f"{name} is {result.verdict}{at(result.parameters)}", "fails")
            yield _lines(widths.failure(result))
            yield from _attention(result)


def _attention(result: Result) -> Iterator[str]:
    where = result.departure and (result.departure.decision or result.departure.value)
    if where and where.attention and result.holds is False:
        drawing = partial(
            plots.attention_at_failure, window=where.attention, arithmetic=result.arithmetic
        )
        yield _figure(drawing, "Attention at the failure. Red is NaN.")


def _page(title: str, body: Sequence[str]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
    head = [
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", f"exactformer: {title}"),
        f"<style>\n{style}</style>",
    ]
    parts = ["<!doctype html>", '<html lang="en">', "<head>", *head, "</head>", "<body>"]
    return "\n".join([*parts, _tag("h1", title), *body, "</body>", "</html>", ""])


def _tag(name: str, text: str, kind: str = "") -> str:
    """The one place where text enters the page."""
    attributes = f' class="{kind}"' if kind else ""
    return f"<{name}{attributes}>{escape(printable(text))}</{name}>"


def _lines(lines: Iterable[Line]) -> str:
    return "<dl>" + "\n".join(_tag("dt", name) + _tag("dd", text) for name, text in lines) + "</dl>"


def _table(table: tables.Table) -> str:
    rows = [[_tag("th", cell) for cell in table.header]]
    rows += [[_tag("td", cell) for cell in row] for row in table.rows]
    grid = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return f'<div class="scroll"><table>{grid}</table></div>' + _tag(
        "p", " ".join(table.notes), "note"
    )


def _figure(drawing: plots.Drawing, caption: str) -> str:
    source = "data:image/svg+xml;base64," + b64encode(plots.render(drawing)).decode()
    image = f'<img src="{source}" alt="{escape(caption)}">'
    return f"<figure>{image}{_tag('figcaption', caption, 'note')}</figure>"


def _tone(result: Result) -> str:
    return "fails" if result.surprising else "holds" if result.holds else "open"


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
