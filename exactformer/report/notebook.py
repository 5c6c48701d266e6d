"""Results, precision reports and runs as a notebook shows them: HTML, or one plain line."""

from collections.abc import Iterable, Iterator, Sequence

from exactformer.bits.results import Precision
from exactformer.checking.result import Result
from exactformer.engine.run import Run, Stage
from exactformer.errors import printable
from exactformer.report import findings, widths
from exactformer.report.markup import lines_markup, table_markup, tag, tone
from exactformer.report.passes import decoded_at, describe_head, head_table, label_text
from exactformer.report.tables import Table
from exactformer.report.text import at, count, show

MAX_ROWS, MAX_COLUMNS, MAX_LAYERS, MAX_HEADS = 24, 32, 12, 8
# A notebook is one page with a theme of its own. So each rule is confined to our element, and the
# few colours suit a light ground and a dark one.
_STYLE = {
    "h3": "margin: 0.7em 0 0.3em; font-size: 1.05em; font-weight: 600",
    "dl": "display: grid; grid-template-columns: 6em minmax(0, 1fr); gap: 0.2em 0.8em; margin: 0",
    "dt": "float: none; width: auto; margin: 0; padding: 0; font-weight: normal; opacity: 0.7",
    "dd": "float: none; width: auto; margin: 0; padding: 0; overflow-wrap: anywhere",
    "table": "margin: 0; border-collapse: collapse; color: inherit; font-size: 0.9em",
    ":is(th, td)": "padding: 0.15em 0.7em; text-align: right; border-bottom: 1px solid #8884",
    "summary": "display: list-item; margin: 0.3em 0; cursor: pointer; font-weight: 600",
    ".scroll": "overflow: auto hidden",
    ".note": "margin: 0.3em 0; font-size: 0.9em; opacity: 0.7",
    ".holds": "color: #23914a",
    ".fails": "color: #e0463c",
    ".open": "color: #a068d0",
}

Shown = Result | Precision | Run | Stage


def as_text(shown: Shown) -> str:
    return printable(f"<{type(shown).__name__} {_headline(shown)}>")


def as_html(shown: Shown) -> str:
    match shown:
        case Result():
            body = _result(shown)
        case Precision():
            body = _precision(shown)
        case Run():
            body = _run(shown)
        case Stage():
            body = _stage(shown)
    style = "".join(f".exactformer {selector} {{{rules}}}" for selector, rules in _STYLE.items())
    # The last two classes keep MathJax from typesetting a $ in users' text.
    opening = '<div class="exactformer tex2jax_ignore mathjax_ignore">'
    return "\n".join([opening, f"<style>{style}</style>", *body, "</div>"])


def _headline(shown: Shown) -> str:
    match shown:
        case Result():
            numbers = "" if shown.arithmetic == "exact" else f" in {shown.arithmetic}"
            return f"{shown.id}{at(shown.parameters)}{numbers}: {findings.verdict(shown)}"
        case Precision():
            return f"{shown.id}{at(shown.parameters)}: {widths.headline(shown)}"
        case Run():
            layers, numbers = count(shown._model.depth, "layer"), shown.arithmetic
            return f"of {layers} on {count(shown._length, 'row')}, in {numbers} arithmetic"
        case Stage():
            return f"of {count(shown._run._length, 'row')} and {count(shown._heads, 'head')}"


def _result(result: Result) -> Iterator[str]:
    yield tag("h3", _headline(result), "open" if result.unsettled else tone(result))
    yield lines_markup([*findings.statement(result), *findings.findings(result)])


def _precision(report: Precision) -> Iterator[str]:
    yield tag("h3", _headline(report), "fails" if report.surprising else "")
    yield lines_markup(
        [*([("Claim", report.title)] if report.title else []), *widths.findings(report)]
    )
    for name, result in widths.explained(report).items():
        yield _folded(f"{name} is {result.verdict}", [lines_markup(widths.failure(result))])


def _run(run: Run) -> Iterator[str]:
    layers = run._model.layers
    yield tag("h3", f"A run {_headline(run)}")
    yield _folded("Input", _stage(run.input))
    for layer in layers[:MAX_LAYERS]:
        yield _folded(f"Layer {layer.name}", _stage(run[layer.name]))
    yield from (tag("p", note, "note") for note in _left_out(len(layers), MAX_LAYERS, "layer"))
    yield _folded("Output", [table_markup(_state(run.output))], is_open=True)


def _stage(stage: Stage) -> Iterator[str]:
    heads = stage._heads
    for head in range(min(heads, MAX_HEADS)):
        yield tag("p", f"Head {head}", "note")
        yield table_markup(_choices(stage, head))
    yield from (tag("p", note, "note") for note in _left_out(heads, MAX_HEADS, "head"))
    if heads:
        yield tag("p", "The rows after the layer", "note")
    yield table_markup(_state(stage))


def _choices(stage: Stage, head: int) -> Table:
    length = stage._run._length
    return head_table(describe_head(stage, head, _ends(length)), _left_out(length, MAX_ROWS, "row"))


def _state(stage: Stage) -> Table:
    run, model = stage._run, stage._run._model
    has_labels = model.readout is not None and stage._depth == -1
    rows, width = [], 0
    for row in map(stage._rows.__getitem__, _ends(len(stage._rows))):
        width = len(entries := run._entries(stage._depth, row))
        label = (
            label_text(decoded_at(run, row)) if has_labels and row >= model.first_input_row else ""
        )
        rows.append([str(row), *([label] if has_labels else []), *map(show, entries[:MAX_COLUMNS])])
    names = (model.column_names or [str(column) for column in range(width)])[:MAX_COLUMNS]
    notes = [
        *_left_out(len(stage._rows), MAX_ROWS, "row"),
        *_left_out(width, MAX_COLUMNS, "column"),
    ]
    return Table(["row", *(["decoded"] if has_labels else []), *names], rows, notes)


def _ends(length: int) -> Sequence[int]:
    """The rows to show. The answer is most often in the last, so the middle is what goes."""
    half = MAX_ROWS // 2
    return range(length) if length <= MAX_ROWS else [*range(half), *range(length - half, length)]


def _left_out(total: int, shown: int, noun: str) -> list[str]:
    return [f"Showing {shown} of {count(total, noun)}."] if total > shown else []


def _folded(title: str, body: Iterable[str], *, is_open: bool = False) -> str:
    return f"<details{' open' * is_open}>{tag('summary', title)}{''.join(body)}</details>"
