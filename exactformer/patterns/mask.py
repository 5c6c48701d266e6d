"""A pattern at one length, and sets of its tokens as the bits of an integer."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError
from exactformer.model.patterns import as_pattern

MAX_TOKENS = 16_384
Matrix: TypeAlias = NDArray[np.bool_]
"""Entry [i, j] says whether token i reads token j."""


class Mask(Sequence[tuple[int, ...]]):
    """For each token, the tokens that it reads. It is made from such lists or from a matrix."""

    def __init__(self, reads: Sequence[Iterable[int]] | NDArray[Any]) -> None:
        if isinstance(reads, Mask):
            self.matrix: Matrix = reads.matrix
            return
        if isinstance(reads, np.ndarray):
            if reads.ndim != 2 or len(reads) != reads.shape[1] or reads.dtype != bool:
                raise InputError("a mask's matrix is square, and its entries are bools")
            require_length(len(reads))
            self.matrix = reads.copy()
        else:
            rows = as_pattern(reads)
            if not isinstance(rows, tuple):
                raise InputError("a mask has a length: use causal(n), full(n) or window(n, w)")
            require_length(len(rows))
            self.matrix = np.zeros((len(rows), len(rows)), bool)
            for token, row in enumerate(rows):
                self.matrix[token, list(row)] = True
        self.matrix.flags.writeable = False

    def __len__(self) -> int:
        return len(self.matrix)

    def __getitem__(self, token: Any) -> Any:
        if isinstance(token, slice):
            return [self[each] for each in range(len(self))[token]]
        return tuple(np.flatnonzero(self.matrix[token]).tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mask) and np.array_equal(self.matrix, other.matrix)

    def __hash__(self) -> int:
        return hash(self.matrix.tobytes())

    def __repr__(self) -> str:
        return f"<Mask of {len(self)} tokens and {np.count_nonzero(self.matrix)} connections>"


def require_length(n: int) -> None:
    if not 1 <= n <= MAX_TOKENS:
        raise InputError(f"a pattern has from 1 to {MAX_TOKENS:,} tokens, not {n:,}")


def bitsets(matrix: Matrix) -> list[int]:
    packed = np.packbits(matrix, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def members(tokens: int) -> Iterator[int]:
    while tokens:
        lowest = tokens & -tokens
        yield lowest.bit_length() - 1
        tokens ^= lowest


def spread(edges: Sequence[int], start: int, within: int) -> int:
    """The tokens to which some chain of edges leads from `start`, without leaving `within`."""
    reached = fresh = 1 << start
    while fresh:
        before = reached
        for token in members(fresh):
            reached |= edges[token] & within
        fresh = reached ^ before
    return reached
