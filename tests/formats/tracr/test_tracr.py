"""Tracr's compiled models, against what Tracr gave and against their programs."""

import json
from collections import defaultdict
from contextlib import suppress
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import exactformer as xf
from exactformer.arithmetic.catalogue import arithmetic_named
from exactformer.checking.against import Against
from exactformer.engine.forward import forward
from exactformer.engine.inputs import embed
from exactformer.formats.model_file.writer import model_to_json
from exactformer.formats.tracr.live import from_tracr
from exactformer.formats.tracr.saved import load_tracr

BOUND = Fraction(1, 10**6)  # Tracr's float32 run rounds some dozen times, on numbers up to 1.


def is_balanced(tokens, opening, closing):
    depths = np.cumsum([(token == opening) - (token == closing) for token in tokens])
    return bool(depths.min() >= 0 and depths[-1] == 0)


PROGRAMS = {
    "frac_prevs_n5": lambda x: [Fraction(x[:i].count("x"), i) for i in range(1, len(x) + 1)],
    "hist_n5": lambda x: [x.count(token) for token in x],
    "length_n12": lambda x: [len(x)] * len(x),
    "reverse_n5": lambda x: x[::-1],
    "shuffle_dyck2_n4": lambda x: [is_balanced(x, *"()") and is_balanced(x, *"{}")] * len(x),
    "sort_n4": sorted,
}


@pytest.fixture
def folder(shared):
    return shared / "data" / "tracr"


def imported(folder, name):
    return load_tracr(str(folder / f"{name}.npz"), str(folder / f"{name}.json"))


def contents(folder, name):
    with np.load(folder / f"{name}.npz") as archive:
        return dict(archive), json.loads((folder / f"{name}.json").read_text())


def against(folder, name):
    tolerance = xf.Real(BOUND) if name == "frac_prevs_n5" else None
    model, program = imported(folder, name), PROGRAMS[name]
    return Against(
        model=model, model_name=name, function=program, function_name="f", tolerance=tolerance
    )


