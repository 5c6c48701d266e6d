"""From a program's steps to a circuit's groups.

A product with the constant 0 is 0, as the engine skips a zero weight, and so is 0 over a divisor of
other entries. Likewise x + 0 and x · 1 are x. That is how a mask, or a sparse tensor, cuts a
dependence.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import Array, Mask, OutOfRange
from exactformer.engine.graph.circuit import ONE, PADDED, ZERO, Circuit, Entries, Group
from exactformer.engine.graph.float_affine import FloatAffine
from exactformer.engine.graph.heads import FoundHead, HeadFinder
from exactformer.engine.graph.schedule import Schedule
from exactformer.errors import InputError, located
from exactformer.model.graph import Programs
from exactformer.model.tensor_programs import MAX_WORK, REDUCTIONS, Program, Step, Tensor

SMALL = 1 << 19
"""Decoding goes through many lengths in turn, so more circuits of this size are kept."""
_MAPS: WeakKeyDictionary[Tensor, dict[tuple[Tensor, ...], FloatAffine]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Lowered:
    circuit: Circuit
    logits: Entries
    """Of the last rows."""
    heads: Sequence[FoundHead] = ()
    schedules: dict[Hashable, Schedule] = field(default_factory=dict)
    """The last few that were made of it."""


def lowered(programs: Programs, length: int, steps: int | None = None) -> Lowered:
    """With `steps`, the last row's logits at each of so many lengths, which share what they can.

    Lines are shared only if their operands are the same, so nothing is assumed to be causal.
    """
    is_small = programs.at(length).work <= SMALL and steps is None
    return (_many_kept if is_small else _few_kept)(programs, length, steps)


def _lowered(programs: Programs, length: int, steps: int | None) -> Lowered:
    circuit = Circuit(length)
    if steps is None:
        lowering = _Lowering(circuit, programs.at(length), HeadFinder(length))
        return Lowered(circuit, lowering.logits(), lowering.heads)
    last_rows = []
    for each in range(length - steps + 1, length + 1):
        circuit.begin_again()
        last_rows.append(_Lowering(circuit, programs.at(each)).logits()[-1])
        if sum(x.size for group in circuit.groups for x in group.operands) > 2 * MAX_WORK:
            raise OutOfRange
    return Lowered(circuit, np.array(last_rows))


_many_kept, _few_kept = (lru_cache(maxsize=count)(_lowered) for count in (64, 4))


@dataclass(frozen=True)
class _Fixed:
    """A constant whose entries have not been numbered, as a large table's need not be."""

    values: Array


