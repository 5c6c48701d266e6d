"""Networks that are finite automata. Each claim is about every length."""

from fractions import Fraction
from string import ascii_lowercase
from typing import Any

import exactformer as xf
from exactformer.proofs.languages.construction import proof

RIGHTMOST, LEFTMOST = "rightmost-hardmax", "leftmost-hardmax"


def look_back(net: xf.Network, add: Any, pattern: str = "strictly-causal") -> None:
    """All scores are equal, so the rightmost row is the one before."""
    net.attend("previous", query=0, key=0, add=add, scoring=RIGHTMOST, pattern=pattern)


def memory_cell(
    scoring: str = RIGHTMOST, bias: str | None = None, window: int | None = None
) -> xf.Network:
    net = xf.Network()
    writes, bit, out = net.coords(writes=1, bit=1, out=1)
    net.embed({"0": {writes: 1, bit: -1}, "1": {writes: 1, bit: 1}, "i": {}})
    pattern = "causal" if window is None else {"window": {"before": window, "after": 0}}
    net.attend(
        "recall",
        query=1,
        key=writes,
        add={out: bit},
        score_bias=bias,
        scoring=scoring,
        pattern=pattern,
    )
    net.readout({"0": -out, "1": out, "none": Fraction(1, 2)})
    return net


@proof.claim(memory_cell)
def flip_flop() -> xf.Statement:
    """One head answers with the last bit that was written, however many `i` have followed it."""
    last_bit = xf.automaton(
        start="none", step=lambda bit, token: bit if token == "i" else token, answer=lambda bit: bit
    )
    return xf.every_length(last_bit)


flip_flop.broken_by(scoring=LEFTMOST)
flip_flop.broken_by(bias="(j - i)/136")
flip_flop.broken_by(window=135)


def two_heads(letters: int, first: str = "strictly-causal", second: str = LEFTMOST) -> xf.Network:
    net, alphabet = xf.Network(), ascii_lowercase[:letters]
    token, previous, out = net.coords(token=letters, previous=letters, out=letters)
    net.embed({letter: {unit: 1} for letter, unit in zip(alphabet, token, strict=True)})
    look_back(net, {previous: token}, first)
    net.attend("induction", query=token, key=previous, add={out: token}, scoring=second)
    net.readout(dict(zip(alphabet, out, strict=True)))
    return net


@proof.claim(two_heads)
def induction_head() -> xf.Statement:
    """If the last letter has come before, two heads answer with what first followed it."""

    def step(state: Any, letter: str) -> Any:
        last, first_pairs = state
        is_new = last is not None and last not in dict(first_pairs)
        return letter, first_pairs | {(last, letter)} if is_new else first_pairs

    start: Any = None, frozenset()
    return xf.every_length(
        xf.automaton(start=start, step=step, answer=lambda x: dict(x[1]).get(x[0]))
    )


induction_head.broken_by(first="causal")
induction_head.broken_by(second=RIGHTMOST)


def shallow_brackets(even_length: bool = True) -> xf.Network:
    """The depth is odd after an odd row. So it leaves 0..2 just where an odd row opens a bracket
    after an opening one, or closes one after a closing one or the BOS."""
    net = xf.Network(bos="^")
    x, parity, previous, bad, any_bad, last = net.coords(
        x=1, parity=1, previous=1, bad=1, any_bad=1, last=1
    )
    net.embed({"^": {x: -1}, "(": {x: 1}, ")": {x: -1}})
    net.positions({parity: "(-1)^i"})
    look_back(net, {previous: x})
    twice = x + previous
    net.feedforward("faults", add={bad: xf.relu(twice - parity - 2) + xf.relu(-twice - parity - 2)})
    net.attend(
        "gather",
        xf.Head(query=1, key=bad, add={any_bad: bad}),
        xf.Head(query=0, key=0, add={last: parity - x if even_length else -x}),
        scoring=RIGHTMOST,
    )
    net.accept(last - 4 * any_bad - 1, at=0)
    return net


@proof.claim(shallow_brackets)
def brackets_of_depth_two() -> xf.Statement:
    """With positions modulo 2, two attention layers accept the balanced brackets of depth ≤ 2."""
    return xf.every_length(accepts=r"(\((\(\))*\))*")


brackets_of_depth_two.broken_by(even_length=False)


def scratchpad(pattern: str = "strictly-causal") -> xf.Network:
    net = xf.Network()
    bit, odd, previous, y = net.coords(bit=1, odd=1, previous=1, y=1)
    net.embed({"0": {}, "1": {bit: 1}, "E": {}, "O": {odd: 1}})
    look_back(net, {previous: odd}, pattern)
    net.feedforward("xor", add={y: xf.relu(bit - previous) + xf.relu(previous - bit)})
    net.readout({"O": y, "E": Fraction(1, 2)})
    return net


@proof.claim(scratchpad)
def parity_with_scratchpad() -> xf.Statement:
    """After each bit, the network writes whether the ones so far are even or odd in number.

    The reference demands the right token after each bit of a transcript that is right so far. By
    induction, greedy decoding never leaves those transcripts.
    """

    def step(state: Any, token: str) -> Any:
        match state, token:
            case ("reads", parity), "0" | "1":
                return "writes", "EO"[(parity == "O") != (token == "1")]
            case ("writes", parity), _ if token == parity:
                return "reads", parity
        return None

    def answer(state: Any) -> Any:
        return state[1] if state and state[0] == "writes" else None

    return xf.every_length(xf.automaton(start=("reads", "E"), step=step, answer=answer))


parity_with_scratchpad.broken_by(pattern="causal")


def share_of_a(threshold: Any = Fraction(1, 32)) -> xf.Network:
    net = xf.Network()
    is_a, share = net.coords(is_a=1, share=1)
    net.embed({"a": {is_a: 1}, "b": {}})
    net.attend("mean", query=0, key=0, add={share: is_a}, scoring="softmax")
    net.accept(share - threshold)
    return net


@proof.claim(share_of_a, expect="refuted")
def seen_an_a() -> xf.Statement:
    """A uniform head and the threshold 1/32 accept just the words with an `a`.

    Over the reals one `a` is diluted. In e5m2 and e4m3 the softmax's denominator stalls first, and
    there the claim is proved.
    """
    return xf.every_length(accepts="~(b*)")
