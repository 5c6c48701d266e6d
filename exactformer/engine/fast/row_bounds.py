"""A pass in plain float64, with one bound on the error of each whole row.

The bound is on a row's Euclidean distance from its true value. It grows by the spectral norm of a
matrix, which is far less than entrywise bounds do, and it takes no matrix product of its own.
As in `floatballs`, all that is assumed is rounding to nearest, with sums in any order.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import frexp, inf, pi, sqrt
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic import exponential, sigmoids
from exactformer.arithmetic.base import Array, Indices, Mask, OutOfRange
from exactformer.arithmetic.floatballs import FLOAT_BALLS, FLOOR, U, sum_error
from exactformer.engine.fast.float_filter import float_weights
from exactformer.engine.forward import Trace, traced
from exactformer.engine.inputs import Batch
from exactformer.engine.layers import Step
from exactformer.engine.linear import require_room
from exactformer.fast_paths import take
from exactformer.model.features import FRAME, Understood
from exactformer.model.layers import Affine
from exactformer.model.model import Model
from exactformer.model.norms import Norm
from exactformer.model.patterns import Pattern, Window, rows_read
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
from exactformer.reals.real import Real, value_at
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
SLACK = 1 + 2.0**-20
"""Covers the roundings in working out a bound, or the length of a row of under 2^26 entries."""
MAX_LENGTH = 2.0**200
SLOPE = 1.13
"""No activation is steeper."""
ACTIVATION_ERROR = 2.0**-47
"""Times 1 + |x|: a sigmoid's own error, and under 48u for the few operations around it."""


@dataclass(frozen=True)
class _Rows:
    values: Array
    error: Array
    """For each row. One that is infinite or NaN claims nothing."""
    length: Array
    """At least that of each row of `values`."""

    @staticmethod
    def of(values: Array, error: Array | float, length: Array | None = None) -> "_Rows":
        """`error` leaves out the last rounding of each entry, and any underflow."""
        length = SLACK * (_lengths(values) if length is None else length) + FLOOR
        if not length.max() < MAX_LENGTH:  # Nor is NaN.
            raise OutOfRange
        return _Rows(values, SLACK * (error + U * length) + FLOOR, length)

    def at(self, places: Indices) -> "_Rows":
        return _Rows(self.values[places], self.error[places], self.length[places])

    @property
    def reach(self) -> Array:
        """At least the length of each true row."""
        return self.length + self.error


def _lengths(values: Array) -> Array:
    return np.sqrt(_squares(values))


def _frobenius(matrix: Array) -> float:
    """An upper bound."""
    return float(_Rows.of(matrix.reshape(1, -1), 0).length[0])


def _squares(values: Array) -> Array:
    squares: Array = np.einsum("ij,ij->i", values, values)
    return squares


def _converted(rows: Sequence[Sequence[Real]]) -> _Rows:
    balls = FLOAT_BALLS.array([x for row in rows for x in row]).reshape(len(rows), -1)
    return _Rows.of(balls.real.copy(), _lengths(balls.imag))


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
            given: dict[RowFunction, _Rows] = {Given(i): x for i, x in enumerate([state, *results])}
            state = _evaluate(program.output, given)
        logits = layout.balls(_linear(state, model.readout.logits)) if model.readout else None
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
        if len(batch.positions) == 1 and all(_looks_back(head.pattern) for head in heads):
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

    def embedded(self) -> _Rows:
        batch = self._batch
        used, which = np.unique(batch.contents.ravel()[self._firsts], return_inverse=True)
        state = _converted([batch.vectors[i] for i in used.tolist()]).at(which)
        if batch.offsets is None:
            return state
        positions = np.broadcast_to(batch.positions, self._table.shape).ravel()[self._firsts]
        return _sum(state, _converted(batch.offsets).at(positions))

    def single_out(self, row: int) -> Indices:
        """From here on, the state has just that row of each input."""
        self.rows = self.rows[[row]]
        return self._table[:, row]

    def grouped(self, seen: _Rows) -> tuple[_Rows, Indices, Indices | None]:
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

    def balls(self, rows: _Rows) -> Array:
        balls = rows.values.astype(np.complex128)
        balls.imag = rows.error[:, None]
        return balls[:, None] if len(self.rows) < self.length else balls[self._table]


def _looks_back(pattern: Pattern) -> bool:
    is_window = isinstance(pattern, Window) and not pattern.after
    return is_window or pattern in ("causal", "strictly-causal")


