"""Theorems about formulas: what is proved, what is refuted, and what is refused."""

from fractions import Fraction

import pytest
import sympy
from hypothesis import assume, given
from hypothesis import strategies as st
from sympy import (
    Abs,
    Eq,
    Ge,
    IndexedBase,
    Max,
    Ne,
    Rational,
    Sum,
    cos,
    exp,
    log,
    sin,
    sqrt,
    symbols,
)

import exactformer as xf

x, y, z, delta = symbols("x y z delta")
n, k, i = symbols("n k i", integer=True)
s = IndexedBase("s")
HALVING = [n >= 0, Eq(s[0], 1), xf.each(k, 1, n, Eq(s[k], s[k - 1] / 2 + 1))]


def result_of(options=None, **arguments):
    claim = xf.Proof("p").claim(name="c")(lambda: xf.theorem(**arguments))
    return xf.check(claim, **options or {})


# The assumptions, a true conclusion, and a false one that is as close to it as can be.
PAIRS = {
    "strict": ([x >= 0], x + 1 >= 1, x + 1 > 1),
    "integers": ([n > 0], n >= 1, n >= 2),
    "a non-zero integer": ([Ne(n, 0)], n**2 >= 1, n**2 > 1),
    "product": ([x >= 1, y >= 1], x * y + 1 >= x + y, x * y + 1 > x + y),
    "square": ([], x**2 + y**2 >= 2 * x * y, x**2 + y**2 >= 3 * x * y),
    "identity": ([], Eq((x + y) ** 2, x**2 + 2 * x * y + y**2), Eq((x + y) ** 2, x**2 + y**2)),
    "triangle": ([], Abs(x + y) <= Abs(x) + Abs(y), Abs(x + y) < Abs(x) + Abs(y)),
    "maximum": ([], Max(x, y) >= (x + y) / 2, Max(x, y) > (x + y) / 2),
    "inverses": ([n >= 1], 1 / n > 1 / (n + 1), 1 / n > 2 / (n + 1)),
    "root": ([x >= 0], 2 * sqrt(x) <= x + 1, 2 * sqrt(x) < x + 1),
    "power": ([x >= 2, n >= 2], x**n >= x**2, x**n >= x**3),
    "induction": ([n >= 0], 2**n >= n + 1, 2**n > n + 1),
    "Bernoulli": ([x >= 0, n >= 0], (1 + x) ** n >= 1 + n * x, (1 + x) ** n >= 1 + n**2 * x),
    "sum": (
        [n >= 0],
        Eq(Sum(i, (i, 1, n)), n * (n + 1) / 2),
        Eq(Sum(i, (i, 1, n)), n * (n - 1) / 2),
    ),
    "recurrence": (HALVING, xf.each(k, 0, n, s[k] < 2), xf.each(k, 0, n, s[k] < Rational(7, 4))),
    "open end": ([x > 0, x <= 1], sin(x) < x, sin(x) < x / 2),
    "closed end": ([x >= 0, x <= 1], cos(x) >= 1 - x**2 / 2, cos(x) > 1 - x**2 / 2),
    "logarithm": ([x >= 1, x <= 3], log(x) <= x - 1, log(x) <= (x - 1) / 2),
    "exponential": ([x >= 0, x <= 1], exp(x) <= 1 + 2 * x, exp(x) <= 1 + 3 * x / 2),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_true_statement_is_proved_and_its_false_neighbour_refuted(name):
    assumptions, true, false = PAIRS[name]
    assert result_of(given=assumptions, shows=true).verdict == "proved"
    assert result_of(given=assumptions, shows=false).verdict == "refuted"


def test_a_real_variable_is_not_rounded_like_an_integer():
    found = result_of(given=x > 0, shows=x >= 1).counterexample
    assert 0 < found.variables[0]["x"] < 1


def test_a_counterexample_has_every_entry_and_both_sides():
    found = result_of(given=HALVING, shows=xf.each(k, 0, n, s[k] < Rational(7, 4))).counterexample
    assert (found.about, found.left, found.right) == ("s[2] < 7/4", Fraction(7, 4), Fraction(7, 4))
    assert [found.variables[0][f"s[{j}]"] for j in range(3)] == [1, Fraction(3, 2), Fraction(7, 4)]


@pytest.mark.parametrize("assumptions", [[x > 1, x < 0], [n > 0, n < 1], [x**2 < 0]])
def test_contradictory_assumptions_prove_nothing(assumptions):
    result = result_of(given=assumptions, shows=y > 0)
    assert (result.verdict, "contradictory" in result.reason) == ("undecided", True)


def test_a_false_lemma_is_not_believed():
    result = result_of(given=x >= 0, lemmas=[x >= 1], shows=x + 1 >= 1)
    assert (result.verdict, "the lemma 1 ≤ x" in result.reason) == ("undecided", True)


def test_a_cited_theorem_counts_only_where_its_assumptions_are_proved():
    cited = xf.theorem(given=x >= 2, shows=x**2 >= 4)
    assert result_of(given=x >= 3, lemmas=[cited], shows=x**2 > 3).verdict == "proved"
    assert result_of(given=x >= 1, lemmas=[cited], shows=x > 0).verdict == "undecided"


def test_small_enough_is_a_threshold_in_the_statement():
    result = result_of(small=delta, shows=(1 + delta) ** 3 < 1 + 4 * delta)
    # It holds just for δ² + 3δ < 1, that is up to 0.302….
    assert (result.verdict, result.values) == ("proved", {"threshold": Fraction(1, 4)})
    assert ("and", "δ ≤ 1/4") in result.certificate.statement()


def test_no_point_refutes_small_enough():
    assert result_of(small=delta, shows=delta < Rational(1, 10**12)).verdict == "undecided"


@pytest.mark.parametrize("assumptions", [x >= 1, [n >= 1, n <= 2, Eq(x * n, 1)]])
def test_small_enough_needs_assumptions_that_allow_small_values(assumptions):
    result = result_of(small=x, given=assumptions, shows=x <= 1)
    assert (result.verdict, "x near 0" in result.reason) == ("undecided", True)


def test_the_square_of_an_inverse_is_printed_as_one():
    assert ("Then", "0 ≤ (1/x)^2") in result_of(shows=1 / x**2 >= 0).certificate.statement()


def test_what_a_symbol_was_declared_to_be_is_part_of_the_statement():
    p = sympy.Symbol("p", positive=True)
    result = result_of(given=x >= 0, shows=sqrt(p**2) + x >= p / 2)
    assert ("If", "0 < p") in result.certificate.statement()


def test_the_budget_of_branches_is_named():
    result = result_of({"budget": xf.Budget(branches=1)}, given=n >= 0, shows=2**n >= n + 1)
    assert (result.verdict, "--max-branches" in result.reason) == ("undecided", True)


@pytest.mark.parametrize(
    ("arithmetic", "true", "false"),
    [("numpy:float64", "estimated-true", "estimated-false"), ("bfloat16", "proved", "refuted")],
)
def test_formulas_alone_are_not_rounded(arithmetic, true, false):
    options = {"arithmetic": arithmetic}
    assert result_of(options, given=x > 1, shows=x**2 > x).verdict == true
    assert result_of(options, given=x > 0, shows=x**2 > x).verdict == false


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shows": x == y}, "write Eq"),
        ({"shows": n**2 >= 0}, "turned a formula into True"),
        ({"shows": []}, "shows nothing"),
        ({"shows": x > 0.1}, "is a float"),
        ({"shows": 2**x > 0}, "must be an integer"),
        ({"shows": sympy.Symbol("m", even=True) > 0}, "says more"),
        ({"shows": IndexedBase("t", positive=True)[n] > 1}, "says more"),
        ({"shows": sympy.Symbol("x", integer=True) > x}, "two different things"),
        ({"shows": Eq(delta, symbols("δ"))}, "two different things"),
        ({"given": symbols("x", positive=True) < 5, "shows": x > 0}, "two different things"),
        (
            {
                "given": xf.each(k, 1, n, symbols("k", integer=True, positive=True) > x),
                "shows": k > 0,
            },
            "two different things",
        ),
        ({"shows": sympy.Symbol("x or y") > 0}, "cannot be the name"),
        ({"shows": sympy.gamma(x) > 0}, "cannot speak of"),
        ({"shows": x > 0, "small": n}, "real symbol"),
        ({"shows": x > 0, "input": [[x]]}, "both input and reads"),
    ],
)
def test_slips_are_refused(arguments, message):
    with pytest.raises(xf.InputError, match=message):
        result_of(**arguments)


