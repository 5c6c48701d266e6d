"""What the engine asks of an arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError
from exactformer.reals.real import Real

Array: TypeAlias = NDArray[Any]
"""Numbers, in a representation that only their arithmetic understands. Others just move them."""
Mask: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]
Orders: TypeAlias = NDArray[np.int8]
Value: TypeAlias = Real | float
"""A number taken out of an arithmetic. It is a float only if it is infinite or NaN."""

T = TypeVar("T")

LESS, EQUAL, GREATER = -1, 0, 1
UNKNOWN = 2
"""The precision does not suffice to tell."""
UNORDERED = 3
"""One side is NaN."""


class OutOfRange(Exception):
    """An accelerated arithmetic met a number for which it cannot vouch. The plain one can."""


class Arithmetic(ABC):
    """Operations on arrays of numbers. They are elementwise, and broadcast as NumPy's do."""

    name: str
    models: Literal["reals", "rounding", "roundings"] = "reals"
    """Which network it speaks of: that over the reals, one that rounds in a stated way, or all
    that round within stated premises."""
    encloses = True
    """Whether each element is, or surely holds, that network's number. If not, it estimates it."""
    batch_size = 1 << 19
    """How many numbers one array should hold."""
    rounding_model: str | None = None
    """For a rounded arithmetic, one sentence that says how it rounds."""
    puts_off_comparing = False
    """Whether a comparison that the pass does not need should wait until its result is read."""
    divides_last = False
    """Whether softmax divides the weighted sum of values, and not each weight."""
    scales_first = False
    """Whether a head scales its query, and not its scores."""
    rounds_angles = False
    """Whether a rotary angle is a rounded product, and not a constant."""
    saturates_at: Real | None = None
    """What an overflow gives, if that is a number."""

    @property
    def encloses_reals(self) -> bool:
        """Whether the identities of real numbers may be used."""
        return self.encloses and self.models == "reals"

    @property
    def evaluations(self) -> Sequence["Arithmetic"]:
        """Those in which a failure can be shown. For a set of roundings, some of its members."""
        return [self]

    @property
    def rougher(self) -> "Arithmetic | None":
        """One that speaks of the same, and is faster, but decides less."""
        return None

    @abstractmethod
    def array(self, numbers: Sequence[Real]) -> Array:
        """Convert exact numbers, rounding each at most once."""

    @abstractmethod
    def value(self, element: Any) -> Value: ...

    @abstractmethod
    def compare(self, x: Array, y: Array) -> Orders: ...

    def add(self, x: Array, y: Array) -> Array:
        return self._apply("add", x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return self._apply("subtract", x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return self._apply("multiply", x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return self._apply("divide", x, y)

    def exp(self, x: Array) -> Array:
        return self._apply("exp", x)

    def sqrt(self, x: Array) -> Array:
        return self._apply("sqrt", x)

    def erf(self, x: Array) -> Array:
        return self._apply("erf", x)

    def tanh(self, x: Array) -> Array:
        return self._apply("tanh", x)

    def log(self, x: Array) -> Array:
        return self._apply("log", x)

    def sin(self, x: Array) -> Array:
        return self._apply("sin", x)

    def cos(self, x: Array) -> Array:
        return self._apply("cos", x)

    def relu(self, x: Array) -> Array:
        return self._apply("relu", x)

    def _apply(self, operation: str, *arrays: Array) -> Array:
        """Any of the operations above that a subclass does not define by itself."""
        needs = {"sqrt": "square root, which a norm needs", "erf": "erf, which GELU needs"}
        raise InputError(f"the arithmetic {self.name} has no {needs.get(operation, operation)}")

    def largest(self, x: Array) -> Array:
        """The maximum along the last axis, which is kept with length 1. NaN wins.

        Where a comparison is unknown this is only a candidate: compare it with the rest.
        """
        while (length := x.shape[-1]) > 1:
            half = length // 2
            left, right = x[..., :half], x[..., half : 2 * half]
            order = self.compare(right, left)
            right_wins = order == GREATER
            if (order == UNORDERED).any():
                right_wins |= self.compare(right, right) == UNORDERED
            x = np.concatenate([np.where(right_wins, right, left), x[..., 2 * half :]], axis=-1)
        return x

    @property
    def accumulator(self) -> "Arithmetic":
        """The arithmetic of the products and running sums within a dot product."""
        return self

    @property
    def converter(self) -> "Arithmetic":
        """One whose constants serve this one too, so that weights are converted once for both."""
        return self

    def widen(self, x: Array) -> Array:
        """Take operands into the accumulator."""
        return x

    def narrow(self, x: Array) -> Array:
        """Take a finished dot product out of the accumulator."""
        return x

    @property
    def inner(self) -> "Arithmetic":
        """The arithmetic within a norm, an activation or a head. Its elements are like these."""
        return self

    def to_inner(self, x: Array) -> Array:
        return x

    def from_inner(self, x: Array) -> Array:
        return x

    def accelerated(self) -> "Arithmetic":
        """An arithmetic that is faster on one batch. It has the same results, or `OutOfRange`."""
        return self

    def locally(
        self, compute: Callable[..., tuple[Array, Array]], *arrays: Array
    ) -> tuple[Array, Array]:
        """`compute(arithmetic, *arrays)`, whose first result is only shown. An accelerated
        arithmetic may leave it to the plain one, if only the steps on the way are out of range."""
        return compute(self, *arrays)

    def quickly(self, compute: Callable[["Arithmetic"], T]) -> T:
        """Compute in the accelerated arithmetic, or start again in this one if that gives up."""
        try:
            return compute(self.accelerated())
        except OutOfRange:
            return compute(self)
