"""Norms, activations, features and rotations. Their steps are those of the rounding model."""

from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from exactformer.arithmetic.base import EQUAL, GREATER, UNKNOWN, UNORDERED, Array, Indices, Mask
from exactformer.engine.kernels.base import Kernels
from exactformer.engine.linear import Algebra
from exactformer.errors import InputError, unknown
from exactformer.model.activations import Activation, Piecewise
from exactformer.model.layers import FEATURES, Affine, Vector
from exactformer.model.matrices import Matrix
from exactformer.model.norms import Norm
from exactformer.model.programs import Attend
from exactformer.reals import functions
from exactformer.reals.real import ONE, Real, applied

_HALF = Real(Fraction(1, 2))
_GELU_CONSTANTS = (_HALF, ONE, _HALF.sqrt())
_GELU_TANH_CONSTANTS = (_HALF, ONE, Real("sqrt(2/pi)"), Real("0.044715"))


def activate(algebra: Algebra, activation: Activation, x: Array) -> tuple[Array, Mask]:
    """The units' outputs, and the inputs on which an argument could not be compared with a knot."""
    arithmetic, undecided = algebra.arithmetic, np.zeros(len(x), dtype=bool)
    if isinstance(algebra, Kernels):
        return algebra.activated(activation, x), undecided
    if isinstance(activation, Piecewise):
        x, undecided = piecewise(algebra.inner, activation, arithmetic.to_inner(x))
    else:
        x = _continuous(algebra.inner, activation, arithmetic.to_inner(x))
    return arithmetic.from_inner(x), undecided


def piecewise(algebra: Algebra, function: Piecewise, x: Array) -> tuple[Array, Mask]:
    arithmetic = algebra.arithmetic
    piece, undecided = np.zeros(x.shape, dtype=np.intp), np.zeros(len(x), dtype=bool)
    nan = np.zeros(x.shape, dtype=bool)
    for knot in arithmetic.array(function.knots)[:, None]:
        order = arithmetic.compare(x, knot)
        piece += (order == EQUAL) | (order == GREATER)
        undecided |= (order == UNKNOWN).any(axis=(1, 2))
        if (unordered := order == UNORDERED).any():  # The knot too may have overflowed to NaN.
            x, nan = np.where(unordered, arithmetic.add(x, knot), x), nan | unordered
    slopes, intercepts = algebra.matrix(function.pieces).T
    # A flat piece ignores its argument, so that 0 · ∞ does not arise.
    sloped = np.where(algebra.counts(slopes)[piece] | nan, x, algebra.zero)
    return arithmetic.add(arithmetic.multiply(slopes[piece], sloped), intercepts[piece]), undecided


def _continuous(algebra: Algebra, activation: str, x: Array) -> Array:
    arithmetic = algebra.arithmetic
    add, multiply = arithmetic.add, arithmetic.multiply
    match activation:
        case "identity":
            return x
        case "relu":
            return arithmetic.relu(x)
        case "tanh":
            return arithmetic.tanh(x)
        case "sigmoid" | "silu":
            return algebra.times_sigmoid(x if activation == "silu" else arithmetic.array([ONE]), x)
        case "gelu":
            half, one, slope = arithmetic.array(_GELU_CONSTANTS)[:, None]
            step = arithmetic.erf(multiply(slope, x))
        case "gelu-tanh":
            half, one, slope, bend = arithmetic.array(_GELU_TANH_CONSTANTS)[:, None]
            cube = multiply(multiply(x, x), x)
            step = arithmetic.tanh(multiply(slope, add(x, multiply(bend, cube))))
        case _:
            raise InputError(f"the activation {activation} cannot be run")
    return multiply(multiply(half, x), add(one, step))


def capped(algebra: Algebra, scores: Array, cap: Real) -> Array:
    arithmetic, limit = algebra.arithmetic, algebra.arithmetic.array([cap])
    return arithmetic.multiply(limit, arithmetic.tanh(arithmetic.divide(scores, limit)))


def feature_map(algebra: Algebra, features: str | Matrix, x: Array) -> Array:
    arithmetic = algebra.arithmetic
    if not isinstance(features, str):
        half_square = algebra.scores(x, x, _HALF)[..., None]
        products = algebra.affine(x, Affine.of_rows(features))
        return arithmetic.exp(arithmetic.subtract(products, half_square))
    if features == "identity":
        return x
    if features == "1+relu":
        return arithmetic.add(arithmetic.array([ONE]), arithmetic.relu(x))
    if features != "elu+1":
        raise unknown("feature map", features, FEATURES)
    # max(x, 0) + exp(min(x, 0)) is elu(x) + 1, and needs no decision about the sign.
    negated = partial(arithmetic.subtract, algebra.zero)
    return arithmetic.add(arithmetic.relu(x), arithmetic.exp(negated(arithmetic.relu(negated(x)))))


