"""A contradiction among polynomial facts, as a non-negative combination of their products.

Equations eliminate atoms. Each atom with a constant bound is then measured from that bound, so
that its monomials are ≥ 0. What is left is linear: which multiples of the facts cancel?
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, combinations_with_replacement
from math import prod
from typing import Any

from flint import fmpq

from exactformer.search.cone import cancelling
from exactformer.symbolic.polynomial import ZERO, Atom, Monomial, Polynomial

MAX_COLUMNS = 2500
ROUNDS = 3
FEW_FACTS = 16
"""With no more facts than this, all products of two are tried, not only of those in focus."""


@dataclass(frozen=True, eq=False)
class Fact:
    """0 < difference, 0 ≤ difference or 0 = difference."""

    name: str
    relation: str
    difference: Polynomial
    focus: bool = False
    """It comes from the negated goal or from a case, so a contradiction is likely to use it."""
    defines: Atom | None = None


@dataclass(frozen=True)
class _Column:
    """sign · cofactor · the product of some facts."""

    facts: tuple[Fact, ...]
    cofactor: Monomial = ()
    sign: int = 1

    @property
    def is_equation(self) -> bool:
        return bool(self.facts) and self.facts[0].relation == "="


def linear_contradiction(facts: Sequence[Fact]) -> dict[str, Any] | None:
    """Treats each monomial as an unknown of its own."""
    system = _System(facts)
    return system.solve(system.seeds(system.facts))


def contradiction(facts: Sequence[Fact], *, thorough: bool) -> dict[str, Any] | None:
    system = _System(facts)
    system.eliminate()
    system.shift()
    return next(filter(None, map(system.solve, system.attempts(thorough))), None)


class _System:
    def __init__(self, facts: Sequence[Fact]) -> None:
        self.original = {fact.name: fact for fact in facts}
        self.facts = list(facts)
        self.solved: list[tuple[Fact, fmpq, Atom, Polynomial, list[Polynomial]]] = []
        """An equation, reduced by the earlier ones with these quotients to c · (atom − root)."""
        self.bounds: dict[Atom, Fact] = {}
        self._values: dict[_Column, Polynomial] = {}

    def reduce(self, p: Polynomial) -> tuple[Polynomial, list[Polynomial]]:
        quotients = []
        for _, _, atom, root, _ in self.solved:
            quotient, p = p.divide(atom, root)
            quotients.append(quotient)
        return p, quotients

    def eliminate(self) -> None:
        for fact in [each for each in self.facts if each.relation == "="]:
            p, quotients = self.reduce(fact.difference)
            for atom in sorted(p.atoms, key=lambda atom: atom != fact.defines):
                if c := p.slope(atom):
                    root = Polynomial.product([atom]) - p.scaled(1 / c)
                    self.solved.append((fact, c, atom, root, quotients))
                    self.facts.remove(fact)
                    break
        self.facts = [replace(x, difference=self.reduce(x.difference)[0]) for x in self.facts]

    def shift(self) -> None:
        """From here on a bounded atom stands for the difference of its tightest bound."""
        best: dict[Atom, tuple[Any, ...]] = {}
        for fact in self.facts:
            p = fact.difference
            if fact.relation != "=" and p.degree == 1 and len(p.atoms) == 1:
                (atom,) = p.atoms
                c = p.terms[atom,]
                tightness = c > 0, -p.terms.get((), fmpq(0)) / abs(c), fact.relation == "<"
                if atom not in best or tightness > best[atom]:
                    best[atom], self.bounds[atom] = tightness, fact
        for atom, bound in self.bounds.items():
            terms = bound.difference.terms
            root = Polynomial({(atom,): fmpq(1), (): -terms.get((), fmpq(0))})
            root = root.scaled(1 / terms[atom,])
            self.facts = [
                replace(x, difference=x.difference.divide(atom, root)[1])
                if atom in x.difference.atoms
                else x
                for x in self.facts
            ]
        # A fact without a negative term adds nothing to the monomials, unless it is strict.
        self.facts = [
            x for x in self.facts if x.relation != "<=" or not self._is_plain(x.difference)
        ]

    def _is_plain(self, p: Polynomial) -> bool:
        return all(c > 0 and self.is_signed(monomial) for monomial, c in p.terms.items())

    def is_signed(self, monomial: Monomial) -> bool:
        return all(atom in self.bounds or monomial.count(atom) % 2 == 0 for atom in monomial)

    def seeds(self, facts: Sequence[Fact]) -> list[_Column]:
        return [_Column((x,), (), s) for x in facts for s in (1, -1) if s > 0 or x.relation == "="]

    def attempts(self, thorough: bool) -> Iterator[list[_Column]]:
        """Ever larger sets of columns."""
        plain = self.seeds(self.facts)
        near = [x for x in self.facts if x.focus]
        atoms = {atom for x in near for atom in x.difference.atoms if not atom.is_variable}
        near += [x for x in self.facts if x.relation == "=" and atoms & {*x.difference.atoms}]
        focus, degree = self.seeds(near), _degree(near)
        yield from self._grown(focus, plain, degree)
        if not thorough:
            return
        yield from self._grown(focus, plain, degree + 1)
        degree = _degree(self.facts)
        few = len(self.facts) <= FEW_FACTS
        inequalities = [x for x in self.facts if x.relation != "=" and (few or x.focus)]
        pairs = [
            _Column((x, y))
            for x, y in combinations_with_replacement(inequalities, 2)
            if x.difference.degree + y.difference.degree <= degree + 1
        ]
        if few:
            scaled = [replace(x, cofactor=(atom,)) for x in plain for atom in self.bounds]
            yield from self._grown([*plain, *pairs, *scaled], [*plain, *pairs], degree + 1)
        else:
            yield from self._grown(plain, [*plain, *pairs], degree)

    def _grown(
        self, start: list[_Column], pool: list[_Column], degree: int
    ) -> Iterator[list[_Column]]:
        """In each round, add the multiples of the pool that could cancel a term already there."""
        by_term = defaultdict(list)
        for column in pool:
            for monomial, c in self.value(column).terms.items():
                by_term[monomial].append((column, c > 0, degree - self.value(column).degree))
        columns = dict.fromkeys([*pool, *start])
        newest = start
        seen: set[tuple[Monomial, bool]] = set()
        for _ in range(ROUNDS):
            terms = {(m, c > 0): None for x in newest for m, c in self.value(x).terms.items()}
            found: dict[_Column, None] = {}
            for monomial, positive in [term for term in terms if term not in seen]:
                if not positive and self.is_signed(monomial):
                    continue  # The monomial itself cancels it.
                for divisor, cofactor in _factorisations(monomial):
                    for column, its_sign, room in by_term.get(divisor, ()):
                        allowed = column.is_equation or self.is_signed(cofactor)
                        if its_sign != positive and len(cofactor) <= room and allowed:
                            found[_Column(column.facts, cofactor, column.sign)] = None
            seen.update(terms)
            newest, before = list(found), len(columns)
            columns |= found
            if len(columns) > MAX_COLUMNS:
                return
            if len(columns) > before or len(seen) == len(terms):
                yield list(columns)

    def value(self, column: _Column) -> Polynomial:
        if column not in self._values:
            start = Polynomial.product(column.cofactor, column.sign)
            self._values[column] = prod((fact.difference for fact in column.facts), start=start)
        return self._values[column]

    def solve(self, columns: list[_Column]) -> dict[str, Any] | None:
        monomials = {m: None for column in columns for m in self.value(column).terms} | {(): None}
        columns = [*columns, *(_Column((), m) for m in monomials if self.is_signed(m))]
        weights = cancelling(list(map(self.value, columns)), list(map(self._is_strict, columns)))
        return self._step({columns[j]: c for j, c in weights.items()}) if weights else None

    def _is_strict(self, column: _Column) -> bool:
        factors = [*column.facts, *map(self.bounds.get, column.cofactor)]
        return all(fact and fact.relation == "<" for fact in factors)

    def _step(self, weights: dict[_Column, fmpq]) -> dict[str, Any]:
        """The combination in terms of the facts as they were given."""
        products, total = [], ZERO
        multipliers: dict[str, Polynomial] = defaultdict(lambda: ZERO)
        for column, weight in weights.items():
            bounds = [self.bounds[atom] for atom in column.cofactor if atom in self.bounds]
            free = [atom for atom in column.cofactor if atom not in self.bounds]
            factors = [self.original[fact.name] for fact in [*column.facts, *bounds]]
            scale = Polynomial.product(free, weight * column.sign)
            total += prod((fact.difference for fact in factors), start=scale)
            if column.is_equation:
                multipliers[factors[0].name] += prod(
                    (x.difference for x in factors[1:]), start=scale
                )
            else:
                root = Polynomial.product(free[::2]).term()
                products.append([str(weight), root, [fact.name for fact in factors]])
        # The total vanishes modulo the solved equations. Unwind them, last first.
        owed = self.reduce(ZERO - total)[1]
        for fact, c, _, _, quotients in reversed(self.solved):
            multipliers[fact.name] = multiplier = owed.pop().scaled(1 / c)
            owed = [x - multiplier * q for x, q in zip(owed, quotients, strict=True)]
        multiples = [[p.term(), name] for name, p in multipliers.items() if p.terms]
        return {"rule": "combination", "products": products, "multiples": multiples}


def _degree(facts: Sequence[Fact]) -> int:
    return max((fact.difference.degree for fact in facts), default=0)


def _factorisations(monomial: Monomial) -> Iterator[tuple[Monomial, Monomial]]:
    """Each way to write it as a divisor times a cofactor. Only 1 has the divisor 1."""
    for size in range(min(1, len(monomial)), len(monomial) + 1):
        for divisor in dict.fromkeys(combinations(monomial, size)):
            cofactor = list(monomial)
            for atom in divisor:
                cofactor.remove(atom)
            yield divisor, tuple(cofactor)


def squares_to_try(facts: Sequence[Fact]) -> Iterator[Polynomial]:
    """The roots of squares that might contradict a fact in focus."""
    system = _System(facts)
    system.eliminate()
    for fact in [*facts, *system.facts]:
        yield from _completed_squares(fact.difference.scaled(-1)) if fact.focus else ()


def _completed_squares(p: Polynomial) -> Iterator[Polynomial]:
    """Linear polynomials whose squares make up a quadratic, if it is never negative."""
    for atom in p.atoms if p.degree == 2 else ():
        if (c := p.terms.get((atom, atom), 0)) > 0:
            x = Polynomial.product([atom])
            linear = p.divide(atom, ZERO)[0].divide(atom, ZERO)[1]
            root = x + linear.scaled(1 / fmpq(2 * c))
            p -= (root * root).scaled(c)
            if linear.terms:
                yield root
