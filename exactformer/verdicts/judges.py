"""Judges see a statement's observations one by one, and point at the first that breaks it."""

from collections.abc import Hashable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise
from typing import Any, Generic, TypeVar

from exactformer.claims.conditions import Condition, differ, equal
from exactformer.claims.instance import Observation
from exactformer.claims.statements import Statement
from exactformer.engine.run import NoAnswer
from exactformer.errors import InputError, Undecided
from exactformer.fast_paths import FastPath
from exactformer.reals.real import Real, compare, is_deferred, rational, spelled

Tag = TypeVar("Tag")
Findings = dict[str, Any]
"""What a judge has seen, as JSON."""


@dataclass(frozen=True)
class Failure(Generic[Tag]):
    tags: tuple[Tag, ...]
    """The cases that show it."""
    cause: Condition | NoAnswer


class Judge(Generic[Tag]):
    """Requires every condition to hold."""

    def __init__(self) -> None:
        self.decided = 0
        self.fullest: tuple[Tag, int] | None = None
        """The first case that gave the most conditions or values, and how many."""
        self.open_question: str | None = None
        """Why the first undecided case is undecided."""
        self.fast_paths: set[FastPath] = set()

    def see(self, tag: Tag, observation: Observation) -> Failure[Tag] | None:
        if isinstance(observation, NoAnswer):
            return Failure((tag,), observation)
        if isinstance(observation, Undecided):
            self._leave_open(observation)
            return None
        self._note_stated(tag, len(observation))
        try:
            failure = self._examine(tag, observation)
        except Undecided as question:
            self._leave_open(question)
            return None
        self.decided += failure is None
        return failure

    def findings(self) -> Findings:
        return {
            "decided": self.decided,
            "fullest": self.fullest,
            "open": self.open_question,
            "fast_paths": sorted(self.fast_paths),
        }

    def absorb(self, findings: Findings) -> None:
        """Go on as if it had seen the cases of another judge, which come after its own."""
        self.decided += findings["decided"]
        self.fast_paths.update(findings["fast_paths"])
        if findings["fullest"]:
            self._note_stated(*findings["fullest"])
        if findings["open"] is not None:
            self._leave_open(findings["open"])

    def agrees(self, tag: Tag, observation: Sequence[Any]) -> bool:
        """Whether another pass on a case that it has passed gave what it should."""
        return all(condition.violation() is None for condition in observation)

    def finish(self) -> Failure[Tag] | None:
        """Called once, after the last observation."""
        return None

    def summary(self) -> dict[str, Any]:
        return {}

    def _examine(self, tag: Tag, conditions: Sequence[Condition]) -> Failure[Tag] | None:
        question = None
        for condition in conditions:
            try:
                if (violated := condition.violation()) is not None:
                    return Failure((tag,), violated)
            except Undecided as undecided:
                question = undecided
        if question:
            raise question
        return None

    def _note_stated(self, tag: Tag, count: int) -> None:
        if count > (self.fullest[1] if self.fullest else 0):
            self.fullest = tag, count

    def _leave_open(self, question: Undecided | str) -> None:
        if self.open_question is None:
            self.open_question = str(question)


class DistinctJudge(Judge[Tag]):
    """Requires all values to differ. It keeps them all, and sorts them if some are irrational."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: list[tuple[Any, Tag, int]] = []
        self._by_key: dict[Hashable, int] = {}
        self._kinds: set[str] = set()

    def _examine(self, tag: Tag, values: Sequence[Any]) -> Failure[Tag] | None:
        for index, value in enumerate(values):
            here = len(self._seen)
            self._seen.append((value, tag, index))
            self._kinds.update(kinds_in(value))
            key = _canonical(value)
            if key is not None and (earlier := self._by_key.setdefault(key, here)) != here:
                return self._collision(earlier, here)
        return None

    def agrees(self, tag: Tag, observation: Sequence[Any]) -> bool:
        return _same(tuple(value for value, case, _ in self._seen if case == tag), (*observation,))

    def finish(self) -> Failure[Tag] | None:
        require_one_kind(self._kinds)
        if len(self._by_key) == len(self._seen):
            return None
        values = [value for value, _, _ in self._seen]
        try:
            order = sorted(range(len(values)), key=lambda i: cmp_to_key(_order)(values[i]))
            for i, j in pairwise(order):
                if equal(values[i], values[j]):
                    return self._collision(i, j)
        except Undecided as question:
            self._leave_open(question)
        return None

    def summary(self) -> dict[str, Any]:
        values = [value for value, _, _ in self._seen]
        summary = {"distinct values": Real(len(values))}
        if len(self._by_key) == len(values) and all(isinstance(x, Real) for x in values):
            summary |= {"least": min(values), "greatest": max(values)}
        return summary

    def _collision(self, i: int, j: int) -> Failure[Tag]:
        (left, first, place), (right, second, other_place) = self._seen[i], self._seen[j]
        about = f"value {place} of the first case differs from value {other_place} of the second"
        return Failure((first, second), Condition("!=", (left, right), about))


def _same(one: Any, other: Any) -> bool:
    """A number whose expression was put off as too costly is compared by its ball alone."""
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    is_put_off = any(isinstance(x, Real) and is_deferred(x) for x in (one, other))
    return not differ(one, other) if is_put_off else equal(one, other)


def judge_for(statement: Statement) -> Judge[Any]:
    """One that finds the failure among a few cases."""
    return {"holds": Judge, "of": DistinctJudge}[statement.role]()


def require_one_kind(kinds: Set[str]) -> None:
    if len(kinds) > 1:
        raise InputError("of mixes numbers with bools, or with strings that spell numbers")


def kinds_in(value: Any) -> Iterator[str]:
    """The different ways in which one number could be written."""
    if isinstance(value, tuple | frozenset):
        for part in value:
            yield from kinds_in(part)
    elif not isinstance(value, str) or spelled(value) is not None:
        yield type(value).__name__


def _canonical(value: Any) -> Hashable | None:
    """A key that equal values share, or None if the value holds an irrational number."""
    if isinstance(value, Real):
        exact = rational(value)
        return None if exact is None else ("number", exact.p, exact.q)
    if isinstance(value, tuple):
        parts = tuple(map(_canonical, value))
        return None if None in parts else ("list", parts)
    return ("label", value)


def _order(left: Any, right: Any) -> int:
    if isinstance(left, tuple) and isinstance(right, tuple):
        return next(filter(None, map(_order, left, right)), len(left) - len(right))
    if isinstance(left, Real) and isinstance(right, Real):
        return compare(left, right)
    if isinstance(left, str) and isinstance(right, str):
        return (left > right) - (left < right)
    raise InputError("if some values are irrational, all must be numbers, or lists of one shape")
