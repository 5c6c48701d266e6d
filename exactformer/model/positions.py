"""Position vectors for inputs of any length, as formulas in the row i and the row count n."""

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

from exactformer.arithmetic.syntax import Formula
from exactformer.errors import located
from exactformer.model.layers import Vector

VARIABLES = ("i", "n")


@dataclass(frozen=True, eq=False)
class PositionFormulas:
    columns: tuple[Formula, ...]


Positions: TypeAlias = tuple[Vector, ...] | PositionFormulas


def position_vector(positions: Positions, row: int, length: int) -> Vector:
    return positions[row] if isinstance(positions, tuple) else _evaluated(positions, row, length)


@lru_cache(maxsize=1 << 12)
def _evaluated(positions: PositionFormulas, row: int, length: int) -> Vector:
    with located(f"positions at i = {row}, n = {length}"):
        return tuple(column.value(i=row, n=length) for column in positions.columns)


def sinusoids(size: int) -> list[str]:
    """Columns 2k and 2k + 1 are the sine and the cosine of i / 10000^(2k/size)."""
    return [f"{'cos' if j % 2 else 'sin'}(i*10000^(-{j - j % 2}/{size}))" for j in range(size)]
