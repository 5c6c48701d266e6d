from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.bits.options import Options
from exactformer.bits.precision import sweep
from exactformer.bits.scaling import series_of
from exactformer.proofs import bigbird, function_evaluation

CASE_3 = function_evaluation.proof["case-3"]
MAPPING = bigbird.proof["contextual-mapping"]


@pytest.mark.parametrize(
    ("n", "floats", "fixed"),
    [(2, 2, 1), (5, 2, 2), (7, 3, 3), (8, 2, 2), (32, 6, 7), (64, 9, 9), (1000, 18, 17)],
)
def test_least_widths_of_the_lookup(n, floats, fixed):
    report = xf.precision(CASE_3, {"n": n})
    assert (report.least_float_bits, report.least_fixed_bits) == (floats, fixed)
    assert report.least_float_bits <= report.bound


def test_the_sweep_to_128():
    reports = list(sweep(CASE_3, [{"n": n} for n in range(2, 129)], Options(margin=1), None))
    assert sum(report.least_fixed_bits for report in reports) == 1047
    assert sum(report.least_float_bits for report in reports) == 1041
    (series,) = series_of(reports)
    first = {name: x and x.parameters["n"] for name, x in series.first_failures.items()}
    assert [first[name] for name in ("bfloat16", "float16", "float32")] == [51, 117, None]


def test_the_tie_that_breaks_bfloat16_at_51():
    result = xf.check(function_evaluation.proof["case-2"], {"n": 51}, arithmetic="bfloat16")
    tie = result.departure.decision
    assert (tie.cause, set(tie.rivals)) == ("tie", {42, 43})
    assert tie.found_scores == (1 - Fraction(1, 2**7),) * 2


@pytest.mark.parametrize(("n", "needed", "bit_exact"), [(2, 7, 13), (3, 16, 25), (4, 22, 42)])
def test_widths_of_the_contextual_mapping(n, needed, bit_exact):
    report = xf.precision(MAPPING, {"n": n})
    assert (report.least_float_bits, report.bit_exact_floats.least) == (needed, bit_exact)
    assert report.floats.complete
    assert (report.least_fixed_bits, report.bit_exact_fixed.least) == (
        2,
        2,
    )  # The biases are multiples of δ/2.


def test_a_size_too_large_to_build_gets_the_formula_alone():
    report = xf.precision(MAPPING, {"n": 512, "d": 64, "delta": "1/10"})
    assert (report.least_float_bits, report.formats, report.unsettled) == (None, {}, True)
    assert 10**8 < report.bound < 12 * 10**7


def test_a_false_claim_is_a_fault_of_design():
    report = xf.precision(bigbird.proof["printed-bounds"])
    assert (report.exact_verdict, report.least_float_bits) == ("refuted", None)


def test_a_claim_about_formulas_has_no_precision():
    with pytest.raises(xf.InputError, match="formulas alone"):
        xf.precision(function_evaluation.proof["score-gap"])


def claim_about(net, inputs, holds):
    proof = xf.Proof("test")
    statement = xf.forall(x=inputs, input=lambda x: x, holds=holds)
    return proof.claim(lambda: net, name="claim")(lambda: statement)


def scaling_by(factor):
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("scale", add={y: factor * xf.relu(x)})
    return net


def test_the_exponent_range_is_that_of_the_numbers_which_matter():
    inputs = [[[Fraction(3, 2**40), 0]], [[3, 0]]]
    report = xf.precision(
        claim_about(
            scaling_by(2**20), inputs, lambda run, x: xf.eq(run.output["y"][0], 2**20 * x[0][0])
        )
    )
    # 3·2^-40 = 1.5·2^-39 needs both bits, so it must be normal; the largest number is 1.5·2^21.
    assert (report.least_float_bits, report.least_fixed_bits) == (2, 40)
    assert (report.exponents.min, report.exponents.max) == (-39, 21)
    assert report.exponents.exponent_bits == 7


