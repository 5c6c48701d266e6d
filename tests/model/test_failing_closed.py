"""What has not been invented yet is refused by everything that reads a model or a statement."""

import copy
from dataclasses import field, fields, is_dataclass, make_dataclass, replace
from importlib import import_module

import pytest

import exactformer as xf
from exactformer.approximation.outputs import _is_relu
from exactformer.checking.kinds import KINDS
from exactformer.checking.replay import replay
from exactformer.claims.statements import ForAll
from exactformer.engine import family, forward
from exactformer.engine.attention import BY_SIGN
from exactformer.engine.fast.dense import has_dense_map
from exactformer.engine.fast.lanes import lanes_for
from exactformer.engine.fast.premises import FAST
from exactformer.engine.fast.pruning import pruned
from exactformer.engine.fast.row_bounds import ROW_BOUNDS
from exactformer.methods.enumeration.lookup_screen import Screen
from exactformer.methods.reduction import PremiseFails, Reduction
from exactformer.model.features import Understood
from exactformer.model.layers import Family, FeedForward
from exactformer.model.programs import lowered
from exactformer.proofs.function_evaluation.construction import pairs

LOOKUP = xf.lookup(
    keys=range(3), values=range(3), entry=lambda k, v: [("pair", k, v)], ask=lambda t: ("ask", t)
)


def everything():
    """A model with an instance of each stored class."""
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.embed({0: {x: 1}})
    net.positions({x: "i"})
    window = {"window": {"before": 1, "after": 0}}
    net.attend("a", query=x, key=x, add={y: x}, scoring="leftmost-hardmax", pattern=window)
    net.feedforward("f", add={y: (x - xf.sweep(0, 9, 1)).piecewise([0], [(0, 0), (1, 0)])})
    net.norm("n", kind="rms", epsilon=1)
    net.accept(y)
    return net.build()


def altered(stored, change):
    """A copy in which `change` has been applied to each stored object."""
    if isinstance(stored, tuple):
        return tuple(altered(part, change) for part in stored)
    if not is_dataclass(stored):
        return stored
    twin = copy.copy(stored)
    for each in fields(stored):
        object.__setattr__(twin, each.name, altered(getattr(stored, each.name), change))
    return change(twin)


def with_a_new_field(name):
    def change(stored):
        kind = type(stored)
        if kind.__name__ != name:
            return stored
        novelty = [("novelty", int, field(default=0))]
        extended = make_dataclass(name, novelty, bases=(kind,), frozen=True, eq=False)
        return extended(**{x.name: getattr(stored, x.name) for x in fields(stored)}, novelty=1)

    return change


def with_a_new_activation(stored):
    if isinstance(stored, FeedForward):
        object.__setattr__(stored, "activation", "novelty")
    return stored


def stored_classes(model):
    names = set()
    altered(model, lambda stored: names.add(type(stored).__name__) or stored)
    return sorted(names)


CHANGES = {name: with_a_new_field(name) for name in stored_classes(everything())}
CHANGES["activation"] = with_a_new_activation


def test_each_stored_class_is_tried():
    files = "model layers activations norms patterns positions"
    modules = [vars(import_module(f"exactformer.model.{name}")) for name in files.split()]
    assert {
        name
        for x in modules
        for name in x
        if is_dataclass(x[name]) and ".model." in x[name].__module__
        if not x[name].__module__.endswith("repeats")  # Only a theorem's network has these.
    } == {*CHANGES, "Graph"} - {"activation"}  # A graph is tried with the other imported models.


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_reference_pass_the_writer_and_the_exporter_refuse(change, tmp_path):
    model = altered(everything(), change)
    theorem = xf.theorem(
        input=[0], reads=lambda run: {}, shows=import_module("sympy").Symbol("x") ** 2 >= 0
    )
    claims = [xf.forall(input=lambda: [0], holds=lambda run: xf.eq(run.label, "accept")), theorem]
    uses = [lambda: xf.save(model, tmp_path / "model.json"), lambda: xf.run(model, [0])]
    for statement in claims:
        claim = xf.Proof("p").claim(lambda: model, name="c")(lambda s=statement: s)
        uses.append(lambda claim=claim: xf.check(claim))
    for use in uses:
        with pytest.raises(xf.InputError, match="novelty"):
            use()
    pytest.importorskip("torch")
    with pytest.raises(xf.InputError, match="novelty"):
        xf.to_torch(model)


