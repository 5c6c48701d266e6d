"""One layer's program on a batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import assert_never

import numpy as np

from exactformer.arithmetic.base import Array, Indices, Mask
from exactformer.engine.attention import HeadTrace, attend
from exactformer.engine.kernels.base import Kernels
from exactformer.engine.linear import Algebra
from exactformer.engine.rowwise import activate, normalise
from exactformer.engine.sequence import with_prefix
from exactformer.model.programs import (
    Activate,
    Add,
    Given,
    Linear,
    Multiply,
    Normalise,
    Program,
    RowFunction,
)


@dataclass(frozen=True)
class Step:
    """The state after a layer, and how it came about."""

    rows: Indices
    """The rows of the input that `state` holds."""
    state: Array
    undecided: Mask
    """The inputs for which `state` is not to be trusted."""
    heads: Sequence[HeadTrace] = ()
    swept: Sequence[Array] = ()
    """Each head's queries, or the arguments of the hidden units."""


def apply_layer(
    algebra: Algebra, program: Program, state: Array, rows: Indices, biases: Sequence[Array] = ()
) -> Step:
    """Attention takes a whole state, and computes only `rows`. Other layers take just those rows.

    `biases` replace those of the swept maps, input by input: they select a family's member.
    """
    undecided = np.zeros(len(state), dtype=bool)
    replaced = dict(zip(program.swept, biases, strict=False))

    def on(*given: Array) -> RowFunctions:
        return RowFunctions(algebra, given, replaced, undecided)

    if not program.heads:
        values = on(state)
        return Step(rows, values(program.output), undecided, (), list(map(values, program.swept)))
    seen = on(with_prefix(algebra, program.prefix, state))(program.seen)
    every, own = on(seen), on(seen if len(rows) == seen.shape[1] else algebra.read(seen, rows))
    heads = []
    for head in program.heads:
        vectors = own(head.query), every(head.key), every(head.value)
        heads.append(attend(algebra, head, *vectors, rows, state.shape[1]))
        undecided |= heads[-1].undecided
    state = state if len(rows) == state.shape[1] else algebra.read(state, rows)
    output = on(state, *(head.results for head in heads))(program.output)
    return Step(rows, output, undecided, heads, [head.queries for head in heads])


class RowFunctions:
    """Their values on the `given` arrays. Inputs on which one is unsure are marked `undecided`."""

    def __init__(
        self,
        algebra: Algebra,
        given: Sequence[Array],
        biases: dict[RowFunction, Array],
        undecided: Mask,
    ) -> None:
        self._algebra, self._given, self._biases, self._undecided = (
            algebra,
            given,
            biases,
            undecided,
        )
        self._values: dict[RowFunction, Array] = {}

    def __call__(self, function: RowFunction) -> Array:
        if function not in self._values:
            self._values[function] = self._computed(function)
        return self._values[function]

    def _computed(self, function: RowFunction) -> Array:
        algebra, arithmetic = self._algebra, self._algebra.arithmetic
        match function:
            case Given(index):
                return self._given[index]
            case Linear(x, mapping):
                return algebra.affine(self(x), mapping, self._biases.get(function))
            case Multiply(x, y):
                return arithmetic.multiply(self(x), self(y))
            case Add(x, y, columns):
                if isinstance(algebra, Kernels):
                    return self._as_one_sum(algebra, function)
                if columns is None:
                    return arithmetic.add(self(x), self(y))
                total = self(x).copy("K")
                total[..., columns] = arithmetic.add(total[..., columns], self(y))
                return total
            case Activate(x, activation):
                result, unsure = activate(algebra, activation, self(x))
            case Normalise(x, norm):
                result, unsure = normalise(algebra, norm, self(x))
            case _:
                assert_never(function)
        self._undecided |= unsure
        return result

    def _as_one_sum(self, algebra: Kernels, function: Add) -> Array:
        """A kernel joins the heads, and may start from the residual."""
        maps, residual = terms_of(function)
        parts = [(self(x.x), x.map) for x in maps]
        if residual is None:
            return algebra.summed(parts, None)
        row = self(residual)
        total, columns = row.copy("K"), function.columns or slice(None)
        total[..., columns] = algebra.summed(parts, row[..., columns])
        return total


def terms_of(function: Add) -> tuple[list[Linear], RowFunction | None]:
    """The maps that a layer's output sums, and its residual."""

    def flattened(x: RowFunction) -> list[RowFunction]:
        return [*flattened(x.x), *flattened(x.y)] if isinstance(x, Add) else [x]

    terms = flattened(function)
    (residual,) = [x for x in terms if not isinstance(x, Linear)] or (None,)
    return [x for x in terms if isinstance(x, Linear)], residual
