"""Certificates for every length, and long wrong words: accepted as saved, and not once altered."""

import json
import os
import subprocess
import sys
from copy import deepcopy
from fractions import Fraction
from functools import cache
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exactformer as xf
from exactformer.checking.replay import record_of, replay
from exactformer.proofs.languages import proof, regular
from exactformer.proofs.languages.counting_networks import dyck, majority

CLAIMS = {
    "automata": ("induction-head", regular.two_heads(3), regular.two_heads(3, "causal")),
    "counts": ("majority", majority(), majority(slack=Fraction(1, 801))),
    "sums": ("dyck", dyck("step"), dyck("step", slack=Fraction(1, 201))),
}
"""For each method a claim, a network for which it holds, and one for which it does not."""
LONG = {
    "the folds of its heads": ("flip-flop", regular.memory_cell(window=400)),
    "weighted rows": CLAIMS["counts"][::2],
    "running sums": CLAIMS["sums"][::2],
}


@cache
def _saved(name, net):
    claim = xf.Proof("p").claim(lambda: net, name="c")(lambda: proof[name]._function())
    return claim, json.dumps(record_of(claim, xf.check(claim)))


def saved(name, net):
    claim, text = _saved(name, net)
    return claim, json.loads(text)


def replayed(record, claim):
    return replay(record, lambda id: claim)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def alter(record, draw):
    """Delete a part, or put junk or another part in its place."""
    parts = list(places(record))
    (node, key), (other, at) = draw.choice(parts), draw.choice(parts)
    junk = draw.choice([None, True, -1, 0, 1, 2, 10**30, "0", "1", "-1", "<", "or", [], {}])
    if draw.random() < 0.3:
        del node[key]
    else:
        node[key] = deepcopy(draw.choice([junk, other[at]]))


@pytest.mark.parametrize("method", CLAIMS)
@given(st.randoms(use_true_random=True), st.integers(0, 3))
@settings(max_examples=25)
def test_no_alteration_makes_a_certificate_prove_a_false_claim(method, draw, changes):
    name, right, wrong = CLAIMS[method]
    record, (claim, refutation) = saved(name, right)[1], saved(name, wrong)
    assert record["method"] == method
    for _ in range(changes):
        if record["proof"]:
            alter(record["proof"], draw)
    assert replayed(record | {"weights": refutation["weights"]}, claim).verdict == "rejected"


@pytest.mark.parametrize("method", CLAIMS)
def test_most_alterations_of_a_true_certificate_are_rejected(method):
    """One that passes has changed what the proof does not use, such as a step's name."""
    verdicts = []
    for seed in range(30):
        claim, record = saved(*CLAIMS[method][:2])
        alter(record["proof"], Random(seed))
        verdicts.append(replayed(record, claim).verdict)
    assert set(verdicts) <= {"rejected", "proved"}
    assert verdicts.count("rejected") >= 24


@pytest.mark.parametrize("method", CLAIMS)
@pytest.mark.parametrize(
    "change",
    [{"weights": "sha256:0"}, {"method": "none"}, {"proof": {}}, {"arithmetic": "numpy:float32"}],
)
def test_a_certificate_is_tied_to_its_weights_method_and_arithmetic(method, change):
    claim, record = saved(*CLAIMS[method][:2])
    assert replayed(record, claim).verdict == "proved"
    assert replayed(record | change, claim).verdict == "rejected"


def test_a_proof_over_the_reals_is_none_in_floats():
    claim, record = saved(*CLAIMS["counts"][:2])
    assert replayed(record | {"arithmetic": "e5m2"}, claim).verdict == "rejected"


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        (["or"], "does not hold at the start"),
        (["and"], "the invariant after"),
        (["<", "0", ["real", "u0"]], "speaks only of the counts"),
    ],
)
def test_an_invariant_must_start_and_last_and_be_about_the_state(facts, reason):
    claim, record = saved(*CLAIMS["sums"][:2])
    record["proof"]["controls"][0]["facts"] = facts
    assert reason in replayed(record, claim).reason


@pytest.mark.parametrize("way", LONG)
@given(st.integers(0, 1), st.integers(1, 20))
@settings(max_examples=8)
def test_a_shortest_long_word_is_accepted_and_none_shorter(way, run, less):
    claim, record = saved(*LONG[way])
    assert replayed(record, claim).counterexample.run_by == way
    record["runs"][run][1] -= less
    assert replayed(record, claim).verdict == "rejected"


@pytest.mark.parametrize("runs", [[], [[9, 1]], [[0, 10**12]], [[0, True]], [[0]], [["0", 1]], 3])
def test_a_word_outside_the_claim_is_rejected(runs):
    claim, record = saved(*LONG["weighted rows"])
    assert replayed(record | {"runs": runs}, claim).verdict == "rejected"


SCRIPT = """
    from fractions import Fraction
    from functools import partial
    import exactformer as xf
    from exactformer.proofs.languages import counting, counting_networks, regular

    proof = xf.Proof("mine")
    for name, net, claim in [
        ("folds", partial(regular.memory_cell, window=9998), regular.flip_flop),
        ("rows", partial(counting_networks.majority, slack=Fraction(1, 20001)), counting.majority),
        ("sums", partial(counting_networks.dyck, "step", 0, Fraction(1, 10001)), counting.dyck),
    ]:
        proof.claim(net, name=name, expect="refuted")(claim._function)
"""
WITHOUT_SEARCH = """
    import sys
    from exactformer.cli.main import status_of
    from exactformer.methods.automata import merging
    from exactformer.search import simplex
    from exactformer.verdicts import core

    core.settle = merging._bisimilar = simplex.Simplex.__init__ = None
    sys.exit(status_of(["replay", "c.json", "mine.py", "--json"]))
"""


def test_a_fresh_process_replays_proofs_and_long_words_without_search(cli, write):
    write("mine.py", SCRIPT)
    write("fresh.py", WITHOUT_SEARCH)
    proofs = " ".join(f"languages/{x}" for x in ["brackets-of-depth-two", "majority", "anbn"])
    assert cli(f"check {proofs} mine.py --certificates c.json").status == 0
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    done = subprocess.run([sys.executable, "fresh.py"], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)["results"]
    assert [x["verdict"] for x in results] == ["proved"] * 3 + ["refuted"] * 3
    lengths = [len(x["counterexample"]["inputs"][0]) for x in results[3:]]
    assert lengths == [10_000, 10_000, 10_001]
