"""What enters a wide kernel is in the narrow format. Each claim here fails on PyTorch's kernels."""

from fractions import Fraction

import pytest

import exactformer as xf
from tests.decoders import claim_of

torch = pytest.importorskip("torch")
F = torch.nn.functional
WIDE = "bfloat16,accumulator=float32,inner=float32"


def verdicts(model, input, holds, arithmetic=WIDE):
    claim = claim_of(model, xf.forall(input=lambda: input, holds=holds))
    names = ["exact", f"torch:{arithmetic.partition(',')[0]}", f"{arithmetic},any-order"]
    exact, real, any_order = (xf.check(claim, arithmetic=name).holds for name in names)
    return exact, real, bool(any_order)


class Module(torch.nn.Module):
    def __init__(self, compute, *tensors):
        super().__init__()
        self.compute, self.tensors = compute, torch.nn.ParameterList(map(torch.tensor, tensors))

    def forward(self, tokens):
        return self.compute(self.tensors[0][tokens], *self.tensors[1:])


def pooled(x, query, bias):
    return F.scaled_dot_product_attention(query, x[:, None], x[:, None])[:, 0] + bias


def after_a_norm(x, gain, bias):
    return F.rms_norm(x, (2,), eps=1e-6) * gain + bias


def zero_over_zero(x, bias):
    return F.normalize(F.pad(x, (0, 0, 1, -1)), dim=-1)[:, :1] + bias


@pytest.mark.parametrize(
    ("parts", "arithmetic"),
    [
        ((pooled, [[1.0, 0], [0, 1]], [[[[100.0, 100.24]]]], [1 / 32, 0]), WIDE),
        ((after_a_norm, [[3.0, 1], [3, 1]], [1.0, 0], [-1.34375, -0.001]), WIDE),
        ((zero_over_zero, [[1.0, 2], [2, 1]], [0, 8.0]), "float16"),
    ],
)
def test_imported(parts, arithmetic):
    model = xf.from_torch(Module(*parts), vocabulary=2, max_length=2)
    assert verdicts(model, [0, 1], lambda run: xf.eq(run.label, 1), arithmetic) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("options", "key"),
    [
        ({"scoring": "softmax", "score_bias": "100 + 6*(1 - j)/25"}, 0),
        ({"scoring": "relu"}, Fraction(1, 128)),
    ],
)
def test_built(options, key):
    net = xf.Network()
    k, v, y = net.coords(k=2, v=1, y=1)
    net.attend("head", query=[1, 1], key=k, add={y: v}, **options)
    rows = [[4, key, 1, 0], [4, 0, -1, 0]]
    assert verdicts(net, rows, lambda run: xf.gt(run.output["y"][1], 0)) == (True, False, False)
