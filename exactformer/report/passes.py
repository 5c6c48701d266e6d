"""One forward pass as plain data and as text, for `exactformer run` and notebooks."""

from collections.abc import Mapping, Sequence
from typing import Any

from exactformer.engine.run import NoAnswer, Run, Stage
from exactformer.errors import Undecided
from exactformer.model.layers import Family
from exactformer.report.tables import Table
from exactformer.report.text import show

UNDECIDED = {"undecided": True}
_HEAD_COLUMNS = ("row", "reads", "scores", "weights", "attends", "tie", "margin", "problem")


def describe_pass(run: Run, *, with_trace: bool) -> dict[str, Any]:
    model, rows = run._model, range(run._length)

    def state(stage: Stage) -> list[list[Any]]:
        return [run._entries(stage._depth, row) for row in stage._rows]

    document: dict[str, Any] = {"arithmetic": run.arithmetic, "output": state(run.output)}
    if first := run.output._rows.start:
        document["first_row"] = first
    if model.readout:
        document["decoded"] = [decoded_at(run, row) for row in model.labelled_rows(len(rows))]
        document["answer"] = decoded_at(run, rows[model.readout.at])
    if with_trace:
        document["input"], document["trace"] = state(run.input), []
        for layer in model.layers:
            stage, members = run[layer.name], layer.depth if isinstance(layer, Family) else 1
            heads = [describe_head(stage, head, rows) for head in range(stage._heads)]
            document["trace"].append(
                {"layer": layer.name, "layers": members, "heads": heads, "state": state(stage)}
            )
            if model.graph:
                document["trace"][-1]["places"] = stage._head_places
    return document


def decoded_at(run: Run, row: int) -> Any:
    try:
        return run._decoded(row)
    except Undecided:
        return UNDECIDED


def describe_head(stage: Stage, head: int, rows: Sequence[int]) -> list[dict[str, Any]]:
    return [{"row": row, **_describe_row(stage, head, row)} for row in rows]


def _describe_row(stage: Stage, head: int, row: int) -> dict[str, Any]:
    described: dict[str, Any] = {}
    try:
        scores = stage.scores(row, head)
        described |= {"reads": list(scores), "scores": list(scores.values())}
        described["weights"] = list(stage.weights(row, head).values())
        described["attends"] = sorted(stage.attends(row, head))
        tied = sorted(stage.best(row, head))
        described |= {"tie": tied if len(tied) > 1 else [], "margin": stage.margin(row, head)}
    except (NoAnswer, Undecided) as obstacle:
        described["problem"] = str(obstacle)
    return described


def label_text(decoded: Any) -> str:
    return "undecided" if decoded is UNDECIDED else show(decoded)


def head_table(rows: Sequence[Mapping[str, Any]], notes: Sequence[str] = ()) -> Table:
    """What `describe_head` gave, without the columns that are empty."""
    names = [x for x in _HEAD_COLUMNS if any(row.get(x) not in (None, []) for row in rows)]
    return Table(names, [[_cell(row.get(name)) for name in names] for row in rows], notes)


def _cell(value: Any) -> str:
    return "" if value is None else show(value).strip("[]")
