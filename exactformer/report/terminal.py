"""Reports for the terminal. Everything is printed as text, never as markup."""

from collections.abc import Iterable, Mapping, Sequence
from textwrap import wrap
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from exactformer.bits.results import Precision
from exactformer.bits.scaling import series_of
from exactformer.checking.result import Result
from exactformer.claims.proof import Proof, settings_of
from exactformer.errors import printable
from exactformer.model.model import Model
from exactformer.report import findings, tables, widths
from exactformer.report.findings import Line
from exactformer.report.passes import head_table, label_text
from exactformer.report.text import assignments, at, count, show

Cell = str | tuple[str, str]
"""Text, or text and its style."""

WIDTH = 100
HEADING_WIDTH = 12


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which means a wrong verdict.


class Terminal:
    def __init__(self) -> None:
        self.console = _Console(highlight=False)
        self._heading: Proof | None = None
        if not self.console.is_terminal:  # A file has no right edge to squeeze a table against.
            self.console.width = 100_000

    def line(self, *parts: Cell) -> None:
        styled = [(part, "") if isinstance(part, str) else part for part in parts]
        text = Text.assemble(*((printable(words), style) for words, style in styled))
        self.console.print(text, soft_wrap=True)

    def paragraphs(self, lines: Iterable[Line], indent: int = HEADING_WIDTH) -> None:
        width = max(20, min(WIDTH, self.console.width) - indent)
        for heading, text in lines:
            wrapped = wrap(printable(text), width, break_long_words=False, break_on_hyphens=False)
            for index, words in enumerate(wrapped or [""]):
                self.line((f"  {'' if index else heading}".ljust(indent), "dim"), words)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False)
        for heading in header:
            table.add_column(Text(printable(heading)), justify="right", overflow="fold")
        for row in rows:
            cells = [(cell, "") if isinstance(cell, str) else cell for cell in row]
            table.add_row(*(Text(printable(words), style) for words, style in cells))
        self.console.print(table)

    def heading(self, proof: Proof) -> None:
        """Once above each run of claims from one proof."""
        if proof is not self._heading:
            self._heading = proof
            self.line((proof.name, "bold underline"), f": {proof.title}" if proof.title else "")
            self.line()

    def overview(self, proofs: Sequence[Proof]) -> None:
        width = max(len(proof.name) for proof in proofs)
        for proof in proofs:
            claims = count(len(list(proof)), "claim")
            self.line((proof.name.ljust(width), "bold"), f"  {claims:>9}  {proof.title}".rstrip())

    def catalogue(self, proof: Proof) -> None:
        self.heading(proof)
        parameters = proof.parameters.items()
        lines = [
            (name, f"{each.allowed}; by default {show(each.default)}") for name, each in parameters
        ]
        self.paragraphs(lines)
        self.line()
        indent = 4 + max(len(claim.name) for claim in proof)
        self.paragraphs(
            (
                (c.name, f"{c.title} ({', '.join(settings_of(c, {})) or 'no parameters'})")
                for c in proof
            ),
            indent,
        )
        self.line()

    def briefly(self, results: Sequence[Result]) -> None:
        """A line for each check, and details only of the first that needs attention."""
        notable = next((x for x in results if x.surprising or x.unsettled or x.warnings), None)
        for result in results:
            verdict = findings.verdict(result), _style(result)
            self.line(result.id, ": ", verdict, (findings.one_line(result), "dim"))
            if result is notable:
                self.paragraphs([*findings.statement(result), *findings.findings(result)])

    def claim(self, results: Sequence[Result]) -> None:
        """One claim's report, or its grid if it was checked at several parameters."""
        first = results[0]
        if len(results) == 1:
            self.line((first.id, "bold"), ": ", (findings.verdict(first), _style(first)))
            self.paragraphs([*findings.statement(first), *findings.findings(first)])
        else:
            self.line((first.id, "bold"))
            self.paragraphs(findings.statement(first))
            self._grid(results)
            warnings = dict.fromkeys(x for result in results for x in result.warnings)
            self.paragraphs(("Warning", sentence) for sentence in warnings)
            notable = [x for x in results if not x.holds or x.surprising]
            for result in {findings.verdict(x): x for x in reversed(notable)}.values():
                self.line("  First to be ", (findings.verdict(result), _style(result)), ":")
                self.paragraphs(findings.findings(result))
        self.line()

    def _grid(self, results: Sequence[Result]) -> None:
        values = {
            name: {x.parameters[name]: None for x in results} for name in results[0].parameters
        }
        varying = [name for name in values if len(values[name]) > 1]
        fixed = {name: x for name, x in results[0].parameters.items() if name not in varying}
        self.paragraphs([("At", assignments({**fixed, "arithmetic": results[0].arithmetic}))])
        cells = [(x.verdict + (" (!)" if x.surprising else ""), _style(x)) for x in results]
        if len(varying) == 1:
            rows: list[list[Cell]] = [
                [show(x.parameters[varying[0]]), cell, x.method, show(x.inputs_checked)]
                for x, cell in zip(results, cells, strict=True)
            ]
            self.table([varying[0], "verdict", "method", "checked"], rows)
            return
        *down, across = varying
        by_row: dict[tuple[str, ...], list[tuple[str, str]]] = {}
        for result, cell in zip(results, cells, strict=True):
            by_row.setdefault(tuple(show(result.parameters[x]) for x in down), []).append(cell)
        header = [*down, *(assignments({across: value}) for value in values[across])]
        self.table(header, ([*labels, *row] for labels, row in by_row.items()))

    def precision(self, reports: Sequence[Precision]) -> None:
        """One claim's report, or its bits against size."""
        first = reports[0]
        self.line((first.id, "bold"), f": {widths.headline(first)}" if len(reports) == 1 else "")
        self.paragraphs([("Claim", first.title)] if first.title else [])
        if len(reports) == 1:
            self.paragraphs(widths.findings(first))
            self._failures(widths.explained(first))
        for series in series_of(reports):
            self.paragraphs(widths.series_findings(series))
            table = tables.series_table(series)
            self.table(table.header, table.rows)
            self.paragraphs([("", " ".join(table.notes))], indent=2)
            firsts = series.first_failures.items()
            self._failures({name: report.formats[name] for name, report in firsts if report})
        self.line()

    def _failures(self, formats: Mapping[str, Result]) -> None:
        for name, result in formats.items():
            if not result.holds:
                self.line(
                    "  ",
                    (name, "bold"),
                    " is ",
                    (result.verdict, "bold magenta"),
                    at(result.parameters),
                    ":",
                )
                self.paragraphs(widths.failure(result))

    def by_proof(self, results: Sequence[Result]) -> None:
        proofs: dict[str, list[Result]] = {}
        for result in results:
            proofs.setdefault(result.id.partition("/")[0], []).append(result)
        self.line()
        for name, found in proofs.items() if len(proofs) > 1 else ():
            self.line((name.ljust(max(map(len, proofs)) + 2), "bold"), findings.summary(found))

    def summary(self, results: Sequence[Result]) -> None:
        for result in results:
            if len(results) > 1 and (result.surprising or result.unsettled):
                self.line(
                    result.id,
                    at(result.parameters),
                    ": ",
                    (findings.verdict(result), _style(result)),
                )
        self.line((findings.summary(results), "bold"))

    def forward_pass(self, model: Model, document: Mapping[str, Any]) -> None:
        first = document.get("first_row", 0)
        if "trace" in document:
            self._state("Input", model, document["input"])
            for step in document["trace"]:
                for head, rows in enumerate(step["heads"]):
                    place = f", in {step['places'][head]}" if "places" in step else ""
                    self._head(f"Layer {step['layer']}, head {head}{place}", rows)
                members = f" ({count(step['layers'], 'layer')})" if step["layers"] > 1 else ""
                self._state(f"After {step['layer']}{members}", model, step["state"], first=first)
        title = f"Output ({document['arithmetic']})"
        self._state(title, model, document["output"], document.get("decoded"), first)
        if model.readout and model.readout.at != -1:
            self.line(f"The answer, in row {model.readout.at}: {label_text(document['answer'])}")

    def _state(
        self,
        title: str,
        model: Model,
        rows: Sequence[Any],
        decoded: Sequence[Any] | None = None,
        first: int = 0,
    ) -> None:
        names = model.column_names or [str(column) for column in range(len(rows[0]))]
        cells = [[str(index), *map(show, row)] for index, row in enumerate(rows, first)]
        for row, label in zip(cells[model.first_input_row :], decoded or [], strict=False):
            row.append(label_text(label))
        self.line((title, "bold"))
        self.table(["row", *names, *(["decoded"] if decoded else [])], cells)
        self.line()

    def _head(self, title: str, rows: Sequence[Mapping[str, Any]]) -> None:
        table = head_table(rows)
        self.line((title, "bold"))
        self.table(table.header, table.rows)
        self.line()


def _style(result: Result) -> str:
    if result.surprising:
        return "bold red"
    return "bold yellow" if result.unsettled else "bold green" if result.holds else "bold magenta"
