"""The identities between cosines that a sparse sum hides, found in the field Q(ζ), ζ = e^(2πi/N).

There a number is a polynomial in ζ modulo the N-th cyclotomic polynomial, and is zero only if that
remainder is. The root of a prime that divides N lies in the field. The roots of square-free numbers
prime to N are linearly independent over it. So for sums without atoms the test is complete.
"""

from collections import defaultdict
from functools import lru_cache
from math import gcd, lcm
from typing import TypeAlias

from flint import fmpq, fmpq_poly, fmpz, fmpz_poly

from exactformer.reals import terms as sums
from exactformer.reals.terms import UNIT, Atom, Terms
from exactformer.reals.work import charge

MAX_ORDER = 1 << 18
MAX_ORDER_TO_INVERT = 1 << 10
MAX_ROOTS_TO_INVERT = 8

Coordinates: TypeAlias = dict[tuple[int, Atom | None], fmpq_poly]
"""The non-zero element of Q(ζ) that multiplies each √r · atom, for r prime to N."""


def rational_value(terms: Terms) -> fmpq | None:
    """The sum as a rational, if it can be shown to be one."""
    order = _order(terms)
    if order > MAX_ORDER:
        return None
    coordinates = _coordinates(terms, order)
    constant = coordinates.pop((1, None), fmpq_poly())
    return None if coordinates or constant.degree() > 0 else constant[0]


def inverse(terms: Terms) -> Terms | None:
    """1/x for a non-zero x, if x has no atoms and its field is small."""
    order = _order(terms)
    if sums.has_atoms(terms) or order > MAX_ORDER_TO_INVERT:
        return None
    coordinates = _coordinates(terms, order)
    radicands = [r for r, _ in coordinates if r > 1]
    if not radicands:
        charge(4 * (order * _words(terms)) ** 2)
        common, reciprocal, _ = coordinates[1, None].xgcd(_modulus(order))
        return _real_part(reciprocal / common[0], order)
    if len(radicands) > MAX_ROOTS_TO_INVERT:
        return None
    # (a + b√p)(a − b√p) is free of √p, and is not zero as √p is not in the field.
    prime = int(factors(fmpz(radicands[0]))[0][0])
    conjugate = {basis: c if basis[2] % prime else -c for basis, c in terms.items()}
    rest = inverse(sums.multiply(terms, conjugate))
    return None if rest is None else sums.multiply(conjugate, rest)


def factors(value: fmpz) -> list[tuple[fmpz, int]]:
    """The prime factors, and how often each occurs."""
    charge(1 << min(value.bit_length() // 5, 64))
    found: list[tuple[fmpz, int]] = value.factor()
    return found


def _words(terms: Terms) -> int:
    """About the machine words of one coefficient, once all are over a common denominator."""
    return 1 + sum(c.height_bits() for c in terms.values()) // 64


def _order(terms: Terms) -> int:
    """The N of a field that holds the cosines, or any number past MAX_ORDER."""
    order = 8  # So that i and √2 are in the field.
    for _, q, _, _ in terms:
        if (order := lcm(order, q)) > MAX_ORDER:
            break
    return order


@lru_cache(maxsize=16)
def _modulus(order: int) -> fmpq_poly:
    return fmpq_poly(fmpz_poly.cyclotomic(order))


def _coordinates(terms: Terms, order: int) -> Coordinates:
    charge(order * len(terms) * _words(terms) * 16)
    by_factor: Coordinates = defaultdict(fmpq_poly)
    for (p, q, r, x), c in terms.items():
        power = p * order // q
        by_factor[r, x] += (_zeta(power, order) + _zeta(-power, order)) * (c / 2)
    coordinates: Coordinates = defaultdict(fmpq_poly)
    for (r, x), element in by_factor.items():
        inside = gcd(r, order)
        for prime, _ in fmpz(inside).factor():
            element = element * _root_of_prime(int(prime), order) % _modulus(order)
        coordinates[r // inside, x] += element
    reduced = {factor: element % _modulus(order) for factor, element in coordinates.items()}
    return {factor: element for factor, element in reduced.items() if not element.is_zero()}


def _zeta(power: int, order: int) -> fmpq_poly:
    return fmpq_poly([1]).left_shift(power % order)


@lru_cache(maxsize=64)
def _root_of_prime(prime: int, order: int) -> fmpq_poly:
    """Gauss: Σ (k|p) e^(2πik/p) is √p if p ≡ 1 mod 4, and i√p if p ≡ 3 mod 4."""
    if prime == 2:
        return _zeta(order // 8, order) + _zeta(-order // 8, order)
    over_i = 0 if prime % 4 == 1 else -order // 4
    coefficients = [0] * order
    for k in range(1, prime):
        coefficients[(k * order // prime + over_i) % order] = int(fmpz(k).jacobi(prime))
    return fmpq_poly(coefficients)


def _real_part(element: fmpq_poly, order: int) -> Terms:
    if element.degree() == 0:
        return {UNIT: element[0]}
    total: Terms = {}
    for power, c in enumerate(element.coeffs()):
        total = sums.add(total, sums.scale(sums.cosine(power, order), c))
    return total
