"""The run on one input, read from the pass on its weighted rows."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import Any

from exactformer.arithmetic.base import Arithmetic, Value
from exactformer.arithmetic.rigorous import EXACT, Balls
from exactformer.engine.fast.balls import ball_bits
from exactformer.engine.fast.cost import is_costly
from exactformer.engine.forward import Trace, forward
from exactformer.engine.inputs import Input, embed
from exactformer.engine.lazy import LazyRun, Passes
from exactformer.engine.run import Run, Tie
from exactformer.errors import Undecided
from exactformer.methods.counting.passes import weighted_rows
from exactformer.model.layers import Vector
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real, key

KEPT_PASSES = 1 << 12


class CountedRuns:
    """Inputs that differ only in their order share one pass."""

    def __init__(self, model: Model, arithmetic: Arithmetic) -> None:
        self.model, self.arithmetic = model, arithmetic
        self._vectors: dict[Hashable, Vector] = {}
        self._weighted = lru_cache(maxsize=KEPT_PASSES)(self._pass)

    @property
    def passes(self) -> int:
        return self._weighted.cache_info().misses

    def __call__(self, input: Input) -> Run:
        names = list(map(self._name, [self.model.bos] * self.model.first_input_row + [*input]))
        rows, places = self._weighted(frozenset(Counter(names).items()))
        return _CountedRun(rows, [places[name] for name in names], input)

    def label(self, input: Input) -> Token | Real:
        return self(input).label

    def _name(self, row: Any) -> Hashable:
        embedding = self.model.embedding
        name = row if embedding else tuple(map(key, row))
        if name not in self._vectors:
            self._vectors[name] = embedding.vector(row) if embedding else row
        return name

    def _pass(self, counts: frozenset[tuple[Hashable, int]]) -> tuple["_Rows", dict[Hashable, int]]:
        count_of = dict(counts)
        names = [name for name in self._vectors if name in count_of]
        vectors, copies = [self._vectors[x] for x in names], [count_of[x] for x in names]
        passes = _WeightedPasses(self.model, vectors, copies, self.arithmetic)
        return _Rows(passes), {name: place for place, name in enumerate(names)}


class _WeightedPasses(Passes):
    """Balls come first where exact expressions are costly, as they do for any run."""

    def __init__(
        self, model: Model, vectors: list[Vector], counts: list[int], arithmetic: Arithmetic
    ) -> None:
        self.model, self.length, self.arithmetic = model, len(vectors), arithmetic
        self._trace: Callable[[Arithmetic], Trace] = cache(
            lambda numbers: weighted_rows(model, vectors, counts, numbers)
        )

    def final(self, place: int, row: int | None, depth: int | None = None) -> Run:
        return Run(self._trace(self.arithmetic), 0)

    def rough(self, place: int, row: int | None, *, output_only: bool) -> Iterator[tuple[Run, int]]:
        if self.arithmetic is EXACT and is_costly(self.model, self.length):
            for bits in (ball_bits(self.model), 8 * ball_bits(self.model)):
                if run := self.in_balls(place, row, bits):
                    yield run, bits

    def in_balls(self, place: int, row: int | None, bits: int) -> Run | None:
        try:
            return Run(self._trace(_balls(bits)), 0)
        except Undecided:
            return None

    def label(self, place: int, row: int, *, alone: bool) -> None:
        return None


_balls = cache(Balls)


class _Rows(LazyRun):
    def __init__(self, passes: Passes) -> None:
        super().__init__(passes, 0)
        self.decoded = cache(self._decoded)


class _CountedRun(Run):
    def __init__(self, rows: _Rows, places: Sequence[int], input: Input) -> None:
        self._rows, self._places, self._input = rows, places, input
        self._model, self._length, self._index = rows._model, len(places), 0

    @cached_property
    def _trace(self) -> Trace:  # type: ignore[override]
        """The ordinary pass, for what tells equal tokens apart: a head's choice, or positions."""
        batch = embed(self._model, [self._input])
        return Run(forward(self._model, batch, self._rows._passes.arithmetic), 0)._trace

    @property
    def arithmetic(self) -> str:
        return self._rows.arithmetic

    def _decoded(self, row: int) -> Token | Value | Tie:
        return self._rows.decoded(self._places[row])

    def _logits(self, row: int) -> Vector:
        return self._rows._logits(self._places[row])

    def _entries(self, depth: int, row: int, columns: Sequence[int] | None = None) -> list[Value]:
        if self._model.positions is not None:
            return super()._entries(depth, row, columns)
        return self._rows._entries(depth, self._places[row], columns)
