"""Running a circuit on a batch of tokens."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from itertools import groupby

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.engine.graph.circuit import Entries, Group
from exactformer.engine.graph.heads import FoundHead
from exactformer.engine.graph.in_any_order import AnyOrderOperations
from exactformer.engine.graph.lowering import Lowered, lowered
from exactformer.engine.graph.on_pytorch import logits_by_torch
from exactformer.engine.graph.operations import Operations
from exactformer.engine.graph.schedule import Schedule
from exactformer.engine.graph.variants import as_run_by
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.engine.kernels.pytorch import TorchAlgebra
from exactformer.engine.layers import Step
from exactformer.engine.linear import Algebra
from exactformer.errors import located
from exactformer.fast_paths import take
from exactformer.model.graph import Graph

FEWEST_SHARED = 64
"""A smaller batch does not repay being run in stages."""
KEPT_SCHEDULES = 4
PIECE = 1 << 15
"""How many numbers one operation takes at once, so that its steps stay in the cache."""


def apply_graph(
    algebra: Algebra,
    graph: Graph,
    tokens: Indices,
    only_row: int | None,
    *,
    plain: bool,
    with_heads: bool,
) -> Step:
    """The logits of all rows that have any, or of `only_row`. Nothing else is computed."""
    length = tokens.shape[1]
    row = None if only_row is None else only_row % length
    rows = np.array([x for x in graph.rows(length) if row in (None, x)], np.intp)
    if isinstance(algebra, TorchAlgebra):
        logits = logits_by_torch(algebra.numbers, graph, tokens)
        return Step(rows, logits[:, rows - length], np.zeros(len(tokens), dtype=bool))
    found = lowered(as_run_by(algebra.arithmetic, graph.programs), length, graph.steps)
    heads = [head.at(row) for head in found.heads] if with_heads else []
    prefixes = _prefixes(tokens, share=not plain and len(tokens) >= FEWEST_SHARED)
    whole = algebra.covers_every_order  # A kernel computes masked entries, which may overflow.
    schedule = _schedule(found, tuple(rows - length), row, with_heads, tuple(prefixes), whole)
    read, undecided = evaluated(algebra, schedule, tokens, prefixes)
    traces = [head.trace(algebra.arithmetic, read) for head in heads]
    return Step(rows, read(found.logits[rows - length]), undecided, traces)


def _schedule(
    found: Lowered,
    rows: tuple[int, ...],
    row: int | None,
    with_heads: bool,
    ends: tuple[int, ...],
    whole: bool,
) -> Schedule:
    if (key := (rows, row, with_heads, ends, whole)) not in found.schedules:
        if len(found.schedules) == KEPT_SCHEDULES:
            found.schedules.clear()
        heads: Sequence[FoundHead] = found.heads if with_heads else ()
        parts = [found.logits[list(rows)], *(x for head in heads for x in head.at(row).parts)]
        wanted = np.concatenate(parts, axis=None)
        found.schedules[key] = Schedule(found.circuit, wanted, ends, whole=whole)
    return found.schedules[key]


def _prefixes(tokens: Indices, *, share: bool) -> dict[int, Indices]:
    """By the end of each stage, the number of each input's prefix."""
    whole = {tokens.shape[1]: np.arange(len(tokens))}
    if not share:
        return whole
    numbers, by_end = np.zeros(len(tokens), np.intp), {}
    for end, column in enumerate(tokens.T[:-1], 1):
        numbers = np.unique(numbers * (column.max() + 1) + column, return_inverse=True)[1]
        if 3 * (numbers.max() + 1) > 2 * len(tokens):
            break
        by_end[end] = numbers

    def saving(end: int) -> int:
        """Rows that save alike go in one stage, since each stage has a cost of its own."""
        return min(2, int(len(tokens) // (by_end[end].max() + 1)).bit_length() // 2)

    if by_end:
        take("shared-prefixes")
    return {end: by_end[end] for *_, end in (run for _, run in groupby(by_end, saving))} | whole


def evaluated(
    algebra: Algebra, schedule: Schedule, tokens: Indices, prefixes: dict[int, Indices]
) -> tuple[Callable[[Entries], Array], Mask]:
    """What gives the wanted entries for each input, and the inputs that are undecided."""
    store, earlier = _Store(algebra, schedule), np.zeros(len(tokens), np.intp)
    for numbers, groups in zip(prefixes.values(), schedule.stages, strict=True):
        examples = np.unique(numbers, return_index=True)[1]
        store.branch(earlier[examples], tokens[examples])
        for group in groups:
            with nullcontext() if group.role.steps else located(group.place or group.operation):
                store.run(group)
        earlier = numbers

    def read(entries: Entries) -> Array:
        found = store.read(schedule.slots(entries), is_integer=False)
        return np.broadcast_to(found, (len(tokens), *entries.shape))

    return read, store.undecided


class _Store:
    """The reals and the integers that are still needed, by slot and then by prefix."""

    def __init__(self, algebra: Algebra, schedule: Schedule) -> None:
        self._algebra, self._constants = algebra, schedule.constants
        reals, integers = schedule.sizes
        self._arrays = [algebra.zeros(reals, 1), np.zeros((integers, 1), np.int64)]
        self.undecided = np.zeros(1, dtype=bool)

    def branch(self, parents: Indices, tokens: Indices) -> None:
        self._arrays = [array.take(parents, axis=1) for array in self._arrays]
        self._arrays[True][1 : tokens.shape[1] + 1] = tokens.T
        self.undecided = self.undecided[parents]

    def read(self, slots: Entries, is_integer: bool, is_inner: bool = False) -> Array:
        algebra = self._algebra.inner if is_inner else self._algebra
        if slots.min(initial=0) >= 0:
            found = self._arrays[is_integer].take(slots.T, axis=0).T
            return (
                self._algebra.arithmetic.to_inner(found) if is_inner and not is_integer else found
            )
        values = self._constants[-np.minimum(slots, 0)][None]
        constants = values.astype(np.int64) if is_integer else algebra.floats(values)
        if slots.max() <= 0:
            return constants
        return np.where(slots < 0, constants, self.read(np.maximum(slots, 0), is_integer, is_inner))

    def run(self, group: Group) -> None:
        is_inner, array = group.role.is_inner, self._arrays[group.kinds[-1]]
        operations = self._operations(is_inner)
        width = max(x.shape[1] for x in (*group.operands, group.results))
        # Other arithmetics take a step for each term of a line, and so want many lines at once.
        piece = PIECE if self._algebra.sums_at_once or width == 1 else 32 * PIECE
        step = max(1, piece // (width * len(self.undecided)))
        for lines in (slice(i, i + step) for i in range(0, len(group.results), step)):
            operands = zip(group.operands, group.kinds, strict=False)
            found = operations(group, [self.read(x[lines], kind, is_inner) for x, kind in operands])
            array[group.results[lines].T] = found.T
            array[0] = 0 if group.kinds[-1] else self._algebra.zero

    def _operations(self, is_inner: bool) -> Operations:
        algebra = self._algebra
        if isinstance(algebra, AnyOrderAlgebra):
            return AnyOrderOperations(algebra, self.undecided, is_inner=is_inner)
        return Operations(algebra.inner if is_inner else algebra, self.undecided)
