"""The lookup reductions, against the enumeration that they stand in for."""

from collections import Counter
from dataclasses import dataclass, field, replace
from fractions import Fraction
from math import factorial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.claims.proof import instantiate
from exactformer.proofs.function_evaluation import construction, proof, softmax

HARDMAXES = ["leftmost-hardmax", "rightmost-hardmax", "average-hardmax"]
CORNERS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def check(network, statement, method, arithmetic="exact"):
    claim = xf.Proof("test").claim(lambda: network, name="lookup")(lambda: statement)
    return xf.check(claim, method=method, arithmetic=arithmetic)


def assert_answers_wrongly(network, counterexample, arithmetic="exact"):
    (case,), (tokens,) = counterexample.variables, counterexample.inputs
    try:
        label = xf.run(network, tokens, arithmetic=arithmetic).label
    except xf.NoAnswer:
        label = None
    assert label != case["f"][case["t"]]


@pytest.mark.parametrize("n", [2, 3, 4])
@pytest.mark.parametrize(
    ("case", "build", "changes", "verdict"),
    [
        (1, construction.values_only, {}, "verified"),
        (1, construction.values_only, {"wrap": True}, "refuted"),
        (2, construction.pairs, {}, "verified"),
        (2, construction.pairs, {"scoring": "rightmost-hardmax"}, "refuted"),
        (2, construction.two_dimensions, {}, "verified"),
        (3, construction.pairs, {}, "verified"),
        (3, construction.pairs, {"scoring": "average-hardmax"}, "verified"),
        (3, construction.pairs, {"scoring": "rightmost-hardmax"}, "refuted"),
        (3, construction.two_dimensions, {}, "verified"),
        (4, construction.alternating, {}, "verified"),
        (4, construction.alternating, {"mark": "key"}, "refuted"),
    ],
)
def test_both_methods_agree_on_the_bundled_models(case, build, changes, verdict, n):
    network, statement = build(n, **changes), construction.CASES[case].answers(n)
    results = [check(network, statement, method) for method in ("reduction", "enumeration")]
    assert [result.method for result in results] == ["reduction", "enumeration"]
    assert [result.verdict for result in results] == [verdict, verdict]
    if verdict == "refuted":
        assert_answers_wrongly(network, results[0].counterexample)


@pytest.mark.parametrize("case", [2, 3])
@pytest.mark.parametrize(
    ("n", "verdicts"),
    # At n = 2 a wrong row can tie with the right one, but then has the same vector.
    [(2, ["undecided", "verified"]), (3, ["refuted"] * 2), (4, ["refuted"] * 2)],
)
def test_a_failed_step_refutes_only_if_an_input_fails(case, n, verdicts):
    network, statement = construction.two_dimensions(n, 1), construction.CASES[case].answers(n)
    methods = ("reduction", "enumeration")
    assert [check(network, statement, method).verdict for method in methods] == verdicts


def test_case_3_is_verified_far_past_enumeration():
    result = xf.check(proof["case-3"], {"n": 64})
    assert (result.verdict, result.method) == ("verified", "reduction")
    assert result.inputs_checked == 64**64 * factorial(64) * 64


def test_a_twin_is_refuted_far_past_enumeration():
    network = construction.pairs(16, "rightmost-hardmax")
    result = check(network, construction.CASES[3].answers(16), "auto")
    assert (result.verdict, result.method) == ("refuted", "reduction")
    assert_answers_wrongly(network, result.counterexample)


