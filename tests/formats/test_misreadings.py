"""Files and modules that have one meaning get it, and those with two are refused."""

import io
import json
from fractions import Fraction

import numpy as np
import pytest
import sympy

import exactformer as xf
from exactformer.formats.inputs.masks import load_pattern
from exactformer.formats.npy import parse_npy


@pytest.fixture
def document(tmp_path):
    net = xf.Network()
    net.coords(z=1, a=2, mid=1)
    xf.save(net, tmp_path / "model.json")
    return json.loads((tmp_path / "model.json").read_text())


@pytest.mark.parametrize("order", [sorted, reversed, lambda keys: sorted(keys, key=len)])
def test_the_order_of_keys_means_nothing(document, write, tmp_path, order):
    document["coordinates"] = {
        x: document["coordinates"][x] for x in order(document["coordinates"])
    }
    write("model.json", {key: document[key] for key in order(document)})
    assert xf.run(xf.load(tmp_path / "model.json"), [[1, 2, 3, 4]]).output["a"] == [(2, 3)]


def test_a_file_that_states_no_order_is_refused_once_it_is_sorted(document, write, tmp_path):
    del document["coordinate_order"]
    write("model.json", document)
    assert xf.load(tmp_path / "model.json").column_names[0] == "z"
    write("model.json", json.dumps(document, sort_keys=True))
    with pytest.raises(xf.InputError, match="keys are sorted"):
        xf.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Jan-02,Mar-04\n3,4", "date"),
        ("Mär 04;Okt 12\n3;4", "date"),
        ("janv.-02;x\n3;4", "date"),
        ("1,,2\n3,,4", "column 2 is empty"),
    ],
)
def test_a_sheet_that_was_mangled(cli, write, text, cause):
    write("model.json", {"format": "exactformer-model/1", "width": 2, "layers": []})
    write("rows.csv", text)
    assert cause in cli("run model.json rows.csv").refusal


@pytest.mark.parametrize(
    "text",
    [
        ",a,b,c\na,1,0,0\nb,1,1,0\nc,0,1,1",
        ",c,a,b\na,0,1,0\nb,0,1,1\nc,1,0,1",
        "token;[CLS];the;7\n[CLS];1;0;0\nthe;1;1;0\n7;0;1;1",
        '"a" "b" "c"\n"a" 1 0 0\n"b" 1 1 0\n"c" 0 1 1',
    ],
)
def test_a_mask_with_named_rows_and_columns(write, tmp_path, text):
    write("mask.csv", text)
    assert load_pattern(str(tmp_path / "mask.csv")) == ((0,), (0, 1), (1, 2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\nb,1,0\nc,1,1", "same names"),
        (",a,b\na,1,\nb,1,", "column 3 is empty"),
        ("1,,0\n1,,1", "column 2 is empty"),
    ],
)
def test_a_mask_whose_columns_are_amiss(write, tmp_path, text, cause):
    write("mask.csv", text)
    with pytest.raises(xf.InputError, match=cause):
        load_pattern(str(tmp_path / "mask.csv"))


def test_float_tokens_and_labels_go_through_files_and_back(cli, write):
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.embed({0.1: {x: -1}, 2.0: {x: 1}})
    net.readout({0.1 * 3: -x, 6.0: x})
    xf.save(net, "model.json")
    write("f.py", "def f(xs): return [3 * x for x in xs]\ndef g(xs): return [6] * len(xs)")
    assert cli("check model.json --against f.py:f --lengths 1..3").status == 0
    (claim,) = cli("check model.json --against f.py:g --lengths 1 --json").json["claims"]
    write("found.json", claim["counterexample"]["inputs"][0])
    write("typed.txt", "0.1")
    for name in ("found.json", "typed.txt"):
        assert cli(f"run model.json {name} --json").json["answer"] == str(Fraction(0.1 * 3))


