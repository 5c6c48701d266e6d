"""A graph's program on PyTorch's tensors, with its norms and attention as the fused kernels.

Each value has a first axis for the batch, of length 1 if it does not depend on the tokens.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import inf, prod
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.arithmetic.pytorch import TorchFloats
from exactformer.engine.graph.fusions import Fusions, NormKernel
from exactformer.engine.graph.lowering import within
from exactformer.engine.kernels.pytorch import activation_of
from exactformer.errors import InputError, located
from exactformer.model.graph import Graph
from exactformer.model.tensor_programs import ACTIVATIONS, FUNCTIONS, Program

_BY_ENTRY = {
    **{x: x for x in ("add", "subtract", "multiply", "divide", "less", "remainder", *FUNCTIONS)},
    **{"equal": "eq", "floor-divide": "floor_divide", "is-nan": "isnan"},
}


def logits_by_torch(numbers: TorchFloats, graph: Graph, tokens: Indices) -> Array:
    """Of the last rows."""
    length = tokens.shape[1]
    if graph.steps is None:
        return _runner(numbers, graph.programs.at(length)).logits(tokens)
    lengths = range(length - graph.steps + 1, length + 1)
    rows = [_runner(numbers, graph.programs.at(n)).logits(tokens[:, :n])[:, -1] for n in lengths]
    return np.stack(rows, axis=1)


class _Runner:
    def __init__(self, numbers: TorchFloats, program: Program) -> None:
        self._torch, self._dtype, self._program = numbers.torch, numbers.dtype, program
        self._functions, self._found = numbers.torch.nn.functional, Fusions(program)
        self._norms = {norm.result: norm for norm in self._found.norm_kernels()}
        # The scaled scores of fused attention are taken as 0, so that its softmax gets the mask.
        self._fused: dict[int, tuple[int, int, float]] = {}
        self._blank: set[int] = set()
        for head in self._found.heads():
            weights = self._found.source(self._found[head.mix].operands[0])
            (scaled, scale), product = self._found.scale_of(head.products[-1]), head.products[-1]
            is_whole = prod(program.types[product].shape) == prod(program.types[weights].shape)
            if self._found[weights].operation == "safe-softmax" and scaled != product and is_whole:
                self._fused[head.mix] = product, weights, scale
                self._blank.add(scaled)

    def logits(self, tokens: Indices) -> Array:
        with self._torch.no_grad(), self._torch.autocast("cpu", enabled=False):
            values = [self._torch.from_numpy(tokens.astype(np.int64))]
            for number, step in enumerate(self._program.steps, 1):
                with located(step.place or step.operation):
                    result = self._result(number, values)
                values.append(result.long() if self._program.types[number].is_integer else result)
        logits: Array = values[-1].to(self._dtype).float().numpy()
        return np.broadcast_to(logits, (len(tokens), *logits.shape[1:]))

    def _result(self, number: int, values: Sequence[Any]) -> Any:
        torch, step, shape = self._torch, self._found[number], self._program.types[number].shape
        given = [values[x] for x in step.operands]
        if number in self._norms:
            return self._norm(self._norms[number], values).reshape(-1, *shape)
        if number in self._fused:
            return self._attention(number, values)
        if number in self._blank:
            return torch.zeros(1, *shape, dtype=self._dtype)
        match step.operation, given:
            case "tensor", []:
                return self._tensor(step.arguments[0])[None]
            case "view", [x]:
                offset, *rest = step.arguments
                flat = x.reshape(len(x), -1).contiguous()
                strides = flat.shape[1], *rest[len(shape) :]
                return flat.as_strided((len(x), *shape), strides, flat.storage_offset() + offset)
            case "join", _:
                count = max(map(len, given))
                parts = [x.expand(count, *x.shape[1:]) for x in given]
                return torch.cat(parts, step.arguments[0] + 1)
            case "linear", [x]:
                weight, *bias = map(self._tensor, step.arguments)
                return self._functions.linear(x, weight.T.contiguous(), *bias)
            case "lookup", [table, index]:
                within(index.numpy(), table.shape[1])
                return table[torch.arange(len(table)).view(-1, *[1] * (index.ndim - 1)), index]
        axes = max(x.ndim for x in given)
        given = [x.reshape(len(x), *[1] * (axes - x.ndim), *x.shape[1:]) for x in given]
        if len(given) == 2 and step.operation in ("add", "subtract", "multiply", "divide"):
            # PyTorch does not round a number of Python's to the tensor's type.
            scalar = self._found.scalar(step.operands[1])
            if scalar is not None and given[0].is_floating_point():
                return getattr(torch, step.operation)(given[0], scalar).expand(-1, *shape)
        return self._computed(number, step.operation, given)

    def _computed(self, number: int, operation: str, given: Sequence[Any]) -> Any:
        torch = self._torch
        match operation, given:
            case "floor-divide" | "remainder", [_, y] if not y.all():
                raise InputError("an integer is divided by 0")
            case _ if operation in _BY_ENTRY:
                return getattr(torch, _BY_ENTRY[operation])(*given)
            case _, [x] if operation in ACTIVATIONS:
                return activation_of(torch, operation)(x)
            case "real", [x]:
                return x.to(self._dtype)
            case "where", [condition, x, y]:
                return torch.where(condition != 0, x, y)
            case "sum", [x]:
                return x.sum(-1)
            case "dot", [x, y] if x.ndim == 5 and x.shape[3] == y.shape[2] == 1:
                return x[:, :, :, 0] @ y[:, :, 0].mT
            case "dot", [x, y]:
                return (x.float() * y.float()).sum(-1).to(self._dtype)
            case "max" | "argmax" | "softmax" | "safe-softmax", [x, allowed]:
                x = torch.where(allowed != 0, x, -inf)
                if any(number == weights for _, weights, _ in self._fused.values()):
                    return x
                found = getattr(x, {"max": "amax", "argmax": "argmax"}.get(operation, "softmax"))(
                    -1
                )
                return found.masked_fill(allowed == 0, 0) if operation == "safe-softmax" else found
        raise InputError(f"the operation {operation} cannot be run")

    def _tensor(self, number: int) -> Any:
        tensor = self._program.tensors[number]
        return self._torch.tensor(tensor.values).to(
            self._torch.int64 if tensor.is_integer else self._dtype
        )

    def _norm(self, norm: NormKernel, values: Sequence[Any]) -> Any:
        x, functions = values[norm.lines], self._functions
        gain, bias = (None if y is None else values[y].reshape(-1) for y in (norm.gain, norm.bias))
        if norm.centres:
            return functions.layer_norm(x, x.shape[-1:], gain, bias, norm.epsilon)
        scaled = functions.rms_norm(x, x.shape[-1:], gain, norm.epsilon)
        return scaled if bias is None else scaled + bias

    def _attention(self, mix: int, values: Sequence[Any]) -> Any:
        product, weights, scale = self._fused[mix]
        queries, keys = (values[x] for x in self._found[product].operands)
        offered = values[self._found[mix].operands[1]][:, :, 0].mT
        mask = values[weights].reshape(-1, *self._program.types[product].shape)
        vectors = queries[:, :, :, 0], keys[:, :, 0], offered
        count = max(map(len, (*vectors, mask)))
        return self._functions.scaled_dot_product_attention(
            *(x.expand(count, -1, -1, -1).contiguous() for x in vectors),
            attn_mask=mask if mask.any() else None,
            scale=scale,
        )


_runner = lru_cache(maxsize=64)(_Runner)
