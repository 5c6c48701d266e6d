"""What is known on one branch of a proof, how it came to be known, and values that satisfy it.

A formula has one name throughout, so a refutation can be used again wherever its facts are known.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from exactformer.certificates.language import (
    Formula,
    alternatives,
    is_integer,
    minus,
    negate,
    substitute,
)
from exactformer.certificates.text import conjuncts
from exactformer.search.integers import primitive, rounding
from exactformer.search.simplex import LOWER, UPPER, Bound, Conflict, Form, Simplex
from exactformer.search.steps import Step, named
from exactformer.symbolic.polynomial import ZERO, Atom, Polynomial, polynomial

RELATIONS = ("<", "<=", "=")
_ZERO = fmpq(0)


@dataclass(eq=False)
class Node:
    name: str
    formula: Formula
    parts: Sequence[Node] = ()
    """Those of a conjunction, or the cases of a choice."""
    guards: Sequence[Node] = ()
    """The cases in which an implication fails to apply, by an inequality between integers."""
    refutations: list[Refutation] = field(default_factory=list)
    """Those found so far that need it."""
    difference: Polynomial = ZERO
    """A relation's right side less its left. That is scale · (form − limit)."""
    scale: fmpq = fmpq(1)  # noqa: RUF009
    form: Form | None = None
    bounds: Sequence[Bound] = ()

    @cached_property
    def kind(self) -> str:
        return "or" if self.formula[0] == "if" else str(self.formula[0])

    @cached_property
    def atoms(self) -> list[Atom]:
        """Those of a relation, at any depth."""
        return list({x: None for outer in self.difference.atoms for x in outer.within})


class Refutation(NamedTuple):
    steps: list[Step]
    needs: frozenset[Node]
    reusable: bool = True
    """One that names a new variable is not, as the name may be taken."""


class Derivation(NamedTuple):
    node: Node
    step: Step | None
    """None for a case that is supposed."""
    premises: tuple[Node, ...] = ()


