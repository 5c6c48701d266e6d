"""Affine arithmetic (Comba and Stolfi), rounded outwards, on many cells at once.

A form is centre + Σ terms[s] · ε_s ± error, where each symbol ε_s is in [−1, 1] and has one value
on each input of a cell. Forms that share symbols cancel, as intervals do not. The last axis of a
centre is the cell's, and the one before it is the coordinate's.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.floatballs import FLOOR
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.methods.bounds.numbers import Numbers, is_finite

MAX_TERMS = 1 << 24
"""Of one form, in one cell."""
NOISE = 16
"""An error of so few roundings is not worth a symbol."""


class Symbols:
    """What the forms of one pass share."""

    def __init__(self, numbers: Numbers, cells: int) -> None:
        self.numbers, self.count, self.work = numbers, 0, 0
        """How many symbols there are, and how many numbers all forms have held."""
        self.lost = np.zeros(cells, dtype=bool)
        """The cells in which a number may be undefined or huge. Their forms mean nothing."""

    def around(self, centre: Array, error: Array) -> "Form":
        return Form(self, centre, np.zeros((0, *centre.shape), centre.dtype), error)

    def constant(self, balls: Array) -> "Form":
        """The same in every cell."""
        return self.around(*self.numbers.parts(balls[..., None]))

    def between(self, low: Array, high: Array) -> "Form":
        self.require(is_finite(low) & is_finite(high))
        return self.around(*self.numbers.around(low, high))

    def require(self, holds: Mask) -> None:
        self.lost |= ~holds.reshape(-1, holds.shape[-1]).all(axis=0)


@dataclass(frozen=True, eq=False)
class Form:
    symbols: Symbols
    centre: Array
    terms: Array
    """By symbol first. It stops short of the symbols that are newer than the form."""
    error: Array

    def __post_init__(self) -> None:
        self.symbols.work += self.terms.size + 4 * self.centre.size

    @cached_property
    def radius(self) -> Array:
        total = np.abs(self.terms).sum(axis=0) + self.error if len(self.terms) else self.error
        return self.symbols.numbers.above(total, len(self.terms))

    @cached_property
    def size(self) -> Array:
        return np.asarray(np.abs(self.centre) + self.radius)

    @property
    def low(self) -> Array:
        return self.symbols.numbers.below(self.centre - self.radius)

    @property
    def high(self) -> Array:
        return self.symbols.numbers.above(self.centre + self.radius)

    def moved(self, move: Callable[[Array], Array]) -> "Form":
        """`move` only rearranges entries, and counts axes from the end."""
        return Form(self.symbols, move(self.centre), move(self.terms), move(self.error))

    def at(self, places: Array | slice) -> "Form":
        return self.moved(lambda x: x[..., places, :])

    def __neg__(self) -> "Form":
        return replace(self, centre=-self.centre, terms=-self.terms)

    def __add__(self, other: "Form") -> "Form":
        numbers, centre = self.symbols.numbers, self.centre + other.centre
        error = self.error + other.error + numbers.error(1) * (self.size + other.size)
        terms = _summed(self.terms, other.terms, centre)
        return Form(self.symbols, centre, terms, numbers.above(error, 4))

    def __sub__(self, other: "Form") -> "Form":
        return self + -other

    def __mul__(self, other: "Form") -> "Form":
        numbers, centre = self.symbols.numbers, self.centre * other.centre
        terms = _summed(self.terms * other.centre, other.terms * self.centre, centre)
        error = np.abs(self.centre) * other.error + np.abs(other.centre) * self.error
        error = error + self.radius * other.radius + numbers.error(2) * self.size * other.size
        return Form(self.symbols, centre, terms, numbers.above(error, 8)).named()

    def scaled(self, factors: Array) -> "Form":
        numbers = self.symbols.numbers
        error = numbers.above(np.abs(factors) * (self.error + numbers.error(1) * self.size), 4)
        return Form(self.symbols, self.centre * factors, self.terms * factors, error)

    def mapped(self, weights: Array, radii: Array) -> "Form":
        """By a matrix of balls, with a row for each output."""
        numbers, inputs = self.symbols.numbers, int((weights != 0).sum(axis=1).max())
        error = np.abs(weights) @ (self.error + numbers.error(inputs) * self.size)
        error = numbers.above(error + radii @ self.size, weights.shape[1] + 4)
        return Form(self.symbols, weights @ self.centre, weights @ self.terms, error)

    def total(self) -> "Form":
        """Over the coordinates, whose axis is kept."""
        ones = self.symbols.numbers.floats(np.ones((1, self.centre.shape[-2])))
        return self.mapped(ones, 0 * ones)

    def named(self, *, always: bool = False) -> "Form":
        """Each entry's error becomes a new symbol, so that it can cancel later."""
        shape, symbols = self.centre.shape, self.symbols
        errors = np.broadcast_to(self.error, shape).reshape(-1, shape[-1]).copy()
        noise = NOISE * symbols.numbers.unit * self.size.reshape(errors.shape) + FLOOR * 2**64
        places = np.flatnonzero((errors > noise).any(axis=1) | always)
        if not places.size:
            return self
        if (symbols.count + len(places)) * len(errors) > MAX_TERMS:
            raise DoesNotFit("the model is too wide after its attention")
        terms = np.zeros((symbols.count + len(places), *errors.shape), errors.dtype)
        terms[: len(self.terms)] = self.terms.reshape(-1, *errors.shape)
        terms[symbols.count + np.arange(len(places)), places] = errors[places]
        errors[places] = 0
        symbols.count += len(places)
        return Form(symbols, self.centre, terms.reshape(-1, *shape), errors.reshape(shape))


def _summed(x: Array, y: Array, centre: Array) -> Array:
    shorter, longer = sorted((x, y), key=len)
    if not len(shorter) and longer.shape[1:] == centre.shape:
        return longer
    total = np.zeros((len(longer), *centre.shape), centre.dtype)
    for terms in filter(len, (longer, shorter)):
        total[: len(terms)] += terms
    return total


def assembled(size: int, parts: Sequence[tuple[Array, Form]]) -> Form:
    """A form of `size` coordinates, from some that each come with their places in it."""
    first = parts[0][1]
    cells = max(part.centre.shape[-1] for _, part in parts)
    centre, error = np.zeros((2, size, cells), first.centre.dtype)
    terms = np.zeros((max(len(part.terms) for _, part in parts), size, cells), centre.dtype)
    for places, part in parts:
        centre[places], error[places] = part.centre, part.error
        terms[: len(part.terms), places] = part.terms
    return Form(first.symbols, centre, terms, error)
