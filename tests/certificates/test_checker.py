"""The checker on its own: its axioms, its expansions, its text, and proofs that try to cheat."""

import ast
import inspect
from fractions import Fraction
from pathlib import Path

import pytest
import sympy
from hypothesis import given, reject
from hypothesis import strategies as st

import exactformer as xf
from exactformer.certificates import checker
from exactformer.certificates.axioms import AXIOMS, axiom
from exactformer.certificates.checker import RULES, Sequent, check_proof
from exactformer.certificates.language import TRUE, Rejected, minus, negate
from exactformer.certificates.polynomials import constant
from exactformer.certificates.text import term_text
from exactformer.certificates.values import truth, value
from exactformer.symbolic.polynomial import polynomial

X, Y, N, K = ("real", "x"), ("real", "y"), ("int", "n"), ("int", "k")
rationals = st.fractions(-3, 3, max_denominator=3)
points = st.fixed_dictionaries(
    {"x": rationals, "y": rationals, "n": st.integers(-2, 3), "k": st.integers(-2, 3)}
).map(lambda point: {name: xf.Real(x) for name, x in point.items()})
integers = st.sampled_from([N, K, "0", "1", "2", "-1", ("+", N, "1")])
terms = st.recursive(
    st.sampled_from([X, Y, N, K]) | rationals.map(str),
    lambda inner: (
        st.tuples(st.sampled_from("+*"), inner, inner)
        | st.tuples(st.sampled_from(["inverse", "abs"]), inner)
        | st.tuples(st.just("^"), inner, integers)
    ),
    max_leaves=5,
)


def defined(function, *arguments):
    try:
        return function(*arguments)
    except (xf.InputError, xf.Undecided):
        reject()


def test_the_checker_imports_nothing_of_the_search():
    imported = {
        node.module
        for path in Path(checker.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("exactformer", "sympy"))
    }
    assert {name.split(".")[1] for name in imported} == {"reals", "certificates", "errors"}


@pytest.mark.parametrize("name", AXIOMS)
@given(data=st.data(), point=points)
def test_an_axiom_is_true(name, data, point):
    kinds = {"x": st.sampled_from([X, N, minus(X, Y)]), "term": terms, "body": terms}
    if name == "circle":  # Only at such angles is equality decided.
        kinds["x"] = st.just(("*", X, ("pi",)))
    if name == "angle_difference":
        kinds["x"], kinds["y"] = (st.just(("*", z, ("pi",))) for z in (X, Y))
    if name == "equal_terms":
        kinds["hole"] = st.just(hole := data.draw(st.sampled_from([X, K])))
        kinds["x"] = kinds["y"] = integers if hole == K else integers | st.just(Y)
    kinds["k"] = integers if name.startswith("power") else st.just(K)
    roles = inspect.signature(AXIOMS[name]).parameters
    formula = axiom(name, [data.draw(kinds.get(role, integers)) for role in roles])
    assert defined(truth, formula, point)


@given(terms, points)
def test_both_expansions_keep_the_value_and_agree(term, point):
    expanded = polynomial(term).term()
    assert defined(value, term, point) == value(expanded, point)
    assert constant(minus(term, expanded)) == 0


@given(terms, terms, points)
def test_terms_with_different_values_do_not_cancel(one, other, point):
    if defined(value, one, point) != defined(value, other, point):
        assert constant(minus(one, other)) != 0


@given(terms, points)
def test_the_text_of_a_term_reads_back_with_its_value(term, point):
    expected = defined(value, term, point).fraction()
    numbers = {name: sympy.Rational(x.fraction()) for name, x in point.items()}
    read = sympy.sympify(term_text(term).replace("·", "*"), numbers)
    assert read == sympy.Rational(expected) or not read.is_finite


@given(st.sampled_from(["<", "<=", "="]), st.sampled_from(["all", "some"]), terms, points)
def test_negation_flips_truth(relation, quantifier, term, point):
    formula = (quantifier, K, "0", N, ("if", ("<", X, K), ("or", (relation, term, Y), ("or",))))
    assert defined(truth, formula, point) != defined(truth, negate(formula), point)


def combination(*products, multiples=()):
    return {"name": "c", "rule": "combination", "products": products, "multiples": multiples}


def step(rule, source=None, name="s", **details):
    return {"name": name, "rule": rule, "from": source, **details}


def curve(term, cuts, orders):
    return step("bisection", curve=term, at=X, cuts=cuts, orders=orders)


