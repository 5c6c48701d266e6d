"""Roots, powers, logarithms and cosines of sums of terms, in closed form wherever there is one."""

from collections.abc import Collection
from functools import cache, reduce
from math import prod

from flint import fmpq, fmpz

from exactformer.errors import InputError, Undecided
from exactformer.reals.cyclotomic import factors
from exactformer.reals.printing import short_text
from exactformer.reals.signs import (
    balls_around,
    known_sign,
    positive_part,
    quotient,
    rational_value,
    sign,
)
from exactformer.reals.terms import (
    HALF,
    MAX_BITS,
    UNIT,
    Terms,
    add,
    atom,
    constant,
    cosine,
    multiply,
    scale,
    subtract,
)
from exactformer.reals.work import charge

MAX_BITS_TO_FACTOR = 96
MAX_BITS_OF_TURN = 4096
PI = atom("pi")
_ONE = constant(1)


def cos(x: Terms) -> Terms:
    turn = rational_value(quotient(x, scale(PI, fmpq(2))))
    if turn is None or turn.height_bits() > MAX_BITS_OF_TURN:
        return atom("cos", x)
    return cosine(int(turn.p), int(turn.q))


def sin(x: Terms) -> Terms:
    return cos(subtract(x, scale(PI, HALF)))


def sqrt(x: Terms) -> Terms:
    if (side := sign(x)) < 0:
        raise InputError(f"the square root of {short_text(x)} is not real")
    value = rational_value(x) if side else fmpq(0)
    if value is None:
        return _denested_root(x)
    radicand = value.p * value.q  # √(p/q) = √(pq)/q
    if radicand.is_square():
        return constant(fmpq(radicand.isqrt(), value.q))
    if radicand.bit_length() > MAX_BITS_TO_FACTOR:
        return atom("sqrt", constant(value))
    square_free = prod(int(prime) for prime, count in factors(radicand) if count % 2)
    return {(0, 1, square_free, None): fmpq((radicand // square_free).isqrt(), value.q)}


def _denested_root(x: Terms) -> Terms:
    """SymPy writes cos(π/8), sin(π/5) and their kin as nested roots. Turn those back."""
    if all(p == 0 and r in (1, 2, 5) and not inner for p, _, r, inner in x):
        for nested, inverse_square in _nested_cosines():
            if (ratio := rational_value(multiply(x, inverse_square))) is not None:
                return multiply(sqrt(constant(ratio)), nested)
    return atom("sqrt", x)


@cache
def _nested_cosines() -> list[tuple[Terms, Terms]]:
    cosines = [cosine(k, n) for n in (16, 20) for k in (1, 3)]
    return [(each, quotient(_ONE, multiply(each, each))) for each in cosines]


def ln(x: Terms) -> Terms:
    if sign(x) <= 0:
        raise InputError(f"the logarithm of {short_text(x)} is not real")
    value = rational_value(x)
    if value is None:
        return atom("ln", x)
    return subtract(_ln_of_integer(value.p), _ln_of_integer(value.q))


def _ln_of_integer(value: fmpz) -> Terms:
    """A sum of logarithms of primes. They are linearly independent, so equal sums look equal."""
    small = value.bit_length() <= MAX_BITS_TO_FACTOR
    powers = factors(value) if small else [(value, 1)]
    return reduce(add, (scale(atom("ln", constant(p)), fmpq(count)) for p, count in powers), {})


def exp(x: Terms) -> Terms:
    """exp(c · ln b + rest) = b^c · exp(rest), which keeps a softmax of logarithms rational."""
    factor, rest = _ONE, {}
    for basis, c in x.items():
        p, _, r, inner = basis
        if inner and inner.function == "ln" and (p, r) == (0, 1) and c.q <= 2:
            base = inner.arguments[0]
            if _bits_of_power(base, c.p) <= MAX_BITS >> 8:
                factor = multiply(factor, power(base, constant(c)))
                continue
        rest[basis] = c
    return multiply(factor, atom("exp", rest)) if rest else factor


def erf(x: Terms) -> Terms:
    return _odd("erf", x)


def tanh(x: Terms) -> Terms:
    return _odd("tanh", x)


def _odd(function: str, x: Terms) -> Terms:
    """f(−x) is written as −f(x), so that GELU(x) − GELU(−x) is seen to be x."""
    found = known_sign(x)
    if found == -1:
        return subtract({}, atom(function, subtract({}, x)))
    return {} if found == 0 else atom(function, x)


def absolute(x: Terms) -> Terms:
    return add(positive_part(x), positive_part(subtract({}, x)))


def least(*numbers: Terms) -> Terms:
    return reduce(lambda x, y: y if sign(subtract(y, x)) < 0 else x, numbers)


def greatest(*numbers: Terms) -> Terms:
    return reduce(lambda x, y: y if sign(subtract(y, x)) > 0 else x, numbers)


def floor(x: Terms) -> Terms:
    if (value := rational_value(x)) is not None:
        return constant(value.floor())
    for ball in balls_around(x):
        if ball.rad() < 0.25:
            nearest = constant(round(ball.mid().fmpq()) if abs(ball.mid()) > 0.25 else 0)
            return nearest if sign(subtract(x, nearest)) >= 0 else subtract(nearest, _ONE)
    raise Undecided(f"the integer part of {short_text(x)} is not known; raise --max-bits")


def remainder(x: Terms, modulus: Terms) -> Terms:
    """It has the sign of the modulus, as in Python."""
    return subtract(x, multiply(modulus, floor(quotient(x, modulus))))


def indicator(signs: Collection[int], x: Terms, y: Terms) -> Terms:
    return constant(int(sign(subtract(x, y)) in signs))


def power(base: Terms, exponent: Terms) -> Terms:
    value = rational_value(exponent)
    if value is not None and value.q <= 2:
        return _integer_power(base if value.q == 1 else sqrt(base), value.p)
    if sign(base) == 0 and sign(exponent) > 0:
        return {}
    if sign(base) <= 0:
        raise InputError(
            f"{short_text(base)} is not positive, so has no power {short_text(exponent)}"
        )
    return exp(multiply(exponent, ln(base)))


def _integer_power(base: Terms, count: fmpz) -> Terms:
    if base in (_ONE, constant(-1)):
        return base if count % 2 else _ONE
    if _bits_of_power(base, count) > MAX_BITS:
        raise InputError(
            f"({short_text(base)})^{short_text(constant(count))} has more than {MAX_BITS:,} bits"
        )
    if count < 0:
        base, count = quotient(_ONE, base), -count
    if base.keys() <= {UNIT}:
        charge(_bits_of_power(base, count))
        return constant(base.get(UNIT, fmpq()) ** int(count))
    result = _ONE
    for digit in bin(int(count))[2:]:
        result = multiply(result, result)
        result = multiply(result, base) if digit == "1" else result
    return result


def _bits_of_power(base: Terms, count: fmpz) -> int:
    """A bound on the bits that all the coefficients of base^count need together."""
    bits = sum(c.height_bits() + r.bit_length() // 2 + q - 1 for (_, q, r, _), c in base.items())
    return abs(int(count)) * max(bits, 1)
