"""A built model's layers on affine forms, which last from one attention to the next."""

from collections.abc import Sequence
from typing import assert_never

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.engine.attention import attend
from exactformer.engine.kernels.affine_forms import AffineAlgebra, AffineForm
from exactformer.engine.kernels.any_order import AnyOrderAlgebra
from exactformer.engine.layers import Step, apply_layer, terms_of
from exactformer.model.layers import Affine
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


class SharpLayers:
    """Each method is as the plain one, and remembers the form of the state that it gives."""

    def __init__(self, algebra: AnyOrderAlgebra) -> None:
        self._algebra, self._forms = algebra, AffineAlgebra(algebra)
        self._last: AffineForm | None = None

    def apply_layer(self, program: Program, state: Array, rows: Indices) -> Step:
        if program.prefix:
            return apply_layer(self._algebra, program, state, rows)
        given, heads = [self._form_of(state)], []
        if program.heads:
            seen = _Values(self._forms, given)(program.seen)
            every, own = _Values(self._forms, [seen]), _Values(self._forms, [seen.at(rows)])
            for head in program.heads:
                vectors = (x.bounds for x in (own(head.query), every(head.key), every(head.value)))
                queries, keys, values = vectors
                heads.append(
                    attend(self._algebra, head, queries, keys, values, rows, state.shape[1])
                )
            given = self._afresh(state[:, rows], *(head.results for head in heads))
        self._last = _Values(self._forms, given)(program.output)
        return Step(rows, self._last.bounds, np.zeros(len(state), dtype=bool), heads)

    def affine(self, state: Array, mapping: Affine) -> Array:
        form = self._form_of(state)
        return self._forms.summed([(form, mapping)]).bounds

    def _form_of(self, state: Array) -> AffineForm:
        if self._last is not None and self._last.bounds is state:
            return self._last
        return self._afresh(state)[0]

    def _afresh(self, *given: Array) -> list[AffineForm]:
        self._forms = AffineAlgebra(self._algebra)
        return list(map(self._forms.unknown, given))


class _Values:
    def __init__(self, forms: AffineAlgebra, given: Sequence[AffineForm]) -> None:
        self._forms, self._given, self._values = forms, given, dict[RowFunction, AffineForm]()

    def __call__(self, function: RowFunction) -> AffineForm:
        if function not in self._values:
            self._values[function] = self._computed(function)
        return self._values[function]

    def _computed(self, function: RowFunction) -> AffineForm:
        forms = self._forms
        match function:
            case Given(index):
                return self._given[index]
            case Linear(x, mapping):
                return forms.summed([(self(x), mapping)])
            case Multiply(x, y):
                return forms.multiplied(self(x), self(y))
            case Activate(x, activation):
                return forms.activated(activation, self(x))
            case Add(_, _, columns):
                maps, residual = terms_of(function)
                parts = [(self(x.x), x.map) for x in maps]
                if residual is None or columns is None:
                    return forms.summed(parts, None if residual is None else self(residual))
                total = forms.summed(parts, self(residual).columns(columns))
                return self(residual).with_columns(columns, total)
            case Normalise(x, norm):
                row, convert = self(x), forms.algebra.numbers.array
                columns = list(norm.columns_of(row.bounds.shape[-1]))
                gain, bias = (None if y is None else convert(y) for y in (norm.gain, norm.bias))
                given = row.columns(columns), norm.kind == "layer", norm.epsilon, gain, bias
                return row.with_columns(columns, forms.normalised(*given))
            case _:
                assert_never(function)
