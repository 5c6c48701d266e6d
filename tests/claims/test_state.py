"""Claims whose functions keep state. A false one never passes, and harmless state does no harm."""

import random
from collections import Counter, deque, namedtuple
from functools import cache, cached_property, partial
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

import exactformer as xf


def copy():
    net = xf.Network()
    x, y = net.coords(x=1, y=1)
    net.feedforward("f", add={y: xf.relu(x)})
    return net


def outcome(build):
    try:
        return xf.check(xf.Proof("test").claim(copy, name="claim")(build)).verdict
    except xf.InputError as error:
        return str(error)


def on(holds, input=lambda t: [[t, 0]], size=300):
    return xf.forall(t=range(size), input=input, holds=holds)


def wrong_at_177(wanted):
    """The total error is 0 but at one case, so that no sample of cases is likely to show it."""
    return on(lambda run, t: xf.le(sum(run.output["y"][0] == 177 for _ in wanted()), 0))


class Holder:
    def __init__(self, items):
        self.items = items

    def __call__(self):
        return self.items


class Slotted:
    __slots__ = ("items",)

    def __init__(self, items):
        self.items = items


ITERATORS = {
    "zip": lambda: zip([1], [2], strict=True),
    "generator": lambda: (x for x in [1]),
    "reversed": lambda: reversed([1]),
    "filter": lambda: filter(None, [1]),
}
HIDING_PLACES = {
    "closure": lambda it: lambda: it,
    "default": lambda it: lambda it=it: it,
    "partial": lambda it: partial(lambda it: it, it),
    "dict": lambda it: partial({"it": [it]}.get("it").__getitem__, 0),
    "object": Holder,
    "slots": lambda it: partial(lambda held: held.items, Slotted(it)),
    "namespace": lambda it: partial(lambda held: held.it, SimpleNamespace(it=it)),
    "cached function": lambda it: cache(lambda: it),
}


@pytest.mark.parametrize("hide", HIDING_PLACES.values(), ids=HIDING_PLACES)
@pytest.mark.parametrize("make", ITERATORS.values(), ids=ITERATORS)
def test_an_iterator_is_found_wherever_it_is(make, hide):
    assert outcome(lambda: wrong_at_177(hide(list(make())))) == "refuted"
    assert "used up" in outcome(lambda: wrong_at_177(hide(make())))


def test_an_open_file_is_an_iterator(tmp_path):
    (tmp_path / "lines").write_text("a\n")
    with (tmp_path / "lines").open() as lines:
        assert "used up" in outcome(lambda: wrong_at_177(lambda: lines))


def test_a_queue_that_the_first_case_empties():
    todo = deque([1, 2])
    assert "keep state in todo" in outcome(
        lambda: wrong_at_177(lambda: [todo.pop() for _ in list(todo)])
    )


def test_an_iterator_that_an_earlier_build_used_up():
    pairs = enumerate([0, 0])
    proof = xf.Proof("test", n=xf.Integer(default=0))

    @proof.claim()
    def total(n):
        wanted = list(pairs)
        return xf.forall(holds=lambda: xf.le(sum(n for _ in wanted), 0))

    assert xf.check(total).verdict == "verified"
    with pytest.raises(xf.InputError, match="used up"):
        xf.check(total, {"n": 1})


def test_an_iterator_in_what_a_theorem_reads():
    from sympy import Symbol

    x, total, rows = Symbol("x"), Symbol("total"), iter([0])
    assert "used up" in outcome(
        lambda: xf.theorem(
            input=[[x, 0]],
            reads=lambda run: {total: sum(run.output["y"][i] for i in rows)},
            shows=total <= 0,
        )
    )


def test_holds_sees_the_note_that_input_left_for_its_own_case():
    bound = np.zeros(1, object)

    def rows(t):
        bound.fill(0 if t == 177 else 1000)
        return [[t, 0]]

    assert (
        outcome(lambda: on(lambda run, t: xf.le(run.output["y"][0], bound[0]), rows)) == "refuted"
    )


