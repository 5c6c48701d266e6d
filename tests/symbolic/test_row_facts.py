"""Each fact that is stated of a network on an unknown number of rows, on real runs."""

from dataclasses import fields, is_dataclass
from fractions import Fraction
from random import Random

import pytest
from sympy import IndexedBase, symbols

import exactformer as xf
from exactformer.arithmetic.rigorous import EXACT
from exactformer.certificates.language import names
from exactformer.certificates.values import place_of, truth, value
from exactformer.claims.proof import instantiate, settings_of
from exactformer.model.layers import HARDMAXES, Affine
from exactformer.model.model import Readout
from exactformer.model.patterns import PATTERNS
from exactformer.model.repeats import Index, Listing, Loop, Repeat
from exactformer.proofs import bigbird, function_evaluation
from exactformer.proofs.bigbird.construction import compact
from exactformer.proofs.function_evaluation import construction
from exactformer.symbolic.arithmetic import as_term
from exactformer.verdicts.row_run import RowNetwork, run_at
from tests.symbolic.solving import in_order, solved

n, k = symbols("n k", integer=True)
x = IndexedBase("x", integer=True)
out, label = IndexedBase("out"), symbols("label")


def star(n):
    tokens = xf.Range(1, n)
    return [tokens.chain(lambda j: [j])] + tokens.chain(lambda i: [[0, i]])  # noqa: RUF005


def mirror(n):
    """Some rows read nothing, and the others a list that is not a plain range."""
    return xf.Range(n).chain(lambda i: [xf.Range(i).chain(lambda j: [n - 1 - j])])


WINDOW = {"window": {"before": 1, "after": 2}}


def one_head(scoring, pattern, **options):
    def build(n):
        net = xf.Network()
        token, place, out = net.coords(token=1, place=1, out=1)
        net.embed(xf.Range(3).map(lambda t: {token: t - 1}))
        net.positions({place: "i + 1"})
        head = {"query": token, "key": token - 1, "add": {out: place + 2 * token}, "gain": 3}
        reads = pattern(n) if callable(pattern) else pattern
        net.attend("a", scoring=scoring, pattern=reads, **head, **options)
        return net

    return build


def network(build, input=lambda n, x: xf.Range(n).chain(lambda k: [x[k]]), reads=None):
    reads = reads or (lambda run: {out: run.output["out"]})
    given = [n >= 1, xf.each(k, 0, n - 1, x[k] >= 0)]
    claim = xf.Proof("p").claim(build, name="c", every="n")(
        lambda: xf.theorem(given=given, input=input, reads=reads, shows=n > 0)
    )
    return RowNetwork(instantiate(claim, {}).statement)


def points(sizes=(1, 2, 4), count=4):
    """Tokens take only three values, so scores often tie. The first input has them all tie."""
    random = Random(0)
    for size in sizes:
        for trial in range(count):
            tokens = {f"x[{i}]": random.randrange(3) if trial else 1 for i in range(size)}
            yield {place: xf.Real(number) for place, number in ({"n": size} | tokens).items()}


def results_of_heads(found, point, run):
    """As the real run has them, under the names that the facts use."""
    rows, seeds = found.reading.translation.rows, {}
    for name, stage in found.reading.translation.stages.items():
        turns = [{}]
        if stage.loop:
            variable, first, last = stage.loop
            ends = (int(value(end, point).fraction()) for end in (first, ("+", last, "1")))
            turns = [{variable[1]: xf.Real(turn)} for turn in range(*ends)]
        for turn in turns:
            real = run["-".join([name, *map(repr, turn.values())])]
            for index, head in enumerate(stage.heads):
                for row, numbers in enumerate(real.results(index)):
                    here = {**turn, rows.variable[1]: xf.Real(row)}
                    seeds |= {
                        place_of(e, here): r for e, r in zip(head.results, numbers, strict=True)
                    }
    return seeds


def real_values(found, point):
    input, read = run_at(found.theorem, point, EXACT)
    sizes = {name: point[name].fraction() for name in found.theorem.every}
    model = found.theorem.builders[0](
        **{name: size.numerator if size.denominator == 1 else size for name, size in sizes.items()}
    )
    return point | read | results_of_heads(found, point, xf.run(model, input))