@dataclass
class Design:
    """A lookup on the corners of a square. By default it is correct; `errors` alter its weights.

    An error is a vector over the coordinates (key, val, out), under the name of what it changes.
    """

    keys: int = 3
    values: int = 2
    layout: str = "additive"
    shuffled: bool = False
    scoring: str = "leftmost-hardmax"
    pattern: str = "full"
    scale: int = 1
    ties: str = "fail"
    feedforward: bool = False
    errors: dict = field(default_factory=dict)

    def statement(self):
        entries = {"positional": lambda k, v: [v], "alternating": lambda k, v: [("key", k), v]}
        return xf.lookup(
            keys=range(self.keys),
            values=range(self.values),
            entry=entries.get(self.layout, lambda k, v: [("pair", k, v)]),
            ask=lambda t: ("ask", t),
            shuffled=self.shuffled,
        )

    def network(self):
        net = xf.Network()
        (z,) = net.coords(z=6)
        key, val, out = z[:2], z[2:4], z[4:]

        def read(name):
            return z.dot(self._error(name))

        self._embed(net, z)
        net.attend(
            "find",
            query=[key[0] + read("query"), key[1]],
            key=[key[0], key[1] + read("key")],
            add={out: [val[0] + read("value"), val[1]]},
            scoring=self.scoring,
            pattern=self.pattern,
            scale=self.scale,
        )
        if self.feedforward:
            net.feedforward("after", add={out: xf.relu([out[0] + read("hidden"), out[1]])})
        logits = {y: out.dot(CORNERS[y]) + read(("logit", y)) for y in range(self.values)}
        net.readout(logits, ties=self.ties)
        return net

    def _error(self, name):
        return self.errors.get(name, [0] * 6)

    def _embed(self, net, z):
        def vector(name, k=None, v=None, length=2):
            key = (0, 0) if k is None else [length * x for x in CORNERS[k]]
            correct = [*key, *((0, 0) if v is None else CORNERS[v]), 0, 0]
            return {z: [x + error for x, error in zip(correct, self._error(name), strict=True)]}

        keys, values = range(self.keys), range(self.values)
        net.embed({("ask", t): vector(("ask", t), t, length=1) for t in keys})
        by_value = {v: vector(("value", v), v=v) for v in values}
        marks = [None] * self.keys
        if self.layout == "additive":
            net.embed_kind("pair", {k: vector(("key", k), k) for k in keys}, by_value)
        elif self.layout == "joint":
            net.embed({("pair", k, v): vector((k, v), k, v) for k in keys for v in values})
        else:
            net.embed(by_value | {("key", k): vector(("key", k)) for k in keys})
            marks = keys if self.layout == "positional" else [m for k in keys for m in (None, k)]
        net.positions(vector(("position", i), k) for i, k in enumerate([*marks, None]))

    def weight_names(self):
        keys, values = range(self.keys), range(self.values)
        names = ["query", "key", "value", "hidden", *(("logit", y) for y in values)]
        names += [("ask", t) for t in keys]
        if self.layout == "joint":
            names += [(k, v) for k in keys for v in values]
        else:
            names += [("key", k) for k in keys] + [("value", v) for v in values]
        return names + [("position", i) for i in range(0 if self.shuffled else self.keys + 1)]


def random_design(random, amounts):
    layout = random.choice(["additive", "additive", "joint", "positional", "alternating"])
    design = Design(
        keys=random.choice([2, 3, 3]),
        values=random.choice([2, 2, 3]),
        layout=layout,
        shuffled=layout in ("additive", "joint") and random.random() < 0.4,
        scoring=random.choice(HARDMAXES),
        pattern=random.choice(["full", "causal"]),
        scale=random.choice([1] * 12 + [3, 3, 0, -1]),
        ties=random.choice(["fail", "first", "last"]),
        feedforward=random.random() < 0.5,
    )
    names = design.weight_names()
    for name in random.sample(names, random.choice([1, 1, 1, 1, 2, 2, 2, 3, len(names)])):
        design.errors[name] = [random.choice(amounts) * (random.random() < 0.3) for _ in range(6)]
    return design


def assert_agreement(draw, arithmetic="exact", undecided=1 / 5):
    tally = Counter()

    @settings(max_examples=max(200, settings().max_examples))
    @given(st.randoms(use_true_random=True).map(draw))
    def agree(design):
        network, statement = design.network(), design.statement()
        reduced = check(network, statement, "reduction", arithmetic)
        tally[reduced.holds] += 1
        if reduced.holds is not None:
            assert reduced.verdict == check(network, statement, "enumeration", arithmetic).verdict
        if reduced.holds is False:
            assert_answers_wrongly(network, reduced.counterexample, arithmetic)

    agree()
    assert min(tally[True], tally[False]) >= tally.total() / 5
    assert tally[None] <= tally.total() * undecided


@pytest.mark.parametrize(
    ("arithmetic", "amounts"),
    [
        ("exact", [-2, -1, 1, 2]),
        # These are rounded, absorb what is added to them, or overflow in a product.
        ("numpy:float32", [-2, -1, 1, 2, Fraction(1, 3), Fraction(1, 2**30), 2**25, -(2**70)]),
    ],
)
def test_whenever_the_reduction_decides_it_agrees_with_enumeration(arithmetic, amounts):
    assert_agreement(lambda random: random_design(random, amounts), arithmetic)


