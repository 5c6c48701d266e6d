"""A window on one head's weights in two runs, as floats to be drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

from exactformer.engine.forward import Trace
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import Undecided
from exactformer.reals.real import enclose

WINDOW = 16


@dataclass(frozen=True)
class AttentionMap:
    layer: str
    head: int
    row: int
    rows: Sequence[int]
    columns: Sequence[int]
    exact: Sequence[Sequence[float]]
    found: Sequence[Sequence[float]]
    all_rows: int
    all_columns: int


def attention_map(
    exact: Trace, found: Trace, index: int, depth: int, head: int, row: int, around: Sequence[int]
) -> AttentionMap | None:
    """The last attention layer up to step `depth`: the rows near `row`, on those near `around`."""
    depth = max((i for i in range(depth + 1) if exact.steps[i].heads), default=0)
    if not depth:
        return None
    rows = _nearest(exact.steps[depth].rows.tolist(), [row])
    columns = _nearest(exact.steps[depth].heads[head].readable, around)

    def weights(trace: Trace, row: int) -> list[float]:
        try:
            read = Run(trace, index)[depth - 1].weights(row, head)
        except (NoAnswer, Undecided):
            return [nan] * len(columns)
        return [float(enclose(read[j], 64)) if j in read else 0.0 for j in columns]

    exact_map, found_map = ([weights(trace, i) for i in rows] for trace in (exact, found))
    sizes = len(exact.steps[0].rows), len(exact.steps[depth].heads[head].readable)
    name = exact.model.layers[depth - 1].name
    return AttentionMap(name, head, row, rows, columns, exact_map, found_map, *sizes)


def _nearest(rows: Sequence[int], centres: Sequence[int]) -> list[int]:
    return sorted(sorted(rows, key=lambda row: min(abs(row - c) for c in centres))[:WINDOW])
