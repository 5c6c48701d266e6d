"""A rounding model as data, and what the arithmetics that follow one have in common."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.arithmetic.rounded.formats import Format
from exactformer.reals.real import Real

SWITCHES = {
    "divide-last": "divides_last",
    "scale-first": "scales_first",
    "saturate": "saturates",
    "rounded-angles": "rounds_angles",
}
"""The options that take no value, with their fields."""
ONE_ORDER = "This is one order of operations, and a real kernel may take another."


@dataclass(frozen=True)
class Rounding:
    format: Format
    accumulator: Format
    """The format of the products and running sums within a dot product."""
    divides_last: bool = False
    inner: Format | None = None
    """The format within a norm, an activation or a head, if that is another."""
    scales_first: bool = False
    saturates: bool = False
    rounds_angles: bool = False

    def with_switches(self, names: Iterable[str]) -> "Rounding":
        fields: dict[str, Any] = {SWITCHES[name]: True for name in names if name in SWITCHES}
        return replace(self, **fields)

    @property
    def inside(self) -> "Rounding":
        """That within a norm, an activation or a head."""
        inner = self.inner or self.format
        wide = self.accumulator if self.inner is None or self.accumulator.holds(inner) else inner
        return replace(self, format=inner, accumulator=wide, inner=None)

    @property
    def name(self) -> str:
        wider = [] if self.accumulator == self.format else [f"accumulator={self.accumulator.name}"]
        inner = [f"inner={self.inner.name}"] if self.inner else []
        switches = [name for name, field in SWITCHES.items() if getattr(self, field)]
        return ",".join([self.format.name, *wider, *inner, *switches])

    @property
    def description(self) -> str:
        once = "" if self.accumulator == self.format else " and are then rounded once"
        return (
            f"Every operation is rounded to {self.format.name} (to nearest, ties to even, no fused "
            f"multiply-add); dot products accumulate in {self.accumulator.name} from first index "
            f"to last{once}; {self.steps(self.inner.name if self.inner else None)}. {ONE_ORDER}"
        )

    def steps(self, inner: str | None) -> str:
        """In words, the options that are not about sums."""
        parts = {
            f"softmax divides {'after' if self.divides_last else 'before'} the weighted sum": True,
            f"norms, activations and heads are computed in {inner} and rounded once": inner,
            "the query is scaled before q·k": self.scales_first,
            "an overflow gives the largest number": self.saturates,
            "rotary positions and angles are rounded": self.rounds_angles,
        }
        return "; ".join(text for text, applies in parts.items() if applies)


class RoundedArithmetic(Arithmetic):
    """Each result is the exact one, rounded by `format`. Zero has no sign."""

    models = "rounding"
    batch_size = 1 << 17

    def __init__(self, rounding: Rounding) -> None:
        self.rounding, self.format = rounding, rounding.format
        self.name, self.rounding_model = rounding.name, rounding.description
        self.divides_last, self.scales_first = rounding.divides_last, rounding.scales_first
        self.rounds_angles = rounding.rounds_angles
        if rounding.saturates and self.format.largest is not None:
            self.format = replace(self.format, saturates=True)
            self.saturates_at = Real(self.format.largest)

    @cached_property
    def accumulator(self) -> Self:
        wide = self.rounding.accumulator
        if wide == self.rounding.format:
            return self
        return type(self)(Rounding(wide, wide, saturates=self.rounding.saturates))

    @cached_property
    def inner(self) -> Self:
        return self if self.rounding.inner is None else type(self)(self.rounding.inside)

    def to_inner(self, x: Array) -> Array:
        return x if self.inner.format.holds(self.format) else self.inner.round(x)

    def from_inner(self, x: Array) -> Array:
        return x if self.inner is self else self.round(x)

    def widen(self, x: Array) -> Array:
        return x if self.accumulator.format.holds(self.format) else self.accumulator.round(x)

    def narrow(self, x: Array) -> Array:
        return x if self.accumulator is self else self.round(x)

    def round(self, x: Array) -> Array:
        """Round numbers of another format, in the same representation, to this one."""
        return self._apply("round", x)
