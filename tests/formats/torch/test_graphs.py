"""Importing any module through torch.export. PyTorch in float64 is the reference."""

import math
import random
from fractions import Fraction
from itertools import product

import pytest

import exactformer as xf
from tests.decoders import claim_of

torch = pytest.importorskip("torch")
modules = pytest.importorskip("tests.modules")
Rules = pytest.importorskip("exactformer.formats.torch.graph.operators").Rules
nn = torch.nn

NAMES = [style.__name__ for style in modules.STYLES]
WORDS = [random.Random(n).choices(range(modules.VOCABULARY), k=n) for n in range(1, 7)]


def agrees(ours, theirs, bits=40):
    """PyTorch rounds too, so it must lie in an interval around ours."""
    slack = Fraction(1, 2**bits)
    return all(
        x - slack < Fraction(y) < x + slack for x, y in zip(ours, theirs.tolist(), strict=True)
    )


@pytest.mark.parametrize("style", NAMES)
def test_logits_and_tokens_are_those_of_pytorch(imported, style, tmp_path):
    module, model = imported(style)
    xf.save(model, tmp_path / "model.json")
    model = xf.load(tmp_path / "model.json")
    for word in WORDS:
        theirs = modules.logits_of(module, word)
        for arithmetic in ("exact", "ball:128"):
            run = xf.run(model, word, arithmetic=arithmetic)
            assert all(agrees(run.logits[k], theirs[k]) for k in range(-len(theirs), 0))
    for arithmetic, bits in [("float32", 12), ("numpy:float64", 40), ("mpmath:80", 40)]:
        run = xf.run(model, WORDS[3], arithmetic=arithmetic)
        assert agrees(run.logits[-1], modules.logits_of(module, WORDS[3])[-1], bits)
    assert xf.generate(model, WORDS[1], 5).tokens == modules.decoded(module, WORDS[1], 5)


@pytest.mark.parametrize("style", NAMES)
def test_a_claim_about_what_it_writes_is_verified_and_can_fail(imported, style):
    module, model = imported(style)
    table = {s: modules.decoded(module, s, 2) for s in product(range(5), repeat=3)}

    def check(table):
        statement = xf.generates(s=list(table), prompt=lambda s: s, writes=lambda s: table[s])
        return xf.check(claim_of(model, statement), cross_check=1)

    assert check(table).verdict == "verified"
    first, second = table[4, 2, 1]
    wrong = check(table | {(4, 2, 1): [first, (second + 1) % 5]}).counterexample
    assert (wrong.inputs, wrong.written, wrong.step) == ([[4, 2, 1]], [first, second], 1)


def test_heads_are_found(imported):
    module, model = imported("FiniteMask")
    word = [3, 0, 4, 1]
    x = module.embed(torch.tensor(word))
    scores = (5 * torch.tanh(module.q(x) @ module.k(x).mT) - 2.0 * modules.later(4)).detach()
    stage = xf.run(model, word).output
    for row in range(4):
        assert stage.attends(row) == {scores[row].argmax().item()}
        assert agrees(stage.weights(row).values(), scores[row].softmax(-1))
    assert list(xf.run(imported("GPT")[1], word).output.weights(1, head=3)) == [0, 1]


def test_a_row_without_logits_is_refused(imported):
    with pytest.raises(xf.InputError, match="last row"):
        xf.run(imported("ComplexRotary")[1], WORDS[2]).logits[0]


def test_tensors_that_pytorch_computed_are_reported(imported):
    statement = xf.forall(t=[0], input=lambda t: [t, t], holds=lambda run, t: xf.ge(run.label, 0))
    found = [xf.check(claim_of(imported(x)[1], statement)).computed_tensors for x in NAMES[:2]]
    assert found[0] == []
    assert any("cos" in origin for origin in found[1])


def with_forward(forward, **parts):
    class Module(modules.Parts):
        def __init__(self):
            super().__init__()
            vars(self)["_modules"].update(parts)

        def forward(self, tokens):
            return self.unembed(forward(self, self.embed(tokens), tokens))

    return Module()


def drifting(self, x, tokens, calls=[]):  # noqa: B006
    calls.append(1)
    return x * len(calls)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda _, x, t: torch.lgamma(x), r"test_graphs.py, line \d+.*aten.lgamma"),
        (
            lambda _, x, t: x if t[0, 0] > 1 else -x,
            r"test_graphs.py, line \d+: it branches in Python",
        ),
        (lambda self, x, t: self.drop(x), r"drop.*dropout is active; call .eval\(\)"),
        (lambda _, x, t: x + torch.rand(8), "is random"),
        (lambda _, x, t: x * math.inf, "not finite|infinity"),
        (lambda _, x, t: x[:, :, None], "logits are floats of shape"),
        (drifting, "does not agree with the module|called again"),
        (lambda _, x, t: x * random.random() - 1e9 * (t[..., None] == 4), "agree|called again"),
        (lambda self, x, t: self.encoder(x, src_key_padding_mask=t == 3), "enable_nested_tensor"),
    ],
)
def test_what_cannot_be_carried_over_gets_one_line(forward, message, capfd):
    encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 4, batch_first=True), 1)
    module = with_forward(forward, drop=nn.Dropout(), encoder=encoder.eval())
    with pytest.raises(xf.InputError, match=message) as caught:
        xf.from_torch(module, vocabulary=5, max_length=3)
    assert "\n" not in str(caught.value)
    assert capfd.readouterr() == ("", "")


def test_a_wrong_rule_is_caught_beside_a_banned_logit(monkeypatch):
    class Banning(modules.Parts):
        def forward(self, tokens):
            return self.unembed(self.embed(tokens).relu()).masked_fill(torch.arange(5) == 0, -1e9)

    monkeypatch.setattr(Rules, "relu", lambda _, x: x)
    with pytest.raises(xf.InputError, match="does not agree"):
        xf.from_torch(Banning(), vocabulary=5, max_length=1)


def test_rarer_operators():
    def forward(self, x, tokens):
        x = torch.where(x[..., :1] > 0.1, x, -x) * (tokens < 4).sum(1, dtype=torch.bool)
        x[tokens == 2] = 0.5
        return nn.functional.normalize(x + 1, dim=-1) ** torch.tensor(2.0) + x.logsumexp(1, True)

    module = with_forward(forward)
    module.embed.weight.data[3, 0] = 0.1
    model = xf.from_torch(module, vocabulary=5, max_length=2)
    for word in product(range(5), repeat=2):
        assert agrees(xf.run(model, word).logits[-1], modules.logits_of(module, word)[-1], 16)


def test_the_commands_take_an_imported_model(cli, write):
    write(
        "pooled.py",
        "from tests import modules\ndef build(): return modules.seeded(modules.Pooled)\n",
    )
    write("answer.py", "import pooled, tests.modules as m\nmodule = pooled.build()\n"
          "def last(tokens): return m.decoded(module, tokens, 1)[0]\n")  # fmt: skip
    write("input.json", [1, 2])
    assert cli("import torch pooled.py:build --vocabulary 5 --max-length 3 -o m.json").status == 0
    written = modules.decoded(modules.seeded(modules.Pooled), [1, 2], 2)
    assert cli("run m.json input.json --steps 2 --json").json["tokens"] == written
    assert "imported for lengths from 1 to 3" in cli("run m.json input.json --steps 3").refusal
    assert cli("run m.json input.json --trace").status == 0
    assert cli("check m.json --against answer.py:last --lengths 1..3").status == 0
    write("mask.json", [[1, 0], [1, 1]])
    assert "imported graph" in cli("run m.json input.json --mask mask.json").refusal
