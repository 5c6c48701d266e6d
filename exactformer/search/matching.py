"""The instances of a quantified fact that speak of an atom."""

from collections.abc import Iterator, Mapping
from typing import TypeAlias

from exactformer.certificates.language import Formula, Term, is_integer, minus, names, nodes
from exactformer.certificates.text import conjuncts
from exactformer.search.argument import replaced
from exactformer.symbolic.polynomial import ZERO, Atom, Polynomial, polynomial

Match: TypeAlias = tuple[Term, list[Polynomial], int]
"""A value of the variable, the differences that must be 0 in other indices, and the delay."""


class Matcher:
    """A fact is taken up by what it defines, and by the newest sequence in each part."""

    def __init__(self, universal: Formula, ranks: Mapping[str, int]) -> None:
        _, self._variable, _, _, body = universal
        self._inner = {node[1][1] for node in nodes(body) if node[0] in ("all", "some")}

        def rank(atom: Atom) -> int:
            return ranks.get(atom.term[1], 0) if atom.term[0] in ("real", "int") else -1

        self.delays: dict[Atom, int] = {}
        """Its patterns, each with how much later than usual it is taken up."""
        for part in conjuncts(body):
            found = list(_patterns(part, self._variable))
            newest = max((rank(atom) for atom, _ in found), default=0)
            # Lemmas may make a definition with products needless.
            is_long = body[0] == "=" and polynomial(body[2]).degree > 1
            for atom, is_defined in found:
                if is_defined or rank(atom) == newest:
                    self.delays.setdefault(atom, int(is_defined and is_long))
            if newest > 0 and part[0] == "=":  # From an input to the row that holds it.
                inputs = (x for x in _direct(part[2], self._variable) if rank(x) == 0)
                self.delays = dict.fromkeys(inputs, 2) | self.delays
        self.heads = {x.head for x in self.delays}
        self._found: dict[Atom, list[Match]] = {}

    def __call__(self, atom: Atom) -> list[Match]:
        if atom not in self._found:
            self._found[atom] = list(self._instances(atom))
        return self._found[atom]

    def _instances(self, atom: Atom) -> Iterator[Match]:
        (bound,) = polynomial(self._variable).atoms
        for pattern in (x for x in self.delays if x.head == atom.head):
            for mine, its in zip(pattern.arguments, atom.arguments, strict=True):
                if (at := _solved(mine, bound, its)) is not None:
                    there = replaced(
                        tuple(x.term() for x in pattern.arguments), ((bound.term, at),)
                    )
                    pairs = zip(there, atom.arguments, strict=True)
                    gaps = [polynomial(x) - y for x, y in pairs if not self._inner & names(x)]
                    yield at, gaps, self.delays[pattern]


def _solved(p: Polynomial, x: Atom, target: Polynomial) -> Term | None:
    """The integer term for x at which p is the target, if x is in just one of its monomials."""
    slope, rest = p.divide(x, ZERO)
    if len(slope.terms) != 1 or x in slope.atoms:
        return None
    ((monomial, c),) = slope.terms.items()
    quotient = (target - rest).scaled(1 / c)
    for factor in monomial:
        quotient, remainder = quotient.divide(factor, ZERO)
        if remainder.terms:
            return None
    return quotient.term() if is_integer(quotient.term()) else None


def _patterns(formula: Formula, variable: Term) -> Iterator[tuple[Atom, bool]]:
    """The atoms with the variable in an argument, and whether an equation defines each."""
    match formula:
        case ("and" | "or" | "if", *parts):
            for part in parts:
                yield from _patterns(part, variable)
        case ("all" | "some", *_, body):
            yield from _patterns(body, variable)
        case ("=", ("real" | "int", _, _, *_) as left, _) if _direct(left, variable):
            yield _direct(left, variable)[0], True
        case (_, left, right):
            yield from ((atom, False) for atom in _direct(minus(left, right), variable))


def _direct(term: Term, variable: Term) -> list[Atom]:
    atoms = [x for atom in polynomial(term).atoms for x in atom.within if x.term[0] != "sum"]
    return [x for x in atoms if any(variable == y.term for p in x.arguments for y in p.atoms)]
