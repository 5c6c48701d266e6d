"""What is asked of a precision report."""

from dataclasses import dataclass, replace

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import MAX_WIDTH, rounded, widened
from exactformer.arithmetic.rounded.formats import NAMED_FORMATS, Format
from exactformer.arithmetic.rounded.rounding import ONE_ORDER, Rounding
from exactformer.budget import Budget
from exactformer.errors import InputError

LEAST_FLOAT_BITS, LEAST_FIXED_BITS = 2, 1


@dataclass(frozen=True, kw_only=True)
class Options:
    accumulator: str | None = None
    divide_last: bool = False
    inner: str | None = None
    scale_first: bool = False
    saturate: bool = False
    rounded_angles: bool = False
    margin: int = 4
    max_width: int = 1024
    method: str = "auto"
    sample: int | None = None
    seed: int = 0
    budget: Budget | None = None

    def __post_init__(self) -> None:
        if self.margin < 0 or not LEAST_FLOAT_BITS <= self.max_width <= MAX_WIDTH:
            raise InputError(
                f"the margin must be at least 0, and the largest width 2 to {MAX_WIDTH}"
            )

    def arithmetic(self, format: Format, *, any_order: bool = False) -> Arithmetic:
        return rounded(self._rounding(format), any_order=any_order)

    @property
    def changes_the_steps(self) -> bool:
        """Whether a run has operations that the exact one does not have."""
        wider = self.accumulator or self.inner
        return bool(wider or self.divide_last or self.scale_first or self.rounded_angles)

    @property
    def description(self) -> str:
        rounding = self._rounding(NAMED_FORMATS["e5m2"])  # An unknown format is refused here.
        wide = self.accumulator
        sums = f"{wide}, or in the format itself if that is wider" if wide else "the format itself"
        return (
            "Every operation is rounded to nearest, ties to even, with no fused multiply-add; dot "
            f"products accumulate from first index to last in {sums}; "
            f"{rounding.steps(self.inner)}. {ONE_ORDER}"
        )

    def _rounding(self, format: Format) -> Rounding:
        return replace(
            widened(format, self.accumulator, self.inner),
            divides_last=self.divide_last,
            scales_first=self.scale_first,
            saturates=self.saturate,
            rounds_angles=self.rounded_angles,
        )
