"""The references of `every_length`, against definitions that share no code with them."""

import re
from dataclasses import dataclass
from itertools import product

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Eq

import exactformer as xf
from exactformer.claims.languages.counters import count, counters
from exactformer.claims.languages.references import automaton
from exactformer.claims.languages.regular import Regular
from exactformer.claims.languages.statement import Question, every_length
from exactformer.claims.languages.words import Word

q, c = sympy.symbols("q c", integer=True)
WORDS = {"".join(word) for length in range(5) for word in product("ab", repeat=length)}


def concatenated(left, right):
    return {x + y for x in left for y in right} & WORDS


def starred(words):
    closure = {""}
    for _ in range(4):
        closure |= concatenated(closure, words)
    return closure


def combined(parts):
    """A bracketed expression, with those of WORDS that it matches."""
    pairs = st.tuples(parts, parts)
    return st.one_of(
        parts.map(lambda x: (f"({x[0]})*", starred(x[1]))),
        parts.map(lambda x: (f"({x[0]})+", concatenated(x[1], starred(x[1])))),
        parts.map(lambda x: (f"({x[0]})?", x[1] | {""})),
        parts.map(lambda x: (f"~({x[0]})", WORDS - x[1])),
        pairs.map(lambda p: (f"({p[0][0]})({p[1][0]})", concatenated(p[0][1], p[1][1]))),
        pairs.map(lambda p: (f"({p[0][0]})|({p[1][0]})", p[0][1] | p[1][1])),
        pairs.map(lambda p: (f"({p[0][0]})&({p[1][0]})", p[0][1] & p[1][1])),
    )


def matched(text):
    reference = Regular(text)
    return {word for word in WORDS if reference.answer_on(word) == "accept"}


@given(
    st.recursive(st.sampled_from(["a", "b", ""]).map(lambda x: (x, {x})), combined, max_leaves=8)
)
def test_a_regular_expression_matches_its_language(pair):
    assert matched(pair[0]) == pair[1]


@pytest.mark.parametrize(
    ("text", "bracketed"),
    [("~a*", "~(a*)"), ("~ab", "(~a)b"), ("ab&a*b|b", "((ab)&((a*)b))|b"), ("a+?b", "((a+)?)b")],
)
def test_precedence(text, bracketed):
    assert matched(text) == matched(bracketed)


def test_a_backslash_escapes_and_an_expression_may_be_long():
    assert Regular(r"(\(\)|\\\*)*").answer_on("()\\*") == "accept"
    assert Regular("ab" * 5000).answer_on("ab" * 5000) == "accept"


@pytest.mark.parametrize("text", ["(a", "a)", "*a", "a|+", "a\\", "~", "(" * 99 + ")" * 99])
def test_a_malformed_expression_is_refused(text):
    with pytest.raises(xf.InputError, match="cannot read the regular expression"):
        Regular(text)


def dyck(**changes):
    rules = {"(": [(True, {c: c + 1})], ")": [(c >= 1, {c: c - 1}), (c <= 0, {q: 1, c: c - 1})]}
    return counters(
        **{"start": {q: 0, c: 0}, "accepts": Eq(q, 0) & Eq(c, 0), "rules": rules} | changes
    )


@given(st.text("()", max_size=12))
def test_counters_read_a_word(word):
    rest = word
    while "()" in rest:
        rest = rest.replace("()", "")
    assert dyck().answer_on(word) == ("reject" if rest else "accept")
    assert dyck().control == [q]


def test_updates_read_the_old_values_and_a_missing_case_is_an_error():
    swap = dyck(start={q: 1, c: 2}, rules={"a": [(q < c, {q: c, c: q})]})
    assert swap.step(swap.start, "a") == (2, 1)
    with pytest.raises(xf.InputError, match="no rule applies to the token 'a' at q = 2, c = 1"):
        swap.answer_on("aa")


@given(st.lists(st.integers(0, 2), max_size=9))
def test_a_formula_in_the_counts(word):
    formula = (count(1) > count("0") / 2) | Eq(count(1) % 3, 2)
    right = 2 * word.count(1) > word.count(0) or word.count(1) % 3 == 2
    assert (every_length(accepts=formula).reference.answer_on(word) == "accept") == right


def test_states_are_told_apart_by_value_and_type():
    @dataclass(frozen=True)
    class Held:
        value: object

    key = automaton(start=0, step=max, answer=str).key
    assert key(Held((1, "a"))) == key(Held((1, "a"))) != key(Held((True, "a")))
    with pytest.raises(xf.InputError, match="a state is made of"):
        key(Held([]))


def model(tokens="ab", at=-1):
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({token: {x: 1} for token in tokens})
    net.accept(x, at=at)
    return net.build()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: every_length(), "a reference or accepts="),
        (lambda: every_length("a*"), "as accepts="),
        (lambda: every_length(accepts=count("a") == count("b")), "write Eq(a, b)"),
        (lambda: every_length(accepts=c > 0), "c is none"),
        (lambda: every_length(accepts=count("a") > 0.5), "is a float"),
        (lambda: every_length(accepts="a", min_length=-1), "0 or more"),
        (lambda: automaton(start=object(), step=max, answer=str), "a state is made of"),
        (lambda: automaton(start=0, step=lambda s: s, answer=str), "takes (state, token)"),
        (lambda: dyck(start={sympy.Symbol("c", positive=True): 1}), "a register is"),
        (lambda: dyck(rules={"a": [(c == 0, {})]}), "write Eq(a, b)"),
        (lambda: dyck(rules={"a": [(c != 0, {}), (True, {})]}), "write Ne(a, b)"),
        (lambda: dyck(rules={"a": [(True, {c: "c + 1"})]}), "an integer formula"),
        (lambda: Question(model(), Regular("a.")), "names '.', but none"),
        (lambda: Question(model([1, "1"]), Regular("1")), "but 2 of the tokens"),
        (lambda: Question(model("()a"), dyck()), "no rules for the token 'a'"),
        (lambda: Question(model(), Regular("a"), 0), "needs a model with a BOS"),
        (lambda: Question(model(at=-2), Regular("a")), "raise min_length"),
    ],
)
def test_slips_are_refused(make, message):
    with pytest.raises(xf.InputError, match=re.escape(message)):
        make()


def test_a_word_prints_by_runs():
    assert repr(Word.of_runs([("(", 5001), (")", 2), (0, 1)])) == "(^5001 ) ) 0"
