"""The strongest invariant of a simple shape that holds in the states that have been met.

Under each value of the control it has the affine equations among the variables, and bounds on the
linear forms that the network or the reference compares with a constant.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import lcm

from flint import fmpq, fmpz_mat

from exactformer.certificates.language import FALSE, Formula, Term, minus, negate, nodes
from exactformer.methods.counting.induction import Induction
from exactformer.methods.counting.machines import Control
from exactformer.methods.counting.quotients import all_of, any_of
from exactformer.reals.real import rational
from exactformer.search.integers import primitive
from exactformer.search.knowledge import RELATIONS, Knowledge, Refutation
from exactformer.symbolic.polynomial import ONE, ZERO, Polynomial, polynomial

State = Mapping[Term, fmpq]


@dataclass
class _Part:
    """Some states, of which the same facts are guessed."""

    marks: Mapping[Term, set[fmpq]]
    """Numbers that may bound a form here, if not elsewhere."""
    states: list[State] = field(default_factory=list)
    span: list[list[int]] = field(default_factory=list)
    """Those that are affinely independent, each after a 1 and without fractions."""
    facts: Formula = FALSE


class Guess:
    def __init__(self, induction: Induction, *, is_fine: bool) -> None:
        """A fine guess has facts of their own for each sign of the sums, and knows how many of
        each token it took to get there. It tells how long a fault of the sums stays hidden."""
        self.invariant: dict[Control, Formula] = {}
        self._induction, self._is_fine = induction, is_fine
        self._parts: dict[Control, dict[tuple[int, ...], _Part]] = defaultdict(dict)
        self._marks: dict[Term, set[fmpq]] = defaultdict(lambda: {fmpq(-1), fmpq(0), fmpq(1)})
        """For each form, the numbers that may bound it."""
        for variable in induction.variables:
            self._mark(polynomial(variable))
        for each in induction.network.sums:
            if (start := rational(each.start)) is not None:
                self._mark(polynomial(each.variable) + ONE.scaled(start * each.denominator))

    def admit(self, control: Control, states: Sequence[State]) -> bool:
        """Weaken the facts until they hold in these states. False if they did already."""
        if (before := self.invariant.get(control)) is None:
            self._mark_comparisons(control)
        parts, network = self._parts[control], self._induction.network
        sums = [each.variable for each in network.sums if self._is_fine]
        alike = defaultdict(list)
        for state in states:
            alike[tuple((state[x] > 0) - (state[x] < 0) for x in sums)].append(state)
        for signs, some in alike.items():
            fewest = {x: {min(state[x] for state in some)} for x in network.counts if self._is_fine}
            self._widen(parts.setdefault(signs, _Part(fewest)), some)
        self.invariant[control] = any_of(*(part.facts for part in parts.values()))
        return self.invariant[control] != before

    def _widen(self, part: _Part, states: Sequence[State]) -> None:
        part.states += states
        for state in states:
            numbers = [fmpq(1), *(state[x] for x in self._induction.variables)]
            scale = lcm(*(int(x.q) for x in numbers))
            span = [*part.span, [int(x * scale) for x in numbers]]
            if fmpz_mat(span).rank() == len(span):
                part.span = span
        part.facts = all_of(*self._needed([*self._equations(part), *self._bounds(part)]))

    def _needed(self, facts: Sequence[Formula]) -> Iterator[Formula]:
        """Without the bounds that follow from earlier facts, and from counts being at least 0."""
        known = Knowledge()
        for count in self._induction.network.counts:
            known.learn(known.node(("<=", "0", count)), None)
        for fact in facts:
            mark = known.mark
            known.learn(known.node(negate(fact)), None)
            implied = known.solve()
            known.undo(mark, Refutation([], frozenset()))
            if not implied:
                known.learn(known.node(fact), None)
                yield fact

    def _mark_comparisons(self, control: Control) -> None:
        for letter in range(len(self._induction.question.alphabet)):
            step = self._induction.step(control, letter)
            guards = [move.guard for move in step.moves]
            goals = [self._induction.is_right(move, letter) for move in step.moves]
            for node in nodes(("and", step.definitions, *guards, *goals)):
                if node[0] in RELATIONS:
                    self._mark(polynomial(minus(node[2], node[1])))

    def _mark(self, p: Polynomial) -> None:
        """A name that stands for a unit is left out, as it is often 0."""
        variables = self._induction.variables
        p = Polynomial({m: c for m, c in p.terms.items() if all(x.term in variables for x in m)})
        if p.degree == 1:
            _, form, limit = primitive(p)
            nearest = fmpq(limit.floor()) if form.has_integer_atoms else limit
            self._marks[form.term()] |= {nearest - 1, nearest, nearest + 1}

    def _equations(self, part: _Part) -> Iterator[Formula]:
        """Each gives one variable in terms of the earlier ones."""
        basis, count = fmpz_mat(part.span).nullspace()
        columns = [ONE, *map(polynomial, self._induction.variables)]
        for row in basis.transpose().tolist()[:count]:
            p = sum((x.scaled(fmpq(c)) for x, c in zip(columns, row, strict=True)), ZERO)
            yield _fact("=", p.scaled(1 / primitive(p)[0]))

    def _bounds(self, part: _Part) -> Iterator[Formula]:
        for term, common in self._marks.items():
            form, marks = polynomial(term), common | part.marks.get(term, set())
            values = {_value(form, state) for state in part.states}
            for side in (1, -1) if len(values) > 1 else ():
                least, p = min(side * x for x in values), form.scaled(side)
                mark = max((side * x for x in marks if side * x <= least), default=None)
                if mark is not None:
                    is_strict = mark < least and not form.has_integer_atoms
                    yield _fact("<" if is_strict else "<=", p - ONE.scaled(mark))


def _value(form: Polynomial, state: State) -> fmpq:
    return sum((c * state[atom.term] for (atom,), c in form.terms.items()), fmpq(0))


def _fact(sign: str, p: Polynomial) -> Formula:
    """0 < p, 0 ≤ p or 0 = p, with no negative term on either side."""
    right = Polynomial({monomial: c for monomial, c in p.terms.items() if c > 0})
    return (sign, (right - p).term(), right.term())
