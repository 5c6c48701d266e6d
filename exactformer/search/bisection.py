"""Finding the pieces on which a function of one variable can be seen to be positive."""

from collections.abc import Iterator, Sequence
from typing import Any

from flint import fmpq

from exactformer.certificates.curves import X, is_positive, positive_between
from exactformer.certificates.language import Formula, Rejected, Term, nodes
from exactformer.errors import InputError, Undecided
from exactformer.search.combination import Fact
from exactformer.symbolic.polynomial import Atom, Polynomial, polynomial

MAX_PIECES = 400
MAX_DEPTH = 24
ORDERS = range(1, 5)


def curve_facts(p: Polynomial, facts: Sequence[Fact]) -> Iterator[tuple[dict[str, Any], Formula]]:
    """Steps that make p positive, if it depends on one variable that the facts confine."""
    variables = {node for node in nodes(p.term()) if node[0] in ("real", "int")}
    if len(variables) > 1 or p.constant is not None:
        return
    ranges = _ranges(variables.pop(), facts) if variables else [("0", fmpq(0), fmpq(0))]
    for argument, low, high in ranges:
        curve = _in_terms_of(argument, p.term())
        try:
            if pieces := _pieces(curve, low, high):
                cuts, orders = [low, *(end for end, _ in pieces)], [order for _, order in pieces]
                step = {"curve": curve, "at": argument, "cuts": [*map(str, cuts)], "orders": orders}
                yield {"rule": "bisection", **step}, positive_between(curve, cuts, orders, argument)
        except (Rejected, InputError, Undecided):  # It is no smooth curve in this argument.
            continue


def _ranges(variable: Term, facts: Sequence[Fact]) -> list[tuple[Term, fmpq, fmpq]]:
    """The variable between its bounds, or if it is unbounded, its inverse."""
    (atom,) = polynomial(variable).atoms
    low, high = (max(_bounds(atom, facts, sign), default=None) for sign in (1, -1))
    if low is not None and high is not None:
        return [(variable, low, -high)] if low <= -high else []
    return [(("inverse", variable), fmpq(0), 1 / low)] if low is not None and low > 0 else []


def _bounds(atom: Atom, facts: Sequence[Fact], sign: int) -> Iterator[fmpq]:
    """Lower bounds on sign · atom."""
    for p in (fact.difference for fact in facts if not fact.focus or fact.relation != "="):
        if p.atoms == [atom] and (slope := p.slope(atom)) and slope * sign > 0:
            yield -p.terms.get((), fmpq(0)) / abs(slope)


def _in_terms_of(argument: Term, term: Term) -> Term:
    if isinstance(term, str):
        return term
    if term == argument:
        return X
    if term[0] == "^" and isinstance(term[2], str) and term[2].isdecimal():
        return ("*", *[_in_terms_of(argument, term[1])] * int(term[2]))
    if term[0] in ("real", "int"):
        return ("inverse", X)
    return tuple(_in_terms_of(argument, part) for part in term)


def _pieces(curve: Term, first: fmpq, last: fmpq) -> list[tuple[fmpq, int]] | None:
    """The upper end and the order of each piece."""
    pieces: list[tuple[fmpq, int]] = []
    pending = [(first, last, 0)]
    while pending:
        low, high, depth = pending.pop()
        orders = [0, *(m for m in ORDERS if low == first), *(-m for m in ORDERS if high == last)]
        order = next((m for m in orders if is_positive(curve, low, high, m)), None)
        if order is not None:
            pieces.append((high, order))
        elif depth == MAX_DEPTH or len(pieces) > MAX_PIECES or low == high:
            return None
        else:
            middle = (low + high) / 2
            pending += [(middle, high, depth + 1), (low, middle, depth + 1)]
    return pieces
