"""What a kernel must meet for a verdict in any order to hold on it."""

from dataclasses import dataclass, replace

from exactformer.arithmetic.any_order.intervals import CARRIER_ERROR, MAX_BITS
from exactformer.arithmetic.rounded.formats import FLOAT32, FLOAT64, Format
from exactformer.arithmetic.rounded.rounding import Rounding

FUNCTION_SLACK = 5
"""The bits that a function may lose. The exp of fused attention errs by 20 units of float32."""
ROOT_SLACK = 2


@dataclass(frozen=True)
class Premises:
    rounding: Rounding
    """One evaluation that meets them. Its formats are the narrowest that are allowed."""
    operands: Format | None = None
    """To which the operands of a matrix product may first be cut."""

    @property
    def name(self) -> str:
        cut = f",operands={self.operands.name}" if self.operands else ""
        return f"{self.rounding.name},any-order{cut}"

    @property
    def function_error(self) -> float:
        return 2.0 ** -_accuracy(self.rounding.format, FUNCTION_SLACK) + 2 * CARRIER_ERROR

    @property
    def root_error(self) -> float:
        return 2.0 ** -_accuracy(self.rounding.format, ROOT_SLACK) + CARRIER_ERROR

    @property
    def examples(self) -> list[Rounding]:
        """Evaluations that meet them, and differ as real kernels do."""
        stated = self.rounding
        wide = next((x for x in (FLOAT32, FLOAT64) if _is_wider(x, stated.accumulator)), None)
        if _is_wider(stated.accumulator, stated.format):
            wide = stated.accumulator
        widened = replace(stated, accumulator=wide or stated.accumulator)
        fused = widened if stated.inner or wide == FLOAT64 else replace(widened, inner=wide)
        otherwise = replace(stated, divides_last=True, scales_first=True, rounds_angles=True)
        return list(dict.fromkeys([stated, widened, fused, otherwise]))

    @property
    def description(self) -> str:
        format, inner = self.rounding.format, self.rounding.inner
        within = f"; within norms, activations and heads read {inner.name}" if inner else ""
        cut = f"; matrix operands may be cut to {self.operands.name}" if self.operands else ""
        functions, roots = (_accuracy(inner or format, x) for x in (FUNCTION_SLACK, ROOT_SLACK))
        return (
            f"Any kernel that meets these premises: each weight, input and use of a value lies "
            f"between its neighbours in {format.name}{within}; a sum takes any order and grouping, "
            f"fused or not, and each addition errs by at most a unit of "
            f"{self.rounding.accumulator.name} in the largest term or partial sum{cut}; division "
            "may be by a reciprocal; the scale may go on the query, the key, both or the score; "
            "softmax may keep a running maximum, use base 2 and divide last; a norm may take its "
            f"variance in one pass; exp, erf and tanh err by at most 2^-{functions}, and roots by "
            f"2^-{roots}; subnormals may be flushed. That nothing overflows is checked."
        )


def _accuracy(format: Format, slack: int) -> int:
    """In bits. A narrow format's functions are computed in float32, and so err by one unit."""
    bits = min(format.bits_near_one, MAX_BITS) - 1
    return max(bits - slack, min(bits, FLOAT32.bits_near_one - 1 - slack))


def _is_wider(one: Format, other: Format) -> bool:
    if other.largest is None:  # No bounded format holds it.
        return one.largest is None and one.bits_near_one > other.bits_near_one
    return one != other and one.holds(other)