class Knowledge:
    def __init__(self) -> None:
        self.simplex = Simplex()
        self.trail: list[Derivation] = []
        self.known: set[Node] = set()
        self.refutation: Refutation | None = None
        self.named: dict[str, Node] = {}
        self._nodes: dict[Formula, Node] = {}

    def node(self, formula: Formula) -> Node:
        if (node := self._nodes.get(formula)) is None:
            node = self._nodes[formula] = Node(f"_{len(self._nodes)}", formula)
            self.named[node.name] = node
            if node.kind in RELATIONS:
                self._measure(node)
            elif node.kind in ("and", "or"):
                parts = formula[1:] if node.kind == "and" else alternatives(formula)
                node.parts = list(map(self.node, parts))
            if formula[0] == "if":
                bounds = [
                    self.node(negate(x)) for x in conjuncts(formula[1]) if x[0] in ("<", "<=")
                ]
                node.guards = [x for x in bounds if x.difference.has_integer_atoms]
        return node

    def _measure(self, node: Node) -> None:
        node.difference = polynomial(minus(node.formula[2], node.formula[1]))
        if node.difference.constant is None:
            node.scale, form, limit = primitive(node.difference)
            node.form = self.simplex.form(form.terms)
            sides = (LOWER, UPPER) if node.kind == "=" else [LOWER if node.scale > 0 else UPPER]
            node.bounds = [Bound(side, limit, node.kind == "<", node) for side in sides]

    def of_kind(self, *kinds: str) -> list[Node]:
        return [each.node for each in self.trail if each.node.kind in kinds]

    def learn(self, node: Node, step: Step | None, *premises: Node) -> None:
        """Take a fact apart, as far as that goes without cases."""
        if node in self.known or self.refutation:
            return
        self.known.add(node)
        self.trail.append(Derivation(node, step, premises))
        self.refutation = next((x for x in node.refutations if x.needs <= self.known), None)
        if node.kind == "and":
            for index, part in enumerate(node.parts):
                self.learn(part, {"rule": "part", "from": node.name, "index": index}, node)
        elif node.kind == "some":
            self._take_first(node)
        elif node.kind in RELATIONS and not self.refutation:
            self._require(node)

    def _take_first(self, node: Node) -> None:
        _, variable, first, last, body = node.formula
        k = ("int", f"witness{len(self._nodes)}_")  # Always new: lemmas outlive branches.
        none_before = ("all", variable, first, minus(k, "1"), negate(body))
        found = ("<=", first, k), ("<=", k, last), substitute(body, variable, k), none_before
        step = {"rule": "induction", "from": node.name, "first": k[1]}
        self.learn(self.node(("and", *found)), step, node)

    def _require(self, node: Node) -> None:
        if node.form is None:
            self.refutation = self.plain_refutation(node)
            return
        for bound in node.bounds:
            if conflict := self.simplex.require(node.form, bound):
                self.refutation = _summed(conflict)
                return
            if (bound.strict or bound.limit.q != 1) and node.difference.has_integer_atoms:
                if node.kind == "<" and all(map(is_integer, node.formula[1:])):
                    rounded = ("<=", ("+", node.formula[1], "1"), node.formula[2])
                    step: Step = {"rule": "integers", "from": node.name}
                else:
                    step = rounding(node.name, node.kind, node.difference, bound.side)
                    rounded = step["formula"]
                self.learn(self.node(rounded), step, node)
                if self.refutation:
                    return

    def solve(self) -> Refutation | None:
        if not self.refutation and (conflict := self.simplex.solve()):
            self.refutation = _summed(conflict)
        return self.refutation

    def value(self, p: Polynomial) -> fmpq:
        """In the present solution, in which each monomial is an unknown of its own."""
        unknown, total = self.simplex.unknown, _ZERO
        for monomial, c in p.terms.items():
            total += c * unknown(monomial).value if monomial else c
        return total

    def is_met(self, node: Node) -> bool:
        """Whether the present solution satisfies it."""
        if node in self.known and node.kind != "or":
            return True
        if node.form is not None:
            value, bound = self.simplex.value(node.form), node.bounds[0]
            if value == bound.limit:
                return not bound.strict
            return node.kind != "=" and (value > bound.limit) == (bound.side == LOWER)
        if node.kind in RELATIONS:
            return self.plain_refutation(node) is None
        if node.kind in ("and", "or"):
            return (all if node.kind == "and" else any)(map(self.is_met, node.parts))
        return False

    def plain_refutation(self, case: Node) -> Refutation | None:
        """One that takes no search, if the case is added to what is known."""
        if case.kind in RELATIONS and case.form is None:
            number = case.difference.terms.get((), fmpq(0))
            is_true = {"<": number > 0, "<=": number >= 0, "=": number == 0}[case.kind]
            return None if is_true else combined([(fmpq(-1 if number > 0 else 1), case)])
        for bound in case.bounds:
            if case.form and (conflict := self.simplex.clash(case.form, bound)):
                return _summed(conflict)
        return next((x for x in case.refutations if x.needs - self.known <= {case}), None)

    def trial(self, case: Node) -> Refutation | None:
        """One by linear reasoning alone, if the case is added to what is known."""
        mark = self.mark
        self.learn(case, None)
        found = self.solve()
        whole = self.undo(mark, found or Refutation([], frozenset()))
        self.solve()
        return found and whole

    def rules_out(self, formula: Formula) -> bool:
        cases = map(self.node, alternatives(formula))
        return all(self.plain_refutation(case) or self.trial(case) for case in cases)

    def remember(self, refutation: Refutation) -> None:
        for node in refutation.needs if refutation.reusable else ():
            if not any(x is refutation for x in node.refutations):
                node.refutations.append(refutation)

    @property
    def mark(self) -> tuple[int, int]:
        return len(self.trail), self.simplex.mark

    def undo(self, mark: tuple[int, int], refutation: Refutation) -> Refutation:
        """Forget what came after the mark. The refutation gains the steps to what it used of it."""
        steps, needs, reusable = [], set(refutation.needs), refutation.reusable
        while len(self.trail) > mark[0]:
            node, step, premises = self.trail.pop()
            self.known.remove(node)
            if step and node in needs:
                steps.append(named(step, node.name))
                needs.remove(node)
                needs.update(premises)
                reusable &= step["rule"] != "induction"
        self.simplex.undo(mark[1])
        self.refutation = None
        if not steps:
            return refutation
        return Refutation([*steps[::-1], *refutation.steps], frozenset(needs), reusable)


def _summed(conflict: Conflict) -> Refutation:
    return combined((c * bound.side / bound.reason.scale, bound.reason) for c, bound in conflict)


def combined(weights: Iterable[tuple[fmpq, Node]]) -> Refutation:
    """The sum of some relations, with these weights, is contradictory."""
    listed = list(weights)
    products = [[str(c), "1", [node.name]] for c, node in listed if node.kind != "="]
    multiples = [[str(c), node.name] for c, node in listed if node.kind == "="]
    step = {"name": "_", "rule": "combination", "products": products, "multiples": multiples}
    return Refutation([step], frozenset(node for _, node in listed))
