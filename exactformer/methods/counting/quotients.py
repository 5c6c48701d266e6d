"""Numbers in terms of the counts: polynomials over positive denominators.

What is no such quotient gets a name, and a definition that its true value meets. So a run on
symbols never branches, and it is left to the proof which cases are worth taking.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from math import gcd, lcm, prod

from flint import fmpq

from exactformer.certificates.language import FALSE, TRUE, Formula, Term, is_integer, names, negate
from exactformer.certificates.values import truth
from exactformer.errors import InputError, brief
from exactformer.methods.counting.premises import PremiseFails
from exactformer.model.activations import Activation, Piecewise, identity_of
from exactformer.reals.real import Real
from exactformer.symbolic.arithmetic import as_term
from exactformer.symbolic.polynomial import ONE, ZERO, Monomial, Polynomial, polynomial


def constant(x: Real | int) -> Polynomial:
    try:
        return polynomial(as_term(Real(x)))
    except InputError:
        raise PremiseFails(f"the checker has no formula for the number {brief(x)}") from None


def content(p: Polynomial) -> fmpq:
    """The positive number of which p is a multiple with coprime integer coefficients."""
    tops, bottoms = ([int(getattr(c, part)) for c in p.terms.values()] for part in "pq")
    return fmpq(gcd(*tops) or 1, lcm(*bottoms))


def relation(left: Polynomial, sign: str, right: Polynomial) -> Formula:
    """Without fractions, so that the checker sees integers. A constant one is decided."""
    difference = _without_common_constants(right - left)
    formula = (sign, "0", difference.scaled(1 / content(difference)).term())
    return formula if names(formula) else TRUE if truth(formula, {}) else FALSE


def _without_common_constants(p: Polynomial) -> Polynomial:
    """A positive factor such as e changes no sign, and would make a linear fact a product."""
    for atom in next(iter(p.terms), ()):
        is_common = not names(atom.term) and all(atom in monomial for monomial in p.terms)
        if is_common and truth(("<", "0", atom.term), {}):
            p = Polynomial({_less_one(m, m.index(atom)): c for m, c in p.terms.items()})
    return p


def _less_one(monomial: Monomial, place: int) -> Monomial:
    return monomial[:place] + monomial[place + 1 :]


def all_of(*parts: Formula) -> Formula:
    return _joined("and", parts, FALSE)


def any_of(*parts: Formula) -> Formula:
    return _joined("or", parts, TRUE)


def _joined(connective: str, parts: Iterable[Formula], deciding: Formula) -> Formula:
    flat = dict.fromkeys(x for p in parts for x in (p[1:] if p[0] == connective else [p]))
    if deciding in flat:
        return deciding
    return next(iter(flat)) if len(flat) == 1 else (connective, *flat)


@dataclass(frozen=True)
class Quotient:
    numerator: Polynomial
    factors: Counter[Term] = field(default_factory=Counter)
    """Of the denominator. Each is positive."""

    def __add__(self, other: Quotient) -> Quotient:
        if not (self.numerator.terms and other.numerator.terms):
            return self if self.numerator.terms else other
        common = self.factors | other.factors
        total = self.numerator * _product(common - self.factors)
        total += other.numerator * _product(common - other.factors)
        return Quotient(total, common) if total.terms else Quotient(ZERO)

    def __sub__(self, other: Quotient) -> Quotient:
        return self + other.times(constant(-1))

    def __mul__(self, other: Quotient) -> Quotient:
        return Quotient(self.numerator * other.numerator, self.factors + other.factors)

    def times(self, p: Polynomial) -> Quotient:
        return Quotient(self.numerator * p, self.factors)

    def over(self, positive: Polynomial) -> Quotient:
        """In lowest terms, as far as the factors of the denominator go."""
        if not self.numerator.terms:
            return Quotient(ZERO)
        number, parts = self.numerator.factors() if self.numerator.degree else (1, [self.numerator])
        above = Counter(part.term() for part in parts)
        size = abs(positive.factors()[0])
        below = self.factors + Counter([positive.scaled(1 / size).term()] * (positive.degree > 0))
        return Quotient(_product(above - below).scaled(number / size), below - above)

    def compared(self, sign: str, other: Quotient) -> Formula:
        return relation(ZERO, sign, (other - self).numerator)

    @property
    def is_constant(self) -> bool:
        return not (self.numerator.terms and (self.factors or names(self.numerator.term())))


def _product(factors: Counter[Term]) -> Polynomial:
    return prod(map(polynomial, factors.elements()), start=ONE)


class Definitions:
    def __init__(self, prefix: str) -> None:
        self.facts: list[Formula] = []
        self._prefix = prefix
        self._named: dict[Hashable, Polynomial] = {}

    def named(
        self, key: Hashable, whole: bool, meets: Callable[[Polynomial], Formula]
    ) -> Polynomial:
        """The caller answers for it that the number exists, and is an integer if it is `whole`."""
        if key not in self._named:
            name = f"{self._prefix}{len(self._named)}"
            self._named[key] = polynomial(("int" if whole else "real", name))
            self.facts.append(meets(self._named[key]))
        return self._named[key]

    def either(self, condition: Formula, then: Polynomial, otherwise: Polynomial) -> Polynomial:
        if condition in (TRUE, FALSE):
            return then if condition == TRUE else otherwise
        return self.named(
            ("either", condition, then.text, otherwise.text),
            is_integer(then.term()) and is_integer(otherwise.term()),
            lambda x: any_of(
                all_of(condition, relation(x, "=", then)),
                all_of(negate(condition), relation(x, "=", otherwise)),
            ),
        )

    def relu(self, p: Polynomial) -> Polynomial:
        """All multiples of p share one name, as relu(−p) = relu(p) − p."""
        if not names(p.term()):
            return p if relation(ZERO, "<", p) == TRUE else ZERO
        if p.terms[max(p.terms)] < 0:
            return self.relu(ZERO - p) + p
        x = p.scaled(1 / content(p))

        def meets(u: Polynomial) -> Formula:
            above = relation(ZERO, "<=", u), relation(x, "<=", u)
            return all_of(*above, any_of(relation(u, "=", ZERO), relation(u, "=", x)))

        return self.named(("relu", x.text), is_integer(x.term()), meets).scaled(content(p))

    def activated(self, activation: Activation, x: Quotient) -> Quotient:
        if isinstance(activation, Piecewise):
            return self._piecewise(activation, x)
        return {"identity": lambda: x, "relu": lambda: self._rectified(x)}[activation]()

    def _rectified(self, x: Quotient) -> Quotient:
        return Quotient(self.relu(x.numerator), x.factors)

    def _piecewise(self, function: Piecewise, x: Quotient) -> Quotient:
        knots = [Quotient(constant(knot)) for knot in function.knots]
        starts = [TRUE, *(knot.compared("<=", x) for knot in knots)]
        ends = [*(x.compared("<", knot) for knot in knots), TRUE]
        pieces = [x.times(constant(a)) + Quotient(constant(b)) for a, b in function.pieces]
        cases = [(all_of(*where), y) for *where, y in zip(starts, ends, pieces, strict=True)]
        if certain := [y for where, y in cases if where == TRUE]:
            return certain[0]
        levels = [y.numerator.constant for y in pieces if y.is_constant]
        steps = sorted(level for level in levels if level is not None)
        is_flat = len(steps) == len(pieces)
        # A flat function's value is a whole number of some unit, and so is any sum of them.
        unit = fmpq(1, lcm(*(int(level.q) for level in steps)) if is_flat else 1)

        def value(u: Polynomial) -> Quotient:
            return Quotient(u.scaled(unit), Counter() if is_flat else x.factors)

        def meets(u: Polynomial) -> Formula:
            exactly = any_of(*(all_of(where, value(u).compared("=", y)) for where, y in cases))
            if not is_flat:
                return exactly
            low, high = ONE.scaled(steps[0] / unit), ONE.scaled(steps[-1] / unit)
            return all_of(relation(low, "<=", u), relation(u, "<=", high), exactly)

        key = identity_of(function), x.numerator.text, frozenset(x.factors.items())
        return value(self.named(key, is_flat, meets))

    def without_denominator(self, x: Quotient) -> Polynomial:
        """If it has one, it is known only by its sign. That keeps the facts linear."""
        if not x.factors:
            return x.numerator

        def meets(r: Polynomial) -> Formula:
            signs = [
                (relation(p, "<", ZERO), relation(p, "=", ZERO), relation(ZERO, "<", p))
                for p in (r, x.numerator)
            ]
            return any_of(*map(all_of, *signs))

        return self.named(("sign", x.numerator.text, frozenset(x.factors.items())), False, meets)