def with_softmax(layer):
    return replace(layer, scoring="softmax") if hasattr(layer, "heads") else layer


def with_a_tail(model):
    net = xf.Network()
    (x,) = net.coords(x=model.width)
    net.feedforward("idle", add={x[0]: 0 * xf.relu([x.dot([1] * len(x))] * 64).dot([1] * 64)})
    return replace(model, layers=(*model.layers, *net.build().layers))


@pytest.mark.parametrize(
    "name", sorted({*stored_classes(pairs(3).build()), "FeedForward", "activation"})
)
def test_the_shortcuts_refuse_what_only_the_reference_pass_has_learnt(name, monkeypatch):
    known = with_a_tail(pairs(3).build())
    model = altered(known, CHANGES[name])
    learnt = {name: "novelty"} | {"FeedForward": "novelty activation=novelty"}
    monkeypatch.setattr(forward, "RUNNABLE", Understood(forward.RUNNABLE, **learnt))
    assert forward.RUNNABLE.covers(model)
    assert (Reduction(known, LOOKUP.table).table, Screen(known, LOOKUP.table)._row) == (
        LOOKUP.table,
        -1,
    )
    with pytest.raises(PremiseFails, match="novelty"):
        Reduction(model, LOOKUP.table)
    with pytest.raises(xf.InputError, match="novelty"):
        Screen(model, LOOKUP.table)
    for shortcut in (FAST.covers, has_dense_map, lambda x: lanes_for(x, 4)):
        assert (bool(shortcut(known)), bool(shortcut(model))) == (True, False)
    soft = replace(known, layers=tuple(map(with_softmax, known.layers)))
    assert (ROW_BOUNDS.covers(soft), ROW_BOUNDS.covers(altered(soft, CHANGES[name]))) == (
        True,
        False,
    )
    if name in ("FeedForward", "activation", "Affine"):
        for shortcut in (lambda x: len(pruned(x).layers) == 1, lambda x: _is_relu(x.layers[-1])):
            assert (shortcut(known), shortcut(model)) == (True, False)


@pytest.mark.parametrize("name", ["Family", "FeedForward", "Affine", "Piecewise", "activation"])
def test_no_member_of_such_a_family_is_skipped(name):
    known = everything().layers[1]
    assert isinstance(known, Family)
    assert (family._knots(known), family._knots(altered(known, CHANGES[name]))) == ((0,), None)


def test_no_such_head_is_ranked_by_sign():
    (head,) = lowered(everything().layers[0]).heads
    assert BY_SIGN.covers(head)
    assert not BY_SIGN.covers(with_a_new_field("Attend")(head))


@pytest.mark.parametrize("base", [xf.Statement, ForAll])
def test_a_new_kind_of_statement_has_no_default(base):
    kind = type("Exists", (base,), {})
    assert kind not in KINDS
    statement = kind(**vars(xf.forall(input=lambda: [0], holds=lambda run: xf.eq(1, 1))))
    claim = xf.Proof("p").claim(everything, name="c")(lambda: statement)
    for use in (xf.check, xf.precision, lambda c: xf.check(c, sample=1, arithmetic="bf16")):
        with pytest.raises(xf.InputError, match="Exists"):
            use(claim)
    record = {"id": "p/c", "verdict": "refuted", "parameters": {}, "arithmetic": "exact"}
    assert "Exists" in replay(record, lambda id: claim).reason
