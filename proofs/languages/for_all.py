"""Softmax networks whose positions are formulas, proved at every length as theorems."""

from fractions import Fraction
from typing import Any

from sympy import E, Eq, Implies, IndexedBase, Lt, Ne, Or, exp, symbols

import exactformer as xf
from exactformer.proofs.languages.construction import proof
from exactformer.proofs.languages.parity import parity_network

n, c, i, j = symbols("n c i j", integer=True)
bit, ones = symbols("bit ones", cls=IndexedBase, integer=True)
accepted, mean, total, weighted, A, B, u = symbols("accepted mean total weighted A B u")
A_WORD = [n >= 1, xf.each(i, 1, n, bit[i] >= 0, bit[i] <= 1)]


def about_words(given: Any, lemmas: Any, shows: Any) -> xf.Statement:
    """The word is bit[1], …, bit[n], and `accepted` is 1 or 0."""
    return xf.theorem(
        given=[A_WORD, given],
        input=lambda n, bit: xf.Range(1, n + 1).chain(lambda i: [bit[i]]),
        reads=lambda run: {accepted: run.label == "accept"},
        lemmas=lemmas,
        shows=shows,
    )


def divided(result: Any, denominator: Any, numerator: Any) -> Any:
    """A softmax's result is the quotient of its two sums."""
    quotient = xf.theorem(
        given=[total > 0, Eq(mean * total, weighted)],
        shows=[
            Eq(mean, weighted / total),
            [Implies(weighted > 0, mean > 0), Implies(weighted < 0, mean < 0)],
        ],
    )
    return xf.cite(quotient, {mean: result, total: denominator, weighted: numerator})


def first_token_network(marked: int = 1) -> xf.Network:
    """A tent marks one position, and only that row offers its token."""
    net = xf.Network(bos="^")
    x, place, mark, value, out = net.coords(x=1, place=1, mark=1, value=1, out=1)
    net.embed({"^": {}, "0": {x: -1}, "1": {x: 1}})
    net.positions({place: "i"})
    off = place - marked
    net.feedforward("mark", add={mark: xf.relu(off + 1) - 2 * xf.relu(off) + xf.relu(off - 1)})
    net.feedforward("keep", add={value: xf.relu(x + mark - 1) - xf.relu(mark - x - 1)})
    net.attend("find", query=1, key=mark, add={out: value}, scoring="softmax")
    net.accept(out, at=0)
    return net


@proof.claim(first_token_network)
def first_token_for_all() -> xf.Statement:
    """One softmax head accepts just the words whose first token is 1, at every length."""

    def lemmas(run: Any) -> list[Any]:
        find, is_one = run["find"], Eq(bit[1], 1)
        Z, S = find.sums(0, j)
        signed = Implies(is_one & (j >= 2), S > 0), Implies(~is_one & (j >= 2), S < 0)
        return [
            xf.each(i, 0, n, Implies(Ne(i, 1), Eq(run["mark"]["mark"][i], 0))),
            xf.each(i, 0, n, Implies(Ne(i, 1), Eq(find.value(i), 0))),
            [Eq(run["mark"]["mark"][1], 1), Eq(find.value(1), 2 * bit[1] - 1)],
            xf.each(j, 0, n + 1, Z >= 0, Implies(j >= 1, Z > 0)),
            xf.each(j, 0, 1, Eq(S, 0)),
            xf.each(j, 0, n + 1, *signed),
            divided(find.result(0), *find.sums(0, n + 1)),
        ]

    return about_words([], lemmas, Eq(accepted, bit[1]))


first_token_for_all.broken_by(marked=2)


