"""Nondeterministic automata whose edges carry a letter and a label, and their products."""

import gc
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from exactformer.verdicts.lengths import OutOfBudget

T = TypeVar("T", bound=Hashable)
Letter = int | None
"""An index into the alphabet, or None for the BOS."""
Edge = tuple[Letter, Any, int]
"""A letter, a label and a target."""
STEPS_BETWEEN_INTERRUPTS = 4096


class Numbering(Generic[T]):
    """Numbers things in the order in which they first appear."""

    def __init__(self) -> None:
        self.items: list[T] = []
        self._numbers: dict[T, int] = {}

    def __call__(self, item: T) -> int:
        number = self._numbers.setdefault(item, len(self.items))
        if number == len(self.items):
            self.items.append(item)
        return number


class Allowance:
    """How much may be built. With a `horizon`, only paths of up to so many edges need be kept."""

    def __init__(
        self, steps: int, horizon: int | None = None, interrupt: Callable[[], None] = lambda: None
    ) -> None:
        self.horizon, self._interrupt = horizon, interrupt
        self._limit, self._spent, self._next_look = steps, 0, 0

    def spend(self, steps: int) -> None:
        self._spent += steps
        if self._spent > self._next_look:
            if self._spent > self._limit:
                raise OutOfBudget(
                    f"more states than {self._limit:,} steps reach (see --max-inputs)"
                )
            self._next_look = min(self._spent + STEPS_BETWEEN_INTERRUPTS, self._limit)
            self._interrupt()


@dataclass(frozen=True)
class Graph:
    """A path is accepting if it leads from an initial state to a final one.

    Stored certificates name states by number, so the order in which they are found must last.
    """

    edges: Sequence[Sequence[Edge]]
    """For each state, those that leave it."""
    initial: Sequence[int]
    final: Sequence[int]

    def __len__(self) -> int:
        return len(self.edges)

    def labels(self) -> list[Any]:
        return list(dict.fromkeys(label for edges in self.edges for _, label, _ in edges))

    def relabelled(self, new: Mapping[Any, Any]) -> "Graph":
        edges = [[(x, new[label], target) for x, label, target in each] for each in self.edges]
        return Graph(edges, self.initial, self.final)

    def reversed(self) -> "Graph":
        edges: list[list[Edge]] = [[] for _ in self.edges]
        for source, leaving in enumerate(self.edges):
            for letter, label, target in leaving:
                edges[target].append((letter, label, source))
        return Graph(edges, self.final, self.initial)

    def merged(self, classes: Sequence[int]) -> "Graph":
        """Whatever the classes are, each accepting path has an image that is accepting."""
        edges: list[dict[Edge, None]] = [{} for _ in range(max(classes) + 1)]
        for source, leaving in enumerate(self.edges):
            for letter, label, target in leaving:
                edges[classes[source]][letter, label, classes[target]] = None
        initial, final = (sorted({classes[x] for x in ends}) for ends in (self.initial, self.final))
        return Graph(list(map(list, edges)), initial, final)

    def product(
        self,
        start: Callable[[int], T],
        step: Callable[[T, Any], tuple[Any, T]],
        allowance: Allowance,
    ) -> tuple["Graph", list[T]]:
        """Run a machine along every path, and give each new state's memory too.

        Its memory is `start(state)` at an initial state. From a memory and an edge's label, `step`
        gives the edge's new label and the next memory.
        """
        memories, labels = Numbering[T](), Numbering[Any]()
        pairs, moves = Numbering[tuple[int, int]](), dict[tuple[int, Any], tuple[Any, int]]()
        initial = [pairs((state, memories(start(state)))) for state in self.initial]
        latest = self._latest_arrivals(allowance.horizon)
        edges: list[list[Edge]] = []
        for depth, (state, memory) in by_depth(pairs.items):
            allowance.spend(len(self.edges[state]))
            edges.append([])
            for letter, label, target in self.edges[state]:
                if latest is None or depth < latest[target]:
                    if (move := moves.get((memory, label))) is None:
                        new, after = step(memories.items[memory], label)
                        move = moves[memory, label] = labels.items[labels(new)], memories(after)
                    edges[-1].append((letter, move[0], pairs((target, move[1]))))
        ends = set(self.final)
        final = [number for number, (state, _) in enumerate(pairs.items) if state in ends]
        return Graph(edges, initial, final), [memories.items[x] for _, x in pairs.items]

    def _latest_arrivals(self, horizon: int | None) -> list[int] | None:
        """After how many edges a path may be in each state, and still end within the horizon."""
        if horizon is None:
            return None
        latest, entering = [-1] * len(self), self.reversed().edges
        waiting = deque((state, horizon) for state in self.final)
        while waiting:
            state, time = waiting.popleft()
            if time > latest[state]:
                latest[state] = time
                waiting.extend((source, time - 1) for _, _, source in entering[state])
        return latest


def by_depth(queue: list[T]) -> Iterator[tuple[int, T]]:
    """Breadth first through a list to which the caller appends what it finds."""
    depth, level_end = 0, len(queue)
    for index, item in enumerate(queue):
        if index == level_end:
            depth, level_end = depth + 1, len(queue)
        yield depth, item


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """A graph is millions of tuples with no cycle among them, which Python would keep searching."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