def assert_true_of_the_run(found, point):
    values = solved(in_order(found), real_values(found, point))
    assert values is not None
    assert all(truth(condition, values) for condition in found.scope.conditions)
    return values


@pytest.mark.parametrize("pattern", [*PATTERNS, WINDOW, star, mirror])
@pytest.mark.parametrize("scoring", HARDMAXES)
def test_a_hardmax(scoring, pattern):
    found = network(one_head(scoring, pattern))
    for point in points():
        assert_true_of_the_run(found, point)


@pytest.mark.parametrize("pattern", [*PATTERNS, WINDOW])
def test_a_softmax(pattern):
    found = network(one_head("softmax", pattern, scale="ln(n + 1)"))
    for point in points(count=2):
        assert_true_of_the_run(found, point)


@pytest.mark.parametrize("options", [{"scale": -2}, {"scale": 0}, {"residual": False}])
def test_the_options_of_a_layer(options):
    found = network(one_head("rightmost-hardmax", "causal", **options))
    for point in points():
        assert_true_of_the_run(found, point)


@pytest.mark.parametrize("scoring", HARDMAXES[1:])
def test_the_facts_of_one_tie_rule_are_false_of_the_other(scoring):
    """So the tests above can fail."""
    found, point = network(one_head(scoring, "full")), next(points([2]))
    other = network(one_head(({*HARDMAXES[1:]} - {scoring}).pop(), "full"))
    assert solved(in_order(found), real_values(other, point)) is None


@pytest.mark.parametrize(
    "formula",
    [
        "i/n - 1/3", "(-1)^i", "-i^2 + 2^n", "(i - 2) % 3", "floor((i - 3)/2)", "abs(i - 2)",
        "min(i, 2) - max(1, i, n - 2)", "cos(pi*i/2) + sin(pi*i/n)", "sqrt(i) + ln(n)", "exp(i)",
        "(i == 1) + 2*(i != 2) + 4*(i < 1) + 8*(i <= 1) + 16*(i > 2) + 32*(i >= 2)", "n^-2",
    ],
)  # fmt: skip
def test_a_position_formula(formula):
    def build(n):
        net = xf.Network(bos="^")
        (out,) = net.coords(out=1)
        net.embed({"^": {out: 7}, "0": {}, "1": {out: 100}, "2": {out: 200}})
        net.positions({out: formula})
        return net

    found = network(build)
    for point in points([1, 3], 2):
        assert_true_of_the_run(found, point)