ASKS_TIE = {("ask", t): [*CORNERS[t], 0, 0, 0, 0] for t in range(3)}


@pytest.mark.parametrize(
    "design",
    [
        Design(layout="joint", errors={(2, 1): [0, 0, 2, -2, 0, 0]}),
        Design(layout="joint", errors={(1, 1): [3, 0, 0, 0, 0, 0]}),
        Design(errors={("key", 2): [0, 0, 2, 0, 0, 0]}),
        Design(errors={("value", 1): [3, 0, 0, 0, 0, 0]}),
        Design(errors={("ask", 2): [0, 0, 0, 0, 2, 0]}),
        Design(errors={("position", 2): [0, 0, 2, 0, 0, 0]}),
        Design(feedforward=True, errors={"hidden": [-3, 0, 0, 0, 0, 0]}),
        Design(layout="alternating", errors={("key", 2): [3, 0, 0, 0, 0, 0]}),
        Design(scoring="rightmost-hardmax", errors={("key", 1): [2, 0, 0, 0, 0, 0]}),
        Design(shuffled=True, errors={("key", 1): [2, 0, 0, 0, 0, 0]}),
        Design(scoring="average-hardmax", errors=ASKS_TIE | {("ask", 2): [-1, 0, 3, 0, 0, 0]}),
        Design(scoring="average-hardmax", errors=ASKS_TIE | {("ask", 2): [-2, 0, 0, 0, 0, 0]}),
    ],
    ids=[
        "one pair has another value",
        "one pair has another key",
        "a key leaks into the value",
        "a value leaks into the key",
        "a target leaks into the answer",
        "a position leaks into the value",
        "a later layer reads the target",
        "a row without a value outscores the holder",
        "a tie goes to the wrong side",
        "a tie is lost in another order",
        "one asking row adds a value to the average",
        "one asking row wins where the others tie",
    ],
)
def test_merging_cases_does_not_hide_a_fault_in_one(design):
    network, statement = design.network(), design.statement()
    verdicts = [check(network, statement, how).verdict for how in ("reduction", "enumeration")]
    assert verdicts == ["refuted", "refuted"]


def pairs_with(*, heads=1, layers=1, scoring="leftmost-hardmax", pattern="full", at=-1):
    net = xf.Network()
    key, val = net.coords(key=2, val=2)
    keys = {k: {key: CORNERS[k]} for k in range(2)}
    net.embed_kind("pair", keys, {v: {val: CORNERS[v]} for v in range(2)})
    net.embed_kind("ask", keys)
    head = xf.Head(query=key, key=key, add={val: val})
    for layer in range(layers):
        net.attend(f"find-{layer}", *[head] * heads, scoring=scoring, pattern=pattern)
    net.readout({y: val.dot(CORNERS[y]) for y in range(2)}, at=at)
    return net


TWO_KEYS = Design(keys=2).statement()
POSITIONED = Design(shuffled=True, errors={("position", 1): [1, 0, 0, 0, 0, 0]})
VALUE_TWICE = xf.lookup(
    keys=[0, 1], values=[0, 1], entry=lambda k, v: [("pair", k, v)] * 2, ask=lambda t: ("ask", t)
)
NO_LOOKUP = xf.forall(input=lambda: [("pair", 0, 1)], holds=lambda run: xf.eq(run.label, 1))


@pytest.mark.parametrize(
    ("network", "statement", "reason"),
    [
        (pairs_with(heads=2), TWO_KEYS, "single hardmax head"),
        (pairs_with(scoring="sparsemax"), TWO_KEYS, "the scoring sparsemax"),
        (pairs_with(layers=0), TWO_KEYS, "one attention layer"),
        (pairs_with(layers=3), TWO_KEYS, "one attention layer"),
        (pairs_with(pattern=[[0], [1], [0, 2]]), TWO_KEYS, "the pattern"),
        (pairs_with(at=0), TWO_KEYS, "last row"),
        (POSITIONED.network(), POSITIONED.statement(), "position"),
        (pairs_with(), VALUE_TWICE, "exactly one token"),
        (pairs_with(), NO_LOOKUP, "xf.lookup"),
    ],
)
def test_a_model_that_does_not_fit_is_refused(network, statement, reason):
    result = check(network, statement, "reduction")
    assert result.verdict == "undecided"
    assert reason in result.reason


