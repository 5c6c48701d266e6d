"""Products, rewritten by the equations that are known. Linear reasoning cannot do that itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from math import prod

from flint import fmpq

from exactformer.search.knowledge import Derivation, Knowledge, Node
from exactformer.search.steps import SUPPOSED, Step, lemma
from exactformer.symbolic.polynomial import ZERO, Atom, Monomial, Polynomial, polynomial


class Rewriting:
    def __init__(self, equations: Iterable[Node]) -> None:
        self._roots: dict[Atom, Polynomial] = {}
        self._normals: dict[Atom, Polynomial] = {}
        """The roots, with the later equations put in."""
        self._reasons: dict[Atom, tuple[Node, fmpq, int]] = {}
        for node in equations:
            p = self._normal(node.difference)
            left = polynomial(node.formula[1]).atoms
            for atom in sorted(p.atoms, key=lambda atom: (atom not in left, atom.is_variable)):
                if c := p.slope(atom):
                    self._roots[atom] = root = Polynomial.product([atom]) - p.scaled(1 / c)
                    self._reasons[atom] = node, c, len(self._reasons)
                    for x, y in self._normals.items():
                        if atom in y.atoms:
                            self._normals[x] = y.divide(atom, root)[1]
                    self._normals[atom] = root
                    break

    def _normal(self, p: Polynomial) -> Polynomial:
        kept, total = {}, ZERO
        for monomial, c in p.terms.items():
            if self._normals.keys().isdisjoint(monomial):
                kept[monomial] = c
            else:
                start = Polynomial.product((x for x in monomial if x not in self._normals), c)
                total += prod(filter(None, map(self._normals.get, monomial)), start=start)
        return total + Polynomial(kept)

    def _quotients(self, p: Polynomial, count: int) -> Iterator[tuple[Atom, Polynomial]]:
        """By the first `count` equations. A root has none of the atoms before it."""
        for atom in islice(self._roots, count):
            quotient, p = p.divide(atom, self._roots[atom])
            if quotient.terms:
                yield atom, quotient

    def lemmas(self, knowledge: Knowledge, products: Iterable[Monomial]) -> Iterator[Derivation]:
        """That a product equals its normal form, where the solution has them differ."""
        for monomial in products:
            if self._normals.keys().isdisjoint(monomial):
                continue
            p = Polynomial.product(monomial)
            if knowledge.value(p) != knowledge.value(normal := self._normal(p)):
                formula, multiples = ("=", p.term(), normal.term()), self._multiples(p)
                proofs = [_cancelling(multiples, sign) for sign in (1, -1)]
                proof = [{"name": "apart", "rule": "cases", "from": SUPPOSED, "proofs": proofs}]
                yield Derivation(knowledge.node(formula), lemma(formula, proof), tuple(multiples))

    def _multiples(self, p: Polynomial) -> dict[Node, Polynomial]:
        """Of the equations as given. Each was reduced by earlier ones, so go backwards."""
        owed: dict[Atom, Polynomial] = defaultdict(lambda: ZERO)
        multiples = {}
        for atom, quotient in self._quotients(p, len(self._roots)):
            owed[atom] += quotient
        for atom, (node, c, count) in reversed(self._reasons.items()):
            if owed.get(atom, ZERO).terms:
                multiples[node] = factor = owed[atom].scaled(1 / c)
                for other, quotient in self._quotients(node.difference, count):
                    owed[other] -= factor * quotient
        return multiples


def _cancelling(multiples: dict[Node, Polynomial], sign: int) -> list[Step]:
    terms = [[p.scaled(sign).term(), node.name] for node, p in multiples.items()]
    products = [["1", "1", ["apart"]]]
    return [{"name": "_", "rule": "combination", "products": products, "multiples": terms}]