def test_a_cache_under_too_coarse_a_key():
    bounds = {}

    def holds(run, t):
        return xf.le(run.output["y"][0], bounds.setdefault(t // 100, 0 if t == 177 else 1000))

    assert "keep state in bounds" in outcome(lambda: on(holds))


def test_a_bound_that_only_grows():
    bound = 0

    def holds(run, t):
        nonlocal bound
        bound = max(bound, 0 if t == 177 else t + 1)
        return xf.le(run.output["y"][0], bound)

    assert "keep state in bound" in outcome(lambda: on(holds))


def test_randomness_is_no_domain():
    draw = random.Random(0).randrange
    lucky = on(lambda run, t: xf.ne(run.output["y"][0], 5), lambda t: [[draw(10**9), 0]])
    assert "input gives something else" in outcome(lambda: lucky)
    assert "vary" in outcome(lambda: on(lambda run, t: xf.ne(draw(10**9), 5)))


@pytest.mark.parametrize("wrap", [Holder, Slotted, namedtuple("Case", "items")])
def test_an_element_that_input_changes(wrap):
    def rows(case):
        case.items.reverse()
        case.items.sort()
        return [[x, 0] for x in case.items]

    def holds(run, case):
        return xf.eq(run.output["y"], case.items)

    cases = [wrap([2, 1] if i == 40 else [1, 2]) for i in range(70)]
    assert "keep state" in outcome(lambda: xf.forall(case=cases, input=rows, holds=holds))


def test_harmless_state_is_left_as_the_sweep_left_it():
    squares, calls, ticket = {}, Counter(), count()

    class Table:
        @cached_property
        def offset(self):
            return 0

    def naturals():
        yield from count()

    table, source, known = Table(), naturals(), []

    def holds(run, t):
        calls[t] += 1
        next(ticket)
        return xf.eq(run.output["y"][0] ** 2, squares.setdefault(t, t * t) + table.offset)

    def from_a_generator(run, t):
        known.extend(next(source) for _ in range(t + 1 - len(known)))
        return xf.eq(run.output["y"][0], known[t])

    assert outcome(lambda: on(holds)) == outcome(lambda: on(from_a_generator)) == "verified"
    assert squares == {t: t * t for t in range(300)}
    assert sorted(calls) == known == list(range(300))


def test_elements_keep_their_identity():
    names = {Holder(1): 1, Holder(2): 2}
    statement = xf.forall(
        key=list(names),
        input=lambda key: [[names[key], 0]],
        holds=lambda run, key: xf.eq(run.output["y"][0], key.items),
    )
    assert outcome(lambda: statement) == "verified"


def test_precision_sees_each_input_though_they_share_a_buffer():
    row, xs = [0, 0], [xf.Real("1 + 2^-11 + 2^-20"), 1]

    def filled(x):
        row[0] = x
        return [row]

    def bits(input):
        statement = xf.forall(x=xs, input=input, holds=lambda r, x: xf.le(r.output["y"][0], xs[0]))
        return xf.precision(xf.Proof("p").claim(copy, name="c")(lambda: statement)).least_float_bits

    assert bits(filled) == bits(lambda x: [[x, 0]]) == 12


def test_an_iterator_that_a_cache_makes_and_keeps():
    assert "used up" in outcome(lambda: wrong_at_177(cache(lambda: enumerate([0]))))


def test_a_queue_that_is_too_rarely_missed_to_be_sampled():
    todo = [1]
    statement = on(
        lambda run, t: xf.le(sum(todo.pop() * t for _ in todo[:]) * (t == 4321), 0), size=9000
    )
    assert "todo" in outcome(lambda: statement)


def test_a_list_of_cases_to_do_and_a_note_on_a_case():
    todo, cases = set(range(300)), [SimpleNamespace(t=t, note=None) for t in range(300)]

    def rows(case):
        todo.discard(case.t)
        case.note = 2 * case.t
        return [[case.note, 0]]

    statement = xf.forall(
        case=cases, input=rows, holds=lambda run, case: xf.eq(run.output["y"][0], case.note)
    )
    assert outcome(lambda: statement) == "verified"
