"""What a replay established. It shows no text from the file but for the formulas it checked."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from exactformer.checking.replay import Replayed
from exactformer.report import findings
from exactformer.report.terminal import Terminal
from exactformer.report.text import assignments, count
from exactformer.verdicts.outcome import WrongAnswer
from exactformer.verdicts.words import PLAIN_PASS

_STYLES = {"proved": "green", "refuted": "magenta", "rejected": "red", "undecided": "yellow"}


def show(terminal: Terminal, results: Sequence[Replayed]) -> None:
    for number, result in enumerate(results, 1):
        verdict = result.verdict, f"bold {_STYLES[result.verdict]}"
        terminal.line((result.id or f"result {number}", "bold"), ": ", verdict)
        terminal.paragraphs(_lines(result))
        terminal.line()
    tally = Counter(result.verdict for result in results).most_common()
    verdicts = ", ".join(f"{amount} {verdict}" for verdict, amount in tally)
    terminal.line((f"{count(len(results), 'result')}: {verdicts}.", "bold"))


def _lines(result: Replayed) -> Iterator[findings.Line]:
    if result.parameters:
        yield "At", assignments(result.parameters)
    if result.certificate:
        yield from result.certificate.statement()
        if result.arithmetic != "exact":
            yield "In", f"{result.arithmetic} arithmetic"
        if result.id is None:
            yield "Note", "Its script was not given, so this statement was compared with no claim."
    if result.counterexample:
        yield from findings.counterexample(result.counterexample)
        if result.counterexample.inputs:
            found = result.counterexample
            way = found.run_by if isinstance(found, WrongAnswer) else PLAIN_PASS
            yield "Run", f"by {way}, in {result.arithmetic} arithmetic"
    for sentence in result.assumes:
        yield "Assumes", sentence
    if result.reason:
        yield "Why", result.reason


def document(result: Replayed) -> dict[str, Any]:
    parts = {name: part for name, part in vars(result).items() if name != "certificate"}
    return parts | {"statement": findings.statement_document(result.certificate)}
