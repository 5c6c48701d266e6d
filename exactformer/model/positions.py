"""Position vectors for inputs of any length, as formulas in the row i and the row count n."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from exactformer.errors import located
from exactformer.model.layers import Vector
from exactformer.reals.real import value_at
from exactformer.reals.syntax import Formula
from exactformer.reals.work import Meter

VARIABLES = ("i", "n")


@dataclass(frozen=True, eq=False)
class PositionFormulas:
    columns: tuple[Formula, ...]


Positions: TypeAlias = tuple[Vector, ...] | PositionFormulas


def position_vectors(positions: Positions, length: int) -> tuple[Vector, ...]:
    return positions if isinstance(positions, tuple) else _evaluated(positions, length)


@lru_cache(maxsize=64)
def _evaluated(positions: PositionFormulas, length: int) -> tuple[Vector, ...]:
    meter, rows = Meter(), []  # One meter, as if all the rows were written in a file.
    for row in range(length):
        with located(f"positions at i = {row}, n = {length}"):
            rows.append(
                tuple(value_at(column, meter, i=row, n=length) for column in positions.columns)
            )
    return tuple(rows)


def sinusoids(size: int) -> list[str]:
    """Columns 2k and 2k + 1 are the sine and the cosine of i / 10000^(2k/size)."""
    return [f"{'cos' if j % 2 else 'sin'}(i*10000^(-{j - j % 2}/{size}))" for j in range(size)]