@pytest.mark.parametrize("arithmetic", ["exact", "float32"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_every_recorded_case_gets_tracrs_answer(folder, name, arithmetic):
    model, by_length = imported(folder, name), defaultdict(list)
    for case in map(json.loads, (folder / f"{name}.cases.jsonl").read_text().splitlines()):
        by_length[len(case["input"])].append(case)
    for cases in by_length.values():
        batch = embed(model, [case["input"] for case in cases])
        trace = forward(model, batch, arithmetic_named(arithmetic))
        for index, case in enumerate(cases):
            labels, recorded = xf.Run(trace, index).labels[:], case["tracr_float32"]
            if model.readout.labels:
                assert (labels, PROGRAMS[name](case["input"])) == (recorded, case["rasp"])
            else:
                pairs = zip(labels, recorded, strict=True)
                assert all(-BOUND < x - Fraction(y) < BOUND for x, y in pairs)


@pytest.mark.parametrize("name", sorted(PROGRAMS.keys() - {"length_n12"}))
def test_five_models_are_verified_on_all_inputs(folder, name):
    claim, longest = against(folder, name), int(name.rpartition("_n")[2])
    vocabulary = len(contents(folder, name)[1]["compile_args"]["vocab"])
    for length in range(1, longest + 1):
        result = claim.check({"length": length})
        assert (result.verdict, result.inputs_checked) == ("verified", vocabulary**length)
        assert result.values["smallest margin"] > 0


def test_the_compiled_length_is_wrong_by_design_from_10_on(folder):
    """Tracr issue 7."""
    claim = against(folder, "length_n12")
    assert [claim.check({"length": length}).verdict for length in range(1, 10)] == ["verified"] * 9
    for arithmetic in ("exact", "float32"):
        result = claim.check({"length": 10}, arithmetic=arithmetic)
        assert (result.verdict, result.fault) == ("refuted", "design")
        assert (result.counterexample.left, result.counterexample.right) == (9, 10)
        assert result.values["margin on the counterexample"] < 0


def test_the_output_is_read_from_the_described_columns(folder):
    """TransformerLens issue 481."""
    model = imported(folder, "reverse_n5")
    assert model.readout.logits.reads == [33, 34, 35]
    assert model.column_names == contents(folder, "reverse_n5")[1]["residual_labels"]
    assert xf.run(model, [1, 2, 2]).output["reverse_1:2"][1] > Fraction(99, 100)


def test_pad_is_no_input(folder):
    with pytest.raises(xf.InputError, match="'PAD' is not in the vocabulary"):
        xf.run(imported(folder, "hist_n5"), ["a", "PAD"])


def relu(x):
    return np.maximum(x, 0)


def live(arrays, description):
    """An object with the attributes of Tracr's AssembledTransformerModel."""

    def encoder(values, **attributes):
        ids = {value: index for index, value in reversed(list(enumerate(values)))}
        return SimpleNamespace(encoding_map=ids, **attributes)

    params, values = defaultdict(dict), description["output"]["values_by_id"]
    for name, array in arrays.items():
        module, _, leaf = name.rpartition("/")
        params[module][leaf] = array
    return SimpleNamespace(
        params=params,
        model_config=SimpleNamespace(**description["config"], activation_function=relu),
        residual_labels=description["residual_labels"],
        input_encoder=encoder(description["input_tokens_by_id"], bos_token="BOS", pad_token="PAD"),
        output_encoder=encoder(values) if values else SimpleNamespace(),
    )


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_live_model_gives_what_its_files_do(folder, name):
    found = from_tracr(live(*contents(folder, name)))
    assert model_to_json(found) == model_to_json(imported(folder, name))


def test_a_live_models_output_is_never_guessed(folder):
    arrays, description = contents(folder, "shuffle_dyck2_n4")
    for name in arrays:
        if name.endswith(("query/w", "key/w", "value/w", "linear_1/w")):
            arrays[name][14:16] = 0  # Now nothing reads last_zero_29 either.
    with pytest.raises(xf.InputError, match=r"'last_zero_29', 'shuffle_dyck_28'.*give output="):
        from_tracr(live(arrays, description))
    model = from_tracr(live(arrays, description), output="shuffle_dyck_28")
    assert model.readout.logits.reads == [44, 45]


def test_something_else_is_no_tracr_model():
    with pytest.raises(xf.InputError, match="expected a model that Tracr compiled"):
        from_tracr("model.npz")


@pytest.fixture
def tiny():
    """One head that averages its tokens, which are one-hot, into the output columns 2 and 3."""
    units, zeros = np.eye(4, dtype=np.float32), np.zeros((4, 4), np.float32)
    weights = dict.fromkeys(["attn/query", "attn/key", "mlp/linear_1", "mlp/linear_2"], zeros)
    weights |= {"attn/value": units, "attn/linear": np.eye(4, k=2, dtype=np.float32)}
    arrays = {"token_embed/embeddings": np.vstack([zeros[:2], units[:2]])}
    arrays["pos_embed/embeddings"] = zeros
    for name, weight in weights.items():
        arrays |= {
            f"transformer/layer_0/{name}/w": weight,
            f"transformer/layer_0/{name}/b": zeros[0],
        }
    sizes = {"num_layers": 1, "num_heads": 1, "key_size": 4, "mlp_hidden_size": 4}
    return arrays, {
        "compile_args": {"bos": "BOS", "pad": "PAD"},
        "config": {**sizes, "activation": "relu", "layer_norm": False, "causal": False},
        "input_tokens_by_id": ["BOS", "PAD", "a", "b"],
        "output": {"kind": "categorical", "residual_indices": [2, 3], "values_by_id": ["a", "b"]},
        "residual_labels": ["tokens:a", "tokens:b", "mean:a", "mean:b"],
    }


def through_files(folder, arrays, description):
    np.savez(folder / "tiny.npz", **arrays)
    (folder / "tiny.json").write_text(json.dumps(description))
    return imported(folder, "tiny")


def test_averaged_categories_are_a_tie(tiny, tmp_path):
    """Tracr issue 9."""
    model = through_files(tmp_path, *tiny)
    assert xf.run(model, ["a", "b", "b"]).labels == ["b"] * 3
    with pytest.raises(xf.NoAnswer, match=r"a tie between \['a', 'b'\]"):
        xf.run(model, ["a", "b"]).labels[0]


def test_a_causal_model_reads_no_later_token(tiny, tmp_path):
    tiny[1]["config"]["causal"] = True
    assert xf.run(through_files(tmp_path, *tiny), ["a", "b", "b"]).labels[::2] == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("transformer/layer_1/attn/key/w", np.zeros(1), "layer_1/attn/key/w.* cannot be carried"),
        ("pos_embed/embeddings", np.zeros((4, 3)), r"\[4, 3\], but must have \[any, 4\]"),
        ("pos_embed/embeddings", np.full((1, 4), np.inf), r"embeddings\[0, 0\] is inf"),
        ("pos_embed/embeddings", np.zeros((4, 4), complex), "holds .*complex128"),
        ("pos_embed/embeddings", np.array([{}]), "pickled objects"),
    ],
)
def test_bad_weights_are_refused(tiny, tmp_path, name, array, cause):
    with pytest.raises(xf.InputError, match=f"tiny.npz: .*{cause}"):
        through_files(tmp_path, tiny[0] | {name: array}, tiny[1])


@pytest.mark.parametrize(
    ("part", "key", "value", "cause"),
    [
        ("config", "layer_norm", True, "config.layer_norm: True cannot be carried over"),
        ("config", "activation", "gelu", "config.activation: 'gelu' cannot be carried over"),
        ("config", "score_scale", "1", "config.score_scale"),
        ("config", "casual", True, "did you mean 'causal'"),
        ("compile_args", "bos", "START", "must hold BOS"),
        ("output", "residual_indices", [2, 4], "columns 0 to 3"),
        ("output", "residual_indices", [2], "expected 2 entries"),
        ("output", "values_by_id", [None, 1], r"values_by_id\[0\]"),
    ],
)
def test_a_bad_description_is_refused(tiny, tmp_path, part, key, value, cause):
    tiny[1][part][key] = value
    with pytest.raises(xf.InputError, match=f"tiny.json: .*{cause}"):
        through_files(tmp_path, *tiny)


def test_a_damaged_archive_gives_only_clean_errors(tiny, tmp_path):
    through_files(tmp_path, *tiny)
    whole, generator = (tmp_path / "tiny.npz").read_bytes(), np.random.default_rng(0)
    for _ in range(200):
        damaged = bytearray(whole)
        for place in generator.integers(len(whole), size=3):
            damaged[place] = generator.integers(256)
        (tmp_path / "tiny.npz").write_bytes(damaged)
        with suppress(xf.InputError):
            imported(tmp_path, "tiny")
