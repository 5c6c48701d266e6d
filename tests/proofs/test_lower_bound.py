"""Why case 5 of function evaluation needs a large model in one layer."""

from dataclasses import replace
from itertools import product

import pytest

import exactformer as xf
from exactformer.claims.proof import instantiate
from exactformer.proofs.function_evaluation import construction, proof, wrong_input
from exactformer.proofs.function_evaluation.lower_bound import random_one_layer


def assert_is_a_wrong_input(model, n, tokens):
    keys, values, target = tokens[:-1:2], tokens[1::2], tokens[-1]
    assert sorted(keys) == list(range(n))
    assert xf.run(model, tokens).label != values[keys.index(target)]


@pytest.mark.parametrize(("n", "trials"), [(3, 40), (4, 15), (5, 3)])
def test_a_model_with_too_few_heads_gets_a_wrong_input(n, trials):
    for trial in range(trials):
        model = random_one_layer(n, trial).build()
        assert_is_a_wrong_input(model, n, wrong_input(model, n))


@pytest.mark.parametrize("scoring", ["rightmost-hardmax", "average-hardmax", "softmax"])
def test_other_kinds_of_attention_get_a_wrong_input(scoring):
    found = 0
    for trial in range(5):
        model = random_one_layer(3, trial).build()
        attention, *rest = model.layers
        model = replace(model, layers=(replace(attention, scoring=scoring), *rest))
        if (tokens := wrong_input(model, 3)) is not None:
            assert_is_a_wrong_input(model, 3, tokens)
            found += 1
    # Only a head that takes one row is sure to send some message twice.
    assert found >= (5 if scoring == "rightmost-hardmax" else 1)


@pytest.mark.parametrize("n", [2, 3])
def test_a_correct_model_gets_no_wrong_input(n):
    assert wrong_input(construction.wide(n).build(), n) is None


def test_two_attention_layers_are_refused():
    with pytest.raises(xf.InputError, match="one attention layer"):
        wrong_input(construction.two_layers(3).build(), 3)


@pytest.mark.parametrize(("n", "trial"), list(product([2, 3], range(3))))
def test_bob_gets_each_heads_result(n, trial):
    result = xf.check(proof["protocol"], {"n": n, "trial": trial})
    assert (result.verdict, result.inputs_checked) == ("verified", n**n * n)


@pytest.mark.parametrize(("n", "messages"), [(2, 4), (3, 27), (4, 256)])
def test_the_wide_model_sends_a_message_for_each_vector(n, messages):
    result = xf.check(proof["messages-distinct"], {"n": n})
    assert (result.verdict, result.values["distinct values"]) == ("verified", messages)


@pytest.mark.parametrize(
    ("n", "bits", "for_bijections"),
    [(2, 2, 1), (3, 5, 3), (4, 8, 5), (5, 12, 7), (8, 24, 16), (16, 64, 45), (64, 384, 296)],
)
def test_the_bits_in_a_message(n, bits, for_bijections):
    values = instantiate(proof["messages-distinct"], {"n": n}).statement.values
    assert (values["bits"], values["bits for bijections"]) == (bits, for_bijections)


@pytest.mark.parametrize(("n", "most"), [(2, 3), (3, 7)])
def test_the_most_messages_that_one_head_can_send(n, most):
    """Counted by trying every vector, under each ranking of a sample."""
    statement = instantiate(proof["one-head-messages"], {"n": n}).statement
    domain, counts = statement.domain, set()
    for digits in domain.sample(min(domain.size, 500), 0):
        ranking = domain.element(digits)["ranking"]
        messages = {max(enumerate(a), key=ranking.index) for a in product(range(n), repeat=n)}
        assert statement.observe(ranking=ranking).operands == (len(messages), most)
        counts.add(len(messages))
    assert max(counts) == most


@pytest.mark.parametrize("n", [2, 3, 4])
def test_a_fooling_set_of_size_n_squared(n):
    assert xf.check(proof["fooling-set"], {"n": n}).verdict == "verified"
