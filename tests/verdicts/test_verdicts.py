from fractions import Fraction
from itertools import count, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

import exactformer as xf

ESTIMATES = ["numpy:float64", "numpy:float32", "mpmath:80"]
ONE_IN_DISGUISE = xf.Real("cos(1)^2 + sin(1)^2")
TINY = Fraction(1, 2**40)


def check(statement, *networks, **options):
    builders = [lambda network=network: network for network in networks]
    claim = xf.Proof("test").claim(*builders, name="claim")(lambda: statement)
    return xf.check(claim, **options)


def maximum():
    """Each row (x, 0) becomes (x, the largest x)."""
    net = xf.Network()
    x, top = net.coords(x=1, top=1)
    net.attend("max", query=1, key=x, add={top: x}, scoring="leftmost-hardmax")
    return net


def top_is(function, values=range(3)):
    return xf.forall(
        xs=xf.sequences(values, 3),
        input=lambda xs: [[x, 0] for x in xs],
        holds=lambda run, xs: xf.eq(run.output["top"][0], function(xs), about="the top"),
    )


def sign_reader(ties="fail", gain=1):
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("amplify", add={x: xf.relu(gain * x) - xf.relu(gain * x / 2)})
    net.readout({"plus": x, "minus": -x}, ties=ties)
    return net


def label_is(relation, label, values):
    return xf.forall(
        x=values, input=lambda x: [[x]], holds=lambda run, x: relation(run.label, label)
    )


class TestEnumeration:
    def test_a_true_claim_is_verified(self):
        result = check(top_is(max), maximum())
        assert (result.verdict, result.method) == ("verified", "enumeration")
        assert (result.inputs_checked, result.domain_size, result.depths) == (27, 27, [1])
        assert (result.counterexample, result.surprising, result.unsettled) == (None, False, False)

    def test_a_refutation_gives_the_first_bad_input_and_both_sides(self):
        result = check(top_is(sum), maximum())
        found = result.counterexample
        assert (result.verdict, result.surprising) == ("refuted", True)
        assert list(found.variables) == [{"xs": (0, 1, 1)}]
        assert [list(map(list, rows)) for rows in found.inputs] == [[[0, 0], [1, 0], [1, 0]]]
        assert (found.left, found.relation, found.right, found.about) == (1, "==", 2, "the top")

    def test_every_case_is_seen_in_order(self):
        seen = []

        def holds(x, y):
            seen.append((x, y))
            return xf.le(0, x + y)

        assert check(xf.forall(x=range(40), y=range(40), holds=holds)).verdict == "verified"
        assert seen[:1600] == [*product(range(40), repeat=2)]

    @pytest.mark.parametrize("bad", [0, 3, 4, 67, 68, 1091, 1092, 1199])
    def test_one_bad_case_is_found_at_the_edge_of_any_batch(self, bad):
        result = check(xf.forall(x=range(1200), holds=lambda x: xf.ne(x, bad)))
        assert (result.verdict, result.inputs_checked) == ("refuted", bad + 1)
        assert list(result.counterexample.variables) == [{"x": bad}]

    def test_inputs_of_mixed_lengths_keep_their_own_runs(self):
        statement = xf.forall(
            xs=[(1, 5), (2,), (9, 3, 4), (7, 0), (6,), (1, 8, 1)],
            input=lambda xs: [[x, 0] for x in xs],
            holds=lambda run, xs: xf.eq(run.output["top"], [max(xs)] * len(xs)),
        )
        assert check(statement, maximum()).verdict == "verified"

    def test_a_false_condition_is_found_at_any_depth(self):
        def holds():
            yield xf.eq(1, 1)
            yield [[], ([xf.lt(k, 2) for k in range(3)],)]

        found = check(xf.forall(holds=holds)).counterexample
        assert (found.left, found.relation, found.right) == (2, "<", 2)

    def test_a_claim_about_formulas_runs_no_network(self):
        result = check(xf.forall(x=[1], holds=lambda x: xf.eq(x, 2), values={"half": [TINY]}))
        assert (result.depths, list(result.counterexample.inputs)) == ([], [])
        assert result.values == {"half": (TINY,)}

    def test_a_counterexample_that_does_not_replay_is_not_shown(self):
        calls = count()
        result = check(xf.forall(holds=lambda: xf.eq(min(next(calls), 1), 1)))
        assert (result.verdict, result.counterexample) == ("undecided", None)

    def test_progress_ends_at_the_total(self):
        calls = []
        check(top_is(max), maximum(), progress=lambda *call: calls.append(call))
        assert calls == sorted(calls)
        assert calls[-1] == (27, 27)

    def test_a_result_is_not_a_bool(self):
        with pytest.raises(TypeError, match="verdict"):
            bool(check(top_is(sum), maximum()))


