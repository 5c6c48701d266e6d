"""A model against a function: a row for each length, and then the first that fails."""

from collections.abc import Iterator, Sequence

from exactformer.checking.result import Result
from exactformer.claims.margins import BITS
from exactformer.reals.real import Real, enclose
from exactformer.report import findings
from exactformer.report.findings import Line
from exactformer.report.terminal import Cell, Terminal
from exactformer.report.text import show

_FAULTS = {
    "design": "in the design: the weights fail on this input in exact arithmetic",
    "rounding": "only under rounding: in exact arithmetic the weights are right on this input",
    None: "not known: the exact run on this input is undecided",
}


def show_lengths(terminal: Terminal, results: Sequence[Result]) -> None:
    terminal.line((results[0].id, "bold"))
    terminal.paragraphs([*findings.statement(results[0]), ("In", results[0].arithmetic)])
    terminal.table(["length", "verdict", "inputs", "smallest margin"], map(_row, results))
    failing = [result for result in results if result.holds is False]
    undecided = [result for result in results if result.holds is None]
    for which, found in (("failing", failing), ("undecided", undecided)):
        for result in found[:1]:
            terminal.line((f"  The first {which} length is {result.parameters['length']}.", "bold"))
            terminal.paragraphs(_explanation(result))
    warnings = dict.fromkeys(sentence for result in results for sentence in result.warnings)
    terminal.paragraphs(("Warning", sentence) for sentence in warnings)
    terminal.line()


def _row(result: Result) -> list[Cell]:
    style = {True: "bold green", False: "bold red", None: "bold yellow"}[result.holds]
    inputs = show(result.inputs_checked)
    if result.domain_size not in (None, result.inputs_checked):
        inputs += f" of {show(result.domain_size)}"
    return [show(result.parameters["length"]), (result.verdict, style), inputs, _margin(result)]


def _margin(result: Result) -> str:
    values = result.values
    if "smallest margin" in values:
        return _short(values["smallest margin"])
    if "margin on the counterexample" in values:  # The search stops there.
        return f"at most {_short(values['margin on the counterexample'])}"
    return "no output is required" if values.get("outputs compared") == 0 else "–"


def _short(margin: Real) -> str:
    """Margins are compared by eye, which fractions such as 411941/524288 do not allow."""
    text = show(margin)
    return text if len(text) <= 8 else "≈" + enclose(margin, BITS).str(6, radius=False)


def _explanation(result: Result) -> Iterator[Line]:
    if result.reason:
        yield "Why", result.reason
    if result.counterexample:
        lines = findings.counterexample(result.counterexample)
        yield from (line for line in lines if line[0] != "Case")  # The case is the input.
        if result.departure:
            yield from findings.departures(result.departure)
        yield "Fault", _FAULTS[result.fault]
