"""Affine forms in named coordinates: what a head or a unit reads, without a matrix index."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from exactformer.errors import InputError, brief
from exactformer.model.activations import Activation, as_piecewise
from exactformer.reals.real import ONE, ZERO, Real, is_plain_zero


@dataclass(frozen=True, eq=False)
class Coordinate:
    name: str


@dataclass(frozen=True, eq=False)
class Unit:
    """The output of one hidden unit."""

    argument: Linear
    activation: Activation
    gate: Linear | None = None
    """What the output is multiplied by."""


@dataclass(frozen=True, eq=False)
class Member:
    """The index of a layer within its family."""

    count: int


Variable: TypeAlias = Coordinate | Unit | Member | None
Linear: TypeAlias = Mapping[Variable, Real]
"""The coefficient of each variable. That of None is the constant term."""


class Form:
    """A vector of affine forms. It can be added, scaled by a number, indexed and sliced."""

    _op_priority = 100.0  # SymPy leaves mixed operations to the operand that ranks higher.

    def __init__(self, components: Iterable[Linear]) -> None:
        self.components = tuple(components)

    def __len__(self) -> int:
        return len(self.components)

    def __iter__(self) -> Iterator[Form]:
        return (Form([component]) for component in self.components)

    def __getitem__(self, index: int | slice) -> Form:
        if isinstance(index, slice):
            return Form(self.components[index])
        return Form([self.components[index]])

    def __add__(self, other: Any) -> Form:
        return Form(map(_add, self.components, self._matching(other).components))

    __radd__ = __add__

    def __sub__(self, other: Any) -> Form:
        return self + -self._matching(other)

    def __rsub__(self, other: Any) -> Form:
        return self._matching(other) - self

    def __neg__(self) -> Form:
        return self * -1

    def __mul__(self, factor: Any) -> Form:
        if isinstance(factor, Form):
            size = max(len(self), len(factor))
            left, right = (x.components * (size if len(x) == 1 else 1) for x in (self, factor))
            if len(left) != len(right):
                raise InputError(f"forms of sizes {len(left)} and {len(right)} have no product")
            return Form(map(_gated, left, right))
        return Form(_scale(component, Real(factor)) for component in self.components)

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Form:
        return self * Real(1 / Real(divisor))

    def dot(self, vector: Iterable[Any]) -> Form:
        """The scalar product with a vector of numbers."""
        if isinstance(vector, Mapping | Set | str):
            raise InputError(f"dot takes a list of numbers, not {brief(vector)}")
        factors = [Real(entry) for entry in vector]
        if len(factors) != len(self):
            raise InputError(f"a form of size {len(self)} is dotted with {len(factors)} numbers")
        total: Linear = {}
        for component, factor in zip(self.components, factors, strict=True):
            total = _add(total, _scale(component, factor))
        return Form([total])

    def activate(self, activation: str) -> Form:
        """One unit for each component, as `relu` gives, with an activation such as "gelu"."""
        return Form({Unit(component, activation): ONE} for component in self.components)

    def piecewise(self, knots: Sequence[Any], pieces: Sequence[Sequence[Any]]) -> Form:
        """One unit for each component t, with the value a · t + b for a piece (a, b).

        The first piece lies left of all knots, and each further one starts at its knot, inclusive.
        """
        activation = as_piecewise(knots, pieces)
        return Form({Unit(component, activation): ONE} for component in self.components)

    def _matching(self, other: Any) -> Form:
        """`other` as a form of this size. A single number is repeated."""
        if not isinstance(other, Form | list | tuple):
            other = [other] * len(self)
        form = as_form(other)
        if len(form) != len(self):
            raise InputError(f"forms of sizes {len(self)} and {len(form)} cannot be added")
        return form


def as_form(value: Any) -> Form:
    """A form, a number, or a list of these laid end to end."""
    if isinstance(value, Form):
        return value
    if isinstance(value, list | tuple):
        return Form(component for part in value for component in as_form(part).components)
    return Form([_scale({None: ONE}, Real(value))])


def relu(form: Any) -> Form:
    """One hidden unit for each component of `form`, to be used in `Network.feedforward`."""
    return as_form(form).activate("relu")


def sweep(first: Any, last: Any, step: Any) -> Form:
    """A number that runs from `first` to `last`. A layer that uses it is repeated for each value.

    It may appear in queries and inside units. The layers are never built one by one.
    """
    steps = ((Real(last) - Real(first)) / Real(step)).fraction()
    if steps < 0 or steps.denominator != 1:
        raise InputError(f"steps of {Real(step)} do not lead from {Real(first)} to {Real(last)}")
    return Form([{Member(steps.numerator + 1): Real(step)}]) + Real(first)


def at_first_member(components: Sequence[Linear]) -> list[Linear]:
    return [{x: c for x, c in each.items() if not isinstance(x, Member)} for each in components]


def _add(left: Linear, right: Linear) -> Linear:
    total = {**left, **{x: left.get(x, ZERO) + c for x, c in right.items()}}
    return _pruned(total)


def _gated(one: Linear, other: Linear) -> Linear:
    """(Σ c · unit) · gate = Σ c · (unit · gate)."""
    for units, gate in ((one, other), (other, one)):
        if units and not any(isinstance(x, Unit) for x in gate):
            plain = {x: c for x, c in units.items() if isinstance(x, Unit) and x.gate is None}
            if len(plain) == len(units):
                return {replace(unit, gate=gate): c for unit, c in plain.items()}
    raise InputError(
        "a product of two forms is not linear; attention multiplies them, and so does a gated "
        'unit, as in x.activate("silu") * y'
    )


def _scale(linear: Linear, factor: Real) -> Linear:
    return _pruned({x: c * factor for x, c in linear.items()})


def _pruned(linear: Linear) -> Linear:
    # A sweep stays even with coefficient 0, in a unit too, as it says how many layers there are.
    return {x: c for x, c in linear.items() if isinstance(x, Member | Unit) or not is_plain_zero(c)}
