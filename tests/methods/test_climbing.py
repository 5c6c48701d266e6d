"""--method search."""

import exactformer as xf
from tests.decoders import claim_of

WORDS = xf.sequences(range(10), 30)


def mean_below(limit):
    net = xf.Network()
    x, mean = net.coords(x=1, mean=1)
    net.embed({digit: {x: digit} for digit in range(10)})
    net.attend("mean", query=0, key=0, add={mean: x}, scoring="softmax")
    net.readout({0: 0 * mean + limit, 1: mean})
    return net


def is_zero(run, s):
    return xf.eq(run.label, 0)


def test_it_climbs_to_a_failure_that_sampling_misses():
    for statement in (
        xf.forall(s=WORDS, input=lambda s: s, holds=is_zero),
        xf.generates(s=WORDS, prompt=lambda s: s, writes=lambda s: [0]),
    ):
        claim = claim_of(mean_below("8.99"), statement)
        assert xf.check(claim, sample=500).verdict == "sampled"
        found = xf.check(claim, method="search")
        assert (found.verdict, found.counterexample.inputs) == ("refuted", [[9] * 30])


def test_it_follows_the_gap_of_an_inequality():
    statement = xf.forall(s=WORDS, holds=lambda s: xf.lt(sum(s), 269))
    claim = xf.Proof("test").claim(name="it")(lambda: statement)
    assert sum(xf.check(claim, method="search").counterexample.variables[0]["s"]) >= 269


def test_finding_nothing_is_undecided():
    claim = claim_of(mean_below(10), xf.forall(s=WORDS, input=lambda s: s, holds=is_zero))
    found = xf.check(claim, method="search", budget=xf.Budget(inputs=10_000))
    assert (found.verdict, found.inputs_checked) == ("undecided", 0)
    assert "found no failure in 1,000 tries" in found.reason


def test_auto_searches_where_bounds_do_not_apply():
    statement = xf.generates(s=WORDS, prompt=lambda s: sorted(s), writes=lambda s: [0])
    found = xf.check(claim_of(mean_below("8.99"), statement))
    assert (found.verdict, found.method) == ("refuted", "search")
