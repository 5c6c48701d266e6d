"""Counts and running sums against the reference pass, on random networks within and just outside
their premises."""

import random
import re
from contextlib import suppress
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Gt, Min, floor, symbols

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.methods.counting.every_length import COUNTS, SHORT_LENGTH, SUMS
from exactformer.proofs.languages import counting_networks

METHODS = {"counts": COUNTS, "sums": SUMS}
SMALL = xf.Budget(inputs=3_000, branches=60)
ANYTHING = xf.automaton(start=0, step=lambda state, token: 0, answer=lambda state: 0)
OF_A_HEAD = {
    "pattern": ["strictly-causal", "anticausal", {"window": {"before": 7, "after": 7}}],
    "scoring": ["leftmost-hardmax", "rightmost-hardmax", "sparsemax", "sigmoid", "relu"],
    "score_bias": ["j == 7", "(j - i)/9"],
    "multiplier": ["1 + (j == 7)"],
}
OF_A_LAYER = {"scale": ["ln(n)"], "rotary": [["1/9"]], "softcap": [1], "prefix": [[{}]]}
OUTSIDE = [*OF_A_HEAD, *OF_A_LAYER, "positions", "family"]


def random_network(seed, method, *, smooth=False, outside=None):
    """With the least length at which it has an answer. A `smooth` one runs on numbers only."""
    draw = random.Random(seed)
    net = xf.Network(bos=(bos := draw.choice([None, "^"])))
    (x,) = net.coords(x=3)
    own, shared = (
        {key: draw.choice(options) for key, options in table.items() if key == outside}
        for table in (OF_A_HEAD, OF_A_LAYER)
    )

    def number():
        return draw.choice([-1, -1, 0, 0, 1, 1, 2, Fraction(1, 3)])

    def form():
        return x.dot([number() for _ in x]) + number()

    def head(layer, is_last):
        scoring = draw.choice(["softmax", "average-hardmax"])
        is_free = method == "counts" and (smooth or layer == 0 or scoring != "softmax")
        query, key = [form(), 0], [form() if is_free and draw.random() < 0.6 else 1, form()]
        is_full = method == "counts" or (is_last and draw.random() < 0.3)
        options = {"scoring": scoring, "pattern": "full" if is_full else "causal"} | own
        return xf.Head(query=query, key=key, add={draw.choice(list(x)): form()}, **options)

    def unit():
        step = form().piecewise([0, Fraction(1, 2)], [(0, 1), (number(), 0), (0, number())])
        curved = [form().activate("gelu"), xf.relu(form()) * form()]
        swept = xf.relu(form() + (xf.sweep(0, 1, 1) if outside == "family" else 0))
        options = [swept] if outside == "family" else [swept, step]
        return draw.choice(options + curved * (smooth and method == "counts"))

    net.embed({token: {x: [number() for _ in x]} for token in "ab" + (bos or "")})
    if outside == "positions":
        net.positions({x: [draw.choice(["i == 7", "n == 8", "i % 2"])] * 3})
    for layer in range(depth := draw.choice([1, 1, 2])):
        heads = [head(layer, layer == depth - 1) for _ in range(draw.choice([1, 1, 2]))]
        is_normed = smooth and method == "counts" and draw.random() < 0.3
        norm = {"kind": "rms", "epsilon": 1, "on": x[:2]} if is_normed else None
        net.attend(f"a{layer}", *heads, residual=draw.random() < 0.85, norm=norm, **shared)
        net.feedforward(f"f{layer}", add={draw.choice(list(x)): unit()})
    at = draw.choice([-1, -1, 0, 1, -2]) if method == "counts" else -1
    logits = {"p": form(), "q": form(), "r": x.dot([1, -1, 1])}
    net.readout(logits, at=at, ties=draw.choice(["fail", "first", "last"]))
    model = net.build()
    return model, max(1, (at + 1 if at >= 0 else -at) - model.first_input_row)


def label(run):
    with suppress(xf.NoAnswer):
        return run()
    return None


def checked(model, statement, **options):
    claim = xf.Proof("p").claim(lambda: model, name="c")(lambda: statement)
    return xf.check(claim, cross_check=0, **{"budget": SMALL} | options)


def only_on(word, answer):
    """It allows anything on all other words."""

    def step(rest, token):
        return rest[1:] if rest and rest[0] == token else None

    return xf.automaton(start=word, step=step, answer=lambda rest: answer if rest == "" else None)


def agrees_on_a_long_word(seed, method, outside=None):
    """The word is longer than those that are run first, so only the induction guards it. Gives the
    result for the model's own label."""
    model, least = random_network(seed, method, outside=outside)
    word = "".join(random.Random(seed).choices("ab", k=SHORT_LENGTH + 2))
    own, results = label(lambda: xf.run(model, list(word)).label), {}
    for answer in "pqr":
        statement = xf.every_length(only_on(word, answer), min_length=least)
        result = results[answer] = checked(model, statement, method=method)
        assert "plain pass" not in (result.reason or "")
        assert "rejects" not in (result.reason or "")
        assert result.holds in (None, answer == own)
        assert answer == own or (result.right_below or 0) <= len(word)
    return results.get(own)


@pytest.mark.parametrize("method", METHODS)
def test_random_networks_within_the_premises(method):
    results = [agrees_on_a_long_word(seed, method) for seed in (4, 5, 7, 10)]
    assert sum(x is not None and x.verdict == "proved" for x in results) >= 2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("outside", OUTSIDE)
