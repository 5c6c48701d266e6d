"""Greedy decoding, and claims about it. A loop over xf.run is the reference."""

from contextlib import suppress
from itertools import product

import pytest

import exactformer as xf
from exactformer.engine.decoding import is_causal
from exactformer.proofs.adder import adder
from tests.decoders import TOKENS, addition, claim_of, random_decoder


def by_loop(model, prompt, steps, arithmetic="exact"):
    written = []
    with suppress(xf.NoAnswer):
        for _ in range(steps):
            written.append(xf.run(model, [*prompt, *written], arithmetic=arithmetic).label)
    return written


def counter(position="i", pattern="causal", ties="fail"):
    """It writes its position's value, modulo 3."""
    net = xf.Network()
    x, place, mean = net.coords(x=1, place=1, mean=1)
    net.embed({token: {x: token} for token in TOKENS})
    net.positions({place: f"({position}) % 3"})
    net.attend("mean", query=0, key=0, add={mean: x}, scoring="softmax", pattern=pattern)
    net.readout({token: 2 * token * place - token * token for token in TOKENS}, ties=ties)
    return net.build()


def test_generate_stops_after_its_stop_token():
    assert xf.generate(counter(), [0], 5).tokens == [0, 1, 2, 0, 1]
    assert xf.generate(counter(), [0], 5, stop=2).tokens == [0, 1, 2]
    with pytest.raises(xf.InputError, match="stop token 7"):
        xf.generate(counter(), [0], 5, stop=7)


def test_a_tie_fails_without_a_tie_rule():
    with pytest.raises(xf.NoAnswer, match="at step 1"):
        xf.generate(counter("i/2"), [0], 2)
    assert xf.generate(counter("i/2", ties="last"), [0], 2).tokens == [0, 1]
    statement = xf.generates(t=TOKENS, prompt=lambda t: [t], writes=lambda t: [0, 0])
    wrong = xf.check(claim_of(counter("i/2"), statement)).counterexample
    assert (wrong.written, wrong.step, "tie" in wrong.about) == ([0], 1, True)


def test_the_last_token_is_no_input():
    assert xf.generate(adder(1, 2), [1, 1, "="], 2).tokens == [0, 1]
    with pytest.raises(xf.InputError, match="has 4 positions"):
        xf.generate(adder(1, 2), [1, 1, "="], 3)


def test_a_model_that_sees_the_length_is_run_afresh_at_each_step():
    assert [is_causal(x) for x in (counter(), counter("n"), counter(pattern="full"))] == [
        True,
        False,
        False,
    ]
    for writes, verdict in [([1, 2, 0], "verified"), ([0, 0, 0], "refuted")]:
        statement = xf.generates(t=TOKENS, prompt=lambda t: [t], writes=lambda t, w=writes: w)
        assert xf.check(claim_of(counter("n"), statement)).verdict == verdict


@pytest.mark.parametrize("seed", range(8))
def test_a_claim_agrees_with_the_loop(seed):
    model, arithmetic = random_decoder(seed), ["exact", "bfloat16"][seed % 2]
    table = {s: by_loop(model, s, 3, arithmetic) for s in product(TOKENS, repeat=2)}

    def verdict(table):
        statement = xf.generates(s=list(table), prompt=lambda s: s, writes=lambda s: table[s])
        return xf.check(claim_of(model, statement), arithmetic=arithmetic).verdict

    *right, last = table[2, 1] or [0]
    assert verdict(table | {(2, 1): [*right, (last + 1) % 3]}) == "refuted"
    assert not any(table.values()) or verdict(table) == "verified"


def test_a_transducer_is_a_function():
    writes = addition(3, 10).writes
    assert writes(a=(9, 9, 1), b=(1, 0, 9)) == [0, 0, 1, 1]
    with pytest.raises(xf.InputError, match="sequences of one length"):
        writes(a=(9, 9), b=(1,))
    with pytest.raises(xf.InputError, match="the next state and one token"):
        xf.transducer(start=0, step=lambda state, a: a)(a=[1])


SCRIPT = """
    import exactformer as xf
    from exactformer.proofs.adder import adder
    from tests.decoders import addition

    @xf.Proof("short").claim(lambda: adder(3, 2, reach=1))
    def adds():
        return addition(3, 2)
"""


def test_a_counterexample_is_shown_and_replays(cli, write):
    write("short.py", SCRIPT)
    done = cli("check short.py --json --certificates found.json")
    wrong = done.json["claims"][0]["counterexample"]
    (case,) = wrong["variables"]
    assert (done.status, wrong["inputs"]) == (1, [[*case["a"], *case["b"], "="]])
    step, written, expected = wrong["step"], wrong["written"], wrong["expected"]
    assert (written[:step], written[step]) == (expected[:step], 1 - expected[step])
    shown = cli("check short.py").out
    assert all(word in shown for word in ("Prompt", "Written", "Expected", f"step {step}"))
    assert cli("replay found.json short.py --json").json["results"][0]["verdict"] == "refuted"


def test_rounding_can_break_such_a_claim():
    claim = claim_of(adder(1, 10), addition(1, 10))
    verdicts = [xf.check(claim, arithmetic=x).verdict for x in ("float32", "e5m2")]
    assert verdicts == ["verified", "refuted"]
