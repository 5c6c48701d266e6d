"""What the linear search needs to be told of irrational constants, and of products."""

from collections.abc import Callable, Iterator
from itertools import combinations, combinations_with_replacement, product
from math import comb
from typing import Any

from flint import arb, fmpq

from exactformer.certificates import curves
from exactformer.certificates.language import Formula, Rejected, Term, minus, names, nodes
from exactformer.errors import Undecided
from exactformer.reals.machine import working_precision
from exactformer.search.knowledge import RELATIONS, Derivation, Knowledge, Node
from exactformer.search.steps import SUPPOSED, Step, lemma, restated
from exactformer.symbolic.polynomial import Monomial, Polynomial, polynomial

MAX_PRODUCTS = 600
MAX_MONOMIALS = 100
BITS = 80
LARGEST = arb(2) ** 4096
"""A constant beyond this, or below its inverse, is known only to lie there."""


class Products:
    """The linear search takes each monomial for an unknown. Where its solution breaks the product
    of two facts, this adds that product. Those that bring in no further unknown come first."""

    def __init__(self, formula: Formula, spend: Callable[[int], None]) -> None:
        """`spend` is told by how many entries the simplex's tableau may grow."""
        sides = (side for node in nodes(formula) if node[0] in RELATIONS for side in node[1:])
        self._monomials = {
            divisor
            for monomial in {m for side in sides for m in polynomial(side).terms}
            for size in range(len(monomial) + 1)
            for divisor in combinations(monomial, size)
        }
        self._degree = max(map(len, self._monomials), default=0)
        self._products: dict[tuple[Node, Node | Monomial], Polynomial | None] = {}
        self._is_widened, self._left, self._spend = False, MAX_PRODUCTS, spend

    def constants(self) -> Iterator[tuple[Step, Formula]]:
        """Steps that put each irrational constant between two rationals, and what they show."""
        for monomial in sorted(self._monomials):
            if monomial and not any(names(atom.term) for atom in monomial):
                yield from _enclosed(("*", *(atom.term for atom in monomial)))

    def __call__(self, knowledge: Knowledge) -> list[Derivation]:
        if self._degree < 2:
            return []
        facts = [x for x in knowledge.of_kind(*RELATIONS) if 0 < x.difference.degree < self._degree]
        found = {}
        for node, proof, premises in self._broken(knowledge, facts):
            if node not in knowledge.known:
                step = lemma(node.formula, [restated(SUPPOSED, "contrary"), proof])
                found[node] = Derivation(node, step, premises)
        self._spend(len(found) * len(self._monomials))
        self._left -= len(found)
        if self._left < 0:
            raise Undecided("the proof search cannot settle the products of the counts")
        return list(found.values()) if found or not self._widen() else self(knowledge)

    def _widen(self) -> bool:
        """Allow all products of the variables that are multiplied at all. It is done once."""
        if self._is_widened:
            return False
        self._is_widened = True
        variables = {m for m in self._monomials if all(atom.is_variable for atom in m)}
        constants = [m for m in self._monomials if not any(atom.is_variable for atom in m)]
        atoms = sorted({atom for m in variables if len(m) > 1 for atom in m})
        degree = max(map(len, variables))
        if not atoms or comb(len(atoms) + degree, degree) * len(constants) > MAX_MONOMIALS:
            return False
        for size, constant in product(range(1, degree + 1), constants):
            further = combinations_with_replacement(atoms, size)
            self._monomials.update(tuple(sorted(m + constant)) for m in further)
        self._degree = max(map(len, self._monomials))
        self._products.clear()
        return True

    def _broken(
        self, knowledge: Knowledge, facts: list[Node]
    ) -> Iterator[tuple[Node, Step, tuple[Node, ...]]]:
        contrary = ["1", "1", ["contrary"]]
        for x, y in combinations_with_replacement([x for x in facts if x.kind != "="], 2):
            if (p := self._product(x, y)) is not None:
                sign, value = "<" if x.kind == y.kind == "<" else "<=", knowledge.value(p)
                if value < 0 or (value == 0 and sign == "<"):
                    proof = _combination([contrary, ["1", "1", [x.name, y.name]]], [])
                    yield knowledge.node((sign, "0", p.term())), proof, (x, y)
        atoms = sorted(monomial for monomial in self._monomials if len(monomial) == 1)
        for x in (x for x in facts if x.kind == "="):
            for atom in atoms:
                if (p := self._product(x, atom)) is not None and (value := knowledge.value(p)):
                    factor = Polynomial.product(atom, 1 if value < 0 else -1)
                    proof = _combination([contrary], [[factor.term(), x.name]])
                    yield knowledge.node(("<=", "0", (x.difference * factor).term())), proof, (x,)

    def _product(self, x: Node, y: Node | Monomial) -> Polynomial | None:
        if (x, y) not in self._products:
            other = y.difference if isinstance(y, Node) else Polynomial.product(y)
            pairs = (tuple(sorted(a + b)) for a in x.difference.terms for b in other.terms)
            self._products[x, y] = (
                x.difference * other if self._monomials.issuperset(pairs) else None
            )
        return self._products[x, y]


def _combination(products: list[Any], multiples: list[Any]) -> Step:
    return {"name": "_", "rule": "combination", "products": products, "multiples": multiples}


def _enclosed(number: Term) -> Iterator[tuple[Step, Formula]]:
    try:
        with working_precision(curves.BITS):
            ball = curves.enclose(number, arb(0))
    except Rejected:  # It is no smooth function of rationals, so it stays an unknown.
        return
    if 1 / LARGEST < abs(ball) < LARGEST:
        with working_precision(BITS):
            middle = (+ball).mid().fmpq()
        slack = abs(middle) / 2 ** (BITS - 4)
        ends = [middle - slack, middle + slack]
    else:
        ends = [fmpq(0), (1 / LARGEST).fmpq(), LARGEST.fmpq()]
    for end in map(str, ends):
        for curve in (minus(number, end), minus(end, number)):
            if curves.is_positive(curve, fmpq(0), fmpq(0), 0):
                step = {"curve": curve, "at": "0", "cuts": ["0", "0"], "orders": [0]}
                formula = curves.positive_between(curve, [fmpq(0)] * 2, [0], "0")
                yield {"rule": "bisection", **step}, formula
