"""Cuts: what follows because a form takes no value between two integers."""

from collections.abc import Callable, Sequence
from math import gcd, lcm

from flint import fmpq, fmpz_mat

from exactformer.search.steps import SUPPOSED, Step, lemma
from exactformer.symbolic.polynomial import Polynomial

MAX_COEFFICIENT = 1 << 20
"""A direction with larger coefficients cuts off too little to be worth a branch."""


def primitive(p: Polynomial) -> tuple[fmpq, Polynomial, fmpq]:
    """p as scale · (form − limit). The form has coprime integer coefficients, and no constant."""
    terms = {monomial: c for monomial, c in p.terms.items() if monomial}
    size = fmpq(gcd(*(int(c.p) for c in terms.values())), lcm(*(int(c.q) for c in terms.values())))
    scale = size if terms[min(terms)] > 0 else -size
    return scale, Polynomial(terms).scaled(1 / scale), -p.terms.get((), fmpq(0)) / scale


def rounding(name: str, relation: str, difference: Polynomial, side: int) -> Step:
    """The step that moves a fact's lower (side 1) or upper (−1) bound in to the next integer."""
    scale, form, limit = primitive(difference)
    least = (side * limit).floor() + 1 if relation == "<" else (side * limit).ceil()
    products, multiples = [["1", "1", ["beyond"]]], []
    if relation == "=":
        multiples.append([str(side / scale), name])
    else:
        products.append([str(side / scale), "1", [name]])
    proof: list[Step] = [
        {"name": "beyond", "rule": "integers", "from": SUPPOSED},
        {"name": "_", "rule": "combination", "products": products, "multiples": multiples},
    ]
    formula = ("<=", str(least), form.scaled(side).term())
    return lemma(formula, proof)


def cut(form: Polynomial, value: fmpq) -> Step:
    """The step that has the form on one side of a fraction."""
    low, term = value.floor(), form.term()
    products = [["1", "1", ["above"]], ["1", "1", ["below"]]]
    proof: list[Step] = [
        {"name": "above", "rule": "part", "from": SUPPOSED, "index": 0},
        {"name": "above", "rule": "integers", "from": "above"},
        {"name": "below", "rule": "part", "from": SUPPOSED, "index": 1},
        {"name": "_", "rule": "combination", "products": products, "multiples": []},
    ]
    formula = ("or", ("<=", term, str(low)), ("<=", str(low + 1), term))
    return lemma(formula, proof)


def fractional_direction(
    faces: Sequence[Sequence[Polynomial]],
    unknowns: Sequence[Polynomial],
    value: Callable[[Polynomial], fmpq],
) -> Polynomial | None:
    """An integer form whose value is a fraction: one that is constant on a face, or an unknown.

    Branching on unknowns alone never ends if a long, thin region passes between integer points.
    """
    fractional = [x for x in unknowns if value(x).q != 1]
    for forms in faces if fractional else ():
        for form in _lattice(forms):
            if value(form).q != 1 and max(map(abs, form.terms.values())) <= MAX_COEFFICIENT:
                return form
    return min(fractional, key=lambda x: abs(value(x)), default=None)


def _lattice(forms: Sequence[Polynomial]) -> list[Polynomial]:
    """A short basis of the integer forms that are rational combinations of these."""
    monomials = list({monomial: None for form in forms for monomial in form.terms})
    reals = [m for m in monomials if not all(atom.is_integer for atom in m)]
    monomials = sorted(set(monomials) - set(reals))
    matrix = fmpz_mat([[fmpq(x.terms.get(m, 0)).p for m in reals + monomials] for x in forms])
    rows = [row[len(reals) :] for row in matrix.hnf().tolist() if not any(row[: len(reals)])]
    if not any(map(any, rows)):
        return []
    # The Hermite form of the columns is rows · U, so the basis is the first rows of U⁻¹.
    hermite, transform = fmpz_mat(rows).transpose().hnf(True)
    basis = [[x.p for x in row] for row in transform.transpose().inv().tolist()[: hermite.rank()]]
    short = fmpz_mat(basis).lll().tolist()
    return [Polynomial(dict(zip(monomials, map(fmpq, row), strict=True))) for row in short]