class TestSampling:
    def test_a_sample_is_never_called_verified(self):
        result = check(top_is(max), maximum(), sample=26, seed=5)
        assert (result.verdict, result.inputs_checked, result.seed) == ("sampled", 26, 5)

    def test_a_sample_as_large_as_the_domain_is_an_enumeration(self):
        result = check(top_is(max), maximum(), sample=1000)
        assert (result.verdict, result.inputs_checked, result.seed) == ("verified", 27, None)

    @given(st.integers(0, 1000))
    def test_a_counterexample_is_shrunk(self, seed):
        statement = xf.forall(xs=xf.sequences(range(50), 6), holds=lambda xs: xf.lt(xs[2], 7))
        found = check(statement, sample=100, seed=seed).counterexample
        assert list(found.variables) == [{"xs": (0, 0, 7, 0, 0, 0)}]
        assert (found.left, found.right) == (7, 7)

    @pytest.mark.parametrize(
        "options", [{"sample": 0}, {"sample": 3, "method": "enumeration"}, {"method": "guess"}]
    )
    def test_a_senseless_plan_is_refused(self, options):
        with pytest.raises(xf.InputError, match="method"):
            check(top_is(max), maximum(), **options)


class TestBudgets:
    def test_too_many_inputs_are_not_silently_sampled(self):
        short, enough = (
            check(top_is(max), maximum(), budget=xf.Budget(inputs=n)) for n in (26, 27)
        )
        assert (short.verdict, enough.verdict) == ("undecided", "verified")
        assert (short.unsettled, short.surprising) == (True, False)
        assert "--max-inputs" in short.reason

    def test_too_few_bits(self):
        close = xf.forall(holds=lambda: xf.gt(xf.Real("exp(2^-200)"), 1 + Fraction(1, 2**200)))
        short, enough = (check(close, budget=xf.Budget(bits=bits)) for bits in (128, 1024))
        assert (short.verdict, enough.verdict) == ("undecided", "verified")
        assert "--max-bits" in short.reason

    def test_too_few_layers(self):
        net = xf.Network()
        x, total = net.coords(x=1, total=1)
        net.feedforward("sum", add={total: xf.relu(x - xf.sweep(0, 99, 1))})
        statement = xf.forall(
            input=lambda: [[100, 0]], holds=lambda run: xf.eq(run.output["total"], [5050])
        )
        short, enough = (check(statement, net, budget=xf.Budget(layers=n)) for n in (10, 200))
        assert (short.verdict, enough.verdict) == ("undecided", "verified")
        assert "--max-layers" in short.reason

    @pytest.mark.parametrize("place", range(3))
    def test_one_open_case_among_true_ones_leaves_the_claim_undecided(self, place):
        statement = xf.forall(
            x=range(3), holds=lambda x: xf.le(ONE_IN_DISGUISE if x == place else 0, 1)
        )
        result = check(statement, budget=xf.Budget(bits=128))
        assert (result.verdict, result.inputs_checked) == ("undecided", 2)

    def test_an_open_hardmax_leaves_the_claim_undecided(self):
        statement = xf.forall(
            input=lambda: [[ONE_IN_DISGUISE, 0], [1, 0]],
            holds=lambda run: xf.lt(0, run.output["top"][0]),
        )
        assert check(statement, maximum(), budget=xf.Budget(bits=128)).verdict == "undecided"

    def test_an_open_case_does_not_hide_a_false_one(self):
        statement = xf.forall(x=[ONE_IN_DISGUISE, 2], holds=lambda x: xf.le(x, 1))
        assert check(statement, budget=xf.Budget(bits=128)).verdict == "refuted"

    @pytest.mark.parametrize("name", ["bits", "inputs", "layers"])
    def test_a_budget_is_positive(self, name):
        with pytest.raises(xf.InputError, match=name):
            xf.Budget(**{name: 0})