def test_units_and_repeated_layers():
    def build(n):
        net = xf.Network()
        token, out, kept = net.coords(token=1, out=1, kept=1)
        net.embed(xf.Range(n + 2).map(lambda t: {token: t, kept: t // 2}))
        steps = xf.Range(1, n).accumulate(lambda k, before: 2 * before - k, 2)

        def turn(k):
            net.feedforward("relu", add={out: xf.relu(token - steps[k]) * (kept + out + 1)})
            jumps = (token - k).piecewise([0, 1], [(0, -1), (2, 3), (-1, 0)])
            net.feedforward("jump", add={token: jumps})
            net.attend("look", query=1, key=token, add={out: out}, scoring="leftmost-hardmax")

        net.repeat(xf.Range(1, n), turn)
        net.feedforward("linear", add={out: token - kept}, residual=False)
        return net

    def reads(run, n):
        middle = xf.Range(1, n).chain(
            lambda k: [run["jump", k]["out"][-1], run["look", k]["token"][k]]
        )
        return {out: run.output["out"], IndexedBase("middle"): middle}

    found = network(build, reads=reads)
    for point in points([1, 2, 3], 3):
        assert_true_of_the_run(found, point)


@pytest.mark.parametrize("ties", ["first", "last", "fail"])
@pytest.mark.parametrize("labels", ["range", "numbers", "words"])
def test_a_label(labels, ties):
    def build(n):
        net = xf.Network()
        (token,) = net.coords(token=1)
        net.embed(xf.Range(3).map(lambda t: {token: t - 1}))
        logits = {
            "range": xf.Range(2, n + 3).map(lambda y: y * token),
            "numbers": {7: token, 3: -token, 5: 0},
            "words": {"up": token, "down": -token},
        }
        net.readout(logits[labels], at=0, ties=ties)
        return net

    found = network(
        build, reads=lambda run: {label: run.label == "up" if labels == "words" else run.label}
    )
    for point in points([1, 2], 4):
        if ties == "fail" and point["x[0]"] == 1:
            assert not truth(found.untied, solved(list(in_order(found))[:-1], point))
        else:
            assert truth(found.untied, assert_true_of_the_run(found, point))


def bundled(claim):
    return RowNetwork(instantiate(claim, settings_of(claim, {})).statement)


LOOKUPS = {
    "case-1": construction.values_only,
    "case-2": construction.pairs,
    "case-3": construction.pairs,
    "case-4": construction.alternating,
    "case-5-two-layers": construction.two_layers,
}


@pytest.mark.parametrize("name", LOOKUPS)
def test_a_lookup(name):
    numbers = {"n": 3, "t": 2, "p": 1}
    for sequence, entries in {"f": [1, 1, 0], "order": [1, 2, 0]}.items():
        numbers |= {f"{sequence}[{i}]": entry for i, entry in enumerate(entries)}
    found = bundled(function_evaluation.proof[f"{name}-for-all"])
    values = assert_true_of_the_run(found, {place: xf.Real(y) for place, y in numbers.items()})
    assert values["answer"] == 0


def test_bigbird():
    numbers = {"n": 3, "D": 3, "P[1]": "1/3", "P[2]": 0, "P[3]": "2/3"}
    found = bundled(bigbird.proof["network-bounds-for-all"])
    assert_true_of_the_run(found, {place: xf.Real(y) for place, y in numbers.items()})


def written_out(part, point):
    """Any part of a model as plain lists, with numbers for its unknowns."""

    def each(index):
        variable, first, last = (as_term(x) for x in (index.variable, index.first, index.last))
        (name,) = names(variable)
        ends = (int(value(end, point).fraction()) for end in (first, ("+", last, "1")))
        return [(k, point | {name: xf.Real(k)}) for k in range(*ends)]

    match part:
        case xf.Real():
            return value(as_term(part), point)
        case Listing():
            return written_out(part.parts, point)
        case tuple():
            found = []
            for item in part:
                if isinstance(item, Repeat):
                    found += [y for _, at in each(item.index) for y in written_out(item.items, at)]
                elif isinstance(item, Loop):
                    turns = [(k, written_out(item.layers, at)) for k, at in each(item.index)]
                    found += [[f"{y[0]}-{k}", *y[1:]] for k, layers in turns for y in layers]
                else:
                    found.append(written_out(item, point))
            return found
        case dict() if any(isinstance(key, Index) for key in part):
            ((index, vector),) = part.items()
            return {k: written_out(vector, at) for k, at in each(index)}
        case dict():
            return {key: written_out(entry, point) for key, entry in part.items()}
        case Affine():
            weights = [[row.get(j, 0) for row in part.weight] for j in range(part.outputs)]
            return written_out(
                tuple((*w, b) for w, b in zip(weights, part.bias, strict=True)), point
            )
        case Readout(labels=(Index() as index,)):
            logits = {k: written_out(part.logits, at)[0] for k, at in each(index)}
            return [list(logits.values()), list(logits), part.at, part.ties]
    if is_dataclass(part):
        return [written_out(getattr(part, field.name), point) for field in fields(part)]
    return part


@pytest.mark.parametrize("size", [2, 3, 8])
@pytest.mark.parametrize("name", LOOKUPS)
def test_a_number_for_n_gives_the_weights_of_the_lookup(name, size):
    (model,) = bundled(function_evaluation.proof[f"{name}-for-all"]).models
    assert written_out(model, {"n": xf.Real(size)}) == written_out(LOOKUPS[name](size).build(), {})


@pytest.mark.parametrize(("size", "D"), [(2, 2), (3, 5), (6, 3)])
def test_numbers_for_n_and_delta_give_the_weights_of_bigbird(size, D):
    found = bundled(bigbird.proof["network-bounds-for-all"])
    point = solved(
        [x for x in in_order(found) if x in found.definitions],
        {"n": xf.Real(size), "D": xf.Real(D)},
    )
    concrete = compact(size, 1, Fraction(1, D)).build()
    assert written_out(found.models[0], point) == written_out(concrete, {})
    assert written_out(concrete, {}) != written_out(
        compact(size, 1, Fraction(1, D + 1)).build(), {}
    )
