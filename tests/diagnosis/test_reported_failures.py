"""Failures that people met in half precision, with their causes and their mends."""

from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.report.findings import findings


def checked(net, rows, holds, arithmetic):
    statement = xf.forall(input=lambda: rows, holds=holds)
    claim = xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)
    return xf.check(claim, arithmetic=arithmetic)


def test_an_rms_norm_overflows_in_float16():
    net = xf.Network()
    net.coords(x=2)
    net.norm("norm", kind="rms", epsilon=0)
    rows, holds = [[300, 300]], lambda run: xf.eq(run.output.rows[0], [1, 1])
    result = checked(net, rows, holds, "float16")
    assert (result.counterexample.left, result.departure.value.cause) == ((0, 0), "overflow")
    assert checked(net, rows, holds, "float16,saturate").departure.value.cause == "overflow"
    assert checked(net, rows, holds, "float16,inner=float32").verdict == "verified"


def test_an_epsilon_underflows_in_float16():
    net = xf.Network()
    net.coords(x=10)
    net.norm("norm", kind="layer", epsilon=Fraction(1, 10**12))
    rows, holds = [[0] * 10], lambda run: xf.eq(run.output.rows[0], [0] * 10)
    assert checked(net, rows, holds, "float16").departure.value.cause == "underflow"
    assert checked(net, rows, holds, "float16,inner=float32").verdict == "verified"


def test_a_score_overflows_before_its_scale():
    net = xf.Network()
    x, value, out = net.coords(x=4, value=1, out=1)
    net.attend("head", query=x, key=x, add={out: value}, scoring="softmax", scale=Fraction(1, 2))
    rows, holds = [[150] * 4 + [1, 0], [0] * 4 + [2, 0]], lambda run: xf.eq(run.output["out"][0], 1)
    result = checked(net, rows, holds, "float16")
    assert ("nan" in result.counterexample.about, result.departure.value.cause) == (
        True,
        "overflow",
    )
    for mend in ("inner=float32", "scale-first"):
        assert checked(net, rows, holds, f"float16,{mend}").verdict == "verified"


def last_two_rows(scoring, **options):
    net = xf.Network()
    x, out = net.coords(x=2, out=1)
    pattern = [[i] for i in range(257)] + [[256, 257]]
    net.attend("head", query=x, key=x, add={out: x[0]}, scoring=scoring, pattern=pattern, **options)
    return net, [[1, 0, 0]] * 258, lambda run: xf.eq(run["head"].attends(257), {257})


@pytest.mark.parametrize("scoring", ["leftmost-hardmax", "softmax"])
def test_rotary_positions_collide_in_bfloat16(scoring):
    case = last_two_rows(scoring, rotary=[1])
    assert checked(*case, "bfloat16").verdict == "verified"
    result = checked(*case, "bfloat16,rounded-angles")
    where = result.departure.decision
    assert (result.verdict, where.cause, where.rivals) == ("refuted", "collision", (257, 256))
    assert where.found_scores[0] == where.found_scores[1]
    assert dict(findings(result))["Collision"] == (
        "rotary angles 256 and 257, [256] and [257], both round to [256]"
    )


@pytest.mark.parametrize("scoring", ["leftmost-hardmax", "softmax"])
def test_biases_collide_in_bfloat16(scoring):
    case = last_two_rows(scoring, score_bias="j/2", scale=0)
    result = checked(*case, "bfloat16")
    where, collision = result.departure.decision, result.departure.collision
    assert (result.verdict, where.cause, where.found_scores) == ("refuted", "collision", (128, 128))
    assert (collision.of, collision.rows) == ("score biases", (256, 257))
    assert "cause: a collision of two score biases" in dict(findings(result))["Departs"]
    assert checked(*case, "bfloat16,inner=float32").verdict == "verified"


def test_an_overflow_saturates():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.readout(x)
    assert xf.run(net, [[465]], arithmetic="e4m3,saturate").label == 448
