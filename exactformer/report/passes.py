"""One forward pass as plain data, for `exactformer run`."""

from collections.abc import Sequence
from typing import Any

from exactformer.engine.forward import Trace
from exactformer.engine.run import NoAnswer, Run, Stage, decode
from exactformer.errors import Undecided
from exactformer.model.layers import Family

UNDECIDED = {"undecided": True}


def describe_pass(trace: Trace, *, with_trace: bool) -> dict[str, Any]:
    run = Run(trace, 0)
    states = [[list(map(trace.arithmetic.value, row)) for row in x.state[0]] for x in trace.steps]
    rows = range(len(states[0]))
    document: dict[str, Any] = {"arithmetic": trace.arithmetic.name, "output": states[-1]}
    if trace.model.readout:
        document["decoded"] = [_decoded(trace, row) for row in rows[trace.model.first_input_row :]]
        document["answer"] = _decoded(trace, rows[trace.model.readout.at])
    if with_trace:
        document["input"], document["trace"] = states[0], []
        for layer, step, state in zip(trace.model.layers, trace.steps[1:], states[1:], strict=True):
            heads = [_head(run[layer.name], head, rows) for head in range(len(step.heads))]
            members = layer.count if isinstance(layer, Family) else 1
            document["trace"].append(
                {"layer": layer.name, "layers": members, "heads": heads, "state": state}
            )
    return document


def _decoded(trace: Trace, row: int) -> Any:
    try:
        return decode(trace, 0, row)
    except Undecided:
        return UNDECIDED


def _head(stage: Stage, head: int, rows: Sequence[int]) -> list[dict[str, Any]]:
    return [{"row": row, **describe_row(stage, head, row)} for row in rows]


def describe_row(stage: Stage, head: int, row: int) -> dict[str, Any]:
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
