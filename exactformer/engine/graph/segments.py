"""Joining the steps between one attention and the next, which see one row each, into one step.

That step, "rows", takes matrices with a line for each row, and gives all that is read of its steps
side by side. Its role lists those steps, whose operands count its own first.
"""

from math import prod

import numpy as np

from exactformer.engine.graph.fusions import Fusions
from exactformer.model.tensor_programs import ACTIVATIONS, Program, Role, Step, Type

NORMS = ("layer-norm", "rms-norm")
_BY_ENTRY = ("add", "subtract", "multiply", "divide", "sqrt", "round", *ACTIVATIONS)


def unchecked(program: Program, step: Step, result: Type) -> int:
    """Append a step that no stored program has."""
    program.steps.append(step)
    program.types.append(result)
    return len(program.steps)


def broadcast(program: Program, value: int, given: tuple[int, ...], shape: tuple[int, ...]) -> int:
    """A view that takes the value to have the `given` shape, and repeats it up to `shape`."""
    entries = np.broadcast_to(np.empty(given, np.int8), shape)
    return unchecked(
        program, Step("view", (value,), (0, *shape, *entries.strides)), Type(shape, False)
    )


def in_segments(old: Program) -> Program:
    segments = _Segments(old)
    # The heads are numbered in the order of their products.
    return segments.program if segments.products == sorted(segments.products) else old


class _Segments:
    def __init__(self, old: Program) -> None:
        self._old, self._found, (self._length,) = old, Fusions(old), old.types[0].shape
        self._segments = self._components()
        self.program, self.products = Program(self._length, old.tensors), list[int]()
        self.program.work, self.program.largest = old.work, old.largest
        self._new = {0: 0}
        values = range(1, len(old.steps) + 1)
        self._exits = {
            self._found.source(x)
            for value in values
            if self._found[value].operation != "view"
            for x in self._found[value].operands
            if self._inside(value, x) is None
        } | {self._found.source(values[-1])}
        for value in values:
            if value not in self._segments and self._found[value].operation != "view":
                self._emit(value)
        shape = old.types[-1].shape
        broadcast(self.program, self._emit(values[-1]), shape, shape)

    def _is_by_row(self, value: int) -> bool:
        step, result = self._found[value], self._old.types[value]
        if result.is_integer or self._found.is_fixed(value):
            return False
        if step.operation in ("linear", "sum", *NORMS):
            return prod(self._old.types[step.operands[0]].shape[:-1]) == self._length
        return step.operation in _BY_ENTRY and self._length in (
            prod(result.shape[:-1]),
            prod(result.shape),
        )

    def _aligned(self, value: int, operand: int) -> int | None:
        """The step whose lines are those that the value reads through this operand."""
        source, (own, shape) = (
            self._found.unshaped(operand),
            (self._old.types[x].shape for x in (operand, value)),
        )
        is_repeated = self._found[value].operation in _BY_ENTRY and prod(own) != prod(shape)
        fits = not is_repeated or (own == (*shape[:-1], 1) and prod(own) == self._length)
        return source if fits and self._is_by_row(source) else None

    def _components(self) -> dict[int, list[int]]:
        """For each step, its segment. A path that leaves a stage never comes back to it."""
        stages, members = [0], dict[int, list[int]]()
        for value, step in enumerate(self._old.steps, 1):
            is_by_row = self._is_by_row(value)
            near = [self._aligned(value, x) if is_by_row else None for x in step.operands]
            pairs = zip(step.operands, near, strict=True)
            stages.append(
                max((stages[x] + 1 if y is None else stages[y] for x, y in pairs), default=0)
            )
            if is_by_row:
                joined = (members[x] for x in near if x is not None and stages[x] == stages[value])
                segment = sorted({value}.union(*joined))
                members |= dict.fromkeys(segment, segment)
        return {
            value: segment
            for value, segment in members.items()
            if any(self._found[x].operation == "linear" for x in segment[1:])
        }

    def _inside(self, value: int, operand: int) -> int | None:
        source = self._aligned(value, operand) if value in self._segments else None
        return source if source in self._segments.get(value, ()) else None

    def _emit(self, value: int) -> int:
        if value in self._segments and value not in self._new:
            self._emit_segment(self._segments[value])
        elif value not in self._new:
            step = self._found[value]
            step = step._replace(operands=tuple(map(self._emit, step.operands)))
            self._new[value] = unchecked(self.program, step, self._old.types[value])
            self.products += [value] * (step.operation == "dot")
        return self._new[value]

    def _emit_segment(self, segment: list[int]) -> None:
        leaves: dict[tuple[int, tuple[int, ...]], int] = {}
        for value in segment:
            for operand in self._found[value].operands:
                if self._inside(value, operand) is None:
                    leaves.setdefault(self._leaf(value, operand), len(leaves))
        places = {value: place for place, value in enumerate(segment, len(leaves))}
        steps = []
        for value in segment:
            step = self._found[value]
            operands = (
                leaves[self._leaf(value, x)] if (y := self._inside(value, x)) is None else places[y]
                for x in step.operands
            )
            steps.append(step._replace(operands=tuple(operands)))
        exits = [x for x in segment if x in self._exits]
        widths = [prod(self._old.types[x].shape) // self._length for x in exits]
        given = tuple(self._as_lines(*leaf) for leaf in leaves)
        role = Role(steps=(*steps, Step("join", tuple(places[x] for x in exits))))
        whole = Step("rows", given, (), "", role)
        result = unchecked(self.program, whole, Type((self._length, sum(widths)), False))
        for value, start, width in zip(
            exits, np.cumsum([0, *widths]).tolist(), widths, strict=False
        ):
            view = Step("view", (result,), (start, self._length, width, sum(widths), 1))
            lines = unchecked(self.program, view, Type((self._length, width), False))
            shape = self._old.types[value].shape
            self._new[value] = broadcast(self.program, lines, shape, shape)

    def _leaf(self, value: int, operand: int) -> tuple[int, tuple[int, ...]]:
        """With the shape to which it is repeated. If that is its own, any with its size will do."""
        is_reduced = self._found[value].operation in ("linear", "sum")
        own, shape = (self._old.types[x].shape for x in (operand, operand if is_reduced else value))
        return (self._found.unshaped(operand), ()) if prod(own) == prod(shape) else (operand, shape)

    def _as_lines(self, value: int, shape: tuple[int, ...]) -> int:
        own, new = self._old.types[value].shape, self._emit(value)
        new = broadcast(self.program, new, own, shape) if shape else new
        lines = self._length, prod(shape or own) // self._length
        return broadcast(self.program, new, lines, lines)
