"""Searching the product of a network's graph and a reference, breadth first, for a wrong answer."""

from collections.abc import Callable
from functools import cache
from typing import Any

from exactformer.claims.conditions import as_operand, equal
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.table import Table
from exactformer.claims.languages.words import Word
from exactformer.engine.run import NoAnswer
from exactformer.errors import Undecided
from exactformer.methods.automata.graph import Graph, Letter, by_depth
from exactformer.methods.automata.rows import Rows
from exactformer.verdicts.lengths import OutOfBudget
from exactformer.verdicts.words import readings

Node = tuple[int, int, int | None, int]
"""A state of the graph, one of the reference, the row with the answer if it has gone by, and how
many more rows the shortest word in question has."""


def first_wrong(question: Question, graph: Graph, table: Table, rows: Rows) -> Word | None:
    """A shortest word, within the horizon, along which some accepting path has a wrong answer."""
    is_wrong, final, horizon = (
        _judge(question, graph, table, rows),
        set(graph.final),
        rows.allowance.horizon,
    )
    bos = question.model.first_input_row
    queue: list[Node] = [(state, 0, None, question.min_length + bos) for state in graph.initial]
    came_from: dict[Node, tuple[Node, Letter] | None] = dict.fromkeys(queue)
    for depth, node in by_depth(queue):
        state, expected, held, lacking = node
        try:
            if not lacking and state in final and is_wrong(held, expected):
                return _spelled(question, came_from, node)
            if depth == horizon:
                continue
            rows.allowance.spend(len(graph.edges[state]))
            known = len(table.successors)
            after, lacking = table.after(expected), max(0, lacking - 1)
            rows.allowance.spend((len(table.successors) - known) * len(after))
        except Undecided as obstacle:
            where = "the product with the reference has " * isinstance(obstacle, OutOfBudget)
            raise OutOfBudget(f"{where}{obstacle}", depth - bos) from None
        for letter, label, target in graph.edges[state]:
            row = held if label.asker is None else label.asker
            following = target, expected if letter is None else after[letter], row, lacking
            if following not in came_from:
                came_from[following] = node, letter
                queue.append(following)
    return None


def _judge(
    question: Question, graph: Graph, table: Table, rows: Rows
) -> Callable[[int | None, int], bool]:
    asking = list(dict.fromkeys(x.asker for x in graph.labels() if x.asker is not None))
    labels = readings(question, rows.algebra, rows.matrix(asking)) if asking else []
    reading = dict(zip(asking, labels, strict=True))

    @cache
    def answer(row: int | None) -> Any:
        try:
            return None if row is None else as_operand(reading[row]())
        except NoAnswer:
            return None

    def is_wrong(row: int | None, state: int) -> bool:
        right = table.answers[state]
        return right is not None and (answer(row) is None or not equal(answer(row), right))

    return is_wrong


def _spelled(
    question: Question, came_from: dict[Node, tuple[Node, Letter] | None], node: Node
) -> Word:
    letters = []
    while (before := came_from[node]) is not None:
        node, letter = before
        letters.append(letter)
    return Word(question.alphabet[letter] for letter in reversed(letters) if letter is not None)