MONOMIALS = [1, x, n, x * n, x**2, n**2, x**2 * n]
GRID = [(Fraction(p, 4), q) for p in range(-16, 17) for q in range(-4, 5)]
polynomials = st.lists(st.integers(-3, 3), min_size=7, max_size=7).map(
    lambda cs: sum(c * m for c, m in zip(cs, MONOMIALS, strict=True))
)


def positive(p, strictly):
    return (sympy.Gt if strictly else Ge)(p, 0, evaluate=False)


@given(polynomials, st.integers(-2, 2), st.integers(-2, 2), st.integers(-1, 1), st.booleans())
def test_at_the_edge_of_truth_nothing_false_is_proved(p, low_x, low_n, nudge, strictly):
    """The bound is the least value on a grid, or just off it, so strictness and rounding matter."""
    at = sympy.lambdify([x, n], p)
    least = min(at(a, b) for a, b in GRID if low_x <= a <= 4 and low_n <= b)
    bound = Fraction(least) + Fraction(nudge, 64)
    box = [x >= low_x, x <= 4, n >= low_n, n <= 4]
    result = result_of(
        {"budget": xf.Budget(branches=3)},
        given=box,
        shows=positive(p - sympy.Rational(bound), strictly),
    )
    if bound > least or (bound == least and strictly):
        assert result.verdict != "proved"
    if result.verdict == "refuted":
        a, b = (result.counterexample.variables[0][name].fraction() for name in "xn")
        assert (low_x <= a <= 4, low_n <= b <= 4, b.denominator) == (True, True, 1)
        assert at(a, b) <= bound if strictly else at(a, b) < bound


