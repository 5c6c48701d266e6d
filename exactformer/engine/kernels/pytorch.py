"""A pass by the functions that PyTorch's own layers call."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import Array, Mask
from exactformer.arithmetic.pytorch import TorchFloats
from exactformer.engine.attention import scores_of, weighted_sums
from exactformer.engine.kernels.base import Edges, Kernels
from exactformer.engine.linear import require_room
from exactformer.engine.rowwise import piecewise
from exactformer.engine.weighting import multiplied, rank
from exactformer.errors import InputError
from exactformer.model.activations import Activation
from exactformer.model.layers import Affine
from exactformer.reals.real import ONE, Real

_DENSE: WeakKeyDictionary[Affine, dict[str, tuple[Array, Array]]] = WeakKeyDictionary()


def activation_of(torch: Any, name: str) -> Callable[..., Any]:
    if name == "gelu-tanh":
        return partial(torch.nn.functional.gelu, approximate="tanh")
    if name not in ("identity", "relu", "gelu", "tanh", "silu", "sigmoid"):
        raise InputError(f"the activation {name} cannot be run")
    function: Callable[..., Any] = getattr(torch.nn.functional, name, torch.clone)
    return function


class TorchAlgebra(Kernels):
    sees_ties = False
    sums_at_once = True

    def __init__(self, numbers: TorchFloats) -> None:
        super().__init__(numbers)
        self.numbers, self._call, self._torch = numbers, numbers.call, numbers.torch
        self._functions = numbers.torch.nn.functional

    def affine(self, x: Array, mapping: Affine, bias: Array | None = None) -> Array:
        weights, own = self._dense(mapping)
        if bias is None:
            return self._call(self._functions.linear, x, weights, own)
        return self.numbers.add(self._call(self._functions.linear, x, weights), bias)

    def summed(self, parts: Sequence[tuple[Array, Affine]], residual: Array | None) -> Array:
        weights, biases = zip(*(self._dense(mapping) for _, mapping in parts), strict=True)
        joined = np.concatenate([x for x, _ in parts], axis=-1)
        total = self._call(self._functions.linear, joined, np.hstack(weights), np.sum(biases, 0))
        return total if residual is None else self.numbers.add(residual, total)

    def _dense(self, mapping: Affine) -> tuple[Array, Array]:
        known = _DENSE.setdefault(mapping, {})
        if self.numbers.name not in known:
            require_room(mapping.inputs * mapping.outputs, "weights in one dense matrix")
            weights = self.zeros(mapping.outputs, mapping.inputs)
            for source in mapping.reads:
                row = mapping.weight[source]
                weights[list(row), source] = self.numbers.array(list(row.values()))
            known[self.numbers.name] = weights, self.numbers.array(mapping.bias)
        return known[self.numbers.name]

    def scores(self, queries: Array, keys: Array, scale: Real) -> Array:
        def product(q: Any, k: Any) -> Any:
            if q.ndim == k.ndim == 4 and q.shape[2] == 1:
                found = q[:, :, 0] @ k[:, 0].mT if k.shape[1] == 1 else (q @ k.mT)[:, :, 0]
            else:
                found = (q[..., None, :] @ k[..., None])[..., 0, 0]
            return found if scale == ONE else found * float(scale)

        return self._call(product, queries, keys)

    def total(self, x: Array) -> Array:
        return self._call(lambda terms: terms.sum(-1, keepdim=True), x)

    def mix(self, weights: Array, vectors: Array, used: Mask | bool = True) -> Array:
        if vectors.ndim == 4 and not vectors.strides[1]:  # All rows read the same values.
            vectors = vectors[:, :1]
        return self.scores(np.where(used, weights, self.zero)[..., None, :], vectors.mT, ONE)

    def normalised(
        self, x: Array, centres: bool, epsilon: Real, gain: Array | None, bias: Array | None
    ) -> Array:
        def norm(x: Any, gain: Any, bias: Any) -> Any:
            if centres:
                return self._functions.layer_norm(x, x.shape[-1:], gain, bias, float(epsilon))
            scaled = self._functions.rms_norm(x, x.shape[-1:], gain, float(epsilon))
            return scaled if bias is None else scaled + bias

        return self._call(norm, x, gain, bias)

    def activated(self, activation: Activation, x: Array) -> Array:
        if isinstance(activation, str):
            return self._call(activation_of(self._torch, activation), x)
        return piecewise(self, activation, x)[0]

    def attended(self, edges: Edges) -> tuple[Array, Array | None, Array]:
        scores = scores_of(self, edges)
        if edges.head.scoring != "softmax":
            ranked = cache(partial(rank, self.numbers, scores))
            weights, result, _ = weighted_sums(self, edges, scores, ranked)
            return scores, weights, result
        weights = multiplied(self, self._call(lambda x: x.softmax(-1), scores), edges.factors)
        return scores, weights, self.mix(weights, edges.values)

    def unmasked(
        self, parts: Sequence[Edges], queries: Array, keys: Array, values: Array, results: Array
    ) -> Array:
        """Where PyTorch has a fused kernel for the head, that gives its results."""
        head, count, length = parts[0].head, queries.shape[1], keys.shape[1]
        if head.scoring != "softmax" or head.softcap is not None or head.multiplier:
            return results
        mask = np.full((count, length), -np.inf, np.float32)
        for part in parts:
            mask[part.places[:, None], part.reads] = 0 if part.bias is None else part.bias
        is_causal = count == length and np.array_equal(
            mask, np.triu(np.full_like(mask, -np.inf), 1)
        )
        attention = partial(
            self._functions.scaled_dot_product_attention,
            is_causal=is_causal,
            scale=float(parts[0].scale),
        )
        vectors = (x[:, None] for x in (queries, keys, values))
        return self._call(attention, *vectors, mask if mask.any() and not is_causal else None)[:, 0]
