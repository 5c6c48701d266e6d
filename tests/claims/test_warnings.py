"""Statements that are true, but cannot be what was meant; and their honest neighbours."""

from fractions import Fraction

import pytest
import sympy
from sympy import Eq, Implies, IndexedBase, Sum, symbols

import exactformer as xf

x, y, e = *symbols("x y"), IndexedBase("e")
n, k = symbols("n k", integer=True)
AT_ZERO_OR_LARGE = (x == 0) | (x > 1)


def warnings(build, *models, **options):
    result = xf.check(xf.Proof("test").claim(*models, name="claim")(build), **options)
    assert result.holds
    return " ".join(result.warnings)


@pytest.mark.parametrize(
    ("given", "shows", "warning"),
    [
        (
            n >= 1,
            xf.each(symbols("j", integer=True), 1, n, xf.each(k, n + 1, n, e[k] > 0)),
            "no k from n + 1 to n",
        ),
        (n >= 1, [n > 0, xf.each(k, 3, 2, e[k] > 0)], "no k from 3 to 2"),
        ([n >= 1, xf.each(k, n, 0, e[k] > 0)], n > 0, "no k from n to 0"),
        (n >= 1, xf.each(k, 1, n, Implies(k > n, e[k] > 0)), "n < k is never met"),
        (x > 0, Implies(x**2 < 0, y > 1), "never met"),
        ([n >= 0, n < 1], Eq(Sum(e[k], (k, 1, n)), 0), "no k from 1 to n"),
        (n >= 0, xf.each(k, 1, n, k > 0), ""),
        (n >= 0, xf.each(k, 500, n, k > 0), ""),
        (x > 0, Implies(Eq(x**2, 12345), x > 100), ""),
    ],
)
def test_a_part_of_a_theorem_that_never_applies(given, shows, warning):
    found = warnings(lambda: xf.theorem(given=given, shows=shows))
    assert warning in found if warning else not found


def copy():
    net = xf.Network()
    a, b = net.coords(x=1, y=1)
    net.feedforward("f", add={b: xf.relu(a)})
    return net


def test_a_premise_that_the_network_never_meets():
    def theorem(premise):
        reads = lambda run: {y: run.output["y"][0]}  # noqa: E731
        return lambda: xf.theorem(input=[[x, 0]], reads=reads, shows=Implies(premise, x > 0))

    assert "never met" in warnings(theorem(y < 0), copy)
    assert not warnings(theorem(y > 0), copy)


def start(index):
    return -1 if index == 0 else 1


def in_a_helper():
    return xf.theorem(given=n > 0, shows=xf.each(k, 0, n, n * start(k) > 0))


def at_the_top_level():
    return xf.theorem(given=AT_ZERO_OR_LARGE, shows=x > 0)


def on_local_symbols():
    a, b = sympy.symbols("a b")
    return xf.theorem(given=a > 0, shows=(a >= 0) & (2 * a + 1 != b))


def in_a_comprehension():
    xs = symbols("x:3")
    return xf.theorem(given=[(v == 0) | (v > 0) for v in xs], shows=sum(xs) > 0)


def by_membership():
    return xf.theorem(given=n >= 0, shows=n + (-5 if n in (0, 1) else 1) > 0)


def under_evaluate():
    return xf.forall(t=[1, 2], holds=lambda t: xf.evaluate((x > 0) & (x != 2), x=t))


@pytest.mark.parametrize(
    "build",
    [
        in_a_helper,
        at_the_top_level,
        on_local_symbols,
        in_a_comprehension,
        by_membership,
        under_evaluate,
    ],
)
def test_pythons_equality_on_a_symbol(build):
    assert "write Eq or Ne" in warnings(build)


def shadowed_by_integers():
    xs = symbols("x:3")
    given = [v > (1 if k == 0 else start(k + 1)) for k, v in enumerate(xs)]
    others = [v for v in xs if v != xs[0]]
    return xf.theorem(given=given, shows=sum(others) > (len(xs) == 3) * 2)


def shadowed_by_variables():
    return xf.forall(n=range(3), holds=lambda n: xf.evaluate(x >= 0, x=int(n == 1)))


