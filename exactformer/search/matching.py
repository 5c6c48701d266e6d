"""The instances of a quantified fact that speak of an atom."""

from collections.abc import Iterator, Mapping

from exactformer.certificates.language import Formula, Term, is_integer, minus, names, nodes
from exactformer.search.argument import replaced
from exactformer.symbolic.polynomial import ZERO, Atom, Polynomial, polynomial


class Matcher:
    """A fact is taken up by what it defines, and by the newest sequence in it."""

    def __init__(self, universal: Formula, ranks: Mapping[str, int]) -> None:
        _, self._variable, _, _, body = universal
        self._inner = {node[1][1] for node in nodes(body) if node[0] in ("all", "some")}
        found = list(_patterns(body, self._variable))

        def rank(atom: Atom) -> int:
            return ranks.get(atom.term[1], 0) if atom.term[0] in ("real", "int") else -1

        newest = max((rank(atom) for atom, _ in found), default=0)
        self.patterns = list(
            {x: None for x, is_defined in found if is_defined or rank(x) == newest}
        )
        is_long = body[0] == "=" and polynomial(body[2]).degree > 1 and any(x for _, x in found)
        self.delay = int(is_long)
        """A definition with products is taken up later, as lemmas may make it needless."""
        self.heads = {x.head for x in self.patterns}
        self._found: dict[Atom, list[tuple[Term, list[Polynomial]]]] = {}

    def __call__(self, atom: Atom) -> list[tuple[Term, list[Polynomial]]]:
        """Values of the variable, each with the differences that must be 0 in other indices."""
        if atom not in self._found:
            self._found[atom] = list(self._instances(atom))
        return self._found[atom]

    def _instances(self, atom: Atom) -> Iterator[tuple[Term, list[Polynomial]]]:
        (bound,) = polynomial(self._variable).atoms
        for pattern in (x for x in self.patterns if x.head == atom.head):
            for mine, its in zip(pattern.arguments, atom.arguments, strict=True):
                if (at := _solved(mine, bound, its)) is not None:
                    there = replaced(
                        tuple(x.term() for x in pattern.arguments), ((bound.term, at),)
                    )
                    pairs = zip(there, atom.arguments, strict=True)
                    yield at, [polynomial(x) - y for x, y in pairs if not self._inner & names(x)]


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
