"""What a precision report holds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from exactformer.bits.search import Widths
from exactformer.bits.survey import Magnitudes
from exactformer.checking.result import Result
from exactformer.claims.proof import Expectation
from exactformer.displayed import Displayed
from exactformer.reals.real import Real
from exactformer.verdicts.outcome import Verdict


@dataclass(frozen=True)
class Exponents:
    """With `float_bits` bits and subnormals, normal numbers 2^min ≤ |x| < 2^(max + 1) suffice."""

    float_bits: int
    min: int
    max: int
    exponent_bits: int
    """The least IEEE-style exponent field that has this range."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Precision(Displayed):
    id: str
    title: str
    expected: Expectation
    parameters: Mapping[str, int | Fraction]
    rounding_model: str
    bound_formula: Any
    bound: Real | None
    """The claim's own formula for the bits, evaluated. Nothing here checks it."""
    exact_verdict: Verdict | None = None
    """None if the exact check was too large to be worth running."""
    reason: str | None = None
    """Why there was no search."""
    too_large: bool = False
    floats: Widths | None = None
    fixed: Widths | None = None
    bit_exact_floats: Widths | None = None
    bit_exact_fixed: Widths | None = None
    binary: bool | None = None
    """False if some exact output is no binary fraction, so that no width is bit-exact."""
    exponents: Exponents | None = None
    formats: Mapping[str, Result] = field(default_factory=dict)
    any_order: Mapping[str, Result] = field(default_factory=dict)
    """For each format, the result for all kernels."""
    any_order_floats: Widths | None = None
    has_accumulator: bool = False
    magnitudes: Sequence[Magnitudes] = ()
    inputs_surveyed: int = 0
    brief: bool = False
    """It is part of a long sweep, so that the checks which only explain were left out."""
    warnings: Sequence[str] = ()

    @property
    def least_float_bits(self) -> int | None:
        return self.floats.least if self.floats else None

    @property
    def least_fixed_bits(self) -> int | None:
        return self.fixed.least if self.fixed else None

    @property
    def least_any_order_bits(self) -> int | None:
        return self.any_order_floats.least if self.any_order_floats else None

    @property
    def about_every_length(self) -> bool:
        return any(result.covers for result in self.formats.values())

    @property
    def surprising(self) -> bool:
        """Whether the claim was expected to hold, and is false even in exact arithmetic."""
        return self.exact_verdict == "refuted" and self.expected == "holds"

    @property
    def unsettled(self) -> bool:
        if not (self.floats and self.fixed):
            all_decided = self.about_every_length and all(
                x.holds is not None for x in self.formats.values()
            )
            return self.exact_verdict != "refuted" and not all_decided
        open_formats = any(result.holds is None for result in self.formats.values())
        return bool(self.floats.reason or self.fixed.reason or open_formats)
