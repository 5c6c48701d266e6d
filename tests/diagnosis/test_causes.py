"""Each way in which rounding breaks a claim, on a model that is broken in that way alone."""

from fractions import Fraction

import sympy

import exactformer as xf
from exactformer.report.findings import findings


def failure(net, rows, arithmetic, holds):
    statement = xf.forall(input=lambda: rows, holds=holds)
    claim = xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)
    assert xf.check(claim).verdict == "verified"
    result = xf.check(claim, arithmetic=arithmetic)
    assert (result.verdict, result.fault) == ("refuted", "rounding")
    return result


def last_row_wins(rows, arithmetic, key=lambda a, b: a + b, query=1, positions=None):
    net = xf.Network()
    a, b, out = net.coords(a=1, b=1, out=1)
    if positions:
        net.positions({a: i} for i in positions)
    net.attend("top", query=query, key=key(a, b), add={out: a}, scoring="leftmost-hardmax")
    rows = [[*row, 0] for row in rows]
    return failure(net, rows, arithmetic, lambda run: xf.eq(run["top"].attends(0), {len(rows) - 1}))


def test_a_sum_absorbed():
    where = last_row_wins([[256, 0], [256, 1]], "bfloat16").departure.decision
    assert (where.layer, where.head, where.row, where.cause) == ("top", 0, 0, "absorbed")
    assert (where.exact, where.found, where.rivals) == ([1], [0], (1, 0))
    assert (where.exact_scores, where.found_scores) == ((257, 256), (256, 256))


def test_an_overflow():
    where = last_row_wins([[300, 0], [400, 0]], "float16", query=300).departure.decision
    assert (where.cause, where.found_scores) == ("overflow", (float("inf"),) * 2)


def test_an_overflow_to_nan():
    assert (
        last_row_wins([[16, 0], [32, 0]], "e4m3", query=16).departure.decision.cause == "overflow"
    )


def test_an_underflow():
    tiny = Fraction(1, 2**14)
    where = last_row_wins([[tiny, 0], [2 * tiny, 0]], "float16", query=tiny).departure.decision
    assert (where.cause, where.found_scores) == ("underflow", (0, 0))


def test_positions_256_and_257_collide_in_bfloat16():
    result = last_row_wins([[0, 0]] * 258, "bfloat16", positions=range(258))
    collision = result.departure.collision
    assert result.departure.decision.cause == "collision"
    assert (collision.of, collision.rows, collision.found) == ("positions", (256, 257), (256, 0, 0))
    assert dict(findings(result))["Collision"] == (
        "positions 256 and 257, [256, 0, 0] and [257, 0, 0], both round to [256, 0, 0]"
    )


def test_the_quadratic_lookup_ties_at_4096_in_float32():
    net = xf.Network()
    query, key, out = net.coords(query=2, key=2, out=1)
    net.attend("find", query=query, key=key, add={out: key[0]}, scoring="average-hardmax")
    rows = [[4096, 1, 2 * j, -j * j, 0] for j in (4096, 4097)]
    result = failure(net, rows, "float32", lambda run: xf.eq(run["find"].attends(0), {0}))
    where = result.departure.decision
    assert (where.cause, where.found) == ("tie", [0, 1])
    assert (where.exact_scores, where.found_scores) == ((2**24, 2**24 - 1), (2**24, 2**24))


def test_logits_that_tie():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.readout({"low": 255 * x, "high": 256 * x})
    result = failure(net, [[1]], "float:7", lambda run: xf.eq(run.label, "high"))
    where = result.departure.decision
    assert (where.layer, where.cause, where.rivals) == ("readout", "tie", ("high", "low"))


def test_a_value_that_overflows_is_named_before_earlier_rounding():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("grow", add={y: 60_000 * xf.relu(x)})
    result = failure(net, [["10/3", 0]], "float16", lambda run: xf.gt(run.output["y"][0], 0))
    where = result.departure.value
    assert (where.layer, where.column, where.cause, where.exact) == ("grow", 1, "overflow", 200_000)


def test_a_claim_that_is_false_anyway_is_a_fault_of_design():
    net = xf.Network()
    net.coords(x=1)
    statement = xf.forall(input=lambda: [[1]], holds=lambda run: xf.eq(run.output["x"][0], 2))
    claim = xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)
    assert xf.check(claim, arithmetic="bfloat16").fault == "design"


def test_the_quadratic_lookup_is_right_at_every_size_when_exact():
    net = xf.Network()
    query, key, out = net.coords(query=2, key=2, out=1)
    net.attend("find", query=query, key=key, add={out: key[0] / 2}, scoring="average-hardmax")
    i, j, found = sympy.symbols("i j found")
    statement = xf.theorem(
        given=sympy.Ne(i, j),
        input=[[i, 1, 2 * k, -(k**2), 0] for k in (i, j)],
        reads=lambda run: {found: run.output["out"][0]},
        shows=sympy.Eq(found, i),
    )
    claim = xf.Proof("test").claim(lambda: net, name="claim")(lambda: statement)
    assert xf.check(claim).verdict == "proved"