def test_success_that_is_not_monotone_in_the_bits():
    # 2^30 + 1 needs 31 bits, and only from then on is the claim false for 2^30 + 1 + 2^-3.
    x = 2**30 + 1 + Fraction(1, 8)
    claim = claim_about(
        scaling_by(1), [[[x, 0]]], lambda run, x: xf.ne(run.output["y"][0], 2**30 + 1)
    )
    report = xf.precision(claim)
    assert [w for w, verdict in report.floats.checked.items() if verdict == "refuted"] == [
        31,
        32,
        33,
    ]
    assert (report.least_float_bits, report.floats.complete) == (34, True)


def test_a_wider_accumulator_moves_the_answer():
    net = xf.Network()
    x, y = net.coords(x=3, y=1)
    net.feedforward("sum", add={y: xf.relu(x.dot([1, 1, -1]))})
    claim = claim_about(net, [[[1024, 1, 1024, 0]]], lambda run, x: xf.eq(run.output["y"][0], 1))
    narrow, wide = xf.precision(claim), xf.precision(claim, accumulator="float32")
    assert (narrow.least_float_bits, wide.least_float_bits) == (11, 2)
    assert [x.formats["bfloat16"].verdict for x in (narrow, wide)] == ["refuted", "verified"]
    assert wide.formats["bfloat16"].arithmetic == "bfloat16,accumulator=float32"
    assert wide.formats["float64"].arithmetic == "float64"


def test_a_long_sweep_gives_the_formula_where_the_domain_is_too_large():
    grid = [{"n": n} for n in (2, *range(9, 1025))]
    first, *rest = sweep(MAPPING, grid, Options(), None)
    assert (first.least_float_bits, first.bound) == (7, 14)
    assert {(x.least_float_bits, x.unsettled) for x in rest} == {(None, True)}
    assert rest[1].bound == 222


@pytest.mark.parametrize(("n", "verdict"), [(6, "verified"), (7, "refuted")])
def test_float64_breaks_the_contextual_mapping_from_seven_tokens(n, verdict):
    assert xf.check(MAPPING, {"n": n}, arithmetic="float64").verdict == verdict


def test_bit_exactness_is_not_concluded_from_errors_that_cancel():
    net = xf.Network()
    x, y = net.coords(x=3, y=1)
    net.feedforward("cancel", add={y: xf.relu(x.dot([1, -1, -1]))}, residual=False)
    c = Fraction(1, 2**20) - Fraction(1, 2**40)
    rows = [[1 + c, 1, c, 0]]
    report = xf.precision(claim_about(net, [rows], lambda run, x: xf.eq(run.output["y"][0], 0)))
    assert (report.bit_exact_floats.least, report.bit_exact_floats.complete) == (41, True)


def test_a_sample_never_speaks_for_every_larger_width():
    inputs = [[[i, 0]] for i in range(100)]
    claim = claim_about(scaling_by(1), inputs, lambda run, x: xf.ge(run.output["y"][0], 0))
    assert [xf.precision(claim, sample=k).floats.complete for k in (3, None)] == [False, True]


def test_a_sweep_notices_the_sizes_at_which_a_claim_is_simply_false():
    proof = xf.Proof("test", n=xf.Integer(default=1))

    @proof.claim(lambda: scaling_by(1))
    def at_most_one(n):
        x = 1 + Fraction(n == 3, 2**30)
        return xf.forall(input=lambda: [[x, 0]], holds=lambda run: xf.le(run.output["y"][0], 1))

    reports = list(sweep(at_most_one, [{"n": n} for n in range(1, 18)], Options(margin=0), None))
    assert [x.parameters["n"] for x in reports if x.surprising] == [3]
    assert series_of(reports)[0].first_failures["float64"] is reports[2]


def test_the_readout_counts_as_output():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.readout(x / 3)
    claim = claim_about(net, [[[1]]], lambda run, x: xf.gt(run.label, 0))
    assert xf.precision(claim).bit_exact_floats is None
    assert xf.check(claim, arithmetic="float16").departure.value.layer == "readout"
