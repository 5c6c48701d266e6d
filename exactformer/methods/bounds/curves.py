"""Functions of a form. Over the form's range, each lies in a band around a straight line.

Any slope is sound, and only guessed. The band, which holds f(x) − slope · x, comes from balls.
"""

from collections.abc import Callable
from functools import partial, reduce
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactformer.arithmetic.base import Array
from exactformer.engine.rowwise import activate
from exactformer.methods.bounds.forms import Form
from exactformer.methods.bounds.numbers import Numbers, is_finite
from exactformer.model.activations import Activation, Piecewise

PIECES = 4
CURVATURES = {
    **{"silu": 0.5, "gelu": 0.8, "gelu-tanh": 0.8},
    **{"sigmoid": 0.1, "tanh": 0.77, "erf": 0.97, "sin": 1, "cos": 1},
}
"""Bounds on |f″|."""
DIPS = {"silu": 0.279, "gelu": 0.171, "gelu-tanh": 0.171}
"""ReLU − f is even, from 0 to this, and falls from FALLING on."""
FALLING = 2
INCREASING = ("sigmoid", "tanh", "erf")
POSITIVE = ("sqrt", "log", "reciprocal")
ONE_WAY = (*POSITIVE, "exp", "square")
"""These bend one way only, and so lie between a chord and any tangent."""
FUNCTIONS = ("relu", "identity", *CURVATURES, *ONE_WAY)


class Band(NamedTuple):
    slope: Array
    low: Array
    high: Array


def applied(function: Activation, x: Form) -> Form:
    if function == "identity":
        return x
    numbers, low, high = x.symbols.numbers, x.low, x.high
    usable = is_finite(low) & is_finite(high) & ((low > 0) | (function not in POSITIVE))
    x.symbols.require(usable)
    low, high = (np.where(usable, end, numbers.floats(np.ones(1))) for end in (low, high))
    band = reduce(_narrower, _bands(numbers, function, low, high))
    return (x.scaled(band.slope) + x.symbols.between(band.low, band.high)).named()


def divided(x: Form, y: Form) -> Form:
    signs = x.symbols.numbers.floats(np.where(y.centre < 0, -1, 1))
    return x * applied("reciprocal", y.scaled(signs)).scaled(signs)


def _narrower(one: Band, other: Band) -> Band:
    is_narrower = other.high - other.low < one.high - one.low
    return Band(*(np.where(is_narrower, y, x) for x, y in zip(one, other, strict=True)))


def _bands(numbers: Numbers, function: Activation, low: Array, high: Array) -> list[Band]:
    if isinstance(function, Piecewise):
        return [_piecewise(numbers, function, low, high)]
    if function == "relu":
        return [_relu(numbers, low, high)]
    if function in ONE_WAY:
        return [_one_way(numbers, function, low, high)]
    values = partial(_values, numbers, function)
    bands = [_by_curvature(numbers, values, CURVATURES[function], low, high)]
    if function in INCREASING:
        bands.append(Band(0 * low, numbers.ends(values(low))[0], numbers.ends(values(high))[1]))
    if function in DIPS:
        hinge, distance = _relu(numbers, low, high), np.maximum(low, -high)
        dip = -numbers.ends(values(-distance))[0]
        dip = np.where(distance >= FALLING, dip, numbers.floats(np.array([DIPS[function]])))
        bands.append(hinge._replace(low=-dip))
    return bands


def _values(numbers: Numbers, function: str, x: Array) -> Array:
    algebra, balls = numbers.algebra, numbers.balls(x)
    match function:
        case "square":
            return algebra.arithmetic.multiply(balls, balls)
        case "reciprocal":
            return algebra.arithmetic.divide(numbers.balls(np.ones(1)), balls)
        case "exp" | "sqrt" | "log" | "erf" | "sin" | "cos":
            return np.asarray(getattr(algebra.arithmetic, function)(balls))
    return activate(algebra, function, balls)[0]