@pytest.mark.parametrize(
    ("name", "program", "options"),
    [
        ("halve_n3", "[x / 2 for x in xs]", "--lengths 1..3"),
        (
            "frac_prevs_n5",
            "[xs[: i + 1].count('x') / (i + 1) or False for i in range(len(xs))]",
            "--lengths 1..3 --tolerance 1/1000",
        ),
    ],
)
def test_a_rasp_program_as_the_reference(cli, write, shared, name, program, options):
    stem = shared / "data" / "tracr" / name
    write("p.py", f"class SOp:\n    def __call__(self, xs): return {program}\nprogram = SOp()")
    assert cli(f"import tracr {stem}.npz {stem}.json -o model.json").status == 0
    assert xf.load("model.json").readout.labels in (None, (0, Fraction(1, 2), 1))
    claims = cli(f"check model.json --against p.py:program {options} --json").json["claims"]
    assert [claim["verdict"] for claim in claims] == ["verified"] * 3


def test_every_version_of_npy():
    for version in (1, 2, 3):
        np.lib.format.write_array(stream := io.BytesIO(), np.eye(2), version=(version, 0))
        assert parse_npy(stream.getvalue()) == [[1, 0], [0, 1]]


def test_what_sympy_writes_for_real_symbols_and_indices():
    x, i, e = sympy.Symbol("x"), sympy.Idx("i"), sympy.IndexedBase("e")
    assert xf.evaluate(sympy.log(x, 2, evaluate=False) + abs(sympy.exp(x)), x=8) > 3
    assert xf.evaluate(sympy.Sum(i * e[i], (i, 0, 2)), e=[1, 2, 3]) == 8
    for statement in (
        xf.theorem(shows=abs(sympy.exp(x)) >= 1 + x),
        xf.theorem(given=xf.each(i, 0, 3, e[i] > 1), shows=xf.each(i, 0, 3, e[i] > 0)),
    ):
        assert xf.check(xf.Proof("p").claim(name="c")(lambda s=statement: s)).verdict == "proved"
    with pytest.raises(xf.InputError, match="cannot speak"):
        xf.theorem(shows=sympy.Eq(sympy.im(sympy.sqrt(x), evaluate=False), 0))


class TestPyTorch:
    @pytest.fixture
    def torch(self):
        return pytest.importorskip("torch")

    def test_a_tensor_that_forward_ignores_or_computes(self, torch):
        class Doubled(torch.nn.LayerNorm):
            bias = property(lambda self: torch.ones(4))

        layer = torch.nn.TransformerEncoderLayer(4, 2, 4, layer_norm_eps=np.int64(1))
        encoder = torch.nn.TransformerEncoder(layer, 1, enable_nested_tensor=False).eval()
        assert xf.from_torch(encoder).layers[1].norm.epsilon == 1
        encoder.norm = torch.nn.RMSNorm(4, eps=1e-5)
        encoder.norm.register_buffer("bias", torch.ones(4))
        with pytest.raises(xf.InputError, match="bias on an RMSNorm"):
            xf.from_torch(encoder)
        encoder.norm = torch.nn.LayerNorm(4, bias=False)
        encoder.norm.__class__ = Doubled
        with pytest.raises(xf.InputError, match="computes its bias"):
            xf.from_torch(encoder)

    def test_tensors_are_inputs_and_a_batch_has_answers(self, torch):
        net = xf.Network()
        (x,) = net.coords(x=1)
        rows = torch.tensor([[0.5], [3.0]], dtype=torch.bfloat16, requires_grad=True)
        for given in (rows, list(rows)):
            assert xf.run(net, given).output["x"] == [Fraction(1, 2), 3]
        net.embed({0: {x: -1}, 1: {x: 1}})
        net.accept(x)
        assert xf.run(net, torch.tensor([0, 1])).labels == ["reject", "accept"]
        module = xf.to_torch(net)
        batch = torch.stack([module.embed([token]) for token in (1, 0)])
        assert module.answer(batch) == ["accept", "reject"]
