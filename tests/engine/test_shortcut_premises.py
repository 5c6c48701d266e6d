"""Each shortcut either covers a feature, or stands aside for it."""

import pytest

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.checking.kinds import decide
from exactformer.claims.instance import Instance
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.verdicts.plan import Plan

N = 3
NORM = {"kind": "rms", "epsilon": 0}


def lookup(*, bos=None, positions=None, after=None, **options):
    net = xf.Network(bos=bos)
    key, value, answer = net.coords(key=N, value=N, answer=N)
    net.embed_kind("pair", {k: {key[k]: 2} for k in range(N)}, {v: {value[v]: 1} for v in range(N)})
    net.embed_kind("ask", {k: {key[k]: 1} for k in range(N)})
    net.embed({"BOS": {key: [3] * N}})
    if positions:
        net.positions({key[0]: positions})
    add = {answer: value}
    net.attend("find", query=key, key=key, add=add, scoring="leftmost-hardmax", **options)
    if after:
        after(net, answer)
    net.readout(dict(enumerate(answer)))
    claim = xf.lookup(
        keys=range(N),
        values=range(N),
        entry=lambda k, v: [("pair", k, v)],
        ask=lambda t: ("ask", t),
    )
    return Instance((net.build(),), claim)


def verdict(instance, method):
    return decide(instance, EXACT, Plan(method=method))


def test_the_reduction_covers_other_activations():
    instance = lookup(after=lambda net, x: net.feedforward("f", add={x: x.activate("gelu")}))
    assert [verdict(instance, m).verdict for m in ("reduction", "enumeration")] == ["verified"] * 2


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"bos": "BOS"}, "bos"),
        ({"norm": NORM}, "norm"),
        ({"after": lambda net, x: net.norm("last", on=x, gain=-1, **NORM)}, "norm"),
        ({"rotary": ["pi"]}, "rotary"),
        ({"score_bias": "9*j*(n - 2)"}, "score_bias"),
        ({"multiplier": "3 - n"}, "multiplier"),
        ({"prefix": [{}], "scale": -1}, "prefix"),
        ({"key_projection": [[1] * 4], "value_projection": [[1] * 4]}, "key_projection"),
        ({"positions": "9*(n - 2)"}, "formulas"),
        ({"pattern": "strictly-causal", "scale": -1}, "the pattern"),
        ({"pattern": {"window": {"before": 1, "after": 0}}}, "the pattern"),
    ],
)
def test_the_reduction_refuses_what_would_fool_it(options, named):
    instance = lookup(**options)
    assert verdict(instance, "enumeration").verdict == "refuted"
    refusal = verdict(instance, "reduction")
    assert refusal.verdict == "undecided"
    assert named in refusal.reason


def swept(activation="relu", norm=None, rotary=None):
    net = xf.Network()
    x, y, z = net.coords(x=1, y=1, z=1)
    t = xf.sweep(-4, 4, "1/2")
    if rotary:
        options = {"scoring": "leftmost-hardmax", "rotary": rotary}
        net.attend("f", query=[x + t, y], key=[x, y], add={z: x}, **options)
    else:
        net.feedforward("f", add={z: (x + t).activate(activation)}, norm=norm)
    return net.build()


def late(**options):
    """The query is positive throughout, and only the last members choose the row with a value."""
    net = xf.Network()
    x, _, z = net.coords(x=1, y=1, z=1)
    query = xf.sweep(1, 9, 1)
    net.attend("f", query=query, key=-x, add={z: x}, scoring="leftmost-hardmax", **options)
    return net.build()


@pytest.mark.parametrize(
    "model",
    [
        swept(norm={"kind": "rms", "epsilon": 0}),
        swept("tanh"),
        swept("gelu"),
        swept(rotary=["pi/2"]),
        late(score_bias="20*j"),
    ],
)
def test_a_family_gives_what_running_every_member_does(model):
    batch = embed(model, [as_input(model, [[-3, 1, 0], [0, 0, 0]])])
    traces = [forward(model, batch, EXACT, plain=plain) for plain in (False, True)]
    quick, plain = (list(map(x.arithmetic.value, x.steps[-1].state.flat)) for x in traces)
    assert quick == plain