BOTH = ["1", "1", ["given"]], ["1", "1", ["contrary"]]
X_POSITIVE, X_NOT_NEGATIVE = ("<", "0", X), ("<=", "0", X)
ALL_BELOW_N = ("all", K, "0", "5", ("<", K, N))
CHEATS = {
    "weak for strict": (X_NOT_NEGATIVE, X_POSITIVE, [combination(*BOTH)], "no contradiction"),
    "a square that may be 0": (
        X_NOT_NEGATIVE,
        X_POSITIVE,
        [combination(["1", "0", []])],
        "no contradiction",
    ),
    "a negative weight": (TRUE, X_POSITIVE, [combination(["-1", "1", []])], "not positive"),
    "a zero weight": (TRUE, X_POSITIVE, [combination(["0", "1", []])], "not positive"),
    "any multiple of an inequality": (
        ("<=", "0", "1"),
        X_POSITIVE,
        [combination(multiples=[["-1", "given"]])],
        "kind '='",
    ),
    "rounding a real": (X_POSITIVE, ("<=", "1", X), [step("integers", "given")], "integer"),
    "an instance at a real": (
        ("all", K, "0", "1", ("<=", K, ("*", K, K))),
        X_POSITIVE,
        [step("instance", "given", at="1/2")],
        "integer",
    ),
    "a witness that is not new": (
        TRUE,
        ALL_BELOW_N,
        [step("induction", "contrary", first="n")],
        "not new",
    ),
    "a captured variable": (
        ("all", N, "0", "1", ("some", K, "0", "2", ("<", N, K))),
        X_POSITIVE,
        [step("instance", "given", at=K)],
        "capture",
    ),
    "a lemma that uses itself": (
        TRUE,
        X_POSITIVE,
        [
            step(
                "lemma",
                formula=X_POSITIVE,
                proof=[combination(["1", "1", ["s"]], ["1", "1", ["contrary"]])],
            )
        ],
        "do not cancel",
    ),
    "a fact from a closed case": (
        ("or", ("<", "1", "0"), TRUE),
        X_POSITIVE,
        [
            step("cases", "given", proofs=[[combination(["1", "1", ["s"]])], None]),
            step("cases", "c", proofs=[]),
        ],
        "there is no 'c'",
    ),
    "a missing case": (("or", TRUE, TRUE), X_POSITIVE, [step("cases", "given", proofs=[])], "2"),
    "no proof": (TRUE, X_POSITIVE, [], "without a contradiction"),
    "assumptions that cannot hold": (
        ("<", X, X),
        X_POSITIVE,
        [combination(["1", "1", ["given"]])],
        "example",
    ),
    "an example that is no integer": (("<", ("int", "x"), "1"), TRUE, [], "not an integer"),
    "one name for two things": (X_POSITIVE, ("<", "0", ("int", "x")), [], "two different"),
    "a power of a real": (
        TRUE,
        X_POSITIVE,
        [step("axiom", axiom="power_positive", terms=["2", X])],
        "integer",
    ),
    "a pole inside a cosine": (
        TRUE,
        X_POSITIVE,
        [curve(("+", "2", ("cos", ("inverse", X))), ["-1", "1"], [0])],
        "not shown",
    ),
    "a zero at an inner cut": (
        TRUE,
        X_POSITIVE,
        [curve(("*", X, X), ["-1", "0", "1"], [-2, 2])],
        "not shown",
    ),
    "a negative slope at the end": (
        TRUE,
        X_POSITIVE,
        [curve(minus(("*", X, X), X), ["0", "1"], [2])],
        "not shown",
    ),
    "cuts out of order": (TRUE, X_POSITIVE, [curve(X, ["2", "1"], [0])], "not shown"),
}


@pytest.mark.parametrize("name", CHEATS)
def test_a_cheat_is_rejected(name):
    assumed, shows, proof, message = CHEATS[name]
    with pytest.raises(Rejected, match=message):
        check_proof(Sequent(assumed, shows), {"x": xf.Real(Fraction(1, 2))}, proof)


def test_the_honest_twin_of_those_cheats_is_accepted():
    check_proof(Sequent(X_POSITIVE, X_NOT_NEGATIVE), {"x": xf.Real(1)}, [combination(*BOTH)])


@pytest.mark.parametrize("function", ["inverse", "sqrt", "exp", "ln", "cos", "sin"])
def test_derivatives_agree_with_sympy(function):
    from exactformer.certificates.curves import derivative

    term = (function, ("+", "2", ("*", X, X, "3")))
    x = sympy.Symbol("x", positive=True)
    mine, original = (
        sympy.sympify(term_text(t).replace("·", "*"), {"x": x}) for t in (derivative(term), term)
    )
    assert sympy.simplify(mine - original.diff(x)) == 0


@given(integers, integers, integers, st.sampled_from(["<", "="]), points)
def test_what_a_quantifier_yields_is_true(first, last, at, relation, point):
    J = ("int", "j")
    every = ("all", J, first, last, (relation, ("*", J, J), ("+", N, "2")))
    if truth(every, point):
        assert truth(RULES["instance"]({"f": every}, {"from": "f", "at": at}), point)
    else:
        fact = RULES["induction"]({"f": negate(every)}, {"from": "f", "first": "m"})
        assert sum(truth(fact, point | {"m": xf.Real(m)}) for m in range(-3, 6)) == 1


def test_an_instance_beyond_the_range_says_nothing():
    every = ("all", K, "0", "2", ("<", K, "3"))
    assert truth(RULES["instance"]({"f": every}, {"from": "f", "at": "3"}), {})


@pytest.mark.parametrize("at", ["-1", "0", "1/3", "1/2", "1", "2"])
def test_what_a_bisection_yields_is_true_at_its_zeros_too(at):
    arch = minus(X, ("*", X, X))
    fact = RULES["bisection"](
        {}, curve(arch, ["0", "2/5", "1/2", "3/5", "1"], [1, 0, 0, -1]) | {"at": at}
    )
    assert truth(fact, {})
