"""Automata against the reference pass, on random networks within and just outside the premises."""

import random
import re
from contextlib import suppress
from fractions import Fraction
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.claims.languages.statement import Question
from exactformer.claims.languages.words import Word
from exactformer.methods.automata.graph import Allowance, Graph
from exactformer.methods.automata.merging import classes_of
from exactformer.methods.automata.method import AUTOMATA
from exactformer.methods.automata.periods import trend_of
from exactformer.reals.real import value_at
from exactformer.reals.syntax import Formula
from exactformer.verdicts.lengths import Unsettled

LONGEST = 4
UNIQUE = ["leftmost-hardmax", "rightmost-hardmax"]
FORWARD, BACKWARD = ["causal", "strictly-causal"], ["anticausal", "strictly-anticausal"]
PERIODIC = ["(-1)^i", "i % 3", "cos(2*pi*i/4)", "floor(i/2) % 2 == 1", "1/3"]
WITH_OPTIONS = [
    "e4m3,divide-last",
    "bf16,accumulator=fp32",
    "e4m3,saturate,scale-first",
    "e5m2,inner=fp16,scale-first",
    "e4m3,inner=fp32,accumulator=bf16,divide-last,saturate",
]
OUTSIDE = {
    "positions": ["i", "i == 2", "n % 2", "min(i, 1)", "i*i % 3", "(n - i) % 2"],
    "score_bias": ["(i - j)/2", "j % 2", "(j - i)/n", "-(j - i)^2", "j == 0"],
    "multiplier": ["1 + (i == j)"],
    "scale": ["2 - n"],
    "rotary": [["pi/2"]],
    "softcap": [1],
    "prefix": [[{}]],
    "scoring": ["average-hardmax", "sparsemax", "relu"],
}


def random_network(seed, rounded, outside=None):
    """Its answer is a number, which shows a slip more surely than a label does."""
    draw = random.Random(seed)
    net = xf.Network(bos=draw.choice([None, "^"]))
    (x,) = net.coords(x=3)
    extra = {outside: draw.choice(OUTSIDE[outside])} if outside else {}
    large = [200, 40_000] if rounded and draw.random() < 0.3 else []

    def number():
        return draw.choice([-1, 0, 0, 1, 1, 2, Fraction(-1, 3), *large])

    def form(size=1):
        return [x.dot([number() for _ in x]) + number() for _ in range(size)]

    def head():
        is_soft = rounded and draw.random() < 0.3
        window = {"window": {"before": draw.randrange(3), "after": draw.randrange(3)}}
        pattern = draw.choice(["full", *FORWARD, *([] if is_soft else [*BACKWARD, window])])
        bias = None
        if not rounded and pattern in [*FORWARD, *BACKWARD] and draw.random() < 0.4:
            bias = "(j - i)*2/3" if pattern in FORWARD else "i - j"
        own = {"scoring": "softmax" if is_soft else draw.choice(UNIQUE), "score_bias": bias}
        own |= {k: v for k, v in extra.items() if k in ("scoring", "score_bias", "multiplier")}
        add = {draw.choice(list(x)): form()}
        return xf.Head(query=form(2), key=form(2), add=add, pattern=pattern, **own)

    net.embed({t: {x: [number() for _ in x]} for t in "ab" + "^" * (net._bos is not None)})
    if "positions" in extra or draw.random() < 0.4:
        net.positions({x[0]: extra.get("positions") or draw.choice(PERIODIC)})
    shared = {k: v for k, v in extra.items() if k in ("scale", "rotary", "softcap", "prefix")}
    for layer in range(draw.choice([1, 2])):
        norm = (
            {"kind": "rms", "epsilon": 1, "on": x[:2]} if rounded and draw.random() < 0.3 else None
        )
        heads = [head() for _ in range(draw.choice([1, 1, 2]))]
        options = {"scale": ["1", "2/3", "1/sqrt(d)"][(seed + layer) % 3], "norm": norm} | shared
        net.attend(f"a{layer}", *heads, residual=draw.random() < 0.8, **options)
        unit = xf.relu(form()[0] + (xf.sweep(0, 1, 1) if draw.random() < 0.2 else 0))
        net.feedforward(f"f{layer}", add={draw.choice(list(x)): draw.choice([unit, unit * x[0]])})
    at = draw.choice([-1, -1, 0, 1, -2])
    net.readout(x.dot([1, draw.choice([0, 2]), draw.choice([0, 4])]), at=at)
    model = net.build()
    return model, max(1, (at + 1 if at >= 0 else -at) - model.first_input_row)


def label(run):
    with suppress(xf.NoAnswer):
        return run()
    return None


def own_answers(model, least, arithmetic):
    lengths = range(least, LONGEST + 1)
    words = [word for length in lengths for word in product("ab", repeat=length)]
    return {w: label(lambda w=w: xf.run(model, w, arithmetic=arithmetic).label) for w in words}


