"""Refuting some facts by cases. The simplex's solution says which choice to take up next.

A case that plays no part in a refutation is jumped over, and each refutation is kept.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from random import Random
from typing import TypeAlias

from exactformer.certificates.language import Formula, negate
from exactformer.errors import Undecided
from exactformer.search.integers import cut, fractional_direction, primitive
from exactformer.search.knowledge import RELATIONS, Derivation, Knowledge, Node, Refutation
from exactformer.search.steps import Step, restated
from exactformer.symbolic.polynomial import Polynomial

PLAIN_CUTS = 12
"""So many cuts are on single unknowns, which costs far less than finding a direction."""
MAX_MIXED = 100
"""Among more relations than this, a direction is sought only in those between integers."""
Helper: TypeAlias = Callable[[Knowledge], Refutation | list[Derivation]]
"""Where linear reasoning is satisfied, it gives a refutation, or further facts, or nothing."""


class Allowance:
    """The branches that a search may still refute or add."""

    def __init__(self, limit: int) -> None:
        self.limit = self._left = limit

    def spend(self) -> None:
        self._left -= 1
        if self._left < 0:
            raise Undecided(f"no proof was found in {self.limit:,} branches; raise --max-branches")


@dataclass
class _Split:
    choice: Node
    mark: tuple[int, int]
    pending: list[Node]
    refuted: dict[Node, Refutation]

    def joined(self) -> Refutation:
        """The longest of the proofs goes on after the step, which keeps the whole shallow."""
        cases, refuted = self.choice.parts, self.refuted
        last = max(range(len(cases)), key=lambda i: len(refuted[cases[i]].steps), default=None)
        name, rest = ("_", []) if last is None else (cases[last].name, refuted[cases[last]].steps)
        proofs = [
            None if i == last else [restated(name, case.name), *refuted[case].steps]
            for i, case in enumerate(cases)
        ]
        step = {"name": name, "rule": "cases", "from": self.choice.name, "proofs": proofs}
        needs = frozenset([self.choice]).union(*(x.needs - {case} for case, x in refuted.items()))
        return Refutation([step, *rest], needs, all(x.reusable for x in refuted.values()))


class CaseSearch:
    def __init__(
        self, facts: Mapping[str, Formula], allowance: Allowance, helper: Helper = lambda _: []
    ) -> None:
        self.knowledge, self._allowance, self._helper = Knowledge(), allowance, helper
        self._lemmas: list[Derivation] = []
        self._uses: Counter[Node] = Counter()
        self._splits: list[_Split] = []
        self._random, self._cuts = Random(0), 0
        whole = self.knowledge.node(("and", *facts.values()))
        self.knowledge.learn(whole, {"rule": "together", "facts": list(facts)})

    def refute(self) -> list[Step] | None:
        """Steps to a contradiction. With None, `knowledge` is left on a branch that stays open."""
        while found := self.knowledge.solve() or self._advance():
            if isinstance(found, Refutation):
                self._allowance.spend()
                if whole := self._backtrack(found):
                    return whole.steps
        return None

    def _advance(self) -> Refutation | bool:
        knowledge = self.knowledge
        choices = [x for x in knowledge.of_kind("or") if knowledge.known.isdisjoint(x.parts)]
        if broken := [x for x in choices if not knowledge.is_met(x)]:
            splits = map(self._split, broken)
            return self._enter(min(splits, key=self._promise))
        # What the solution meets by chance is supposed, so that the helper can build on it.
        moves = knowledge.simplex.moves
        for choice in choices:
            if knowledge.known.isdisjoint(choice.parts):
                entered = self._enter(self._split(choice))
                if entered is not True or knowledge.refutation or knowledge.simplex.moves != moves:
                    return entered
        if choices:
            return True
        if (step := self._cut()) is not None:
            return self._add([Derivation(knowledge.node(step["formula"]), step)])
        found = self._helper(knowledge)
        return found if isinstance(found, Refutation) else self._add(found)

    def _promise(self, split: _Split) -> tuple[bool, int, int]:
        """First a choice that is forced, and then one that has served before."""
        return len(split.pending) > 1, -self._uses[split.choice], len(split.pending)

    def _split(self, choice: Node) -> _Split:
        plain = {case: self.knowledge.plain_refutation(case) for case in choice.parts}
        pending = [case for case, refutation in plain.items() if not refutation]
        refuted = {case: refutation for case, refutation in plain.items() if refutation}
        return _Split(choice, self.knowledge.mark, pending, refuted)

    def _enter(self, split: _Split) -> Refutation | bool:
        if not split.pending:
            return split.joined()
        split.pending.sort(key=lambda case: not self.knowledge.is_met(case))
        if not any(self._is_implied(case) for case in split.pending if case in split.choice.guards):
            # The ends of a range are special cases, which matter only if the conclusion is used.
            split.pending.sort(key=lambda case: case in split.choice.guards)
        self._splits.append(split)
        self.knowledge.learn(split.pending[0], None, split.choice)
        return True

    def _is_implied(self, case: Node) -> bool:
        return self.knowledge.is_met(case) and self.knowledge.rules_out(negate(case.formula))

    def _backtrack(self, refutation: Refutation) -> Refutation | None:
        """Go on to the next case that matters. If there is none, the refutation is whole."""
        self.knowledge.remember(refutation)
        while self._splits:
            split = self._splits[-1]
            refutation = self.knowledge.undo(split.mark, refutation)
            if split.pending[0] in refutation.needs:
                self.knowledge.remember(refutation)
                self._uses[split.choice] += 1
                split.refuted[split.pending.pop(0)] = refutation
                if split.pending:
                    self.knowledge.learn(split.pending[0], None, split.choice)
                    self._recall(self._lemmas)
                    return None
                refutation = split.joined()
            self._splits.pop()
        return self.knowledge.undo((0, 0), refutation)

    def _add(self, lemmas: list[Derivation]) -> bool:
        self._lemmas += lemmas
        self._recall(lemmas)
        return bool(lemmas)

    def _recall(self, lemmas: Iterable[Derivation]) -> None:
        for node, step, premises in lemmas:
            if self.knowledge.known.issuperset(premises):
                self.knowledge.learn(node, step, *premises)

    def _cut(self) -> Step | None:
        knowledge = self.knowledge
        relations = [x for x in knowledge.of_kind(*RELATIONS) if x.form]
        atoms = {atom: None for x in relations for atom in x.difference.atoms if atom.is_integer}
        if all(knowledge.simplex.unknown((atom,)).value.q == 1 for atom in atoms):
            return None
        self._allowance.spend()
        fixed, tight = [], []
        if len(relations) > MAX_MIXED:
            relations = [x for x in relations if x.difference.has_integer_atoms]
        for form, node in {x.form: x for x in relations}.items():
            assert form is not None
            limits, p = [x.limit for x in form.bounds.values()], primitive(node.difference)[1]
            fixed += [p] if len(limits) == 2 and limits[0] == limits[1] else []
            tight += [p] if form.value in limits else []
        unknowns = [Polynomial.product([atom]) for atom in atoms]
        # The fewer and the older the bounds that leave no integer point, the more a cut removes.
        faces = [fixed, *([*fixed, *tight[:count]] for count in range(1, len(tight) + 1))]
        self._cuts += 1
        direction = fractional_direction(
            faces if self._cuts > PLAIN_CUTS else [], unknowns, knowledge.value
        )
        if direction is None:
            return None
        # Any fixed rule for which side to take first can creep along a face for ever.
        direction = direction.scaled(self._random.choice([1, -1]))
        return cut(direction, knowledge.value(direction))
