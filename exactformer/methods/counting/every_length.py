"""The methods `counts` and `sums`: guess an invariant and have it checked, or find a wrong word."""

from collections.abc import Callable
from itertools import product

from exactformer.arithmetic.base import Arithmetic
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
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
from exactformer.methods.counting.guessing.proofs import Weakening
from exactformer.methods.counting.guessing.trials import (
    SumTrials,
    Trials,
    WeightedTrials,
    states_along,
)
from exactformer.methods.counting.induction import Induction, is_count_formula
from exactformer.methods.counting.machines import MAX_STATES
from exactformer.methods.counting.one_length import by_each_length
from exactformer.methods.counting.premises import (
    require_reals,
    require_running_sums,
    require_weighted_rows,
)
from exactformer.verdicts.lengths import LengthMethod, Unsettled, WrongWord
from exactformer.verdicts.words import counterexample_on

SHORT_LENGTH = 6
MAX_SHORT_WORDS = 256


def _by_counts(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> InductionCertificate | WrongWord:
    with premises():
        require_reals(arithmetic)
        require_weighted_rows(question.model)
    found: InductionCertificate | WrongWord | Unsettled
    try:
        found = _by_induction(ByCounts, WeightedTrials(question, interrupt), arithmetic, interrupt)
    except Unsettled as stuck:
        found = stuck
    is_open = not isinstance(found, InductionCertificate) and not _is_shortest(found)
    if is_open and is_count_formula(question.reference):
        assert not isinstance(found, InductionCertificate)
        first = max(found.right_below or 0, question.min_length)
        if isinstance(reached := by_each_length(question, first, interrupt), WrongWord):
            return reached
        if isinstance(found, WrongWord):
            return WrongWord(found.word, reached)
        found.right_below = reached
    if isinstance(found, Unsettled):
        raise found
    return found


def _is_shortest(found: WrongWord | Unsettled) -> bool:
    return isinstance(found, WrongWord) and found.right_below == len(found.word)


def _by_sums(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> InductionCertificate | WrongWord:
    with premises():
        require_reals(arithmetic)
        require_running_sums(question.model)
    return _by_induction(BySums, SumTrials(question, interrupt), arithmetic, interrupt)


def _by_induction(
    kind: type[InductionCertificate],
    trials: Trials,
    arithmetic: Arithmetic,
    interrupt: Callable[[], None],
) -> InductionCertificate | WrongWord:
    question, size = trials.question, len(trials.question.alphabet)
    if question.has_length(0) and counterexample_on(question, arithmetic, Word(), []):
        return WrongWord(Word(), 0)
    depth = max(n for n in range(SHORT_LENGTH + 1) if size**n <= MAX_SHORT_WORDS)
    depth = min(depth, question.max_length or depth)
    short = list(product(range(size), repeat=depth))
    right_below, failures = max(depth + 1, question.min_length), []
    with premises():
        induction = Induction(question, kind.network(question))
        if word := trials.shortest_wrong(short, range(1, depth + 1)):
            return WrongWord(word, len(word))
        samples = states_along(induction, short)
        for is_fine in (False, True) if induction.network.sums else (False,):
            guess = Guess(induction, is_fine=is_fine)
            for control, states in samples.items():
                guess.admit(control, states)
            search = Weakening(induction, guess, limit_of(question), interrupt)
            search.run()
            if search.below == limit_of(question):
                return kind(question, arithmetic, search.invariant, search.proofs())
            if search.below is not None and search.below > right_below:
                induction.check(search.invariant, search.proofs(), search.below)
                right_below = search.below
            if word := trials.wrong_at(right_below, search.failures):
                return WrongWord(word, right_below)
            failures += search.failures
            if search.obstacle or not induction.machine.is_whole:
                break
    if word := trials.wrong_from(right_below, failures):
        return WrongWord(word, right_below)
    if right_below > trials.longest:
        raise Unsettled(f"only words of up to {trials.longest:,} tokens are run", right_below)
    if not induction.machine.is_whole:
        raise Unsettled(f"the reference has over {MAX_STATES} states; use xf.counters", right_below)
    reason = search.obstacle or "no invariant of the counts and sums was found that proves it"
    raise Unsettled(reason, right_below)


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
