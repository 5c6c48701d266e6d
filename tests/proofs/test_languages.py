from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.proofs.languages import counting_networks, parity, proof, regular
from tests.proofs.outcomes import assert_as_expected

dyck, blocks, majority = (
    counting_networks.dyck,
    counting_networks.blocks,
    counting_networks.majority,
)


@pytest.mark.parametrize("claim", list(proof), ids=lambda claim: claim.name)
def test_each_claim_and_twin(claim):
    assert_as_expected(claim, refuted={"seen-an-a"})


def with_model(name, net, **options):
    claim = xf.Proof("p").claim(lambda: net, name="c")(lambda: proof[name]._function())
    return xf.check(claim, **options)


@pytest.mark.parametrize(
    ("name", "net", "arithmetic", "word", "is_tie"),
    [
        ("flip-flop", regular.memory_cell(regular.LEFTMOST), "exact", "0 1", False),
        ("flip-flop", regular.memory_cell(bias="(j - i)/136"), "exact", "0 i^136", False),
        ("flip-flop", regular.memory_cell(window=135), "exact", "0 i^136", False),
        ("flip-flop", regular.memory_cell(window=9998), "exact", "0 i^9999", False),
        ("induction-head", regular.two_heads(3, first="causal"), "exact", "a b a", False),
        (
            "induction-head",
            regular.two_heads(3, second=regular.RIGHTMOST),
            "exact",
            "a a b a",
            False,
        ),
        ("brackets-of-depth-two", regular.shallow_brackets(False), "exact", "( )", True),
        ("parity-with-scratchpad", regular.scratchpad("causal"), "exact", "1 O 0", False),
        ("seen-an-a", regular.share_of_a(), "exact", "a b^31", True),
        ("majority", majority(), "e5m2", "0^4 1^4", True),
        ("majority", majority(), "e4m3", "0^6 1^6", True),
        ("majority", majority(), "e4m3,divide-last", "0^8 1^8", True),
        ("majority", majority(zero=Fraction(-135, 136)), "exact", "0^68 1^68", True),
        ("majority", majority(attraction=Fraction(1, 1000)), "exact", "0^250 1^250", False),
        ("majority", majority(slack=Fraction(1, 20001)), "exact", "0^5000 1^5000", False),
        ("dyck", dyck("step", Fraction(1, 137)), "exact", "(^68 )^69 (", False),
        ("dyck", dyck("step", slack=Fraction(1, 10001)), "exact", "(^5001 )^5000", False),
        ("anbncn", blocks("abc", watched=1), "exact", "a c b", False),
    ],
)
def test_the_shortest_wrong_word(name, net, arithmetic, word, is_tie):
    found = with_model(name, net, arithmetic=arithmetic).counterexample
    assert (repr(found.variables[0]["word"]), found.shortest) == (word, True)
    assert ("tie" in found.about) == is_tie


@pytest.mark.parametrize(
    ("name", "parameters", "arithmetic"),
    [
        ("flip-flop", {}, "e5m2"),
        ("induction-head", {"letters": 4}, "exact"),
        ("bounded-brackets", {"kinds": 1, "depth": 3}, "e4m3"),
        ("seen-an-a", {}, "e5m2"),
        ("seen-an-a", {}, "e4m3"),
    ],
)
def test_other_sizes_and_formats_are_proved(name, parameters, arithmetic):
    result = xf.check(proof[name], parameters, arithmetic=arithmetic)
    assert (result.verdict, result.method, result.assumes) == ("proved", "automata", ())


def test_a_sum_of_fractions_against_a_tolerance_gives_a_word_that_may_not_be_shortest():
    found = with_model("dyck", dyck(slack=Fraction(1, 10001))).counterexample
    assert (repr(found.variables[0]["word"]), found.shortest) == ("(^50 )^51 (", False)


def test_a_rounded_bias_is_refused_since_its_fold_would_prove_a_false_claim():
    net = regular.memory_cell(bias="(j - i)/136")
    assert xf.run(net, ["0", *"i" * 128], arithmetic="e5m2").label == "none"
    result = with_model("flip-flop", net, arithmetic="e5m2", budget=xf.Budget(inputs=5000))
    assert result.verdict == "undecided"
    assert "layer 'recall' has a score bias" in result.reason


@pytest.mark.parametrize(
    ("format", "n", "ones"), [("bfloat16", 29, range(23, 29)), ("float16", 71, [71])]
)
def test_parity_first_fails_in_floats(format, n, ones):
    def verdict(n):
        return xf.check(proof["parity-of-sorted-words"], {"n": n}, arithmetic=format)

    assert verdict(n - 1).verdict == "verified"
    assert verdict(n).counterexample.inputs[0].count("1") == ones[0]


def test_parity_with_a_slightly_light_count_is_wrong_on_a_long_word():
    assert xf.run(parity.parity_network(Fraction(273, 274)), ["1"] * 138).label == "accept"


@pytest.mark.parametrize("bits", [5, 6, 7])
def test_the_chain_of_thought_needs_more_bits(bits):
    result = xf.check(proof["automaton-by-chain-of-thought"], {"n": 4}, arithmetic=f"float:{bits}")
    assert result.verdict == "refuted"