def normalise(algebra: Algebra, norm: Norm, state: Array) -> tuple[Array, Mask]:
    """The new state, and the inputs on which a variance could not be told from 0."""
    arithmetic, inner = algebra.arithmetic, algebra.inner.arithmetic
    columns, after = list(norm.columns_of(state.shape[-1])), state.copy()
    x, centres = state[..., columns], norm.kind == "layer"
    if isinstance(algebra, Kernels):
        gain, bias = (None if y is None else arithmetic.array(y) for y in (norm.gain, norm.bias))
        after[..., columns] = algebra.normalised(x, centres, norm.epsilon, gain, bias)
        return after, np.zeros(len(state), dtype=bool)
    x, unsure = _standardised(algebra.inner, arithmetic.to_inner(x), centres, norm.epsilon)
    if norm.gain is not None:
        x = inner.multiply(x, arithmetic.to_inner(arithmetic.array(norm.gain)))
    if norm.bias is not None:
        x = inner.add(x, arithmetic.to_inner(arithmetic.array(norm.bias)))
    after[..., columns] = arithmetic.from_inner(x)
    return after, np.asarray(unsure.any(axis=(1, 2)))


def _standardised(algebra: Algebra, x: Array, centres: bool, epsilon: Real) -> tuple[Array, Array]:
    arithmetic = algebra.arithmetic
    one, size, floor = arithmetic.array([ONE, Real(x.shape[-1]), epsilon])[:, None]
    if centres:
        x = arithmetic.subtract(x, arithmetic.divide(algebra.total(x), size))
    if epsilon == 0 and arithmetic.encloses_reals:
        x = _direction(algebra, x, one)
    variance = arithmetic.divide(algebra.scores(x, x, ONE)[..., None], size)
    if epsilon == 0:  # A zero vector stays zero. One whose squares underflow is not zero.
        variance = np.where(algebra.is_zero(x).all(axis=-1, keepdims=True), one, variance)
    else:
        variance = arithmetic.add(variance, floor)
    # At epsilon 0 the norm jumps at the zero vector, so nothing is known until that is ruled out.
    unsure = (arithmetic.encloses_reals) & (arithmetic.compare(variance, algebra.zero) != GREATER)
    return arithmetic.divide(x, arithmetic.sqrt(np.where(unsure, one, variance))), np.asarray(
        unsure
    )


def _direction(algebra: Algebra, x: Array, one: Array) -> Array:
    """x over its largest magnitude. At epsilon 0 no positive factor changes a norm, and this one
    makes the multiples of a vector identical: they tie even if the root has no closed form."""
    arithmetic = algebra.arithmetic
    top = arithmetic.largest(np.concatenate([x, arithmetic.subtract(algebra.zero, x)], axis=-1))
    positive = arithmetic.compare(top, algebra.zero) == GREATER
    return arithmetic.divide(x, np.where(positive, top, one))


def rotate(algebra: Algebra, head: Attend, x: Array, rows: Indices) -> Array:
    """Turn entries 2k and 2k + 1 of row i by the angle i · rotary[k]."""
    arithmetic, multiply = algebra.arithmetic, algebra.arithmetic.multiply
    c, s = turns(algebra, head, rows)
    size = 2 * len(head.rotary)
    even, odd = slice(0, size, 2), slice(1, size, 2)
    turned = x.copy()
    turned[..., even] = arithmetic.subtract(multiply(x[..., even], c), multiply(x[..., odd], s))
    turned[..., odd] = arithmetic.add(multiply(x[..., even], s), multiply(x[..., odd], c))
    return turned


def turns(algebra: Algebra, head: Attend, rows: Indices) -> tuple[Array, Array]:
    """The cosine and the sine of each row's angles."""
    arithmetic = algebra.arithmetic
    if arithmetic.rounds_angles:
        positions = arithmetic.array(list(map(Real, rows.tolist())))
        angles = arithmetic.multiply(positions[:, None], arithmetic.array(head.rotary))
        return arithmetic.cos(angles), arithmetic.sin(angles)
    cosines, sines = zip(*(_turns(head, row) for row in rows.tolist()), strict=True)
    return algebra.matrix(cosines), algebra.matrix(sines)


@lru_cache(maxsize=1 << 12)
def _turns(head: Attend, row: int) -> tuple[Vector, Vector]:
    angles = [row * angle for angle in head.rotary]
    cosines, sines = ([applied(f, x) for x in angles] for f in (functions.cos, functions.sin))
    return tuple(cosines), tuple(sines)
