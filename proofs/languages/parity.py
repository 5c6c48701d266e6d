"""Parity by softmax heads, after Chiang and Cholak, arXiv 2202.12172. Here the BOS comes first, and
scores are not scaled. A position is i/n, so it takes a theorem to cover every length: `for_all`."""

from fractions import Fraction
from typing import Any

import exactformer as xf
from exactformer.proofs.languages.construction import proof

NAMES = ("bos", "one", "place", "sign", "count", "unit", "hit", "out")
TINY = Fraction(1, 10**100)


def parity_network(weight: Any = 1, norms: bool = False, wipes: bool = True) -> xf.Network:
    """With `norms`, each coordinate x is kept as (x, −x), so a layer norm only scales a row."""
    net, signs = xf.Network(bos="^"), [1, -1] if norms else [1]
    blocks = dict(zip(NAMES, net.coords(**dict.fromkeys(NAMES, len(signs))), strict=True))
    _, one, place, sign, count, unit, hit, out = (block[0] for block in blocks.values())

    def to(**values: Any) -> dict[Any, Any]:
        return {blocks[name]: [s * value for s in signs] for name, value in values.items()}

    def post_norm(name: str) -> None:
        if norms:
            net.norm(f"{name}-norm", kind="layer", epsilon=0)

    net.embed({"^": to(bos=1), "0": {}, "1": to(one=1)})
    formulas = {"place": "i/n", "sign": "(-1)^i"}
    net.positions({blocks[name]: [f"{s}*{x}" for s in signs] for name, x in formulas.items()})
    shares = to(count=weight * one, unit=blocks["bos"][0])
    net.attend("count", query=0, key=0, add=shares, scoring="softmax")
    post_norm("count")
    # A tent of height 1/n, over the row whose index is the number of ones.
    off = count - place
    net.feedforward("hit", add=to(hit=xf.relu(off - unit) - 2 * xf.relu(off) + xf.relu(off + unit)))
    post_norm("hit")
    heads = (xf.Head(query=1, key=-s * sign, add=to(out=s * hit)) for s in (1, -1))
    net.attend("weigh", *heads, scoring="softmax")
    post_norm("weigh")
    if norms and wipes:
        others = [blocks[name] for name in NAMES[:-1]]
        net.feedforward("wipe", add={x: xf.relu(-x) - xf.relu(x) for x in others})
        post_norm("wipe")
    net.accept(out, at=0)
    return net


def _is_odd(word: Any) -> bool:
    return bool(word.count("1") % 2)


def _answers(run: xf.Run, word: Any) -> Any:
    return xf.eq(run.label, "accept" if _is_odd(word) else "reject")


@proof.claim(parity_network)
def parity(n: int) -> xf.Statement:
    """Two softmax layers accept the words with an odd number of ones, at the lengths 1 to n."""
    words = xf.sequences("01", range(1, n + 1))
    return xf.forall(word=words, input=lambda word: word, holds=_answers)


parity.broken_by(weight=Fraction(3, 4))


@proof.claim(parity_network, defaults={"n": 12})
def parity_of_sorted_words(n: int) -> xf.Statement:
    """The same network is right on the n + 1 words 1^k 0^(n − k).

    These few words reach the lengths at which a format first fails.
    """
    words = [("1",) * k + ("0",) * (n - k) for k in range(n + 1)]
    return xf.forall(word=words, input=lambda word: word, holds=_answers)


parity_of_sorted_words.broken_by(weight=Fraction(11, 12))


def normed_parity_network(wipes: bool = True) -> xf.Network:
    return parity_network(norms=True, wipes=wipes)


@proof.claim(normed_parity_network, defaults={"n": 3})
def parity_with_norms(n: int) -> xf.Statement:
    """With layer norms of epsilon 0 and a layer that wipes the rest, the logit is ±√8 to 100
    decimals, at the lengths 1 to n.

    The construction makes it ±√8 exactly, which the checker cannot decide.
    """

    def holds(run: xf.Run, word: Any) -> Any:
        logit = (1 if _is_odd(word) else -1) * xf.Real(8).sqrt()
        return xf.le(logit - TINY, run.output["out"][0][0], logit + TINY)

    words = xf.sequences("01", range(1, n + 1))
    return xf.forall(word=words, input=lambda word: word, holds=holds)


parity_with_norms.broken_by(wipes=False)
