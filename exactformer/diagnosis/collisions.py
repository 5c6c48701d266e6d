"""Score biases and rotary angles that differ, and that rounding makes equal."""

from collections.abc import Iterator, Sequence

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.diagnosis.causes import same
from exactformer.diagnosis.findings import Collision
from exactformer.model.matrices import entries
from exactformer.model.programs import Attend
from exactformer.reals.real import Real

MAX_RIVALS = 64


def in_head(
    arithmetic: Arithmetic,
    head: Attend,
    row: int,
    wanted: int,
    taken: Sequence[int],
    length: int,
    readable: range,
) -> Collision | None:
    """One that explains why `row` scores the `taken` rows highest, and not `wanted` alone."""
    nearest = sorted((j for j in taken if j != wanted), key=lambda j: abs(j - wanted))[:MAX_RIVALS]

    def found() -> Iterator[Collision | None]:
        for j in nearest if head.score_bias else ():
            pair = min(j, wanted), max(j, wanted)
            biases = entries(head.score_bias or (), [[row, x] for x in pair], length, readable)
            yield of_biases(arithmetic, pair, biases)
        if head.rotary and arithmetic.rounds_angles:
            # A query that takes its neighbour's angle looks for its neighbour's key.
            beside = [(row, j) for j in (row - 1, row + 1) if j in readable]
            for i, j in [*((wanted, j) for j in nearest), *beside]:
                yield _of_angles(arithmetic, (min(i, j), max(i, j)), head.rotary)

    return next(filter(None, found()), None)


def of_biases(
    arithmetic: Arithmetic, rows: tuple[int, int], biases: Sequence[Real]
) -> Collision | None:
    rounded = arithmetic.inner.array(biases)[:, None]
    return _merged(arithmetic, "score biases", rows, [[x] for x in biases], rounded)


def _of_angles(
    arithmetic: Arithmetic, rows: tuple[int, int], rotary: Sequence[Real]
) -> Collision | None:
    positions = arithmetic.array(list(map(Real, rows)))[:, None]
    rounded = arithmetic.multiply(positions, arithmetic.array(rotary))
    exact = [[row * angle for angle in rotary] for row in rows]
    return _merged(arithmetic, "rotary angles", rows, exact, rounded)


def _merged(
    arithmetic: Arithmetic,
    name: str,
    rows: tuple[int, int],
    exact: Sequence[Sequence[Real]],
    rounded: Array,
) -> Collision | None:
    """In the entries that have merged, if any have."""
    one, other = ([arithmetic.value(x) for x in line] for line in rounded)
    merged = [
        k
        for k, (x, y) in enumerate(zip(*exact, strict=True))
        if same([one[k]], [other[k]]) and not same([x], [y])
    ]
    first, second, found = (tuple(line[k] for k in merged) for line in (*exact, one))
    return Collision(name, rows, (first, second), found) if merged else None
