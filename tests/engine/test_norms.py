from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.arithmetic.base import Arithmetic
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.arithmetic.rigorous import Exact
from exactformer.diagnosis.departure import compare_with_exact
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.errors import InputError, Undecided

EVERY = ["exact", "ball:64", "mpmath:64", "numpy:float32", "float16", "e4m3", "fixed:8", "float:60"]


def normed(width, **options):
    net = xf.Network()
    net.coords(x=width)
    net.norm("norm", **options)
    return net.build()


def test_ten_zeros_stay_zeros_but_not_once_epsilon_underflows():
    model = normed(10, kind="layer", epsilon="10^-12")
    zeros = as_input(model, [[0] * 10])
    assert xf.run(model, zeros).output.rows == [(0,) * 10]
    departure = compare_with_exact([model], [zeros], arithmetic_named("float16"), None).value
    assert (str(departure.found), departure.exact, departure.cause) == ("nan", 0, "underflow")


@pytest.mark.parametrize("arithmetic", EVERY)
@pytest.mark.parametrize(("kind", "row"), [("rms", [0, 0]), ("layer", [3, 3])])
def test_at_epsilon_zero_a_zero_vector_stays_zero(arithmetic, kind, row):
    model = normed(2, kind=kind, epsilon=0, bias=[0, 1])
    assert xf.run(model, [row], arithmetic=arithmetic).output.rows == [(0, 1)]


def test_a_vector_whose_squares_underflow_is_not_taken_for_zero():
    model = normed(1, kind="rms", epsilon=0)
    tiny = as_input(model, [["2^-20"]])
    departure = compare_with_exact([model], [tiny], arithmetic_named("float16"), None).value
    assert (str(departure.found), departure.exact, departure.cause) == ("inf", 1, "underflow")


@pytest.mark.parametrize("arithmetic", ["exact", "ball:64"])
def test_a_vector_that_may_be_zero_leaves_the_run_undecided(arithmetic):
    hidden_zero = "cos(1)^2 + sin(1)^2 - 1"
    with pytest.raises(Undecided, match="variance"):
        xf.run(normed(1, kind="rms", epsilon=0), [[hidden_zero]], arithmetic=arithmetic)


@pytest.mark.parametrize("kind", ["rms", "layer"])
@pytest.mark.parametrize("key", [(2, 1, 0), (3**80, 5**60 + 1, 7), ("sqrt(2)", "sqrt(3)", 1)])
def test_keys_made_equal_by_a_norm_tie(kind, key):
    net = xf.Network()
    k, out = net.coords(k=3, out=1)
    norm = {"kind": kind, "epsilon": 0, "on": k}
    net.attend("find", query=k, key=k, add={out: 1}, scoring="average-hardmax", norm=norm)
    rows = [[xf.Real(x) * Fraction(1, count) for x in (*key, 0)] for count in (3, 5)]
    run = xf.run(net, rows)
    assert run["find"].attends(0) == {0, 1}
    assert run.output["k"] == [tuple(row[:3]) for row in rows]


@pytest.mark.parametrize("activation", ["gelu", "gelu-tanh"])
def test_two_gelus_make_the_identity_exactly(activation):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("copy", add={y: x.activate(activation) - (-x).activate(activation)})
    assert xf.run(net, [["2/3", 0], [0, 0]]).output["y"] == [Fraction(2, 3), 0]


def test_an_arithmetic_without_roots_refuses_a_norm_by_name():
    class Rootless(Exact):
        name = "rootless"

        def _apply(self, operation, *arrays):
            return (Arithmetic if operation == "sqrt" else Exact)._apply(self, operation, *arrays)

    model = normed(1, kind="rms", epsilon=0)
    with pytest.raises(InputError, match="'norm': the arithmetic rootless has no square root"):
        forward(model, embed(model, [as_input(model, [[1]])]), Rootless())


@pytest.mark.parametrize(("activation", "approximate"), [("gelu", "none"), ("gelu-tanh", "tanh")])
@pytest.mark.parametrize("kind", ["layer", "rms"])
def test_norms_and_gelus_are_those_of_pytorch(kind, activation, approximate):
    torch = pytest.importorskip("torch")
    net = xf.Network()
    (x,) = net.coords(x=3)
    norm = {"kind": kind, "epsilon": "1/4"}
    net.feedforward("f", add={x: x.activate(activation)}, norm=norm, residual=False)
    (found,) = xf.run(net, [[1, -2, 5]], arithmetic="float64").output.rows
    row = torch.tensor([1, -2, 5], dtype=torch.float64)
    seen = getattr(torch.nn.functional, f"{kind}_norm")(row, [3], eps=0.25)
    wanted = torch.nn.functional.gelu(seen, approximate=approximate).tolist()
    assert [float(each.fraction()) for each in found] == pytest.approx(wanted, rel=1e-12)
