"""A batch of inputs, checked and embedded exactly, ready for any arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.arithmetic.real import Real
from exactformer.engine.linear import Algebra
from exactformer.errors import InputError, brief, located
from exactformer.model.layers import Vector
from exactformer.model.model import Model, Token, as_token

Input = Sequence[Token] | Sequence[Vector]


def as_input(model: Model, given: Any) -> Input:
    """One input as the model takes it: tokens if it has an embedding, or else rows of numbers."""
    wanted = "tokens" if model.embedding else f"rows of {model.width} numbers"
    if not isinstance(given, list | tuple | range | np.ndarray) or not len(given):
        raise InputError(f"an input is a non-empty list of {wanted}, not {brief(given)}")
    if model.positions is not None and len(given) > len(model.positions):
        raise InputError(
            f"the input has {len(given)} rows, but the model has {len(model.positions)} positions"
        )
    if model.readout and not -len(given) <= model.readout.at < len(given):
        raise InputError(
            f"the answer is read in row {model.readout.at}, but the input has {len(given)} rows"
        )
    if model.embedding:
        return [as_token(token) for token in given]
    rows = []
    for index, row in enumerate(given):
        with located(f"row {index}"):
            if not isinstance(row, list | tuple | np.ndarray) or len(row) != model.width:
                raise InputError(f"expected {model.width} numbers, not {brief(row)}")
            rows.append(tuple(map(Real, row)))
    return rows


@dataclass(frozen=True)
class Batch:
    vectors: Sequence[Vector]
    contents: Indices
    """Which vector stands in each row of each input."""
    offsets: Sequence[Vector] | None
    positions: Indices
    """Which offset is added to each row of each input."""

    def state(self, algebra: Algebra) -> Array:
        state: Array = algebra.matrix(self.vectors)[self.contents]
        if self.offsets is None:
            return state
        return algebra.arithmetic.add(state, algebra.matrix(self.offsets)[self.positions])


def embed(
    model: Model, inputs: Sequence[Input], positions: Sequence[Sequence[int]] | None = None
) -> Batch:
    """Inputs of one length. Their rows stand at positions 0, 1, … unless others are given."""
    rows: list[Any] = [row for each in inputs for row in each]
    if model.embedding:
        index_of = {token: i for i, token in enumerate(dict.fromkeys(rows))}
        vectors = [model.embedding.vector(token) for token in index_of]
        contents = np.array([index_of[token] for token in rows])
    else:
        vectors, contents = rows, np.arange(len(rows))
    contents = contents.reshape(len(inputs), -1)
    places = np.arange(contents.shape[1])[None] if positions is None else np.array(positions)
    used, which = np.unique(places, return_inverse=True)
    offsets = None if model.positions is None else [model.positions[i] for i in used.tolist()]
    return Batch(vectors, contents, offsets, which.reshape(places.shape))
