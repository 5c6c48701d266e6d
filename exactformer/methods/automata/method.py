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
from exactformer.methods.automata.graph import Allowance, Graph, Letter, seldom_collecting
from exactformer.methods.automata.merging import classes_of
from exactformer.methods.automata.premises import FiniteNetwork, finite_network
from exactformer.methods.automata.rows import Rows
from exactformer.methods.automata.unfolding import all_words, one_word, unfolded
from exactformer.model.model import Token
from exactformer.reals.real import Real
from exactformer.verdicts.lengths import LengthMethod, Unsettled, WrongWord
from exactformer.verdicts.words import readings

FIRST_STEPS = (30_000, 250_000)
"""A short wrong word should not wait for a large automaton, so small allowances come first."""
FIRST_LENGTH = 4
RUN_SHARE = 8
"""One long word is not merged, so it may take more steps than the search that found it."""


class _Search:
    def __init__(self, network: FiniteNetwork, interrupt: Callable[[], None]) -> None:
        self._network, self._question, self._interrupt = network, network.question, interrupt
        self.right_below = self._question.min_length

    def whole(self, steps: int) -> AutomatonCertificate | Word:
        merges: list[Sequence[int]] = []
        allowance = Allowance(steps, horizon_of(self._question), self._interrupt)
        word, states, table = self._compared(allowance, merges)
        if word is not None:
            return word
        proof = merges, states, written(table)
        return AutomatonCertificate(self._question, self._network.arithmetic, *proof)

    def deepened(self, steps: int) -> Word | None:
        """Where the whole automaton cannot be had, the part that short words reach still can."""
        allowance = Allowance(steps, None, self._interrupt)
        with suppress(Unsettled):
            while self._question.has_length(self.right_below):
                longest = max(FIRST_LENGTH, self.right_below * 3 // 2)
                allowance.horizon = horizon_of(self._question, longest)
                if (word := self._compared(allowance, [])[0]) is not None:
                    return word
                self.right_below = min(longest, self._question.max_length or longest) + 1
        return None

    def _compared(
        self, allowance: Allowance, merges: list[Sequence[int]]
    ) -> tuple[Word | None, int, Table]:
        def merge(graph: Graph) -> Sequence[int]:
            merges.append(classes_of(graph, allowance))
            return merges[-1]

        question, rows = self._question, Rows(self._network.arithmetic, allowance)
        graph = unfolded(self._network, all_words(self._network), rows, merge)
        table = Table(question.reference, question.alphabet)
        try:
            return first_wrong(question, graph, table, rows), len(graph), table
        except Unsettled as obstacle:
            self.right_below = max(self.right_below, obstacle.right_below or 0)
            raise


@seldom_collecting()
def _attempt(
    question: Question, arithmetic: Arithmetic, interrupt: Callable[[], None]
) -> AutomatonCertificate | WrongWord:
    search = _Search(finite_network(question, arithmetic), interrupt)
    limit = current_budget().inputs
    try:
        for steps in [*(x for x in FIRST_STEPS if x < limit), limit]:
            try:
                found: AutomatonCertificate | Word | None = search.whole(steps)
            except Unsettled as obstacle:
                reason, found = str(obstacle), search.deepened(steps)
            if found is not None:
                return WrongWord(found, len(found)) if isinstance(found, Word) else found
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
        asking += [] if label.asker is None else [label.asker]
    return readings(question, rows.algebra, rows.matrix(asking[-1:]))[0]()


AUTOMATA = LengthMethod(
    name="automata",
    attempt=_attempt,
    restore=restored,
    run=_label_by_folds,
    runs_by="the folds of its heads",
)
