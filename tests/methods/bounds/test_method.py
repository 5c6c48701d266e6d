"""The verdicts of --method bounds."""

from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.proofs.adder import adder
from exactformer.proofs.function_evaluation import proof as lookups
from tests.decoders import TOKENS, addition, claim_of, nudged_adder, random_decoder


def bounds(model, statement, **options):
    return xf.check(claim_of(model, statement), method="bounds", **options)


def test_bounds_agree_with_enumeration_on_adders_that_are_a_little_off():
    verdicts = []
    for seed in range(14):
        digits, base = [(3, 2), (2, 3)][seed % 2]
        model = nudged_adder(seed, digits, base, xf.Real(Fraction(1, 16 << seed % 3)))
        claim = claim_of(model, addition(digits, base))
        verdicts.append(xf.check(claim, method="enumeration").verdict)
        assert xf.check(claim, method="bounds").verdict == verdicts[-1]
    assert min(map(verdicts.count, ["verified", "refuted"])) >= 3


@pytest.mark.parametrize("seed", [20, 26, 27])
def test_a_random_decoder_is_right_about_itself_and_no_more(seed):
    model, words = random_decoder(seed), xf.sequences(TOKENS, 3)

    def statement(wrong_on):
        def finish(word):
            try:
                (token,) = xf.generate(model, word, 1).tokens
            except xf.NoAnswer:
                return []
            return [(token + (word == wrong_on)) % 3]

        writes = xf.transducer(start=(), step=lambda word, s: ((*word, s), None), finish=finish)
        return xf.generates(s=words, prompt=lambda s: s, writes=writes)

    claims = [claim_of(model, statement(word)) for word in (None, (1, 2, 0))]
    found = [xf.check(claim, method="bounds").verdict for claim in claims]
    assert found == [xf.check(claim, method="enumeration").verdict for claim in claims]


def largest(values, sharpness):
    net = xf.Network()
    x, top = net.coords(x=1, top=1)
    net.embed({v: {x: v} for v in range(values)})
    net.attend("top", query=sharpness, key=x, add={top: x}, scoring="softmax")
    net.readout({v: 2 * v * top - v * v for v in range(values)})
    return net


WORDS = xf.sequences(range(4), 64)
WAYS_TO_ASK = {
    "forall": xf.forall(s=WORDS, input=lambda s: s, holds=lambda run, s: xf.eq(run.label, max(s))),
    "function": xf.generates(s=WORDS, prompt=lambda s: s, writes=lambda s: [max(s)]),
    "transducer": xf.generates(
        s=WORDS,
        prompt=lambda s: s,
        writes=xf.transducer(start=0, step=lambda m, s: (max(m, s), None), finish=lambda m: [m]),
    ),
}


@pytest.mark.parametrize("way", WAYS_TO_ASK)
def test_the_largest_of_64_tokens(way):
    """One 3 among 63 tokens 2 needs e^sharpness > 63, and ln 63 is 4.143."""
    right, wrong = (xf.check(claim_of(largest(4, x), WAYS_TO_ASK[way])) for x in ("4.15", "4.14"))
    assert (right.verdict, right.method, right.inputs_checked) == ("verified", "bounds", 4**64)
    assert right.warnings == []
    word = wrong.counterexample.inputs[0]
    assert (wrong.verdict, word.count(max(word)), word.count(max(word) - 1)) == ("refuted", 1, 63)


@pytest.mark.parametrize(
    ("holds", "verdict"),
    [
        (lambda run, s: xf.eq(run.label, max(max(s[:9]), s[9], max(s[10:]))), "verified"),
        (lambda run, s: xf.eq(run.label, max(s)) if s[1:].count(3) < 40 else [], "verified"),
        (lambda run, s: xf.eq(run.label, max(s) if sum(s[:8]) != 23 else 0), "refuted"),
        (lambda run, s: xf.eq(run.label, max(s) if s.count(0) != 63 else 7), "refuted"),
        (lambda run, s: xf.eq(run.label, max(s[1:])), "refuted"),
        (lambda run, s: [xf.eq(run.label, max(s)), xf.lt(min(s), 3)], "refuted"),
        (lambda run, s: xf.eq(run.label, sorted(s)[-1]), "undecided"),
        (lambda run, s: xf.le(run.label, max(s)), "undecided"),
        (lambda run, s: [xf.eq(run.label, max(s)), xf.gt(run.logits[0][0], -1)], "undecided"),
    ],
)
def test_references_that_read_a_few_summaries(holds, verdict):
    statement = xf.forall(s=WORDS, input=lambda s: s, holds=holds)
    assert bounds(largest(4, 5), statement).verdict == verdict


def test_copying_needs_no_transducer():
    def copier(shift):
        net = xf.Network()
        x, place, square, out = net.coords(x=1, place=1, square=1, out=1)
        net.embed({v: {x: v} for v in range(5)})
        net.positions({place: "i", square: "i^2"})
        query = [2 * (shift - place), -1]
        net.attend(
            "fetch", query=query, key=[place, square], add={out: x}, scoring="leftmost-hardmax"
        )
        net.readout({v: 2 * v * out - v * v for v in range(5)})
        return net

    reverses = xf.generates(
        s=xf.sequences(range(5), 20), prompt=lambda s: s, writes=lambda s: s[::-1]
    )
    assert [bounds(copier(shift), reverses).verdict for shift in (38, 39)] == [
        "verified",
        "refuted",
    ]


