"""Model files of the format /2, which need no PyTorch."""

import base64
import json
import os
import subprocess
import sys
from contextlib import suppress
from copy import deepcopy
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.formats.model_file.graphs import graph_from_json
from exactformer.model.model import Model
from exactformer.model.tensor_programs import SIGNATURES
from exactformer.symbolic.digest import digest

STORED = Path(__file__).parent / "data" / "model-v2.json"
DOCUMENT = json.loads(STORED.read_text())


def test_the_stored_file_keeps_its_meaning(tmp_path):
    model = xf.load(STORED)
    assert xf.generate(model, [1], 3).tokens == [2, 2, 2]
    assert (
        digest([model]) == "sha256:6dd558d0a80654df6be3cba3f6a39cb4baadf638b927b3bd9dcf19afedcc81dd"
    )
    xf.save(model, tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text()) == DOCUMENT


def test_a_model_of_layers_keeps_the_first_format(tmp_path):
    xf.save(xf.load(STORED.with_name("model-v1.json")), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_text())["format"] == "exactformer-model/1"


def with_steps(*steps):
    return DOCUMENT | {"programs": [{"length": 2, "steps": [[*step, 0] for step in steps]}]}


def with_tensor(**changes):
    return DOCUMENT | {"tensors": [DOCUMENT["tensors"][0] | changes, *DOCUMENT["tensors"][1:]]}


REAL = ["real", [0], []]
NAN = base64.b64encode(b"\xff" * 8).decode()
DAMAGED = {
    "unknown operation": with_steps(["__import__('os').abort()", [0], []]),
    "must be earlier values": with_steps(["real", [1], []]),
    "there is no tensor": with_steps(["tensor", [], [999]]),
    "a view reads entry": with_steps(REAL, ["view", [1], [0, 3, 1]]),
    "a pass is too large": with_steps(REAL, ["view", [1], [0, 10**8, 10**8, 0, 0]]),
    "too large": with_steps(REAL, ["view", [1], [0, 2**20, 0]], *[["exp", [2], []]] * 100),
    "must give 3 real logits": with_steps(REAL),
    "a tensor has up to": with_tensor(shape=[10**9, 10**9]),
    "not the base64": with_tensor(data="????"),
    "infinity or a NaN": with_tensor(type="float64", shape=[1], data=NAN),
    "unknown type": with_tensor(type="pickle"),
    "each length comes once": DOCUMENT | {"programs": DOCUMENT["programs"][:1] * 2},
    "65,536 tokens": DOCUMENT | {"vocabulary": 10**12},
    "unknown key": DOCUMENT | {"layers": []},
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_graph_gets_one_line(cli, write, cause):
    write("model.json", DAMAGED[cause])
    write("input.json", [0, 1])
    message = cli("run model.json input.json").refusal
    assert "model.json" in message
    assert cause in message


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_an_oversized_graph_is_refused_under_a_cap_on_memory(tmp_path):
    import resource

    (tmp_path / "model.json").write_text(json.dumps(DAMAGED["too large"]))
    done = subprocess.run(
        [sys.executable, "-m", "exactformer", "run", tmp_path / "model.json", "-"],
        input="[0, 1]",
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@given(st.data())
@settings(max_examples=200)
def test_a_changed_step_runs_or_is_refused(data):
    document = deepcopy(DOCUMENT)
    program = data.draw(st.sampled_from(document["programs"]))
    step = data.draw(st.sampled_from(program["steps"]))
    numbers = st.lists(st.integers(-1, 12), max_size=5)
    part = data.draw(st.integers(0, 2))
    step[part] = data.draw(
        [st.sampled_from([*SIGNATURES, "join", "tensor"]), numbers, numbers][part]
    )
    with suppress(xf.InputError, xf.NoAnswer, xf.Undecided):
        model = Model.of_graph(graph_from_json(document))
        assert xf.run(model, [2] * program["length"]).label in range(3)
