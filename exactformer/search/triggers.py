"""Which axioms, and which instances of a quantified fact, are worth adding for an atom."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

from exactformer.certificates.language import Formula, Term, minus, names, nodes, substitute
from exactformer.symbolic.polynomial import Atom, Polynomial, polynomial

_AXIOM_OF = {
    "inverse": "inverse",
    "abs": "absolute",
    "sqrt": "root",
    "exp": "exponential",
    "cos": "circle",
    "sin": "circle",
}


def axioms_for(atom: Atom, others: Sequence[Atom], *, unfold: bool) -> Iterator[tuple[Any, ...]]:
    """Each axiom's name and terms. To `unfold` brings in atoms one step further down."""
    kind, *arguments = atom.term
    if kind in _AXIOM_OF:
        yield _AXIOM_OF[kind], *arguments
    if kind == "cos":
        angles = [x.arguments[0] for x in others if x.term[0] == "sin"]
        for x, y in permutations(angles, 2):
            if (x - y).terms == atom.arguments[0].terms:
                yield "angle_difference", x.term(), y.term()
    elif kind == "sum" and unfold:
        yield "sum_unfolds", *arguments
    elif kind == "^":
        base, exponent = arguments
        yield "power_positive", base, exponent
        for low in "012":
            yield "power_grows", base, low, exponent
        if unfold:
            yield "power_step", base, exponent
        for other in others:
            if other != atom and other.term[:2] == ("^", base):
                gap = polynomial(minus(exponent, other.term[2])).constant
                if gap == 1:
                    yield "power_step", base, exponent
                elif gap is None or gap > 0:
                    yield "power_grows", base, other.term[2], exponent


def squares_in(formula: Formula) -> Iterator[Term]:
    """The bases of the squares that a formula spells out, and that expanding it would hide."""
    for node in nodes(formula):
        if node[0] == "^" and node[2] == "2" and node[1][0] == "+":
            yield node[1]


@lru_cache(maxsize=1 << 14)
def instances_for(atom: Atom, universal: Formula, *, unfold: bool) -> list[Term]:
    """The values of its bound variable at which the universal fact speaks of the atom."""
    return list(_instances(atom, universal, unfold))


def _instances(atom: Atom, universal: Formula, unfold: bool) -> Iterator[Term]:
    _, variable, _, _, body = universal
    (bound,) = polynomial(variable).atoms
    for pattern, defined in _patterns(body, variable):
        if (
            pattern[:2] != atom.term[:2]
            or len(pattern) != len(atom.term)
            or (defined and not unfold)
        ):
            continue
        for mine, its in zip(pattern[2:], atom.term[2:], strict=True):
            index = polynomial(mine)
            if (slope := index.slope(bound)) in (1, -1):
                at = (Polynomial.product([bound]) + (polynomial(its) - index).scaled(slope)).term()
                # An inner quantifier may bind the other indices, so they are not compared.
                if pattern[0] in ("real", "int") or _is(atom, substitute(pattern, variable, at)):
                    yield at


def _is(atom: Atom, term: Term) -> bool:
    return polynomial(term).atoms == [atom]


@lru_cache(maxsize=1 << 10)
def _patterns(formula: Formula, variable: Term) -> list[tuple[tuple[Any, ...], bool]]:
    """The atoms that depend on the variable, and whether the formula defines each."""
    match formula:
        case ("and" | "or" | "if", *parts):
            return [each for part in parts for each in _patterns(part, variable)]
        case ("all" | "some", *_, body):
            return _patterns(body, variable)
        case ("=", ("real" | "int" | "sum", _, _, *_) as left, right):
            # To unfold x[k] = y[k] or x[k] = 0 costs nothing, so it is not held back.
            if variable[1] in names(left) and right[0] in ("+", "*", "^"):
                return [(polynomial(left).atoms[0].term, True)]
    atoms = polynomial(minus(formula[1], formula[2])).atoms
    inner = [node for atom in atoms for node in nodes(atom.term)]
    patterns = [x for x in inner if x[0] in ("real", "int", "^", "sum") and len(x) > 2]
    return [(pattern, False) for pattern in patterns if variable[1] in names(pattern)]
