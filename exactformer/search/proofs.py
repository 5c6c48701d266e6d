"""A whole proof: the lemmas in order, the network's paths, and then the conclusion."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

from exactformer.certificates.language import TRUE, Formula, Term, names, negate, substitute
from exactformer.certificates.text import conjuncts
from exactformer.errors import Undecided
from exactformer.search.argument import Argument
from exactformer.search.branch import Branch, Origin, Step, trimmed
from exactformer.search.combination import linear_contradiction
from exactformer.search.linear import is_linear, refutation
from exactformer.search.tableau import Search
from exactformer.symbolic.paths import SIGNS, condition
from exactformer.symbolic.polynomial import polynomial

GOAL = Origin(focus=True, urgency=1)
RUN = Origin(focus=True, urgency=2)
BACKGROUND = Origin(generation=2, citable=True)
MAX_CASE_DEPTH = 10


class NoProof(Undecided):
    """The search has nothing left to try on this formula."""

    def __init__(self, formula: Formula) -> None:
        self.formula = formula


@lru_cache(maxsize=64)
def proof_of(argument: Argument, limit: int) -> list[Step]:
    """For formulas alone. A theorem that others cite is searched for only once."""
    facts = {"given": argument.given, "contrary": negate(argument.shows)}
    if not argument.lemmas and is_linear(("and", *facts.values())):
        if proof := refutation(facts, limit):
            return proof
        raise NoProof(argument.shows)
    return Prover(argument, limit).conclude(TRUE, argument.shows)


class Prover:
    """Knows what an argument is given, and has proved its lemmas."""

    def __init__(self, argument: Argument, limit: int) -> None:
        self.given, self.search, self.known = argument.given, Search(limit), Branch()
        self.known.learn("given", self.given, BACKGROUND)
        for lemma in argument.lemmas:
            self.add_lemma(lemma)

    def add_lemma(self, lemma: Formula | Argument) -> None:
        if isinstance(lemma, Argument):
            self._cite(lemma)
            return
        for part in conjuncts(lemma):
            name = self.known.new_name()
            _record(self.known, name, part, self._refutation(self.known, name, part))

    def _cite(self, lemma: Argument) -> None:
        assumptions = list(conjuncts(lemma.given))
        self.add_lemma(("and", *(x for x in assumptions if x not in self.known.citable)))
        name, facts = self.known.new_name(), [self.known.citable[x] for x in assumptions]
        # Its own proof is used as it is, once its two premises are there under their names.
        proof: list[Step] = [
            {"name": "contrary", "rule": "part", "from": name, "index": 0},
            {"name": "given", "rule": "together", "facts": facts},
            *proof_of(lemma, self.search.limit),
        ]
        _record(self.known, name, ("or", lemma.shows), proof)
        self.search.glance.settle_choices(self.known)

    def possible_signs(self, signs: str, conditions: Sequence[Formula], term: Term) -> list[str]:
        """The signs of the term that cannot be ruled out without taking cases."""
        path = self.known.supposing("path", ("and", *conditions), Origin())
        cases = {sign: path.supposing("sign", condition(term, sign), GOAL) for sign in SIGNS}
        left = [sign for sign in SIGNS if not linear_contradiction(cases[sign].facts)]
        if len(left) == 1:
            return left
        return [sign for sign in left if not self.search.refute(cases[sign], 0, reach=1)]

    def conclude(self, run: Formula, shows: Formula) -> list[Step]:
        branch = self.known.supposing("run", run, RUN)
        proof = self._refutation(branch, "contrary", shows)
        return trimmed([*self.known.steps, *branch.steps, *proof])

    def _refutation(self, branch: Branch, name: str, formula: Formula) -> list[Step]:
        """Steps to a contradiction, from the negation of the formula under this name."""
        if proof := self._direct(branch, name, formula):
            return proof
        for general in self._generalisations(formula):
            helped, label = branch.fork(), branch.new_name()
            if induction := self._direct(branch, label, general):
                _record(helped, label, general, induction)
                if proof := self._direct(helped, name, formula):
                    return trimmed([*helped.steps, *proof])
        raise NoProof(formula)

    def _direct(self, branch: Branch, name: str, formula: Formula) -> list[Step] | None:
        for reach in (1, 2):
            contrary = branch.supposing(name, negate(formula), GOAL)
            if proof := self.search.refute(contrary, MAX_CASE_DEPTH, reach):
                return proof
        return None

    def _generalisations(self, formula: Formula) -> Iterator[Formula]:
        """For a variable n that is given as ≥ a: the formula for all m from a to n."""
        for assumption in conjuncts(self.given):
            match assumption:
                case ("<" | "<=" as relation, str(bound), ("int", name) as n):
                    first = polynomial(bound).constant
                    if name in names(formula) and first is not None and formula[0] != "all":
                        start = first.floor() + 1 if relation == "<" else first.ceil()
                        m = ("int", f"any_{name}")
                        yield ("all", m, str(start), n, substitute(formula, n, m))


def _record(branch: Branch, name: str, formula: Formula, proof: list[Step]) -> None:
    branch.take({"rule": "lemma", "formula": formula, "proof": proof}, name)
    branch.learn(name, formula, BACKGROUND)
