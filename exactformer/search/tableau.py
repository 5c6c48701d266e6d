"""Closing a branch: add instances and axioms, look for a contradiction, or else take cases."""

from dataclasses import replace

from exactformer.certificates.axioms import axiom
from exactformer.certificates.language import (
    Formula,
    Term,
    minus,
    names,
    negate,
    substitute,
)
from exactformer.errors import Undecided
from exactformer.search.bisection import curve_facts
from exactformer.search.branch import Branch, Choice, Origin, Step, names_used, trimmed
from exactformer.search.combination import (
    contradiction,
    linear_contradiction,
    squares_to_try,
)
from exactformer.search.glance import Glance
from exactformer.search.triggers import axioms_for, instances_for
from exactformer.symbolic.polynomial import polynomial

_UNFOLDING = ("power_step", "sum_unfolds")
_OPTIONAL = ("power_grows", "power_positive")


class Search:
    """Gives up after looking at `limit` branches."""

    def __init__(self, limit: int) -> None:
        self.limit = self.remaining = limit
        self.glance = Glance()

    def refute(self, branch: Branch, depth: int, reach: int) -> list[Step] | None:
        """It may take cases `depth` times in a row, and unfold definitions `reach` times."""
        self.remaining -= 1
        if self.remaining < 0:
            raise Undecided(f"no proof was found in {self.limit:,} branches; raise --max-branches")
        if step := linear_contradiction(branch.facts):
            return branch.closed_by(step)
        if urgent := [choice for choice in branch.choices if choice.origin.urgency]:
            return self._by_cases(branch, max(urgent, key=lambda x: x.origin.urgency), depth, reach)
        while self.glance.settle_choices(branch) | self._instantiate(branch, reach):
            if any(not choice.cases for choice in branch.choices):
                break
        if false := next((x for x in branch.choices if not x.cases), None):
            return branch.closed_by({"rule": "cases", "from": false.name, "proofs": []})
        choices = [choice for choice in branch.choices if depth and not choice.origin.optional]
        choice = min(
            choices, key=lambda x: (_distance(x), self._is_guarded(branch, x)), default=None
        )
        # While cases close to the goal are open, taking them beats a thorough look.
        thorough = choice is None or _distance(choice) > 1
        if step := contradiction(branch.facts, thorough=thorough):
            return branch.closed_by(step)
        if thorough and self._add_analysis(branch):
            return self.refute(branch, depth, reach)
        if choice is None:
            return None
        for case in self.glance.open_cases(branch, choice):
            if case[0] in ("<", "<="):
                return self._either_way(branch, case, choice.origin, depth - 1, reach)
        return self._by_cases(branch, choice, depth - 1, reach)

    def _is_guarded(self, branch: Branch, choice: Choice) -> bool:
        """Whether it is an instance at an index that may be out of its range."""
        first = self.glance.open_cases(branch, choice)[0]
        return first[0] == "<" and polynomial(minus(first[1], first[2])).is_about_indices

    def _either_way(
        self, branch: Branch, case: Formula, origin: Origin, depth: int, reach: int
    ) -> list[Step] | None:
        """Refute the case, and go on with its negation, which may settle several choices."""
        name = branch.new_name()
        proof = self.refute(branch.supposing(name, case, origin), depth, reach)
        if proof is None or name not in names_used(proof):
            return proof and trimmed([*branch.steps, *proof])
        branch.take({"rule": "lemma", "formula": negate(case), "proof": proof}, name)
        branch.learn(name, negate(case), replace(origin, focus=True))
        return self.refute(branch, depth, reach)

    def _by_cases(
        self, branch: Branch, choice: Choice, depth: int, reach: int
    ) -> list[Step] | None:
        branch.choices.remove(choice)
        name, proofs = branch.new_name(), []
        for case in choice.cases:
            proof = self.refute(branch.supposing(name, case, choice.origin), depth, reach)
            if proof is None:
                return None
            if name not in names_used(proof):  # The case played no part, so the others need not.
                return trimmed([*branch.steps, *proof])
            proofs.append(proof)
        branch.take({"rule": "cases", "from": choice.name, "proofs": proofs}, name)
        return trimmed(branch.steps)

    def _instantiate(self, branch: Branch, reach: int) -> bool:
        before = len(branch.steps)
        branch.draw_near(reach)
        atoms = {x: age for x, age in branch.generations.items() if age <= reach}
        forced = list(self.glance.forced_values(branch))
        for atom, age in atoms.items():
            unfold = age < reach
            for variable, value in forced:
                if variable[1] in names(atom.term) and variable != atom.term:
                    _add_axiom(branch, Origin(age), "equals_for_equals", atom.term, variable, value)
            for each in axioms_for(atom, list(atoms), unfold=unfold):
                generation = age + (each[0] in _UNFOLDING)
                _add_axiom(branch, Origin(generation, optional=each[0] in _OPTIONAL), *each)
            for name, universal, focus in list(branch.universals):
                for at in instances_for(atom, universal, unfold=unfold):
                    _add_instance(branch, Origin(age + 1, focus), name, universal, at)
        for base in list(branch.squares):
            _add_axiom(branch, Origin(1), "square", base)
        return len(branch.steps) > before

    def _add_analysis(self, branch: Branch) -> bool:
        """Add what it takes to show that the goal's polynomial, or its curve, is not negative."""
        before = len(branch.steps)
        for root in list(squares_to_try(branch.facts)):
            _add_axiom(branch, Origin(1), "square", root.term())
        for fact in [x for x in branch.facts if x.focus and x not in branch.tried]:
            branch.tried.add(fact)
            for step, formula in curve_facts(fact.difference.scaled(-1), branch.facts):
                if formula not in branch.tried:
                    branch.tried.add(formula)
                    branch.learn(branch.take(step), formula, Origin())
        return len(branch.steps) > before


def _add_axiom(branch: Branch, origin: Origin, name: str, *terms: Term) -> None:
    if (name, terms) not in branch.tried:
        branch.tried.add((name, terms))
        step = {"rule": "axiom", "axiom": name, "terms": terms}
        branch.learn(branch.take(step), axiom(name, terms), origin)


def _add_instance(branch: Branch, origin: Origin, name: str, universal: Formula, at: Term) -> None:
    if (name, at) not in branch.tried:
        branch.tried.add((name, at))
        _, variable, first, last, body = universal
        inside = ("and", ("<=", first, at), ("<=", at, last))
        step = {"rule": "instance", "from": name, "at": at}
        branch.learn(branch.take(step), ("if", inside, substitute(body, variable, at)), origin)


def _distance(choice: Choice) -> int:
    """How far it is from the goal. An induction hypothesis is nearer than its generation says."""
    return choice.origin.generation - 3 * choice.origin.focus
