"""The parameters of a proof, such as n and δ, and the values that each allows."""

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from exactformer.errors import InputError
from exactformer.reals.real import Real


@dataclass(frozen=True, kw_only=True)
class Integer:
    """A parameter that reaches models and claims as an int."""

    default: int
    min: int | None = None
    max: int | None = None

    @property
    def allowed(self) -> str:
        if self.min is not None and self.max is not None:
            return f"an integer from {self.min} to {self.max}"
        if self.max is not None:
            return f"an integer ≤ {self.max}"
        return "an integer" if self.min is None else f"an integer ≥ {self.min}"

    def convert(self, value: Fraction) -> int | None:
        above = self.min is None or value >= self.min
        below = self.max is None or value <= self.max
        return value.numerator if value.denominator == 1 and above and below else None


@dataclass(frozen=True, kw_only=True)
class Rational:
    """A parameter that reaches models and claims as a Fraction. `allowed` puts `where` in words."""

    default: Any
    where: Callable[[Fraction], bool] | None = None
    allowed: str = "a rational number"

    def convert(self, value: Fraction) -> Fraction | None:
        return value if self.where is None or self.where(value) else None


Parameter = Integer | Rational


def checked(name: str, parameter: Parameter, value: Any) -> int | Fraction:
    try:
        converted = parameter.convert(Real(value).fraction())
    except InputError:
        if isinstance(value, float):
            raise
        converted = None
    if converted is None:
        raise InputError(f"{name}={str(value)[:60]} is not allowed; it must be {parameter.allowed}")
    return converted
