"""Weakening a guess until it is kept, for words as long as can be.

The earliest failure is always taken first. So if no invariant serves for every length, the one that
serves longest is met on the way, and with it the counts of the words that may be wrong.
"""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from exactformer.budget import current_budget
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import negate
from exactformer.errors import Undecided
from exactformer.methods.counting.guessing.facts import Guess
from exactformer.methods.counting.guessing.products import Products
from exactformer.methods.counting.induction import Induction, Invariant, Obligation, Proofs
from exactformer.search.cases import Allowance, CaseSearch
from exactformer.search.knowledge import Knowledge
from exactformer.search.steps import Step
from exactformer.symbolic.polynomial import polynomial

OBLIGATIONS_PER_BRANCH = 2
"""So many are tried in all, for each branch that one of them may take."""
ENTRIES_PER_BRANCH = 40
"""Likewise for the entries that products add to the simplex, which is where it grows slow."""
POWERS_TRIED = range(3, 22)
"""Of 2, as bounds on the length, if the search gives up without one."""


class _TooManySearches(Exception):
    pass


@dataclass(frozen=True)
class Failure:
    """The facts allow a state in which the obligation is not met. It may be that no word has it."""

    obligation: Obligation
    length: int
    """With the token that is read."""
    counts: list[int]
    """Without it. They are empty if there is no telling."""
    solution: Knowledge | None
    """None if the search gave up at this length."""

    @property
    def below(self) -> int:
        """It does not stand in the way of a proof for the shorter words."""
        return self.length + (self.obligation[0] == "invariant")


class Weakening:
    def __init__(
        self, induction: Induction, guess: Guess, limit: int | None, interrupt: Callable[[], None]
    ) -> None:
        """Only the words shorter than `limit` matter."""
        self.invariant: Invariant = {}
        self.below: int | None = 0
        """The best so far, and the length below which it serves."""
        self.failures: list[Failure] = []
        """What keeps that from serving longer, and then all that was met later."""
        self.obstacle: str | None = None
        """The budget that ran out, if one did."""
        self._induction, self._guess, self._limit = induction, guess, limit
        self._interrupt = interrupt
        self._entries_left = ENTRIES_PER_BRANCH * current_budget().branches
        self._searched: dict[Sequent, list[Step] | Knowledge | None] = {}
        self._earliest: dict[Hashable, Failure | None] = {}

    def run(self) -> None:
        with suppress(_TooManySearches):
            self._weaken()

    def _weaken(self) -> None:
        while True:
            invariant = dict(self._guess.invariant)
            lapses = self._failures("invariant", invariant)
            # While a lapse comes no later than the best bound, this guess cannot be better.
            if not self._admit([x for x in lapses if x.below <= (self.below or 0)]):
                errors = self._failures("answer", invariant)
                bounds = [self._limit, *(x.below for x in [*lapses, *errors])]
                below = min(filter(None, bounds), default=None)
                if below is None or below > (self.below or 0):
                    self.invariant, self.below, self.failures = invariant, below, []
                earliest = [x for x in lapses if x.below == below]
                self.failures += sorted([*errors, *earliest], key=lambda failure: failure.below)
                # Weaker facts cannot mend an answer.
                if any(x.below <= (self.below or 0) for x in errors) or not self._admit(earliest):
                    return

    def _failures(self, about: str, invariant: Invariant) -> list[Failure]:
        obligations = (x for x in self._induction.obligations(invariant) if x[0] == about)
        return list(filter(None, (self._failure(x, invariant) for x in obligations)))

    def proofs(self) -> Proofs:
        proofs = {}
        for obligation in self._induction.obligations(self.invariant):
            proof = self._search(self._induction.sequent(obligation, self.invariant, self.below))
            if not isinstance(proof, list):
                raise Undecided(self.obstacle or "a proof that was found was not found again")
            proofs[obligation] = proof
        return proofs

    def _admit(self, lapses: Sequence[Failure]) -> bool:
        """Whether the guess is any weaker for the states that they lead to."""
        is_weaker = False
        for lapse in lapses:
            (_, control, letter), solution = lapse.obligation, lapse.solution
            for move in self._induction.step(control, letter).moves:
                if solution and solution.is_met(solution.node(move.guard)):
                    after = {**self._induction.network.readings[letter].after, **move.after}
                    state = {variable: solution.value(p) for variable, p in after.items()}
                    is_weaker |= self._guess.admit(move.control, [state])
        return is_weaker

    def _failure(self, obligation: Obligation, invariant: Invariant) -> Failure | None:
        about, control, letter = obligation
        moves = self._induction.step(control, letter).moves if about == "invariant" else []
        key = obligation, invariant[control], *(invariant.get(move.control) for move in moves)
        if key not in self._earliest:
            if len(self._earliest) >= OBLIGATIONS_PER_BRANCH * current_budget().branches:
                self.obstacle = "the search for an invariant ran out; raise --max-branches"
                raise _TooManySearches
            self._earliest[key] = self._bisected(obligation, invariant)
        return self._earliest[key]

    def _bisected(self, obligation: Obligation, invariant: Invariant) -> Failure | None:
        lag = int(obligation[0] == "invariant")
        low, tries = 1 + lag, 0  # The obligation is met below `low`.
        found = self._search(self._induction.sequent(obligation, invariant, self._limit))
        if isinstance(found, list):
            return None
        failure = found and self._failure_in(found, obligation)
        bounds = (1 << k for k in POWERS_TRIED if self._limit is None or 1 << k < self._limit)
        while not failure or low < failure.below:
            if failure:  # The simplex stays near 0, so its solution is often the earliest.
                middle = failure.below if tries < 2 else (low + failure.below) // 2 + 1
            elif not (middle := next(bounds, 0)):
                break
            found = self._search(self._induction.sequent(obligation, invariant, middle))
            if found is None:
                break
            if isinstance(found, list):
                low = middle
            else:
                failure = self._failure_in(found, obligation)
            tries += 1
        if failure and failure.below <= low:
            return failure
        self._limit = low  # No other obligation is worth as long a search.
        return Failure(obligation, low - lag, failure.counts if failure else [], None)

    def _failure_in(self, solution: Knowledge, obligation: Obligation) -> Failure:
        counts = [int(solution.value(polynomial(x))) for x in self._induction.network.counts]
        return Failure(obligation, sum(counts) + 1, counts, solution)

    def _search(self, sequent: Sequent) -> list[Step] | Knowledge | None:
        """A proof, a solution, or nothing if the branches run out."""
        if sequent not in self._searched:
            self._interrupt()
            try:
                self._searched[sequent] = _proof_or_solution(sequent, self._spend)
            except Undecided as question:
                self._searched[sequent], self.obstacle = None, str(question)
        return self._searched[sequent]

    def _spend(self, entries: int) -> None:
        self._interrupt()
        self._entries_left -= entries
        if entries and self._entries_left < 0:
            raise Undecided("the products of the counts are too many; raise --max-branches")


def _proof_or_solution(sequent: Sequent, spend: Callable[[int], None]) -> list[Step] | Knowledge:
    facts = {"run": sequent.run, "contrary": negate(sequent.shows)}
    products, steps = Products(("and", *facts.values()), spend), []
    for index, (step, formula) in enumerate(products.constants()):
        steps.append({"name": f"constant{index}", **step})
        facts[f"constant{index}"] = formula
    search = CaseSearch(facts, Allowance(current_budget().branches), products)
    proof = search.refute()
    return search.knowledge if proof is None else [*steps, *proof]
