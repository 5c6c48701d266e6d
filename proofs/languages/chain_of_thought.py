"""An automaton by chain of thought, with no positions, after Merrill and Sabharwal, arXiv
2310.07923. The whole input comes first, so no method for every length fits."""

from itertools import product

import exactformer as xf
from exactformer.proofs.languages.construction import proof

STATES = ["r0", "r1", "r2"]


def after(state: str, bit: int) -> str:
    """The remainder modulo 3 of a binary number, once one more bit is appended."""
    return STATES[(2 * STATES.index(state) + bit) % 3]


def simulator(prefers_input: bool = True) -> xf.Network:
    """The row of the s-th state fetches the s-th bit, whose hash is the same."""
    net = xf.Network(bos="^")
    bos, bit, state, written, read, fetched, following = net.coords(
        bos=1, bit=2, state=3, written=4, read=4, fetched=2, following=3
    )
    net.embed({"^": {bos: 1}, 0: {bit[0]: 1}, 1: {bit[1]: 1}})
    net.embed({name: {unit: 1} for name, unit in zip(STATES, state, strict=True)})
    is_bit, is_state = bit.dot([1, 1]), state.dot([1, 1, 1])
    counts = {written: [is_state, bos, -is_state, -bos], read: [is_bit, bos, -is_bit, -bos]}
    net.attend("count", query=0, key=0, add=counts, scoring="softmax", pattern="causal")
    net.norm("hash-written", kind="layer", epsilon=0, on=written)
    net.norm("hash-read", kind="layer", epsilon=0, on=read)
    net.attend(
        "fetch",
        query=[written, int(prefers_input)],
        key=[read, is_bit],
        add={fetched: bit},
        scoring="average-hardmax",
        pattern="causal",
    )
    moves: dict[str, list[xf.Form]] = {name: [] for name in STATES}
    for (name, unit), value in product(zip(STATES, state, strict=True), (0, 1)):
        moves[after(name, value)].append(xf.relu(unit + fetched[value] - 1))
    net.feedforward("move", add={following: [sum(moves[name]) for name in STATES]})
    net.readout(dict(zip(STATES, following, strict=True)) | {"^": "1/2"})
    return net


@proof.claim(simulator)
def automaton_by_chain_of_thought(n: int) -> xf.Statement:
    """Given n bits and the start state, the network writes the remainder modulo 3 after each."""
    return xf.generates(
        bits=xf.sequences(range(2), n),
        prompt=lambda bits: [*bits, STATES[0]],
        writes=xf.transducer(
            start=STATES[0], step=lambda state, bits: (after(state, bits),) * 2, finish=lambda _: []
        ),
    )


automaton_by_chain_of_thought.broken_by(prefers_input=False)
