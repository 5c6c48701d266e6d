"""The bundled claims about all sizes."""

import json
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from functools import cache
from pathlib import Path

import pytest

import exactformer as xf
from exactformer.certificates.values import truth
from exactformer.checking.replay import record_of, replay
from exactformer.formats.certificates import save_records
from exactformer.proofs import bigbird, function_evaluation
from exactformer.proofs.bigbird.construction import Grid, Shifter, compact, ids_of
from exactformer.proofs.function_evaluation import construction

CLAIMS = {
    claim.name.removesuffix("-for-all"): claim
    for claim in [*bigbird.proof, *function_evaluation.proof]
    if "-all" in claim.name
}


@cache
def result_of(name):
    return xf.check(CLAIMS[name])


def twin_point(name, index=0):
    found = result_of(name).twins[index].outcome.counterexample
    return {place: x.fraction() for place, x in found.variables[0].items()}


@pytest.mark.parametrize("name", CLAIMS)
def test_it_is_proved_and_each_twin_is_refuted(name):
    result = result_of(name)
    assert result.verdict == "proved"
    assert {twin.outcome.verdict for twin in result.twins} == {"refuted"}


def test_a_fresh_process_replays_them_all(tmp_path):
    save_records([record_of(CLAIMS[name], result_of(name)) for name in CLAIMS], tmp_path / "c.json")
    done = subprocess.run(
        [sys.executable, "-m", "exactformer", "replay", tmp_path / "c.json", "--json"],
        capture_output=True,
        cwd=Path(xf.__file__).parents[1],
        check=True,
    )
    replayed = [(x["id"], x["verdict"]) for x in json.loads(done.stdout)["results"]]
    assert replayed == [(claim.id, "proved") for claim in CLAIMS.values()]
    assert len(replayed) == 16


FROM_WEIGHTS = [
    "case-1",
    "case-2",
    "case-3",
    "case-4",
    "case-5-two-layers",
    "phase",
    "network-bounds",
]


@pytest.mark.parametrize("name", ["score-gap-all-pairs", *FROM_WEIGHTS])
def test_nothing_is_assumed(name):
    assert (result_of(name).assumes, result_of(name).warnings) == ((), [])


def test_a_phase_is_proved_for_wider_tokens():
    assert xf.check(CLAIMS["phase"], {"d": 2}).verdict == "proved"


def with_changed_heads(monkeypatch, change):
    attend = xf.Network.attend

    def changed(self, name, *heads, scoring, scale=1, pattern="full", **head):
        heads = [change(each) for each in heads or [xf.Head(**head)]]
        attend(self, name, *heads, scoring=scoring, scale=scale, pattern=pattern)

    monkeypatch.setattr(xf.Network, "attend", changed)


@pytest.mark.parametrize("name", FROM_WEIGHTS)
def test_a_changed_weight_is_refuted_and_loses_the_certificate(name, monkeypatch):
    record = json.loads(json.dumps(record_of(CLAIMS[name], result_of(name))))
    with_changed_heads(monkeypatch, lambda head: replace(head, gain=-head.gain))
    assert xf.check(CLAIMS[name]).verdict == "refuted"
    assert "weights" in replay(record, lambda id: CLAIMS[name]).reason


def test_a_key_that_is_wrong_only_from_1000_on_is_not_proved(monkeypatch):
    def table(n, coordinates):
        return xf.Range(n).map(lambda k: {coordinates: xf.circle(k % 999, n)})

    result_of("case-3")
    monkeypatch.setattr(construction, "table", table)
    assert xf.check(function_evaluation.proof["case-3"], {"n": 5}).verdict == "verified"
    assert xf.check(CLAIMS["case-3"], budget=xf.Budget(branches=200)).verdict == "undecided"


def test_a_gain_that_is_wrong_only_from_1000_on_is_not_proved(monkeypatch):
    phase = Grid.phase

    def changed(self, *ends):
        return [x._replace(gain=x.gain + (self.n >= 1000)) for x in phase(self, *ends)]

    result_of("phase")
    monkeypatch.setattr(Grid, "phase", changed)
    assert xf.check(CLAIMS["phase"], budget=xf.Budget(branches=200)).verdict == "undecided"


