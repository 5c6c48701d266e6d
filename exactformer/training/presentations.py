"""Function evaluation as a task. The presentation is read from a bundled claim's statement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np

from exactformer.arithmetic.base import Indices
from exactformer.claims.instance import Instance
from exactformer.claims.proof import Proof, instantiate
from exactformer.claims.statements import Lookup, fill
from exactformer.formats.tensors import Floats
from exactformer.model.layers import Vector
from exactformer.model.model import Token
from exactformer.model.positions import PositionFormulas
from exactformer.training.exact import least_float_bits
from exactformer.training.task import Examples, Task, all_parts

HAND_BUILT = {1: "case-1", 2: "case-2", 3: "case-3", 4: "case-4", 5: "case-5-two-layers"}


def as_floats(vectors: Sequence[Vector]) -> Floats:
    return np.array([[float(x) for x in vector] for vector in vectors])


@dataclass(frozen=True)
class Presentation:
    """One of the five ways to write f: [n] → [n] and a target t as tokens."""

    proof: Proof
    case: int
    n: int

    @cached_property
    def hand_built(self) -> Instance:
        return instantiate(self.proof[HAND_BUILT[self.case]], {"n": self.n})

    @property
    def statement(self) -> Lookup:
        assert isinstance(self.hand_built.statement, Lookup)
        return self.hand_built.statement

    @cached_property
    def task(self) -> Task:
        vocabulary, entries, _ = self._tokens
        length = entries[:, 0].size + 1
        return Task(
            sample=self._sample, length=length, answers=1, vocabulary=vocabulary, labels=self.n
        )

    def everything(self) -> Iterator[Examples]:
        """The whole domain, with one order of the keys at a time."""
        n = self.n
        digits = np.indices((n,) * (n + 1)).reshape(n + 1, -1).T
        f, t = digits[:, :n], digits[:, n]
        for order in permutations(range(n)) if self.statement.table.shuffled else [range(n)]:
            yield self._examples(np.broadcast_to(order, f.shape), f, t)

    @cached_property
    def circles(self) -> dict[str, Floats]:
        """The hand-built model's vectors, under the names of the weights that they can replace."""
        model = self.hand_built.models[0]
        assert model.embedding is not None
        assert not isinstance(model.positions, PositionFormulas)
        vectors: dict[Token, Vector] = dict(model.embedding.tokens)
        for kind, tables in model.embedding.kinds.items():
            for place, table in enumerate(tables):
                vectors |= {(kind, place, field): vector for field, vector in table.items()}
        return {
            "embedding": as_floats([vectors[part] for part in all_parts(self.task)]),
            "positions": as_floats(model.positions or [()]),
        }

    @cached_property
    def hand_built_bits(self) -> int | None:
        return least_float_bits(self.hand_built)

    @cached_property
    def errors_without_positions(self) -> int:
        """The fewest errors of any model that cannot see the order of the rows before the last."""
        inputs, targets = map(np.concatenate, zip(*self.everything(), strict=True))
        seen = np.column_stack([np.sort(inputs[:, :-1]), inputs[:, -1]])
        _, group = np.unique(seen, axis=0, return_inverse=True)
        votes = np.zeros((group.max() + 1, self.n), dtype=int)
        np.add.at(votes, (group.ravel(), targets.ravel()), 1)
        return len(inputs) - int(votes.max(axis=1).sum())

    @cached_property
    def _tokens(self) -> tuple[tuple[Token, ...], Indices, Indices]:
        """The vocabulary, and as indices into it each key and value's entry, and each question."""
        table, numbers = self.statement.table, range(self.n)
        index: dict[Token, int] = {}

        def index_of(token: Token) -> int:
            return index.setdefault(token, len(index))

        asks = [index_of(fill(table.ask, t, t)) for t in numbers]
        entries = [
            [[index_of(fill(token, k, v)) for token in table.entry] for v in numbers]
            for k in numbers
        ]
        return tuple(index), np.array(entries), np.array(asks)

    def _sample(self, generator: np.random.Generator, count: int) -> Examples:
        order = np.broadcast_to(np.arange(self.n), (count, self.n))
        if self.statement.table.shuffled:
            order = generator.permuted(order, axis=1)
        f, t = generator.integers(self.n, size=order.shape), generator.integers(self.n, size=count)
        return self._examples(order, f, t)

    def _examples(self, order: Indices, f: Indices, t: Indices) -> Examples:
        _, entries, asks = self._tokens
        listed = entries[order, np.take_along_axis(f, order, axis=1)].reshape(len(f), -1)
        return np.column_stack([listed, asks[t]]), np.take_along_axis(f, t[:, None], axis=1)
