"""Sums of terms as rational functions of exponentials, in which more identities can be seen.

exp(Σ c·b) is the monomial Π t_b^(c·D), where t_b = exp(b/D) and D clears the denominators of the c.
Any other irrational factor is a further indeterminate. If the numerator is then the zero
polynomial, the sum is 0, whatever relations hold between the indeterminates.
"""

from collections.abc import Hashable, Iterator
from functools import reduce
from math import lcm
from typing import Any

from flint import fmpq_mpoly_ctx

from exactformer.reals.terms import UNIT, Atom, Terms

MAX_ATOMS = 400
MAX_MONOMIALS = 1 << 11
_RATIONAL_OPERATIONS = ("sum", "product", "inverse")
_EXPONENTIALS = ("exp", "tanh")
Quotient = tuple[Any, Any]


class _TooLarge(Exception):
    pass


def is_zero(x: Terms) -> bool | None:
    """False if x is surely not 0, since e is transcendental. None if there is no telling."""
    try:
        field = _Field(x)
        numerator, _ = field.of(x)
    except _TooLarge:
        return None
    return True if numerator.is_zero() else False if field.names == [("exp", UNIT)] else None


class _Field:
    def __init__(self, x: Terms) -> None:
        self._atoms: dict[Atom, None] = {}
        self.names = list(dict.fromkeys(self._indeterminates(x)))
        powers = (x.arguments[0] for x in self._atoms if x.function in _EXPONENTIALS)
        self._denominator = lcm(*(int(c.q) for power in powers for c in power.values()))
        ring = fmpq_mpoly_ctx.get(("t", max(1, len(self.names))))
        self._one, self._generators = (
            ring.constant(1),
            dict(zip(self.names, ring.gens(), strict=False)),
        )
        self._known: dict[Atom, Quotient] = {}

    def _indeterminates(self, x: Terms) -> Iterator[Hashable]:
        for p, q, r, atom in x:
            if (p, q, r, None) != UNIT:
                yield p, q, r
            if atom is None or atom in self._atoms:
                continue
            self._atoms[atom] = None
            if len(self._atoms) > MAX_ATOMS:
                raise _TooLarge
            if atom.function in _EXPONENTIALS:
                yield from (("exp", basis) for basis in atom.arguments[0])
            elif atom.function in _RATIONAL_OPERATIONS:
                for argument in atom.arguments:
                    yield from self._indeterminates(argument)
            else:
                yield atom

    def of(self, x: Terms) -> Quotient:
        terms = []
        for (p, q, r, atom), c in x.items():
            top, bottom = self._of_atom(atom) if atom else (self._one, self._one)
            terms.append((c * self._generators.get((p, q, r), self._one) * top, bottom))
        return reduce(_sum, terms, (0 * self._one, self._one))

    def _of_atom(self, atom: Atom) -> Quotient:
        if atom not in self._known:
            self._known[atom] = self._converted(atom)
        return self._known[atom]

    def _converted(self, atom: Atom) -> Quotient:
        if atom.function in _EXPONENTIALS:
            sides = [self._one, self._one]
            for basis, c in atom.arguments[0].items():
                sides[c < 0] *= self._generators["exp", basis] ** abs((c * self._denominator).p)
            top, bottom = sides
            return (
                (top, bottom)
                if atom.function == "exp"
                else (top**2 - bottom**2, top**2 + bottom**2)
            )
        if atom.function not in _RATIONAL_OPERATIONS:
            return self._generators[atom], self._one
        (a, b), (c, d) = self.of(atom.arguments[0]), self.of(atom.arguments[-1])
        if atom.function == "product":
            return _product(a, c), _product(b, d)
        return (a, b) if atom.function == "sum" else (b, a)


def _sum(x: Quotient, y: Quotient) -> Quotient:
    (a, b), (c, d) = x, y  # Nothing is cancelled: a gcd is far too slow at these degrees.
    return (a + c, b) if b == d else (_product(a, d) + _product(c, b), _product(b, d))


def _product(x: Any, y: Any) -> Any:
    if max(len(x), len(y)) > MAX_MONOMIALS or len(x) * len(y) > 64 * MAX_MONOMIALS:
        raise _TooLarge
    return x * y
