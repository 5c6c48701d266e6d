"""Claims about every length as a user meets them: model files, limits, and what is undecided."""

from fractions import Fraction

import pytest

import exactformer as xf
from exactformer.proofs.languages import proof, regular

SMALL = xf.Budget(inputs=20_000)


def claim_of(net, statement):
    return xf.Proof("p").claim(lambda: net, name="c")(lambda: statement)


def finds_an_a(positions=None, bos=None, ties="reject", unread=None, **head):
    net = xf.Network(bos=bos)
    is_a, place, found, spare = net.coords(is_a=1, place=1, found=1, spare=1)
    net.embed({token: {is_a: int(token == "a")} for token in "ab" + (bos or "")})
    if positions is not None:
        net.positions([{place: i} for i in range(positions)])
    given = {"query": 1, "key": is_a, "scoring": "rightmost-hardmax"} | head
    net.attend("find", add={found: is_a}, **given)
    if unread:
        net.attend("unread", query=0, key=place, add={spare: place}, scoring="softmax", **unread)
    net.accept(found, ties=ties)
    return net


def has_an_a(net, min_length=1, **options):
    statement = xf.every_length(accepts="~(b*)", min_length=min_length)
    return xf.check(claim_of(net, statement), **options)


def alternation():
    """(ab)*: no token follows its like, the BOS counts as b, and the last is b."""
    net = xf.Network(bos="^")
    x, before, twice, fault = net.coords(x=1, before=1, twice=1, fault=1)
    net.embed({"^": {x: -1}, "a": {x: 1}, "b": {x: -1}})
    regular.look_back(net, {before: x})
    net.feedforward("twice", add={twice: xf.relu(x + before - 1) + xf.relu(-x - before - 1)})
    net.attend("any", query=1, key=twice, add={fault: twice}, scoring="leftmost-hardmax")
    net.accept(-x - 2 * fault)
    return net


def test_a_model_file_against_a_regular_expression(cli):
    xf.save(alternation(), "m.json")
    done = cli("check m.json --accepts (ab)* --certificates c.json --json")
    (claim,) = done.json["claims"]
    assert (done.status, claim["verdict"], claim["assumes"]) == (0, "proved", [])
    assert cli("replay c.json m.json --accepts (ab)*").status == 0
    assert cli("replay c.json m.json --accepts (ab)*|b").status == 1
    assert cli("replay c.json").status == 3
    done = cli("check m.json --accepts (ab)?(ab)?(ab)? --json")
    found = done.json["claims"][0]["counterexample"]
    assert (done.status, found["inputs"], found["shortest"]) == (1, [list("ab" * 4)], True)
    assert "none of the tokens" in cli("check m.json --accepts (ac)*").refusal


def test_precision_gives_each_formats_shortest_failure():
    report = xf.precision(proof["majority"], budget=SMALL)
    assert (report.exact_verdict, report.formats["float64"].verdict) == ("proved", "undecided")
    found = report.formats["e5m2"].counterexample
    assert (len(found.inputs[0]), found.shortest) == (8, True)


def test_precision_of_a_model_file(cli):
    xf.save(alternation(), "m.json")
    done = cli("precision m.json --accepts (ab)*")
    assert (done.status, "m/accepts: needs 2 bits in floating point" in done.out) == (0, True)


@pytest.mark.parametrize(
    ("net", "named"),
    [
        (finds_an_a(softcap=2), "for automata, layer 'find' has the softcap"),
        (finds_an_a(scale="n"), "for automata, layer 'find' has the scale"),
        (finds_an_a(scoring="sparsemax"), "automata, counts and sums, layer 'find' has the scor"),
        (finds_an_a(scoring="softmax", pattern="causal"), "sums, a head of layer 'find' is not"),
        (finds_an_a(score_bias="j/(9*n)"), "for automata, layer 'find' has a score bias"),
    ],
)
def test_undecided_names_the_layer_the_premise_and_a_length(net, named):
    result = has_an_a(net, budget=SMALL)
    assert (result.verdict, result.right_below) == ("undecided", 8)
    assert named in result.reason


def test_outside_the_premises_a_long_wrong_word_is_found_but_not_called_shortest():
    result = has_an_a(finds_an_a(score_bias="-(i - j)^2/10000"))
    found = result.counterexample
    assert (result.method, found.inputs, found.shortest) == ("search", [["a"] + ["b"] * 100], False)
    assert result.right_below == 13


@pytest.mark.parametrize("method", ["automata", "counts", "sums"])
def test_the_empty_word_and_the_longest(method):
    head = {} if method == "automata" else {"scoring": "softmax", "key": 0}
    result = has_an_a(finds_an_a(41, "^", **head), 0, method=method)
    assert result.certificate.question.lengths.startswith("every length from 0 up to 40,")
    wrong = has_an_a(finds_an_a(bos="^", ties="accept", **head), 0, method=method).counterexample
    assert (wrong.inputs, wrong.shortest) == ([[]], True)


@pytest.mark.parametrize("method", ["automata", "counts", "sums"])
@pytest.mark.parametrize(("positions", "verdict"), [(30, "proved"), (31, "refuted")])
def test_a_failure_counts_only_within_the_models_positions(method, positions, verdict):
    net = xf.Network()
    is_a, found = net.coords(is_a=1, found=1)
    net.embed({"a": {is_a: 1}, "b": {}})
    net.positions([{}] * positions)
    window = {"window": {"before": 29, "after": 0}}
    nearby = {"key": is_a, "scoring": "leftmost-hardmax", "pattern": window}
    head = nearby if method == "automata" else {"key": 0, "scoring": "softmax"}
    net.attend("find", query=1, add={found: is_a}, **head)
    net.accept(found - Fraction(1, 31))
    assert has_an_a(net, method=method).verdict == verdict


def test_what_nothing_reads_is_ignored_unless_it_fixes_the_length():
    assert has_an_a(finds_an_a(9, unread={"pattern": "causal"})).verdict == "proved"
    with pytest.raises(xf.InputError, match="its pattern is for 1 rows"):
        has_an_a(finds_an_a(unread={"pattern": [[0]]}), cross_check=0)


def test_an_imported_graph_is_only_enumerated():
    torch = pytest.importorskip("torch")

    class Echo(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.table = torch.nn.Embedding.from_pretrained(torch.eye(2))

        def forward(self, tokens):
            return self.table(tokens)

    model = xf.from_torch(Echo(), vocabulary=2, max_length=3)
    last = xf.automaton(start=None, step=lambda state, token: token, answer=lambda state: state)
    result = xf.check(claim_of(model, xf.every_length(last)))
    assert (result.verdict, result.right_below) == ("undecided", 4)
    assert "an imported graph" in result.reason


@pytest.mark.parametrize(
    ("name", "output", "longest", "first_wrong"),
    [("length_n12", "len(tokens)", 10, [10]), ("hist_n5", "tokens.count(x)", 5, [])],
)
def test_tracr_by_counts(cli, write, shared, name, output, longest, first_wrong):
    saved = shared / "data" / "tracr" / name
    assert cli(f"import tracr {saved}.npz {saved}.json -o m.json").status == 0
    write("f.py", f"def f(tokens): return [{output} for x in tokens]")
    line = f"check m.json --against f.py:f --lengths 1..{longest} --method counts --json"
    claims = cli(line).json["claims"]
    assert [k for k, x in enumerate(claims, 1) if x["verdict"] != "verified"] == first_wrong
    assert sum(int(x["values"]["runs on weighted rows"]) for x in claims) == 55