def counts_the_ones(run: Any) -> list[Any]:
    """After two layers `hit` is 1/(n + 1) in the row whose index is the count, and else 0."""
    count, hit, m = run["count"], run["weigh"].value, n + 1
    rows, ones_seen, starts = count.sums(i, j)
    running = [Eq(rows, j), Eq(ones_seen, ones[j - 1]), Eq(starts, 1)]
    shares = zip(count.result(i), [ones[n], 1], strict=True)
    steps = xf.theorem(
        given=u > 0,
        shows=[
            [Implies(i < c, i * u + u <= c * u), Implies(c < i, c * u + u <= i * u)],
            Implies(Eq(i, c), Eq(i * u, c * u)),
        ],
    )
    tent = Implies(Eq(i, ones[n]), Eq(hit(i), 1 / m)), Implies(Ne(i, ones[n]), Eq(hit(i), 0))
    in_row = [
        xf.each(j, 1, m, running),
        *(divided(share, m, number) for share, number in shares),
        xf.cite(steps, {u: 1 / m, c: ones[n]}),
    ]
    return [
        1 / m > 0,
        xf.each(i, 0, n, ones[i] >= 0, ones[i] <= i),
        xf.each(i, 0, n, *tent, lemmas=in_row),
    ]


def weighs_the_row(run: Any) -> list[Any]:
    """One head weighs the odd rows by e and the even ones by 1/e, and the other the reverse."""
    weigh, m, sign = run["weigh"], n + 1, (-1) ** ones[n]
    (Z1, S1), (Z2, S2) = (weigh.sums(0, j, head) for head in (0, 1))
    Z1_m, Z2_m = (weigh.sums(0, m, head)[0] for head in (0, 1))
    apart = xf.theorem(given=[B > 0, A > B], shows=[A * A > A * B, A * A > B * B])
    Z, Y, r, s = symbols("Z Y r s")
    outweighs = xf.theorem(
        given=[u > 0, Z > 0, Y > 0],
        shows=Implies(Eq(r * Z, u * A) & Eq(s * Y, -u * B) & (A * Y > B * Z), r + s > 0),
        lemmas=[Implies(A * Y > B * Z, u * A * Y > u * B * Z), Z * Y > 0],
    )
    signs = [
        xf.each(i, 0, n, Or(Eq((-1) ** i, 1), Eq((-1) ** i, -1))),
        xf.each(i, 0, 1, Eq((-1) ** i, 1 - 2 * i)),
    ]
    results, e = [weigh.result(0, head) for head in (0, 1)], {A: E, B: exp(-1)}

    def passed(total: Any, weight: Any) -> Any:
        before, after = Implies(j <= ones[n], Eq(total, 0)), Implies(j > ones[n], Eq(total, weight))
        return xf.each(j, 0, m, before, after)

    return [
        xf.theorem(given=n >= 1, lemmas=signs, shows=signs),
        xf.theorem(
            given=n >= 1, shows=[Lt(0, exp(-1), evaluate=False), Lt(exp(-1), E, evaluate=False)]
        ),
        xf.cite(apart, e),
        passed(S1, exp(-sign) / m),
        passed(S2, -exp(sign) / m),
        xf.each(j, 0, m, Z1 >= 0, Z2 >= 0, Implies(j >= 1, (Z1 > 0) & (Z2 > 0))),
        xf.each(j, 0, m, exp(-1) * Z1 <= E * Z2, Implies(j >= 1, exp(-1) * Z1 < E * Z2)),
        xf.each(j, 0, m, exp(-1) * Z2 <= E * Z1, Implies(j >= 2, exp(-1) * Z2 < E * Z1)),
        xf.cite(outweighs, e | {u: 1 / m, Z: Z1_m, Y: Z2_m, r: results[0], s: results[1]}),
        Implies(Eq(sign, -1), results[0] + results[1] > 0),
        xf.cite(outweighs, e | {u: 1 / m, Z: Z2_m, Y: Z1_m, r: -results[1], s: -results[0]}),
        Implies(Eq(sign, 1), results[0] + results[1] < 0),
    ]


@proof.claim(parity_network)
def parity_for_all() -> xf.Statement:
    """Two softmax layers accept the words with an odd number of ones, at every length."""
    return about_words(
        [Eq(ones[0], 0), xf.each(i, 1, n, Eq(ones[i], ones[i - 1] + bit[i]))],
        lambda run: [*counts_the_ones(run), *weighs_the_row(run)],
        Eq(2 * accepted, 1 - (-1) ** ones[n]),
    )


parity_for_all.broken_by(weight=Fraction(3, 4))
