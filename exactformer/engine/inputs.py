"""A batch of inputs, checked and embedded exactly, ready for any arithmetic."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, count
from operator import methodcaller
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Array, Indices
from exactformer.arithmetic.scalar import objects
from exactformer.engine.linear import MAX_NUMBERS, Algebra, require_room
from exactformer.errors import InputError, brief, located
from exactformer.model.layers import Vector
from exactformer.model.model import Model, Token, as_token
from exactformer.model.positions import position_vectors
from exactformer.reals.real import Real, binary_value
from exactformer.values import unpacked

Input = Sequence[Token] | Sequence[Vector]
_LISTS = {list, tuple}


def as_input(model: Model, given: Any) -> Input:
    """One input as the model takes it: tokens if it has an embedding, or else rows of numbers."""
    wanted = "tokens" if model.embedding else f"rows of {model.width} numbers"
    if not (isinstance(given, list | tuple | range) or _is_array(given)) or not len(given[:1]):
        raise InputError(f"an input is a non-empty list of {wanted}, not {brief(given)}")
    _require_length(model, model.first_input_row + len(given[: MAX_NUMBERS + 1]))
    if model.embedding:
        tokens = unpacked(given)
        return list(tokens if set(map(type, tokens)) <= {int, str} else map(as_token, tokens))
    rows = []
    for index, row in enumerate(given):
        with located(f"row {index}"):
            if not (isinstance(row, list | tuple) or _is_array(row)) or len(row) != model.width:
                raise InputError(f"expected {model.width} numbers, not {brief(row)}")
            rows.append(tuple(map(_array_entry if _is_array(row) else Real, row)))
    return rows


def _is_array(given: Any) -> bool:
    """NumPy's, PyTorch's or JAX's."""
    return hasattr(given, "tolist") and getattr(given, "ndim", 0) > 0


def _array_entry(entry: Any) -> Real:
    if isinstance(entry, np.floating):
        return binary_value(entry)
    listed = unpacked(entry)
    return binary_value(listed) if listed is not entry and type(listed) is float else Real(listed)


def _require_length(model: Model, length: int) -> None:
    require_room(length * model.width, "numbers in its rows")
    has = f"the input has {length} rows" + ("" if model.bos is None else " with its BOS")
    if isinstance(model.positions, tuple) and length > len(model.positions):
        raise InputError(f"{has}, but the model has {len(model.positions)} positions")
    if model.graph:
        model.graph.programs.at(length)
    if model.readout and not -length <= model.readout.at < length:
        raise InputError(f"the answer is read in row {brief(model.readout.at)}, but {has}")


@dataclass(frozen=True)
class Batch:
    vectors: Sequence[Vector]
    contents: Indices
    """Which vector stands in each row of each input."""
    offsets: Sequence[Vector] | None
    positions: Indices
    """Which offset is added to each row of each input."""

    def __len__(self) -> int:
        return len(self.contents)

    @property
    def length(self) -> int:
        return int(self.contents.shape[1])

    def subset(self, indices: Indices | slice) -> "Batch":
        positions = self.positions if len(self.positions) == 1 else self.positions[indices]
        return Batch(self.vectors, self.contents[indices], self.offsets, positions)

    def token_ids(self) -> Indices:
        """Of a graph, whose rows come in as their tokens."""
        return np.array([int(x.fraction()) for (x,) in self.vectors], np.intp)[self.contents]

    def state(self, algebra: Algebra) -> Array:
        vectors, which = self.vectors, self.contents
        if len(vectors) > which.size:  # A small part of a batch must not pay for all of it.
            vectors = [vectors[i] for i in which.ravel().tolist()]
            which = np.arange(which.size).reshape(which.shape)
        return self.with_positions(algebra, algebra.gathered(vectors, which))

    def with_positions(self, algebra: Algebra, state: Array) -> Array:
        if self.offsets is None:
            return state
        return algebra.arithmetic.add(state, algebra.matrix(self.offsets)[self.positions])


def embed(
    model: Model, inputs: Sequence[Input], positions: Sequence[Sequence[int]] | None = None
) -> Batch:
    """Inputs of one length, each after the BOS. Rows stand at 0, 1, … or the given positions."""
    start = [] if model.bos is None else [model.bos]
    rows: list[Any] = [row for each in inputs for row in (*start, *each)]
    if model.embedding:
        index_of = {token: i for i, token in enumerate(dict.fromkeys(rows))}
        vectors = [model.embedding.vector(token) for token in index_of]
        contents = np.array([index_of[token] for token in rows])
    else:
        vectors, contents = rows, np.arange(len(rows))
    return positioned(model, vectors, contents.reshape(len(inputs), -1), positions)


def snapshot(model: Model, given: Any) -> Sequence[Any]:
    """A copy of an input for `embed_snapshots`, which checks rows of numbers many at a time."""
    if not model.embedding and type(given) in _LISTS and set(map(type, given)) <= _LISTS:
        return tuple(map(tuple, given))
    return as_input(model, given)


def embed_snapshots(model: Model, inputs: Sequence[Sequence[Any]]) -> Batch:
    """Inputs of one length. A plain rational, or a row of those, is converted only once."""
    as_input(model, inputs[0])
    if model.embedding and set(map(type, chain.from_iterable(inputs))) <= {int, str}:
        return embed(model, inputs)
    if not model.embedding:
        rows = list(chain.from_iterable(inputs))
        distinct, places = _numbered(map(id, rows))
        rows = [rows[first] for first in distinct]
        numbers = list(chain.from_iterable(rows))
        if set(map(len, rows)) == {model.width} and set(map(type, numbers)) <= {int, Fraction}:
            distinct, codes = _numbered(map(methodcaller("as_integer_ratio"), numbers))
            reals = objects([Real(numbers[first]) for first in distinct])
            codes = codes.reshape(-1, model.width)
            distinct, equal = _numbered(zip(*codes.T.tolist(), strict=True))
            vectors = list(map(tuple, reals[codes[distinct]]))
            return positioned(model, vectors, equal[places].reshape(len(inputs), -1))
    return embed(model, [as_input(model, each) for each in inputs])


def _numbered(keys: Iterable[Hashable]) -> tuple[list[int], Indices]:
    """Where each distinct key first stands, and for each key which of those it is."""
    firsts: dict[Hashable, int] = {}
    first_places = np.fromiter(map(firsts.setdefault, keys, count()), np.intp)
    distinct = list(firsts.values())
    return distinct, np.searchsorted(distinct, first_places)


def positioned(
    model: Model,
    vectors: Sequence[Vector],
    contents: Indices,
    positions: Sequence[Sequence[int]] | None = None,
) -> Batch:
    places = np.arange(contents.shape[1])[None] if positions is None else np.array(positions)
    used, which = np.unique(places, return_inverse=True)
    offsets = None
    if model.positions is not None:
        table = position_vectors(model.positions, contents.shape[1])
        offsets = [table[i] for i in used.tolist()]
    return Batch(vectors, contents, offsets, which.reshape(places.shape))