@given(polynomials, polynomials, st.booleans(), st.booleans())
def test_the_search_alone_finds_no_accepted_proof_of_a_falsehood(p, q, p_strict, q_strict):
    """With no hunt for counterexamples in front of it."""
    from exactformer.certificates.certificate import Certificate
    from exactformer.certificates.checker import Sequent
    from exactformer.search.argument import Argument
    from exactformer.search.proofs import proof_of

    def holds(f, strictly, point):
        return f(*point) > 0 if strictly else f(*point) >= 0

    at_p, at_q = sympy.lambdify([x, n], p), sympy.lambdify([x, n], q)
    examples = [point for point in GRID if holds(at_p, p_strict, point)]
    assume(examples)
    theorem = xf.theorem(given=positive(p, p_strict), shows=positive(q, q_strict))
    try:
        proof = proof_of(Argument(theorem.given, (), theorem.shows), 20)
    except xf.Undecided:
        return
    example = dict(zip("xn", map(xf.Real, examples[0]), strict=True))
    Certificate(sequent=Sequent(theorem.given, theorem.shows), example=example, proof=proof)
    assert all(holds(at_q, q_strict, point) for point in examples)


@given(st.lists(st.integers(0, 3), min_size=5, max_size=5), st.integers(-2, 2), st.integers(-2, 2))
def test_random_true_inequalities_are_proved(weights, a, b):
    parts = [1, x - a, b - y, (x - a) * (b - y), (x - a) ** 2]
    p = sympy.expand(sum(w * part for w, part in zip(weights, parts, strict=True)))
    assert result_of(given=[x >= a, y <= b], shows=positive(p, weights[0] > 0)).verdict == "proved"
