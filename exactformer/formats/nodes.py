"""Parts of a JSON document that know their place, and the limits on what one document may cost."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, TypeVar

import numpy as np
from flint import fmpq

from exactformer.errors import InputError, brief, unknown
from exactformer.formats.files import Numeral
from exactformer.model.layers import Vector
from exactformer.reals.real import Real, binary_value, from_rational, terms_of, value_at
from exactformer.reals.syntax import Formula
from exactformer.reals.terms import size
from exactformer.reals.work import Meter

MAX_SIDE = 1 << 20
MAX_TOTAL_SIDES = 1 << 24
MAX_TOTAL_BITS = 1 << 32
T = TypeVar("T")
_SHORT_RATIONAL = re.compile(r"-?\d{1,40}(/[1-9]\d{0,60}|(\.\d{1,40})?(e-?\d\d?)?)", re.ASCII)
_KINDS = {
    dict: "an object",
    list: "a list",
    str: "a string",
    int: "an integer",
    bool: "true or false",
}


@dataclass
class Ledger:
    """What a document has cost so far. A few characters can stand for a huge number or matrix."""

    meter: Meter = field(default_factory=Meter)
    numbers: dict[str | int, Real] = field(default_factory=dict)
    bits: int = 0
    sides: int = 0

    def number(self, data: Any) -> Real:
        """An entry of JSON is what its digits say, and one of an array is its binary value."""
        if isinstance(data, float | np.floating):
            return binary_value(data)
        written = data.text if isinstance(data, Numeral) else data
        if type(written) not in (str, int):
            return Real(written)
        if written not in self.numbers:
            number = self._parsed(written) if isinstance(written, str) else Real(written)
            self.numbers[written], self.bits = number, self.bits + size(terms_of(number))
            if self.bits > MAX_TOTAL_BITS:
                raise InputError(
                    f"the file's numbers have more than {MAX_TOTAL_BITS:,} bits in all"
                )
        return self.numbers[written]

    def _parsed(self, text: str) -> Real:
        """Trained weights are many, and all of a form that needs no parser."""
        if _SHORT_RATIONAL.fullmatch(text):
            return from_rational(fmpq(*Fraction(text).as_integer_ratio()))
        return value_at(Formula(text), self.meter)

    def reserve(self, sides: int) -> None:
        """Count the rows and columns of a matrix that is not written out."""
        self.sides += sides
        if self.sides > MAX_TOTAL_SIDES:
            raise InputError(
                f"the file's sparse matrices have more than {MAX_TOTAL_SIDES:,} rows and columns"
            )


class Node:
    """A part of a JSON document that knows its path."""

    def __init__(self, data: Any, path: str = "", ledger: Ledger | None = None) -> None:
        self.data, self.path, self.ledger = data, path, ledger or Ledger()

    def convert(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call the function, by default on this node's data, and blame this node for its errors."""
        try:
            return function(*(arguments or [self.data]))
        except InputError as error:
            raise self.error(str(error)) from None

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}: {cause}" if self.path else cause)

    def of_type(self, kind: type[T]) -> T:
        if type(self.data) is not kind:
            raise self.error(f"expected {_KINDS[kind]}, not {brief(self.data)}")
        return self.data

    def size(self) -> int:
        if not 1 <= self.of_type(int) <= MAX_SIDE:
            raise self.error(f"a size is from 1 to {MAX_SIDE:,}, not {brief(self.data)}")
        return self.of_type(int)

    def items(self, length: int | None = None) -> list["Node"]:
        items = self.of_type(list)
        if length is not None and len(items) != length:
            raise self.error(f"expected {length} entries, not {len(items)}")
        return [
            Node(item, f"{self.path}[{index}]", self.ledger) for index, item in enumerate(items)
        ]

    def entries(self) -> dict[str, "Node"]:
        prefix = f"{self.path}." if self.path else ""
        return {
            name: Node(item, prefix + name, self.ledger)
            for name, item in self.of_type(dict).items()
        }

    def fields(self, *required: str, **defaults: Any) -> dict[str, "Node"]:
        """The entries of an object with just these keys. A default of None leaves its key out."""
        for name in self.of_type(dict):
            if name not in (*required, *defaults):
                raise self.error(str(unknown("key", name, [*required, *defaults])))
        for name in required:
            if name not in self.data:
                raise self.error(f"the key {name!r} is missing")
        present = {name: value for name, value in defaults.items() if value is not None}
        return Node(present | self.data, self.path, self.ledger).entries()

    def number(self) -> Real:
        return self.convert(self.ledger.number)

    def vector(self, length: int | None = None) -> Vector:
        return tuple(item.number() for item in self.items(length))
