"""Model files: what they mean, that they survive a round trip, and how they are refused."""

import errno
import json
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given

import exactformer as xf
from exactformer.formats.model_file.reader import model_from_json
from exactformer.formats.model_file.writer import model_to_json
from tests import reference
from tests.strategies import cases

VERSION_1 = Path(__file__).parent / "data" / "model-v1.json"
EXAMPLE = """{
  "format": "exactformer-model/1",
  "layers": [
    {"type": "attention", "scoring": "leftmost-hardmax", "scale": 1, "pattern": "causal",
     "residual": true,
     "heads": [{"query": {"weight": [[1], [0]], "bias": ["-1/2"]},
                "key": {"weight": [[1], [0]]},
                "value": {"weight": [[1], [0]]},
                "output": {"weight": [[0, 1]]}}]},
    {"type": "feedforward", "activation": "relu",
     "hidden": {"weight": [[1], [-1]]}, "output": {"weight": [[0, "0.1"]]}}
  ]
}"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def load_text(path, text):
    path.write_text(text)
    return xf.load(path)


def refusal(path):
    """The cause that `load` gives, in one line, after the name of the file."""
    with pytest.raises(xf.InputError) as caught:
        xf.load(path)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{path}: ")
    return line.removeprefix(f"{path}: ")


@pytest.mark.parametrize("saved_again", [False, True])
def test_a_version_1_file_keeps_its_meaning(path, saved_again):
    model = xf.load(VERSION_1)
    if saved_again:
        xf.save(model, path)
        model = xf.load(path)
    run, f = xf.run(model, ["start", ("pair", 0, ("b", 1)), 7]), Fraction
    assert run.input.rows == [(0, 0, 0), (3, 0, f(1, 10)), (7, 0, f(1, 5))]
    assert run["mean"]["work"] == [(0, 0), (f(3, 2), f(1, 10)), (f(10, 3), f(1, 5))]
    assert run["blend"].weights(1) == {0: f(1, 9), 1: f(8, 9)}
    assert run["window"]["work"] == [(0, 1), (f(17, 2), f(251, 10)), (f(31, 3), f(321, 5))]
    assert run["last"]["x"] == [7, 10, 14]
    assert run.output.rows == [(0, 0, 1), (2, f(17, 2), f(251, 10)), (6, f(31, 3), f(321, 5))]
    assert run["layer-4"]["total"][0] == f(3, 2)
    assert run.logits[0] == (0, 0)
    assert run.label == ("large", 1)
    assert (model.depth, model.readout.at) == (10**20 + 4, 0)


def test_saving_a_loaded_model_writes_the_same_bytes(path):
    xf.save(xf.load(VERSION_1), path)
    first = path.read_bytes()
    xf.save(xf.load(path), path)
    assert path.read_bytes() == first


def test_the_documented_example(path):
    run = xf.run(load_text(path, EXAMPLE), [[-2, 0], [0, 0], [1, 5]])
    assert run.output.rows == [(-2, -2), (0, Fraction(-9, 5)), (1, 6)]


@given(cases())
def test_a_written_model_means_to_the_fraction_loop_what_the_original_did(case):
    document, rows = case
    written = json.loads(json.dumps(model_to_json(model_from_json(document))))
    assert reference.forward(written, rows) == reference.forward(document, rows)


def test_defaults():
    plain = {"weight": [[2, 3], [4, 5]]}
    head = dict.fromkeys(["query", "key", "value"], plain)
    layer = {"type": "attention", "scoring": "softmax", "heads": [head]}
    model = model_from_json({"format": "exactformer-model/1", "layers": [layer]})
    assert model_to_json(model)["layers"] == [
        layer
        | {"name": "layer-0", "scale": 1, "pattern": "full", "residual": True}
        | {"heads": [head | {"output": {"weight": [[1, 0], [0, 1]]}}]}
    ]


@pytest.mark.parametrize(
    ("numeral", "value"),
    [
        ("0.02", Fraction(1, 50)),
        ("1.00000000000000000000000001", 1 + Fraction(1, 10**26)),
        ("-1e-400", Fraction(-1, 10**400)),
        pytest.param("9" * 5000, 10**5000 - 1, id="long"),
    ],
)
def test_a_json_number_is_what_its_digits_say(path, numeral, value):
    model = load_text(path, EXAMPLE.replace('"scale": 1', f'"scale": {numeral}'))
    xf.save(model, path)
    assert model.layers[0].scale == xf.load(path).layers[0].scale == value


def test_a_large_sparse_matrix_is_written_by_its_entries(path):
    net = xf.Network()
    (x,) = net.coords(x=120)
    net.feedforward("f", add={x: xf.relu(x[::-1]) / 3})
    net.readout(x[0])
    xf.save(net, path)
    weight = json.loads(path.read_text())["layers"][0]["hidden"]["weight"]
    assert (weight["shape"], len(weight["entries"])) == ([120, 120], 120)
    assert xf.run(xf.load(path), [list(range(120))]).label == Fraction(119, 3)


def test_a_model_without_layers_keeps_its_width(path):
    net = xf.Network()
    net.coords(x=2)
    xf.save(net, path)
    assert xf.run(xf.load(path), [[1, 2]]).output["x"] == [(1, 2)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("model/1", "model/3", "it has the format 'exactformer-model/3'"),
        ('"width": 3,', '"width": 3', "line 4, column 3: not valid JSON"),
        ('"width": 3,', '"width": 3, "width": 3,', "the key 'width' appears twice"),
        ('"width": 3', '"width": 0', "width: a size is from 1"),
        ('"work": 2', '"work": 3', "the sizes of the coordinates must add up to the width, 3"),
        ('"scale"', '"scael"', "layers[1]: unknown key 'scael' (did you mean 'scale'?)"),
        ('"scoring": "softmax",', "", "layers[1]: the key 'scoring' is missing"),
        ('"softmax"', '"hardmax"', "layers[1]: unknown scoring 'hardmax'"),
        ('"feedforward"', '"mlp"', "layers[4]: unknown layer type 'mlp'"),
        ('"relu"', '"unheard-of"', "layers[4]: unknown activation 'unheard-of'"),
        ('"ln(2)"', "NaN", "layers[1].scale: cannot read 'NaN'"),
        ('"ln(2)"', "true", "layers[1].scale: expected a number"),
        ('"-3/2"', '"1/0"', "layers[2].first.heads[1].query.bias[0]: cannot read '1/0': division"),
        ("false", '"false"', "layers[4].residual: expected true or false"),
        ("[1, 0], [2]]", "[1, 0], [3]]", "layers[1].pattern: neighbors[2]: 3 is not a row"),
        ("[[0, 0, 9]]", "[[0, 0, 9], [0, 0, 9]]", "layers[1]: heads[0].output.weight is 2×3, but"),
        ("[[0, 0, 9]]", "[[0, 0, 9], [1]]", "layers[1].heads[0].output.weight[1]: expected 3"),
        ("[[0, 0, 9]]", "[]", "layers[1].heads[0].output.weight: a matrix needs at least one row"),
        ("[-8, 0, 0]", "[-8]", "layers[4].hidden.bias: expected 3 entries, not 1"),
        ("[[0, 1, 1]]", "[[0, -1, 1]]", "layers[0].heads[0].value.weight.entries[0]: [0, -1] is"),
        ("[[0, 1, 1]]", "[[0, 1, 1], [0, 1, 2]]", "layers[0].heads[0].value.weight.entries[1]: "),
        ('"10^20"', '"1/2"', "layers[2].count: expected a positive integer"),
        ("[[-1], [-1]]", "[[-1]]", "layers[2]: steps must hold one vector for each swept bias"),
        ('"last", "scoring"', '"mean", "scoring"', "the name 'mean' is used twice"),
        (
            '"token": 7',
            '"token": "start"',
            "embedding.tokens[1]: the token 'start' is listed twice",
        ),
        ('"token": 7', '"token": null', "embedding.tokens[1].token: a token is a string"),
        ("[7, 0, 0]", "[7, 0]", "every token and position vector must have 3 entries"),
        ('["large", 1]', '"small"', "readout: a readout needs at least one label, and no label"),
        ('["large", 1]', '"b", "c"', "readout.weight is 3×2, but must be 3×3"),
    ],
)
def test_an_error_names_the_file_the_place_and_the_cause(path, old, new, message):
    text = VERSION_1.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))
    assert refusal(path).startswith(message)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "line 1, column 1: not valid JSON"),
        (b"[]", "it has no format"),
        (b"\x93NUMPY\x01", "it is not JSON"),
        (b'{"format": "exactformer-model/1", "layers": []}', "a model without matrices must give"),
        pytest.param(b"[" * 200_000, "its lists are nested too deeply", id="deep"),
    ],
)
def test_other_files_are_refused(path, content, message):
    path.write_bytes(content)
    assert refusal(path).startswith(message)


def test_a_missing_file_or_folder_is_reported(path):
    assert refusal(path).startswith("cannot read it")
    with pytest.raises(xf.InputError, match="cannot write it"):
        xf.save(xf.load(VERSION_1), path / "model.json")


def test_a_write_that_fails_halfway_leaves_the_old_file(path, monkeypatch):
    def fill_the_disk(target, data):
        target.write_text(data[:20].decode())
        raise OSError(errno.ENOSPC, "No space left on device")

    path.write_text(EXAMPLE)
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    with pytest.raises(xf.InputError, match="cannot write it: No space left"):
        xf.save(xf.load(VERSION_1), path)
    assert path.read_text() == EXAMPLE
    assert list(path.parent.iterdir()) == [path]
