"""What each operation of a graph computes. Arrays are indexed by input, then line, then term."""

from collections.abc import Sequence

import numpy as np

from exactformer.arithmetic.base import EQUAL, LESS, UNKNOWN, UNORDERED, Array, Mask
from exactformer.engine.graph.circuit import Group
from exactformer.engine.graph.lowering import within
from exactformer.engine.linear import Algebra
from exactformer.engine.rowwise import activate
from exactformer.engine.weighting import first_place, rank
from exactformer.errors import InputError
from exactformer.model.tensor_programs import ACTIVATIONS, FUNCTIONS, MAX_INTEGER
from exactformer.reals.real import ONE

_ON_INTEGERS = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "less": np.less,
    "equal": np.equal,
    "floor-divide": np.floor_divide,
    "remainder": np.remainder,
}


class Operations:
    """`undecided` gathers the inputs on which a comparison stays open."""

    def __init__(self, algebra: Algebra, undecided: Mask) -> None:
        self._algebra, self._arithmetic, self.undecided = algebra, algebra.arithmetic, undecided

    def __call__(self, group: Group, operands: Sequence[Array]) -> Array:
        algebra, arithmetic, operation = self._algebra, self._arithmetic, group.operation
        match operation, operands:
            case "where", [condition, x, y]:
                return np.where(condition != 0, x, y)
            case "table", [index]:
                rows, places = np.unique(
                    self._index(index, len(group.argument)), return_inverse=True
                )
                table = group.argument[rows].reshape(len(rows), -1)
                table = table.astype(np.int64) if group.kinds[-1] else algebra.floats(table)
                return table.T.take(places.reshape(index.shape[:2]).T, axis=1).T
            case "pick", [choices, index]:
                return np.take_along_axis(choices, self._index(index, choices.shape[-1]), axis=-1)
            case "round", [x]:
                return arithmetic.from_inner(x)
            case "real", [x]:
                return algebra.floats(x)
            case _ if group.kinds[0]:
                return self._on_integers(operation, operands)
            case "add" | "subtract" | "multiply" | "divide", [x, y]:
                return np.asarray(getattr(arithmetic, operation)(x, y))
            case _, [x] if operation in FUNCTIONS:
                return np.asarray(getattr(arithmetic, operation)(x))
            case _, [x] if operation in ACTIVATIONS:
                return activate(algebra, operation, x)[0]
            case "linear", [x]:
                return algebra.affine(x, group.argument)
            case "sum", [x]:
                return algebra.total(x)
            case "dot", [x, y]:
                return algebra.scores(x, y, ONE)[..., None]
            case "less" | "equal", [x, y]:
                order = arithmetic.compare(x, y)
                self._leave_open(order == UNKNOWN)
                return np.asarray(order == (LESS if operation == "less" else EQUAL))
            case "is-nan", [x]:
                # Only a ball that is finite, and so surely of a number, has 0 · x below 1.
                product = arithmetic.multiply(algebra.zero, x)
                self._leave_open(arithmetic.compare(product, arithmetic.array([ONE])) == UNKNOWN)
                return np.asarray(arithmetic.compare(x, x) == UNORDERED)
            case "softmax" | "safe-softmax", [x, allowed]:
                return self._softmax(x, allowed != 0, may_be_empty=operation == "safe-softmax")
            case "max", [x, allowed]:
                return self._largest(_filled(x, self._some(allowed != 0)))
            case "argmax", [x, allowed]:
                return self._first_largest(_filled(x, self._some(allowed != 0)), allowed != 0)
        raise InputError(f"the operation {operation} cannot be run")

    def _on_integers(self, operation: str, operands: Sequence[Array]) -> Array:
        if operation == "sum":
            result = operands[0].sum(axis=-1, keepdims=True)
        else:
            x, y = operands
            if operation in ("floor-divide", "remainder"):
                self._require(y != 0, "an integer is divided by 0")
                y = np.where(y == 0, 1, y)
            result = _ON_INTEGERS[operation](x, y).astype(np.int64)
        self._require(np.abs(result) < MAX_INTEGER, f"an integer reaches ±{MAX_INTEGER:,}")
        return np.asarray(result)

    def _index(self, index: Array, size: int) -> Array:
        return within(np.where(self.undecided[:, None, None], 0, index), size)

    def _require(self, holds: Mask, otherwise: str) -> None:
        """What an undecided input goes on to compute means nothing."""
        if not (holds.all(axis=(1, 2)) | self.undecided).all():
            raise InputError(otherwise)

    def _leave_open(self, is_open: Mask) -> None:
        self.undecided |= is_open.reshape(len(is_open), -1).any(axis=1)

    def _some(self, allowed: Mask) -> Mask:
        self._require(
            np.asarray(allowed.any(axis=-1, keepdims=True)), "every entry of a line is masked"
        )
        return allowed

    def _softmax(self, x: Array, allowed: Mask, *, may_be_empty: bool) -> Array:
        algebra, arithmetic = self._algebra, self._arithmetic
        if not may_be_empty:
            self._some(allowed)
        x = _filled(x, allowed)
        # Over the reals any shift gives the same weights, so an unsure maximum does no harm.
        powers = arithmetic.exp(arithmetic.subtract(x, arithmetic.largest(x)))
        if allowed.all():
            return arithmetic.divide(powers, algebra.total(powers))
        counted = allowed | ~allowed.any(axis=-1, keepdims=True)
        total = algebra.total(np.where(counted, powers, algebra.zero))
        return np.where(allowed, arithmetic.divide(powers, total), algebra.zero)

    def _largest(self, x: Array) -> Array:
        numbers = self._arithmetic
        if not numbers.encloses_reals:
            return numbers.largest(x)
        # The maximum is continuous, so a near tie needs no ruling.
        while (half := x.shape[-1] // 2) > 0:
            left, right, rest = np.split(x, [half, 2 * half], axis=-1)
            swap = numbers.compare(left, right) == LESS
            left, right = np.where(swap, right, left), np.where(swap, left, right)
            larger = numbers.add(left, numbers.relu(numbers.subtract(right, left)))
            x = np.concatenate([larger, rest], axis=-1)
        return x

    def _first_largest(self, x: Array, allowed: Mask) -> Array:
        ranking = rank(self._arithmetic, x)
        self._leave_open(ranking.unknown)
        is_nan = self._arithmetic.compare(x, x) == UNORDERED
        return first_place(np.where(ranking.nan[..., None], is_nan, ranking.best) & allowed)[
            ..., None
        ]


def _filled(x: Array, allowed: Mask) -> Array:
    """Each entry that is masked gives way to the first of its line that is not."""
    if allowed.all():
        return x
    return np.where(allowed, x, np.take_along_axis(x, first_place(allowed)[..., None], axis=-1))