class TestMalformedClaims:
    @pytest.mark.parametrize("nothing", [[], [[], []], ()])
    @pytest.mark.parametrize("sample", [None, 2])
    def test_a_claim_without_conditions_is_refused(self, nothing, sample):
        with pytest.raises(xf.InputError, match="states nothing"):
            check(xf.forall(x=range(3), holds=lambda x: nothing), sample=sample)

    def test_distinct_without_values_is_refused(self):
        with pytest.raises(xf.InputError, match="states nothing"):
            check(xf.distinct(x=range(3), of=lambda x: []))

    @pytest.mark.parametrize("answer", [True, False, None, "verified", 1, [xf.eq(1, 1), True]])
    def test_holds_must_give_conditions(self, answer):
        with pytest.raises(xf.InputError, match="must give conditions"):
            check(xf.forall(holds=lambda: answer))

    @pytest.mark.parametrize("answer", [True, "verified", None, xf.eq(1, 1)])
    def test_a_claim_cannot_give_itself_a_verdict(self, answer):
        with pytest.raises(xf.InputError, match="must return a statement"):
            check(answer)

    def test_a_model_and_an_input_go_together(self):
        with pytest.raises(xf.InputError, match="input"):
            check(top_is(max))
        with pytest.raises(xf.InputError, match="input"):
            check(xf.forall(holds=lambda: xf.eq(1, 1)), maximum())


class TestMissingAnswers:
    @pytest.mark.parametrize(("relation", "label"), [(xf.eq, "plus"), (xf.ne, "neither")])
    def test_a_tied_readout_refutes(self, relation, label):
        result = check(label_is(relation, label, [1, 0]), sign_reader())
        found = result.counterexample
        assert (result.verdict, list(found.variables), found.relation) == (
            "refuted",
            [{"x": 0}],
            None,
        )
        assert "tie" in found.about

    @pytest.mark.parametrize(("ties", "verdict"), [("first", "verified"), ("last", "refuted")])
    def test_a_model_may_say_how_ties_go(self, ties, verdict):
        assert check(label_is(xf.eq, "plus", [1, 0]), sign_reader(ties)).verdict == verdict

    def test_a_nan_refutes_even_an_inequality(self):
        statement, overflowing = label_is(xf.ne, "minus", [2**100]), sign_reader("first", 2**100)
        result = check(statement, overflowing, arithmetic="numpy:float32")
        assert result.verdict == "estimated-false"
        assert "nan" in result.counterexample.about.lower()
        assert check(statement, overflowing).verdict == "verified"


