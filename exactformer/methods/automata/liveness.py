"""Which coordinates the answer depends on. The engine skips zero weights in every arithmetic, so
the other coordinates may hold anything, even NaN."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import assert_never

from exactformer.model.layers import Affine
from exactformer.model.programs import (
    Activate,
    Add,
    Given,
    Linear,
    Multiply,
    Normalise,
    Program,
    RowFunction,
)

Columns = frozenset[int]


@dataclass(frozen=True)
class Needs:
    """What a layer must be given, for some columns of its output."""

    row: Columns
    results: tuple[Columns, ...]
    """Of each head. One of which nothing is needed need not be run."""


def needs_of(program: Program, wanted: Columns, width: int) -> Needs:
    """`width` is that of the layer's input."""
    given = _read_by(program.output, wanted, width)
    results = tuple(frozenset(given[index]) for index in range(1, len(program.heads) + 1))
    seen: set[int] = set()
    for head, needed in zip(program.heads, results, strict=True):
        if needed:
            assert isinstance(head.query, Linear)
            scored = range(head.query.map.outputs)
            for function, columns in (head.query, scored), (head.key, scored), (head.value, needed):
                seen |= _read_by(function, columns, width)[0]
    return Needs(frozenset(given[0] | _read_by(program.seen, seen, width)[0]), results)


def inputs_of(mapping: Affine, outputs: Iterable[int]) -> Columns:
    wanted = set(outputs)
    return frozenset(i for i in mapping.reads if not wanted.isdisjoint(mapping.weight[i]))


def _read_by(whole: RowFunction, outputs: Iterable[int], width: int) -> dict[int, set[int]]:
    """The columns of each given array."""
    found: dict[int, set[int]] = defaultdict(set)
    waiting = [(whole, frozenset(outputs))]
    while waiting:
        function, wanted = waiting.pop()
        match function:
            case Given(index):
                found[index] |= wanted
            case Linear(x, mapping):
                waiting.append((x, inputs_of(mapping, wanted)))
            case Activate(x, _):
                waiting.append((x, wanted))
            case Normalise(x, norm):
                mixed = norm.columns_of(width)
                waiting.append((x, wanted if wanted.isdisjoint(mixed) else wanted.union(mixed)))
            case Multiply(x, y):
                waiting += [(x, wanted), (y, wanted)]
            case Add(x, y, columns):
                placed = (i for i, column in enumerate(columns or ()) if column in wanted)
                waiting += [(x, wanted), (y, wanted if columns is None else frozenset(placed))]
            case _:
                assert_never(function)
    return found
