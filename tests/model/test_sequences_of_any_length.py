"""BOS, positions by formula, accept or reject, and domains of several lengths."""

from collections import Counter
from fractions import Fraction
from itertools import product

import pytest

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.checking.kinds import decide
from exactformer.claims.instance import Instance
from exactformer.errors import InputError
from exactformer.report.passes import describe_pass
from exactformer.verdicts.plan import Plan


def majority(ties="reject", at=0):
    net = xf.Network(bos="^")
    vote, mean = net.coords(vote=1, mean=1)
    net.embed({"^": {}, 0: {vote: -1}, 1: {vote: 1}})
    net.attend("count", query=0, key=0, add={mean: vote}, scoring="softmax", pattern="full")
    net.accept(mean, at=at, ties=ties)
    return net.build()


def outcome(model):
    claim = xf.forall(
        w=xf.sequences([0, 1], range(1, 6)),
        input=lambda w: w,
        holds=lambda run, w: xf.eq(run.label, "accept" if 2 * sum(w) > len(w) else "reject"),
    )
    return decide(Instance((model,), claim), EXACT, Plan())


def saved(model, folder):
    xf.save(model, folder / "model.json")
    return xf.load(folder / "model.json")


def test_majority_is_read_at_the_bos(tmp_path):
    found = outcome(saved(majority(), tmp_path))
    assert (found.verdict, found.inputs_checked) == ("verified", 62)


@pytest.mark.parametrize("ties", ["fail", "accept"])
def test_the_first_counterexample_is_a_shortest_and_has_no_bos(ties):
    assert outcome(majority(ties)).counterexample.inputs == [[0, 1]]


def test_the_bos_is_row_zero_of_states_and_has_no_label():
    model = majority()
    run = xf.run(model, [1, 1, 0])
    assert run.input["vote"] == [0, 1, 1, -1]
    assert run.labels == ["accept"] * 3
    assert run.logits == [(Fraction(1, 4), 0)] * 3
    document = describe_pass(xf.run(model, [1, 1, 0]), with_trace=True)
    assert (len(document["output"]), len(document["decoded"])) == (4, 3)


def test_at_counts_the_bos():
    assert xf.run(majority(at=1), [1]).label == "accept"
    with pytest.raises(InputError, match="row 2, but the input has 2 rows with its BOS"):
        xf.run(majority(at=2), [1])


def positioned(**formulas):
    net = xf.Network()
    x, waves = net.coords(x=3, waves=4)
    net.positions({x: list(formulas.values()), waves: "sinusoidal"})
    return net.build()


@pytest.mark.parametrize("n", [1, 4])
def test_formulas_give_positions_at_any_length(tmp_path, n):
    model = saved(positioned(a="1/(i + 1)", b="i/n", c="(-1)^i"), tmp_path)
    stage = xf.run(model, [[0] * 7] * n).input
    assert stage["x"] == [(Fraction(1, i + 1), Fraction(i, n), (-1) ** i) for i in range(n)]
    waves = ["sin({})", "cos({})", "sin({}/100)", "cos({}/100)"]
    assert stage["waves"] == [tuple(xf.Real(x.format(i)) for x in waves) for i in range(n)]


def test_a_bad_position_formula_is_named():
    with pytest.raises(InputError, match=r"unexpected 'j'.*i and n"):
        positioned(a="j", b=0, c=0)
    with pytest.raises(InputError, match=r"positions at i = 0, n = 1: .*division by zero"):
        xf.run(positioned(a="1/i", b=0, c=0), [[0] * 7])


def test_scale_and_rotary_may_mention_the_size_of_a_query():
    net = xf.Network()
    (x,) = net.coords(x=4)
    options = {"scale": "1/sqrt(d)", "rotary": "10000^(-2*k/d)", "scoring": "softmax"}
    net.attend("a", query=x, key=x, add={x: x}, **options)
    (layer,) = net.build().layers
    assert (layer.scale, layer.rotary) == (Fraction(1, 2), (1, Fraction(1, 100)))
    heads = [xf.Head(query=part, key=part, add={x: x}) for part in (x, x[:2])]
    with pytest.raises(InputError, match="heads differ in size"):
        net.attend("b", *heads, **options)


def test_a_layer_has_one_activation():
    net = xf.Network()
    (x,) = net.coords(x=1)
    with pytest.raises(InputError, match="one activation, not gelu and relu"):
        net.feedforward("f", add={x: xf.relu(x) + x.activate("gelu")})


def test_several_lengths_are_listed_once_each_and_shortest_first():
    domain = xf.sequences("abc", [3, 1, 3])
    listed = [domain.element(domain.digits(i)) for i in range(domain.size)]
    assert listed == [w for n in (1, 3) for w in product("abc", repeat=n)]
    assert sorted(map(domain.element, domain.sample(domain.size, 0))) == sorted(listed)


def test_a_sample_is_uniform_over_sequences_and_not_over_lengths():
    domain = xf.sequences([0, 1], [1, 4])
    lengths = Counter(len(domain.element(next(domain.sample(1, seed)))) for seed in range(900))
    assert 60 < lengths[1] < 140  # 100 are expected, and 450 if a length were drawn first.


@pytest.mark.parametrize("lengths", [range(3), [], "12", range(1, 10**30), range(1, 10**6)])
def test_impossible_lengths_are_refused(lengths):
    with pytest.raises(InputError):
        xf.sequences([0, 1], lengths)
