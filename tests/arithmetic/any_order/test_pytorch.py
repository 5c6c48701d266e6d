"""PyTorch's own kernels: they lie within the bounds, and the torch: arithmetics call them."""

from contextlib import nullcontext
from copy import deepcopy
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.engine.forward import forward
from exactformer.engine.inputs import as_input, embed
from exactformer.errors import Unbounded

torch = pytest.importorskip("torch")
F = torch.nn.functional
ANY_ORDER = {
    "float32": "float32,any-order",
    "float16": "float16,accumulator=float32,any-order",
    "bfloat16": "bfloat16,accumulator=float32,any-order",
}


def trace_of(model, rows, name):
    model = model.build() if isinstance(model, xf.Network) else model
    return forward(model, embed(model, [as_input(model, rows)]), arithmetic_named(name))


def holds(bounds, tensor):
    found = tensor.detach().double().numpy()
    return bool(((-bounds.real <= found) & (found <= bounds.imag)).all())


def ways_to_run(module, rows, causal):
    """The whole layer as one kernel, its parts with fused attention, and with unfused."""
    from torch.nn.attention import SDPBackend, sdpa_kernel

    mask = torch.ones(len(rows), len(rows), dtype=torch.bool).triu(1) if causal else None
    for way in (torch.no_grad(), nullcontext(), sdpa_kernel(SDPBackend.MATH)):
        with way:
            if isinstance(module, torch.nn.MultiheadAttention):
                for shown in (True, False):
                    yield module(*[rows[None]] * 3, attn_mask=mask, need_weights=shown)[0][0]
            else:
                yield module(rows[None], mask)[0]


@pytest.mark.parametrize("dtype", ANY_ORDER)
def test_attention_and_encoder_layers_are_within_the_bounds(dtype):
    bounded = []

    @settings(max_examples=16)
    @given(
        seed=st.integers(0, 1000),
        length=st.sampled_from([1, 3, 7, 20]),
        activation=st.sampled_from([None, "relu", "gelu"]),
        pre_norm=st.booleans(),
        causal=st.booleans(),
        size=st.sampled_from([1, 3, 0.1]),
    )
    def within(seed, length, activation, pre_norm, causal, size):
        torch.manual_seed(seed)
        module = torch.nn.TransformerEncoderLayer(
            8, 2, 12, 0.0, activation or "relu", batch_first=True, norm_first=pre_norm
        ).eval()
        module, rows = module if activation else module.self_attn, size * torch.randn(length, 8)
        model = xf.from_torch(module, mask="causal" if causal else None)
        try:
            bounds = trace_of(model, rows, ANY_ORDER[dtype]).steps[-1].state[0]
        except Unbounded:
            return
        bounded.append(seed)
        narrow = getattr(torch, dtype)
        for found in ways_to_run(deepcopy(module).to(narrow), rows.to(narrow), causal):
            assert holds(bounds, found)

    within()
    assert len(bounded) >= 3


def one_head(size, **options):
    net = xf.Network()
    (x,) = net.coords(x=size)
    net.attend("head", query=x, key=x, add={x: x}, **options)
    return net


def one_norm(size, kind="layer"):
    net = xf.Network()
    net.coords(x=size)
    net.norm("norm", kind=kind, epsilon=Fraction(1, 10**5))
    return net


@pytest.mark.parametrize("dtype", ANY_ORDER)
@pytest.mark.parametrize("length", [33, 600])
def test_fused_attention_over_many_keys_is_within_the_bounds(dtype, length):
    torch.manual_seed(0)
    rows = (torch.randn(length, 4) * torch.linspace(0.1, 1.5, length)[:, None]).bfloat16().float()
    net = one_head(4, scoring="softmax", scale=Fraction(1, 2))
    bounds = trace_of(net, rows, f"{ANY_ORDER[dtype]},inner=float32").steps[-1].heads[0].results
    vectors = rows[None, None].to(getattr(torch, dtype))
    assert holds(bounds[0], F.scaled_dot_product_attention(vectors, vectors, vectors)[0, 0])
    assert (bounds.real + bounds.imag).max() < 1 / 8


