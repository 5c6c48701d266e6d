"""A certificate that has been altered is rejected, or else its new statement is true."""

import json
import re
from copy import deepcopy
from fractions import Fraction
from functools import cache
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Eq, IndexedBase, cos, pi, symbols

import exactformer as xf
from exactformer.certificates.values import truth
from exactformer.checking.replay import record_of, replay

x, y = symbols("x y")
n, k = symbols("n k", integer=True)
s = IndexedBase("s")
THEOREMS = {
    "product": {"given": [x >= 1, y >= 1], "shows": x * y + 1 >= x + y},
    "cases": {"given": [x <= 1, y <= 1, x >= -1], "shows": Abs(x) + y <= 2},
    "induction": {
        "given": [n >= 0, Eq(s[0], 1), xf.each(k, 1, n, Eq(s[k], 2 * s[k - 1]))],
        "shows": xf.each(k, 0, n, s[k] >= k + 1),
    },
    "curve": {"given": n >= 2, "shows": 1 - cos(2 * pi / n) >= 8 / n**2},
}
names = st.sampled_from(list(THEOREMS))
NAMES_A_STEP = re.compile(r"step \w+ \(\w+\)")


@cache
def original(name):
    claim = xf.Proof("p").claim(name=name)(lambda: xf.theorem(**THEOREMS[name]))
    return claim, json.loads(json.dumps(record_of(claim, xf.check(claim))))


def copy_of(name):
    return deepcopy(original(name)[1])


def alone(record):
    """Without its claim, only the checker stands between a record and `proved`."""
    return replay(record, lambda id: None)


def places(node):
    """Each list or dict inside, with each of its keys."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def steps(record, rule):
    return [node for node, key in places(record["proof"]) if key == "rule" and node[key] == rule]


def is_number(value):
    return isinstance(value, str) and re.fullmatch(r"-?\d+(/\d+)?", value)


def is_false_somewhere(sequent):
    halves = [Fraction(i, 2) for i in range(-4, 7)]
    points = [{"x": a, "y": b} for a, b in product(halves, halves)]
    points += [
        {"n": size, **{f"s[{j}]": first * ratio ** abs(j) for j in range(-2, 7)}}
        for size, first, ratio in product(range(-1, 5), range(-1, 4), range(4))
    ]
    for point in points:
        numbers = {name: xf.Real(number) for name, number in point.items()}
        try:
            if truth(sequent.given, numbers) and not truth(sequent.shows, numbers):
                return True
        except xf.InputError:
            continue
    return False


@pytest.mark.parametrize("name", THEOREMS)
def test_the_original_is_accepted(name):
    claim, record = original(name)
    assert (alone(record).verdict, alone(record).id) == ("proved", None)
    assert replay(record, lambda id: claim).id == claim.id
    assert not is_false_somewhere(alone(record).certificate.sequent)


@given(names, st.data(), st.sampled_from([-1, 0, 2, Fraction(1, 2)]))
def test_a_coefficient(name, data, factor):
    record = copy_of(name)
    # Alone in its step, a product is contradictory at any positive scale.
    sums = [x for x in steps(record, "combination") if len([p for p in x["products"] if p[2]]) > 1]
    step = data.draw(st.sampled_from(sums))
    term = data.draw(st.sampled_from([p for p in step["products"] if p[2]]))
    term[0] = str(Fraction(term[0]) * factor)
    result = alone(record)
    assert result.verdict == "rejected"
    assert result.reason.startswith(f"step {step['name']} (combination)")


@given(names, st.data())
def test_an_assumption_that_is_taken_away(name, data):
    record = copy_of(name)
    needed = [step["index"] for step in steps(record, "part") if step["from"] == "given"]
    record["given"][1 + data.draw(st.sampled_from(needed))] = ["<=", "0", "0"]
    result = alone(record)
    assert (result.verdict, bool(NAMES_A_STEP.search(result.reason))) == ("rejected", True)


@given(st.sampled_from(["cases", "induction", "curve"]), st.data(), st.sampled_from([0, None, []]))
def test_a_missing_case(name, data, replacement):
    record = copy_of(name)
    proofs = data.draw(
        st.sampled_from([x["proofs"] for x in steps(record, "cases") if any(x["proofs"])])
    )
    index = data.draw(st.sampled_from([i for i, proof in enumerate(proofs) if proof]))
    proofs[index : index + 1] = [] if replacement == 0 else [replacement]
    result = alone(record)
    assert (result.verdict, bool(NAMES_A_STEP.search(result.reason))) == ("rejected", True)


def test_a_missing_base_case():
    record = copy_of("induction")
    (base,) = [step for step in steps(record, "lemma") if step["formula"][:2] == ["<=", "1"]]
    base["proof"] = []
    assert alone(record).reason.startswith(f"step {base['name']} (lemma): a proof is empty")


def test_a_base_case_that_is_false():
    record = copy_of("induction")
    record["given"][2][2] = record["example"]["s[0]"] = "0"
    assert NAMES_A_STEP.match(alone(record).reason)


@settings(max_examples=200)
@given(names, st.data())
def test_the_statement(name, data):
    record = copy_of(name)
    statement = {part: record[part] for part in ("given", "shows")}
    swaps = {"<=": ["<", "="], "=": ["<="], "int": ["real"], "all": ["some"], "and": ["or"]}
    leaves = [(a, i) for a, i in places(statement) if is_number(a[i]) or str(a[i]) in swaps]
    node, key = data.draw(st.sampled_from(leaves))
    others = swaps.get(node[key]) or [str(Fraction(node[key]) + change) for change in (-1, 1)]
    node[key] = data.draw(st.sampled_from(others))
    result = alone(record)
    assert result.verdict == "rejected" or not is_false_somewhere(result.certificate.sequent)
    assert replay(record, lambda id: original(name)[0]).verdict == "rejected"


junk = st.sampled_from([None, 0, -1, True, "", "x", "given", "1/0", [], {}, [[]], ["+"], ["int"]])


@settings(max_examples=200)
@given(names, st.data(), junk)
def test_no_damage_proves_a_false_statement_or_crashes(name, data, replacement):
    record = copy_of(name)
    record["shows"] = ["and", record["shows"], ["<", "1", "0"]]
    node, key = data.draw(st.sampled_from(list(places(record["proof"]))))
    node[key] = replacement
    assert alone(record).verdict == "rejected"


@settings(max_examples=200)
@given(names, st.data(), junk)
def test_damage_anywhere_is_a_verdict_and_no_crash(name, data, replacement):
    record = copy_of(name)
    node, key = data.draw(st.sampled_from(list(places(record))))
    node[key] = replacement
    result = alone(record)
    assert result.verdict != "proved" or not is_false_somewhere(result.certificate.sequent)
