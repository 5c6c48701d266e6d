"""Layer norm and RMS norm as data."""

from collections.abc import Sequence
from dataclasses import dataclass

from exactformer.errors import InputError, brief, unknown
from exactformer.reals.real import Real

NORMS = ("layer", "rms")


@dataclass(frozen=True, eq=False)
class Norm:
    """x / √(mean(x²) + epsilon) · gain + bias. A layer norm first takes its mean off x."""

    kind: str
    epsilon: Real
    gain: tuple[Real, ...] | None = None
    bias: tuple[Real, ...] | None = None
    columns: tuple[int, ...] | None = None
    """The entries of a row that make up x, by default all. The others pass through."""

    def __post_init__(self) -> None:
        if self.kind not in NORMS:
            raise unknown("norm", self.kind, NORMS)
        if self.epsilon < 0:
            raise InputError(f"epsilon must not be negative, but is {brief(self.epsilon)}")
        if self.columns is not None and not 0 < len(set(self.columns)) == len(self.columns):
            raise InputError("a norm needs at least one column, and no column twice")

    def columns_of(self, width: int) -> Sequence[int]:
        return range(width) if self.columns is None else self.columns

    def require(self, width: int) -> None:
        for column in self.columns or ():
            if not 0 <= column < width:
                raise InputError(f"the norm's column {brief(column)} is not from 0 to {width - 1}")
        size = len(self.columns_of(width))
        for name, vector in (("gain", self.gain), ("bias", self.bias)):
            if vector is not None and len(vector) != size:
                raise InputError(f"the norm's {name} has {len(vector)} entries for {size} columns")


@dataclass(frozen=True, eq=False)
class NormLayer:
    """A norm of the residual stream itself: a post-norm, or a final norm."""

    name: str
    norm: Norm

    @property
    def swept(self) -> tuple[()]:
        return ()

    def width_after(self, width: int) -> int:
        self.norm.require(width)
        return width