def test_equal_keys_need_not_score_equally():
    torch.manual_seed(0)
    net, row = one_head(64, scoring="leftmost-hardmax"), torch.randn(64)
    for length in range(2, 70, 3):
        keys = row.repeat(length, 1)
        block = trace_of(net, keys, "float32,any-order").steps[1].heads[0].blocks[0]
        assert holds(block.scores[0, 0], keys @ row)
        assert block.ranking.unknown.all()


def test_a_norm_of_equal_entries_need_not_be_zero():
    """No bound is given: a variance in one pass may be anything there."""
    with pytest.raises(Unbounded, match="variance may be lost"):
        trace_of(one_norm(4), [[30000] * 4], ANY_ORDER["bfloat16"])


def test_a_subnormal_operand_may_be_taken_as_zero():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.readout(x * 2**100)
    bounds = trace_of(net, [[Fraction(1, 2**130)]], ANY_ORDER["bfloat16"]).logits[0]
    product = torch.full((32, 32), 2.0**-130).bfloat16() @ (torch.eye(32) * 2.0**100).bfloat16()
    assert all(holds(bounds, x) for x in (product, torch.zeros(1), torch.tensor(2.0**-30)))


def test_a_cast_may_round_twice():
    bounds = arithmetic_named("bfloat16,any-order").array([xf.Real("1 + 2^-8 + 2^-40")])
    assert holds(bounds, torch.tensor(1 + 2**-8 + 2**-40, dtype=torch.float64).bfloat16())
    assert (-bounds.real, bounds.imag) == (1, 1 + 2**-7)


def test_a_masked_value_that_overflows_leaves_no_bound():
    net = xf.Network()
    x, out = net.coords(x=1, out=1)
    net.attend("head", query=0, key=0, add={out: 2 * x}, scoring="softmax", pattern="causal")
    statement = xf.forall(
        input=lambda: [[1, 0], [40000, 0]], holds=lambda run: xf.gt(run.output["out"][0], 1)
    )
    claim = xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)
    assert xf.check(claim, arithmetic="float16").verdict == "verified"
    assert xf.check(claim, arithmetic="torch:float16").verdict == "estimated-false"
    result = xf.check(claim, arithmetic=ANY_ORDER["float16"])
    assert result.verdict == "undecided"
    assert "layer 'head': a number may overflow float16" in result.reason


@pytest.mark.parametrize("dtype", ANY_ORDER)
@pytest.mark.parametrize("causal", [False, True])
def test_a_torch_arithmetic_gives_the_bits_of_pytorchs_functions(dtype, causal):
    torch.manual_seed(0)
    rows = torch.randn(9, 8).to(getattr(torch, dtype))
    net = one_head(8, scoring="softmax", scale="1/sqrt(d)", pattern="causal" if causal else "full")
    net.norm("norm", kind="layer", epsilon=Fraction(1, 10**5))
    mixed = F.scaled_dot_product_attention(*[rows[None, None]] * 3, is_causal=causal)[0, 0]
    expected = F.layer_norm(rows + mixed, (8,)).float().numpy()
    assert np.array_equal(
        trace_of(net, rows.float(), f"torch:{dtype}").steps[-1].state[0], expected
    )


def test_pytorch_widens_where_the_default_rounding_overflows():
    rows = [[300, 300, -300, 300]]
    found = xf.run(one_norm(4, "rms"), rows, arithmetic="torch:fp16").output.rows
    assert found == [[1, 1, -1, 1]]
    net = one_head(64, scoring="softmax", scale="1/sqrt(d)")
    assert xf.run(net, [[32] * 64] * 2, arithmetic="torch:float16")["head"].results()[0][0] == 32
