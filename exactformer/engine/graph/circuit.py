"""A graph's programs with every entry numbered, so that moving entries about costs a run nothing.

Entries 1, 2, … are the tokens and then all that is computed. The others are constants: 0 is zero,
and −1 is one. What is left is groups of like operations, each a *line* of a few entries.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactformer.arithmetic.base import Array, Mask
from exactformer.model.tensor_programs import Role

Entries = NDArray[np.int32]
ZERO, ONE = 0, -1
PADDED = ("sum", "dot", "max", "argmax", "softmax", "safe-softmax")
"""In a line of these, a term whose operands are all zero is as good as absent."""


@dataclass(frozen=True, eq=False)
class Group:
    operation: str
    operands: tuple[Entries, ...]
    """Each by line, and then by term."""
    results: Entries
    kinds: tuple[bool, ...]
    """Whether each operand, and last the result, holds integers."""
    argument: Any
    """An affine map, or a table."""
    place: str
    role: Role

    def only(self, lines: Mask | slice) -> "Group":
        operands, results = tuple(x[lines] for x in self.operands), self.results[lines]
        if self.operation in PADDED:
            width = np.flatnonzero(np.any([x.any(axis=0) for x in operands], axis=0)).max(initial=0)
            operands, results = tuple(x[:, : width + 1] for x in operands), results[:, : width + 1]
        return replace(self, operands=operands, results=results)


class Circuit:
    def __init__(self, length: int) -> None:
        self.length, self.size, self.groups = length, 1 + length, list[Group]()
        self._numbers: dict[float, int] = {0.0: ZERO, 1.0: ONE}
        self._earlier: list[Group] = []
        self._latest: list[Group] | None = None

    def numbered(self, values: Array) -> Entries:
        distinct, places = np.unique(values, return_inverse=True)
        known = self._numbers
        numbers = [known.setdefault(x, -len(known)) for x in distinct.astype(float).tolist()]
        entries: Entries = np.array(numbers, np.int32)[places].reshape(values.shape)
        return entries

    @property
    def constants(self) -> Array:
        """That of entry −k stands at place k."""
        return np.fromiter(self._numbers, float, len(self._numbers))

    def begin_again(self) -> None:
        """The next program may reuse the lines that it has in common with the last."""
        self._earlier, self._latest = self._latest or [], []

    def add(self, group: Group) -> Entries:
        """Number the `results` of the group that are not yet zero."""
        results, is_new = group.results, np.ones(len(group.results), dtype=bool)
        if self._latest is not None:
            for earlier in self._earlier[len(self._latest) :][:1]:
                is_new = _reuse(earlier, group)
            self._latest.append(group)
        fresh = (results != ZERO) & is_new[:, None]
        count = int(fresh.sum())
        results[fresh] = np.arange(self.size, self.size + count)
        self.size += count
        if count:
            self.groups.append(group if is_new.all() else group.only(is_new))
        return results

    def needed_for(self, wanted: Entries) -> list[Group]:
        needed = np.zeros(self.size, dtype=bool)
        needed[wanted[wanted > 0]] = True
        groups = []
        for group in reversed(self.groups):
            if (lines := np.asarray(needed[group.results].any(axis=1))).any():
                groups.append(group if lines.all() else group.only(lines))
                for operand in groups[-1].operands:
                    needed[operand[operand > 0]] = True
        return groups[::-1]


def _reuse(earlier: Group, group: Group) -> Mask:
    """Give a line the results of an earlier one with the very same operands. Says which are new."""
    is_new = np.ones(len(group.results), dtype=bool)
    alike = all(getattr(earlier, x) == getattr(group, x) for x in ("operation", "kinds", "role"))
    more = group.operands[0].shape[1] - earlier.operands[0].shape[1]
    if not alike or earlier.argument is not group.argument or not len(earlier.results):
        return is_new
    if group.operation in PADDED and more > 0:
        earlier = _padded(earlier, more)
    if [x.shape[1] for x in earlier.operands] != [x.shape[1] for x in group.operands]:
        return is_new
    old, new = (np.hstack(each.operands) for each in (earlier, group))
    # A hash only proposes the line to compare with.
    factors = np.random.default_rng(0).integers(1 << 62, size=old.shape[1])
    order = np.argsort(hashes := old @ factors)
    proposed = order[np.minimum(np.searchsorted(hashes[order], new @ factors), len(order) - 1)]
    is_new = np.asarray((old[proposed] != new).any(axis=1))
    group.results[~is_new] = earlier.results[proposed[~is_new]]
    return is_new


def _padded(group: Group, more: int) -> Group:
    def pad(arrays: Sequence[Entries]) -> tuple[Entries, ...]:
        return tuple(np.pad(x, ((0, 0), (0, more))) for x in arrays)

    results = pad([group.results])[0] if "softmax" in group.operation else group.results
    return replace(group, operands=pad(group.operands), results=results)
