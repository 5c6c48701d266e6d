"""A model of stored layers, one of which at most is attention."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cmp_to_key, partial
from itertools import pairwise

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.rigorous import EXACT
from exactformer.engine.attention import HeadTrace
from exactformer.engine.forward import forward_on
from exactformer.engine.inputs import embed
from exactformer.engine.linear import Algebra
from exactformer.errors import Undecided
from exactformer.methods.bounds.curves import applied, divided
from exactformer.methods.bounds.forms import Form, Symbols, assembled
from exactformer.methods.bounds.layout import DoesNotFit
from exactformer.methods.bounds.network import CONSTANT, Table, Tabulated, affine
from exactformer.methods.bounds.numbers import Numbers
from exactformer.model.features import FRAME, ROW_LAYERS, Understood
from exactformer.model.layers import HARDMAXES, Attention
from exactformer.model.model import Model, Token
from exactformer.model.norms import Norm
from exactformer.model.programs import (
    Activate,
    Add,
    Given,
    Linear,
    Multiply,
    Normalise,
    RowFunction,
    lowered,
)
from exactformer.reals.real import Real, compare

_PATTERNS = "|full|causal|strictly-causal|anticausal|strictly-anticausal"
_SCORINGS = f"softmax|sigmoid|relu|{'|'.join(HARDMAXES)}"
BOUNDED = Understood(
    FRAME,
    ROW_LAYERS,
    FeedForward="gate activation=silu|sigmoid|identity",
    Attention="name heads scale=|formula residual norm rotary prefix softcap "
    f"pattern={_PATTERNS} scoring={_SCORINGS}",
    Head=f"query key value output score_bias=|formula pattern={_PATTERNS} scoring={_SCORINGS}",
    Window="before after",
)
HARD = 1024
"""A hardmax is taken as the softmax of this times each score's rank. With finite values, that moves
its result by under 2^1001 · (its terms) · e^−1024, which is far below the FLOOR in every radius."""


class Built:
    def __init__(self, model: Model) -> None:
        if unknown := BOUNDED.first_unknown(model):
            raise DoesNotFit(f"the model has {unknown}")
        mixing = [k for k, layer in enumerate(model.layers) if isinstance(layer, Attention)]
        if mixing[1:]:
            raise DoesNotFit(f"{model.layers[mixing[1]].name!r} is a second layer of attention")
        assert model.readout is not None
        self._model, self._readout = model, model.readout
        self._before = mixing[0] if mixing else len(model.layers)
        self._start = replace(model, layers=model.layers[: self._before + 1], readout=None)
        self._programs = [lowered(layer) for layer in model.layers[self._before :]]  # type: ignore[arg-type]
        scorings = [head.scoring for program in self._programs for head in program.heads]
        self._is_hard = not set(scorings).isdisjoint(HARDMAXES)

    def answer_row(self, length: int) -> int:
        first = self._model.first_input_row
        return max(CONSTANT, self._readout.at % (first + length) - first)

    def tabulated(
        self, numbers: Numbers, inputs: Sequence[Sequence[Token]], varies: Mask
    ) -> Tabulated:
        # Only exact numbers can be seen to tie, with each other or with a knot.
        for algebra in [Algebra(EXACT)] if self._is_hard else [numbers.algebra, Algebra(EXACT)]:
            trace = forward_on(algebra, self._start, embed(self._model, inputs), self._readout.at)
            if not trace.undecided.any():
                break
        else:
            raise Undecided("a comparison before the heads stays open")

        def balls(x: Array) -> Array:
            if algebra is numbers.algebra:
                return x
            return numbers.algebra.arithmetic.array(x.ravel().tolist()).reshape(x.shape)

        state = balls(trace.steps[self._before].state[0, self._readout.at])
        tables = [self._table(numbers, head, balls) for head in trace.steps[-1].heads]
        return Tabulated(tables, partial(self._logits, state))

    def _table(self, numbers: Numbers, head: HeadTrace, balls: Callable[[Array], Array]) -> Table:
        count, arithmetic = len(head.values), numbers.algebra.arithmetic
        if not head.blocks:  # A row that reads nothing gets 0.
            nothing = numbers.balls(np.zeros((1, count, head.values.shape[-1])))
            return Table(np.array([CONSTANT]), nothing[..., 0], nothing)
        (block,) = head.blocks
        (reads,) = block.reads
        scores, values = block.scores[:, 0].T, head.values[:, reads].swapaxes(0, 1)
        values = balls(values)
        if block.scoring in HARDMAXES:
            scores = numbers.balls(HARD * _ranks(scores, block.scoring))
        elif block.scoring == "softmax":
            scores = balls(scores)
        else:  # A sum is its count times an average.
            assert block.weights is not None
            weights = balls(block.weights[:, 0].T)
            weights = arithmetic.multiply(weights, numbers.balls(np.full(1, float(len(reads)))))
            scores = numbers.balls(np.zeros(scores.shape))
            values = arithmetic.multiply(weights[..., None], values)
        return Table(np.maximum(CONSTANT, reads - self._model.first_input_row), scores, values)

    def _logits(self, state: Array, symbols: Symbols, results: Sequence[Form]) -> Form:
        x = symbols.constant(state).named()
        for program in self._programs:
            x = _evaluated(program.output, {Given(k): y for k, y in enumerate([x, *results])})
        return affine(x, self._readout.logits)


def _ranks(scores: Array, scoring: str) -> Array:
    """Equal only where an average hardmax would take both."""
    side = {"average-hardmax": 0, "leftmost-hardmax": -1, "rightmost-hardmax": 1}[scoring]

    def order(one: tuple[int, ...], other: tuple[int, ...]) -> int:
        return compare(scores[one], scores[other]) or side * (one[0] - other[0])

    ranks = np.zeros(scores.shape)
    for lower, higher in pairwise(sorted(np.ndindex(scores.shape), key=cmp_to_key(order))):
        ranks[higher] = ranks[lower] + (order(lower, higher) != 0)
    return ranks


def _evaluated(function: RowFunction, known: dict[RowFunction, Form]) -> Form:
    """What is `known` grows, so that a part that is used twice has the same symbols."""
    if function in known:
        return known[function]
    match function:
        case Linear(x, mapping):
            result = affine(_evaluated(x, known), mapping)
        case Multiply(x, y):
            result = _evaluated(x, known) * _evaluated(y, known)
        case Add(x, y, None):
            result = _evaluated(x, known) + _evaluated(y, known)
        case Add(x, y, [*columns]):
            whole = _evaluated(x, known)
            result = _replaced(whole, columns, whole.at(np.array(columns)) + _evaluated(y, known))
        case Activate(x, activation):
            result = applied(activation, _evaluated(x, known))
        case Normalise(x, norm):
            result = _normalised(norm, _evaluated(x, known))
        case _:
            raise DoesNotFit(f"the model has a {type(function).__name__}")
    return known.setdefault(function, result)


def _replaced(x: Form, columns: Sequence[int], part: Form) -> Form:
    width = len(x.centre)
    others = np.setdiff1d(np.arange(width), columns)
    return assembled(width, [(others, x.at(others)), (np.array(columns), part)])


def _normalised(norm: Norm, state: Form) -> Form:
    """The root needs a surely positive variance, so the rule for a zero vector never applies."""

    def constant(*reals: Real) -> Form:
        return state.symbols.constant(state.symbols.numbers.algebra.arithmetic.array(reals))

    columns = list(norm.columns_of(len(state.centre)))
    x, share = state.at(np.array(columns)), constant(1 / Real(len(columns)))
    if norm.kind == "layer":
        x = x - x.total() * share
    x = divided(x, applied("sqrt", applied("square", x).total() * share + constant(norm.epsilon)))
    x = x if norm.gain is None else x * constant(*norm.gain)
    return _replaced(state, columns, x if norm.bias is None else x + constant(*norm.bias))
