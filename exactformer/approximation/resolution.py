"""How fine a grid the target needs. These are estimates in floats, and no bound rests on them."""

from bisect import bisect_left
from collections.abc import Iterator
from math import ceil, log2

import numpy as np

from exactformer.approximation.targets import Floats, Target

NUMBERS = 1 << 18
"""The size of the sample, in entries."""
ENOUGH = 256
"""An error that fewer points of the sample account for has not been measured."""
MAX_TRIED = 32
MAX_MEASURED = 1 << 30


class Sample:
    """The L^p distance between a target and its values at the centres of the cells of a grid."""

    def __init__(self, target: Target, p: int) -> None:
        random, shape = np.random.default_rng(0), (target.size, max(NUMBERS // target.size, 4096))
        self._target, self._p = target, p
        self._points, self._offsets = random.random(shape), random.random(shape) - 0.5
        self._values = target.at(self._points)

    def steps(self, goal: float) -> Iterator[int]:
        """Values of 1/δ that should bring the error down to `goal`, each well above the last.

        A coarse grid may fit a jump where finer ones do not, so those are tried one by one.
        """
        last = 0
        for steps in range(2, MAX_TRIED + 1):
            if steps > last * 5 // 4 and self._on_grid(steps)[0] <= goal:
                yield (last := steps)
        steps = max(self._fine_steps(goal), last * 5 // 4 + 1)
        while True:
            yield steps
            steps = steps * 5 // 4

    def _fine_steps(self, goal: float) -> int:
        steps = MAX_TRIED
        while (error := self._without_luck(steps)[0]) > goal:
            if steps >= MAX_MEASURED or self._without_luck(2 * steps)[1] < ENOUGH:
                # The p-th power falls as δ at a jump, and as δ^p where the target is smooth.
                rate = self._p * log2(max(self._without_luck(steps // 8)[0] / error, 1)) / 3
                exponent = self._p / max(1, round(2 * rate) / 2) * log2(error / goal)
                return ceil(steps * 2 ** (exponent % 1)) << int(exponent)
            steps *= 2
        return bisect_left(
            range(steps + 1), True, MAX_TRIED + 1, key=lambda k: self._without_luck(k)[0] <= goal
        )

    def _on_grid(self, steps: int) -> tuple[float, float]:
        return self._distance((np.floor(self._points * steps) + 0.5) / steps)

    def _without_luck(self, steps: int) -> tuple[float, float]:
        """No less than with the grid in a random place for each point."""
        shifted = self._distance(np.clip(self._points + self._offsets / steps, 0, 1))
        return max(self._on_grid(steps), shifted)

    def _distance(self, centres: Floats) -> tuple[float, float]:
        """The distance, and the effective number of points that account for it."""
        gaps = np.abs(self._target.at(centres) - self._values)
        if not (largest := gaps.max()):
            return 0, 0
        terms = ((gaps / largest) ** self._p).sum(axis=0)
        return float(largest * terms.mean() ** (1 / self._p)), terms.sum() ** 2 / (terms @ terms)
