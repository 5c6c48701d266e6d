"""A network as a machine that reads one more token. Its state is the count of each token, and
under causal heads also their running sums. The variables hold the state before that token."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from math import lcm
from typing import TypeAlias

import numpy as np

from exactformer.arithmetic.rigorous import EXACT
from exactformer.certificates.language import TRUE, Formula, Term, is_integer
from exactformer.certificates.values import value
from exactformer.claims.languages.statement import Question
from exactformer.methods.counting.passes import running_sums
from exactformer.methods.counting.premises import (
    PremiseFails,
    require_running_sums,
    require_symbolic_counts,
)
from exactformer.methods.counting.quotients import (
    Definitions,
    Quotient,
    all_of,
    any_of,
    constant,
    content,
    relation,
)
from exactformer.model.layers import Affine, Attention, FeedForward, Head
from exactformer.model.model import Model, Token
from exactformer.reals.real import ZERO as NOUGHT
from exactformer.reals.real import Real
from exactformer.symbolic.polynomial import ONE, ZERO, Polynomial, polynomial

Row: TypeAlias = list[Quotient]
MAX_TOKENS = 64
MAX_TERMS, MAX_FACTORS = 200, 4


@dataclass(frozen=True)
class Reading:
    """What a network makes of one more token."""

    definitions: Definitions
    after: dict[Term, Polynomial]
    """The next value of each variable of the state. All start at 0."""
    logits: list[tuple[Formula, Row]] = field(default_factory=list)
    """Those of the answer are among the ones whose condition holds."""


@dataclass(frozen=True)
class Sum:
    """The sum of a head's values in one coordinate is `start` + `variable` / `denominator`."""

    variable: Term
    start: Real
    denominator: int
    head: int
    """Counted through all the layers."""
    coordinate: int
    layer: str


@dataclass(frozen=True)
class Counting:
    counts: list[Term]
    readings: list[Reading]
    """Both have an entry for each token of the alphabet."""
    sums: list[Sum] = field(default_factory=list)


def by_counts(question: Question) -> Counting:
    """The weighted rows, on symbols. A token whose count is 0 has a row of weight 0."""
    require_symbolic_counts(question.model)
    counting = _counts_alone(question)
    for letter, reading in enumerate(counting.readings):
        _read_by_counts(question, letter, reading, [reading.after[c] for c in counting.counts])
    return counting


def _read_by_counts(
    question: Question, letter: int, reading: Reading, counts: list[Polynomial]
) -> None:
    model, at = question.model, question.readout.at
    bos = [] if model.bos is None else [model.bos]
    copies = [*counts, ONE] if bos else counts

    def attend(layer: Attention, head: Head, rows: list[Row]) -> list[Row]:
        keys, values = ([_affine(row, each) for row in rows] for each in (head.key, head.value))
        results = []
        for row in rows:
            scores = [_score(layer, _affine(row, head.query), key) for key in keys]
            shares = _shares(layer, head, scores, copies, reading.definitions)
            columns = (map(Quotient.times, column, shares) for column in zip(*values, strict=True))
            results.append([sum(x, Quotient(ZERO)).over(sum(shares, ZERO)) for x in columns])
        return results

    tokens = [*question.alphabet, *bos]
    logits = _forward(question, tokens, [reading.definitions] * len(tokens), attend)
    if at == -1 or (bos and at == 0):
        reading.logits.append((TRUE, logits[letter if at == -1 else -1]))
        return
    # Any token that occurs may stand in the answer's row, and the BOS does at one length.
    present = [relation(ZERO, "<", count) for count in counts]
    present += [relation(sum(copies, ZERO), "=", constant(-at))] * len(bos)
    reading.logits.extend(zip(present, logits, strict=True))


def _score(layer: Attention, query: Row, key: Row) -> Quotient:
    assert isinstance(layer.scale, Real)
    return sum(map(Quotient.__mul__, query, key), Quotient(ZERO)).times(constant(layer.scale))


def _shares(
    layer: Attention, head: Head, scores: Row, copies: list[Polynomial], definitions: Definitions
) -> list[Polynomial]:
    """The weights of all the copies of each row, up to a positive factor. Some row is present."""
    if (head.scoring or layer.scoring) == "softmax":
        gaps = [score - scores[-1] for score in scores]
        if not all(gap.is_constant for gap in gaps):
            raise PremiseFails(f"the softmax scores of layer {layer.name!r} depend on the counts")
        powers = (constant(value(gap.numerator.term(), {}).exp()) for gap in gaps)
        return list(map(Polynomial.__mul__, copies, powers))
    rows = list(zip(copies, scores, strict=True))
    beaten = [
        any_of(*(all_of(relation(ZERO, "<", n), score.compared("<", rival)) for n, rival in rows))
        for score in scores
    ]
    return [definitions.either(x, ZERO, count) for x, count in zip(beaten, copies, strict=True)]


