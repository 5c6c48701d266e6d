"""The function to approximate, from text that is parsed and never executed."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from flint import arb, fmpq
from numpy.typing import NDArray

from exactformer.approximation import intervals
from exactformer.approximation.intervals import ONE, ZERO, Interval, Unbounded
from exactformer.errors import InputError, brief, located
from exactformer.reals.real import Real, enclose, plain_rational
from exactformer.reals.syntax import NEGATE, Parser

Box: TypeAlias = tuple[Interval, ...]
Floats: TypeAlias = NDArray[np.float64]

MAX_ENTRIES = 1024
MAX_VALUE_BITS = 64
MAX_BOXES = 4096
"""The most boxes into which the cube is cut, to show that a formula is bounded."""
LEAST_SIDE = fmpq(1, 2**MAX_VALUE_BITS)


class Operation(NamedTuple):
    operands: int
    on_intervals: Callable[..., Interval]
    on_floats: Callable[..., Any]
    """For estimates and pictures. No bound rests on it."""


FUNCTIONS = {
    "abs": Operation(1, intervals.absolute, np.abs),
    "min": Operation(2, intervals.minimum, np.minimum),
    "max": Operation(2, intervals.maximum, np.maximum),
    "step": Operation(1, intervals.step, lambda x: np.heaviside(x, 1)),
    "floor": Operation(1, intervals.floor, np.floor),
    "sqrt": Operation(1, intervals.sqrt, np.sqrt),
    "exp": Operation(1, partial(intervals.increasing, arb.exp), np.exp),
    "ln": Operation(1, intervals.ln, np.log),
    "cos": Operation(1, partial(intervals.wave, arb.cos, arb.sin), np.cos),
    "sin": Operation(1, partial(intervals.wave, arb.sin, arb.cos), np.sin),
    "tanh": Operation(1, partial(intervals.increasing, arb.tanh), np.tanh),
    "erf": Operation(1, partial(intervals.increasing, arb.erf), np.vectorize(math.erf)),
}
OPERATIONS = FUNCTIONS | {
    "+": Operation(2, intervals.add, np.add),
    "-": Operation(2, intervals.subtract, np.subtract),
    "*": Operation(2, intervals.multiply, np.multiply),
    "/": Operation(2, intervals.divide, np.divide),
    "^": Operation(2, intervals.power, np.power),
    NEGATE: Operation(1, intervals.negate, np.negative),
}
_ON_INTERVALS = {name: each.on_intervals for name, each in OPERATIONS.items()}
_ON_FLOATS = {name: each.on_floats for name, each in OPERATIONS.items()}


class Entry:
    """One entry of the target's output, as a function of all `size` entries of the input."""

    def __init__(self, postfix: Sequence[str], size: int) -> None:
        self._postfix, self._size = postfix, size
        self._variables = {name: int(name[1:]) - 1 for name in postfix if name[0] == "x"}
        self.reads = sorted(self._variables.values())
        if self.reads and self.reads[-1] >= size:
            raise InputError(
                f"it reads x{self.reads[-1] + 1}, so it needs a formula for each of that many "
                f"entries, but has {size}; write 0 for one that does not matter"
            )
        numerals = {*postfix} - OPERATIONS.keys() - self._variables.keys()
        self._constants = {text: _constant(text) for text in numerals}
        self.range = self._range()
        """It holds each value on the unit cube."""
        if intervals.absolute(self.range).high > 2**MAX_VALUE_BITS:
            raise InputError(f"its values cannot be shown to stay within ±2^{MAX_VALUE_BITS}")

    def on(self, box: Box) -> Interval:
        """It holds each value on a box within the unit cube."""
        try:
            low, high = self._enclosure(box)
        except Unbounded:  # An overestimate, as `range` was found.
            return self.range
        return Interval(max(low, self.range.low), min(high, self.range.high))

    def at(self, points: Floats) -> Floats:
        """Estimates. `points[i]` holds the i-th entry of every input."""
        constants = {text: float(value.low) for text, value in self._constants.items()}
        with np.errstate(all="ignore"):
            values = self._evaluate(_ON_FLOATS, constants, points)
        clipped = np.clip(np.nan_to_num(values), float(self.range.low), float(self.range.high))
        return np.broadcast_to(clipped, points.shape[1:])

    def halves(self, box: Box) -> tuple[Box, Box]:
        """The box, cut across the longest side that the formula reads."""
        i = max(self.reads, key=lambda i: box[i].high - box[i].low, default=0)
        (low, high), before, after = box[i], box[:i], box[i + 1 :]
        middle = (low + high) / 2
        return (*before, Interval(low, middle), *after), (*before, Interval(middle, high), *after)

    def _range(self) -> Interval:
        boxes, found = [(Interval(ZERO, ONE),) * self._size], []
        for box in boxes:
            try:
                found.append(self._enclosure(box))
            except Unbounded as obstacle:
                is_speck = all(box[i].high - box[i].low < LEAST_SIDE for i in self.reads)
                if is_speck or len(boxes) >= MAX_BOXES:
                    raise InputError(
                        f"it cannot be shown to be defined and bounded on [0, 1]^{self._size}: "
                        f"{obstacle}"
                    ) from None
                boxes += self.halves(box)
        return intervals.hull(found)

    def _enclosure(self, box: Box) -> Interval:
        enclosure: Interval = self._evaluate(_ON_INTERVALS, self._constants, box)
        return enclosure

    def _evaluate(
        self, operations: Mapping[str, Callable[..., Any]], constants: Mapping[str, Any], x: Any
    ) -> Any:
        stack: list[Any] = []
        for token in self._postfix:
            if token in operations:
                count = OPERATIONS[token].operands
                stack[-count:] = [operations[token](*stack[-count:])]
            else:
                stack.append(constants[token] if token in constants else x[self._variables[token]])
        return stack.pop()


