"""The operations of an imported graph, and the shape of what each gives.

A tensor holds reals or integers, and a truth value is the integer 0 or 1. Value 0 of a program is
the tokens, and value k is the result of its k-th step. No tensor holds an infinity: a mask is an
operand of its own, which says which entries of a line take part.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactformer.errors import InputError, brief, unknown

MAX_AXES = 16
MAX_INTEGER = 1 << 31
"""So no sum of a line, and no product, wraps round in 64 bits."""
MAX_WORK = 1 << 26
"""The entries of a program's results, with the terms of its dot products."""

ACTIVATIONS = ("relu", "gelu", "gelu-tanh", "tanh", "silu", "sigmoid")
FUNCTIONS = ("exp", "log", "sqrt", "sin", "cos", "erf")
SIGNATURES = {
    **dict.fromkeys(("add", "subtract", "multiply"), "xx x"),
    **dict.fromkeys(("less", "equal"), "xx i"),
    **dict.fromkeys(("floor-divide", "remainder"), "ii i"),
    **dict.fromkeys((*ACTIVATIONS, *FUNCTIONS), "r r"),
    **dict.fromkeys(("max", "softmax", "safe-softmax"), "ri r"),
    "argmax": "ri i",
    "divide": "rr r",
    "dot": "rr r",
    "is-nan": "r i",
    "linear": "r r",
    "lookup": "xi x",
    "real": "i r",
    "sum": "x x",
    "view": "x x",
    "where": "ixx x",
}
"""The operands, and then the result: real, integer, or x for either if all are alike."""
REDUCTIONS = ("sum", "dot", "max", "argmax")
"""These take the last axis away."""

Shape = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Tensor:
    values: NDArray[Any]
    origin: str = ""
    computed: bool = False
    """Whether PyTorch computed these floats, where a parameter would have been given."""

    def __post_init__(self) -> None:
        if self.values.dtype.kind == "f" and not np.isfinite(self.values).all():
            raise InputError("it holds an infinity or a NaN, which is no real number")
        if self.is_integer and np.abs(self.values.astype(float)).max(initial=0) >= MAX_INTEGER:
            raise InputError(f"it holds an integer that reaches ±{MAX_INTEGER:,}")

    @property
    def is_integer(self) -> bool:
        return self.values.dtype.kind != "f"


class Role(NamedTuple):
    """A step's part in a norm, an activation or a head. It is found for a run, and never stored."""

    is_inner: bool = False
    part: str = ""
    """"scores" or "mix", for the two matrix products of a softmax head."""
    number: float = 0
    """The scale of those scores, or the epsilon of a norm."""
    steps: tuple["Step", ...] = ()
    """For a step that stands for several."""


class Step(NamedTuple):
    operation: str
    operands: tuple[int, ...] = ()
    arguments: tuple[int, ...] = ()
    """A tensor's number, those of a weight and its bias, an axis, or a view's offset, shape and
    strides."""
    place: str = ""
    """Where in the module it comes from."""
    role: Role = Role()


class Type(NamedTuple):
    shape: Shape
    is_integer: bool


