"""Polynomials over atoms: the scalars of a symbolic run, and of the search for a proof.

The checker multiplies out with code of its own, so that one slip cannot deceive both.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from itertools import groupby
from math import prod
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mpoly_ctx

from exactformer.certificates.language import Term, is_integer
from exactformer.errors import Undecided

MAX_EXPONENT = 1 << 10
MAX_PRODUCTS = 1 << 18


class Atom(str):
    """A term that is no sum, product or number. As text it is quick to sort and to hash."""

    term: tuple[Any, ...]

    @property
    def is_variable(self) -> bool:
        return self.term[0] in ("real", "int") and len(self.term) == 2

    @cached_property
    def is_integer(self) -> bool:
        return is_integer(self.term)

    @cached_property
    def arguments(self) -> list[Polynomial]:
        """Those of a function, or the indices of an entry."""
        return list(map(polynomial, self.term[2 if self.term[0] in ("real", "int") else 1 :]))

    @cached_property
    def head(self) -> tuple[Any, ...]:
        """The function or the sequence of which it is a value."""
        return *self.term[: len(self.term) - len(self.arguments)], len(self.arguments)

    @cached_property
    def within(self) -> list[Atom]:
        """Itself, and the atoms in its arguments. Those of a sum have its bound variable."""
        arguments = [] if self.term[0] == "sum" else self.arguments
        return [self, *(x for p in arguments for atom in p.atoms for x in atom.within)]


Monomial: TypeAlias = tuple[Atom, ...]


class Polynomial:
    def __init__(self, terms: Mapping[Monomial, fmpq]) -> None:
        self.terms = {monomial: c for monomial, c in terms.items() if c}

    @staticmethod
    def product(monomial: Iterable[Atom] = (), coefficient: fmpq | int = 1) -> Polynomial:
        return Polynomial({tuple(sorted(monomial)): fmpq(coefficient)})

    def __add__(self, other: Polynomial) -> Polynomial:
        total = dict(self.terms)
        for monomial, c in other.terms.items():
            total[monomial] = total[monomial] + c if monomial in total else c
        return Polynomial(total)

    def __sub__(self, other: Polynomial) -> Polynomial:
        return self + other.scaled(-1)

    def __mul__(self, other: Polynomial) -> Polynomial:
        if len(self.terms) * len(other.terms) > MAX_PRODUCTS:
            raise Undecided("a polynomial has too many terms to multiply out")
        total: dict[Monomial, fmpq] = {}
        for these, a in self.terms.items():
            for those, b in other.terms.items():
                monomial = tuple(sorted(these + those))
                total[monomial] = total[monomial] + a * b if monomial in total else a * b
        return Polynomial(total)

    def scaled(self, factor: fmpq | int) -> Polynomial:
        return Polynomial({monomial: c * factor for monomial, c in self.terms.items()})

    @property
    def constant(self) -> fmpq | None:
        """Its value, if it has no atoms."""
        return self.terms.get((), fmpq(0)) if self.terms.keys() <= {()} else None

    @cached_property
    def atoms(self) -> list[Atom]:
        return sorted({atom for monomial in self.terms for atom in monomial})

    @cached_property
    def degree(self) -> int:
        return max(map(len, self.terms), default=0)

    @cached_property
    def has_integer_atoms(self) -> bool:
        return all(atom.is_integer for atom in self.atoms)

    @cached_property
    def is_about_indices(self) -> bool:
        """Whether it is linear in integer variables."""
        return self.degree <= 1 and all(x.is_variable and x.term[0] == "int" for x in self.atoms)

    def slope(self, atom: Atom) -> fmpq | None:
        """c, if the polynomial is c · atom + terms without the atom."""
        alone = all(monomial == (atom,) or atom not in monomial for monomial in self.terms)
        return self.terms.get((atom,)) if alone else None

    def divide(self, atom: Atom, root: Polynomial) -> tuple[Polynomial, Polynomial]:
        """Quotient and remainder by atom − root. The remainder has `root` in place of the atom."""
        if atom not in self.atoms:
            return ZERO, self
        by_power: dict[int, dict[Monomial, fmpq]] = {}
        for monomial, c in self.terms.items():
            rest = tuple(each for each in monomial if each != atom)
            by_power.setdefault(len(monomial) - len(rest), {})[rest] = c
        quotient = remainder = ZERO
        for power in range(max(by_power), -1, -1):  # Horner's scheme.
            quotient = quotient * Polynomial.product([atom]) + remainder
            remainder = remainder * root + Polynomial(by_power.get(power, {}))
        return quotient, remainder

    def factors(self) -> tuple[fmpq, list[Polynomial]]:
        """A number and irreducible polynomials, each with first coefficient 1, that make it up."""
        atoms = self.atoms
        found = [self]
        if self.degree > 1:
            ring = fmpq_mpoly_ctx.get(("x", len(atoms)))
            powers = {tuple(map(m.count, atoms)): c for m, c in self.terms.items()}
            factored = ring.from_dict(powers).factor()[1]
            found = [_read(x.to_dict(), atoms) for x, count in factored for _ in range(count)]
        # The leading coefficient of a product is the product of the leading coefficients.
        return self._leading, [each.scaled(1 / each._leading) for each in found]

    @property
    def _leading(self) -> fmpq:
        return self.terms[min(self.terms, key=lambda monomial: (-len(monomial), monomial))]

    @cached_property
    def text(self) -> str:
        return str(self.term())

    def term(self) -> Term:
        """The same polynomial always gives the same term."""
        return self._term

    @cached_property
    def _term(self) -> Term:
        parts = [_product_term(m, self.terms[m]) for m in sorted(self.terms)]
        return "0" if not parts else parts[0] if len(parts) == 1 else ("+", *parts)


ZERO, ONE = Polynomial({}), Polynomial.product()


def _read(powers: Mapping[Any, fmpq], atoms: list[Atom]) -> Polynomial:
    def monomial(counts: Any) -> Monomial:
        return tuple(x for x, count in zip(atoms, counts, strict=True) for _ in range(count))

    return Polynomial({monomial(counts): c for counts, c in powers.items()})


def _product_term(monomial: Monomial, coefficient: fmpq) -> Term:
    counts = [(atom.term, len(list(same))) for atom, same in groupby(monomial)]
    factors: list[Term] = [x if count == 1 else ("^", x, str(count)) for x, count in counts]
    if coefficient != 1 or not factors:
        factors.insert(0, str(coefficient))
    return factors[0] if len(factors) == 1 else ("*", *factors)


@lru_cache(maxsize=1 << 14)
def polynomial(term: Term) -> Polynomial:
    match term:
        case str():
            return Polynomial({(): fmpq(term)})
        case ("+", *parts):
            return sum(map(polynomial, parts), ZERO)
        case ("*", *parts):
            return prod(map(polynomial, parts), start=ONE)
        case ("^", base, exponent):
            count = polynomial(exponent).constant
            if count is not None and 0 <= count <= MAX_EXPONENT:
                return prod([polynomial(base)] * int(count), start=ONE)
        case ("inverse", argument) if value := polynomial(argument).constant:
            return Polynomial({(): 1 / value})
    size = 2 if term[0] in ("real", "int") else 1
    canonical = (*term[:size], *(polynomial(argument).term() for argument in term[size:]))
    atom = Atom(canonical)
    atom.term = canonical
    return Polynomial.product([atom])