def _attend(head: Attend, seen: _Rows, layout: _Layout) -> _Rows:
    n = layout.length
    asking, rows, places = layout.grouped(seen)
    require_room(rows.shape[1] * n, "scores")
    q = _evaluate(head.query, {ROW: asking})
    k, v = (_evaluate(function, {ROW: seen}) for function in (head.key, head.value))
    scale = value_at(head.scale, n=n) if isinstance(head.scale, Formula) else head.scale
    q = _scaled(q, _converted([[scale]]))

    def by_group(x: Array) -> Array:
        return x.reshape(-1, n, x.shape[-1]) if places is None else x[places]

    keys = by_group(k.values)
    scores = q.values.reshape(len(keys), -1, keys.shape[-1]) @ keys.mT
    # A score is off by at most q.error·k.reach + q.length·key_error, until the top is taken off.
    key_error = k.error + sum_error(keys.shape[-1]) * k.length
    top = _along_rows(np.maximum, by_group(np.column_stack([k.length, key_error])).mT)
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
    deviation = np.sqrt(SLACK * square - _squares(results))
    rounding = 3 * sum_error(n) * np.sqrt(square) + 2.0**-250 * v.length.max()
    moved = np.where(most < 2.0**-8, 1.01 * (error + typical * deviation), inf)
    return _Rows.of(results, moved + rounding)


def _powers(scores: Array, allowed: Mask | None) -> Array:
    """Raising those below e^−200 moves the weights by less than 2^−260 in all."""
    scores = scores if allowed is None else np.where(allowed, scores, -inf)
    powers = exponential.exp(np.fmax(scores - _along_rows(np.maximum, scores), -200))
    return powers if allowed is None else powers * allowed


def _along_rows(operation: np.ufunc, x: Array) -> Array:
    """NumPy is slow to reduce a short last axis."""
    if x.shape[-1] > 32:
        return np.asarray(operation.reduce(x, axis=-1, keepdims=True))
    return np.asarray(reduce(operation, (x[..., j, None] for j in range(x.shape[-1]))))


def _allowed(pattern: Pattern, rows: Indices, length: int) -> Mask:
    distinct, which = np.unique(rows, return_inverse=True)
    table = np.zeros((len(distinct), length), dtype=bool)
    for place, row in enumerate(distinct.tolist()):
        table[place, list(rows_read(pattern, row, length))] = True
    allowed: Mask = table[which.reshape(rows.shape)]
    return allowed


def _evaluate(function: RowFunction, known: dict[RowFunction, _Rows]) -> _Rows:
    if function not in known:
        known[function] = _computed(function, lambda part: _evaluate(part, known))
    return known[function]


def _computed(function: RowFunction, value: Callable[[RowFunction], _Rows]) -> _Rows:
    match function:
        case Linear(x, mapping):
            return _linear(value(x), mapping)
        case Add() if terms := _linear_terms(function):
            return _linear(_joined([value(term.x) for term in terms]), *(t.map for t in terms))
        case Add(x, y, columns):
            return _sum(value(x), value(y), columns)
        case Multiply(x, y):
            return _product(value(x), value(y))
        case Activate(x, str(activation)):
            return _activated(value(x), activation)
        case Normalise(x, norm):
            return _normalised(value(x), norm)
    raise OutOfRange


def _linear_terms(function: RowFunction) -> list[Linear]:
    """If it is a sum of affine maps. As one map, that has a smaller norm than theirs add up to."""
    match function:
        case Linear():
            return [function]
        case Add(x, Linear() as last, None) if terms := _linear_terms(x):
            return [*terms, last]
    return []


def _joined(parts: Sequence[_Rows]) -> _Rows:
    error, length = np.sqrt(sum(np.array([x.error, x.length]) ** 2 for x in parts))
    return _Rows.of(np.hstack([x.values for x in parts]), error, length)


def _sum(x: _Rows, y: _Rows, columns: list[int] | None = None) -> _Rows:
    if columns is None:
        return _Rows.of(x.values + y.values, x.error + y.error, x.length + y.length)
    total = x.values.copy()
    total[:, columns] += y.values
    return _Rows.of(total, x.error + y.error, x.length + y.length)


def _product(x: _Rows, y: _Rows) -> _Rows:
    """No entry of a row is larger than its length."""
    return _Rows.of(x.values * y.values, x.error * y.reach + y.error * x.length)


def _scaled(x: _Rows, gain: _Rows) -> _Rows:
    largest = np.abs(gain.values).max()
    error = x.error * (largest + gain.error) + gain.error * x.length
    return _Rows.of(x.values * gain.values, error, largest * x.length)


