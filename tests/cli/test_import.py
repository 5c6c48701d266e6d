"""`exactformer import`, on files that are written without PyTorch."""

import sys

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

import exactformer as xf
from exactformer.cli.main import status_of

OPTIONS = "--heads 1 --norm-order pre --activation relu --epsilon 1e-5"
ATTENTION = {"in_proj_weight": (6, 2), "out_proj.weight": (2, 2)}
LAYER = {f"self_attn.{name}": shape for name, shape in ATTENTION.items()}
LAYER |= {"linear1.weight": (3, 2), "linear2.weight": (2, 3)}
ENCODER = {f"layers.{i}.{name}": shape for i in range(2) for name, shape in LAYER.items()}


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)  # So that importing it would fail.

    def run(line, shapes=None, dtype=np.float32):
        if shapes:
            save_file({name: np.full(x, 0.1).astype(dtype) for name, x in shapes.items()}, "w.st")
        status = status_of(["import", *line.split(), "-o", "model.json"])
        assert (tmp_path / "model.json").exists() == (status == 0)
        return status, "".join(capsys.readouterr())

    return run


def test_tracr_files_become_a_model_file(command, shared, tmp_path):
    for suffix in ("npz", "json"):
        (tmp_path / f"r.{suffix}").symlink_to(shared / f"data/tracr/reverse_n5.{suffix}")
    assert command("tracr r.npz r.json") == (0, "Wrote model.json: 8 layers of width 41.\n")
    assert xf.run(xf.load("model.json"), [1, 1, 3, 2]).labels == [2, 3, 1, 1]


def test_the_report_says_what_no_tensor_shows(command):
    assert command(f"safetensors w.st {OPTIONS} --mask causal", ENCODER) == (
        0,
        "Wrote model.json: 4 layers of width 2, with the mask causal and no final norm.\n",
    )
    attention = xf.load("model.json").layers[2]
    assert (attention.pattern, attention.norm.epsilon) == ("causal", xf.Real("1/100000"))


def test_a_mask_may_be_a_file(command, tmp_path):
    (tmp_path / "mask.json").write_text('{"neighbors": [[1], [0, 1]]}')
    assert command("safetensors w.st --heads 2 --mask mask.json", ATTENTION)[0] == 0
    assert xf.load("model.json").layers[0].pattern == ((1,), (0, 1))


def test_bfloat16_is_read_at_its_binary_value(command):
    assert command("safetensors w.st --heads 2", ATTENTION, ml_dtypes.bfloat16)[0] == 0
    assert xf.load("model.json").layers[0].heads[0].key.weight[0][0] == xf.Real("205/2048")


@pytest.mark.parametrize(
    ("options", "shapes", "cause"),
    [
        ("", ATTENTION, "give --heads\n"),
        ("--heads 1", LAYER, "give --norm-order, --activation, --epsilon\n"),
        (OPTIONS, ENCODER | {"norm.weight": (2,)}, "give --final-norm\n"),
        (OPTIONS, ATTENTION, "--norm-order does not apply"),
        ("--heads 3", ATTENTION, "3 heads do not divide the width, 2"),
        ("--heads 0", ATTENTION, "0 heads"),
        ("--heads 1 --mask casual", ATTENTION, "did you mean 'causal'"),
        ("--heads 1", ATTENTION | {"bias_k": (1, 1, 2)}, "add_bias_kv cannot"),
        ("--heads 1", {"q_proj_weight": (2, 2), "k_proj_weight": (2, 3)}, "kdim"),
        (OPTIONS, ENCODER | {"embed.weight": (5, 2)}, "['embed.weight'] cannot be carried over"),
        (OPTIONS, ENCODER | {"layers.3.linear1.weight": (3, 2)}, "layers.3.linear1.weight"),
        (OPTIONS, LAYER | {"linear2.weight": (3, 2)}, "[3, 2], but must have [2, 3]"),
        (OPTIONS, {"wte": (2, 2)}, "its tensors are ['wte']"),
        (OPTIONS.replace("pre", "first"), LAYER, "choose from pre, post"),
        (OPTIONS.replace("relu", "mish"), LAYER, "unknown activation 'mish'"),
        (OPTIONS.replace("1e-5", "-1"), LAYER, "must not be negative"),
    ],
)
def test_nothing_is_guessed_or_dropped(command, options, shapes, cause):
    status, message = command(f"safetensors w.st {options}", shapes)
    assert (status, message.count("\n")) == (2, 1)
    assert cause in message


def test_other_files_are_refused(command, tmp_path):
    (tmp_path / "w.pt").write_bytes(b"\x80\x02}q\x00.")
    assert "w.pt: it is not a safetensors file" in command("safetensors w.pt --heads 1")[1]
    assert "w.st: cannot read it" in command("safetensors w.st --heads 1")[1]
    assert "holds I8" in command("safetensors w.st --heads 1", ATTENTION, np.int8)[1]


def test_shared_weights_that_are_stored_once_are_restored(command):
    first = {f"layers.0.{name}": np.full(x, 0.5, np.float32) for name, x in LAYER.items()}
    aliases = {f"layers.{i}.{name}": f"layers.0.{name}" for i in (1, 2) for name in LAYER}
    save_file(first, "w.st", metadata=aliases | {"format": "pt"})
    assert command(f"safetensors w.st {OPTIONS}")[0] == 0
    assert xf.load("model.json").depth == 6


def test_norms_that_are_not_pytorchs_default_must_be_named(command):
    shapes = LAYER | {"linear1.bias": (3,), "norm1.weight": (2,), "norm2.weight": (2,)}
    status, message = command(f"safetensors w.st {OPTIONS}", shapes)
    assert (status, message.endswith("give --norm\n")) == (2, True)
    assert command(f"safetensors w.st {OPTIONS} --norm rms", shapes)[0] == 0
    assert xf.load("model.json").layers[0].norm.kind == "rms"
