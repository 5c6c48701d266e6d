"""What a head does that depends on where rows stand, or that mixes them by fixed numbers."""

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.engine.linear import Algebra
from exactformer.errors import InputError, located
from exactformer.model.layers import Affine
from exactformer.model.matrices import Matrix, Pairwise, entries


def with_prefix(algebra: Algebra, prefix: Matrix, state: Array) -> Array:
    """The prefix is stored after the rows, so that the indices −P, …, −1 find it."""
    if not prefix:
        return state
    rows = algebra.matrix(prefix)
    return np.concatenate([state, np.broadcast_to(rows, (len(state), *rows.shape))], axis=1)


def project(algebra: Algebra, matrix: Matrix, x: Array) -> Array:
    """Row r of the result is Σ_j matrix[r][j] · (row j of x)."""
    if len(matrix[0]) != x.shape[1]:
        raise InputError(
            f"its projections are for {len(matrix[0])} rows, but the input has {x.shape[1]}"
        )
    return algebra.affine(x.swapaxes(1, 2), Affine.of_rows(matrix)).swapaxes(1, 2)


def on_edges(
    algebra: Algebra,
    name: str,
    numbers: Pairwise | None,
    rows: Indices,
    reads: Indices,
    length: int,
    readable: range,
) -> Array | None:
    """The number for each of `rows` and each row that it reads, if the head has such numbers."""
    if not numbers:
        return None
    edges = np.stack(np.broadcast_arrays(rows[:, None], reads), axis=-1)
    with located(name):
        found = entries(numbers, edges.reshape(-1, 2).tolist(), length, readable)
    return algebra.arithmetic.array(found).reshape(edges.shape[:-1])
