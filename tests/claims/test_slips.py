"""Slips of an honest author. Each would let a false claim pass, or a true one fail."""

from fractions import Fraction
from functools import partial
from itertools import combinations

import pytest
import sympy

import exactformer as xf


def verdict(statement, *models):
    return xf.check(xf.Proof("test").claim(*models, name="claim")(lambda: statement)).verdict


def identity(gain=1):
    net = xf.Network()
    net.coords(x=gain)
    return net


def returns_from_a_generator(k):
    yield xf.ge(k, 0)
    return xf.lt(k, 0)


def written_like_an_assertion(k):
    xf.lt(k, 0)
    return xf.ge(k, 0)


@pytest.mark.parametrize(
    ("holds", "cause"),
    [
        (lambda k: xf.ne(xf.Real(2).sqrt(), "sqrt(2)"), "a string is a label"),
        (lambda k: xf.eq(xf.circle(1, 7)[0], "cos(2*pi/7)"), "a string is a label"),
        (lambda k: xf.ne("1/2", "0.5"), "a string is a label"),
        (lambda k: xf.ne({1}, {"1"}), "a string is a label"),
        (lambda k: xf.ne({"a"}, "a"), "different kinds"),
        (lambda k: xf.ne(["a", "b"], "ab"), "different kinds"),
        (lambda k: xf.ne(True, "True"), "different kinds"),
        (lambda k: xf.ne({1}, {True}), "different kinds"),
        (lambda k: [(xf.le(j, i) for j in range(3)) for i in range(3)], "a generator in it"),
        (lambda k: map(xf.le, [k], [0]), "must give conditions"),
        (returns_from_a_generator, "does not return or yield"),
        (written_like_an_assertion, "does not return or yield"),
        (lambda: xf.eq(1, 1), r"takes \(k\)"),
        (xf.eq(1, 1), r"takes \(k\)"),
    ],
)
def test_a_slip_in_holds_is_an_error(holds, cause):
    with pytest.raises(xf.InputError, match=cause):
        verdict(xf.forall(k=range(3), holds=holds))


def test_labels_of_mixed_kinds_can_still_be_compared():
    assert verdict(xf.forall(holds=lambda: [xf.ne(3, "BOS"), xf.ne("1", "2")])) == "verified"
    assert verdict(xf.forall(holds=lambda: xf.eq(("pair", 1), "BOS"))) == "refuted"


def test_an_iterator_that_the_first_input_uses_up():
    pairs = combinations(range(3), 2)
    sorted_ = xf.forall(
        x=xf.sequences(range(3), 3), holds=lambda x: [xf.le(x[i], x[j]) for i, j in pairs]
    )
    with pytest.raises(xf.InputError, match="used up"):
        verdict(sorted_)


def test_input_cannot_change_what_holds_is_given():
    def sorted_rows(w):
        w.sort()
        return [[x] for x in w]

    copies = xf.forall(
        w=[[2, 1]], input=sorted_rows, holds=lambda run, w: xf.eq(run.output["x"], w)
    )
    assert verdict(copies, identity) == "refuted"


def test_a_parameter_cannot_override_what_partial_pinned():
    proof = xf.Proof("test", gain=xf.Integer(default=1))
    with pytest.raises(xf.InputError, match="pins"):
        proof.claim(partial(identity, gain=5))


def test_a_repeated_element_is_no_collision():
    with pytest.raises(xf.InputError, match="twice"):
        verdict(
            xf.distinct(w=xf.permutations([0, 0, 1]), of=lambda w: [4 * w[0] + 2 * w[1] + w[2]])
        )


@pytest.mark.parametrize("values", [[Fraction(1, 2), "1/2"], [1, True]])
def test_one_number_written_in_two_ways_is_not_distinct(values):
    with pytest.raises(xf.InputError, match="mixes"):
        verdict(xf.distinct(of=lambda: values))


def test_a_sweep_with_coefficient_zero_still_repeats_its_layer():
    net = xf.Network()
    (x,) = net.coords(x=1)
    net.feedforward("double", add={x: xf.relu(x + 0 * xf.sweep(1, 3, 1))})
    assert xf.run(net, [[1]]).output["x"][0] == 8


@pytest.mark.parametrize(
    "slip",
    [
        lambda net, x: x.dot({0: 5}),
        lambda net, x: [net.positions([{x: 1}]), net.positions([{x: 2}])],
        lambda net, x: [net.readout(x), net.readout(2 * x)],
        lambda net, x: net.readout(x, at=None),
        lambda net, x: [net.readout(x, at=7), xf.run(net, [[1]])],
        lambda net, x: net.attend("a", query=x, key=x, scoring="softmax"),
        lambda net, x: xf.functions(range(10**10), range(2)),
    ],
)
def test_a_slip_in_building_is_an_error(slip):
    net = xf.Network()
    with pytest.raises(xf.InputError):
        slip(net, *net.coords(x=1))


def test_a_sum_does_not_capture_a_symbol_of_the_same_name():
    outer, index = sympy.Symbol("i"), sympy.Dummy("i")
    with pytest.raises(xf.InputError, match="both named i"):
        xf.evaluate(sympy.Sum(index * outer, (index, 1, 3)), i=10)


def test_numbers_that_grow_without_end_are_undecided():
    net = xf.Network()
    (x,) = net.coords(x=1)
    for layer in range(20):
        net.feedforward(str(layer), add={x: xf.Real("2^8000000") * xf.relu(x)}, residual=False)
    with pytest.raises(xf.Undecided, match="bits"):
        xf.run(net, [[1]])


def test_a_decorator_without_brackets_does_not_drop_its_claim():
    proof = xf.Proof("test")

    @proof.claim
    def forgotten():
        return xf.forall(holds=lambda: xf.eq(1, 2))

    with pytest.raises(xf.InputError, match="forgotten is not registered"):
        list(proof)