class _Lowering:
    def __init__(self, circuit: Circuit, program: Program, finder: HeadFinder | None = None):
        self._circuit, self._program, self._finder = circuit, program, finder
        (length,) = program.types[0].shape
        self._values: list[Entries | _Fixed] = [np.arange(1, length + 1, dtype=np.int32)]
        self.heads: list[FoundHead] = []

    def logits(self) -> Entries:
        for number, step in enumerate(self._program.steps, 1):
            self._step, self._shape = step, self._program.types[number].shape
            self._kinds = tuple(self._program.types[x].is_integer for x in (*step.operands, number))
            with located(step.place or f"step {number}"):
                self._values.append(self._result(step, [self._values[x] for x in step.operands]))
        return self._entries(self._values[-1])

    def _entries(self, value: Entries | _Fixed) -> Entries:
        return self._circuit.numbered(value.values) if isinstance(value, _Fixed) else value

    def _result(self, step: Step, given: Sequence[Entries | _Fixed]) -> Entries | _Fixed:
        match step.operation, given:
            case "tensor", []:
                return _Fixed(self._program.tensors[step.arguments[0]].values)
            case "view", [_Fixed(values)]:
                return _Fixed(viewed(values, *step.arguments))
            case "lookup", [_Fixed(values), np.ndarray() as index]:
                results = self._lines("table", [index.reshape(-1, 1)], values[0].size, values)
                return results.reshape(self._shape)
            case "lookup", [table, _Fixed(index)]:
                return self._entries(table)[within(index, len(self._entries(table)))]
        operands = list(map(self._entries, given))
        match step.operation:
            case "view":
                return viewed(operands[0], *step.arguments)
            case "join":
                return np.concatenate(operands, step.arguments[0])
            case "linear":
                return self._linear(
                    operands[0], *(self._program.tensors[x] for x in step.arguments)
                )
            case "lookup":
                return self._pick(*operands)
            case "rows":
                return self._lines("rows", operands, self._shape[1], self._program.tensors)
        whole = np.broadcast_arrays(*operands)
        if step.operation in ("layer-norm", "rms-norm", "squared-deviations"):
            width = prod(self._shape) // len(whole[0])
            return self._lines(step.operation, whole, width).reshape(self._shape)
        results = self._along_lines(whole) if step.operation in PADDED else self._by_entry(whole)
        if self._finder:
            self.heads += self._finder.see(step, operands, results)
        return results

    def _lines(
        self, operation: str, operands: Sequence[Entries], width: int | Mask, argument: Any = None
    ) -> Entries:
        """Each line has `width` results, or else those that are marked."""
        shape = (len(operands[0]), width) if isinstance(width, int) else width.shape
        results = np.ones(shape, np.int32) if isinstance(width, int) else width.astype(np.int32)
        kinds, step = self._kinds[-1 - len(operands) :], self._step
        group = Group(operation, tuple(operands), results, kinds, argument, step.place, step.role)
        return self._circuit.add(group)

    def _linear(self, x: Entries, weight: Tensor, *bias: Tensor) -> Entries:
        mapping, lines = affine_of(weight, *bias), x.reshape(-1, x.shape[-1])
        lines = np.where(mapping.is_read, lines, np.int32(ZERO))
        written = np.broadcast_to(mapping.is_written, (len(lines), len(mapping.is_written)))
        return self._lines("linear", [lines], written, mapping).reshape(self._shape)

    def _pick(self, table: Entries, index: Entries) -> Entries:
        rest = prod(table.shape[1:])
        choices = np.tile(table.reshape(len(table), rest).T, (index.size, 1))
        picked = self._lines("pick", [choices, np.repeat(index, rest).reshape(-1, 1)], 1)
        return picked.reshape(self._shape)

    def _by_entry(self, operands: Sequence[Entries]) -> Entries:
        flat = [x.reshape(-1) for x in operands]
        results = np.zeros(len(flat[0]), np.int32)
        is_open = np.ones(len(results), dtype=bool)
        for holds, result in _known_results(self._step.operation, *flat):
            results, is_open = np.where(holds, result, results), is_open & ~holds
        lines = [x[is_open, None] for x in flat]
        results[is_open] = self._lines(self._step.operation, lines, 1)[:, 0]
        return results.reshape(self._shape)

    def _along_lines(self, operands: Sequence[Entries]) -> Entries:
        operation = self._step.operation
        lines = [x.reshape(-1, x.shape[-1]) for x in operands]
        counts = (lines[-1] != ZERO) & (lines[0] != ZERO if operation == "dot" else True)
        lines = [np.where(counts, x, np.int32(ZERO)) for x in lines]
        is_empty = ~counts.any(axis=1, keepdims=True)
        if operation in REDUCTIONS:
            counts = ~is_empty if operation in ("sum", "dot") else np.ones_like(is_empty)
        elif operation == "softmax":  # Of nothing it is undefined, which the run must meet.
            counts |= is_empty
        return self._lines(operation, lines, counts).reshape(self._shape)


def affine_of(weight: Tensor, *bias: Tensor) -> FloatAffine:
    made = _MAPS.setdefault(weight, {})
    if bias not in made:
        biases = bias[0].values if bias else np.zeros(weight.values.shape[1])
        made[bias] = FloatAffine(weight.values, biases)
    return made[bias]


def _known_results(operation: str, *operands: Entries) -> list[tuple[Mask, Entries]]:
    match operation, operands:
        case "add", (x, y):
            return [(x == ZERO, y), (y == ZERO, x)]
        case "subtract", (x, y):
            return [(y == ZERO, x)]
        case "multiply", (x, y):
            return [(x == ONE, y), (y == ONE, x), (x == ZERO, x), (y == ZERO, y)]
        case "divide", (x, y):
            is_tested = np.isin(y, y[x != ZERO]) & (y != ZERO)  # Another quotient would show a 0.
            return [(y == ONE, x), ((x == ZERO) & is_tested, x)]
        case "round", (x,):
            return [((x == ZERO) | (x == ONE), x)]
        case "where", (condition, x, y):
            return [(condition < ZERO, x), (condition == ZERO, y)]
    return []


def viewed(x: Array, offset: int, *rest: int) -> Array:
    shape, strides = rest[: len(rest) // 2], [each * x.itemsize for each in rest[len(rest) // 2 :]]
    if 0 in shape:
        return np.empty(shape, x.dtype)
    # This constructor tests that the view stays within the buffer.
    return np.ndarray(shape, x.dtype, np.ascontiguousarray(x), offset * x.itemsize, strides)


def within(index: Array, size: int) -> Array:
    if ((index < 0) | (index >= size)).any():
        raise InputError(f"an index is outside a table of {size:,} entries")
    return index.astype(np.intp)
