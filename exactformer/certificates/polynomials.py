"""A term multiplied out. Terms with the same expansion are equal, whatever their variables are."""

from functools import lru_cache, reduce
from typing import TypeAlias

from flint import fmpq

from exactformer.certificates.language import Rejected, Term

Polynomial: TypeAlias = dict[tuple[str, ...], fmpq]
"""The non-zero coefficient of each sorted product of atoms. An atom is any other kind of term."""

MAX_EXPONENT = 1 << 10
MAX_PRODUCTS = 1 << 20
MAX_BITS = 1 << 16


@lru_cache(maxsize=1 << 14)
def expand(term: Term) -> Polynomial:
    match term:
        case str():
            return {(): fmpq(term)} if fmpq(term) else {}
        case ("+", *parts):
            return reduce(_add, map(expand, parts), {})
        case ("*", *parts):
            return reduce(_multiply, map(expand, parts), {(): fmpq(1)})
        case ("^", base, exponent):
            count = constant(exponent)
            if count is not None and 0 <= count <= MAX_EXPONENT:
                return expand(("*", *[base] * int(count)))
        case ("inverse", argument) if value := constant(argument):
            return {(): 1 / value}
    # Arguments are expanded too, so that x[k + 1 − 1] and x[k] are one atom.
    size = 2 if term[0] in ("real", "int") else 1
    return {(f"{' '.join(term[:size])}({','.join(map(_spelled, term[size:]))})",): fmpq(1)}


def _spelled(term: Term) -> str:
    return "+".join("*".join([str(c), *atoms]) for atoms, c in sorted(expand(term).items())) or "0"


def constant(term: Term) -> fmpq | None:
    """The term's value, if it expands to a rational."""
    polynomial = expand(term)
    return polynomial.get((), fmpq(0)) if polynomial.keys() <= {()} else None


def _add(left: Polynomial, right: Polynomial) -> Polynomial:
    total = left | {atoms: left.get(atoms, 0) + c for atoms, c in right.items()}
    return {atoms: c for atoms, c in total.items() if c}


def _multiply(left: Polynomial, right: Polynomial) -> Polynomial:
    product: Polynomial = {}
    if len(left) * len(right) > MAX_PRODUCTS:
        raise Rejected("a product has too many terms to multiply out")
    for these, a in left.items():
        for those, b in right.items():
            if len(these + those) > MAX_EXPONENT or (a * b).height_bits() > MAX_BITS:
                raise Rejected("a product is too large to multiply out")
            atoms = tuple(sorted(these + those))
            product[atoms] = product.get(atoms, 0) + a * b
    return {atoms: c for atoms, c in product.items() if c}