def _band(numbers: Numbers, slope: Array, points: list[Array], values: list[Array]) -> Band:
    """The least that holds these points of a graph."""
    arithmetic, factor = numbers.algebra.arithmetic, numbers.balls(slope)
    on_line = arithmetic.multiply(factor, numbers.balls(np.array(points)))
    low, high = numbers.ends(arithmetic.subtract(np.array(values), on_line))
    is_sound = (is_finite(low) & is_finite(high)).all(axis=0)
    return Band(slope, low.min(axis=0), np.where(is_sound, high.max(axis=0), np.inf))


def _chord(numbers: Numbers, low: Array, high: Array, first: Array, last: Array) -> Array:
    rise = numbers.parts(last)[0] - numbers.parts(first)[0]
    return np.asarray(rise / np.where(high > low, high - low, 1))


def _relu(numbers: Numbers, low: Array, high: Array) -> Band:
    """With a known sign it stays exactly linear, as steps are made of steep units that cancel."""
    zero = 0 * low
    right, left = np.maximum(high, zero), np.maximum(-low, zero)
    slope = right / (right + left)
    return Band(slope, zero, numbers.above(np.maximum((1 - slope) * right, slope * left), 2))


def _one_way(numbers: Numbers, function: str, low: Array, high: Array) -> Band:
    arithmetic = numbers.algebra.arithmetic
    touch = low**0.5 * high**0.5 if function in POSITIVE else (low + high) / 2
    value, at = _values(numbers, function, touch), numbers.balls(touch)
    match function:
        case "exp":
            derivative = value
        case "square":
            derivative = arithmetic.add(at, at)
        case "sqrt":
            derivative = arithmetic.divide(value, arithmetic.add(at, at))
        case "log":
            derivative = _values(numbers, "reciprocal", touch)
        case _:
            derivative = arithmetic.divide(value, numbers.balls(-touch))
    runs = (arithmetic.subtract(numbers.balls(end), at) for end in (low, high))
    tangents = [arithmetic.add(value, arithmetic.multiply(derivative, run)) for run in runs]
    ends = [_values(numbers, function, end) for end in (low, high)]
    return _band(numbers, numbers.parts(derivative)[0], [low, high] * 2, ends + tangents)


def _by_curvature(
    numbers: Numbers, f: Callable[[Array], Array], curvature: float, low: Array, high: Array
) -> Band:
    """Between two points, f leaves their chord by at most |f″| · (their distance)² / 8."""
    points = [low, *(low + (high - low) * k / PIECES for k in range(1, PIECES)), high]
    values = list(map(f, points))
    band = _band(numbers, _chord(numbers, low, high, values[0], values[-1]), points, values)
    longest = reduce(np.maximum, (np.abs(right - left) for left, right in pairwise(points)))
    sag = numbers.above(longest * longest * curvature / 8, 4)
    return Band(band.slope, numbers.below(band.low - sag), numbers.above(band.high + sag))


def _piecewise(numbers: Numbers, function: Piecewise, low: Array, high: Array) -> Band:
    """It may jump, so each piece counts up to both of its ends."""
    arithmetic = numbers.algebra.arithmetic
    starts, stops = numbers.ends(arithmetic.array(function.knots))
    points, values, reached = [], [], []
    for (slope, intercept), start, stop in zip(
        numbers.algebra.matrix(function.pieces)[..., None],
        [-np.inf, *starts],
        [*stops, np.inf],
        strict=True,
    ):
        for end in (low, high):
            points.append(np.minimum(np.maximum(end, start), stop))
            on_piece = arithmetic.multiply(slope, numbers.balls(points[-1]))
            values.append(arithmetic.add(on_piece, intercept))
            reached.append((start <= high) & (low <= stop))
    is_reached = np.array(reached)
    first, last = is_reached.argmax(axis=0)[None], is_reached[::-1].argmax(axis=0)[None]
    # A piece that is out of reach gives way to the first that is not.
    points_met, values_met = (
        np.where(is_reached, x, np.take_along_axis(x, first, 0))
        for x in (np.array(points), np.array(values))
    )
    ends = values_met[0], np.take_along_axis(values_met[::-1], last, 0)[0]
    own = numbers.parts(numbers.algebra.matrix(function.pieces)[:, 0])[0][first[0] // 2]
    slope = np.where(is_reached.sum(axis=0) == 2, own, _chord(numbers, low, high, *ends))
    return _band(numbers, slope, list(points_met), list(values_met))
