"""Roots, powers, logarithms and cosines of exact numbers, in closed form wherever there is one."""

from functools import cache
from math import prod
from typing import Any

from flint import fmpq, fmpz

from exactformer.arithmetic import terms as sums
from exactformer.arithmetic.cyclotomic import factors
from exactformer.arithmetic.real import (
    MAX_BITS,
    ONE,
    ZERO,
    Real,
    compare,
    enclosures,
    from_rational,
    from_terms,
    plain_rational,
    rational,
    terms_of,
    try_sign,
)
from exactformer.arithmetic.work import charge
from exactformer.errors import InputError, Undecided, brief

MAX_BITS_TO_FACTOR = 96
MAX_BITS_OF_TURN = 4096
PI = from_terms(sums.atom("pi"))


def circle(k: Any, n: Any) -> tuple[Real, Real]:
    """The k-th of n points on the unit circle, (cos 2πk/n, sin 2πk/n). Far faster than SymPy."""
    turn = (Real(k) / Real(n)).fraction()
    p, q = turn.numerator, turn.denominator
    return from_terms(sums.cosine(p, q)), from_terms(sums.cosine(4 * p - q, 4 * q))


def cos(x: Real) -> Real:
    turn = rational(x / (2 * PI))
    if turn is None or turn.height_bits() > MAX_BITS_OF_TURN:
        return _atom("cos", x)
    return circle(turn, 1)[0]


def sin(x: Real) -> Real:
    return cos(x - PI / 2)


def sqrt(x: Real) -> Real:
    if compare(x, ZERO) < 0:
        raise InputError(f"the square root of {brief(x)} is not real")
    value = rational(x)
    if value is None:
        return _denested_root(x)
    radicand = value.p * value.q  # √(p/q) = √(pq)/q
    if radicand.is_square():
        return from_rational(fmpq(radicand.isqrt(), value.q))
    if radicand.bit_length() > MAX_BITS_TO_FACTOR:
        return _atom("sqrt", from_rational(value))
    square_free = prod(int(prime) for prime, count in factors(radicand) if count % 2)
    return from_terms({(0, 1, square_free, None): fmpq((radicand // square_free).isqrt(), value.q)})


def _denested_root(x: Real) -> Real:
    """SymPy writes cos(π/8), sin(π/5) and their kin as nested roots. Turn those back."""
    if all(p == 0 and r in (1, 2, 5) and not atom for p, _, r, atom in terms_of(x)):
        for cosine, inverse_square in _nested_cosines():
            if (ratio := rational(x * inverse_square)) is not None:
                root: Real = sqrt(from_rational(ratio)) * cosine
                return root
    return _atom("sqrt", x)


@cache
def _nested_cosines() -> list[tuple[Real, Real]]:
    cosines = [circle(k, n)[0] for n in (16, 20) for k in (1, 3)]
    return [(cosine, 1 / (cosine * cosine)) for cosine in cosines]


def ln(x: Real) -> Real:
    if compare(x, ZERO) <= 0:
        raise InputError(f"the logarithm of {brief(x)} is not real")
    value = rational(x)
    if value is None:
        return _atom("ln", x)
    difference: Real = _ln_of_integer(value.p) - _ln_of_integer(value.q)
    return difference


def _ln_of_integer(value: fmpz) -> Real:
    """A sum of logarithms of primes. They are linearly independent, so equal sums look equal."""
    small = value.bit_length() <= MAX_BITS_TO_FACTOR
    powers = factors(value) if small else [(value, 1)]
    return sum((count * _atom("ln", Real(base)) for base, count in powers), ZERO)


def exp(x: Real) -> Real:
    """exp(c · ln b + rest) = b^c · exp(rest), which keeps a softmax of logarithms rational."""
    factor, rest = ONE, {}
    for basis, c in terms_of(x).items():
        p, _, r, atom = basis
        if atom and atom.function == "ln" and (p, r) == (0, 1) and c.q <= 2:
            base = from_terms(atom.arguments[0])
            if _bits_of_power(base, c.p) <= MAX_BITS >> 8:
                factor *= power(base, from_rational(c))
                continue
        rest[basis] = c
    return factor * _atom("exp", from_terms(rest)) if rest else factor


def erf(x: Real) -> Real:
    return _odd("erf", x)


def tanh(x: Real) -> Real:
    return _odd("tanh", x)


def _odd(function: str, x: Real) -> Real:
    """f(−x) is written as −f(x), so that GELU(x) − GELU(−x) is seen to be x."""
    sign = try_sign(x)
    return ZERO if sign == 0 else -_atom(function, -x) if sign == -1 else _atom(function, x)


def floor(x: Real) -> Real:
    if (value := rational(x)) is not None:
        return Real(value.floor())
    for ball in enclosures(x):
        if ball.rad() < 0.25:
            nearest = Real(round(ball.mid().fmpq()) if abs(ball.mid()) > 0.25 else 0)
            return nearest if compare(x, nearest) >= 0 else Real(nearest - 1)
    raise Undecided(f"the integer part of {brief(x)} is not known; raise --max-bits")


def power(base: Real, exponent: Real) -> Real:
    value = rational(exponent)
    if value is not None and value.q <= 2:
        return _integer_power(base if value.q == 1 else sqrt(base), value.p)
    if compare(base, ZERO) == 0 and compare(exponent, ZERO) > 0:
        return ZERO
    if compare(base, ZERO) <= 0:
        raise InputError(f"{brief(base)} is not positive, so has no power {brief(exponent)}")
    return exp(exponent * ln(base))


def _integer_power(base: Real, count: fmpz) -> Real:
    if plain_rational(base) in (1, -1):
        return base if count % 2 else ONE
    if _bits_of_power(base, count) > MAX_BITS:
        raise InputError(f"({brief(base)})^{brief(count)} has more than {MAX_BITS:,} bits")
    if count < 0:
        base, count = 1 / base, -count
    if (value := plain_rational(base)) is not None:
        charge(_bits_of_power(base, count))
        return from_rational(value ** int(count))
    result = ONE
    for digit in bin(int(count))[2:]:
        result = result * result * base if digit == "1" else result * result
    return result


def _bits_of_power(base: Real, count: fmpz) -> int:
    """A bound on the bits that all the coefficients of base^count need together."""
    terms = terms_of(base)
    bits = sum(c.height_bits() + r.bit_length() // 2 + q - 1 for (_, q, r, _), c in terms.items())
    return abs(int(count)) * max(bits, 1)


def _atom(function: str, x: Real) -> Real:
    return from_terms(sums.atom(function, terms_of(x)))
