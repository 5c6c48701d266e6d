"""The columns of a network's residual stream, by which forms become vectors and matrices."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from exactformer.errors import InputError, brief, located, unknown
from exactformer.model.builder.forms import (
    Coordinate,
    Form,
    Linear,
    Member,
    Unit,
    Variable,
    as_form,
)
from exactformer.model.layers import Affine, Vector
from exactformer.model.model import Token, as_token
from exactformer.model.norms import Norm
from exactformer.model.positions import VARIABLES, PositionFormulas, sinusoids
from exactformer.model.repeats import entries_of
from exactformer.reals.real import ONE, ZERO, Real, formula, key
from exactformer.reals.syntax import Formula

Assignment = Mapping[Form, Any]
"""What goes into each of some coordinates."""

_NORM_OPTIONS = ("kind", "epsilon", "on", "gain", "bias")
_MISPLACED: dict[type, str] = {
    Coordinate: "a feed-forward layer with units reads coordinates only inside them, and a layer "
    "reads only those of its own network",
    Unit: "relu() belongs in what a feed-forward layer adds, and cannot be nested",
    Member: "sweep() belongs in a query, or inside relu()",
}


class Stream:
    def __init__(self) -> None:
        self._columns: dict[Variable, int] = {}

    def __len__(self) -> int:
        return len(self._columns)

    def extend(self, name: str, size: int) -> Form:
        block = [Coordinate(name) for _ in range(size)]
        self._columns |= {x: len(self) + i for i, x in enumerate(block)}
        return Form({x: ONE} for x in block)

    def reading(self, components: Sequence[Linear]) -> Affine:
        return as_affine(components, self._columns)

    def norm(self, options: Mapping[str, Any]) -> Norm:
        """`options` are the arguments of `Network.norm`."""
        if not isinstance(options, Mapping) or not {"kind", "epsilon"} <= options.keys():
            raise InputError('a norm is given as in {"kind": "layer", "epsilon": 0}')
        for name in options.keys() - _NORM_OPTIONS:
            raise unknown("option of a norm", name, _NORM_OPTIONS)
        on = options.get("on")
        columns = None if on is None else tuple(map(self._column, as_form(on).components))
        size = len(self if columns is None else columns)
        gain, bias = (_repeated(options.get(name), size) for name in ("gain", "bias"))
        norm = Norm(options["kind"], Real(options["epsilon"]), gain, bias, columns)
        norm.require(len(self))
        return norm

    def position_formulas(self, assignment: Assignment) -> PositionFormulas:
        texts: dict[int, str] = {}
        for target, value in assignment.items():
            columns = list(map(self._column, as_form(target).components))
            if isinstance(value, str) and value == "sinusoidal":
                value = sinusoids(len(columns))
            values = value if isinstance(value, list | tuple) else [value]
            if len(columns) != len(values):
                raise InputError(f"{len(columns)} coordinates are given {len(values)} values")
            for column, each in zip(columns, values, strict=True):
                if column in texts:
                    raise InputError("a coordinate is given two values")
                texts[column] = each if isinstance(each, str) else formula(Real(each))
        ordered = (texts.get(column, "0") for column in range(len(self)))
        return PositionFormulas(tuple(Formula(text, VARIABLES) for text in ordered))

    def table(self, tokens: Mapping[Any, Assignment]) -> dict[Token, Vector]:
        table = {}
        for token, assignment in entries_of(tokens).items():
            with located(f"token {brief(token)}"):
                table[as_token(token)] = self.vector(assignment)
        return table

    def rows(self, assignments: Iterable[Assignment]) -> tuple[Vector, ...]:
        if not isinstance(assignments, Iterable) or isinstance(assignments, Mapping | str):
            raise InputError(f"expected a list of {{coordinates: value}}, not {brief(assignments)}")
        return tuple(map(self.vector, assignments))

    def vector(self, assignment: Assignment) -> Vector:
        vector = [ZERO] * len(self._columns)
        for column, component in self.assigned(assignment).items():
            if component.keys() - {None}:
                raise InputError("an embedding holds numbers, not forms")
            vector[column] = component.get(None, ZERO)
        return tuple(vector)

    def assigned(self, assignment: Assignment) -> dict[int, Linear]:
        """The form that each target column receives."""
        if not isinstance(assignment, Mapping):
            raise InputError(f"expected {{coordinates: value}}, not {brief(assignment)}")
        assigned = {}
        for target, value in assignment.items():
            targets, values = as_form(target).components, as_form(value).components
            if len(targets) != len(values):
                raise InputError(f"{len(targets)} coordinates are given {len(values)} values")
            for linear, component in zip(targets, values, strict=True):
                column = self._column(linear)
                if column in assigned:
                    raise InputError("a coordinate is given two values")
                assigned[column] = component
        return assigned

    def _column(self, target: Linear) -> int:
        if len(target) == 1:
            ((variable, coefficient),) = target.items()
            if variable in self._columns and key(coefficient) == key(ONE):
                return self._columns[variable]
        raise InputError("a target must be plain coordinates of this network, from coords()")


def _repeated(numbers: Any, size: int) -> Vector | None:
    if numbers is None:
        return None
    return tuple(map(Real, numbers if isinstance(numbers, list | tuple) else [numbers] * size))


def as_affine(components: Sequence[Linear], inputs: Mapping[Variable, int]) -> Affine:
    entries = []
    for column, component in enumerate(components):
        for variable, coefficient in component.items():
            if variable in inputs:
                entries.append((inputs[variable], column, coefficient))
            elif variable is not None:
                raise InputError(_MISPLACED[type(variable)])
    return Affine.sparse(len(inputs), entries, tuple(each.get(None, ZERO) for each in components))
