"""Searching for a theorem's certificate, or for a point at which it fails. It is not trusted."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product

from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import current_budget
from exactformer.certificates.certificate import Certificate
from exactformer.certificates.checker import Sequent
from exactformer.certificates.language import TRUE, Formula, Rejected, Term, negate
from exactformer.certificates.text import formula_text
from exactformer.certificates.values import Point
from exactformer.claims.instance import Instance
from exactformer.claims.theorems import TINY, Theorem, below
from exactformer.errors import Undecided, located
from exactformer.methods.arguments import argument_on_rows, lemmas_of
from exactformer.reals.real import Real, rational
from exactformer.search.argument import Argument
from exactformer.search.linear import solution
from exactformer.search.points import draw
from exactformer.search.proofs import MayNotRun, NoProof, Prover, proof_of, proof_on_rows
from exactformer.symbolic.digest import digest
from exactformer.symbolic.rows.text import lemma_text
from exactformer.verdicts.evidence import Certified, Evidence, Inconclusive, Sample, Suspects
from exactformer.verdicts.plan import Method, Plan
from exactformer.verdicts.points import Undefined, counterexample_at
from exactformer.verdicts.row_run import RowNetwork
from exactformer.verdicts.symbolic_run import SymbolicNetwork, network_of

FIRST_DRAWS = 12
"""Points are tried before a proof is sought, as most false statements fail at once."""
MAX_DRAWS = 300
LARGER_SIZES = (3, 11)
THRESHOLDS = [f"1/{2**i}" if i else "1" for i in (0, 1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24)]


def prove(theorem: Theorem, arithmetic: Arithmetic) -> Evidence:
    network = network_of(theorem)
    if isinstance(network, SymbolicNetwork):
        network.try_one_path()  # Or a slip in `reads` would show only as a lack of points.
    if network.models and not arithmetic.encloses_reals:
        return _Attempt(theorem, network, None, arithmetic).by_points()
    if theorem.small is None:
        return _Attempt(theorem, network, None, EXACT).by_proof()
    # Assumptions that leave out the small values would make "small enough" true for want of any.
    draws = (draw(below(theorem, TINY), [], attempt) for attempt in range(MAX_DRAWS))
    if (example := next(filter(None, draws), None)) is None:
        near = f"with {theorem.small[1]} near 0"
        return Inconclusive(reason=f"no values were found that meet the assumptions {near}")
    for threshold in THRESHOLDS:
        found = _Attempt(theorem, network, threshold, EXACT).by_proof(example)
        if isinstance(found, Certified):
            return replace(found, values={"threshold": Real(threshold)})
    # No point refutes "small enough", since a smaller threshold might leave it out.
    reason = f"no threshold from 1 down to {THRESHOLDS[-1]} gives a proof"
    return Inconclusive(reason=reason, count=found.count)


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    assert isinstance(instance.statement, Theorem)
    return prove(instance.statement, arithmetic)


PROOF_SEARCH = Method("search", _attempt)


class _Attempt:
    def __init__(
        self,
        theorem: Theorem,
        network: SymbolicNetwork | RowNetwork,
        threshold: str | None,
        arithmetic: Arithmetic,
    ) -> None:
        self.theorem, self.network, self.threshold = theorem, network, threshold
        self.arithmetic, self.given = arithmetic, below(theorem, threshold)
        self.examples: list[Point] = []
        self._obstacle = ""
        """Why the first point that met the assumptions could not be tried."""
        self._draws = enumerate(self._points())

    def by_proof(self, example: Point | None = None) -> Evidence:
        if found := self.search(FIRST_DRAWS):
            return found
        if not self.examples:
            reason = "no values were found that meet the assumptions; they may be contradictory"
            if self._obstacle and self.network.shape:
                reason = f"the theorem has no value at the points tried: {self._obstacle}"
            return Inconclusive(count=len(self.examples), reason=reason)
        try:
            certificate = self.certificate(example or self.examples[0])
            if self.network.shape and (found := self._at_larger_sizes()):
                return found
            return Certified(
                count=len(self.examples), certificate=certificate, assumes=self.network.assumes
            )
        except NoProof as stuck:
            lemma = stuck.formula not in (self.network.goal, self.theorem.shows)
            where = f"the lemma {self._text(stuck.formula)}" if lemma else "the conclusion"
            reason = f"the search has no proof of {where}; give it lemmas in smaller steps"
        except MayNotRun as stuck:
            needed = self._text(stuck.formula)
            reason = f"the network runs only if {needed}, and the search has no proof of that"
        except Rejected as error:
            reason = f"the checker rejects what the search found: {error}"
        except RecursionError:
            reason = "its cases nest too deeply; state it for a smaller network"
        except Undecided as question:
            reason = str(question)
        if found := self.search(MAX_DRAWS if self.threshold is None else 0):
            return found
        return Inconclusive(count=len(self.examples), reason=reason)

    def _at_larger_sizes(self) -> Suspects | None:
        """The proof is about what was built on unknowns. On numbers the builder must work too."""
        wanted = [*self.network.unknowns, self.theorem.shows]
        sizes = [x for x, sort in self.theorem.variables.items() if sort == ("int", 0)]
        for name, size in product(sizes, LARGER_SIZES):
            if point := draw(self.given, wanted, 0, {name: Real(size)}):
                with suppress(Undecided), located(f"at {name} = {size}"):
                    if counterexample_at(self.theorem, point, EXACT):
                        return Suspects(cases=[point], count=len(self.examples))
        return None

    def _text(self, lemma: Formula) -> str:
        if isinstance(self.network, RowNetwork):
            return lemma_text(lemma, self.network.reading.translation)
        return formula_text(lemma)

    def by_points(self) -> Evidence:
        """A proof over the reals says nothing of a network that rounds."""
        found = self.search(5 * FIRST_DRAWS) if self.theorem.small is None else None
        if found:
            return found
        if self.examples and not self.arithmetic.encloses:
            return Sample(count=len(self.examples))
        reason = f"proofs are over the reals, and no point tried fails in {self.arithmetic.name}"
        return Inconclusive(count=len(self.examples), reason=f"{reason}; use --arithmetic exact")

    def certificate(self, example: Point) -> Certificate:
        limit, network = current_budget().branches, self.network
        paths: list[str] = []
        if isinstance(network, RowNetwork):
            run = network.run
            proof = proof_on_rows(argument_on_rows(network, self.given), run, network.goal, limit)
        else:
            argument = Argument(self.given, lemmas_of(self.theorem), network.goal)
            if network.models:
                prover = Prover(argument, limit)
                run, paths = network.run(prover.possible_signs)
                proof = prover.conclude(run, argument.shows)
            else:
                run, proof = TRUE, proof_of(argument, limit)
        return Certificate(
            sequent=Sequent(self.given, network.goal, run),
            example=example,
            proof=proof,
            threshold=self.threshold,
            weights=digest(network.models),
            paths=paths,
            read=list(network.read),
            input=network.rows,
            shape=network.shape,
        )

    def search(self, count: int) -> Suspects | None:
        """Go on to the draw of this number, or further until one has met the assumptions."""
        for attempt, point in self._draws:
            if point is not None and point not in self.examples and self._can_hold(point):
                try:
                    found = counterexample_at(self.theorem, point, self.arithmetic)
                except (Undefined, Undecided) as error:
                    self._obstacle = self._obstacle or str(error)
                    continue
                self.examples.append(point)
                if found:
                    return Suspects(cases=[point], count=len(self.examples))
            if attempt >= count and self.examples:
                break
        return None

    def _points(self) -> Iterator[Point | None]:
        """Simple values come first. Those that lie far out are solved for."""
        wanted = [*self.network.unknowns, self.theorem.shows]
        for attempt in range(MAX_DRAWS):
            if attempt == FIRST_DRAWS and not self.examples:
                yield self._solved(self.given, wanted)
            if attempt == FIRST_DRAWS + 1 and not self.network.models:
                yield self._solved(("and", self.given, negate(self.theorem.shows)), wanted)
            yield draw(self.given, wanted, attempt)

    def _solved(self, formula: Formula, wanted: Sequence[Term]) -> Point | None:
        with suppress(Undecided):
            if (values := solution(formula, current_budget().branches)) is not None:
                return draw(self.given, wanted, 0, values)
        return None

    def _can_hold(self, point: Point) -> bool:
        """An estimate is of the real network, so it is not blamed for rounding its very input."""
        if self.arithmetic.encloses:
            return True
        return all(x is not None and not x.q & (x.q - 1) for x in map(rational, point.values()))
