"""Imported modules against PyTorch's own forward pass, in float64."""

import json
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import exactformer as xf
from exactformer.formats.model_file.writer import model_to_json
from exactformer.formats.state_dict import Architecture, load_state_dict
from exactformer.formats.torch.importer import from_torch

torch = pytest.importorskip("torch")
nn = torch.nn
save_file = pytest.importorskip("safetensors.torch").save_file

WIDTH, LENGTH = 4, 3
BOUND = 1e-11  # Some hundred roundings of 2^-53, on numbers below 100.
BLOCKED = torch.tensor([[False, True, False], [True, True, False], [False, False, True]])
CAUSAL = torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu(1)
ADDITIVE = torch.zeros(LENGTH, LENGTH, dtype=torch.float64).masked_fill(BLOCKED, -torch.inf)
MASKS = {"none": (None, None), "bool": (BLOCKED,) * 2, "float": (ADDITIVE,) * 2}
MASKS["named"] = ("causal", CAUSAL)


def randomised(module):
    """PyTorch starts with zero biases, unit gains and equal layers, which would hide mistakes."""
    torch.manual_seed(0)
    for parameter in module.double().parameters():
        nn.init.normal_(parameter, std=0.7)
    return module.eval()


def layer(heads=2, **options):
    return randomised(nn.TransformerEncoderLayer(WIDTH, heads, 5, **options))


def encoder(norm=None, **options):
    return randomised(nn.TransformerEncoder(layer(**options), 2, norm, enable_nested_tensor=False))


def rows():
    return torch.randn(LENGTH, WIDTH, dtype=torch.float64, generator=torch.manual_seed(1))


def output(model, x, arithmetic="float64"):
    return xf.run(
        model, [[*map(Fraction, row)] for row in x.tolist()], arithmetic=arithmetic
    ).output


def assert_agrees(model, x, expected, arithmetic="float64"):
    found = [entry for row in output(model, x, arithmetic).rows for entry in row]
    for ours, theirs in zip(found, expected.flatten().tolist(), strict=True):
        assert -Fraction(BOUND) < ours - Fraction(theirs) < Fraction(BOUND)


@pytest.mark.parametrize(
    ("norm_first", "batch_first", "heads", "mask"),
    list(product([False, True], [False, True], [1, 2, 4], MASKS)),
)
def test_an_encoder_agrees(norm_first, batch_first, heads, mask):
    module = encoder(
        nn.LayerNorm(WIDTH), norm_first=norm_first, batch_first=batch_first, heads=heads
    )
    (ours, theirs), x = MASKS[mask], rows()
    expected = module(x.unsqueeze(0 if batch_first else 1), mask=theirs)
    assert_agrees(from_torch(module, mask=ours), x, expected)


@pytest.mark.parametrize("arithmetic", ["exact", "ball:100"])
@pytest.mark.parametrize(
    "options",
    [
        {"activation": "gelu", "norm_first": True},
        {"activation": nn.GELU(approximate="tanh"), "layer_norm_eps": 0.25},
        {"activation": nn.ReLU(), "bias": False},
        {"activation": torch.tanh},
    ],
)
def test_a_layer_agrees_over_the_reals(options, arithmetic):
    module, x = layer(**options), rows()
    assert_agrees(from_torch(module), x, module(x), arithmetic)


@pytest.mark.parametrize(
    "norm", [None, nn.RMSNorm(WIDTH, eps=0.5), nn.LayerNorm(WIDTH, elementwise_affine=False)]
)
def test_each_final_norm_agrees(norm):
    module, x = encoder(norm), rows()
    assert_agrees(from_torch(module), x, module(x))


def test_shared_layers_are_each_carried_over():
    module, x = encoder(), rows()
    module.layers[1] = module.layers[0]
    assert_agrees(from_torch(module), x, module(x))


@pytest.mark.parametrize("bias", [False, True])
def test_attention_alone_has_no_residual(bias):
    module, x = randomised(nn.MultiheadAttention(WIDTH, 2, bias=bias)), rows()
    assert_agrees(from_torch(module, mask=BLOCKED), x, module(x, x, x, attn_mask=BLOCKED)[0])


def test_a_fully_masked_row_attends_to_the_zero_vector():
    module = randomised(nn.MultiheadAttention(WIDTH, 2, bias=False))
    model = from_torch(module, mask=torch.ones(LENGTH, LENGTH, dtype=torch.bool).triu())
    assert output(model, rows(), "exact").rows[0] == (0,) * WIDTH


def test_an_imported_float_is_its_binary_value():
    """torchwright's leak: float32(0.02) · 50 is not 1."""
    module = nn.MultiheadAttention(1, 1)
    with torch.no_grad():
        module.in_proj_weight.fill_(0.02)
        module.out_proj.weight.fill_(50)
        module.out_proj.bias.fill_(-1)
    assert xf.run(from_torch(module), [[1]]).output.rows[0] == (Fraction(-3, 2**27),)
    assert xf.Real("0.02") * 50 - 1 == 0


class OwnBlock(nn.TransformerEncoderLayer):
    def _ff_block(self, x):
        return x


