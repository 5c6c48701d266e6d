"""Finding repeated keys among more than fit in memory."""

import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import Undecided

Words = NDArray[np.uint64]

MAX_IN_MEMORY = 1 << 20
"""In rows, of 16 bytes each."""
BUCKET_BITS = 12
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)
"""It is odd, so the product permutes the 64-bit words. It spreads small keys over the buckets."""


class Repeats:
    """Rows (key, place). Past a cap they are sorted by key, and go to disk as one run."""

    def __init__(self) -> None:
        self.size = 0
        self._held: list[Words] = []
        self._spilled = 0
        self._runs: list[NDArray[np.intp]] = []
        """For each run, the row of the file at which each bucket starts."""

    def add(self, keys: Words, places: Words) -> None:
        self._held.append(np.stack([keys * _SCRAMBLE, places], axis=1))
        self.size += len(keys)
        if self.size - self._spilled >= MAX_IN_MEMORY:
            self._spill()

    def first_pairs(self, limit: int) -> list[tuple[int, int]]:
        """Pair each row with the one before it, by place, that has its key.

        These are the places of the `limit` pairs whose later place is least.
        """
        first = np.empty((0, 2), np.uint64)
        for rows in self._parts():
            keys = np.sort(rows[:, 0])
            rows = rows[np.isin(rows[:, 0], keys[1:][keys[1:] == keys[:-1]])]
            keys, places = rows[np.lexsort((rows[:, 1], rows[:, 0]))].T
            pairs = np.stack([places[:-1], places[1:]], axis=1)[keys[1:] == keys[:-1]]
            first = np.concatenate([first, pairs])
            first = first[np.argsort(first[:, 1])[:limit]]
        return [(earlier, later) for earlier, later in first.tolist()]

    def _parts(self) -> Iterator[Words]:
        """All the rows, in parts that share no key."""
        if not self._runs:
            yield from [np.concatenate(self._held)] if self._held else []
            return
        if self._held:
            self._spill()
        count = min(1 + 2 * self.size // MAX_IN_MEMORY, 1 << BUCKET_BITS)
        for low, high in pairwise((i << BUCKET_BITS) // count for i in range(count + 1)):
            yield np.concatenate([self._read(run[low], run[high]) for run in self._runs])

    def _spill(self) -> None:
        rows = np.concatenate(self._held)
        self._held.clear()
        buckets = (rows[:, 0] >> np.uint64(64 - BUCKET_BITS)).astype(np.uint16)
        try:
            self._file.seek(16 * self._spilled)
            self._file.write(rows.take(np.argsort(buckets, kind="stable"), axis=0).data)
            self._file.flush()
        except OSError as error:
            raise Undecided(
                f"fingerprints could not be written to {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to a folder with more room"
            ) from None
        sizes = np.bincount(buckets, minlength=1 << BUCKET_BITS)
        self._runs.append(np.cumsum([self._spilled, *sizes]))
        self._spilled = self.size

    def _read(self, start: int, stop: int) -> Words:
        self._file.seek(16 * start)
        return np.frombuffer(self._file.read(16 * (stop - start)), np.uint64).reshape(-1, 2)

    @cached_property
    def _file(self) -> IO[bytes]:
        """It has no name, so that even a process that is killed leaves nothing behind."""
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
