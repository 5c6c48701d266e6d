"""The methods for every length, as the core takes them; and their findings as records."""

import random
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.certificates.language import Rejected
from exactformer.certificates.records import Record, field
from exactformer.claims.instance import Case, Instance
from exactformer.claims.languages.statement import Question, question_of
from exactformer.claims.languages.table import require_an_answer
from exactformer.claims.languages.words import Word
from exactformer.errors import Undecided, brief
from exactformer.methods.automata.method import AUTOMATA
from exactformer.methods.counting.every_length import COUNTS, SUMS
from exactformer.methods.long_words import long_wrong_word
from exactformer.methods.short_words import first_wrong_word
from exactformer.verdicts.evidence import Certified, Evidence, Suspects, Unfit
from exactformer.verdicts.lengths import LengthCertificate, LengthMethod, Unsettled, WrongWord
from exactformer.verdicts.outcome import Counterexample, Outcome
from exactformer.verdicts.plan import Method, Plan
from exactformer.verdicts.words import PLAIN_LENGTH, counterexample_on

LENGTH_METHODS = [AUTOMATA, COUNTS, SUMS]
CROSS_CHECKED_LENGTHS = 8
MAX_STORED_LENGTH = 10_000_000
ADVICE = "At stated lengths, xf.forall and --against take any network"


def _attempt(
    method: LengthMethod, instance: Instance, arithmetic: Arithmetic, plan: Plan
) -> Evidence:
    question = question_of(instance)
    if question.model.graph:
        return Unfit(reason="an imported graph has no layers on which to test a premise")
    try:
        found = method.attempt(question, arithmetic, plan.interrupt)
    except Unsettled as obstacle:
        return _unfit(question, obstacle)
    except Undecided as obstacle:
        return Unfit(reason=str(obstacle))
    except Rejected as error:
        return Unfit(reason=f"the checker rejects what was found ({error})")
    if isinstance(found, WrongWord):
        return _suspects(question, _shortened(question, arithmetic, plan, found))
    require_an_answer(question, current_budget().inputs)
    return Certified(certificate=found, cases=_some_short_words(question, plan))


def _shortened(
    question: Question, arithmetic: Arithmetic, plan: Plan, found: WrongWord
) -> WrongWord:
    if found.right_below == len(found.word):
        return found
    try:
        short = first_wrong_word(question, arithmetic, plan.interrupt)
    except Unsettled as rest:
        short = WrongWord(found.word, rest.right_below)
    right_below = max(short.right_below or 0, found.right_below or 0)
    return WrongWord(min(short.word, found.word, key=len), right_below)


def _suspects(question: Question, found: WrongWord) -> Suspects:
    is_shortest = found.right_below == len(found.word)
    known = found.right_below if is_shortest else _if_any(question, found.right_below)
    return Suspects(cases=[{"word": found.word}], right_below=known)


def _unfit(question: Question, obstacle: Unsettled) -> Unfit:
    return Unfit(reason=str(obstacle), right_below=_if_any(question, obstacle.right_below))


def _if_any(question: Question, right_below: int | None) -> int | None:
    """No word in question lies below the least length, so that bound says nothing."""
    return right_below if (right_below or 0) > question.min_length else None


def _some_short_words(question: Question, plan: Plan) -> list[Case]:
    draw, first = random.Random(plan.seed), question.min_length
    near = range(first, min(first + CROSS_CHECKED_LENGTHS, PLAIN_LENGTH))
    lengths = list(filter(question.has_length, near))
    drawn = draw.choices(lengths, k=plan.cross_check) if lengths else []
    return [{"word": Word(draw.choices(question.alphabet, k=length))} for length in drawn]


def _short_words(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    if plan.method not in ("auto", *(method.name for method in METHODS)):
        return Unfit()
    question = question_of(instance)
    require_an_answer(question, current_budget().inputs)
    try:
        return _suspects(question, first_wrong_word(question, arithmetic, plan.interrupt))
    except Unsettled as rest:
        return _unfit(question, rest)


def _long_words(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    try:
        word = long_wrong_word(question_of(instance), arithmetic, plan.seed, plan.interrupt)
    except Undecided as obstacle:
        return Unfit(reason=str(obstacle))
    return Suspects(cases=[{"word": word}]) if word else Unfit(reason="no wrong word was met")


METHODS = [
    *(Method(each.name, partial(_attempt, each), can_be_chosen=True) for each in LENGTH_METHODS),
    Method("enumeration", _short_words),
    Method("search", _long_words, can_be_chosen=True),
]


def why_undecided(tried: Sequence[tuple[str, Unfit]]) -> tuple[str, str]:
    """The method that reached furthest, and what stopped each."""
    reached, by_reason = tried[-1][1].right_below, defaultdict(list)
    for name, each in tried:
        by_reason[each.reason].append(name)
    reasons = (f"for {_listed(names)}, {reason}" for reason, names in by_reason.items())
    furthest = next(name for name, each in tried if each.right_below == reached)
    return furthest, f"no method settles it: {'; '.join(reasons)}. {ADVICE}"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def confirmed_word(
    instance: Instance, arithmetic: Arithmetic, cases: Sequence[Case]
) -> Counterexample | None:
    return counterexample_on(question_of(instance), arithmetic, cases[0]["word"], LENGTH_METHODS)


def has_short_word(outcome: Outcome) -> bool:
    found = outcome.counterexample
    return found is not None and 0 < len(found.inputs[0]) <= PLAIN_LENGTH


def stored_word(instance: Instance, found: Counterexample) -> Record:
    """By runs, each the index of a token and a count, so that no word lies outside the alphabet."""
    letters = {token: index for index, token in enumerate(question_of(instance).alphabet)}
    return {"runs": [[letters[token], count] for token, count in found.variables[0]["word"].runs]}


def word_in(instance: Instance, record: Record) -> list[Case]:
    question, runs = question_of(instance), field(record, "runs", list, list)
    for run in runs:
        is_pair = list(map(type, run)) == [int, int]
        if not (is_pair and 0 <= run[0] < len(question.alphabet) and run[1] > 0):
            raise Rejected(f"{brief(run)} is not the index of a token and a count")
    length = sum(count for _, count in runs)
    if not question.has_length(length) or length > MAX_STORED_LENGTH:
        raise Rejected(f"a word of length {brief(length)} is not a case of the claim")
    return [{"word": Word.of_runs((question.alphabet[letter], count) for letter, count in runs)}]


def certificate_in(instance: Instance, arithmetic: Arithmetic, record: Record) -> LengthCertificate:
    question, name = question_of(instance), field(record, "method", str)
    for method in LENGTH_METHODS:
        if method.name == name:
            certificate = method.restore(question, arithmetic, field(record, "proof", dict))
            require_an_answer(question, current_budget().inputs)
            return certificate
    raise Rejected(f"there is no method {brief(name)} for every length")
