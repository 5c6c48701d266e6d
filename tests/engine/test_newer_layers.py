"""Gates, further scorings and patterns, capped scores, and formulas with steps.

The independent side is a loop over mpmath's numbers, and for rounding one over NumPy's float16.
"""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.model.patterns import PATTERNS
from exactformer.reals.real import enclose

READS = {
    "full": lambda i, j: True,
    "causal": lambda i, j: j <= i,
    "strictly-causal": lambda i, j: j < i,
    "anticausal": lambda i, j: j >= i,
    "strictly-anticausal": lambda i, j: j > i,
}
ACTIVATIONS = {
    "silu": lambda t: t / (1 + mpmath.exp(-t)),
    "sigmoid": lambda t: 1 / (1 + mpmath.exp(-t)),
    "relu": lambda t: max(t, 0),
}


def weights(scoring, scores):
    if scoring == "softmax":
        return [mpmath.exp(s) / sum(map(mpmath.exp, scores)) for s in scores]
    if scoring == "rightmost-hardmax":
        last = max(range(len(scores)), key=lambda j: (scores[j], j), default=0)
        return [j == last for j in range(len(scores))]
    return list(map(ACTIVATIONS[scoring], scores))


def network(heads, softcap, activation):
    net = xf.Network()
    x, y, z = net.coords(x=1, y=1, z=1)
    net.positions({z: "(i == 1) + 2 * (i % 3) - floor(abs(i - n) / 2) + min(i, 2, n - 2)"})
    bias = "max(i - j, 0) / 7"
    made = [
        xf.Head(query=x, key=z, add={y: x}, pattern=p, scoring=s, score_bias=bias) for p, s in heads
    ]
    net.attend("a", *made, scale="ln(n)/sqrt(d)", softcap=softcap)
    net.feedforward("gated", add={z: y.activate(activation) * (x - 1) + 3 * x.activate(activation)})
    net.feedforward("linear", add={x: z / 4 - 1})
    net.readout({"low": -x, "high": x - "1/7"})
    return net


