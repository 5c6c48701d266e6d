"""The outcome does not depend on how a sweep is cut, and the core accepts only a full cover."""

from dataclasses import replace
from fractions import Fraction
from itertools import count, pairwise

import mpmath
import numpy as np
import pytest
from flint import fmpz
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.budget import spending
from exactformer.checking.kinds import decide
from exactformer.claims import domains
from exactformer.claims.instance import Instance
from exactformer.claims.margins import Measured
from exactformer.claims.statements import WithMargins
from exactformer.methods.enumeration.fingerprints import PRIME, FingerprintJudge
from exactformer.sweeps import repeats
from exactformer.verdicts.plan import Plan
from tests.decimals import decimal_bounds

CUTS = st.sets(st.integers(1, 30))


def cut_at(cuts, tamper=lambda tallies: tallies):
    def schedule(sweep):
        ends = [0, *sorted(cut for cut in cuts if cut < sweep.count), sweep.count]
        last_first = reversed(list(pairwise(ends)))
        tallies = [sweep.tally(range(*each), lambda: None) for each in last_first]
        yield from tamper(tallies[::-1])

    return schedule


def outcome(statement, schedule=None, models=(), **plan):
    return decide(Instance(models, statement), EXACT, Plan(schedule=schedule, **plan))


def cases_of(found):
    return [case["i"] for case in found.counterexample.variables] if found.counterexample else []


def distinct(lists):
    return xf.distinct(i=range(len(lists)), of=lambda i: lists[i])


def first_collision(lists):
    seen = {}
    for i, values in enumerate(lists):
        for value in values:
            if value in seen:
                return [seen[value], i]
            seen[value] = i
    return []


@given(st.lists(st.sampled_from("......?x"), min_size=1, max_size=30), CUTS)
def test_the_counterexample_is_the_least(kinds, cuts):
    def holds(i):
        if kinds[i] == "?":
            raise xf.Undecided(f"case {i}")
        return xf.ne(kinds[i], "x")

    found = outcome(xf.forall(i=range(len(kinds)), holds=holds), cut_at(cuts))
    if "x" in kinds:
        assert (cases_of(found), found.inputs_checked) == ([kinds.index("x")], kinds.index("x") + 1)
    else:
        reason = f"case {kinds.index('?')}" if "?" in kinds else None
        assert (found.reason, found.inputs_checked) == (reason, kinds.count("."))
        assert found.verdict == ("undecided" if reason else "verified")


@given(st.integers(0, 29), st.integers(0, 29), CUTS)
def test_of_a_failure_and_an_error_the_first_wins(fails, raises, cuts):
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("double", add={x: xf.relu(x)})
    statement = xf.forall(
        i=range(31),
        input=lambda i: [[Fraction(1, i - raises - 1) if i < 30 else 0]],
        holds=lambda run, i: xf.ne(i, fails),
    )
    if fails <= raises:
        assert cases_of(outcome(statement, cut_at(cuts), (net.build(),))) == [fails]
    else:
        with pytest.raises(ZeroDivisionError):
            outcome(statement, cut_at(cuts), (net.build(),))


HIDDEN_ZERO = "cos(1)^2 + sin(1)^2 - 1"


@pytest.mark.parametrize("cuts", [{4}, {4, 27}])
def test_a_label_is_sure_in_any_batch_though_another_row_is_not(cuts):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("a", query=1, key=x, add={y: x}, scoring="leftmost-hardmax", pattern="causal")
    net.readout({"up": y, "down": -y})
    statement = xf.forall(
        i=range(30),
        input=lambda i: [[0, 0], [xf.Real(HIDDEN_ZERO if i == 28 else "sqrt(2)"), 0], [2, 0]],
        holds=lambda run, i: xf.eq(run.label, "up"),
    )
    with spending(xf.Budget(bits=128)):
        assert outcome(statement, cut_at(cuts), (net.build(),)).verdict == "verified"


@pytest.mark.parametrize("cuts", [{4}, {4, 20}])
def test_a_pass_that_cannot_finish_ends_the_sweep_in_any_batch(cuts):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.attend("a", query=1, key=x, add={y: x}, scoring="softmax")
    net.readout({"up": y, "down": -y})
    statement = xf.forall(
        i=range(30),
        input=lambda i: [[0, 0], [xf.Real(HIDDEN_ZERO) * 2**900 if i == 21 else 1, 0]],
        holds=lambda run, i: xf.eq(run.label, "down" if i == 25 else "up"),
    )
    with spending(xf.Budget(bits=128)):
        found = outcome(statement, cut_at(cuts), (net.build(),))
    assert (found.verdict, found.inputs_checked) == ("undecided", 21)


def test_a_sample_needs_a_seed():
    with pytest.raises(xf.InputError, match="a seed is an integer"):
        Plan(sample=5, seed=None)


@given(st.integers(0, 9), st.integers(2, 60), CUTS)
def test_a_sample_is_the_same_however_it_is_cut(seed, period, cuts):
    statement = xf.forall(i=range(10**6), holds=lambda i: xf.ne((i + 1) % period, 0))
    drawn = [i for (i,) in statement.domain.sample(25, seed)]
    tried = next((k + 1 for k, i in enumerate(drawn) if (i + 1) % period == 0), 25)
    whole, cut = (outcome(statement, each, sample=25, seed=seed) for each in (None, cut_at(cuts)))
    assert (cut.verdict, cases_of(cut), cut.inputs_checked) == (
        whole.verdict,
        cases_of(whole),
        tried,
    )


