"""The order in which a circuit's lines are run, and where their entries are kept meanwhile.

A *stage* has the lines that need no token past a certain row. Inputs that agree up to that row
agree on all those lines, so the stage is run once for each distinct prefix.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, pairwise

import numpy as np

from exactformer.engine.graph.circuit import Circuit, Entries, Group


class Schedule:
    def __init__(
        self, circuit: Circuit, wanted: Entries, ends: Sequence[int], *, whole: bool = False
    ) -> None:
        """Stage s sees the first ends[s] tokens. A `whole` one runs even what is not needed."""
        stages = _staged(circuit, circuit.groups if whole else circuit.needed_for(wanted), ends)
        self._slots, self.sizes = _allocated(circuit, list(chain(*stages)), wanted)
        """How many slots the reals need, and how many the integers."""
        self.stages = [list(map(self._placed, groups)) for groups in stages]
        self.constants = circuit.constants

    def slots(self, entries: Entries) -> Entries:
        """A constant keeps its number, and slot 0 holds zero. Token i is in slot i + 1."""
        return np.where(entries > 0, self._slots[np.maximum(entries, 0)], entries)

    def _placed(self, group: Group) -> Group:
        operands = tuple(map(self.slots, group.operands))
        return replace(group, operands=operands, results=self.slots(group.results))


def last_rows(circuit: Circuit, groups: Sequence[Group]) -> Iterator[Entries]:
    """For each line of each group, the last row on whose token it depends."""
    last = np.zeros(circuit.size, np.int32)
    last[1 : circuit.length + 1] = np.arange(circuit.length)
    for group in groups:
        lines = np.max([last[np.maximum(x, 0)].max(axis=1) for x in group.operands], axis=0)
        last[group.results] = lines[:, None]
        last[0] = 0
        yield lines


def _staged(circuit: Circuit, groups: list[Group], ends: Sequence[int]) -> list[list[Group]]:
    if len(ends) == 1:
        return [groups]
    stages: list[list[Group]] = [[] for _ in ends]
    for group, rows in zip(groups, last_rows(circuit, groups), strict=True):
        for stage, (start, end) in zip(stages, pairwise([0, *ends]), strict=True):
            if (lines := (start <= rows) & (rows < end)).any():
                stage.append(group.only(lines))
    return stages


def _allocated(
    circuit: Circuit, groups: Sequence[Group], wanted: Entries
) -> tuple[Entries, list[int]]:
    """A slot is used again once the last reader of its entry has run."""
    tokens = circuit.length + 1
    last_use = np.full(circuit.size, len(groups), np.int32)
    is_integer = np.zeros(circuit.size, dtype=bool)
    for time, group in enumerate(groups):
        is_integer[group.results] = group.kinds[-1]
        for entries in (group.results, *group.operands):
            last_use[np.maximum(entries, 0)] = time
    last_use[:tokens] = last_use[np.maximum(wanted, 0)] = len(groups)
    order = np.argsort(last_use, kind="stable")
    spans = pairwise(np.searchsorted(last_use[order], range(len(groups) + 1)))
    slots = np.zeros(circuit.size, np.int32)
    slots[:tokens] = range(tokens)
    sizes, free = [1, tokens], [np.zeros(0, np.int32)] * 2
    for group, span in zip(groups, spans, strict=True):
        kind, results = group.kinds[-1], group.results.T[group.results.T > 0]
        more = np.arange(sizes[kind], sizes[kind] + max(0, len(results) - len(free[kind])))
        available, sizes[kind] = np.concatenate([free[kind], more]), sizes[kind] + len(more)
        slots[results], free[kind] = np.split(available, [len(results)])
        done = order[slice(*span)]
        free = [np.concatenate([slots[done[is_integer[done] == k]], free[k]]) for k in (0, 1)]
    return slots, sizes
