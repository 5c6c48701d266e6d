"""Why case 5 needs a large model in one layer: the steps of the argument that can be run."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from math import factorial
from typing import Any

import exactformer as xf
from exactformer.proofs.function_evaluation.construction import LEFTMOST, proof, wide
from exactformer.proofs.function_evaluation.protocol import alice, bob, summary, tokens, wrong_input


@proof.model
def random_one_layer(n: int, trial: int) -> xf.Network:
    """Small integer weights, which often tie, on max(1, n − 2) heads. `trial` seeds them."""
    draw, net = random.Random(trial), xf.Network()
    (z,) = net.coords(z=3)

    def vector() -> list[int]:
        return [draw.randint(-1, 1) for _ in z]

    def mapped() -> list[xf.Form]:
        return [z.dot(vector()) for _ in z]

    net.embed({x: {z: vector()} for x in range(n)})
    net.positions({z: vector()} for _ in range(2 * n + 1))
    heads = [xf.Head(query=mapped(), key=mapped(), add={z: mapped()}) for _ in range(max(1, n - 2))]
    net.attend("attend", *heads, scoring=LEFTMOST)
    net.feedforward("mlp", add={z: xf.relu(mapped())})
    net.readout({y: z.dot(vector()) for y in range(n)}, ties="first")
    return net


def bob_gets_the_result(n: int, model: xf.Model, combine: Any) -> xf.Statement:
    hers, his = cache(lambda a: alice(model, a)), cache(lambda slot: bob(model, n, slot))

    def holds(run: xf.Run, a: Sequence[int], slot: int) -> Iterator[Any]:
        for head, messages in enumerate(zip(hers(a), his(slot), strict=True)):
            about = f"Bob's result for head {head} is the model's"
            yield xf.eq(combine(*messages), run[0].results(head)[-1], about=about)

    return xf.forall(a=xf.sequences(range(n), n), slot=range(n), input=tokens, holds=holds)


@proof.claim(random_one_layer)
def protocol(n: int, model: xf.Model, sends_row: bool = True) -> xf.Statement:
    """From Alice's best score, its row and its value, Bob gets each hardmax head's exact result."""

    def better(hers: Any, his: Any) -> Any:
        wins_tie = sends_row and hers[1] < his[1]
        return hers[2] if hers[0] > his[0] or (hers[0] == his[0] and wins_tie) else his[2]

    return bob_gets_the_result(n, model, better)


protocol.broken_by(sends_row=False, at={"trial": 1})


@proof.claim(wide)
def protocol_softmax(n: int, model: xf.Model, sends_total: bool = True) -> xf.Statement:
    """From Alice's Σ eˢ and Σ eˢ·v, Bob gets a softmax head's exact result."""

    def pooled(hers: Any, his: Any) -> Any:
        total = his[0] + (hers[0] if sends_total else 0)
        return [(x + y) / total for x, y in zip(hers[1], his[1], strict=True)]

    return bob_gets_the_result(n, model, pooled)


protocol_softmax.broken_by(sends_total=False)


@proof.claim(wide)
def messages_distinct(n: int, model: xf.Model) -> xf.Statement:
    """The wide one-layer model sends a different message for each of Alice's nⁿ vectors.

    So its messages take ⌈n log₂ n⌉ bits. That every correct model's do is not checked.
    """
    return xf.distinct(
        a=xf.sequences(range(n), n),
        input=lambda a: tokens(a, 0),
        of=lambda run, a: [summary(model, run, 1)],
        values={
            "bits": (n**n - 1).bit_length(),
            "bits for bijections": (factorial(n) - 1).bit_length(),
        },
    )


messages_distinct.broken_by(scale=0)


@proof.claim(random_one_layer)
def lower_bound(n: int, model: xf.Model, lucky: bool = False) -> xf.Statement:
    """One random layer of max(1, n − 2) hardmax heads is wrong on the input the reduction finds.

    The parameter `trial` seeds its weights. The bound for every such layer is not checked.
    """
    found = wrong_input(model, n)
    if found is None:
        raise xf.InputError("no two of the model's messages are equal")
    slot = found[::2].index(0)
    if lucky:  # The twin takes an input that the model happens to get right.
        options = (tokens(a, slot) for a in product(range(n), repeat=n))
        found = next(
            x for x in options if xf.run(model, x, arithmetic="exact").label == x[2 * slot + 1]
        )
    return xf.forall(
        input=lambda: found,
        holds=lambda run: xf.ne(run.label, found[2 * slot + 1], about="the answer is not f(0)"),
        values={"wrong input": found},
    )


lower_bound.broken_by(lucky=True)


@proof.claim(defaults={"n": 2})
def one_head_messages(n: int, fewer: int = 0) -> xf.Statement:
    """However one head ranks the n² pairs (slot, value), it has at most n² − n + 1 messages."""

    def holds(ranking: Sequence[tuple[int, int]]) -> Any:
        # A pair is Alice's best on some vector just if every slot has a pair at or below it.
        sendable = sum(len({slot for slot, _ in ranking[: i + 1]}) == n for i in range(n * n))
        return xf.le(sendable, n * n - n + 1 - fewer, about="the number of messages")

    return xf.forall(ranking=xf.permutations([*product(range(n), repeat=2)]), holds=holds)


one_head_messages.broken_by(fewer=1)


@proof.claim()
def fooling_set(n: int, step: int = 1) -> xf.Statement:
    """The n² inputs with v in slot j and v + 1 elsewhere form a fooling set.

    None is larger, as Bob could send j and Alice reply. So fooling sets cannot give the bound.
    """

    def answer(j: int, v: int, asked: int) -> int:
        return v if asked == j else (v + step) % n

    def holds(j: int, v: int, i: int, w: int) -> list[Any]:
        rectangle = [w, answer(j, v, i), answer(i, w, j)]
        return [xf.ne(rectangle, [v] * 3, about="the answers differ")] if (j, v) != (i, w) else []

    return xf.forall(j=range(n), v=range(n), i=range(n), w=range(n), holds=holds)


fooling_set.broken_by(step=0)