class Target:
    """A function from [0, 1]^(n×d) to ℝ^(n×d): a formula in x1, x2, … for each entry, by rows."""

    def __init__(self, text: str, d: int = 1) -> None:
        if not isinstance(text, str):
            raise InputError(f'a target is text such as "x1*x2, abs(x1-x2)", not {brief(text)}')
        self.text, self.d = " ".join(text.split()), d
        with located(f"target {brief(text)}"):
            formulas = _TargetParser(text.replace("**", "^")).formulas()
            self.size, (self.n, left_over) = len(formulas), divmod(len(formulas), d)
            if self.size > MAX_ENTRIES:
                raise InputError(f"it has more than {MAX_ENTRIES:,} formulas")
            self.entries = [Entry(formula, self.size) for formula in formulas]
            if left_over or self.n < 2:
                raise InputError(
                    f"it needs a formula for each entry of two or more tokens of dimension {d}, "
                    f"but has {self.size}; write 0 for one that does not matter"
                )

    @cached_property
    def range(self) -> Interval:
        return intervals.hull(entry.range for entry in self.entries)

    def at(self, points: Floats) -> Floats:
        return np.stack([entry.at(points) for entry in self.entries])


class _TargetParser(Parser):
    """The grammar of numbers, with variables, functions that have kinks or jumps, and commas."""

    def __init__(self, text: str) -> None:
        super().__init__(text, ())
        self.variables = [*filter(re.compile(r"x[1-9][0-9]{0,8}").fullmatch, {*self.unread})]

    def formulas(self) -> list[list[str]]:
        found: list[list[str]] = []
        while not found or self.accept(","):
            self.postfix = []
            self.sum(0)
            found.append(self.postfix)
        self.expect("")
        return found

    def operand(self, depth: int) -> None:
        if not (name := self.accept(*FUNCTIONS)):
            super().operand(depth)
            return
        for separator in "(,"[: FUNCTIONS[name].operands]:
            self.expect(separator)
            self.sum(depth + 1)
        self.expect(")")
        self.postfix.append(name)

    def expect(self, wanted: str) -> None:
        if self.accept(wanted) is None:
            raise InputError(
                f"unexpected {brief(self.unread[-1]) if self.unread[-1] else 'end'}; a formula may "
                f"use x1, x2, …, numbers, + - * / ^, brackets, pi, {', '.join(FUNCTIONS)}"
            )


def _constant(text: str) -> Interval:
    number = Real(text)
    exact: fmpq | None = plain_rational(number)
    if exact is None:
        return intervals.around(enclose(number, intervals.BITS))
    if exact.height_bits() > intervals.BITS:
        raise InputError(f"the number {brief(text)} has more than {intervals.BITS} bits")
    return intervals.point(exact)
