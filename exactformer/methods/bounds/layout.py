"""A claim as a trellis, and for each token that the model must write, what each row then holds.

The first column has one edge, which sets the constant rows. Each of the next chooses some digits of
the case. The last has an edge for each final state, which sets the tokens that follow from it.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from exactformer.arithmetic.base import Indices
from exactformer.claims.domains import Digits, Domain
from exactformer.methods.bounds.trellis import Column, Trellis
from exactformer.model.model import Token

MAX_EDGES = 1 << 20
NOTHING = -1


class DoesNotFit(Exception):
    """Its argument says which premise of the bounds is broken."""


@dataclass(frozen=True)
class Row:
    column: int
    tokens: Indices
    """For each edge of the column, the number of a token, or NOTHING."""


@dataclass(frozen=True)
class Step:
    rows: Sequence[Row]
    expected: Row
    """Where it is NOTHING, the claim has ended before this step."""


class Layout:
    def __init__(self, domain: Domain, places: Sequence[Sequence[int]]) -> None:
        """Each of `places` lists the digits that a column chooses. The others stay 0."""
        self.domain, self.places = domain, [(), *places, ()]
        self.radices = [[domain.radices[place] for place in each] for each in self.places]
        self.widths = list(map(prod, self.radices))
        """How many edges leave a state of each column."""
        self.trellis: Trellis = []
        self.choices: list[Indices] = []
        """For each edge, the number of its digits among those of its column."""
        self.steps: list[Step] = []
        self.tokens: list[Token] = []
        self._numbers: dict[tuple[Token, str], int] = {}

    def digits_of(self, column: int) -> list[Digits]:
        if self.widths[column] > MAX_EDGES:
            raise DoesNotFit(f"one place of its variables has over {MAX_EDGES:,} choices")
        return list(product(*map(range, self.radices[column])))

    def unfold(
        self,
        start: Hashable,
        step: Callable[[Any, int, int], tuple[Hashable, Token | None]],
        finish: Callable[[Any], Sequence[Token]],
    ) -> list[Row]:
        """Follows `step(state, column, choice)` from the start. Gives the rows that it writes."""
        zero = np.zeros(1, np.intp)
        trellis, self.choices, states, written = [Column(zero, zero, zero)], [zero], [start], []
        for column, width in enumerate(self.widths[1:-1], 1):
            if sum(map(len, self.choices)) + len(states) * width > MAX_EDGES:
                raise DoesNotFit(f"its states and their moves number over {MAX_EDGES:,}")
            moves = [step(state, column, choice) for state in states for choice in range(width)]
            # Equal states such as 1 and True can still be told apart.
            numbers: dict[tuple[Hashable, str], int] = {}
            targets = np.array([numbers.setdefault((x, repr(x)), len(numbers)) for x, _ in moves])
            order = np.argsort(targets, kind="stable")
            trellis.append(Column(np.arange(len(order)), order // width, targets[order]))
            self.choices.append(order % width)
            states, tokens = [state for state, _ in numbers], self.numbered([x for _, x in moves])
            if (tokens != NOTHING).all():
                written.append(Row(column, tokens[order]))
            elif (tokens != NOTHING).any():
                raise DoesNotFit(f"step {column - 1} writes a token on some inputs only")
        each, endings = np.arange(len(states)), list(map(finish, states))
        self.trellis = [*trellis, Column(each, each, 0 * each)]
        self.choices.append(0 * each)
        for k in range(max(map(len, endings))):
            tokens = self.numbered([ending[k] if k < len(ending) else None for ending in endings])
            written.append(Row(len(trellis), tokens))
        return written

    def numbered(self, tokens: Sequence[Token | None]) -> Indices:
        def number(token: Token) -> int:
            if (key := (token, repr(token))) not in self._numbers:
                self._numbers[key] = len(self.tokens)
                self.tokens.append(token)
            return self._numbers[key]

        return np.array([NOTHING if token is None else number(token) for token in tokens])

    def row(self, column: int, by_choice: Sequence[Token]) -> Row:
        return Row(column, self.numbered(by_choice)[self.choices[column]])

    def digits(self, path: Indices) -> Digits:
        digits = [0] * len(self.domain.radices)
        for places, radices, choices, edge in zip(
            self.places, self.radices, self.choices, path, strict=True
        ):
            for place, digit in zip(places, np.unravel_index(choices[edge], radices), strict=True):
                digits[place] = int(digit)
        return tuple(digits)

    def tokens_on(self, path: Indices) -> list[tuple[list[Token], Token]]:
        """For each step, the input and the token that is expected."""

        def at(row: Row) -> Token:
            return self.tokens[int(row.tokens[path[row.column]])]

        live = (x for x in self.steps if x.expected.tokens[path[x.expected.column]] != NOTHING)
        return [(list(map(at, step.rows)), at(step.expected)) for step in live]
