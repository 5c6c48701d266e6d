"""The methods `counts` and `sums`: guess an invariant and have it checked, or find a wrong word."""

from collections.abc import Callable, Sequence
from itertools import product

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.errors import Undecided
from exactformer.methods.counting.certificate import (
    ByCounts,
    BySums,
    InductionCertificate,
    label_by_running_sums,
    label_by_weighted_rows,
    limit_of,
    premises,
)
from exactformer.methods.counting.guessing.facts import Guess
from exactformer.methods.counting.guessing.proofs import Failure, Weakening
from exactformer.methods.counting.guessing.trials import (
    SumTrials,
    Trials,
    WeightedTrials,
    states_along,
)
from exactformer.methods.counting.guessing.words import Letters
from exactformer.methods.counting.induction import Induction, is_count_formula
from exactformer.methods.counting.machines import MAX_STATES
from exactformer.methods.counting.one_length import by_each_length
from exactformer.methods.counting.premises import (
    PremiseFails,
    require_reals,
    require_running_sums,
    require_weighted_rows,
)
from exactformer.verdicts.lengths import LengthMethod, Unsettled, WrongWord
from exactformer.verdicts.words import counterexample_on

SHORT_LENGTH = 6
MAX_SHORT_WORDS = 256
INPUTS_PER_RUN = 2_000
INPUTS_PER_RUN_TO_SHORTEN = 100
"""What a run on weighted rows is charged to --max-inputs. A known failure is worth more runs."""


def _by_counts(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> InductionCertificate | WrongWord:
    with premises():
        require_reals(arithmetic)
        require_weighted_rows(question.model)
    attempt = _Attempt(ByCounts, WeightedTrials(question, interrupt), arithmetic, interrupt)
    if found := attempt.settled():
        return found
    word = attempt.wrong_word()
    if is_count_formula(question.reference):
        runs = current_budget().inputs // (INPUTS_PER_RUN_TO_SHORTEN if word else INPUTS_PER_RUN)
        reached = by_each_length(question, attempt.right_below, runs, interrupt)
        if isinstance(reached, WrongWord):
            return reached
        attempt.right_below = reached
    return attempt.ending_with(word)


def _by_sums(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> InductionCertificate | WrongWord:
    with premises():
        require_reals(arithmetic)
        require_running_sums(question.model)
    attempt = _Attempt(BySums, SumTrials(question, interrupt), arithmetic, interrupt)
    return attempt.settled() or attempt.ending_with(attempt.wrong_word())


class _Attempt:
    def __init__(
        self,
        kind: type[InductionCertificate],
        trials: Trials,
        arithmetic: Arithmetic,
        interrupt: Callable[[], None],
    ) -> None:
        self._kind, self._trials, self._question = kind, trials, trials.question
        self._arithmetic, self._interrupt = arithmetic, interrupt
        self.right_below = self._question.min_length
        """It rises only by running all the shorter words, or by a proof that has been checked."""
        self._failures: list[Failure] = []
        self._reason = "no invariant of the counts and sums was found that proves it"

    def settled(self) -> InductionCertificate | WrongWord | None:
        """A proof, or a shortest wrong word."""
        question, size = self._question, len(self._question.alphabet)
        depth = max(n for n in range(SHORT_LENGTH + 1) if size**n <= MAX_SHORT_WORDS)
        depth = min(depth, SHORT_LENGTH if question.max_length is None else question.max_length)
        short = list(product(range(size), repeat=depth))
        try:
            if question.has_length(0) and counterexample_on(question, self._arithmetic, Word(), []):
                return WrongWord(Word(), 0)
            if word := self._trials.shortest_wrong(short, range(1, depth + 1)):
                return WrongWord(word, len(word))
            self.right_below = max(self.right_below, depth + 1)
            return self._by_invariants(Induction(question, self._kind.network(question)), short)
        except (PremiseFails, Undecided) as obstacle:
            self._interrupt()
            self._reason = str(obstacle)
            return None

    def _by_invariants(
        self, induction: Induction, short: Sequence[Letters]
    ) -> InductionCertificate | WrongWord | None:
        samples, limit = states_along(induction, short), limit_of(self._question)
        for is_fine in (False, True) if induction.network.sums else (False,):
            guess = Guess(induction, is_fine=is_fine)
            for control, states in samples.items():
                guess.admit(control, states)
            search = Weakening(induction, guess, limit, self._interrupt)
            search.run()
            if search.below == limit:
                proof = search.invariant, search.proofs()
                return self._kind(self._question, self._arithmetic, *proof)
            self._failures += search.failures
            if search.below is not None and search.below > self.right_below:
                induction.check(search.invariant, search.proofs(), search.below)
                self.right_below = search.below
            if word := self._trials.wrong_at(self.right_below, search.failures):
                return WrongWord(word, self.right_below)
            if not induction.machine.is_whole:
                raise PremiseFails(f"the reference has over {MAX_STATES} states; use xf.counters")
            if search.obstacle:
                raise Undecided(search.obstacle)
        return None

    def wrong_word(self) -> Word | None:
        return self._trials.wrong_from(max(1, self.right_below), self._failures)

    def ending_with(self, word: Word | None) -> WrongWord:
        if word:
            return WrongWord(word, self.right_below)
        too_long = f"a word of over {self._trials.longest:,} tokens may be wrong, but is not run"
        is_too_long = self.right_below > self._trials.longest
        raise Unsettled(too_long if is_too_long else self._reason, self.right_below)


COUNTS = LengthMethod(
    name=ByCounts.method,
    attempt=_by_counts,
    restore=ByCounts.restore,
    run=label_by_weighted_rows,
    runs_by="weighted rows",
)
SUMS = LengthMethod(
    name=BySums.method,
    attempt=_by_sums,
    restore=BySums.restore,
    run=label_by_running_sums,
    runs_by="running sums",
)
