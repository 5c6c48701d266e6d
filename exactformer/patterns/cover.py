"""A predecessor of its own for every token: a matching, which a Hamiltonian path must give.

An extra token n reads all and is read by all. It closes a path into a loop. Any matching splits the
tokens into loops, and one with a single loop is a path.
"""

import random
from collections.abc import Sequence

from exactformer.patterns.mask import members
from exactformer.patterns.obstacle import Obstacle

Cover = dict[int, int]
"""For each token, the one that follows it."""


def loop_cover(sources: Sequence[int]) -> Cover | Obstacle:
    """A matching, or Hall's obstacle to one."""
    edges, cover = _with_extra(sources), Cover()
    free = (1 << len(edges)) - 1
    for token in range(len(edges)):
        taken = _augment(edges, cover, token, free)
        if isinstance(taken, Obstacle):
            return taken
        free ^= 1 << taken
    return cover


def join_loops(sources: Sequence[int], cover: Cover, attempts: int) -> tuple[int, ...] | None:
    """Try for a path by letting a token of a short loop follow a token of another loop."""
    edges, loops, draw = _with_extra(sources), _loops(cover), random.Random(0)
    for _ in range(attempts):
        if len(loops) == 1:
            break
        loop = draw.choice(sorted(loops, key=len)[:-1])
        place = draw.randrange(len(loop))
        if outside := list(members(edges[loop[place]] & ~sum(1 << token for token in loop))):
            source = draw.choice(outside)
            trial = cover | {source: loop[place]}
            # The shortest repair nearly always moves a global token, which only moves the problem.
            kept = 1 << source | draw.getrandbits(len(edges))
            taken = _augment(edges, trial, cover[source], 1 << loop[place - 1], kept)
            if not isinstance(taken, Obstacle) and len(after := _loops(trial)) <= len(loops):
                cover, loops = trial, after
    return tuple(loops[0][1:]) if len(loops) == 1 else None


def _with_extra(sources: Sequence[int]) -> list[int]:
    extra = 1 << len(sources)
    return [*(row | extra for row in sources), extra - 1]


def _augment(
    edges: Sequence[int], cover: Cover, start: int, free: int, kept: int = 0
) -> int | Obstacle:
    """Give `start` a predecessor by displacing others, breadth first. Returns the free one used."""
    queue, seen = [start], kept
    displaced_by: dict[int, tuple[int, int]] = {}
    for token in queue:
        if edges[token] & free:
            taken = next(members(edges[token] & free))
            cover[taken] = token
            while token != start:
                token, source = displaced_by[token]
                cover[source] = token
            return taken
        for source in members(edges[token] & ~seen):
            displaced_by[cover[source]] = token, source
            queue.append(cover[source])
        seen |= edges[token]
    return Obstacle("bottleneck", tuple(sorted(queue)))


def _loops(cover: Cover) -> list[list[int]]:
    """The first starts at the extra token."""
    loops, left = [], dict(cover)
    for token in reversed(range(len(cover))):
        if token in left:
            loop = []
            while token in left:
                loop.append(token)
                token = left.pop(token)
            loops.append(loop)
    return loops
