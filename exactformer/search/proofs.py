"""A whole proof: the lemmas in order, the network's paths, and then the conclusion."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import lru_cache, partial
from zlib import crc32

from exactformer.certificates.language import (
    TRUE,
    Formula,
    Term,
    alternatives,
    minus,
    names,
    negate,
    nodes,
    substitute,
)
from exactformer.certificates.text import conjuncts, free_variables
from exactformer.errors import Undecided
from exactformer.search.argument import Argument, Citation, Guided, Lemma, Values, replaced
from exactformer.search.branch import Branch, Origin, Step, trimmed
from exactformer.search.combination import linear_contradiction
from exactformer.search.instances import refutation_by_instances
from exactformer.search.linear import is_linear, refutation
from exactformer.search.tableau import Search
from exactformer.symbolic.paths import SIGNS, condition
from exactformer.symbolic.polynomial import polynomial

GOAL = Origin(focus=True, urgency=1)
RUN = Origin(focus=True, urgency=2)
BACKGROUND = Origin(generation=2, citable=True)
MAX_CASE_DEPTH = 10
FEW_BRANCHES = 100


class _Stuck(Undecided):
    def __init__(self, formula: Formula) -> None:
        self.formula = formula


class NoProof(_Stuck):
    """The search has nothing left to try on this formula."""


class MayNotRun(_Stuck):
    """Nor on this condition for a network to run."""


@lru_cache(maxsize=64)
def proof_of(argument: Argument, limit: int) -> list[Step]:
    """From "given", "run" and "contrary". A theorem that others cite is searched for only once."""
    facts = {"given": argument.given, "contrary": negate(argument.shows)}
    if not argument.lemmas and argument.run == TRUE and is_linear(("and", *facts.values())):
        if proof := refutation(facts, limit):
            return proof
        raise NoProof(argument.shows)
    return Prover(argument, limit).conclude(TRUE, argument.shows)


def proof_on_rows(argument: Argument, run: Formula, goal: Formula, limit: int) -> list[Step]:
    """The `run` has definitions, and under some conditions the facts that the argument is given."""
    _, definitions, conditional = run
    prover = Prover(Argument(argument.given, (), TRUE), limit)
    prover.ranks = _ranks(argument)
    prover.take({"rule": "part", "from": "run", "index": 0}, definitions)
    try:
        prover.discharge({"rule": "part", "from": "run", "index": 1}, conditional)
    except NoProof as stuck:
        raise MayNotRun(stuck.formula) from None
    prover.add_lemma(Citation(argument))
    answered = conditional[2][-1]
    prover.discharge(
        {"rule": "part", "from": prover.known.citable[conditional[2]], "index": 1}, answered
    )
    return prover.conclude(TRUE, goal)


def _ranks(argument: Argument) -> dict[str, int]:
    """How late in the run each name is brought in."""
    ranks = dict.fromkeys(names(("and", argument.given, argument.shows)), 0)
    for rank, fact in enumerate(argument.run[1:], 1):
        ranks = dict.fromkeys(names(fact), rank) | ranks
    return ranks


class Prover:
    """Knows what an argument is given, and has proved its lemmas.

    A few facts with products, powers and curves go to the tableau. Those of a network's rows are
    too many for it, and go to the search by instances.
    """

    def __init__(self, argument: Argument, limit: int) -> None:
        self.given, self.search, self.known = argument.given, Search(limit), Branch()
        self.ranks = {} if argument.run == TRUE else _ranks(argument)
        self._fixed: Values = ()
        """The variables of the `Guided` lemmas that are being proved."""
        self._recent: list[Formula] = []
        self.known.learn("given", self.given, BACKGROUND)
        if argument.run != TRUE:
            self.known.learn("run", argument.run, BACKGROUND)
        for lemma in argument.lemmas:
            self.add_lemma(lemma)

    def add_lemma(self, lemma: Lemma) -> None:
        if isinstance(lemma, Citation):
            self._cite(lemma)
        elif isinstance(lemma, Guided):
            self._follow(lemma)
        else:
            self._prove(formula := replaced(lemma, self._fixed))
            self._recent = list(conjuncts(formula))

    def take(self, step: Step, formula: Formula) -> None:
        self.known.learn(self.known.take(step), formula, BACKGROUND)

    def discharge(self, step: Step, implication: Formula) -> None:
        """The step gives an implication, whose conclusion is a conjunction. Prove its premise."""
        source, name = self.known.take(step), self.known.new_name()
        cases = alternatives(negate(implication[1]))
        proofs = [self._refutation(self.known, name, negate(case), case) for case in cases]
        self.known.take({"rule": "cases", "from": source, "proofs": [*proofs, None]}, name)
        self.known.learn(name, implication[2], BACKGROUND)

    def _prove(self, formula: Formula) -> None:
        for part in conjuncts(formula):
            if part not in self.known.citable:
                name = self.known.new_name()
                _record(self.known, name, part, self._refutation(self.known, name, part))

    def _cite(self, citation: Citation) -> None:
        """Its own proof is used as it is, once its premises are there under their names."""
        argument = citation.argument
        own = {place[:2] for place, _ in citation.values}
        free = free_variables(("and", argument.given, argument.shows))
        values = (
            *((place, replaced(x, self._fixed)) for place, x in citation.values),
            *((k, x) for k, x in self._fixed if k[1] in free and k not in own),
        )
        given, run, shows = replaced((argument.given, argument.run, argument.shows), values)
        # Much of this says again what is known, so it is not kept.
        name, inner = self.known.new_name(), self._forked()
        inner._prove(("and", given, run))
        proof: list[Step] = [
            *inner.known.steps,
            {"name": "contrary", "rule": "part", "from": name, "index": 0},
            *inner._together("given_", given),
            *inner._together("run_", run),
            {"name": "given", "rule": "cases", "from": "given_", "proofs": [None]},
            {"name": "run", "rule": "cases", "from": "run_", "proofs": [None]},
            *replaced(proof_of(argument, self.search.limit), values),
        ]
        self.known.take({"rule": "lemma", "formula": ("or", shows), "proof": proof}, name)
        self.take(
            {"rule": "cases", "from": name, "proofs": [None] * len(alternatives(shows))}, shows
        )
        self._recent = list(conjuncts(shows))

    def _forked(self) -> "Prover":
        other = copy(self)
        other.known = self.known.fork()
        return other

    def _together(self, name: str, formula: Formula) -> Iterator[Step]:
        """Steps to a conjunction of known facts."""
        facts = []
        for index, part in enumerate(formula[1:]):
            facts.append(f"{name}{index}_" if part[0] == "and" else self.known.citable[part])
            yield from self._together(facts[-1], part) if part[0] == "and" else ()
        yield {"name": name, "rule": "together", "facts": facts}

    def _follow(self, guided: Guided) -> None:
        formula, name = replaced(guided.formula, self._fixed), self.known.new_name()
        inner, body, contrary = self._forked(), formula, name
        branch = inner.known
        while body[0] in ("all", "if"):
            if body[0] == "all":
                _, variable, first, last, body = body
                # A cited proof is pasted under this one, so no two may choose the same name.
                k = ("int", f"{variable[1]}_{crc32(repr(formula).encode()):08x}")
                before = ("all", variable, first, minus(k, "1"), negate(negate(body)))
                parts = {0: ("<=", first, k), 1: ("<=", k, last), 3: before}
                source = branch.take({"rule": "induction", "from": contrary, "first": k[1]})
                body, rest = substitute(body, variable, k), 2
                inner._fixed = (*(x for x in inner._fixed if x[0] != variable), (variable, k))
            else:
                source, parts, body, rest = contrary, {0: body[1]}, body[2], 1
            for index, part in parts.items():
                inner.take({"rule": "part", "from": source, "index": index}, part)
            contrary = branch.take({"rule": "part", "from": source, "index": rest})
        for lemma in guided.lemmas:
            inner.add_lemma(lemma)
        proof = inner._refutation(branch, contrary, body)
        _record(self.known, name, formula, trimmed([*branch.steps, *proof]))
        self._recent = []

    def possible_signs(self, signs: str, conditions: Sequence[Formula], term: Term) -> list[str]:
        """The signs of the term that cannot be ruled out without taking cases."""
        path = self.known.supposing("path", ("and", *conditions), Origin())
        cases = {sign: path.supposing("sign", condition(term, sign), GOAL) for sign in SIGNS}
        left = [sign for sign in SIGNS if not linear_contradiction(cases[sign].facts)]
        if len(left) == 1:
            return left
        return [sign for sign in left if not self.search.refute(cases[sign], 0, reach=1)]

    def conclude(self, run: Formula, shows: Formula) -> list[Step]:
        branch = self.known.fork() if run == TRUE else self.known.supposing("run", run, RUN)
        proof = self._refutation(branch, "contrary", shows)
        return trimmed([*self.known.steps, *branch.steps, *proof])

    def _refutation(
        self, branch: Branch, name: str, formula: Formula, contrary: Formula | None = None
    ) -> list[Step]:
        """Steps to a contradiction, from the negation of the formula under this name."""
        contrary, limit = contrary or negate(formula), self.search.limit
        parts = list(conjuncts(formula))
        is_known = all(part in branch.citable for part in parts)
        listed = parts if is_known else [fact for fact in branch.citable if fact[0] != "and"]
        facts = {branch.citable[fact]: fact for fact in listed} | {name: contrary}

        def by_instances(limit: int) -> list[Step] | None:
            recent = parts if is_known else self._recent
            return refutation_by_instances(facts, contrary, recent, self.ranks, limit)

        if self.ranks:
            proof = by_instances(limit)
        else:
            has_ranges = any(node[0] == "all" for node in nodes(("and", *facts.values())))
            proof = (
                _briefly(by_instances if is_known else partial(refutation, facts), limit)
                or self._by_tableau(branch, name, formula)
                or (_briefly(by_instances, limit) if has_ranges else None)
            )
        if proof is None:
            raise NoProof(formula)
        return proof

    def _by_tableau(self, branch: Branch, name: str, formula: Formula) -> list[Step] | None:
        if proof := self._direct(branch, name, formula):
            return proof
        for general in self._generalisations(formula):
            helped, label = branch.fork(), branch.new_name()
            if induction := self._direct(branch, label, general):
                _record(helped, label, general, induction)
                if proof := self._direct(helped, name, formula):
                    return trimmed([*helped.steps, *proof])
        return None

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


def _briefly(search: Callable[[int], list[Step] | None], limit: int) -> list[Step] | None:
    with suppress(Undecided):
        return search(min(limit, FEW_BRANCHES))
    return None
