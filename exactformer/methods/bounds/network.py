"""A network as the bounds see it, once the token of the answer's row is fixed.

Each head is then an average of values, weighted by the exponentials of scores, and both depend on
one row's token only. So tables hold them. What follows the heads is a function of their results.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol
from weakref import WeakKeyDictionary

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.methods.bounds.forms import Form, Symbols
from exactformer.methods.bounds.numbers import Numbers
from exactformer.model.layers import Affine
from exactformer.model.model import Token
from exactformer.reals.real import ZERO

CONSTANT = -1
_MATRICES: WeakKeyDictionary[Affine, dict[Numbers, tuple[Array, Array]]] = WeakKeyDictionary()


@dataclass(frozen=True)
class Table:
    """Of one head. The balls are by term, then by input, and values then by coordinate."""

    rows: Indices
    """On which row of the input each term depends, or CONSTANT."""
    scores: Array
    values: Array


@dataclass(frozen=True)
class Tabulated:
    tables: Sequence[Table]
    logits: Callable[[Symbols, Sequence[Form]], Form]
    """From the heads' results."""


class Network(Protocol):
    def answer_row(self, length: int) -> int:
        """Among those of the input, or CONSTANT."""

    def tabulated(
        self, numbers: Numbers, inputs: Sequence[Sequence[Token]], varies: Mask
    ) -> Tabulated:
        """Among the inputs each row takes each token that it can. It may raise `Undecided`."""


def affine(x: Form, mapping: Affine) -> Form:
    numbers, made = x.symbols.numbers, _MATRICES.setdefault(mapping, {})
    if numbers not in made:
        rows = [[row.get(j, ZERO) for j in range(mapping.outputs)] for row in mapping.weight]
        balls = numbers.algebra.matrix([*rows, mapping.bias])
        made[numbers] = np.ascontiguousarray(balls[:-1].T), balls[-1]
    weights, bias = made[numbers]
    return x.mapped(*numbers.parts(weights)) + x.symbols.constant(bias)
