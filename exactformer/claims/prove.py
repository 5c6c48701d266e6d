"""The verdict on a theorem. It is `proved` only with a certificate, which checks itself."""

from dataclasses import replace
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.real import Real, rational
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.certificates.certificate import Certificate
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import TRUE, Rejected
from exactformer.certificates.text import formula_text
from exactformer.certificates.values import Point
from exactformer.claims.networks import SymbolicNetwork, digest
from exactformer.claims.points import Undefined, counterexample_at
from exactformer.claims.results import Counterexample, Outcome, Verdict
from exactformer.claims.theorems import TINY, Theorem, below
from exactformer.errors import Undecided
from exactformer.search.argument import Argument
from exactformer.search.points import draw
from exactformer.search.proofs import NoProof, Prover, proof_of

FIRST_DRAWS = 12
"""Points are tried before a proof is sought, as most false statements fail at once."""
MAX_DRAWS = 300
THRESHOLDS = [f"1/{2**i}" if i else "1" for i in (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24)]


def prove(theorem: Theorem, arithmetic: Arithmetic) -> Outcome:
    network = SymbolicNetwork(theorem)
    network.try_one_path()  # Or a slip in `reads` would show only as a lack of points.
    if arithmetic.kind == "real" or not network.models:
        outcome = _over_the_reals(theorem, network)
    else:
        outcome = _Attempt(theorem, network, None, arithmetic).by_points()
    if arithmetic.kind == "estimate" and outcome.holds is not None:
        verdict: Verdict = "estimated-true" if outcome.holds else "estimated-false"
        return replace(outcome, verdict=verdict, method="search", certificate=None, assumes=())
    return outcome


def _over_the_reals(theorem: Theorem, network: SymbolicNetwork) -> Outcome:
    if theorem.small is None:
        return _Attempt(theorem, network, None, EXACT).by_proof()
    # Assumptions that leave out the small values would make "small enough" true for want of any.
    draws = (draw(below(theorem, TINY), [], attempt) for attempt in range(MAX_DRAWS))
    if (example := next(filter(None, draws), None)) is None:
        reason = f"no values were found that meet the assumptions with {theorem.small[1]} near 0"
        return Outcome(verdict="undecided", method="search", inputs_checked=0, reason=reason)
    for threshold in THRESHOLDS:
        outcome = _Attempt(theorem, network, threshold, EXACT).by_proof(example)
        if outcome.holds:
            return replace(outcome, values={"threshold": Real(threshold)})
    # No point refutes "small enough", since a smaller threshold might leave it out.
    reason = f"no threshold from 1 down to {THRESHOLDS[-1]} gives a proof"
    return replace(outcome, verdict="undecided", counterexample=None, reason=reason)


class _Attempt:
    def __init__(
        self,
        theorem: Theorem,
        network: SymbolicNetwork,
        threshold: str | None,
        arithmetic: Arithmetic,
    ) -> None:
        self.theorem, self.network, self.threshold = theorem, network, threshold
        self.arithmetic, self.given = arithmetic, below(theorem, threshold)
        self.examples: list[Point] = []
        self._draws = iter(range(MAX_DRAWS))

    def by_proof(self, example: Point | None = None) -> Outcome:
        if found := self.search(FIRST_DRAWS):
            return self.issue("refuted", counterexample=found)
        if not self.examples:
            reason = "no values were found that meet the assumptions; they may be contradictory"
            return self.issue("undecided", reason=reason)
        try:
            certificate = self.certificate(example or self.examples[0])
            return self.issue("proved", certificate=certificate, assumes=self.network.assumes)
        except NoProof as stuck:
            lemma = stuck.formula != self.network.goal
            where = f"the lemma {formula_text(stuck.formula)}" if lemma else "the conclusion"
            reason = f"the search has no proof of {where}; give it lemmas in smaller steps"
        except Rejected as error:
            reason = f"the checker rejects what the search found: {error}"
        except RecursionError:
            reason = "its cases nest too deeply; state it for a smaller network"
        except Undecided as question:
            reason = str(question)
        if found := self.search(MAX_DRAWS if self.threshold is None else 0):
            return self.issue("refuted", counterexample=found)
        return self.issue("undecided", reason=reason)

    def by_points(self) -> Outcome:
        """A proof over the reals says nothing of a network that rounds."""
        found = self.search(5 * FIRST_DRAWS) if self.theorem.small is None else None
        if found:
            return self.issue("refuted", counterexample=found)
        if self.examples and self.arithmetic.kind == "estimate":
            return self.issue("estimated-true")
        reason = f"proofs are over the reals, and no point tried fails in {self.arithmetic.name}"
        return self.issue("undecided", reason=f"{reason}; use --arithmetic exact")

    def certificate(self, example: Point) -> Certificate:
        argument = Argument(self.given, self.theorem.lemmas, self.network.goal)
        limit, network = current_budget().branches, self.network
        if network.models:
            prover = Prover(argument, limit)
            run, paths = network.run(prover.possible_signs)
            proof = prover.conclude(run, argument.shows)
        else:
            run, paths, proof = TRUE, [], proof_of(argument, limit)
        return Certificate(
            sequent=Sequent(self.given, argument.shows, run),
            example=example,
            proof=proof,
            threshold=self.threshold,
            weights=digest(network.models),
            paths=paths,
            read=list(network.read),
            input=network.rows,
        )

    def search(self, count: int) -> Counterexample | None:
        """Go on to the draw of this number, or further until one has met the assumptions."""
        wanted = [*self.network.unknowns, self.theorem.shows]
        for attempt in self._draws:
            point = draw(self.given, wanted, attempt)
            if point is not None and point not in self.examples and self._can_hold(point):
                try:
                    found = counterexample_at(self.theorem, point, self.arithmetic)
                except (Undefined, Undecided):
                    continue
                self.examples.append(point)
                if found:
                    return found
            if attempt >= count and self.examples:
                break
        return None

    def _can_hold(self, point: Point) -> bool:
        """An estimate is of the real network, so it is not blamed for rounding its very input."""
        if self.arithmetic.kind != "estimate":
            return True
        return all(x is not None and not x.q & (x.q - 1) for x in map(rational, point.values()))

    def issue(self, verdict: Verdict, **details: Any) -> Outcome:
        method = "certificate" if verdict == "proved" else "search"
        return Outcome(verdict=verdict, method=method, inputs_checked=len(self.examples), **details)