def checked(model, answers, least, arithmetic):
    """Against a reference that has these answers, and allows anything on longer words."""
    reference = xf.automaton(
        start=(),
        step=lambda word, token: None if word is None or len(word) == LONGEST else (*word, token),
        answer=answers.get,
    )
    claim = xf.Proof("p").claim(lambda: model, name="c")
    claim = claim(lambda: xf.every_length(reference, min_length=least))
    budget = xf.Budget(inputs=8_000)
    return xf.check(claim, arithmetic=arithmetic, method="automata", budget=budget, cross_check=0)


def agrees_with_enumeration(seed, arithmetic, outside=None):
    """Gives the result of the true claim, after testing it and a false one."""
    model, least = random_network(seed, arithmetic != "exact", outside)
    answers = own_answers(model, least, arithmetic)
    if not (answered := [word for word, answer in answers.items() if answer is not None]):
        return None
    true = checked(model, answers, least, arithmetic)
    assert true.verdict == "proved" or (true.verdict == "undecided" and true.right_below > LONGEST)
    assert "plain pass" not in (true.reason or "")
    word = random.Random(seed).choice(answered)
    false = checked(model, answers | {word: answers[word] + 1}, least, arithmetic)
    assert (false.counterexample.inputs, false.counterexample.shortest) == ([list(word)], True)
    return true


@pytest.mark.parametrize("arithmetic", ["exact", "e5m2", "e4m3,divide-last,accumulator=float16"])
def test_random_networks_within_the_premises(arithmetic):
    results = [agrees_with_enumeration(seed, arithmetic) for seed in range(6)]
    assert sum(x is not None and x.verdict == "proved" for x in results) >= 1


@pytest.mark.parametrize("outside", OUTSIDE)
def test_random_networks_just_outside(outside):
    results = [agrees_with_enumeration(seed, "exact", outside) for seed in range(2)]
    assert any(re.search("layer '|reads the position", x.reason or "") for x in results)


@given(
    st.integers(0, 10**6),
    st.sampled_from(["exact", "e5m2", "fixed:3", *WITH_OPTIONS]),
    st.text("ab", min_size=2, max_size=14),
)
def test_the_folds_on_one_word_are_the_reference_pass(seed, arithmetic, word):
    model, least = random_network(seed, arithmetic != "exact")
    anything = xf.automaton(start=0, step=lambda state, token: 0, answer=lambda state: 0)
    question, numbers = Question(model, anything, least), arithmetic_named(arithmetic)
    by_folds = label(lambda: AUTOMATA.run(question, numbers, Word(word)))
    assert by_folds == label(lambda: xf.run(model, list(word), arithmetic=arithmetic).label)


def formulas(parts):
    constants = st.sampled_from(["2", "3", "(-2)", "(3/2)", "pi"])
    return st.one_of(
        st.builds("({}{}{})".format, parts, st.sampled_from(["+", "-", "*", "<", "=="]), parts),
        st.builds("({}{}{})".format, parts, st.sampled_from("*/%"), constants),
        st.builds("{}({})".format, st.sampled_from(["floor", "abs", "-"]), parts),
        st.builds("cos(pi*floor({})/{})".format, parts, st.sampled_from("123")),
        st.builds("(-1)^floor({})".format, parts),
        st.builds("min({}, {})".format, parts, parts),
    )


@given(st.recursive(st.sampled_from(["i", "i", "1", "2"]), formulas, max_leaves=5))
def test_a_trend_is_true_of_the_values(text):
    formula = Formula(text, ["i"])
    if (trend := trend_of(formula)) is not None:
        for i in range(8):
            gained = value_at(formula, i=i + trend.period) - value_at(formula, i=i)
            assert gained == trend.period * trend.slopes[0]


@pytest.mark.parametrize(
    ("text", "period"),
    [("cos(2*pi*i/7)", 7), ("i - 3*floor(i/3)", 3), ("(-1)^i + i % 3", 6), ("cos(i)", None),
     ("i == 500", None), ("i % 2 + floor(i/10^9)", None), ("2^i % 3", None), ("i % pi", None)],
)  # fmt: skip
def test_a_period_is_read_off_the_formula(text, period):
    trend = trend_of(Formula(text, ["i"]))
    assert (trend.period if trend and trend.is_periodic else None) == period


def spelled(graph, length):
    paths = {(state, ()) for state in graph.initial}
    for _ in range(length):
        paths = {(to, (*word, (x, y))) for at, word in paths for x, y, to in graph.edges[at]}
    return {word for state, word in paths if state in graph.final}


STATES = st.integers(0, 5)
EDGES = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1), STATES), max_size=3)
GRAPHS = st.builds(Graph, st.lists(EDGES, min_size=6, max_size=6), *[st.lists(STATES)] * 2)


@given(GRAPHS, st.lists(STATES, min_size=6, max_size=6), st.integers(0, 4))
def test_any_merging_keeps_every_path_and_the_one_found_adds_none(graph, classes, length):
    assert spelled(graph.merged(classes), length) >= spelled(graph, length)
    found = classes_of(graph, Allowance(10_000))
    assert spelled(graph.merged(found), length) == spelled(graph, length)


def test_an_allowance_runs_out():
    with pytest.raises(Unsettled, match="than 10 steps"):
        Allowance(10).spend(11)
