"""Feed-forward layers that add to a row the entry of a table that its id selects.

An id selects a key if id − key is in the half-open `window`. With a `ramp`, an entry fades in and
out over that width below each end, so it is added in full on [low, high − ramp].
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from exactformer.blocks.steps import combination, piecewise
from exactformer.errors import InputError, brief, located
from exactformer.model.builder.forms import Form, as_form, relu
from exactformer.model.builder.network import Network
from exactformer.reals.real import Real

Entry = tuple[list[Real], Form]
"""What to add, and the indicator of its window."""


def lookup(
    net: Network,
    name: str,
    *,
    id: Form,
    into: Form,
    table: Mapping[Any, Any],
    window: tuple[Any, Any],
    ramp: Any = None,
) -> None:
    """A layer for each key, in increasing order, adds its entry to the rows that select it.

    If the id reads `into`, a row that has been moved can select a later key, and move again.
    """
    with located(f"lookup {name!r}"):
        entries = _entries(id, len(into), table, window, ramp)
        for i, entry in enumerate(entries, 1):
            net.feedforward(name if i == len(entries) else f"{name}-{i}", add={into: _sum([entry])})


def wide_lookup(
    net: Network,
    name: str,
    *,
    id: Form,
    into: Form,
    table: Mapping[Any, Any],
    window: tuple[Any, Any],
    ramp: Any = None,
    overwrite: bool = False,
) -> None:
    """One layer adds to each row the entry that it selects, if any. No row moves twice.

    To `overwrite`, it also adds ReLU(−x) − ReLU(x) = −x. Then an error in the id that keeps it on
    the flat part of its window does not reach the output. On any id the indicators sum to at most
    1, so the output is in the convex hull of the entries and 0.
    """
    with located(f"lookup {name!r}"):
        if overwrite and ramp is None:
            raise InputError("overwriting takes ReLUs, and a layer has one activation; give a ramp")
        selected = _sum(_entries(id, len(into), table, window, ramp))
        erased = relu(-into) - relu(into) if overwrite else 0
        net.feedforward(name, add={into: selected + erased})


def _entries(
    id: Form, size: int, table: Mapping[Any, Any], window: tuple[Any, Any], ramp: Any
) -> list[Entry]:
    if not isinstance(table, Mapping) or not table:
        raise InputError(f"the table is a dict with an entry for each key, not {brief(table)}")
    if len(id) != 1:
        raise InputError(f"the id must be a form of size 1, not {len(id)}")
    low, high = map(Real, window)
    if low >= high:
        raise InputError(f"the window from {brief(low)} up to {brief(high)} is empty")
    keys = sorted(table, key=Real)
    for left, right in pairwise(map(Real, keys)):
        if right - left < high - low:
            raise InputError(f"the windows of the keys {brief(left)} and {brief(right)} overlap")
    offsets = as_form([id - key for key in keys])
    indicators = piecewise(offsets, knots=[low, high], pieces=[(0, 0), (0, 1), (0, 0)], ramp=ramp)
    return list(zip((_vector(table[key], size) for key in keys), indicators, strict=True))


def _vector(entry: Any, size: int) -> list[Real]:
    numbers = entry if isinstance(entry, list | tuple) else [entry]
    if len(numbers) != size:
        raise InputError(f"the entry {brief(entry)} does not fit {size} coordinates")
    return [*map(Real, numbers)]


def _sum(entries: Sequence[Entry]) -> Form:
    columns = range(len(entries[0][0]))
    return Form(combination((vector[i], chosen) for vector, chosen in entries) for i in columns)
