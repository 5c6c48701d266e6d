"""Everything that a network does on symbols, as one formula with a case for each comparison.

The formula is true whichever cases are followed: of one that is not, it says only its condition.
To leave out a case that can arise therefore loses a proof, and never gains one.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from exactformer.certificates.language import TRUE, Formula, Term
from exactformer.symbolic.arithmetic import Symbolic
from exactformer.symbolic.polynomial import Polynomial

SIGNS = {"<": -1, "=": 0, ">": 1}
Guide: TypeAlias = Callable[[str, Sequence[Formula], Term], Sequence[str]]
"""From the signs so far and their conditions, the signs of a further term that are followed."""


def all_paths(
    run: Callable[[Symbolic], Formula], guide: Guide, eagerly: bool = False
) -> tuple[Formula, list[str]]:
    """The formula, and the signs along each path. `run` says what came out, as equations.

    `eagerly` it splits on every comparison of the whole pass, whether its result is used or not.
    """
    questions: dict[str, Term] = {}
    results: dict[str, Formula] = {}
    pending = [""]
    while pending:
        walk = _Walk(pending.pop(), guide)
        result = run(Symbolic(walk.sign_of, not eagerly))
        results[walk.signs] = result
        for length, question in enumerate(walk.asked):
            if questions.setdefault(walk.signs[:length], question) != question:
                raise AssertionError("one run has asked two different questions at one point")
        pending += walk.turns

    def tree(signs: str) -> Formula:
        if signs not in questions:
            return results.get(signs, TRUE)
        return ("or", *(("and", condition(questions[signs], s), tree(signs + s)) for s in SIGNS))

    return tree(""), sorted(results)


def condition(term: Term, sign: str) -> Formula:
    return ("<", "0", term) if sign == ">" else (sign, term, "0")


class _Walk:
    """One run. It takes the given signs, and after them the first that the guide offers."""

    def __init__(self, signs: str, guide: Guide) -> None:
        self.signs, self.guide = signs, guide
        self.asked: dict[Term, int] = {}
        self.turns: list[str] = []

    def sign_of(self, p: Polynomial) -> int:
        term = p.term()
        if term not in self.asked:
            if len(self.asked) == len(self.signs):
                conditions = list(map(condition, self.asked, self.signs))
                first, *others = self.guide(self.signs, conditions, term) or "="
                self.turns += [self.signs + sign for sign in others]
                self.signs += first
            self.asked[term] = SIGNS[self.signs[len(self.asked)]]
        return self.asked[term]


def retracing(paths: Sequence[str]) -> Guide:
    """A guide along paths that were found before."""
    known = {path[:length] for path in paths for length in range(len(path) + 1)}
    return lambda signs, conditions, term: [sign for sign in SIGNS if signs + sign in known]
