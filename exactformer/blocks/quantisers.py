"""Feed-forward layers that round each entry down to a grid."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from exactformer.blocks.steps import piecewise
from exactformer.errors import InputError, located
from exactformer.model.builder.forms import Form, sweep
from exactformer.model.builder.network import Network
from exactformer.reals.real import Real


def quantiser(
    net: Network, name: str, x: Form, *, first: Any, last: Any, step: Any, ramp: Any = None
) -> None:
    """Send each entry of `x` in [v, v + step) to v, for v = first, …, last. Others do not move.

    There is a layer for each coordinate and each v, in lazy families. It subtracts x − v in its own
    cell. With a `ramp`, an entry that close to the top of its cell stays somewhere in that cell.
    """
    with located(f"quantiser {name!r}"):
        if Real(step) <= 0:
            raise InputError(f"the step must be positive, not {Real(step)}")
        if ramp is not None and Real(ramp) == Real(step):
            raise InputError("a ramp as wide as the step leaves nothing to round; narrow it")
        for i, entry in enumerate(x, 1):
            excess = entry - sweep(first, last, step)
            down = piecewise(excess, knots=[0, step], pieces=[(0, 0), (-1, 0), (0, 0)], ramp=ramp)
            net.feedforward(name if i == len(x) else f"{name}-{i}", add={entry: down})


def wide_quantiser(
    net: Network, name: str, x: Form, *, levels: Iterable[Any], ramp: Any = None, offset: Any = 0
) -> None:
    """In one layer, send each entry to the highest level not above it, or else to the lowest.

    The layer adds level − x, and `offset` too. With a `ramp` that takes two ReLUs for each level
    and coordinate, and an entry that close below a level ends between it and the one before.
    """
    with located(f"quantiser {name!r}"):
        grid = [*map(Real, levels)]
        if len(grid) < 2 or any(low >= high for low, high in pairwise(grid)):
            raise InputError("it needs two levels or more, in increasing order")
        pieces = [(-1, level + Real(offset)) for level in grid]
        net.feedforward(name, add={x: piecewise(x, knots=grid[1:], pieces=pieces, ramp=ramp)})