class OwnForward(nn.Linear):
    def forward(self, x):
        return x


class Preset(nn.TransformerEncoderLayer):
    def __init__(self):
        super().__init__(WIDTH, 2, 5)


def test_a_subclass_that_only_sets_up_is_read():
    module, x = randomised(Preset()), rows()
    assert_agrees(from_torch(module), x, module(x))


def changed(change):
    module = encoder()
    change(module.layers[1])
    return module


def with_part(name, part):
    return changed(lambda each: setattr(each, name, part))


REFUSED = {
    "add_bias_kv": lambda: nn.MultiheadAttention(WIDTH, 2, add_bias_kv=True),
    "add_zero_attn": lambda: nn.MultiheadAttention(WIDTH, 2, add_zero_attn=True),
    "kdim": lambda: nn.MultiheadAttention(WIDTH, 2, kdim=3),
    "a TransformerDecoderLayer cannot": lambda: nn.TransformerDecoderLayer(WIDTH, 2, 5),
    "its own _ff_block": lambda: OwnBlock(WIDTH, 2, 5).eval(),
    "layers.1: linear1: a OwnForward with its own": lambda: with_part("linear1", OwnForward(4, 5)),
    "its own forward": lambda: with_part("forward", lambda x: x),
    "norm1: a Identity": lambda: with_part("norm1", nn.Identity()),
    "a norm over": lambda: with_part("norm2", nn.LayerNorm([LENGTH, WIDTH])),
    "eps=None": lambda: encoder(nn.RMSNorm(WIDTH)),
    "dropout1: a ReLU": lambda: with_part("dropout1", nn.ReLU()),
    "fused kernel": lambda: with_part("activation", torch.tanh),
    "hook on layers.1.norm1": lambda: changed(lambda x: x.norm1.register_forward_hook(print)),
    "hook on layers.1 ": lambda: changed(lambda x: x.register_forward_pre_hook(print)),
    "silu": lambda: layer(activation=nn.functional.silu),
    "LeakyReLU": lambda: layer(activation=nn.LeakyReLU()),
    "self_attn: active dropout": lambda: layer().train(),
    "dropout2: active dropout": lambda: changed(lambda x: x.dropout2.train()),
    r"linear2.bias\[0\] is nan": lambda: changed(lambda x: x.linear2.bias.data.fill_(torch.nan)),
    "layers.1.gate": lambda: with_part("gate", nn.Parameter(torch.ones(1))),
    "batch_first": lambda: changed(lambda x: setattr(x.self_attn, "batch_first", True)),
    "plain dense tensor": lambda: nn.MultiheadAttention(WIDTH, 2, device="meta"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_carried_over_is_refused_by_name(cause):
    with pytest.raises(xf.InputError, match=cause):
        from_torch(REFUSED[cause]())


@pytest.mark.parametrize(
    ("mask", "cause"),
    [
        (CAUSAL * torch.nan, "nan is not a real number"),
        (CAUSAL.int(), "int32"),
        (CAUSAL[None], "one square mask"),
        (CAUSAL.tolist(), "expected a tensor"),
        ("casual", "did you mean 'causal'"),
    ],
)
def test_a_bad_mask_is_refused(mask, cause):
    with pytest.raises(xf.InputError, match=f"mask: .*{cause}"):
        from_torch(layer(), mask=mask)


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("kind", ["attention", "layer", "encoder"])
def test_a_safetensors_file_gives_the_same_model(kind, dtype, tmp_path):
    options = {"norm_first": True, "activation": "gelu", "layer_norm_eps": 0.25}
    said = {"norm_order": "pre", "activation": "gelu", "epsilon": xf.Real("1/4")}
    module = {
        "attention": lambda: randomised(nn.MultiheadAttention(WIDTH, 2)),
        "layer": lambda: layer(**options),
        "encoder": lambda: encoder(nn.LayerNorm(WIDTH, eps=0.25), **options),
    }[kind]().to(dtype)
    save_file(module.state_dict(), path := str(tmp_path / "weights.safetensors"))
    architecture = Architecture(heads=2, pattern="causal", **({} if kind == "attention" else said))
    expected = model_to_json(from_torch(module, mask="causal"))
    assert model_to_json(load_state_dict(path, architecture)) == expected


def test_a_model_file_keeps_every_bit(tmp_path):
    module, path = encoder(nn.LayerNorm(WIDTH)), tmp_path / "model.json"
    xf.save(from_torch(module), path)
    weight = json.loads(path.read_text())["layers"][2]["hidden"]["weight"]
    exact = np.vectorize(Fraction)(module.layers[0].linear1.weight.detach().numpy().T)
    assert [[Fraction(x) for x in row] for row in weight] == exact.tolist()
    assert_agrees(xf.load(path), rows(), module(rows()))


def test_the_manuals_example_runs(capsys):
    page = (Path(__file__).parents[3] / "docs" / "pytorch.md").read_text(encoding="utf-8")
    exec(page.split("```text")[1].split("```")[0], {})
    assert "tensor([" in capsys.readouterr().out