def by_sums(question: Question) -> Counting:
    """The last row alone, for each token that may stand in it."""
    model = question.model
    require_running_sums(model)
    counting = _counts_alone(question)
    size = sum(map(polynomial, counting.counts), constant(model.first_input_row + 1))
    starts = enumerate(_sums_of_the_bos(model))

    def attend(layer: Attention, head: Head, rows: list[Row]) -> list[Row]:
        (index, start), values = next(starts), [_affine(row, head.value) for row in rows]
        results = [[Quotient(ZERO)] * head.value.outputs for _ in rows]
        for j in head.output.reads:
            steps = [row[j] for row in values]
            before, named = _running_sum(counting, steps, start[j], (index, j, layer.name))
            for result, step in zip(results, named, strict=True):
                result[j] = Quotient(before + step).over(size)
        return results

    definitions = [reading.definitions for reading in counting.readings]
    logits = _forward(question, question.alphabet, definitions, attend)
    for reading, row in zip(counting.readings, logits, strict=True):
        reading.logits.append((TRUE, row))
    return counting


def _running_sum(
    counting: Counting, values: Row, start: Real, place: tuple[int, int, str]
) -> tuple[Polynomial, list[Polynomial]]:
    """The sum over the earlier rows, and what each token adds. It may need a new variable."""
    pairs = zip(counting.readings, values, strict=True)
    steps = [reading.definitions.without_denominator(x) for reading, x in pairs]
    if all(x.is_constant for x in values):
        terms = map(Polynomial.__mul__, map(polynomial, counting.counts), steps)
        return sum(terms, constant(start)), steps
    denominator = lcm(*(int(content(step).q) for step in steps))
    whole = all(is_integer(step.scaled(denominator).term()) for step in steps)
    variable = ("int" if whole else "real", f"s{len(counting.sums)}")
    counting.sums.append(Sum(variable, start, denominator, *place))
    for reading, step in zip(counting.readings, steps, strict=True):
        reading.after[variable] = polynomial(variable) + step.scaled(denominator)
    return constant(start) + polynomial(("*", f"1/{denominator}", variable)), steps


def _sums_of_the_bos(model: Model) -> list[Sequence[Real]]:
    """For each head. Without a BOS nothing is summed yet."""
    if model.bos is None or model.embedding is None:
        layers = (layer for layer in model.layers if isinstance(layer, Attention))
        return [[NOUGHT] * head.value.outputs for layer in layers for head in layer.heads]
    alone = np.zeros((1, 1), dtype=np.intp)
    trace, sums = running_sums(model, [model.embedding.vector(model.bos)], alone, EXACT)
    if trace.undecided.any():
        raise PremiseFails("a comparison in the row of the BOS is too close to decide")
    return [list(totals[0, 0]) for totals in sums]


def _counts_alone(question: Question) -> Counting:
    if len(question.alphabet) > MAX_TOKENS:
        raise PremiseFails(f"the alphabet has more than {MAX_TOKENS} tokens")
    counts: list[Term] = [("int", f"c{letter}") for letter in range(len(question.alphabet))]
    afters = [{c: polynomial(c) + constant(int(c == own)) for c in counts} for own in counts]
    return Counting(counts, [Reading(Definitions("u"), after) for after in afters])


def _forward(
    question: Question,
    tokens: Sequence[Token],
    definitions: Sequence[Definitions],
    attend: Callable[[Attention, Head, list[Row]], list[Row]],
) -> list[Row]:
    """The logits of each token's row."""
    embedding = question.model.embedding
    assert embedding is not None
    rows = [[Quotient(constant(x)) for x in embedding.vector(token)] for token in tokens]
    for layer in question.model.layers:
        if isinstance(layer, Attention):
            _require_small(layer, rows)
            updates = [[_affine(x, h.output) for x in attend(layer, h, rows)] for h in layer.heads]
        else:
            assert isinstance(layer, FeedForward)
            updates = [[_feed_forward(layer, *x) for x in zip(rows, definitions, strict=True)]]
        terms = zip(*updates, *([rows] if layer.residual else []), strict=True)
        rows = [[sum(x, Quotient(ZERO)) for x in zip(*parts, strict=True)] for parts in terms]
    return [_affine(row, question.readout.logits) for row in rows]


def _require_small(layer: Attention, rows: Sequence[Row]) -> None:
    """Each layer of attention multiplies the polynomials together."""
    for x in chain(*rows):
        if len(x.numerator.terms) > MAX_TERMS or x.factors.total() > MAX_FACTORS:
            raise PremiseFails(f"the rows that layer {layer.name!r} reads have too large formulas")


def _feed_forward(layer: FeedForward, row: Row, definitions: Definitions) -> Row:
    units = _affine(row, layer.hidden)
    for j in layer.output.reads:
        units[j] = definitions.activated(layer.activation, units[j])
    return _affine(units, layer.output)


def _affine(row: Row, mapping: Affine) -> Row:
    totals = [Quotient(constant(bias)) for bias in mapping.bias]
    for source in mapping.reads:
        for target, weight in mapping.weight[source].items():
            totals[target] += row[source].times(constant(weight))
    return totals
