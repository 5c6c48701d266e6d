"""Imported models under the options, in any order, on PyTorch's kernels, and why they fail."""

from copy import deepcopy
from functools import cache
from itertools import product

import numpy as np
import pytest

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.report.findings import findings

torch = pytest.importorskip("torch")
nn, F = torch.nn, torch.nn.functional

from tests.modules import GPT, ByHand, Encoder, Parts, logits_of, seeded  # noqa: E402

LENGTH = 3
INPUTS = list(product(range(5), repeat=LENGTH))


class OneLength(nn.Module):
    """It refuses other lengths, so that it is exported only once."""

    def __init__(self, module):
        super().__init__()
        self.inner = module

    def forward(self, tokens):
        return self.inner(tokens.view(1, LENGTH))


class Small(Parts):
    """A norm, a head and an activation, as a built model has them."""

    def __init__(self):
        super().__init__()
        self.norm, self.last = nn.LayerNorm(8), nn.RMSNorm(8, eps=1e-5)
        for weights in (*self.norm.parameters(), self.last.weight):
            nn.init.normal_(weights)

    def forward(self, tokens):
        x = self.norm(self.embed(tokens))[None]
        mixed = F.scaled_dot_product_attention(self.q(x), self.k(x), self.v(x), scale=0.3)[0]
        return self.last(self.o(F.gelu(self.o(mixed))))[..., :5]


class Fragile(nn.Module):
    """Its last row should copy the last token. Token 4 overflows, and in bfloat16 biases merge."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding.from_pretrained(torch.diag(torch.tensor([1.0, 1, 1, 1, 300])))
        self.norm = nn.RMSNorm(5, eps=1e-5)
        self.bias = nn.Parameter(torch.tensor([0.0, 2048, 2052]))

    def forward(self, tokens):
        x = self.norm(self.embed(tokens))[None]
        return F.scaled_dot_product_attention(0 * x, x, x, self.bias.expand(3, 3))[0]


@cache
def imported(style):
    module = OneLength(seeded(style).float())
    return module, xf.from_torch(module, vocabulary=5, max_length=LENGTH)


def logits(model, name, inputs=INPUTS):
    return forward(model, embed(model, inputs), arithmetic_named(name)).logits


def pytorchs(module, dtype, inputs):
    narrow = deepcopy(module).to(getattr(torch, dtype))
    return np.stack([logits_of(narrow, each).float().numpy() for each in inputs])


@pytest.mark.parametrize(
    ("style", "name"),
    [
        *((style, "float32") for style in (GPT, ByHand, Encoder, Small)),
        (Encoder, "float16,accumulator=float32"),
        (Encoder, "bfloat16,accumulator=float32,inner=float32"),
    ],
)
def test_pytorch_and_our_own_runs_are_within_the_bounds(style, name):
    (module, model), dtype = imported(style), name.partition(",")[0]
    bounds = logits(model, f"{name},any-order")[::9]
    ours = [logits(model, x, INPUTS[::9]) for x in (name, f"{name},saturate", f"torch:{dtype}")]
    for found in [*ours, pytorchs(module, dtype, INPUTS[::9])]:
        assert ((-bounds.real <= found) & (found <= bounds.imag)).all()


@pytest.mark.parametrize("style", [GPT, Small])
@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_a_torch_arithmetic_gives_the_modules_own_bits(style, dtype):
    (module, model), inputs = imported(style), [(3, 0, 4)]
    assert np.array_equal(logits(model, f"torch:{dtype}", inputs), pytorchs(module, dtype, inputs))


def built_like(module):
    def linear(x, layer):
        weights, biases = (y.detach().numpy() for y in layer.parameters())
        rows = zip(weights, biases, strict=True)
        return [sum((x[i] * exact(w) for i, w in enumerate(row)), exact(b)) for row, b in rows]

    def exact(x):
        return xf.Real(float(x).as_integer_ratio()[0]) / float(x).as_integer_ratio()[1]

    def norm(layer):
        names = {"weight": "gain", "bias": "bias"}
        given = {names[k]: list(map(exact, x.tolist())) for k, x in layer.named_parameters()}
        return given | {"epsilon": exact(layer.eps)}

    net = xf.Network()
    (x,) = net.coords(x=8)
    net.embed({i: {x: list(map(exact, row))} for i, row in enumerate(module.embed.weight.tolist())})
    net.norm("first", kind="layer", **norm(module.norm))
    query, key, value = (linear(x, each) for each in (module.q, module.k, module.v))
    options = {"scoring": "softmax", "scale": exact(0.3), "residual": False}
    net.attend("head", query=query, key=key, add={x: value}, **options)
    units = [each.activate("gelu") for each in linear(x, module.o)]
    net.feedforward("units", add={x: linear(units, module.o)}, residual=False)
    net.norm("last", kind="rms", **norm(module.last))
    return net.build()


@pytest.mark.parametrize("name", ["bfloat16,inner=float32", "e4m3,inner=float16,saturate"])
def test_an_inner_format_means_what_it_does_for_a_built_model(name):
    (module, model), inputs = imported(Small), INPUTS[::9]
    built = built_like(module.inner)
    expected = forward(built, embed(built, inputs), arithmetic_named(name)).steps[-1].state
    assert np.array_equal(logits(model, name, inputs), expected[..., :5])
    assert not np.array_equal(logits(model, name.partition(",")[0], inputs), expected[..., :5])


@pytest.mark.parametrize("option", ["divide-last", "scale-first", "rounded-angles"])
@pytest.mark.parametrize("rest", ["", ",any-order"])
def test_an_option_that_means_nothing_for_a_graph_is_refused(option, rest):
    with pytest.raises(xf.InputError, match=f"leave out {option}"):
        xf.run(imported(Small)[1], [0, 1, 2], arithmetic=f"float16,{option}{rest}")


@cache
def copying():
    statement = xf.generates(
        a=xf.sequences(range(5), LENGTH), prompt=lambda a: a, writes=lambda a: a[-1:]
    )
    return xf.Proof("test").claim(lambda: imported(Fragile)[1], name="copy")(lambda: statement)


def test_an_overflow_is_placed_in_the_module():
    result = xf.check(copying(), arithmetic="float16")
    where = result.departure.value
    assert (result.verdict, where.cause, where.found) == ("refuted", "overflow", float("inf"))
    assert where.layer.startswith("inner.norm (test_imported_models.py, line")
    assert "Collision" not in dict(findings(result))
    assert xf.check(copying(), arithmetic="float16,inner=float32").verdict == "verified"
    assert xf.check(copying(), arithmetic="torch:float16").verdict == "estimated-true"


def test_colliding_biases_are_found_in_their_head():
    result = xf.check(copying(), arithmetic="bfloat16")
    where, collision = result.departure.decision, result.departure.collision
    assert (where.head, where.row, where.exact, where.found) == (0, 2, [2], [1, 2])
    assert (where.cause, collision.rows, collision.found) == ("collision", (1, 2), (2048,))
    assert where.layer.startswith("inner (test_imported_models.py, line")


def test_a_precision_report_on_what_a_module_writes():
    report = xf.precision(copying(), margin=1, max_width=16)
    verdicts = {name: result.verdict for name, result in report.any_order.items()}
    assert [verdicts[x] for x in ("float32", "float16")] == ["verified", "refuted"]
    assert report.least_float_bits == 10
