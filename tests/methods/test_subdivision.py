"""Claims about a real box of inputs."""

from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf

KNOTS = 4
WORST = Fraction(1, 4 * KNOTS**2)
"""A chord of x² over a width h is off by h²/4, at its middle."""


def chords():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    bends = [2 * xf.relu(x - Fraction(i, KNOTS)) for i in range(1, KNOTS)]
    net.feedforward("square", add={y: sum(bends, xf.relu(x)) / KNOTS})
    return net


def within(tolerance):
    def holds(run, x):
        return xf.le(abs(run.output["y"][0] - x * x), tolerance, about="the error")

    statement = xf.box(x=(0, 1), input=lambda x: [[x, 0]], holds=holds)
    return xf.Proof("p").claim(chords, name="c")(lambda: statement)


def about_formulas(**arguments):
    return xf.check(xf.Proof("p").claim(name="c")(lambda: xf.box(**arguments)))


def test_the_bound_on_the_error_is_rigorous():
    result = xf.check(within(Fraction(1, 40)))
    assert (result.verdict, result.method) == ("verified", "subdivision")
    assert WORST <= result.values["bound on the error"] <= Fraction(1, 40)


def test_a_point_inside_breaks_a_tolerance_that_the_corners_meet():
    found = xf.check(within(WORST - Fraction(1, 10**9))).counterexample
    assert (found.variables[0]["x"] * 2 * KNOTS).fraction() % 2 == 1
    assert found.left == WORST


def test_a_bound_that_is_attained_stays_undecided():
    result = xf.check(within(WORST), budget=xf.Budget(branches=100))
    assert (result.verdict, "--max-branches" in result.reason) == ("undecided", True)


@pytest.mark.parametrize(
    ("arithmetic", "verdict"), [("float32", "undecided"), ("numpy:float64", "estimated-true")]
)
def test_only_the_reals_cover_a_box(arithmetic, verdict):
    assert xf.check(within(Fraction(1, 40)), arithmetic=arithmetic).verdict == verdict


def test_a_hardmax_that_switches_inside_the_box_is_not_passed_over():
    def pick():
        net = xf.Network()
        key, value, out = net.coords(key=1, value=1, out=1)
        net.attend("pick", query=1, key=key, add={out: value}, scoring="average-hardmax")
        return net

    # Only the tie at 1/3, which no halving reaches, gives 0.
    statement = xf.box(
        x=(0, 1),
        input=lambda x: [[x, 1, 0], [Fraction(1, 3), -1, 0]],
        holds=lambda run, x: xf.ne(run.output["out"][0], 0),
    )
    claim = xf.Proof("p").claim(pick, name="c")(lambda: statement)
    assert xf.check(claim, budget=xf.Budget(branches=300)).verdict == "undecided"


@given(*[st.fractions(0, 1, max_denominator=7)] * 2, st.sampled_from([-1, 1]))
def test_a_bowl_is_above_a_level_just_if_its_bottom_is(a, b, side):
    result = about_formulas(
        x=(0, 1),
        y=(0, 1),
        holds=lambda x, y: xf.gt((x - a) ** 2 + (y - b) ** 2, Fraction(side, 50)),
    )
    assert result.verdict == ("verified" if side < 0 else "refuted")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": (1, 0)}, "low ≤ high"),
        ({"x": 3}, "low, high"),
        ({"x": (0, 0.5)}, "float"),
        ({}, "needs"),
    ],
)
def test_a_malformed_box_is_refused(arguments, message):
    with pytest.raises(xf.InputError, match=message):
        about_formulas(holds=lambda x: xf.le(x, 2), **arguments)


def test_a_box_that_states_nothing_is_refused():
    with pytest.raises(xf.InputError, match="states nothing"):
        about_formulas(x=(0, 1), holds=lambda x: [])


def test_precision_refuses_a_box():
    with pytest.raises(xf.InputError, match="infinitely many inputs"):
        xf.precision(within(1))


def test_the_ends_of_a_side_may_be_written_as_text():
    statement = xf.box(x=("0", "1/2"), holds=lambda x: xf.lt(x, 1))
    assert xf.check(xf.Proof("test").claim(name="claim")(lambda: statement)).verdict == "verified"
