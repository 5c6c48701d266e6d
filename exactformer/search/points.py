"""Concrete values at which the assumptions hold: examples, and candidates for a counterexample."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from math import ceil, floor
from random import Random

from exactformer.certificates.language import Formula, Term, minus, nodes, substitute
from exactformer.certificates.values import Point, Unassigned, place_of, sweep, truth, value
from exactformer.errors import InputError, Undecided
from exactformer.reals.real import ONE, ZERO, Real, rational

FIRST_WILD_ATTEMPT = 40
MAX_BITS = 1 << 12
MAX_MEMBERS = 12
"""Longer ranges make numbers too large to be worth trying."""


def _fractions(text: str) -> list[Fraction]:
    return list(map(Fraction, text.split()))


_SMALL = _fractions("0 1 2 3 -1 1/2 4 -2 -1/2 5 1/3 3/2 -3 1/10 7")
_LARGE = _fractions("10 -10 30 100 -100 1000 1000000 1/100 -1/100 1/1000")
_OFFSETS = _fractions("0 1 -1 1/2 -1/2 1/1000 -1/1000")


def draw(
    given: Formula, wanted: Sequence[Term], attempt: int, start: Point | None = None
) -> dict[str, Real] | None:
    """Values under which `given` is true and all that is `wanted` can be evaluated, if luck holds.

    The first attempt takes the simplest values, and later ones take ever less simple ones.
    """
    drawing = _Drawing(attempt)
    drawing.point |= start or {}
    try:
        drawing.require(given)
        for node in wanted:
            drawing.complete(node)
        return drawing.point if truth(given, drawing.point) else None
    except (InputError, Undecided):
        return None


class _Drawing:
    def __init__(self, attempt: int) -> None:
        self.attempt, self.random = attempt, Random(attempt)
        self.boldness = (1, 0.5, 0.25)[attempt % 3]
        """The chance that a value is not the simplest that will do."""
        self.point: dict[str, Real] = {}
        self.waiting: dict[str, list[Formula]] = defaultdict(list)
        """The assumptions that next need the value at each place."""

    def require(self, given: Formula) -> None:
        self._watch(given)
        self.complete(given)

    def complete(self, node: Term) -> None:
        """Give a value to every variable and entry in a term or formula."""
        if isinstance(node, str):
            return
        if node[0] in ("all", "some", "sum"):
            self.complete(("+", node[2], node[3]))
            for member in self._members(node):
                self.complete(member)
            return
        # The right side comes first, so that an equation defines its left side.
        for part in node[:0:-1] if node[0] == "=" else node[1:]:
            self.complete(part)
        if node[0] in ("real", "int") and (place := place_of(node, self.point)) not in self.point:
            self._choose(place, node[0])

    def _members(self, binder: Formula) -> list[Formula]:
        _, variable, first, last, body = binder
        if value(minus(last, first), self.point) > MAX_MEMBERS:
            raise InputError("the range is too long")
        indices = [each[variable[1]] for each in sweep(variable, first, last, self.point)]
        return [substitute(body, variable, repr(index)) for index in indices]

    def _watch(self, formula: Formula) -> None:
        """File the formula under each value that it lacks."""
        if formula[0] == "and":
            for part in formula[1:]:
                self._watch(part)
        elif not (lacking := list(self._lacking(formula))) and formula[0] == "all":
            self._watch(("and", *self._members(formula)))
        elif lacking:
            self.waiting[lacking[0]].append(formula)

    def _lacking(self, formula: Formula) -> Iterator[str]:
        try:
            if formula[0] == "all":
                value(("+", formula[2], formula[3]), self.point)
            else:
                truth(formula, self.point)
        except Unassigned as missing:
            yield missing.place

    def _choose(self, place: str, sort: str) -> None:
        formulas = self.waiting.pop(place, [])
        for candidate in self._candidates(place, sort, formulas):
            if (exact := rational(candidate)) is not None and exact.height_bits() > MAX_BITS:
                break
            self.point[place] = candidate
            if all(map(self._is_possible, formulas)):
                self._watch(("and", *formulas))
                return
        raise InputError(f"no value of {place} was found")

    def _is_possible(self, formula: Formula) -> bool:
        try:
            return formula[0] == "all" or truth(formula, self.point)
        except InputError as error:
            return isinstance(error, Unassigned)

    def _candidates(self, place: str, sort: str, formulas: Sequence[Formula]) -> Iterator[Real]:
        """The roots of the formulas, numbers near them and between them, and some small ones."""
        relations = [x for f in formulas for x in nodes(f) if x[0] in ("<", "<=", "=")]
        roots = [(x[0], root) for x in relations for root in self._root(place, x)]
        yield from (root for relation, root in roots if relation == "=" and sort == "real")
        ends = [root.fraction() for _, root in roots if rational(root) is not None]
        numbers = [*_SMALL, *(end + offset for end in ends for offset in _OFFSETS)]
        numbers += [(a + b) / 2 for a in ends for b in ends]
        if sort == "int":
            numbers = [Fraction(rounded(x)) for x in numbers for rounded in (floor, ceil)]
        numbers = list(dict.fromkeys(numbers))
        if self.attempt >= FIRST_WILD_ATTEMPT:
            numbers += [x for x in _LARGE if sort == "real" or x.denominator == 1]
        if self.attempt and self.random.random() < self.boldness:
            self.random.shuffle(numbers)
            style = self.random.randrange(3)
            if style == 0:  # A statement tends to fail at the edge of what it assumes.
                numbers.sort(key=lambda x: x not in ends)
            elif style == 1 or self.attempt < FIRST_WILD_ATTEMPT:
                numbers.sort(key=lambda x: abs(x) > 3)
        yield from (Real(x) for x in numbers)

    def _root(self, place: str, relation: Formula) -> Iterator[Real]:
        """Where the two sides meet, if they are linear in the value at `place`."""
        with suppress(InputError, Undecided):
            gap = minus(relation[1], relation[2])
            at_0, at_1 = (value(gap, {**self.point, place: x}) for x in (ZERO, ONE))
            yield at_0 / (at_0 - at_1)
