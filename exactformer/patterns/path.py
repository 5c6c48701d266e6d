"""An order of all tokens in which each reads the one before it, or the reason that there is none.

The problem is NP-complete. So three obstacles that are quick to find come before the search.
Large random patterns defeat the search, and a heuristic that suits them comes after it.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from exactformer.patterns.cover import join_loops, loop_cover
from exactformer.patterns.mask import Matrix, bitsets, members, spread
from exactformer.patterns.obstacle import Obstacle

Path = tuple[int, ...]
MAX_CUT = 256
ATTEMPTS_PER_TOKEN = 4


def hamiltonian_path(union: Matrix, max_branches: int) -> Path | Obstacle | None:
    """None if the search backs out of more than `max_branches` branches."""
    n = len(union)
    if union.diagonal(-1).all():
        return tuple(range(n))
    if union.diagonal(1).all():
        return tuple(reversed(range(n)))
    reads = union & ~np.eye(n, dtype=bool)
    read_by = np.ascontiguousarray(reads.T)
    sources, readers = bitsets(reads), bitsets(read_by)
    stages = _stages(sources, readers)
    if isinstance(stages, Obstacle):
        return stages
    cover = loop_cover(sources)
    if isinstance(cover, Obstacle):
        return cover
    return (
        _cut([a | b for a, b in zip(sources, readers, strict=True)])
        or _search(reads, read_by, stages, max_branches)
        or join_loops(sources, cover, min(max_branches, ATTEMPTS_PER_TOKEN * n))
    )


def _stages(sources: Sequence[int], readers: Sequence[int]) -> list[int] | Obstacle:
    """For each token, the place of its strongly connected component in the only possible order.

    Of two tokens on a path, the later hears from the earlier. This is quicksort by that relation.
    """
    stages = [0] * len(sources)
    groups = [(0, (1 << len(sources)) - 1)]
    while groups:
        place, group = groups.pop()
        pivot = list(members(group))[group.bit_count() // 2]
        before, after = spread(sources, pivot, group), spread(readers, pivot, group)
        if neither := group & ~(before | after):
            return Obstacle("apart", tuple(sorted((pivot, next(members(neither))))))
        for token in members(before & after):
            stages[token] = place + (before & ~after).bit_count()
        parts = (place, before & ~after), (place + before.bit_count(), after & ~before)
        groups += [part for part in parts if part[1]]
    return stages


def _cut(neighbours: Sequence[int]) -> Obstacle | None:
    """A path without k of its tokens is at most k + 1 pieces. The best connected are tried."""
    degrees = [each.bit_count() for each in neighbours]
    ranked = sorted(range(len(degrees)), key=lambda token: -degrees[token])
    rest = (1 << len(degrees)) - 1
    for k, token in enumerate(ranked[: min(MAX_CUT, len(ranked) // 2)], 1):
        rest ^= 1 << token
        if degrees[token] > degrees[ranked[k]]:
            left, pieces = rest, 0
            while left:
                left ^= spread(neighbours, next(members(left)), left)
                pieces += 1
            if pieces > k + 1:
                return Obstacle("cut", tuple(sorted(ranked[:k])))
    return None


def _search(
    reads: Matrix, read_by: Matrix, stages: Sequence[int], max_branches: int
) -> Path | Obstacle | None:
    """Depth first over (tokens left, last token), trying first the token with fewest ways on."""
    n, stage = len(reads), np.array(stages)
    stage_at = np.sort(stage)
    left = np.ones(n, bool)
    ways_in, ways_on = reads.sum(axis=1, dtype=np.int16), read_by.sum(axis=1, dtype=np.int16)
    path: list[int] = []
    failed: set[tuple[bytes, int]] = set()

    def state() -> tuple[bytes, int]:
        return np.packbits(left).tobytes(), path[-1]

    def choices() -> Iterator[int]:
        allowed = left & (stage == stage_at[len(path)])
        if path:
            allowed &= read_by[path[-1]]
        stranded = left & (ways_in == 0)  # Each of these comes next, or never.
        count = np.count_nonzero(stranded)
        if count > 1 or np.count_nonzero(left & (ways_on == 0)) > 1:
            return iter(())
        tokens = np.flatnonzero(allowed & stranded if count else allowed).astype(np.int16)
        return map(int, tokens[np.argsort(ways_on[tokens], kind="stable")])

    stack = [choices()]
    while len(path) < n:
        token = next(stack[-1], None)
        if token is not None:
            path.append(token)
            left[token] = False
            ways_in -= read_by[token]
            ways_on -= reads[token]
            stack.append(choices() if len(path) < n and state() not in failed else iter(()))
        elif path:
            failed.add(state())
            if len(failed) > max_branches:
                return None
            token = path.pop()
            left[token] = True
            ways_in += read_by[token]
            ways_on += reads[token]
            stack.pop()
        else:
            return Obstacle("exhausted")
    return tuple(path)
