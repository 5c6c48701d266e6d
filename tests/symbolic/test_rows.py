"""Theorems about an unknown number of rows: what is proved, refuted, left open and refused."""

import json
from fractions import Fraction

import pytest
from sympy import Eq, Implies, IndexedBase, symbols

import exactformer as xf
from exactformer.checking.replay import record_of, replay

n, m, i, j = symbols("n m i j", integer=True)
x, out, y = map(IndexedBase, ["x", "out", "y"])
a, top = symbols("a top")


def maximum(n, gain=lambda n: 1, pattern="full"):
    net = xf.Network()
    v, out = net.coords(v=1, out=1)
    options = {
        "scoring": "leftmost-hardmax",
        "pattern": pattern(n) if callable(pattern) else pattern,
    }
    net.attend("find", query=1, key=v, add={out: v}, gain=gain(n), **options)
    return net


def rows(n, x):
    return xf.Range(n).chain(lambda i: [[x[i], 0]])


def claim_of(build=maximum, every="n", **changes):
    arguments = {
        "given": n >= 1,
        "input": rows,
        "reads": lambda run: {top: run.output["out"][-1]},
        "shows": xf.each(i, 0, n - 1, x[i] <= top),
    }
    claim = xf.Proof("p").claim(build, name="c", every=every)
    return claim(lambda: xf.theorem(**arguments | changes))


def with_gain(gain):
    return claim_of(lambda n: maximum(n, gain))


def or_zero(n):
    try:
        return int(n)
    except Exception:
        return 0


def test_it_is_proved_with_no_lemma_and_says_for_what():
    result = xf.check(claim_of())
    assert (result.verdict, result.assumes, result.parameters) == ("proved", (), {})
    lines = dict(result.certificate.statement())
    assert lines["Input"] == "[(x[k], 0) for k from 0 to n - 1]"
    assert (lines["For all"], lines["Size"]) == (
        "integers n; real sequences x",
        "layers: 1; rows: n",
    )


def test_a_false_one_is_refuted_by_a_real_run():
    found = xf.check(claim_of(lambda n: maximum(n, pattern="strictly-causal"))).counterexample
    (input,) = found.inputs
    run = xf.run(maximum(len(input), pattern="strictly-causal"), input)
    assert run.output["out"][-1] == found.right < found.left


@pytest.mark.parametrize(
    "gain",
    [
        lambda n: 1 + (n >= 1000),
        lambda n: 1 - (n == 1000),
        lambda n: 1 + n // 1000,
        lambda n: n % 1000 - n + 1,
        lambda n: (n - 1000) * (Fraction(1) / (n - 1000)),
    ],
)
def test_a_weight_that_is_wrong_only_at_1000_is_not_proved(gain):
    assert xf.check(with_gain(gain)).verdict == "undecided"


@pytest.mark.parametrize(
    "gain",
    [
        lambda n: 1 if n < 1000 else 2,
        lambda n: 2 if n == 1000 else 1,
        lambda n: 2 if n in (1000, 2000) else 1,
        lambda n: {1000: 2}.get(n, 1),
        lambda n: max(1, n - 999),
        lambda n: 1 + (or_zero(n) > 999),
        lambda n: 1 + (n == "1000"),
        lambda n: 1 + (len(str(n)) > 3),
        lambda n: 1 + (len(range(n)) > 999),
        lambda n: 1 + (len(xf.Range(n).chain(lambda k: [k])) > 999),
        lambda n: 1 + (len(xf.Range(n).map(lambda k: k)) > 999),
        lambda n: 1 + sum(k > 999 for k in xf.Range(n)),
    ],
)
def test_python_cannot_look_at_an_unknown(gain):
    with pytest.raises(xf.InputError, match="unknown"):
        xf.check(with_gain(gain))


def test_a_comparison_that_the_assumptions_settle_is_no_obstacle():
    claim = claim_of(lambda n: maximum(n, lambda n: 1 + (n >= 1000)), given=[n >= 1, n < 1000])
    assert xf.check(claim).verdict == "proved"


def short_positions(n):
    net = maximum(n)
    net.positions([{}] * 1000)
    return net


