"""Whatever a file holds, it gives a model or one line of refusal."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.errors import InputError, Undecided
from exactformer.formats import files
from exactformer.formats.model_file.reader import model_from_json
from exactformer.reals.real import formula

NORM = {"kind": "layer", "epsilon": "1e-5", "gain": [1], "bias": [0], "columns": [1]}
MAP = {"weight": {"shape": [2, 2], "entries": [[0, 1, "1/2"]]}}
ENCODER = {
    "format": "exactformer-model/1",
    "embedding": {"tokens": [{"token": "^", "vector": [1, 0]}]},
    "bos": "^",
    "positions": {"formulas": ["i/n", "(-1)^i"]},
    "layers": [
        {"type": "norm", **NORM},
        {
            "type": "attention",
            "scoring": "softmax",
            "norm": NORM,
            "rotary": [1],
            "pattern": {"window": {"before": 1, "after": 0}},
            "heads": [{"query": MAP, "key": MAP, "value": MAP}],
        },
        {"type": "feedforward", "activation": "gelu", "norm": NORM, "hidden": MAP, "output": MAP},
    ],
}
MODELS = [ENCODER, json.loads((Path(__file__).parent / "data/model-v1.json").read_text())]

FORMULAS = st.recursive(
    st.sampled_from(["0", "1", "2", "-1", "0.5", "pi", "7", "1009", "1e30", "1e-4000", "(2^61-1)"]),
    lambda inner: (
        st.builds("({}){}({})".format, inner, st.sampled_from("+-*/^"), inner)
        | st.builds("{}({})".format, st.sampled_from(["sqrt", "cos", "exp", "ln", "erf"]), inner)
        | st.builds("cos(pi/({}))".format, inner)
    ),
    max_leaves=12,
)
TEXTS = FORMULAS | st.text("0123456789.eE+-*/^() pisqrt−", max_size=12) | st.text(max_size=5)
WORDS = st.sampled_from(["norm", "family", "type", "window", "neighbors", "shape", "weight", "rms"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 3) | st.integers() | st.floats() | TEXTS | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


def places(value):
    if isinstance(value, dict | list):
        for name in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, name
            yield from places(value[name])


@st.composite
def damaged_models(draw):
    document = json.loads(json.dumps(draw(st.sampled_from(MODELS))))
    for _ in range(draw(st.integers(1, 2))):
        every = list(places(document))
        (parent, name), (donor, part) = (draw(st.sampled_from(every)) for _ in range(2))
        if draw(st.integers(0, 4)):
            parent[name] = json.loads(json.dumps(draw(VALUES | st.just(donor[part]))))
        else:
            del parent[name]
    return json.dumps(document)


def refusal(function, *arguments):
    """The message, or None. Any other exception fails the test."""
    try:
        function(*arguments)
    except (InputError, Undecided) as error:
        message = str(error)
    else:
        return None
    assert len(message.splitlines()) == 1
    return message


@settings(max_examples=max(150, settings().max_examples))
@given(TEXTS)
def test_any_text_is_a_number_or_is_refused(text):
    refusal(xf.Real, text)


@settings(max_examples=max(200, settings().max_examples))
@given(damaged_models())
def test_a_damaged_model_loads_or_is_refused(text):
    refusal(lambda: model_from_json(files.parse_json(text)))


ROOTS = "(" + "+".join(f"sqrt({p})" for p in (2, 3, 5, 7, 11, 13, 17)) + ")"


@pytest.mark.parametrize(
    "text",
    [
        "2^(10^12)",
        "9^9^9^9",
        "((2^1000)^1000)^1000",
        "1e999999999999",
        f"{ROOTS}^400000",
        "1/(cos(pi/127) + 3^100000)",
        "1/(sqrt(2^89 - 1)*sqrt(2^61 - 1)*sqrt(2^31 - 1)*sqrt(10^25 + 13)*sqrt(10^27 + 103) + 1)",
        "+".join(["3^4000000"] * 100),
        "+".join(["1"] * 60_000),
        "1/cos(2^1000000)",
        "1/(sqrt(2) + 3^1000000)",
        "1/(exp(exp(exp(exp(9)))) - exp(exp(exp(exp(8)))))",
    ],
    ids=lambda text: text[:20],
)
def test_a_costly_number_is_refused(text):
    assert refusal(xf.Real, text)


def test_a_long_honest_number_is_read_back():
    x = sum(xf.Real(f"{k}/7*cos(2*pi*{k}/4001)") for k in range(1, 1000))
    assert xf.Real(formula(x)) == x


def positions(numbers):
    rows = [[number] for number in numbers]
    return {"format": "exactformer-model/1", "width": 1, "layers": [], "positions": rows}


def test_the_numbers_of_a_file_share_one_limit():
    assert refusal(model_from_json, positions(["2^4000000"] * 100)) is None
    message = refusal(model_from_json, positions(f"2^{4_000_000 + k}" for k in range(100)))
    assert message.startswith("positions[4][0]: cannot read")


def test_the_values_of_position_formulas_share_one_limit():
    model = model_from_json(positions([]) | {"positions": {"formulas": ["2^(4000000 + i)"]}})
    assert refusal(xf.run, model, [[0]] * 100).startswith("positions at i = 4, n = 100")


def test_the_sparse_matrices_of_a_file_share_one_limit():
    huge = {"weight": {"shape": [2**20, 2**20], "entries": []}}
    layers = [{"type": "feedforward", "hidden": huge, "output": huge}] * 1000
    message = refusal(model_from_json, {"format": "exactformer-model/1", "layers": layers})
    assert message.startswith("layers[4].hidden.weight.shape: the file's sparse matrices")


def test_a_huge_or_deep_file_is_refused(tmp_path):
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.truncate(files.MAX_FILE_BYTES + 1)
    assert "larger than 256 MiB" in refusal(xf.load, tmp_path / "huge.json")
    assert files.parse_json("[" * 64 + "]" * 64)
    assert "64 levels" in refusal(files.parse_json, "[" * 65 + "]" * 65)


@pytest.mark.parametrize(
    ("length", "pattern", "what"),
    [(10**30, "full", "rows"), (10**4, "full", "scores"), (2 * 10**4, "causal", "scores")],
)
def test_an_input_that_is_too_long_is_refused(length, pattern, what):
    net = xf.Network()
    x, _ = net.coords(x=1, y=1)
    net.embed({token: {} for token in range(2 * 10**4)})
    net.attend("a", query=x, key=x, add={x: x}, scoring="softmax", pattern=pattern)
    assert refusal(lambda: list(xf.run(net, range(length)).output.rows)).endswith(what)