def test_the_false_variants_fail_where_they_should():
    assert twin_point("score-gap") == {"n": 2}
    collision = twin_point("unique-encoding")
    assert [collision[f"c[{k}]"] for k in (1, 2, 3)] == [0, 1, 0]
    assert [collision[f"c'[{k}]"] for k in (1, 2, 3)] == [1, 0, 1]
    at = twin_point("recurrence")
    M, N = at["M"], at["N"]
    assert at["g_k"] == (N * M + 1) * at["g"] - N * (M - 1) * at["l"] - N * at["least"]
    assert at["g_k"] != (N * M + 1) * at["g"] - (N * M + N) * at["l"] - at["least"]


@pytest.mark.parametrize("name", ["selective-shift", "recurrence"])
def test_a_changed_head_breaks_the_proof_and_the_old_certificate(name, monkeypatch):
    record, shift = json.loads(json.dumps(record_of(CLAIMS[name], result_of(name)))), Shifter.shift
    monkeypatch.setattr(
        Shifter, "shift", lambda self, name, gain, *ends, **more: shift(self, name, 2 * gain, *ends)
    )
    assert xf.check(CLAIMS[name]).verdict == "refuted"
    assert "weights" in replay(record, lambda id: CLAIMS[name]).reason


def test_a_changed_gain_of_a_phase_breaks_the_recurrence(monkeypatch):
    result_of("recurrence")
    phase = Grid.phase
    monkeypatch.setattr(
        Grid, "phase", lambda self, *ends: [x._replace(gain=self.M) for x in phase(self, *ends)]
    )
    assert xf.check(CLAIMS["recurrence"]).verdict == "refuted"
    assert [x.gain for x in Grid(3, 1, Fraction(1, 2)).shifts()][:-1] == [2] * 6


@pytest.mark.parametrize("name", ["selective-shift", "recurrence"])
def test_other_weights_of_the_id_break_the_layers(name, monkeypatch):
    monkeypatch.setattr(Grid, "u", property(lambda self: [0] * (self.d + 1)))
    assert xf.check(CLAIMS[name]).verdict == "refuted"


@pytest.mark.parametrize(
    ("name", "bridge"),
    [
        ("recurrence", "loop over the phases"),
        ("digits", "weights D^i"),
        ("phases", "are the network's ids"),
        ("unique-encoding", "divided by δ"),
        ("contextual-mapping", "divided by δ"),
    ],
)
def test_an_unchecked_step_is_listed(name, bridge):
    assert bridge in " ".join(result_of(name).assumes)


@pytest.mark.parametrize(("n", "d", "D"), [(2, 1, 3), (4, 1, 3), (3, 2, 2), (2, 2, 5)])
def test_the_networks_ids_are_the_sequences_of_the_theorems(n, d, D):
    """What they list under `assumes`, at a few sizes."""
    delta = Fraction(1, D)
    grid = Grid(n, d, delta)
    P = [[(row + 2 * column + 1) % D * delta for column in range(d)] for row in range(n)]
    ids = ids_of(xf.run(compact(n, d, delta), grid.rows(P)), n)
    a = {k: low for k, (low, _) in grid.windows["l"].items()}
    sizes = {"n": n, "d": d, "D": D, "M": grid.M, "N": grid.N}

    def point(numbers, **sequences):
        entries = {f"{x}[{k}]": v for x, values in sequences.items() for k, v in values.items()}
        return {place: xf.Real(number) for place, number in (sizes | numbers | entries).items()}

    S, T = dict(enumerate(grid.S)), dict(enumerate(grid.T))
    bounds = point({"δ": delta, "U": sum(grid.u[:-1])}, a=a, S=S, T=T, **ids)
    assert truth(result_of("bounds").certificate.sequent.given, bounds)
    c = {k: ids["l"][k] - a[k] for k in a}
    both = {"a": a} | {x + p: v for x, v in {"c": c, **ids}.items() for p in ("", "'")}
    units = {x: {k: D * v for k, v in values.items()} for x, values in both.items()}
    last = point({"i": n, "j": n, "W": units["f"][n] + 1}, **units)
    for name in ("unique-encoding", "contextual-mapping"):
        assert truth(result_of(name).certificate.sequent.given, last)
