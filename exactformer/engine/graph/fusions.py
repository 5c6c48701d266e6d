"""Finding the norms, activations and heads among a program's steps.

The importer writes each of PyTorch's fused kernels in fixed steps, and those are matched exactly.
*Regions* are matched loosely, so that they take in what a module writes out by hand.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np

from exactformer.engine.graph.lowering import viewed
from exactformer.model.tensor_programs import ACTIVATIONS, Program, Step

SOFTMAXES = ("softmax", "safe-softmax")
_TOKENS = Step("tokens")
_BETWEEN_PRODUCTS = (
    *("view", "join", "where", "add", "subtract", "multiply", "divide", "sum", "max", "exp", "log"),
    *SOFTMAXES,
    *ACTIVATIONS,
)


@dataclass(frozen=True)
class NormKernel:
    """All but the last two are the numbers of values."""

    lines: int
    gain: int | None
    bias: int | None
    result: int
    centres: bool
    epsilon: float


@dataclass(frozen=True)
class HeadSteps:
    products: list[int]
    """The matrix products that its scores come from."""
    between: list[int]
    mix: int


class Fusions:
    def __init__(self, program: Program) -> None:
        self._program, self._steps = program, [_TOKENS, *program.steps]
        self._readers: dict[int, list[int]] = {}
        self._is_fixed = [False]
        for value, step in enumerate(program.steps, 1):
            self._is_fixed.append(all(self._is_fixed[x] for x in step.operands))
            for operand in step.operands:
                self._readers.setdefault(operand, []).append(value)

    def __getitem__(self, value: int) -> Step:
        return self._steps[value]

    def all(self, *operations: str) -> list[int]:
        return [value for value, step in enumerate(self._steps) if step.operation in operations]

    def is_fixed(self, value: int) -> bool:
        return self._is_fixed[value]

    # Kernels

    def norm_kernels(self) -> Iterator[NormKernel]:
        """c / √(c·c/d + ε) on the lines of a matrix, and then any gain and bias."""
        for value in self.all("divide"):
            centred, root = self[value].operands
            shape = self._shape(centred)
            if len(shape) != 2 or self._shape(root) != (shape[0], 1):
                continue
            (variance,) = self._operands(self.unshaped(root), "sqrt") or (0,)
            mean, floor = self._operands(variance, "add") or (0, 0)
            squares, epsilon = self._mean_of(mean, shape[1]), self.scalar(floor)
            sides = self._operands(squares, "dot")
            if epsilon is None or not sides or not all(self._same(x, centred) for x in sides):
                continue
            lines = self.uncentred(centred)
            result, gain = self._followed(value, "multiply", shape[1])
            result, bias = self._followed(result, "add", shape[1])
            centres = lines is not None
            yield NormKernel(
                centred if lines is None else lines, gain, bias, result, centres, epsilon
            )

    def uncentred(self, value: int) -> int | None:
        """The matrix, if the value is its lines less their means."""
        lines, means = self._operands(value, "subtract") or (0, 0)
        shape = self._shape(lines)
        if len(shape) != 2 or self._shape(means) != (shape[0], 1):
            return None
        summed = self._operands(self._mean_of(self.unshaped(means), shape[1]), "sum")
        return lines if summed and self._same(summed[0], lines) else None

    def scale_of(self, product: int) -> tuple[int, float]:
        """The step that scales a matrix product, or else the product, and the factor."""
        reader = self._next(product)
        if reader and self[reader].operation in ("multiply", "divide"):
            first, second = self[reader].operands
            if self[reader].operation == "multiply" and self._is_fixed[first]:
                second = first
            if number := self.scalar(second):
                return reader, number if self[reader].operation == "multiply" else 1 / number
        return product, 1

    def scalar(self, value: int) -> float | None:
        step = self[self.source(value)]
        if step.operation != "tensor":
            return None
        values = self._program.tensors[step.arguments[0]].values
        return float(values.item()) if values.size == 1 else None

    def is_literal(self, value: int) -> bool:
        """A number in the module's code, which is not stored in its format as a tensor is."""
        step = self[self.source(value)]
        return (
            self.scalar(value) is not None and not self._program.tensors[step.arguments[0]].origin
        )

    def _mean_of(self, value: int, count: int) -> int:
        total, divisor = self._operands(value, "divide") or (0, 0)
        return total if self.scalar(divisor) == count else 0

    def _followed(self, value: int, operation: str, width: int) -> tuple[int, int | None]:
        """The step that applies a fixed vector to each line, with that vector, if there is one."""
        reader = self._next(value)
        first, vector = self._operands(reader, operation) or (0, 0)
        sides = self._shape(vector)
        fits = (
            prod(sides) == width
            and self._shape(first)[len(self._shape(first)) - len(sides) :] == sides
        )
        is_vector = fits and self._is_fixed[vector] and self.unshaped(first) == value
        return (reader, vector) if is_vector else (value, None)

    # Regions

    def heads(self) -> Iterator[HeadSteps]:
        """From one matrix product to another, by way of a softmax, exp or an activation."""
        for mix in filter(self._is_product, self.all("dot")):
            found: set[int] = set()
            pending = [self[mix].operands[0]]
            while pending:
                if (value := pending.pop()) not in found:
                    found.add(value)
                    pending += self[value].operands * (self[value].operation in _BETWEEN_PRODUCTS)
            products, between = sorted(filter(self._is_product, found)), list[int]()
            reached = set(products)
            for value in sorted(found - reached):
                step = self[value]
                if step.operation in _BETWEEN_PRODUCTS and not reached.isdisjoint(step.operands):
                    reached.add(value)
                    between.append(value)
            if any(self[x].operation in ("exp", *SOFTMAXES, *ACTIVATIONS) for x in between):
                yield HeadSteps(products, between, mix)

    def norms(self) -> Iterator[tuple[set[int], list[int]]]:
        """The steps around each root of a sum of squares, and those of them that take weights."""
        for root in self.all("sqrt"):
            steps = self._back(self[root].operands[0])
            operands = self[steps[-1]].operands
            if self[steps[-1]].operation == "sum":
                steps += self._back(operands[0])
                operands = self._operands(steps[-1], "multiply")
            elif self[steps[-1]].operation != "dot":
                continue
            if len({self.source(x) for x in operands}) != 1:
                continue
            steps += [root, *self._centring(operands[0]), *self._centring(operands[1])]
            value = root
            while (value := self._next(value)) and self._has_fixed_operand(value):
                steps.append(value)
            if self[value].operation not in ("multiply", "divide"):
                continue
            steps += [value, *(x for y in self[value].operands for x in self._centring(y))]
            weighted = []
            for operation in ("multiply", "add"):
                if self[reader := self._next(value)].operation == operation and (
                    self._has_fixed_operand(reader)
                ):
                    weighted.append(value := reader)
            yield {*steps, *weighted}, weighted

    def _centring(self, value: int) -> list[int]:
        value = self.source(value)
        x, mean = self._operands(value, "subtract") or (0, 0)
        steps = self._back(mean)
        summed = self._operands(steps[-1], "sum")
        return [value, *steps] if summed and self.source(summed[0]) == self.source(x) else []

    def _back(self, value: int) -> list[int]:
        """Through steps that only apply a constant, up to the first that does more."""
        steps = [value := self.source(value)]
        while self._has_fixed_operand(value) and not self._is_fixed[value]:
            live = next(x for x in self[value].operands if not self._is_fixed[x])
            steps.append(value := self.source(live))
        return steps

    # Single steps

    def _operands(self, value: int, operation: str) -> tuple[int, ...]:
        return self[value].operands if self[value].operation == operation else ()

    def _shape(self, value: int) -> tuple[int, ...]:
        return self._program.types[value].shape

    def _is_product(self, value: int) -> bool:
        return self[value].operation == "dot" and len(self._shape(value)) == 3

    def _has_fixed_operand(self, value: int) -> bool:
        is_arithmetic = self[value].operation in ("add", "multiply", "divide")
        return is_arithmetic and any(self._is_fixed[x] for x in self[value].operands)

    def source(self, value: int) -> int:
        while self[value].operation == "view":
            (value,) = self[value].operands
        return value

    def unshaped(self, value: int) -> int:
        """Through the views that keep the entries in their order."""
        while self[value].operation == "view":
            (source,) = self[value].operands
            entries = np.arange(prod(self._shape(source)), dtype=np.int32)
            if not np.array_equal(viewed(entries, *self[value].arguments).ravel(), entries):
                break
            value = source
        return value

    def _same(self, one: int, other: int) -> bool:
        """Each reader of a view has a step of its own."""
        return one == other or (self[one].operation == "view" and self[one][:3] == self[other][:3])

    def _next(self, value: int) -> int:
        """The one step that reads it, through any views, or else 0."""
        while len(readers := self._readers.get(value, [])) == 1:
            if self[value := readers[0]].operation != "view":
                return value
        return 0
