"""The floats in which bounds are computed: float64, and wide ones where that is too narrow.

Each comes with an arithmetic of balls, in which the engine makes tables and functions are taken.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import gmpy2
import numpy as np
from flint import arb

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.floatballs import FLOOR, U
from exactformer.arithmetic.rigorous import Balls
from exactformer.arithmetic.scalar import elementwise
from exactformer.engine.fast.float_filter import FloatAlgebra
from exactformer.engine.linear import Algebra
from exactformer.reals.machine import working_precision

WIDE_BITS = 256
LARGEST = 2.0**1000


class Numbers(ABC):
    unit: Any
    """Bounds the relative error of one operation, but for underflow, which FLOOR covers."""
    algebra: Algebra
    cost: int
    """Of one operation, as against float64."""

    @abstractmethod
    def in_force(self) -> AbstractContextManager[Any]:
        """All work with these numbers is done within this."""

    @abstractmethod
    def floats(self, x: Array) -> Array:
        """From float64, exactly."""

    @abstractmethod
    def balls(self, midpoints: Array, radii: Array | None = None) -> Array: ...

    @abstractmethod
    def parts(self, balls: Array) -> tuple[Array, Array]:
        """The midpoints and the radii."""

    def error(self, roundings: int) -> Any:
        """Of a sum or product with so many roundings, relative to the sum of its terms' sizes."""
        return roundings * self.unit * (1 + 2.0**-20)  # γ_n of Higham's Lemma 3.1.

    def above(self, x: Array, roundings: int = 1) -> Array:
        """An upper bound on what was computed as x, with no cancellation after a rounding."""
        return np.asarray(x + (np.abs(x) * self.error(roundings + 3) + FLOOR))

    def below(self, x: Array, roundings: int = 1) -> Array:
        return -self.above(-x, roundings)

    def around(self, low: Array, high: Array) -> tuple[Array, Array]:
        """The midpoints and radii of intervals."""
        midpoints = (low + high) / 2
        return midpoints, self.above(np.maximum(high - midpoints, midpoints - low))

    def ends(self, balls: Array) -> tuple[Array, Array]:
        midpoints, radii = self.parts(balls)
        return self.below(midpoints - radii), self.above(midpoints + radii)


class _Narrow(Numbers):
    unit, algebra, cost = U, FloatAlgebra(), 1

    def in_force(self) -> AbstractContextManager[Any]:
        return np.errstate(all="ignore")

    def floats(self, x: Array) -> Array:
        return np.asarray(x, float)

    def balls(self, midpoints: Array, radii: Array | None = None) -> Array:
        balls = midpoints.astype(np.complex128)
        balls.imag = 0 if radii is None else radii
        return balls

    def parts(self, balls: Array) -> tuple[Array, Array]:
        return np.ascontiguousarray(balls.real), np.ascontiguousarray(balls.imag)


class _Wide(Numbers):
    """MPFR's floats, in arrays of objects."""

    unit, algebra, cost = gmpy2.mpfr(2.0**-WIDE_BITS), Algebra(Balls(WIDE_BITS)), 64

    @contextmanager
    def in_force(self) -> Iterator[None]:
        context = gmpy2.context(precision=WIDE_BITS)
        with context, working_precision(WIDE_BITS), np.errstate(all="ignore"):
            yield

    def floats(self, x: Array) -> Array:
        return elementwise(gmpy2.mpfr, np.asarray(x, float))

    def balls(self, midpoints: Array, radii: Array | None = None) -> Array:
        balls = elementwise(_as_ball, midpoints)
        return balls if radii is None else elementwise(arb, balls, elementwise(_as_ball, radii))

    def parts(self, balls: Array) -> tuple[Array, Array]:
        midpoints = elementwise(lambda x: _as_float(x.mid()), balls)
        radii = elementwise(lambda x: _as_float(x.rad()), balls)
        return midpoints, self.above(radii + np.abs(midpoints) * self.error(2), 2)


def _as_ball(x: Any) -> arb:
    x = gmpy2.mpfr(x)
    if not gmpy2.is_finite(x):
        return arb.nan()
    mantissa, exponent = x.as_mantissa_exp()
    return arb((int(mantissa), int(exponent)))


def _as_float(exact: arb) -> Any:
    """Rounded, or 0 if it is negligible beside FLOOR, or NaN if it is out of range."""
    if abs(exact) < FLOOR**2:
        return gmpy2.mpfr(0)
    if not abs(exact) < LARGEST:
        return gmpy2.nan()
    mantissa, exponent = map(int, exact.man_exp())
    return gmpy2.mpfr(mantissa) * gmpy2.mpfr(2) ** exponent


def is_finite(x: Array) -> Mask:
    return np.asarray(np.abs(x) < LARGEST)


NARROW, WIDE = _Narrow(), _Wide()
