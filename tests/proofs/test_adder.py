"""The bundled adder, against Python's own addition."""

import random

import pytest

import exactformer as xf
from exactformer.proofs.adder import adder, proof
from tests.decoders import addition, claim_of


def number(digits, base=10):
    return sum(digit * base**place for place, digit in enumerate(digits))


def test_it_is_verified_on_all_inputs_and_its_twin_drops_a_long_carry():
    result = xf.check(proof["adds"])
    assert (result.verdict, result.method, result.inputs_checked) == ("verified", "bounds", 10**20)
    wrong = result.twins[0].outcome.counterexample
    (case,) = wrong.variables
    assert number(wrong.expected) == number(case["a"]) + number(case["b"]) != number(wrong.written)


def test_sampling_misses_the_twin():
    claim = claim_of(adder(10, 10, reach=8), addition(10, 10))
    assert xf.check(claim, sample=500).verdict == "sampled"


@pytest.mark.parametrize(("digits", "base"), [(1, 2), (12, 16), (5, 7)])
def test_it_writes_the_sum(digits, base):
    rng = random.Random(0)
    a, b = ([rng.randrange(base) for _ in range(digits)] for _ in range(2))
    written = xf.generate(adder(digits, base), [*a, *b, "="], digits + 1).tokens
    assert number(written, base) == number(a, base) + number(b, base)
