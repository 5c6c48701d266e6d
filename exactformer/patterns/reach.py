"""After how many layers every token has heard from every token.

Token k starts with S_k = {k}, and a layer replaces S_k by the union of S_j over the j that k reads.
So the sets after t layers are the rows of the Boolean product A_t ⋯ A_1.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from exactformer.patterns.mask import Matrix, bitsets, members, spread
from exactformer.patterns.obstacle import Obstacle

Packed: TypeAlias = NDArray[np.uint8]
"""A matrix with eight entries to a byte."""


def closed_set(union: Matrix) -> Obstacle | None:
    """Some tokens that read only each other, unless a chain leads from every token to every one."""
    everyone = (1 << len(union)) - 1
    heard = spread(bitsets(union), 0, everyone)
    if heard == everyone:  # Those who never hear from token 0 read nobody who does.
        heard ^= spread(bitsets(union.T), 0, everyone)
    return Obstacle("closed", tuple(members(heard))) if heard else None


def components(union: Matrix) -> tuple[tuple[int, ...], ...]:
    """Those of the graph without its directions, in the order of their first tokens."""
    edges, left, found = bitsets(union | union.T), (1 << len(union)) - 1, []
    while left:
        component = spread(edges, next(members(left)), left)
        found.append(tuple(members(component)))
        left ^= component
    return tuple(found)


def least_steps(cycle: Sequence[Matrix]) -> tuple[int, tuple[int, int]] | None:
    """The least t, and a token with one that it lacks after t − 1 layers. It takes two tokens.

    Let C be the product of one cycle. Once a product is full, so is the one a cycle later, unless C
    has an empty column, and then no product past the first cycle is full. Hence the number of whole
    cycles can be found by doubling and halving.
    """
    n, layers = len(cycle[0]), [_pack(matrix) for matrix in cycle]
    everyone = _pack(np.ones((1, n), bool))

    def one_cycle(heard: Packed | None) -> tuple[int | None, Packed | None]:
        """How many layers fill the sets, if a cycle does, and the last sets that are not full."""
        for count, layer in enumerate(layers, 1):
            after = layer if heard is None else _product(layer, heard)
            if (after == everyone).all():
                return count, heard
            heard = after
        return None, heard

    cycles, (rest, heard) = 0, one_cycle(None)
    if rest is None:
        assert heard is not None
        powers = [heard]  # C, C², C⁴, …
        while (ending := one_cycle(powers[-1]))[0] is None:
            assert ending[1] is not None
            square = ending[1] if len(powers) == 1 else _product(powers[-1], powers[-1])
            # From the power (n − 1)² + 1 on, those of any Boolean matrix are periodic (Schwarz).
            if 2 ** (len(powers) - 1) > (n - 1) ** 2 or np.array_equal(square, powers[-1]):
                return None
            powers.append(square)
        # `ending` follows the fewest cycles known to be enough, and `short` the most known not to.
        cycles = 2 ** (len(powers) - 1)
        short = powers[max(0, len(powers) - 2)]
        for exponent in reversed(range(len(powers) - 2)):
            middle = _product(powers[exponent], short)
            if (attempt := one_cycle(middle))[0] is None:
                short = middle
            else:
                cycles, ending = cycles - 2**exponent, attempt
        rest, heard = ending
    assert rest is not None
    steps = cycles * len(layers) + rest
    if heard is None:
        return steps, (0, 1)
    token = int((heard != everyone).any(axis=1).argmax())
    return steps, (token, int(np.unpackbits(heard[token], count=n, bitorder="little").argmin()))


def _pack(matrix: Matrix) -> Packed:
    return np.packbits(matrix, axis=1, bitorder="little")


def _product(left: Packed, right: Packed) -> Packed:
    """Each byte of `left` picks one of the 256 unions of eight rows of `right` (four Russians)."""
    result, unions = np.zeros_like(right), np.zeros((256, right.shape[1]), np.uint8)
    for group, picks in enumerate(np.ascontiguousarray(left.T)):
        for bit, row in enumerate(right[8 * group : 8 * group + 8]):
            np.bitwise_or(unions[: 1 << bit], row, out=unions[1 << bit : 2 << bit])
        rows = np.flatnonzero(picks)
        if 2 * len(rows) < len(picks):
            result[rows] |= unions[picks[rows]]
        else:
            result |= unions[picks]
    return result
