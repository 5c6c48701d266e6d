"""The search for linear arithmetic, against enumeration and the checker."""

from itertools import product
from random import Random

import pytest
from sympy import Eq, Or, Rational, symbols

import exactformer as xf
from exactformer.certificates.checker import Sequent, check_proof
from exactformer.certificates.language import FALSE, TRUE, negate
from exactformer.certificates.values import truth
from exactformer.search.linear import is_linear, refutation, solution

x, y, z = symbols("x y z", integer=True)
r, s = symbols("r s")


def checked(**theorem):
    return xf.check(xf.Proof("p").claim(name="c")(lambda: xf.theorem(**theorem)))


def random_formula(random, variables, reach):
    def relation():
        chosen = random.sample(variables, random.randint(1, min(4, len(variables))))
        form = (
            "+",
            *(("*", f"{random.randint(-9, 9)}/{random.choice('1112')}", x) for x in chosen),
        )
        return (random.choice(["<", "<=", "<=", "="]), form, str(random.randint(-reach, reach)))

    def part():
        return relation() if random.random() < 0.7 else ("or", relation(), negate(relation()))

    return ("and", *(part() for _ in range(random.randint(2, 2 * len(variables) + 1))))


def is_satisfiable(formula):
    """Either answer is confirmed: by the checker, or by evaluation."""
    if proof := refutation({"run": formula}, 2000):
        check_proof(Sequent(TRUE, FALSE, formula), {}, proof)
        return False
    assert truth(formula, solution(formula, 2000))
    return True


def test_it_agrees_with_enumeration_in_a_box():
    variables = [("int", name) for name in "xy"]
    box = [("and", ("<=", "-4", x), ("<=", x, "4")) for x in variables]
    points = [{"x": xf.Real(a), "y": xf.Real(b)} for a, b in product(range(-4, 5), repeat=2)]
    for seed in range(100):
        formula = ("and", random_formula(Random(seed), variables, 12), *box)
        assert is_satisfiable(formula) == any(truth(formula, point) for point in points)


@pytest.mark.parametrize("sorts", ["int int int int", "int int real real"])
def test_it_settles_unbounded_formulas(sorts):
    variables = list(zip(sorts.split(), "wxyz", strict=True))
    formulas = [random_formula(Random(seed), variables, 10_000) for seed in range(200)]
    assert all(map(is_linear, formulas))
    assert 20 < sum(map(is_satisfiable, formulas)) < 180


@pytest.mark.parametrize(
    ("given", "shows"),
    [
        ([x >= 0, y >= 0, x + y <= 4999], x + y < 5000),
        ([x > y, x + y <= 136], y <= 67),
        ([Eq(x, 2 * y)], Or(x < 2 * z + 1, x > 2 * z + 1)),
        ([3 * x - 3 * y >= 1], 3 * x - 3 * y >= 3),
        ([x >= 70_001, Eq(x + y, 123_456), y > 50_000], y < x),
        ([r > 0, r < s, s < Rational(1, 10**40)], 2 * r < Rational(2, 10**40)),
    ],
)
def test_it_proves(given, shows):
    assert checked(given=given, shows=shows).verdict == "proved"


def test_it_finds_a_counterexample_far_out():
    result = checked(given=[x >= 0, y >= 0], shows=Or(x + y < 10_000, x > 5000, y > 5000))
    assert result.counterexample.variables == [{"x": 5000, "y": 5000}]