@pytest.mark.parametrize("name", ["case-1", "case-2", "softmax-case-3"])
@pytest.mark.parametrize("beta", [1, 40])
def test_lookups_agree_with_enumeration(name, beta):
    settings = {"n": 3} | ({"beta": beta} if "softmax" in name else {})
    by_bounds, by_cases = (
        xf.check(lookups[name], settings, method=x) for x in ("bounds", "enumeration")
    )
    assert by_bounds.verdict == by_cases.verdict


def test_wide_floats_settle_what_float64_cannot():
    net = xf.Network()
    x, top, step = net.coords(x=1, top=1, step=1)
    net.embed({0: {}, 1: {x: 1}})
    net.attend("any", query=9, key=x, add={top: x}, scoring="softmax")
    steep = xf.relu(top - "1/2" + xf.Real("10^-30")) - xf.relu(top - "1/2")
    net.feedforward("step", add={step: 10**30 * steep})
    net.readout({0: 1 - step, 1: step})
    statement = xf.generates(
        s=xf.sequences([0, 1], 40), prompt=lambda s: s, writes=lambda s: [max(s)]
    )
    assert bounds(net, statement).verdict == "verified"


def sneaky(a, b):
    try:
        return [*a, *b, "=" if a[0] + b[0] < 9 else 0]
    except TypeError:
        return [*a, *b, "="]


@pytest.mark.parametrize(
    "prompt",
    [
        sneaky,
        lambda a, b: [*a, *b, 0 if a == (1, 2) else "="],
        lambda a, b: [*a, *b, 0 if a[0] is b[1] else "="],
        lambda a, b: [*a, *b, 0 if isinstance(a[0], int) and a[0] else "="],
        lambda a, b: [*a, *b, 0 if type(a[0]) is int and a[0] else "="],
        lambda a, b: [*a, *b, 0 if f"{a[0]}" == "2" else "="],
        lambda a, b: [*sorted(a), *b, "="],
        lambda a, b: [*({0: 0, 1: 1, 2: 2}[x] for x in a), *b, "="],
    ],
)
def test_a_prompt_that_looks_at_its_elements_is_refused(prompt):
    result = bounds(adder(2, 3), addition(2, 3, prompt))
    assert result.verdict == "undecided"
    assert "bounds do not apply, as prompt" in result.reason


def matching(s, k):
    match k:
        case (_, _):
            return [min(s)]
    return [max(s)]


@pytest.mark.parametrize(
    ("odd", "writes"), [(None, lambda s, k: [min(s) if k is None else max(s)]), ((0, 0), matching)]
)
def test_a_test_that_a_placeholder_cannot_notice_is_refused(odd, writes):
    statement = xf.generates(s=WORDS, k=[*range(500), odd], prompt=lambda s, k: s, writes=writes)
    assert "is or match" in bounds(largest(4, 5), statement).reason


def test_a_second_layer_and_a_rounded_arithmetic_are_refused():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({v: {x: v} for v in range(4)})
    for name in ("one", "two"):
        net.attend(name, query=0, key=0, add={x: x}, scoring="softmax")
    net.readout({v: v * x for v in range(4)})
    assert "'two' is a second layer of attention" in bounds(net, WAYS_TO_ASK["function"]).reason
    assert "speak of the reals" in bounds(adder(2, 3), addition(2, 3), arithmetic="bf16").reason


def test_what_stays_open_is_undecided_with_its_share():
    """The two labels tie wherever there is no 1, which only exact runs can see, one at a time."""
    net = xf.Network()
    x, y, top, mean = net.coords(x=1, y=1, top=1, mean=1)
    net.embed({0: {}, 1: {x: 1}, 2: {y: 1}})
    net.attend("any", query=1, key=x, add={top: x}, scoring="leftmost-hardmax")
    net.readout({0: mean, 1: top}, ties="first")
    statement = xf.forall(
        s=xf.sequences(range(3), 14),
        input=lambda s: s,
        holds=lambda run, s: xf.eq(run.label, int(s.count(1) > 0)),
    )
    result = bounds(net, statement, budget=xf.Budget(inputs=10_000))
    assert result.verdict == "undecided"
    assert "bounds settled at least 99.657" in result.reason
    assert 3**14 - 2**14 - 2 < result.inputs_checked < 3**14


def test_cells_are_shards(cli, monkeypatch):
    from exactformer.checking.workers import schedule

    monkeypatch.setattr(schedule, "ALONE_SECONDS", 0)
    monkeypatch.setattr(schedule, "WORTH_SHARING_SECONDS", 0)
    command = "check adder/adds --set digits=10 --set base=2 --method bounds --json"
    alone = cli(command).json["claims"]
    stopped = cli(f"{command} --checkpoint saved --timeout 0.01").json["claims"]
    assert [x["verdict"] for x in (*alone, *stopped)] == ["verified", "undecided"]
    for options in ("--jobs 2 --checkpoint saved", "--checkpoint saved"):
        assert cli(f"{command} {options}").json["claims"] == alone
    assert "--max-inputs" in cli(f"{command} --checkpoint saved --max-inputs 999999").refusal


def test_progress_counts_cells():
    seen = []
    bounds(adder(3, 2), addition(3, 2), progress=lambda done, total: seen.append((done, total)))
    assert len(seen) > 4
    assert seen == sorted(seen)
    assert seen[-1][0] == seen[-1][1]