@pytest.mark.parametrize("build", [shadowed_by_integers, shadowed_by_variables])
def test_pythons_equality_elsewhere(build):
    assert not warnings(build)


def parity():
    net = xf.Network(bos="^")
    a, b = net.coords(x=1, y=1)
    net.embed({"^": {}, 0: {a: -1}, 1: {a: 1}})
    net.attend("a", query=1, key=a, add={b: a}, scoring="rightmost-hardmax")
    net.readout({0: -a, 1: a, "never": -5})
    return net


@pytest.mark.parametrize(
    ("holds", "warning"),
    [
        (lambda run, s: xf.ne(2, run.label), "2 is not among the labels"),
        (lambda run, s: xf.ne(run.labels, ["Never"] * len(s)), "not among the labels"),
        (lambda run, s: xf.ne(run.output["x"], s), "lengths differ"),
        (lambda run, s: xf.ne(run.output.rows[1], [7]), "lengths differ"),
        (lambda run, s: xf.ne(run.output["x"][1], "one"), "is a number"),
        (lambda run, s: xf.eq(-1 in run["a"].attends(-1), False), "never takes -1"),
        (lambda run, s: [xf.eq(run.label, s[-1]), xf.eq(run.labels[5:], s[5:])], "always empty"),
        (lambda run, s: xf.ne(run.label, "never"), ""),
        (lambda run, s: xf.eq([t for t in s if t > 1], []), ""),
        (lambda run, s: xf.ne([t for t in s if t < 2], []), ""),
        (lambda run, s: xf.ne(run.label, 1 - s[-1] if len(s) == 3 else "other"), ""),
        (lambda run, s: [xf.eq(run.label, s[-1]), xf.ne(run.output["x"][1], 7)], ""),
        (lambda run, s: xf.ne(s, (0, 0, 2)), ""),
        (lambda run, s: [xf.eq(run.labels[:i], s[:i]) for i in range(len(s))], ""),
    ],
)
def test_a_condition_whose_outcome_is_fixed_on_every_input(holds, warning):
    domain = xf.sequences([0, 1], range(1, 4))
    found = warnings(lambda: xf.forall(s=domain, input=lambda s: s, holds=holds), parity)
    assert warning in found if warning else not found


def nested(inner):
    def build(model):
        def holds(run):
            return xf.eq(inner(model, run).output["y"][0], 257)

        return xf.forall(input=lambda: [[1, 0]], holds=holds)

    return build


def test_a_run_that_ignores_the_checks_arithmetic():
    forgets = nested(lambda model, run: xf.run(model, [[257, 0]]))
    assert "arithmetic=run.arithmetic" in warnings(forgets, copy, arithmetic="bf16")
    assert not warnings(forgets, copy)
    assert xf.precision(xf.Proof("p").claim(copy, name="c")(forgets)).warnings
    means_it = nested(lambda model, run: xf.run(model, [[257, 0]], arithmetic="exact"))
    assert not warnings(means_it, copy, arithmetic="bf16")


def test_a_run_can_pass_its_arithmetic_on():
    build = nested(lambda model, run: xf.run(model, [[257, 0]], arithmetic=run.arithmetic))
    report = xf.precision(xf.Proof("p").claim(copy, name="c")(build))
    assert (report.least_float_bits, report.exponents.max, report.warnings) == (9, 8, [])


def no_larger(number, copies=1):
    holds = lambda run, i: xf.le(run.output["y"][0], number)  # noqa: E731
    statement = xf.forall(i=range(copies), input=lambda i: [[number, 0]], holds=holds)
    return xf.Proof("p").claim(copy, name="c")(lambda: statement)


def test_widths_are_scanned_past_the_length_of_the_numbers():
    number = 1 + Fraction(1, 2**90) + Fraction(1, 5 * 2**130)
    assert xf.check(no_larger(number), arithmetic="float:90").verdict == "refuted"
    assert xf.precision(no_larger(number)).least_float_bits is None
    assert "may fail again" in xf.precision(no_larger(number, 5000)).warnings[0]