class TestDistinct:
    def test_different_values_are_verified_and_counted(self):
        result = check(xf.distinct(x=range(100), of=lambda x: [x, x + Fraction(1, 2)]))
        assert result.verdict == "verified"
        assert result.values == {"distinct values": 200, "least": 0, "greatest": Fraction(199, 2)}

    def test_a_collision_within_one_input(self):
        result = check(xf.distinct(x=[3, 5, 2, 7], of=lambda x: [x + x, x * x]))
        found = result.counterexample
        assert [case["x"] for case in found.variables] == [2, 2]
        assert (found.left, found.relation, found.right) == (4, "!=", 4)

    def test_a_collision_between_the_first_batch_and_the_last(self):
        result = check(xf.distinct(x=range(1200), of=lambda x: [x % 1199]))
        assert [case["x"] for case in result.counterexample.variables] == [0, 1199]

    @given(st.lists(st.lists(st.integers(0, 20), min_size=1, max_size=3), min_size=1, max_size=6))
    def test_the_verdict_is_that_of_a_set(self, lists):
        values = [value for each in lists for value in each]
        verdict = "verified" if len(set(values)) == len(values) else "refuted"
        for factor in (1, xf.Real("sqrt(2)")):
            statement = xf.distinct(
                i=range(len(lists)), of=lambda i, c=factor: [c * x for x in lists[i]]
            )
            assert check(statement).verdict == verdict

    @pytest.mark.parametrize("wrap", [lambda x: x, lambda x: ["a", x]], ids=["numbers", "lists"])
    @pytest.mark.parametrize(
        ("one", "other"),
        [
            ("cos(2*pi/5)", "(sqrt(5) - 1)/4"),
            ("cos(2*pi/7) + cos(4*pi/7) + cos(6*pi/7)", "-1/2"),
            ("sqrt(8)", "4*cos(pi/4)"),
        ],
    )
    def test_equal_numbers_collide_in_any_form(self, one, other, wrap):
        texts = [one, "pi", "0", "sqrt(3)", "-1", other, "exp(1)"]
        result = check(xf.distinct(text=texts, of=lambda text: [wrap(xf.Real(text))]))
        assert {case["text"] for case in result.counterexample.variables} == {one, other}

    def test_values_that_cannot_be_told_apart_are_not_distinct(self):
        statement = xf.distinct(x=[ONE_IN_DISGUISE, 0, 2, 1], of=lambda x: [x])
        assert check(statement, budget=xf.Budget(bits=128)).verdict == "undecided"

    @pytest.mark.parametrize("value", [1, "ab"])
    def test_of_must_give_a_list(self, value):
        with pytest.raises(xf.InputError, match="list of values"):
            check(xf.distinct(of=lambda: value))


class TestArithmetics:
    @pytest.mark.parametrize("arithmetic", ESTIMATES)
    @pytest.mark.parametrize("sample", [None, 20])
    def test_an_estimate_neither_verifies_nor_refutes(self, arithmetic, sample):
        options = {"arithmetic": arithmetic, "sample": sample}
        verdicts = [check(top_is(f), maximum(), **options).verdict for f in (max, sum)]
        assert verdicts == ["estimated-true", "estimated-false"]

    def test_balls_verify_and_refute(self):
        verdicts = [check(top_is(f), maximum(), arithmetic="ball:64").verdict for f in (max, sum)]
        assert verdicts == ["verified", "refuted"]

    @pytest.mark.parametrize(("bits", "verdict"), [(16, "undecided"), (128, "verified")])
    def test_balls_decide_only_what_they_separate(self, bits, verdict):
        statement = xf.forall(
            input=lambda: [[Fraction(1, 3), 0], [Fraction(1, 3) + TINY, 0]],
            holds=lambda run: xf.eq(run["max"].attends(0), {1}),
        )
        assert check(statement, maximum(), arithmetic=f"ball:{bits}").verdict == verdict

    def test_overlapping_balls_are_not_equal(self):
        statement = top_is(lambda xs: xs[0] + TINY, [Fraction(1, 3)])
        assert check(statement, maximum(), arithmetic="ball:16").verdict == "undecided"

    def test_overlapping_balls_are_not_distinct(self):
        statement = xf.distinct(
            x=range(2),
            input=lambda x: [[Fraction(1, 3), x]],
            of=lambda run, x: [run.output["x"][0]],
        )
        assert check(statement, maximum(), arithmetic="ball:16").verdict != "verified"

    def test_a_float_run_says_where_it_departs_from_the_exact_one(self):
        statement = xf.forall(
            input=lambda: [[1, 0], [1 + TINY, 0]],
            holds=lambda run: xf.eq(run["max"].attends(0), {1}),
        )
        result = check(statement, maximum(), arithmetic="numpy:float32")
        value, decision = result.departure.value, result.departure.decision
        assert result.verdict == "estimated-false"
        assert (value.layer, value.row, value.column) == ("input", 1, 0)
        assert (value.exact, value.found) == (1 + TINY, 1)
        assert (decision.layer, decision.exact, decision.found) == ("max", [1], [0])

    def test_a_faithful_float_run_reports_no_departure(self):
        departure = check(top_is(max), maximum(), arithmetic="numpy:float64").departure
        assert (departure.inputs_compared, departure.value, departure.decision) == (27, None, None)
