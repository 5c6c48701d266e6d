"""Activations, by whichever of the usual formulas a kernel takes."""

from math import pi, sqrt

import numpy as np

from exactformer.arithmetic import sigmoids
from exactformer.arithmetic.any_order.elementwise import AnyOrder, clipped_exp
from exactformer.arithmetic.any_order.intervals import Grid, growth, magnitude
from exactformer.arithmetic.base import Array
from exactformer.errors import InputError

_WIDE_RANGE = 2**15


def activated(numbers: AnyOrder, activation: str, x: Array) -> Array:
    match activation:
        case "identity":
            return x
        case "relu":
            return numbers.relu(x)
        case "tanh":
            return numbers.tanh(x)
        case "sigmoid":
            return _sigmoid(numbers, x)
        case "silu":
            return numbers.multiply(x, _sigmoid(numbers, x))
        case "gelu" | "gelu-tanh":
            return numbers.multiply(x, _gelu_gate(numbers, x, activation))
    raise InputError(f"the activation {activation} cannot be run")


def exactly(activation: str, x: Array) -> Array:
    """At float64s, with an error of at most 2^−48 · max(1, |x|)."""
    match activation:
        case "tanh":
            return sigmoids.evaluate("tanh", x)
        case "sigmoid":
            return np.asarray((1 + sigmoids.evaluate("tanh", x / 2)) / 2)
        case "silu":
            return np.asarray(x * exactly("sigmoid", x))
    function, argument = _gelu_argument(activation, x)
    return np.asarray(x * (1 + sigmoids.evaluate(function, argument)) / 2)


def activation_error(numbers: AnyOrder, x: Array) -> Array:
    """How far any of the smooth activations is from `exactly`, in a format of 8 bits or more.

    A gate g has |t·g′(t)| ≤ 1/4, so the nine roundings in its argument cost under three units.
    """
    grid = numbers.grid
    error = 2 * numbers.function_error + grid.growth(8) + 4 * grid.least + 2 / grid.largest
    return error * np.maximum(magnitude(x), 1)


def _sigmoid(numbers: AnyOrder, x: Array) -> Array:
    """1/(1 + exp(−x)). If exp overflows, that is 0."""
    grid, error = numbers.grid, growth(numbers.function_error, 1)
    most = clipped_exp(x.real + grid.growth(2) * np.abs(x.real) + error)
    least = clipped_exp(-x.imag - grid.growth(2) * np.abs(x.imag) - error)
    _require_unless_harmless(grid, most)
    factor = 1 + grid.growth(3) + 2 * grid.least  # The sum, its reciprocal, and a second use.
    lower, upper = 1 / ((1 + most) * factor), factor / (1 + least)
    return grid.outward(
        -lower * (lower * grid.largest > 1), np.maximum(upper, factor / grid.largest)
    )


def _gelu_argument(activation: str, x: Array) -> tuple[str, Array]:
    if activation == "gelu":
        return "erf", x * sqrt(0.5)
    return "tanh", sqrt(2 / pi) * x * (1 + 0.044715 * x * x)


def _gelu_gate(numbers: AnyOrder, x: Array, activation: str) -> Array:
    """(1 + f(t))/2, where f is odd and increases, and so does t with x."""
    grid, is_cubic = numbers.grid, activation == "gelu-tanh"
    if is_cubic:
        _require_unless_harmless(grid, magnitude(x) ** 3)
    factor = 1 + grid.growth(8 if is_cubic else 3)
    below, above = (
        sigmoids.evaluate(function, np.maximum(t * factor, t / factor))
        for function, t in (_gelu_argument(activation, end) for end in (x.real, x.imag))
    )
    # A flushed x², or t, moves t by under the least number times 1 + |x|, while |x| is small.
    error = numbers.function_error + grid.growth(2) + 2 * grid.least
    return grid.outward((below - 1) / 2, (above + 1) / 2, error)


def _require_unless_harmless(grid: Grid, sizes: Array) -> None:
    """In a wide range, exp(−x) and x³ overflow only where the gate is 0 or 1 in any case."""
    if grid.largest < _WIDE_RANGE:
        grid.require(sizes * (1 + grid.growth(3)))
