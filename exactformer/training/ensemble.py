"""One network for each seed, computed side by side: every tensor's first axis is the seed.

A tiny network's time goes on starting operations, so several cost little more than one.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from exactformer.formats.tensors import Floats
from exactformer.formats.torch.live import import_torch
from exactformer.model.patterns import Pattern, rows_read
from exactformer.training.task import Shape, Task, all_parts, parts_of

torch = import_torch()


class Ensemble:
    def __init__(self, task: Task, shape: Shape, seeds: Sequence[int]) -> None:
        self.task, self.shape, self.seeds = task, shape, seeds
        self.weights: dict[str, Any] = {}
        self._generators = [np.random.default_rng(seed) for seed in seeds]
        self._add_weights()

    def _add_weights(self) -> None:
        task, shape = self.task, self.shape
        width, inner = shape.width, shape.heads * shape.head_size
        if task.vocabulary:
            parts = all_parts(task)
            self._draw("embedding", len(parts), width, 1)
            uses = [[part in parts_of(token) for part in parts] for token in task.vocabulary]
            self._uses = torch.tensor(uses)
        if shape.positions:
            self._draw("positions", task.length, width, 1 if task.vocabulary else 0.3)
        damping = (2 * shape.layers) ** -0.5  # No norm keeps the sum of the layers' outputs small.
        for layer in range(shape.layers):
            self._add_map(f"{layer}.query", width, inner, 0.5)
            self._add_map(f"{layer}.key", width, inner, biased=False)  # Softmax would cancel it.
            self._add_map(f"{layer}.value", width, inner)
            self._add_map(f"{layer}.output", inner, width, damping)
            if shape.hidden:
                self._add_map(f"{layer}.hidden", width, shape.hidden)
                self._add_map(f"{layer}.unhidden", shape.hidden, width, damping)
        if task.labels:
            self._add_map("readout", width, task.labels, 0.5)

    def add_prefixes(self, length: int) -> list[str]:
        """Give each attention layer rows of its own to read. Returns their weights' names."""
        names = [f"{layer}.prefix" for layer in range(self.shape.layers)]
        for name in names:
            self._draw(name, length, self.shape.width, 1)
        return names

    def replace(self, name: str, values: Floats) -> None:
        """Give every seed these values, in the weight's first rows and columns, and else zeros."""
        self.weights[name].zero_()[:, : len(values), : values.shape[1]] = torch.from_numpy(values)

    def sample(self, count: int) -> tuple[Any, Any]:
        """Each seed draws its own examples, so that it does not depend on the other seeds."""
        drawn = [self.task.sample(generator, count) for generator in self._generators]
        inputs, targets = (torch.from_numpy(np.stack(each)) for each in zip(*drawn, strict=True))
        return inputs, targets if self.task.labels else targets.float()

    def __call__(self, inputs: Any) -> Any:
        """The logits or the numbers of the rows that answer, by seed, example and row."""
        state = self._embed(inputs)
        for layer in range(self.shape.layers):
            last = layer == self.shape.layers - 1
            asking = state[:, :, -self.task.answers :] if last else state
            state = asking + self._attend(str(layer), asking, state, self.shape.pattern)
            if self.shape.hidden:
                units = self._map(f"{layer}.hidden", state).relu()
                state = state + self._map(f"{layer}.unhidden", units)
        if self.task.labels:
            return self._map("readout", state)
        return state[..., -self.task.dimension :]

    def _embed(self, inputs: Any) -> Any:
        dtype = self.weights["0.query"].dtype
        if self.task.vocabulary:
            state = self._map("embedding", self._uses.to(dtype)[inputs])
        else:
            spare = self.shape.width - self.task.dimension
            state = torch.nn.functional.pad(inputs.to(dtype), (0, spare))
        return state + self.weights["positions"][:, None] if self.shape.positions else state

    def _attend(self, layer: str, asking: Any, state: Any, pattern: Pattern) -> Any:
        def by_head(rows: Any) -> Any:
            return rows.unflatten(-1, (self.shape.heads, -1)).transpose(2, 3)

        def offered(name: str) -> Any:
            rows = self._map(f"{layer}.{name}", state)
            if (prefix := self.weights.get(f"{layer}.prefix")) is not None:
                fixed = self._map(f"{layer}.{name}", prefix[:, None])
                rows = torch.cat([fixed.expand(-1, rows.shape[1], -1, -1), rows], dim=2)
            return by_head(rows)

        queries = by_head(self._map(f"{layer}.query", asking))
        scores = queries @ offered("key").mT * self.shape.head_size**-0.5
        if pattern != "full":
            scores = scores + _mask(pattern, state.shape[2])[-asking.shape[2] :]
        results = scores.softmax(-1) @ offered("value")
        return self._map(f"{layer}.output", results.transpose(2, 3).flatten(-2))

    def _map(self, name: str, rows: Any) -> Any:
        weight, bias = self.weights[name], self.weights.get(f"{name}.bias")
        flat = rows.flatten(1, 2)
        mapped = flat.bmm(weight) if bias is None else bias.baddbmm(flat, weight)
        return mapped.unflatten(1, rows.shape[1:3])

    def _add_map(
        self, name: str, inputs: int, outputs: int, gain: float = 1, biased: bool = True
    ) -> None:
        self._draw(name, inputs, outputs, gain * inputs**-0.5)
        if biased:
            self.weights[f"{name}.bias"] = torch.zeros(len(self.seeds), 1, outputs)

    def _draw(self, name: str, rows: int, columns: int, deviation: float) -> None:
        drawn = [generator.normal(0, deviation, (rows, columns)) for generator in self._generators]
        self.weights[name] = torch.from_numpy(np.stack(drawn)).float()


@cache
def _mask(pattern: Pattern, length: int) -> Any:
    mask = torch.full((length, length), -torch.inf)
    for row in range(length):
        mask[row, list(rows_read(pattern, row, length))] = 0
    return mask