@pytest.mark.parametrize(
    "changes",
    [
        {"build": short_positions},
        {"reads": lambda run, n: {top: run.output["out"][n - 1 + n // 1000]}},
        {"build": lambda n: maximum(n, pattern=lambda n: every_row(n, lambda j: j + n // 1000))},
        {"build": lambda n: maximum(n, pattern=lambda n: every_row(n, lambda j: j % 1000))},
        {"build": lambda n: maximum(n, lambda n: xf.Range(n + 1).map(lambda k: 1)[n + n // 1000])},
    ],
)
def test_a_network_that_stops_running_at_1000_is_not_proved(changes):
    result = xf.check(claim_of(**changes), budget=xf.Budget(branches=100))
    assert (result.verdict, "the network runs only if" in result.reason) == ("undecided", True)


def every_row(n, place):
    return xf.Range(n).chain(lambda i: [xf.Range(n).chain(lambda j: [place(j)])])


def test_the_same_pattern_in_range_is_proved():
    claim = claim_of(lambda n: maximum(n, pattern=lambda n: every_row(n, lambda j: j)))
    assert xf.check(claim).verdict == "proved"


def lookup(n):
    net = xf.Network()
    (v,) = net.coords(v=1)
    net.embed(xf.Range(n).map(lambda t: {v: t}))
    net.readout({"high": v, "low": 1000 - v})
    return net


@pytest.mark.parametrize(
    ("given", "verdict"),
    [([m < n, m < 500], "proved"), ([m < n], "undecided"), ([m <= n, m < 500], "undecided")],
)
def test_tokens_must_be_in_the_vocabulary_and_the_label_no_tie(given, verdict):
    claim = claim_of(
        lookup,
        given=[n >= 1, m >= 0, given],
        input=lambda m: [m],
        reads=lambda run: {top: run.label == "low"},
        shows=Implies(m < 500, Eq(top, 1)),
    )
    assert xf.check(claim).verdict == verdict


def leaky(n):
    kept = []
    xf.Range(n).map(kept.append)
    return maximum(n, lambda n: 1 + kept[-1])


def with_layer(**options):
    def build(n):
        net = xf.Network()
        v, out = net.coords(v=1, out=1)
        net.attend("a", **{"query": v, "key": v, "add": {out: v}, "scoring": "softmax"} | options)
        return net

    return {"build": build}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"build": leaky}, "used outside it"),
        (with_layer(scoring="sparsemax"), "sparsemax cannot be run on an unknown"),
        (with_layer(score_bias="j - i"), "score_bias"),
        (with_layer(softcap=2), "softcap"),
        (with_layer(norm={"kind": "rms", "epsilon": 0}), "norm"),
        (with_layer(query=xf.sweep(0, 1, 1)), "family"),
        (with_layer(gain=a), "name it in the claim's every"),
        ({"every": "n size"}, "size"),
        ({"input": lambda n, z: []}, "z"),
        ({"input": lambda n, x: xf.Range(n).chain(lambda i: [[x[i]]])}, "a row of 2 numbers"),
        ({"input": lambda x: list(x)}, "no ends"),
        ({"reads": lambda run: {top: run.logits}}, "logits cannot be read"),
        ({"reads": lambda run: {x: run.output["out"]}}, "only shows may mention it"),
        ({"reads": lambda run: {m: run.output["out"][0]}}, "a real symbol"),
        ({"reads": lambda run: {top: run["find", 1]["out"][0]}}, "just if the layer is repeated"),
        ({"given": [n >= 1, top > 0]}, "only shows may mention it"),
        ({"given": [n >= 1, symbols("answered") > 0]}, "reserved"),
        ({"given": [n >= 1, IndexedBase("row0_")[0] > 0]}, "reserved"),
        ({"input": [[a, 0]]}, "whose input is a function"),
    ],
)
def test_slips_are_refused(changes, message):
    with pytest.raises(xf.InputError, match=message):
        xf.check(claim_of(**changes))


def test_a_false_lemma_about_the_run_is_not_believed():
    result = xf.check(claim_of(lemmas=lambda run: [Eq(run["find"].taken(-1), 0)]))
    assert (result.verdict, "lemma find.taken[n - 1] = 0;" in result.reason) == ("undecided", True)


def test_a_certificate_replays_only_against_its_weights_and_input():
    claim = claim_of()
    record = json.loads(json.dumps(record_of(claim, xf.check(claim))))
    assert replay(record, lambda id: claim).verdict == "proved"
    assert replay(record, lambda id: None).verdict == "undecided"
    assert "weights" in replay(record, lambda id: with_gain(lambda n: 1 + (n >= 1000))).reason
    fewer = claim_of(input=lambda n, x: rows(n - 1, x))
    assert "statement" in replay(record, lambda id: fewer).reason


def test_a_counterexample_replays():
    claim = with_gain(lambda n: 2)
    record = json.loads(json.dumps(record_of(claim, xf.check(claim))))
    assert replay(record, lambda id: claim).verdict == "refuted"


def formulas(**arguments):
    return xf.check(xf.Proof("p").claim(name="c")(lambda: xf.theorem(**arguments))).verdict


def test_a_theorem_is_cited_at_terms_and_at_sequences():
    grows = xf.theorem(
        given=[n >= 0, xf.each(i, 1, n, x[i] >= x[i - 1] + a)], shows=x[n] >= x[0] + n * a
    )
    given = [m >= 0, xf.each(i, 1, 2 * m, y[i] <= y[i - 1] - 1)]
    at = {n: 2 * m, a: 1, x: lambda i: -y[i]}
    assert (
        formulas(given=given, lemmas=[xf.cite(grows, at)], shows=y[2 * m] <= y[0] - 2 * m)
        == "proved"
    )
    unmet = xf.cite(grows, at | {a: 2})
    assert formulas(given=given, lemmas=[unmet], shows=y[2 * m] <= y[0]) == "undecided"


def test_an_integer_is_not_cited_at_a_real():
    apart = xf.theorem(given=n > 0, shows=n >= 1)
    with pytest.raises(xf.InputError, match="n is an integer"):
        formulas(given=a >= 1, lemmas=[xf.cite(apart, {n: a})], shows=a > 0)


def test_equal_places_hold_equal_entries():
    w = IndexedBase("w", integer=True)
    given = [n >= 1, xf.each(i, 0, n, w[i] >= i, w[i] <= i)]
    assert formulas(given=given, shows=xf.each(i, 0, n, Eq(x[w[i]], x[i]))) == "proved"


def doubling(n, factor=1):
    net = xf.Network()
    v, _ = net.coords(v=1, out=1)
    own = {"window": {"before": 0, "after": 0}}
    head = {"query": 0, "key": 0, "add": {v: factor * v}, "pattern": own}
    net.repeat(xf.Range(n), lambda k: net.attend("a", scoring="leftmost-hardmax", **head))
    return net


@pytest.mark.parametrize(("factor", "verdict"), [(1, "proved"), (0, "refuted")])
def test_induction_over_the_layers(factor, verdict):
    claim = claim_of(
        lambda n: doubling(n, factor),
        given=[n >= 0, a >= 1],
        input=lambda a: [[a, 0]],
        reads=lambda run: {top: run.output["v"][0]},
        lemmas=lambda run: [xf.each(j, 0, n, run["a", j].before["v"][0] >= j + 1)],
        shows=top > n,
    )
    assert xf.check(claim).verdict == verdict


def test_a_table_may_divide_by_its_index():
    def build(n):
        net = xf.Network()
        (v,) = net.coords(v=1)
        net.embed(xf.Range(n).map(lambda t: {v: Fraction(1) / (t + 1)}))
        return net

    claim = claim_of(
        build,
        given=[m >= 0, m < n],
        input=lambda m: [m],
        reads=lambda run: {top: run.output["v"][0]},
        shows=Eq(top, 1 / (m + 1)),
    )
    assert xf.check(claim).verdict == "proved"


def test_a_part_that_never_applies_is_warned_of():
    result = xf.check(claim_of(shows=[x[0] <= top, Implies(n < 0, top > 0)]))
    assert (result.verdict, len(result.warnings)) == ("proved", 1)


def with_state(n):
    net, gain = xf.Network(), 1
    _, out = net.coords(v=1, out=1)

    def turn(k):
        nonlocal gain
        gain *= 2
        net.feedforward("add", add={out: gain})

    net.repeat(xf.Range(n), turn)
    return net


def nested(n):
    net = maximum(n)
    net.repeat(xf.Range(n), lambda k: net.repeat(xf.Range(2), lambda j: None))
    return net


def over_large(n):
    if type(n) is int and n > 10:
        raise xf.InputError("too large")
    return 1


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (with_gain(lambda n: len(xf.Range(n).map(lambda k: k).items())), "cannot be listed"),
        (with_gain(lambda n: 1 * (n / 10 > 0)), "a quotient of integers is a float"),
        (with_gain(lambda n: 1 - 2 * (isinstance(n, int) and n > 99)), "do not ask for its type"),
        (with_gain(over_large), "at n = 11: .*too large"),
        (claim_of(with_state), "keeps state in gain"),
        (claim_of(nested), "use a for loop"),
        (claim_of(lambda n=1: maximum(n), every=()), 'add every="n"'),
        (claim_of(lambda size=1: maximum(size)), "no argument of the model"),
    ],
)
def test_a_builder_that_may_differ_on_numbers_is_refused(claim, message):
    with pytest.raises(xf.InputError, match=message):
        xf.check(claim)


def test_a_proof_is_tried_at_a_larger_size():
    def build(n):
        return maximum(n, lambda n: -1 if type(n) is int and n > 10 else 1)

    claim = claim_of(build, given=[n >= 1, xf.each(i, 0, n - 1, x[i] > 0)])
    assert xf.check(claim).verdict == "refuted"
