"""Taking a graph of words through a network, a layer at a time.

The invariant: for every word that the first graph spells, within the horizon, some accepting path
spells that word and is labelled with its true rows, in the columns that anything later reads.
"""

from collections.abc import Callable, Sequence

from exactformer.methods.automata.graph import Edge, Graph, Letter
from exactformer.methods.automata.heads import HeadOnGraph, Label, zeros_for
from exactformer.methods.automata.premises import FiniteNetwork, Stage
from exactformer.methods.automata.rows import Rows
from exactformer.verdicts.lengths import Unsettled

Merge = Callable[[Graph], Sequence[int]]
"""Gives each state a class. It is asked before each attention layer but the first."""


def all_words(network: FiniteNetwork) -> Graph:
    """A state is a position, modulo the period. An edge's label is that position and its letter."""
    period, letters = len(network.positions or [0]), range(len(network.question.alphabet))
    edges: list[list[Edge]] = [
        [(letter, (letter, place), (place + 1) % period) for letter in letters]
        for place in range(period)
    ]
    if network.question.model.bos is None:
        return Graph(edges, [0], range(period))
    return Graph([*edges, [(None, (None, 0), 1 % period)]], [period], range(period))


def one_word(network: FiniteNetwork, letters: Sequence[Letter]) -> Graph:
    period = len(network.positions or [0])
    edges = [[(letter, (letter, row % period), row + 1)] for row, letter in enumerate(letters)]
    return Graph([*edges, []], [0], [len(letters)])


def unfolded(network: FiniteNetwork, words: Graph, rows: Rows, merge: Merge | None) -> Graph:
    """Along each accepting path, the last `asker` is the row with the answer."""
    graph, at = _embedded(network, words, rows), network.question.readout.at
    attending = [stage for stage in network.stages if stage.attends]
    if not attending:
        graph = _marked(graph, at, rows)
    for stage in network.stages:
        answers_last = False
        try:
            if merge and stage.attends and stage is not attending[0]:
                graph = graph.merged(merge(graph))
            if attending and stage is attending[-1]:
                graph, answers_last = _marked(graph, at, rows), at == -1 or stage.is_full
                graph = _put_off(graph, rows) if at != -1 and stage.is_full else graph
            graph = _through(stage, graph, rows, answers_last=answers_last)
        except Unsettled as obstacle:
            raise type(obstacle)(f"layer {stage.name!r} has {obstacle}") from None
    return graph


def _embedded(network: FiniteNetwork, words: Graph, rows: Rows) -> Graph:
    model, alphabet, labels = network.question.model, network.question.alphabet, words.labels()
    assert model.embedding is not None
    tokens = (model.bos if letter is None else alphabet[letter] for letter, _ in labels)
    state = rows.algebra.matrix(list(map(model.embedding.vector, tokens)))
    if network.positions:
        offsets = rows.algebra.matrix([network.positions[place] for _, place in labels])
        state = rows.arithmetic.add(state, offsets)
    embedded = (Label(row, row) for row in rows.named(state, network.embedded))
    return words.relabelled(dict(zip(labels, embedded, strict=True)))


def _marked(graph: Graph, at: int, rows: Rows) -> Graph:
    """Only row `at` asks. For the last row they all do, as any may turn out to be the last."""
    if at == -1:
        return graph
    if at < 0:
        return _marked(graph.reversed(), -1 - at, rows).reversed()

    def step(row: int, label: Label) -> tuple[Label, int]:
        return Label(label.row, label.row if row == at else None), min(row, at) + 1

    return graph.product(lambda state: 0, step, rows.allowance)[0]


def _put_off(graph: Graph, rows: Rows) -> Graph:
    """A row that reads all the rows has the same results if it asks at the end of the word."""

    def step(held: int | None, label: Label) -> tuple[Label, int | None]:
        asker = label.asker if held is None else held
        return Label(label.row, asker), asker

    return graph.product(lambda state: None, step, rows.allowance)[0]


def _through(stage: Stage, graph: Graph, rows: Rows, *, answers_last: bool) -> Graph:
    program = stage.program
    for head, kept, decay in zip(program.heads, stage.needs.results, stage.decays, strict=True):
        if kept:
            on_graph = HeadOnGraph(rows, graph, head, program.seen, kept)
            graph = on_graph.attended(decay, answers_last=answers_last)
        else:
            unread = zeros_for(rows, head)
            new = {x: x._replace(results=(*x.results, unread)) for x in graph.labels()}
            graph = graph.relabelled(new)
    labels = graph.labels()
    asking = [x for x in labels if x.asker is not None]
    outputs = rows.apply(program.output, [(x.asker, *x.results) for x in asking], stage.wanted)
    updated = {x: Label(row, row) for x, row in zip(asking, outputs, strict=True)}
    return graph.relabelled({x: updated.get(x, Label(x.row, None)) for x in labels})
