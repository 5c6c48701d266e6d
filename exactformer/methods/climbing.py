"""Looking for a rare failure: change one digit of a case, and keep what lowers its margin.

Margins are estimates, and only steer. What is found is a suspect, which the core runs again.
"""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import TypeVar

from exactformer.arithmetic.base import Arithmetic
from exactformer.budget import current_budget
from exactformer.claims.conditions import Condition
from exactformer.claims.domains import Digits
from exactformer.claims.generation import Generates
from exactformer.claims.instance import Instance
from exactformer.engine.batches import estimate, estimated_lead
from exactformer.engine.decoding import Decoding
from exactformer.engine.run import NoAnswer, Run
from exactformer.errors import Undecided
from exactformer.methods.enumeration.search import suspects_at
from exactformer.reals.real import Real
from exactformer.verdicts.evidence import Evidence, Unfit
from exactformer.verdicts.judges import Judge
from exactformer.verdicts.plan import Method, Plan

T = TypeVar("T")
SHARES = {"search": 10, "auto": 50}
"""Of the budget of inputs, one in so many is tried."""
MAX_NEIGHBOURS = 512
MAX_CHANGES = 16
"""Of one digit."""


class _Found(Exception):
    """Its argument is the digits of a case that fails."""


class Climb:
    def __init__(self, instance: Instance, arithmetic: Arithmetic, plan: Plan) -> None:
        self._instance, self._arithmetic, self._plan = instance, arithmetic, plan
        self._domain, self._random = instance.statement.domain, random.Random(plan.seed)
        self.tried, self.least = 0, inf

    def failure(self, limit: int) -> Digits | None:
        """From one random start after another, until about so many cases have been tried."""
        try:
            while self.tried < limit:
                cases = [self._anywhere() for _ in range(min(MAX_CHANGES, limit))]
                margin = inf
                while cases and (lowest := min(self._margins(cases)))[0] < margin:
                    margin, here = lowest
                    self.least = min(self.least, margin)
                    self._plan.progress(min(self.tried, limit), limit)
                    cases = self._neighbours(here)[: max(0, limit - self.tried)]
        except _Found as found:
            return tuple(found.args)
        return None

    def _anywhere(self) -> Digits:
        return tuple(map(self._random.randrange, self._domain.radices))

    def _neighbours(self, here: Digits) -> list[Digits]:
        changes = [
            (place, digit)
            for place in self._some(range(len(here)), MAX_NEIGHBOURS)
            for digit in self._other_digits(here[place], self._domain.radices[place])
        ]
        chosen = self._some(changes, MAX_NEIGHBOURS)
        return [(*here[:place], digit, *here[place + 1 :]) for place, digit in chosen]

    def _other_digits(self, digit: int, radix: int) -> list[int]:
        """Of a wide range, some at every distance."""
        if radix <= MAX_CHANGES:
            return [other for other in range(radix) if other != digit]
        powers = self._some(range(radix.bit_length()), MAX_CHANGES)
        distances = [1, *(self._random.randrange(1 << power, 2 << power) for power in powers)]
        return sorted({(digit + side * x) % radix for x in distances for side in (-1, 1)} - {digit})

    def _some(self, items: Sequence[T], most: int) -> Sequence[T]:
        return items if len(items) <= most else self._random.sample(items, most)

    def _margins(self, all_digits: Sequence[Digits]) -> Iterator[tuple[float, Digits]]:
        instance, size = self._instance, self._instance.cases_at_once(self._arithmetic)
        for start in range(0, len(all_digits), size):
            self._plan.interrupt()
            part = all_digits[start : start + size]
            runs = instance.runs(list(map(self._domain.element, part)), self._arithmetic)
            for digits, (case, readers) in zip(part, runs, strict=True):
                self.tried += 1
                observation = instance.observed(case, readers)
                if Judge[None]().see(None, observation):
                    raise _Found(*digits)
                if isinstance(observation, Exception) or isinstance(readers, Exception):
                    yield inf, digits
                else:
                    yield min([inf, *_gaps(observation), *_leads(readers)]), digits


def _gaps(conditions: Sequence[Condition]) -> Iterator[float]:
    """How far apart the sides of each inequality are. Equal sides may be so on purpose."""
    for condition in (each for each in conditions if each.relation != "=="):
        for left, right in pairwise(condition.operands):
            if isinstance(left, Real) and isinstance(right, Real):
                yield abs(estimate(left - right)) or inf


def _leads(readers: Sequence[Run | Decoding]) -> Iterator[float]:
    """A label that is right becomes wrong where its lead reaches 0."""
    for reader in readers:
        with suppress(NoAnswer, Undecided):
            if isinstance(reader, Decoding):
                yield from reader.leads()
            else:
                yield from (estimated_lead(reader, row) for row in reader._rows_labelled)


def _attempt(instance: Instance, arithmetic: Arithmetic, plan: Plan) -> Evidence:
    is_wanted = plan.method == "search" or isinstance(instance.statement, Generates)
    if not is_wanted or instance.statement.role != "holds":
        return Unfit()
    climb = Climb(instance, arithmetic, plan)
    limit = min(
        max(1, current_budget().inputs // SHARES[plan.method]), 8 * instance.statement.domain.size
    )
    if (digits := climb.failure(limit)) is not None:
        return replace(suspects_at(instance, [digits]), count=climb.tried)
    margin = f", and the least margin was about {climb.least:.3g}" if climb.least < inf else ""
    return Unfit(
        reason=f"the search found no failure in {climb.tried:,} tries{margin}",
        advice="raise --max-inputs, or try another --seed",
    )


SEARCH = Method("search", _attempt, can_be_chosen=True)
