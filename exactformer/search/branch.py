"""One branch of a proof in the making: what is known there, and the steps that led to it."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, TypeAlias

from exactformer.certificates.language import (
    Formula,
    Term,
    alternatives,
    is_integer,
    minus,
    negate,
    substitute,
)
from exactformer.search.combination import Fact
from exactformer.search.triggers import squares_in
from exactformer.symbolic.polynomial import Atom, polynomial

Step: TypeAlias = dict[str, Any]
RELATIONS = ("<", "<=", "=")


@dataclass(frozen=True)
class Origin:
    generation: int = 0
    """How many instances lie between the fact and the statement."""
    focus: bool = False
    urgency: int = 0
    """If it is positive, its cases are taken before anything less urgent is tried."""
    optional: bool = False
    """It is used if only one of its cases is possible, and is not worth taking cases for."""
    citable: bool = False
    """It is given, or is a lemma, and so a cited theorem may assume it word for word."""


@dataclass(frozen=True)
class Choice:
    """A fact with several alternatives."""

    name: str
    cases: Sequence[Formula]
    origin: Origin


class Branch:
    def __init__(self, named_like: Branch | None = None) -> None:
        self.steps: list[Step] = []
        self.facts: list[Fact] = []
        self.choices: list[Choice] = []
        self.universals: list[tuple[str, Formula, bool]] = []
        """The name of each, its formula, and whether it comes from the goal."""
        self.squares: list[Term] = []
        self.generations: dict[Atom, int] = {}
        self.citable: dict[Formula, str] = {}
        self.tried: set[Hashable] = set()
        self._numbers: Iterator[int] = named_like._numbers if named_like else count(1)

    def fork(self) -> Branch:
        """A branch that knows the same, and has taken no step of its own."""
        other = copy(self)
        for name, part in vars(self).items():
            if isinstance(part, list | dict | set):
                setattr(other, name, copy(part))
        other.steps = []
        return other

    def new_name(self) -> str:
        return str(next(self._numbers))

    def take(self, step: Step, name: str | None = None) -> str:
        name = name or self.new_name()
        self.steps.append({"name": name, **step})
        return name

    def learn(self, name: str, formula: Formula, origin: Origin) -> None:
        """Take a fact apart, as far as that goes without cases."""
        kind = formula[0]
        if origin.citable:
            self.citable[formula] = name
        if kind == "and":
            for index, part in enumerate(formula[1:]):
                self.learn(self.take({"rule": "part", "from": name, "index": index}), part, origin)
        elif kind == "all":
            self.universals.append((name, formula, origin.focus))
        elif kind == "some":
            self._take_first(name, formula, origin)
        elif kind not in RELATIONS:
            self.choices.append(Choice(name, alternatives(formula), origin))
        elif kind == "<" and is_integer(formula[1]) and is_integer(formula[2]):
            rounded = ("<=", ("+", formula[1], "1"), formula[2])
            self.learn(self.take({"rule": "integers", "from": name}), rounded, origin)
        else:
            self._learn_relation(name, formula, origin)

    def _take_first(self, name: str, formula: Formula, origin: Origin) -> None:
        _, variable, first, last, body = formula
        k = ("int", f"first_{self.new_name()}_")
        none_before = ("all", variable, first, minus(k, "1"), negate(body))
        found = (
            "and",
            ("<=", first, k),
            ("<=", k, last),
            substitute(body, variable, k),
            none_before,
        )
        self.learn(self.take({"rule": "induction", "from": name, "first": k[1]}), found, origin)

    def _learn_relation(self, name: str, formula: Formula, origin: Origin) -> None:
        relation, left, right = formula
        difference = polynomial(minus(right, left))
        key = relation, difference.term()
        if key not in self.tried:
            self.tried.add(key)
            defines = next(iter(polynomial(left).atoms), None)
            self.facts.append(Fact(name, relation, difference, origin.focus, defines))
            self.squares += squares_in(formula) if origin.focus else []
        for atom in difference.atoms:
            self.generations[atom] = min(self.generations.get(atom, 99), origin.generation)

    def draw_near(self, reach: int) -> None:
        """Atoms that share a fact with those of the goal are one generation from it."""
        for fact in self.facts:
            atoms = fact.difference.atoms
            ages = [self.generations[x] + 1 for x in atoms if not x.is_variable]
            if fact.relation == "=" and fact.defines in atoms and fact.defines.is_variable:
                ages.append(max(1, self.generations[fact.defines]))
            if (age := min(ages, default=reach + 1)) <= reach:
                self.generations |= {x: age for x in atoms if self.generations[x] > age}

    def supposing(self, name: str, case: Formula, origin: Origin) -> Branch:
        branch = self.fork()
        branch.learn(name, case, replace(origin, focus=True))
        return branch

    def closed_by(self, step: Step) -> list[Step]:
        """The branch's proof, without the steps that it turned out not to need."""
        self.take(step)
        return trimmed(self.steps)


def trimmed(steps: Sequence[Step]) -> list[Step]:
    needed, kept = {steps[-1]["name"]}, []
    for step in reversed(steps):
        if step["name"] in needed:
            kept.append(step)
            needed.update(names_used([step]))
    return kept[::-1]


def names_used(steps: Sequence[Step]) -> Iterator[str]:
    for step in steps:
        if "from" in step:
            yield step["from"]
        yield from step.get("facts", ())
        for _, _, factors in step.get("products", ()):
            yield from factors
        for _, name in step.get("multiples", ()):
            yield name
        for proof in step.get("proofs", [step.get("proof")]):
            yield from names_used(proof or [])