def test_random_networks_just_outside(method, outside):
    results = [agrees_on_a_long_word(seed, method, outside) for seed in range(3)]
    reasons = [x.reason or "" for x in results if x is not None]
    named = [re.search(f"for {method}, (a head of )?(layer '|the output)", x) for x in reasons]
    assert any(named) if outside == "positions" else all(named)


@given(st.integers(0, 10**6), st.sampled_from(list(METHODS)), st.text("ab", min_size=2, max_size=9))
def test_the_run_of_one_word_is_the_reference_pass(seed, method, word):
    model, least = random_network(seed, method, smooth=True)
    question = Question(model, ANYTHING, least)
    with suppress(xf.Undecided):  # Two forms of one irrational number may tie.
        found = label(lambda: METHODS[method].run(question, EXACT, Word(word)))
        assert found == label(lambda: xf.run(model, list(word)).label)


@pytest.mark.parametrize("seed", range(8))
def test_one_length_by_counts_is_enumeration(seed):
    """The claim sees the order, and every row's label."""
    model, least = random_network(seed, "counts", smooth=True)
    words = list(product("ab", repeat=least + 2))
    own = {word: [*map(label, _readers(xf.run(model, word)))] for word in words}
    altered = random.Random(seed).choice(words)

    def holds(run, word):
        return xf.eq([*map(label, _readers(run))] == own[word], word != altered)

    statement = xf.forall(word=words, input=lambda word: word, holds=holds)
    result = checked(model, statement, method="counts")
    assert (result.method, result.counterexample.inputs) == ("counts", [list(altered)])


def _readers(run):
    return [lambda row=row: run.labels[row] for row in range(len(run.labels))]


A, B = map(xf.count, "ab")


def mean(score, attraction=0, scoring="softmax", pattern="full"):
    """It accepts if a score of the two tokens' weights, and that of the BOS, is positive."""
    net = xf.Network(bos="^")
    token, share, out = net.coords(token=3, share=3, out=1)
    net.embed({name: {unit: 1} for name, unit in zip("ab^", token, strict=True)})
    key = attraction * token[0]
    net.attend("mean", query=1, key=key, add={share: token}, scoring=scoring, pattern=pattern)
    net.feedforward("score", add={out: score(*share)})
    net.accept(out, ties="reject")
    return net.build()


def first_wrong_length(model, statement, longest):
    for length in range(1, longest + 1):
        for word in ("a" * k + "b" * (length - k) for k in range(length + 1)):
            if xf.run(model, list(word)).label != statement.reference.answer_on(word):
                return length
    return None


@given(*[st.integers(-5, 5)] * 3, st.integers(-3, 3), st.sampled_from(list(METHODS)))
@settings(max_examples=8)
def test_a_threshold_is_proved_or_first_wrong_where_enumeration_says(x, y, z, slip, method):
    model = mean(lambda a, b, bos: xf.relu((x + Fraction(slip, 11)) * a + y * b + z * bos))
    statement = xf.every_length(accepts=Gt(x * A + y * B + z, 0, evaluate=False))
    result = checked(model, statement, method=method, budget=None)
    assert result.verdict == "proved" or (slip and result.counterexample.shortest)
    found = result.right_below if (result.right_below or 99) <= 14 else None
    assert found == first_wrong_length(model, statement, 14)


@pytest.mark.parametrize(
    ("model", "accepts"),
    [
        (mean(lambda a, b, bos: xf.relu(a - b), xf.Real("ln(3)")), 3 * A > B),
        (mean(lambda a, b, bos: xf.relu(a - 2 * bos), scoring="average-hardmax"), A >= 3),
        (mean(lambda a, b, bos: xf.relu(b), 1, "average-hardmax"), "b*"),
        (mean(lambda a, b, bos: xf.relu(a - b) + xf.relu(b - a)), Abs(A - B) > 0),
        (mean(lambda a, b, bos: xf.relu(a - b) + xf.relu(a - bos)), Min(B, 1) < A),
        (mean(lambda a, b, bos: xf.relu(a - 2 * b - bos)), floor(A / 2) > B),
        (mean(lambda a, b, bos: xf.relu(a - 2 * bos), pattern="causal"), "b*ab*ab*a(a|b)*"),
    ],
)
def test_what_is_proved(model, accepts):
    assert checked(model, xf.every_length(accepts=accepts), budget=None).verdict == "proved"


def test_counts_do_not_pass_a_reference_that_sees_the_order():
    model = mean(lambda a, b, bos: xf.relu(bos) - xf.relu(a - b) - xf.relu(b - a))
    result = checked(model, xf.every_length(counting_networks.equal_blocks("ab")))
    assert (result.method, result.counterexample.inputs) == ("counts", [["b", "a"]])


def test_an_irrational_weight_is_told_from_a_rational_near_it():
    model = mean(lambda a, b, bos: xf.relu(a - b), attraction=1)
    result = checked(model, xf.every_length(accepts=27 * A > 10 * B), budget=None)
    assert sorted(result.counterexample.inputs[0]) == ["a"] * 7 + ["b"] * 19  # 2.7 < 19/7 < e


def test_a_missing_rule_is_no_proof_even_far_out():
    c = symbols("c", integer=True)
    rules = {"a": [(c < 500, {c: c + 1})], "b": [(True, {})]}
    reference = xf.counters(start={c: 0}, rules=rules, accepts=c > 0)
    with pytest.raises(xf.InputError, match="no rule applies to the token 'a' at c = 500"):
        checked(mean(lambda a, b, bos: xf.relu(a)), xf.every_length(reference), budget=None)
