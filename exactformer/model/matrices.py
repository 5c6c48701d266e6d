"""Numbers that belong to places in the sequence, and not to coordinates."""

import re
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from exactformer.errors import InputError, brief, located
from exactformer.reals.real import Real, value_at
from exactformer.reals.syntax import Formula
from exactformer.reals.work import Meter

Matrix: TypeAlias = tuple[tuple[Real, ...], ...]
Pairwise: TypeAlias = Matrix | Formula
"""A number for each row i and each row j that it may read. A formula also knows the length n."""


def as_matrix(rows: Any) -> Matrix:
    lists = (list, tuple, np.ndarray)
    if not isinstance(rows, lists) or not all(isinstance(row, lists) for row in rows):
        raise InputError(f"expected a list of rows of numbers, not {brief(rows)}")
    if len({len(row) for row in rows}) != 1 or not len(rows[0]):
        raise InputError("a matrix needs rows of one length, and at least one entry")
    return tuple(tuple(map(Real, row)) for row in rows)


def as_pairwise(given: Any) -> Pairwise:
    return Formula(given, ("i", "j", "n")) if isinstance(given, str) else as_matrix(given)


def as_scale(text: str) -> Real | Formula:
    scale = Formula(text, ["n"])
    return scale if re.search(r"\bn\b", text) else value_at(scale)


def shape(matrix: Matrix) -> tuple[int, int]:
    return len(matrix), len(matrix[0])


def entries(
    numbers: Pairwise, pairs: Sequence[Sequence[int]], length: int, readable: range
) -> list[Real]:
    """The number for each pair (i, j). A matrix has a column for each `readable` row."""
    if isinstance(numbers, Formula):
        meter, found = Meter(), []
        for i, j in pairs:
            with located(f"at i = {i}, j = {j}, n = {length}"):
                found.append(value_at(numbers, meter, i=i, j=j, n=length))
        return found
    if shape(numbers) != (length, len(readable)):
        rows, columns = shape(numbers)
        raise InputError(f"it is {rows}×{columns}, but this input needs {length}×{len(readable)}")
    return [numbers[i][j - readable.start] for i, j in pairs]
