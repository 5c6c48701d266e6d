"""The certificates of the two methods, and their runs of one long word."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from exactformer.arithmetic.base import Arithmetic, Array
from exactformer.certificates.language import TRUE, Rejected, Term, as_formula
from exactformer.certificates.records import Record, field
from exactformer.certificates.text import formula_text
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.engine.forward import Trace
from exactformer.engine.run import Run
from exactformer.errors import brief
from exactformer.methods.counting import networks
from exactformer.methods.counting.induction import Induction, Invariant, Obligation, Proofs
from exactformer.methods.counting.passes import running_sums
from exactformer.methods.counting.premises import (
    PremiseFails,
    require_reals,
    require_running_sums,
    require_weighted_rows,
)
from exactformer.methods.counting.runs import CountedRuns
from exactformer.model.model import Token
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import LengthCertificate, Unsettled
from exactformer.verdicts.words import counterexample_on

CONTROLS_SHOWN = 6


@contextmanager
def premises() -> Iterator[None]:
    try:
        yield
    except PremiseFails as cause:
        raise Unsettled(str(cause)) from None


def limit_of(question: Question) -> int | None:
    """The first length that is not in question."""
    return None if question.max_length is None else question.max_length + 1


@dataclass(frozen=True, eq=False)
class InductionCertificate(LengthCertificate):
    invariant: Invariant
    proofs: Proofs
    state: ClassVar[str]

    @staticmethod
    @abstractmethod
    def network(question: Question) -> networks.Counting: ...

    @cached_property
    def _induction(self) -> Induction:
        with premises():
            require_reals(self.arithmetic)
            return Induction(self.question, self.network(self.question))

    def check(self) -> None:
        with premises():
            self._induction.check(self.invariant, self.proofs, limit_of(self.question))
        if self.question.has_length(0) and counterexample_on(
            self.question, self.arithmetic, Word(), []
        ):
            raise Rejected("the answer on the empty word is wrong")

    def to_json(self) -> dict[str, Any]:
        letters = range(len(self.question.alphabet))
        return {
            "controls": [
                {"control": control, "facts": facts}
                | {
                    x: [self.proofs[x, control, i] for i in letters]
                    for x in ("invariant", "answer")
                }
                for control, facts in self.invariant.items()
            ]
        }

    @classmethod
    def restore(cls, question: Question, arithmetic: Arithmetic, record: Record) -> Self:
        invariant = {}
        proofs: dict[Obligation, Any] = {}
        for part in field(record, "controls", list, dict):
            control = tuple(field(part, "control", list, int))
            invariant[control] = as_formula(field(part, "facts", list))
            for about in ("invariant", "answer"):
                for letter, proof in enumerate(field(part, about, list, list)):
                    proofs[about, control, letter] = proof
        return cls(question, arithmetic, invariant, proofs)

    def argument(self) -> Iterator[tuple[str, str]]:
        network, machine = self._induction.network, self._induction.machine
        shown = {c: f"#{x}" for c, x in zip(network.counts, self.question.alphabet, strict=True)}
        shown |= {each.variable: f"S{each.variable[1][1:]}" for each in network.sums}
        yield "By", f"induction on the length, with {self.state} in {len(self.proofs)} steps"
        for each in network.sums:
            times = "" if each.denominator == 1 else f"{brief(each.denominator)} times "
            source = f"value {each.coordinate} of a head of layer {each.layer!r}"
            yield "Where", f"{shown[each.variable]} is {times}the sum over the tokens of {source}"
        for index, (control, facts) in enumerate(self.invariant.items()):
            if index == CONTROLS_SHOWN:
                yield "and", f"likewise in {len(self.invariant) - index:,} more states"
                break
            text = formula_text(_renamed(facts, {**shown, **machine.registers}))
            if where := machine.describe(control):
                yield "and" if index else "Invariant", f"at {where}: {text}"
            elif facts != TRUE:
                yield "Invariant", text


def _renamed(node: Any, shown: Mapping[Term, str]) -> Any:
    if isinstance(node, str) or node in shown:
        return ("int", shown[node]) if node in shown else node
    return tuple(_renamed(part, shown) for part in node)


class ByCounts(InductionCertificate):
    method, state = "counts", "the count of each token"
    network = staticmethod(networks.by_counts)


class BySums(InductionCertificate):
    method, state = "sums", "the counts and the running sums"
    network = staticmethod(networks.by_sums)


def label_by_weighted_rows(question: Question, arithmetic: Arithmetic, word: Word) -> Token | Real:
    with premises():
        require_reals(arithmetic)
        require_weighted_rows(question.model)
    return CountedRuns(question.model, arithmetic).label(word)


def label_by_running_sums(question: Question, arithmetic: Arithmetic, word: Word) -> Token | Real:
    with premises():
        require_reals(arithmetic)
        require_running_sums(question.model)
    letter_of = {token: letter for letter, token in enumerate(question.alphabet)}
    return Run(sums_on(question, [[letter_of[x] for x in word]], arithmetic)[0], 0).label


def sums_on(
    question: Question, words: Sequence[Sequence[int]], arithmetic: Arithmetic
) -> tuple[Trace, list[Array]]:
    """The words are of one length, and hold indices into the alphabet."""
    model = question.model
    assert model.embedding is not None
    bos = [] if model.bos is None else [model.bos]
    vectors = list(map(model.embedding.vector, [*question.alphabet, *bos]))
    rows = np.array([[len(question.alphabet)] * len(bos) + [*word] for word in words], np.intp)
    return running_sums(model, vectors, rows, arithmetic)
