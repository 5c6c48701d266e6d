"""Looking for an automaton's certificate, or for the shortest word on which it is wrong."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.table import Table
from exactformer.claims.languages.words import Word
from exactformer.errors import Undecided
from exactformer.methods.automata.certificate import (
    AutomatonCertificate,
    horizon_of,
    restored,
    written,
)
from exactformer.methods.automata.comparison import first_wrong
from exactformer.methods.automata.graph import Allowance, Graph, Letter
from exactformer.methods.automata.merging import classes_of
from exactformer.methods.automata.premises import FiniteNetwork, finite_network
from exactformer.methods.automata.rows import Rows
from exactformer.methods.automata.unfolding import all_words, one_word, unfolded
from exactformer.model.model import Token
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import LengthMethod, Unsettled, WrongWord
from exactformer.verdicts.words import readings

FIRST_STEPS = 40_000
"""A short wrong word should not wait for a large automaton, so a small allowance comes first."""
FIRST_LENGTH = 4
RUN_SHARE = 8
"""One long word is not merged, so it may take more steps than the search that found it."""


class _Search:
    def __init__(self, network: FiniteNetwork, interrupt: Callable[[], None]) -> None:
        self.network, self.question, self.interrupt = network, network.question, interrupt
        self.table = Table(self.question.reference, self.question.alphabet)
        self.right_below = self.question.min_length

    def wrong_word(self, steps: int, longest: int | None = None) -> Word | None:
        """Among the words of up to `longest` tokens. It leaves its `merges` and `graph` behind."""
        allowance = Allowance(steps, horizon_of(self.question, longest), self.interrupt)
        rows = Rows(self.network.arithmetic, allowance)
        self.merges: list[Sequence[int]] = []

        def merge(graph: Graph) -> Sequence[int]:
            self.merges.append(classes_of(graph, allowance))
            return self.merges[-1]

        self.graph = unfolded(self.network, all_words(self.network), rows, merge)
        self.table = Table(self.question.reference, self.question.alphabet)
        try:
            return first_wrong(self.question, self.graph, self.table, rows)
        except Unsettled as obstacle:
            self.right_below = max(self.right_below, obstacle.right_below or 0)
            raise

    def deepened(self, steps: int) -> Word | None:
        """Where the whole automaton cannot be had, the part that short words reach still can."""
        with suppress(Unsettled):
            while self.question.has_length(self.right_below):
                longest = max(FIRST_LENGTH, self.right_below * 3 // 2)
                if (word := self.wrong_word(steps, longest)) is not None:
                    return word
                self.right_below = longest + 1
        return None


def _attempt(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> AutomatonCertificate | WrongWord:
    search, limit = (
        _Search(finite_network(question, arithmetic), interrupt),
        current_budget().inputs,
    )
    try:
        for steps in sorted({min(FIRST_STEPS, limit), limit}):
            try:
                word = search.wrong_word(steps)
            except Unsettled as obstacle:
                reason = str(obstacle)
                if (word := search.deepened(steps)) is None:
                    continue
            if word is not None:
                return WrongWord(word, len(word))
            proof = search.merges, len(search.graph), written(search.table)
            return AutomatonCertificate(question, search.network.arithmetic, *proof)
    except Undecided as obstacle:
        reason = str(obstacle)
    raise Unsettled(reason, search.right_below)


def _label_by_folds(question: Question, arithmetic: Arithmetic, word: Word) -> Token | Real:
    """The graph of one word is a single path, and stays one."""
    network = finite_network(question, arithmetic)
    rows = Rows(network.arithmetic, Allowance(RUN_SHARE * current_budget().inputs))
    index = {token: letter for letter, token in enumerate(question.alphabet)}
    letters: list[Letter] = [None] * question.model.first_input_row
    graph = unfolded(network, one_word(network, [*letters, *(index[x] for x in word)]), rows, None)
    (state,), asking = graph.initial, []
    while graph.edges[state]:
        ((_, label, state),) = graph.edges[state]
        asking += [label.row] if label.asks else []
    return readings(question, rows.algebra, rows.matrix(asking[-1:]))[0]()


AUTOMATA = LengthMethod(
    name="automata",
    attempt=_attempt,
    restore=restored,
    run=_label_by_folds,
    runs_by="the folds of its heads",
)
