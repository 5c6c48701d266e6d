"""The least width from which a claim holds. More bits can break it, so bisection only guesses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from exactformer.verdicts.outcome import Outcome, Verdict

MAX_RELAPSES = 8
"""A claim that fails again this often, after it has held, holds by luck: it has no least width."""
SURELY_NOT_ROUNDING = 64
"""From this width on, more bits are not expected to settle an undecided check."""


@dataclass(frozen=True, kw_only=True)
class Widths:
    least: int | None
    """The least width from which the claim held at every width checked."""
    checked: Mapping[int, Verdict]
    complete: bool = False
    """Whether it is known to hold at every larger width too."""
    reason: str | None = None
    """Why the width below `least`, or every width, was left undecided."""


class Search:
    def __init__(self, outcome_at: Callable[[int], Outcome], lowest: int, highest: int) -> None:
        self._outcome_at, self._lowest, self._highest = outcome_at, lowest, highest
        self._outcomes: dict[int, Outcome] = {}

    def holds(self, width: int) -> bool:
        if width not in self._outcomes:
            self._outcomes[width] = self._outcome_at(width)
        return bool(self._outcomes[width].holds)

    def edge(self, guess: int) -> int | None:
        """A width that holds while the one below does not: gallop from the guess, then bisect."""
        low = high = min(max(guess, self._lowest), self._highest)
        step = 1
        while not self.holds(high):
            stuck = self._outcomes[high].holds is None and high >= SURELY_NOT_ROUNDING
            if stuck or high == self._highest:
                return None
            low, high, step = high, min(high + step, self._highest), 2 * step
        while low >= self._lowest and self.holds(low):
            high, low, step = low, max(low - step, self._lowest - 1), 2 * step
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (low, middle) if self.holds(middle) else (middle, high)
        return high

    def widths(
        self, guess: int, margin: int, scan_to: int = 0, lossless: int | None = None
    ) -> Widths:
        """Check `margin` widths past the edge, and all up to `scan_to`, starting over at a failure.
        Each time that happens, the margin grows.

        From the `lossless` width on nothing is rounded, so all those widths have one verdict.
        """
        least, relapses = self.edge(guess), 0
        width = self._lowest if scan_to or least is None else least
        while least is not None and width <= self._highest:
            if width > max(least + margin * (1 + relapses), scan_to):
                break
            if not self.holds(width) and width >= least:
                relapses += width > least
                erratic = lossless is None and relapses > MAX_RELAPSES
                least = None if erratic or width == self._highest else width + 1
            width += 1
        checked = {width: self._outcomes[width].verdict for width in sorted(self._outcomes)}
        below = self._outcomes.get(max(checked) if least is None else least - 1)
        covered = least is not None and lossless is not None and max(least, lossless) < width
        return Widths(
            least=least,
            checked=checked,
            complete=covered and "sampled" not in checked.values(),
            reason=None if below is None else below.reason,
        )
