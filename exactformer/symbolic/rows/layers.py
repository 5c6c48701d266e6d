"""The rows after each layer. A state has a term for each column, in the variable of the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from exactformer.certificates.language import Term, substitute
from exactformer.errors import InputError, located
from exactformer.model.activations import Activation, Piecewise
from exactformer.model.features import FRAME, Understood
from exactformer.model.layers import HARDMAXES, Affine, Attention, FeedForward
from exactformer.model.model import Model
from exactformer.model.patterns import PATTERNS
from exactformer.model.programs import (
    Activate,
    Add,
    Given,
    Linear,
    Multiply,
    RowFunction,
    lowered,
)
from exactformer.model.repeats import Listing, Loop
from exactformer.reals.syntax import Formula
from exactformer.symbolic.ranges import binder_of, members
from exactformer.symbolic.rows.embedding import embedded, evaluated
from exactformer.symbolic.rows.heads import Head, attended
from exactformer.symbolic.rows.sequences import Places, equations
from exactformer.symbolic.scope import Binder, Scope
from exactformer.symbolic.unknowns import simplified, term_for

_CHOICES = f"pattern pattern={'|'.join(PATTERNS)} scoring=softmax|{'|'.join(HARDMAXES)}"
TRANSLATED = Understood(
    FRAME,
    Attention=f"name heads scale scale=formula residual {_CHOICES}",
    Head=f"query key value output {_CHOICES}",
    Window="before after",
    FeedForward="name hidden output gate residual activation activation=relu|identity",
    Piecewise="knots pieces",
    Index="variable first last",
    Listing="parts",
    Repeat="index items",
    Loop="index layers",
)


@dataclass
class Stage:
    before: list[Term]
    after: list[Term]
    heads: Sequence[Head] = ()
    entries: Sequence[Term] = ()
    """The sequences that it brought in."""
    loop: Binder | None = None
    """If it is repeated, its terms also have this variable."""


@dataclass
class Translation:
    model: Model
    rows: Places
    input: list[Term]
    output: list[Term] = field(default_factory=list)
    stages: dict[str, Stage] = field(default_factory=dict)


def translated(model: Model, input: Listing, scope: Scope) -> Translation:
    TRANSLATED.require(model, "cannot be run on an unknown number of rows")
    scope.require(("<=", "1", members(input)[1]))
    input = input if model.bos is None else Listing((model.bos,)) + input
    rows = Places(scope, members(input)[1])
    if model.readout:
        at = model.readout.at
        scope.require(("<=", str(at + 1 if at >= 0 else -at), rows.length))
    found = Translation(model, rows, state := embedded(model, input, rows))
    layers: Any = model.layers
    for layer in layers:
        state = (
            _loop(layer, state, found) if isinstance(layer, Loop) else _layer(layer, state, found)
        )
    found.output = state
    return found


def _loop(loop: Loop, state: list[Term], found: Translation) -> list[Term]:
    """A column that some layer writes becomes a sequence over the turns, too."""
    rows, scope, binder = found.rows, found.rows.scope, binder_of(loop.index)
    k, first, last = binder
    written = sorted({column for layer in loop.layers for column in _written(layer, len(state))})
    with scope.within(binder):
        entries = {column: rows.entry("real", "state") for column in written}

    def before(turn: Term) -> list[Term]:
        return [substitute(entries[c], k, turn) if c in entries else x for c, x in enumerate(state)]

    def equate(turn: Term, values: list[Term]) -> None:
        with scope.within(rows.binder):
            scope.state(equations(*([x[c] for c in written] for x in (before(turn), values))))

    equate(first, state)
    with scope.within(binder):
        after = before(k)
        for layer in loop.layers:
            after = _layer(layer, after, found)
            found.stages[layer.name].loop = binder
        equate(("+", k, "1"), after)
    return before(simplified(("+", last, "1")))


def _written(layer: Attention | FeedForward | Loop, width: int) -> Sequence[int]:
    if isinstance(layer, Loop):
        raise InputError("layers that are repeated an unknown number of times cannot be nested")
    if not layer.residual:
        return range(width)
    maps = [x.output for x in layer.heads] if isinstance(layer, Attention) else [layer.output]
    return [column for each in maps for column in each.writes]


def _layer(layer: Attention | FeedForward, state: list[Term], found: Translation) -> list[Term]:
    rows, scope, program = found.rows, found.rows.scope, lowered(layer)
    if layer.name in found.stages:
        raise InputError(f"the name {layer.name!r} is used twice")
    count, heads = len(scope.entries), []
    with located(f"layer {layer.name!r}"):
        for head in program.heads:
            given = head.scale
            scale = (
                evaluated(given, n=rows.length) if isinstance(given, Formula) else term_for(given)
            )
            vectors = (_value(x, [state], scope) for x in (head.query, head.key, head.value))
            query, key, value = (list(map(rows.abbreviated, vector)) for vector in vectors)
            heads.append(attended(head, scale, query, key, value, rows))
        with scope.within(rows.binder):
            after = _value(program.output, [state, *(head.results for head in heads)], scope)
    found.stages[layer.name] = Stage(state, after, heads, scope.entries[count:])
    return after


def _value(function: RowFunction, given: Sequence[list[Term]], scope: Scope) -> list[Term]:
    match function:
        case Given(index):
            return given[index]
        case Linear(x, mapping):
            return affine(_value(x, given, scope), mapping)
        case Multiply(x, y):
            pairs = zip(_value(x, given, scope), _value(y, given, scope), strict=True)
            return [simplified(("*", *pair)) for pair in pairs]
        case Add(x, y, columns):
            total = list(_value(x, given, scope))
            for c, term in zip(columns or range(len(total)), _value(y, given, scope), strict=True):
                total[c] = simplified(("+", total[c], term))
            return total
        case Activate(x, activation):
            return [_activated(activation, term, scope) for term in _value(x, given, scope)]
    raise InputError(f"a {type(function).__name__} cannot be run on an unknown number of rows")


def affine(vector: Sequence[Term], mapping: Affine) -> list[Term]:
    totals = [[term_for(bias)] for bias in mapping.bias]
    for x, weights in zip(vector, mapping.weight, strict=True):
        for output, weight in weights.items():
            totals[output].append(("*", term_for(weight), x))
    return [simplified(("+", *terms)) for terms in totals]


def _activated(activation: Activation, x: Term, scope: Scope) -> Term:
    if not isinstance(activation, Piecewise):
        return x if activation == "identity" else scope.chosen("real", ("<", x, "0"), "0", x)
    knots = list(map(term_for, activation.knots))
    for low, high in pairwise(knots):
        scope.require(("<", low, high))
    result, *others = (("+", ("*", term_for(a), x), term_for(b)) for a, b in activation.pieces)
    unit: Term = result
    for knot, piece in zip(knots, others, strict=True):
        unit = scope.chosen("real", ("<", x, knot), unit, piece)
    return unit
