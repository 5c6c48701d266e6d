"""What `approximate` found, in words and as a table."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

from exactformer.approximation.approximate import Approximation
from exactformer.report.findings import Line
from exactformer.report.terminal import Cell, Terminal
from exactformer.report.text import count, number

_STYLES = {"verified": "green", "undecided": "yellow"}


def approximation_document(found: Approximation) -> dict[str, Any]:
    return {name: value for name, value in vars(found).items() if name != "model"}


def show_approximations(terminal: Terminal, results: Sequence[Approximation]) -> None:
    first, *others = results
    verdict: list[Cell] = [] if others else [": ", (first.verdict, _STYLES[first.verdict])]
    terminal.line((f"{first.construction} for {first.target}", "bold"), *verdict)
    terminal.paragraphs([("error", _norm(first)), *([] if others else _details(first))])
    if others:
        header = "ε", "δ", "layers", "parameters", "bits", "bound", "verdict"
        terminal.table(header, map(_row, results))
        reasons = dict.fromkeys(each.reason for each in results if each.reason)
        terminal.paragraphs(("undecided", f"{reason}.") for reason in reasons)
    if any(each.bound is None for each in results):
        terminal.paragraphs([("note", "Without a bound, δ is an estimate from a sample.")])


def _norm(found: Approximation) -> str:
    p, n, d = found.norm, found.tokens, found.dimension
    return f"L^{p} norm of target − network, over [0, 1]^({n}×{d}) and all entries"


def _details(found: Approximation) -> Iterator[Line]:
    if found.bound is not None and found.lower_bound is not None:
        below = " < " if found.verdict == "verified" else ", and "
        bounds = f"{_decimal(found.lower_bound)} ≤ error ≤ {_decimal(found.bound)}"
        yield "bound", f"{bounds}{below}ε = {number(found.epsilon)}"
    if found.reason:
        yield "reason", f"{found.reason}."
    ramps = "" if found.ramp is None else f", with ramps of width {number(found.ramp)}"
    yield "grid", f"δ = {number(found.delta)}{ramps}"
    sizes = count(found.layers, "layer"), count(found.parameters, "parameter")
    yield "cost", f"{', '.join(sizes)}, ids of {count(found.bits, 'bit')}"
    if found.exact_in_float64 is not None:
        same = "the exact outputs at the centre of every cell"
        yield "float64", f"gives {same}" if found.exact_in_float64 else f"does not give {same}"


def _row(found: Approximation) -> list[Cell]:
    bound = "–" if found.bound is None else _decimal(found.bound)
    sizes = map(_whole, (found.layers, found.parameters, found.bits))
    verdict = found.verdict, _STYLES[found.verdict]
    return [number(found.epsilon), number(found.delta), *sizes, bound, verdict]


def _whole(amount: int) -> str:
    return f"{amount:,}" if amount < 10**15 else number(amount)


def _decimal(bound: Fraction) -> str:
    """A bound has four digits, so this does not round it."""
    return f"{float(bound):.10g}"
