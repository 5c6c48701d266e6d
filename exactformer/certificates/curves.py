"""The sign of a function of one real variable on an interval, by balls and Taylor's theorem."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from math import prod

from flint import arb, fmpq

from exactformer.certificates.language import Formula, Rejected, Term, substitute
from exactformer.certificates.values import value
from exactformer.reals.machine import working_precision
from exactformer.reals.real import ZERO, Real, compare

X: Term = ("real", "x")
"""The argument of a curve. It has no other variable."""
BITS = 128
MAX_ORDER = 6

_BALLS: dict[str, Callable[..., arb]] = {
    "+": lambda *terms: sum(terms, arb(0)),
    "*": lambda *factors: prod(factors, start=arb(1)),
    "pi": arb.pi,
    "inverse": lambda x: 1 / x,
    "sqrt": arb.sqrt,
    "exp": arb.exp,
    "ln": arb.log,
    "cos": arb.cos,
    "sin": arb.sin,
}


def positive_between(
    curve: Term, cuts: Sequence[fmpq], orders: Sequence[int], argument: Term
) -> Formula:
    """Between the first cut and the last the curve is positive, except at ends where it is 0."""
    if not orders or len(cuts) != len(orders) + 1:
        raise Rejected("each piece needs two cuts and an order")
    for (low, high), order in zip(pairwise(cuts), orders, strict=True):
        inner_end = (order > 0 and low != cuts[0]) or (order < 0 and high != cuts[-1])
        if low > high or inner_end or not is_positive(curve, low, high, order):
            raise Rejected(f"the curve is not shown to be positive from {low} to {high}")
    height = substitute(curve, X, argument)
    inside = ("and", ("<=", str(cuts[0]), argument), ("<=", argument, str(cuts[-1])))
    ends = dict.fromkeys(cuts[0] if order > 0 else cuts[-1] for order in orders if order)
    zeros = [("and", ("=", argument, str(end)), ("<=", "0", height)) for end in ends]
    return ("if", inside, ("or", ("<", "0", height), *zeros))


@lru_cache(maxsize=4096)
def is_positive(curve: Term, low: fmpq, high: fmpq, order: int) -> bool:
    """Order 0 is one ball. Order m > 0 expands at `low`, and −m at `high`, leaving that end out.

    Going inwards, if the first m Taylor coefficients are ≥ 0 and the m-th derivative is positive
    on the whole piece, then Lagrange's remainder makes the curve positive beyond the end.
    """
    if abs(order) > MAX_ORDER:
        return False
    end, inwards = (low, "1") if order > 0 else (high, "-1")
    with working_precision(BITS):
        piece = arb(low).union(arb(high))
        for _ in range(abs(order)):
            defined = enclose(curve, piece).is_finite()
            if not defined or compare(value(curve, {"x": Real(end)}), ZERO) < 0:
                return False
            curve = ("*", inwards, derivative(curve))
        return bool(enclose(curve, piece) > 0)


def enclose(curve: Term, x: arb) -> arb:
    """A ball around all values on x. It is finite only if every part is defined on all of x."""
    match curve:
        case str():
            return arb(fmpq(curve))
        case ("real", "x"):
            return x
        case (operation, *parts) if operation in _BALLS:
            balls = [enclose(part, x) for part in parts]
            return _BALLS[operation](*balls) if all(b.is_finite() for b in balls) else arb.nan()
    raise Rejected("a curve is made of x, rationals, π, sums, products and smooth functions")


def derivative(curve: Term) -> Term:
    match curve:
        case str() | ("pi",):
            return "0"
        case ("real", "x"):
            return "1"
        case ("+", *parts):
            return ("+", *map(derivative, parts))
        case ("*", *parts):
            slopes = [(i, slope) for i, x in enumerate(parts) if (slope := derivative(x)) != "0"]
            products = [("*", *parts[:i], slope, *parts[i + 1 :]) for i, slope in slopes]
            return ("+", *products) if products else "0"
    function, inner = curve[0], curve[1]
    outer: dict[str, Term] = {
        "inverse": ("*", "-1", curve, curve),
        "sqrt": ("*", "1/2", ("inverse", curve)),
        "exp": curve,
        "ln": ("inverse", inner),
        "cos": ("*", "-1", ("sin", inner)),
        "sin": ("cos", inner),
    }
    return ("*", outer[function], derivative(inner))
