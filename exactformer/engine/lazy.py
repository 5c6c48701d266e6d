"""A run that makes no pass until something is read, and then the cheapest that will do.

A choice or a label is taken from the first pass that is sure of it. A number is handed out as a
deferred `Real`: it has a ball from that pass, and asks for better ones, or for its exact
expression, only if a comparison needs them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from operator import methodcaller
from typing import Any, TypeVar, cast

from exactformer.arithmetic.base import Arithmetic, Mask, Value
from exactformer.engine.attention import Block
from exactformer.engine.readings import ByRow, Row
from exactformer.engine.run import Run, Stage, Tie
from exactformer.errors import Undecided
from exactformer.model.layers import Vector
from exactformer.model.model import Model, Token
from exactformer.reals.real import Real, deferred, enclose, plain_rational

T = TypeVar("T")


class Passes(ABC):
    """The passes of some inputs. A `row` is the one that is to be read, or None for all."""

    model: Model
    length: int
    arithmetic: Arithmetic

    @abstractmethod
    def final(self, place: int, row: int | None, depth: int | None = None) -> Run:
        """In the arithmetic that was asked for. It may stop after `depth` layers."""

    @abstractmethod
    def rough(self, place: int, row: int | None, *, output_only: bool) -> Iterator[tuple[Run, int]]:
        """Cheaper ones that enclose it, each with the precision that it stands for."""

    @abstractmethod
    def in_balls(self, place: int, row: int | None, bits: int) -> Run | None:
        """None if balls of that precision leave the pass undecided."""

    @abstractmethod
    def label(self, place: int, row: int, *, alone: bool) -> Token | None:
        """If it is known already, from a pass that gives only labels."""


class LazyRun(Run):
    def __init__(self, passes: Passes, place: int) -> None:
        self._passes, self._place = passes, place
        self._model, self._length = passes.model, passes.length
        self._numbers: dict[Hashable, list[Any]] = {}

    @property
    def arithmetic(self) -> str:
        return self._passes.arithmetic.name

    def _stage(self, depth: int) -> Stage:
        return _LazyStage(self, depth)

    def _answer(self, row: int) -> Token | Real:
        label = self._passes.label(self._place, row, alone=True)
        return super()._label(row) if label is None else label

    def _label(self, row: int) -> Token | Real:
        label = self._passes.label(self._place, row, alone=False)
        return super()._label(row) if label is None else label

    def _decoded(self, row: int) -> Token | Value | Tie:
        if self._model.readout and self._model.readout.labels is None:
            (number,) = self.deferring("answer", row, lambda run: [run._decoded(row)])
            return cast(Value, number)
        return self.deciding(row, lambda run: run._decoded(row))

    def _logits(self, row: int) -> Vector:
        return Row(self.deferring("logits", row, lambda run: run._logits(row)))

    def _entries(self, depth: int, row: int, columns: Sequence[int] | None = None) -> list[Value]:
        def some(columns: Sequence[int] | None) -> list[Value]:
            key = "entries", columns and columns[0]
            stage = None if depth == -1 else depth
            return self.deferring(key, row, lambda run: run._entries(depth, row, columns), stage)

        return some(None) if columns is None else [some([column])[0] for column in columns]

    def deciding(self, row: int | None, read: Callable[[Run], T], depth: int | None = None) -> T:
        """`depth` is that of the stage that is read, or None for the output or the logits."""
        for run, _ in self._passes.rough(self._place, row, output_only=depth is None):
            with suppress(Undecided):
                return read(run)
        return read(self._passes.final(self._place, row, depth))

    def deferring(
        self,
        name: Hashable,
        row: int | None,
        read: Callable[[Run], Sequence[Any]],
        depth: int | None = None,
    ) -> list[Any]:
        """One reading gives the very same numbers each time, so that they cancel."""
        if (name, row, depth) not in self._numbers:
            self._numbers[name, row, depth] = self._deferred(row, read, depth)
        return self._numbers[name, row, depth]

    def _deferred(
        self, row: int | None, read: Callable[[Run], Sequence[Any]], depth: int | None
    ) -> list[Any]:
        passes, place = self._passes, self._place

        @cache
        def at(bits: int | None) -> Sequence[Any]:
            with suppress(Undecided):
                if bits and (run := passes.in_balls(place, row, bits)):
                    return read(run)
            return read(passes.final(place, row, depth)) if bits is None else at(None)

        def number(index: int, rough: Real, bits: int) -> Real:
            if plain_rational(rough) is not None:  # The ball has no width.
                return rough
            refine = lambda finer: enclose(at(finer)[index], finer)  # noqa: E731
            return deferred(enclose(rough, bits), bits, refine, lambda: at(None)[index])

        for run, bits in passes.rough(place, row, output_only=depth is None):
            with suppress(Undecided):
                return [number(index, x, bits) for index, x in enumerate(read(run))]
        return list(at(None))


class _LazyStage(Stage):
    _run: LazyRun

    def scores(self, row: int, head: int = 0) -> dict[int, Real]:
        return self._by_row("scores", row, head)

    def weights(self, row: int, head: int = 0) -> dict[int, Real]:
        return self._by_row("weights", row, head)

    def values(self, head: int = 0) -> Sequence[Vector]:
        count = self._deciding(None, lambda stage: len(stage.values(head)))
        return ByRow(count, lambda j: self._vector("values", head, j, None))

    def results(self, head: int = 0) -> Sequence[Vector]:
        return ByRow(self._run._length, lambda row: self._vector("results", head, row, row))

    def _ranked(self, row: int, head: int, mask: Callable[[Block], Mask]) -> set[int]:
        row = self._run._row(row)
        return self._deciding(row, lambda stage: stage._ranked(row, head, mask))

    def _by_row(self, method: str, row: int, head: int) -> dict[int, Real]:
        row = self._run._row(row)
        read = methodcaller(method, row, head)
        numbers = self._deferring((method, head), row, lambda stage: [*read(stage).values()])
        return dict(zip(self._deciding(row, read), numbers, strict=True))

    def _vector(self, method: str, head: int, index: int, row: int | None) -> Vector:
        read = methodcaller(method, head)
        return Row(self._deferring((method, head, index), row, lambda stage: read(stage)[index]))

    def _deciding(self, row: int | None, read: Callable[[Stage], T]) -> T:
        return self._run.deciding(row, lambda run: read(run._stage(self._depth)), self._depth)

    def _deferring(
        self, name: Hashable, row: int | None, read: Callable[[Stage], Sequence[Any]]
    ) -> list[Any]:
        depth = self._depth
        return self._run.deferring(name, row, lambda run: read(run._stage(depth)), depth)
