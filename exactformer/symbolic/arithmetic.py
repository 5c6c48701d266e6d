"""The arithmetic whose numbers are polynomials. It decides no sign itself, but asks for each."""

from collections.abc import Callable, Sequence
from operator import add, mul, sub

import numpy as np
from flint import fmpq

from exactformer.arithmetic.base import Arithmetic, Array, Orders, Value
from exactformer.arithmetic.scalar import elementwise, objects
from exactformer.certificates.language import FUNCTIONS, Term
from exactformer.errors import InputError
from exactformer.reals import real
from exactformer.reals.real import Real
from exactformer.reals.signs import expanded
from exactformer.reals.terms import Atom, Terms
from exactformer.symbolic.polynomial import ZERO, Polynomial, polynomial


class _Unknown(Atom):
    """A term inside a `Real`. Its ball is NaN, so nothing about it is decided numerically."""

    __slots__ = ("term",)

    def __init__(self, term: Term) -> None:
        super().__init__("unknown", ())
        self.term, self.bits = term, float("inf")


def as_real(term: Term) -> Real:
    value = polynomial(term).constant
    return real.from_terms({(0, 1, 1, _Unknown(term)): fmpq(1)}) if value is None else Real(value)


def as_term(x: Real) -> Term:
    return _sum(expanded(real.terms_of(x)))


def _sum(terms: Terms) -> Term:
    products = []
    for (p, q, radicand, atom), coefficient in terms.items():
        factors: list[Term] = [str(coefficient)]
        if p:
            factors.append(("cos", ("*", f"{2 * p}/{q}", ("pi",))))
        if radicand > 1:
            factors.append(("sqrt", str(radicand)))
        products.append(("*", *factors, _atom(atom) if atom else "1"))
    return ("+", "0", *products)


def _atom(atom: Atom) -> Term:
    if isinstance(atom, _Unknown):
        return atom.term
    arguments = list(map(_sum, atom.arguments))
    if atom.function == "relu":
        return ("*", "1/2", ("+", *arguments, ("abs", *arguments)))
    if atom.function in ("sum", "product"):
        return ("*", *arguments)
    if atom.function in ("pi", *FUNCTIONS):
        return (atom.function, *arguments)
    raise InputError("a number that is known only by a ball around it has no formula")


class Symbolic(Arithmetic):
    """`sign_of` gives the sign that an irreducible polynomial is supposed to have."""

    name = "symbolic"

    def __init__(
        self, sign_of: Callable[[Polynomial], int], puts_off_comparing: bool = True
    ) -> None:
        self._sign_of, self.puts_off_comparing = sign_of, puts_off_comparing

    def array(self, numbers: Sequence[Real]) -> Array:
        return objects([polynomial(as_term(number)) for number in numbers])

    def value(self, element: Polynomial) -> Value:
        return as_real(element.term())

    def add(self, x: Array, y: Array) -> Array:
        return elementwise(add, x, y)

    def subtract(self, x: Array, y: Array) -> Array:
        return elementwise(sub, x, y)

    def multiply(self, x: Array, y: Array) -> Array:
        return elementwise(mul, x, y)

    def divide(self, x: Array, y: Array) -> Array:
        return elementwise(lambda a, b: a * polynomial(("inverse", b.term())), x, y)

    def exp(self, x: Array) -> Array:
        return elementwise(lambda a: polynomial(("exp", a.term()) if a.terms else "1"), x)

    def relu(self, x: Array) -> Array:
        return elementwise(lambda a: a if self._sign(a) > 0 else ZERO, x)

    def compare(self, x: Array, y: Array) -> Orders:
        return elementwise(lambda a, b: self._sign(a - b), x, y).astype(np.int8)

    def _sign(self, p: Polynomial) -> int:
        """Factor by factor, as two scores differ by a query times a difference of keys."""
        number, factors = (p.constant, []) if p.constant is not None else p.factors()
        sign = (number > 0) - (number < 0)
        for factor in factors:
            sign = sign and sign * self._sign_of(factor)
        return sign
