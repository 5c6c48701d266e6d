"""Each witness and obstacle, checked from its definition. No code is shared with the searches."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from exactformer.patterns.mask import Matrix
from exactformer.patterns.obstacle import Obstacle


def is_path(union: Matrix, path: Sequence[int]) -> bool:
    visits_all = sorted(path) == list(range(len(union)))
    return visits_all and all(union[later, earlier] for earlier, later in pairwise(path))


def is_star(matrix: Matrix, center: int) -> bool:
    others = (k for k in range(len(matrix)) if k != center)
    return all(matrix[center, k] and matrix[k, center] and matrix[k, k] for k in others)


def is_connected(union: Matrix) -> bool:
    return bool(_reached(union, 0).all() and _reached(np.ascontiguousarray(union.T), 0).all())


def hears(cycle: Sequence[Matrix], token: int, source: int, steps: int) -> bool:
    """Whether `source` is in the token's set after this many layers, traced back from the last."""
    packed = [np.packbits(matrix, axis=1) for matrix in cycle]
    heard = np.array([token])
    for layer in reversed(range(steps)):
        read = np.bitwise_or.reduce(packed[layer % len(cycle)][heard])
        heard = np.flatnonzero(np.unpackbits(read))
    return source in heard


def obstructs(cycle: Sequence[Matrix], union: Matrix, obstacle: Obstacle) -> bool:
    tokens = list(obstacle.tokens)
    inside = np.isin(range(len(union)), tokens)
    match obstacle.kind:
        case "missing-edge":
            return not cycle[obstacle.pattern or 0][tokens[0], tokens[1]]
        case "closed":
            return bool(inside.any() and not inside.all() and not (union[inside] & ~inside).any())
        case "apart":
            return not _reached(union, tokens[0])[tokens[1]] | _reached(union, tokens[1])[tokens[0]]
        case "bottleneck":
            read = (union & ~np.eye(len(union), dtype=bool))[inside].any(axis=0)
            return bool(read.sum() < inside.sum() - 1)
        case "cut":
            joined = (union | union.T) & ~inside
            pieces = 0
            while not inside.all():
                inside |= _reached(joined, int(inside.argmin()))
                pieces += 1
            return pieces > len(tokens) + 1
        case "exhausted":  # It has no short certificate.
            return True


def _reached(edges: Matrix, start: int) -> Matrix:
    reached: Matrix = np.arange(len(edges)) == start
    fresh = reached
    while fresh.any():
        fresh = edges[fresh].any(axis=0) & ~reached
        reached = reached | fresh
    return reached
