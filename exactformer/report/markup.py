"""Pieces of HTML that pages and notebooks share."""

from collections.abc import Iterable
from html import escape

from exactformer.checking.result import Result
from exactformer.errors import printable
from exactformer.report.findings import Line
from exactformer.report.tables import Table


def tag(name: str, text: str, kind: str = "") -> str:
    """The one place where text enters the page."""
    attributes = f' class="{kind}"' if kind else ""
    return f"<{name}{attributes}>{escape(printable(text))}</{name}>"


def lines_markup(lines: Iterable[Line]) -> str:
    return "<dl>" + "\n".join(tag("dt", name) + tag("dd", text) for name, text in lines) + "</dl>"


def table_markup(table: Table) -> str:
    rows = [[tag("th", cell) for cell in table.header]]
    rows += [[tag("td", cell) for cell in row] for row in table.rows]
    grid = "\n".join(f"<tr>{''.join(cells)}</tr>" for cells in rows)
    return f'<div class="scroll"><table>{grid}</table></div>' + tag(
        "p", " ".join(table.notes), "note"
    )


def tone(result: Result) -> str:
    return "fails" if result.surprising else "holds" if result.holds else "open"
