"""Activations and norms, by whichever of the usual formulas a kernel takes."""

from math import pi, sqrt

import numpy as np

from exactformer.arithmetic import sigmoids
from exactformer.arithmetic.any_order.elementwise import AnyOrder, clipped_exp
from exactformer.arithmetic.any_order.intervals import Grid, growth, interval, magnitude
from exactformer.arithmetic.base import Array
from exactformer.errors import InputError, Unbounded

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
            return numbers.multiply(x, _gelu_gate(numbers, x, by_tanh=activation == "gelu-tanh"))
    raise InputError(f"the activation {activation} cannot be run")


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


def _gelu_gate(numbers: AnyOrder, x: Array, *, by_tanh: bool) -> Array:
    """(1 + f(t))/2, where f is odd and increases, and so does t with x."""
    grid, ends = numbers.grid, (x.real, x.imag)
    if by_tanh:
        _require_unless_harmless(grid, magnitude(x) ** 3)
        arguments = [sqrt(2 / pi) * end * (1 + 0.044715 * end * end) for end in ends]
    else:
        arguments = [end * sqrt(0.5) for end in ends]
    factor = 1 + grid.growth(8 if by_tanh else 3)
    below, above = (
        sigmoids.evaluate("tanh" if by_tanh else "erf", np.maximum(t * factor, t / factor))
        for t in arguments
    )
    # A flushed x², or t, moves t by under the least number times 1 + |x|, while |x| is small.
    error = numbers.function_error + grid.growth(2) + 2 * grid.least
    return grid.outward((below - 1) / 2, (above + 1) / 2, error)


def _require_unless_harmless(grid: Grid, sizes: Array) -> None:
    """In a wide range, exp(−x) and x³ overflow only where the gate is 0 or 1 in any case."""
    if grid.largest < _WIDE_RANGE:
        grid.require(sizes * (1 + grid.growth(3)))


def deviations(numbers: AnyOrder, x: Array, centres: bool) -> tuple[Array, Array, Array]:
    """x − μ, the mean of its squares, and bounds on |x| + |μ|. Without centring, μ is 0.

    The means may be plain sums or Welford's, and the variance may be the mean square less μ².
    """
    grid, width, size = numbers.grid, x.shape[-1], magnitude(x)
    if width > min(grid.largest, 1 / grid.least):
        raise Unbounded(f"a norm has too many entries for {grid.name} to divide by their number")
    summing, flushing = numbers.sums.growth(width + 4), 4 * numbers.sums.least + 2 * grid.least
    square, factor = _mean(size * size), (1 + summing) * (1 + grid.growth(7))
    grid.require(square * (width * (1 + summing) * (1 + grid.unit)))
    if not centres:
        lower = _mean(np.minimum(np.minimum(x.real, x.imag), 0) ** 2) / factor - flushing
        return x, grid.outward(-np.maximum(lower, 0), square * factor + flushing), size
    numbers.sums.require(4 * size * size)
    mean = interval(_mean(x.real), _mean(x.imag))
    drift = summing * _mean(size) + flushing + width * numbers.sums.least
    drift += grid.growth(4) * (magnitude(mean) + drift)  # Of the sum, the width, 1/width and μ.
    centre = magnitude(mean) + drift
    sizes = size + centre
    slip = grid.growth(2) * sizes + grid.least  # Of each difference, and its use of μ.
    # For c = x − μ at the midpoints, and a change δ: var(x + δ) = var(x) + 2·mean(c·δ) + var(δ).
    middle, radius = (x.imag - x.real) / 2, (x.imag + x.real) / 2 + slip
    middle -= _mean(middle)
    variance, first, second = _mean(middle**2), 2 * _mean(np.abs(middle) * radius), _mean(radius**2)
    lower = np.maximum(variance - first, np.maximum(np.sqrt(variance) - np.sqrt(second), 0) ** 2)
    upper = variance + first + second + (drift + _mean(slip)) ** 2
    # One pass cancels a mean square, so it errs by a share of that. Two err by one of the variance.
    lost = (summing + grid.growth(10) * (1 + summing)) * square + 2 * drift * centre
    below, above = (
        np.maximum(lost - lower, -lower / factor),
        np.maximum(upper + lost, upper * factor),
    )
    centred = grid.outward(x.real + mean.imag, x.imag + mean.real, drift + slip)
    return centred, grid.outward(below, above, flushing * (1 + _mean(sizes))), sizes


def normalised(
    numbers: AnyOrder,
    x: Array,
    centres: bool,
    epsilon: Array,
    gain: Array | None,
    bias: Array | None,
) -> Array:
    """By (x − μ)·r, x·r − μ·r, or x·(r·g) + (b − μ·r·g)."""
    grid, (centred, variance, sizes) = numbers.grid, deviations(numbers, x, centres)
    variance = numbers.add(variance, epsilon)
    if (variance.real >= 0).any():
        raise Unbounded("a norm's variance may be lost to rounding, and so be 0 or less")
    scale = numbers.divide(np.array([complex(-1, 1)]), numbers.sqrt(variance))
    grid.require(sizes * scale.imag * (1 + grid.growth(3)))
    scale = scale if gain is None else numbers.multiply(scale, gain)
    # x and μ may each be multiplied apart, by r and then by the gain, and each product flushed.
    apart = grid.growth(2 if centres else 1) * sizes * magnitude(scale)
    grid.require(sizes * magnitude(scale) + apart)
    apart += 3 * grid.least * (1 if gain is None else 1 + magnitude(gain))
    result = grid.rounded(numbers.multiply(centred, scale), apart)
    if bias is None:
        return result
    return numbers.add(result, grid.rounded(bias, grid.unit * magnitude(bias) if centres else None))


def _mean(x: Array) -> Array:
    mean: Array = x.mean(axis=-1, keepdims=True)
    return mean
