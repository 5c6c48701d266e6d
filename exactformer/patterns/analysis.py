"""Which conditions for universality a pattern, or a cycle of patterns, meets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Literal

import numpy as np

from exactformer.errors import InputError, brief
from exactformer.patterns import recheck
from exactformer.patterns.mask import Mask, Matrix
from exactformer.patterns.obstacle import Obstacle
from exactformer.patterns.path import Path, hamiltonian_path
from exactformer.patterns.reach import closed_set, components, least_steps

MAX_BRANCHES = 50_000


@dataclass(frozen=True)
class Analysis:
    cycle: tuple[Mask, ...]
    hamiltonian_path: Path | None
    """Each token reads the one before it, in some pattern of the cycle."""
    steps: int | None
    """The fewest layers after which every token has heard from every token."""
    slowest_pair: tuple[int, int] | None
    """A token, and one from which it has not heard a layer earlier."""
    star_center: int | None
    star_pattern: int | None
    """Which pattern of the cycle holds the star."""
    obstacles: Mapping[str, Obstacle]
    """Under "self_loops", "path", "steps" and "star", why each that fails does."""

    @property
    def self_loops(self) -> bool:
        return "self_loops" not in self.obstacles

    @property
    def path_search(self) -> Literal["found", "none", "undecided"]:
        if self.hamiltonian_path is not None:
            return "found"
        return "none" if "path" in self.obstacles else "undecided"

    @cached_property
    def components(self) -> tuple[tuple[int, ...], ...]:
        """The groups of tokens between which nothing is read, in either direction."""
        return components(reduce(np.logical_or, (mask.matrix for mask in self.cycle)))

    @property
    def theorems(self) -> dict[str, bool | None]:
        """Whether each theorem's conditions hold, or None if that is undecided.

        They are sufficient for universality, not necessary. One dense or starred pattern in a
        cycle is enough, as the layers with the others can be given zero weights.
        """
        sparse = not self.obstacles.keys() & {"self_loops", "path", "steps"}
        return {
            "dense-universality": any(mask.matrix.all() for mask in self.cycle),
            "sparse-universality": None if sparse and self.hamiltonian_path is None else sparse,
            "bigbird": self.star_center is not None,
        }


def analyse(*cycle: Sequence[Iterable[int]], max_branches: int = MAX_BRANCHES) -> Analysis:
    """Layer t of a network has pattern t mod p of the p that are given."""
    masks = tuple(map(Mask, cycle))
    if len(lengths := {len(mask) for mask in masks}) != 1:
        raise InputError(f"a cycle is one or more patterns of one length, not {sorted(lengths)}")
    if type(max_branches) is not int or max_branches < 1:
        raise InputError(
            f"the budget of branches must be a positive integer, not {brief(max_branches)}"
        )
    matrices = [mask.matrix for mask in masks]
    union = reduce(np.logical_or, matrices)
    answers = {
        "self_loops": _missing_loop(matrices),
        "path": (path := hamiltonian_path(union, max_branches)),
        "steps": (reach := closed_set(union) or _steps(matrices)),
        "star": (star := _star(matrices)),
    }
    obstacles = {name: each for name, each in answers.items() if isinstance(each, Obstacle)}
    order = None if isinstance(path, Obstacle) else path
    steps, slowest = (None, None) if isinstance(reach, Obstacle) else reach
    center, starred = (None, None) if isinstance(star, Obstacle) else star
    analysis = Analysis(masks, order, steps, slowest, center, starred, obstacles)
    if not _is_sound(analysis, matrices, union):
        raise RuntimeError(f"a witness failed its recheck, which is a bug: {analysis}")
    return analysis


def _missing_loop(cycle: Sequence[Matrix]) -> Obstacle | None:
    for index, matrix in enumerate(cycle):
        token = int(matrix.diagonal().argmin())
        if not matrix[token, token]:
            return Obstacle("missing-edge", (token, token), index)
    return None


def _steps(cycle: Sequence[Matrix]) -> tuple[int, tuple[int, int] | None] | Obstacle:
    n = len(cycle[0])
    if n == 1:
        return 0, None
    if (found := least_steps(cycle)) is None:
        return Obstacle("exhausted")
    steps, pair = found
    # Without self-loops the count can reach n² cycles, too many to recheck a pair through.
    return steps, pair if steps <= n * len(cycle) else None


def _star(cycle: Sequence[Matrix]) -> tuple[int, int] | Obstacle:
    """A centre and its pattern, or else an edge that is missing for the centre that lacks fewest.

    As in BigBird's Definition 1, the centre reads the others, and they read it and themselves.
    """
    candidates = []
    for index, matrix in enumerate(cycle):
        loops = matrix.diagonal()
        present = matrix.sum(axis=0) + matrix.sum(axis=1) + loops.sum() - 3 * loops
        candidates.append((int(present.max()), int(present.argmax()), index))
    _, center, index = max(candidates, key=lambda each: each[0])
    for k in range(len(cycle[0])):
        for edge in (center, k), (k, center), (k, k):
            if k != center and not cycle[index][edge]:
                return Obstacle("missing-edge", edge, index)
    return center, index


def _is_sound(found: Analysis, cycle: Sequence[Matrix], union: Matrix) -> bool:
    checks = [recheck.obstructs(cycle, union, each) for each in found.obstacles.values()]
    if found.hamiltonian_path is not None:
        checks.append(recheck.is_path(union, found.hamiltonian_path))
    if found.steps is not None:
        checks.append(recheck.is_connected(union))
        if pair := found.slowest_pair:
            checks.append(recheck.hears(cycle, *pair, found.steps))
            checks.append(not recheck.hears(cycle, *pair, found.steps - 1))
    if found.star_center is not None and found.star_pattern is not None:
        checks.append(recheck.is_star(cycle[found.star_pattern], found.star_center))
    return all(checks)
