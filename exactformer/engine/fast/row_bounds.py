"""A pass in plain float64, with one bound on the error of each whole row."""

from collections.abc import Callable, Sequence
from functools import reduce
from math import inf

import numpy as np

from exactformer.arithmetic import exponential
from exactformer.arithmetic.base import Array, Indices, Mask, OutOfRange
from exactformer.arithmetic.floatballs import FLOAT_BALLS, U, sum_error
from exactformer.engine.fast.bounded_rows import (
    SLACK,
    Rows,
    activated,
    added,
    converted,
    joined,
    linear,
    multiplied,
    normalised,
    scaled,
    squared_lengths,
)
from exactformer.engine.forward import Trace, traced
from exactformer.engine.inputs import Batch
from exactformer.engine.layers import Step
from exactformer.engine.linear import require_room
from exactformer.fast_paths import take
from exactformer.model.features import FRAME, Understood
from exactformer.model.model import Model
from exactformer.model.patterns import Pattern, looks_back, rows_read
from exactformer.model.programs import (
    ROW,
    Activate,
    Add,
    Attend,
    Given,
    Linear,
    Multiply,
    Normalise,
    RowFunction,
    lowered,
)
from exactformer.reals.real import value_at
from exactformer.reals.syntax import Formula

_PATTERNS = "|full|causal|strictly-causal|anticausal|strictly-anticausal"
ROW_BOUNDS = Understood(
    FRAME,
    Attention=f"name heads scale=|formula residual norm scoring=softmax pattern={_PATTERNS}",
    Head=f"query key value output scoring=softmax pattern={_PATTERNS}",
    Window="before after",
    FeedForward="name hidden gate output residual norm "
    "activation=relu|gelu|gelu-tanh|tanh|silu|sigmoid|identity",
    NormLayer="name norm",
    Norm="kind=layer|rms epsilon gain bias",
)


def row_bounds_forward(model: Model, batch: Batch, only_row: int | None) -> Trace:
    """A trace of float balls, with only the last state and the logits."""
    ROW_BOUNDS.require(model, "has no bound for a whole row")
    programs = [lowered(layer) for layer in model.templates]
    mixing = [program for program in programs if program.heads]
    with np.errstate(all="ignore"):
        layout = _Layout(batch, [head for program in mixing for head in program.heads])
        state = layout.embedded()
        for program in programs:
            results, seen = [], _evaluate(program.seen, {ROW: state}) if program.heads else state
            if only_row is not None and program in mixing[-1:]:
                state = state.at(layout.single_out(only_row))
            for head in program.heads:
                results.append(_attend(head, seen, layout))
            given: dict[RowFunction, Rows] = {Given(i): x for i, x in enumerate([state, *results])}
            state = _evaluate(program.output, given)
        logits = layout.balls(linear(state, model.readout.logits)) if model.readout else None
        step = Step(layout.rows, layout.balls(state), np.zeros(len(batch), dtype=bool))
        take("float64-filter")
        return traced(model, FLOAT_BALLS, batch.length, [step], logits, step.undecided)


class _Layout:
    """Which rows are computed. If none reads a later one, a common prefix is computed once."""

    def __init__(self, batch: Batch, heads: Sequence[Attend]) -> None:
        self._batch, self.length = batch, batch.length
        self.rows = np.arange(batch.length)
        self._table = np.arange(batch.contents.size).reshape(batch.contents.shape)
        """The place in the state of each row of each input."""
        self._firsts = self._table.ravel()
        """For each place, an entry of the table that has it."""
        self._is_shared = False
        if len(batch.positions) == 1 and all(looks_back(head.pattern) for head in heads):
            self._share()

    def _share(self) -> None:
        table, prefixes = np.empty_like(self._table), np.zeros(len(self._table), np.intp)
        firsts: list[Indices] = []
        for row, tokens in enumerate(self._batch.contents.T):
            codes = prefixes * len(self._batch.vectors) + tokens
            _, first, prefixes = np.unique(codes, return_index=True, return_inverse=True)
            table[:, row] = prefixes + sum(map(len, firsts))
            firsts.append(self._table[first, row])
        if 2 * sum(map(len, firsts)) < table.size:
            self._table, self._firsts, self._is_shared = table, np.concatenate(firsts), True

    def embedded(self) -> Rows:
        batch = self._batch
        used, which = np.unique(batch.contents.ravel()[self._firsts], return_inverse=True)
        state = converted([batch.vectors[i] for i in used.tolist()]).at(which)
        if batch.offsets is None:
            return state
        positions = np.broadcast_to(batch.positions, self._table.shape).ravel()[self._firsts]
        return added(state, converted(batch.offsets).at(positions))

    def single_out(self, row: int) -> Indices:
        """From here on, the state has just that row of each input."""
        self.rows = self.rows[[row]]
        return self._table[:, row]

    def grouped(self, seen: Rows) -> tuple[Rows, Indices, Indices | None]:
        """The rows that ask, their numbers by group, and the places of each group's whole input.

        None stands for the inputs in order, each with rows of its own.
        """
        if len(self.rows) < self.length:
            places = self._table if self._is_shared else None
            return seen.at(self._table[:, self.rows[0]]), self.rows[None], places
        if not self._is_shared:
            return seen, self.rows[None], None
        inputs, rows = np.divmod(self._firsts, self.length)
        return seen, rows[:, None], self._table[inputs]

    def balls(self, rows: Rows) -> Array:
        balls = rows.values.astype(np.complex128)
        balls.imag = rows.error[:, None]
        return balls[:, None] if len(self.rows) < self.length else balls[self._table]


