"""`check MODEL --against`, on models small enough to work out by hand."""

import json
import sys
from fractions import Fraction
from types import SimpleNamespace

import mpmath
import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.claims.margins import smaller
from exactformer.cli.main import status_of
from exactformer.reals.real import enclose

UNIT = {"weight": [[1, 0], [0, 1]]}
BLIND = {"weight": [[0], [0]]}


def table(**vectors):
    return {"tokens": [{"token": token, "vector": x} for token, x in vectors.items()]}


def copier(labels=("a", "b"), **changes):
    """Logits 3, 1 for the token a, and 0, 1/2 for b."""
    parts = {"embedding": table(a=[3, 1], b=[0, "1/2"]), "readout": {**UNIT, "labels": labels}}
    return {"format": "exactformer-model/1", "layers": [], **parts, **changes}


def averager(**readout):
    """The shares of a and of b among the tokens so far and a BOS."""
    head = {"query": BLIND, "key": BLIND, "value": UNIT}
    layer = {"type": "attention", "scoring": "softmax", "pattern": "causal", "residual": False}
    embedding = table(a=[1, 0], b=[0, 1], start=[0, 0])
    readout = readout or {"weight": [[1], [0]]}
    layers = [{**layer, "heads": [head]}]
    return copier(layers=layers, embedding=embedding, bos="start", readout=readout)


SHARE = "[Fraction(x[: i + 1].count('a'), i + 2) for i in range(len(x))]"
FLOAT_SHARE = f"[float(share) for share in {SHARE}]"


