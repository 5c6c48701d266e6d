"""A rounding model as data, and what the arithmetics that follow one have in common."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.arithmetic.rounded.formats import Format


@dataclass(frozen=True)
class Rounding:
    format: Format
    accumulator: Format
    """The format of the products and running sums within a dot product."""
    divides_last: bool = False

    @property
    def name(self) -> str:
        wider = "" if self.accumulator == self.format else f",accumulator={self.accumulator.name}"
        return self.format.name + wider + (",divide-last" if self.divides_last else "")

    @property
    def description(self) -> str:
        once = "" if self.accumulator == self.format else " and are then rounded once"
        return (
            f"Every operation is rounded to {self.format.name} (to nearest, ties to even, no fused "
            f"multiply-add); dot products accumulate in {self.accumulator.name} from first index "
            f"to last{once}; softmax divides {'after' if self.divides_last else 'before'} the "
            "weighted sum."
        )


class RoundedArithmetic(Arithmetic):
    """Each result is the exact one, rounded by `format`. Zero has no sign."""

    models = "rounding"
    batch_size = 1 << 17

    def __init__(self, rounding: Rounding) -> None:
        self.rounding, self.format = rounding, rounding.format
        self.name, self.rounding_model = rounding.name, rounding.description
        self.divides_last = rounding.divides_last

    @cached_property
    def accumulator(self) -> Self:
        wide = self.rounding.accumulator
        return self if wide == self.format else type(self)(Rounding(wide, wide))

    def widen(self, x: Array) -> Array:
        return x if self.accumulator.format.holds(self.format) else self.accumulator.round(x)

    def narrow(self, x: Array) -> Array:
        return x if self.accumulator is self else self.round(x)

    def round(self, x: Array) -> Array:
        """Round numbers of another format, in the same representation, to this one."""
        return self._apply("round", x)