class Program:
    def __init__(self, length: int, tensors: Sequence[Tensor], steps: Sequence[Step] = ()) -> None:
        self.tensors, self.steps, self.types = tensors, list[Step](), [Type((length,), True)]
        self.work = self.largest = length
        for step in steps:
            self.append(step)

    def append(self, step: Step) -> int:
        """Gives the number of its result."""
        if not all(0 <= operand < len(self.types) for operand in step.operands):
            raise InputError(f"the operands {brief(list(step.operands))} must be earlier values")
        given = [self.types[operand] for operand in step.operands]
        if step.operation == "tensor" and not given and len(step.arguments) == 1:
            tensor = self._tensor(step.arguments[0])
            result = Type(tensor.values.shape, tensor.is_integer)
        else:
            is_integer = _gives_integers(step.operation, given)
            shape, work = self._shape(step, [each.shape for each in given])
            result, self.work = Type(shape, is_integer), self.work + work
            self.largest = max(self.largest, prod(shape))
        if self.work > MAX_WORK or len(result.shape) > MAX_AXES:
            raise InputError(
                f"a pass is too large: the limits are {MAX_WORK:,} numbers and {MAX_AXES} axes"
            )
        self.steps.append(step)
        self.types.append(result)
        return len(self.steps)

    def _tensor(self, number: int) -> Tensor:
        if not 0 <= number < len(self.tensors):
            raise InputError(f"there is no tensor {brief(number)}")
        return self.tensors[number]

    def _shape(self, step: Step, shapes: Sequence[Shape]) -> tuple[Shape, int]:
        """And how many numbers it takes to work it out."""
        first, terms = shapes[0], 1
        match step.operation, step.arguments:
            case "view", (offset, *rest) if len(rest) % 2 == 0:
                shape = _viewed(prod(first), offset, rest[: len(rest) // 2], rest[len(rest) // 2 :])
            case "join", (axis,) if all(0 <= axis < len(each) for each in shapes):
                if len({(*each[:axis], *each[axis + 1 :]) for each in shapes}) > 1:
                    raise InputError(f"the shapes {brief(shapes)} cannot be joined")
                shape = (*first[:axis], sum(each[axis] for each in shapes), *first[axis + 1 :])
            case "linear", (weight, *bias) if len(bias) <= 1:
                shape = self._mapped(first, self._tensor(weight), [*map(self._tensor, bias)])
            case "lookup", () if first and first[0]:
                shape = (*shapes[1], *first[1:])
                terms = 1 if any(map(self._is_fixed, step.operands)) else first[0]
            case operation, () if operation not in ("view", "join", "linear", "lookup"):
                shape = _broadcast(shapes)
                if operation in (*REDUCTIONS, "softmax", "safe-softmax") and not (
                    shape and shape[-1]
                ):
                    raise InputError(f"{operation} needs a last axis with entries")
                if operation in REDUCTIONS:
                    shape, terms = shape[:-1], shape[-1]
            case operation, arguments:
                raise InputError(f"{operation} cannot take {brief(shapes)} and {brief(arguments)}")
        return shape, prod(side or 1 for side in shape) * terms

    def _is_fixed(self, value: int) -> bool:
        """Whether it is a stored tensor, or a view of one."""
        if value and self.steps[value - 1].operation == "view":
            (value,) = self.steps[value - 1].operands
        return bool(value) and self.steps[value - 1].operation == "tensor"

    @staticmethod
    def _mapped(shape: Shape, weight: Tensor, bias: Sequence[Tensor]) -> Shape:
        sides = weight.values.shape
        fits = len(sides) == 2 and shape[-1:] == sides[:1] and weight.values.size
        if (
            not fits
            or weight.is_integer
            or any(x.is_integer or x.values.shape != sides[1:] for x in bias)
        ):
            raise InputError(f"its weight of shape {list(sides)} does not fit its operand or bias")
        return (*shape[:-1], sides[1])


def _gives_integers(operation: str, given: Sequence[Type]) -> bool:
    signature = (
        "x" * max(1, len(given)) + " x" if operation == "join" else SIGNATURES.get(operation)
    )
    if signature is None:
        raise unknown("operation", operation, ["tensor", "join", *SIGNATURES])
    wanted, result = signature.split()
    kinds = "".join("i" if each.is_integer else "r" for each in given)
    for either in "ri":
        if wanted.replace("x", either) == kinds:
            return result.replace("x", either) == "i"
    raise InputError(f"{operation} has the wrong number or kinds of operands")


def _broadcast(shapes: Sequence[Shape]) -> Shape:
    try:
        return shapes[0] if len(set(shapes)) == 1 else np.broadcast_shapes(*shapes)
    except ValueError:
        raise InputError(f"the shapes {brief(shapes)} do not broadcast") from None


def _viewed(size: int, offset: int, shape: Sequence[int], strides: Sequence[int]) -> Shape:
    """Entry (i, j, …) of a view is the operand's entry number offset + (i, j, …) · strides."""
    if len(shape) > MAX_AXES or not all(0 <= x <= 2 * MAX_WORK for x in (offset, *shape, *strides)):
        raise InputError(f"a view has up to {MAX_AXES} axes, and sizes from 0 to {2 * MAX_WORK:,}")
    last = offset + sum((side - 1) * stride for side, stride in zip(shape, strides, strict=True))
    if 0 not in shape and last >= size:
        raise InputError(f"a view reads entry {last:,} of a tensor that has {size:,}")
    return tuple(shape)
