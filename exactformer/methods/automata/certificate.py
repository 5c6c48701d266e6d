"""The certificate that a network's automaton agrees with a reference, and its checker.

The checker builds the automaton from the weights, and merges its states as it is told to. Any
merging keeps every word's true path, so a bad one can give a false alarm, but no false proof.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.certificates.language import Rejected
from exactformer.certificates.records import Record, field
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.table import Table
from exactformer.methods.automata.comparison import first_wrong
from exactformer.methods.automata.graph import Allowance, Graph, Numbering
from exactformer.methods.automata.premises import finite_network
from exactformer.methods.automata.rows import Rows
from exactformer.methods.automata.unfolding import all_words, unfolded
from exactformer.verdicts.lengths import LengthCertificate

STATES_SHOWN = 12


@dataclass(frozen=True, eq=False)
class AutomatonCertificate(LengthCertificate):
    merges: Sequence[Sequence[int]]
    """Before each attention layer but the first, the class of each state."""
    states: int
    """Of the last automaton."""
    table: Sequence[Sequence[Any]]
    """For each state of the reference: its answer as text, and its successors if they matter."""
    method = "automata"

    def check(self) -> None:
        question, network = self.question, finite_network(self.question, self.arithmetic)
        rows = Rows(network.arithmetic, Allowance(current_budget().inputs, horizon_of(question)))
        unused = list(self.merges)

        def merge(graph: Graph) -> Sequence[int]:
            classes = list(unused.pop(0)) if unused else []
            is_map = len(classes) == len(graph) and set(map(type, classes)) == {int}
            if not is_map or classes != list(map(Numbering[int](), classes)):
                raise Rejected(
                    f"a merging must number the classes of {len(graph):,} states in order"
                )
            return classes

        graph = unfolded(network, all_words(network), rows, merge)
        if unused or len(graph) != self.states:
            raise Rejected("the automaton of the weights is not that of the certificate")
        table = Table(question.reference, question.alphabet)
        if (word := first_wrong(question, graph, table, rows)) is not None:
            raise Rejected(f"its automaton has a wrong answer on {word!r}")
        if written(table) != self.table:
            raise Rejected("the table of the reference is not that of the certificate")

    def to_json(self) -> dict[str, Any]:
        return {"merges": self.merges, "states": self.states, "table": self.table}

    def argument(self) -> Iterator[tuple[str, str]]:
        own = f"it is an automaton of {self.states:,} state{'s' * (self.states != 1)}"
        yield "Because", f"{own}, which agrees with this one of the reference"
        for state, (answer, *successors) in enumerate(self.table[:STATES_SHOWN]):
            moves = zip(self.question.alphabet, successors, strict=False)
            listed = ", ".join(f"{token} → {successor}" for token, successor in moves)
            yield f"State {state}", f"{'anything' if answer is None else answer}; {listed}"
        if len(self.table) > STATES_SHOWN:
            yield "and", f"{len(self.table) - STATES_SHOWN:,} more, which the certificate holds"


def restored(question: Question, arithmetic: Arithmetic, record: Record) -> AutomatonCertificate:
    merges, table = (field(record, name, list, list) for name in ("merges", "table"))
    return AutomatonCertificate(question, arithmetic, merges, field(record, "states", int), table)


def written(table: Table) -> list[list[Any]]:
    return [
        [None if answer is None else str(answer), *successors]
        for answer, successors in zip_longest(table.answers, table.successors, fillvalue=())
    ]


def horizon_of(question: Question, longest: int | None = None) -> int | None:
    """The most rows of a word in question that has at most `longest` tokens."""
    limits = [x for x in (question.max_length, longest) if x is not None]
    return min(limits) + question.model.first_input_row if limits else None