def test_the_model_behind_those_refusals_fits():
    assert check(pairs_with(), TWO_KEYS, "reduction").verdict == "verified"


def test_a_large_lookup_that_does_not_fit_is_undecided():
    result = xf.check(proof["case-5-one-layer"], {"n": 8})
    assert result.verdict == "undecided"
    assert "--max-inputs" in result.reason


@pytest.mark.parametrize(
    "entry",
    [
        lambda k, v: [k + v],
        lambda k, v: [0 if k == 5 else v],
        lambda k, v: [0 if k != 5 else v],
        lambda k, v: [v if k else 0],
        lambda k, v: [f"{k}:{v}"],
        lambda k, v: [[7, 8][v]],
    ],
)
def test_an_entry_cannot_look_at_its_key_or_value(entry):
    with pytest.raises(xf.InputError, match="only place their arguments"):
        xf.lookup(keys=[0, 1], values=[0, 1], entry=entry, ask=lambda t: t)


@pytest.mark.parametrize(
    "name", [*(f"softmax-case-{case}" for case in range(1, 5)), "case-5-two-layers"]
)
def test_softmax_and_two_layers_are_verified_at_32(name):
    result = xf.check(proof[name], {"n": 32})
    assert (result.verdict, result.method) == ("verified", "reduction")
    orders = factorial(32) if name in ("softmax-case-3", "case-5-two-layers") else 1
    assert result.inputs_checked == orders * 32**33


@pytest.mark.parametrize("n", [3, 7, 16])
def test_the_softmax_reduction_finds_the_threshold_that_the_closed_form_gives(n):
    statement = construction.CASES[3].answers(n)
    assert check(softmax.near_threshold(n, "above"), statement, "reduction").verdict == "verified"
    result = check(network := softmax.near_threshold(n, "below"), statement, "reduction")
    assert result.verdict == "refuted"
    assert_answers_wrongly(network, result.counterexample)


@dataclass
class SoftDesign(Design):
    residual: bool = True

    def network(self):
        """With a bias on each of the maps that the votes add up."""
        model = super().network().build()
        (layer,), readout = model.layers, model.readout
        (head,) = layer.heads

        def biased(mapping, name):
            return replace(mapping, bias=tuple(map(xf.Real, self._error(name)[: mapping.outputs])))

        head = replace(head, value=biased(head.value, "in"), output=biased(head.output, "out"))
        layer = replace(layer, heads=(head,), residual=self.residual)
        readout = replace(readout, logits=biased(readout.logits, "bias"))
        return replace(model, layers=(layer,), readout=readout)


def random_soft_design(random):
    amounts = [Fraction(x, 7) for x in (-9, -4, -1, 2, 5, 8)]
    design = SoftDesign(**vars(random_design(random, amounts)), residual=random.random() < 0.8)
    for name in random.sample(["in", "out", "bias"], random.choice([0, 1, 3])):
        design.errors[name] = [random.choice(amounts) / 2 for _ in range(6)]
    scale = random.choice([-1, *(Fraction(x, 3) for x in (1, 2, 3, 4, 6, 9, 15, 30))])
    keys = random.choice([1, 4, *[design.keys] * 6])
    return replace(design, scoring="softmax", feedforward=False, scale=scale, keys=keys)


def test_under_softmax_it_decides_nearly_always_and_agrees_with_enumeration():
    assert_agreement(random_soft_design, undecided=1 / 20)


@pytest.mark.parametrize(("bias", "verdict"), [(-4, "verified"), (-2, "refuted")])
def test_under_softmax_each_bias_counts_once(bias, verdict):
    errors = {"in": [3, 0, 0, 0, 0, 0], "out": [0, 0, 0, 0, 1, 0], "bias": [bias, 0, 0, 0, 0, 0]}
    design = SoftDesign(scoring="softmax", scale=5, errors=errors)
    network, statement = design.network(), design.statement()
    verdicts = [check(network, statement, how).verdict for how in ("reduction", "enumeration")]
    assert verdicts == [verdict, verdict]


def test_a_tie_between_logits_under_softmax_is_never_passed():
    statement = Design(keys=2).statement()
    for ties in ("fail", "first", "last"):
        network = Design(keys=2, scoring="softmax", scale=0, ties=ties).network()
        assert check(network, statement, "reduction").verdict == "refuted"