def by_a_loop(heads, softcap, activation, xs):
    n, f = len(xs), ACTIVATIONS[activation]
    zs = [(i == 1) + 2 * (i % 3) - abs(i - n) // 2 + min(i, 2, n - 2) for i in range(n)]
    for i, x in enumerate(map(mpmath.mpf, xs)):
        y = mpmath.mpf(0)
        for pattern, scoring in heads:
            read = [j for j in range(n) if READS[pattern](i, j)]
            scores = [x * zs[j] * mpmath.log(n) for j in read]
            scores = [softcap * mpmath.tanh(s / softcap) for s in scores] if softcap else scores
            scores = [s + mpmath.mpf(max(i - j, 0)) / 7 for s, j in zip(scores, read, strict=True)]
            y += sum(w * xs[j] for w, j in zip(weights(scoring, scores), read, strict=True))
        yield x + (zs[i] + f(y) * (x - 1) + 3 * f(x)) / 4 - 1


SCORINGS = st.sampled_from(["softmax", "sigmoid", "relu", "rightmost-hardmax"])
SHAPES = st.tuples(
    st.lists(st.tuples(st.sampled_from(PATTERNS), SCORINGS), min_size=1, max_size=2),
    st.sampled_from([None, 30]),
    st.sampled_from(list(ACTIVATIONS)),
)
ROWS = st.lists(st.integers(-2, 2), min_size=1, max_size=5)


@given(SHAPES, ROWS, st.sampled_from(["exact", "ball:300"]))
def test_the_reals_hold_what_a_loop_gives(tmp_path_factory, shape, xs, arithmetic):
    xf.save(network(*shape), path := tmp_path_factory.mktemp("layers") / "model.json")
    try:
        run = xf.run(xf.load(path), [[x, 0, 0] for x in xs], arithmetic=arithmetic)
    except xf.Undecided:
        assert arithmetic != "exact"  # Balls see no tie.
        return
    with mpmath.workprec(400):
        for found, wanted in zip(run.output["x"], by_a_loop(*shape, xs), strict=True):
            assert abs(enclose(found - xf.Real(mpmath.nstr(wanted, 100)), 300)) < 1e-70


@given(SHAPES, ROWS, st.sampled_from(["torch", "numpy:float64", "mpmath:53", "float64"]))
def test_floats_come_within_their_rounding(shape, xs, arithmetic):
    net, rows = network(*shape), [[x, 0, 0] for x in xs]
    if arithmetic == "torch":
        pytest.importorskip("torch")
        module = xf.to_torch(net)
        found = module.layers(module.embed(rows))[:, 0].tolist()
    else:
        found = list(map(float, xf.run(net, rows, arithmetic=arithmetic).output["x"]))
    with mpmath.workprec(100):
        assert found == pytest.approx(list(map(float, by_a_loop(*shape, xs))), abs=1e-9)


@given(SHAPES)
def test_a_sweeps_labels_are_those_of_the_loop(shape):
    def holds(run, xs):
        labels = ["high" if 14 * x > 1 else "low" for x in by_a_loop(*shape, xs)]
        return xf.eq(run.labels, labels)

    statement = xf.forall(
        xs=xf.sequences([-1, 0, 2], 3), input=lambda xs: [[x, 0, 0] for x in xs], holds=holds
    )
    claim = xf.Proof("p").claim(lambda: network(*shape), name="c")(lambda: statement)
    assert xf.check(claim).verdict == "verified"


def gated(activation):
    net = xf.Network()
    x, y, z = net.coords(x=1, y=1, z=1)
    net.feedforward("f", add={z: x.activate(activation) * y})
    return net


@given(st.floats(-8, 8, width=16), st.floats(-8, 8, width=16))
def test_a_gated_unit_rounds_step_by_step(x, y):
    half = np.float16
    with mpmath.workprec(11):
        power = half(float(mpmath.exp(-x)))
    with np.errstate(under="ignore"):
        wanted = half(x) / (half(1) + power) * half(y)
    run = xf.run(gated("silu"), [[Fraction(x), Fraction(y), 0]], arithmetic="float16")
    assert run.output["z"][0] == Fraction(float(wanted))


def test_a_gate_runs_on_symbols():
    x, y, z = sympy.symbols("x y z")
    theorem = xf.theorem(
        given=x > 0,
        input=[[x, y, 0]],
        reads=lambda run: {z: run.output["z"][0]},
        shows=sympy.Eq(z, x * y),
    )
    claim = xf.Proof("p").claim(lambda: gated("relu"), name="c")(lambda: theorem)
    assert xf.check(claim).verdict == "proved"


def test_a_gate_that_reads_the_key_is_no_lookup():
    """The units are the same for every key. Only the gate tells the last from the others."""

    def model(n=7):
        net = xf.Network()
        key, value, found, last = net.coords(key=2, value=1, found=1, last=1)
        net.embed_kind(
            "pair", {k: {key: xf.circle(k, n)} for k in range(n)}, {v: {value: v} for v in range(n)}
        )
        net.embed_kind(
            "ask", {t: {key: [x / 2 for x in xf.circle(t, n)], last: int(t == 5)} for t in range(n)}
        )
        net.attend("find", query=key, key=key, add={found: value}, scoring="leftmost-hardmax")
        net.feedforward("spoil", add={found: xf.relu(found) * last})
        net.readout({v: 2 * v * found - v * v for v in range(n)})
        return net

    statement = xf.lookup(
        keys=range(7),
        values=range(7),
        entry=lambda k, v: [("pair", k, v)],
        ask=lambda t: ("ask", t),
    )
    claim = xf.Proof("p").claim(model, name="c")(lambda: statement)
    assert "does not cover the gate" in xf.check(claim, method="reduction").reason
    assert xf.check(claim).verdict == "refuted"


def attention(scores, **options):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("a", query=1, key=x, add={y: x}, scoring="softmax", **options)
    return xf.run(net, [[score, 0] for score in scores])["a"].weights(0)


def test_what_people_reported():
    assert f"{xf.run(gated('silu'), [[1, 2, 0]]).output['z'][0]:.7f}" == "1.4621172"
    assert f"{attention([100, 200], softcap=50)[1]:.7f}" == "0.8538455"
    assert attention([1, 0, 0], scale="ln(n)")[0] == Fraction(3, 5)


def test_a_float_mask_is_a_bias():
    torch = pytest.importorskip("torch")
    module = torch.nn.MultiheadAttention(1, 1, bias=False)
    module.in_proj_weight.data, module.out_proj.weight.data = (
        torch.tensor([[0.0], [0], [1]]),
        torch.ones(1, 1),
    )
    model = xf.from_torch(module, mask=torch.tensor([[0, -0.5], [-torch.inf, 3]]))
    assert [f"{x:.7f}" for (x,) in xf.run(model, [[0], [1]]).output.rows] == [
        "0.3775407",
        "1.0000000",
    ]


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda net, x: x * x, "not linear"),
        (lambda net, x: xf.relu(x) * xf.relu(x), "not linear"),
        (lambda net, x: xf.relu(x) * x * x, "not linear"),
        (lambda net, x: (xf.relu(x) + 1) * x, "not linear"),
        (lambda net, x: net.feedforward("f", add={x: xf.relu(x) * xf.sweep(0, 3, 1)}), "sweep"),
        (lambda net, x: net.attend("a", query=x, key=x, add={x: x}), "needs a scoring"),
        (lambda net, x: attention([1], softcap=0), "positive"),
        (lambda net, x: net.positions({x: "0 < i < 2"}), "unexpected '<'"),
        (lambda net, x: xf.Real("7 % 2"), "unexpected '%'"),
    ],
)
def test_what_has_no_meaning_is_refused(build, cause):
    net = xf.Network()
    with pytest.raises(xf.InputError, match=cause):
        build(net, *net.coords(x=1))
