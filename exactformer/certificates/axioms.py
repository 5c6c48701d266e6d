"""All that the checker knows of powers, sums and functions. Each holds for any terms whatever."""

from collections.abc import Callable
from typing import Any

from exactformer.certificates.language import (
    Formula,
    Rejected,
    Term,
    as_formula,
    as_integer,
    as_term,
    minus,
    substitute,
)
from exactformer.errors import brief


def square(x: Term) -> Formula:
    return ("<=", "0", ("*", x, x))


def equals_for_equals(term: Term, k: Term, value: Term) -> Formula:
    if k[0] != "int" or len(k) != 2:
        raise Rejected("only an integer variable can be replaced")
    return ("if", ("=", k, value), ("=", term, substitute(term, k, as_integer(value))))


def equal_terms(term: Term, hole: Term, x: Term, y: Term) -> Formula:
    if hole[0] not in ("int", "real") or len(hole) != 2:
        raise Rejected("only a variable can be replaced")
    left, right = (substitute(term, hole, as_integer(z) if hole[0] == "int" else z) for z in (x, y))
    return ("if", ("=", x, y), ("=", left, right))


def inverse(x: Term) -> Formula:
    y = ("inverse", x)
    cancels = ("=", ("*", x, y), "1")
    positive, negative = ("and", cancels, ("<", "0", y)), ("and", cancels, ("<", y, "0"))
    return ("and", ("if", ("<", "0", x), positive), ("if", ("<", x, "0"), negative))


def absolute(x: Term) -> Formula:
    size, negated = ("abs", x), ("*", "-1", x)
    cases = ("or", ("=", size, x), ("=", size, negated))
    return ("and", ("<=", "0", size), ("<=", x, size), ("<=", negated, size), cases)


def root(x: Term) -> Formula:
    y = ("sqrt", x)
    return ("if", ("<=", "0", x), ("and", ("<=", "0", y), ("=", x, ("*", y, y))))


def exponential(x: Term) -> Formula:
    return ("and", ("<", "0", ("exp", x)), ("<=", ("+", "1", x), ("exp", x)))


def circle(x: Term) -> Formula:
    cos, sin = ("cos", x), ("sin", x)
    bounds = [each for y in (cos, sin) for each in (("<=", "-1", y), ("<=", y, "1"))]
    return ("and", *bounds, ("=", ("+", ("*", cos, cos), ("*", sin, sin)), "1"))


def angle_difference(x: Term, y: Term) -> Formula:
    products = (("*", (function, x), (function, y)) for function in ("cos", "sin"))
    return ("=", ("cos", minus(x, y)), ("+", *products))


def power_positive(x: Term, k: Term) -> Formula:
    return ("if", ("<", "0", x), ("<", "0", ("^", x, k)))


def power_step(x: Term, k: Term) -> Formula:
    return ("if", ("<=", "1", k), ("=", ("^", x, k), ("*", x, ("^", x, minus(k, "1")))))


def power_grows(x: Term, j: Term, k: Term) -> Formula:
    return ("if", ("and", ("<=", j, k), ("<=", "1", x)), ("<=", ("^", x, j), ("^", x, k)))


def sum_unfolds(k: Term, first: Term, last: Term, body: Term) -> Formula:
    whole, shorter = ("sum", k, first, last, body), ("sum", k, first, minus(last, "1"), body)
    as_term(whole)
    empty = ("if", ("=", last, minus(first, "1")), ("=", whole, "0"))
    step = ("if", ("<=", first, last), ("=", whole, ("+", shorter, substitute(body, k, last))))
    return ("and", empty, step)


_ALL: list[Callable[..., Formula]] = [
    square, equals_for_equals, equal_terms, inverse, absolute, root, exponential, circle,
    angle_difference, power_positive, power_step, power_grows, sum_unfolds,
]  # fmt: skip
AXIOMS = {each.__name__: each for each in _ALL}


def axiom(name: Any, terms: Any) -> Formula:
    if name not in AXIOMS:
        raise Rejected(f"there is no axiom {brief(name)}")
    # Reading the result as a formula refuses an exponent that is not an integer.
    return as_formula(AXIOMS[name](*map(as_term, terms)))