@dataclass
class TwoLayers:
    """Each key is copied to its value's row, which is then looked up. `errors` alter its weights.

    An error is a vector over the coordinates (token, copied, out, flag).
    """

    keys: int = 2
    values: int = 2
    shuffled: bool = True
    copying: str = "by tie"
    scoring: str = "leftmost-hardmax"
    feedforward: str = ""
    errors: dict = field(default_factory=dict)

    def statement(self):
        return xf.lookup(
            keys=range(self.keys),
            values=range(self.values),
            entry=lambda k, v: [k, v],
            ask=lambda t: t,
            shuffled=self.shuffled,
        )

    def network(self):
        net = xf.Network()
        z, slot = net.coords(z=7, slot=2)
        token, copied, out, flag = z[:2], z[2:4], z[4:6], z[6]

        def vector(name, correct):
            errors = self.errors.get(name, [0] * 7)
            return [x + error for x, error in zip(correct, errors, strict=True)]

        def read(name):
            return z.dot(vector(name, [0] * 7))

        def feedforward(place):
            if self.feedforward == place:
                units = xf.relu([read("hidden"), out[0]])
                net.feedforward(place, add={out[0]: units[0] + units[1], copied[1]: units[0]})

        net.embed({x: {z: vector(("token", x), [*CORNERS[x], *[0] * 5])} for x in range(3)})
        net.positions(
            {z: vector(("position", i), [*[0] * 6, 1 - i % 2]), slot: CORNERS[i // 2]}
            for i in range(2 * self.keys + 1)
        )
        copying = {
            "by tie": {"query": slot, "key": slot, "scoring": "leftmost-hardmax"},
            "from the right": {"query": slot, "key": slot, "scoring": "rightmost-hardmax"},
            "by averaging": {"query": slot, "key": slot, "scoring": "average-hardmax"},
            "previous": {"query": 0, "key": 0, "pattern": "strictly-causal"},
            "by a bias": {"query": 0, "key": 0, "score_bias": "-(i - j - 1)^2"},
            "two back": {"query": 0, "key": 0, "score_bias": "-(i - j - 3)^2"},
        }[self.copying]
        copy = {copied: [token[0] + read("copy"), token[1]], out[1]: read("leak")}
        net.attend("copy", add=copy, **{"scoring": "rightmost-hardmax", **copying})
        feedforward("between")
        key = 2 * copied - token if self.copying == "by averaging" else copied
        net.attend(
            "find",
            query=[token[0] + read("query"), token[1], -4],
            key=[key[0], key[1] + read("key"), flag],
            add={out: [token[0] + read("value"), token[1]]},
            scoring=self.scoring,
        )
        feedforward("after")
        net.readout({y: out.dot(CORNERS[y]) + read(("logit", y)) for y in range(self.values)})
        return net


def random_two_layers(random):
    copying = ["by tie", "by averaging", "previous", "by a bias"] * 4 + [
        "from the right",
        "two back",
    ]
    design = TwoLayers(
        keys=random.choice([2, 2, 3]),
        values=random.choice([2, 2, 3]),
        shuffled=random.random() < 0.7,
        copying=random.choice(copying),
        scoring=random.choice(HARDMAXES),
        feedforward=random.choice(["", "between", "after"]),
    )
    names = ["copy", "leak", "hidden", "query", "key", "value", ("logit", 0), ("logit", 1)]
    names += [("token", x) for x in range(3)] + [
        ("position", i) for i in range(2 * design.keys + 1)
    ]
    amounts = [-2, -1, Fraction(-1, 3), Fraction(1, 4), 1, 2]
    for name in random.sample(names, random.choice([1, 1, 1, 2, 2, 3])):
        design.errors[name] = [random.choice(amounts) * (random.random() < 0.3) for _ in range(7)]
    return design


def test_with_two_layers_it_agrees_with_enumeration_whenever_it_decides():
    assert_agreement(random_two_layers)


@pytest.mark.parametrize(
    ("changes", "verdict"),
    [
        ({}, "verified"),
        ({"copying": "previous"}, "verified"),
        ({"copying": "by averaging"}, "verified"),
        ({"copying": "two back"}, "refuted"),
        ({"errors": {("position", 4): [0, 0, 0, 0, 0, 0, -1]}}, "refuted"),
        (
            {
                "copying": "previous",
                "errors": {("position", 6): [0, 0, 0, Fraction(1, 4), 0, 0, -1]},
            },
            "refuted",
        ),
        ({"errors": {("position", 5): [0, 0, 0, 0, 0, 0, 1]}}, "refuted"),
        ({"errors": {("position", 3): [2, 0, 0, 0, 0, 0, 0]}}, "refuted"),
        ({"copying": "previous", "errors": {"leak": [0, 2, 0, 0, 0, 0, 0]}}, "refuted"),
        ({"copying": "previous", "errors": {"query": [0, 0, 2, 0, 0, 0, 0]}}, "refuted"),
    ],
    ids=[
        "as built",
        "an induction head",
        "averaged ties",
        "the wrong row is copied",
        "one key's row is not penalised",
        "the asking row outscores the holder in some orders",
        "one value's row is penalised",
        "one position leaks into the value",
        "the last value leaks into the answer",
        "the last value leaks into the query",
    ],
)
def test_two_layers_with_a_fault_in_one_row(changes, verdict):
    design = TwoLayers(keys=3, **changes)
    network, statement = design.network(), design.statement()
    verdicts = [check(network, statement, how).verdict for how in ("reduction", "enumeration")]
    assert verdicts == [verdict, verdict]


def test_two_broken_layers_are_refuted_far_past_enumeration():
    network = construction.two_layers(16, penalty=0)
    result = check(network, construction.CASES[5].answers(16), "auto")
    assert (result.verdict, result.method) == ("refuted", "reduction")
    assert_answers_wrongly(network, result.counterexample)


def changed(name, depth, **fields):
    instance = instantiate(proof[name], {"n": 3})
    layers = list((model := instance.models[0]).layers)
    if "heads" in fields:
        fields["heads"] = fields["heads"](*layers[depth].heads)
    layers[depth] = replace(layers[depth], **fields)
    return replace(model, layers=tuple(layers)), instance.statement


def twice(head):
    return head, head


def asking_its_value(head):
    return (replace(head, query=head.value),)


SOFT_POSITIONED = replace(POSITIONED, scoring="softmax")
SOFT_WITH_UNITS = Design(scoring="softmax", feedforward=True)


@pytest.mark.parametrize(
    ("network", "statement", "reason"),
    [
        (*changed("softmax-case-3", 0, heads=twice), "single softmax head"),
        (*changed("softmax-case-3", 0, softcap=xf.Real(1)), "softcap"),
        (*changed("softmax-case-3", 0, rotary=(xf.Real(1),)), "rotary"),
        (*changed("softmax-case-3", 0, pattern="strictly-causal"), "the pattern"),
        (*changed("softmax-case-3", 0, scoring="sigmoid"), "sigmoid"),
        (SOFT_POSITIONED.network(), SOFT_POSITIONED.statement(), "position"),
        (SOFT_WITH_UNITS.network(), SOFT_WITH_UNITS.statement(), "the only layer"),
        (*changed("case-5-two-layers", 0, heads=asking_its_value), "depend on the tokens"),
        (*changed("case-5-two-layers", 0, heads=twice), "single hardmax head"),
        (*changed("case-5-two-layers", 1, heads=twice), "single hardmax head"),
        (*changed("case-5-two-layers", 0, scoring="softmax"), "the scoring softmax"),
        (*changed("case-5-two-layers", 1, scoring="softmax"), "the scoring softmax"),
        (*changed("case-5-two-layers", 1, rotary=(xf.Real(1),)), "rotary"),
        (*changed("case-5-two-layers", 1, pattern="strictly-causal"), "the pattern"),
    ],
)
def test_a_model_that_only_looks_like_softmax_or_two_layers_is_refused(network, statement, reason):
    result = check(network, statement, "reduction")
    assert result.verdict == "undecided"
    assert reason in result.reason


def test_a_row_that_averages_all_rows_has_too_many_variants():
    assert "variants" in xf.check(proof["case-5-average-ties"], {"n": 8}).reason


@pytest.mark.parametrize("name", ["softmax-case-3", "case-5-two-layers"])
def test_the_arguments_over_the_reals_refuse_a_rounded_arithmetic(name):
    result = xf.check(proof[name], arithmetic="bfloat16", method="reduction")
    assert (result.verdict, "under rounding" in result.reason) == ("undecided", True)
