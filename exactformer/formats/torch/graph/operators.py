"""PyTorch's operators that compute, each in the operations of a graph.

A rule has its operator's name and takes its arguments. Sums run from first to last, and each
composite takes the steps that are written here.
"""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from math import inf, isqrt, prod, sqrt
from typing import Any

import numpy as np
import torch

from exactformer.errors import InputError
from exactformer.formats.torch.graph.movement import broadcast, by_part, complex_parts, joined
from exactformer.formats.torch.graph.values import Complex, Live, Masked, Value, Writer, with_mask
from exactformer.model.tensor_programs import MAX_WORK

AS_THEY_ARE = ("sqrt", "log", "sin", "cos", "erf", "tanh", "sigmoid", "silu")
MAX_POWER = 64
Axes = int | Sequence[int] | None


class Rules:
    """For one call, whose first result has the type `dtype`."""

    def __init__(self, writer: Writer, dtype: Any) -> None:
        self._writer, self._dtype = writer, dtype
        self._is_integer = not (dtype.is_floating_point or dtype.is_complex)

    def _own(self, x: Any) -> Value:
        return self._writer.number(x, integer=self._is_integer)

    def _real(self, x: Any) -> Value:
        return self._writer.number(x)

    # Sums and products

    def add(self, x: Any, y: Any, alpha: Any = 1) -> Live:
        y = y if alpha == 1 else self.mul(y, alpha)
        if self._dtype.is_complex:
            a, b = (complex_parts(self._writer, each) for each in (x, y))
            return Complex(a.real + b.real, a.imag + b.imag)
        (x, first), (y, second) = (self._writer.masked(z, integer=self._is_integer) for z in (x, y))
        return self._truth(x + y) if self._dtype == torch.bool else with_mask(x + y, first, second)

    def sub(self, x: Any, y: Any, alpha: Any = 1) -> Live:
        x, mask = self._writer.masked(x, integer=self._is_integer)
        return with_mask(x - (self._own(y) if alpha == 1 else self._own(y) * alpha), mask)

    def mul(self, x: Any, y: Any) -> Live:
        if self._dtype.is_complex:
            a, b = (complex_parts(self._writer, each) for each in (x, y))
            return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)
        if isinstance(x, Masked) and _is_positive(y):
            return Masked(x.scores * y, x.allowed)
        return self._own(x).apply("multiply", y)

    def div(self, x: Any, y: Any, rounding_mode: str | None = None) -> Live:
        if rounding_mode == "floor" and self._is_integer:
            return self._own(x).apply("floor-divide", y)
        if rounding_mode is not None:
            raise InputError(
                f"a division with the rounding mode {rounding_mode} cannot be carried over"
            )
        if isinstance(x, Masked) and _is_positive(y):
            return Masked(x.scores / y, x.allowed)
        return self._real(x).apply("divide", y)

    def remainder(self, x: Any, y: Any) -> Value:
        return self._writer.number(x, integer=True).apply("remainder", self._own(y))

    def neg(self, x: Any) -> Value:
        return -self._own(x)

    def reciprocal(self, x: Any) -> Value:
        return 1 / self._real(x)

    def pow(self, x: Any, exponent: Any) -> Value:
        base = self._own(x)
        if isinstance(exponent, torch.Tensor) and not exponent.ndim:
            exponent = exponent.item()
        if (
            not isinstance(exponent, int | float)
            or exponent % 0.5
            or not 0 < abs(exponent) <= MAX_POWER
        ):
            return (self._real(base).apply("log") * self._real(exponent)).apply("exp")
        factors = [base] * int(abs(exponent)) + ([base.apply("sqrt")] if exponent % 1 else [])
        power = reduce(Value.__mul__, factors)
        return power if exponent > 0 else 1 / power

    def mm(self, x: Any, y: Any, bias: Any = None) -> Value:
        """Of matrices, or of stacks of them."""
        if (
            isinstance(y, torch.Tensor)
            and y.numel()
            and (y.ndim == 2 or len(y) == 1 or not y.stride(0))
        ):
            is_row = isinstance(bias, torch.Tensor) and bias.shape == y.shape[-1:]
            is_row = is_row and bool(bias.isfinite().all())
            tensors = [y if y.ndim == 2 else y[0], *([bias] if is_row else [])]
            numbers = list(map(self._writer.stored, tensors))
            product = self._writer.step("linear", self._real(x), arguments=numbers)
            return product if is_row or bias is None else product + self._real(bias)
        product = _product(self._real(x), self._real(y))
        return product if bias is None else product + self._real(bias)

    bmm = mm

    def addmm(self, bias: Any, x: Any, y: Any, beta: Any = 1, alpha: Any = 1) -> Value:
        if beta == alpha == 1:
            return self.mm(x, y, bias)
        total: Value = self.mm(x, y) * alpha + self._real(bias) * beta
        return total

    # Functions of one entry

    def exp(self, x: Any) -> Value:
        scores, mask = self._writer.masked(x)
        if mask is None:
            return scores.apply("exp")
        return self._writer.step("where", mask, scores.apply("exp"), 0.0)

    def expm1(self, x: Any) -> Value:
        return self.exp(x) - 1

    def log1p(self, x: Any) -> Value:
        return (self._real(x) + 1).apply("log")

    def rsqrt(self, x: Any) -> Value:
        return 1 / self._real(x).apply("sqrt")

    def relu(self, x: Any) -> Value:
        if self._is_integer:
            return self.maximum(x, 0)
        scores, mask = self._writer.masked(x)
        units = scores.apply("relu")
        return units if mask is None else self._writer.step("where", mask, units, 0.0)

    def gelu(self, x: Any, approximate: str = "none") -> Value:
        return self._real(x).apply({"none": "gelu", "tanh": "gelu-tanh"}[approximate])

    def leaky_relu(self, x: Any, negative_slope: float = 0.01) -> Value:
        return self.relu(x) - self.relu(-x) * negative_slope

    def elu(self, x: Value, alpha: float = 1, scale: float = 1, input_scale: float = 1) -> Value:
        return (self.relu(x) + self.expm1(self.relu(-x) * -input_scale) * alpha) * scale

    def abs(self, x: Value) -> Value:
        return self.relu(x) + self.relu(-x)

    def maximum(self, x: Any, y: Any) -> Value:
        x, y = broadcast(self._own(x), self._own(y))
        if self._is_integer:
            return self._writer.step("where", x.apply("less", y), y, x)
        return self._writer.step("max", joined(-1, x[..., None], y[..., None]), 1)

    def minimum(self, x: Any, y: Any) -> Value:
        return -self.maximum(-self._own(x), -self._own(y))

    def clamp(self, x: Any, min: Any = None, max: Any = None) -> Value:
        x = self._own(x) if min is None or _is(min, -inf) else self.maximum(x, min)
        return x if max is None or _is(max, inf) else self.minimum(x, max)

    def hardtanh(self, x: Any, min_val: float = -1, max_val: float = 1) -> Value:
        return self.clamp(x, min_val, max_val)

    # Along axes

    def sum(self, x: Value, dim: Axes = None, keepdim: bool = False, dtype: Any = None) -> Value:
        terms = self._truth(x) if dtype == torch.bool else x
        total = _reduced(lambda lines: lines.apply("sum"), [self._own(terms)], dim, keepdim)
        return self._truth(total) if dtype == torch.bool else total

    def mean(self, x: Value, dim: Axes = None, keepdim: bool = False, dtype: Any = None) -> Value:
        return _reduced(_mean, [self._real(x)], dim, keepdim)

    def var(self, x: Value, dim: Axes = None, correction: Any = 1, keepdim: bool = False) -> Value:
        def of(lines: Value) -> Value:
            centred = lines - _mean(lines)[..., None]
            lost = 1 if correction is None else correction
            return centred.apply("dot", centred) / (lines.shape[-1] - lost)

        return _reduced(of, [self._real(x)], dim, keepdim)

    def linalg_vector_norm(
        self, x: Value, ord: float = 2, dim: Axes = None, keepdim: bool = False, dtype: Any = None
    ) -> Value:
        if ord == 1:
            return self.sum(self.abs(x), dim, keepdim)
        if ord != 2:
            raise InputError(f"a norm of the order {ord} cannot be carried over")
        return _reduced(lambda y: y.apply("dot", y), [self._real(x)], dim, keepdim).apply("sqrt")

    def logsumexp(self, x: Any, dim: Axes, keepdim: bool = False) -> Value:
        powers = self.exp(self.sub(x, self.amax(x, dim, True)))
        return self.sum(powers, dim, keepdim).apply("log") + self.amax(x, dim, keepdim)

    def cumsum(self, x: Value, dim: int, dtype: Any = None) -> Value:
        lines, size = self._own(x).movedim(dim, -1), x.shape[dim]
        earlier = torch.ones(size, size, dtype=torch.bool).tril()
        terms = self._writer.step("where", earlier, lines[..., None, :], self._own(0))
        return terms.apply("sum").movedim(-1, dim)

    def _extreme(self, operation: str, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        if self._is_integer and operation == "max":
            raise InputError(
                "the largest of integers that depend on the tokens cannot be carried over"
            )
        return _reduced(partial(self._writer.step, operation), self._scores(x), dim, keepdim)

    def amax(self, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        return self._extreme("max", x, dim, keepdim)

    def amin(self, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        return -self.amax(-self._real(x), dim, keepdim)

    def argmax(self, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        return self._extreme("argmax", x, dim, keepdim)

    def argmin(self, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        return self.argmax(-self._real(x), dim, keepdim)

    def max(self, x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
        top = self.amax(x, dim, keepdim)
        return top if dim is None else (top, self.argmax(x, dim, keepdim))

    def min(self, x: Any, dim: int | None = None, keepdim: bool = False) -> Any:
        least = self.amin(x, dim, keepdim)
        return least if dim is None else (least, self.argmin(x, dim, keepdim))

    def _scores(self, x: Any) -> list[Value]:
        scores, mask = self._writer.masked(x)
        return broadcast(scores, mask or self._writer.constant(1))

    def _weights(self, operation: str, x: Any, dim: int) -> Value:
        lines = (each.movedim(dim, -1) for each in self._scores(x))
        return self._writer.step(operation, *lines).movedim(-1, dim)

    def softmax(self, x: Any, dim: int, half_to_float: bool = False) -> Value:
        return self._weights("softmax", x, dim)

    def safe_softmax(self, x: Any, dim: int, dtype: Any = None) -> Value:
        return self._weights("safe-softmax", x, dim)

    def log_softmax(self, x: Any, dim: int, half_to_float: bool = False) -> Live:
        shifted = self.sub(x, self.amax(x, dim, True))
        return self.sub(shifted, self.sum(self.exp(shifted), dim, True).apply("log"))

    def native_layer_norm(
        self, x: Value, normalized_shape: Sequence[int], weight: Any, bias: Any, eps: float
    ) -> tuple[Value]:
        lines = self._real(x).reshape(-1, prod(normalized_shape))
        result = _over_root(lines - _mean(lines)[:, None], eps).reshape(*x.shape)
        result = result if weight is None else result * weight
        return (result if bias is None else result + bias,)

    def rms_norm(
        self, x: Value, normalized_shape: Sequence[int], weight: Any = None, eps: Any = None
    ) -> Value:
        # PyTorch's default is the epsilon of the type in which it computes.
        wide = torch.promote_types(self._dtype, torch.float32)
        lines = self._real(x).reshape(-1, prod(normalized_shape))
        result = _over_root(lines, torch.finfo(wide).eps if eps is None else eps).reshape(*x.shape)
        return result if weight is None else result * weight

    def scaled_dot_product_attention(
        self,
        query: Any,
        key: Any,
        value: Any,
        attn_mask: Any = None,
        dropout_p: float = 0,
        is_causal: bool = False,
        scale: float | None = None,
        enable_gqa: bool = False,
    ) -> Value:
        q, k, v = map(self._real, (query, key, value))
        if enable_gqa:
            k, v = (_each_head_repeated(x, q.shape[-3] // x.shape[-3]) for x in (k, v))
        scale = 1 / sqrt(q.shape[-1]) if scale is None else scale
        scores: Any = _product(q, k.movedim(-1, -2)) * scale
        masks = [torch.ones(scores.shape[-2:], dtype=torch.bool).tril()] if is_causal else []
        for mask in [*masks, *([] if attn_mask is None else [attn_mask])]:
            scores = (
                self.where(mask, scores, -inf) if _holds_integers(mask) else self.add(scores, mask)
            )
        return _product(self.safe_softmax(scores, -1), v)

    # Logic

    def where(self, condition: Any, x: Any, y: Any) -> Live:
        choose = partial(self._writer.step, "where", self._writer.number(condition, integer=True))
        return by_part(self._writer, choose, [x, y], self._dtype)

    def _compared(self, operation: str, x: Any, y: Any) -> Value:
        return self._writer.number(x, integer=_holds_integers(x) and _holds_integers(y)).apply(
            operation, y
        )

    def _truth(self, x: Any) -> Value:
        return self.ne(x, 0)

    def eq(self, x: Any, y: Any) -> Value:
        return self._compared("equal", x, y)

    def ne(self, x: Any, y: Any) -> Value:
        return 1 - self.eq(x, y)

    def lt(self, x: Any, y: Any) -> Value:
        return self._compared("less", x, y)

    def gt(self, x: Any, y: Any) -> Value:
        return self.lt(y, x)

    def le(self, x: Any, y: Any) -> Value:
        return self.lt(x, y) + self.eq(x, y)  # Not 1 − gt, as NaN is in no order.

    def ge(self, x: Any, y: Any) -> Value:
        return self.le(y, x)

    def isnan(self, x: Any) -> Value:
        return self._writer.masked(x)[0].apply("is-nan")

    def logical_not(self, x: Any) -> Value:
        return self.eq(x, 0)

    def logical_and(self, x: Any, y: Any) -> Value:
        return self._factor(x) * self._factor(y)

    def logical_or(self, x: Any, y: Any) -> Value:
        return 1 - self._factor(x, negated=True) * self._factor(y, negated=True)

    def logical_xor(self, x: Any, y: Any) -> Value:
        return self.ne(self._factor(x), self._factor(y))

    def _factor(self, x: Any, *, negated: bool = False) -> Value:
        """A constant stays one, so that a fixed mask still cuts what it hides."""
        if not isinstance(x, Live):
            return self._writer.constant((torch.as_tensor(x) != 0) ^ negated)
        return self.logical_not(x) if negated else self._truth(x)

    def any(self, x: Any, dim: Axes = None, keepdim: bool = False) -> Value:
        return self._truth(self.sum(self._truth(x), dim, keepdim))

    def one_hot(self, x: Value, num_classes: int = -1) -> Value:
        if not 0 < num_classes <= isqrt(MAX_WORK):
            raise InputError(f"one_hot needs num_classes, of up to {isqrt(MAX_WORK):,}")
        return self._writer.step("lookup", torch.eye(num_classes, dtype=torch.bool), x)

    # Types

    def to_copy(self, x: Any, **_: Any) -> Live:
        """Over the reals, one type of float is as good as another."""
        if self._dtype == torch.bool:
            return self._truth(x)
        return by_part(self._writer, lambda same: same, [x], self._dtype)

    def view_as_complex(self, x: Any) -> Complex:
        return Complex(self._real(x)[..., 0], self._real(x)[..., 1])

    def view_as_real(self, x: Complex) -> Value:
        return joined(-1, *(part[..., None] for part in broadcast(x.real, x.imag)))


def rule_for(name: str, writer: Writer, dtype: Any) -> Callable[..., Any] | None:
    if name in AS_THEY_ARE:
        return lambda x: writer.number(x).apply(name)
    if dtype == torch.bool:
        name = name.replace("bitwise_", "logical_")
    is_private = name in ("_softmax", "_safe_softmax", "_log_softmax", "_to_copy")
    name = name[1:] if is_private else name
    return None if name.startswith("_") else getattr(Rules(writer, dtype), name, None)


def _product(x: Value, y: Value) -> Value:
    stack = np.broadcast_shapes(x.shape[:-2], y.shape[:-2])
    x, y = (z.expand(*stack, *z.shape[-2:]).reshape(prod(stack), *z.shape[-2:]) for z in (x, y))
    products = x[:, :, None].apply("dot", y.movedim(-1, -2)[:, None])
    return products.reshape(*stack, x.shape[-2], y.shape[-1])


def _each_head_repeated(x: Value, times: int) -> Value:
    *stack, heads, rows, size = x.shape
    copies = x[..., None, :, :].expand(*stack, heads, times, rows, size)
    return copies.reshape(*stack, heads * times, rows, size)


def _over_root(lines: Value, eps: float) -> Value:
    """`engine/graph/fusions.py` knows a fused norm by these steps."""
    root = (lines.apply("dot", lines) / lines.shape[-1] + eps).apply("sqrt")
    return lines / root[:, None]


def _mean(lines: Value) -> Value:
    return lines.apply("sum") / lines.shape[-1]


def _reduced(of: Callable[..., Value], values: Sequence[Value], dim: Axes, keepdim: bool) -> Value:
    """`of` takes the last axis away. No axes stand for all."""
    shape = values[0].shape
    listed = [dim] if isinstance(dim, int) else dim or range(len(shape))
    axes = sorted(axis % len(shape) for axis in listed) if shape else []
    rest = [axis for axis in range(len(shape)) if axis not in axes]
    kept, size = [shape[axis] for axis in rest], prod(shape[axis] for axis in axes)
    found = of(*(x.moved(lambda y: y.permute(*rest, *axes)).reshape(*kept, size) for x in values))
    return (
        found.reshape(*(1 if i in axes else x for i, x in enumerate(shape))) if keepdim else found
    )


def _holds_integers(x: Any) -> bool:
    if isinstance(x, Live):
        return isinstance(x, Value) and x.is_integer
    return not torch.as_tensor(x).is_floating_point()


def _is_positive(x: Any) -> bool:
    return not isinstance(x, Live) and bool((torch.as_tensor(x) > 0).all())


def _is(x: Any, number: float) -> bool:
    return isinstance(x, float) and x == number
