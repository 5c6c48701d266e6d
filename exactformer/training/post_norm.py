"""The network of `nn.Transformer`: an encoder and a decoder, with GELU and a norm after each step.

As a model, it has the encoder in the first half of each row, and the decoder in the second half of
the rows that answer. Each layer writes and normalises only its own half.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactformer.formats.tensors import Floats, Linear, Tensors, affine, score_scale, split_heads
from exactformer.model.layers import Attention, FeedForward, Layer
from exactformer.model.model import Model, Readout
from exactformer.model.norms import Norm, NormLayer
from exactformer.model.patterns import Pattern
from exactformer.reals.real import binary_value
from exactformer.training.ensemble import Ensemble, torch
from exactformer.training.export import take_linear, take_rows, tensors_of
from exactformer.training.task import Shape

EPSILON = 1e-5
ENCODER, DECODER = "encoder", "decoder"
STEPS = {ENCODER: ("self", "feedforward"), DECODER: ("self", "cross", "feedforward")}


class PostNormShape(Shape):
    """The width is that of both halves, and the layers are those of each."""

    @property
    def weights(self) -> int:
        return self.layers * self.width // 2 * (12 * self.heads * self.head_size + 4 * self.hidden)


class PostNorm(Ensemble):
    def _steps(self, stack: str) -> Iterator[tuple[str, str]]:
        """Each one's name and kind. A stack ends with one more norm."""
        for layer in range(self.shape.layers):
            yield from ((f"{stack}.{layer}.{kind}", kind) for kind in STEPS[stack])
        yield stack, "norm"

    def _add_weights(self) -> None:
        """With the variances of Xavier's rule, as PyTorch draws them."""
        size, hidden = self.task.dimension, self.shape.hidden
        self._draw("positions", self.task.length, 2 * size, 0.3)
        for name, kind in (*self._steps(ENCODER), *self._steps(DECODER)):
            if kind == "feedforward":
                for part, sides in ("hidden", (size, hidden)), ("unhidden", (hidden, size)):
                    self._add_map(f"{name}.{part}", *sides, (2 * sides[0] / sum(sides)) ** 0.5)
            elif kind != "norm":
                for part in ("query", "key", "value"):
                    self._add_map(f"{name}.{part}", size, size, 0.5**0.5, biased=part != "key")
                self._add_map(f"{name}.output", size, size)
            self.weights[f"{name}.gain"] = torch.ones(len(self.seeds), 1, size)
            self.weights[f"{name}.shift"] = torch.zeros(len(self.seeds), 1, size)
        if self.task.labels:
            self._add_map("readout", size, self.task.labels, 0.5)

    def __call__(self, inputs: Any) -> Any:
        positions = self.weights["positions"][:, None]
        source, target = (inputs.to(positions.dtype) + positions).chunk(2, dim=-1)
        outputs = self._stack(
            DECODER, target[:, :, -self.task.answers :], self._stack(ENCODER, source)
        )
        return self._map("readout", outputs) if self.task.labels else outputs

    def _stack(self, stack: str, state: Any, memory: Any = None) -> Any:
        functional = torch.nn.functional
        for name, kind in self._steps(stack):
            if kind == "feedforward":
                units = functional.gelu(self._map(f"{name}.hidden", state))
                state = state + self._map(f"{name}.unhidden", units)
            elif kind == "cross":
                state = state + self._attend(name, state, memory, "full")
            elif kind == "self":
                pattern = "causal" if stack == DECODER else "full"
                state = state + self._attend(name, state, state, pattern)
            gain, shift = (self.weights[f"{name}.{x}"][:, None] for x in ("gain", "shift"))
            state = shift.addcmul(functional.layer_norm(state, state.shape[-1:], eps=EPSILON), gain)
        return state

    def to_model(self, member: int) -> Model:
        tensors, size, labels = tensors_of(self, member), self.task.dimension, self.task.labels
        layers = tuple(layer for stack in STEPS for layer in self._layers(tensors, stack))
        readout = None
        if labels:
            logits = affine(*_reading(take_linear(tensors, "readout"), DECODER))
            readout = Readout(logits, tuple(range(labels)))
        positions, halves = take_rows(tensors, "positions"), dict.fromkeys(STEPS, size)
        tensors.require_all_taken()
        return Model(2 * size, layers, positions=positions, readout=readout, coordinates=halves)

    def _layers(self, tensors: Tensors, stack: str) -> Iterator[Layer]:
        size, rows = self.task.dimension, range(self.task.length)
        columns = tuple(range(size) if stack == ENCODER else range(size, 2 * size))
        first = self.task.length - self.task.answers  # The rows before it read themselves alone.
        causal = tuple(tuple(range(min(row, first), row + 1)) for row in rows)
        for name, kind in self._steps(stack):
            if kind == "feedforward":
                hidden = _reading(take_linear(tensors, f"{name}.hidden"), stack)
                output = _writing(take_linear(tensors, f"{name}.unhidden"), stack)
                yield FeedForward(name, affine(*hidden), affine(*output), "gelu")
            elif kind != "norm":
                read = ENCODER if kind == "cross" else stack
                heads = split_heads(
                    self.shape.heads,
                    _reading(take_linear(tensors, f"{name}.query"), stack),
                    _reading(take_linear(tensors, f"{name}.key"), read),
                    _reading(take_linear(tensors, f"{name}.value"), read),
                    _writing(take_linear(tensors, f"{name}.output"), stack),
                )
                pattern: Pattern = causal if read == DECODER else "full"
                yield Attention(name, heads, "softmax", score_scale(heads[0]), pattern)
            (gain,), (shift,) = (take_rows(tensors, f"{name}.{x}") for x in ("gain", "shift"))
            yield NormLayer(
                f"{name}.norm", Norm("layer", binary_value(EPSILON), gain, shift, columns)
            )


def _reading(linear: Linear, half: str) -> Linear:
    return _widened(linear[0].T, half).T, linear[1]


def _writing(linear: Linear, half: str) -> Linear:
    return _widened(linear[0], half), _widened(linear[1], half)


def _widened(x: Floats, half: str) -> Floats:
    return np.concatenate([x, np.zeros_like(x)] if half == ENCODER else [np.zeros_like(x), x], -1)
