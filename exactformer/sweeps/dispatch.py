"""Cutting a range into shards, and getting their results back in order."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Protocol, TypeVar

T = TypeVar("T")
Task = Callable[[range], tuple[T, float]]
"""Gives a shard's result, and the seconds that it took. It is pickled."""

SHARD_SECONDS = 1.0
POLL_SECONDS = 0.05
AHEAD = 4
"""How many shards for each worker may be begun before an earlier one is done. It bounds memory."""


class Workers(Protocol):
    @property
    def count(self) -> int: ...

    def submit(self, task: Task[T], shard: range) -> Future[tuple[T, float]]:
        """If a worker dies the shard is run again, and in the end the future raises `Undecided`."""

    def abandon(self) -> None:
        """Stop all shards that have not finished."""

    def close(self) -> None: ...


class Shards:
    """Cuts the indices from `start` to `stop`. Shards grow until each takes about a second."""

    def __init__(self, start: int, stop: int, *, first: int, growth: int, most: int) -> None:
        self.start, self.stop = start, stop
        self._size, self._growth, self._most = first, growth, most
        self._target = 0.0
        self.seconds_left = 0.0

    def __bool__(self) -> bool:
        return self.start < self.stop

    def cut(self, parts: int = 1) -> range:
        """The next shard. It takes at most one of so many `parts` of what is left."""
        size = min(self._size, self._most, -((self.start - self.stop) // parts))
        self.start += size
        return range(self.start - size, self.start)

    def took(self, shard: range, seconds: float) -> None:
        seconds = max(seconds, 1e-6)
        # The first shard is tiny, so its time is what any shard costs. Keep that to a tenth.
        self._target = self._target or max(SHARD_SECONDS, 10 * seconds)
        self._size = max(1, int(len(shard) * min(self._growth, self._target / seconds)))
        self.seconds_left = seconds * min((self.stop - self.start) // len(shard), 1 << 64)


def in_order(
    workers: Workers, task: Task[T], shards: Shards, interrupt: Callable[[], None]
) -> Generator[T, None, None]:
    """An error is raised in its shard's turn, so that it cannot hide an earlier shard's result."""
    begun: deque[Future[tuple[T, float]]] = deque()
    running: dict[Future[tuple[T, float]], range] = {}
    try:
        while shards or begun:
            interrupt()
            count = workers.count
            while shards and len(running) < count and len(begun) < AHEAD * count:
                shard = shards.cut(count - len(running))
                begun.append(workers.submit(task, shard))
                running[begun[-1]] = shard
            for done in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
                shard = running.pop(done)
                if done.exception() is None:
                    shards.took(shard, done.result()[1])
            while begun and begun[0] not in running:
                yield begun.popleft().result()[0]
    finally:
        if running:
            workers.abandon()
