"""What follows at a glance, by linear reasoning: impossible cases, and variables pinned down."""

from collections.abc import Hashable, Iterator, Sequence

from flint import fmpq

from exactformer.certificates.language import FALSE, Formula, Term, is_integer, minus, negate
from exactformer.search.branch import RELATIONS, Branch, Choice, Origin, Step
from exactformer.search.combination import Fact, linear_contradiction
from exactformer.symbolic.polynomial import ONE, Atom, Polynomial, polynomial

_CASE = "case"
MAX_PAIRS = 64


class Glance:
    def __init__(self) -> None:
        self._steps: dict[Hashable, Step | None] = {}

    def open_cases(self, branch: Branch, choice: Choice) -> list[Formula]:
        return [case for case in choice.cases if not self.refutation(branch, _CASE, case)]

    def settle_choices(self, branch: Branch) -> bool:
        """Drop the choices that say nothing new, and make those in which one case is left."""
        progress = False
        for choice in [choice for choice in branch.choices if choice.cases]:
            left = self.open_cases(branch, choice)
            if len(left) <= 1:
                name = branch.new_name()
                proofs = [self.refutation(branch, name, case) for case in choice.cases]
                branch.choices.remove(choice)
                branch.take({"rule": "cases", "from": choice.name, "proofs": proofs}, name)
                branch.learn(name, left[0] if left else FALSE, choice.origin)
                progress = True
            elif any(self.refutation(branch, _CASE, negate(case)) for case in left):
                branch.choices.remove(choice)
        return progress

    def forced_values(self, branch: Branch) -> Iterator[tuple[Term, Term]]:
        """Integer variables that the facts pin down. Each is proved equal to its value."""
        for p in [x.difference for x in branch.facts if x.difference.is_about_indices]:
            # The variable of an induction is replaced before those of the statement.
            for atom in sorted(p.atoms, key=lambda atom: not atom.term[1].endswith("_")):
                if (slope := p.slope(atom)) in (1, -1):
                    value = (Polynomial.product([atom]) - p.scaled(slope)).term()
                    # p ≥ 0 is known, so all depends on whether p > 0 is possible.
                    tight = self.refutation(branch, _CASE, ("<", "0", p.term()))
                    if tight and self._pin(branch, atom, value):
                        yield atom.term, value
                    break

    def _pin(self, branch: Branch, variable: Atom, value: Term) -> bool:
        """Add variable = value, if that is plain and the variable has no other value yet."""
        if variable in branch.tried:
            return (variable, value) in branch.tried
        equation, name, case = ("=", variable.term, value), branch.new_name(), branch.new_name()
        proofs = [self.refutation(branch, case, each) for each in negate(equation)[1:]]
        if all(proofs):
            proof = [{"name": case, "rule": "cases", "from": name, "proofs": proofs}]
            branch.take({"rule": "lemma", "formula": equation, "proof": proof}, name)
            branch.learn(name, equation, Origin())
            branch.tried |= {variable, (variable, value)}
        return all(proofs)

    def refutation(self, branch: Branch, name: str, case: Formula) -> list[Step] | None:
        """A proof that the case, supposed under this name, is impossible."""
        if case[0] not in RELATIONS:
            return None
        relation, difference = case[0], polynomial(minus(case[2], case[1]))
        rounded = relation == "<" and is_integer(case[1]) and is_integer(case[2])
        known = _linked(difference, branch.facts)
        key = relation, rounded, difference.text, *known
        if key not in self._steps:
            fact = (
                Fact(_CASE, "<=", difference - ONE)
                if rounded
                else Fact(_CASE, relation, difference)
            )
            facts = [*known, fact]
            weak = difference.is_about_indices and all(x.relation != "<" for x in facts)
            hopeless = weak and _is_satisfiable(facts)
            self._steps[key] = None if hopeless else linear_contradiction(facts)
        if (step := self._steps[key]) is None:
            return None
        # The step was found for the name _CASE, so the case is first restated under that name.
        restated = {"rule": "integers"} if rounded else {"rule": "cases", "proofs": [None]}
        return [{"name": _CASE, "from": name, **restated}, {"name": branch.new_name(), **step}]


def _linked(p: Polynomial, facts: Sequence[Fact]) -> list[Fact]:
    """The facts in the monomials of p and of its neighbours. Indices need only their own kind."""
    monomials, size = set(p.terms) - {()}, -1
    if p.is_about_indices:
        facts = [fact for fact in facts if fact.difference.is_about_indices]
    while len(monomials) != size:
        size = len(monomials)
        near = [x.difference.terms for x in facts if not monomials.isdisjoint(x.difference.terms)]
        # A fact with many monomials that p lacks seldom has them cancelled at a glance.
        near = [terms for terms in near if len(terms.keys() - monomials - {()}) <= 2]
        monomials |= {monomial for terms in near for monomial in terms if monomial}
        if not p.is_about_indices:
            break
    monomials.add(())
    return [fact for fact in facts if fact.difference.terms.keys() <= monomials]


def _is_satisfiable(facts: Sequence[Fact]) -> bool:
    """Fourier–Motzkin elimination, for a few weak inequalities. False if in doubt.

    Most questions about indices end here, at a tenth of the cost of seeking a combination.
    """
    rows = [fact.difference for fact in facts]
    rows += [fact.difference.scaled(-1) for fact in facts if fact.relation == "="]
    for atom in {atom: None for row in rows for atom in row.atoms}:
        slopes = [(row.terms.get((atom,), fmpq(0)), row) for row in rows]
        below = [row.scaled(1 / c) for c, row in slopes if c > 0]
        above = [row.scaled(-1 / c) for c, row in slopes if c < 0]
        if len(below) * len(above) > MAX_PAIRS:
            return False
        rows = [row for c, row in slopes if not c] + [x + y for x in below for y in above]
    return all(row.terms.get((), 0) >= 0 for row in rows)
