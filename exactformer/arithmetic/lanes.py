"""Exact rational arithmetic on a whole batch at once, for inputs that make the same choices.

Each input has a lane, and a column holds an integer for each lane. An element stands for one number
in every lane: it is a rational combination of the columns, the first of which is all ones. So sums
and constant factors touch no lane. The coefficients are kept in a FLINT polynomial, which clears
their denominators. A column's range then bounds an element in all lanes. That settles most
comparisons, and proves when int64 cannot overflow.
"""

from collections.abc import Sequence
from itertools import repeat
from math import lcm
from operator import mul

import numpy as np
from flint import fmpq, fmpq_poly, fmpz, fmpz_mat, fmpz_poly

from exactformer.arithmetic.base import Arithmetic, Array, Indices, Orders, OutOfRange, Value
from exactformer.arithmetic.rationals import OnlyRational, as_rational, require_small
from exactformer.arithmetic.scalar import elementwise, objects
from exactformer.fast_paths import take
from exactformer.reals.real import Real, from_rational

MAX_COLUMNS = 256
MAX_COLUMN_BITS = 1 << 25
"""For all lanes together."""


class Diverged(OutOfRange):
    """A comparison came out differently in different lanes."""

    def __init__(self, groups: Indices) -> None:
        self.groups = groups
        """Equal numbers for the lanes that agree."""


class Lanes(OnlyRational):
    def __init__(self, count: int) -> None:
        self._count = count
        self._columns: list[Array] = [np.ones(count, dtype=np.int64)]
        self._spans = [fmpz(1)]
        """Each later column has its least entry at 0, and its greatest here."""
        self._matrix = fmpz_mat(0, 0)

    @property
    def converter(self) -> Arithmetic:
        return _NO_LANES

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects([fmpq_poly(as_rational(number)) for number in numbers])

    def varying(self, numbers: Sequence[Real], which: Indices) -> fmpq_poly:
        """The element that is numbers[which[i]] in lane i. Each of the numbers must occur."""
        values = list(map(as_rational, numbers))
        denominator = lcm(*(int(value.q) for value in values))
        self._require_room(denominator.bit_length())
        return self._element(objects([(x * denominator).p for x in values])[which]) / denominator

    def value(self, element: fmpq_poly) -> Value:
        if element.degree() > 0:
            raise OutOfRange
        return from_rational(element[0])

    def part(self, lanes: slice) -> "Lanes":
        """Some of the lanes, in which to take the values of the same elements."""
        part = Lanes(len(self._columns[0][lanes]))
        part._columns, part._spans = [column[lanes] for column in self._columns], self._spans
        return part

    def values(self, element: fmpq_poly) -> list[Real]:
        """The element's number in each lane."""
        if element.degree() < 1:
            return [from_rational(element[0])] * self._count
        numerators = self._integers(element.numer()).tolist()
        return list(map(from_rational, map(fmpq, numerators, repeat(element.denom()))))

    def value_in(self, element: fmpq_poly, lane: int) -> Real:
        entries = (int(column[lane]) for column in self._columns)
        return from_rational(sum(map(mul, element.coeffs(), entries), fmpq()))

    def multiply(self, x: Array, y: Array) -> Array:
        return elementwise(self._product, x, y)

    def relu(self, x: Array) -> Array:
        return elementwise(self._relu, x)

    def compare(self, x: Array, y: Array) -> Orders:
        differences = x - y
        signs = [self._signs(difference.numer()) for difference in differences.flat]
        if mixed := [each for each in signs if type(each) is not int]:
            rows = np.stack(mixed, axis=1).view(f"V{len(mixed)}")[:, 0]
            raise Diverged(np.unique(rows, return_inverse=True)[1])
        return np.array(signs, dtype=np.int8).reshape(differences.shape)

    def _product(self, x: fmpq_poly, y: fmpq_poly) -> fmpq_poly:
        if x.degree() < 1 or y.degree() < 1:
            product = x * y
            require_small(product.numer().height_bits() + product.denom().bit_length())
            return product
        left, right = x.numer(), y.numer()
        bound = self._size(left) * self._size(right)
        self._require_room(bound.bit_length())
        factors = self._integers(left), self._integers(right)
        if bound >= 1 << 63:
            take("big-integers")
            factors = factors[0].astype(object), factors[1].astype(object)
        return self._element(factors[0] * factors[1]) / (x.denom() * y.denom())

    def _relu(self, x: fmpq_poly) -> fmpq_poly:
        signs = self._signs(x.numer())
        if np.all(signs >= 0):
            return x
        if np.all(signs <= 0):
            return fmpq_poly()
        return self._element(np.where(signs > 0, self._integers(x.numer()), 0)) / x.denom()

    def _signs(self, x: fmpz_poly) -> int | Orders:
        """One sign if all lanes have it, and otherwise that of each lane."""
        if x.is_zero():
            return 0
        constant, *terms = map(mul, x.coeffs(), self._spans)
        # A term is between 0 and its listed value, so this is twice the middle of x's range.
        middle = 2 * constant + sum(terms)
        if abs(middle) > sum(map(abs, terms)):
            return 1 if middle > 0 else -1
        integers = self._integers(x)
        signs: Orders = (integers > 0).view(np.int8) - (integers < 0).view(np.int8)
        return int(signs[0]) if signs.min() == signs.max() else signs

    def _size(self, x: fmpz_poly) -> fmpz:
        """A bound on x in every lane, and on each term and partial sum of it."""
        return sum(map(abs, map(mul, x.coeffs(), self._spans)), fmpz())

    def _integers(self, x: fmpz_poly) -> Array:
        """x in each lane."""
        size, coefficients = self._size(x), x.coeffs()
        if size < 1 << 62:
            take("int64")
            terms = zip(coefficients, self._columns, strict=False)
            products = (int(factor) * column for factor, column in terms if factor)
            return sum(products, np.zeros(self._count, dtype=np.int64))
        self._require_room(size.bit_length())
        take("big-integers")
        if self._matrix.ncols() < len(coefficients):
            entries = np.stack(self._columns, axis=1).ravel().tolist()
            self._matrix = fmpz_mat(self._count, len(self._columns), entries)
        padding = [0] * (self._matrix.ncols() - len(coefficients))
        vector = fmpz_mat(self._matrix.ncols(), 1, [*coefficients, *padding])
        return objects((self._matrix * vector).entries())

    def _element(self, integers: Array) -> fmpq_poly:
        """The element that has these integers in its lanes."""
        least, greatest = int(integers.min()), int(integers.max())
        if least == greatest:
            return fmpq_poly(least)
        if len(self._columns) == MAX_COLUMNS:
            raise OutOfRange
        self._require_room((greatest - least).bit_length())
        if greatest - least < 1 << 62:
            column = (integers - least).astype(np.int64)
        else:
            column = integers.astype(object) - least
        self._columns.append(column)
        self._spans.append(fmpz(greatest - least))
        return fmpq_poly([least, *[0] * (len(self._columns) - 2), 1])

    def _require_room(self, bits: int) -> None:
        if bits * self._count > MAX_COLUMN_BITS:
            raise OutOfRange


_NO_LANES = Lanes(0)