def _attend(head: Attend, seen: Rows, layout: _Layout) -> Rows:
    n = layout.length
    asking, rows, places = layout.grouped(seen)
    require_room(rows.shape[1] * n, "scores")
    q = _evaluate(head.query, {ROW: asking})
    k, v = (_evaluate(function, {ROW: seen}) for function in (head.key, head.value))
    scale = value_at(head.scale, n=n) if isinstance(head.scale, Formula) else head.scale
    q = scaled(q, converted([[scale]]))

    def by_group(x: Array) -> Array:
        return x.reshape(-1, n, x.shape[-1]) if places is None else x[places]

    keys = by_group(k.values)
    scores = q.values.reshape(len(keys), -1, keys.shape[-1]) @ keys.mT
    # A score is off by at most q.error·k.reach + q.length·key_error, until the top is taken off.
    key_error = k.error + sum_error(keys.shape[-1]) * k.length
    top = _largest(by_group(np.column_stack([k.length, key_error])).mT)
    longest, worst = (np.repeat(top[:, i, 0], rows.shape[1]) for i in (0, 1))
    shift_error = 2 * U * q.length * longest
    most = q.error * (longest + worst) + q.length * worst + shift_error
    powers = _powers(scores, None if head.pattern == "full" else _allowed(head.pattern, rows, n))
    extras = [v.length**2, v.error, k.reach**2, key_error**2, np.ones(len(v.values))]
    means = (powers @ by_group(np.column_stack([v.values, *extras]))).reshape(len(q.values), -1)
    means /= np.maximum(means[:, -1:], 0.5)  # The sum of the powers is about 1 or more, or else 0.
    results, (square, error, key_square, key_error_square, _) = means[:, :-5], means[:, -5:].T
    # If the powers are off by factors of e^δ, then by Cauchy–Schwarz the weighted mean moves by at
    # most the root mean square of δ, times the standard deviation of the values, times e^(2·max δ).
    typical = q.error * np.sqrt(key_square) + q.length * np.sqrt(key_error_square)
    typical += 2 * exponential.RELATIVE_ERROR + shift_error
    deviation = np.sqrt(SLACK * square - squared_lengths(results))
    rounding = 3 * sum_error(n) * np.sqrt(square) + 2.0**-250 * v.length.max()
    moved = np.where(most < 2.0**-8, 1.01 * (error + typical * deviation), inf)
    return Rows.of(results, moved + rounding)


def _powers(scores: Array, allowed: Mask | None) -> Array:
    """Raising those below e^−200 moves the weights by less than 2^−260 in all."""
    scores = scores if allowed is None else np.where(allowed, scores, -inf)
    powers = exponential.exp(np.fmax(scores - _largest(scores), -200))
    return powers if allowed is None else powers * allowed


def _largest(x: Array) -> Array:
    """Along the last axis, which NumPy is slow to reduce if it is short."""
    if x.shape[-1] > 32:
        return np.asarray(x.max(axis=-1, keepdims=True))
    return np.asarray(reduce(np.maximum, (x[..., j, None] for j in range(x.shape[-1]))))


def _allowed(pattern: Pattern, rows: Indices, length: int) -> Mask:
    distinct, which = np.unique(rows, return_inverse=True)
    table = np.zeros((len(distinct), length), dtype=bool)
    for place, row in enumerate(distinct.tolist()):
        table[place, list(rows_read(pattern, row, length))] = True
    allowed: Mask = table[which.reshape(rows.shape)]
    return allowed


def _evaluate(function: RowFunction, known: dict[RowFunction, Rows]) -> Rows:
    if function not in known:
        known[function] = _computed(function, lambda part: _evaluate(part, known))
    return known[function]


def _computed(function: RowFunction, value: Callable[[RowFunction], Rows]) -> Rows:
    match function:
        case Linear(x, mapping):
            return linear(value(x), mapping)
        case Add() if terms := _linear_terms(function):
            return linear(joined([value(term.x) for term in terms]), *(t.map for t in terms))
        case Add(x, y, columns):
            return added(value(x), value(y), columns)
        case Multiply(x, y):
            return multiplied(value(x), value(y))
        case Activate(x, str(activation)):
            return activated(value(x), activation)
        case Normalise(x, norm):
            return normalised(value(x), norm)
    raise OutOfRange


def _linear_terms(function: RowFunction) -> list[Linear]:
    """If it is a sum of affine maps. As one map, that has a smaller norm than theirs add up to."""
    match function:
        case Linear():
            return [function]
        case Add(x, Linear() as last, None) if terms := _linear_terms(x):
            return [*terms, last]
    return []