@pytest.fixture
def check(capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def run(model, outputs, options="--lengths 1..3", command="check", reference="ref.py:f"):
        (tmp_path / "my model.json").write_text(json.dumps(model))
        imports = "from fractions import Fraction\nimport numpy as np\nprint('loaded')\n"
        (tmp_path / "ref.py").write_text(f"{imports}def f(x):\n    return {outputs}\n")
        status = status_of([command, "my model.json", "--against", reference, *options.split()])
        out, err = capsys.readouterr()
        claims = json.loads(out)["claims"] if "--json" in options else None
        text = " ".join(out.split())
        return SimpleNamespace(status=status, text=text, err=err, claims=claims)

    return run


def test_there_is_a_claim_for_each_length_with_its_smallest_margin(check):
    done = check(copier(), "x", "--lengths 1..3 --json")
    assert done.status == 0
    for length, claim in enumerate(done.claims, start=1):
        assert (claim["id"], claim["parameters"]) == ("my_model/f", {"length": length})
        assert (claim["verdict"], claim["inputs_checked"]) == ("verified", 2**length)
        compared = str(length * 2**length)
        assert claim["values"] == {"outputs compared": compared, "smallest margin": "1/2"}
    assert len(done.claims) == 3


def test_the_first_failing_length_and_a_design_fault_are_named(check):
    wrong = "['a'] * 3 if x == ['a', 'a', 'b'] else x"
    done = check(copier(), wrong, "--lengths 1..4")
    assert done.status == 1
    assert "3 refuted 2 of 8 at most -1/2 4 verified 16 1/2" in done.text
    assert "The first failing length is 3. Input [a, a, b] Requires output 2 is 'a'" in done.text
    assert "Fault in the design" in done.text
    (claim,) = check(copier(), wrong, "--lengths 3 --json").claims
    assert (claim["fault"], claim["counterexample"]["inputs"]) == ("design", [["a", "a", "b"]])


def test_a_fault_that_only_rounding_brings_is_told_apart(check):
    close = copier(embedding=table(a=["1 + 2^-9", 1], b=[0, 1]))
    assert check(close, "x", "--lengths 1 --json").claims[0]["values"]["smallest margin"] == "1/512"
    done = check(close, "x", "--lengths 1..2 --arithmetic bfloat16")
    assert (done.status, "Fault only under rounding" in done.text) == (1, True)
    (claim,) = check(close, "x", "--lengths 2 --json", command="precision").claims
    assert (claim["parameters"], claim["least_float_bits"]) == ({"length": 2}, 10)


def test_an_infinite_rival_leaves_no_margin_and_refutes_nothing(check):
    far = copier(embedding=table(a=[1, 0], b=["-10^6", 1]), readout={**UNIT, "labels": ["a", "b"]})
    (claim,) = check(far, "x", "--lengths 1 --arithmetic float16 --json").claims
    assert (claim["verdict"], claim["values"]) == ("verified", {"outputs compared": "2"})


def test_a_tie_refutes_unless_any_output_will_do(check):
    model = averager(**UNIT, labels=["a", "b"])
    assert "a tie between" in check(model, "[x[0]] * len(x)", "--lengths 2").text
    assert check(model, "[x[0], x[0] if x[0] == x[1] else None]", "--lengths 2").status == 0


def test_bos_is_neither_counted_nor_enumerated(check):
    claims = check(averager(), SHARE, "--lengths 1,4 --json").claims
    assert [(x["verdict"], x["inputs_checked"]) for x in claims] == [
        ("verified", 2**n) for n in (1, 4)
    ]


def test_a_float_is_its_binary_value_and_needs_a_tolerance(check):
    done = check(averager(), FLOAT_SHARE)
    assert "The first failing length is 2" in done.text
    assert "its binary value); to allow an error, give --tolerance" in done.text
    assert check(averager(), FLOAT_SHARE, "--lengths 1..3 --tolerance 1e-15").status == 0


@pytest.mark.parametrize("sign", "+-")
def test_the_tolerance_is_an_absolute_bound_that_may_be_reached(check, sign):
    off = f"[share {sign} Fraction(1, 100) for share in {SHARE}]"
    for tolerance, margin in [("0.03", "1/50"), ("0.01", "0")]:
        (claim,) = check(averager(), off, f"--lengths 2 --tolerance {tolerance} --json").claims
        assert (claim["verdict"], claim["values"]["smallest margin"]) == ("verified", margin)
    assert check(averager(), off, "--lengths 2 --tolerance 0.01-10^-40").status == 1


def test_the_function_cannot_change_the_input(check):
    assert check(copier(), "x.sort() or x").status == 1
    assert check(copier(), "[x.pop(0) for _ in range(len(x))]").status == 0


def test_a_label_that_the_model_lacks_refutes(check):
    done = check(copier(), "['c'] * len(x)")
    assert (done.status, "'c', which is no label of the model" in done.text) == (1, True)


def test_numpy_outputs_are_read(check):
    assert check(copier([True, False]), "np.array(x) == 'a'").status == 0
    assert check(copier([1, 0]), "[np.float32(t == 'a') for t in x]").status == 0


def test_tokens_of_a_kind_are_enumerated_too(check):
    parts = [table(a=[2, 0], b=[0, 2])["tokens"], table(u=[0, 0], v=[1, 0], w=[0, 1])["tokens"]]
    model = copier(embedding={**table(a=[1, 0]), "kinds": {"pair": parts}})
    first = "[t if t == 'a' else t[1] for t in x]"
    assert check(model, first, "--lengths 2 --json").claims[0]["inputs_checked"] == 7**2
    assert check(model, f"['a'] if x == [('pair', 'b', 'w')] else {first}").status == 1


def test_a_length_that_requires_nothing_says_so(check):
    done = check(copier(), "[None, *x[1:]]")
    assert (done.status, "1 verified 2 no output is required" in done.text) == (0, True)


def test_a_vast_domain_can_be_sampled(check, tmp_path):
    (claim,) = check(copier(), "x", "--lengths 100 --sample 5 --json --html page.html").claims
    assert (claim["verdict"], claim["inputs_checked"]) == ("sampled", 5)
    assert "smallest margin" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("model", "outputs", "options", "cause"),
    [
        (copier(), "[None] * len(x)", "", "only None"),
        (copier(), "[None] * 40 if 'a' in x else x", "--lengths 40 --sample 3", "only None"),
        (copier(), "None", "", "gives only None"),
        (copier(), "x[:2]", "", "must be a list of length 3"),
        (copier(), "['start', *x]", "", "none for BOS"),
        (copier(), "''.join(x)", "", "must be a list"),
        (copier([1, 0]), "[t == 'a' for t in x]", "", "True, but the model's is a number"),
        (copier([True, False]), "[int(t == 'a') for t in x]", "", "1, but the model's is a bool"),
        (copier([1, 0]), "['1'] * len(x)", "", "'1', but the model's is a number"),
        (averager(), "[float('nan')] * len(x)", "", "has the output nan"),
        (copier(), "x[5]", "", "ref.py, line 5: IndexError"),
        (copier(), "x", "--lengths 1..100", "2^100 inputs, which is more than 2,000,000; try some"),
        (copier(), "x", "--lengths 0..2", "write A..B"),
        (copier(), "x", "--lengths 3..2", "write A..B"),
        (copier(), "x", "--seed 1", "--lengths A..B"),
        (copier(), "x", "--lengths 1 --set n=2", "no --set"),
        (copier(), "x", "--lengths 1 --tolerance 1", "this model gives labels"),
        (averager(), SHARE, "--lengths 1 --tolerance -1", "must not be negative"),
        (copier(positions=[[0, 0]] * 2), "x", "", "the model has 2 positions"),
        ({"format": "exactformer-model/1", "layers": [], "width": 1}, "x", "", "an embedding"),
    ],
)
def test_a_slip_is_refused_and_never_passes(check, model, outputs, options, cause):
    done = check(model, outputs, options or "--lengths 1..3")
    assert (done.status, done.text) == (2, "")
    assert cause in done.err.removeprefix("loaded\n").splitlines()[0]


@pytest.mark.parametrize(
    ("reference", "cause"),
    [("ref.py", "FILE.py:FUNCTION"), ("no.py:f", "no such file"), ("ref.py:g", "function 'g'")],
)
def test_a_reference_that_is_not_there_is_refused(check, reference, cause):
    done = check(copier(), "x", reference=reference)
    assert (done.status, cause in done.err) == (2, True)


def test_an_irrational_margin_is_enclosed_to_30_digits(check):
    model = copier(embedding=table(a=["exp(1)", "sqrt(7)"], b=["ln(2)", 1]))
    margin = check(model, "x", "--lengths 3 --json").claims[0]["values"]["smallest margin"]
    with mpmath.workdps(60):
        lower, upper = (mpmath.mpf(margin[end]) for end in ("lower", "upper"))
        assert lower < mpmath.e - mpmath.sqrt(7) < upper < lower + 1e-29


@given(st.fractions(-2, 2, max_denominator=9), st.integers(0, 400), st.booleans())
def test_the_smaller_of_two_close_numbers_is_enclosed(exponent, bits, swap):
    low = xf.Real(exponent).exp()
    high = low + Fraction(1, 2**bits)
    found = smaller(high, low) if swap else smaller(low, high)
    assert enclose(found, 1000).overlaps(enclose(low, 1000))
    assert enclose(found, 1000).rel_accuracy_bits() > 150