@pytest.mark.parametrize(
    "tamper",
    [
        lambda tallies: [],
        lambda tallies: tallies[1:],
        lambda tallies: tallies[:-1],
        lambda tallies: tallies[::2],
        lambda tallies: [tallies[0], tallies[0], tallies[2]],
        lambda tallies: [*tallies, tallies[-1]],
        lambda tallies: [replace(tallies[0], stop=30)],
        lambda tallies: [tallies[0], replace(tallies[1], ending="failure")],
        lambda tallies: [tallies[0], replace(tallies[1], ending="error")],
    ],
)
def test_shards_that_do_not_cover_the_domain_verify_nothing(tamper):
    statement = xf.forall(i=range(30), holds=lambda i: xf.lt(i, 30))
    assert outcome(statement, cut_at({10, 20})).verdict == "verified"
    assert outcome(statement, cut_at({10, 20}, tamper)).verdict == "undecided"


# Multiples of the prime, and fractions over it, share their fingerprints without being equal.
NUMBERS = st.builds(
    lambda a, b, c: Fraction(a + b * PRIME, c),
    st.integers(-9, 9),
    st.integers(0, 9),
    st.sampled_from([1, 1, 2, PRIME]),
)
VALUES = NUMBERS | st.tuples(NUMBERS, st.sampled_from("ab")) | st.frozensets(NUMBERS, max_size=2)


@given(st.lists(st.lists(VALUES, min_size=1, max_size=4), min_size=1, max_size=30), CUTS)
def test_the_collision_is_the_first(lists, cuts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "MAX_IN_MEMORY", 8)
        found = outcome(distinct(lists), cut_at(cuts))
    assert cases_of(found) == first_collision(lists)
    assert found.verdict == ("refuted" if first_collision(lists) else "verified")


@pytest.mark.parametrize("last", [300, 17])
def test_many_false_alarms_neither_refute_nor_hide_a_collision(last):
    lists = [[k * PRIME] for k in [*range(300), last]]
    assert cases_of(outcome(distinct(lists))) == first_collision(lists)


def test_ids_that_are_sums_of_powers_of_two_raise_no_alarm():
    assert fmpz(PRIME).is_prime()
    assert fmpz(PRIME // 2).is_prime()
    judge, total = FingerprintJudge(), FingerprintJudge()
    for i in range(1, 200):
        judge.see(i, [xf.Real(2**i + 2**j) for j in range(i)])
    total.absorb(judge.findings())
    assert list(total.suspects()) == []


@pytest.mark.parametrize("disguise", ["sqrt(3 + 2*sqrt(2)) - sqrt(2)", "cos(1)^2 + sin(1)^2"])
@given(cuts=CUTS)
def test_an_irrational_form_of_an_earlier_rational_does_not_pass(disguise, cuts):
    lists = [[k] for k in range(20)] + [[xf.Real(disguise)]]
    with spending(xf.Budget(bits=128)):
        assert outcome(distinct(lists), cut_at(cuts)).verdict != "verified"


def test_values_that_change_on_a_second_look_do_not_pass():
    clock = count()
    statement = xf.distinct(i=range(4), of=lambda i: [max(next(clock), 3)])
    assert outcome(statement).verdict == "undecided"


def test_a_label_has_one_fingerprint_whatever_its_class():
    assert cases_of(outcome(distinct([["a"], ["b"], [np.str_("a")]]))) == [0, 2]


@given(st.lists(st.lists(st.integers(0, 40), max_size=9)), st.integers(1, 20), st.integers(1, 99))
def test_repeats_on_disk_are_those_of_a_dict(batches, cap, limit):
    latest, pairs, table = {}, [], repeats.Repeats()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(repeats, "MAX_IN_MEMORY", cap)
        for keys in batches:
            places = range(table.size, table.size + len(keys))
            table.add(np.array(keys, np.uint64), np.array(places, np.uint64))
            for key, place in zip(keys, places, strict=True):
                pairs += [(latest[key], place)] if key in latest else []
                latest[key] = place
            assert sum(map(len, table._held)) < cap
            assert table.first_pairs(limit) == pairs[:limit]


MARGINS = ["3/2", "exp(1/3)", "exp(1/3) + 2^-180", "exp(1/6)^2", "sqrt(2)", "1 + exp(-90)"]
MARGINS += ["cos(1)^2 + sin(1)^2", "(1 + exp(-200))^(1/2) - 1"]


@given(st.lists(st.sampled_from(MARGINS), min_size=1, max_size=8), CUTS)
def test_the_smallest_margin_is_enclosed_and_the_same_however_it_is_cut(texts, cuts):
    def smallest(order, schedule):
        def measured(i):
            return Measured("==", ("a", "a"), "", xf.Real(order[i]))

        statement = WithMargins(domains.assignments({"i": range(len(order))}), None, measured, {})
        return decimal_bounds(outcome(statement, schedule).values["smallest margin"])

    lower, upper = smallest(texts, None)
    assert smallest(texts[::-1], cut_at(cuts)) == (lower, upper)
    with mpmath.workdps(200):
        exp, mpf = mpmath.exp, mpmath.mpf
        third = exp(mpf(1) / 3)
        true = [1.5, third, third + mpf(2) ** -180, third, mpmath.sqrt(2), 1 + exp(-90), 1]
        true.append(mpmath.sqrt(1 + exp(-200)) - 1)
        least = min(true[MARGINS.index(text)] for text in texts)
        assert mpf(lower) <= least <= mpf(upper) <= mpf(lower) * (1 + mpf(10) ** -28)