@dataclass(frozen=True)
class _Matrix:
    reads: Indices | slice
    weights: Array
    bias: _Rows
    stretch: float
    """At least the spectral norm of `weights`."""
    noise: float
    """The error of the weights and of the products, for a row of length 1."""


_MATRICES: WeakKeyDictionary[Affine, dict[tuple[Affine, ...], _Matrix]] = WeakKeyDictionary()


def _linear(x: _Rows, mapping: Affine, *others: Affine) -> _Rows:
    """The sum of the maps, whose inputs stand side by side."""
    made = _MATRICES.setdefault(mapping, {})
    if others not in made:
        made[others] = _matrix([mapping, *others])
    matrix = made[others]
    products = x.values[:, matrix.reads] @ matrix.weights
    products += matrix.bias.values
    error = matrix.stretch * x.error + matrix.noise * x.reach + matrix.bias.error
    return _Rows.of(products, error)


def _matrix(maps: Sequence[Affine]) -> _Matrix:
    balls = np.vstack([float_weights(each).T for each in maps])
    is_read = np.array([bool(row) for each in maps for row in each.weight])
    weights = np.ascontiguousarray(balls.real)
    frobenius = _frobenius(weights)
    return _Matrix(
        reads=slice(None) if is_read.all() else np.flatnonzero(is_read),
        weights=weights,
        bias=reduce(_sum, (_converted([each.bias]) for each in maps)),
        stretch=_spectral_norm(weights, frobenius),
        noise=sum_error(len(weights)) * frobenius + _frobenius(balls.imag),
    )


def _spectral_norm(matrix: Array, frobenius: float, squarings: int = 4) -> float:
    """An upper bound. ‖A‖² = ‖AᵀA‖, and the Frobenius norm bounds that ever more closely."""
    if not squarings:
        return frobenius
    scale = 2.0 ** frexp(frobenius)[1]
    unit = matrix / scale  # Its Frobenius norm is at most 1.
    gram = unit.T @ unit if len(unit) > unit.shape[1] else unit @ unit.T
    inner = _spectral_norm(gram, _frobenius(gram), squarings - 1)
    return SLACK * scale * sqrt(inner + 2 * sum_error(max(matrix.shape)))


def _activated(x: _Rows, activation: str) -> _Rows:
    t = x.values
    match activation:
        case "identity":
            return x
        case "relu":
            return _Rows(np.maximum(t, 0), x.error, x.length)
        case "tanh":
            result = sigmoids.evaluate("tanh", t)
        case "gelu":
            result = _gate(sigmoids.evaluate("erf", sqrt(0.5) * t), t)
        case "gelu-tanh":
            argument = sqrt(2 / pi) * t * (1 + 0.044715 * t * t)
            result = _gate(sigmoids.evaluate("tanh", argument), t)
        case "silu" | "sigmoid":
            result = _gate(sigmoids.evaluate("tanh", t / 2), t if activation == "silu" else 1)
        case _:
            raise OutOfRange
    return _Rows.of(result, SLOPE * x.error + ACTIVATION_ERROR * (x.length + sqrt(t.shape[-1])))


def _gate(sigmoid: Array, factor: Array | float) -> Array:
    """(1 + sigmoid)/2 · factor."""
    sigmoid += 1
    sigmoid *= factor
    sigmoid /= 2
    return sigmoid


def _normalised(x: _Rows, norm: Norm) -> _Rows:
    width = x.values.shape[-1]
    centred, error = x.values, x.error
    if norm.kind == "layer":  # A projection, which brings no two rows further apart.
        centred = centred - (centred @ np.ones((width, 1))) / width
        error = error + sum_error(width + 2) * x.length
    epsilon = _converted([[norm.epsilon]])
    variances = _squares(centred) / width + epsilon.values.item()
    # The map's slope at a row is at most 1/root, and the root moves by at most error/√width.
    least = variances / SLACK - epsilon.error
    root = np.sqrt(least) / SLACK - error / sqrt(width)
    rounding = (sum_error(width + 4) + epsilon.error / least) * sqrt(width)
    error = np.where(root > 2.0**-100, error / root + rounding, inf)
    result = _Rows.of(centred / np.sqrt(np.maximum(variances, FLOOR))[:, None], error)
    result = result if norm.gain is None else _scaled(result, _converted([norm.gain]))
    return result if norm.bias is None else _sum(result, _converted([norm.bias]))
